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

pub(super) fn branch(s: &mut Selector, inst: Inst) {
    let (word, tested) = match condition::test(s, s.func.uses(inst)[0]) {
        Test::Flags(condition) => (condition.branch(), ABSENT),
        Test::Zero { value, ty, is_zero } => (branch_on_zero(ty, is_zero), s.input(value)),
        Test::Bit { value, bit, is_zero } => (branch_on_bit(bit, is_zero), s.input(value)),
    };
    s.emit(inst::Inst::Branch { word, tested });
}

pub(super) fn jump(s: &mut Selector, inst: Inst) {
    match (s.func[inst].opcode, s.func.uses(inst)) {
        (Opcode::BrJumpTable, &[index]) => {
            let index = s.input(index);
            s.emit(inst::Inst::JumpTable { index });
        }
        (_, &[address]) => s.op(Jump::Br.word(), ABSENT, address),
        (Opcode::DebugTrap, _) => s.emit(inst::Inst::Barrier(System::BrkResumable.word())),
        _ => s.emit(inst::Inst::Barrier(System::Brk.word())),
    }
}

pub(super) fn strip_signature(s: &mut Selector, inst: Inst) {
    let [result, signed] = s.func.regs(inst);
    let from = s.input(signed);
    let to = s.output(result);
    s.emit(inst::Inst::StripSignature { to, from });
}

pub(super) fn set_if(s: &mut Selector, to: Register, condition: Condition) {
    s.op(Choice::Csinc.when(Type::I32, condition.inverse()), to, (ZR, ZR));
}

/// The lowest bit of `reg` as 0 or 1.
pub(super) fn flag(s: &mut Selector, reg: Reg, to: Register) {
    let condition = condition::flags(s, reg);
    set_if(s, to, condition);
}

/// Extends one bit that comparisons give.
pub(super) fn extend_flag(s: &mut Selector, to: Register, ty: Type, of: Extension) -> Option<()> {
    (of.bits == 1 && condition::is_comparison(s, of.source)).then(|| {
        let condition = condition::flags(s, of.source);
        let choice = if of.is_signed { Choice::Csinv } else { Choice::Csinc };
        s.op(choice.when(ty, condition.inverse()), to, (ZR, ZR));
    })
}

/// `reg` as what a conditional instruction makes of another value, or of zero.
fn variant(s: &Selector, reg: Reg) -> Option<(Choice, Option<Reg>)> {
    let incremented = || {
        let [value, step] = s.fold(reg, Opcode::Add).or_else(|| s.fold(reg, Opcode::PtrAdd))?;
        (s.func.constant(step)? == 1).then_some((Choice::Csinc, Some(value)))
    };
    match s.func.constant(reg) {
        Some(1) => Some((Choice::Csinc, None)),
        Some(-1) => Some((Choice::Csinv, None)),
        Some(_) => None,
        None => incremented()
            .or_else(|| Some((Choice::Csinv, Some(s.inverted(reg)?))))
            .or_else(|| Some((Choice::Csneg, Some(s.negated(reg)?)))),
    }
}

/// Selects in a row that have the same condition share the flags.
pub(super) fn choose(s: &mut Selector, last: Inst) {
    let (func, flag) = (s.func, s.func.uses(last)[0]);
    let is_alike = |inst| func[inst].opcode == Opcode::Select && func.uses(inst)[0] == flag;
    let earlier: SmallVec<[Inst; 4]> =
        std::iter::from_fn(|| s.absorb_previous_if(is_alike)).collect();
    if earlier.is_empty() && keep_by_sign(s, last).is_some() {
        return;
    }
    let condition = condition::flags(s, flag);
    for inst in earlier.into_iter().rev().chain([last]) {
        choose_by(s, inst, condition);
        s.settle();
    }
}

/// A value or zero, by the sign of another.
fn keep_by_sign(s: &mut Selector, inst: Inst) -> Option<()> {
    let [result, flag, yes, no] = s.func.regs(inst);
    let compare = s.func.def_if(flag, Opcode::Icmp)?;
    let ([_, signed, bound], ty) = (s.func.regs(compare), s.func.ty(result));
    let keeps_positive = match (s.func[compare].imm.int_predicate(), s.func.constant(bound)?) {
        _ if s.func.constant(no)? != 0 || s.func.ty(signed) != ty => return None,
        (IntPredicate::Slt, 0) => false,
        (IntPredicate::Sgt, -1) => true,
        (IntPredicate::Sgt, 0) if yes == signed => true,
        _ => return None,
    };
    let to = s.output(result);
    s.op(Logical::And.shifted(ty, keeps_positive, Shift::Asr, ty.bits() - 1), to, (yes, signed));
    Some(())
}

fn choose_by(s: &mut Selector, inst: Inst, condition: Condition) {
    let [result, _, yes, no] = s.func.regs(inst);
    let (to, ty) = (s.output(result), s.func.ty(result));
    if ty.is_float() {
        return s.op(choose_float(ty, condition), to, (yes, no));
    }
    for (condition, kept, other) in [(condition, yes, no), (condition.inverse(), no, yes)] {
        let step = s.func.constant(other).zip(s.func.constant(kept));
        if step.is_some_and(|(other, kept)| other.wrapping_sub(kept) == 1) {
            let kept = OrZero(kept).register(s);
            return s.op(Choice::Csinc.when(ty, condition), to, (kept, kept));
        }
        if let Some((choice, base)) = variant(s, other) {
            let base = base.map_or(ZR, |base| s.input(base));
            return s.op(choice.when(ty, condition), to, (OrZero(kept), base));
        }
    }
    s.op(Choice::Csel.when(ty, condition), to, (OrZero(yes), OrZero(no)));
}
