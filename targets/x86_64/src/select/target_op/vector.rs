//! The vector instructions among the target operations.

use iced_x86::Mnemonic::{self, Vmaskmovdqu};
use iced_x86::RoundingControl;
use legato_abi::x86_64::{RDI, xmm};
use legato_isel::{Address, Allowed, Bank, Register, Role, Slot};
use legato_mir::{self as mir, Opcode, Reg, Type};
use smallvec::SmallVec;

use crate::inst::{Inst, Memory, Operand, VectorInst};
use crate::intrinsics::{Encoding, OPERATIONS, StringsResult};
use crate::op::form::{Class, Width};
use crate::op::vector::{MaskRegister, Masking, Modifiers, Rounding, VectorOp};
use crate::op::{Condition, Op, Size};
use crate::registers::{RAX, RCX, RDX};
use crate::select::build::*;
use crate::select::constant::Bytes;
use crate::select::masked::{self, Places, Selection};
use crate::select::simd::{Destination, Simd, Source};
use crate::select::{lanes, masks, memory};
use crate::{Feature, Selector};

/// A target operation, with its constants apart from its values.
struct Operation {
    values: SmallVec<[Reg; 5]>,
    modifiers: Modifiers,
    result: Option<Type>,
    width: Width,
}

impl Operation {
    fn of(selector: &Selector, inst: mir::Inst) -> Operation {
        let func = selector.func;
        let widths = func.operands(inst).iter().map(|&reg| Width::of(func.ty(reg)));
        let mut operation = Operation {
            values: SmallVec::new(),
            modifiers: Modifiers::default(),
            result: func.defs(inst).first().map(|&reg| func.ty(reg)),
            width: widths.max().expect("it has operands"),
        };
        let slots = &OPERATIONS[func.target_op_row(inst)].op.operands;
        for (&slot, &reg) in slots.iter().zip(func.uses(inst)) {
            match slot {
                Slot::Value(_) => operation.values.push(reg),
                Slot::Immediate(_, Allowed::Between(..)) => {
                    operation.modifiers.immediate = Some(byte(selector, reg));
                }
                Slot::Immediate(_, Allowed::Among(modes)) => {
                    operation.modifiers.rounding = rounding(byte(selector, reg), modes);
                }
            }
        }
        operation
    }

    fn op(&self, mnemonic: Mnemonic) -> VectorOp {
        VectorOp { mnemonic, modifiers: self.modifiers }
    }

    fn sources(&self) -> SmallVec<[Source; 4]> {
        self.values.iter().map(|&reg| Source::Value(reg)).collect()
    }

    fn destination(&self) -> Destination {
        match self.result {
            Some(ty) if Bank::of(ty) == Bank::Integer => Destination::Integer(Size::of(ty)),
            _ => Destination::Vector,
        }
    }

    fn take_last(&mut self) -> Reg {
        self.values.pop().expect("its row has this operand")
    }
}

fn byte(selector: &Selector, immediate: Reg) -> u8 {
    let func = selector.func;
    func.constant(func.through_copies(immediate)).expect("binding has checked it") as u8
}

/// What `value` asks of an instruction that allows these `modes`.
fn rounding(value: u8, modes: &[u64]) -> Option<Rounding> {
    Some(Rounding::Mode(match value {
        8 if !modes.contains(&9) => return Some(Rounding::Quiet),
        8 => RoundingControl::RoundToNearest,
        9 => RoundingControl::RoundDown,
        10 => RoundingControl::RoundUp,
        11 => RoundingControl::RoundTowardZero,
        _ => return None,
    }))
}

