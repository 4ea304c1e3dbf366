//! The lanes that NEON widens as it reads them, or narrows as it writes them.

use legato_isel::{Bank, Register};
use legato_legalizer::types::F64;
use legato_mir::{Opcode, Reg, Type};

use super::build::{Build, either};
use super::{Selector, shuffle, target_op};
use crate::encode::{Lanes, Packed, ShiftLeft, ShiftRight, Word};
use crate::inst::ABSENT;
use crate::intrinsics::Encoding;

/// Half a register of lanes that are extended to twice their width.
#[derive(Clone, Copy)]
pub(super) struct Widened {
    pub source: Reg,
    /// It fills a register if the lanes are the upper half of `source`.
    pub ty: Type,
    is_signed: bool,
}

impl Widened {
    pub fn choose(self, [signed, unsigned]: [Lanes; 2]) -> Lanes {
        if self.is_signed { signed } else { unsigned }
    }

    pub fn form(self, forms: [Lanes; 2]) -> Word {
        self.choose(forms).on(self.ty)
    }

    pub fn shift(self, selector: &mut Selector, to: Register, amount: u32) {
        let word = match self.is_signed {
            _ if amount == self.ty.element_bits() => Lanes::Shll.on(self.ty),
            true => ShiftLeft::Sshll.by(self.ty, amount),
            false => ShiftLeft::Ushll.by(self.ty, amount),
        };
        selector.op(word, to, self.source);
    }
}

/// As [`widened`], but from a value of half a register.
fn widened_whole(selector: &Selector, reg: Reg) -> Option<Widened> {
    let signed = selector.parts(reg, Opcode::Sext);
    let [source] = signed.or_else(|| selector.parts(reg, Opcode::Zext))?;
    Some(Widened { source, ty: selector.func.ty(source), is_signed: signed.is_some() })
}

pub(super) fn widened(selector: &Selector, reg: Reg) -> Option<Widened> {
    let half = widened_whole(selector, reg)?;
    let upper = |source| Widened { source, ty: half.ty.vector(2 * half.ty.lanes()), ..half };
    Some(shuffle::upper_half_of(selector, half.source).map_or(half, upper))
}

/// The first of two operands that are extended alike, and the source of the second.
pub(super) fn both_widened_whole(selector: &Selector, uses: [Reg; 2]) -> Option<(Widened, Reg)> {
    alike(selector, uses, widened_whole)
}

type Finder = fn(&Selector, Reg) -> Option<Widened>;

fn alike(selector: &Selector, [left, right]: [Reg; 2], find: Finder) -> Option<(Widened, Reg)> {
    let left = find(selector, left)?;
    let right = find(selector, right)?;
    (left.ty == right.ty && left.is_signed == right.is_signed).then_some((left, right.source))
}

/// `reg` as a foldable shift by a constant.
pub(super) fn shifted_by(selector: &Selector, reg: Reg, opcode: Opcode) -> Option<(Reg, u32)> {
    let [value, amount] = selector.fold(reg, opcode)?;
    let amount = u32::try_from(selector.known(amount)?).ok()?;
    (1..selector.func.ty(reg).element_bits()).contains(&amount).then_some((value, amount))
}

/// An operation that truncates its result, and what it reads.
#[derive(Clone, Copy)]
enum Narrowing {
    Shift(ShiftRight, Reg, u32),
    Unary(Lanes, Reg),
    HighHalf(Lanes, [Reg; 2]),
    /// One on floats, as it fills the lower half.
    Float(Word, Reg),
}

impl Narrowing {
    fn of(selector: &Selector, wide: Reg, bits: u32) -> Option<Narrowing> {
        let Some((value, amount)) = halved(selector, wide, bits) else {
            return saturating(selector, wide, bits);
        };
        let terms = selector.fold(value, Opcode::Add).map(|terms| selector.constant_last(terms));
        Some(match (terms, selector.fold(value, Opcode::Sub)) {
            (Some([value, half]), _) if selector.known(half) == Some(1 << (amount - 1)) => {
                Narrowing::Shift(ShiftRight::Rshrn, value, amount)
            }
            (Some(terms), _) if amount == bits => Narrowing::HighHalf(Lanes::Addhn, terms),
            (_, Some(terms)) if amount == bits => Narrowing::HighHalf(Lanes::Subhn, terms),
            _ => Narrowing::Shift(ShiftRight::Shrn, value, amount),
        })
    }

