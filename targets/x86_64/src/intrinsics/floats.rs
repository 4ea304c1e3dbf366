//! Operations on floats, up to AVX.

use iced_x86::Mnemonic::*;
use legato_isel::{Slot, target_ops};
use legato_mir::FloatPredicate::{Oeq, Oge, Ogt, Ole, Olt, Une};
use legato_mir::Opcode;

use super::Encoding::*;
use super::Meaning::{CompareFirst, Same};
use super::Table;
use super::members::*;
use crate::Feature::*;
use crate::op::Condition::{Above, Below, Equal};

/// The predicate of a comparison. SSE has the first eight.
const SSE_TEST: Slot = Slot::between(I8, 0, 7);
const AVX_TEST: Slot = Slot::between(I8, 0, 31);

pub fn fill(table: &mut Table) {
    for (p, t, isa) in precisions("sse", "sse2") {
        by_precision(table, p, t, isa);
    }
    let single = until_avx("sse", None);
    let ymm = single[1];
    // Those that round by the current mode must not pass a change of it.
    target_ops! { table;
        "x86.{isa}.{name}.ps{bits}" (m.of(F32)) -> (m.of(F32))
            for (m @ Member { isa, bits, .. }, (name, op)) in each(single, [("rcp", Vrcpps), ("rsqrt", Vrsqrtps)]),
            Pure, Plain(op), needs m.needs();
        "x86.sse.{name}.ss" (V4F32) -> (V4F32)
            for (name, op) in [("rcp", Vrcpss), ("rsqrt", Vrsqrtss)], Pure, FirstLane(op);
        "x86.sse41.dp{name}" (t, t, BYTE) -> (t)
            for (name, t, op) in [("ps", V4F32, Vdpps), ("pd", V2F64, Vdppd)],
            Pure, Plain(op), needs Sse41;
        "x86.avx.dp.ps.256" (ymm.of(F32), ymm.of(F32), BYTE) -> (ymm.of(F32)),
            Pure, Plain(Vdpps), needs Avx;
        "x86.sse41.insertps" (V4F32, V4F32, BYTE) -> (V4F32),
            Pure, Plain(Vinsertps), needs Sse41;

        "x86.sse2.cvtt{name}2dq" (t) -> (V4I32)
            for (name, t, op) in [("ps", V4F32, Vcvttps2dq), ("pd", V2F64, Vcvttpd2dq)],
            Pure, Plain(op);
        "x86.sse2.cvt{name}2dq" (t) -> (V4I32)
            for (name, t, op) in [("ps", V4F32, Vcvtps2dq), ("pd", V2F64, Vcvtpd2dq)],
            Ordered, Plain(op);
        "x86.sse2.cvtpd2ps"             (V2F64) -> (V4F32), Ordered, Plain(Vcvtpd2ps);
        "x86.sse2.cvtsd2ss"             (V4F32, V2F64) -> (V4F32), Ordered, Plain(Vcvtsd2ss);
        "x86.avx.cvtt.p{p}2dq.256" (ymm.of(t)) -> (ymm.like(I32, t))
            for (p, t, op) in precisions(Vcvttps2dq, Vcvttpd2dq), Pure, Plain(op), needs Avx;
        "x86.avx.cvt.p{p}2dq.256" (ymm.of(t)) -> (ymm.like(I32, t))
            for (p, t, op) in precisions(Vcvtps2dq, Vcvtpd2dq), Ordered, Plain(op), needs Avx;
        "x86.avx.cvt.pd2.ps.256" (ymm.of(F64)) -> (V4F32),
            Ordered, Plain(Vcvtpd2ps), needs Avx;
        "x86.vcvtps2ph{m}" (m.of(F32), WIDE_BYTE) -> (V8I16)
            for m in vex(F16c), Ordered, Plain(Vcvtps2ph), needs F16c;
    }
}

