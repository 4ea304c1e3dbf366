//! Wide products and quotients.

use legato_mir::{IntPredicate, Opcode, Reg, Regs, Type};
use smallvec::smallvec;

use super::carry::sum;
use crate::Editor;
use crate::actions::extended::Fit;
use crate::types::{I32, I64, WORD_BITS};

/// A product of more words than this is a loop over its rows.
const UNROLLED_WORDS: usize = 8;

/// The words of a `G_MUL`, by schoolbook multiplication: a row for each word of the right operand.
pub(super) fn multiply(editor: &mut Editor) -> Regs {
    let [left, right] = editor.operands();
    let ty = editor.ty(left);
    let count = (ty.bits() / WORD_BITS) as usize;
    let half_bits = ty.bits() / 2;
    let fits = [left, right].map(|factor| Fit::of(editor.func, factor));
    let are_signed_halves = fits.iter().all(|fit| fit.signed_bits() <= half_bits)
        && fits.iter().any(|fit| fit.unsigned_bits().is_none());
    if are_signed_halves && count.is_multiple_of(2) && count <= UNROLLED_WORDS {
        let halves = [left, right].map(|factor| editor.low_bits(factor, Type::int(half_bits)));
        return multiply_signed_halves(editor, halves);
    }
    if count > UNROLLED_WORDS {
        let product = multiply_in_a_loop(editor, left, right);
        return editor.words(product);
    }
    let left = factor_words(editor, left, fits[0]);
    let right = factor_words(editor, right, fits[1]);
    schoolbook(editor, &left, &right)
}

/// The words of `factor`. Those that its `fit` shows to be zero are constants.
fn factor_words(editor: &mut Editor, factor: Reg, fit: Fit) -> Regs {
    let mut words = editor.words(factor);
    let needed = fit.unsigned_bits().map_or(words.len(), |bits| bits.div_ceil(WORD_BITS) as usize);
    for word in &mut words[needed..] {
        if editor.func.constant(*word).is_none() {
            *word = editor.constant(I64, 0);
        }
    }
    words
}

fn schoolbook(editor: &mut Editor, left: &[Reg], right: &[Reg]) -> Regs {
    let mut product = Regs::from_elem(editor.constant(I64, 0), left.len());
    for (row, &word) in right.iter().enumerate() {
        add_row(editor, &mut product[row..], left, word);
    }
    product
}

/// The words of the full product of two signed numbers.
fn multiply_signed_halves(editor: &mut Editor, [left, right]: [Reg; 2]) -> Regs {
    if editor.ty(left) == I64 {
        return smallvec![editor.mul(left, right), editor.op(Opcode::Smulh, &[left, right])];
    }
    let factors = [left, right].map(|factor| editor.words(factor));
    let count = factors[0].len();
    let zero = editor.constant(I64, 0);
    let [left, right] = factors.clone().map(|mut words| {
        words.resize(2 * count, zero);
        words
    });
    let mut product = schoolbook(editor, &left, &right);
    // Taken as unsigned, a negative factor adds the other one to the high half.
    for (factor, other) in [(&factors[0], &factors[1]), (&factors[1], &factors[0])] {
        let sign = editor.sign(factor[count - 1]);
        let excess: Regs = other.iter().map(|&word| editor.and(word, sign)).collect();
        let high = sum(editor, Opcode::Sub, &product[count..], &excess);
        product[count..].copy_from_slice(&high);
    }
    product
}

/// Each iteration adds the row for the lowest word of `right`, and shifts both factors by a word.
fn multiply_in_a_loop(editor: &mut Editor, left: Reg, right: Reg) -> Reg {
    let ty = editor.ty(left);
    let rows = editor.constant(I32, (ty.bits() / WORD_BITS).into());
    let zero = editor.constant(ty, 0);
    let iteration = |editor: &mut Editor, [product, left, right]: [Reg; 3]| {
        let mut product = editor.words(product);
        let left_words = editor.words(left);
        let factor = editor.low_bits(right, I64);
        add_row(editor, &mut product, &left_words, factor);
        let left = editor.shift(Opcode::Shl, left, WORD_BITS);
        let right = editor.shift(Opcode::Lshr, right, WORD_BITS);
        [editor.join(ty, &product), left, right]
    };
    let [product, _, _] = editor.counted_loop(rows, [zero, left, right], iteration);
    product
}

