//! Plans a register for each value that lives across a join or a call, before the scan starts.
//!
//! The scan decides as it goes. Left to itself, it gives a variable one register on this path and
//! another on that, and pays with moves where the paths meet. The plan has the whole function in view.
//! It is only advice: the scan follows it where it can, and is right whatever it says.
//!
//! Values take turns, the densest in uses first. Each grows into a *web* along its *affinities*, the
//! phis and two-address ops that would otherwise take a move. A value joins if it is never live together
//! with a member, and some register is still free for them all. The web then reserves one of those.
//!
//! ```text
//! b0: %0 = load; jump b1(%0)
//! b1(%1): %2 = add %1, 1; call; branch b1(%2)     %0, %1 and %2 are one web, in a callee-saved register
//! ```
//!
//! All other values are *local*. Only their number counts, so that webs leave room for them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use legato_mir::machine::{Bank, Register, RegisterSet};

use crate::liveness::{Constrained, Liveness, Segment};
use crate::order::Order;
use crate::{Environment, Function, OpKind, Operand};

/// How many positions of live ranges may be looked at, for each position of the function.
const BUDGET: usize = 128;
/// How many positions ahead [`Plan::reserved_ahead`] looks.
const HORIZON: u32 = 48;
/// The same for [`Plan::within_loop`].
const LOOP_HORIZON: u32 = 256;
/// Calls that run this many times less often than a value is made do not bear on its register.
const RARE_CALLS: f32 = 256.0;
/// The room that a reload takes, as a frequency. The entry block's is 1,024.
const SIZE_OF_USE: f32 = 300.0;
/// What a use of a constant weighs beside another's, since it can be made anew.
const CONSTANT_WEIGHT: f32 = 0.4;
/// Ranges that are much shorter than this all count as equally short.
const SHORT_RANGE: f32 = 64.0;
const NO_AFFINITY: u32 = u32::MAX;

/// A move is saved if a value has the same register as `other`, which may be a physical one.
#[derive(Clone, Copy)]
struct Affinity {
    other: Register,
    /// How often that move would run.
    frequency: u32,
    /// The index of the value's next affinity.
    next: u32,
}

#[derive(Clone, Copy)]
struct Node {
    register: Option<Register>,
    first_affinity: u32,
    /// Whether it is a phi, or overwrites what is.
    continues_phi: bool,
    /// The last web that it has been offered to, counted from 1.
    offered_to: u32,
}

/// What is known of the point after an op.
#[derive(Clone, Copy, Default)]
pub(crate) struct Point {
    /// By the webs that are live there.
    pub reserved: RegisterSet,
    /// By the fixed operands of the next op, and by what local values are likely to get.
    pub avoided: RegisterSet,
}

/// The registers that a web can still get.
#[derive(Clone, Copy)]
struct Choices {
    possible: RegisterSet,
    /// Those among them that are in the way of no local value and no fixed operand.
    roomy: RegisterSet,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// By value.
    nodes: Vec<Node>,
    affinities: Vec<Affinity>,
    /// By position.
    points: Vec<Point>,
    /// The registers that ops other than calls have fixed operands in, each after its position.
    fixed: Vec<(u32, Register)>,
    /// By rank, the position of the first join after the block.
    next_joins: Vec<u32>,
    /// For each position and bank, the local values that start there less those that end.
    local_changes: Vec<[i32; Bank::ALL.len()]>,
    /// The values that are not local, each after its priority.
    queue: Vec<(Reverse<u32>, u32)>,
    /// The members of the web that is growing, and the positions after which one is live.
    web: Vec<Register>,
    in_web: Vec<bool>,
    /// The indices of the affinities that lead out of that web, each after its frequency.
    frontier: BinaryHeap<(u32, u32)>,
    web_count: u32,
    /// The registers that cost nothing more to write.
    paid_for: RegisterSet,
    budget: usize,
}

/// What planning reads.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub func: &'a Function,
    pub environment: Environment,
    pub order: &'a Order,
    pub liveness: &'a Liveness,
}

impl Plan {
    #[inline]
    pub fn register_of(&self, value: Register) -> Option<Register> {
        self.nodes[value.index()].register
    }

