//! Extensions, shifts and masks. Two shifts take any field out of a register.

use legato_isel::Register;
use legato_mir::{Inst, Opcode, Reg, Type};

use super::build::{Build, sized};
use super::extension::{Extended, is_extended};
use super::memory;
use crate::encode::is_immediate;
use crate::op::Op;
use crate::registers::ZERO;
use crate::{Feature, Selector};

const WORD_BITS: u32 = u64::BITS;

pub(super) fn extend(selector: &mut Selector, inst: Inst, to: Register) {
    let func = selector.func;
    let source = func.uses(inst)[0];
    let how = match func[inst].opcode {
        Opcode::Sext => Extended::signed(func.ty(source).bits()),
        Opcode::Zext => Extended::unsigned(func.ty(source).bits()),
        _ => Extended::signed(func[inst].imm.int() as u32),
    };
    extend_to(selector, to, source, how);
}

/// Fills all of `to` from the low bits of `source`.
pub(super) fn extend_to(selector: &mut Selector, to: Register, source: Reg, how: Extended) {
    if is_extended(selector, source, how) {
        let from = selector.input(source);
        selector.alias(to, from);
        return;
    }
    if memory::load_extended(selector, to, source, how).is_some() {
        return;
    }
    if how.bits == 1 && how.is_signed && is_extended(selector, source, Extended::FLAG) {
        let flag = selector.input(source);
        selector.put(Op::Sub.binary(to, ZERO, flag));
        return;
    }
    let (whole, start) = field_in(selector, source, how.bits);
    // Two shifts are no more instructions than one and an extension, and are compressed more often.
    if let Some(op) = single_extension(selector, how).filter(|_| start == 0) {
        let from = selector.input(source);
        let mask = if op == Op::Andi { (1 << how.bits) - 1 } else { 0 };
        selector.put(op.immediate(to, from, mask));
        return;
    }
    let from = selector.input(whole);
    take_field(selector, to, from, start, how);
}

/// The one instruction that extends so, if there is one.
fn single_extension(selector: &Selector, how: Extended) -> Option<Op> {
    Some(match (how.is_signed, how.bits) {
        (true, 32) => Op::Addiw,
        (false, bits) if is_immediate((1 << bits.min(32)) - 1) => Op::Andi,
        (false, 32) if selector.has(Feature::Zba) => Op::AddUw,
        _ if !selector.has(Feature::Zbb) => return None,
        (true, 8) => Op::SextB,
        (true, 16) => Op::SextH,
        (false, 16) => Op::ZextH,
        _ => return None,
    })
}

/// A value and a bit in it, from which on it has the low `bits` of `reg`.
fn field_in(selector: &Selector, reg: Reg, bits: u32) -> (Reg, u32) {
    let func = selector.func;
    let whole = selector.foldable(reg, Opcode::Trunc).map_or(reg, |trunc| func.uses(trunc)[0]);
    let shift = |opcode| selector.fold_with_constant(whole, opcode);
    let highest_start = i64::from(func.ty(whole).bits()) - i64::from(bits);
    match shift(Opcode::Lshr).or_else(|| shift(Opcode::Ashr)) {
        Some((value, amount)) if (0..=highest_start).contains(&amount) => (value, amount as u32),
        _ => (reg, 0),
    }
}

/// Extends the bits of `from` that begin at `start`.
fn take_field(selector: &mut Selector, to: Register, from: Register, start: u32, how: Extended) {
    let above = WORD_BITS - start - how.bits;
    let at_top = if above == 0 { from } else { selector.immediate(Op::Slli, from, above as i32) };
    let down = if how.is_signed { Op::Srai } else { Op::Srli };
    selector.put(down.immediate(to, at_top, (WORD_BITS - how.bits) as i32));
}

/// `value & mask`, where the mask is a run of ones that reaches the top or the bottom. A loop is better
/// off with the mask in a register.
pub(super) fn keep_run(selector: &mut Selector, to: Register, value: Reg, mask: i64) -> Option<()> {
    let low = Extended::unsigned(mask.trailing_ones());
    if mask > 0 && mask.count_ones() == low.bits {
        let is_short =
            single_extension(selector, low).is_some() || field_in(selector, value, low.bits).1 > 0;
        if is_short || !selector.hoists_constants() || is_extended(selector, value, low) {
            extend_to(selector, to, value, low);
            return Some(());
        }
    }
    let zeros = mask.trailing_zeros();
    if mask >= i32::MIN.into() || mask.count_zeros() != zeros || selector.hoists_constants() {
        return None;
    }
    let from = selector.input(value);
    let kept = selector.immediate(Op::Srli, from, zeros as i32);
    selector.put(Op::Slli.immediate(to, kept, zeros as i32));
    Some(())
}

