//! Wide sums, differences and comparisons: chains of carries.
//!
//! Nothing comes between the links of a chain, so a target can keep the carry in its flags.

use legato_mir::Opcode::{self, *};
use legato_mir::{Inst, IntPredicate, Reg, Regs};

use super::bitwise;
use crate::Editor;

/// The words of a sum or a difference, and the flag of the top word's operation, `last`.
fn chain(
    editor: &mut Editor,
    last: Opcode,
    left: &[Reg],
    right: &[Reg],
    mut carry: Option<Reg>,
) -> (Regs, Reg) {
    let [first, middle] =
        if matches!(last, Uadde | Sadde) { [Uaddo, Uadde] } else { [Usubo, Usube] };
    let mut words = Regs::new();
    for (index, (&left_word, &right_word)) in left.iter().zip(right).enumerate() {
        let [word, flag] = match carry {
            None => editor.with_flag(first, &[left_word, right_word]),
            Some(carry) if index + 1 < left.len() => {
                editor.with_flag(middle, &[left_word, right_word, carry])
            }
            Some(carry) => editor.with_flag(last, &[left_word, right_word, carry]),
        };
        words.push(word);
        carry = Some(flag);
    }
    (words, carry.expect("there are words"))
}

/// `G_ADD` or `G_SUB` on any number of words.
pub(super) fn sum(editor: &mut Editor, opcode: Opcode, left: &[Reg], right: &[Reg]) -> Regs {
    let is_zero = |&word: &Reg| editor.func.constant(word) == Some(0);
    if opcode == Add && left.iter().all(is_zero) {
        return right.into();
    }
    let zeros = right.iter().take_while(|word| is_zero(word)).count();
    let mut words = Regs::from_slice(&left[..zeros]);
    match (&left[zeros..], &right[zeros..]) {
        ([], _) => {}
        (&[left], &[right]) => words.push(editor.op(opcode, &[left, right])),
        (left, right) => words
            .extend(chain(editor, if opcode == Add { Uadde } else { Usube }, left, right, None).0),
    }
    words
}

pub(super) fn with_flag(editor: &mut Editor, inst: Inst) {
    let last = match editor.func[inst].opcode {
        Uaddo => Uadde,
        Usubo => Usube,
        Saddo => Sadde,
        Ssubo => Ssube,
        opcode => opcode,
    };
    let uses = Regs::from_slice(editor.func.uses(inst));
    let [left, right] = [uses[0], uses[1]].map(|value| editor.words(value));
    let (words, flag) = chain(editor, last, &left, &right, uses.get(2).copied());
    let ty = editor.ty(uses[0]);
    let value = editor.join(ty, &words);
    editor.finish(&[value, flag]);
}

pub(super) fn compare(editor: &mut Editor, predicate: IntPredicate) {
    use IntPredicate::*;
    let [mut left, mut right] = editor.operands().map(|value| editor.words(value));
    let top = left.len() - 1;
    let result = if predicate.is_equality() {
        let differences: Regs =
            (0..=top).map(|index| bitwise(editor, Xor, left[index], right[index])).collect();
        let any = differences[1..]
            .iter()
            .fold(differences[0], |any, &word| bitwise(editor, Or, any, word));
        editor.icmp_constant(predicate, any, 0)
    } else {
        if matches!(predicate, Ugt | Ule | Sgt | Sle) {
            std::mem::swap(&mut left, &mut right);
        }
        let holds_if_less = matches!(predicate, Ult | Ugt | Slt | Sgt);
        if right[..top].iter().all(|&word| editor.func.constant(word) == Some(0)) {
            let less = if predicate.is_signed() { Slt } else { Ult };
            editor.icmp(if holds_if_less { less } else { less.inverse() }, left[top], right[top])
        } else {
            if predicate.is_signed() {
                [left[top], right[top]] =
                    [left[top], right[top]].map(|word| editor.op_constant(Xor, word, i64::MIN));
            }
            let (_, is_less) = chain(editor, Usube, &left, &right, None);
            if holds_if_less { is_less } else { editor.not(is_less) }
        }
    };
    editor.finish(&[result]);
}
