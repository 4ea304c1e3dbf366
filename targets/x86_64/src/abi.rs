//! The System V convention: registers, and the list of a variadic function's unnamed arguments.

use legato_isel::{Bank, Convention, Register, RegisterSet, Registers};
use legato_legalizer::types::{F80, I32, I64, P0};
use legato_legalizer::{Editor, Platform};
use legato_mir::{Align, Imm, Inst, IntPredicate, Mem, Opcode, Type};

use crate::Selector;
use crate::op::{Op, Size};
use crate::select::{build, memory};

const fn integer(number: u8) -> Register {
    Register::physical(Bank::Integer, number)
}

const fn xmm(number: u8) -> Register {
    Register::physical(Bank::Vector, number)
}

pub const RAX: Register = integer(0);
pub const RCX: Register = integer(1);
pub const RDX: Register = integer(2);
pub const RBX: Register = integer(3);
pub const RSP: Register = integer(4);
pub const RBP: Register = integer(5);
pub const RSI: Register = integer(6);
const RDI: Register = integer(7);
const R8: Register = integer(8);
const R9: Register = integer(9);
pub const R10: Register = integer(10);
pub const R11: Register = integer(11);

const VOLATILE: RegisterSet = RegisterSet::of(&[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11])
    .union(RegisterSet::range(Bank::Vector, 0, 15));

pub const REGISTERS: Registers = Registers {
    volatile: VOLATILE,
    preserved: RegisterSet::of(&[RBX, RBP]).union(RegisterSet::range(Bank::Integer, 12, 15)),
    clobbered: VOLATILE,
    reservable: RegisterSet::range(Bank::Integer, 12, 15),
    vector_bytes: 16,
    stack_pointer: RSP,
    frame_pointer: RBP,
};

const RESULTS: [&[Register]; 2] = [&[RAX, RDX, RCX], &[xmm(0), xmm(1), xmm(2), xmm(3)]];

pub const CONVENTION: Convention = Convention {
    arguments: [
        &[RDI, RSI, RDX, RCX, R8, R9],
        &[xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)],
    ],
    results: RESULTS,
    struct_return: None,
    vector_count: Some(RAX),
    callee: R11,
    exception: [RAX, RDX],
    coprocessor: Some(F80),
    groups_arrays: false,
    aligns_pairs: false,
    backfills: true,
    list_stack_field: NEXT_ON_STACK,
    platform: PLATFORM,
    classify: crate::structs::classify,
};

pub const PLATFORM: Platform = Platform {
    integer_results: RESULTS[Bank::Integer as usize].len() as u32,
    vector_results: RESULTS[Bank::Vector as usize].len() as u32,
    x87_results: Some(2),
    returns_struct_pointer: true,
    extends_booleans: false,
    has_half_vectors: false,
    directed_roundings: [0x800, 0x400],
};

/// The fields of a `va_list`: for each bank, the offset of its next argument among the saved
/// registers; the next argument on the stack; and the saved registers.
const NEXT_SAVED: [i32; 2] = [0, 4];
const NEXT_ON_STACK: i32 = 8;
const SAVED: i32 = 16;
const LIST_BYTES: i64 = 24;
/// Where each bank's saved registers start, and where the last ends.
const SAVED_BOUNDS: [u32; 3] = [0, 48, 176];

pub fn va_start(s: &mut Selector, inst: Inst) {
    let ([list], variadic) = (s.func.regs(inst), s.variadic());
    let list = memory::place(s, list);
    for bank in Bank::ALL {
        let index = bank as usize;
        let next = SAVED_BOUNDS[index] + variadic.named[index] * bank.widest().bytes();
        build::effect(s, Op::constant(Size::Dword, next as i32), list.plus(NEXT_SAVED[index]));
    }
    for (field, address) in [(NEXT_ON_STACK, variadic.stack), (SAVED, variadic.registers)] {
        let pointer = build::sum(s, Size::Qword, address.into());
        memory::store_to(s, pointer, P0, list.plus(field));
    }
}

fn word_aligned(ty: Type) -> Mem {
    Mem::new(ty, Align::natural(ty).min(Align::natural(I64)))
}

pub fn va_copy(editor: &mut Editor, _: Inst) {
    let [to, from] = editor.operands();
    let length = editor.constant(I64, LIST_BYTES);
    editor.inst(Opcode::Memcpy, &[], &[to, from, length], Imm::None);
}

/// Works out both places where the argument may lie, and chooses between them without a branch.
pub fn va_arg(editor: &mut Editor, inst: Inst) {
    let ([list], [ty, _]) = (editor.operands(), editor.func.types(inst));
    let stack_field = editor.offset(list, NEXT_ON_STACK.into());
    let stack = editor.load(stack_field, word_aligned(P0));
    let mut address = stack;
    if ty.bytes() > 8 {
        let (beyond, mask) = (editor.offset(stack, 15), editor.constant(I64, -16));
        address = editor.op(Opcode::PtrMask, &[beyond, mask]);
    }
    let mut next_on_stack = editor.offset(address, ty.bytes().next_multiple_of(8).into());
    if ty != F80 {
        let bank = Bank::of(ty);
        let size = ty.bytes().next_multiple_of(bank.widest().bytes());
        let [offset_field, saved_field] =
            [NEXT_SAVED[bank as usize], SAVED].map(|field| editor.offset(list, field.into()));
        let offset = editor.load(offset_field, word_aligned(I32));
        let last = SAVED_BOUNDS[bank as usize + 1] - size;
        let is_saved = editor.icmp_constant(IntPredicate::Ule, offset, last.into());
        let further = editor.op_constant(Opcode::Add, offset, size.into());
        let next_offset = editor.select(is_saved, further, offset);
        editor.store(next_offset, offset_field, word_aligned(I32));
        let (saved, offset) =
            (editor.load(saved_field, word_aligned(P0)), editor.zext(offset, I64));
        let in_saved = editor.ptr_add(saved, offset);
        address = editor.select(is_saved, in_saved, address);
        next_on_stack = editor.select(is_saved, stack, next_on_stack);
    }
    editor.store(next_on_stack, stack_field, word_aligned(P0));
    let value = editor.load(address, word_aligned(ty));
    editor.finish(&[value]);
}
