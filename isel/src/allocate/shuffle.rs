//! Puts moves that happen at once into a sequence.
//!
//! A place is a physical register, or a virtual one that stands for its home. A move waits until no
//! other reads its target. What then remains are cycles, each of which is broken with a spare place.

use super::{Allocation, Edit};
use crate::{Bank, Register, RegisterSet};

/// The homes, after those of the values, that each bank has for breaking cycles and for borrowing.
pub(super) const SPARE_HOMES: usize = 2;

#[derive(Clone, Copy, Default)]
struct Place {
    readers: u32,
    /// Where its pending move comes from.
    source: Option<Register>,
}

#[derive(Default)]
pub(super) struct Shuffle {
    moves: Vec<(Register, Register)>,
    /// All empty between shuffles.
    places: Vec<Place>,
    value_count: usize,
    /// A register of each bank that can be borrowed.
    lenders: RegisterSet,
}

impl Shuffle {
    pub fn reset(&mut self, value_count: usize, lenders: RegisterSet) {
        (self.value_count, self.lenders) = (value_count, lenders);
        let needed = Register::virtual_(Bank::Vector, value_count + 2 * SPARE_HOMES).ordinal();
        self.places.resize(needed.max(self.places.len()), Place::default());
    }

    #[inline]
    pub fn add(&mut self, to: Register, from: Register) {
        if to != from && self.places[to.ordinal()].source.replace(from).is_none() {
            self.moves.push((to, from));
            self.places[from.ordinal()].readers += 1;
        }
    }

    /// Emits the moves before `op`. They may destroy the registers in `spare`.
    #[inline]
    pub fn emit(&mut self, op: usize, spare: RegisterSet, out: &mut Allocation) {
        if !self.moves.is_empty() {
            self.emit_all(op, spare, out);
        }
    }

    fn emit_all(&mut self, op: usize, spare: RegisterSet, out: &mut Allocation) {
        for index in 0..self.moves.len() {
            self.unwind(self.moves[index].0, op, spare, out);
        }
        while let Some((first, _)) = self.moves.pop() {
            let Some(source) = self.places[first.ordinal()].source.take() else { continue };
            let register = spare.in_bank(first.bank()).first();
            let aside = register.unwrap_or(self.spare_home(first.bank(), 0));
            let spare = register.map_or(spare, |register| spare.without(register));
            self.transfer(aside, source, op, spare, out);
            self.places[source.ordinal()].readers -= 1;
            self.unwind(source, op, spare, out);
            self.transfer(first, aside, op, spare, out);
        }
    }

    /// Emits the move to `to` if nothing reads that, and then those that waited for it.
    #[inline]
    fn unwind(&mut self, mut to: Register, op: usize, spare: RegisterSet, out: &mut Allocation) {
        while let Place { readers: 0, source: Some(from) } = self.places[to.ordinal()] {
            self.places[to.ordinal()].source = None;
            self.places[from.ordinal()].readers -= 1;
            self.transfer(to, from, op, spare, out);
            to = from;
        }
    }

    #[inline]
    fn transfer(
        &self,
        to: Register,
        from: Register,
        op: usize,
        spare: RegisterSet,
        out: &mut Allocation,
    ) {
        let mut copy = |to, from| out.edits.push(Edit::new(op, to, from));
        if !to.is_virtual() || !from.is_virtual() {
            copy(to, from);
        } else if let Some(register) = spare.in_bank(to.bank()).first() {
            copy(register, from);
            copy(to, register);
        } else {
            let borrowed = self.lenders.in_bank(to.bank()).first().expect("a bank has registers");
            let aside = self.spare_home(to.bank(), 1);
            copy(aside, borrowed);
            copy(borrowed, from);
            copy(to, borrowed);
            copy(borrowed, aside);
        }
    }

    fn spare_home(&self, bank: Bank, index: usize) -> Register {
        Register::virtual_(bank, self.value_count + SPARE_HOMES * bank as usize + index)
    }
}
