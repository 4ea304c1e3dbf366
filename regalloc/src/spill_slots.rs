//! Spill slots: which values share one, and where each lies.
//!
//! A phi that lives in memory is coalesced with those of its arguments that are never live at the
//! same time: they form a *web* that has one slot, so that passing them takes no code. Any other value
//! is a web by itself. Webs of one size then take turns in a slot, by a linear scan over their bounds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use legato_mir::Align;
use legato_mir::machine::{Bank, Register};

use crate::liveness::{Liveness, Segment};
use crate::order::Order;
use crate::scan::Records;
use crate::{Allocation, Class, Function, Home};

/// Two webs that both have more segments than this stay apart, which bounds the cost of a failure.
const MERGED_SEGMENTS: u32 = 256;
/// The order of slots does not matter if all lie within so many bytes.
const NEAR_BYTES: u32 = 64;

#[derive(Clone, Copy)]
struct Member {
    /// The value that stands for its web.
    leader: Register,
    /// The next in the ring of its web's members.
    next: Register,
    /// For a leader, how many segments of its web are in [`SpillSlots::segments`].
    segment_count: u32,
    /// For a leader, the positions at which the slot is in use, both ends included.
    bounds: Segment,
}

/// A value that needs a slot.
#[derive(Clone, Copy)]
struct Request {
    value: Register,
    leader: Register,
    bytes: u8,
    bounds: Segment,
}

#[derive(Default)]
pub(crate) struct SpillSlots {
    /// By value. It is empty if no phi lives in memory.
    members: Vec<Member>,
    /// The end of each segment, by the index of its web's leader and its start.
    segments: BTreeMap<(usize, u32), u32>,
    requests: Vec<Request>,
    /// The slots of the current size: the last position at which each is in use, and its offset.
    in_use: BinaryHeap<Reverse<(u32, u32)>>,
}

impl SpillSlots {
    /// The value that stands for all that share their home with `value`.
    #[inline]
    pub fn leader(&self, value: Register) -> Register {
        self.members.get(value.index()).map_or(value, |member| member.leader)
    }

    /// Forms the webs.
    pub fn coalesce_phis(
        &mut self,
        func: &Function,
        order: &Order,
        liveness: &Liveness,
        records: &Records,
    ) {
        self.members.clear();
        self.segments.clear();
        for block in order.blocks.iter().rev() {
            for (argument, phi) in func.phi_moves(block.id) {
                let starts_in_register = records.values[phi.index()].definition.is_some();
                if starts_in_register {
                    continue;
                }
                if self.members.is_empty() {
                    self.members.extend(func.values().map(|value| Member {
                        leader: value,
                        next: value,
                        segment_count: 0,
                        bounds: liveness[value].bounds,
                    }));
                }
                // The jump writes the phi's slot.
                let jump = block.end - 1;
                self.extend_bounds(self.leader(phi), Segment { start: jump, end: jump });
                if !liveness[argument].is_constant
                    && func.size(argument) == func.size(phi)
                    && !func.returns_twice
                {
                    self.try_merge(self.leader(argument), self.leader(phi), liveness);
                }
            }
        }
    }

    fn extend_bounds(&mut self, leader: Register, segment: Segment) {
        let bounds = &mut self.members[leader.index()].bounds;
        bounds.start = bounds.start.min(segment.start);
        bounds.end = bounds.end.max(segment.end);
    }

    /// Merges the webs of two leaders, unless they interfere.
    fn try_merge(&mut self, first: Register, second: Register, liveness: &Liveness) {
        let size = |leader: Register| {
            self.members[leader.index()].segment_count.max(liveness.segments(leader).len() as u32)
        };
        let (small, large) =
            if size(first) < size(second) { (first, second) } else { (second, first) };
        if small == large || size(small) > MERGED_SEGMENTS {
            return;
        }
        if self.members[large.index()].segment_count == 0 {
            self.add_to_web(large, large, liveness);
        }
        if self.interferes(small, large, liveness) {
            return;
        }
        let mut member = small;
        while self.leader(member) == small {
            self.add_to_web(member, large, liveness);
            member = self.members[member.index()].next;
        }
        // Swapping two links joins the two rings.
        let after_small = self.members[small.index()].next;
        self.members[small.index()].next = self.members[large.index()].next;
        self.members[large.index()].next = after_small;
        self.extend_bounds(large, self.members[small.index()].bounds);
    }

    /// Whether a member of the web of `small` is live together with one of the web of `large`.
    fn interferes(&self, small: Register, large: Register, liveness: &Liveness) -> bool {
        let overlaps = |segment: &Segment| {
            let mut earlier = self.segments.range((large.index(), 0)..(large.index(), segment.end));
            earlier.next_back().is_some_and(|(_, &end)| end > segment.start)
        };
        let mut member = small;
        loop {
            if liveness.segments(member).iter().any(overlaps) {
                return true;
            }
            member = self.members[member.index()].next;
            if member == small {
                return false;
            }
        }
    }