    /// The instruction that gives the half vector `narrow`, with its type, if its user may take it over.
    fn giving(selector: &Selector, narrow: Reg) -> Option<(Narrowing, Type)> {
        let ty = selector.func.ty(narrow);
        if ty.is_vector()
            && let Some([wide]) = selector.fold(narrow, Opcode::Fptrunc)
        {
            return Some((Narrowing::Float(Packed::Fcvtn.on(F64), wide), ty));
        }
        let inst = selector.foldable(narrow, Opcode::TargetOp).filter(|_| ty.is_vector())?;
        let narrowing = match (target_op::encoding(selector, inst), selector.func.uses(inst)) {
            (Encoding::Integers(form, _), &[wide]) if form.narrows() => {
                Narrowing::Unary(form, wide)
            }
            (Encoding::Integers(form, _), &[left, right]) if form.narrows() => {
                Narrowing::HighHalf(form, [left, right])
            }
            (Encoding::Right(form, _), &[wide, amount]) if form.narrows() => {
                Narrowing::Shift(form, wide, selector.immediate(amount))
            }
            (Encoding::Narrowing(word), &[wide]) => Narrowing::Float(word, wide),
            _ => return None,
        };
        Some((narrowing, ty))
    }

    /// Fills the lower half of `to` or, given what that holds, the upper one.
    fn emit(self, selector: &mut Selector, to: Register, ty: Type, lower: Option<Register>) {
        let (word, sources) = match self {
            Narrowing::Shift(form, value, amount) => {
                (form.by(ty, amount), (selector.input(value), ABSENT))
            }
            Narrowing::Unary(form, value) => (form.on(ty), (selector.input(value), ABSENT)),
            Narrowing::Float(word, value) => (word.length(ty), (selector.input(value), ABSENT)),
            Narrowing::HighHalf(form, [left, right]) => {
                (form.on(ty), (selector.input(left), selector.input(right)))
            }
        };
        match lower {
            Some(lower) => selector.update(word, to, lower, sources),
            None => selector.op(word, to, sources),
        }
    }
}

/// `wide` as a shift that brings no new bit into the low `bits` of a lane, which are half of it.
fn halved(selector: &Selector, wide: Reg, bits: u32) -> Option<(Reg, u32)> {
    let shift = shifted_by(selector, wide, Opcode::Lshr)
        .or_else(|| shifted_by(selector, wide, Opcode::Ashr));
    shift.filter(|&(_, amount)| amount <= bits)
}

/// `wide` as a value that is clamped to the range of `bits` bits.
fn saturating(selector: &Selector, wide: Reg, bits: u32) -> Option<Narrowing> {
    let limited = |reg, opcode, limit: i64| {
        let [value, found] = selector.constant_last(selector.fold(reg, opcode)?);
        (selector.known(found)? == limit).then_some(value)
    };
    let clamped = |low, high| {
        let limits = [(Opcode::Smax, low), (Opcode::Smin, high)];
        either(limits, |outer, inner| limited(limited(wide, outer.0, outer.1)?, inner.0, inner.1))
    };
    let all = (1 << bits) - 1;
    let half = 1 << (bits - 1);
    let unsigned = limited(wide, Opcode::Umin, all);
    let positive =
        unsigned.and_then(|value| limited(value, Opcode::Smax, 0)).or_else(|| clamped(0, all));
    let forms = [
        (Lanes::Sqxtun, positive),
        (Lanes::Uqxtn, unsigned),
        (Lanes::Sqxtn, clamped(-half, half - 1)),
    ];
    forms.into_iter().find_map(|(form, value)| Some(Narrowing::Unary(form, value?)))
}

