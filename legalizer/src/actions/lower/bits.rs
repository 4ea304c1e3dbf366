//! Rotating, counting and reversing bits.
//!
//! Counts and reversals come here only with elements of 8, 16, 32 or 64 bits.

use legato_mir::Opcode::{self, *};
use legato_mir::{IntPredicate, Reg};

use crate::Editor;

pub(super) fn rotate(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [value, amount] = editor.operands();
    let (ty, opposite) = (editor.ty(value), if opcode == Rotl { Rotr } else { Rotl });
    if editor.is_native(opposite, ty) {
        let back = match editor.known(amount) {
            Some(amount) => {
                editor.constant(ty, (amount.wrapping_neg() % u64::from(ty.element_bits())) as i64)
            }
            None => editor.neg(amount),
        };
        return editor.op(opposite, &[value, back]);
    }
    funnel(editor, opcode == Rotl, [value, value, amount])
}

pub(super) fn funnel_shift(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [high, low, amount] = editor.operands();
    if high == low {
        return editor.op(if opcode == Fshl { Rotl } else { Rotr }, &[high, amount]);
    }
    funnel(editor, opcode == Fshl, [high, low, amount])
}

fn funnel(editor: &mut Editor, is_left: bool, [high, low, amount]: [Reg; 3]) -> Reg {
    let bits = editor.ty(high).element_bits();
    let [(toward, kept), (away, entering)] =
        if is_left { [(Shl, high), (Lshr, low)] } else { [(Lshr, low), (Shl, high)] };
    let known = if bits == 1 { Some(0) } else { editor.known(amount) };
    let (kept, entering) = match known.map(|amount| (amount % u64::from(bits)) as u32) {
        Some(0) => return kept,
        Some(amount) => {
            (editor.shift(toward, kept, amount), editor.shift(away, entering, bits - amount))
        }
        None => {
            let amount = match bits.is_power_of_two() {
                true => editor.op_constant(And, amount, (bits - 1).into()),
                false => editor.op_constant(Urem, amount, bits.into()),
            };
            // Two shifts make up the opposite one, which may be by the whole width.
            let ty = editor.ty(high);
            let (last, started) =
                (editor.constant(ty, (bits - 1).into()), editor.shift(away, entering, 1));
            let rest = editor.sub(last, amount);
            (editor.op(toward, &[kept, amount]), editor.op(away, &[started, rest]))
        }
    };
    editor.or(kept, entering)
}

pub(super) fn count_zeros(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [value] = editor.operands();
    let (ty, bits) = (editor.ty(value), editor.ty(value).element_bits());
    let is_leading = matches!(opcode, Ctlz | CtlzZeroUndef);
    let [total, partial] = if is_leading { [Ctlz, CtlzZeroUndef] } else { [Cttz, CttzZeroUndef] };
    if opcode == partial {
        return editor.op(total, &[value]);
    }
    if editor.is_native(partial, ty) {
        let (count, all) = (editor.op(partial, &[value]), editor.constant(ty, bits.into()));
        let is_zero = editor.icmp_constant(IntPredicate::Eq, value, 0);
        return editor.select(is_zero, all, count);
    }
    let zeros = if is_leading {
        let smear = |smeared, step: u32| {
            let shifted = editor.shift(Lshr, smeared, 1u32 << step);
            editor.or(smeared, shifted)
        };
        let smeared = (0..bits.ilog2()).fold(value, smear);
        editor.not(smeared)
    } else if editor.is_native(Bitreverse, ty) && editor.is_native(Ctlz, ty) {
        let reversed = editor.op(Bitreverse, &[value]);
        return editor.op(Ctlz, &[reversed]);
    } else {
        let (below, flipped) = (editor.op_constant(Sub, value, 1), editor.not(value));
        editor.and(below, flipped)
    };
    editor.op(Ctpop, &[zeros])
}

/// The low half of every field of twice `width` bits.
fn low_halves(width: u32) -> i64 {
    (u64::MAX / ((1 << width) + 1)) as i64
}

pub(super) fn count_ones(editor: &mut Editor) -> Reg {
    let [value] = editor.operands();
    let (ty, bits) = (editor.ty(value), editor.ty(value).element_bits());
    let odd = editor.shift(Lshr, value, 1);
    let odd = editor.op_constant(And, odd, low_halves(1));
    let pairs = editor.sub(value, odd);
    let high = editor.shift(Lshr, pairs, 2);
    let [low, high] = [pairs, high].map(|counts| editor.op_constant(And, counts, low_halves(2)));
    let add_halves = |editor: &mut Editor, counts, width| {
        let high = editor.shift(Lshr, counts, width);
        editor.add(counts, high)
    };
    let nibbles = editor.add(low, high);
    let bytes = add_halves(editor, nibbles, 4);
    let bytes = editor.op_constant(And, bytes, low_halves(4));
    if bits == 8 {
        return bytes;
    }
    if editor.is_native(Mul, ty) {
        let sums = editor.op_constant(Mul, bytes, (u64::MAX / 255) as i64);
        return editor.shift(Lshr, sums, bits - 8);
    }
    let sums = (3..bits.ilog2()).fold(bytes, |counts, step| add_halves(editor, counts, 1 << step));
    editor.op_constant(And, sums, 0x7f)
}

/// Exchanges the neighbouring fields of `width` bits.
fn swap_fields(editor: &mut Editor, value: Reg, width: u32) -> Reg {
    let high = editor.shift(Lshr, value, width);
    let [high, low] =
        [high, value].map(|fields| editor.op_constant(And, fields, low_halves(width)));
    let low = editor.shift(Shl, low, width);
    editor.or(high, low)
}

pub(super) fn reverse_bytes(editor: &mut Editor) -> Reg {
    let [value] = editor.operands();
    (3..editor.ty(value).element_bits().ilog2())
        .fold(value, |value, step| swap_fields(editor, value, 1 << step))
}

pub(super) fn reverse_bits(editor: &mut Editor) -> Reg {
    let [value] = editor.operands();
    let bytes = editor.op(Bswap, &[value]);
    [4, 2, 1].into_iter().fold(bytes, |value, width| swap_fields(editor, value, width))
}
