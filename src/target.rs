//! The targets, by triple. This is the only file outside `targets` that chooses among them.

use std::fmt;
use std::str::FromStr;

use legato_aarch64::Aarch64;
use legato_abi::Platform;
use legato_emit::{Format, InstructionSet};
use legato_isel::{Feature, FeatureSet, Target as _};
use legato_mir::llvm::LlvmTarget;
use legato_mir::machine::System;
use legato_riscv64::Riscv64;
use legato_x86_64::X86_64;
use target_lexicon::{
    Aarch64Architecture, Architecture, BinaryFormat, Environment, OperatingSystem,
    Riscv64Architecture, Triple,
};

use crate::{Error, ErrorKind, Options, Type};

/// An architecture and a system. It parses from a triple such as `aarch64-linux-gnu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// x86-64 with SSE2 and the System V conventions, on Linux.
    X86_64,
    /// Armv8.0 with NEON and AAPCS64, on Linux.
    Aarch64,
    /// RV64GC with LP64D, on Linux. The JIT does not support it.
    Riscv64,
    /// x86-64 on Windows, with MinGW's libraries. The JIT supports neither this nor the next three.
    X86_64WindowsGnu,
    /// x86-64 on Windows, with Microsoft's libraries.
    X86_64WindowsMsvc,
    /// x86-64 with SSE4.1, on macOS.
    X86_64MacOs,
    /// Apple's M1 and its successors, on macOS.
    Aarch64MacOs,
}

/// The oldest processor that the code has to run on. A function may name further features itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cpu {
    /// Any of the target's.
    #[default]
    Generic,
    /// With SSE4, POPCNT and CMPXCHG16B.
    X86_64V2,
    /// With AVX2, FMA, LZCNT and BMI too.
    X86_64V3,
    /// The one that this process runs on.
    Native,
    /// As [`Cpu::X86_64V3`], with AVX-512.
    X86_64V4,
}

impl Cpu {
    /// All of them, in the order in which the command line lists them.
    pub const ALL: &[Cpu] =
        &[Cpu::Generic, Cpu::X86_64V2, Cpu::X86_64V3, Cpu::Native, Cpu::X86_64V4];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Cpu::Generic => "generic",
            Cpu::X86_64V2 => "x86-64-v2",
            Cpu::X86_64V3 => "x86-64-v3",
            Cpu::X86_64V4 => "x86-64-v4",
            Cpu::Native => "native",
        }
    }
}

/// Everything that tells one target from another.
struct Facts {
    /// The triple that it prints as.
    name: &'static str,
    /// Whether a triple, once [`normalized`], means this target.
    is_meant_by: fn(&Triple) -> bool,
    back_end: BackEnd,
    /// What every processor has that runs the system, beyond the instruction set's baseline.
    features: &'static str,
    platform: &'static Platform,
    instruction_set: &'static InstructionSet,
    llvm: &'static LlvmTarget,
    format: Format,
    long_double: Type,
    has_jit: bool,
}

/// A crate under `targets`.
#[derive(Clone, Copy)]
enum BackEnd {
    X86_64,
    Aarch64,
    Riscv64,
}

const ARM64: Architecture = Architecture::Aarch64(Aarch64Architecture::Aarch64);

const X86_64_LINUX: Facts = Facts {
    name: "x86_64-linux-gnu",
    is_meant_by: |triple| triple.architecture == Architecture::X86_64 && is_linux(triple),
    back_end: BackEnd::X86_64,
    features: "",
    platform: &legato_abi::x86_64::LINUX,
    instruction_set: X86_64::INSTRUCTION_SET,
    llvm: &legato_x86_64::LLVM,
    format: Format::Elf,
    long_double: Type::F80,
    has_jit: true,
};

const AARCH64_LINUX: Facts = Facts {
    name: "aarch64-linux-gnu",
    is_meant_by: |triple| triple.architecture == ARM64 && is_linux(triple),
    back_end: BackEnd::Aarch64,
    features: "",
    platform: &legato_abi::aarch64::LINUX,
    instruction_set: Aarch64::INSTRUCTION_SET,
    llvm: &legato_aarch64::LLVM,
    format: Format::Elf,
    long_double: Type::F128,
    has_jit: true,
};

