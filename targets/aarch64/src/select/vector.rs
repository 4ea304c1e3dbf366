//! Integer operations on all lanes of a vector.

use legato_isel::Register;
use legato_legalizer::types::{I8, V2I32, V2I64, V4I32};
use legato_mir::{Inst, IntPredicate, Opcode, Reg, Type};

use super::Selector;
use super::build::{Build, either};
use super::width::{both_widened, shifted_right, widened};
use crate::encode::{Bytes, Lanes, ShiftLeft, ShiftRight};

pub(super) fn select(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    let (opcode, uses) = (s.func[inst].opcode, s.func.uses(inst));
    let &[left, right] = uses else { return unary(s, inst, to, ty) };
    let uses = [left, right];
    let form = match opcode {
        Add | Sub => return sum(s, opcode == Add, to, ty, uses),
        Mul => return product(s, to, ty, uses),
        Smulh | Umulh => return product_high(s, opcode == Smulh, to, ty, uses),
        And | Or | Xor => return logical(s, opcode, to, ty, s.constant_last(uses)),
        Shl | Lshr | Ashr => return shift(s, opcode, to, ty, uses),
        Icmp => return compare(s, s.func[inst].imm.int_predicate(), to, ty, uses),
        Smin => Lanes::Smin,
        Smax => Lanes::Smax,
        Umin => Lanes::Umin,
        Umax => Lanes::Umax,
        SaddSat => Lanes::Sqadd,
        UaddSat => Lanes::Uqadd,
        SsubSat => Lanes::Sqsub,
        UsubSat => Lanes::Uqsub,
        _ => unreachable!("{} is not legal for {ty}", opcode.name()),
    };
    s.op(form.on(ty), to, (left, right));
}

fn unary(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [result, value] = s.func.regs(inst);
    let (bytes, bits) = (I8.vector(ty.bytes()), ty.element_bits());
    match s.func[inst].opcode {
        Opcode::Abs => match s.fold(value, Opcode::Sub).and_then(|terms| both_widened(s, terms)) {
            Some((left, right)) => {
                s.op(left.form([Lanes::Sabdl, Lanes::Uabdl]), to, (left.source, right))
            }
            None => s.op(Lanes::Abs.on(ty), to, value),
        },
        Opcode::Ctlz => s.op(Lanes::Clz.on(ty), to, value),
        Opcode::Bswap => s.op(Lanes::reversing(bits).on(bytes), to, value),
        Opcode::Bitreverse if bits == 8 => s.op(Bytes::Rbit.on(ty), to, value),
        Opcode::Bitreverse => {
            let reversed = s.vector(Lanes::reversing(bits).on(bytes), value);
            s.op(Bytes::Rbit.on(ty), to, reversed);
        }
        Opcode::Ctpop => {
            let mut counts = s.vector(Lanes::Cnt.on(bytes), value);
            for bits in (3..bits.ilog2()).map(|step| 1 << step) {
                counts =
                    s.vector(Lanes::Uaddlp.on(Type::int(bits).vector(ty.bits() / bits)), counts);
            }
            s.alias(to, counts);
        }
        _ => widened(s, result).expect("only extensions are left").shift(s, to, 0),
    }
}