    /// The registers that webs want from `start` up to `end`, or up to a horizon.
    #[inline]
    pub fn reserved_ahead(&self, start: u32, end: u32) -> RegisterSet {
        let end = end.min(start + HORIZON);
        let points = self.points.get(start as usize..end as usize).unwrap_or_default();
        points.iter().fold(RegisterSet::EMPTY, |set, point| set | point.reserved)
    }

    /// The union of the first points of a loop.
    pub fn within_loop(&self, start: u32, end: u32) -> Point {
        let points = &self.points[start as usize..end.min(start + LOOP_HORIZON) as usize];
        points.iter().fold(Point::default(), |union, point| Point {
            reserved: union.reserved | point.reserved,
            avoided: union.avoided | point.avoided,
        })
    }

    /// The registers that the next few fixed operands after `start` and up to `end` are in.
    #[inline]
    pub fn fixed_ahead(&self, start: u32, end: u32) -> RegisterSet {
        const FEW: usize = 8;
        let later = &self.fixed[self.fixed.partition_point(|&(position, _)| position <= start)..];
        let near = later.iter().take(FEW).take_while(|&&(position, _)| position <= end);
        near.fold(RegisterSet::EMPTY, |set, &(_, register)| set.with(register))
    }

    pub fn compute(&mut self, input: Input) {
        let positions = input.order.position_count() + 1;
        self.nodes.clear();
        self.points.clear();
        self.fixed.clear();
        let node = Node {
            register: None,
            first_affinity: NO_AFFINITY,
            continues_phi: false,
            offered_to: 0,
        };
        self.nodes.resize(input.func.value_count(), node);
        self.affinities.clear();
        // Without a join, the scan does as well by itself.
        let has_joins = self.scan_blocks(input);
        self.scan_operands(input, has_joins);
        if !has_joins {
            return;
        }
        self.in_web.resize(positions, false);
        self.web_count = 0;
        self.paid_for = input.environment.caller_saved();
        self.budget = BUDGET * positions;
        self.fill_queue(input);
        self.add_points(input.environment);
        for turn in 0..self.queue.len() {
            let seed = input.func.value(self.queue[turn].1 as usize);
            if self.budget == 0 {
                break;
            }
            if self.register_of(seed).is_none() {
                self.plan_web(input, seed);
            }
        }
    }

    fn add_affinity(&mut self, value: Register, other: Register, frequency: u32) {
        let first = &mut self.nodes[value.index()].first_affinity;
        let next = std::mem::replace(first, self.affinities.len() as u32);
        self.affinities.push(Affinity { other, frequency, next });
    }

    fn link(&mut self, first: Register, second: Register, frequency: u32) {
        self.add_affinity(first, second, frequency);
        self.add_affinity(second, first, frequency);
    }

    /// Links a two-address op's output to an input that dies there. `operands` start with the tied one.
    fn link_tied(
        &mut self,
        liveness: &Liveness,
        operands: &[Operand],
        position: u32,
        frequency: u32,
    ) {
        let output = operands[1].value;
        let dying = |index: usize| {
            Some(operands[index].value).filter(|&input| !liveness.is_live_after(input, position))
        };
        let continues_phi = |value: Register| self.nodes[value.index()].continues_phi;
        let other = if operands[1].commutes { dying(2) } else { None };
        let input = match (dying(0), other) {
            (Some(tied), Some(other)) if continues_phi(other) && !continues_phi(tied) => other,
            (Some(input), _) | (None, Some(input)) => input,
            (None, None) => return,
        };
        self.nodes[output.index()].continues_phi = continues_phi(input);
        self.link(input, output, frequency);
    }

    /// Finds the affinities of phis, and for each block the next join. Says whether there is any.
    fn scan_blocks(&mut self, Input { func, order, liveness, .. }: Input) -> bool {
        self.next_joins.resize(order.blocks.len(), 0);
        let mut next_join = u32::MAX;
        for (rank, block) in order.blocks.iter().enumerate().rev() {
            self.next_joins[rank] = next_join;
            if func.is_join(block.id) {
                next_join = block.start;
            }
            for (argument, phi) in func.phi_moves(block.id) {
                self.nodes[phi.index()].continues_phi = true;
                if !liveness[argument].is_constant {
                    self.link(argument, phi, block.frequency);
                }
            }
        }
        next_join != u32::MAX
    }

