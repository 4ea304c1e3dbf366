//! Finds where values are at each op, for debuggers.
//!
//! It replays the allocation as the checker does, and so trusts nothing that the allocator believed.
//! A value stays where it is after its last use, until something overwrites it. At the start of a block
//! it is in the places that all edges agree on. A phi is where every edge has its argument.

use legato_mir::machine::{Register, RegisterSet};
use legato_mir::{IdVec, List};
use smallvec::SmallVec;

use crate::{Allocation, Block, Constraint, Edit, Function, Home};

/// Past so many at once, some are forgotten.
const MAX_HOLDINGS: usize = 256;
/// If the loops have not settled after so many rounds, no value is known at the start of one.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    /// An offset among the spill slots.
    Spill(u32),
}

/// A value, and a place that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holding {
    pub value: Register,
    pub place: Place,
}

/// An index into [`Allocation::edits`] or [`Function::ops`].
#[derive(Clone, Copy)]
pub enum Step {
    Edit(usize),
    Op(usize),
}

/// How things stand when a step begins.
pub struct Moment<'a> {
    pub block: Block,
    pub step: Step,
    pub holdings: &'a [Holding],
    /// Whether those may differ from the ones of the moment before.
    pub has_changed: bool,
    /// The registers and the spill slot that the step overwrites.
    pub written: RegisterSet,
    pub stored: Option<u32>,
}

/// What a block hands on.
#[derive(Clone, Copy, Default)]
struct Handover {
    holdings: List<Holding>,
    /// At least the registers of those.
    occupied: RegisterSet,
}

pub struct Tracker<'a> {
    func: &'a Function,
    allocation: &'a Allocation,
    /// Any other may be the target's scratch.
    allocatable: RegisterSet,
    is_wanted: Vec<bool>,
    arguments: &'a [Holding],
    /// Where the edits of each block start.
    first_edits: IdVec<Block, usize>,
    /// `None` until the block has been seen.
    at_end: IdVec<Block, Option<Handover>>,
    pool: Vec<Holding>,
    holdings: Vec<Holding>,
    /// At least the registers of those.
    occupied: RegisterSet,
    has_changed: bool,
}

impl<'a> Tracker<'a> {
    /// Follows the `wanted` values, and the `arguments`. Those are in registers when the function starts,
    /// and their numbers come after those of its values.
    pub fn new(
        func: &'a Function,
        allocation: &'a Allocation,
        allocatable: RegisterSet,
        wanted: impl Iterator<Item = Register>,
        arguments: &'a [Holding],
    ) -> Self {
        let mut first_edits = IdVec::with_capacity(func.blocks.len());
        let mut edit = 0;
        for block in func.blocks.ids() {
            let first_op = func.ops_of(block).start;
            edit += allocation.edits[edit..]
                .iter()
                .take_while(|it| (it.op as usize) < first_op)
                .count();
            first_edits.push(edit);
        }
        Tracker {
            func,
            allocation,
            allocatable,
            is_wanted: with_phi_arguments(func, wanted),
            arguments,
            first_edits,
            at_end: IdVec::filled(func.blocks.len(), None),
            pool: Vec::with_capacity(8 * func.blocks.len()),
            holdings: Vec::with_capacity(MAX_HOLDINGS / 4),
            occupied: RegisterSet::EMPTY,
            has_changed: true,
        }
    }

    /// Shows `visit` each edit and each op, in the order of the function.
    pub fn run(mut self, mut visit: impl FnMut(Moment)) {
        let func = self.func;
        let looks_ahead =
            |block| func.predecessors(block).last().is_some_and(|&last| last >= block);
        if func.blocks.ids().any(looks_ahead) && !self.settle() {
            self.at_end.fill(Some(Handover::default()));
        }
        for block in func.blocks.ids() {
            self.enter(block);
            self.replay(block, &mut visit);
        }
    }

    /// Goes over the blocks until what they hand on shrinks no more. Says whether it got that far.
    fn settle(&mut self) -> bool {
        let func = self.func;
        let mut is_due = IdVec::filled(func.blocks.len(), false);
        is_due[Block::FIRST] = true;
        for _ in 0..MAX_ROUNDS {
            for block in func.blocks.ids() {
                if std::mem::take(&mut is_due[block]) {
                    self.enter(block);
                    if self.replay(block, &mut |_| {}) {
                        func.successors(block).iter().for_each(|&next| is_due[next] = true);
                    }
                }
            }
            if !is_due.contains(&true) {
                return true;
            }
        }
        false
    }