fn sum(s: &mut Selector, adds: bool, to: Register, ty: Type, uses: [Reg; 2]) {
    use Lanes::*;
    let [long, wide, long_product] = match adds {
        true => [[Saddl, Uaddl], [Saddw, Uaddw], [Smlal, Umlal]],
        false => [[Ssubl, Usubl], [Ssubw, Usubw], [Smlsl, Umlsl]],
    };
    if !adds && s.known(uses[0]) == Some(0) {
        return negate(s, to, ty, uses[1]);
    }
    if let Some((form, sources)) = distance(s, uses).filter(|_| !adds) {
        return s.op(form.on(ty), to, sources);
    }
    if let Some((left, right)) = both_widened(s, uses) {
        return s.op(left.form(long), to, (left.source, right));
    }
    let mut fused = |total: Reg, term: Reg| {
        if let Some(term) = widened(s, term) {
            s.op(term.form(wide), to, (total, term.source));
        } else if let Some(factors) = s.fold(term, Opcode::Mul) {
            match both_widened(s, factors) {
                Some((left, right)) => {
                    s.update(left.form(long_product), to, total, (left.source, right))
                }
                None if ty == V2I64 => return None,
                None => s.update(
                    if adds { Mla } else { Mls }.on(ty),
                    to,
                    total,
                    (factors[0], factors[1]),
                ),
            }
        } else {
            let forms = [(Opcode::Lshr, ShiftRight::Usra), (Opcode::Ashr, ShiftRight::Ssra)];
            let shifted = |(opcode, form)| Some((form, shifted_right(s, term, opcode)?));
            let (form, (value, amount)) = forms.into_iter().find_map(shifted).filter(|_| adds)?;
            s.update(form.by(ty, amount), to, total, value);
        }
        Some(())
    };
    let done = if adds { either(uses, fused) } else { fused(uses[0], uses[1]) };
    if done.is_none() {
        s.op(if adds { Add } else { Sub }.on(ty), to, (uses[0], uses[1]));
    }
}

/// The difference between the greater and the lesser of two values.
fn distance(s: &Selector, [greater, lesser]: [Reg; 2]) -> Option<(Lanes, (Reg, Reg))> {
    let forms =
        [(Opcode::Smax, Opcode::Smin, Lanes::Sabd), (Opcode::Umax, Opcode::Umin, Lanes::Uabd)];
    forms.into_iter().find_map(|(max, min, form)| {
        let values = s.parts(lesser, min)?;
        either(s.parts(greater, max)?, |left, right| {
            (values == [left, right]).then_some((form, (left, right)))
        })
    })
}

fn negate(s: &mut Selector, to: Register, ty: Type, value: Reg) {
    match s.fold(value, Opcode::And).filter(|&[_, mask]| s.known(mask) == Some(1)) {
        Some([flags, _]) => {
            let signs = s.vector(ShiftLeft::Shl.by(ty, ty.element_bits() - 1), flags);
            s.op(Lanes::CmltZero.on(ty), to, signs);
        }
        None => s.op(Lanes::Neg.on(ty), to, value),
    }
}

fn product(s: &mut Selector, to: Register, ty: Type, uses @ [left, right]: [Reg; 2]) {
    if let Some((left, right)) = both_widened(s, uses) {
        return s.op(left.form([Lanes::Smull, Lanes::Umull]), to, (left.source, right));
    }
    if ty != V2I64 {
        return s.op(Lanes::Mul.on(ty), to, (left, right));
    }
    // Each lane is the product of the low halves, plus the two mixed products in its upper half.
    let [left, right] = uses.map(|reg| s.input(reg));
    let exchanged = s.vector(Lanes::Rev64.on(V4I32), right);
    let mixed = s.vector(Lanes::Mul.on(V4I32), (left, exchanged));
    let sums = s.vector(Lanes::Uaddlp.on(V4I32), mixed);
    let raised = s.vector(ShiftLeft::Shl.by(V2I64, 32), sums);
    let [left, right] = [left, right].map(|factor| s.vector(Lanes::Xtn.on(V2I32), factor));
    s.update(Lanes::Umlal.on(V2I32), to, raised, (left, right));
}

fn product_high(s: &mut Selector, is_signed: bool, to: Register, ty: Type, uses: [Reg; 2]) {
    let form = if is_signed { Lanes::Smull } else { Lanes::Umull };
    let (half, factors) = (ty.vector(64 / ty.element_bits()), (s.input(uses[0]), s.input(uses[1])));
    let lower = s.vector(form.on(half), factors);
    if ty == half {
        return s.op(ShiftRight::Shrn.by(ty, ty.element_bits()), to, lower);
    }
    let upper = s.vector(form.on(ty), factors);
    s.op(Lanes::Uzp2.on(ty), to, (lower, upper));
}

