//! Extensions, shifts and masks. Each moves a field of bits, and so do many pairs of them.

use legato_isel::Register;
use legato_mir::{Inst, Opcode, Reg, Type};
use smallvec::{SmallVec, smallvec};

use super::build::{Build, OrZero, either};
use super::operand::{Shifted, foldable_shift, is_sole_use, shifted};
use super::{Selector, control, lanes, memory, unsigned};
use crate::encode::{Arithmetic, Bitfield, Logical, Shift, extract_from_pair, register_bits};
use crate::inst::ZR;

/// The low `bits` of `source`, extended.
#[derive(Clone, Copy)]
pub(super) struct Extension {
    pub source: Reg,
    pub bits: u32,
    pub is_signed: bool,
}

impl Extension {
    /// Whether the register of the source holds the extended value already.
    pub fn is_free(self, s: &Selector) -> bool {
        clean_bits(s, self.source) + u32::from(self.is_signed) <= self.bits
    }
}

/// `reg` as an extension. A mask of low bits is one too.
#[inline]
pub(super) fn extension(s: &Selector, reg: Reg) -> Option<Extension> {
    let def = s.func.def(reg)?;
    let (opcode, uses) = (s.func[def].opcode, s.func.uses(def));
    let bits = match opcode {
        Opcode::Sext | Opcode::Zext => s.func.ty(uses[0]).bits(),
        Opcode::SextInreg => s.func[def].imm.int() as u32,
        Opcode::And => match run(s.func.unsigned_constant(uses[1])?)? {
            (0, width) if width < s.func.ty(reg).bits() => width,
            _ => return None,
        },
        _ => return None,
    };
    let is_signed = matches!(opcode, Opcode::Sext | Opcode::SextInreg);
    Some(Extension { source: uses[0], bits, is_signed })
}

/// The start and the width of the ones in `mask`, if they are all in a row.
fn run(mask: u64) -> Option<(u32, u32)> {
    let (start, width) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && start + width + mask.leading_zeros() == 64).then_some((start, width))
}

/// How many low bits of the whole register of `reg` may be set.
#[inline]
pub(super) fn clean_bits(s: &Selector, reg: Reg) -> u32 {
    /// How many values are looked at, so that selection stays linear.
    const LIMIT: usize = 12;
    let reg = s.uncast(reg);
    let most = made_bits(s, reg);
    if !s.settings.optimize || mixed(s, reg).is_none() {
        return most;
    }
    // A value that comes round a loop adds nothing to those that enter it.
    let mut seen: SmallVec<[Reg; LIMIT]> = smallvec![reg];
    let (mut next, mut bits) = (0, 0);
    while let Some(&value) = seen.get(next) {
        next += 1;
        let sources = mixed(s, value).filter(|sources| seen.len() + sources.len() <= LIMIT);
        for source in sources.unwrap_or_default().iter().map(|&source| s.uncast(source)) {
            if !seen.contains(&source) {
                seen.push(source);
            }
        }
        if sources.is_none() {
            bits = bits.max(made_bits(s, value));
        }
    }
    bits.min(most)
}

/// The values whose bits are the only ones that `reg` can have.
#[inline]
fn mixed<'a>(s: &Selector<'a>, reg: Reg) -> Option<&'a [Reg]> {
    let def = s.func.def(reg)?;
    match s.func[def].opcode {
        Opcode::Phi | Opcode::Freeze | Opcode::Or | Opcode::Xor => Some(s.func.uses(def)),
        Opcode::Select => Some(&s.func.uses(def)[1..]),
        _ => None,
    }
}

/// As [`clean_bits`], by the definition of `reg` alone.
fn made_bits(s: &Selector, reg: Reg) -> u32 {
    use Opcode::*;
    let Some(def) = s.func.def(reg) else { return 64 };
    let (ty, uses) = (s.func.ty(reg), s.func.uses(def));
    let length = |constant| Some(64 - s.func.unsigned_constant(constant)?.leading_zeros());
    let bits = register_bits(ty);
    match s.func[def].opcode {
        Constant => length(reg).unwrap_or(bits),
        Load | ZextLoad => s.func[def].imm.mem().ty.bits(),
        Icmp | Fcmp => 1,
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube | ExtractLane => ty.bits(),
        Zext => s.func.ty(uses[0]).bits(),
        And => length(uses[1]).unwrap_or(bits),
        Lshr => bits - shifted(s, reg).map_or(0, |shifted| shifted.amount),
        Ctlz | Ctpop => 7,
        Add | Sub | Mul | Or | Xor | Shl | Ashr | Rotr | Sdiv | Udiv | Select | Abs | Bswap => bits,
        _ => 64,
    }
}

