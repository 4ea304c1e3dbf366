//! Where each value is live, and how much it is used there.
//!
//! A value is live after a position if one of its spans holds that position. It starts with one
//! span, from its definition to its last use or to the end of a loop that repeats that use. When
//! optimizing, the blocks that do not need it are cut out, for as long as a budget lasts.

use std::ops::Index;
use std::slice;

use legato_mir::List;

use super::order::{Order, Stop};
use crate::machine::{Constraint, Kind, MachineFunction};
use crate::{Register, RegisterSet, Target};

/// How many blocks may be visited, for each position, to make spans exact.
const BUDGET: usize = 48;
/// How many spans a question about calls takes as its sample.
const SAMPLE: usize = 32;
/// Being passed to a phi often costs nothing, so it counts as this much less than another use.
const PHI_DISCOUNT: u32 = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Life {
    pub hull: Span,
    /// The rank of the block that defines it.
    pub rank: u32,
    /// Whether its definition can be repeated anywhere.
    pub is_constant: bool,
    /// A phi or a two-address result that it turns into.
    pub heir: Option<Register>,
    /// The physical register that an op first wants it in.
    pub pin: Option<Register>,
    /// Empty if the hull is the only one.
    spans: List<Span>,
    first_use: u32,
    use_count: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    pub position: u32,
    pub rank: u32,
    /// The frequency of this use and all later ones.
    remaining: f32,
}

/// What is expected to have run before a position.
#[derive(Clone, Copy, Default)]
struct Moment {
    ops: u64,
    calls: u64,
}

#[derive(Default)]
pub(super) struct Lives {
    /// The uses of all values, by position, each with its own frequency.
    pub sequence: Vec<(Register, Use)>,
    /// For each loop and bank, how many more values are live in its busy blocks than at its entry.
    pub growth: Vec<[u32; 2]>,
    /// The registers that ops other than calls and returns insist on.
    pub contested: RegisterSet,
    lives: Vec<Life>,
    spans: Vec<Span>,
    uses: Vec<Use>,
    moments: Vec<Moment>,
    /// The loops around the block that is being scanned, from the outermost.
    open: Vec<Span>,
    /// For each rank, the last value that was found live there, and up to where.
    marks: Vec<(Option<Register>, u32)>,
    found: Vec<u32>,
    pressure: Vec<[i32; 2]>,
}

impl Index<Register> for Lives {
    type Output = Life;

    #[inline]
    fn index(&self, value: Register) -> &Life {
        &self.lives[value.index()]
    }
}

impl Lives {
    pub fn compute<T: Target>(&mut self, machine: &MachineFunction<T>, order: &Order, exact: bool) {
        self.lives.clear();
        self.lives.resize(machine.registers.len(), Life::default());
        self.sequence.clear();
        self.spans.clear();
        self.moments.clear();
        self.open.clear();
        self.contested = RegisterSet::EMPTY;
        let mut now = Moment::default();
        for (rank, stop) in (0..).zip(&order.stops) {
            self.open.truncate(order.loops[stop.nest as usize].depth as usize);
            let nest = &order.loops[stop.nest as usize];
            if nest.header == rank && rank > 0 {
                self.open.truncate(nest.depth as usize - 1);
                self.open.push(Span { start: nest.start, end: nest.end });
            }
            self.scan(machine, stop, rank, &mut now);
        }
        self.moments.push(now);
        self.group_uses();
        if exact {
            self.cut_holes(machine, order);
        }
        if order.loops.len() > 1 {
            self.measure_growth(&machine.registers, order);
        }
    }

