//! The System V convention, which is C's on Linux.

use legato_mir::machine::{Bank, RegisterSet, RegisterTypes};
use legato_mir::{Align, Builder, Group, IntPredicate, Mem, Opcode, Param, Passing, Reg, Type};

use super::{R8, R9, R10, R11, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI, xmm};
use crate::assignment::{WORD_BYTES, part_align, stack_align};
use crate::variadic::{align_address, saved_type};
use crate::{
    Assignment, Convention, FloatStack, Layout, PerBank, StructClass, VaField, VaList, VaPlace,
    VaStart,
};

pub(super) const SYSV: Convention = Convention {
    types: RegisterTypes::with_vectors(128, 128),
    extends_booleans: false,
    extends_words: false,
    most_parts: u32::MAX,
    has_half_vectors: false,
    unwraps_single_lanes: false,
    marks_promoted: false,
    by_reference: None,
    arguments: PerBank {
        integer: &[RDI, RSI, RDX, RCX, R8, R9],
        vector: &[xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)],
    },
    assign,
    packs_stack: false,
    popped_bytes: None,
    // C uses two of each. The further ones are LLVM's, for structures that are returned as values.
    results: PerBank { integer: &[RAX, RDX, RCX], vector: &[xmm(0), xmm(1), xmm(2), xmm(3)] },
    results_in_memory: &[],
    float_stack: Some(FloatStack { ty: Type::F80, capacity: 2 }),
    returns_struct_pointer: true,
    allows_variadic: true,
    vector_count: Some(RAX),
    va_list: &VaList { bytes: 24, stack_field: NEXT_ON_STACK, start: va_start, next: va_next },
    preserved: RegisterSet::of(&[RBX, RBP, R12, R13, R14, R15]),
    preserved_vector_bytes: 0,
    allows_lazy_binding: true,
    callee: R11,
    scratch: R10,
};

fn assign(convention: &Convention, mut parts: &[Param], named: Option<u32>) -> Assignment {
    let mut assignment = Assignment::default();
    // Most calls have nothing else, so this is worth a loop of its own.
    while let [Param { ty: Type::I32 | Type::I64 | Type::P0, abi }, rest @ ..] = parts
        && abi.passing == Passing::Direct
        && abi.group == Group::None
        && (assignment.registers.integer as usize) < convention.arguments.integer.len()
    {
        assignment.take_register(&convention.arguments, Bank::Integer);
        parts = rest;
    }
    while let [first, ..] = parts {
        let members = match first.abi.group {
            Group::Split(members) => members.into(),
            Group::Array(_) | Group::None => 1,
        };
        let (group, rest) = parts.split_at(members);
        // The save area has no room for wide vectors. LLVM keeps the named ones out of registers too.
        if named.is_some() && is_wide(first.ty) {
            assignment.take_stack_for(group, stack_align(*first));
        } else {
            assign_group(convention, group, &mut assignment);
        }
        parts = rest;
    }
    assignment
}

/// Whether `ty` takes more than an `xmm` register.
fn is_wide(ty: Type) -> bool {
    ty.bits() > SYSV.types.max_vector_bits()
}

/// Puts all members in registers, or all on the stack. Later arguments may still take the
/// registers that were too few.
#[inline]
pub(super) fn assign_group(convention: &Convention, group: &[Param], assignment: &mut Assignment) {
    let first = group[0];
    if let Passing::ByValue(size) = first.abi.passing {
        assignment.take_stack([size], first.abi.align);
    } else if first.ty != Type::F80 && assignment.has_room(&convention.arguments, group) {
        for member in group {
            assignment.take_register(&convention.arguments, Bank::of(member.ty));
        }
    } else {
        assignment.take_stack_for(group, stack_align(first));
    }
}

/// What lies in eight bytes of a struct, as the psABI calls it.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    None,
    Integer,
    Sse,
    /// The upper half of a vector register.
    SseUp,
    X87,
    X87Up,
    Memory,
}

impl Class {
    /// That of eight bytes in which both lie.
    fn merge(self, other: Class) -> Class {
        match (self, other) {
            _ if self == other => self,
            (Class::None, only) | (only, Class::None) => only,
            (Class::Memory, _) | (_, Class::Memory) => Class::Memory,
            (Class::Integer, _) | (_, Class::Integer) => Class::Integer,
            (Class::X87 | Class::X87Up, _) | (_, Class::X87 | Class::X87Up) => Class::Memory,
            _ => Class::Sse,
        }
    }

    /// Those of the first eight bytes of a `ty`, and of any further ones.
    fn of(ty: Type) -> [Class; 2] {
        match ty {
            Type::F80 => [Class::X87, Class::X87Up],
            // gcc has no register class for this vector, and clang follows it.
            _ if ty == Type::F64.vector(1) => [Class::Memory; 2],
            _ if ty.is_float() || ty.is_vector() && ty.bytes() > 4 => [Class::Sse, Class::SseUp],
            _ => [Class::Integer; 2],
        }
    }
}

