//! Masks in their three shapes: lanes that are all ones or all zeros, the bits of an integer, and
//! AVX-512's mask registers.
//!
//! MIR has only the first two. A mask register is like the flags: each instruction that needs one
//! fills it, straight from the comparison or the integer that the lanes come from.
//!
//! ```text
//! %less = G_ICMP slt %a, %b             vpcmpd k1, zmm0, zmm1, 1
//! %bits = G_SIGN_BITS %less             kmovw eax, k1
//! ```

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::{self as mir, Function, IntPredicate, Opcode, Reg};

use super::float;
use super::simd::{Destination, Simd, Source};
use crate::op::Size;
use crate::op::form::{Class, Width};
use crate::op::vector::{MaskRegister, Masking, VectorOp};
use crate::{Feature, Selector};

const SIGNS_TO_MASK: [Mnemonic; 4] = [Vpmovb2m, Vpmovw2m, Vpmovd2m, Vpmovq2m];
const MASK_TO_LANES: [Mnemonic; 4] = [Vpmovm2b, Vpmovm2w, Vpmovm2d, Vpmovm2q];
const COMPARE_SIGNED: [Mnemonic; 4] = [Vpcmpb, Vpcmpw, Vpcmpd, Vpcmpq];
const COMPARE_UNSIGNED: [Mnemonic; 4] = [Vpcmpub, Vpcmpuw, Vpcmpud, Vpcmpuq];
pub const MASKED_MOVE: [Mnemonic; 4] = [Vmovdqu8, Vmovdqu16, Vmovdqa32, Vmovdqa64];
pub const MASKED_BLEND: [Mnemonic; 4] = [Vpblendmb, Vpblendmw, Vpblendmd, Vpblendmq];

/// How many logic operations deep a mask register is computed. Each level takes one more.
const MAX_DEPTH: u32 = 3;

/// The choice for a mask of so many lanes, among those for 16, 32 and 64 bits.
fn for_lanes<T: Copy>(lanes: u32, [word, dword, qword]: [T; 3]) -> T {
    match lanes {
        ..=16 => word,
        32 => dword,
        _ => qword,
    }
}

fn integer_size(lanes: u32) -> Size {
    for_lanes(lanes, [Size::Dword, Size::Dword, Size::Qword])
}

/// Whether instructions of this width take a mask for lanes of this size.
pub fn are_available(simd: &Simd, size: Size) -> bool {
    let op = VectorOp::masked(size.pick(MASKED_BLEND), Masking::Keep(MaskRegister::FIRST));
    simd.has(Feature::Avx512f) && simd.offers(op, 3)
}

/// Fills `mask` from the low bits of an integer.
pub fn from_bits(selector: &mut Selector, mask: MaskRegister, bits: Register, lanes: u32) {
    let source = Source::Integer(bits, integer_size(lanes));
    Simd::xmm(selector).set_mask(for_lanes(lanes, [Kmovw, Kmovd, Kmovq]), mask, &[source]);
}

/// The bits of `mask`, with zeros above them.
pub fn to_bits(selector: &mut Selector, mask: MaskRegister, lanes: u32) -> Register {
    Simd::xmm(selector).integer(for_lanes(lanes, [Kmovw, Kmovd, Kmovq]), integer_size(lanes), mask)
}

/// All ones in each lane whose bit is set.
pub fn to_lanes(simd: &mut Simd, mask: MaskRegister, size: Size) -> Register {
    if simd.offers_for(size.pick(MASK_TO_LANES), &[Class::Vector, Class::Mask]) {
        return simd.unary(size.pick(MASK_TO_LANES), mask);
    }
    let ones = simd.ones();
    simd.unary(VectorOp::masked(size.pick(MASKED_MOVE), Masking::Zero(mask)), ones)
}

/// The instruction that `lanes` come from, through casts that keep them as they are.
fn origin(func: &Function, lanes: Reg) -> Option<mir::Inst> {
    let def = func.def(lanes)?;
    let is_cast = matches!(func[def].opcode, Opcode::Bitcast | Opcode::Freeze);
    if is_cast && func.ty(func.uses(def)[0]).as_int() == func.ty(lanes).as_int() {
        return func.def(func.uses(def)[0]);
    }
    Some(def)
}

/// Whether `lanes` are a mask that starts out in a mask register, so that they are best kept there.
pub fn is_preferred(simd: &Simd, lanes: Reg) -> bool {
    fn within(simd: &Simd, lanes: Reg, depth: u32) -> bool {
        let func = simd.func;
        let Some(def) = origin(func, lanes) else { return false };
        match func[def].opcode {
            Opcode::SpreadBits => true,
            Opcode::Icmp | Opcode::Fcmp => simd.width == Width::Zmm,
            Opcode::And | Opcode::Or | Opcode::Xor if depth > 0 => {
                let is_inversion =
                    func[def].opcode == Opcode::Xor && is_ones(func, func.uses(def)[1]);
                let operands = if is_inversion { &func.uses(def)[..1] } else { func.uses(def) };
                operands.iter().all(|&operand| within(simd, operand, depth - 1))
            }
            _ => false,
        }
    }
    let ty = simd.func.ty(lanes);
    Width::of(ty) == simd.width
        && are_available(simd, Size::of(ty))
        && within(simd, lanes, MAX_DEPTH)
}

fn is_ones(func: &Function, reg: Reg) -> bool {
    func.splat(reg).is_some_and(|lane| func.constant(lane) == Some(-1))
}

