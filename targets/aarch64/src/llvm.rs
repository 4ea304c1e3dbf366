//! LLVM's names for this target's features and registers.

use legato_mir::llvm::{LlvmTarget, NamedRegister, PhysicalRegister};
use legato_mir::{Assembly, Attribute, Attributes, Dialect};

use crate::intrinsics::{READ_SYSTEM_REGISTER, WRITE_SYSTEM_REGISTER, system_register};

pub static LLVM: LlvmTarget = LlvmTarget {
    triple: "aarch64-unknown-linux-gnu",
    intrinsic_prefix: "aarch64.",
    registers: legato_abi::aarch64::LINUX.c.types,
    caller_frame_offset: 0,
    return_address_offset: 8,
    frame_base: None,
    mcount_takes_return_address: true,
    orders_quietly: true,
    cache_flusher: None,
    needs_math_in_double: false,
    has_far_data: false,
    float_constraint: "w",
    restriction,
    cpu_features: |_| Some(""),
    named_register,
    physical_register,
    returns: &["RET", "RET_ReallyLR"],
};

const REGISTERS_IN_BANK: u32 = 32;

fn restriction(feature: &str) -> Option<Attributes> {
    let mut attributes = Attributes::default();
    match feature {
        "+soft-float" | "-fp-armv8" | "-neon" => {
            attributes.insert(Attribute::NoImplicitFloat);
            attributes.insert(Attribute::NoVectorRegisters);
        }
        // The link register is never allocated.
        "+reserve-lr-for-ra" => {}
        _ => {
            let number = feature.strip_prefix("+reserve-x")?.parse().ok()?;
            attributes.reserved = 1u32.checked_shl(number)?;
        }
    }
    Some(attributes)
}

fn named_register(name: &str) -> Option<NamedRegister> {
    match name {
        "sp" => Some(NamedRegister::StackPointer),
        "fp" | "x29" => Some(NamedRegister::FramePointer),
        _ if let Some(number) = system_register(name) => Some(NamedRegister::System {
            number,
            read: READ_SYSTEM_REGISTER,
            write: WRITE_SYSTEM_REGISTER,
        }),
        _ => {
            let number = name.strip_prefix(['x', 'w'])?.parse().ok()?;
            let assembly = |template, constraints: &str| Assembly {
                dialect: Dialect::Native,
                template,
                constraints: constraints.to_owned(),
            };
            Some(NamedRegister::General {
                number: Some(number),
                read: assembly(format!("mov $0, x{number}"), "=r"),
                write: assembly(format!("mov x{number}, $0"), "r"),
            })
        }
    }
}

fn physical_register(name: &str) -> Option<PhysicalRegister> {
    let vectors = ["b", "h", "s", "d", "q"];
    PhysicalRegister::numbered(name, &["w", "x"], REGISTERS_IN_BANK, false)
        .or_else(|| PhysicalRegister::numbered(name, &vectors, REGISTERS_IN_BANK, true))
}
