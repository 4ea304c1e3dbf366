//! What the registers hold at a loop's header.
//!
//! The back edges have not been scanned yet, so the header decides alone. It hands out all registers
//! anew, to the values that the loop uses most, and keeps some free for those that the loop makes.
//! Spills and reloads thus land on the edges into the loop, and not inside it.

use legato_mir::machine::{Register, RegisterSet};

use super::Scan;
use super::heuristics::Hint;
use crate::Block;
use crate::order::Loop;
use crate::plan::Point;

/// In a loop that is nested deeper than this, only the first [`SEARCHED_READS`] are looked at. That
/// keeps the time linear.
const FULLY_SEARCHED_DEPTH: u32 = 4;
const SEARCHED_READS: usize = 256;
/// The registers that even a loop's busiest values leave to those that it makes itself.
const MIN_FREE_REGISTERS: u32 = 2;
/// From so many accesses in each iteration, a value with no planned register counts among the busiest.
const BUSY: f32 = 2.5;

/// A value that may get a register at a loop's header.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    value: Register,
    /// The register that it arrives in.
    source: Option<Register>,
    is_dirty: bool,
    /// How often the loop would access memory for it, if it had no register.
    weight: f32,
}

impl Scan<'_> {
    /// Enters the header of `entered` from the end of `preheader`.
    pub(super) fn enter_loop(&mut self, preheader: Block, entered: &Loop) {
        let mut candidates = std::mem::take(&mut self.records.candidates);
        self.list_candidates(preheader, entered, &mut candidates);
        let used = candidates.iter().filter(|candidate| candidate.weight > 0.0);
        let planned = used.filter_map(|candidate| self.plan.register_of(candidate.value));
        let promised = planned.fold(RegisterSet::EMPTY, RegisterSet::with);
        let mut needs = self.plan.within_loop(entered.start, entered.end);
        needs.reserved = needs.reserved | promised;
        self.release_all();
        for candidate in candidates.drain(..) {
            let Some(register) = self.register_at_header(&candidate, entered, needs, promised)
            else {
                continue;
            };
            self.assign(candidate.value, register, candidate.is_dirty);
            self.state_mut(candidate.value).hint =
                Hint { register: Some(register), binding_until: entered.end };
        }
        self.loop_registers = self.occupied;
        self.records.candidates = candidates;
    }

    /// The plan has uses for `wanted`, and among those `promised` are for values that the loop reads.
    fn register_at_header(
        &self,
        &Candidate { value, source, weight, .. }: &Candidate,
        entered: &Loop,
        Point { reserved: wanted, avoided }: Point,
        promised: RegisterSet,
    ) -> Option<Register> {
        let liveness = self.liveness;
        let mut free = self.free_registers(value.bank());
        let planned = self.plan.register_of(value).filter(|&planned| free.contains(planned));
        if planned.is_none() {
            let frequency = self.block.frequency as f32;
            let is_busy = weight >= frequency * BUSY;
            free = free - if is_busy { promised } else { wanted };
            let growth = avoided.in_bank(value.bank()).len();
            let kept_free = if is_busy { growth.min(MIN_FREE_REGISTERS) } else { growth };
            if free.len() <= kept_free {
                return None;
            }
        }
        if self.register_of(value).is_some() {
            return None;
        }
        let mut calls = liveness.timeline.calls(entered.start, entered.end);
        let is_phi = liveness[value].bounds.start == self.position;
        if is_phi {
            calls = calls.min(liveness.calls_crossed(value, self.position));
        }
        let safe = self.safe_between(value, entered.start, entered.end);
        let suitable = if calls == 0 {
            free
        } else if weight > calls as f32 {
            // It pays to reload it after each call, if need be.
            free.narrowed(safe)
        } else {
            free & safe
        };
        let unwanted = suitable.narrowed(suitable - wanted);
        let stays_among = if weight > 0.0 { unwanted } else { suitable };
        match (planned, source) {
            (_, None) if weight == 0.0 => None,
            (Some(planned), _) if suitable.contains(planned) => Some(planned),
            (_, Some(source)) if stays_among.contains(source) => Some(source),
            _ if suitable.is_empty() || weight == 0.0 => None,
            _ => Some(self.best_free(value, unwanted)),
        }
    }

    /// Lists the loop's phis, what the registers hold and what the loop reads, the heaviest first.
    fn list_candidates(&self, preheader: Block, entered: &Loop, candidates: &mut Vec<Candidate>) {
        let liveness = self.liveness;
        let uses = |value| {
            liveness.weight_from(value, entered.start) - liveness.weight_from(value, entered.end)
        };
        for (argument, value) in self.func.phi_moves(preheader) {
            if liveness.is_live_after(value, entered.start) {
                let source = self.register_of(argument);
                // A phi in memory is stored as well as loaded.
                let weight = 2.0 * uses(value) + 1.0;
                candidates.push(Candidate { value, source, is_dirty: true, weight });
            }
        }
        for register in self.occupied.iter() {
            let value = self.occupant(register);
            if liveness.is_live_in(value, entered.start) {
                let is_dirty = self.dirty.contains(register);
                let weight = uses(value) * self.reload_cost(value);
                candidates.push(Candidate { value, source: Some(register), is_dirty, weight });
            }
        }
        let first = liveness.reads.partition_point(|read| read.position < entered.start);
        let reads = liveness.reads[first..].iter().take_while(|read| read.position < entered.end);
        let limit = if entered.depth <= FULLY_SEARCHED_DEPTH { usize::MAX } else { SEARCHED_READS };
        for read in reads.take(limit) {
            let value = read.value;
            if liveness[value].bounds.start < entered.start
                && self.register_of(value).is_none()
                && liveness.uses_from(value, entered.start)[0].position == read.position
            {
                let weight = uses(value) * self.reload_cost(value);
                candidates.push(Candidate { value, source: None, is_dirty: false, weight });
            }
        }
        candidates.sort_by(|first, second| second.weight.total_cmp(&first.weight));
    }
}
