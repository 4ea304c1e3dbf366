//! Masked loads and stores, gathers and scatters.

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::{self as mir, Function, Opcode, Reg, Type};

use super::constant::Bytes;
use super::simd::{Destination, Simd};
use super::vector::splat_constant;
use super::{masks, memory};
use crate::Selector;
use crate::inst::{Inst, Memory};
use crate::op::Size;
use crate::op::form::{Class, Width};
use crate::op::vector::{MaskRegister, Masking, VectorOp};

const UNALIGNED_MOVE: [Mnemonic; 4] = [Vmovdqu8, Vmovdqu16, Vmovdqu32, Vmovdqu64];

fn is_zero(selector: &Selector, reg: Reg) -> bool {
    Bytes::of(selector, reg).is_some_and(|bytes| bytes.is_all(0, selector.func.ty(reg)))
}

/// The instruction of AVX, which takes its mask from the signs of lanes.
fn move_under_signs(size: Size) -> Mnemonic {
    if size == Size::Dword { Vmaskmovps } else { Vmaskmovpd }
}

fn needs_mask_register(simd: &Simd, mask: Reg) -> bool {
    let has_narrow_lanes = Size::of(simd.func.ty(mask)) < Size::Dword;
    simd.width == Width::Zmm || has_narrow_lanes || masks::is_preferred(simd, mask)
}

pub fn load(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [result, pointer, mask, others] = selector.func.regs(inst);
    let ty = selector.func.ty(result);
    let size = Size::of(ty);
    let clears = is_zero(selector, others) || selector.func.is_dont_care(others);
    let place = memory::place(selector, pointer);
    let simd = &mut Simd::new(selector, Width::of(ty));
    if needs_mask_register(simd, mask) {
        let mask = masks::from_lanes(simd, mask);
        if clears {
            return simd
                .unary(VectorOp::masked(size.pick(UNALIGNED_MOVE), Masking::Zero(mask)), place);
        }
        let op = VectorOp::masked(size.pick(UNALIGNED_MOVE), Masking::Keep(mask));
        let old = simd.input(others);
        return simd.compute(op, Destination::Over(old), &[place.into()]);
    }
    let mask = simd.input(mask);
    let loaded = simd.binary(move_under_signs(size), mask, place);
    if clears {
        return loaded;
    }
    let blend = if size == Size::Dword { Vblendvps } else { Vblendvpd };
    simd.compute(blend, Destination::Vector, &[others.into(), loaded.into(), mask.into()])
}

pub fn store(selector: &mut Selector, inst: mir::Inst) {
    let [value, pointer, mask] = selector.func.regs(inst);
    let ty = selector.func.ty(value);
    let size = Size::of(ty);
    let place = memory::place(selector, pointer);
    let simd = &mut Simd::new(selector, Width::of(ty));
    if needs_mask_register(simd, mask) {
        let mask = masks::from_lanes(simd, mask);
        let op = VectorOp::masked(size.pick(UNALIGNED_MOVE), Masking::Keep(mask));
        simd.effect(op, &[place.into(), value.into()]);
    } else {
        simd.effect(move_under_signs(size), &[place.into(), mask.into(), value.into()]);
    }
}

/// The addresses of a gather or a scatter.
#[derive(Clone, Copy)]
pub struct Places {
    /// Its index is a vector.
    pub memory: Memory,
    pub indices: Type,
}

impl Places {
    /// Finds `base + (index << shift)`, where the indices may be extended from 32 bits.
    fn of(selector: &mut Selector, addresses: Reg) -> Places {
        let func = selector.func;
        let (base, mut index) = split_base(func, addresses).unzip();
        let mut shift = 0;
        if let Some([_, unscaled, amount]) =
            index.and_then(|it| func.def_if(it, Opcode::Shl)).map(|it| func.regs(it))
            && let Some(amount @ 0..=3) = splat_constant(selector, amount)
        {
            index = Some(unscaled);
            shift = amount as u8;
        }
        let mut index = index.unwrap_or(addresses);
        if let Some(extension) = func.def_if(index, Opcode::Sext)
            && Size::of(func.ty(func.uses(extension)[0])) == Size::Dword
        {
            index = func.uses(extension)[0];
        }
        let indices = func.ty(index);
        let index = selector.input(index);
        let memory = match base {
            Some(base) => Memory::Indexed { address: selector.input(base).into(), index, shift },
            None => Memory::Scaled { index, shift, offset: 0 },
        };
        Places { memory, indices }
    }

