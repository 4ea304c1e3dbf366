//! Removes the moves, reloads and constants whose registers nothing reads.
//!
//! The walk fills the registers that a join expects without knowing what comes after. Liveness of
//! physical registers, which takes one word a block, shows where that was in vain. It also shows
//! which moves on an edge can go before the branch, where they need no block and jump of their own.

use std::cmp::Reverse;

use regalloc2::Block;

use super::order::Order;
use super::{Allocation, Edit};
use crate::machine::{Constraint, Kind, MachineFunction};
use crate::{Register, RegisterSet, Target};

/// A function whose liveness has not settled after this many passes is left as it is.
const ROUNDS: usize = 6;
/// The most moves that go before a branch for the sake of its likelier edge.
const HOISTED: usize = 3;

#[derive(Default)]
pub(super) struct Pruner {
    /// For each block, the registers that are live at its entry.
    live: Vec<RegisterSet>,
    /// For each block, where its edits end.
    ends: Vec<usize>,
    is_needed: Vec<bool>,
    /// The operands of the constants that nothing reads.
    idle: Vec<usize>,
}

impl Pruner {
    pub fn run<T: Target>(
        &mut self,
        machine: &MachineFunction<T>,
        order: &Order,
        out: &mut Allocation,
    ) {
        self.live.clear();
        self.live.resize(machine.blocks.len(), RegisterSet::EMPTY);
        self.is_needed.resize(out.edits.len(), false);
        self.ends.clear();
        let mut end = 0;
        for block in &machine.blocks {
            let last = block.ops.last().raw_u32();
            end += out.edits[end..].iter().take_while(|edit| edit.op <= last).count();
            self.ends.push(end);
        }
        if (0..ROUNDS).any(|_| self.settles(machine, order, out)) {
            self.idle.iter().for_each(|&index| out.places[index] = machine.operands[index].value);
            for stop in &order.stops {
                if let (Kind::Branch(_), &[first, second]) =
                    (machine.terminator(stop.block), machine.successors(stop.block))
                {
                    let mut ways = [first, second];
                    ways.sort_by_key(|&way| Reverse(order.stop(way).frequency));
                    let [likelier, other] = ways;
                    if !self.hoist(machine, stop.block, [likelier, other], HOISTED, out) {
                        self.hoist(machine, stop.block, [other, likelier], 1, out);
                    }
                }
            }
            let mut is_needed = self.is_needed.iter();
            out.edits.retain(|_| is_needed.next() == Some(&true));
            out.edits.sort_by_key(|edit| edit.op);
        }
    }

    /// Empties `edge` of up to `limit` moves, if the branch and its `other` way can do without the
    /// registers that they write.
    fn hoist<T: Target>(
        &self,
        machine: &MachineFunction<T>,
        source: Block,
        [edge, other]: [Block; 2],
        limit: usize,
        out: &mut Allocation,
    ) -> bool {
        let (ops, branch) = (machine.ops_of(edge), machine.ops_of(source).end - 1);
        if !matches!(machine.terminator(edge), Kind::Jump)
            || !(ops.start..ops.end - 1).all(|op| out.omits(machine, op))
        {
            return false;
        }
        let effect = &machine.effects[branch];
        let operands = out.places[effect.operands.range()].iter().filter(|at| !at.is_virtual());
        let busy =
            operands.fold(self.live[other.index()] | effect.clobbers, |set, &at| set.with(at));
        let edits = self.ends[edge.index() - 1]..self.ends[edge.index()];
        let needed = edits.clone().filter(|&index| self.is_needed[index]);
        let is_harmless = |to: Register| !to.is_virtual() && !busy.contains(to);
        let fits = (1..=limit).contains(&needed.clone().count())
            && needed.map(|index| out.edits[index].to).all(is_harmless);
        if fits {
            out.edits[edits].iter_mut().for_each(|edit| edit.op = branch as u32);
        }
        fits
    }

    /// Goes through all blocks, and says whether no loop has to be looked at again.
    fn settles<T: Target>(
        &mut self,
        machine: &MachineFunction<T>,
        order: &Order,
        out: &Allocation,
    ) -> bool {
        let mut is_settled = true;
        self.idle.clear();
        for stop in order.stops.iter().rev() {
            let live = self.scan(machine, stop.block, out);
            let changed = std::mem::replace(&mut self.live[stop.block.index()], live) != live;
            is_settled &=
                !changed || order.loops[stop.nest as usize].start != stop.start || stop.nest == 0;
        }
        is_settled
    }

    fn scan<T: Target>(
        &mut self,
        machine: &MachineFunction<T>,
        block: Block,
        out: &Allocation,
    ) -> RegisterSet {
        let successors = machine.successors(block).iter();
        let mut live =
            successors.fold(RegisterSet::EMPTY, |live, next| live | self.live[next.index()]);
        let mut end = self.ends[block.index()];
        for op in machine.ops_of(block).rev() {
            let (effect, mut read) = (&machine.effects[op], RegisterSet::EMPTY);
            for index in effect.operands.range().filter(|&index| !out.places[index].is_virtual()) {
                let (constraint, place) = (machine.operands[index].constraint, out.places[index]);
                if constraint.is_free_input() || constraint == Constraint::ReadFrom {
                    read = read.with(place);
                } else {
                    self.idle
                        .extend((effect.is_constant && !live.contains(place)).then_some(index));
                    live = live.without(place);
                }
            }
            live = (live - effect.clobbers) | read;
            while let Some(&Edit { to, from, .. }) =
                out.edits[..end].last().filter(|edit| edit.op as usize == op)
            {
                end -= 1;
                self.is_needed[end] = to.is_virtual() || live.contains(to);
                if self.is_needed[end] {
                    live = if to.is_virtual() { live } else { live.without(to) };
                    live = if from.is_virtual() { live } else { live.with(from) };
                }
            }
        }
        live
    }
}
