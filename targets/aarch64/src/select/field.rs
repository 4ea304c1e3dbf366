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
    pub fn is_free(self, selector: &Selector) -> bool {
        significant_bits(selector, self.source) + u32::from(self.is_signed) <= self.bits
    }
}

/// `reg` as an extension. A mask of low bits is one too.
#[inline]
pub(super) fn extension(selector: &Selector, reg: Reg) -> Option<Extension> {
    let def = selector.func.def(reg)?;
    let opcode = selector.func[def].opcode;
    let uses = selector.func.uses(def);
    let bits = match opcode {
        Opcode::Sext | Opcode::Zext => selector.func.ty(uses[0]).bits(),
        Opcode::SextInreg => selector.func[def].imm.int() as u32,
        Opcode::And => match run_of_ones(selector.func.unsigned_constant(uses[1])?)? {
            (0, width) if width < selector.func.ty(reg).bits() => width,
            _ => return None,
        },
        _ => return None,
    };
    let is_signed = matches!(opcode, Opcode::Sext | Opcode::SextInreg);
    Some(Extension { source: uses[0], bits, is_signed })
}

/// The start and the width of the ones in `mask`, if they are all in a row.
fn run_of_ones(mask: u64) -> Option<(u32, u32)> {
    let start = mask.trailing_zeros();
    let width = mask.count_ones();
    (mask != 0 && start + width + mask.leading_zeros() == 64).then_some((start, width))
}

/// How many low bits of the whole register of `reg` may be set.
#[inline]
pub(super) fn significant_bits(selector: &Selector, reg: Reg) -> u32 {
    /// How many values are looked at, so that selection stays linear.
    const LIMIT: usize = 12;
    let reg = selector.uncast(reg);
    let most = defined_bits(selector, reg);
    if !selector.settings.optimize || bit_sources(selector, reg).is_none() {
        return most;
    }
    // A value that comes round a loop adds nothing to those that enter it.
    let mut seen: SmallVec<[Reg; LIMIT]> = smallvec![reg];
    let mut next = 0;
    let mut bits = 0;
    while let Some(&value) = seen.get(next) {
        next += 1;
        let sources =
            bit_sources(selector, value).filter(|sources| seen.len() + sources.len() <= LIMIT);
        for source in sources.unwrap_or_default().iter().map(|&source| selector.uncast(source)) {
            if !seen.contains(&source) {
                seen.push(source);
            }
        }
        if sources.is_none() {
            bits = bits.max(defined_bits(selector, value));
        }
    }
    bits.min(most)
}

/// The values whose bits are the only ones that `reg` can have.
#[inline]
fn bit_sources<'a>(selector: &Selector<'a>, reg: Reg) -> Option<&'a [Reg]> {
    let def = selector.func.def(reg)?;
    match selector.func[def].opcode {
        Opcode::Phi | Opcode::Freeze | Opcode::Or | Opcode::Xor => Some(selector.func.uses(def)),
        Opcode::Select => Some(&selector.func.uses(def)[1..]),
        _ => None,
    }
}

/// As [`significant_bits`], by the definition of `reg` alone.
fn defined_bits(selector: &Selector, reg: Reg) -> u32 {
    use Opcode::*;
    let Some(def) = selector.func.def(reg) else { return 64 };
    let ty = selector.func.ty(reg);
    let uses = selector.func.uses(def);
    let length = |constant| Some(64 - selector.func.unsigned_constant(constant)?.leading_zeros());
    let bits = register_bits(ty);
    match selector.func[def].opcode {
        Constant => length(reg).unwrap_or(bits),
        Load | ZextLoad => selector.func[def].imm.mem().ty.bits(),
        Icmp | Fcmp => 1,
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube | ExtractLane => ty.bits(),
        ReduceAdd | ReduceSmin | ReduceSmax | ReduceUmin | ReduceUmax => ty.bits(),
        Zext => selector.func.ty(uses[0]).bits(),
        And => length(uses[1]).unwrap_or(bits),
        Lshr => bits - shifted(selector, reg).map_or(0, |shifted| shifted.amount),
        Ctlz | Ctpop => 7,
        Add | Sub | Mul | Or | Xor | Shl | Ashr | Rotr | Sdiv | Udiv | Select | Abs | Bswap => bits,
        _ => 64,
    }
}

