//! Gathers scattered bits into one register, with instructions that every target has.

use legato_mir::{Function, Imm, Inst, Opcode, Reg, Regs, Type};
use smallvec::SmallVec;

use super::provenance::Span;
use crate::Editor;
use crate::types::*;

type Spans = SmallVec<[Span; 4]>;
/// For each lane of a full vector, the register and the lane that it comes from.
type Picks = SmallVec<[Option<(Reg, u32)>; 16]>;

/// A value of the register type `ty` that has the bits of `spans`.
pub(super) fn value(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    debug_assert!(editor.registers().holds(ty), "a legal instruction reads a {ty}");
    let Some(&Span { source, .. }) = spans.first() else { return editor.undef(ty) };
    if !ty.is_vector() && spans.iter().all(|span| constant_of(editor.func, span).is_some()) {
        return constant(editor, ty, spans);
    }
    let is_in_place = spans.iter().all(|span| span.source == source && span.at == span.from)
        && constant_of(editor.func, &spans[0]).is_none();
    match (is_in_vector_bank(ty), is_in_vector_bank(editor.ty(source))) {
        _ if is_in_place && editor.ty(source) == ty => source,
        (true, true) if is_in_place => retype(editor, source, ty),
        (false, _) if ty == P0 => {
            let address = integer(editor, I64, spans);
            editor.cast(Opcode::IntToPtr, P0, address)
        }
        (false, _) => integer(editor, ty, spans),
        (true, _) if ty.is_vector() => vector(editor, ty, spans),
        (true, _) => float(editor, ty, spans),
    }
}

fn constant_of(func: &Function, span: &Span) -> Option<Inst> {
    func.def(span.source)
        .filter(|&def| matches!(func[def].opcode, Opcode::Constant | Opcode::Fconstant))
}

/// The bits of those spans that are constant.
fn constant_bits(func: &Function, spans: &[Span]) -> u128 {
    let bits = |span: &Span| {
        let constant = constant_of(func, span)?;
        let word = |offset| u128::from(func.constant_bits(constant, span.from + offset));
        Some(((word(64) << 64 | word(0)) & u128::MAX >> (128 - span.width)) << span.at)
    };
    spans.iter().filter_map(bits).fold(0, |all, bits| all | bits)
}

/// The arbitrary high bits repeat the last known one, which keeps small constants and masks simple.
fn constant(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let spare = 128 - spans[spans.len() - 1].end();
    let bits = (constant_bits(editor.func, spans) as i128) << spare >> spare;
    editor.bits(ty, bits as u128)
}

fn clip(spans: &[Span], start: u32, width: u32) -> Spans {
    spans.iter().filter_map(|span| span.clip(start, start + width)).collect()
}

/// Between types of the vector bank.
fn retype(editor: &mut Editor, value: Reg, ty: Type) -> Reg {
    match editor.ty(value).bits() == ty.bits() {
        true => editor.bitcast(value, ty),
        false => editor.cast(Opcode::Reinterpret, ty, value),
    }
}

fn lane(editor: &mut Editor, source: Reg, element: Type, index: u32) -> Reg {
    let register_bits = editor.registers().vector_bits_for(editor.ty(source).bits());
    let vector = retype(editor, source, element.vector(register_bits / element.bits()));
    let index = editor.constant(I64, index.into());
    editor.value(Opcode::ExtractLane, element, &[vector, index], Imm::None)
}

fn integer(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let (word, end) = (whole_words(ty), spans[spans.len() - 1].end());
    let known = constant_bits(editor.func, spans);
    let mut result = (known != 0).then(|| editor.bits(word, known));
    for span in spans {
        if constant_of(editor.func, span).is_some() {
            continue;
        }
        // A span may cross from one word of a vector register into the next.
        let middle = span.at + WORD_BITS - span.from % WORD_BITS;
        let halves = [(0, middle), (middle, u32::MAX)];
        for part in halves.into_iter().filter_map(|(start, end)| {
            Some(Span { at: span.at.max(start), ..span.clip(start, end)? })
        }) {
            let mut bits = field(editor, part, word);
            if part.end() < end {
                bits = clear_above(editor, bits, part.width);
            }
            let bits = editor.shift(Opcode::Shl, bits, part.at);
            result = Some(result.map_or(bits, |below| editor.or(below, bits)));
        }
    }
    editor.low_bits(result.expect("not all spans are constant"), ty)
}

