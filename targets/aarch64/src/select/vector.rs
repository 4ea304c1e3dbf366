//! Integer operations on all lanes of a vector.

use legato_isel::Register;
use legato_legalizer::types::{I8, V2I32, V2I64, V4I32};
use legato_mir::{Inst, IntPredicate, Opcode, Reg, Type};

use super::build::{Build, either};
use super::simd::Simd;
use super::width::{shifted_by, widened};
use super::{Selector, logic, target_op};
use crate::encode::{Bytes, Lanes, Packed, ShiftLeft, ShiftRight};
use crate::intrinsics::Encoding;

pub(super) fn select(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    let opcode = selector.func[inst].opcode;
    let uses = selector.func.uses(inst);
    if let &[left, right] = uses
        && accumulate(selector, opcode, to, [left, right]).is_some()
    {
        return;
    }
    if let Some(single) = Simd::of(selector, inst) {
        single.emit(selector, to, None);
        return;
    }
    let &[left, right] = uses else {
        unary(selector, inst, to, ty);
        return;
    };
    let uses = [left, right];
    match opcode {
        Add | Sub => sum(selector, opcode == Add, to, ty, uses),
        Mul => product_of_doublewords(selector, to, uses),
        Smulh | Umulh => product_high(selector, opcode == Smulh, to, ty, uses),
        And | Or | Xor => logic::select(selector, opcode, to, ty, selector.constant_last(uses)),
        Shl | Lshr | Ashr => shift(selector, opcode, to, ty, uses),
        Icmp => compare(selector, selector.func[inst].imm.int_predicate(), to, ty, uses),
        _ => selector.op(only_form(opcode).on(ty), to, (left, right)),
    }
}

/// The instruction for an opcode that always becomes the same one.
fn only_form(opcode: Opcode) -> Lanes {
    use Opcode::*;
    match opcode {
        Smin => Lanes::Smin,
        Smax => Lanes::Smax,
        Umin => Lanes::Umin,
        Umax => Lanes::Umax,
        SaddSat => Lanes::Sqadd,
        UaddSat => Lanes::Uqadd,
        SsubSat => Lanes::Sqsub,
        UsubSat => Lanes::Uqsub,
        _ => unreachable!("{} is not legal for vectors", opcode.name()),
    }
}

fn unary(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [result, value] = selector.func.regs(inst);
    let bytes = I8.vector(ty.bytes());
    let bits = ty.element_bits();
    match selector.func[inst].opcode {
        Opcode::Abs => selector.op(Lanes::Abs.on(ty), to, value),
        Opcode::Ctlz => selector.op(Lanes::Clz.on(ty), to, value),
        Opcode::Bswap => selector.op(Lanes::reversing(bits).on(bytes), to, value),
        Opcode::Bitreverse if bits == 8 => selector.op(Bytes::Rbit.on(ty), to, value),
        Opcode::Bitreverse => {
            let reversed = selector.vector(Lanes::reversing(bits).on(bytes), value);
            selector.op(Bytes::Rbit.on(ty), to, reversed);
        }
        Opcode::Ctpop => {
            let mut counts = selector.vector(Lanes::Cnt.on(bytes), value);
            for bits in (3..bits.ilog2()).map(|step| 1 << step) {
                counts = selector
                    .vector(Lanes::Uaddlp.on(Type::int(bits).vector(ty.bits() / bits)), counts);
            }
            selector.alias(to, counts);
        }
        _ => widened(selector, result).expect("only extensions are left").shift(selector, to, 0),
    }
}

/// Selects a sum or a difference together with the instruction that makes its term.
fn accumulate(selector: &mut Selector, opcode: Opcode, to: Register, uses: [Reg; 2]) -> Option<()> {
    let attempt = |total: Reg, term: Reg| {
        let fused = Simd::foldable(selector, term)?.accumulating(opcode)?;
        (selector.known(total) != Some(0)).then_some((total, fused))
    };
    let (total, fused) = match opcode {
        Opcode::Add | Opcode::SaddSat => either(uses, attempt)?,
        Opcode::Sub | Opcode::SsubSat => attempt(uses[0], uses[1])?,
        _ => return None,
    };
    let total = selector.input(total);
    fused.emit(selector, to, Some(total));
    Some(())
}