/// The value that holds the low `width` bits of `reg` and where they start in it, if a shift to
/// the right brought them down.
pub(super) fn origin(s: &Selector, reg: Reg, width: u32) -> (Reg, u32) {
    let whole = s.uncast(reg);
    match shifted(s, whole) {
        Some(Shifted { value, shift: Shift::Lsr | Shift::Asr, amount })
            if is_sole_use(s, whole) && amount + width <= s.func.ty(whole).bits() =>
        {
            (value, amount)
        }
        _ => (reg, 0),
    }
}

/// The narrowest register that a field needs, whose result is a `ty`.
fn holder(ty: Type, end: u32, is_signed: bool) -> Type {
    if end > 32 {
        Type::I64
    } else if is_signed {
        ty
    } else {
        Type::I32
    }
}

/// Selects the definition of a value that is an [`extension`].
pub(super) fn extend(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let result = s.func.defs(inst)[0];
    let extension = extension(s, result).expect("the instruction extends");
    let Extension { source, bits, is_signed } = extension;
    if extension.is_free(s) {
        let from = s.input(source);
        return s.alias(to, from);
    }
    let folded = memory::extending_load(s, to, ty, extension)
        .or_else(|| lanes::signed_lane(s, to, ty, extension))
        .or_else(|| control::extend_flag(s, to, ty, extension));
    if folded.is_some() {
        return;
    }
    let (source, start) = origin(s, source, bits);
    let ty = holder(ty, start + bits, is_signed);
    match Logical::And.immediate(ty, u64::MAX >> (64 - bits)) {
        _ if is_signed || start > 0 => {
            s.op(Bitfield::extending(is_signed).extract(ty, start, bits), to, source)
        }
        Some(mask) => s.op(mask, to, source),
        None => s.op(Logical::Orr.on(Type::I32), to, (ZR, source)),
    }
}

pub(super) fn shift(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [result, value, amount] = s.func.regs(inst);
    if let Some(shifted) = shifted(s, result) {
        return shift_by_constant(s, to, ty, shifted);
    }
    let shift = match s.func[inst].opcode {
        Opcode::Shl => Shift::Lsl,
        Opcode::Lshr => Shift::Lsr,
        Opcode::Ashr => Shift::Asr,
        _ => Shift::Ror,
    };
    let needed = |s: &Selector, reg| low_bits(s, reg, ty.bits().ilog2());
    let is_congruent = |s: &Selector, reg, to: i64| {
        s.func.constant(reg).is_some_and(|value| (value ^ to) % i64::from(ty.bits()) == 0)
    };
    let amount = needed(s, amount);
    let amount = match s.fold(s.uncast(amount), Opcode::Sub) {
        Some([whole, part]) if is_congruent(s, whole, 0) => {
            s.integer(Arithmetic::Sub.on(Type::I32), (ZR, needed(s, part)))
        }
        Some([whole, part]) if is_congruent(s, whole, -1) => {
            s.integer(Logical::Orr.shifted(Type::I32, true, Shift::Lsl, 0), (ZR, needed(s, part)))
        }
        _ => s.input(amount),
    };
    s.op(shift.variable(ty), to, (value, amount));
}

/// A value whose low `width` bits are those of `reg`, and that takes less to compute.
pub(super) fn low_bits(s: &Selector, reg: Reg, width: u32) -> Reg {
    let wider = |&reg: &Reg| {
        extension(s, s.uncast(reg)).filter(|inner| inner.bits >= width).map(|inner| inner.source)
    };
    std::iter::successors(Some(reg), wider).take(3).last().unwrap_or(reg)
}

