//! The convention of Windows, which C calls `ms_abi`.
//!
//! Every argument has a word of the stack, its *home*. The first four travel in registers instead,
//! each in the register of its position.

use legato_mir::machine::{Bank, RegisterSet};
use legato_mir::{Align, Builder, Mem, Param, Passing, Reg, Type};

use super::sysv::SYSV;
use super::{R8, R9, RCX, RDI, RDX, RSI, xmm};
use crate::assignment::WORD_BYTES;
use crate::{
    Assignment, Convention, Layout, Location, PerBank, StructClass, VaField, VaList, VaPlace,
    VaStart,
};

pub(super) const WIN64: Convention = Convention {
    by_reference: Some(is_by_reference),
    arguments: PerBank { integer: &[RCX, RDX, R8, R9], vector: &[xmm(0), xmm(1), xmm(2), xmm(3)] },
    assign,
    vector_count: None,
    va_list: &VaList { bytes: WORD_BYTES, stack_field: 0, start: va_start, next: va_next },
    preserved: SYSV.preserved.with(RSI).with(RDI).union(RegisterSet::range(Bank::Vector, 6, 15)),
    preserved_vector_bytes: 16,
    allows_lazy_binding: false,
    ..SYSV
};

/// As C's own convention. A result of 128 bits that is no integer or vector goes through memory, as it
/// does for GCC and so for libgcc.
pub(super) const ON_WINDOWS: Convention =
    Convention { results_in_memory: &[Type::F80, Type::F128], unwraps_single_lanes: true, ..WIN64 };

/// A struct travels as an integer if there is one of its size, and else by address.
pub(super) fn classify(layout: Layout) -> StructClass {
    match layout.size {
        1 | 2 | 4 | 8 => StructClass::Together(vec![(0, Type::int(u8::BITS * layout.size))]),
        _ => StructClass::Address,
    }
}

/// An `i128` travels as a vector does: by reference, or as a result in `xmm0`. A vector of one lane
/// travels as that lane.
pub(super) fn carrier(ty: Type) -> Type {
    match ty {
        Type::I128 => Type::I64.vector(2),
        _ if ty.is_vector() && ty.lanes() == 1 => carrier(ty.element()),
        _ => ty,
    }
}

fn is_by_reference(part: Param) -> bool {
    let is_struct = matches!(part.abi.passing, Passing::ByValue(_));
    is_struct || part.ty.is_vector() || part.ty.bytes() > WORD_BYTES
}

fn assign(convention: &Convention, parts: &[Param], named: Option<u32>) -> Assignment {
    let registers = convention.arguments;
    let mut assignment = Assignment::default();
    for (position, part) in parts.iter().enumerate() {
        let bank = Bank::of(part.ty);
        let home = position as u32 * WORD_BYTES;
        assignment.locations.push(match registers[bank].get(position) {
            // A variadic callee saves only the integer registers.
            Some(&register) if bank == Bank::Vector && named.is_some() => {
                Location::Mirrored { register, mirror: registers.integer[position], home }
            }
            Some(&register) => Location::Register(register),
            None => Location::Stack(home),
        });
    }
    assignment.stack_bytes = parts.len().max(registers.integer.len()) as u32 * WORD_BYTES;
    assignment
}

/// With the registers saved in their homes, the list is just the address of the next argument.
fn va_start(convention: &Convention, named: &Assignment) -> VaStart {
    let home = |position: usize| VaPlace::Incoming(position as i32 * WORD_BYTES as i32);
    let first_unnamed = named.locations.len();
    let unnamed = convention.arguments.integer.iter().enumerate().skip(first_unnamed);
    VaStart {
        saves: unnamed.map(|(position, &register)| (register, Type::I64, home(position))).collect(),
        fields: vec![(0, VaField::Address(home(first_unnamed)))],
        ..VaStart::default()
    }
}

fn va_next(builder: &mut Builder, list: Reg, ty: Type) -> Reg {
    let pointer = Mem::new(Type::P0, Align::natural(Type::P0));
    // An `i128` is two arguments.
    let is_indirect = ty != Type::I128 && is_by_reference(ty.into());
    let size = if is_indirect { WORD_BYTES } else { ty.bytes().next_multiple_of(WORD_BYTES) };
    let home = builder.load(list, pointer);
    let next = builder.offset(home, size.into());
    builder.store(next, list, pointer);
    if is_indirect { builder.load(home, pointer) } else { home }
}