fn logical(
    s: &mut Selector,
    opcode: Opcode,
    to: Register,
    ty: Type,
    uses @ [left, right]: [Reg; 2],
) {
    let [plain, inverting] = match opcode {
        Opcode::And => [Bytes::And, Bytes::Bic],
        Opcode::Or => [Bytes::Orr, Bytes::Orn],
        _ if s.known(right) == Some(-1) => return s.op(Bytes::Mvn.on(ty), to, left),
        _ => {
            return blend(s, to, ty, uses)
                .unwrap_or_else(|| s.op(Bytes::Eor.on(ty), to, (left, right)));
        }
    };
    match either(uses, |kept, other| Some((kept, s.inverted(other)?))) {
        Some(sources) => s.op(inverting.on(ty), to, sources),
        None => s.op(plain.on(ty), to, (left, right)),
    }
}

/// `no ^ ((yes ^ no) & mask)`.
fn blend(s: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) -> Option<()> {
    let (mask, yes, no) = either(uses, |no, changes| {
        either(s.fold(changes, Opcode::And)?, |differences, mask| {
            let is_no = |other| s.uncast(other) == s.uncast(no);
            either(s.fold(differences, Opcode::Xor)?, |yes, other| {
                is_no(other).then_some((mask, yes, no))
            })
        })
    })?;
    if s.known(no) == Some(0) {
        s.op(Bytes::And.on(ty), to, (yes, mask));
    } else if s.known(yes) == Some(0) {
        s.op(Bytes::Bic.on(ty), to, (no, mask));
    } else if s.known(yes) == Some(-1) {
        s.op(Bytes::Orr.on(ty), to, (no, mask));
    } else if s.func.use_count(mask) == 1 {
        s.update(Bytes::Bsl.on(ty), to, mask, (yes, no));
    } else {
        s.update(Bytes::Bif.on(ty), to, yes, (no, mask));
    }
    Some(())
}

fn shift(s: &mut Selector, opcode: Opcode, to: Register, ty: Type, [value, amount]: [Reg; 2]) {
    let (by_constant, by_lanes) = match opcode {
        Opcode::Ashr => (ShiftRight::Sshr, Lanes::Sshl),
        _ => (ShiftRight::Ushr, Lanes::Ushl),
    };
    match (opcode, s.known(amount).map(|amount| amount as u32 % ty.element_bits())) {
        (Opcode::Shl, Some(amount)) | (_, Some(amount @ 0)) => {
            match widened(s, value).filter(|half| amount < half.ty.element_bits()) {
                Some(half) => half.shift(s, to, amount),
                None => s.op(ShiftLeft::Shl.by(ty, amount), to, value),
            }
        }
        (_, Some(amount)) => s.op(by_constant.by(ty, amount), to, value),
        (Opcode::Shl, None) => s.op(by_lanes.on(ty), to, (value, amount)),
        (_, None) => {
            let back = s.vector(Lanes::Neg.on(ty), amount);
            s.op(by_lanes.on(ty), to, (value, back));
        }
    }
}

fn compare(
    s: &mut Selector,
    predicate: IntPredicate,
    to: Register,
    ty: Type,
    [left, right]: [Reg; 2],
) {
    use IntPredicate::*;
    let with_zero = match (predicate, s.known(right)) {
        (Eq, Some(0)) => Some(Lanes::CmeqZero),
        (Sgt, Some(0)) => Some(Lanes::CmgtZero),
        (Sge, Some(0)) | (Sgt, Some(-1)) => Some(Lanes::CmgeZero),
        (Slt, Some(0)) => Some(Lanes::CmltZero),
        (Sle, Some(0)) | (Slt, Some(1)) => Some(Lanes::CmleZero),
        (Ne, Some(0)) => {
            let [value, mask] = s.fold(left, Opcode::And).unwrap_or([left; 2]);
            return s.op(Lanes::Cmtst.on(ty), to, (value, mask));
        }
        _ => None,
    };
    if let Some(form) = with_zero {
        return s.op(form.on(ty), to, left);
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
            let equal = s.vector(form.on(ty), (left, right));
            s.op(Bytes::Mvn.on(ty), to, equal);
        }
        Ult | Ule | Slt | Sle => s.op(form.on(ty), to, (right, left)),
        _ => s.op(form.on(ty), to, (left, right)),
    }
}
