//! Rotating, counting and reversing bits.
//!
//! Counts and reversals come here only with elements of 8, 16, 32 or 64 bits.

use legato_mir::Opcode::{self, *};
use legato_mir::{IntPredicate, Reg};

use super::ONE_IN_EACH_BYTE;
use crate::Editor;

/// A rotation the other way if the target has that, or else two shifts.
pub(super) fn rotate(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [value, amount] = editor.operands();
    let ty = editor.ty(value);
    let opposite = if opcode == Rotl { Rotr } else { Rotl };
    if !editor.is_native(opposite, ty) {
        let shift = if opcode == Rotl { Shl } else { Lshr };
        return funnel_by_shifts(editor, shift, [value, value, amount]);
    }
    let negated = match editor.known(amount) {
        Some(amount) => {
            let negated = amount.wrapping_neg() % u64::from(ty.element_bits());
            editor.constant(ty, negated as i64)
        }
        None => editor.neg(amount),
    };
    editor.op(opposite, &[value, negated])
}

/// A rotation if both halves are the same value, or else two shifts.
pub(super) fn funnel_shift(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [high, low, amount] = editor.operands();
    if high == low {
        let rotation = if opcode == Fshl { Rotl } else { Rotr };
        return editor.op(rotation, &[high, amount]);
    }
    let shift = if opcode == Fshl { Shl } else { Lshr };
    funnel_by_shifts(editor, shift, [high, low, amount])
}

/// A funnel shift in the direction of `shift`, which is `G_SHL` or `G_LSHR`. One half is shifted
/// that way, and the bits that enter come from the other half, shifted the opposite way.
fn funnel_by_shifts(editor: &mut Editor, shift: Opcode, [high, low, amount]: [Reg; 3]) -> Reg {
    let ty = editor.ty(high);
    let bits = ty.element_bits();
    let opposite = if shift == Shl { Lshr } else { Shl };
    let (kept, entering) = if shift == Shl { (high, low) } else { (low, high) };
    let constant = if bits == 1 { Some(0) } else { editor.known(amount) };
    if let Some(amount) = constant {
        let amount = (amount % u64::from(bits)) as u32;
        if amount == 0 {
            return kept;
        }
        let kept = editor.shift(shift, kept, amount);
        let entering = editor.shift(opposite, entering, bits - amount);
        return editor.or(kept, entering);
    }
    let amount = if bits.is_power_of_two() {
        editor.op_constant(And, amount, (bits - 1).into())
    } else {
        editor.op_constant(Urem, amount, bits.into())
    };
    // The opposite shift may be by the whole width, so it is done as one by 1 and one by the rest.
    let largest_amount = editor.constant(ty, (bits - 1).into());
    let entering = editor.shift(opposite, entering, 1);
    let rest = editor.sub(largest_amount, amount);
    let kept = editor.op(shift, &[kept, amount]);
    let entering = editor.op(opposite, &[entering, rest]);
    editor.or(kept, entering)
}

/// Counts leading or trailing zeros with another count that the target has, or else with `G_CTPOP`.
pub(super) fn count_zeros(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [value] = editor.operands();
    let ty = editor.ty(value);
    let is_leading = matches!(opcode, Ctlz | CtlzZeroUndef);
    let zero_defined = if is_leading { Ctlz } else { Cttz };
    let zero_undefined = if is_leading { CtlzZeroUndef } else { CttzZeroUndef };
    if opcode == zero_undefined {
        return editor.op(zero_defined, &[value]);
    }
    if editor.is_native(zero_undefined, ty) {
        let count = editor.op(zero_undefined, &[value]);
        let width = editor.constant(ty, ty.element_bits().into());
        let is_zero = editor.icmp_constant(IntPredicate::Eq, value, 0);
        return editor.select(is_zero, width, count);
    }
    if !is_leading && editor.is_native(Bitreverse, ty) && editor.is_native(Ctlz, ty) {
        let reversed = editor.op(Bitreverse, &[value]);
        return editor.op(Ctlz, &[reversed]);
    }
    let mask = if is_leading {
        leading_zeros_mask(editor, value)
    } else {
        trailing_zeros_mask(editor, value)
    };
    editor.op(Ctpop, &[mask])
}

