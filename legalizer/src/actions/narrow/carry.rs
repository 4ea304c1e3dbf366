//! Wide sums, differences and comparisons: chains of carries.
//!
//! Nothing comes between the links of a chain, so a target can keep the carry in its flags.

use legato_mir::Opcode::{self, *};
use legato_mir::{Inst, IntPredicate, Reg, Regs};

use super::{bitwise, bitwise_words, operand_words};
use crate::Editor;

/// The words of a sum or a difference, and the flag of the top word's operation, `last`.
fn carry_chain(
    editor: &mut Editor,
    last: Opcode,
    left: &[Reg],
    right: &[Reg],
    mut carry: Option<Reg>,
) -> (Regs, Reg) {
    let is_sum = matches!(last, Uadde | Sadde);
    let first = if is_sum { Uaddo } else { Usubo };
    let middle = if is_sum { Uadde } else { Usube };
    let mut words = Regs::new();
    for (index, (&left_word, &right_word)) in left.iter().zip(right).enumerate() {
        let opcode = if index + 1 < left.len() { middle } else { last };
        let [word, flag] = match carry {
            None => editor.with_flag(first, &[left_word, right_word]),
            Some(carry) => editor.with_flag(opcode, &[left_word, right_word, carry]),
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
    // Low words of zero on the right change nothing, and carry nothing.
    let zeros = right.iter().take_while(|word| is_zero(word)).count();
    let mut words = Regs::from_slice(&left[..zeros]);
    match (&left[zeros..], &right[zeros..]) {
        ([], _) => {}
        (&[left], &[right]) => words.push(editor.op(opcode, &[left, right])),
        (left, right) => {
            let last = if opcode == Add { Uadde } else { Usube };
            let (high_words, _) = carry_chain(editor, last, left, right, None);
            words.extend(high_words);
        }
    }
    words
}

/// Replaces a sum or a difference that also gives a carry or an overflow flag.
pub(super) fn with_flag(editor: &mut Editor, inst: Inst) {
    let last = match editor.func[inst].opcode {
        Uaddo => Uadde,
        Usubo => Usube,
        Saddo => Sadde,
        Ssubo => Ssube,
        opcode => opcode,
    };
    let uses = Regs::from_slice(editor.func.uses(inst));
    let left = editor.words(uses[0]);
    let right = editor.words(uses[1]);
    let carry_in = uses.get(2).copied();
    let (words, flag) = carry_chain(editor, last, &left, &right, carry_in);
    let ty = editor.ty(uses[0]);
    let value = editor.join(ty, &words);
    editor.finish(&[value, flag]);
}

/// The result of a `G_ICMP`.
pub(super) fn compare(editor: &mut Editor, predicate: IntPredicate) -> Reg {
    let [left, right] = operand_words(editor);
    if predicate.is_equality() {
        compare_for_equality(editor, predicate, &left, &right)
    } else {
        compare_for_order(editor, predicate, left, right)
    }
}

/// Two values are equal if no word has a bit that differs.
fn compare_for_equality(
    editor: &mut Editor,
    predicate: IntPredicate,
    left: &[Reg],
    right: &[Reg],
) -> Reg {
    let differences = bitwise_words(editor, Xor, left, right);
    let mut any_difference = differences[0];
    for &difference in &differences[1..] {
        any_difference = bitwise(editor, Or, any_difference, difference);
    }
    editor.icmp_constant(predicate, any_difference, 0)
}

/// Every order is "less than" or its inverse, perhaps of swapped operands. That is the borrow of a
/// subtraction.
fn compare_for_order(
    editor: &mut Editor,
    predicate: IntPredicate,
    mut left: Regs,
    mut right: Regs,
) -> Reg {
    use IntPredicate::*;
    if matches!(predicate, Ugt | Ule | Sgt | Sle) {
        std::mem::swap(&mut left, &mut right);
    }
    let holds_if_less = matches!(predicate, Ult | Ugt | Slt | Sgt);
    let top = left.len() - 1;
    if right[..top].iter().all(|&word| editor.func.constant(word) == Some(0)) {
        // The low words cannot borrow, so the top ones decide.
        let less = if predicate.is_signed() { Slt } else { Ult };
        let predicate = if holds_if_less { less } else { less.inverse() };
        return editor.icmp(predicate, left[top], right[top]);
    }
    if predicate.is_signed() {
        // Flipping the sign bits turns the signed order into the unsigned one.
        left[top] = editor.op_constant(Xor, left[top], i64::MIN);
        right[top] = editor.op_constant(Xor, right[top], i64::MIN);
    }
    let (_, is_less) = carry_chain(editor, Usube, &left, &right, None);
    if holds_if_less { is_less } else { editor.not(is_less) }
}
