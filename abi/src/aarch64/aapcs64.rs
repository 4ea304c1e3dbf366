//! AAPCS64, which is C's convention on Linux.

use legato_mir::machine::{Bank, Register, RegisterSet, RegisterTypes};
use legato_mir::{Align, Builder, Group, IntPredicate, Mem, Opcode, Param, Passing, Reg, Type};

use super::{v, x};
use crate::assignment::{WORD_BYTES, stack_align};
use crate::variadic::{align_address, saved_type};
use crate::{
    Assignment, Convention, Layout, Location, PerBank, StructClass, VaField, VaList, VaPlace,
    VaStart,
};

pub(super) const ARGUMENTS: PerBank<&[Register]> = PerBank {
    integer: &[x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)],
    vector: &[v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)],
};
pub(super) const STRUCT_RETURN: Register = x(8);

pub(super) const AAPCS64: Convention = Convention {
    types: RegisterTypes::with_vectors(128, 128),
    extends_booleans: true,
    extends_words: false,
    most_parts: u32::MAX,
    has_half_vectors: true,
    unwraps_single_lanes: false,
    marks_promoted: false,
    by_reference: None,
    arguments: ARGUMENTS,
    assign,
    packs_stack: false,
    popped_bytes: None,
    results: ARGUMENTS,
    results_in_memory: &[],
    float_stack: None,
    returns_struct_pointer: false,
    allows_variadic: true,
    vector_count: None,
    va_list: &VaList { bytes: 32, stack_field: NEXT_ON_STACK, start: va_start, next: va_next },
    preserved: RegisterSet::range(Bank::Integer, 19, 28).union(PRESERVED_VECTORS),
    preserved_vector_bytes: 8,
    allows_lazy_binding: true,
    callee: x(9),
    scratch: x(16),
};

const PRESERVED_VECTORS: RegisterSet = RegisterSet::range(Bank::Vector, 8, 15);

fn assign(_: &Convention, mut parts: &[Param], _: Option<u32>) -> Assignment {
    let mut assignment = Assignment::default();
    while let [first, ..] = parts {
        let (group, rest) = parts.split_at(group_size(*first));
        match first.abi.passing {
            Passing::ByValue(size) => assignment.take_stack([size], first.abi.align),
            Passing::StructReturn => assignment.locations.push(Location::Register(STRUCT_RETURN)),
            Passing::Direct => assign_group(group, &mut assignment),
        }
        parts = rest;
    }
    assignment
}

/// How many parts travel together with `first`, itself included.
#[inline]
pub(super) fn group_size(first: Param) -> usize {
    match first.abi.group {
        Group::Split(members) | Group::Array(members) => members.into(),
        Group::None => 1,
    }
}

/// Puts all members in registers, or all on the stack, where all later ones of the bank go too.
#[inline]
pub(super) fn assign_group(group: &[Param], assignment: &mut Assignment) {
    let bank = Bank::of(group[0].ty);
    let align = group_align(group[0]);
    if bank == Bank::Integer && group.len() > 1 && align >= Align::STACK {
        assignment.registers.integer = assignment.registers.integer.next_multiple_of(2);
    }
    if assignment.has_room(&ARGUMENTS, group) {
        for _ in group {
            assignment.take_register(&ARGUMENTS, bank);
        }
    } else {
        assignment.registers[bank] = ARGUMENTS[bank].len() as u32;
        assignment.take_stack_for(group, align);
    }
}

#[inline]
fn group_align(first: Param) -> Align {
    // That is how clang passes a packed struct of vectors.
    if matches!(first.abi.group, Group::Array(_)) && first.abi.align > Align::ONE {
        return first.abi.align.min(Align::STACK);
    }
    stack_align(first)
}

/// A struct travels as up to four like floats or vectors, as up to two words, or by address.
pub(super) fn classify(layout: Layout) -> StructClass {
    if let Some(ty) = homogeneous_member(layout) {
        let starts = (0..layout.size).step_by(ty.bytes().next_power_of_two() as usize);
        return StructClass::Together(starts.map(|start| (start, ty)).collect());
    }
    if layout.size > 2 * WORD_BYTES {
        return StructClass::Address;
    }
    let starts = (0..layout.size).step_by(WORD_BYTES as usize);
    StructClass::Together(starts.map(|start| (start, Type::I64)).collect())
}

