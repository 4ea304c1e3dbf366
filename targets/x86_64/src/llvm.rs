//! LLVM's names for this target's features and registers.

use legato_mir::llvm::{LlvmTarget, NamedRegister, PhysicalRegister};
use legato_mir::{Attribute, Attributes};

pub static LLVM: LlvmTarget = LlvmTarget {
    triple: "x86_64-unknown-linux-gnu",
    intrinsic_prefix: "x86.",
    registers: legato_abi::x86_64::LINUX.c.types,
    caller_frame_offset: 0,
    return_address_offset: 8,
    frame_base: None,
    mcount_takes_return_address: false,
    orders_quietly: true,
    cache_flusher: None,
    needs_math_in_double: false,
    has_far_data: true,
    float_constraint: "x",
    restriction,
    cpu_features,
    named_register,
    physical_register,
    returns: &["RET", "RET64", "RETQ"],
};

/// The same on Windows, where `setjmp` needs the address by which `longjmp` will know the frame.
pub static LLVM_ON_WINDOWS: LlvmTarget =
    LlvmTarget { frame_base: Some("legato.frame.base"), ..LLVM };

pub static LLVM_WITH_MSVC: LlvmTarget =
    LlvmTarget { needs_math_in_double: true, ..LLVM_ON_WINDOWS };

/// The processors that LLVM has names for, by the features that matter most: those of the levels, and
/// the width of vectors.
#[rustfmt::skip]
const PROCESSORS: [(&str, &[&str]); 6] = [
    ("", &[
        "x86-64", "generic", "amdfam10", "athlon-fx", "athlon64", "athlon64-sse3", "atom", "barcelona",
        "bonnell", "btver1", "core2", "k8", "k8-sse3", "nocona", "opteron", "opteron-sse3", "penryn",
    ]),
    ("+sse4.2,+popcnt,+cx16", &[
        "x86-64-v2", "corei7", "goldmont", "goldmont-plus", "nehalem", "silvermont", "slm", "tremont",
        "westmere",
    ]),
    ("+avx,+popcnt,+cx16", &[
        "bdver1", "bdver2", "bdver3", "btver2", "core-avx-i", "corei7-avx", "ivybridge", "sandybridge",
    ]),
    ("+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+movbe,+popcnt,+cx16", &[
        "x86-64-v3", "alderlake", "arrowlake", "arrowlake-s", "bdver4", "broadwell", "clearwaterforest",
        "core-avx2", "gracemont", "grandridge", "haswell", "lunarlake", "meteorlake", "pantherlake",
        "raptorlake", "sierraforest", "skylake", "wildcatlake", "znver1", "znver2", "znver3",
    ]),
    ("+avx512cd,+bmi,+bmi2,+lzcnt,+movbe,+popcnt,+cx16", &["knl", "knm"]),
    ("+avx512cd,+avx512vl,+avx512bw,+avx512dq,+bmi,+bmi2,+lzcnt,+movbe,+popcnt,+cx16", &[
        "x86-64-v4", "cannonlake", "cascadelake", "cooperlake", "diamondrapids", "emeraldrapids",
        "graniterapids", "graniterapids-d", "icelake-client", "icelake-server", "novalake", "rocketlake",
        "sapphirerapids", "skx", "skylake-avx512", "tigerlake", "znver4", "znver5",
    ]),
];

/// The names of the parts of each integer register, with those for arguments first.
const INTEGER_REGISTERS: [[&str; 4]; 9] = [
    ["rdi", "edi", "di", "dil"],
    ["rsi", "esi", "si", "sil"],
    ["rdx", "edx", "dx", "dl"],
    ["rcx", "ecx", "cx", "cl"],
    ["r8", "r8d", "r8w", "r8b"],
    ["r9", "r9d", "r9w", "r9b"],
    ["rax", "eax", "ax", "al"],
    ["rbx", "ebx", "bx", "bl"],
    ["r10", "r10d", "r10w", "r10b"],
];

fn restriction(feature: &str) -> Option<Attributes> {
    let mut attributes = Attributes::default();
    match feature {
        "-x87" => attributes.insert(Attribute::NoX87),
        "+soft-float" | "-sse" | "-sse2" => {
            attributes.insert(Attribute::NoImplicitFloat);
            attributes.insert(Attribute::NoVectorRegisters);
        }
        _ => return None,
    }
    Some(attributes)
}

fn cpu_features(name: &str) -> Option<&'static str> {
    PROCESSORS.iter().find(|(_, names)| names.contains(&name)).map(|&(features, _)| features)
}

fn named_register(name: &str) -> Option<NamedRegister> {
    match name {
        "rsp" | "sp" => Some(NamedRegister::StackPointer),
        "rbp" | "fp" => Some(NamedRegister::FramePointer),
        _ => None,
    }
}

fn physical_register(name: &str) -> Option<PhysicalRegister> {
    match INTEGER_REGISTERS.iter().position(|names| names.contains(&name)) {
        Some(rank) => Some(PhysicalRegister { is_vector: false, rank: rank as u32 }),
        None => PhysicalRegister::numbered(name, &["xmm", "ymm", "zmm"], 32, true),
    }
}
