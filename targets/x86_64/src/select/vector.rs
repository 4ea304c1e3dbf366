//! Vectors of integers. A 64-bit vector is the low half of a register, and is worked on as a whole
//! one. Where SSE has no instruction for a lane size, a short sequence stands in.

use iced_x86::Code::{self, *};
use legato_isel::{Bank, Register};
use legato_mir::Opcode::{self, *};
use legato_mir::{self as mir, IntPredicate, Reg};

use super::build::*;
use super::constant::{self, repeated};
use super::shuffle::{UNPACK_HIGH, UNPACK_LOW, pick_dwords, pick_pairs};
use super::widening::{self, Narrow};
use super::{extend, lanes};
use crate::inst::Operand;
use crate::op::Op;
use crate::op::Size::{self, Byte, Dword, Qword, Word};
use crate::{Feature, Selector};

/// The one instruction for a legal operation on lanes of this size.
fn code_for(opcode: Opcode, size: Size) -> Code {
    let from_bytes_up: &[Code] = match opcode {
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
    };
    from_bytes_up[size as usize]
}

const EQUAL: [Code; 4] =
    [Pcmpeqb_xmm_xmmm128, Pcmpeqw_xmm_xmmm128, Pcmpeqd_xmm_xmmm128, Pcmpeqq_xmm_xmmm128];
pub const GREATER: [Code; 4] =
    [Pcmpgtb_xmm_xmmm128, Pcmpgtw_xmm_xmmm128, Pcmpgtd_xmm_xmmm128, Pcmpgtq_xmm_xmmm128];

pub fn select(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let opcode = func[inst].opcode;
    let uses = func.uses(inst);
    let size = Size::of(func.ty(uses[0]));
    let &[left, right] = uses else {
        if opcode != Abs {
            return widening::extend(selector, opcode, uses[0]);
        }
        let value = selector.input(uses[0]);
        return compute_vector(selector, code_for(opcode, size), value);
    };
    let [left, right] =
        if opcode.commutes() { commute(selector, [left, right]) } else { [left, right] };
    let code = match (opcode, size) {
        (Icmp, _) => return compare(selector, func[inst].imm.int_predicate(), size, [left, right]),
        (Lshr, _) if let Some(narrow) = Narrow::of(selector, func.defs(inst)[0]) => {
            return narrow.compute_extended(selector);
        }
        (Shl | Lshr | Ashr, _) => return shift(selector, opcode, size, [left, right]),
        (Mul, Word) => Pmullw_xmm_xmmm128,
        (Mul, Dword) if let Some(product) = widening::multiply_words(selector, [left, right]) => {
            return product;
        }
        (Mul, Dword) if selector.target.features.has(Feature::Sse41) => Pmulld_xmm_xmmm128,
        (Mul, _) => return multiply(selector, size, [left, right]),
        (Smulh, _) => Pmulhw_xmm_xmmm128,
        (Umulh, _) => Pmulhuw_xmm_xmmm128,
        (Umin | Umax, Word) if !selector.target.features.has(Feature::Sse41) => {
            let [left, right] = [left, right].map(|reg| selector.input(reg));
            let excess = modify(selector, Psubusw_xmm_xmmm128, left, right);
            return match opcode {
                Umin => modify(selector, Psubw_xmm_xmmm128, left, excess),
                _ => modify(selector, Paddw_xmm_xmmm128, excess, right),
            };
        }
        (And, _) if let Some(result) = and_not(selector, [left, right]) => return result,
        _ => code_for(opcode, size),
    };
    let left = selector.input(left);
    let right = packed_operand(selector, right);
    modify(selector, code, left, right)
}

pub fn ones(selector: &mut Selector) -> Register {
    selector.compute(Bank::Vector, constant::ones)
}

/// The bits of `yes` where `mask` is set, and those of `no` elsewhere.
pub fn blend(selector: &mut Selector, mask: Register, [yes, no]: [Register; 2]) -> Register {
    let kept = modify(selector, Andps_xmm_xmmm128, yes, mask);
    let others = modify(selector, Andnps_xmm_xmmm128, mask, no);
    modify(selector, Orps_xmm_xmmm128, others, kept)
}

pub fn splat_constant(selector: &Selector, reg: Reg) -> Option<i64> {
    selector.func.constant(selector.func.splat(reg)?)
}