/// Each eightbyte of a small struct goes by what lies in it.
pub(super) fn classify(layout: Layout) -> StructClass {
    let is_misaligned =
        |&(offset, ty): &(u32, Type)| !u64::from(offset).is_multiple_of(Align::natural(ty).bytes());
    if layout.size > 2 * WORD_BYTES || layout.leaves.iter().any(is_misaligned) {
        return StructClass::Stack;
    }
    let mut classes = [Class::None; 2];
    for &(offset, ty) in layout.leaves {
        let covered = classes[(offset / WORD_BYTES) as usize..].iter_mut();
        for (class, own) in
            covered.zip(Class::of(ty)).take(ty.bytes().div_ceil(WORD_BYTES) as usize)
        {
            *class = class.merge(own);
        }
    }
    let whole = match classes {
        [Class::X87, Class::X87Up] => Type::F80,
        [Class::Sse, Class::SseUp] if layout.leaves == [(0, Type::F128)] => Type::F128,
        [Class::Sse, Class::SseUp] => Type::I64.vector(2),
        [Class::Memory | Class::X87, _] | [_, Class::Memory | Class::X87Up] => {
            return StructClass::Stack;
        }
        _ => {
            let starts = (0..layout.size).step_by(WORD_BYTES as usize);
            let piece = |(start, class)| (start, eightbyte(class, layout.size - start));
            return StructClass::Separate(starts.zip(classes).map(piece).collect());
        }
    };
    StructClass::Separate(vec![(0, whole)])
}

/// The type that eight bytes travel as, if the struct ends `left` bytes after their start.
fn eightbyte(class: Class, left: u32) -> Type {
    match (class, left <= 4) {
        (Class::Integer, true) => Type::I32,
        (Class::Integer, false) => Type::I64,
        (_, true) => Type::F32,
        (_, false) => Type::F64,
    }
}

/// The fields of a `va_list`: for each bank, the offset of its next argument in the save area; the
/// next argument on the stack; and the save area.
const NEXT_SAVED: PerBank<i32> = PerBank { integer: 0, vector: 4 };
const NEXT_ON_STACK: i32 = 8;
const SAVE_AREA: i32 = 16;
/// Where each bank's registers start and end in the save area.
const SAVED_START: PerBank<u32> = PerBank { integer: 0, vector: 48 };
const SAVED_END: PerBank<u32> = PerBank { integer: 48, vector: 176 };

fn va_start(convention: &Convention, named: &Assignment) -> VaStart {
    let mut start = VaStart::with_save_area(convention, named);
    for bank in Bank::ALL {
        let next = SAVED_START[bank] + named.registers[bank] * saved_type(bank).bytes();
        start.fields.push((NEXT_SAVED[bank], VaField::Int32(next as i32)));
    }
    start
        .fields
        .push((NEXT_ON_STACK, VaField::Address(VaPlace::Incoming(named.stack_bytes as i32))));
    start.fields.push((SAVE_AREA, VaField::Address(VaPlace::SaveArea(0))));
    start
}

/// Works out both places where the argument may lie, and chooses between them without a branch.
fn va_next(builder: &mut Builder, list: Reg, ty: Type) -> Reg {
    let pointer = Mem::new(Type::P0, Align::natural(Type::P0));
    let integer = Mem::new(Type::I32, Align::natural(Type::I32));

    let stack_field = builder.offset(list, NEXT_ON_STACK.into());
    let stack = builder.load(stack_field, pointer);
    let mut address =
        if ty.bytes() > WORD_BYTES { align_address(builder, stack, part_align(ty)) } else { stack };
    let mut next_on_stack = builder.offset(address, ty.bytes().next_multiple_of(WORD_BYTES).into());
    if ty != Type::F80 && !is_wide(ty) {
        let bank = Bank::of(ty);
        let size = ty.bytes().next_multiple_of(saved_type(bank).bytes());
        let offset_field = builder.offset(list, NEXT_SAVED[bank].into());
        let area_field = builder.offset(list, SAVE_AREA.into());
        let offset = builder.load(offset_field, integer);
        let last = SAVED_END[bank] - size;
        let is_saved = builder.icmp_constant(IntPredicate::Ule, offset, last.into());
        let further = builder.op_constant(Opcode::Add, offset, size.into());
        let next_offset = builder.select(is_saved, further, offset);
        builder.store(next_offset, offset_field, integer);

        let area = builder.load(area_field, pointer);
        let offset = builder.cast(Opcode::Zext, Type::I64, offset);
        let in_area = builder.ptr_add(area, offset);
        address = builder.select(is_saved, in_area, address);
        next_on_stack = builder.select(is_saved, stack, next_on_stack);
    }
    builder.store(next_on_stack, stack_field, pointer);
    address
}
