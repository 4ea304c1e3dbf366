//! What a function or a module asks of its machine code, beyond what its instructions mean.

use crate::Align;
use crate::immediate::keywords;

keywords! {
    /// What a function may ask of its frame.
    FrameStyle {
        /// It keeps a frame pointer, for profilers that walk the stack by those.
        Linked = "linked",
        /// It keeps a frame pointer if it calls anything, and else leaves that register alone.
        NonLeaf = "non_leaf",
        /// It has no prologue, so its body is assembly that needs no frame.
        Naked = "naked",
    }
}

keywords! {
    /// A demand that a function either makes or does not. One that means nothing on a target, such
    /// as `sign_return` on x86-64, is met there.
    Attribute {
        /// Nothing lies below the stack pointer.
        NoRedZone = "no_red_zone",
        /// Vector registers serve only the function's own floats and vectors.
        NoImplicitFloat = "no_implicit_float",
        /// A value that needs a vector register is an error.
        NoVectorRegisters = "no_vector_registers",
        /// A value that needs the x87 unit is an error.
        NoX87 = "no_x87",
        NoJumpTables = "no_jump_tables",
        /// Only `musttail` calls become jumps.
        NoTailCalls = "no_tail_calls",
        /// A stack protector, if the address of a slot of eight bytes or more is computed with.
        ProtectBuffers = "protect_buffers",
        /// A stack protector, if the address of any slot is computed with.
        ProtectSlots = "protect_slots",
        /// A stack protector in any case.
        ProtectAlways = "protect_always",
        /// The protector's value is `__stack_chk_guard`, even where threads have one of their own.
        GlobalGuard = "global_guard",
        /// The entry is marked as a target of indirect calls: `endbr64` or `bti c`.
        MarkEntry = "mark_entry",
        /// So is each place in the body that an indirect jump or unwinding leads to.
        MarkBlocks = "mark_blocks",
        /// The return address is signed while it lies on the stack.
        SignReturn = "sign_return",
        /// It is signed even if it stays in its register.
        SignAlways = "sign_always",
        /// The caller finds each register as it left it, but for those of results and a linker's
        /// own. A body that might change a vector register, or that has a `musttail` call, is an error.
        SaveAll = "save_all",
        /// A return clears the volatile integer registers that hold no result.
        ZeroIntegers = "zero_integers",
        /// Likewise for vector registers.
        ZeroVectors = "zero_vectors",
        /// The platform's pinned register is neither allocated nor saved.
        PinRegister = "pin_register",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// A bit for each [`Attribute`].
    flags: u32,
    /// Callers may leave the stack misaligned, so the prologue aligns it to this.
    pub realign: Option<Align>,
    /// A bit for the number of each integer register that is neither allocated nor saved.
    pub reserved: u32,
    /// A frame of more bytes gets a warning.
    pub frame_limit: Option<u32>,
}

impl Attribute {
    /// Under [`Attribute::ProtectBuffers`], a smaller slot asks for no protector.
    pub const LEAST_BUFFER: u32 = 8;
}

impl Attributes {
    #[inline]
    pub fn has(&self, attribute: Attribute) -> bool {
        self.flags & 1 << attribute as u32 != 0
    }

    pub fn insert(&mut self, attribute: Attribute) {
        self.flags |= 1 << attribute as u32;
    }

    pub fn remove(&mut self, attribute: Attribute) {
        self.flags &= !(1 << attribute as u32);
    }

    pub fn asks_for_protector(&self) -> bool {
        use Attribute::{ProtectAlways, ProtectBuffers, ProtectSlots};
        self.has(ProtectBuffers) || self.has(ProtectSlots) || self.has(ProtectAlways)
    }

    /// The demands of both.
    pub fn union(self, other: Attributes) -> Attributes {
        Attributes {
            flags: self.flags | other.flags,
            realign: self.realign.max(other.realign),
            reserved: self.reserved | other.reserved,
            frame_limit: self.frame_limit.or(other.frame_limit),
        }
    }

    pub fn reserved_numbers(&self) -> impl Iterator<Item = u8> {
        let end = u32::BITS - self.reserved.leading_zeros();
        (0..end as u8).filter(|number| self.reserved & 1 << number != 0)
    }
}

keywords! {
    /// What all the code of a module is fit for. The object says so in a note, and a program runs
    /// with a protection if all its objects do.
    Protection {
        /// Indirect branches must land on marks: IBT or BTI.
        BranchTargets = "branch_targets",
        /// Return addresses are signed: PAC.
        SignedReturns = "signed_returns",
        /// Returns are checked against a second stack: SHSTK or GCS.
        ShadowStack = "shadow_stack",
    }
}

/// What is said of each call of a function that is left when code is generated.
#[derive(Clone, Debug, PartialEq)]
pub struct CallDiagnostic {
    pub is_error: bool,
    pub message: String,
}
