//! The operating systems.

use crate::TlsModel;

/// An operating system, with the toolchain whose libraries its programs use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    /// Windows with GCC's run-time libraries.
    MinGw,
    /// Windows with Microsoft's.
    Msvc,
    MacOs,
}

impl System {
    pub const COUNT: usize = System::MacOs as usize + 1;

    #[inline]
    pub const fn is_windows(self) -> bool {
        matches!(self, System::MinGw | System::Msvc)
    }

    /// Whether its unwind tables can describe only a prologue at a function's entry.
    #[inline]
    pub fn needs_prologue_at_entry(self) -> bool {
        self.is_windows()
    }

    /// Whether they can describe only a frame pointer that lies a multiple of 16 above the stack pointer.
    #[inline]
    pub fn needs_aligned_frames(self) -> bool {
        self.is_windows()
    }

    /// Whether its unwinder looks at the code that a call returns to, even if that never happens.
    #[inline]
    pub fn needs_code_after_calls(self) -> bool {
        self.is_windows()
    }

    /// Whether it can spare the bytes below the stack pointer, where a convention promises that.
    #[inline]
    pub fn has_red_zone(self) -> bool {
        !self.is_windows()
    }

    /// Whether every function that calls another has to keep a frame pointer.
    #[inline]
    pub fn needs_frame_records(self) -> bool {
        self == System::MacOs
    }

    /// Whether code calls a function to find a thread-local variable of this model.
    pub fn calls_for_thread_local(self, model: TlsModel) -> bool {
        match self {
            System::Linux => model == TlsModel::Dynamic,
            System::MinGw | System::Msvc => false,
            System::MacOs => true,
        }
    }
}
