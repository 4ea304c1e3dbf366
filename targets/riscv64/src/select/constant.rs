//! Numbers: made in a register if that takes few instructions, and else loaded.

use legato_isel::Register;
use legato_mir::Type;

use crate::Selector;
use crate::encode::steps;
use crate::inst::{Inst, Place};
use crate::op::Op;

/// A load takes two instructions, and the room of two more.
const MOST_STEPS: usize = 4;
/// The same for a float, which has to be moved to its register afterwards.
const MOST_FLOAT_STEPS: usize = 2;

/// The whole register that holds a constant. A flag has zeros above it, and all else its sign.
#[inline]
pub(super) fn in_register(ty: Type, value: i64) -> i64 {
    if ty == Type::I1 { value & 1 } else { value }
}

#[inline]
pub(crate) fn integer(selector: &mut Selector, to: Register, ty: Type, value: i64) {
    let value = in_register(ty, value);
    if i32::try_from(value).is_ok() || steps(value).len() <= MOST_STEPS {
        selector.emit(Inst::Constant { to, value });
    } else {
        let place = Place::Pooled(selector.pool(&value.to_le_bytes()));
        selector.emit(Inst::Load { op: Op::Ld, to, place });
    }
}

pub(crate) fn float(selector: &mut Selector, to: Register, bytes: &[u8]) {
    let (op, bits) = match *bytes {
        // A half has ones above it.
        [low, high] => (Op::FmvWX, i32::from_le_bytes([low, high, 0xff, 0xff]).into()),
        [a, b, c, d] => (Op::FmvWX, i32::from_le_bytes([a, b, c, d]).into()),
        _ => (Op::FmvDX, i64::from_le_bytes(bytes.try_into().expect("no register holds more"))),
    };
    if steps(bits).len() <= MOST_FLOAT_STEPS {
        selector.emit(Inst::FloatConstant { op, to, bits });
    } else {
        let place = Place::Pooled(selector.pool(bytes));
        selector.emit(Inst::Load { op: Op::Fld, to, place });
    }
}
