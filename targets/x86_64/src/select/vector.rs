//! Vectors of integers. A 64-bit vector is the low half of a register, and is worked on as a whole
//! one. Where SSE has no instruction for a lane size, a short sequence stands in.

use iced_x86::Code::{self, *};
use legato_isel::{Bank, Register};
use legato_mir::Opcode::{self, *};
use legato_mir::{self as mir, IntPredicate, Reg, Type};

use super::build::*;
use super::constant::{self, repeated};
use super::shuffle::{UNPACK_HIGH, UNPACK_LOW, pick_dwords, pick_pairs};
use super::widening::{self, Narrow};
use super::{extend, lanes};
use crate::inst::Operand;
use crate::op::Op;
use crate::op::Size::{self, Byte, Dword, Qword, Word};
use crate::{Feature, Selector};

/// The instruction for each lane size from bytes up, as far as there is one.
fn codes(opcode: Opcode) -> &'static [Code] {
    match opcode {
        Add => &[Paddb_xmm_xmmm128, Paddw_xmm_xmmm128, Paddd_xmm_xmmm128, Paddq_xmm_xmmm128],
        Sub => &[Psubb_xmm_xmmm128, Psubw_xmm_xmmm128, Psubd_xmm_xmmm128, Psubq_xmm_xmmm128],
        And => &[Pand_xmm_xmmm128; 4],
        Or => &[Por_xmm_xmmm128; 4],
        Xor => &[Pxor_xmm_xmmm128; 4],
        UaddSat => &[Paddusb_xmm_xmmm128, Paddusw_xmm_xmmm128],
        UsubSat => &[Psubusb_xmm_xmmm128, Psubusw_xmm_xmmm128],
        SaddSat => &[Paddsb_xmm_xmmm128, Paddsw_xmm_xmmm128],
        SsubSat => &[Psubsb_xmm_xmmm128, Psubsw_xmm_xmmm128],
        Smin => &[Pminsb_xmm_xmmm128, Pminsw_xmm_xmmm128, Pminsd_xmm_xmmm128],
        Smax => &[Pmaxsb_xmm_xmmm128, Pmaxsw_xmm_xmmm128, Pmaxsd_xmm_xmmm128],
        Umin => &[Pminub_xmm_xmmm128, Pminuw_xmm_xmmm128, Pminud_xmm_xmmm128],
        Umax => &[Pmaxub_xmm_xmmm128, Pmaxuw_xmm_xmmm128, Pmaxud_xmm_xmmm128],
        Abs => &[Pabsb_xmm_xmmm128, Pabsw_xmm_xmmm128, Pabsd_xmm_xmmm128],
        _ => unreachable!("{} is not legal", opcode.name()),
    }
}

const EQUAL: [Code; 4] =
    [Pcmpeqb_xmm_xmmm128, Pcmpeqw_xmm_xmmm128, Pcmpeqd_xmm_xmmm128, Pcmpeqq_xmm_xmmm128];
pub const GREATER: [Code; 4] =
    [Pcmpgtb_xmm_xmmm128, Pcmpgtw_xmm_xmmm128, Pcmpgtd_xmm_xmmm128, Pcmpgtq_xmm_xmmm128];

pub fn select(s: &mut Selector, inst: mir::Inst) -> Register {
    let func = s.func;
    let (opcode, uses) = (func[inst].opcode, func.uses(inst));
    let size = Size::of(func.ty(uses[0]));
    let &[left, right] = uses else {
        if opcode != Abs {
            return widening::extend(s, opcode, uses[0]);
        }
        let value = s.input(uses[0]);
        return compute_vector(s, codes(opcode)[size as usize], value);
    };
    let [left, right] = if opcode.commutes() { commute(s, [left, right]) } else { [left, right] };
    let code = match (opcode, size) {
        (Icmp, _) => return compare(s, func[inst].imm.int_predicate(), size, [left, right]),
        (Lshr, _) if let Some(narrow) = Narrow::of(s, func.defs(inst)[0]) => {
            return narrow.compute_extended(s);
        }
        (Shl | Lshr | Ashr, _) => return shift(s, opcode, size, [left, right]),
        (Mul, Word) => Pmullw_xmm_xmmm128,
        (Mul, Dword) if let Some(product) = widening::multiply_words(s, [left, right]) => {
            return product;
        }
        (Mul, Dword) if s.target.features.has(Feature::Sse41) => Pmulld_xmm_xmmm128,
        (Mul, _) => return multiply(s, size, [left, right]),
        (Smulh, _) => Pmulhw_xmm_xmmm128,
        (Umulh, _) => Pmulhuw_xmm_xmmm128,
        (Umin | Umax, Word) if !s.target.features.has(Feature::Sse41) => {
            let [left, right] = [left, right].map(|reg| s.input(reg));
            let excess = modify(s, Psubusw_xmm_xmmm128, left, right);
            return match opcode {
                Umin => modify(s, Psubw_xmm_xmmm128, left, excess),
                _ => modify(s, Paddw_xmm_xmmm128, excess, right),
            };
        }
        (And, _) if let Some(result) = and_not(s, [left, right]) => return result,
        _ => codes(opcode)[size as usize],
    };
    let (left, right) = (s.input(left), packed_operand(s, right));
    modify(s, code, left, right)
}