fn clear_above(editor: &mut Editor, value: Reg, width: u32) -> Reg {
    let (ty, low) = (editor.ty(value), Type::int(width));
    if editor.registers().holds(low) {
        let low = editor.low_bits(value, low);
        return editor.zext(low, ty);
    }
    let mask = editor.ones(ty, 0, width);
    editor.and(value, mask)
}

/// A `word` whose low bits are those of `span`.
fn field(editor: &mut Editor, span: Span, word: Type) -> Reg {
    let (source, ty) = (span.source, editor.ty(span.source));
    let holder = match ty {
        P0 => editor.cast(Opcode::PtrToInt, I64, source),
        F16 | BF16 | F32 => {
            let single = retype(editor, source, F32);
            editor.bitcast(single, I32)
        }
        F64 => editor.bitcast(source, I64),
        _ if is_in_vector_bank(ty) => {
            let holds = |bits: &u32| span.from % bits + span.width <= *bits;
            let bits =
                [8, 16, 32].into_iter().filter(|&bits| bits >= ty.element_bits()).find(holds);
            let bits = bits.unwrap_or(WORD_BITS);
            lane(editor, source, Type::int(bits), span.from / bits)
        }
        _ => source,
    };
    let holder_type = editor.ty(holder);
    let mut bits = holder;
    if !span.from.is_multiple_of(holder_type.bits()) {
        bits = editor.low_bits(holder, whole_words(holder_type));
        bits = editor.shift(Opcode::Lshr, bits, span.from % holder_type.bits());
    }
    editor.low_bits(bits, word)
}

fn float(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let registers = editor.registers();
    let vector_of = |element: Type| registers.full_vector(element.vector(1));
    let carrier = match (ty, spans) {
        _ if !registers.has_vectors() => float_from_integer(editor, ty, spans),
        (F80 | F128, _) => vector(editor, vector_of(I64), spans),
        (F32 | F64, &[Span { at: 0, source, from, .. }])
            if is_in_vector_bank(editor.ty(source)) && from.is_multiple_of(ty.bits()) =>
        {
            lane(editor, source, ty, from / ty.bits())
        }
        // Bytes of vectors are gathered without leaving their bank.
        (F32 | F64, [_, _, ..])
            if (0..ty.bytes()).all(|byte| pick(editor.func, spans, byte, 8).is_some()) =>
        {
            vector(editor, vector_of(I8), spans)
        }
        _ => float_from_integer(editor, ty, spans),
    };
    retype(editor, carrier, ty)
}

/// An `f32` or an `f64` whose low bits are those of a `ty`.
fn float_from_integer(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let float = if ty == F64 { F64 } else { F32 };
    let bits = integer(editor, float.as_int(), spans);
    editor.bitcast(bits, float)
}

/// Shuffles in a register that is as wide as the result and as each source.
fn vector(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let element = ty.element();
    let width = ty.element_bits();
    let sources = spans.iter().filter(|span| constant_of(editor.func, span).is_none());
    let widest = sources.map(|span| editor.ty(span.source).bits()).fold(ty.bits(), u32::max);
    let register_bits = editor.registers().vector_bits_for(widest);
    if spans.iter().any(|span| editor.ty(span.source) != element) {
        for bits in [64, 32, 16, 8] {
            let picks = (0..register_bits / bits).map(|lane| pick(editor.func, spans, lane, bits));
            if let Some(picks) = picks.collect::<Option<Picks>>() {
                let gathered =
                    shuffle(editor, if bits == width { element } else { Type::int(bits) }, &picks);
                return retype(editor, gathered, ty);
            }
        }
    }
    let from_vector = |lane| {
        pick(editor.func, spans, lane, width)
            .flatten()
            .filter(|&(source, _)| editor.ty(source) != element)
    };
    let picks: Picks = (0..register_bits / width).map(from_vector).collect();
    if picks.iter().flatten().count() < 2 {
        return build(editor, ty, spans);
    }
    let mut gathered = shuffle(editor, element, &picks);
    for lane in (0..ty.lanes()).filter(|&lane| picks[lane as usize].is_none()) {
        let spans = clip(spans, lane * width, width);
        if !spans.is_empty() {
            let (scalar, index) =
                (value(editor, element, &spans), editor.constant(I64, lane.into()));
            gathered = editor.op(Opcode::InsertLane, &[gathered, scalar, index]);
        }
    }
    retype(editor, gathered, ty)
}

