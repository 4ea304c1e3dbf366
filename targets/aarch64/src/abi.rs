//! AAPCS64: the registers and variable arguments.

use legato_isel::{Bank, Convention, Register, RegisterSet, Registers, Selector, Target};
use legato_legalizer::types::{I32, I64, P0};
use legato_legalizer::{Editor, Platform};
use legato_mir::{Align, Imm, Inst, IntPredicate, Mem, Opcode, Reg};

use crate::Aarch64;
use crate::inst::{FP, SP, v, x};

/// `x18` belongs to the platform.
pub(crate) const REGISTERS: Registers = Registers {
    volatile: RegisterSet::range(Bank::Integer, 0, 15)
        .union(RegisterSet::range(Bank::Vector, 0, 7))
        .union(RegisterSet::range(Bank::Vector, 16, 31)),
    preserved: RegisterSet::range(Bank::Integer, 19, 28).union(RegisterSet::range(
        Bank::Vector,
        8,
        15,
    )),
    clobbered: RegisterSet::range(Bank::Integer, 0, 15).union(RegisterSet::range(
        Bank::Vector,
        0,
        31,
    )),
    reservable: RegisterSet::range(Bank::Integer, 18, 28),
    vector_bytes: 16,
    stack_pointer: SP,
    frame_pointer: FP,
};

const ARGUMENTS: [&[Register]; 2] = [
    &[x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)],
    &[v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)],
];

pub(crate) const CONVENTION: Convention = Convention {
    arguments: ARGUMENTS,
    results: ARGUMENTS,
    struct_return: Some(x(8)),
    vector_count: None,
    callee: x(9),
    exception: [x(0), x(1)],
    coprocessor: None,
    groups_arrays: true,
    aligns_pairs: true,
    backfills: false,
    list_stack_field: 0,
    platform: PLATFORM,
    classify: crate::structs::classify,
};

pub(crate) const PLATFORM: Platform = Platform {
    integer_results: ARGUMENTS[Bank::Integer as usize].len() as u32,
    vector_results: ARGUMENTS[Bank::Vector as usize].len() as u32,
    x87_results: None,
    returns_struct_pointer: false,
    extends_booleans: true,
    has_half_vectors: true,
    directed_roundings: [0x40_0000, 0x80_0000],
};

/// A `va_list` starts with the next argument on the stack. For each bank it then has the end of
/// the saved registers, and the offset from there of the next one: zero or more once all are taken.
const LIST_ENDS: [i32; 2] = [8, 16];
const LIST_OFFSETS: [i32; 2] = [24, 28];
const LIST_BYTES: i64 = 32;

pub(crate) fn va_start(s: &mut Selector<Aarch64>, list: Reg) {
    let (list, variadic) = (s.address(list), s.variadic());
    let store_address = |s: &mut Selector<Aarch64>, field, address| {
        let pointer = s.temporary(Bank::Integer);
        Aarch64::address(s, pointer, address);
        Aarch64::store(s, pointer, P0, list.plus(field));
    };
    store_address(s, 0, variadic.stack);
    let mut end = variadic.registers;
    for (index, bank) in Bank::ALL.into_iter().enumerate() {
        let (count, size) = (ARGUMENTS[index].len() as i32, bank.widest().bytes() as i32);
        end = end.plus(count * size);
        store_address(s, LIST_ENDS[index], end);
        let offset = s.temporary(Bank::Integer);
        Aarch64::integer(s, offset, I32, ((variadic.named[index] as i32 - count) * size).into());
        Aarch64::store(s, offset, I32, list.plus(LIST_OFFSETS[index]));
    }
}

/// Works out both places where the argument may be, and chooses without a branch.
pub(crate) fn va_arg(editor: &mut Editor, inst: Inst) {
    let ([list], [ty, _]) = (editor.operands(), editor.func.types(inst));
    let bank = Bank::of(ty);
    let on_stack = i64::from(ty.bytes().next_multiple_of(8));
    let in_registers = on_stack.max(bank.widest().bytes().into());
    let mem = |ty| Mem::new(ty, Align::ONE);
    let [end_field, offset_field] =
        [LIST_ENDS, LIST_OFFSETS].map(|fields| editor.offset(list, fields[bank as usize].into()));

    let (mut offset, mut stack) = (editor.load(offset_field, mem(I32)), editor.load(list, mem(P0)));
    let untouched = stack;
    if on_stack > 8 {
        let (beyond, mask) = (editor.offset(stack, 15), editor.constant(I64, -16));
        stack = editor.op(Opcode::PtrMask, &[beyond, mask]);
        offset = editor.op_constant(Opcode::Add, offset, 15);
        offset = editor.op_constant(Opcode::And, offset, -16);
    }
    let (end, distance) = (editor.load(end_field, mem(P0)), editor.sext(offset, I64));
    let saved = editor.ptr_add(end, distance);
    let next_offset = editor.op_constant(Opcode::Add, offset, in_registers);
    let (next_stack, exhausted) = (editor.offset(stack, on_stack), editor.constant(I32, 0));

    let fits = editor.icmp_constant(IntPredicate::Sle, next_offset, 0);
    let [address, next_offset, next_stack] =
        [[saved, stack], [next_offset, exhausted], [untouched, next_stack]]
            .map(|[yes, no]| editor.select(fits, yes, no));
    editor.store(next_offset, offset_field, mem(I32));
    editor.store(next_stack, list, mem(P0));
    let value = editor.load(address, mem(ty));
    editor.finish(&[value]);
}

pub(crate) fn va_copy(editor: &mut Editor, _: Inst) {
    let [to, from] = editor.operands();
    let length = editor.constant(I64, LIST_BYTES);
    editor.inst(Opcode::Memcpy, &[], &[to, from, length], Imm::None);
}
