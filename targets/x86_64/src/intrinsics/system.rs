//! Operations on integer registers, and on the state of the processor.

use iced_x86::Code::*;
use legato_isel::target_ops;

use super::Encoding::*;
use super::Table;
use super::members::*;
use crate::Feature::*;
use crate::op::Alu;

pub fn fill(table: &mut Table) {
    let sizes = [(32, I32), (64, I64)];
    let checksums = [
        ("32.8", I32, I8, Crc32_r32_rm8),
        ("32.16", I32, I16, Crc32_r32_rm16),
        ("32.32", I32, I32, Crc32_r32_rm32),
        ("64.64", I64, I64, Crc32_r64_rm64),
    ];
    let fields = [
        ("bextr", [VEX_Bextr_r32_rm32_r32, VEX_Bextr_r64_rm64_r64], Bmi1),
        ("bzhi", [VEX_Bzhi_r32_rm32_r32, VEX_Bzhi_r64_rm64_r64], Bmi2),
        ("pdep", [VEX_Pdep_r32_r32_rm32, VEX_Pdep_r64_r64_rm64], Bmi2),
        ("pext", [VEX_Pext_r32_r32_rm32, VEX_Pext_r64_r64_rm64], Bmi2),
    ];
    let random = [
        (16, I16, Rdrand_r16, Rdseed_r16),
        (32, I32, Rdrand_r32, Rdseed_r32),
        (64, I64, Rdrand_r64, Rdseed_r64),
    ];
    let bases = [
        ("fsbase.32", I32, Rdfsbase_r32, Wrfsbase_r32),
        ("fsbase.64", I64, Rdfsbase_r64, Wrfsbase_r64),
        ("gsbase.32", I32, Rdgsbase_r32, Wrgsbase_r32),
        ("gsbase.64", I64, Rdgsbase_r64, Wrgsbase_r64),
    ];
    let fences = [
        ("sse2.pause", Pause),
        ("sse.sfence", Sfence),
        ("sse2.lfence", Lfence),
        ("sse2.mfence", Mfence),
    ];
    let on_memory = [
        ("sse.ldmxcsr", Ldmxcsr_m32, None),
        ("sse.stmxcsr", Stmxcsr_m32, None),
        ("sse2.clflush", Clflush_m8, None),
        ("clflushopt", Clflushopt_m8, Some(Clflushopt)),
        ("clwb", Clwb_m8, Some(Clwb)),
        ("fxsave", Fxsave_m512byte, None),
        ("fxsave64", Fxsave64_m512byte, None),
        ("fxrstor", Fxrstor_m512byte, None),
        ("fxrstor64", Fxrstor64_m512byte, None),
    ];
    let states = [
        ("xsave", Xsave_mem, Xsave),
        ("xsave64", Xsave64_mem, Xsave),
        ("xrstor", Xrstor_mem, Xsave),
        ("xrstor64", Xrstor64_mem, Xsave),
        ("xsaveopt", Xsaveopt_mem, Xsaveopt),
        ("xsaveopt64", Xsaveopt64_mem, Xsaveopt),
        ("xsavec", Xsavec_mem, Xsavec),
        ("xsavec64", Xsavec64_mem, Xsavec),
    ];
    target_ops! { table;
        "x86.sse42.crc32.{name}" (sum, data) -> (sum)
            for (name, sum, data, code) in checksums, Pure, Checksum(code), needs Crc32;
        "x86.bmi.{name}.{bits}" (t, t) -> (t)
            for ((bits, t), (name, codes, feature)) in each(sizes, fields),
            Pure, ThreeIntegers(codes), needs feature;
        "x86.addcarry.{bits}" (I8, t, t) -> (I8, t)
            for (bits, t) in sizes, Pure, WithCarry(Alu::Adc);
        "x86.subborrow.{bits}" (I8, t, t) -> (I8, t)
            for (bits, t) in sizes, Pure, WithCarry(Alu::Sbb);

        "x86.{name}"                () -> () for (name, code) in fences, Ordered, Bare(code);
        "x86.avx.vzero{name}" () -> ()
            for (name, code) in [("upper", VEX_Vzeroupper), ("all", VEX_Vzeroall)],
            Ordered, ClearVectors(code), needs Avx;
        "x86.{name}" (PTR) -> ()
            for (name, code, feature) in on_memory, Ordered, OnMemory(code), needs feature;
        "x86.{name}" (PTR, I32, I32) -> ()
            for (name, code, feature) in states, Ordered, OnMemory(code), needs feature;
        "x86.rdrand.{bits}" () -> (t, I32)
            for (bits, t, code, _) in random, Ordered, ReadRegister(code), needs Rdrand;
        "x86.rdseed.{bits}" () -> (t, I32)
            for (bits, t, _, code) in random, Ordered, ReadRegister(code), needs Rdseed;
        "x86.rd{name}" () -> (t)
            for (name, t, code, _) in bases, Ordered, ReadRegister(code), needs Fsgsbase;
        "x86.wr{name}" (t) -> ()
            for (name, t, _, code) in bases, Ordered, WriteRegister(code), needs Fsgsbase;
        "x86.rdpid"                 () -> (I32), Ordered, ReadRegister(Rdpid_r64), needs Rdpid;
        "x86.xgetbv"                (I32) -> (I64), Ordered, ReadPair(Xgetbv), needs Xsave;
        "x86.rdpmc"                 (I32) -> (I64), Ordered, ReadPair(Rdpmc);
        "x86.rdtscp"                () -> (I64, I32), Ordered, ReadPair(Rdtscp);
        "{name}" () -> (I64)
            for name in ["x86.rdtsc", "readcyclecounter"], Ordered, ReadPair(Rdtsc);
        "thread.pointer"            () -> (PTR), Pure, ThreadPointer;
        "legato.frame.base"         () -> (PTR), Ordered, FrameBase;
        "get.rounding"              () -> (I32), Ordered, RoundingMode;
        "eh.sjlj.setjmp"            (PTR) -> (I32), Ordered, SetJump;
        "eh.sjlj.longjmp"           (PTR) -> (), Ordered, LongJump;
    }
}