/// Builds a vector from scalars. One that repeats a single scalar comes out as a splat.
fn build(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let (element, width) = (ty.element(), ty.element_bits());
    let mut previous: Option<(Spans, Reg)> = None;
    let mut lanes: SmallVec<[Option<Reg>; 16]> = SmallVec::new();
    for spans in (0..ty.lanes()).map(|lane| clip(spans, lane * width, width)) {
        let is_arbitrary = spans.is_empty();
        if !is_arbitrary && previous.as_ref().is_none_or(|(earlier, _)| *earlier != spans) {
            previous = Some((spans.clone(), value(editor, element, &spans)));
        }
        lanes.push(previous.as_ref().filter(|_| !is_arbitrary).map(|&(_, scalar)| scalar));
    }
    let (_, last) = previous.expect("some lane has a span");
    let is_same = |&lane: &Reg| {
        lane == last
            || editor
                .func
                .constant(last)
                .is_some_and(|value| editor.func.constant(lane) == Some(value))
    };
    let repeats = lanes.iter().flatten().all(is_same)
        && (lanes.iter().flatten().count() > 1 || editor.func.constant(last).is_some());
    let fill = |lane: Option<Reg>| match lane {
        Some(scalar) => scalar,
        None if repeats => last,
        None => editor.undef(element),
    };
    let lanes: Regs = lanes.into_iter().map(fill).collect();
    editor.build_vector(&lanes)
}

/// The lane of a vector register that has the bits of `lane`, where lanes are `bits` wide.
///
/// `Some(None)` says that any will do, and `None` that there is no such lane.
fn pick(func: &Function, spans: &[Span], lane: u32, bits: u32) -> Option<Option<(Reg, u32)>> {
    let mut found = None;
    for span in clip(spans, lane * bits, bits) {
        let place = (span.source, span.from / bits);
        let is_in_lane = is_in_vector_bank(func.ty(span.source)) && span.from % bits == span.at;
        if !is_in_lane || constant_of(func, &span).is_some() || *found.get_or_insert(place) != place
        {
            return None;
        }
    }
    Some(found)
}

/// Gathers each half of the result in lanes of twice the width, so that a truncation of many
/// registers is a tree of the simplest narrowing shuffles.
fn truncate_halves(editor: &mut Editor, element: Type, picks: &Picks) -> Reg {
    let ty = element.vector(picks.len() as u32);
    let (lower, upper) = picks.split_at(picks.len() / 2);
    let [lower, upper] = [lower, upper].map(|half| {
        let wide: Picks =
            half.iter().map(|pick| pick.map(|(source, lane)| (source, lane / 2))).collect();
        if wide.iter().all(Option::is_none) {
            return editor.undef(ty);
        }
        let gathered = shuffle(editor, Type::int(2 * element.bits()), &wide);
        retype(editor, gathered, ty)
    });
    let evens: SmallVec<[i32; 16]> =
        (0..).zip(picks).map(|(lane, pick)| pick.map_or(-1, |_| 2 * lane)).collect();
    editor.shuffle(lower, upper, &evens)
}

/// Shuffles the first two sources together, and then each further one into the result.
fn shuffle(editor: &mut Editor, element: Type, picks: &Picks) -> Reg {
    let ty = element.vector(picks.len() as u32);
    let mut sources = Regs::new();
    for &(source, _) in picks.iter().flatten() {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    if sources.len() > 2
        && element.bits() < WORD_BITS
        && picks.iter().flatten().all(|&(_, lane)| lane % 2 == 0)
    {
        return truncate_halves(editor, element, picks);
    }
    let lanes_of = |wanted: Reg| {
        picks.iter().map(move |pick| {
            pick.filter(|&(source, _)| source == wanted).map(|(_, lane)| lane as i32)
        })
    };
    let mut result = retype(editor, sources[0], ty);
    let mut mask: SmallVec<[i32; 16]> =
        lanes_of(sources[0]).map(|lane| lane.unwrap_or(-1)).collect();
    for &source in &sources[1..] {
        for (entry, lane) in mask.iter_mut().zip(lanes_of(source)) {
            *entry = lane.map_or(*entry, |lane| lane + ty.lanes() as i32);
        }
        let other = retype(editor, source, ty);
        result = editor.shuffle(result, other, &mask);
        (0..)
            .zip(&mut mask)
            .filter(|(_, entry)| **entry >= 0)
            .for_each(|(lane, entry)| *entry = lane);
    }
    if (0..).zip(&mask).all(|(lane, &entry)| entry < 0 || entry == lane) {
        return result;
    }
    editor.shuffle(result, result, &mask)
}