fn sum(selector: &mut Selector, adds: bool, to: Register, ty: Type, uses: [Reg; 2]) {
    use Lanes::*;
    if !adds && selector.known(uses[0]) == Some(0) {
        negate(selector, to, ty, uses[1]);
        return;
    }
    let wide = if adds { [Saddw, Uaddw] } else { [Ssubw, Usubw] };
    let mut fused = |total: Reg, term: Reg| {
        if let Some(term) = widened(selector, term) {
            selector.op(term.form(wide), to, (total, term.source));
        } else {
            let (form, value, amount) = shifted_term(selector, term).filter(|_| adds)?;
            selector.update(form.by(ty, amount), to, total, value);
        }
        Some(())
    };
    let done = if adds { either(uses, fused) } else { fused(uses[0], uses[1]) };
    if done.is_none() {
        selector.op(if adds { Add } else { Sub }.on(ty), to, (uses[0], uses[1]));
    }
}

/// The shift that adds `term` to Rd, with its operand and its amount.
fn shifted_term(selector: &Selector, term: Reg) -> Option<(ShiftRight, Reg, u32)> {
    for (opcode, form) in [(Opcode::Lshr, ShiftRight::Usra), (Opcode::Ashr, ShiftRight::Ssra)] {
        if let Some((value, amount)) = shifted_by(selector, term, opcode) {
            return Some((form, value, amount));
        }
    }
    let shift = Simd::foldable(selector, term)?;
    let form = match shift.form {
        Lanes::Sshl => ShiftRight::Ssra,
        Lanes::Ushl => ShiftRight::Usra,
        Lanes::Srshl => ShiftRight::Srsra,
        Lanes::Urshl => ShiftRight::Ursra,
        _ => return None,
    };
    let amount = u32::try_from(-shift.shift_amount(selector)?).ok()?;
    (1..=shift.ty.element_bits()).contains(&amount).then_some((form, shift.left, amount))
}

fn negate(selector: &mut Selector, to: Register, ty: Type, value: Reg) {
    match selector.fold(value, Opcode::And).filter(|&[_, mask]| selector.known(mask) == Some(1)) {
        Some([flags, _]) => {
            let signs = selector.vector(ShiftLeft::Shl.by(ty, ty.element_bits() - 1), flags);
            selector.op(Lanes::CmltZero.on(ty), to, signs);
        }
        None => selector.op(Lanes::Neg.on(ty), to, value),
    }
}

/// Each lane is the product of the low halves, plus the two mixed products in its upper half.
fn product_of_doublewords(selector: &mut Selector, to: Register, uses: [Reg; 2]) {
    let [left, right] = uses.map(|reg| selector.input(reg));
    let exchanged = selector.vector(Lanes::Rev64.on(V4I32), right);
    let mixed = selector.vector(Lanes::Mul.on(V4I32), (left, exchanged));
    let sums = selector.vector(Lanes::Uaddlp.on(V4I32), mixed);
    let raised = selector.vector(ShiftLeft::Shl.by(V2I64, 32), sums);
    let [left, right] = [left, right].map(|factor| selector.vector(Lanes::Xtn.on(V2I32), factor));
    selector.update(Lanes::Umlal.on(V2I32), to, raised, (left, right));
}

fn product_high(selector: &mut Selector, is_signed: bool, to: Register, ty: Type, uses: [Reg; 2]) {
    let form = if is_signed { Lanes::Smull } else { Lanes::Umull };
    let half = ty.vector(64 / ty.element_bits());
    let factors = (selector.input(uses[0]), selector.input(uses[1]));
    let lower = selector.vector(form.on(half), factors);
    if ty == half {
        selector.op(ShiftRight::Shrn.by(ty, ty.element_bits()), to, lower);
        return;
    }
    let upper = selector.vector(form.on(ty), factors);
    selector.op(Lanes::Uzp2.on(ty), to, (lower, upper));
}