fn and_not(selector: &mut Selector, [left, right]: [Reg; 2]) -> Option<Register> {
    let inverted = |(inverse, other): (Reg, Reg)| {
        let [_, value, mask] = selector.func.regs(selector.func.def_if(inverse, Xor)?);
        (splat_constant(selector, mask) == Some(-1)).then_some((value, other))
    };
    let (value, other) = [(left, right), (right, left)].into_iter().find_map(inverted)?;
    let value = selector.input(value);
    let other = packed_operand(selector, other);
    Some(modify(selector, Pandn_xmm_xmmm128, value, other))
}

fn multiply(selector: &mut Selector, size: Size, operands: [Reg; 2]) -> Register {
    let [left, right] = operands.map(|reg| selector.input(reg));
    match size {
        Byte => {
            let even = modify(selector, Pmullw_xmm_xmmm128, left, right);
            let even =
                modify_with_constant(selector, Pand_xmm_xmmm128, even, repeated(Word, 0x00ff));
            let left = shift_by(selector, Lshr, Word, left, 8);
            let right =
                modify_with_constant(selector, Pand_xmm_xmmm128, right, repeated(Word, 0xff00));
            let odd = modify(selector, Pmullw_xmm_xmmm128, left, right);
            modify(selector, Por_xmm_xmmm128, even, odd)
        }
        Dword => {
            let [odd_left, odd_right] =
                [left, right].map(|all| pick_dwords(selector, all, [1, 1, 3, 3]));
            let even = modify(selector, Pmuludq_xmm_xmmm128, left, right);
            let odd = modify(selector, Pmuludq_xmm_xmmm128, odd_left, odd_right);
            let products = pick_pairs(selector, [even, odd], [0, 2, 0, 2]);
            pick_dwords(selector, products, [0, 2, 1, 3])
        }
        _ => {
            let mut crossed = None;
            for (reg, value, other) in [(operands[0], left, right), (operands[1], right, left)] {
                if !has_32_bit_lanes(selector, reg) {
                    let high = pick_dwords(selector, value, [1, 1, 3, 3]);
                    let part = modify(selector, Pmuludq_xmm_xmmm128, high, other);
                    crossed = Some(
                        crossed.map_or(part, |sum| modify(selector, Paddq_xmm_xmmm128, sum, part)),
                    );
                }
            }
            let low = modify(selector, Pmuludq_xmm_xmmm128, left, right);
            let Some(crossed) = crossed else { return low };
            let high = shift_by(selector, Shl, Qword, crossed, 32);
            modify(selector, Paddq_xmm_xmmm128, low, high)
        }
    }
}

