//! The intrinsics that are a few instructions of inline assembly.

use legato_isel::RegisterSet;

use crate::assembly::register_name;
use crate::registers::{RAX, RBP, REGISTERS};

/// Intrinsics that take nothing, one vector, two, or two and a constant. The last parts of each name
/// spell its mnemonic.
const PLAIN: &[&str] =
    &["sse2.pause", "sse.sfence", "sse2.lfence", "sse2.mfence", "avx.vzeroupper"];
#[rustfmt::skip]
const UNARY: &[&str] = &[
    "sse.rcp.ps", "sse.rsqrt.ps", "sse2.cvtps2dq", "sse2.cvttps2dq", "sse2.cvtpd2dq",
    "sse2.cvttpd2dq", "sse2.cvtpd2ps", "aesni.aesimc",
];
#[rustfmt::skip]
const BINARY: &[&str] = &[
    "sse.min.ps", "sse.max.ps", "sse.min.ss", "sse.max.ss", "sse2.min.pd", "sse2.max.pd",
    "sse2.min.sd", "sse2.max.sd", "sse2.pavg.b", "sse2.pavg.w", "sse2.pmadd.wd", "sse2.pmulh.w",
    "sse2.pmulhu.w", "sse2.psad.bw", "sse2.packsswb.128", "sse2.packssdw.128", "sse2.packuswb.128",
    "sse2.psll.w", "sse2.psll.d", "sse2.psll.q", "sse2.psrl.w", "sse2.psrl.d", "sse2.psrl.q",
    "sse2.psra.w", "sse2.psra.d", "sse3.hadd.ps", "sse3.hadd.pd", "ssse3.pshuf.b.128",
    "ssse3.pmadd.ub.sw.128", "ssse3.pmul.hr.sw.128", "sse41.packusdw", "aesni.aesenc",
    "aesni.aesenclast", "aesni.aesdec", "aesni.aesdeclast",
];
const WITH_MODE: &[&str] = &["sse.cmp.ps", "sse.cmp.ss", "sse2.cmp.pd", "sse2.cmp.sd"];
const SHIFTS: &[&str] =
    &["pslli.w", "pslli.d", "pslli.q", "psrli.w", "psrli.d", "psrli.q", "psrai.w", "psrai.d"];
#[rustfmt::skip]
const TO_INTEGER: &[&str] = &[
    "sse.cvtss2si", "sse.cvtss2si64", "sse.cvttss2si", "sse.cvttss2si64", "sse2.cvtsd2si",
    "sse2.cvtsd2si64", "sse2.cvttsd2si", "sse2.cvttsd2si64", "sse.movmsk.ps", "sse2.movmsk.pd",
    "sse2.pmovmskb.128",
];

/// Makes one word of the halves in `edx` and `eax`.
const JOIN: &str = "shl $$32, %rdx; or %rdx, %rax";

/// The buffer of `__builtin_setjmp` holds the frame pointer, an address and the stack pointer.
fn machine_state(name: &str) -> Option<[String; 2]> {
    let (template, constraints) = match name {
        "readcyclecounter" => return intrinsic("x86.rdtsc"),
        "thread.pointer" | "thread.pointer.p0" => ("mov %fs:0, $0", "=r"),
        // The stack pointer steps over the red zone, and the constant has two bits for each mode.
        "get.rounding" => (
            "add $$-128, %rsp; push %rcx; fnstcw (%rsp); pop %rcx; sub $$-128, %rsp
            shr $$9, %ecx; and $$6, %ecx; mov $$0x2d, $0; shr %cl, $0; and $$3, $0",
            "=r,~{cx}",
        ),
        "eh.sjlj.longjmp" => ("mov ($0), %rbp; mov 16($0), %rsp; jmp *8($0)", "r"),
        "eh.sjlj.setjmp" => {
            let template =
                "lea 1f(%rip), %rcx; mov %rcx, 8($1); xor $0, $0; jmp 2f; 1: mov $$1, $0; 2:";
            let others = REGISTERS.allocatable - RegisterSet::of(&[RAX, RBP]);
            let clobbers =
                others.iter().map(|other| format!(",~{{{}}}", register_name(other.into(), 8)));
            return Some([
                template.into(),
                "={ax},{ax}".to_owned() + &clobbers.collect::<String>(),
            ]);
        }
        _ => return None,
    };
    Some([template, constraints].map(str::to_owned))
}

pub fn intrinsic(name: &str) -> Option<[String; 2]> {
    let Some(name) = name.strip_prefix("x86.") else { return machine_state(name) };
    let stem = name.split_once('.').map_or(name, |(_, stem)| stem);
    let mnemonic = stem.trim_end_matches(".128").trim_end_matches("64").replace('.', "");
    let (template, constraints) = match name {
        "xgetbv" => (format!("xgetbv\n{JOIN}"), "={ax},{cx},~{dx}"),
        "rdtsc" => (format!("rdtsc\n{JOIN}"), "={ax},~{dx}"),
        "addcarry.32" | "addcarry.64" => ("neg $0; adc $4, $1; setc $0".into(), "=r,=r,0,1,r"),
        "subborrow.32" | "subborrow.64" => ("neg $0; sbb $4, $1; setc $0".into(), "=r,=r,0,1,r"),
        "pclmulqdq" => ("pclmulqdq $3, $2, $0".into(), "=x,0,x,i"),
        "sse.ldmxcsr" | "sse.stmxcsr" | "sse2.clflush" => (format!("{mnemonic} $0"), "*m"),
        "sse42.crc32.32.8" | "sse42.crc32.32.16" | "sse42.crc32.32.32" | "sse42.crc32.64.64" => {
            ("crc32 $2, $0".into(), "=r,0,r")
        }
        _ if PLAIN.contains(&name) => (mnemonic, ""),
        _ if UNARY.contains(&name) => (format!("{mnemonic} $1, $0"), "=x,x"),
        _ if BINARY.contains(&name) => (format!("{mnemonic} $2, $0"), "=x,0,x"),
        _ if WITH_MODE.contains(&name) => (format!("{mnemonic} $3, $2, $0"), "=x,0,x,i"),
        _ if TO_INTEGER.contains(&name) => (format!("{mnemonic} $1, $0"), "=r,x"),
        _ if name.starts_with("sse2.") && SHIFTS.contains(&stem) => (
            format!("movd $2, %xmm15\n{} %xmm15, $0", mnemonic.replace('i', "")),
            "=x,0,r,~{xmm15}",
        ),
        _ => return None,
    };
    Some([template, constraints.to_owned()])
}
