//! LLVM's names for this target's features and registers.

use legato_mir::llvm::{LlvmTarget, NamedRegister, PhysicalRegister};
use legato_mir::{Attribute, Attributes};

pub static LLVM: LlvmTarget = LlvmTarget {
    triple: "x86_64-unknown-linux-gnu",
    intrinsic_prefix: "x86.",
    registers: legato_abi::x86_64::LINUX.c.types,
    caller_frame_offset: 0,
    return_address_offset: 8,
    mcount_takes_return_address: false,
    float_constraint: "x",
    restriction,
    wide_vector_warning,
    named_register,
    physical_register,
    returns: &["RET", "RET64", "RETQ"],
};

#[rustfmt::skip]
const CPUS_WITHOUT_AVX: [&str; 23] = [
    "x86-64", "x86-64-v2", "generic", "amdfam10", "athlon-fx", "athlon64", "atom", "barcelona",
    "bonnell", "btver1", "core2", "corei7", "goldmont", "goldmont-plus", "k8", "nehalem", "nocona",
    "opteron", "penryn", "silvermont", "slm", "tremont", "westmere",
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

fn wide_vector_warning(cpu: Option<&str>, features: &str) -> Option<&'static str> {
    // rustc names a processor, but not its features.
    let is_implied = cpu.is_some_and(|cpu| {
        !CPUS_WITHOUT_AVX.contains(&cpu.trim_end_matches("-sse3"))
            && !features.split(',').any(|feature| feature == "-avx")
    });
    let has_avx = is_implied || features.contains("+avx");
    has_avx.then_some(
        "legato does not pass a vector of over 128 bits in one AVX register, so it must compile \
         both the caller and the callee",
    )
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
