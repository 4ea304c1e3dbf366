//! The stack protector's store and check. `r10` is free at both ends of a function.

use legato_emit::{Field, Label, Referent, Route};
use legato_isel::{Address, Base};
use legato_mir::{Attribute, Callee, Type, libcall};

use crate::Emitter;
use crate::abi::R10;
use crate::encode::{Branch, encode, put};
use crate::inst::Inst;
use crate::op::{Alu, Condition, Op, Size};

fn load_secret(e: &mut Emitter) {
    if e.frame.attributes.has(Attribute::GlobalGuard) {
        // mov r10, [rip + field]
        e.buffer.put(&[0x4c, 0x8b, 0x15, 0, 0, 0, 0]);
        let guard = Referent::Library(libcall("__stack_chk_guard"));
        e.buffer.reloc(4, Field::Distance32.via(Route::Got), guard, -4);
        put(e, Op::load(Type::I64), &[R10.into(), Address::from(R10).into()]);
    } else {
        // mov r10, fs:[0x28], where both glibc and musl keep it
        e.buffer.put(&[0x64, 0x4c, 0x8b, 0x14, 0x25, 0x28, 0, 0, 0]);
    }
}

pub fn store(e: &mut Emitter) {
    load_secret(e);
    put(e, Op::store(Type::I64), &[Address::from(Base::Protector).into(), R10.into()]);
}

/// Gives the label that [`fail`] must bind.
pub fn check(e: &mut Emitter) -> Label {
    let smashed = e.buffer.label();
    load_secret(e);
    put(e, Op::alu(Alu::Sub, Size::Qword), &[R10.into(), Address::from(Base::Protector).into()]);
    e.buffer.branch(Branch::If(Condition::NotEqual), smashed);
    smashed
}

/// The frame is still in place.
pub fn fail(e: &mut Emitter, smashed: Label) {
    e.buffer.bind(smashed);
    encode(e, &Inst::Call(Callee::Library(libcall("__stack_chk_fail"))));
}
