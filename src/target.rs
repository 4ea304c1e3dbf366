//! The targets, by triple. This is the only file outside `targets` that names them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use legato_aarch64::Aarch64;
use legato_x86_64::{Features, X86_64};
use target_lexicon::{Aarch64Architecture, Architecture, Environment, OperatingSystem, Triple};

use crate::Error;

static X86_64: LazyLock<X86_64> = LazyLock::new(|| X86_64::new(Features::default()));
static AARCH64: LazyLock<Aarch64> = LazyLock::new(Aarch64::default);

/// An architecture, on Linux. It parses from a triple such as `aarch64-linux-gnu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// x86-64 with SSE2 and the System V conventions.
    X86_64,
    /// Armv8.0 with NEON and AAPCS64.
    Aarch64,
}

/// Work that is generic over the target's implementation.
pub(crate) trait Job {
    type Output;

    fn run<T: legato_isel::Target>(self, target: &T) -> Self::Output;
}

impl Target {
    /// The target that this process runs on, if legato has it.
    pub fn host() -> Result<Target, Error> {
        Target::from_triple(&Triple::host())
    }

    fn from_triple(triple: &Triple) -> Result<Target, Error> {
        let is_linux =
            matches!(triple.operating_system, OperatingSystem::Linux | OperatingSystem::Unknown)
                && !matches!(triple.environment, Environment::Gnux32 | Environment::GnuIlp32);
        match triple.architecture {
            Architecture::X86_64 if is_linux => Ok(Target::X86_64),
            Architecture::Aarch64(Aarch64Architecture::Aarch64) if is_linux => Ok(Target::Aarch64),
            _ => Err(unsupported(&triple.to_string())),
        }
    }

    pub(crate) fn run<J: Job>(self, job: J) -> J::Output {
        match self {
            Target::X86_64 => job.run(&*X86_64),
            Target::Aarch64 => job.run(&*AARCH64),
        }
    }
}

fn unsupported(triple: &str) -> Error {
    Error::new(format!(
        "the target {triple:?} is not supported: legato has {} and {}",
        Target::X86_64,
        Target::Aarch64
    ))
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(triple: &str) -> Result<Target, Error> {
        Target::from_triple(&triple.parse().map_err(|_| unsupported(triple))?)
    }
}

impl fmt::Display for Target {
    /// The triple that GNU cross tools are named by.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Target::X86_64 => "x86_64-linux-gnu",
            Target::Aarch64 => "aarch64-linux-gnu",
        })
    }
}
