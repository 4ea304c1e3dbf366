//! Arithmetic on floats, and conversions.
//!
//! A float that is narrower than its register is *boxed*: it has ones above it. The machine takes any other
//! `f32` for a NaN, and the convention asks the same of a half.

use legato_isel::{Bank, Register};
use legato_mir::{Inst, Opcode, Reg, Type};

use super::build::{Build, sized};
use crate::encode::Instruction;
use crate::op::Op;
use crate::registers::ZERO;
use crate::{Selector, inst};

pub(super) fn is_half(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::BF16)
}

pub(super) fn select(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    let ops = match selector.func[inst].opcode {
        Fadd => [Op::FaddS, Op::FaddD],
        Fsub => [Op::FsubS, Op::FsubD],
        Fmul => [Op::FmulS, Op::FmulD],
        Fdiv => [Op::FdivS, Op::FdivD],
        Fminnum => [Op::FminS, Op::FminD],
        Fmaxnum => [Op::FmaxS, Op::FmaxD],
        Fcopysign => [Op::FsgnjS, Op::FsgnjD],
        Fneg => [Op::FsgnjnS, Op::FsgnjnD],
        Fabs => [Op::FsgnjxS, Op::FsgnjxD],
        Fsqrt => [Op::FsqrtS, Op::FsqrtD],
        Fma => return multiply_and_add(selector, inst, to, ty),
        opcode => unreachable!("{} is not legal", opcode.name()),
    };
    let uses = selector.func.uses(inst);
    let left = selector.input(uses[0]);
    let right = match *uses {
        [_, right] => selector.input(right),
        _ if selector.func[inst].opcode == Fsqrt => ZERO,
        // The sign comes from the operand itself.
        _ => left,
    };
    selector.put(sized(ty, ops).binary(to, left, right));
}

/// `reg` without a negation that can be folded, and whether it had one.
fn magnitude(selector: &Selector, reg: Reg) -> (Reg, bool) {
    match selector.foldable(reg, Opcode::Fneg) {
        Some(negation) => (selector.func.uses(negation)[0], true),
        None => (reg, false),
    }
}

fn multiply_and_add(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [_, left, right, addend] = selector.func.regs(inst);
    let (left, negates_left) = magnitude(selector, left);
    let (right, negates_right) = magnitude(selector, right);
    let (addend, subtracts) = magnitude(selector, addend);
    let ops = match (negates_left != negates_right, subtracts) {
        (false, false) => [Op::FmaddS, Op::FmaddD],
        (false, true) => [Op::FmsubS, Op::FmsubD],
        (true, false) => [Op::FnmsubS, Op::FnmsubD],
        (true, true) => [Op::FnmaddS, Op::FnmaddD],
    };
    let [left, right, rs3] = [left, right, addend].map(|reg| selector.input(reg));
    selector.put(Instruction { rs3, ..sized(ty, ops).binary(to, left, right) });
}

pub(super) fn convert(selector: &mut Selector, inst: Inst, to: Register) {
    use Opcode::*;
    let opcode = selector.func[inst].opcode;
    let [result, source] = selector.func.types(inst);
    let by_source = |narrow, wide| [sized(source, narrow), sized(source, wide)];
    let ops = match opcode {
        Fptosi | FptosiSat => by_source([Op::FcvtWS, Op::FcvtWD], [Op::FcvtLS, Op::FcvtLD]),
        Fptoui | FptouiSat => by_source([Op::FcvtWuS, Op::FcvtWuD], [Op::FcvtLuS, Op::FcvtLuD]),
        Sitofp => by_source([Op::FcvtSW, Op::FcvtSL], [Op::FcvtDW, Op::FcvtDL]),
        Uitofp => by_source([Op::FcvtSWu, Op::FcvtSLu], [Op::FcvtDWu, Op::FcvtDLu]),
        _ => [Op::FcvtSD, Op::FcvtDS],
    };
    let op = sized(result, ops);
    let from = selector.input(selector.func.uses(inst)[0]);
    if !matches!(opcode, FptosiSat | FptouiSat) {
        return selector.put(op.unary(to, from));
    }
    // The instruction saturates, but takes a NaN for the largest number.
    let saturated = selector.immediate(op, from, 0);
    let is_number = selector.binary(sized(source, [Op::FeqS, Op::FeqD]), from, from);
    let mask = selector.binary(Op::Sub, ZERO, is_number);
    selector.put(Op::And.binary(to, saturated, mask));
}

pub(super) fn classify(selector: &mut Selector, inst: Inst, to: Register) {
    const NAN_CLASSES: u32 = 2;
    const NUMBER_CLASSES: u32 = 8;
    let value = selector.func.uses(inst)[0];
    let classes = selector.func[inst].imm.int() as i32;
    // The machine lists the NaNs last, and MIR first.
    let mask = classes >> NAN_CLASSES | (classes % (1 << NAN_CLASSES)) << NUMBER_CLASSES;
    let from = selector.input(value);
    let class =
        selector.immediate(sized(selector.func.ty(value), [Op::FclassS, Op::FclassD]), from, 0);
    let wanted = selector.immediate(Op::Andi, class, mask);
    selector.put(Op::Sltu.binary(to, ZERO, wanted));
}

/// A `G_BITCAST` between the banks, or a `G_REINTERPRET` between floats.
pub(super) fn reinterpret(selector: &mut Selector, inst: Inst, to: Register) {
    let func = selector.func;
    let [result, source] = func.types(inst);
    let value = func.uses(inst)[0];
    if !result.is_float() || !source.is_float() {
        let from = selector.input(value);
        return change_bank(selector, to, from, if result.is_float() { result } else { source });
    }
    if result.bits() >= source.bits() {
        let from = selector.input(value);
        return selector.alias(to, from);
    }
    let bits = match selector.foldable(value, Opcode::Bitcast).map(|cast| func.uses(cast)[0]) {
        Some(bits) if func.ty(bits).is_int() => selector.input(bits),
        _ => {
            let from = selector.input(value);
            selector.immediate(Op::FmvXW, from, 0)
        }
    };
    change_bank(selector, to, bits, result);
}

pub(crate) fn change_bank(selector: &mut Selector, to: Register, mut from: Register, float: Type) {
    if to.bank() == Bank::Integer {
        return selector.put(sized(float, [Op::FmvXW, Op::FmvXD]).unary(to, from));
    }
    if is_half(float) {
        let value = -1 << float.bits();
        let ones = selector.compute(Bank::Integer, |to| inst::Inst::Constant { to, value });
        from = selector.binary(Op::Or, from, ones);
    }
    selector.put(sized(float, [Op::FmvWX, Op::FmvDX]).unary(to, from));
}
