//! The table of target operations. `select/target_op.rs` has the instructions of each [`Encoding`].

use std::sync::LazyLock;

use iced_x86::Code::{self, *};
use legato_isel::{Slot, TargetOpTable, target_ops};
use legato_mir::Type;

use crate::features::Feature::{self, *};
use crate::op::Alu;
use Encoding::*;

#[derive(Clone, Copy)]
pub enum Encoding {
    /// `op xmm, xmm/m`, which does not read its destination.
    Unary(Code),
    /// `op xmm, xmm/m`, and a byte if there is a third operand.
    Binary(Code),
    /// `op xmm, xmm, xmm, imm8`, of AVX.
    ThreeAddress(Code),
    /// `op r, xmm`
    ToInteger(Code),
    /// The codes for a count in a byte, and for one in a vector register.
    Shift(Code, Code),
    /// `op r, r/m`, where the two may differ in size.
    Checksum(Code),
    /// It takes a carry and two terms, and gives a carry and the result.
    WithCarry(Alu),
    /// An instruction without operands.
    Bare(Code),
    /// `op m`
    OnMemory(Code),
    /// It leaves a quadword in `edx:eax`, and takes its operand in `ecx` if it has one.
    ReadPair(Code),
    ThreadPointer,
    /// C's `FLT_ROUNDS`.
    RoundingMode,
    /// `__builtin_setjmp` and `__builtin_longjmp`.
    SetJump,
    LongJump,
}

const I8: Type = Type::I8;
const I16: Type = Type::I16;
const I32: Type = Type::I32;
const I64: Type = Type::I64;
const PTR: Type = Type::P0;
const V16I8: Type = Type::I8.vector(16);
const V8I16: Type = Type::I16.vector(8);
const V4I32: Type = Type::I32.vector(4);
const V2I64: Type = Type::I64.vector(2);
const V4F32: Type = Type::F32.vector(4);
const V2F64: Type = Type::F64.vector(2);
const BYTE: Slot = Slot::between(Type::I8, 0, 0xff);
/// The predicate of a comparison. SSE has the first eight.
const SSE_TEST: Slot = Slot::between(Type::I8, 0, 7);
const AVX_TEST: Slot = Slot::between(Type::I8, 0, 31);

pub static OPERATIONS: LazyLock<Table> = LazyLock::new(|| Table::new(fill));

type Table = TargetOpTable<Feature, Encoding>;

