//! Shifts, rotates and bit counts of scalar integers.

use iced_x86::Code::*;
use legato_isel::{Bank, Register};
use legato_mir::Opcode::{self, *};
use legato_mir::{self as mir, Function, Reg, Type};

use super::build::*;
use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Op, Shift, Size, family};
use crate::{Feature, Selector};

/// A value with the same low bits as `amount`, as far as an instruction of this size reads them.
pub fn shift_count(func: &Function, mut amount: Reg, size: Size) -> Reg {
    const DEPTH: usize = 3;
    let read = i64::from(size.bits().max(32)) - 1;
    let source = |amount| match func.with_constant(amount, And) {
        Some((value, mask)) => (mask & read == read).then_some(value),
        None => {
            let cast = func.def(amount).filter(|&def| matches!(func[def].opcode, Zext | Trunc))?;
            Some(func.uses(cast)[0]).filter(|&value| func.ty(value).bits() >= 8)
        }
    };
    for _ in 0..DEPTH {
        amount = source(amount).unwrap_or(amount);
    }
    amount
}

pub fn shift(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let [result, shifted, amount] = func.regs(inst);
    let ty = func.ty(result);
    if selector.settings.optimize
        && let Some(field) = move_field(selector, inst)
    {
        return field;
    }
    let value = selector.input(shifted);
    let (shift, size, three_address) = match func[inst].opcode {
        Shl => (Shift::Shl, Size::whole(ty), Some([VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64])),
        Lshr => (Shift::Shr, Size::of(ty), Some([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64])),
        Ashr => (Shift::Sar, Size::of(ty), Some([VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64])),
        Rotl => (Shift::Rol, Size::of(ty), None),
        _ => (Shift::Ror, Size::of(ty), None),
    };
    match func.constant(amount).map(|amount| amount as u8 % size.bits() as u8) {
        Some(1) if shift == Shift::Shl => {
            sum(selector, size, Memory::Indexed { address: value.into(), index: value, shift: 0 })
        }
        Some(amount) => update(selector, Op::shift(shift, size, amount), value),
        None => {
            let count = selector.input(shift_count(func, amount, size));
            let three_address = three_address
                .filter(|_| selector.target.features.has(Feature::Bmi2) && size >= Size::Dword);
            selector.compute(Bank::Integer, |to| match three_address {
                Some(codes) => {
                    Inst::Combine { op: Op::either(codes, size), to, left: value, right: count }
                }
                None => {
                    Inst::Shift { op: Op::shift_by_cl(shift, size), to, value, fill: None, count }
                }
            })
        }
    }
}

/// `(x >> a & mask) << b` on 32 bits, perhaps extended on the way, as `x >> (a - b) & (mask << b)`.
fn move_field(selector: &mut Selector, shift: mir::Inst) -> Option<Register> {
    let func = selector.func;
    let (extended, up @ 1..32) = func.with_constant(func.defs(shift)[0], Shl)? else { return None };
    let field = selector.foldable(extended, Zext).map_or(extended, |cast| func.uses(cast)[0]);
    let (shifted, mask) = selector.foldable(field, And).and(func.with_constant(field, And))?;
    let (source, down) = selector.foldable(shifted, Lshr).and(func.with_constant(shifted, Lshr))?;
    if func.ty(source) != Type::I32 || !(up + 1..32).contains(&down) || mask < 0 {
        return None;
    }
    let mask = (mask as u32 & u32::MAX >> down) << up;
    let source = selector.input(source);
    let moved = update(selector, Op::shift(Shift::Shr, Size::Dword, (down - up) as u8), source);
    Some(update(selector, Op::alu_immediate(Alu::And, Size::Dword, mask as i32), moved))
}

pub fn funnel_shift(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let [result, high, low, amount] = func.regs(inst);
    let size = Size::of(func.ty(result));
    let is_left = func[inst].opcode == Fshl;
    let (value, fill, shift, [by_constant, by_cl]) = if is_left {
        (high, low, Shift::Rol, [&family::SHLD_IMMEDIATE, &family::SHLD_CL])
    } else {
        (low, high, Shift::Ror, [&family::SHRD_IMMEDIATE, &family::SHRD_CL])
    };
    let value = selector.input(value);
    // With equal halves it is a rotate.
    let fill = if high == low { None } else { Some(selector.input(fill)) };
    match (func.constant(amount).map(|amount| amount as u8 % size.bits() as u8), fill) {
        (Some(amount), None) => update(selector, Op::shift(shift, size, amount), value),
        (Some(amount), Some(fill)) => {
            modify(selector, Op::sized(by_constant, size).with_byte(amount), value, fill)
        }
        (None, _) => {
            let op =
                if fill.is_some() { Op::sized(by_cl, size) } else { Op::shift_by_cl(shift, size) };
            let count = selector.input(shift_count(func, amount, size));
            selector.compute(Bank::Integer, |to| Inst::Shift { op, to, value, fill, count })
        }
    }
}

