//! Loads, stores and the stack pointer.

use legato_isel::{Address, Bank, Base, Register, Target};
use legato_legalizer::types::{F16, F64, F80, I16, I64, V8I16};
use legato_mir::{Inst, Mem, Opcode, Ordering, Reg, Type};

use super::build::{Build, Source, constant_bits};
use super::field::{self, Extension};
use super::{Selector, lanes, pointer, unsigned};
use crate::encode::{
    self, Access, Atomic, Direction, Element, Indexing, System, copy_lane, is_wide, moves,
};
use crate::inst::{self, ABSENT, Place, SP, ZR};
use crate::{Aarch64, Feature};

#[inline]
fn transfer(
    selector: &mut Selector,
    direction: Direction,
    value: Register,
    pointer: Reg,
    mem: Mem,
) {
    let mut access = Access::new(direction, mem.ty);
    access.is_plain = mem.is_plain();
    let place = pointer::place(selector, pointer, access, mem);
    selector.emit(inst::Inst::Transfer { access, value, place });
}

fn signed_load(ty: Type) -> Direction {
    if is_wide(ty) { Direction::LoadSigned64 } else { Direction::LoadSigned32 }
}

#[inline]
pub(super) fn access(selector: &mut Selector, inst: Inst) {
    let step = pointer::deferred_step(selector, inst);
    match selector.func[inst].opcode {
        Opcode::Store => store(selector, inst),
        _ => load(selector, inst),
    }
    if let Some(step) = step {
        selector.emit(step);
    }
}

fn load(selector: &mut Selector, inst: Inst) {
    let [result, pointer] = selector.func.regs(inst);
    let direction = match selector.func[inst].opcode {
        Opcode::SextLoad => signed_load(selector.func.ty(result)),
        _ => Direction::Load,
    };
    let to = selector.output(result);
    transfer(selector, direction, to, pointer, selector.func[inst].imm.mem());
}

/// Has a load extend the sign of what it reads.
pub(super) fn extending_load(
    selector: &mut Selector,
    to: Register,
    ty: Type,
    of: Extension,
) -> Option<()> {
    let load = selector.foldable_load(of.source, Opcode::Load)?;
    let mem = selector.func[load].imm.mem();
    if !of.is_signed || mem.ty.bits() != of.bits || selector.is_needed(of.source) {
        return None;
    }
    transfer(selector, signed_load(ty), to, selector.func.uses(load)[0], mem);
    Some(())
}

/// The address and the access of the load that gives just `scalar`, if an instruction with so many
/// `uses` of that may take it over.
fn sole_load(selector: &Selector, scalar: Reg, uses: usize) -> Option<(Reg, Mem)> {
    let is_private =
        selector.func.use_count(scalar) as usize == uses && !selector.is_needed(scalar);
    let load = selector.func.def_if(scalar, Opcode::Load).filter(|_| is_private)?;
    if !selector.can_move_down(load) {
        return None;
    }
    let mem = selector.func[load].imm.mem();
    (mem.ty == selector.func.ty(scalar)).then_some((selector.func.uses(load)[0], mem))
}

/// Loads `scalar` straight into all lanes.
pub(super) fn load_repeated(
    selector: &mut Selector,
    to: Register,
    scalar: Reg,
    uses: usize,
) -> Option<()> {
    let (pointer, mem) = sole_load(selector, scalar, uses)?;
    let place = Place::AllLanes(selector.input(pointer));
    let access = Access::new(Direction::Load, mem.ty);
    selector.emit(inst::Inst::Transfer { access, value: to, place });
    Some(())
}

/// Loads `scalar` straight into a lane of `old`, unless its address would take an instruction.
pub(super) fn load_lane(
    selector: &mut Selector,
    to: Register,
    old: Register,
    lane: u32,
    scalar: Reg,
) -> Option<()> {
    let (pointer, mem) = sole_load(selector, scalar, 1)?;
    let is_computed = selector.func.def(pointer).is_some_and(|def| {
        selector.func[def].opcode == Opcode::PtrAdd
            || selector.func[def].opcode.is_rematerializable()
    });
    if is_computed {
        return None;
    }
    let word = Access::new(Direction::Load, mem.ty).lane(lane);
    let from = [selector.input(pointer), ABSENT];
    selector.emit(inst::Inst::Opaque { word, to, old: Some(old), from });
    Some(())
}

