//! What conditions decide: branches, selects and flags as numbers.

use legato_isel::Register;
use legato_mir::{Inst, IntPredicate, Opcode, Reg, Type};
use smallvec::SmallVec;

use super::Selector;
use super::build::{Build, OrZero, Source};
use super::condition::{self, Test};
use super::field::Extension;
use crate::encode::{
    Choice, Condition, Jump, Logical, Shift, System, branch_on_bit, branch_on_zero, choose_float,
};
use crate::inst::{self, ABSENT, ZR};

pub(super) fn branch(selector: &mut Selector, inst: Inst) {
    let (word, tested) = match condition::test(selector, selector.func.uses(inst)[0]) {
        Test::Flags(condition) => (condition.branch(), ABSENT),
        Test::Zero { value, ty, is_zero } => (branch_on_zero(ty, is_zero), selector.input(value)),
        Test::Bit { value, bit, is_zero } => (branch_on_bit(bit, is_zero), selector.input(value)),
    };
    selector.emit(inst::Inst::Branch { word, tested });
}

pub(super) fn jump(selector: &mut Selector, inst: Inst) {
    match (selector.func[inst].opcode, selector.func.uses(inst)) {
        (Opcode::BrJumpTable, &[index]) => {
            let index = selector.input(index);
            selector.emit(inst::Inst::JumpTable { index });
        }
        (_, &[address]) => selector.op(Jump::Br.word(), ABSENT, address),
        (Opcode::DebugTrap, _) => selector.emit(inst::Inst::Barrier(System::BrkResumable.word())),
        _ => selector.emit(inst::Inst::Barrier(System::Brk.word())),
    }
}

pub(super) fn strip_signature(selector: &mut Selector, inst: Inst) {
    let [result, signed] = selector.func.regs(inst);
    let from = selector.input(signed);
    let to = selector.output(result);
    selector.emit(inst::Inst::StripSignature { to, from });
}

pub(super) fn set_if(selector: &mut Selector, to: Register, condition: Condition) {
    selector.op(Choice::Csinc.when(Type::I32, condition.inverse()), to, (ZR, ZR));
}

/// The lowest bit of `reg` as 0 or 1.
pub(super) fn flag(selector: &mut Selector, reg: Reg, to: Register) {
    let condition = condition::flags(selector, reg);
    set_if(selector, to, condition);
}

/// Extends one bit that comparisons give.
pub(super) fn extend_flag(
    selector: &mut Selector,
    to: Register,
    ty: Type,
    of: Extension,
) -> Option<()> {
    if of.bits != 1 || !condition::is_comparison(selector, of.source) {
        return None;
    }
    let condition = condition::flags(selector, of.source);
    let choice = if of.is_signed { Choice::Csinv } else { Choice::Csinc };
    selector.op(choice.when(ty, condition.inverse()), to, (ZR, ZR));
    Some(())
}

/// `reg` as what a conditional instruction makes of another value, or of zero.
fn conditional_form(selector: &Selector, reg: Reg) -> Option<(Choice, Option<Reg>)> {
    let incremented = || {
        let [value, step] =
            selector.fold(reg, Opcode::Add).or_else(|| selector.fold(reg, Opcode::PtrAdd))?;
        (selector.func.constant(step)? == 1).then_some((Choice::Csinc, Some(value)))
    };
    match selector.func.constant(reg) {
        Some(1) => Some((Choice::Csinc, None)),
        Some(-1) => Some((Choice::Csinv, None)),
        Some(_) => None,
        None => incremented()
            .or_else(|| Some((Choice::Csinv, Some(selector.inverted(reg)?))))
            .or_else(|| Some((Choice::Csneg, Some(selector.negated(reg)?)))),
    }
}

/// Selects in a row that have the same condition share the flags.
pub(super) fn choose(selector: &mut Selector, last: Inst) {
    let func = selector.func;
    let flag = selector.func.uses(last)[0];
    let is_alike = |inst| func[inst].opcode == Opcode::Select && func.uses(inst)[0] == flag;
    let earlier: SmallVec<[Inst; 4]> =
        std::iter::from_fn(|| selector.absorb_previous_if(is_alike)).collect();
    if earlier.is_empty() && keep_by_sign(selector, last).is_some() {
        return;
    }
    let condition = condition::flags(selector, flag);
    for inst in earlier.into_iter().rev().chain([last]) {
        choose_by(selector, inst, condition);
        selector.settle();
    }
}

/// A value or zero, by the sign of another.
fn keep_by_sign(selector: &mut Selector, inst: Inst) -> Option<()> {
    let [result, flag, yes, no] = selector.func.regs(inst);
    let compare = selector.func.def_if(flag, Opcode::Icmp)?;
    let [_, signed, bound] = selector.func.regs(compare);
    let ty = selector.func.ty(result);
    let keeps_positive =
        match (selector.func[compare].imm.int_predicate(), selector.func.constant(bound)?) {
            _ if selector.func.constant(no)? != 0 || selector.func.ty(signed) != ty => return None,
            (IntPredicate::Slt, 0) => false,
            (IntPredicate::Sgt, -1) => true,
            (IntPredicate::Sgt, 0) if yes == signed => true,
            _ => return None,
        };
    let to = selector.output(result);
    selector.op(
        Logical::And.shifted(ty, keeps_positive, Shift::Asr, ty.bits() - 1),
        to,
        (yes, signed),
    );
    Some(())
}

fn choose_by(selector: &mut Selector, inst: Inst, condition: Condition) {
    let [result, _, yes, no] = selector.func.regs(inst);
    let to = selector.output(result);
    let ty = selector.func.ty(result);
    if ty.is_float() {
        selector.op(choose_float(ty, condition), to, (yes, no));
        return;
    }
    for (condition, kept, other) in [(condition, yes, no), (condition.inverse(), no, yes)] {
        let step = selector.func.constant(other).zip(selector.func.constant(kept));
        if step.is_some_and(|(other, kept)| other.wrapping_sub(kept) == 1) {
            let kept = OrZero(kept).register(selector);
            selector.op(Choice::Csinc.when(ty, condition), to, (kept, kept));
            return;
        }
        if let Some((choice, base)) = conditional_form(selector, other) {
            let base = base.map_or(ZR, |base| selector.input(base));
            selector.op(choice.when(ty, condition), to, (OrZero(kept), base));
            return;
        }
    }
    selector.op(Choice::Csel.when(ty, condition), to, (OrZero(yes), OrZero(no)));
}