    fn enter(&mut self, block: Block) {
        self.holdings.clear();
        self.has_changed = true;
        let mut seen = self.func.predecessors(block).iter().filter_map(|&it| self.at_end[it]);
        let Some(first) = seen.next() else {
            if block == Block::FIRST {
                self.holdings.extend(self.arguments);
            }
            self.occupied = self.allocatable;
            return;
        };
        self.holdings.extend_from_slice(&self.pool[first.holdings.range()]);
        self.occupied = first.occupied;
        for other in seen {
            self.occupied = self.occupied & other.occupied;
            keep_common(&mut self.holdings, &self.pool[other.holdings.range()]);
        }
    }

    /// Says whether what the block hands on has changed.
    fn replay(&mut self, block: Block, visit: &mut impl FnMut(Moment)) -> bool {
        let edits = &self.allocation.edits;
        let mut next_edit = self.first_edits[block];
        for index in self.func.ops_of(block) {
            while let Some(edit) = edits.get(next_edit).filter(|edit| edit.op as usize == index) {
                let place = self.place_of(edit.to);
                let (written, stored) = match place {
                    Some(Place::Register(register)) => (register.into(), None),
                    Some(Place::Spill(offset)) => (RegisterSet::EMPTY, Some(offset)),
                    None => (RegisterSet::EMPTY, None),
                };
                visit(self.moment(block, Step::Edit(next_edit), written, stored));
                if let Some(place) = place {
                    self.copy(edit, place);
                }
                next_edit += 1;
            }
            let written = self.begin_op(index);
            visit(self.moment(block, Step::Op(index), written, None));
            self.finish_op(index, written);
        }
        self.pass_arguments(block);
        let old = self.at_end[block].map(|old| &self.pool[old.holdings.range()]);
        let is_same = |old: &[Holding]| {
            *old == self.holdings
                || old.len() == self.holdings.len()
                    && old.iter().all(|it| self.holdings.contains(it))
        };
        if old.is_some_and(is_same) {
            return false;
        }
        let start = self.pool.len();
        self.pool.extend_from_slice(&self.holdings);
        let holdings = List::since(&self.pool, start);
        self.at_end[block] = Some(Handover { holdings, occupied: self.occupied });
        true
    }

