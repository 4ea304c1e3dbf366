//! Shifts, rotates and bit counts of scalar integers.

use iced_x86::Code::*;
use legato_isel::{Bank, Register};
use legato_mir::Opcode::{self, *};
use legato_mir::{self as mir, Function, Reg};

use super::build::*;
use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Op, Shift, Size, family};
use crate::{Feature, Selector};

/// A value with the same low bits as `amount`, as far as an instruction of this size reads them.
pub fn count(func: &Function, amount: Reg, size: Size) -> Reg {
    const DEPTH: usize = 3;
    let read = i64::from(size.bits().max(32)) - 1;
    let source = |amount| match with_constant(func, amount, And) {
        Some((value, mask)) => (mask & read == read).then_some(value),
        None => {
            let cast = func.def(amount).filter(|&def| matches!(func[def].opcode, Zext | Trunc))?;
            Some(func.uses(cast)[0]).filter(|&value| func.ty(value).bits() >= 8)
        }
    };
    (0..DEPTH).fold(amount, |amount, _| source(amount).unwrap_or(amount))
}

pub fn shift(s: &mut Selector, inst: mir::Inst) -> Register {
    let func = s.func;
    let [result, shifted, amount] = func.regs(inst);
    let (ty, value) = (func.ty(result), s.input(shifted));
    let (shift, size, three_address) = match func[inst].opcode {
        Shl => (Shift::Shl, Size::whole(ty), Some([VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64])),
        Lshr => (Shift::Shr, Size::of(ty), Some([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64])),
        Ashr => (Shift::Sar, Size::of(ty), Some([VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64])),
        Rotl => (Shift::Rol, Size::of(ty), None),
        _ => (Shift::Ror, Size::of(ty), None),
    };
    match func.constant(amount).map(|amount| amount as u8 % size.bits() as u8) {
        Some(1) if shift == Shift::Shl => {
            sum(s, size, Memory::Indexed { address: value.into(), index: value, shift: 0 })
        }
        Some(amount) => update(s, Op::shift(shift, size, amount), value),
        None => {
            let count = s.input(count(func, amount, size));
            let three_address = three_address
                .filter(|_| s.target.features.has(Feature::Bmi2) && size >= Size::Dword);
            s.compute(Bank::Integer, |to| match three_address {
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

pub fn funnel_shift(s: &mut Selector, inst: mir::Inst) -> Register {
    let func = s.func;
    let [result, high, low, amount] = func.regs(inst);
    let (size, is_left) = (Size::of(func.ty(result)), func[inst].opcode == Fshl);
    let (value, fill, shift, [by_constant, by_cl]) = match is_left {
        true => (high, low, Shift::Rol, [&family::SHLD_IMMEDIATE, &family::SHLD_CL]),
        false => (low, high, Shift::Ror, [&family::SHRD_IMMEDIATE, &family::SHRD_CL]),
    };
    let (value, fill) = (s.input(value), (high != low).then(|| s.input(fill)));
    match (func.constant(amount).map(|amount| amount as u8 % size.bits() as u8), fill) {
        (Some(amount), None) => update(s, Op::shift(shift, size, amount), value),
        (Some(amount), Some(fill)) => {
            modify(s, Op::sized(by_constant, size).with_byte(amount), value, fill)
        }
        (None, _) => {
            let op = fill.map_or(Op::shift_by_cl(shift, size), |_| Op::sized(by_cl, size));
            let count = s.input(count(func, amount, size));
            s.compute(Bank::Integer, |to| Inst::Shift { op, to, value, fill, count })
        }
    }
}

pub fn count_or_swap(s: &mut Selector, inst: mir::Inst) -> Register {
    let ([_, value], features) = (s.func.regs(inst), s.target.features);
    let (size, value) = (Size::of(s.func.ty(value)), s.input(value));
    let (opcode, bits) = (s.func[inst].opcode, size.bits());
    // Without LZCNT and BMI a count of zero keeps its destination, which then holds the answer.
    // Others may wait for their destination too, so it is their source.
    let mut count = |family, for_zero: Option<u32>| {
        let start =
            for_zero.map_or(value, |count| compute(s, Op::unsigned_constant(count), Operand::None));
        modify(s, Op::sized(family, size), start, value)
    };
    match opcode {
        Bswap if size == Size::Word => update(s, Op::shift(Shift::Rol, size, 8), value),
        Bswap => update(s, Op::either([Bswap_r32, Bswap_r64], size), value),
        Ctpop => count(&family::POPCNT, None),
        // A processor without `tzcnt` reads it as `bsf`.
        Cttz if !features.has(Feature::Bmi1) => count(&family::TZCNT, Some(bits)),
        Cttz | CttzZeroUndef => count(&family::TZCNT, None),
        Ctlz | CtlzZeroUndef if features.has(Feature::Lzcnt) => count(&family::LZCNT, None),
        Ctlz | CtlzZeroUndef => {
            let highest = count(&family::BSR, (opcode == Ctlz).then_some(2 * bits - 1));
            update(s, Op::alu_immediate(Alu::Xor, Size::Dword, bits as i32 - 1), highest)
        }
        _ => unreachable!("{} is not legal", opcode.name()),
    }
}

/// Logic with one bit that a register names, with the lowest set bit, or with a count of zeros.
pub fn special_logic(s: &mut Selector, opcode: Opcode, operands: [Reg; 2]) -> Option<Register> {
    let (func, size) = (s.func, Size::of(s.func.ty(operands[0])));
    let has_bmi = s.target.features.has(Feature::Bmi1);
    let shifted = |reg, value| {
        let [_, shifted, amount] =
            func.regs(func.def_if(reg, Shl).filter(|_| func.use_count(reg) == 1)?);
        (func.constant(shifted) == Some(value)).then(|| count(func, amount, size))
    };
    let inverted =
        |reg| with_constant(func, reg, Xor).filter(|&(_, mask)| mask == -1).map(|(value, _)| value);
    let [left, right] = operands;
    [(left, right), (right, left)].into_iter().filter(|_| size >= Size::Dword).find_map(
        |(value, other)| {
            let mut change_bit = |family, index| {
                let (value, index) = (s.input(value), s.input(index));
                Some(modify(s, Op::sized(family, size), value, index))
            };
            match opcode {
                Or => change_bit(&family::BTS, shifted(other, 1)?),
                Xor if let Some(index) = shifted(other, 1) => change_bit(&family::BTC, index),
                Xor if func.constant(other) == Some(i64::from(size.bits()) - 1) => {
                    highest_bit(s, value)
                }
                And if let Some(index) = inverted(other).and_then(|bit| shifted(bit, 1)) => {
                    change_bit(&family::BTR, index)
                }
                And if has_bmi && with_constant(func, other, Add) == Some((value, -1)) => {
                    let value = s.input(value);
                    Some(compute(
                        s,
                        Op::either([VEX_Blsr_r32_rm32, VEX_Blsr_r64_rm64], size),
                        value,
                    ))
                }
                And if has_bmi => {
                    let op = Op::either([VEX_Andn_r32_r32_rm32, VEX_Andn_r64_r64_rm64], size);
                    let [left, right] = [inverted(other)?, value].map(|reg| s.input(reg));
                    Some(s.compute(Bank::Integer, |to| Inst::Combine { op, to, left, right }))
                }
                _ => None,
            }
        },
    )
}

/// The index of the highest set bit, where `zeros` counts those above it.
fn highest_bit(s: &mut Selector, zeros: Reg) -> Option<Register> {
    let count =
        s.foldable(zeros, CtlzZeroUndef).filter(|_| !s.target.features.has(Feature::Lzcnt))?;
    let (value, empty) = (s.input(s.func.uses(count)[0]), zero(s, Bank::Integer));
    Some(modify(s, Op::sized(&family::BSR, Size::of(s.func.ty(zeros))), empty, value))
}