/// Gives the result, if there is one.
pub fn select(selector: &mut Selector, inst: mir::Inst, encoding: Encoding) -> Option<Register> {
    let mut operation = Operation::of(selector, inst);
    let simd = &mut Simd::new(selector, operation.width);
    let values = operation.values.clone();
    Some(match encoding {
        Encoding::Plain(mnemonic) => plain(simd, mnemonic, &mut operation),
        Encoding::Swapped(mnemonic) => simd.binary(mnemonic, values[1], values[0]),
        Encoding::FirstLane(mnemonic) => {
            let value = simd.input(values[0]);
            simd.binary(mnemonic, value, value)
        }
        Encoding::Updating(mnemonic) => updating(simd, operation.op(mnemonic), &operation),
        Encoding::WithXmm0(mnemonic) => with_xmm0(simd, mnemonic, &mut operation),
        Encoding::Shift(mnemonic) => match simd.func.unsigned_constant(values[1]) {
            // All counts from the width of a lane on have the same result.
            Some(count) => simd.unary((mnemonic, count.min(255) as u8), values[0]),
            None => {
                let count = simd.input(values[1]);
                let count = lanes::to_vector(simd, count, Size::Dword);
                simd.binary(mnemonic, values[0], count)
            }
        },
        Encoding::Flag(..) | Encoding::Strings(_, StringsResult::Flag(_)) => {
            let empty = zero(simd);
            let condition = set_flags(simd, inst).expect("it is a test");
            update(simd, Op::set(condition), empty)
        }
        Encoding::Strings(mnemonic, result) => strings(simd, mnemonic, &operation, result),
        Encoding::StoreBytes => {
            store_bytes(simd, &values);
            return None;
        }
        Encoding::Masked(mnemonic) => {
            let mask = operation.take_last();
            let kept = operation.take_last();
            under_mask(simd, operation.op(mnemonic), mask, kept, &operation.sources())
        }
        Encoding::MaskedLoad(mnemonic) => {
            let place = memory::place(simd, values[0]);
            under_mask(simd, mnemonic.into(), values[1], values[2], &[place.into()])
        }
        Encoding::MaskedUpdating { mnemonic, clears } => {
            let mask = load_mask(simd, operation.take_last());
            let masking = if clears { Masking::Zero(mask) } else { Masking::Keep(mask) };
            updating(simd, VectorOp::masked(operation.op(mnemonic), masking), &operation)
        }
        Encoding::ToMask(mnemonic) => to_mask(simd, mnemonic, &mut operation),
        Encoding::OfMasks(mnemonic) => {
            let sources = load_masks(simd, &values);
            simd.set_mask(mnemonic, MaskRegister::FIRST, &sources);
            let lanes = simd.func.ty(values[0]).bits();
            masks::to_bits(simd, MaskRegister::FIRST, lanes)
        }
        Encoding::MaskedStore(mnemonic) => {
            let is_pointer_first = simd.func.ty(values[0]) == Type::P0;
            let (pointer, value) =
                if is_pointer_first { (values[0], values[1]) } else { (values[1], values[0]) };
            let place = memory::place(simd, pointer);
            let mask = load_mask(simd, values[2]);
            simd.effect(
                VectorOp::masked(mnemonic, Masking::Keep(mask)),
                &[place.into(), value.into()],
            );
            return None;
        }
        Encoding::Gather => {
            let places = places(simd, inst, values[1], values[2]);
            let selection = match Bank::of(simd.func.ty(values[3])) {
                Bank::Integer => Selection::Mask(load_mask(simd, values[3])),
                Bank::Vector => Selection::Signs(simd.input(values[3])),
            };
            masked::emit_gather(simd, values[0], places, selection)
        }
        Encoding::Scatter => {
            let places = places(simd, inst, values[0], values[2]);
            let mask = load_mask(simd, values[1]);
            masked::emit_scatter(simd, values[3], places, mask);
            return None;
        }
        _ => unreachable!("it is no vector instruction"),
    })
}

fn plain(simd: &mut Simd, mnemonic: Mnemonic, operation: &mut Operation) -> Register {
    use Mnemonic::*;
    let commutes = matches!(mnemonic, Vpavgb | Vpavgw | Vpmaddwd | Vpmulhrsw | Vpsadbw);
    if let (true, &[left, right]) = (commutes, &operation.values[..]) {
        operation.values = SmallVec::from_slice(&commute(simd, [left, right]));
    }
    let sources = operation.sources();
    let needs_avx = matches!(mnemonic, Vcmpps | Vcmppd | Vcmpss | Vcmpsd)
        && operation.modifiers.immediate >= Some(8);
    if needs_avx && !simd.has(Feature::Avx) {
        return simd.as_if(Feature::Avx).compute(
            operation.op(mnemonic),
            Destination::Vector,
            &sources,
        );
    }
    simd.compute(operation.op(mnemonic), operation.destination(), &sources)
}

fn updating(simd: &mut Simd, op: VectorOp, operation: &Operation) -> Register {
    let old = simd.input(operation.values[0]);
    simd.compute(op, Destination::Over(old), &operation.sources()[1..])
}

fn with_xmm0(simd: &mut Simd, mnemonic: Mnemonic, operation: &mut Operation) -> Register {
    if simd.has(Feature::Avx) && mnemonic != Mnemonic::Sha256rnds2 {
        return simd.compute(mnemonic, Destination::Vector, &operation.sources());
    }
    let implied = simd.input(operation.take_last());
    let pins = [(implied, Role::ReadFrom(xmm(0)))];
    let result =
        simd.compute_pinned(mnemonic.into(), Destination::Vector, &operation.sources(), &pins);
    result.expect("it has a result")
}

/// If the result of `inst` only says whether some flag is set: sets the flags, and gives that condition.
pub fn set_flags(selector: &mut Selector, inst: mir::Inst) -> Option<Condition> {
    let encoding = OPERATIONS[selector.func.target_op_row(inst)].encoding;
    match encoding {
        Encoding::Flag(mnemonic, condition) => {
            let operation = Operation::of(selector, inst);
            let sources = match Bank::of(selector.func.ty(operation.values[0])) {
                Bank::Integer => load_masks(selector, &operation.values),
                Bank::Vector => operation.sources(),
            };
            Simd::new(selector, operation.width).effect(mnemonic, &sources);
            Some(condition)
        }
        Encoding::Strings(mnemonic, result @ StringsResult::Flag(condition)) => {
            let operation = Operation::of(selector, inst);
            strings(&mut Simd::xmm(selector), mnemonic, &operation, result);
            Some(condition)
        }
        _ => None,
    }
}

