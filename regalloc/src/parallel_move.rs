//! Turns moves that happen at once into a sequence.
//!
//! A place is a physical register, or a virtual one that stands for its home. A move waits until no
//! other reads its destination. What then remains are cycles, each of which is broken by saving one
//! value in a scratch register or, if there is none, in a scratch slot.
//!
//! ```text
//! r0, r1, r2 = r1, r0, r0    becomes    r2 = r0; t = r0; r0 = r1; r1 = t
//! ```
//!
//! A move from one home to another goes through a scratch register. If there is none, an occupied
//! register is borrowed, and its value waits in a second scratch slot.

use legato_mir::machine::{Bank, Register, RegisterSet};

use crate::{Edit, Environment, Function};

/// What a scratch slot is for. Each bank has one of each, and they are numbered after the values.
#[derive(Clone, Copy)]
enum ScratchSlot {
    Cycle,
    Borrowed,
}

const SCRATCH_SLOTS_PER_BANK: usize = 2;
pub(crate) const SCRATCH_SLOTS: usize = SCRATCH_SLOTS_PER_BANK * Bank::ALL.len();

#[derive(Clone, Copy, Default)]
struct Place {
    /// How many pending moves read it.
    readers: u32,
    /// Where the pending move to it comes from, and its size.
    source: Option<Register>,
    bytes: u8,
}

#[derive(Default)]
pub(crate) struct ParallelMove {
    destinations: Vec<Register>,
    /// By [`place_index`]. No place has a reader or a source once the moves are emitted.
    places: Vec<Place>,
    value_count: usize,
    /// For each bank, the register to borrow and the size of the largest value that it may hold.
    borrowed: [Option<(Register, u8)>; Bank::ALL.len()],
}

/// Where the sequence goes, and the registers that it may destroy.
struct Output<'a> {
    edits: &'a mut Vec<Edit>,
    op: usize,
    scratch: RegisterSet,
}

impl Output<'_> {
    #[inline]
    fn push(&mut self, to: Register, from: Register, bytes: u8) {
        self.edits.push(Edit::new(self.op, to, from, bytes));
    }
}

impl ParallelMove {
    pub fn reset(&mut self, func: &Function, environment: Environment) {
        self.value_count = func.value_count();
        self.borrowed = Bank::ALL.map(|bank| {
            let best = environment.allocatable.in_bank(bank).narrowed(environment.caller_saved());
            best.first().map(|register| (register, func.widest_size(bank)))
        });
        let needed = Register::PHYSICAL_COUNT + self.value_count + SCRATCH_SLOTS;
        if self.places.len() < needed {
            self.places.resize(needed, Place::default());
        }
    }

    /// Adds a move. If there is one to `to` already, it must be of the same value.
    #[inline]
    pub fn add(&mut self, to: Register, from: Register, bytes: u8) {
        if to == from {
            return;
        }
        let destination = &mut self.places[place_index(to)];
        if destination.source.is_none() {
            destination.source = Some(from);
            destination.bytes = bytes;
            self.destinations.push(to);
            self.places[place_index(from)].readers += 1;
        }
    }

    /// The physical registers that the pending moves read.
    #[inline]
    pub fn sources(&self) -> RegisterSet {
        let sources =
            self.destinations.iter().filter_map(|&to| self.places[place_index(to)].source);
        sources.filter(|from| !from.is_virtual()).fold(RegisterSet::EMPTY, RegisterSet::with)
    }

    /// Emits the moves before `op`. They may destroy the registers in `scratch`.
    #[inline]
    pub fn emit(&mut self, op: usize, scratch: RegisterSet, edits: &mut Vec<Edit>) {
        if !self.destinations.is_empty() {
            self.emit_all(&mut Output { edits, op, scratch });
        }
    }

    fn emit_all(&mut self, out: &mut Output) {
        for index in 0..self.destinations.len() {
            self.emit_chain(self.destinations[index], out);
        }
        while let Some(to) = self.destinations.pop() {
            if let Some(from) = self.places[place_index(to)].source.take() {
                self.emit_cycle(to, from, out);
            }
        }
    }

    /// Emits the move to `to` if nothing reads that, and then those that waited for it.
    #[inline]
    fn emit_chain(&mut self, mut to: Register, out: &mut Output) {
        while let Place { readers: 0, source: Some(from), bytes } = self.places[place_index(to)] {
            self.places[place_index(to)].source = None;
            self.places[place_index(from)].readers -= 1;
            self.emit_one(to, from, bytes, out);
            to = from;
        }
    }

