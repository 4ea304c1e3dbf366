//! Wide products and quotients.

use legato_mir::{IntPredicate, Opcode, Reg, Regs};
use smallvec::smallvec;

use super::carry::sum;
use crate::Editor;
use crate::types::{I32, I64, I128, WORD_BITS};

/// A product of more words than this is a loop over its rows.
const UNROLLED_WORDS: usize = 8;

/// The words of a `G_MUL`, by schoolbook multiplication: a row for each word of the right operand.
pub(super) fn multiply(editor: &mut Editor) -> Regs {
    let [left, right] = editor.operands();
    let ty = editor.ty(left);
    if ty == I128
        && let Some(left) = signed_word(editor, left)
        && let Some(right) = signed_word(editor, right)
    {
        let left = editor.sext(left, I64);
        let right = editor.sext(right, I64);
        let low = editor.mul(left, right);
        let high = editor.op(Opcode::Smulh, &[left, right]);
        return smallvec![low, high];
    }
    let count = (ty.bits() / WORD_BITS) as usize;
    if count > UNROLLED_WORDS {
        let product = multiply_in_a_loop(editor, left, right);
        return editor.words(product);
    }
    let left = editor.words(left);
    let right = editor.words(right);
    let mut product = Regs::from_elem(editor.constant(I64, 0), count);
    for (row, &word) in right.iter().enumerate() {
        add_row(editor, &mut product[row..], &left, word);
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

/// The integer of at most a word that `value` is the sign extension of.
fn signed_word(editor: &Editor, value: Reg) -> Option<Reg> {
    let extension = editor.func.def_if(value, Opcode::Sext)?;
    let source = editor.func.uses(extension)[0];
    (editor.ty(source).bits() <= WORD_BITS).then_some(source)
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

/// The result of a division or a remainder. The signed ones divide the magnitudes.
pub(super) fn divide(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [dividend, divisor] = editor.operands();
    if matches!(opcode, Opcode::Udiv | Opcode::Urem) {
        let [quotient, remainder] = long_division(editor, dividend, divisor);
        return if opcode == Opcode::Udiv { quotient } else { remainder };
    }
    let dividend_sign = editor.sign(dividend);
    let divisor_sign = editor.sign(divisor);
    let dividend = negate_if(editor, dividend, dividend_sign);
    let divisor = negate_if(editor, divisor, divisor_sign);
    let [quotient, remainder] = long_division(editor, dividend, divisor);
    if opcode == Opcode::Srem {
        return negate_if(editor, remainder, dividend_sign);
    }
    let quotient_sign = editor.xor(dividend_sign, divisor_sign);
    negate_if(editor, quotient, quotient_sign)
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