/// Whether the upper halves of the 64-bit lanes of `reg` are known to be zero.
fn has_32_bit_lanes(selector: &Selector, reg: Reg) -> bool {
    let is_small = |reg| {
        constant_bits(selector, reg).is_some_and(|bits| (bits | bits >> 64) as u64 >> 32 == 0)
    };
    selector.func.def(reg).is_some_and(|def| match selector.func[def].opcode {
        Zext => true,
        And => is_small(selector.func.uses(def)[1]),
        Lshr => {
            splat_constant(selector, selector.func.uses(def)[1]).is_some_and(|amount| amount >= 32)
        }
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
pub fn shift_by(
    selector: &mut Selector,
    opcode: Opcode,
    size: Size,
    value: Register,
    by: u8,
) -> Register {
    let shifted = update(selector, Op::from(shift_codes(opcode, size)[0]).with_byte(by), value);
    if size != Byte {
        return shifted;
    }
    let kept = if opcode == Shl { u8::MAX << by } else { u8::MAX >> by };
    modify_with_constant(selector, Pand_xmm_xmmm128, shifted, repeated(Byte, kept.into()))
}

fn shift(
    selector: &mut Selector,
    opcode: Opcode,
    size: Size,
    [value, amount]: [Reg; 2],
) -> Register {
    let value = selector.input(value);
    let code = shift_codes(opcode, size)[1];
    if let Some(amount) = splat_constant(selector, amount) {
        return shift_by(selector, opcode, size, value, amount as u8 % size.bits() as u8);
    }
    if let Some(scalar) = selector.func.splat(amount) {
        let count = if size >= Dword {
            selector.input(scalar)
        } else {
            extend::zero_extend(selector, scalar)
        };
        let count = lanes::to_vector(selector, count, Dword);
        return modify(selector, code, value, count);
    }
    // The whole vector is shifted by the amount of each lane, and that lane is kept.
    let by_each_half = |selector: &mut Selector, counts: Register| {
        let upper = pick_dwords(selector, counts, [2, 3, 2, 3]);
        [counts, upper].map(|count| modify(selector, code, value, count))
    };
    let amount = selector.input(amount);
    if size == Qword {
        let shifted = by_each_half(selector, amount);
        return pick_pairs(selector, shifted, [0, 1, 2, 3]);
    }
    let empty = zero(selector, Bank::Vector);
    let halves = [(UNPACK_LOW, 0), (UNPACK_HIGH, 2)].map(|(unpack, lane)| {
        let counts = modify(selector, Dword.pick(unpack), amount, empty);
        let shifted = by_each_half(selector, counts);
        pick_pairs(selector, shifted, [lane, lane, lane + 1, lane + 1])
    });
    pick_pairs(selector, halves, [0, 2, 0, 2])
}

fn compare(
    selector: &mut Selector,
    predicate: IntPredicate,
    size: Size,
    operands: [Reg; 2],
) -> Register {
    use IntPredicate::*;
    let [left, right] = operands;
    match predicate {
        Eq => {
            let [left, right] = commute(selector, operands);
            let left = selector.input(left);
            let right = packed_operand(selector, right);
            equal(selector, size, left, right)
        }
        Slt if size == Qword && splat_constant(selector, right) == Some(0) => {
            let value = selector.input(left);
            let high = pick_dwords(selector, value, [1, 1, 3, 3]);
            shift_by(selector, Ashr, Dword, high, 31)
        }
        Sgt | Ugt => {
            let operands = operands.map(|reg| selector.input(reg));
            greater(selector, predicate == Sgt, size, operands)
        }
        Ule if size <= Word => {
            let left = selector.input(left);
            let right = packed_operand(selector, right);
            let excess = modify(selector, code_for(UsubSat, size), left, right);
            let empty = zero(selector, Bank::Vector);
            equal(selector, size, excess, empty.into())
        }
        Slt | Ult | Sge | Uge => compare(selector, predicate.swapped(), size, [right, left]),
        Ne | Sle | Ule => {
            let opposite = compare(selector, predicate.inverse(), size, operands);
            let ones = ones(selector);
            modify(selector, Pxor_xmm_xmmm128, opposite, ones)
        }
    }
}

fn equal(selector: &mut Selector, size: Size, left: Register, right: Operand) -> Register {
    if size < Qword || selector.target.features.has(Feature::Sse41) {
        return modify(selector, size.pick(EQUAL), left, right);
    }
    let halves = modify(selector, Pcmpeqd_xmm_xmmm128, left, right);
    let others = pick_dwords(selector, halves, [1, 0, 3, 2]);
    modify(selector, Pand_xmm_xmmm128, halves, others)
}

/// Flipping the sign bits of unsigned lanes lets them compare as signed ones.
fn greater(
    selector: &mut Selector,
    is_signed: bool,
    size: Size,
    operands: [Register; 2],
) -> Register {
    let is_native = size < Qword || selector.target.features.has(Feature::Sse42);
    let flipped = u64::from(!is_signed) << (size.bits() - 1) | u64::from(!is_native) << 31;
    let [left, right] = operands.map(|value| match flipped {
        0 => value,
        _ => modify_with_constant(selector, Pxor_xmm_xmmm128, value, repeated(size, flipped)),
    });
    if is_native {
        return modify(selector, size.pick(GREATER), left, right);
    }
    // The upper halves decide, unless they are equal.
    let above = modify(selector, Dword.pick(GREATER), left, right);
    let same = modify(selector, Dword.pick(EQUAL), left, right);
    let low_above = pick_dwords(selector, above, [0, 0, 2, 2]);
    let by_low = modify(selector, Pand_xmm_xmmm128, same, low_above);
    let by_either = modify(selector, Por_xmm_xmmm128, by_low, above);
    pick_dwords(selector, by_either, [1, 1, 3, 3])
}