pub fn count_or_swap(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [_, value] = selector.func.regs(inst);
    let features = selector.target.features;
    let size = Size::of(selector.func.ty(value));
    let value = selector.input(value);
    let opcode = selector.func[inst].opcode;
    let bits = size.bits();
    // `bsf` and `bsr` leave their destination alone if the source is zero, so it starts as the
    // answer for that case. Otherwise it starts as the source, which avoids a false dependency.
    let mut count = |family, for_zero: Option<u32>| {
        let start = match for_zero {
            Some(count) => compute(selector, Op::unsigned_constant(count), Operand::None),
            None => value,
        };
        modify(selector, Op::sized(family, size), start, value)
    };
    match opcode {
        Bswap if size == Size::Word => update(selector, Op::shift(Shift::Rol, size, 8), value),
        Bswap => update(selector, Op::either([Bswap_r32, Bswap_r64], size), value),
        Ctpop => count(&family::POPCNT, None),
        // A processor without `tzcnt` reads it as `bsf`.
        Cttz if !features.has(Feature::Bmi1) => count(&family::TZCNT, Some(bits)),
        Cttz | CttzZeroUndef => count(&family::TZCNT, None),
        Ctlz | CtlzZeroUndef if features.has(Feature::Lzcnt) => count(&family::LZCNT, None),
        Ctlz | CtlzZeroUndef => {
            let highest = count(&family::BSR, (opcode == Ctlz).then_some(2 * bits - 1));
            update(selector, Op::alu_immediate(Alu::Xor, Size::Dword, bits as i32 - 1), highest)
        }
        _ => unreachable!("{} is not legal", opcode.name()),
    }
}

/// Logic with one bit that a register names, with the lowest set bit, or with a count of zeros.
pub fn special_logic(
    selector: &mut Selector,
    opcode: Opcode,
    [left, right]: [Reg; 2],
) -> Option<Register> {
    if Size::of(selector.func.ty(left)) < Size::Dword {
        return None;
    }
    logic_with(selector, opcode, left, right).or_else(|| logic_with(selector, opcode, right, left))
}

/// [`special_logic`] for one order of the operands, where `other` is the special one.
fn logic_with(selector: &mut Selector, opcode: Opcode, value: Reg, other: Reg) -> Option<Register> {
    let func = selector.func;
    let size = Size::of(func.ty(value));
    let has_bmi = selector.target.features.has(Feature::Bmi1);
    // The `n` of `1 << n`.
    let bit_index = |reg| {
        let shift = func.def_if(reg, Shl).filter(|_| func.use_count(reg) == 1)?;
        let [_, shifted, amount] = func.regs(shift);
        (func.constant(shifted) == Some(1)).then(|| shift_count(func, amount, size))
    };
    let inverted = |reg| match func.with_constant(reg, Xor)? {
        (value, -1) => Some(value),
        _ => None,
    };
    let mut change_bit = |family, index| {
        let value = selector.input(value);
        let index = selector.input(index);
        Some(modify(selector, Op::sized(family, size), value, index))
    };
    match opcode {
        Or => change_bit(&family::BTS, bit_index(other)?),
        Xor if let Some(index) = bit_index(other) => change_bit(&family::BTC, index),
        Xor if func.constant(other) == Some(i64::from(size.bits()) - 1) => {
            highest_bit(selector, value)
        }
        And if let Some(index) = inverted(other).and_then(bit_index) => {
            change_bit(&family::BTR, index)
        }
        And if has_bmi && func.with_constant(other, Add) == Some((value, -1)) => {
            let op = Op::either([VEX_Blsr_r32_rm32, VEX_Blsr_r64_rm64], size);
            let value = selector.input(value);
            Some(compute(selector, op, value))
        }
        And if has_bmi => {
            let op = Op::either([VEX_Andn_r32_r32_rm32, VEX_Andn_r64_r64_rm64], size);
            let left = selector.input(inverted(other)?);
            let right = selector.input(value);
            Some(selector.compute(Bank::Integer, |to| Inst::Combine { op, to, left, right }))
        }
        _ => None,
    }
}

/// The index of the highest set bit, where `zeros` counts those above it.
fn highest_bit(selector: &mut Selector, zeros: Reg) -> Option<Register> {
    let count = selector
        .foldable(zeros, CtlzZeroUndef)
        .filter(|_| !selector.target.features.has(Feature::Lzcnt))?;
    let value = selector.input(selector.func.uses(count)[0]);
    let empty = zero(selector);
    Some(modify(selector, Op::sized(&family::BSR, Size::of(selector.func.ty(zeros))), empty, value))
}
