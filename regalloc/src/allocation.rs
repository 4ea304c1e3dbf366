//! The allocator's output.

use legato_mir::Align;
use legato_mir::machine::{Bank, Register, RegisterSet};

use crate::parallel_move::SCRATCH_SLOTS;
use crate::{Function, Op, OpKind};

/// Where a value is when it is in no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// It is always in a register.
    None,
    /// At this offset among the spill slots, which is a multiple of the value's size.
    Slot(u32),
    /// It is a constant, which a copy of the op with this index rematerializes.
    Definition(u32),
}

/// A move, a spill, a reload or a rematerialization. At least one side is a physical register, and a
/// virtual one stands for its [`Home`].
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    /// The index of the op that it goes before.
    pub op: u32,
    pub to: Register,
    pub from: Register,
    /// How many bytes it must copy. It may not touch more of a spill slot.
    pub bytes: u8,
    pub(crate) cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// A store of a value that loses its register. One at the definition can replace it.
    Eviction,
    /// A store right after the value's definition, which goes before all other edits there.
    Definition,
    Other,
}

impl Edit {
    #[inline]
    pub(crate) fn new(op: usize, to: Register, from: Register, bytes: u8) -> Edit {
        Edit { op: op as u32, to, from, bytes, cause: Cause::Other }
    }
}

#[derive(Default)]
pub struct Allocation {
    /// For each operand, its physical register. It keeps its virtual one if it is read from its
    /// spill slot, or if it is the output of an [omitted](Allocation::omits) op.
    pub places: Vec<Register>,
    /// In the order of the code.
    pub edits: Vec<Edit>,
    /// Each register that an op or an edit writes, or that an op or a call destroys.
    pub written: RegisterSet,
    /// The registers of which some call keeps only the low bytes.
    pub truncated: RegisterSet,
    /// The size of all spill slots together.
    pub spill_bytes: u32,
    /// The size of the largest one.
    pub spill_align: Align,
    /// By value, followed by the scratch slots of parallel moves.
    pub(crate) homes: Vec<Home>,
}

impl Allocation {
    #[inline]
    pub fn home(&self, value: Register) -> Home {
        self.homes[value.index()]
    }

    /// Whether `op` is to be left out: it defines a constant that is only rematerialized elsewhere.
    #[inline]
    pub fn omits(&self, op: &Op) -> bool {
        op.kind == OpKind::Constant && self.places[op.operands.range().start].is_virtual()
    }

    pub(crate) fn reset(&mut self, func: &Function) {
        // The scan overwrites every place.
        self.places.resize(func.operands.len(), Register::physical(Bank::Integer, 0));
        self.edits.clear();
        self.homes.clear();
        self.homes.resize(func.value_count() + SCRATCH_SLOTS, Home::None);
        self.spill_bytes = 0;
        self.written = RegisterSet::EMPTY;
        self.truncated = RegisterSet::EMPTY;
        for clobbers in &func.clobbers {
            self.written = self.written | clobbers.destroyed;
            self.truncated = self.truncated | clobbers.truncated;
        }
    }

    pub(crate) fn note_written_by_edits(&mut self) {
        for edit in self.edits.iter().filter(|edit| !edit.to.is_virtual()) {
            self.written = self.written.with(edit.to);
        }
    }
}
