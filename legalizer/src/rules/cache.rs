//! Remembers which opcodes are legal at which register types, so that most instructions cost one
//! look-up.

use std::sync::atomic::{AtomicU8, Ordering};

use legato_mir::machine::RegisterTypes;
use legato_mir::{Opcode, Type};

const UNKNOWN: u8 = 0;
const YES: u8 = 1;
const NO: u8 = 2;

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

    /// What `is_legal` answers, or false if a type is none that a register may hold.
    #[inline]
    pub fn get(&self, opcode: Opcode, types: [Type; 2], is_legal: impl FnOnce() -> bool) -> bool {
        let Some(first) = self.index(types[0]) else { return false };
        let Some(second) = self.index(types[1]) else { return false };
        let row = opcode as usize * self.type_count + first;
        let cell = &self.cells[row * self.type_count + second];
        match cell.load(Ordering::Relaxed) {
            UNKNOWN => fill(cell, is_legal),
            known => known == YES,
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
fn fill(cell: &AtomicU8, is_legal: impl FnOnce() -> bool) -> bool {
    let is_legal = is_legal();
    cell.store(if is_legal { YES } else { NO }, Ordering::Relaxed);
    is_legal
}