const RISCV64_LINUX: Facts = Facts {
    name: "riscv64-linux-gnu",
    is_meant_by: |triple| {
        use Riscv64Architecture::{Riscv64, Riscv64a23, Riscv64gc};
        matches!(triple.architecture, Architecture::Riscv64(Riscv64 | Riscv64gc | Riscv64a23))
            && is_linux(triple)
    },
    back_end: BackEnd::Riscv64,
    features: "",
    platform: &legato_abi::riscv64::LINUX,
    instruction_set: Riscv64::INSTRUCTION_SET,
    llvm: &legato_riscv64::LLVM,
    format: Format::Elf,
    long_double: Type::F128,
    has_jit: false,
};

const X86_64_MINGW: Facts = Facts {
    name: "x86_64-pc-windows-gnu",
    is_meant_by: |triple| {
        is_x86_64_windows(triple)
            && matches!(triple.environment, Environment::Gnu | Environment::GnuLlvm)
    },
    features: "+cx16",
    platform: legato_abi::x86_64::platform(System::MinGw, 128),
    llvm: &legato_x86_64::LLVM_ON_WINDOWS,
    format: Format::Coff(System::MinGw),
    has_jit: false,
    ..X86_64_LINUX
};

const X86_64_MSVC: Facts = Facts {
    name: "x86_64-pc-windows-msvc",
    is_meant_by: |triple| {
        is_x86_64_windows(triple)
            && matches!(triple.environment, Environment::Msvc | Environment::Unknown)
    },
    platform: legato_abi::x86_64::platform(System::Msvc, 128),
    llvm: &legato_x86_64::LLVM_WITH_MSVC,
    format: Format::Coff(System::Msvc),
    long_double: Type::F64,
    ..X86_64_MINGW
};

const X86_64_MACOS: Facts = Facts {
    name: "x86_64-apple-darwin",
    is_meant_by: |triple| triple.architecture == Architecture::X86_64 && is_macos(triple),
    features: "+sse4.1,+cx16",
    platform: legato_abi::x86_64::platform(System::MacOs, 128),
    format: Format::MachO,
    has_jit: false,
    ..X86_64_LINUX
};

const AARCH64_MACOS: Facts = Facts {
    name: "aarch64-apple-darwin",
    is_meant_by: |triple| triple.architecture == ARM64 && is_macos(triple),
    features: "+v8.4a,+aes,+sha2,+sha3,+fullfp16,+fp16fml,+dotprod,+fptoint",
    platform: &legato_abi::aarch64::MACOS,
    format: Format::MachO,
    long_double: Type::F64,
    has_jit: false,
    ..AARCH64_LINUX
};

fn is_x86_64_windows(triple: &Triple) -> bool {
    triple.architecture == Architecture::X86_64
        && triple.operating_system == OperatingSystem::Windows
        && triple.binary_format == BinaryFormat::Coff
}

fn is_macos(triple: &Triple) -> bool {
    matches!(triple.operating_system, OperatingSystem::Darwin(_))
        && triple.environment == Environment::Unknown
        && triple.binary_format == BinaryFormat::Macho
}

/// A triple that names no system counts as Linux.
fn is_linux(triple: &Triple) -> bool {
    matches!(triple.operating_system, OperatingSystem::Linux | OperatingSystem::Unknown)
        && !matches!(triple.environment, Environment::Gnux32 | Environment::GnuIlp32)
        && matches!(triple.binary_format, BinaryFormat::Elf | BinaryFormat::Unknown)
}

/// Work that is generic over the target's implementation.
pub(crate) trait Job {
    type Output;

    fn run<T: legato_isel::Target>(self, target: &T) -> Self::Output;
}

impl Target {
    pub(crate) const ALL: [Target; 7] = [
        Target::X86_64,
        Target::Aarch64,
        Target::Riscv64,
        Target::X86_64WindowsGnu,
        Target::X86_64WindowsMsvc,
        Target::X86_64MacOs,
        Target::Aarch64MacOs,
    ];