/// `wide` as half the sum of two widened values and perhaps a one, in any order.
fn average(selector: &Selector, wide: Reg, find: Finder) -> Option<([Lanes; 2], Widened, Reg)> {
    let (sum, _) = halved(selector, wide, 1)?;
    let terms = selector.fold(sum, Opcode::Add)?;
    let rounded = either(terms, |inner, last| {
        let [first, second] = selector.constant_last(selector.fold(inner, Opcode::Add)?);
        either([second, last], |other, one| (selector.known(one)? == 1).then_some([first, other]))
    });
    let forms = if rounded.is_some() {
        [Lanes::Srhadd, Lanes::Urhadd]
    } else {
        [Lanes::Shadd, Lanes::Uhadd]
    };
    let (left, right) = alike(selector, rounded.unwrap_or(terms), find)?;
    Some((forms, left, right))
}

/// Truncates `wide` to `ty`, which is half a register, together with the operation that made it.
pub(super) fn narrow(selector: &mut Selector, to: Register, ty: Type, wide: Reg) -> Option<()> {
    match average(selector, wide, widened_whole) {
        Some((forms, left, right)) => selector.op(left.form(forms), to, (left.source, right)),
        None => Narrowing::of(selector, wide, ty.element_bits())?.emit(selector, to, ty, None),
    }
    Some(())
}

/// Truncates `wide` into the upper half of a `ty`, whose lower half is that of `lower`.
pub(super) fn narrow_above(selector: &mut Selector, to: Register, ty: Type, lower: Reg, wide: Reg) {
    let source = selector.uncast(wide);
    let has_wide_lanes =
        selector.func.ty(source) == ty.with_int(2 * ty.element_bits()).vector(ty.lanes() / 2);
    let folded =
        if has_wide_lanes { Narrowing::of(selector, source, ty.element_bits()) } else { None };
    let lower = selector.input(lower);
    folded.unwrap_or(Narrowing::Unary(Lanes::Xtn, wide)).emit(selector, to, ty, Some(lower));
}

/// Joins the lower halves of two vectors, if the instruction that gives the second can write it in place.
pub(super) fn join_narrowed(
    selector: &mut Selector,
    to: Register,
    lower: Reg,
    upper: Reg,
) -> Option<()> {
    let (narrowing, half) = Narrowing::giving(selector, selector.uncast(upper))?;
    let lower = selector.input(lower);
    narrowing.emit(selector, to, half.vector(2 * half.lanes()), Some(lower));
    Some(())
}

/// As [`narrow`], for the two halves of a `ty`.
pub(super) fn narrow_both(
    selector: &mut Selector,
    to: Register,
    ty: Type,
    [lower, upper]: [Reg; 2],
) -> Option<()> {
    let half = ty.vector(ty.lanes() / 2);
    let bits = ty.element_bits();
    if let Some((low, left, right)) = average(selector, lower, widened_whole)
        && let Some((high, whole_left, whole_right)) = average(selector, upper, widened)
        && (high, whole_left.is_signed, whole_left.ty) == (low, left.is_signed, ty)
        && [left.source, right].map(|half| selector.uncast(half))
            == [whole_left.source, whole_right].map(|whole| selector.uncast(whole))
    {
        selector.op(whole_left.form(high), to, (whole_left.source, whole_right));
        return Some(());
    }
    match [Narrowing::of(selector, lower, bits)?, Narrowing::of(selector, upper, bits)?] {
        [
            Narrowing::Shift(ShiftRight::Shrn, lower, by),
            Narrowing::Shift(ShiftRight::Shrn, upper, also_by),
        ] if by == bits && also_by == bits => selector.op(Lanes::Uzp2.on(ty), to, (lower, upper)),
        [lower, upper] => {
            let partial = selector.temporary(Bank::Vector);
            lower.emit(selector, partial, half, None);
            upper.emit(selector, to, ty, Some(partial));
        }
    }
    Some(())
}