/// The value whose low bits `reg` is, with zeros above them, and how many. It is `None` if `reg` takes no
/// instruction of its own anyway.
fn low_field(selector: &Selector, reg: Reg) -> Option<(Reg, u32)> {
    let func = selector.func;
    let def = selector.local_def(reg).filter(|_| !selector.is_needed(reg))?;
    let (value, bits) = match (func[def].opcode, func.uses(def)) {
        (Opcode::Zext, &[value]) => (value, func.ty(value).bits()),
        (Opcode::And, &[value, mask]) => {
            let mask = func
                .constant(mask)
                .filter(|&it| it > 0 && it.count_ones() == it.trailing_ones())?;
            (value, mask.count_ones())
        }
        _ => return None,
    };
    (!is_extended(selector, value, Extended::unsigned(bits))).then_some((value, bits))
}

/// The same for just 32 bits, which Zba extends as it adds.
pub(super) fn unsigned_word(selector: &Selector, reg: Reg) -> Option<Reg> {
    low_field(selector, reg).filter(|&(_, bits)| bits == u32::BITS).map(|(word, _)| word)
}

pub(super) fn shift(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let opcode = selector.func[inst].opcode;
    let [_, value, amount] = selector.func.regs(inst);
    if let Some(amount) = selector.func.constant(amount) {
        shift_by_constant(selector, opcode, to, value, amount as u32 % ty.bits());
        return;
    }
    let ops = match opcode {
        Opcode::Shl => [Op::Sllw, Op::Sll],
        Opcode::Lshr => [Op::Srlw, Op::Srl],
        Opcode::Ashr => [Op::Sraw, Op::Sra],
        Opcode::Rotl => [Op::Rolw, Op::Rol],
        _ => [Op::Rorw, Op::Ror],
    };
    let from = selector.or_zero(value);
    let amount = selector.input(bare_amount(selector, amount, ty));
    selector.put(sized(ty, ops).binary(to, from, amount));
}

/// A value that has the bits of `amount` that a shift of a `ty` reads.
fn bare_amount(selector: &Selector, mut amount: Reg, ty: Type) -> Reg {
    let func = selector.func;
    let read = i64::from(ty.bits() - 1);
    if let Some(extension) = selector.foldable(amount, Opcode::Zext)
        && func.types(extension)[1] != Type::I1
    {
        amount = func.uses(extension)[0];
    }
    match selector.fold_with_constant(amount, Opcode::And) {
        Some((value, mask)) if mask & read == read => value,
        _ => amount,
    }
}

fn shift_by_constant(
    selector: &mut Selector,
    opcode: Opcode,
    to: Register,
    value: Reg,
    amount: u32,
) {
    let ty = selector.func.ty(value);
    if shift_field(selector, opcode, to, value, amount).is_some() {
        return;
    }
    let fits = |how| amount > 0 && is_extended(selector, value, how);
    // The forms for whole registers can be compressed.
    let (op, amount) = match opcode {
        Opcode::Shl if ty == Type::I64 || fits(Extended::signed(u32::BITS - amount)) => {
            (Op::Slli, amount)
        }
        Opcode::Lshr if ty == Type::I64 || fits(Extended::unsigned(u32::BITS)) => {
            (Op::Srli, amount)
        }
        Opcode::Ashr if ty == Type::I64 || fits(Extended::WORD) => (Op::Srai, amount),
        Opcode::Shl => (Op::Slliw, amount),
        Opcode::Lshr => (Op::Srliw, amount),
        Opcode::Ashr => (Op::Sraiw, amount),
        Opcode::Rotl => (sized(ty, [Op::Roriw, Op::Rori]), (ty.bits() - amount) % ty.bits()),
        _ => (sized(ty, [Op::Roriw, Op::Rori]), amount),
    };
    let from = selector.input(value);
    selector.put(op.immediate(to, from, amount as i32));
}

/// The two shifts that take the low bits of a value can also move them.
fn shift_field(
    selector: &mut Selector,
    opcode: Opcode,
    to: Register,
    field: Reg,
    amount: u32,
) -> Option<()> {
    let (value, bits) = low_field(selector, field)?;
    let above = WORD_BITS - bits;
    let down = match opcode {
        Opcode::Shl if bits + amount < selector.func.ty(field).bits() => above - amount,
        Opcode::Lshr if amount < bits => above + amount,
        _ => return None,
    };
    // `andi` takes a few bits in one instruction too.
    if is_immediate((1 << bits.min(u32::BITS)) - 1) {
        return None;
    }
    let from = selector.input(value);
    if opcode == Opcode::Shl && bits == u32::BITS && selector.has(Feature::Zba) {
        selector.put(Op::SlliUw.immediate(to, from, amount as i32));
    } else {
        let at_top = selector.immediate(Op::Slli, from, above as i32);
        selector.put(Op::Srli.immediate(to, at_top, down as i32));
    }
    Some(())
}