pub(super) fn shift_by_constant(s: &mut Selector, to: Register, ty: Type, shifted: Shifted) {
    let (Shifted { value, shift, amount }, all) = (shifted, ty.bits());
    let whole = Extension { source: value, bits: all, is_signed: shift == Shift::Asr };
    let inner = extension(s, value).filter(|_| is_sole_use(s, value));
    let raised = foldable_shift(s, value).filter(|inner| inner.shift == Shift::Lsl);
    let field = Bitfield::extending(whole.is_signed);
    match (shift, raised) {
        (Shift::Ror, _) => s.op(extract_from_pair(ty, amount), to, (value, value)),
        (Shift::Lsl, _) => {
            let Extension { source, bits, is_signed } = inner.unwrap_or(whole);
            let word = Bitfield::extending(is_signed).insert(ty, amount, bits.min(all - amount));
            s.op(word, to, source);
        }
        (_, Some(up)) if up.amount <= amount => {
            s.op(field.extract(ty, amount - up.amount, all - amount), to, up.value)
        }
        (_, Some(up)) => s.op(field.insert(ty, up.amount - amount, all - up.amount), to, up.value),
        _ => {
            let suits =
                |inner: &Extension| amount < inner.bits && (whole.is_signed || !inner.is_signed);
            let Extension { source, bits, is_signed } = inner.filter(suits).unwrap_or(whole);
            s.op(Bitfield::extending(is_signed).extract(ty, amount, bits - amount), to, source);
        }
    }
}

/// The low `width` bits of `source`, moved up to `start`, with zeros around them.
struct Placed {
    source: Reg,
    start: u32,
    width: u32,
}

fn placed(s: &Selector, reg: Reg) -> Option<Placed> {
    let all = s.func.ty(reg).bits();
    let low = |reg| {
        let unsigned = extension(s, reg).filter(|inner| !inner.is_signed);
        unsigned.map_or((reg, clean_bits(s, reg)), |inner| (inner.source, inner.bits))
    };
    let raised = |reg| shifted(s, reg).filter(|shifted| shifted.shift == Shift::Lsl);
    let (start, (source, width)) = match (raised(reg), s.parts(reg, Opcode::And)) {
        (Some(up), _) => (up.amount, low(up.value)),
        (_, Some([value, mask])) if let Some(up) = raised(value) => {
            let mask = s.func.unsigned_constant(mask)? >> up.amount;
            (up.amount, (up.value, run(mask).filter(|&(start, _)| start == 0)?.1))
        }
        _ => (0, low(reg)),
    };
    (width > 0).then(|| Placed { source, start, width: width.min(all - start) })
}

/// A `G_AND` that takes one instruction together with what it masks, or none.
pub(super) fn mask(s: &mut Selector, inst: Inst, to: Register, ty: Type) -> Option<()> {
    let [result, value, _] = s.func.regs(inst);
    if foldable_shift(s, value).is_some_and(|inner| inner.shift == Shift::Lsl) {
        let Placed { source, start, width } = placed(s, result)?;
        s.op(Bitfield::Ubfm.insert(ty, start, width), to, source);
    } else {
        extension(s, result)?;
        extend(s, inst, to, ty);
    }
    Some(())
}

/// A `G_OR` that puts a field into the hole that a mask has made, or joins the ends of two values.
pub(super) fn join(s: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) -> Option<()> {
    either(uses, |first, second| {
        if let (Some(high), Some(low)) = (shifted(s, first), shifted(s, second)) {
            let joins = (high.shift, low.shift) == (Shift::Lsl, Shift::Lsr)
                && high.amount + low.amount == ty.bits();
            return joins
                .then(|| s.op(extract_from_pair(ty, low.amount), to, (high.value, low.value)));
        }
        let (around, kept) = match extension(s, first) {
            Some(low) if !low.is_signed && !low.is_free(s) => (low.source, !(!0 << low.bits)),
            _ => s
                .fold(first, Opcode::And)
                .and_then(|[value, mask]| Some((value, s.func.constant(mask)?)))?,
        };
        let Placed { source, start, width } = placed(s, second)?;
        if run(unsigned(ty, !kept))? != (start, width) {
            return None;
        }
        let (word, source) = match origin(s, source, width) {
            (whole, from) if start == 0 && from + width <= ty.bits() => {
                (Bitfield::Bfm.extract(ty, from, width), whole)
            }
            _ => (Bitfield::Bfm.insert(ty, start, width), source),
        };
        s.update(word, to, around, OrZero(source));
        Some(())
    })
}