/// Loads the integer `scalar` straight into the start of a vector register.
pub(super) fn load_into_vector(selector: &mut Selector, scalar: Reg) -> Option<Register> {
    let (pointer, mem) = sole_load(selector, scalar, 1)?;
    let to = selector.temporary(Bank::Vector);
    transfer(selector, Direction::Load, to, pointer, Mem { ty: mem.ty.vector(1), ..mem });
    Some(to)
}

/// Stores a lane straight from its vector.
fn store_lane(selector: &mut Selector, scalar: Reg, pointer: Reg, mem: Mem) -> Option<()> {
    let (vector, lane) = lanes::lane_of(selector, scalar)
        .filter(|_| mem.is_plain() && mem.ty == selector.func.ty(scalar))?;
    let value = selector.input(vector);
    let ty = mem.ty.vector(1);
    if lane == 0 {
        transfer(selector, Direction::Store, value, pointer, Mem { ty, ..mem });
    } else {
        let place = Place::Lane { base: selector.input(pointer), lane: lane as u8 };
        selector.emit(inst::Inst::Transfer {
            access: Access::new(Direction::Store, ty),
            value,
            place,
        });
    }
    Some(())
}

/// What a store writes.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    /// One of up to 64 bits, which is cheapest to make in an integer register.
    Constant(u64),
    Value(Reg),
}

impl Stored {
    /// Also gives the type to store it as.
    #[inline]
    fn of(selector: &Selector, store: Inst) -> (Stored, Type) {
        let value = selector.func.uses(store)[0];
        let ty = selector.func[store].imm.mem().ty;
        match (constant_bits(selector, value), Bank::of(ty)) {
            (Some(bits), _) if ty.bits() <= 64 => {
                (Stored::Constant(unsigned(ty, bits as i64)), Type::int(ty.bits()))
            }
            (_, Bank::Integer) => (Stored::Value(field::low_bits(selector, value, ty.bits())), ty),
            (_, Bank::Vector) => (Stored::Value(value), ty),
        }
    }
}

impl Source for Stored {
    #[inline]
    fn register(self, selector: &mut Selector) -> Register {
        match self {
            Stored::Constant(0) => ZR,
            Stored::Constant(bits) => {
                selector.compute(Bank::Integer, |to| inst::Inst::Constant { to, bits })
            }
            Stored::Value(value) => selector.input(value),
        }
    }
}

fn store(selector: &mut Selector, inst: Inst) {
    let [value, pointer] = selector.func.regs(inst);
    let mem = selector.func[inst].imm.mem();
    if store_lane(selector, value, pointer, mem).is_some() {
        return;
    }
    let (stored, ty) = Stored::of(selector, inst);
    if selector.settings.optimize && mem.is_plain() {
        if store_with_neighbour(selector, stored, ty, pointer).is_some() {
            return;
        }
        let offset = selector.split_offset(pointer).1;
        if ty.bits() == 128 && constant_bits(selector, value) == Some(0) && can_pair(I64, offset) {
            let address = selector.address(pointer);
            store_pair(selector, [Stored::Constant(0); 2], I64, address);
            return;
        }
    }
    let from = stored.register(selector);
    transfer(selector, Direction::Store, from, pointer, Mem { ty, ..mem });
}

fn can_pair(ty: Type, offset: i32) -> bool {
    Access::new(Direction::Store, ty).pair(Indexing::None, offset, ZR).is_some()
}

/// Puts the two stores next to each other, where a later pass makes them one.
fn store_pair(selector: &mut Selector, [lower, upper]: [Stored; 2], ty: Type, address: Address) {
    let first = lower.register(selector);
    let second = if upper == lower { first } else { upper.register(selector) };
    transfer_whole(selector, Direction::Store, first, ty, address);
    transfer_whole(selector, Direction::Store, second, ty, address.plus(ty.bytes() as i32));
}

