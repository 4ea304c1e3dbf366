//! Rebuilds vectors.
//!
//! The best of three ways that applies is taken:
//!
//! 1. At some lane width, each lane is a lane of a vector register. Shuffles alone gather them.
//! 2. At least two of the result's own lanes are. Those are shuffled, and the others inserted,
//!    or taken from one constant.
//! 3. Each lane is rebuilt as a scalar, and a `G_BUILD_VECTOR` joins them.

use legato_mir::{Function, Opcode, Reg, Regs, Type};
use smallvec::SmallVec;

use super::{Span, is_constant, retype, value};
use crate::Editor;
use crate::types::{F32, F64, I8, I16, I32, I64, WORD_BITS, is_in_vector_bank};

type Spans = SmallVec<[Span; 4]>;
type Mask = SmallVec<[i32; 16]>;
/// For each lane of a whole register, the lane that it is a copy of. `None` says that any will do.
type Picks = SmallVec<[Option<Lane>; 16]>;

/// The entry of a shuffle's mask for a lane that may have any bits.
const ANY_LANE: i32 = -1;

/// A lane of a register in the vector bank.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Lane {
    source: Reg,
    index: u32,
}

/// Where the bits of one lane of the result lie.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Nowhere: they are all arbitrary.
    Arbitrary,
    Lane(Lane),
    /// In a constant, in an integer register, in several lanes, or at another place within a lane.
    Scattered,
}

/// A vector of type `ty` that has the bits of `spans`.
pub(super) fn vector(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    if let &[Span { source, at: 0, from: 0, width }] = spans
        && editor.ty(source).is_scalar_int()
        && width > ty.element_bits()
        && !is_constant(editor.func, &spans[0])
    {
        // The lanes go to the vector bank together.
        let float = if width > F32.bits() { F64 } else { F32 };
        let word = editor.low_bits(source, float.as_int());
        let moved = editor.bitcast(word, float);
        return retype(editor, moved, ty);
    }
    // Shuffles work in a register that is as wide as the result and as each source.
    let sources = spans.iter().filter(|span| !is_constant(editor.func, span));
    let widest = sources.map(|span| editor.ty(span.source).bits()).fold(ty.bits(), u32::max);
    let register_bits = editor.registers().vector_bits_for(widest);
    if let Some(gathered) = by_shuffles(editor, ty, spans, register_bits) {
        return retype(editor, gathered, ty);
    }
    if let Some(gathered) = by_shuffles_and_inserts(editor, ty, spans, register_bits) {
        return retype(editor, gathered, ty);
    }
    from_scalars(editor, ty, spans)
}

/// Shuffles with the widest lanes that serve. Builds nothing if none do, or if all sources are
/// scalars of the element's type, which are cheaper to join as such.
fn by_shuffles(editor: &mut Editor, ty: Type, spans: &[Span], register_bits: u32) -> Option<Reg> {
    let element = ty.element();
    if spans.iter().all(|span| editor.ty(span.source) == element) {
        return None;
    }
    for lane_type in [I64, I32, I16, I8] {
        let bits = lane_type.bits();
        if let Some(picks) = pick_all(editor.func, spans, register_bits / bits, bits) {
            let lane_type = if bits == element.bits() { element } else { lane_type };
            return Some(shuffle(editor, lane_type, &picks));
        }
    }
    None
}

