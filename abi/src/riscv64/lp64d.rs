//! LP64D, which is C's convention on Linux.
//!
//! A named float takes a float register while those last. All else travels in words: in the integer
//! registers, and then on the stack. So the two halves of a value may lie one in each.

use legato_mir::machine::{Bank, Register, RegisterSet, RegisterTypes};
use legato_mir::{Align, Builder, Group, Mem, Param, Passing, Reg, Type};

use super::{f, x};
use crate::assignment::WORD_BYTES;
use crate::variadic::align_address;
use crate::{
    Assignment, Convention, Layout, Location, PerBank, StructClass, VaField, VaList, VaPlace,
    VaStart,
};

const ARGUMENTS: PerBank<&[Register]> = PerBank {
    integer: &[x(10), x(11), x(12), x(13), x(14), x(15), x(16), x(17)],
    vector: &[f(10), f(11), f(12), f(13), f(14), f(15), f(16), f(17)],
};

/// The most that travels by value.
const PAIR_BYTES: u32 = 2 * WORD_BYTES;

pub(super) const LP64D: Convention = Convention {
    types: RegisterTypes::SCALAR,
    extends_booleans: true,
    extends_words: true,
    most_parts: 2,
    has_half_vectors: false,
    unwraps_single_lanes: false,
    marks_promoted: false,
    by_reference: Some(is_by_reference),
    arguments: ARGUMENTS,
    assign,
    packs_stack: false,
    popped_bytes: None,
    results: PerBank { integer: &[x(10), x(11)], vector: &[f(10), f(11)] },
    results_in_memory: &[],
    float_stack: None,
    returns_struct_pointer: false,
    allows_variadic: true,
    vector_count: None,
    va_list: &VaList { bytes: WORD_BYTES, stack_field: 0, start: va_start, next: va_next },
    preserved: saved_of(Bank::Integer).union(saved_of(Bank::Vector)),
    preserved_vector_bytes: 8,
    allows_lazy_binding: true,
    callee: x(28),
    scratch: x(6),
};

/// `s0` to `s11`, or `fs0` to `fs11`.
const fn saved_of(bank: Bank) -> RegisterSet {
    RegisterSet::range(bank, 8, 9).union(RegisterSet::range(bank, 18, 27))
}

fn is_by_reference(part: Param) -> bool {
    matches!(part.abi.passing, Passing::ByValue(_)) || !RegisterTypes::SCALAR.holds(part.ty)
}

fn assign(convention: &Convention, parts: &[Param], named: Option<u32>) -> Assignment {
    let mut assignment = Assignment::default();
    for (index, &part) in (0..).zip(parts) {
        let is_named = named.is_none_or(|named| index < named);
        match part.abi.passing {
            Passing::ByValue(size) if convention.by_reference.is_none() => {
                assignment.take_stack([size], part.abi.align);
            }
            _ if is_named && part.ty.is_float() && assignment.has_room(&ARGUMENTS, &[part]) => {
                assignment.take_register(&ARGUMENTS, Bank::Vector);
            }
            _ => take_word(&mut assignment, part, is_named),
        }
    }
    assignment
}

fn take_word(assignment: &mut Assignment, part: Param, is_named: bool) {
    let is_aligned_pair = part.abi.group != Group::None && part.abi.align >= Align::STACK;
    let taken = &mut assignment.registers.integer;
    if is_aligned_pair && !is_named {
        *taken = taken.next_multiple_of(2);
    }
    let Some(&register) = ARGUMENTS.integer.get(*taken as usize) else {
        let align = if is_aligned_pair { Align::STACK } else { Align::ONE };
        assignment.take_stack([WORD_BYTES], align);
        return;
    };
    *taken += 1;
    let is_float = part.ty.is_float();
    assignment.locations.push(if is_float {
        Location::Bits(register)
    } else {
        Location::Register(register)
    });
}

/// A struct of one float, of two, or of a float and an integer travels as those if it finds the
/// registers. Any other travels as up to two words, or by address.
pub(super) fn classify(layout: Layout) -> StructClass {
    let in_words = if layout.size > PAIR_BYTES {
        StructClass::Address
    } else {
        let starts = (0..layout.size).step_by(WORD_BYTES as usize);
        StructClass::Together(starts.map(|start| (start, Type::I64)).collect())
    };
    let is_number = |ty: Type| !ty.is_vector() && !ty.is_pointer() && ty.bytes() <= WORD_BYTES;
    let is_flat = !layout.has_union
        && layout.leaves.len() <= 2
        && layout.leaves.iter().all(|&(_, ty)| is_number(ty))
        && layout.leaves.iter().any(|(_, ty)| ty.is_float());
    if is_flat {
        StructClass::SeparateOr(layout.leaves.to_vec(), in_words.into())
    } else {
        in_words
    }
}

/// The registers are saved right below the arguments on the stack, so the list is just the address of
/// the next argument.
fn va_start(_: &Convention, named: &Assignment) -> VaStart {
    let unnamed = &ARGUMENTS.integer[named.registers.integer as usize..];
    let saved_bytes = unnamed.len() as u32 * WORD_BYTES;
    let first = named.stack_bytes as i32 - saved_bytes as i32;
    let places = (first..).step_by(WORD_BYTES as usize).map(VaPlace::Incoming);
    VaStart {
        save_area_bytes: 0,
        top_bytes: saved_bytes.next_multiple_of(PAIR_BYTES),
        saves: unnamed.iter().zip(places).map(|(&from, place)| (from, Type::I64, place)).collect(),
        fields: vec![(0, VaField::Address(VaPlace::Incoming(first)))],
    }
}

fn va_next(builder: &mut Builder, list: Reg, ty: Type) -> Reg {
    let pointer = Mem::new(Type::P0, Align::natural(Type::P0));
    let is_indirect = ty != Type::I128 && is_by_reference(ty.into());
    let size = if ty == Type::I128 { PAIR_BYTES } else { WORD_BYTES };
    let mut place = builder.load(list, pointer);
    if size == PAIR_BYTES {
        place = align_address(builder, place, Align::STACK);
    }
    let next = builder.offset(place, size.into());
    builder.store(next, list, pointer);
    if is_indirect { builder.load(place, pointer) } else { place }
}