/// Whether a comparison has left each lane of `value` all zeros or all ones.
fn is_mask(selector: &Selector, value: Reg) -> bool {
    let Some(def) = selector.func.def(value) else { return false };
    match selector.func[def].opcode {
        Opcode::Icmp | Opcode::Fcmp => true,
        Opcode::TargetOp => matches!(
            target_op::encoding(selector, def),
            Encoding::Floats(Packed::Fcmeq | Packed::Fcmge | Packed::Fcmgt, _)
        ),
        _ => false,
    }
}

fn shift(
    selector: &mut Selector,
    opcode: Opcode,
    to: Register,
    ty: Type,
    [value, amount]: [Reg; 2],
) {
    let (by_constant, by_lanes) = match opcode {
        Opcode::Ashr => (ShiftRight::Sshr, Lanes::Sshl),
        _ => (ShiftRight::Ushr, Lanes::Ushl),
    };
    let is_sign =
        opcode == Opcode::Ashr && selector.known(amount) == Some(i64::from(ty.element_bits()) - 1);
    if is_sign && is_mask(selector, value) {
        let mask = selector.input(value);
        selector.alias(to, mask);
        return;
    }
    match (opcode, selector.known(amount).map(|amount| amount as u32 % ty.element_bits())) {
        (Opcode::Shl, Some(amount)) | (_, Some(amount @ 0)) => {
            match widened(selector, value).filter(|half| amount <= half.ty.element_bits()) {
                Some(half) => half.shift(selector, to, amount),
                None => selector.op(ShiftLeft::Shl.by(ty, amount), to, value),
            }
        }
        (_, Some(amount)) => selector.op(by_constant.by(ty, amount), to, value),
        (Opcode::Shl, None) => selector.op(by_lanes.on(ty), to, (value, amount)),
        (_, None) => {
            let back = selector.vector(Lanes::Neg.on(ty), amount);
            selector.op(by_lanes.on(ty), to, (value, back));
        }
    }
}

fn compare(
    selector: &mut Selector,
    predicate: IntPredicate,
    to: Register,
    ty: Type,
    [left, right]: [Reg; 2],
) {
    use IntPredicate::*;
    if predicate == Slt && selector.known(right) == Some(0) && is_mask(selector, left) {
        let mask = selector.input(left);
        selector.alias(to, mask);
        return;
    }
    let with_zero = match (predicate, selector.known(right)) {
        (Eq, Some(0)) => Some(Lanes::CmeqZero),
        (Sgt, Some(0)) => Some(Lanes::CmgtZero),
        (Sge, Some(0)) | (Sgt, Some(-1)) => Some(Lanes::CmgeZero),
        (Slt, Some(0)) => Some(Lanes::CmltZero),
        (Sle, Some(0)) | (Slt, Some(1)) => Some(Lanes::CmleZero),
        (Ne, Some(0)) => {
            let [value, mask] = selector.fold(left, Opcode::And).unwrap_or([left; 2]);
            selector.op(Lanes::Cmtst.on(ty), to, (value, mask));
            return;
        }
        _ => None,
    };
    if let Some(form) = with_zero {
        selector.op(form.on(ty), to, left);
        return;
    }
    let form = match predicate {
        Eq | Ne => Lanes::Cmeq,
        Ugt | Ult => Lanes::Cmhi,
        Uge | Ule => Lanes::Cmhs,
        Sgt | Slt => Lanes::Cmgt,
        Sge | Sle => Lanes::Cmge,
    };
    match predicate {
        Ne => {
            let equal = selector.vector(form.on(ty), (left, right));
            selector.op(Bytes::Mvn.on(ty), to, equal);
        }
        Ult | Ule | Slt | Sle => selector.op(form.on(ty), to, (right, left)),
        _ => selector.op(form.on(ty), to, (left, right)),
    }
}
