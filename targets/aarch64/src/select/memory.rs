//! Loads, stores and the stack pointer.

use legato_isel::{Address, Bank, Base, Register, Target};
use legato_legalizer::types::{F16, F64, F80, I16, I64, V8I16};
use legato_mir::{Inst, Mem, Opcode, Ordering, Reg, Type};

use super::build::{Build, Source};
use super::field::{self, Extension};

use super::{Selector, lanes, pointer, unsigned};
use crate::Aarch64;
use crate::encode::{
    self, Access, Atomic, Direction, Element, Indexing, System, copy_lane, is_wide, moves,
};
use crate::inst::{self, ABSENT, Place, SP, ZR};

#[inline]
fn transfer(s: &mut Selector, direction: Direction, value: Register, pointer: Reg, mem: Mem) {
    let mut access = Access::new(direction, mem.ty);
    access.is_plain = mem.is_plain();
    let place = pointer::place(s, pointer, access, mem);
    s.emit(inst::Inst::Transfer { access, value, place });
}

fn signed_load(ty: Type) -> Direction {
    if is_wide(ty) { Direction::LoadSigned64 } else { Direction::LoadSigned32 }
}

#[inline]
pub(super) fn access(s: &mut Selector, inst: Inst) {
    let step = pointer::put_off_step(s, inst);
    match s.func[inst].opcode {
        Opcode::Store => store(s, inst),
        _ => load(s, inst),
    }
    step.into_iter().for_each(|step| s.emit(step));
}

fn load(s: &mut Selector, inst: Inst) {
    let [result, pointer] = s.func.regs(inst);
    let direction = match s.func[inst].opcode {
        Opcode::SextLoad => signed_load(s.func.ty(result)),
        _ => Direction::Load,
    };
    let to = s.output(result);
    transfer(s, direction, to, pointer, s.func[inst].imm.mem());
}

/// Has a load extend the sign of what it reads.
pub(super) fn extending_load(
    s: &mut Selector,
    to: Register,
    ty: Type,
    of: Extension,
) -> Option<()> {
    let load = s.foldable_load(of.source, Opcode::Load)?;
    let mem = s.func[load].imm.mem();
    (of.is_signed && mem.ty.bits() == of.bits && !s.is_needed(of.source))
        .then(|| transfer(s, signed_load(ty), to, s.func.uses(load)[0], mem))
}

/// Loads `scalar` straight into all lanes.
pub(super) fn load_repeated(s: &mut Selector, to: Register, scalar: Reg) -> Option<()> {
    let load = s.foldable_load(scalar, Opcode::Load).filter(|_| !s.is_needed(scalar))?;
    let ty = s.func[load].imm.mem().ty;
    (ty == s.func.ty(scalar)).then(|| {
        let place = Place::AllLanes(s.input(s.func.uses(load)[0]));
        s.emit(inst::Inst::Transfer { access: Access::new(Direction::Load, ty), value: to, place });
    })
}

