//! What the facts allow at one instruction.

use legato_mir::Opcode::*;
use legato_mir::{Builder, Function, Imm, Inst, IntPredicate, Reg, Type};

use super::facts::{Comparison, Facts, unchecked, width};
use super::range::Order;
use crate::Steps;
use crate::combine::low_mask;

/// Gives the result of `inst` its range, and rewrites `inst` if that is possible.
#[inline]
pub(super) fn visit(func: &mut Function, facts: &mut Facts, steps: &mut Steps, inst: Inst) {
    let opcode = func[inst].opcode;
    // The range of a constant is found when it is asked for.
    if opcode == Constant || opcode == Br {
        return;
    }
    if opcode.is_rematerializable() {
        if let Some(range) = facts.evaluate(func, inst) {
            facts.define(func.defs(inst)[0], range);
        }
        return;
    }
    if opcode != Phi {
        use_constants(func, facts, steps, inst);
    }
    let Some(&result) = func.defs(inst).first() else { return };
    if width(func.ty(result)).is_none() {
        return;
    }
    let range = if opcode == Phi { facts.known(result) } else { facts.evaluate(func, inst) };
    if let Some(range) = range {
        facts.define(result, range);
    }
    let first_made = func.inst_count();
    if let Some(value) = range.and_then(|range| range.constant())
        && func.defs(inst).len() == 1
        && !func.has_side_effects(inst)
    {
        let mut builder = Builder::before(func, inst);
        if opcode == Phi {
            builder.cursor =
                builder.func.start_of(builder.func.block_of(inst).expect("it is not erased"));
        }
        builder.inst(Constant, &[result], &[], Imm::Int(value));
        steps.replaced(func, inst, "ranges (only one value is possible)", first_made);
        func.erase(inst);
    } else if let Some(reason) = weaken(func, facts, inst) {
        steps.replaced(func, inst, reason, first_made);
        func.erase(inst);
    }
}

/// Makes `inst` read a constant in place of each operand that can have only one value here.
#[inline]
fn use_constants(func: &mut Function, facts: &Facts, steps: &mut Steps, inst: Inst) {
    let is_test = matches!(func[inst].opcode, BrCond | Select);
    let count = if func[inst].opcode == Switch { 1 } else { func.uses(inst).len() };
    for index in 0..count {
        let used = func.uses(inst)[index];
        let ty = func.ty(used);
        let value = if is_test && index == 0 && ty == Type::I1 {
            facts.truth(func, used, inst).map(i64::from)
        } else {
            facts.known(used).and_then(|range| range.constant())
        };
        // A pointer that equals another number still points into its own object.
        if let Some(value) = value.filter(|&value| ty != Type::P0 || value == 0)
            && func.constant(used).is_none()
        {
            let constant = Builder::before(func, inst).constant(ty, value);
            func.set_use(inst, index, constant);
            steps.note(func, inst, "ranges (an operand is constant here)");
        }
    }
}

/// Redefines the results of `inst` by something cheaper, and says why.
fn weaken(func: &mut Function, facts: &Facts, inst: Inst) -> Option<&'static str> {
    let opcode = func[inst].opcode;
    let result = func.defs(inst)[0];
    let uses = func.uses(inst);
    let is_non_negative =
        |&reg: &Reg| width(func.ty(reg)).is_some() && facts.range(func, reg).is_non_negative();
    let unsigned = match opcode {
        Sext if is_non_negative(&uses[0]) => Zext,
        Ashr if is_non_negative(&uses[0]) => Lshr,
        Sdiv if uses.iter().all(is_non_negative) => Udiv,
        Srem if uses.iter().all(is_non_negative) => Urem,
        Uaddo | Saddo | Usubo | Ssubo | Umulo | Smulo => {
            return drop_overflow_check(func, facts, inst);
        }
        _ => {
            let operand = unchanged_operand(func, facts, inst)?;
            Builder::before(func, inst).copy(result, operand);
            return Some("ranges (it changes nothing)");
        }
    };
    let uses = uses.to_vec();
    Builder::before(func, inst).inst(unsigned, &[result], &uses, Imm::None);
    Some("ranges (nothing is negative)")
}

fn unchanged_operand(func: &Function, facts: &Facts, inst: Inst) -> Option<Reg> {
    use IntPredicate::*;
    let &[left, right] = func.uses(inst) else { return None };
    let decide = |predicate| facts.decide(func, Comparison { left, predicate, right });
    let choose = |predicate| decide(predicate).map(|holds| if holds { left } else { right });
    match func[inst].opcode {
        Umin => choose(Ule),
        Umax => choose(Uge),
        Smin => choose(Sle),
        Smax => choose(Sge),
        Urem => decide(Ult)?.then_some(left),
        And => {
            let kept = low_mask(func.unsigned_constant(right)?.trailing_ones());
            (facts.known(left)?.interval(Order::Unsigned).max <= kept.into()).then_some(left)
        }
        _ => None,
    }
}

fn drop_overflow_check(func: &mut Function, facts: &Facts, inst: Inst) -> Option<&'static str> {
    let [result, flag, left, right] = func.regs(inst);
    let (opcode, order) = unchecked(func[inst].opcode)?;
    let interval = |reg| facts.current_range(func, reg).interval(order);
    let exact = interval(left).apply(opcode, interval(right))?;
    let is_ordered = func[inst].opcode == Usubo
        && facts.holds(func, Comparison { left, predicate: IntPredicate::Uge, right });
    if !order.limits(func.ty(result).bits()).contains(exact)
        && !is_ordered
        && func.use_count(flag) > 0
    {
        return None;
    }
    let mut builder = Builder::before(func, inst);
    builder.inst(opcode, &[result], &[left, right], Imm::None);
    builder.inst(Constant, &[flag], &[], Imm::Int(0));
    Some("ranges (it cannot overflow)")
}
