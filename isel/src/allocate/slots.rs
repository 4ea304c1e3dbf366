//! Spill slots: who shares one, where each lies, and where values are stored.
//!
//! A phi that lives in memory shares its slot with those of its arguments that are never live at
//! the same time, so that passing them costs nothing. Such a group is a web. Webs whose hulls do not
//! meet take turns in a slot.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::lives::{Lives, Span};
use super::order::Order;
use super::walk::Trail;
use super::{Allocation, Edit, Home};
use crate::machine::MachineFunction;
use crate::{Bank, Register, Target};

/// Two webs that both have more spans than this stay apart, which bounds the cost of a failure.
const MERGED_SPANS: u32 = 256;

#[derive(Clone, Copy)]
struct Member {
    owner: Register,
    /// The next in the ring of its web.
    next: Register,
    /// For an owner, how many spans of its web are in the map.
    spans: u32,
}

#[derive(Default)]
pub(super) struct Slots {
    /// Empty if no phi lives in memory.
    members: Vec<Member>,
    /// The end of each span, by its web's owner and its start.
    spans: BTreeMap<(usize, u32), u32>,
    /// For each owner, the positions at which its slot is in use, both ends included.
    hulls: Vec<Span>,
    wanted: Vec<Register>,
    /// For each bank, when each slot becomes free, and its offset.
    leases: [BinaryHeap<Reverse<(u32, u32)>>; 2],
}

impl Slots {
    /// The value whose home is also that of `value`.
    #[inline]
    pub fn owner(&self, value: Register) -> Register {
        self.members.get(value.index()).map_or(value, |member| member.owner)
    }

    pub fn form_webs<T: Target>(
        &mut self,
        machine: &MachineFunction<T>,
        order: &Order,
        lives: &Lives,
        trail: &Trail,
    ) {
        self.members.clear();
        self.spans.clear();
        self.hulls.clear();
        for stop in order.stops.iter().rev() {
            for (argument, phi) in machine.phi_moves(stop.block) {
                if trail.values[phi.index()].birth.is_some() {
                    continue;
                }
                if self.members.is_empty() {
                    let alone = |&value| Member { owner: value, next: value, spans: 0 };
                    self.members.extend(machine.registers.iter().map(alone));
                    self.hulls.extend(machine.registers.iter().map(|&value| lives[value].hull));
                }
                // The jump writes the phi's slot.
                self.cover(self.owner(phi), Span { start: stop.end - 1, end: stop.end - 1 });
                if !lives[argument].is_constant && !machine.returns_twice {
                    self.merge(self.owner(argument), self.owner(phi), lives);
                }
            }
        }
    }

    fn cover(&mut self, owner: Register, span: Span) {
        let hull = &mut self.hulls[owner.index()];
        *hull = Span { start: hull.start.min(span.start), end: hull.end.max(span.end) };
    }

    fn merge(&mut self, first: Register, second: Register, lives: &Lives) {
        let size = |owner: Register| {
            self.members[owner.index()].spans.max(lives.spans(owner).len() as u32)
        };
        let (small, large) =
            if size(first) < size(second) { (first, second) } else { (second, first) };
        if small == large || size(small) > MERGED_SPANS {
            return;
        }
        if self.members[large.index()].spans == 0 {
            self.enter(large, large, lives);
        }
        let overlaps = |span: &Span| {
            let mut before = self.spans.range((large.index(), 0)..(large.index(), span.end));
            before.next_back().is_some_and(|(_, &end)| end > span.start)
        };
        let next = |member: &Register| Some(self.members[member.index()].next);
        let mut ring =
            std::iter::successors(Some(small), |member| next(member).filter(|&next| next != small));
        if ring.any(|member| lives.spans(member).iter().any(overlaps)) {
            return;
        }
        let mut member = small;
        while self.owner(member) == small {
            self.enter(member, large, lives);
            member = self.members[member.index()].next;
        }
        let after_small = self.members[small.index()].next;
        self.members[small.index()].next = self.members[large.index()].next;
        self.members[large.index()].next = after_small;
        self.cover(large, self.hulls[small.index()]);
    }

    fn enter(&mut self, member: Register, owner: Register, lives: &Lives) {
        let spans = lives.spans(member);
        let entries = spans.iter().filter(|span| span.start < span.end);
        self.spans.extend(entries.map(|span| ((owner.index(), span.start), span.end)));
        self.members[member.index()].owner = owner;
        self.members[owner.index()].spans += spans.len() as u32;
    }

    /// Gives an offset to each home that is read or written. Webs take turns if `shares`.
    pub fn lay_out(&mut self, shares: bool, lives: &Lives, trail: &Trail, out: &mut Allocation) {
        let moved = out.edits.iter().flat_map(|edit| [edit.to, edit.from]);
        let places = moved.filter(|place| place.is_virtual());
        self.wanted.clear();
        for value in places.chain(trail.read_in_place.iter().copied()) {
            if out.homes[value.index()] == Home::None {
                out.homes[value.index()] = Home::Slot(0);
                self.wanted.push(value);
            }
        }
        let mut leases = std::mem::take(&mut self.leases);
        let mut wanted = std::mem::take(&mut self.wanted);
        let hull = |value: Register| match self.hulls.get(self.owner(value).index()) {
            Some(&hull) => hull,
            None if value.index() < trail.values.len() => lives[value].hull,
            None => Span { start: 0, end: u32::MAX },
        };
        let key = |&value: &Register| {
            (value.bank() == Bank::Integer, hull(value).start, self.owner(value).index())
        };
        // Vectors come first, which aligns them.
        wanted.sort_unstable_by_key(key);
        for web in wanted.chunk_by(|&first, &second| self.owner(first) == self.owner(second)) {
            let (hull, bank) = (hull(web[0]), web[0].bank());
            let leases = &mut leases[bank as usize];
            let offset = match leases.peek() {
                Some(&Reverse((end, offset))) if shares && end < hull.start => {
                    leases.pop();
                    offset
                }
                _ => {
                    out.spill_bytes += bank.widest().bytes();
                    out.spill_bytes - bank.widest().bytes()
                }
            };
            leases.push(Reverse((hull.end, offset)));
            web.iter().for_each(|value| out.homes[value.index()] = Home::Slot(offset));
        }
        leases.iter_mut().for_each(BinaryHeap::clear);
        (self.wanted, self.leases) = (wanted, leases);
    }
}

/// Stores a value once, at its definition, where that runs no more often than its evictions do.
/// Then puts all edits in the order of the code.
pub(super) fn place_stores(order: &Order, lives: &Lives, trail: &mut Trail, out: &mut Allocation) {
    for edit in out.edits.iter_mut().filter(|edit| edit.is_eviction) {
        let state = &mut trail.values[edit.to.index()];
        let frequency = order.stops[lives[edit.to].rank as usize].frequency;
        match state.birth {
            // An earlier eviction has become the store at the definition.
            _ if state.stores == 0 => edit.from = edit.to,
            Some((register, op)) if state.stores >= frequency - frequency / 4 => {
                *edit = Edit { is_first: true, ..Edit::new(op as usize, edit.to, register) };
                state.stores = 0;
            }
            _ => {}
        }
    }
    out.edits.retain(|edit| edit.from != edit.to);
    out.edits.sort_by_key(|edit| edit.op * 2 + u32::from(!edit.is_first));
}