/// Stores a lane straight from its vector.
fn store_lane(s: &mut Selector, scalar: Reg, pointer: Reg, mem: Mem) -> Option<()> {
    let (vector, lane) =
        lanes::lane_of(s, scalar).filter(|_| mem.is_plain() && mem.ty == s.func.ty(scalar))?;
    let (value, ty) = (s.input(vector), mem.ty.vector(1));
    if lane == 0 {
        transfer(s, Direction::Store, value, pointer, Mem { ty, ..mem });
    } else {
        let place = Place::Lane { base: s.input(pointer), lane: lane as u8 };
        s.emit(inst::Inst::Transfer { access: Access::new(Direction::Store, ty), value, place });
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
    fn of(s: &Selector, store: Inst) -> (Stored, Type) {
        let (value, ty) = (s.func.uses(store)[0], s.func[store].imm.mem().ty);
        match (s.constant_bits(value), Bank::of(ty)) {
            (Some(bits), _) if ty.bits() <= 64 => {
                (Stored::Constant(unsigned(ty, bits as i64)), Type::int(ty.bits()))
            }
            (_, Bank::Integer) => (Stored::Value(field::low_bits(s, value, ty.bits())), ty),
            (_, Bank::Vector) => (Stored::Value(value), ty),
        }
    }
}

impl Source for Stored {
    #[inline]
    fn register(self, s: &mut Selector) -> Register {
        match self {
            Stored::Constant(0) => ZR,
            Stored::Constant(bits) => {
                s.compute(Bank::Integer, |to| inst::Inst::Constant { to, bits })
            }
            Stored::Value(value) => s.input(value),
        }
    }
}

fn store(s: &mut Selector, inst: Inst) {
    let ([value, pointer], mem) = (s.func.regs(inst), s.func[inst].imm.mem());
    if store_lane(s, value, pointer, mem).is_some() {
        return;
    }
    let (stored, ty) = Stored::of(s, inst);
    if s.settings.optimize && mem.is_plain() {
        if store_with_neighbour(s, stored, ty, pointer).is_some() {
            return;
        }
        let offset = s.split_offset(pointer).1;
        if ty.bits() == 128 && s.constant_bits(value) == Some(0) && can_pair(I64, offset) {
            let address = s.address(pointer);
            return store_pair(s, [Stored::Constant(0); 2], I64, address);
        }
    }
    let from = stored.register(s);
    transfer(s, Direction::Store, from, pointer, Mem { ty, ..mem });
}

fn can_pair(ty: Type, offset: i32) -> bool {
    Access::new(Direction::Store, ty).pair(Indexing::None, offset, ZR).is_some()
}

/// Puts the two stores next to each other, where encoding makes them one.
fn store_pair(s: &mut Selector, [lower, upper]: [Stored; 2], ty: Type, address: Address) {
    let first = lower.register(s);
    let second = if upper == lower { first } else { upper.register(s) };
    transfer_whole(s, Direction::Store, first, ty, address);
    transfer_whole(s, Direction::Store, second, ty, address.plus(ty.bytes() as i32));
}

/// Joins a store to the one before it, if they fill neighbouring bytes.
fn store_with_neighbour(s: &mut Selector, stored: Stored, ty: Type, pointer: Reg) -> Option<()> {
    let (base, offset) = s.split_offset(pointer);
    let (values, offset, joined) = s.absorb_store(|s, earlier| {
        let (other_base, other_offset) = s.split_offset(s.func.uses(earlier)[1]);
        let (other, other_type) = Stored::of(s, earlier);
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
    let address = Address { base: s.base(base), offset };
    match joined {
        Some(bits) => {
            let from = Stored::Constant(bits).register(s);
            transfer_whole(s, Direction::Store, from, Type::int(2 * ty.bits()), address);
        }
        None => store_pair(s, values, ty, address),
    }
    Some(())
}

fn transfer_whole(s: &mut Selector, direction: Direction, value: Register, ty: Type, at: Address) {
    let (access, place) = (Access::new(direction, ty), Place::Offset(at));
    s.emit(inst::Inst::Transfer { access, value, place });
}

/// The 16-bit lane in which an `f80` has its sign and its exponent.
const F80_TOP: u32 = 4;

pub(crate) fn load_exactly(s: &mut Selector, to: Register, ty: Type, address: Address) {
    if ty != F80 {
        return transfer_whole(s, Direction::Load, to, ty, address);
    }
    let [low, top] = [(); 2].map(|()| s.temporary(Bank::Vector));
    transfer_whole(s, Direction::Load, low, F64, address);
    transfer_whole(s, Direction::Load, top, F16, address.plus(8));
    s.update(copy_lane(V8I16, F80_TOP, 0), to, low, top);
}

pub(crate) fn store_exactly(s: &mut Selector, from: Register, ty: Type, address: Address) {
    if ty != F80 {
        return transfer_whole(s, Direction::Store, from, ty, address);
    }
    let top = s.vector(Element::DupScalar.on(F16, I16, F80_TOP), from);
    transfer_whole(s, Direction::Store, from, F64, address);
    transfer_whole(s, Direction::Store, top, F16, address.plus(8));
}

pub(super) fn update(s: &mut Selector, inst: Inst) {
    let (data, uses) = (s.func[inst], s.func.uses(inst));
    let (old, address) = (s.output(s.func.defs(inst)[0]), s.input(uses[0]));
    let value = s.input(uses[uses.len() - 1]);
    let expected = if data.opcode == Opcode::CompareExchange { s.input(uses[1]) } else { ABSENT };
    let atomic = Atomic::new(data.opcode, data.imm.mem());
    s.emit(inst::Inst::Atomic { atomic, old, address, value, expected });
}

pub(super) fn fence(s: &mut Selector, inst: Inst) {
    let barrier = match s.func[inst].imm.ordering() {
        Ordering::Acquire => System::DmbIshld,
        _ => System::DmbIsh,
    };
    s.emit(inst::Inst::Barrier(barrier.word()));
}

pub(super) fn prefetch(s: &mut Selector, inst: Inst) {
    let address = s.input(s.func.uses(inst)[0]);
    s.emit(inst::Inst::Prefetch { word: encode::prefetch(s.func[inst].imm.int()), address });
}

pub(super) fn stack(s: &mut Selector, inst: Inst) {
    let first = s.func.operands(inst)[0];
    let (to, address) = match s.func[inst].opcode {
        Opcode::StackSave => (s.output(first), SP.into()),
        Opcode::StackRestore => (SP, s.input(first).into()),
        _ => {
            let size = s.input(s.func.uses(inst)[0]);
            s.emit(inst::Inst::Allocate { size });
            (s.output(first), Base::Dynamic.into())
        }
    };
    Aarch64::address(s, to, address);
}
