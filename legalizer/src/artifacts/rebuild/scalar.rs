//! Rebuilds constants, integers and floats.

use legato_mir::{Function, Imm, Opcode, Reg, Type};

use super::vector::{is_made_of_vector_bytes, vector};
use super::{Span, constant_of, is_constant, retype};
use crate::Editor;
use crate::types::*;

/// The bits of those spans that are constant, with zeros for the others.
fn constant_bits(func: &Function, spans: &[Span]) -> u128 {
    let mut bits = 0;
    for span in spans {
        let Some(constant) = constant_of(func, span) else { continue };
        let low = u128::from(func.constant_bits(constant, span.from));
        let high = u128::from(func.constant_bits(constant, span.from + u64::BITS));
        let mask = u128::MAX >> (u128::BITS - span.width);
        bits |= ((high << u64::BITS | low) & mask) << span.at;
    }
    bits
}

/// A scalar whose spans are all constant. Its arbitrary high bits repeat the last known one, which
/// keeps small constants and masks simple.
pub(super) fn constant(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let spare = u128::BITS - spans[spans.len() - 1].end();
    let sign_extended = (constant_bits(editor.func, spans) as i128) << spare >> spare;
    editor.bits(ty, sign_extended as u128)
}

/// Starts with the constant bits, and ors each other span in at its place. Many lanes of vectors are
/// shuffled together instead.
pub(super) fn integer(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let word = whole_words(ty);
    let is_lane = |span: &Span| editor.ty(span.source).is_vector();
    if spans.len() > 2
        && spans.iter().all(is_lane)
        && is_made_of_vector_bytes(editor.func, spans, word.bytes())
    {
        let bytes = editor.registers().full_vector(I8.vector(1));
        let gathered = vector(editor, bytes, spans);
        let lane = extract_lane(editor, gathered, word, 0);
        return editor.low_bits(lane, ty);
    }
    let end = spans[spans.len() - 1].end();
    let known = constant_bits(editor.func, spans);
    let mut result = if known == 0 { None } else { Some(editor.bits(word, known)) };
    for &span in spans {
        if is_constant(editor.func, &span) {
            continue;
        }
        for part in split_at_source_word(span) {
            let mut bits = read_field(editor, part, word);
            if part.end() < end {
                bits = clear_above(editor, bits, part.width);
            }
            let bits = editor.shift(Opcode::Shl, bits, part.at);
            result = Some(match result {
                Some(earlier) => editor.or(earlier, bits),
                None => bits,
            });
        }
    }
    editor.low_bits(result.expect("not all spans are constant"), ty)
}

/// `span`, or its two parts if it crosses from one word of a vector register into the next.
fn split_at_source_word(span: Span) -> impl Iterator<Item = Span> {
    let width = span.width.min(WORD_BITS - span.from % WORD_BITS);
    let first = Span { width, ..span };
    let second =
        Span { at: first.end(), width: span.width - width, from: span.from + width, ..span };
    [first, second].into_iter().filter(|part| part.width > 0)
}

/// `value` with zeros above its low `width` bits.
fn clear_above(editor: &mut Editor, value: Reg, width: u32) -> Reg {
    let ty = editor.ty(value);
    let low_type = Type::int(width);
    if editor.registers().holds(low_type) {
        let low = editor.low_bits(value, low_type);
        return editor.zext(low, ty);
    }
    let mask = editor.ones(ty, 0, width);
    editor.and(value, mask)
}

/// A `word` whose low bits are those of `span`, which lies within one word of its source.
fn read_field(editor: &mut Editor, span: Span, word: Type) -> Reg {
    let mut bits = integer_around(editor, span);
    let ty = editor.ty(bits);
    let offset = span.from % ty.bits();
    if offset != 0 {
        bits = editor.low_bits(bits, whole_words(ty));
        bits = editor.shift(Opcode::Lshr, bits, offset);
    }
    editor.low_bits(bits, word)
}

/// The source of `span` as an integer, or the narrowest integer lane of it that contains `span`.
fn integer_around(editor: &mut Editor, span: Span) -> Reg {
    let source = span.source;
    match editor.ty(source) {
        P0 => editor.cast(Opcode::PtrToInt, I64, source),
        F16 | BF16 | F32 => {
            let single = retype(editor, source, F32);
            editor.bitcast(single, I32)
        }
        F64 => editor.bitcast(source, I64),
        ty if is_in_vector_bank(ty) => {
            let contains_span = |lane: &Type| {
                lane.bits() >= ty.element_bits()
                    && span.from % lane.bits() + span.width <= lane.bits()
            };
            let lane = [I8, I16, I32].into_iter().find(contains_span).unwrap_or(I64);
            extract_lane(editor, source, lane, span.from / lane.bits())
        }
        _ => source,
    }
}

/// Lane `index` of the register that holds `source`, seen as a vector of `element`s.
fn extract_lane(editor: &mut Editor, source: Reg, element: Type, index: u32) -> Reg {
    let register_bits = editor.registers().vector_bits_for(editor.ty(source).bits());
    let vector = retype(editor, source, element.vector(register_bits / element.bits()));
    let index = editor.constant(I64, index.into());
    editor.value(Opcode::ExtractLane, element, &[vector, index], Imm::None)
}

/// Gathers the bits in the vector bank if they lie there or are too many for an integer, and as an
/// integer otherwise.
pub(super) fn float(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let registers = editor.registers();
    let vector_of = |element: Type| registers.full_vector(element.vector(1));
    let gathered = match (ty, spans) {
        _ if !registers.has_vectors() => float_from_integer(editor, ty, spans),
        (F80 | F128, _) => vector(editor, vector_of(I64), spans),
        (F32 | F64, &[Span { at: 0, source, from, .. }])
            if is_in_vector_bank(editor.ty(source)) && from.is_multiple_of(ty.bits()) =>
        {
            extract_lane(editor, source, ty, from / ty.bits())
        }
        (F32 | F64, [_, _, ..]) if is_made_of_vector_bytes(editor.func, spans, ty.bytes()) => {
            vector(editor, vector_of(I8), spans)
        }
        (F16 | BF16, [span])
            if editor.ty(span.source).is_vector() && span.from % ty.bits() == span.at =>
        {
            vector(editor, vector_of(I16), spans)
        }
        _ => float_from_integer(editor, ty, spans),
    };
    retype(editor, gathered, ty)
}

/// An `f32` or an `f64` whose low bits are those of a `ty`.
fn float_from_integer(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    let float = if ty == F64 { F64 } else { F32 };
    let bits = integer(editor, float.as_int(), spans);
    editor.bitcast(bits, float)
}
