//! Integer operations on all lanes of a vector.

use legato_isel::Register;
use legato_legalizer::types::{I8, V2I32, V2I64, V4I32};
use legato_mir::{Inst, IntPredicate, Opcode, Reg, Type};

use super::Selector;
use super::build::{Build, either};
use super::width::{both_widened, shifted_right, widened};
use crate::encode::{Bytes, Lanes, ShiftLeft, ShiftRight};

pub(super) fn select(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    let opcode = selector.func[inst].opcode;
    let uses = selector.func.uses(inst);
    let &[left, right] = uses else {
        unary(selector, inst, to, ty);
        return;
    };
    let uses = [left, right];
    match opcode {
        Add | Sub => sum(selector, opcode == Add, to, ty, uses),
        Mul => product(selector, to, ty, uses),
        Smulh | Umulh => product_high(selector, opcode == Smulh, to, ty, uses),
        And | Or | Xor => logical(selector, opcode, to, ty, selector.constant_last(uses)),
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
        Opcode::Abs => {
            match selector.fold(value, Opcode::Sub).and_then(|terms| both_widened(selector, terms))
            {
                Some((left, right)) => {
                    selector.op(left.form([Lanes::Sabdl, Lanes::Uabdl]), to, (left.source, right))
                }
                None => selector.op(Lanes::Abs.on(ty), to, value),
            }
        }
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

fn sum(selector: &mut Selector, adds: bool, to: Register, ty: Type, uses: [Reg; 2]) {
    use Lanes::*;
    let [long, wide, long_product] = if adds {
        [[Saddl, Uaddl], [Saddw, Uaddw], [Smlal, Umlal]]
    } else {
        [[Ssubl, Usubl], [Ssubw, Usubw], [Smlsl, Umlsl]]
    };
    if !adds && selector.known(uses[0]) == Some(0) {
        negate(selector, to, ty, uses[1]);
        return;
    }
    if let Some((form, sources)) = absolute_difference(selector, uses).filter(|_| !adds) {
        selector.op(form.on(ty), to, sources);
        return;
    }
    if let Some((left, right)) = both_widened(selector, uses) {
        selector.op(left.form(long), to, (left.source, right));
        return;
    }
    let mut fused = |total: Reg, term: Reg| {
        if let Some(term) = widened(selector, term) {
            selector.op(term.form(wide), to, (total, term.source));
        } else if let Some(factors) = selector.fold(term, Opcode::Mul) {
            match both_widened(selector, factors) {
                Some((left, right)) => {
                    selector.update(left.form(long_product), to, total, (left.source, right))
                }
                None if ty == V2I64 => return None,
                None => {
                    let form = if adds { Mla } else { Mls };
                    selector.update(form.on(ty), to, total, (factors[0], factors[1]));
                }
            }
        } else {
            let forms = [(Opcode::Lshr, ShiftRight::Usra), (Opcode::Ashr, ShiftRight::Ssra)];
            let shifted = |(opcode, form)| Some((form, shifted_right(selector, term, opcode)?));
            let (form, (value, amount)) = forms.into_iter().find_map(shifted).filter(|_| adds)?;
            selector.update(form.by(ty, amount), to, total, value);
        }
        Some(())
    };
    let done = if adds { either(uses, fused) } else { fused(uses[0], uses[1]) };
    if done.is_none() {
        selector.op(if adds { Add } else { Sub }.on(ty), to, (uses[0], uses[1]));
    }
}

/// The difference between the greater and the lesser of two values.
fn absolute_difference(
    selector: &Selector,
    [greater, lesser]: [Reg; 2],
) -> Option<(Lanes, (Reg, Reg))> {
    let forms =
        [(Opcode::Smax, Opcode::Smin, Lanes::Sabd), (Opcode::Umax, Opcode::Umin, Lanes::Uabd)];
    forms.into_iter().find_map(|(max, min, form)| {
        let values = selector.parts(lesser, min)?;
        either(selector.parts(greater, max)?, |left, right| {
            (values == [left, right]).then_some((form, (left, right)))
        })
    })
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

fn product(selector: &mut Selector, to: Register, ty: Type, uses @ [left, right]: [Reg; 2]) {
    if let Some((left, right)) = both_widened(selector, uses) {
        selector.op(left.form([Lanes::Smull, Lanes::Umull]), to, (left.source, right));
        return;
    }
    if ty != V2I64 {
        selector.op(Lanes::Mul.on(ty), to, (left, right));
        return;
    }
    // Each lane is the product of the low halves, plus the two mixed products in its upper half.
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

fn logical(
    selector: &mut Selector,
    opcode: Opcode,
    to: Register,
    ty: Type,
    uses @ [left, right]: [Reg; 2],
) {
    let [plain, inverting] = match opcode {
        Opcode::And => [Bytes::And, Bytes::Bic],
        Opcode::Or => [Bytes::Orr, Bytes::Orn],
        _ if selector.known(right) == Some(-1) => {
            selector.op(Bytes::Mvn.on(ty), to, left);
            return;
        }
        _ => {
            if blend(selector, to, ty, uses).is_none() {
                selector.op(Bytes::Eor.on(ty), to, (left, right));
            }
            return;
        }
    };
    match either(uses, |kept, other| Some((kept, selector.inverted(other)?))) {
        Some(sources) => selector.op(inverting.on(ty), to, sources),
        None => selector.op(plain.on(ty), to, (left, right)),
    }
}

/// `no ^ ((yes ^ no) & mask)`.
fn blend(selector: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) -> Option<()> {
    let (mask, yes, no) = either(uses, |no, changes| {
        either(selector.fold(changes, Opcode::And)?, |differences, mask| {
            let is_no = |other| selector.uncast(other) == selector.uncast(no);
            either(selector.fold(differences, Opcode::Xor)?, |yes, other| {
                is_no(other).then_some((mask, yes, no))
            })
        })
    })?;
    if selector.known(no) == Some(0) {
        selector.op(Bytes::And.on(ty), to, (yes, mask));
    } else if selector.known(yes) == Some(0) {
        selector.op(Bytes::Bic.on(ty), to, (no, mask));
    } else if selector.known(yes) == Some(-1) {
        selector.op(Bytes::Orr.on(ty), to, (no, mask));
    } else if selector.func.use_count(mask) == 1 {
        selector.update(Bytes::Bsl.on(ty), to, mask, (yes, no));
    } else {
        selector.update(Bytes::Bif.on(ty), to, yes, (no, mask));
    }
    Some(())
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
    match (opcode, selector.known(amount).map(|amount| amount as u32 % ty.element_bits())) {
        (Opcode::Shl, Some(amount)) | (_, Some(amount @ 0)) => {
            match widened(selector, value).filter(|half| amount < half.ty.element_bits()) {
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
