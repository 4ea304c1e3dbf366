//! The stack protector's store and check. They use the convention's scratch register.

use legato_emit::{Field, Label, Referent, Route};
use legato_isel::{Address, Base, Register};
use legato_mir::{Attribute, Callee, Type, libcall};

use crate::Emitter;
use crate::encode::{Branch, encode, put};
use crate::inst::Inst;
use crate::op::{Alu, Condition, Op, Size};

/// Gives the register that it is in.
fn load_secret(e: &mut Emitter) -> Register {
    let scratch = e.convention().scratch;
    let rex = 0x48 | (scratch.number() >> 3) << 2;
    let destination = (scratch.number() & 7) << 3;
    if e.frame.attributes.has(Attribute::GlobalGuard) {
        // mov scratch, [rip + field]
        e.buffer.put(&[rex, 0x8b, destination | 5, 0, 0, 0, 0]);
        let guard = Referent::Library(libcall("__stack_chk_guard"));
        e.buffer.reloc(4, Field::Distance32.via(Route::Got), guard, -4);
        put(e, Op::load(Type::I64), &[scratch.into(), Address::from(scratch).into()]);
    } else {
        // mov scratch, fs:[0x28], where both glibc and musl keep it
        e.buffer.put(&[0x64, rex, 0x8b, destination | 4, 0x25, 0x28, 0, 0, 0]);
    }
    scratch
}

pub fn store(e: &mut Emitter) {
    let secret = load_secret(e);
    put(e, Op::store(Type::I64), &[Address::from(Base::Protector).into(), secret.into()]);
}

/// Gives the label that [`fail`] must bind.
pub fn check(e: &mut Emitter) -> Label {
    let smashed = e.buffer.label();
    let secret = load_secret(e);
    put(e, Op::alu(Alu::Sub, Size::Qword), &[secret.into(), Address::from(Base::Protector).into()]);
    e.buffer.branch(Branch::If(Condition::NotEqual), smashed);
    smashed
}

/// The frame is still in place.
pub fn fail(e: &mut Emitter, smashed: Label) {
    e.buffer.bind(smashed);
    encode(e, &Inst::Call(Callee::Library(libcall("__stack_chk_fail")), e.convention().callee));
}