/// The value that holds the low `width` bits of `reg` and where they start in it, if a shift to
/// the right brought them down.
pub(super) fn origin(selector: &Selector, reg: Reg, width: u32) -> (Reg, u32) {
    let whole = selector.uncast(reg);
    match shifted(selector, whole) {
        Some(Shifted { value, shift: Shift::Lsr | Shift::Asr, amount })
            if is_sole_use(selector, whole) && amount + width <= selector.func.ty(whole).bits() =>
        {
            (value, amount)
        }
        _ => (reg, 0),
    }
}

/// The narrowest register that a field needs, whose result is a `ty`.
fn register_type(ty: Type, end: u32, is_signed: bool) -> Type {
    if end > 32 {
        Type::I64
    } else if is_signed {
        ty
    } else {
        Type::I32
    }
}

/// Selects the definition of a value that is an [`extension`].
pub(super) fn extend(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let result = selector.func.defs(inst)[0];
    let extension = extension(selector, result).expect("the instruction extends");
    let Extension { source, bits, is_signed } = extension;
    if extension.is_free(selector) {
        let from = selector.input(source);
        selector.alias(to, from);
        return;
    }
    let folded = memory::extending_load(selector, to, ty, extension)
        .or_else(|| lanes::signed_lane(selector, to, ty, extension))
        .or_else(|| control::extend_flag(selector, to, ty, extension));
    if folded.is_some() {
        return;
    }
    let (source, start) = origin(selector, source, bits);
    let ty = register_type(ty, start + bits, is_signed);
    match Logical::And.immediate(ty, u64::MAX >> (64 - bits)) {
        _ if is_signed || start > 0 => {
            selector.op(Bitfield::extending(is_signed).extract(ty, start, bits), to, source)
        }
        Some(mask) => selector.op(mask, to, source),
        None => selector.op(Logical::Orr.on(Type::I32), to, (ZR, source)),
    }
}

pub(super) fn shift(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [result, value, amount] = selector.func.regs(inst);
    if let Some(shifted) = shifted(selector, result) {
        shift_by_constant(selector, to, ty, shifted);
        return;
    }
    let shift = match selector.func[inst].opcode {
        Opcode::Shl => Shift::Lsl,
        Opcode::Lshr => Shift::Lsr,
        Opcode::Ashr => Shift::Asr,
        _ => Shift::Ror,
    };
    let needed = |selector: &Selector, reg| low_bits(selector, reg, ty.bits().ilog2());
    let is_congruent = |selector: &Selector, reg, to: i64| {
        selector.func.constant(reg).is_some_and(|value| (value ^ to) % i64::from(ty.bits()) == 0)
    };
    let amount = needed(selector, amount);
    let amount = match selector.fold(selector.uncast(amount), Opcode::Sub) {
        Some([whole, part]) if is_congruent(selector, whole, 0) => {
            selector.integer(Arithmetic::Sub.on(Type::I32), (ZR, needed(selector, part)))
        }
        Some([whole, part]) if is_congruent(selector, whole, -1) => selector.integer(
            Logical::Orr.shifted(Type::I32, true, Shift::Lsl, 0),
            (ZR, needed(selector, part)),
        ),
        _ => selector.input(amount),
    };
    selector.op(shift.variable(ty), to, (value, amount));
}

/// A value whose low `width` bits are those of `reg`, and that takes less to compute.
pub(super) fn low_bits(selector: &Selector, reg: Reg, width: u32) -> Reg {
    let wider = |&reg: &Reg| {
        extension(selector, selector.uncast(reg))
            .filter(|inner| inner.bits >= width)
            .map(|inner| inner.source)
    };
    std::iter::successors(Some(reg), wider).take(3).last().unwrap_or(reg)
}