    fn scan<T: Target>(
        &mut self,
        machine: &MachineFunction<T>,
        stop: &Stop,
        rank: u32,
        now: &mut Moment,
    ) {
        let mut at = Use { position: stop.start, rank, remaining: stop.frequency as f32 };
        machine.params(stop.block).iter().for_each(|&phi| self.define(phi, at, false));
        self.moments.push(*now);
        for op in machine.ops_of(stop.block) {
            at.position += 1;
            self.moments.push(*now);
            now.ops += u64::from(stop.frequency);
            let effect = &machine.effects[op];
            now.calls += if effect.is_call { u64::from(stop.frequency) } else { 0 };
            let operands = &machine.operands[effect.operands.range()];
            for (index, operand) in operands.iter().enumerate() {
                match operand.constraint {
                    Constraint::Read | Constraint::ReadLate | Constraint::Anywhere => {
                        self.read(operand.value, at)
                    }
                    Constraint::Tied => {
                        self.read(operand.value, at);
                        let heir = &mut self.lives[operand.value.index()].heir;
                        *heir = heir.or(Some(operands[index + 1].value));
                    }
                    Constraint::ReadFrom => {
                        self.read(operand.value, at);
                        self.lives[operand.value.index()].pin.get_or_insert(operand.fixed);
                        if let Kind::Target(_) = machine.ops[op].kind {
                            self.contested = self.contested.with(operand.fixed);
                        }
                    }
                    _ => self.define(operand.value, at, effect.is_constant),
                }
            }
        }
        if let Kind::Jump = machine.terminator(stop.block) {
            at.remaining /= PHI_DISCOUNT as f32;
            for (argument, phi) in machine.phi_moves(stop.block) {
                self.read(argument, at);
                self.lives[argument.index()].heir = Some(phi);
            }
        }
    }

    #[inline]
    fn define(&mut self, value: Register, at: Use, is_constant: bool) {
        let life = &mut self.lives[value.index()];
        life.hull = Span { start: at.position, end: at.position };
        (life.rank, life.is_constant) = (at.rank, is_constant);
    }

    #[inline]
    fn read(&mut self, value: Register, at: Use) {
        let life = &mut self.lives[value.index()];
        life.use_count += 1;
        self.sequence.push((value, at));
        if life.hull.end < at.position {
            let is_outside = |nest: &Span| nest.start <= life.hull.start;
            life.hull.end = match self.open.last().is_none_or(is_outside) {
                true => at.position,
                false => self.open[self.open.partition_point(is_outside)].end,
            };
        }
    }

    fn group_uses(&mut self) {
        let mut end = 0;
        for life in &mut self.lives {
            end += life.use_count;
            (life.first_use, life.use_count) = (end, 0);
        }
        self.uses.resize(end as usize, Use::default());
        for &(value, mut at) in self.sequence.iter().rev() {
            let life = &mut self.lives[value.index()];
            if life.use_count > 0 {
                at.remaining += self.uses[life.first_use as usize].remaining;
            }
            life.first_use -= 1;
            life.use_count += 1;
            self.uses[life.first_use as usize] = at;
        }
    }

