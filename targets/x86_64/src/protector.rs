//! The stack protector's store and check. They use the convention's scratch register.

use legato_emit::{Field, Label, Referent, Route};
use legato_isel::{Address, Base, Register};
use legato_mir::machine::System;
use legato_mir::{Attribute, Callee, Type, libcall};

use crate::Emitter;
use crate::encode::{Branch, encode, put};
use crate::inst::Inst;
use crate::op::{Alu, Condition, Op, Size};
use crate::registers::RCX;

/// Loads the C library's secret, and gives the register that it is in.
fn load_secret(emitter: &mut Emitter) -> Register {
    const REX_W: u8 = 0x48;
    const REX_R: u8 = 0x04;
    const FS_PREFIX: u8 = 0x64;
    const MOV_LOAD: u8 = 0x8b;
    const MODRM_RIP_RELATIVE: u8 = 0b101;
    const MODRM_SIB: u8 = 0b100;
    const SIB_ABSOLUTE: u8 = 0x25;
    /// Where both glibc and musl keep the secret in the thread's control block.
    const SECRET_OFFSET: u8 = 0x28;

    let scratch = emitter.convention().scratch;
    let rex = if scratch.number() < 8 { REX_W } else { REX_W | REX_R };
    let destination = (scratch.number() & 7) << 3;
    let system = emitter.target.system;
    if system != System::Linux || emitter.frame.attributes.has(Attribute::GlobalGuard) {
        // mov scratch, [rip + field]
        emitter.buffer.put(&[rex, MOV_LOAD, destination | MODRM_RIP_RELATIVE, 0, 0, 0, 0]);
        let name = if system == System::Msvc { "__security_cookie" } else { "__stack_chk_guard" };
        let guard = Referent::Library(libcall(name));
        emitter.buffer.reloc(4, Field::Distance32.via(Route::Got), guard, -4);
        put(emitter, Op::load(Type::I64), &[scratch.into(), Address::from(scratch).into()]);
    } else {
        // mov scratch, fs:[SECRET_OFFSET]
        let modrm = destination | MODRM_SIB;
        emitter.buffer.put(&[
            FS_PREFIX,
            rex,
            MOV_LOAD,
            modrm,
            SIB_ABSOLUTE,
            SECRET_OFFSET,
            0,
            0,
            0,
        ]);
    }
    scratch
}

/// Copies the secret into the frame.
pub fn store(emitter: &mut Emitter) {
    let secret = load_secret(emitter);
    put(emitter, Op::store(Type::I64), &[Address::from(Base::Protector).into(), secret.into()]);
}

/// Compares the frame's copy with the secret. Gives the label that it branches to if they differ,
/// which [`fail`] must bind.
pub fn check(emitter: &mut Emitter) -> Label {
    let smashed = emitter.buffer.label();
    let secret = load_secret(emitter);
    let copy = Address::from(Base::Protector);
    put(emitter, Op::alu(Alu::Sub, Size::Qword), &[secret.into(), copy.into()]);
    emitter.buffer.branch(Branch::If(Condition::NotEqual), smashed);
    smashed
}

/// Reports a smashed stack, with the frame still in place.
pub fn fail(emitter: &mut Emitter, smashed: Label) {
    emitter.buffer.bind(smashed);
    let mut name = "__stack_chk_fail";
    if emitter.target.system == System::Msvc {
        // That compares its argument with the secret, and stops the program as they differ.
        name = "__security_check_cookie";
        put(emitter, Op::load(Type::I64), &[RCX.into(), Address::from(Base::Protector).into()]);
    }
    encode(emitter, &Inst::Call(Callee::Library(libcall(name)), emitter.convention().callee));
    // On Windows the callee owns the bottom of the frame, so nothing could go on after it.
    if emitter.target.system.is_windows() {
        put(emitter, iced_x86::Code::Ud2, &[]);
    }
}
