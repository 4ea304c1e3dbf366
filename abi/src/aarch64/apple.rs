//! Apple's variant of AAPCS64.
//!
//! A named argument on the stack takes only its own bytes, an `i128` may start in an odd register, and
//! all unnamed arguments go on the stack, in whole words.

use legato_mir::machine::{Bank, RegisterSet};
use legato_mir::{Align, Builder, Group, Mem, Param, Passing, Reg, Type};

use super::aapcs64::{AAPCS64, ARGUMENTS, STRUCT_RETURN, group_size};
use crate::assignment::{WORD_BYTES, part_align};
use crate::variadic::align_address;
use crate::{Assignment, Convention, Location, VaField, VaList, VaPlace, VaStart};

pub(super) const APPLE: Convention = Convention {
    marks_promoted: true,
    assign,
    packs_stack: true,
    va_list: &VaList { bytes: WORD_BYTES, stack_field: 0, start: va_start, next: va_next },
    ..AAPCS64
};

pub(super) const FAST_TLS: Convention = Convention {
    preserved: (APPLE.preserved.union(RegisterSet::range(Bank::Integer, 1, 8)))
        .union(RegisterSet::range(Bank::Integer, 10, 14))
        .union(RegisterSet::range(Bank::Vector, 0, 31)),
    allows_variadic: false,
    allows_lazy_binding: false,
    ..APPLE
};

fn assign(convention: &Convention, parts: &[Param], named: Option<u32>) -> Assignment {
    let mut assignment = Assignment::default();
    let mut index = 0;
    while let Some(&first) = parts.get(index) {
        let group = &parts[index..][..group_size(first)];
        let is_named = named.is_none_or(|named| index < named as usize);
        match first.abi.passing {
            Passing::ByValue(size) => {
                assignment.end_word();
                assignment.take_stack([size], first.abi.align);
            }
            Passing::StructReturn => assignment.locations.push(Location::Register(STRUCT_RETURN)),
            Passing::Direct if is_named => assign_named(convention, group, &mut assignment),
            Passing::Direct => {
                // LLVM aligns an unnamed aggregate to no more than a word, unless it is told to.
                let is_array = matches!(first.abi.group, Group::Array(_));
                let natural = if is_array { Align::ONE } else { part_align(first.ty) };
                assignment.end_word();
                pack(convention, group, natural, &mut assignment);
            }
        }
        index += group.len();
    }
    assignment.end_word();
    assignment
}

/// Puts all members in registers, or all on the stack, where all later ones of the bank go too.
fn assign_named(convention: &Convention, group: &[Param], assignment: &mut Assignment) {
    let bank = Bank::of(group[0].ty);
    if assignment.has_room(&ARGUMENTS, group) {
        for _ in group {
            assignment.take_register(&ARGUMENTS, bank);
        }
    } else {
        assignment.registers[bank] = ARGUMENTS[bank].len() as u32;
        pack(convention, group, part_align(convention.type_on_stack(group[0])), assignment);
    }
}

fn pack(convention: &Convention, group: &[Param], natural: Align, assignment: &mut Assignment) {
    let align = natural.max(group[0].abi.align);
    let size = |&member: &Param| convention.type_on_stack(member).bytes().next_power_of_two();
    assignment.pack_on_stack(group.iter().map(size), align.min(Align::STACK));
}

/// The list is just the address of the next argument.
fn va_start(_: &Convention, named: &Assignment) -> VaStart {
    let first_unnamed = VaPlace::Incoming(named.stack_bytes as i32);
    VaStart { fields: vec![(0, VaField::Address(first_unnamed))], ..VaStart::default() }
}

fn va_next(builder: &mut Builder, list: Reg, ty: Type) -> Reg {
    let pointer = Mem::new(Type::P0, Align::natural(Type::P0));
    let mut address = builder.load(list, pointer);
    if ty.bytes() > WORD_BYTES {
        address = align_address(builder, address, Align::STACK);
    }
    let next = builder.offset(address, ty.bytes().next_multiple_of(WORD_BYTES).into());
    builder.store(next, list, pointer);
    address
}