    fn facts(self) -> &'static Facts {
        match self {
            Target::X86_64 => &X86_64_LINUX,
            Target::Aarch64 => &AARCH64_LINUX,
            Target::Riscv64 => &RISCV64_LINUX,
            Target::X86_64WindowsGnu => &X86_64_MINGW,
            Target::X86_64WindowsMsvc => &X86_64_MSVC,
            Target::X86_64MacOs => &X86_64_MACOS,
            Target::Aarch64MacOs => &AARCH64_MACOS,
        }
    }

    /// The target that this process runs on, if legato has it.
    pub fn host() -> Result<Target, Error> {
        Target::from_triple(&Triple::host())
    }

    /// Refuses a target whose code cannot run in this process.
    pub(crate) fn check_is_host(self) -> Result<(), Error> {
        let problem = if Target::host().ok() != Some(self) {
            format!("code for {self} cannot run on this machine")
        } else if !self.facts().has_jit {
            format!("legato has no JIT for {self}: compile to an object instead")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Unsupported, problem))
    }

    /// Refuses a processor or a feature of another target.
    pub(crate) fn check_processor(self, options: &Options) -> Result<(), Error> {
        struct Nothing;
        impl Job for Nothing {
            type Output = ();

            fn run<T: legato_isel::Target>(self, _: &T) {}
        }
        self.run(options, Nothing)
    }

    /// Whether its system is Windows.
    pub fn is_windows(self) -> bool {
        self.system().is_windows()
    }

    /// Whether it is Windows with MinGW's libraries.
    pub fn is_mingw(self) -> bool {
        self.system() == System::MinGw
    }

    /// Whether its system is macOS.
    pub fn is_macos(self) -> bool {
        self.system() == System::MacOs
    }

    pub(crate) fn system(self) -> System {
        self.platform().system
    }

    /// C's `long double`.
    pub fn long_double(self) -> Type {
        self.facts().long_double
    }

    /// How far from a frame pointer its *frame record* lies: the caller's frame pointer, and then the
    /// return address. It is -16 on RISC-V, and else 0.
    pub fn frame_record_offset(self) -> i64 {
        self.llvm().caller_frame_offset
    }

    fn from_triple(triple: &Triple) -> Result<Target, Error> {
        let found = Target::ALL.into_iter().find(|target| (target.facts().is_meant_by)(triple));
        found.ok_or_else(|| unsupported(&triple.to_string()))
    }

    /// Its calling conventions and the rest of its C ABI.
    pub(crate) fn platform(self) -> &'static Platform {
        self.facts().platform
    }

    /// Whether it has an optional feature that LLVM calls `name`.
    pub(crate) fn has_feature(self, name: &str) -> bool {
        fn is_among<F: Feature>(name: &str) -> bool {
            F::ALL.iter().any(|feature| feature.name() == name)
        }
        match self.facts().back_end {
            BackEnd::X86_64 => is_among::<legato_x86_64::Feature>(name),
            BackEnd::Aarch64 => is_among::<legato_aarch64::Feature>(name),
            BackEnd::Riscv64 => is_among::<legato_riscv64::Feature>(name),
        }
    }

    /// What the object writers and the JIT must know of it.
    pub(crate) fn instruction_set(self) -> &'static InstructionSet {
        self.facts().instruction_set
    }

    /// What the readers of LLVM's formats must know of it.
    pub(crate) fn llvm(self) -> &'static LlvmTarget {
        self.facts().llvm
    }

    /// The target to read LLVM IR for. If there is none, any will do: such a module may be
    /// interpreted, and compiling it is an error later.
    pub(crate) fn for_reading(chosen: Option<Target>, triple: Option<&str>) -> Target {
        if let Some(chosen) = chosen {
            return chosen;
        }
        let named = match triple {
            Some(triple) => triple.parse(),
            None => Target::host(),
        };
        named.unwrap_or(Target::ALL[0])
    }

    /// The format of its objects.
    pub(crate) fn format(self) -> Format {
        self.facts().format
    }

    /// Checks a list such as `+a,-b`.
    fn check_features(self, list: &str) -> Result<(), Error> {
        for feature in list.split_terminator(',') {
            let problem = match feature.strip_prefix(['+', '-']) {
                Some(name) if self.has_feature(name) => continue,
                Some(name) => format!("legato knows no feature {name:?} of {self}"),
                None => format!("the feature {feature:?} needs a `+` or a `-`"),
            };
            return Err(Error::new(ErrorKind::Unsupported, problem));
        }
        Ok(())
    }

    /// The features of a processor, with those that the system implies and those that are asked for.
    fn completed<F: Feature>(self, features: FeatureSet<F>, options: &Options) -> FeatureSet<F> {
        features.changed_by(self.facts().features).changed_by(&options.features)
    }

    /// Runs `job` with this target's implementation for the processor that `options` describe.
    pub(crate) fn run<J: Job>(self, options: &Options, job: J) -> Result<J::Output, Error> {
        self.check_features(&options.features)?;
        let cpu = options.cpu;
        let mismatch = || {
            Error::new(
                ErrorKind::Unsupported,
                format!("the CPU {:?} does not run {self}", cpu.name()),
            )
        };
        match self.facts().back_end {
            BackEnd::X86_64 => {
                let features = match cpu {
                    Cpu::Generic => FeatureSet::EMPTY,
                    Cpu::X86_64V2 => legato_x86_64::Feature::v2(),
                    Cpu::X86_64V3 => legato_x86_64::Feature::v3(),
                    Cpu::X86_64V4 => legato_x86_64::Feature::v4(),
                    Cpu::Native => legato_x86_64::Feature::host().ok_or_else(mismatch)?,
                };
                Ok(job.run(X86_64::on(self.system(), self.completed(features, options))))
            }
            BackEnd::Aarch64 => {
                let features = match cpu {
                    Cpu::Generic => FeatureSet::EMPTY,
                    Cpu::X86_64V2 | Cpu::X86_64V3 | Cpu::X86_64V4 => return Err(mismatch()),
                    Cpu::Native => legato_aarch64::Feature::host().ok_or_else(mismatch)?,
                };
                Ok(job.run(Aarch64::on(self.system(), self.completed(features, options))))
            }
            BackEnd::Riscv64 => {
                let features = match cpu {
                    Cpu::Generic => FeatureSet::EMPTY,
                    Cpu::Native => legato_riscv64::Feature::host().ok_or_else(mismatch)?,
                    _ => return Err(mismatch()),
                };
                Ok(job.run(Riscv64::new(self.completed(features, options))))
            }
        }
    }
}

