//! Remembers which opcodes are legal at which register types, so that most instructions cost one
//! look-up.

use std::sync::atomic::{AtomicU8, Ordering};

use legato_mir::machine::RegisterTypes;
use legato_mir::{Opcode, Type};

/// A cell holds one of these, or the index of a guarded rule.
const UNKNOWN: u8 = u8::MAX;
const ALWAYS: u8 = UNKNOWN - 1;
const ASK: u8 = UNKNOWN - 2;

/// What the first rule that applies to an opcode and its types says.
#[derive(Clone, Copy)]
pub(super) enum Legality {
    Always,
    /// It is legal if it passes the guard of the opcode's rule with this index.
    Guarded(usize),
    /// The rules have to be asked.
    Ask,
}

/// The place in [`RegisterTypes::SCALARS`] of each scalar up to `i64`, by its code.
const SCALAR_INDICES: [Option<u8>; Type::I64.code() + 1] = {
    let mut indices = [None; _];
    let mut index = 0;
    while index < RegisterTypes::SCALARS.len() {
        indices[RegisterTypes::SCALARS[index].code()] = Some(index as u8);
        index += 1;
    }
    indices
};

pub(super) struct LegalityCache {
    /// Their indices follow those of the scalars.
    vectors: Vec<Type>,
    type_count: usize,
    /// One for each opcode and pair of types. They are filled as they are asked for, so that a
    /// small function does not pay for all, and by any thread.
    cells: Vec<AtomicU8>,
}

impl LegalityCache {
    pub fn new(registers: &RegisterTypes) -> Self {
        let vectors: Vec<Type> = registers.vectors().collect();
        let type_count = RegisterTypes::SCALARS.len() + vectors.len();
        let cell_count = Opcode::ALL.len() * type_count * type_count;
        let cells = std::iter::repeat_with(|| AtomicU8::new(UNKNOWN)).take(cell_count).collect();
        LegalityCache { vectors, type_count, cells }
    }

    /// What `decide` answers, unless a type is none that a register may hold.
    #[inline(always)]
    pub fn get(
        &self,
        opcode: Opcode,
        types: [Type; 2],
        decide: impl FnOnce() -> Legality,
    ) -> Legality {
        let Some(first) = self.index(types[0]) else { return Legality::Ask };
        let Some(second) = self.index(types[1]) else { return Legality::Ask };
        let row = opcode as usize * self.type_count + first;
        let cell = &self.cells[row * self.type_count + second];
        match cell.load(Ordering::Relaxed) {
            ALWAYS => Legality::Always,
            UNKNOWN => fill(cell, decide),
            ASK => Legality::Ask,
            rule => Legality::Guarded(rule.into()),
        }
    }

    #[inline]
    fn index(&self, ty: Type) -> Option<usize> {
        if let Some(index) = SCALAR_INDICES.get(ty.code()) {
            return index.map(usize::from);
        }
        let position = self.vectors.iter().rposition(|&vector| vector == ty)?;
        Some(RegisterTypes::SCALARS.len() + position)
    }
}

#[cold]
fn fill(cell: &AtomicU8, decide: impl FnOnce() -> Legality) -> Legality {
    let legality = decide();
    let byte = match legality {
        Legality::Always => ALWAYS,
        Legality::Guarded(rule) => rule.min(ASK.into()) as u8,
        Legality::Ask => ASK,
    };
    cell.store(byte, Ordering::Relaxed);
    legality
}