    #[inline]
    fn moment(
        &mut self,
        block: Block,
        step: Step,
        written: RegisterSet,
        stored: Option<u32>,
    ) -> Moment<'_> {
        let has_changed = std::mem::take(&mut self.has_changed);
        Moment { block, step, holdings: &self.holdings, has_changed, written, stored }
    }

    fn place_of(&self, side: Register) -> Option<Place> {
        if !side.is_virtual() {
            return Some(Place::Register(side));
        }
        match self.allocation.home(side) {
            Home::Slot(offset) => Some(Place::Spill(offset)),
            Home::None | Home::Definition(_) => None,
        }
    }

    fn copy(&mut self, edit: &Edit, to: Place) {
        match to {
            Place::Register(register) => self.overwrite(register.into()),
            Place::Spill(_) => self.forget(|holding| holding.place == to),
        }
        let Some(from) = self.place_of(edit.from) else {
            return self.learn(to, edit.from);
        };
        if matches!(from, Place::Register(register) if !self.occupied.contains(register)) {
            return;
        }
        for index in 0..self.holdings.len() {
            let Holding { place, value } = self.holdings[index];
            if place == from && self.size(value) <= edit.bytes {
                self.add(to, value);
            }
        }
        self.trim();
    }

    /// Gives the registers that the op overwrites.
    #[inline]
    fn begin_op(&mut self, index: usize) -> RegisterSet {
        let op = &self.func.ops[index];
        let mut written = RegisterSet::EMPTY;
        if !op.is_simple {
            let clobbers = self.func.clobbers_of(op);
            written = clobbers.destroyed;
            if !clobbers.truncated.is_empty() {
                let func = self.func;
                self.forget(|it| {
                    let is_cut = matches!(it.place, Place::Register(place) if clobbers.truncated.contains(place));
                    is_cut && size(func, it.value) > clobbers.kept_bytes
                });
            }
        }
        for index in op.operands.range() {
            let constraint = self.func.operands[index].constraint;
            let place = self.allocation.places[index];
            if constraint.is_output() && !place.is_virtual() {
                written = written.with(place);
                // The op may be a loop, and come back to its start.
                if constraint == Constraint::WriteEarly {
                    self.overwrite(place.into());
                }
            }
        }
        written
    }

    #[inline]
    fn finish_op(&mut self, index: usize, written: RegisterSet) {
        if written.is_empty() {
            return;
        }
        self.overwrite(written);
        for index in self.func.ops[index].operands.range() {
            let operand = &self.func.operands[index];
            let place = self.allocation.places[index];
            if operand.constraint.is_output() && !place.is_virtual() {
                self.learn(Place::Register(place), operand.value);
            }
        }
    }

    /// The phis of the next block lose their old values, and are now where their arguments are.
    fn pass_arguments(&mut self, block: Block) {
        let func = self.func;
        if func.arguments(block).is_empty() {
            return;
        }
        let mut arrived = SmallVec::<[Holding; 8]>::new();
        let mut phis = SmallVec::<[usize; 8]>::new();
        for (argument, phi) in func.phi_moves(block).filter(|(_, phi)| self.is_wanted[phi.index()])
        {
            phis.push(phi.index());
            let places = self.holdings.iter().filter(|holding| holding.value == argument);
            arrived.extend(places.map(|holding| Holding { value: phi, ..*holding }));
        }
        if phis.is_empty() {
            return;
        }
        phis.sort_unstable();
        self.holdings.retain(|holding| phis.binary_search(&holding.value.index()).is_err());
        self.holdings.extend(arrived);
        self.trim();
    }

    #[inline]
    fn learn(&mut self, place: Place, value: Register) {
        if self.is_wanted[value.index()] {
            self.add(place, value);
            self.trim();
        }
    }

    #[inline]
    fn add(&mut self, place: Place, value: Register) {
        if let Place::Register(register) = place {
            if !self.allocatable.contains(register) {
                return;
            }
            self.occupied = self.occupied.with(register);
        }
        self.holdings.push(Holding { place, value });
        self.has_changed = true;
    }

    #[inline]
    fn trim(&mut self) {
        if self.holdings.len() > MAX_HOLDINGS {
            self.holdings.drain(..self.holdings.len() - MAX_HOLDINGS);
        }
    }

    #[inline]
    fn overwrite(&mut self, registers: RegisterSet) {
        if !(self.occupied & registers).is_empty() {
            self.occupied = self.occupied - registers;
            self.forget(
                |it| matches!(it.place, Place::Register(place) if registers.contains(place)),
            );
        }
    }

    #[inline(always)]
    fn forget(&mut self, is_lost: impl Fn(&Holding) -> bool) {
        for index in (0..self.holdings.len()).rev() {
            if is_lost(&self.holdings[index]) {
                self.holdings.swap_remove(index);
                self.has_changed = true;
            }
        }
    }

    fn size(&self, value: Register) -> u8 {
        size(self.func, value)
    }
}

/// Removes the `holdings` that `others` lacks. The two tend to have the same order, so each search starts
/// where the last one has ended.
fn keep_common(holdings: &mut Vec<Holding>, others: &[Holding]) {
    let mut next = 0;
    holdings.retain(|holding| {
        let (earlier, later) = others.split_at(next);
        match later.iter().position(|other| other == holding) {
            Some(index) => {
                next += index + 1;
                true
            }
            None => earlier.contains(holding),
        }
    });
}

/// An argument that is none of the function's values may fill any register.
fn size(func: &Function, value: Register) -> u8 {
    if value.index() < func.value_count() { func.size(value) } else { u8::MAX }
}

/// For each value, whether it is `wanted` or flows into a phi that is.
fn with_phi_arguments(func: &Function, wanted: impl Iterator<Item = Register>) -> Vec<bool> {
    let mut moves: Vec<(usize, usize)> = Vec::new();
    for block in func.blocks.ids() {
        moves.extend(func.phi_moves(block).map(|(argument, phi)| (phi.index(), argument.index())));
    }
    moves.sort_unstable();
    let mut is_wanted = vec![false; func.value_count()];
    let mut pending: Vec<usize> = wanted.map(Register::index).collect();
    while let Some(value) = pending.pop() {
        if is_wanted.get(value) == Some(&false) {
            is_wanted[value] = true;
            let first = moves.partition_point(|&(phi, _)| phi < value);
            let own = moves[first..].iter().take_while(|&&(phi, _)| phi == value);
            pending.extend(own.map(|&(_, argument)| argument));
        }
    }
    is_wanted
}
