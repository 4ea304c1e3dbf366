//! LLVM's names for this target's features and registers.

use legato_mir::llvm::{LlvmTarget, NamedRegister};
use legato_mir::machine::Bank;
use legato_mir::{Assembly, Attributes, Dialect};

use crate::registers::{self, FP, GP, SP, TP};

pub static LLVM: LlvmTarget = LlvmTarget {
    triple: "riscv64-unknown-linux-gnu",
    intrinsic_prefix: "riscv.",
    registers: legato_abi::riscv64::LINUX.c.types,
    caller_frame_offset: -16,
    return_address_offset: -8,
    frame_base: None,
    mcount_takes_return_address: true,
    orders_quietly: false,
    cache_flusher: Some("__riscv_flush_icache"),
    needs_math_in_double: false,
    has_far_data: false,
    float_constraint: "f",
    restriction,
    cpu_features: |_| Some(""),
    named_register,
    // LLVM's MIR is not read for this target: its registers have the names of AArch64's.
    physical_register: |_| None,
    returns: &[],
};

fn restriction(feature: &str) -> Option<Attributes> {
    let number = feature.strip_prefix("+reserve-x")?.parse().ok()?;
    let mut attributes = Attributes::default();
    attributes.reserved = 1u32.checked_shl(number)?;
    Some(attributes)
}

fn named_register(name: &str) -> Option<NamedRegister> {
    let register = registers::named(name).filter(|it| it.bank() == Bank::Integer)?;
    let number = register.number();
    let assembly = |template, constraints: &str| Assembly {
        dialect: Dialect::Native,
        template,
        constraints: constraints.to_owned(),
    };
    Some(match register {
        SP => NamedRegister::StackPointer,
        FP => NamedRegister::FramePointer,
        _ => NamedRegister::General {
            number: (![GP, TP].contains(&register)).then_some(number),
            read: assembly(format!("mv $0, x{number}"), "=r"),
            write: assembly(format!("mv x{number}, $0"), "r"),
        },
    })
}
