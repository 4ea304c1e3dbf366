//! LP64D with more or fewer callee-saved registers. Of these, LLVM has only `preserve_most` here.

use legato_mir::machine::{Bank, RegisterSet};

use super::lp64d::LP64D;
use super::x;
use crate::Convention;

/// A linker's stubs change `t1`, `t2` and `t3`. As in LLVM, no float register is saved.
pub(super) const MOST: Convention = Convention {
    preserved: (LP64D.preserved.in_bank(Bank::Integer).with(x(5)))
        .union(RegisterSet::range(Bank::Integer, 10, 17))
        .union(RegisterSet::range(Bank::Integer, 29, 31)),
    allows_lazy_binding: false,
    ..LP64D
};

pub(super) const ALL: Convention =
    Convention { preserved: MOST.preserved.union(RegisterSet::range(Bank::Vector, 0, 31)), ..MOST };

/// The frame pointer is kept all the same, since the caller may find its slots by it.
pub(super) const NONE: Convention =
    Convention { preserved: RegisterSet::of(&[x(8)]), allows_variadic: false, ..LP64D };
