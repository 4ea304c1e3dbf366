//! LLVM's `preserve_most`, `preserve_all`, `preserve_none` and `cxx_fast_tls`: System V with more or
//! fewer callee-saved registers.

use legato_mir::machine::{Bank, Register, RegisterSet};
use legato_mir::{Param, Passing};

use super::sysv::{SYSV, assign_group};
use super::{R8, R9, R10, R11, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI};
use crate::assignment::{is_narrow, take_first_free};
use crate::{Assignment, Convention};

pub(super) const MOST: Convention = Convention {
    preserved: SYSV.preserved.union(RegisterSet::of(&[RAX, RCX, RDX, RSI, RDI, R8, R9, R10])),
    // `rax` is preserved, as it holds no result.
    returns_struct_pointer: false,
    allows_lazy_binding: false,
    ..SYSV
};

pub(super) const ALL: Convention = Convention {
    preserved: MOST.preserved.union(RegisterSet::range(Bank::Vector, 0, 15)),
    preserved_vector_bytes: 16,
    ..MOST
};

pub(super) const ALL_WITH_AVX: Convention = Convention { preserved_vector_bytes: 32, ..ALL };

pub(super) const FAST_TLS: Convention = Convention {
    preserved: SYSV.preserved.union(RegisterSet::of(&[RCX, RDX, RSI, R8, R9, R10, R11])),
    allows_variadic: false,
    allows_lazy_binding: false,
    ..SYSV
};

pub(super) const NONE: Convention = Convention {
    marks_promoted: true,
    by_reference: Some(|part| matches!(part.abi.passing, Passing::ByValue(_))),
    assign: assign_none,
    allows_variadic: false,
    preserved: RegisterSet::of(&[RBP]),
    allows_lazy_binding: false,
    callee: R10,
    scratch: RBX,
    ..SYSV
};

/// The first ones survive calls of C functions.
const WORDS: &[Register] = &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX];

/// Narrow integers go in C's registers, as far as those are still free.
fn assign_none(convention: &Convention, parts: &[Param], _: Option<u32>) -> Assignment {
    let mut assignment = Assignment::default();
    let mut taken = RegisterSet::EMPTY;
    for &part in parts {
        if Bank::of(part.ty) == Bank::Vector {
            assign_group(convention, &[part], &mut assignment);
        } else {
            let candidates = if is_narrow(part) { convention.arguments.integer } else { WORDS };
            take_first_free(&mut assignment, &mut taken, candidates, part);
        }
    }
    assignment
}