/// Gives the index or the mask.
fn strings(
    simd: &mut Simd,
    mnemonic: Mnemonic,
    operation: &Operation,
    result: StringsResult,
) -> Register {
    let mut pins = SmallVec::<[(Register, Role); 3]>::new();
    let texts = match operation.values[..] {
        [left, left_length, right, right_length] => {
            pins.push((simd.input(left_length), Role::ReadFrom(RAX)));
            pins.push((simd.input(right_length), Role::ReadFrom(RDX)));
            [left, right]
        }
        ref texts => [texts[0], texts[1]],
    };
    let place = if matches!(result, StringsResult::Mask) { xmm(0) } else { RCX };
    let value = simd.temporary(place.bank());
    pins.push((value, Role::WriteTo(place)));
    simd.compute_pinned(
        operation.op(mnemonic),
        Destination::Nowhere,
        &texts.map(Source::Value),
        &pins,
    );
    value
}

fn store_bytes(selector: &mut Selector, values: &[Reg]) {
    let operands = [Class::Memory, Class::Vector, Class::Vector];
    let op = VectorOp::from(Vmaskmovdqu).encoded(selector.target.features, Width::Xmm, &operands);
    let sources = [0, 1].map(|at| Some(selector.input(values[at])));
    let pins = [(selector.input(values[2]), Role::ReadFrom(RDI))];
    let rm = Operand::from(Address::from(RDI));
    selector.emit_pinned(Inst::Vector(VectorInst { sources, rm, ..VectorInst::new(op) }), &pins);
}

/// Puts an integer into a mask register.
fn load_mask(selector: &mut Selector, bits: Reg) -> MaskRegister {
    let func = selector.func;
    let mask = MaskRegister::FIRST;
    let narrowed = func.def_if(bits, Opcode::Trunc).map_or(bits, |cast| func.uses(cast)[0]);
    if let Some(signs) = func.def_if(narrowed, Opcode::SignBits)
        && let lanes = func.uses(signs)[0]
        && func.ty(lanes).lanes() >= func.ty(bits).bits()
        && let simd = &mut Simd::new(selector, Width::of(func.ty(lanes)))
        && masks::is_preferred(simd, lanes)
    {
        return masks::from_lanes(simd, lanes);
    }
    let value = selector.input(bits);
    masks::from_bits(selector, mask, value, func.ty(bits).bits());
    mask
}

/// Puts each integer into a mask register of its own.
fn load_masks(selector: &mut Selector, values: &[Reg]) -> SmallVec<[Source; 4]> {
    let registers = std::iter::successors(Some(MaskRegister::FIRST), |mask| Some(mask.next()));
    let load = |(&bits, mask): (&Reg, MaskRegister)| {
        let value = selector.input(bits);
        masks::from_bits(selector, mask, value, selector.func.ty(bits).bits());
        Source::Mask(mask)
    };
    values.iter().zip(registers).map(load).collect()
}

fn under_mask(simd: &mut Simd, op: VectorOp, mask: Reg, kept: Reg, sources: &[Source]) -> Register {
    if simd.func.constant(mask) == Some(-1) {
        return simd.compute(op, Destination::Vector, sources);
    }
    let mask = load_mask(simd, mask);
    if Bytes::of(simd, kept).is_some_and(|bytes| bytes.is_all(0, simd.func.ty(kept))) {
        return simd.compute(
            VectorOp::masked(op, Masking::Zero(mask)),
            Destination::Vector,
            sources,
        );
    }
    let old = simd.input(kept);
    simd.compute(VectorOp::masked(op, Masking::Keep(mask)), Destination::Over(old), sources)
}

fn to_mask(simd: &mut Simd, mnemonic: Mnemonic, operation: &mut Operation) -> Register {
    let mut op = operation.op(mnemonic);
    let is_integer = |&mut reg: &mut Reg| Bank::of(simd.func.ty(reg)) == Bank::Integer;
    if let Some(limit) =
        operation.values.last_mut().is_some_and(is_integer).then(|| operation.take_last())
        && simd.func.constant(limit) != Some(-1)
    {
        op = VectorOp::masked(op, Masking::Keep(load_mask(simd, limit)));
    }
    simd.set_mask(op, MaskRegister::FIRST, &operation.sources());
    let lanes = simd.func.ty(operation.values[0]).lanes();
    masks::to_bits(simd, MaskRegister::FIRST, lanes)
}

/// The addresses of a gather or a scatter, whose last operand is the scale.
fn places(selector: &mut Selector, inst: mir::Inst, base: Reg, indices: Reg) -> Places {
    let scale = byte(selector, *selector.func.uses(inst).last().expect("it has a scale"));
    let address = selector.address(base);
    let memory =
        Memory::Indexed { address, index: selector.input(indices), shift: scale.ilog2() as u8 };
    Places { memory, indices: selector.func.ty(indices) }
}