    /// Finds the affinities of tied and fixed operands, if there `are_webs`, and lists the fixed ones.
    fn scan_operands(&mut self, Input { func, liveness, .. }: Input, are_webs: bool) {
        for &Constrained { index, position, frequency } in &liveness.constrained {
            let operands = &func.operands[index as usize..];
            match operands[0].fixed_register() {
                Some(fixed) => {
                    if are_webs {
                        self.add_affinity(operands[0].value, fixed, frequency);
                    }
                    if func.ops[operands[0].op as usize].kind == OpKind::Normal {
                        self.fixed.push((position, fixed));
                    }
                }
                None if are_webs => self.link_tied(liveness, operands, position, frequency),
                None => {}
            }
        }
    }

    /// Sorts the values that are not local, and counts the others.
    fn fill_queue(&mut self, Input { func, order, liveness, .. }: Input) {
        self.queue.clear();
        self.local_changes.clear();
        self.local_changes.resize(order.position_count() + 1, Default::default());
        for value in func.values() {
            let range = &liveness[value];
            let Segment { start, end } = range.bounds;
            if start == end {
                continue;
            }
            let mut is_local = end <= self.next_joins[range.rank as usize]
                && liveness.timeline.calls(start + 1, end) == 0
                && start != order.blocks[range.rank as usize].start;
            if let Some(result) = range.coalesce_with {
                let block = &order.blocks[liveness[result].rank as usize];
                let is_phi_argument = liveness[result].bounds.start == block.start;
                if is_phi_argument && range.is_constant && is_local {
                    continue;
                }
                is_local &= !is_phi_argument;
            }
            if is_local {
                for segment in liveness.segments(value) {
                    self.local_changes[segment.start as usize][value.bank() as usize] += 1;
                    self.local_changes[segment.end as usize][value.bank() as usize] -= 1;
                }
            } else {
                let priority = priority(liveness, order, value);
                self.queue.push((Reverse(priority.to_bits()), value.index() as u32));
            }
        }
        self.queue.sort_unstable();
    }

    /// Takes the local values at each position to lie in the first registers that the scan hands out.
    fn add_points(&mut self, environment: Environment) {
        const BANK_SIZE: usize = Register::PHYSICAL_COUNT / Bank::ALL.len();
        // For each bank and count, those registers. One is always left, for reloads.
        let mut firsts = [[RegisterSet::EMPTY; BANK_SIZE]; Bank::ALL.len()];
        for (bank, firsts) in Bank::ALL.into_iter().zip(&mut firsts) {
            let cheap = environment.caller_saved().in_bank(bank);
            let costly = environment.allocatable.in_bank(bank) - cheap;
            firsts.fill(cheap | costly);
            let mut taken = RegisterSet::EMPTY;
            for (set, register) in firsts[1..].iter_mut().zip(cheap.iter().chain(costly.iter())) {
                taken = taken.with(register);
                *set = taken;
            }
            firsts[0] = firsts[1];
        }
        let mut counts = [0; Bank::ALL.len()];
        self.points.extend(self.local_changes.iter().map(|changes| {
            let mut avoided = RegisterSet::EMPTY;
            for bank in 0..counts.len() {
                counts[bank] += changes[bank];
                avoided = avoided | firsts[bank][(counts[bank] as u32 as usize).min(BANK_SIZE - 1)];
            }
            Point { reserved: RegisterSet::EMPTY, avoided }
        }));
        for &(position, register) in &self.fixed {
            let avoided = &mut self.points[position as usize - 1].avoided;
            *avoided = avoided.with(register);
        }
    }

    fn plan_web(&mut self, input: Input, seed: Register) {
        let all = input.environment.allocatable.in_bank(seed.bank());
        let unlimited = Choices { possible: all, roomy: all };
        let Some(mut choices) = self.narrow(input, seed, unlimited) else { return };
        // For each register, how often the moves run that it would save.
        let mut votes = [0u64; Register::PHYSICAL_COUNT];
        let mut wished = RegisterSet::EMPTY;
        self.web_count += 1;
        self.add_member(input.liveness, seed);
        while let Some((_, index)) = self.frontier.pop() {
            let Affinity { other, frequency, .. } = self.affinities[index as usize];
            let register = if other.is_virtual() { self.register_of(other) } else { Some(other) };
            if let Some(register) = register {
                votes[register.ordinal()] += u64::from(frequency);
                wished = wished.with(register);
            } else if self.nodes[other.index()].offered_to != self.web_count {
                self.nodes[other.index()].offered_to = self.web_count;
                if !self.overlaps_web(input.liveness, other)
                    && let Some(narrower) = self.narrow(input, other, choices)
                {
                    choices = narrower;
                    self.add_member(input.liveness, other);
                }
            }
        }
        let favorite = (wished & choices.possible).iter().max_by_key(|it| votes[it.ordinal()]);
        let register = favorite.unwrap_or_else(|| self.cheapest(input.environment, choices.roomy));
        self.reserve(input.liveness, register);
    }