pub fn ones(s: &mut Selector) -> Register {
    s.compute(Bank::Vector, |to| constant::vector(to, Type::F128, u128::MAX))
}

/// The bits of `yes` where `mask` is set, and those of `no` elsewhere.
pub fn blend(s: &mut Selector, mask: Register, [yes, no]: [Register; 2]) -> Register {
    let kept = modify(s, Andps_xmm_xmmm128, yes, mask);
    let others = modify(s, Andnps_xmm_xmmm128, mask, no);
    modify(s, Orps_xmm_xmmm128, others, kept)
}

pub fn splat_constant(s: &Selector, reg: Reg) -> Option<i64> {
    s.func.constant(s.func.splat(reg)?)
}

fn and_not(s: &mut Selector, [left, right]: [Reg; 2]) -> Option<Register> {
    let inverted = |(inverse, other): (Reg, Reg)| {
        let [_, value, mask] = s.func.regs(s.func.def_if(inverse, Xor)?);
        (splat_constant(s, mask) == Some(-1)).then_some((value, other))
    };
    let (value, other) = [(left, right), (right, left)].into_iter().find_map(inverted)?;
    let (value, other) = (s.input(value), packed_operand(s, other));
    Some(modify(s, Pandn_xmm_xmmm128, value, other))
}

fn multiply(s: &mut Selector, size: Size, operands: [Reg; 2]) -> Register {
    let [left, right] = operands.map(|reg| s.input(reg));
    match size {
        Byte => {
            let even = modify(s, Pmullw_xmm_xmmm128, left, right);
            let even = modify(s, Pand_xmm_xmmm128, even, repeated(Word, 0x00ff));
            let left = shift_by(s, Lshr, Word, left, 8);
            let right = modify(s, Pand_xmm_xmmm128, right, repeated(Word, 0xff00));
            let odd = modify(s, Pmullw_xmm_xmmm128, left, right);
            modify(s, Por_xmm_xmmm128, even, odd)
        }
        Dword => {
            let [odd_left, odd_right] = [left, right].map(|all| pick_dwords(s, all, [1, 1, 3, 3]));
            let even = modify(s, Pmuludq_xmm_xmmm128, left, right);
            let odd = modify(s, Pmuludq_xmm_xmmm128, odd_left, odd_right);
            let products = pick_pairs(s, [even, odd], [0, 2, 0, 2]);
            pick_dwords(s, products, [0, 2, 1, 3])
        }
        _ => {
            let mut crossed = None;
            for (reg, value, other) in [(operands[0], left, right), (operands[1], right, left)] {
                if !has_32_bit_lanes(s, reg) {
                    let high = pick_dwords(s, value, [1, 1, 3, 3]);
                    let part = modify(s, Pmuludq_xmm_xmmm128, high, other);
                    crossed =
                        Some(crossed.map_or(part, |sum| modify(s, Paddq_xmm_xmmm128, sum, part)));
                }
            }
            let low = modify(s, Pmuludq_xmm_xmmm128, left, right);
            let Some(crossed) = crossed else { return low };
            let high = shift_by(s, Shl, Qword, crossed, 32);
            modify(s, Paddq_xmm_xmmm128, low, high)
        }
    }
}

/// Whether the upper halves of the 64-bit lanes of `reg` are known to be zero.
fn has_32_bit_lanes(s: &Selector, reg: Reg) -> bool {
    let is_small =
        |reg| s.constant_bits(reg).is_some_and(|bits| (bits | bits >> 64) as u64 >> 32 == 0);
    s.func.def(reg).is_some_and(|def| match s.func[def].opcode {
        Zext => true,
        And => is_small(s.func.uses(def)[1]),
        Lshr => splat_constant(s, s.func.uses(def)[1]).is_some_and(|amount| amount >= 32),
        _ => is_small(reg),
    })
}

/// The codes that shift all lanes by an immediate, and by the low 64 bits of a register.
fn shift_codes(opcode: Opcode, size: Size) -> [Code; 2] {
    match (opcode, size) {
        (Shl, Byte | Word) => [Psllw_xmm_imm8, Psllw_xmm_xmmm128],
        (Shl, Dword) => [Pslld_xmm_imm8, Pslld_xmm_xmmm128],
        (Shl, Qword) => [Psllq_xmm_imm8, Psllq_xmm_xmmm128],
        (Lshr, Byte | Word) => [Psrlw_xmm_imm8, Psrlw_xmm_xmmm128],
        (Lshr, Dword) => [Psrld_xmm_imm8, Psrld_xmm_xmmm128],
        (Lshr, Qword) => [Psrlq_xmm_imm8, Psrlq_xmm_xmmm128],
        (_, Word) => [Psraw_xmm_imm8, Psraw_xmm_xmmm128],
        _ => [Psrad_xmm_imm8, Psrad_xmm_xmmm128],
    }
}

