//! The conditions under which a vector loop may reorder its accesses.
//!
//! A vector iteration does each access for all its lanes before the next access. So for two accesses of
//! which one stores, only the bytes of one vector iteration matter, and only some distances between
//! their addresses are harmful. With equal steps, those are where the later access touches what the
//! earlier one does in a later lane. With other steps, any overlap is.

use legato_mir::{Function, Inst, IntPredicate, Opcode};

use super::graph::Graph;
use crate::alias::{Aliases, Location};
use crate::loops::induction::{Affine, Condition, Induction};

/// Further apart than this, two addresses with the same base share no test.
const MAX_SPREAD: i64 = 1 << 12;

/// An access in all iterations.
pub(super) struct Stream {
    address: Affine,
    size: i64,
    is_store: bool,
    /// How many of the streams after it run first, since it waits for the rest of its group.
    delay: usize,
    location: Location,
}

/// A `distance` between two addresses, with no constant part, must not lie from `min` to `max`.
struct Hazard {
    distance: Affine,
    min: i64,
    max: i64,
}

/// In the order in which they run. `preloads` are done once, ahead of the loop.
pub(super) fn streams(
    func: &Function,
    aliases: &Aliases,
    induction: &Induction,
    graph: &Graph,
    preloads: &[Inst],
) -> Option<Vec<Stream>> {
    let stream = |inst: Inst, address: Affine, delay| Stream {
        address,
        delay,
        size: func[inst].imm.mem().ty.bytes().into(),
        is_store: func[inst].opcode == Opcode::Store,
        // Alias analysis compares addresses only within an iteration.
        location: Location { size: None, ..aliases.accessed(func, inst) },
    };
    let mut streams = Vec::new();
    for &load in preloads {
        streams.push(stream(load, induction.exact_affine(func, func.uses(load)[0])?, 0));
    }
    for (index, access) in graph.accesses.iter().enumerate() {
        streams.push(stream(access.inst, access.address.clone(), access.last_member - index));
    }
    Some(streams)
}

/// `None` if the accesses are sure to clash.
pub(super) fn conditions(
    aliases: &Aliases,
    streams: &[Stream],
    lanes: u32,
) -> Option<Vec<Condition>> {
    let mut hazards: Vec<Hazard> = Vec::new();
    for (index, later) in streams.iter().enumerate() {
        for (earlier_index, earlier) in streams[..index].iter().enumerate() {
            if !(earlier.is_store || later.is_store)
                || !aliases.may_alias(&earlier.location, &later.location)
            {
                continue;
            }
            let may_swap = index <= earlier_index + earlier.delay;
            let hazard = Hazard::between(earlier, later, lanes, may_swap)?;
            if hazard.distance == Affine::default() {
                if (hazard.min..=hazard.max).contains(&0) && !earlier.interleaves(later) {
                    return None;
                }
            } else if let Some(near) = hazards.iter_mut().find(|known| known.is_near(&hazard)) {
                near.min = near.min.min(hazard.min);
                near.max = near.max.max(hazard.max);
            } else {
                hazards.push(hazard);
            }
        }
    }
    Some(hazards.into_iter().map(Hazard::absence).collect())
}

impl Stream {
    /// Whether the two keep to different bytes of each step.
    fn interleaves(&self, other: &Stream) -> bool {
        let step = self.address.step.abs();
        self.address.distance_to(&other.address).is_some_and(|distance| {
            (self.size..=step - other.size).contains(&distance.rem_euclid(step))
        })
    }

    /// The offsets of the first and the last byte that one vector iteration touches.
    fn window(&self, lanes: u32) -> (i64, i64) {
        let travel = self.address.step * i64::from(lanes - 1);
        (travel.min(0), travel.max(0) + self.size - 1)
    }
}

impl Hazard {
    fn between(earlier: &Stream, later: &Stream, lanes: u32, may_swap: bool) -> Option<Hazard> {
        let mut distance = later.address.clone().plus(-1, &earlier.address);
        let (first, last) = earlier.window(lanes);
        let (later_first, later_last) = later.window(lanes);
        let step = earlier.address.step;
        let (min, max) = match distance.step {
            0 if !may_swap && step > 0 => (step - (later.size - 1), last),
            0 if !may_swap => (first - (later.size - 1), step + earlier.size - 1),
            _ => (first - later_last, last - later_first),
        };
        let constant = i64::from(i32::try_from(std::mem::take(&mut distance.constant)).ok()?);
        Some(Hazard { distance, min: min - constant, max: max - constant })
    }

    fn is_near(&self, other: &Hazard) -> bool {
        self.distance == other.distance && (self.min - other.min).abs() <= MAX_SPREAD
    }

    fn absence(self) -> Condition {
        let left = self.distance.offset(-self.min);
        let right = Affine::constant(self.max - self.min);
        Condition { left, predicate: IntPredicate::Ugt, right, bits: 64 }
    }
}
