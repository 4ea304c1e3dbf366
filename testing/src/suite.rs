//! Tests that are listed at run time, and that may need tools.

use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Trial};

pub const CLANG: &str = "clang-22";
pub const LLC: &str = "llc-22";

#[derive(Default)]
pub struct Suite(Vec<Trial>);

impl Suite {
    /// Adds a test. If one of `tools` is missing it is skipped, or fails where `CI` is set. A tool is
    /// the name of a program, or the absolute path of any file.
    pub fn add(
        &mut self,
        name: impl Into<String>,
        tools: &[&str],
        test: impl FnOnce() + Send + 'static,
    ) {
        let missing = tools.iter().find(|tool| !is_installed(tool));
        let missing = missing.map(|tool| format!("{tool} is not installed"));
        self.0.push(Trial::ignorable_test(name, move || match missing {
            Some(reason) if std::env::var_os("CI").is_some() => Err(reason.into()),
            Some(reason) => Ok(Completion::ignored_with(reason)),
            None => {
                test();
                Ok(Completion::Completed)
            }
        }));
    }

    pub fn run(self) -> ExitCode {
        libtest_mimic::run(&Arguments::from_args(), self.0).exit_code()
    }
}

fn is_installed(tool: &str) -> bool {
    if tool.starts_with('/') { Path::new(tool).exists() } else { which::which(tool).is_ok() }
}

/// What a command prints. It must succeed.
#[track_caller]
pub fn output_bytes(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{errors}", output.status);
    output.stdout
}

/// As [`output_bytes`], as text.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    String::from_utf8(output_bytes(command)).unwrap()
}

/// The tools that link and run programs for one target.
#[derive(Clone, Copy)]
pub struct Machine {
    pub name: &'static str,
    pub triple: &'static str,
    pub gcc: &'static str,
    pub gxx: &'static str,
    pub objdump: &'static str,
    qemu: &'static str,
    has_avx512: bool,
}

macro_rules! machine {
    ($name:literal) => {
        Machine {
            name: $name,
            triple: concat!($name, "-linux-gnu"),
            gcc: concat!($name, "-linux-gnu-gcc"),
            gxx: concat!($name, "-linux-gnu-g++"),
            objdump: concat!($name, "-linux-gnu-objdump"),
            qemu: concat!("qemu-", $name),
            has_avx512: false,
        }
    };
}

pub const MACHINES: [Machine; 3] = [machine!("x86_64"), machine!("aarch64"), machine!("riscv64")];
/// x86-64 with all of AVX-512 that a Tiger Lake has. Where the host lacks some, Bochs runs static
/// programs that only compute and print.
pub const AVX512: Machine = Machine { has_avx512: true, ..machine!("x86_64") };
/// What it has beyond `x86-64-v4`.
pub const AVX512_EXTRAS: &str = "+avx512vbmi,+avx512vbmi2,+avx512bitalg,+avx512vnni,+avx512ifma,\
    +avx512vpopcntdq,+gfni,+vaes,+vpclmulqdq,+sha";

const BOCHS: &str = "bochs-bin";
const EMULATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/emulator/run");

impl Machine {
    pub fn host() -> Machine {
        MACHINES.into_iter().find(|machine| machine.is_host()).expect("the host is a target")
    }

    pub fn is_x86_64(self) -> bool {
        self.name == "x86_64"
    }

    pub fn is_aarch64(self) -> bool {
        self.name == "aarch64"
    }

    pub fn is_riscv64(self) -> bool {
        self.name == "riscv64"
    }

    /// Whether a source is meant for it. One that is not for all lists their names after `Only for`.
    pub fn takes(self, source: &Path) -> bool {
        let text = std::fs::read_to_string(source).unwrap();
        let list = text.lines().find_map(|line| line.strip_prefix("// Only for"));
        list.is_none_or(|list| list.contains(self.name))
    }

    /// The flags of clang for the protection of branches that distributions turn on.
    pub fn branch_protection(self) -> &'static [&'static str] {
        match self.name {
            "x86_64" => &["-fcf-protection"],
            "aarch64" => &["-mbranch-protection=standard"],
            _ => &[],
        }
    }

    /// What makes llc write an object that links with its C library.
    pub fn llc_flags(self) -> Vec<&'static str> {
        let mut flags = vec!["-filetype=obj", "-relocation-model=pic", "-mtriple", self.triple];
        if self.is_riscv64() {
            flags.extend(["-mattr=+m,+a,+f,+d,+c", "-target-abi=lp64d"]);
        }
        flags
    }

    /// The values of `--cpu` that mean the same on every host.
    pub fn cpus(self) -> &'static [&'static str] {
        match (self.has_avx512, self.is_x86_64()) {
            (true, _) => &["x86-64-v4"],
            (_, true) => &["generic", "x86-64-v2", "x86-64-v3"],
            _ => &["generic"],
        }
    }

    /// What tells it from the others in the name of a test.
    pub fn label(self) -> &'static str {
        if self.has_avx512 { "avx512" } else { self.name }
    }

    pub fn has_avx512(self) -> bool {
        self.has_avx512
    }

    pub fn is_host(self) -> bool {
        self.name == std::env::consts::ARCH
    }

    /// Whether the host runs the code of each of [`Machine::cpus`] by itself.
    fn runs_natively(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            let has_v3 = has!("avx2") && has!("bmi2");
            // Each processor with these has all the others too.
            let has_avx512 = has!("avx512vbmi2") && has!("vaes") && has!("gfni") && has!("sha");
            if !has_v3 || self.has_avx512 && !has_avx512 {
                return false;
            }
        }
        self.is_host()
    }

    /// What it takes to link and run a program.
    pub fn tools(self) -> Vec<&'static str> {
        match (self.runs_natively(), self.has_avx512) {
            (true, _) => vec![self.gcc],
            (_, true) => vec![self.gcc, BOCHS],
            _ => vec![self.gcc, self.qemu],
        }
    }

    /// What the linker must be told for [`Machine::command`] to run its output.
    pub fn link_flags(self) -> &'static [&'static str] {
        if self.has_avx512 && !self.runs_natively() { &["-static"] } else { &[] }
    }

    /// The command that runs `program`, under an emulator if it must.
    pub fn command(self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        if self.runs_natively() {
            return Command::new(program);
        }
        if self.has_avx512 {
            let mut command = Command::new(EMULATOR);
            command.arg(program);
            return command;
        }
        let mut command = Command::new(self.qemu);
        let cpu = match self.name {
            "aarch64" => "max,pauth-impdef=on",
            "riscv64" => "rv64,zba=true,zbb=true",
            _ => "max",
        };
        command.args(["-cpu", cpu]);
        command.arg("-L").arg(format!("/usr/{}", self.triple)).arg(program);
        command
    }
}
