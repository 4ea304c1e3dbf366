//! What to compile to, and what comes out.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use crate::{Cpu, Location, Pass, Target, Warning};

/// The kind of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// A relocatable, position-independent object in the target's format: ELF, COFF or Mach-O.
    #[default]
    Object,
    /// A listing of the object's instructions and data, with symbols and labels.
    Assembly,
    /// MIR text as it stands after this phase, or after the last one before it that has MIR.
    Mir(Pass),
    /// The functions as text after the single pass or the phase with this name, as
    /// [`Pass::parts`] and [`Pass::name`] give them. After the last pass, that is the listing.
    After(&'static str),
    /// Text from which GNU `as` or LLVM's assembler makes an object that behaves the same.
    AssemblerSource,
}

/// How much time goes into making the code fast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// The shortest wait: it only legalizes, selects, allocates and encodes.
    O0,
    /// Also combines and moves instructions, and allocates registers better. This suits IR that
    /// another optimizer has worked on.
    O1,
    /// Also inlines, and optimizes memory and loops. This suits a front end with no optimizer.
    O2,
}

/// How to compile. Start from the default, and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// By default the source's own triple, or else the host.
    pub target: Option<Target>,
    /// Any processor of the target by default.
    pub cpu: Cpu,
    /// What the processor has or lacks besides, by LLVM's names: `+aes,-fma`. A feature brings
    /// along those that it builds on. A function's own list comes after this one.
    pub features: String,
    /// Whether the level is [`Level::O2`], which is the default, or [`Level::O0`].
    pub optimize: bool,
    /// If set, it is the level whatever [`Options::optimize`] says.
    pub level: Option<Level>,
    /// Whether to describe lines, variables and types to debuggers, as `-g` does.
    pub debug: bool,
    /// Whether each function gets its own section, for the linker's `--gc-sections`.
    pub function_sections: bool,
    /// The same for each global.
    pub data_sections: bool,
    /// Whether every function keeps a frame pointer, so that a collector or a profiler can walk
    /// the stack.
    pub frame_pointers: bool,
    /// Whether every function leaves the pinned register alone: `r15` on x86-64, `x21` on AArch64,
    /// `s11` on RISC-V.
    pub pinned_register: bool,
    /// An object by default.
    pub emit: Emit,
    /// How many threads compile functions: by default one for each core, or fewer for a small
    /// module. The output is the same.
    pub threads: Option<NonZeroUsize>,
    /// Whether to check legato's own work after each pass. Input is always checked.
    pub verify: bool,
    /// Whether to fill in [`Output::times`] and [`Output::pass_times`].
    pub time_passes: bool,
    /// Whether to fill in [`Output::frames`].
    pub list_frames: bool,
    /// Further arguments of GNU `as`, which translates inline assembly for an object. `-I` and a
    /// folder, say, tell it where to find the files of `.incbin`.
    pub assembler_arguments: Vec<OsString>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            target: None,
            cpu: Cpu::Generic,
            features: String::new(),
            optimize: true,
            level: None,
            debug: false,
            function_sections: false,
            data_sections: false,
            frame_pointers: false,
            pinned_register: false,
            emit: Emit::Object,
            threads: None,
            verify: false,
            time_passes: false,
            list_frames: false,
            assembler_arguments: Vec::new(),
        }
    }
}

impl Options {
    /// The level that `level` and `optimize` come to.
    pub(crate) fn chosen_level(&self) -> Level {
        self.level.unwrap_or(if self.optimize { Level::O2 } else { Level::O0 })
    }
}

/// The result of a compilation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The object, or the text.
    pub bytes: Vec<u8>,
    /// The target that it is for.
    pub target: Target,
    /// The time in each phase, summed over all threads, if [`Options::time_passes`] asked for it.
    pub times: Vec<(Pass, Duration)>,
    /// The same for each single pass that has run, by the names that [`Pass::parts`] gives.
    pub pass_times: Vec<(&'static str, Duration)>,
    /// What was accepted with doubts, such as an unknown attribute. Each is ready to print.
    pub warnings: Vec<String>,
    /// The parts of each of [`Output::warnings`].
    pub warning_details: Vec<Warning>,
    /// The frame of each function that has become code, if [`Options::list_frames`] asked for it.
    pub frames: Vec<StackFrame>,
}

/// How much stack a function takes, without its callees.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StackFrame {
    /// The name of its symbol.
    pub function: String,
    /// Where it is in the source, under [`Options::debug`]. The column is 1.
    pub location: Option<Location>,
    /// The bytes that its call and its prologue take.
    pub size: u64,
    /// Whether it takes more at run time.
    pub is_dynamic: bool,
}
