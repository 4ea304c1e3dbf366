//! The stack protector's store and check, in the two scratch registers.

use legato_emit::{Label, Referent};
use legato_isel::{Base, Register};
use legato_mir::{Callee, Type, libcall};

use crate::encode::{
    Access, Arithmetic, Branch, Condition, Direction, Emitter, encode, load_from_got, put, transfer,
};
use crate::inst::{Inst, SCRATCH, SECOND_SCRATCH};

fn load_secret(e: &mut Emitter, to: Register) {
    load_from_got(e, to, Referent::Library(libcall("__stack_chk_guard")));
    put(e, Access::new(Direction::Load, Type::I64).at_base().registers(to, [to]));
}

/// A far slot's address is made in [`SCRATCH`].
fn transfer_copy(e: &mut Emitter, direction: Direction) {
    transfer(e, Access::new(direction, Type::I64), SECOND_SCRATCH, Base::Protector.into());
}

pub(crate) fn store(e: &mut Emitter) {
    load_secret(e, SECOND_SCRATCH);
    transfer_copy(e, Direction::Store);
}

/// Gives the label that [`fail`] must bind.
pub(crate) fn check(e: &mut Emitter) -> Label {
    let smashed = e.buffer.label();
    transfer_copy(e, Direction::Load);
    load_secret(e, SCRATCH);
    put(e, Arithmetic::Subs.on(Type::I64).registers(SCRATCH, [SCRATCH, SECOND_SCRATCH]));
    e.buffer.branch(Branch::If(Condition::Ne.branch()), smashed);
    smashed
}

/// The frame is still in place.
pub(crate) fn fail(e: &mut Emitter, smashed: Label) {
    e.buffer.bind(smashed);
    encode(e, &Inst::Call(Callee::Library(libcall("__stack_chk_fail")), SCRATCH));
}
