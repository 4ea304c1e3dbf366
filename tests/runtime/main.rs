//! What a language's runtime needs: stack maps, traps, a stack limit and a pinned register.

#[path = "../../examples/lisp"]
mod lisp {
    mod collector;
    mod compiler;
    pub mod program;
    mod reader;
}
mod references;
mod sandbox;

use std::process::{Command, ExitCode};

use legato::{Data, Language, Level, Module, ModuleBuilder, Options, Symbol};
use legato_testing::suite::{MACHINES, Machine, Suite, output};

type Test = fn(Machine, Level);

const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for level in LEVELS {
        suite.add(format!("lisp/memory/{level:?}"), &[], move || {
            assert_eq!(lisp::program::run(PRIMES, options(level)).unwrap(), PRIMES_RESULT);
        });
        for machine in MACHINES {
            let tests: [(&str, Test); 3] =
                [("lisp", lisp_object), ("references", references::run), ("sandbox", sandbox::run)];
            for (name, test) in tests {
                let name = format!("{name}/{}/{level:?}", machine.name);
                suite.add(name, &machine.tools(), move || test(machine, level));
            }
        }
    }
    suite.add("references/misuse", &[], references::misuse);
    suite.add("sandbox/misuse", &[], sandbox::misuse);
    suite.add("sandbox/assembly", &[], sandbox::assembly_cannot_borrow_the_pinned_register);
    suite.run()
}

const PRIMES: &str = include_str!("../../examples/lisp/primes.lisp");
/// The primes below 100 add up to 1060, and 20 of them are below 73.
const PRIMES_RESULT: i64 = 1_060_203_046;

fn lisp_object(machine: Machine, level: Level) {
    let object = lisp::program::object(PRIMES, machine.triple.parse().unwrap(), options(level));
    assert_eq!(link_and_run(machine, &object.unwrap(), &[]), format!("{PRIMES_RESULT}\n"));
}

fn options(level: Level) -> Options {
    let mut options = Options::default();
    options.level = Some(level);
    options.verify = true;
    options
}

/// Compiles `module`. At `-O1` it goes through MIR text first, and at `-O0` through the assembler.
/// Neither must lose anything.
fn object(module: ModuleBuilder, options: &Options) -> Vec<u8> {
    let mut module = module.finish().unwrap();
    if options.level == Some(Level::O1) {
        let mut as_text = options.clone();
        as_text.emit = legato::Emit::Mir(legato::Pass::Verify);
        let text = module.compile(&as_text).unwrap().bytes;
        module = Module::from_bytes("built.mir", text, Language::Mir).unwrap();
    }
    if options.level == Some(Level::O0) {
        return assembled(&module, options);
    }
    module.compile(options).unwrap().bytes
}

fn assembled(module: &Module, options: &Options) -> Vec<u8> {
    let mut as_source = options.clone();
    as_source.emit = legato::Emit::AssemblerSource;
    let compiled = module.compile(&as_source).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), compiled.bytes).unwrap();
    let mut assembler = Command::new(format!("{}-as", compiled.target));
    output(assembler.current_dir(&folder).args(["--fatal-warnings", "a.s", "-o", "a.o"]));
    std::fs::read(folder.path().join("a.o")).unwrap()
}

/// Links an object with further `arguments` of the C compiler, and gives what the program prints.
fn link_and_run(machine: Machine, object: &[u8], arguments: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("object.o");
    let program = folder.path().join("program");
    std::fs::write(&path, object).unwrap();
    let mut gcc = Command::new(machine.gcc);
    gcc.args(["-O1", "-fno-omit-frame-pointer", "-Wl,--fatal-warnings,--gc-sections"]);
    output(gcc.arg(&path).args(arguments).arg("-o").arg(&program));
    output(&mut machine.command(program))
}

/// Exports the addresses of `functions`, and a null after them.
fn define_table(module: &mut ModuleBuilder, name: &str, functions: &[Symbol]) {
    let mut table = Data::zeros(8 * (functions.len() as u64 + 1));
    for (&function, index) in functions.iter().zip(0..) {
        table = table.with_address(8 * index, function);
    }
    let symbol = module.declare_data(name);
    module.define_data(symbol, table);
}