/// Ones in place of the leading zeros: the highest set bit is smeared down, and all is inverted.
fn leading_zeros_mask(editor: &mut Editor, value: Reg) -> Reg {
    let mut smeared = value;
    for step in 0..editor.ty(value).element_bits().ilog2() {
        let shifted = editor.shift(Lshr, smeared, 1 << step);
        smeared = editor.or(smeared, shifted);
    }
    editor.not(smeared)
}

/// Ones in place of the trailing zeros: `(value - 1) & !value`.
fn trailing_zeros_mask(editor: &mut Editor, value: Reg) -> Reg {
    let decremented = editor.op_constant(Sub, value, 1);
    let inverted = editor.not(value);
    editor.and(decremented, inverted)
}

/// A mask of the low half of every field of twice `width` bits: `0x55..` for 1, `0x33..` for 2.
fn low_halves(width: u32) -> i64 {
    (u64::MAX / ((1 << width) + 1)) as i64
}

/// The widths of 8, 16 and so on bits that are less than `bits`.
fn widths_from_a_byte(bits: u32) -> impl Iterator<Item = u32> {
    (u8::BITS.ilog2()..bits.ilog2()).map(|log| 1 << log)
}

/// Counts in parallel in fields of 2, 4 and 8 bits, and then adds up the bytes.
pub(super) fn count_ones(editor: &mut Editor) -> Reg {
    /// The bits that the count of a word can take.
    const COUNT_MASK: i64 = 0x7f;
    let [value] = editor.operands();
    let ty = editor.ty(value);
    let bits = ty.element_bits();

    let odd_bits = editor.shift(Lshr, value, 1);
    let odd_bits = editor.op_constant(And, odd_bits, low_halves(1));
    let pairs = editor.sub(value, odd_bits);

    let high_pairs = editor.shift(Lshr, pairs, 2);
    let low_pairs = editor.op_constant(And, pairs, low_halves(2));
    let high_pairs = editor.op_constant(And, high_pairs, low_halves(2));
    let nibbles = editor.add(low_pairs, high_pairs);

    let bytes = add_next_field(editor, nibbles, 4);
    let bytes = editor.op_constant(And, bytes, low_halves(4));
    if bits == u8::BITS {
        return bytes;
    }
    if editor.is_native(Mul, ty) {
        // The top byte of the product is the sum of all bytes.
        let sums = editor.op_constant(Mul, bytes, ONE_IN_EACH_BYTE as i64);
        return editor.shift(Lshr, sums, bits - u8::BITS);
    }
    let mut sums = bytes;
    for width in widths_from_a_byte(bits) {
        sums = add_next_field(editor, sums, width);
    }
    editor.op_constant(And, sums, COUNT_MASK)
}

/// Adds to each field of `width` bits the one above it.
fn add_next_field(editor: &mut Editor, counts: Reg, width: u32) -> Reg {
    let next = editor.shift(Lshr, counts, width);
    editor.add(counts, next)
}

/// Exchanges the neighbouring fields of `width` bits.
fn swap_fields(editor: &mut Editor, value: Reg, width: u32) -> Reg {
    let high = editor.shift(Lshr, value, width);
    let high = editor.op_constant(And, high, low_halves(width));
    let low = editor.op_constant(And, value, low_halves(width));
    let low = editor.shift(Shl, low, width);
    editor.or(high, low)
}

/// Swaps neighbouring bytes, then neighbouring pairs of them, and so on.
pub(super) fn reverse_bytes(editor: &mut Editor) -> Reg {
    let [mut value] = editor.operands();
    for width in widths_from_a_byte(editor.ty(value).element_bits()) {
        value = swap_fields(editor, value, width);
    }
    value
}

/// Reverses the bytes, and then the nibbles, pairs and bits within each.
pub(super) fn reverse_bits(editor: &mut Editor) -> Reg {
    let [value] = editor.operands();
    let mut reversed = editor.op(Bswap, &[value]);
    for width in [4, 2, 1] {
        reversed = swap_fields(editor, reversed, width);
    }
    reversed
}
