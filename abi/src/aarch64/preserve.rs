//! LLVM's `preserve_most`, `preserve_all` and `preserve_none`: AAPCS64 with more or fewer
//! callee-saved registers.

use legato_mir::machine::{Bank, Register, RegisterSet};
use legato_mir::{Param, Passing};

use super::aapcs64::{AAPCS64, assign_group, group_size};
use super::x;
use crate::assignment::{is_narrow, take_first_free};
use crate::{Assignment, Convention};

pub(super) const fn most(c: Convention) -> Convention {
    Convention {
        preserved: c.preserved.union(RegisterSet::range(Bank::Integer, 9, 15)),
        allows_lazy_binding: false,
        ..c
    }
}

pub(super) const fn all(c: Convention) -> Convention {
    let most = most(c);
    Convention {
        preserved: most.preserved.union(RegisterSet::range(Bank::Vector, 8, 31)),
        preserved_vector_bytes: 16,
        ..most
    }
}

pub(super) const NONE: Convention = Convention {
    marks_promoted: true,
    by_reference: Some(|part| matches!(part.abi.passing, Passing::ByValue(_))),
    assign: assign_none,
    allows_variadic: false,
    preserved: RegisterSet::EMPTY,
    allows_lazy_binding: false,
    callee: x(8),
    ..AAPCS64
};

/// The first ones survive calls of C functions.
#[rustfmt::skip]
const WORDS: &[Register] = &[
    x(20), x(21), x(22), x(23), x(24), x(25), x(26), x(27), x(28),
    x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7),
    x(10), x(11), x(12), x(13), x(14), x(9), x(15),
];

/// Narrow integers go in C's registers, as far as those are still free.
fn assign_none(convention: &Convention, mut parts: &[Param], _: Option<u32>) -> Assignment {
    let mut assignment = Assignment::default();
    let mut taken = RegisterSet::EMPTY;
    while let [first, ..] = *parts {
        let mut members = 1;
        if Bank::of(first.ty) == Bank::Vector {
            members = group_size(first);
            assign_group(&parts[..members], &mut assignment);
        } else {
            let candidates = if is_narrow(first) { convention.arguments.integer } else { WORDS };
            take_first_free(&mut assignment, &mut taken, candidates, first);
        }
        parts = &parts[members..];
    }
    assignment
}
