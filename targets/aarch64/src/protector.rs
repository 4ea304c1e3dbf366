//! The stack protector's store and check, in the two scratch registers.

use legato_emit::{Label, Referent};
use legato_isel::{Base, Register};
use legato_mir::{Callee, Type, libcall};

use crate::encode::{
    Access, Arithmetic, Branch, Condition, Direction, Emitter, encode, load_from_got, put, transfer,
};
use crate::inst::{Inst, SCRATCH, SECOND_SCRATCH};

/// Loads the C library's secret into `to`.
fn load_secret(emitter: &mut Emitter, to: Register) {
    load_from_got(emitter, to, Referent::Library(libcall("__stack_chk_guard")));
    put(emitter, Access::new(Direction::Load, Type::I64).at_base().registers(to, [to]));
}

/// Stores or loads the frame's copy of the secret, in [`SECOND_SCRATCH`]. If that lies far away, its
/// address is made in [`SCRATCH`].
fn transfer_copy(emitter: &mut Emitter, direction: Direction) {
    transfer(emitter, Access::new(direction, Type::I64), SECOND_SCRATCH, Base::Protector.into());
}

/// Copies the secret into the frame.
pub(crate) fn store(emitter: &mut Emitter) {
    load_secret(emitter, SECOND_SCRATCH);
    transfer_copy(emitter, Direction::Store);
}

/// Compares the frame's copy with the secret. Gives the label that it branches to if they differ,
/// which [`fail`] must bind.
pub(crate) fn check(emitter: &mut Emitter) -> Label {
    let smashed = emitter.buffer.label();
    transfer_copy(emitter, Direction::Load);
    load_secret(emitter, SCRATCH);
    put(emitter, Arithmetic::Subs.on(Type::I64).registers(SCRATCH, [SCRATCH, SECOND_SCRATCH]));
    emitter.buffer.branch(Branch::If(Condition::Ne.branch()), smashed);
    smashed
}

/// Reports a smashed stack, with the frame still in place.
pub(crate) fn fail(emitter: &mut Emitter, smashed: Label) {
    emitter.buffer.bind(smashed);
    encode(emitter, &Inst::Call(Callee::Library(libcall("__stack_chk_fail")), SCRATCH));
}