/// Joins a store to the one before it, if they fill neighbouring bytes.
fn store_with_neighbour(
    selector: &mut Selector,
    stored: Stored,
    ty: Type,
    pointer: Reg,
) -> Option<()> {
    let (base, offset) = selector.split_offset(pointer);
    let (values, offset, joined) = selector.absorb_store(|selector, earlier| {
        let (other_base, other_offset) = selector.split_offset(selector.func.uses(earlier)[1]);
        let (other, other_type) = Stored::of(selector, earlier);
        let [access, other_access] = [ty, other_type].map(|ty| Access::new(Direction::Store, ty));
        if other_base != base
            || other_access != access
            || offset.abs_diff(other_offset) != ty.bytes()
        {
            return None;
        }
        let values = if offset < other_offset { [stored, other] } else { [other, stored] };
        let offset = offset.min(other_offset);
        let joined = match values {
            [Stored::Constant(low), Stored::Constant(high)] if ty.bits() < 64 => {
                Some(high << ty.bits() | low).filter(|&bits| moves(bits).len() <= 2)
            }
            _ => None,
        };
        (joined.is_some() || can_pair(ty, offset)).then_some((values, offset, joined))
    })?;
    let address = Address { base: selector.base(base), offset };
    match joined {
        Some(bits) => {
            let from = Stored::Constant(bits).register(selector);
            transfer_whole(selector, Direction::Store, from, Type::int(2 * ty.bits()), address);
        }
        None => store_pair(selector, values, ty, address),
    }
    Some(())
}

fn transfer_whole(
    selector: &mut Selector,
    direction: Direction,
    value: Register,
    ty: Type,
    at: Address,
) {
    let access = Access::new(direction, ty);
    let place = Place::Offset(at);
    selector.emit(inst::Inst::Transfer { access, value, place });
}

/// The 16-bit lane in which an `f80` has its sign and its exponent.
const F80_TOP: u32 = 4;

pub(crate) fn load_exactly(selector: &mut Selector, to: Register, ty: Type, address: Address) {
    if ty != F80 {
        transfer_whole(selector, Direction::Load, to, ty, address);
        return;
    }
    let low = selector.temporary(Bank::Vector);
    let top = selector.temporary(Bank::Vector);
    transfer_whole(selector, Direction::Load, low, F64, address);
    transfer_whole(selector, Direction::Load, top, F16, address.plus(8));
    selector.update(copy_lane(V8I16, F80_TOP, 0), to, low, top);
}

pub(crate) fn store_exactly(selector: &mut Selector, from: Register, ty: Type, address: Address) {
    if ty != F80 {
        transfer_whole(selector, Direction::Store, from, ty, address);
        return;
    }
    let top = selector.vector(Element::DupScalar.on(F16, I16, F80_TOP), from);
    transfer_whole(selector, Direction::Store, from, F64, address);
    transfer_whole(selector, Direction::Store, top, F16, address.plus(8));
}

pub(super) fn update(selector: &mut Selector, inst: Inst) {
    let data = selector.func[inst];
    let uses = selector.func.uses(inst);
    let old = selector.output(selector.func.defs(inst)[0]);
    let address = selector.input(uses[0]);
    let value = selector.input(uses[uses.len() - 1]);
    let expected =
        if data.opcode == Opcode::CompareExchange { selector.input(uses[1]) } else { ABSENT };
    let atomic =
        Atomic::new(data.opcode, data.imm.mem(), selector.target.features.has(Feature::Lse));
    selector.emit(inst::Inst::Atomic { atomic, old, address, value, expected });
}

pub(super) fn fence(selector: &mut Selector, inst: Inst) {
    let barrier = match selector.func[inst].imm.ordering() {
        Ordering::Acquire => System::DmbIshld,
        _ => System::DmbIsh,
    };
    selector.emit(inst::Inst::Barrier(barrier.word()));
}

pub(super) fn prefetch(selector: &mut Selector, inst: Inst) {
    let address = selector.input(selector.func.uses(inst)[0]);
    selector.emit(inst::Inst::Prefetch {
        word: encode::prefetch(selector.func[inst].imm.int()),
        address,
    });
}

pub(super) fn stack(selector: &mut Selector, inst: Inst) {
    let first = selector.func.operands(inst)[0];
    let (to, address) = match selector.func[inst].opcode {
        Opcode::StackSave => (selector.output(first), SP.into()),
        Opcode::StackRestore => (SP, selector.input(first).into()),
        _ => {
            let size = selector.input(selector.func.uses(inst)[0]);
            selector.emit(inst::Inst::Allocate { size });
            (selector.output(first), Base::Dynamic.into())
        }
    };
    Aarch64::address(selector, to, address);
}
