//! Does an operation on an integer of several words word by word.
//!
//! The code for each is in proportion to the width: what would take more becomes a loop.

mod carry;
mod multiply;
mod shift;

use legato_mir::opcode::Operand;
use legato_mir::{Imm, Inst, IntPredicate, Opcode, Reg, Regs};

use super::piecewise::{Conversion, piecewise};
use crate::Editor;
use crate::types::{I64, WORD_BITS};

pub(super) fn narrow(editor: &mut Editor, inst: Inst) {
    use Opcode::*;
    let (opcode, [ty, _]) = (editor.func[inst].opcode, editor.func.types(inst));
    let words = match opcode {
        Phi | Freeze | Select => {
            return piecewise(editor, inst, |operand, _| {
                (operand == Operand::T0).then_some(Conversion::Words)
            });
        }
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube => {
            return carry::with_flag(editor, inst);
        }
        Icmp => return carry::compare(editor, editor.func[inst].imm.int_predicate()),
        Sdiv | Udiv | Srem | Urem => return multiply::divide(editor, opcode),
        Mul => multiply::multiply(editor),
        Shl | Lshr | Ashr => shift::shift(editor, opcode),
        Add | Sub | And | Or | Xor => {
            let [left, right] = editor.operands().map(|value| editor.words(value));
            match opcode {
                Add | Sub => carry::sum(editor, opcode, &left, &right),
                _ => left
                    .iter()
                    .zip(&right)
                    .map(|(&left, &right)| bitwise(editor, opcode, left, right))
                    .collect(),
            }
        }
        _ => {
            let [words] = editor.operands().map(|value| editor.words(value));
            match opcode {
                SextInreg => extend_sign(editor, words, editor.func[inst].imm.int() as u32),
                Bswap | Bitreverse => {
                    words.iter().rev().map(|&word| editor.op(opcode, &[word])).collect()
                }
                _ => {
                    let count = count_bits(editor, opcode, words);
                    let result = editor.zext(count, ty);
                    return editor.finish(&[result]);
                }
            }
        }
    };
    let result = editor.join(ty, &words);
    editor.finish(&[result]);
}

/// Most words of a wide constant are all zeros or all ones, and need no instruction.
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

fn extend_sign(editor: &mut Editor, mut words: Regs, bits: u32) -> Regs {
    let top = ((bits - 1) / WORD_BITS) as usize;
    if !bits.is_multiple_of(WORD_BITS) {
        let kept = Imm::Int((bits % WORD_BITS).into());
        words[top] = editor.value(Opcode::SextInreg, I64, &[words[top]], kept);
    }
    let sign = editor.sign(words[top]);
    words[top + 1..].fill(sign);
    words
}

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