    /// Emits the cycle that the move from `from` to `to` is part of.
    fn emit_cycle(&mut self, to: Register, from: Register, out: &mut Output) {
        let bytes = self.places[place_index(to)].bytes;
        let all_scratch = out.scratch;
        let saved = match all_scratch.in_bank(to.bank()).first() {
            Some(register) => {
                out.scratch = all_scratch.without(register);
                register
            }
            None => self.scratch_slot(to.bank(), ScratchSlot::Cycle),
        };
        self.emit_one(saved, from, bytes, out);
        self.places[place_index(from)].readers -= 1;
        self.emit_chain(from, out);
        self.emit_one(to, saved, bytes, out);
        out.scratch = all_scratch;
    }

    #[inline]
    fn emit_one(&self, to: Register, from: Register, bytes: u8, out: &mut Output) {
        if !to.is_virtual() || !from.is_virtual() {
            out.push(to, from, bytes);
        } else if let Some(register) = out.scratch.in_bank(to.bank()).first() {
            out.push(register, from, bytes);
            out.push(to, register, bytes);
        } else {
            let borrowed = self.borrowed[to.bank() as usize];
            let (register, widest) = borrowed.expect("a bank with values has registers");
            let saved = self.scratch_slot(to.bank(), ScratchSlot::Borrowed);
            // Several such moves in a row save and restore the register only once.
            let is_restore = |edit: &mut Edit| {
                edit.op as usize == out.op && edit.to == register && edit.from == saved
            };
            if out.edits.pop_if(is_restore).is_none() {
                out.push(saved, register, widest);
            }
            out.push(register, from, bytes);
            out.push(to, register, bytes);
            out.push(register, saved, widest);
        }
    }

    fn scratch_slot(&self, bank: Bank, purpose: ScratchSlot) -> Register {
        let index = SCRATCH_SLOTS_PER_BANK * bank as usize + purpose as usize;
        Register::virtual_(bank, self.value_count + index)
    }
}

/// A dense index among all places.
#[inline]
fn place_index(place: Register) -> usize {
    if place.is_virtual() { Register::PHYSICAL_COUNT + place.index() } else { place.ordinal() }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::Class;

    const REGISTERS: usize = 3;
    const SLOTS: usize = 3;
    const PLACES: usize = REGISTERS + SLOTS;

    fn place(index: usize) -> Register {
        match index.checked_sub(REGISTERS) {
            None => Register::physical(Bank::Integer, index as u8),
            Some(slot) => Register::virtual_(Bank::Integer, slot),
        }
    }

    /// Each of three registers and three spill slots takes its value from any of them.
    #[test]
    fn a_sequence_of_moves_does_what_the_parallel_move_does() {
        let mut func = Function::default();
        for _ in 0..SLOTS {
            func.add_value(Class { bank: Bank::Integer, bytes: 8 });
        }
        let allocatable = RegisterSet::range(Bank::Integer, 0, REGISTERS as u8);
        let free_register = Register::physical(Bank::Integer, REGISTERS as u8);
        let mut moves = ParallelMove::default();
        let none = RegisterSet::EMPTY;
        moves.reset(
            &func,
            Environment { allocatable, callee_saved: none, awkward: none, shorter_in_place: none },
        );
        for scratch in [RegisterSet::EMPTY, free_register.into()] {
            for number in 0..PLACES.pow(PLACES as u32) {
                let sources: [usize; PLACES] =
                    std::array::from_fn(|digit| number / PLACES.pow(digit as u32) % PLACES);
                for (to, &from) in sources.iter().enumerate() {
                    moves.add(place(to), place(from), 8);
                }
                let mut edits = Vec::new();
                moves.emit(0, scratch, &mut edits);

                let mut contents: HashMap<usize, usize> =
                    (0..PLACES).map(|index| (place_index(place(index)), index)).collect();
                for edit in &edits {
                    assert!(!edit.to.is_virtual() || !edit.from.is_virtual(), "{sources:?}");
                    assert!(edit.to != free_register || !scratch.is_empty(), "{sources:?}");
                    contents.insert(place_index(edit.to), contents[&place_index(edit.from)]);
                }
                assert_eq!(
                    std::array::from_fn(|index| contents[&place_index(place(index))]),
                    sources
                );
            }
        }
    }
}