    fn cut_holes<T: Target>(&mut self, machine: &MachineFunction<T>, order: &Order) {
        self.marks.clear();
        self.marks.resize(order.stops.len(), (None, 0));
        let mut budget = BUDGET * self.moments.len();
        for (index, &value) in machine.registers.iter().enumerate() {
            let Life { hull, rank, .. } = self.lives[index];
            if hull.end <= order.stops[rank as usize].end {
                continue;
            }
            let steps = self.find_live_blocks(machine, order, value);
            let first = self.spans.len();
            for &rank in &self.found {
                let start = order.stops[rank as usize].start.max(hull.start);
                let end = self.marks[rank as usize].1;
                match self.spans[first..].last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => self.spans.push(Span { start, end }),
                }
            }
            self.lives[index].hull.end = self.spans[self.spans.len() - 1].end;
            self.spans.truncate(if self.spans.len() == first + 1 { first } else { usize::MAX });
            self.lives[index].spans = List::since(&self.spans, first);
            let Some(rest) = budget.checked_sub(steps) else { return };
            budget = rest;
        }
    }

    /// Walks back from the uses of `value` to its definition. Gives the number of steps.
    fn find_live_blocks<T: Target>(
        &mut self,
        machine: &MachineFunction<T>,
        order: &Order,
        value: Register,
    ) -> usize {
        let life = self.lives[value.index()];
        self.found.clear();
        let mut mark = |found: &mut Vec<u32>, rank: u32, end: u32| {
            if std::mem::replace(&mut self.marks[rank as usize], (Some(value), end)).0
                != Some(value)
            {
                found.push(rank);
            }
        };
        for at in &self.uses[life.first_use as usize..][..life.use_count as usize] {
            mark(&mut self.found, at.rank, at.position);
        }
        let (mut next, mut steps) = (0, 0);
        while let Some(&rank) = self.found.get(next) {
            next += 1;
            if rank != life.rank {
                for &source in machine.predecessors(order.stops[rank as usize].block) {
                    mark(&mut self.found, order.rank(source) as u32, order.stop(source).end);
                    steps += 1;
                }
            }
        }
        self.found.sort_unstable();
        steps
    }

    fn measure_growth(&mut self, values: &[Register], order: &Order) {
        let mut pressure = std::mem::take(&mut self.pressure);
        pressure.clear();
        pressure.resize(self.moments.len(), [0; 2]);
        for &value in values {
            for span in self.spans(value) {
                pressure[span.start as usize][value.bank() as usize] += 1;
                pressure[span.end as usize][value.bank() as usize] -= 1;
            }
        }
        let mut live = [0; 2];
        for change in &mut pressure {
            live = [live[0] + change[0], live[1] + change[1]];
            *change = live;
        }
        self.growth.clear();
        self.growth.resize(order.loops.len(), [0; 2]);
        let higher = |a: [u32; 2], b: [u32; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        for stop in order.stops.iter().filter(|stop| stop.nest > 0) {
            let header = &order.stops[order.loops[stop.nest as usize].header as usize];
            if stop.frequency >= header.frequency / 4 {
                let counts = pressure[stop.start as usize..stop.end as usize].iter();
                let peak = &mut self.growth[stop.nest as usize];
                *peak = counts.fold(*peak, |peak, live| higher(peak, live.map(|n| n as u32)));
            }
        }
        for (index, nest) in order.loops.iter().enumerate().skip(1).rev() {
            let (peak, entry) = (self.growth[index], pressure[nest.start as usize]);
            self.growth[nest.parent as usize] = higher(self.growth[nest.parent as usize], peak);
            self.growth[index] = [0, 1].map(|bank| peak[bank].saturating_sub(entry[bank] as u32));
        }
        self.pressure = pressure;
    }

    #[inline]
    pub fn spans(&self, value: Register) -> &[Span] {
        let life = &self[value];
        match life.spans.is_empty() {
            true => slice::from_ref(&life.hull),
            false => &self.spans[life.spans.range()],
        }
    }

    #[inline]
    fn spans_after(&self, value: Register, position: u32) -> &[Span] {
        let spans = self.spans(value);
        &spans[spans.partition_point(|span| span.end <= position)..]
    }

    /// Whether `value`, which is defined by then, is needed after `position`.
    #[inline]
    pub fn outlives(&self, value: Register, position: u32) -> bool {
        let life = &self[value];
        position < life.hull.end
            && (life.spans.is_empty() || self.spans_after(value, position)[0].start <= position)
    }

    /// Whether the block that starts at `position` needs `value` from its predecessors.
    #[inline]
    pub fn enters(&self, value: Register, position: u32) -> bool {
        self[value].hull.start < position && self.outlives(value, position)
    }

    /// The uses of `value` at `position` and later.
    #[inline]
    pub fn uses_from(&self, value: Register, position: u32) -> &[Use] {
        let life = &self[value];
        let uses = &self.uses[life.first_use as usize..][..life.use_count as usize];
        &uses[uses.partition_point(|at| at.position < position)..]
    }

    /// How often `value` is used at `position` or later.
    #[inline]
    pub fn weight_from(&self, value: Register, position: u32) -> f32 {
        self.uses_from(value, position).first().map_or(0.0, |at| at.remaining)
    }

    /// How many ops run from `start` up to `end`.
    #[inline]
    pub fn time(&self, start: u32, end: u32) -> f32 {
        (self.moments[end as usize].ops - self.moments[start as usize].ops) as i64 as f32
    }

    /// How many calls run from `start` up to `end`.
    #[inline]
    pub fn calls(&self, start: u32, end: u32) -> u64 {
        self.moments[end as usize].calls.saturating_sub(self.moments[start as usize].calls)
    }

    /// How many calls `value` must survive after `position`.
    #[inline]
    pub fn calls_crossed(&self, value: Register, position: u32) -> u64 {
        let calls = |span: &Span| self.calls(span.start.max(position) + 1, span.end);
        let spans = self.spans_after(value, position);
        let stride = 1 + spans.len() / SAMPLE;
        spans.iter().step_by(stride).map(calls).sum::<u64>() * stride as u64
    }
}
