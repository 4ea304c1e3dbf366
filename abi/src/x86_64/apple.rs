//! Where C on macOS departs from System V: a vector of one 64-bit integer counts as that integer.

use legato_mir::Type;

use super::sysv;
use crate::{Layout, StructClass};

pub(super) fn carrier(ty: Type) -> Type {
    if ty == Type::I64.vector(1) { Type::I64 } else { ty }
}

pub(super) fn classify(layout: Layout) -> StructClass {
    let leaves: Vec<_> = layout.leaves.iter().map(|&(offset, ty)| (offset, carrier(ty))).collect();
    sysv::classify(Layout { leaves: &leaves, ..layout })
}