fn unsupported(triple: &str) -> Error {
    let [others @ .., last] = Target::ALL.map(|target| target.to_string());
    let others = others.join(", ");
    Error::new(
        ErrorKind::Unsupported,
        format!("the target {triple:?} is not supported: legato has {others} and {last}"),
    )
}

/// Whether `part` of a triple is `name`, with or without a version, as in `android24`.
fn is_named(part: &str, name: &str) -> bool {
    let is_version = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
    part.strip_prefix(name).is_some_and(is_version)
}

/// The triple as rustc would spell it, without the versions of its system and its C library.
fn normalized(triple: &str) -> String {
    const C_LIBRARIES: [&str; 4] = ["gnu", "musl", "android", "msvc"];
    const SYSTEMS: [(&str, &str); 7] = [
        ("linux", "unknown-linux"),
        ("windows", "pc-windows"),
        ("win32", "pc-windows"),
        ("mingw32", "pc-windows-gnu"),
        ("darwin", "apple-darwin"),
        ("macos", "apple-darwin"),
        ("macosx", "apple-darwin"),
    ];
    let parts: Vec<&str> = triple.split('-').collect();
    // The system follows the architecture, or a vendor after that.
    let found = parts.iter().enumerate().take(3).skip(1).find_map(|(index, part)| {
        let &(_, system) = SYSTEMS.iter().find(|(name, _)| is_named(part, name))?;
        Some((index, system))
    });
    let Some((index, system)) = found else { return triple.to_owned() };
    let architecture = match parts[0] {
        "amd64" | "x86_64h" => "x86_64",
        other => other,
    };
    let mut kept = vec![architecture, system];
    for &part in &parts[index + 1..] {
        let library = C_LIBRARIES.into_iter().find(|name| is_named(part, name));
        kept.push(library.unwrap_or(part));
    }
    kept.join("-")
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(triple: &str) -> Result<Target, Error> {
        let parsed = normalized(triple).parse().map_err(|_| unsupported(triple))?;
        Target::from_triple(&parsed).map_err(|_| unsupported(triple))
    }
}

impl fmt::Display for Target {
    /// On Linux the triple that GNU cross tools are named by, and elsewhere the one that rustc has.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.facts().name)
    }
}