/// Shuffles the lanes that lie in vectors, and inserts the others. Builds nothing unless at least
/// two lanes can be shuffled.
fn by_shuffles_and_inserts(
    editor: &mut Editor,
    ty: Type,
    spans: &[Span],
    register_bits: u32,
) -> Option<Reg> {
    let element = ty.element();
    let bits = element.bits();
    let pick = |index| match origin(editor.func, spans, index, bits) {
        Origin::Lane(lane) if editor.ty(lane.source) != element => Some(lane),
        _ => None,
    };
    let picks: Picks = (0..register_bits / bits).map(pick).collect();
    if picks.iter().flatten().count() < 2 {
        return None;
    }
    let mut gathered = shuffle(editor, element, &picks);
    let mut others: SmallVec<[(u32, Reg); 16]> = SmallVec::new();
    for index in (0..ty.lanes()).filter(|&index| picks[index as usize].is_none()) {
        let spans = spans_of_lane(spans, index, bits);
        if !spans.is_empty() {
            others.push((index, value(editor, element, &spans)));
        }
    }
    let is_known = |&(_, scalar): &(u32, Reg)| editor.func.constant(scalar).is_some();
    if others.len() > 2 && others.iter().all(is_known) {
        return Some(with_constants(editor, gathered, &picks, &others));
    }
    for (index, scalar) in others {
        let index = editor.constant(I64, index.into());
        gathered = editor.op(Opcode::InsertLane, &[gathered, scalar, index]);
    }
    Some(gathered)
}

/// The lanes of `gathered` that have `picks`, and `constants` at their indices.
fn with_constants(
    editor: &mut Editor,
    gathered: Reg,
    picks: &[Option<Lane>],
    constants: &[(u32, Reg)],
) -> Reg {
    let count = picks.len();
    let mut lanes = Regs::from_elem(constants[0].1, count);
    let mut mask: Mask =
        (0..).zip(picks).map(|(lane, pick)| pick.map_or(ANY_LANE, |_| lane)).collect();
    for &(index, constant) in constants {
        lanes[index as usize] = constant;
        mask[index as usize] = (count as u32 + index) as i32;
    }
    let constants = editor.build_vector(&lanes);
    editor.shuffle(gathered, constants, &mask)
}

/// Builds a vector from scalars. One that repeats a single scalar comes out as a splat.
fn from_scalars(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let element = ty.element();
    // The latest scalar, which the next lanes reuse as long as they have the same spans.
    let mut latest = None;
    let mut latest_spans = Spans::new();
    let mut scalars: SmallVec<[Option<Reg>; 16]> = SmallVec::new();
    for index in 0..ty.lanes() {
        let spans = spans_of_lane(spans, index, element.bits());
        if spans.is_empty() {
            scalars.push(None);
            continue;
        }
        if spans != latest_spans {
            latest = Some(value(editor, element, &spans));
            latest_spans = spans;
        }
        scalars.push(latest);
    }
    let latest = latest.expect("some lane has a span");
    let is_splat = is_splat_of(editor.func, &scalars, latest);
    let fill = |scalar: Option<Reg>| match scalar {
        Some(scalar) => scalar,
        None if is_splat => latest,
        None => editor.undef(element),
    };
    let lanes: Regs = scalars.into_iter().map(fill).collect();
    editor.build_vector(&lanes)
}

/// Whether the `lanes` that are not arbitrary all equal `scalar`. A single one counts only if it is
/// a constant, since any other is cheaper to insert than to broadcast.
fn is_splat_of(func: &Function, lanes: &[Option<Reg>], scalar: Reg) -> bool {
    let mut lanes = lanes.iter().flatten();
    match func.constant(scalar) {
        Some(constant) => lanes.all(|&lane| func.constant(lane) == Some(constant)),
        None => lanes.clone().count() > 1 && lanes.all(|&lane| lane == scalar),
    }
}

/// The spans of lane `index`, which then count from its lowest bit. Lanes are `bits` wide.
fn spans_of_lane(spans: &[Span], index: u32, bits: u32) -> Spans {
    let start = index * bits;
    spans.iter().filter_map(|span| span.clip(start, start + bits)).collect()
}

/// Where the bits of lane `index` lie, if all lanes, also those of the sources, are `bits` wide.
fn origin(func: &Function, spans: &[Span], index: u32, bits: u32) -> Origin {
    let mut found = Origin::Arbitrary;
    for span in spans_of_lane(spans, index, bits) {
        let is_in_lane = is_in_vector_bank(func.ty(span.source)) && span.from % bits == span.at;
        if !is_in_lane || is_constant(func, &span) {
            return Origin::Scattered;
        }
        let lane = Origin::Lane(Lane { source: span.source, index: span.from / bits });
        if found != Origin::Arbitrary && found != lane {
            return Origin::Scattered;
        }
        found = lane;
    }
    found
}