    /// The choice for lanes of 32 or 64 bits, among those for indices of 32 and of 64.
    fn pick(self, lanes: Type, [[dd, dq], [qd, qq]]: [[Mnemonic; 2]; 2]) -> Mnemonic {
        match (Size::of(self.indices), Size::of(lanes)) {
            (Size::Dword, Size::Dword) => dd,
            (Size::Dword, _) => dq,
            (_, Size::Dword) => qd,
            _ => qq,
        }
    }

    fn width(self, lanes: Type) -> Width {
        Width::of(self.indices).max(Width::of(lanes))
    }
}

/// The scalar that all `addresses` count from, and their offsets.
fn split_base(func: &Function, addresses: Reg) -> Option<(Reg, Reg)> {
    let [_, left, right] = func.regs(func.def_if(addresses, Opcode::Add)?);
    let with_base = |base, offsets| Some((func.splat(base)?, offsets));
    with_base(left, right).or_else(|| with_base(right, left))
}

/// Which lanes a gather reads.
#[derive(Clone, Copy)]
pub enum Selection {
    Signs(Register),
    Mask(MaskRegister),
}

pub fn gather(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [result, addresses, mask, others] = selector.func.regs(inst);
    let ty = selector.func.ty(result);
    let places = Places::of(selector, addresses);
    let simd = &mut Simd::new(selector, Width::of(ty));
    let selection = if places.width(ty) == Width::Zmm || masks::is_preferred(simd, mask) {
        Selection::Mask(masks::from_lanes(simd, mask))
    } else {
        Selection::Signs(simd.input(mask))
    };
    emit_gather(selector, others, places, selection)
}

/// The lanes that are not read come from `others`.
pub fn emit_gather(
    selector: &mut Selector,
    others: Reg,
    places: Places,
    selection: Selection,
) -> Register {
    let ty = selector.func.ty(others);
    let mnemonic = places.pick(ty, [[Vpgatherdd, Vpgatherdq], [Vpgatherqd, Vpgatherqq]]);
    let (op, operands, mask): (_, &[Class], _) = match selection {
        Selection::Signs(signs) => {
            let spent = selector.register_for(ty);
            (mnemonic.into(), &[Class::Vector, Class::Memory, Class::Vector], Some([spent, signs]))
        }
        Selection::Mask(mask) => {
            (VectorOp::masked(mnemonic, Masking::Keep(mask)), &[Class::Vector, Class::Memory], None)
        }
    };
    let op = op.encoded(selector.target.features, places.width(ty), operands);
    let old = selector.input(others);
    let to = selector.register_for(ty);
    selector.emit(Inst::Gather { op, to, old, mask, place: places.memory });
    to
}

pub fn scatter(selector: &mut Selector, inst: mir::Inst) {
    let [value, addresses, mask] = selector.func.regs(inst);
    let places = Places::of(selector, addresses);
    let mask =
        masks::from_lanes(&mut Simd::new(selector, Width::of(selector.func.ty(value))), mask);
    emit_scatter(selector, value, places, mask);
}

pub fn emit_scatter(selector: &mut Selector, value: Reg, places: Places, mask: MaskRegister) {
    let ty = selector.func.ty(value);
    let mnemonic = places.pick(ty, [[Vpscatterdd, Vpscatterdq], [Vpscatterqd, Vpscatterqq]]);
    let op = VectorOp::masked(mnemonic, Masking::Keep(mask));
    Simd::new(selector, places.width(ty)).effect(op, &[places.memory.into(), value.into()]);
}