/// The operations that there are for both kinds of lane. `t` is the lane, and `p` its letter.
fn by_precision(table: &mut Table, p: char, t: legato_mir::Type, first_isa: &'static str) {
    let pick = |single, double| if t == F32 { single } else { double };
    let v = xmm(t);
    let sse = until_avx(first_isa, None);
    let sse3 = until_avx("sse3", Some(Sse3));
    let sse41 = until_avx("sse41", Some(Sse41));
    let ymm = sse[1].of(t);
    let extremes = [("min", pick(Vminps, Vminpd)), ("max", pick(Vmaxps, Vmaxpd))];
    let scalar_extremes = [("min", pick(Vminss, Vminsd)), ("max", pick(Vmaxss, Vmaxsd))];
    let across = [
        ("hadd", pick(Vhaddps, Vhaddpd)),
        ("hsub", pick(Vhsubps, Vhsubpd)),
        ("addsub", pick(Vaddsubps, Vaddsubpd)),
    ];
    let comparisons = [('p', pick(Vcmpps, Vcmppd)), ('s', pick(Vcmpss, Vcmpsd))];
    let orders = [("eq", Oeq), ("neq", Une), ("lt", Olt), ("le", Ole), ("gt", Ogt), ("ge", Oge)];
    let tests = [("z", Equal), ("c", Below), ("nzc", Above)];
    let integers = [("", I32), ("64", I64)];
    target_ops! { table;
        "x86.{isa}.{name}.p{p}{bits}" (m.of(t), m.of(t)) -> (m.of(t))
            for (m @ Member { isa, bits, .. }, (name, op)) in each(sse, extremes),
            Pure, Plain(op), needs m.needs();
        "x86.{first_isa}.{name}.s{p}" (v, v) -> (v)
            for (name, op) in scalar_extremes, Pure, Plain(op);
        "x86.{isa}.{name}.p{p}{bits}" (m.of(t), m.of(t)) -> (m.of(t))
            for (m @ Member { isa, bits, .. }, (name, op)) in each(sse3, across),
            Pure, Plain(op), needs m.needs();
        "x86.fma.vfmaddsub.p{p}{m}" (m.of(t), m.of(t), m.of(t)) -> (m.of(t))
            for m in both("", Fma), Pure, Updating(pick(Vfmaddsub213ps, Vfmaddsub213pd)), needs Fma;
        "x86.{isa}.round.p{p}{bits}" (m.of(t), NIBBLE) -> (m.of(t))
            for m @ Member { isa, bits, .. } in sse41,
            Ordered, Plain(pick(Vroundps, Vroundpd)), needs m.needs();
        "x86.sse41.round.s{p}" (v, v, NIBBLE) -> (v),
            Ordered, Plain(pick(Vroundss, Vroundsd)), needs Sse41;

        "x86.{first_isa}.cmp.{shape}{p}" (v, v, SSE_TEST) -> (v)
            for (shape, op) in comparisons, Pure, Plain(op);
        "x86.{first_isa}.cmp.{shape}{p}" (v, v, AVX_TEST) -> (v)
            for (shape, op) in comparisons, Pure, Plain(op), needs Avx;
        "x86.avx.cmp.p{p}.256" (ymm, ymm, AVX_TEST) -> (ymm),
            Pure, Plain(pick(Vcmpps, Vcmppd)), needs Avx;
        "x86.{first_isa}.{u}comi{name}.s{p}" (v, v) -> (I32)
            for (u, (name, order)) in each(["", "u"], orders), Pure, Generic(CompareFirst(order));
        "x86.avx.vtest{name}.p{p}{m}" (m.of(t), m.of(t)) -> (I32)
            for (m, (name, when)) in each(both("", Avx), tests),
            Pure, Flag(pick(Vtestps, Vtestpd), when), needs Avx;
        "x86.{isa}.movmsk.p{p}{bits}" (m.of(t)) -> (I32)
            for m @ Member { isa, bits, .. } in sse,
            Pure, Generic(Same(Opcode::SignBits)), needs m.needs();

        "x86.sse41.blendvp{p}" (v, v, v) -> (v),
            Pure, WithXmm0(pick(Vblendvps, Vblendvpd)), needs Sse41;
        "x86.avx.blendv.p{p}.256" (ymm, ymm, ymm) -> (ymm),
            Pure, WithXmm0(pick(Vblendvps, Vblendvpd)), needs Avx;
        "x86.avx.vpermilvar.p{p}{m}" (m.of(t), m.of(t).as_int()) -> (m.of(t))
            for m in both("", Avx), Pure, Plain(pick(Vpermilps, Vpermilpd)), needs Avx;

        "x86.{first_isa}.cvtts{p}2si{size}" (v) -> (to)
            for (size, to) in integers, Pure, Plain(pick(Vcvttss2si, Vcvttsd2si));
        "x86.{first_isa}.cvts{p}2si{size}" (v) -> (to)
            for (size, to) in integers, Ordered, Plain(pick(Vcvtss2si, Vcvtsd2si));
    }
}
