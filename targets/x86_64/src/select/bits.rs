//! Shifts, rotates and bit counts of scalar integers.

use iced_x86::Code::*;
use legato_isel::{Bank, Register};
use legato_mir::Opcode::*;
use legato_mir::{self as mir, Function, Reg};

use super::build::*;
use crate::Selector;
use crate::inst::{Inst, Memory};
use crate::op::{Alu, Op, Shift, Size};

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
            let three_address =
                three_address.filter(|_| s.target.features.bmi && size >= Size::Dword);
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
        true => (high, low, Shift::Rol, [Shld_rm16_r16_imm8, Shld_rm16_r16_CL]),
        false => (low, high, Shift::Ror, [Shrd_rm16_r16_imm8, Shrd_rm16_r16_CL]),
    };
    let (value, fill) = (s.input(value), (high != low).then(|| s.input(fill)));
    match (func.constant(amount).map(|amount| amount as u8 % size.bits() as u8), fill) {
        (Some(amount), None) => update(s, Op::shift(shift, size, amount), value),
        (Some(amount), Some(fill)) => {
            modify(s, Op::unary(by_constant, size).with_byte(amount), value, fill)
        }
        (None, _) => {
            let op = fill.map_or(Op::shift_by_cl(shift, size), |_| Op::unary(by_cl, size));
            let count = s.input(count(func, amount, size));
            s.compute(Bank::Integer, |to| Inst::Shift { op, to, value, fill, count })
        }
    }
}

pub fn count_or_swap(s: &mut Selector, inst: mir::Inst) -> Register {
    let [_, value] = s.func.regs(inst);
    let (size, value) = (Size::of(s.func.ty(value)), s.input(value));
    let code = match s.func[inst].opcode {
        Bswap if size == Size::Word => return update(s, Op::shift(Shift::Rol, size, 8), value),
        Bswap => return update(s, Op::either([Bswap_r32, Bswap_r64], size), value),
        Ctpop => Popcnt_r16_rm16,
        // A processor without `tzcnt` reads it as `bsf`, which differs only for zero.
        Cttz | CttzZeroUndef => Tzcnt_r16_rm16,
        Ctlz | CtlzZeroUndef if s.target.features.lzcnt => Lzcnt_r16_rm16,
        CtlzZeroUndef => {
            let highest = modify(s, Op::unary(Bsr_r16_rm16, size), value, value);
            let op = Op::alu_immediate(Alu::Xor, Size::Dword, size.bits() as i32 - 1);
            return update(s, op, highest);
        }
        opcode => unreachable!("{} is not legal", opcode.name()),
    };
    // Many processors make a count wait for its destination, so that is the source too.
    modify(s, Op::unary(code, size), value, value)
}