/// Adds `words` times `factor` to `total`, and drops what does not fit.
fn add_row(editor: &mut Editor, total: &mut [Reg], words: &[Reg], factor: Reg) {
    // The low halves of the products, and then their high halves, which count a word further up.
    for (opcode, start) in [(Opcode::Mul, 0), (Opcode::Umulh, 1)] {
        let total = &mut total[start..];
        let product = |&word: &Reg| multiply_words(editor, opcode, word, factor);
        let row: Regs = words[..total.len()].iter().map(product).collect();
        let sum = sum(editor, Opcode::Add, total, &row);
        total.copy_from_slice(&sum);
    }
}

/// `G_MUL` or `G_UMULH` of two words, which needs no instruction if either is zero.
fn multiply_words(editor: &mut Editor, opcode: Opcode, left: Reg, right: Reg) -> Reg {
    for factor in [left, right] {
        if editor.func.constant(factor) == Some(0) {
            return factor;
        }
    }
    editor.op(opcode, &[left, right])
}

/// The result of a division or a remainder.
pub(super) fn divide(editor: &mut Editor, opcode: Opcode) -> Reg {
    let operands = editor.operands();
    let divide_unsigned = |editor: &mut Editor, opcode, [dividend, divisor]: [Reg; 2]| {
        let [quotient, remainder] = long_division(editor, dividend, divisor);
        if opcode == Opcode::Udiv { quotient } else { remainder }
    };
    if matches!(opcode, Opcode::Udiv | Opcode::Urem) {
        return divide_unsigned(editor, opcode, operands);
    }
    divide_magnitudes(editor, opcode, operands, divide_unsigned)
}

/// `G_SDIV` or `G_SREM`, by a function that does `G_UDIV` or `G_UREM` and may widen the result.
pub(crate) fn divide_magnitudes(
    editor: &mut Editor,
    opcode: Opcode,
    [dividend, divisor]: [Reg; 2],
    divide_unsigned: impl FnOnce(&mut Editor, Opcode, [Reg; 2]) -> Reg,
) -> Reg {
    let dividend_sign = editor.sign(dividend);
    let divisor_sign = editor.sign(divisor);
    let magnitudes =
        [negate_if(editor, dividend, dividend_sign), negate_if(editor, divisor, divisor_sign)];
    let (magnitude, sign) = if opcode == Opcode::Srem {
        (divide_unsigned(editor, Opcode::Urem, magnitudes), dividend_sign)
    } else {
        (divide_unsigned(editor, Opcode::Udiv, magnitudes), editor.xor(dividend_sign, divisor_sign))
    };
    let ty = editor.ty(magnitude);
    let sign = editor.sext(sign, ty);
    negate_if(editor, magnitude, sign)
}

/// Negates `value` if `sign` is all ones, and keeps it if `sign` is zero.
fn negate_if(editor: &mut Editor, value: Reg, sign: Reg) -> Reg {
    let flipped = editor.xor(value, sign);
    editor.sub(flipped, sign)
}

/// The quotient and the remainder, a bit at a time: the dividend leaves at the top of a register
/// while the quotient enters at its bottom.
fn long_division(editor: &mut Editor, dividend: Reg, divisor: Reg) -> [Reg; 2] {
    let ty = editor.ty(dividend);
    let bits = editor.constant(I32, ty.bits().into());
    let zero = editor.constant(ty, 0);
    editor.counted_loop(bits, [dividend, zero], |editor, [digits, remainder]| {
        let [digits, digit] = editor.with_flag(Opcode::Uaddo, &[digits, digits]);
        // The remainder is no more than the bits that have left, so doubling it cannot overflow.
        let [remainder, _] = editor.with_flag(Opcode::Uadde, &[remainder, remainder, digit]);
        let fits = editor.icmp(IntPredicate::Uge, remainder, divisor);
        let reduced = editor.sub(remainder, divisor);
        let bit = editor.zext(fits, ty);
        [editor.or(digits, bit), editor.select(fits, reduced, remainder)]
    })
}
