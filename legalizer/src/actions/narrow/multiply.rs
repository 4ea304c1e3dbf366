//! Wide products and quotients.

use legato_mir::{IntPredicate, Opcode, Reg, Regs};
use smallvec::smallvec;

use super::carry::sum;
use crate::Editor;
use crate::types::{I32, I64, I128, WORD_BITS};

/// A product of more words than this is a loop over its rows.
const UNROLLED_WORDS: usize = 8;

pub(super) fn multiply(editor: &mut Editor) -> Regs {
    let [left, right] = editor.operands();
    let ty = editor.ty(left);
    if let (I128, Some(left), Some(right)) =
        (ty, signed_word(editor, left), signed_word(editor, right))
    {
        let [left, right] = [left, right].map(|word| editor.sext(word, I64));
        return smallvec![editor.mul(left, right), editor.op(Opcode::Smulh, &[left, right])];
    }
    let count = (ty.bits() / WORD_BITS) as usize;
    if count <= UNROLLED_WORDS {
        let [left, right] = [left, right].map(|value| editor.words(value));
        let mut product = Regs::from_elem(editor.constant(I64, 0), count);
        for (row, &word) in right.iter().enumerate() {
            add_row(editor, &mut product[row..], &left, word);
        }
        return product;
    }
    let (rows, zero) = (editor.constant(I32, count as i64), editor.constant(ty, 0));
    let [product, ..] =
        editor.repeat(rows, [zero, left, right], |editor, [product, left, right]| {
            let (mut product, words) = (editor.words(product), editor.words(left));
            let word = editor.low_bits(right, I64);
            add_row(editor, &mut product, &words, word);
            let [left, right] = [(Opcode::Shl, left), (Opcode::Lshr, right)]
                .map(|(shift, value)| editor.shift(shift, value, WORD_BITS));
            [editor.join(ty, &product), left, right]
        });
    editor.words(product)
}

/// The integer of at most a word that `value` is the sign extension of.
fn signed_word(editor: &Editor, value: Reg) -> Option<Reg> {
    let func = &*editor.func;
    let extended = func.def_if(value, Opcode::Sext).map(|extend| func.uses(extend)[0]);
    extended.filter(|&source| func.ty(source).bits() <= WORD_BITS)
}

/// Adds `words` times `factor` to `total`, as far as that reaches.
fn add_row(editor: &mut Editor, total: &mut [Reg], words: &[Reg], factor: Reg) {
    for (opcode, start) in [(Opcode::Mul, 0), (Opcode::Umulh, 1)] {
        let total = &mut total[start..];
        let product = |&word: &Reg| {
            let zero =
                [word, factor].into_iter().find(|&value| editor.func.constant(value) == Some(0));
            zero.unwrap_or_else(|| editor.op(opcode, &[word, factor]))
        };
        let row: Regs = words[..total.len()].iter().map(product).collect();
        let sum = sum(editor, Opcode::Add, total, &row);
        total.copy_from_slice(&sum);
    }
}

pub(super) fn divide(editor: &mut Editor, opcode: Opcode) {
    let [dividend, divisor] = editor.operands();
    let result = match opcode {
        Opcode::Udiv => long_division(editor, dividend, divisor)[0],
        Opcode::Urem => long_division(editor, dividend, divisor)[1],
        _ => {
            let signs = [dividend, divisor].map(|value| editor.sign(value));
            let dividend = negate_if(editor, dividend, signs[0]);
            let divisor = negate_if(editor, divisor, signs[1]);
            let [quotient, remainder] = long_division(editor, dividend, divisor);
            if opcode == Opcode::Srem {
                negate_if(editor, remainder, signs[0])
            } else {
                let sign = editor.xor(signs[0], signs[1]);
                negate_if(editor, quotient, sign)
            }
        }
    };
    editor.finish(&[result]);
}

fn negate_if(editor: &mut Editor, value: Reg, sign: Reg) -> Reg {
    let flipped = editor.xor(value, sign);
    editor.sub(flipped, sign)
}

/// The quotient and the remainder, a bit at a time: the dividend leaves at the top of a register
/// while the quotient enters at its bottom.
fn long_division(editor: &mut Editor, dividend: Reg, divisor: Reg) -> [Reg; 2] {
    let ty = editor.ty(dividend);
    let (bits, zero) = (editor.constant(I32, ty.bits().into()), editor.constant(ty, 0));
    editor.repeat(bits, [dividend, zero], |editor, [digits, remainder]| {
        let [digits, digit] = editor.with_flag(Opcode::Uaddo, &[digits, digits]);
        // The remainder is no more than the bits that have left, so doubling it cannot overflow.
        let [remainder, _] = editor.with_flag(Opcode::Uadde, &[remainder, remainder, digit]);
        let fits = editor.icmp(IntPredicate::Uge, remainder, divisor);
        let (reduced, bit) = (editor.sub(remainder, divisor), editor.zext(fits, ty));
        [editor.or(digits, bit), editor.select(fits, reduced, remainder)]
    })
}