pub(super) fn shift_by_constant(selector: &mut Selector, to: Register, ty: Type, shifted: Shifted) {
    let Shifted { value, shift, amount } = shifted;
    let all = ty.bits();
    let whole = Extension { source: value, bits: all, is_signed: shift == Shift::Asr };
    let inner = extension(selector, value).filter(|_| is_sole_use(selector, value));
    let raised = foldable_shift(selector, value).filter(|inner| inner.shift == Shift::Lsl);
    let field = Bitfield::extending(whole.is_signed);
    match (shift, raised) {
        (Shift::Ror, _) => selector.op(extract_from_pair(ty, amount), to, (value, value)),
        (Shift::Lsl, _) => {
            let Extension { source, bits, is_signed } = inner.unwrap_or(whole);
            let word = Bitfield::extending(is_signed).insert(ty, amount, bits.min(all - amount));
            selector.op(word, to, source);
        }
        (_, Some(up)) if up.amount <= amount => {
            selector.op(field.extract(ty, amount - up.amount, all - amount), to, up.value)
        }
        (_, Some(up)) => {
            selector.op(field.insert(ty, up.amount - amount, all - up.amount), to, up.value)
        }
        _ => {
            let suits =
                |inner: &Extension| amount < inner.bits && (whole.is_signed || !inner.is_signed);
            let Extension { source, bits, is_signed } = inner.filter(suits).unwrap_or(whole);
            selector.op(
                Bitfield::extending(is_signed).extract(ty, amount, bits - amount),
                to,
                source,
            );
        }
    }
}

/// The low `width` bits of `source`, moved up to `start`, with zeros around them.
struct Placed {
    source: Reg,
    start: u32,
    width: u32,
}

fn placed(selector: &Selector, reg: Reg) -> Option<Placed> {
    let all = selector.func.ty(reg).bits();
    let low = |reg| {
        let unsigned = extension(selector, reg).filter(|inner| !inner.is_signed);
        unsigned.map_or((reg, significant_bits(selector, reg)), |inner| (inner.source, inner.bits))
    };
    let raised = |reg| shifted(selector, reg).filter(|shifted| shifted.shift == Shift::Lsl);
    let (start, (source, width)) = match (raised(reg), selector.parts(reg, Opcode::And)) {
        (Some(up), _) => (up.amount, low(up.value)),
        (_, Some([value, mask])) if let Some(up) = raised(value) => {
            let mask = selector.func.unsigned_constant(mask)? >> up.amount;
            (up.amount, (up.value, run_of_ones(mask).filter(|&(start, _)| start == 0)?.1))
        }
        _ => (0, low(reg)),
    };
    (width > 0).then(|| Placed { source, start, width: width.min(all - start) })
}

/// A `G_AND` that takes one instruction together with what it masks, or none.
pub(super) fn mask(selector: &mut Selector, inst: Inst, to: Register, ty: Type) -> Option<()> {
    let [result, value, _] = selector.func.regs(inst);
    if foldable_shift(selector, value).is_some_and(|inner| inner.shift == Shift::Lsl) {
        let Placed { source, start, width } = placed(selector, result)?;
        selector.op(Bitfield::Ubfm.insert(ty, start, width), to, source);
    } else {
        extension(selector, result)?;
        extend(selector, inst, to, ty);
    }
    Some(())
}

/// A `G_OR` that puts a field into the hole that a mask has made, or joins the ends of two values.
pub(super) fn join(selector: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) -> Option<()> {
    either(uses, |first, second| {
        if let (Some(high), Some(low)) = (shifted(selector, first), shifted(selector, second)) {
            let joins = (high.shift, low.shift) == (Shift::Lsl, Shift::Lsr)
                && high.amount + low.amount == ty.bits();
            if !joins {
                return None;
            }
            selector.op(extract_from_pair(ty, low.amount), to, (high.value, low.value));
            return Some(());
        }
        let (around, kept) = match extension(selector, first) {
            Some(low) if !low.is_signed && !low.is_free(selector) => {
                (low.source, !(!0 << low.bits))
            }
            _ => selector
                .fold(first, Opcode::And)
                .and_then(|[value, mask]| Some((value, selector.func.constant(mask)?)))?,
        };
        let Placed { source, start, width } = placed(selector, second)?;
        if run_of_ones(unsigned(ty, !kept))? != (start, width) {
            return None;
        }
        let (word, source) = match origin(selector, source, width) {
            (whole, from) if start == 0 && from + width <= ty.bits() => {
                (Bitfield::Bfm.extract(ty, from, width), whole)
            }
            _ => (Bitfield::Bfm.insert(ty, start, width), source),
        };
        selector.update(word, to, around, OrZero(source));
        Some(())
    })
}
