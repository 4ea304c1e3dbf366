//! One bit for each lane of a vector, gathered in an integer or spread from one.

use legato_mir::{Imm, IntPredicate, Opcode, Reg, Regs, Type};

use crate::Editor;
use crate::types::*;

/// The integer in which a machine has a bit for each lane of `ty`.
fn word_for(ty: Type) -> Type {
    whole_words(Type::int(ty.lanes()))
}

/// Of the full vectors with the lanes of `ty` that pass `test`, the narrowest that has room for it, or
/// else the widest.
fn piece_of(editor: &Editor, ty: Type, test: impl Fn(Type) -> bool) -> Option<Type> {
    let widths = editor.registers().vector_widths();
    let mut pieces =
        widths.map(|bits| ty.vector(bits / ty.element_bits())).filter(|&piece| test(piece));
    pieces.clone().find(|piece| piece.lanes() >= ty.lanes()).or_else(|| pieces.next_back())
}

/// `G_SIGN_BITS` of a `ty`, as a `result`. A long vector is done a register at a time.
pub(super) fn sign_bits(editor: &mut Editor, [ty, result]: [Type; 2]) -> Reg {
    let [vector] = editor.operands();
    let bit_per_lane = Type::int(ty.lanes());
    if !editor.registers().has_lanes_of(ty) {
        let signs = editor.shift(Opcode::Lshr, vector, ty.element_bits() - 1);
        let signs = editor.low_bits(signs, ty.with_int(1));
        let bits = editor.bitcast(signs, bit_per_lane);
        return editor.zext(bits, result);
    }
    let register_lanes = editor.registers().min_vector_bits() / ty.element_bits();
    let is_native = |part| editor.is_native_for(Opcode::SignBits, [part, word_for(part)]);
    let native = piece_of(editor, ty, is_native);
    let part = native.unwrap_or(ty.vector(register_lanes.min(MOST_WEIGHTED_LANES)));
    let bits = if native.is_none() && ty == part && result == I32 {
        add_weights(editor, vector)
    } else {
        let count = ty.lanes().div_ceil(part.lanes());
        let padded = editor.reinterpret(vector, ty.vector(part.lanes() * count));
        let mut parts = editor.cut(padded, &vec![part; count as usize]);
        for piece in &mut parts {
            let bits = editor.cast(Opcode::SignBits, word_for(part), *piece);
            *piece = editor.low_bits(bits, Type::int(part.lanes()));
        }
        editor.join(bit_per_lane, &parts)
    };
    editor.zext(bits, result)
}

/// The weights of so many lanes fit in two bytes.
const MOST_WEIGHTED_LANES: u32 = u16::BITS;

/// The sign bits of one register, as a sum to which each negative lane adds its own power of two.
fn add_weights(editor: &mut Editor, vector: Reg) -> Reg {
    let ty = editor.ty(vector);
    let weights = weights(editor, ty);
    let signs = editor.sign(vector);
    let mut terms = editor.and(signs, weights);
    if ty.lanes() > ty.element_bits() {
        // A byte has too few bits. Each of the upper half becomes the high byte of a wider lane.
        let count = ty.lanes() as i32;
        let swap_halves: Vec<i32> = (0..count).map(|lane| lane ^ (count / 2)).collect();
        let interleave: Vec<i32> = (0..count).map(|lane| lane / 2 + lane % 2 * count).collect();
        let swapped = editor.shuffle(terms, terms, &swap_halves);
        let pairs = editor.shuffle(terms, swapped, &interleave);
        terms = editor.bitcast(pairs, I16.vector(ty.lanes() / 2));
    }
    let lane = editor.ty(terms).element();
    editor.cast(Opcode::ReduceAdd, lane, terms)
}

/// `G_SPREAD_BITS` to a `ty`, a register at a time.
pub(super) fn spread_bits(editor: &mut Editor, ty: Type) -> Reg {
    let [bits] = editor.operands();
    let bits = editor.zext(bits, Type::int(ty.lanes()));
    if !editor.registers().has_lanes_of(ty) {
        let mask = editor.bitcast(bits, ty.with_int(1));
        return editor.sext(mask, ty);
    }
    let native = piece_of(editor, ty, |part| {
        editor.is_native_for(Opcode::SpreadBits, [part, word_for(part)])
    });
    let part = native.or_else(|| piece_of(editor, ty, |part| editor.is_native(Opcode::Icmp, part)));
    let part = part.unwrap_or(editor.registers().full_vector(ty));
    let mut parts = Regs::new();
    for first in (0..ty.lanes()).step_by(part.lanes() as usize) {
        let own = editor.extract(bits, Type::int(part.lanes().min(ty.lanes() - first)), first);
        let own = editor.low_bits(own, word_for(part));
        parts.push(match native {
            Some(_) => editor.cast(Opcode::SpreadBits, part, own),
            None => test_weights(editor, part, own),
        });
    }
    editor.join(ty, &parts)
}

/// Gives each lane the piece of `bits` that has its own bit, and tests that.
fn test_weights(editor: &mut Editor, ty: Type, bits: Reg) -> Reg {
    let lane_bits = ty.element_bits();
    let copies = if ty.lanes() <= lane_bits {
        let lane = editor.low_bits(bits, ty.element());
        editor.splat(ty, lane)
    } else {
        // Each lane takes from the copy of `bits` that it lies in.
        let word = editor.ty(bits);
        let per_word = word.bits() / lane_bits;
        let words = editor.splat(word.vector(ty.bits() / word.bits()), bits);
        let pieces = editor.bitcast(words, ty);
        let pick = |lane: u32| (lane - lane % per_word + lane / lane_bits) as i32;
        editor.shuffle(pieces, pieces, &Vec::from_iter((0..ty.lanes()).map(pick)))
    };
    let weights = weights(editor, ty);
    let own = editor.and(copies, weights);
    editor.value(Opcode::Icmp, ty, &[own, weights], Imm::IntPredicate(IntPredicate::Eq))
}

/// In each lane a power of two, by its number.
fn weights(editor: &mut Editor, ty: Type) -> Reg {
    let weight = |lane: u32| editor.constant(ty.element(), 1 << (lane % ty.element_bits()));
    let weights: Regs = (0..ty.lanes()).map(weight).collect();
    editor.build_vector(&weights)
}
