//! The stack protector's store and check, in the two scratch registers.

use legato_emit::{Label, Referent};
use legato_isel::{Base, Register};
use legato_mir::{Callee, libcall};

use crate::Emitter;
use crate::encode::{Branch, call, encode, load_from_got, put};
use crate::inst::{Inst, Place, Test};
use crate::op::Op;
use crate::registers::{RA, SCRATCH, SECOND_SCRATCH};

/// Loads the C library's secret into `to`.
fn load_secret(emitter: &mut Emitter, to: Register) {
    load_from_got(emitter, to, Referent::Library(libcall("__stack_chk_guard")));
    put(emitter, Op::Ld.unary(to, to));
}

/// Copies the secret into the frame. If that place is far, its address is made in [`SCRATCH`].
pub(crate) fn store(emitter: &mut Emitter) {
    let place = Place::Offset(Base::Protector.into());
    load_secret(emitter, SECOND_SCRATCH);
    encode(emitter, &Inst::Store { op: Op::Sd, from: SECOND_SCRATCH, place });
}

/// Compares the frame's copy with the secret. Gives the label that it branches to if they differ,
/// which [`fail`] must bind.
pub(crate) fn check(emitter: &mut Emitter) -> Label {
    let smashed = emitter.buffer.label();
    let place = Place::Offset(Base::Protector.into());
    encode(emitter, &Inst::Load { op: Op::Ld, to: SECOND_SCRATCH, place });
    load_secret(emitter, SCRATCH);
    let differs = Test { op: Op::Bne, left: SCRATCH, right: SECOND_SCRATCH };
    emitter.buffer.branch(Branch::If(differs), smashed);
    smashed
}

/// Reports a smashed stack, with the frame still in place.
pub(crate) fn fail(emitter: &mut Emitter, smashed: Label) {
    emitter.buffer.bind(smashed);
    call(emitter, Callee::Library(libcall("__stack_chk_fail")), SCRATCH, RA);
}
