//! Does an operation on a multiword integer word by word. Lists of words start with the lowest.
//!
//! The code for each operation is linear in the width: what would take more becomes a loop.

mod carry;
mod multiply;
mod shift;

use legato_mir::opcode::Operand;
use legato_mir::{Imm, Inst, IntPredicate, Opcode, Reg, Regs, Type};

pub(super) use multiply::divide_magnitudes;

use super::piecewise::{Conversion, piecewise};
use crate::Editor;
use crate::types::{I64, WORD_BITS};

/// Replaces `inst` by operations on words.
pub(super) fn narrow(editor: &mut Editor, inst: Inst) {
    use Opcode::*;
    let opcode = editor.func[inst].opcode;
    match opcode {
        Phi | Freeze | Select => piecewise(editor, inst, |operand, _| {
            (operand == Operand::T0).then_some(Conversion::Words)
        }),
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube => {
            carry::with_flag(editor, inst)
        }
        _ => {
            let [ty, _] = editor.func.types(inst);
            let result = result_of(editor, opcode, ty);
            editor.finish(&[result]);
        }
    }
}

/// Builds the one result of an operation on `ty`.
fn result_of(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    use Opcode::*;
    let words = match opcode {
        Icmp => return carry::compare(editor, editor.imm().int_predicate()),
        Sdiv | Udiv | Srem | Urem => return multiply::divide(editor, opcode),
        Ctpop | Ctlz | CtlzZeroUndef | Cttz | CttzZeroUndef => {
            let [words] = operand_words(editor);
            let count = count_bits(editor, opcode, words);
            return editor.zext(count, ty);
        }
        Mul => multiply::multiply(editor),
        Shl | Lshr | Ashr => shift::shift(editor, opcode),
        Add | Sub => {
            let [left, right] = operand_words(editor);
            carry::sum(editor, opcode, &left, &right)
        }
        And | Or | Xor => {
            let [left, right] = operand_words(editor);
            bitwise_words(editor, opcode, &left, &right)
        }
        SextInreg => {
            let [words] = operand_words(editor);
            sign_extend_in_register(editor, words, editor.imm().int() as u32)
        }
        Bswap | Bitreverse => {
            let [words] = operand_words(editor);
            words.iter().rev().map(|&word| editor.op(opcode, &[word])).collect()
        }
        _ => unreachable!("no rule narrows {}", opcode.name()),
    };
    editor.join(ty, &words)
}

/// The words of each operand.
#[track_caller]
fn operand_words<const N: usize>(editor: &mut Editor) -> [Regs; N] {
    editor.operands().map(|value| editor.words(value))
}

/// `G_AND`, `G_OR` or `G_XOR` of each pair of words.
fn bitwise_words(editor: &mut Editor, opcode: Opcode, left: &[Reg], right: &[Reg]) -> Regs {
    left.iter().zip(right).map(|(&left, &right)| bitwise(editor, opcode, left, right)).collect()
}

/// `G_AND`, `G_OR` or `G_XOR` of two words. Most words of a wide constant are all zeros or all ones,
/// and need no instruction.
fn bitwise(editor: &mut Editor, opcode: Opcode, left: Reg, right: Reg) -> Reg {
    for (value, constant) in [(left, right), (right, left)] {
        match (opcode, editor.func.constant(constant)) {
            (Opcode::And, Some(-1)) | (Opcode::Or | Opcode::Xor, Some(0)) => return value,
            (Opcode::And, Some(0)) | (Opcode::Or, Some(-1)) => return constant,
            _ => {}
        }
    }
    editor.op(opcode, &[left, right])
}

/// Sign-extends the low `bits` of `words` through all of them.
fn sign_extend_in_register(editor: &mut Editor, mut words: Regs, bits: u32) -> Regs {
    let top = ((bits - 1) / WORD_BITS) as usize;
    if !bits.is_multiple_of(WORD_BITS) {
        let kept = Imm::Int((bits % WORD_BITS).into());
        words[top] = editor.value(Opcode::SextInreg, I64, &[words[top]], kept);
    }
    let sign = editor.sign(words[top]);
    words[top + 1..].fill(sign);
    words
}

/// The number of ones, leading zeros or trailing zeros in `words`, as a word.
fn count_bits(editor: &mut Editor, opcode: Opcode, mut words: Regs) -> Reg {
    if opcode == Opcode::Ctpop {
        let counts: Regs = words.iter().map(|&word| editor.op(opcode, &[word])).collect();
        return counts[1..].iter().fold(counts[0], |sum, &count| editor.add(sum, count));
    }
    let in_word = match opcode {
        Opcode::Ctlz | Opcode::CtlzZeroUndef => Opcode::CtlzZeroUndef,
        _ => {
            words.reverse();
            Opcode::CttzZeroUndef
        }
    };
    // The words now run from the farthest to the one where counting starts.
    let mut count = editor.op(opcode, &[words[0]]);
    for &word in &words[1..] {
        let is_zero = editor.icmp_constant(IntPredicate::Eq, word, 0);
        let beyond = editor.op_constant(Opcode::Add, count, WORD_BITS.into());
        let within = editor.op(in_word, &[word]);
        count = editor.select(is_zero, beyond, within);
    }
    count
}