/// What each member counts as, if the struct is a homogeneous aggregate.
fn homogeneous_member(layout: Layout) -> Option<Type> {
    const MOST_MEMBERS: u32 = 4;
    // gcc and clang agree that an empty array keeps an aggregate from being homogeneous.
    if layout.has_empty_array {
        return None;
    }
    let first = member(layout.leaves.first()?.1)?;
    // The members of a union lie on top of each other, so it is the size that counts them.
    let is_few = layout.size <= MOST_MEMBERS * first.bytes().next_power_of_two();
    (is_few && layout.leaves.iter().all(|&(_, leaf)| member(leaf) == Some(first))).then_some(first)
}

/// What `ty` counts as in a homogeneous aggregate. Vectors of one size are all alike.
fn member(ty: Type) -> Option<Type> {
    if !ty.is_vector() {
        return ty.is_float().then_some(ty);
    }
    match ty.bytes().next_power_of_two() {
        8 => Some(Type::I32.vector(2)),
        16 => Some(Type::I64.vector(2)),
        _ => None,
    }
}

/// A `va_list` starts with the next argument on the stack. For each bank it then has the end of
/// the saved registers, and the offset from there of the next one: zero or more once all are taken.
const NEXT_ON_STACK: i32 = 0;
const SAVED_END: PerBank<i32> = PerBank { integer: 8, vector: 16 };
const NEXT_SAVED: PerBank<i32> = PerBank { integer: 24, vector: 28 };

fn va_start(convention: &Convention, named: &Assignment) -> VaStart {
    let mut start = VaStart::with_save_area(convention, named);
    let first_on_stack = VaPlace::Incoming(named.stack_bytes as i32);
    start.fields.push((NEXT_ON_STACK, VaField::Address(first_on_stack)));
    let mut end = 0;
    for bank in Bank::ALL {
        let count = ARGUMENTS[bank].len() as u32;
        let size = saved_type(bank).bytes();
        let unnamed_bytes = (count - named.registers[bank]) * size;
        end += count * size;
        start.fields.push((SAVED_END[bank], VaField::Address(VaPlace::SaveArea(end))));
        start.fields.push((NEXT_SAVED[bank], VaField::Int32(-(unnamed_bytes as i32))));
    }
    start
}

/// Works out both places where the argument may lie, and chooses between them without a branch.
fn va_next(builder: &mut Builder, list: Reg, ty: Type) -> Reg {
    let pointer = Mem::new(Type::P0, Align::ONE);
    let integer = Mem::new(Type::I32, Align::ONE);
    let bank = Bank::of(ty);
    let stack_size = ty.bytes().next_multiple_of(WORD_BYTES);
    let saved_size = stack_size.max(saved_type(bank).bytes());
    let end_field = builder.offset(list, SAVED_END[bank].into());
    let offset_field = builder.offset(list, NEXT_SAVED[bank].into());

    let mut offset = builder.load(offset_field, integer);
    let stack = builder.load(list, pointer);
    let mut on_stack = stack;
    if stack_size > WORD_BYTES {
        let align = Align::STACK.bytes() as i64;
        on_stack = align_address(builder, stack, Align::STACK);
        offset = builder.op_constant(Opcode::Add, offset, align - 1);
        offset = builder.op_constant(Opcode::And, offset, -align);
    }
    let end = builder.load(end_field, pointer);
    let distance = builder.cast(Opcode::Sext, Type::I64, offset);
    let saved = builder.ptr_add(end, distance);
    let after_saved = builder.op_constant(Opcode::Add, offset, saved_size.into());
    let after_stack = builder.offset(on_stack, stack_size.into());
    let exhausted = builder.constant(Type::I32, 0);

    let is_saved = builder.icmp_constant(IntPredicate::Sle, after_saved, 0);
    let address = builder.select(is_saved, saved, on_stack);
    let next_offset = builder.select(is_saved, after_saved, exhausted);
    let next_on_stack = builder.select(is_saved, stack, after_stack);
    builder.store(next_offset, offset_field, integer);
    builder.store(next_on_stack, list, pointer);
    address
}