fn fill(table: &mut Table) {
    target_ops! { table;
        // Floats
        "x86.sse.min.ps"                (V4F32, V4F32) -> (V4F32),            Pure,    Binary(Minps_xmm_xmmm128);
        "x86.sse.max.ps"                (V4F32, V4F32) -> (V4F32),            Pure,    Binary(Maxps_xmm_xmmm128);
        "x86.sse.cmp.ps"                (V4F32, V4F32, SSE_TEST) -> (V4F32),  Pure,    Binary(Cmpps_xmm_xmmm128_imm8);
        "x86.sse.cmp.ps"                (V4F32, V4F32, AVX_TEST) -> (V4F32),  Pure,    ThreeAddress(VEX_Vcmpps_xmm_xmm_xmmm128_imm8), needs Avx;
        "x86.sse2.min.pd"               (V2F64, V2F64) -> (V2F64),            Pure,    Binary(Minpd_xmm_xmmm128);
        "x86.sse2.max.pd"               (V2F64, V2F64) -> (V2F64),            Pure,    Binary(Maxpd_xmm_xmmm128);
        "x86.sse2.cmp.pd"               (V2F64, V2F64, SSE_TEST) -> (V2F64),  Pure,    Binary(Cmppd_xmm_xmmm128_imm8);
        "x86.sse2.cmp.pd"               (V2F64, V2F64, AVX_TEST) -> (V2F64),  Pure,    ThreeAddress(VEX_Vcmppd_xmm_xmm_xmmm128_imm8), needs Avx;
        "x86.sse.min.ss"                (V4F32, V4F32) -> (V4F32),            Pure,    Binary(Minss_xmm_xmmm32);
        "x86.sse.max.ss"                (V4F32, V4F32) -> (V4F32),            Pure,    Binary(Maxss_xmm_xmmm32);
        "x86.sse.cmp.ss"                (V4F32, V4F32, SSE_TEST) -> (V4F32),  Pure,    Binary(Cmpss_xmm_xmmm32_imm8);
        "x86.sse.cmp.ss"                (V4F32, V4F32, AVX_TEST) -> (V4F32),  Pure,    ThreeAddress(VEX_Vcmpss_xmm_xmm_xmmm32_imm8), needs Avx;
        "x86.sse2.min.sd"               (V2F64, V2F64) -> (V2F64),            Pure,    Binary(Minsd_xmm_xmmm64);
        "x86.sse2.max.sd"               (V2F64, V2F64) -> (V2F64),            Pure,    Binary(Maxsd_xmm_xmmm64);
        "x86.sse2.cmp.sd"               (V2F64, V2F64, SSE_TEST) -> (V2F64),  Pure,    Binary(Cmpsd_xmm_xmmm64_imm8);
        "x86.sse2.cmp.sd"               (V2F64, V2F64, AVX_TEST) -> (V2F64),  Pure,    ThreeAddress(VEX_Vcmpsd_xmm_xmm_xmmm64_imm8), needs Avx;
        "x86.sse3.hadd.ps"              (V4F32, V4F32) -> (V4F32),            Pure,    Binary(Haddps_xmm_xmmm128), needs Sse3;
        "x86.sse3.hadd.pd"              (V2F64, V2F64) -> (V2F64),            Pure,    Binary(Haddpd_xmm_xmmm128), needs Sse3;
        "x86.sse.rcp.ps"                (V4F32) -> (V4F32),                   Pure,    Unary(Rcpps_xmm_xmmm128);
        "x86.sse.rsqrt.ps"              (V4F32) -> (V4F32),                   Pure,    Unary(Rsqrtps_xmm_xmmm128);

        // Conversions. Those that round by the current mode must not pass a change of it.
        "x86.sse2.cvttps2dq"            (V4F32) -> (V4I32),                   Pure,    Unary(Cvttps2dq_xmm_xmmm128);
        "x86.sse2.cvttpd2dq"            (V2F64) -> (V4I32),                   Pure,    Unary(Cvttpd2dq_xmm_xmmm128);
        "x86.sse2.cvtps2dq"             (V4F32) -> (V4I32),                   Ordered, Unary(Cvtps2dq_xmm_xmmm128);
        "x86.sse2.cvtpd2dq"             (V2F64) -> (V4I32),                   Ordered, Unary(Cvtpd2dq_xmm_xmmm128);
        "x86.sse2.cvtpd2ps"             (V2F64) -> (V4F32),                   Ordered, Unary(Cvtpd2ps_xmm_xmmm128);
        "x86.sse.cvttss2si"             (V4F32) -> (I32),                     Pure,    ToInteger(Cvttss2si_r32_xmmm32);
        "x86.sse.cvttss2si64"           (V4F32) -> (I64),                     Pure,    ToInteger(Cvttss2si_r64_xmmm32);
        "x86.sse2.cvttsd2si"            (V2F64) -> (I32),                     Pure,    ToInteger(Cvttsd2si_r32_xmmm64);
        "x86.sse2.cvttsd2si64"          (V2F64) -> (I64),                     Pure,    ToInteger(Cvttsd2si_r64_xmmm64);
        "x86.sse.cvtss2si"              (V4F32) -> (I32),                     Ordered, ToInteger(Cvtss2si_r32_xmmm32);
        "x86.sse.cvtss2si64"            (V4F32) -> (I64),                     Ordered, ToInteger(Cvtss2si_r64_xmmm32);
        "x86.sse2.cvtsd2si"             (V2F64) -> (I32),                     Ordered, ToInteger(Cvtsd2si_r32_xmmm64);
        "x86.sse2.cvtsd2si64"           (V2F64) -> (I64),                     Ordered, ToInteger(Cvtsd2si_r64_xmmm64);
        "x86.sse.movmsk.ps"             (V4F32) -> (I32),                     Pure,    ToInteger(Movmskps_r32_xmm);
        "x86.sse2.movmsk.pd"            (V2F64) -> (I32),                     Pure,    ToInteger(Movmskpd_r32_xmm);
        "x86.sse2.pmovmskb.128"         (V16I8) -> (I32),                     Pure,    ToInteger(Pmovmskb_r32_xmm);

        // Integer lanes
        "x86.sse2.pavg.b"               (V16I8, V16I8) -> (V16I8),            Pure,    Binary(Pavgb_xmm_xmmm128);
        "x86.sse2.pavg.w"               (V8I16, V8I16) -> (V8I16),            Pure,    Binary(Pavgw_xmm_xmmm128);
        "x86.sse2.pmadd.wd"             (V8I16, V8I16) -> (V4I32),            Pure,    Binary(Pmaddwd_xmm_xmmm128);
        "x86.sse2.pmulh.w"              (V8I16, V8I16) -> (V8I16),            Pure,    Binary(Pmulhw_xmm_xmmm128);
        "x86.sse2.pmulhu.w"             (V8I16, V8I16) -> (V8I16),            Pure,    Binary(Pmulhuw_xmm_xmmm128);
        "x86.sse2.psad.bw"              (V16I8, V16I8) -> (V2I64),            Pure,    Binary(Psadbw_xmm_xmmm128);
        "x86.sse2.packsswb.128"         (V8I16, V8I16) -> (V16I8),            Pure,    Binary(Packsswb_xmm_xmmm128);
        "x86.sse2.packssdw.128"         (V4I32, V4I32) -> (V8I16),            Pure,    Binary(Packssdw_xmm_xmmm128);
        "x86.sse2.packuswb.128"         (V8I16, V8I16) -> (V16I8),            Pure,    Binary(Packuswb_xmm_xmmm128);
        "x86.sse41.packusdw"            (V4I32, V4I32) -> (V8I16),            Pure,    Binary(Packusdw_xmm_xmmm128), needs Sse41;
        "x86.ssse3.pshuf.b.128"         (V16I8, V16I8) -> (V16I8),            Pure,    Binary(Pshufb_xmm_xmmm128), needs Ssse3;
        "x86.ssse3.pmadd.ub.sw.128"     (V16I8, V16I8) -> (V8I16),            Pure,    Binary(Pmaddubsw_xmm_xmmm128), needs Ssse3;
        "x86.ssse3.pmul.hr.sw.128"      (V8I16, V8I16) -> (V8I16),            Pure,    Binary(Pmulhrsw_xmm_xmmm128), needs Ssse3;

        // Shifts
        "x86.sse2.psll.w"               (V8I16, V8I16) -> (V8I16),            Pure,    Binary(Psllw_xmm_xmmm128);
        "x86.sse2.psll.d"               (V4I32, V4I32) -> (V4I32),            Pure,    Binary(Pslld_xmm_xmmm128);
        "x86.sse2.psll.q"               (V2I64, V2I64) -> (V2I64),            Pure,    Binary(Psllq_xmm_xmmm128);
        "x86.sse2.psrl.w"               (V8I16, V8I16) -> (V8I16),            Pure,    Binary(Psrlw_xmm_xmmm128);
        "x86.sse2.psrl.d"               (V4I32, V4I32) -> (V4I32),            Pure,    Binary(Psrld_xmm_xmmm128);
        "x86.sse2.psrl.q"               (V2I64, V2I64) -> (V2I64),            Pure,    Binary(Psrlq_xmm_xmmm128);
        "x86.sse2.psra.w"               (V8I16, V8I16) -> (V8I16),            Pure,    Binary(Psraw_xmm_xmmm128);
        "x86.sse2.psra.d"               (V4I32, V4I32) -> (V4I32),            Pure,    Binary(Psrad_xmm_xmmm128);
        "x86.sse2.pslli.w"              (V8I16, I32) -> (V8I16),              Pure,    Shift(Psllw_xmm_imm8, Psllw_xmm_xmmm128);
        "x86.sse2.pslli.d"              (V4I32, I32) -> (V4I32),              Pure,    Shift(Pslld_xmm_imm8, Pslld_xmm_xmmm128);
        "x86.sse2.pslli.q"              (V2I64, I32) -> (V2I64),              Pure,    Shift(Psllq_xmm_imm8, Psllq_xmm_xmmm128);
        "x86.sse2.psrli.w"              (V8I16, I32) -> (V8I16),              Pure,    Shift(Psrlw_xmm_imm8, Psrlw_xmm_xmmm128);
        "x86.sse2.psrli.d"              (V4I32, I32) -> (V4I32),              Pure,    Shift(Psrld_xmm_imm8, Psrld_xmm_xmmm128);
        "x86.sse2.psrli.q"              (V2I64, I32) -> (V2I64),              Pure,    Shift(Psrlq_xmm_imm8, Psrlq_xmm_xmmm128);
        "x86.sse2.psrai.w"              (V8I16, I32) -> (V8I16),              Pure,    Shift(Psraw_xmm_imm8, Psraw_xmm_xmmm128);
        "x86.sse2.psrai.d"              (V4I32, I32) -> (V4I32),              Pure,    Shift(Psrad_xmm_imm8, Psrad_xmm_xmmm128);

        // Cryptography and checksums
        "x86.aesni.aesenc"              (V2I64, V2I64) -> (V2I64),            Pure,    Binary(Aesenc_xmm_xmmm128), needs Aes;
        "x86.aesni.aesenclast"          (V2I64, V2I64) -> (V2I64),            Pure,    Binary(Aesenclast_xmm_xmmm128), needs Aes;
        "x86.aesni.aesdec"              (V2I64, V2I64) -> (V2I64),            Pure,    Binary(Aesdec_xmm_xmmm128), needs Aes;
        "x86.aesni.aesdeclast"          (V2I64, V2I64) -> (V2I64),            Pure,    Binary(Aesdeclast_xmm_xmmm128), needs Aes;
        "x86.aesni.aesimc"              (V2I64) -> (V2I64),                   Pure,    Unary(Aesimc_xmm_xmmm128), needs Aes;
        "x86.pclmulqdq"                 (V2I64, V2I64, BYTE) -> (V2I64),      Pure,    Binary(Pclmulqdq_xmm_xmmm128_imm8), needs Pclmul;
        "x86.sse42.crc32.32.8"          (I32, I8) -> (I32),                   Pure,    Checksum(Crc32_r32_rm8), needs Crc32;
        "x86.sse42.crc32.32.16"         (I32, I16) -> (I32),                  Pure,    Checksum(Crc32_r32_rm16), needs Crc32;
        "x86.sse42.crc32.32.32"         (I32, I32) -> (I32),                  Pure,    Checksum(Crc32_r32_rm32), needs Crc32;
        "x86.sse42.crc32.64.64"         (I64, I64) -> (I64),                  Pure,    Checksum(Crc32_r64_rm64), needs Crc32;

        // Arithmetic with a carry
        "x86.addcarry.32"               (I8, I32, I32) -> (I8, I32),          Pure,    WithCarry(Alu::Adc);
        "x86.addcarry.64"               (I8, I64, I64) -> (I8, I64),          Pure,    WithCarry(Alu::Adc);
        "x86.subborrow.32"              (I8, I32, I32) -> (I8, I32),          Pure,    WithCarry(Alu::Sbb);
        "x86.subborrow.64"              (I8, I64, I64) -> (I8, I64),          Pure,    WithCarry(Alu::Sbb);

        // The state of the processor
        "x86.sse2.pause"                () -> (),                             Ordered, Bare(Pause);
        "x86.sse.sfence"                () -> (),                             Ordered, Bare(Sfence);
        "x86.sse2.lfence"               () -> (),                             Ordered, Bare(Lfence);
        "x86.sse2.mfence"               () -> (),                             Ordered, Bare(Mfence);
        "x86.avx.vzeroupper"            () -> (),                             Ordered, Bare(VEX_Vzeroupper), needs Avx;
        "x86.sse.ldmxcsr"               (PTR) -> (),                          Ordered, OnMemory(Ldmxcsr_m32);
        "x86.sse.stmxcsr"               (PTR) -> (),                          Ordered, OnMemory(Stmxcsr_m32);
        "x86.sse2.clflush"              (PTR) -> (),                          Ordered, OnMemory(Clflush_m8);
        "x86.xgetbv"                    (I32) -> (I64),                       Ordered, ReadPair(Xgetbv), needs Xsave;
        "x86.rdtsc"                     () -> (I64),                          Ordered, ReadPair(Rdtsc);
        "readcyclecounter"              () -> (I64),                          Ordered, ReadPair(Rdtsc);
        "thread.pointer"                () -> (PTR),                          Pure,    ThreadPointer;
        "get.rounding"                  () -> (I32),                          Ordered, RoundingMode;
        "eh.sjlj.setjmp"                (PTR) -> (I32),                       Ordered, SetJump;
        "eh.sjlj.longjmp"               (PTR) -> (),                          Ordered, LongJump;
    }
}