/// The picks for `count` lanes that are `bits` wide, unless one of them is scattered.
fn pick_all(func: &Function, spans: &[Span], count: u32, bits: u32) -> Option<Picks> {
    let mut picks = Picks::new();
    for index in 0..count {
        match origin(func, spans, index, bits) {
            Origin::Arbitrary => picks.push(None),
            Origin::Lane(lane) => picks.push(Some(lane)),
            Origin::Scattered => return None,
        }
    }
    Some(picks)
}

/// Whether the first `count` bytes can be gathered without leaving the vector bank.
pub(super) fn is_made_of_vector_bytes(func: &Function, spans: &[Span], count: u32) -> bool {
    (0..count).all(|byte| origin(func, spans, byte, I8.bits()) != Origin::Scattered)
}

/// Shuffles the first two sources together, and then each further one into the result.
fn shuffle(editor: &mut Editor, element: Type, picks: &[Option<Lane>]) -> Reg {
    let mut sources = Regs::new();
    for lane in picks.iter().flatten() {
        if !sources.contains(&lane.source) {
            sources.push(lane.source);
        }
    }
    if sources.len() > 2
        && element.bits() < WORD_BITS
        && picks.iter().flatten().all(|lane| lane.index % 2 == 0)
    {
        return truncate_halves(editor, element, picks);
    }

    let ty = element.vector(picks.len() as u32);
    let mut mask = Mask::from_elem(ANY_LANE, picks.len());
    let mut result = retype(editor, sources[0], ty);
    select_from(&mut mask, picks, sources[0], 0);
    for &source in &sources[1..] {
        select_from(&mut mask, picks, source, ty.lanes());
        let other = retype(editor, source, ty);
        result = editor.shuffle(result, other, &mask);
        // The lanes that are gathered so far are now in place.
        for (position, entry) in (0..).zip(&mut mask) {
            if *entry != ANY_LANE {
                *entry = position;
            }
        }
    }
    let is_identity = (0..).zip(&mask).all(|(lane, &entry)| entry == ANY_LANE || entry == lane);
    if is_identity { result } else { editor.shuffle(result, result, &mask) }
}

/// Enters the picks that come from `source` in `mask`, where its lanes count from `first_lane`.
fn select_from(mask: &mut [i32], picks: &[Option<Lane>], source: Reg, first_lane: u32) {
    for (entry, pick) in mask.iter_mut().zip(picks) {
        if let Some(lane) = pick
            && lane.source == source
        {
            *entry = (first_lane + lane.index) as i32;
        }
    }
}

/// Gathers each half of the result in lanes of twice the width, so that a truncation of many
/// registers is a tree of the simplest narrowing shuffles. All picks are of even lanes.
fn truncate_halves(editor: &mut Editor, element: Type, picks: &[Option<Lane>]) -> Reg {
    let ty = element.vector(picks.len() as u32);
    let (lower, upper) = picks.split_at(picks.len() / 2);
    let lower = gather_in_even_lanes(editor, ty, lower);
    let upper = gather_in_even_lanes(editor, ty, upper);
    let even_lane = |(index, pick): (i32, &Option<Lane>)| match pick {
        Some(_) => 2 * index,
        None => ANY_LANE,
    };
    let mask: Mask = (0..).zip(picks).map(even_lane).collect();
    editor.shuffle(lower, upper, &mask)
}

/// A `ty` whose even lanes are `picks`, which are of even lanes themselves.
fn gather_in_even_lanes(editor: &mut Editor, ty: Type, picks: &[Option<Lane>]) -> Reg {
    if picks.iter().all(Option::is_none) {
        return editor.undef(ty);
    }
    let widen = |lane: Lane| Lane { index: lane.index / 2, ..lane };
    let wide_picks: Picks = picks.iter().map(|pick| pick.map(widen)).collect();
    let gathered = shuffle(editor, Type::int(2 * ty.element_bits()), &wide_picks);
    retype(editor, gathered, ty)
}