/// Puts the top bit of each of `lanes` into a mask register. Its further bits are arbitrary.
pub fn from_lanes(simd: &mut Simd, lanes: Reg) -> MaskRegister {
    fill(simd, MaskRegister::FIRST, lanes, MAX_DEPTH);
    MaskRegister::FIRST
}

/// It may change the registers after `mask` too.
fn fill(simd: &mut Simd, mask: MaskRegister, lanes: Reg, depth: u32) {
    let func = simd.func;
    let ty = func.ty(lanes);
    let count = ty.lanes();
    let def = origin(func, lanes);
    match def.map(|def| (def, func[def].opcode)) {
        Some((def, Opcode::Icmp | Opcode::Fcmp)) => compare(simd, mask, def),
        Some((def, Opcode::SpreadBits)) => {
            let bits = simd.input(func.uses(def)[0]);
            from_bits(simd, mask, bits, count);
        }
        Some((def, opcode @ (Opcode::And | Opcode::Or | Opcode::Xor)))
            if depth > 0 && is_preferred(simd, lanes) =>
        {
            let [_, left, right] = func.regs(def);
            fill(simd, mask, left, depth - 1);
            if opcode == Opcode::Xor && is_ones(func, right) {
                let not = for_lanes(count, [Knotw, Knotd, Knotq]);
                simd.at(Width::Xmm).set_mask(not, mask, &[mask.into()]);
                return;
            }
            fill(simd, mask.next(), right, depth - 1);
            let mnemonics = match opcode {
                Opcode::And => [Kandw, Kandd, Kandq],
                Opcode::Or => [Korw, Kord, Korq],
                _ => [Kxorw, Kxord, Kxorq],
            };
            let sources = [mask.into(), mask.next().into()];
            simd.at(Width::Xmm).set_mask(for_lanes(count, mnemonics), mask, &sources);
        }
        _ => {
            let value = simd.input(lanes);
            from_signs(simd, mask, value, Size::of(ty));
        }
    }
}

fn from_signs(simd: &mut Simd, mask: MaskRegister, value: Register, size: Size) {
    if simd.offers_for(size.pick(SIGNS_TO_MASK), &[Class::Mask, Class::Vector]) {
        simd.set_mask(size.pick(SIGNS_TO_MASK), mask, &[value.into()]);
        return;
    }
    let zero = simd.zero();
    let less = (size.pick(COMPARE_SIGNED), predicate_number(IntPredicate::Slt));
    simd.set_mask(less, mask, &[value.into(), zero.into()]);
}

fn predicate_number(predicate: IntPredicate) -> u8 {
    use IntPredicate::*;
    match predicate {
        Eq => 0,
        Slt | Ult => 1,
        Sle | Ule => 2,
        Ne => 4,
        Sge | Uge => 5,
        Sgt | Ugt => 6,
    }
}

/// Does a `G_ICMP` or a `G_FCMP` into `mask`.
pub fn compare(simd: &mut Simd, mask: MaskRegister, comparison: mir::Inst) {
    let func = simd.func;
    let [result, left, right] = func.regs(comparison);
    let ty = func.ty(left);
    let op = if func[comparison].opcode == Opcode::Fcmp {
        float::avx_comparison(func[comparison].imm.float_predicate(), ty)
    } else {
        let predicate = func[comparison].imm.int_predicate();
        let mnemonics = if predicate.is_signed() { COMPARE_SIGNED } else { COMPARE_UNSIGNED };
        (Size::of(ty).pick(mnemonics), predicate_number(predicate))
    };
    // Other users repeat the comparison, and a load must not be repeated with it.
    let may_fold = func.use_count(result) == 1 || simd.is_constant(right);
    let right = if may_fold { Source::Value(right) } else { simd.input(right).into() };
    simd.set_mask(op, mask, &[left.into(), right]);
}

pub fn spread_bits(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [result, bits] = selector.func.regs(inst);
    let ty = selector.func.ty(result);
    let bits = selector.input(bits);
    from_bits(selector, MaskRegister::FIRST, bits, ty.lanes());
    to_lanes(&mut Simd::new(selector, Width::of(ty)), MaskRegister::FIRST, Size::of(ty))
}

pub fn sign_bits(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [_, vector] = selector.func.regs(inst);
    let ty = selector.func.ty(vector);
    let simd = &mut Simd::new(selector, Width::of(ty));
    // The bits of a mask register above the lanes would have to be cleared.
    if simd.width == Width::Zmm || ty.lanes() >= u16::BITS && is_preferred(simd, vector) {
        let mask = from_lanes(simd, vector);
        let bits = to_bits(simd, mask, ty.lanes());
        if ty.lanes() >= u16::BITS {
            return bits;
        }
        return super::build::compute(simd, crate::op::Op::zero_extend(Size::Byte), bits);
    }
    let lanes = simd.input(vector);
    match Size::of(ty) {
        Size::Byte => simd.integer(Vpmovmskb, Size::Dword, lanes),
        Size::Word => {
            let upper = match simd.width {
                Width::Xmm => simd.zero(),
                _ => simd.compute((Vextractf128, 1), Destination::Vector, &[lanes.into()]),
            };
            let mut simd = simd.at(Width::Xmm);
            let bytes = simd.binary(Vpacksswb, lanes, upper);
            simd.integer(Vpmovmskb, Size::Dword, bytes)
        }
        Size::Dword => simd.integer(Vmovmskps, Size::Dword, lanes),
        Size::Qword => simd.integer(Vmovmskpd, Size::Dword, lanes),
    }
}