    fn add_to_web(&mut self, member: Register, leader: Register, liveness: &Liveness) {
        let segments = liveness.segments(member);
        for segment in segments.iter().filter(|segment| segment.start < segment.end) {
            self.segments.insert((leader.index(), segment.start), segment.end);
        }
        self.members[member.index()].leader = leader;
        self.members[leader.index()].segment_count += segments.len() as u32;
    }

    /// Gives an offset to each home that an edit names, or that is among `read_from_slots`. `bounds`
    /// gives the first and the last position at which a value needs its slot.
    pub fn lay_out(
        &mut self,
        func: &Function,
        bounds: impl Fn(Register) -> Segment,
        read_from_slots: &[Register],
        out: &mut Allocation,
    ) {
        let moved = out.edits.iter().flat_map(|edit| [edit.to, edit.from]);
        let in_memory = moved.filter(|place| place.is_virtual());
        self.requests.clear();
        for value in in_memory.chain(read_from_slots.iter().copied()) {
            if out.homes[value.index()] == Home::None {
                out.homes[value.index()] = Home::Slot(0);
                self.requests.push(self.request(value, func, &bounds));
            }
        }
        // The largest come first, which aligns them all.
        self.requests.sort_unstable_by_key(|request| {
            (Reverse(request.bytes), request.bounds.start, request.leader.index())
        });
        let largest = self.requests.first().map_or(1, |request| request.bytes);
        out.spill_align = Align::new(largest.into()).expect("a class is a power of two");
        for same_size in self.requests.chunk_by(|first, second| first.bytes == second.bytes) {
            self.in_use.clear();
            for web in same_size.chunk_by(|first, second| first.leader == second.leader) {
                let Request { bytes, bounds, .. } = web[0];
                let offset = match self.in_use.peek() {
                    Some(&Reverse((end, offset))) if end < bounds.start && !func.returns_twice => {
                        self.in_use.pop();
                        offset
                    }
                    _ => {
                        let offset = out.spill_bytes;
                        out.spill_bytes += u32::from(bytes);
                        offset
                    }
                };
                self.in_use.push(Reverse((bounds.end, offset)));
                for request in web {
                    out.homes[request.value.index()] = Home::Slot(offset);
                }
            }
        }
    }

    /// Reorders the slots of each size so that the most used come first, where offsets are short.
    pub fn sort_by_use(&mut self, read_from_slots: &[Register], out: &mut Allocation) {
        const UNIT: u32 = Class::smallest(Bank::Vector).bytes as u32;
        if out.spill_bytes <= NEAR_BYTES {
            return;
        }
        let unit_of = |home| match home {
            Home::Slot(offset) => Some((offset / UNIT) as usize),
            _ => None,
        };
        let mut uses = vec![0u32; (out.spill_bytes / UNIT) as usize];
        let moved = out.edits.iter().flat_map(|edit| [edit.to, edit.from]);
        for value in moved.filter(|it| it.is_virtual()).chain(read_from_slots.iter().copied()) {
            if let Some(unit) = unit_of(out.home(value)) {
                uses[unit] += 1;
            }
        }
        let slot_of = |request: &Request| Some((request.bytes, unit_of(out.home(request.value))?));
        let mut slots: Vec<(u8, usize)> = self.requests.iter().filter_map(slot_of).collect();
        slots.sort_unstable_by_key(|&(bytes, unit)| (Reverse(bytes), Reverse(uses[unit]), unit));
        slots.dedup();
        let mut offsets = uses;
        let mut end = 0;
        for (bytes, unit) in slots {
            offsets[unit] = end;
            end += u32::from(bytes);
        }
        for request in &self.requests {
            let home = &mut out.homes[request.value.index()];
            *home = unit_of(*home).map_or(*home, |unit| Home::Slot(offsets[unit]));
        }
    }

    fn request(
        &self,
        value: Register,
        func: &Function,
        bounds: impl Fn(Register) -> Segment,
    ) -> Request {
        let is_scratch_slot = value.index() >= func.value_count();
        if is_scratch_slot {
            let bounds = Segment { start: 0, end: u32::MAX };
            return Request { value, leader: value, bytes: func.widest_size(value.bank()), bounds };
        }
        let leader = self.leader(value);
        let bounds = match self.members.get(leader.index()) {
            Some(web) => web.bounds,
            None => bounds(value),
        };
        Request { value, leader, bytes: func.size(value), bounds }
    }
}