/// Bytes are shifted as words, and the bits that cross between them are cleared.
pub fn shift_by(s: &mut Selector, opcode: Opcode, size: Size, value: Register, by: u8) -> Register {
    let shifted = update(s, Op::from(shift_codes(opcode, size)[0]).with_byte(by), value);
    if size != Byte {
        return shifted;
    }
    let kept = if opcode == Shl { u8::MAX << by } else { u8::MAX >> by };
    modify(s, Pand_xmm_xmmm128, shifted, repeated(Byte, kept.into()))
}

fn shift(s: &mut Selector, opcode: Opcode, size: Size, [value, amount]: [Reg; 2]) -> Register {
    let (value, code) = (s.input(value), shift_codes(opcode, size)[1]);
    if let Some(amount) = splat_constant(s, amount) {
        return shift_by(s, opcode, size, value, amount as u8 % size.bits() as u8);
    }
    if let Some(scalar) = s.func.splat(amount) {
        let count = if size >= Dword { s.input(scalar) } else { extend::zero_extend(s, scalar) };
        let count = lanes::to_vector(s, count, Dword);
        return modify(s, code, value, count);
    }
    // The whole vector is shifted by the amount of each lane, and that lane is kept.
    let by_each_half = |s: &mut Selector, counts: Register| {
        let upper = pick_dwords(s, counts, [2, 3, 2, 3]);
        [counts, upper].map(|count| modify(s, code, value, count))
    };
    let amount = s.input(amount);
    if size == Qword {
        let shifted = by_each_half(s, amount);
        return pick_pairs(s, shifted, [0, 1, 2, 3]);
    }
    let empty = zero(s, Bank::Vector);
    let halves = [(UNPACK_LOW, 0), (UNPACK_HIGH, 2)].map(|(unpack, lane)| {
        let counts = modify(s, unpack[Dword as usize], amount, empty);
        let shifted = by_each_half(s, counts);
        pick_pairs(s, shifted, [lane, lane, lane + 1, lane + 1])
    });
    pick_pairs(s, halves, [0, 2, 0, 2])
}

fn compare(s: &mut Selector, predicate: IntPredicate, size: Size, operands: [Reg; 2]) -> Register {
    use IntPredicate::*;
    let [left, right] = operands;
    match predicate {
        Eq => {
            let [left, right] = commute(s, operands);
            let (left, right) = (s.input(left), packed_operand(s, right));
            equal(s, size, left, right)
        }
        Slt if size == Qword && splat_constant(s, right) == Some(0) => {
            let value = s.input(left);
            let high = pick_dwords(s, value, [1, 1, 3, 3]);
            shift_by(s, Ashr, Dword, high, 31)
        }
        Sgt | Ugt => {
            let operands = operands.map(|reg| s.input(reg));
            greater(s, predicate == Sgt, size, operands)
        }
        Ule if size <= Word => {
            let (left, right) = (s.input(left), packed_operand(s, right));
            let excess = modify(s, codes(UsubSat)[size as usize], left, right);
            let empty = zero(s, Bank::Vector);
            equal(s, size, excess, empty.into())
        }
        Slt | Ult | Sge | Uge => compare(s, predicate.swapped(), size, [right, left]),
        Ne | Sle | Ule => {
            let (opposite, ones) = (compare(s, predicate.inverse(), size, operands), ones(s));
            modify(s, Pxor_xmm_xmmm128, opposite, ones)
        }
    }
}

fn equal(s: &mut Selector, size: Size, left: Register, right: Operand) -> Register {
    if size < Qword || s.target.features.has(Feature::Sse41) {
        return modify(s, EQUAL[size as usize], left, right);
    }
    let halves = modify(s, Pcmpeqd_xmm_xmmm128, left, right);
    let others = pick_dwords(s, halves, [1, 0, 3, 2]);
    modify(s, Pand_xmm_xmmm128, halves, others)
}

/// Flipping the sign bits of unsigned lanes lets them compare as signed ones.
fn greater(s: &mut Selector, is_signed: bool, size: Size, operands: [Register; 2]) -> Register {
    let is_native = size < Qword || s.target.features.has(Feature::Sse42);
    let flipped = u64::from(!is_signed) << (size.bits() - 1) | u64::from(!is_native) << 31;
    let [left, right] = operands.map(|value| match flipped {
        0 => value,
        _ => modify(s, Pxor_xmm_xmmm128, value, repeated(size, flipped)),
    });
    if is_native {
        return modify(s, GREATER[size as usize], left, right);
    }
    // The upper halves decide, unless they are equal.
    let [above, same] = [GREATER, EQUAL].map(|codes| modify(s, codes[Dword as usize], left, right));
    let low_above = pick_dwords(s, above, [0, 0, 2, 2]);
    let by_low = modify(s, Pand_xmm_xmmm128, same, low_above);
    let by_either = modify(s, Por_xmm_xmmm128, by_low, above);
    pick_dwords(s, by_either, [1, 1, 3, 3])
}
