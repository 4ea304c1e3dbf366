//! What prologues and epilogues do to the frame, in terms of no format of unwind tables.

use legato_mir::machine::Register;

/// An event that an unwinder must know of. It is noted right after the instruction that causes it.
///
/// A *depth* counts the bytes down from the top of the frame, which is where the stack pointer was
/// before the call. The events of a function with one saved register and some locals might be:
///
/// ```text
/// push fp             Push { fp, depth: 16 }
/// mov fp, sp          SetFramePointer { fp, depth: 16 }
/// push r3             Push { r3, depth: 24 }
/// sub sp, 40          MoveStack { depth: 64 }, EndPrologue
/// ...                 BeginEpilogue
/// add sp, 40          MoveStack { depth: 24 }
/// pop r3              Pop { r3, depth: 16 }
/// pop fp              ReleaseFramePointer { depth: 8 }
/// ret                 EndEpilogue
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    /// The stack pointer has gone down to `depth`, and `register` is saved there.
    Push { register: Register, depth: i32 },
    /// `register` has its caller's value again, and the stack pointer has gone up to `depth`.
    Pop { register: Register, depth: i32 },
    /// The stack pointer has gone up or down to `depth`.
    MoveStack { depth: i32 },
    /// `register`, of either bank, is saved at `depth`. It keeps its value until the next event
    /// of another kind.
    Save { register: Register, depth: i32 },
    /// `register` has its caller's value again. Its saved copy stays until the next event of
    /// another kind.
    Restore { register: Register },
    /// `register` points at `depth` from now on, wherever the stack pointer goes.
    SetFramePointer { register: Register, depth: i32 },
    /// The frame pointer is no longer to be relied on. The stack pointer is at `depth`.
    ReleaseFramePointer { depth: i32 },
    /// A loop is about to take the stack pointer to `depth`, where `goal` points. A
    /// [`Unwind::MoveStack`] follows the loop.
    BeginProbes { goal: Register, depth: i32 },
    /// The return address has been signed.
    SignReturn,
    /// Its signature has been checked and taken off.
    AuthenticateReturn,
    /// The frame is complete.
    EndPrologue,
    /// The next instructions take the frame down.
    BeginEpilogue,
    /// The function has been left. What code follows has the complete frame.
    EndEpilogue,
    /// The code that follows runs before any prologue, though one lies before it.
    WithoutFrame,
    /// The code that follows has the complete frame again.
    WithFrame,
}
