//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, ValueEnum};
use legato::{Cpu, Emit, Level, Options, Pass, Target};

const EXAMPLES: &str = "\
Examples:
  legato run examples/mandelbrot.toy
  legato build -g -O0 examples/nbody.toy -o nbody
  clang -O2 -c -emit-llvm lua.c && legato compile lua.bc
  legato compile lua.ll --target aarch64-linux-gnu --emit asm
  make CC=legato-cc
  legato cargo run -O2
  legato explain examples/collatz.mir --html passes.html";

/// A compiler back end for x86-64, AArch64 and RISC-V, and for Linux, Windows and macOS.
///
/// It reads MIR (.mir), LLVM IR (.ll, .bc) and the toy language (.toy). A FILE of `-` is standard input.
#[derive(Parser)]
#[command(name = "legato", version, after_help = EXAMPLES)]
pub enum Command {
    /// Compile a file to an object, assembly or MIR
    Compile {
        #[arg(value_name = "FILE")]
        input: PathBuf,
        /// Where to write; `-` is standard output [default: FILE.o, or standard output for text]
        #[arg(short, value_name = "OUT")]
        output: Option<PathBuf>,
        #[command(flatten)]
        product: Product,
        #[command(flatten)]
        shared: Shared,
    },
    /// Compile files, and link them with the target's C compiler
    Build {
        /// Files to compile, and objects (.o, .obj) and libraries (.a, .so, .lib, .dylib, .tbd) to link them with
        #[arg(value_name = "FILE", required = true)]
        inputs: Vec<PathBuf>,
        /// The executable to write
        #[arg(short, value_name = "EXE", default_value = "a.out")]
        output: PathBuf,
        /// The C compiler that links [default: cc, or another target's gcc or clang]
        #[arg(long, value_name = "PROGRAM")]
        linker: Option<OsString>,
        #[command(flatten)]
        shared: Shared,
    },
    /// Run `main` in this process, and exit with its status
    Run {
        #[arg(value_name = "FILE")]
        input: PathBuf,
        /// Use the reference interpreter, which reports undefined behaviour
        #[arg(long)]
        interpret: bool,
        /// Name the functions for `perf`, in /tmp/perf-PID.map
        #[arg(long, conflicts_with = "interpret")]
        perf_map: bool,
        #[command(flatten)]
        shared: Shared,
        /// The program's arguments
        #[arg(last = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
    },
    /// Enter the toy language line by line, and run it in this process
    Repl {
        /// Toy files to enter first
        #[arg(value_name = "FILE")]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        shared: Shared,
    },
    /// Show each legalization step, with the rule that chose it
    Explain {
        #[arg(value_name = "FILE")]
        input: PathBuf,
        /// Write a web page that follows each instruction through all passes instead
        #[arg(long, value_name = "OUT")]
        html: Option<PathBuf>,
        #[command(flatten)]
        shared: Shared,
    },
    /// Compile C or C++, with clang as the front end. It takes a C compiler's arguments
    #[command(disable_help_flag = true)]
    Cc {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
    },
    /// The same as `clang++`: it takes all sources for C++, and always links C++'s runtime
    #[command(name = "c++", disable_help_flag = true)]
    Cxx {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
    },
    /// Run Cargo with legato as rustc's code generator. It takes Cargo's arguments, and -O LEVEL
    #[command(disable_help_flag = true)]
    Cargo {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
    },
    /// Shrink a module to the least MIR on which a command still fails
    Reduce {
        #[arg(value_name = "FILE")]
        input: PathBuf,
        /// Where to write
        #[arg(short, value_name = "OUT", default_value = "-")]
        output: PathBuf,
        /// It gets each candidate's path in place of `{}`, or else last, and must exit as it did at first
        #[arg(last = true, required = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Print the script that completes legato's arguments in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Shared {
    /// The triple of Linux, Windows or macOS on a processor [default: the file's triple, or the host]
    #[arg(long, value_name = "TRIPLE", value_parser = parse_target)]
    target: Option<Target>,
    /// The oldest processor that the code has to run on
    #[arg(long, value_name = "CPU", default_value = "generic", value_parser = cpu_parser())]
    cpu: Cpu,
    /// What the processor has or lacks besides, such as +aes,-fma
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    features: Vec<String>,
    /// 0 compiles fastest, 1 suits IR that is optimized already, and 2 optimizes; 3 and s mean 2
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    #[arg(value_parser = ["0", "1", "2", "3", "s"])]
    level: String,
    /// Describe lines, variables and types to debuggers
    #[arg(short = 'g', overrides_with = "debug")]
    debug: bool,
    /// How many threads compile functions [default: all cores]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Keep a frame pointer in every function
    #[arg(long)]
    frame_pointers: bool,
    /// Put each function in a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Put each global in a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Check legato's own work after each pass
    #[arg(long)]
    verify: bool,
    /// Print the time of each pass to standard error
    #[arg(long)]
    time_passes: bool,
}

fn parse_target(triple: &str) -> Result<Target, String> {
    triple.parse().map_err(|error: legato::Error| error.message().to_owned())
}

fn cpu_parser() -> impl TypedValueParser<Value = Cpu> {
    let all = || Cpu::ALL.iter().copied();
    let find = move |name: String| {
        all().find(|cpu| cpu.name() == name).expect("clap has checked the name")
    };
    PossibleValuesParser::new(all().map(Cpu::name)).map(find)
}

impl Shared {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.target = self.target;
        options.cpu = self.cpu;
        options.features = self.features.join(",");
        options.level = Some(match self.level.as_str() {
            "0" => Level::O0,
            "1" => Level::O1,
            _ => Level::O2,
        });
        options.debug = self.debug;
        options.frame_pointers = self.frame_pointers;
        options.function_sections = self.function_sections;
        options.data_sections = self.data_sections;
        options.threads = self.threads;
        options.verify = self.verify;
        options.time_passes = self.time_passes;
        options
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// An object in the target's format
    Obj,
    /// A listing, for reading
    Asm,
    /// Source for GNU's or LLVM's assembler
    Gas,
    /// Generic machine IR
    Mir,
}

#[derive(Args)]
pub struct Product {
    /// What to write [default: obj, or mir with --stop-after]
    #[arg(long, value_name = "KIND")]
    emit: Option<Kind>,
    /// Write MIR, or machine IR from select on, as it stands after this pass or phase [default: tidy]
    #[arg(long, value_name = "PASS", value_parser = pass_parser())]
    stop_after: Option<&'static str>,
}

/// The passes and the phases after which a function can be printed.
fn pass_parser() -> impl TypedValueParser<Value = &'static str> {
    let mut names = Vec::new();
    for phase in Pass::ALL.iter().filter(|&&phase| phase < Pass::Write) {
        names.extend(phase.parts().filter(|&name| name != phase.name()));
        names.push(phase.name());
    }
    PossibleValuesParser::new(&names).map(move |name| {
        *names.iter().find(|&&known| known == name).expect("clap has checked the name")
    })
}

impl Product {
    pub fn emit(&self) -> Emit {
        match (self.emit, self.stop_after) {
            (None | Some(Kind::Obj), None) => Emit::Object,
            (Some(Kind::Asm), None) => Emit::Assembly,
            (Some(Kind::Gas), None) => Emit::AssemblerSource,
            (Some(Kind::Mir), None) => Emit::Mir(Pass::Tidy),
            (None | Some(Kind::Mir), Some(pass)) => Emit::After(pass),
            (Some(_), Some(_)) => {
                let message =
                    "--stop-after leaves MIR or machine IR, so it goes only with --emit mir";
                Command::command().error(ErrorKind::ArgumentConflict, message).exit()
            }
        }
    }
}