    fn cheapest(&self, environment: Environment, mut registers: RegisterSet) -> Register {
        registers = registers.narrowed(environment.caller_saved());
        registers = registers.narrowed(self.paid_for);
        registers = registers.narrowed(registers - environment.awkward);
        registers.first().expect("a web has a register to choose")
    }

    /// What is left of `choices` if `value` joins the web, unless that is nothing.
    fn narrow(&mut self, input: Input, value: Register, choices: Choices) -> Option<Choices> {
        let liveness = input.liveness;
        let Choices { mut possible, mut roomy } = choices;
        let mut calls = 0;
        for &Segment { start, end } in liveness.segments(value) {
            let points = &self.points[start as usize..end as usize];
            self.budget = self.budget.checked_sub(points.len())?;
            for point in points {
                possible = possible - point.reserved;
                roomy = roomy - point.avoided;
            }
            if (possible & roomy).is_empty() {
                return None;
            }
            calls += liveness.timeline.calls(start + 1, end);
        }
        let range = &liveness[value];
        if calls as f32 * RARE_CALLS >= input.order.blocks[range.rank as usize].frequency as f32 {
            let Segment { start, end } = range.bounds;
            possible = possible - liveness.timeline.clobbered(input.func.size(value), start, end);
        }
        roomy = roomy & possible;
        (!roomy.is_empty()).then_some(Choices { possible, roomy })
    }

    fn overlaps_web(&mut self, liveness: &Liveness, value: Register) -> bool {
        liveness.segments(value).iter().any(|segment| {
            let positions = &self.in_web[segment.start as usize..segment.end as usize];
            self.budget = self.budget.saturating_sub(positions.len());
            self.budget == 0 || positions.contains(&true)
        })
    }

    fn add_member(&mut self, liveness: &Liveness, value: Register) {
        self.web.push(value);
        for segment in liveness.segments(value) {
            self.in_web[segment.start as usize..segment.end as usize].fill(true);
        }
        let node = &mut self.nodes[value.index()];
        node.offered_to = self.web_count;
        let mut index = node.first_affinity;
        while let Some(&Affinity { other, frequency, next }) = self.affinities.get(index as usize) {
            if !other.is_virtual() || self.nodes[other.index()].offered_to != self.web_count {
                self.frontier.push((frequency, index));
            }
            index = next;
        }
    }

    /// Gives `register` to the web, which is then finished.
    fn reserve(&mut self, liveness: &Liveness, register: Register) {
        self.paid_for = self.paid_for.with(register);
        for value in self.web.drain(..) {
            self.nodes[value.index()].register = Some(register);
            for segment in liveness.segments(value) {
                let positions = segment.start as usize..segment.end as usize;
                self.in_web[positions.clone()].fill(false);
                for point in &mut self.points[positions] {
                    point.reserved = point.reserved.with(register);
                }
            }
        }
    }
}

/// The accesses to memory that a register saves, for the time that it is held. The root keeps short
/// ranges from scattering over all registers before the long ones have their turn.
fn priority(liveness: &Liveness, order: &Order, value: Register) -> f32 {
    let range = &liveness[value];
    let (frequency, count) = liveness.usage(value);
    let mut accesses = frequency + SIZE_OF_USE * count as f32;
    if range.is_constant {
        accesses *= CONSTANT_WEIGHT;
    } else {
        accesses += order.blocks[range.rank as usize].frequency as f32;
    }
    let length: u32 = liveness.segments(value).iter().map(|it| it.end - it.start).sum();
    accesses / (length as f32 + SHORT_RANGE).sqrt()
}
