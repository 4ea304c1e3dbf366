//! The operations that AVX-512 has brought, and their forms for AVX2.

use iced_x86::Mnemonic::{self, *};
use legato_isel::{Slot, target_ops};
use legato_mir::Type;

use super::Encoding::*;
use super::Meaning::Splat;
use super::Table;
use super::members::*;
use crate::Feature::{self, *};
use crate::op::Condition::{Below, Equal};

const F: [Member; 3] = evex(Avx512f);
const BW: [Member; 3] = evex(Avx512bw);
const DQ: [Member; 3] = evex(Avx512dq);
const ZMM: Member = F[2];
const TEST: Slot = Slot::between(I32, 0, 31);
const SCALE: Slot = Slot::among(I32, &[1, 2, 4, 8]);

pub fn fill(table: &mut Table) {
    integers(table);
    permutations(table);
    truncations(table);
    gathers(table);
    for (p, t, ()) in precisions((), ()) {
        floats(table, p, t);
        scalars(table, p, t);
        conversions(table, p, t);
    }
    other_conversions(table);
}

fn integers(table: &mut Table) {
    let words = [('d', I32, Vpternlogd, Vpconflictd), ('q', I64, Vpternlogq, Vpconflictq)];
    let masks = [
        ('b', 8, Avx512dq, Kaddb, Ktestb),
        ('w', 16, Avx512dq, Kaddw, Ktestw),
        ('d', 32, Avx512bw, Kaddd, Ktestd),
        ('q', 64, Avx512bw, Kaddq, Ktestq),
    ]
    .map(|(l, lanes, feature, add, test)| (l, Type::I1.vector(lanes), feature, add, test));
    let dots = [
        ("busd", I8, Vpdpbusd),
        ("busds", I8, Vpdpbusds),
        ("wssd", I16, Vpdpwssd),
        ("wssds", I16, Vpdpwssds),
    ];
    let byte_dots = [
        ("ssd", Vpdpbssd),
        ("ssds", Vpdpbssds),
        ("sud", Vpdpbsud),
        ("suds", Vpdpbsuds),
        ("uud", Vpdpbuud),
        ("uuds", Vpdpbuuds),
    ];
    let with_vex = |feature, vex_feature| evex(feature).into_iter().chain(vex(vex_feature));
    let products = [('l', Vpmadd52luq), ('h', Vpmadd52huq)];
    target_ops! { table;
        "x86.avx512.pternlog.{l}{m}" (m.of(t), m.of(t), m.of(t), WIDE_BYTE) -> (m.of(t))
            for (m, (l, t, op, _)) in each(F, words), Pure, Updating(op), needs m.needs();
        "x86.avx512.conflict.{l}{m}" (m.of(t)) -> (m.of(t))
            for (m, (l, t, _, op)) in each(evex(Avx512cd), words), Pure, Plain(op), needs m.needs();
        "x86.avx512.dbpsadbw{m}" (m.of(I8), m.of(I8), WIDE_BYTE) -> (m.of(I16))
            for m in BW, Pure, Plain(Vdbpsadbw), needs m.needs();
        "x86.avx512.pmultishift.qb{m}" (m.of(I8), m.of(I8)) -> (m.of(I8))
            for m in evex(Avx512vbmi), Pure, Plain(Vpmultishiftqb), needs m.needs();
        "x86.avx512.vpshufbitqmb{m}" (m.of(I8), m.of(I8)) -> (m.mask(I8))
            for m in evex(Avx512bitalg), Pure, ToMask(Vpshufbitqmb), needs m.needs();
        "x86.avx512.vpmadd52{l}.uq{m}" (m.of(I64), m.of(I64), m.of(I64)) -> (m.of(I64))
            for (m, (l, op)) in each(with_vex(Avx512ifma, AvxIfma), products),
            Pure, Updating(op), needs m.needs();
        "x86.avx512.vpdp{name}{m}" (m.of(I32), m.of(t), m.of(t)) -> (m.of(I32))
            for (m, (name, t, op)) in each(with_vex(Avx512vnni, AvxVnni), dots),
            Pure, Updating(op), needs m.needs();
        // Before LLVM 22, the factors are vectors of `i32`.
        "x86.avx512.vpdp{name}{m}" (m.of(I32), m.of(I32), m.of(I32)) -> (m.of(I32))
            for (m, (name, _, op)) in each(with_vex(Avx512vnni, AvxVnni), dots),
            Pure, Updating(op), needs m.needs();
        "x86.avx2.vpdpb{name}{m}" (m.of(I32), m.of(t), m.of(t)) -> (m.of(I32))
            for (m, (t, (name, op))) in each(vex(AvxVnniInt8), each([I8, I32], byte_dots)),
            Pure, Updating(op), needs m.needs();

        "x86.avx512.broadcastm{l}{m}" (from) -> (m.of(t))
            for (m, (l, from, t)) in each(evex(Avx512cd), [('b', I8, I64), ('w', I16, I32)]),
            Pure, Generic(Splat), needs m.needs();
        "x86.avx512.kadd.{l}" (k, k) -> (k)
            for (l, k, feature, op, _) in masks, Pure, OfMasks(op), needs feature;
        "x86.avx512.ktest{flag}.{l}" (k, k) -> (I32)
            for ((l, k, feature, _, op), (flag, when)) in each(masks, [('z', Equal), ('c', Below)]),
            Pure, Flag(op, when), needs feature;
    }
}

fn permutations(table: &mut Table) {
    let by_lane: [(&str, &str, Type, Feature, [Mnemonic; 2]); 6] = [
        ("qi", "qi", I8, Avx512vbmi, [Vpermb, Vpermt2b]),
        ("hi", "hi", I16, Avx512bw, [Vpermw, Vpermt2w]),
        ("si", "d", I32, Avx512f, [Vpermd, Vpermt2d]),
        ("di", "q", I64, Avx512f, [Vpermq, Vpermt2q]),
        ("sf", "ps", F32, Avx512f, [Vpermps, Vpermt2ps]),
        ("df", "pd", F64, Avx512f, [Vpermpd, Vpermt2pd]),
    ];
    for (name, pair_name, t, feature, [of_one, of_two]) in by_lane {
        // AVX2 has the narrower ones for 32 bits, and two lanes need none.
        let first = match t.bits() {
            32 => 2,
            64 => 1,
            _ => 0,
        };
        let (feature_of_moves, [compress, expand]) = match t.bits() {
            8 => (Avx512vbmi2, [Vpcompressb, Vpexpandb]),
            16 => (Avx512vbmi2, [Vpcompressw, Vpexpandw]),
            32 => (Avx512f, [Vpcompressd, Vpexpandd]),
            _ => (Avx512f, [Vpcompressq, Vpexpandq]),
        };
        let moves = evex(feature_of_moves);
        target_ops! { table;
            "x86.avx512.permvar.{name}{m}" (m.of(t), m.of(t).as_int()) -> (m.of(t))
                for m in evex(feature).into_iter().skip(first),
                Pure, Swapped(of_one), needs m.needs();
            "x86.avx512.vpermi2var.{pair_name}{m}" (m.of(t), m.of(t).as_int(), m.of(t)) -> (m.of(t))
                for m in evex(feature), Pure, Updating(of_two), needs m.needs();
            "x86.avx512.mask.{action}" (m.of(t), m.of(t), m.mask(t)) -> (m.of(t))
                for (m, (action, op)) in each(moves, [("compress", compress), ("expand", expand)]),
                Pure, Masked(op), needs m.needs();
            "masked.compressstore" (m.of(t), PTR, m.mask(t)) -> ()
                for m in moves, Ordered, MaskedStore(compress), needs m.needs();
            "masked.expandload" (PTR, m.mask(t), m.of(t)) -> (m.of(t))
                for m in moves, Ordered, MaskedLoad(expand), needs m.needs();
        }
    }
}

fn truncations(table: &mut Table) {
    let by_sizes = [
        ("wb", I16, I8, BW, [Vpmovwb, Vpmovswb, Vpmovuswb]),
        ("db", I32, I8, F, [Vpmovdb, Vpmovsdb, Vpmovusdb]),
        ("dw", I32, I16, F, [Vpmovdw, Vpmovsdw, Vpmovusdw]),
        ("qb", I64, I8, F, [Vpmovqb, Vpmovsqb, Vpmovusqb]),
        ("qw", I64, I16, F, [Vpmovqw, Vpmovsqw, Vpmovusqw]),
        ("qd", I64, I32, F, [Vpmovqd, Vpmovsqd, Vpmovusqd]),
    ];
    for (sizes, t, to, members, mnemonics) in by_sizes {
        let rows = each(members, ["", "s", "us"].into_iter().zip(mnemonics));
        target_ops! { table;
            "x86.avx512.mask.pmov{kind}.{sizes}{m}"
                (m.of(t), m.like(to, t), m.bits_for(t)) -> (m.like(to, t))
                for (m, (kind, op)) in rows.clone(), Pure, Masked(op), needs m.needs();
            "x86.avx512.mask.pmov{kind}.{sizes}.mem{m}" (PTR, m.of(t), m.bits_for(t)) -> ()
                for (m, (kind, op)) in rows, Ordered, MaskedStore(op), needs m.needs();
        }
    }
}

fn gathers(table: &mut Table) {
    let lanes = [(I32, "pi", "si"), (I64, "pq", "di"), (F32, "ps", "sf"), (F64, "pd", "df")];
    for (m, ((t, wide_name, name), by)) in each(F, each(lanes, [I32, I64])) {
        let widest = wider(t, by);
        let [values, indices] = [t, by].map(|lane| m.like(lane, widest));
        let (three, ending) = match (m.bits, by) {
            (".512", I32) => ("", format!(".d{wide_name}.512")),
            (".512", _) => ("", format!(".q{wide_name}.512")),
            (_, I32) => ("3", format!("siv{}.{name}", m.of(t).lanes())),
            _ => ("3", format!("div{}.{name}", m.of(t).lanes())),
        };
        let masks = [("mask.", m.mask(widest)), ("", m.bits_for(widest))];
        target_ops! { table;
            "x86.avx512.{kind}gather{three}{ending}" (values, PTR, indices, k, SCALE) -> (values)
                for (kind, k) in masks, Ordered, Gather, needs m.needs();
            "x86.avx512.{kind}scatter{ending}" (PTR, k, indices, values, SCALE) -> ()
                for (kind, k) in masks, Ordered, Scatter, needs m.needs();
        }
    }
}

/// On vectors of `t`, whose letter is `p`.
fn floats(table: &mut Table, p: char, t: Type) {
    let pick = |single, double| if t == F32 { single } else { double };
    let z = ZMM.of(t);
    let binary = [
        ("add", pick(Vaddps, Vaddpd), ROUNDING),
        ("sub", pick(Vsubps, Vsubpd), ROUNDING),
        ("mul", pick(Vmulps, Vmulpd), ROUNDING),
        ("div", pick(Vdivps, Vdivpd), ROUNDING),
        ("min", pick(Vminps, Vminpd), QUIET),
        ("max", pick(Vmaxps, Vmaxpd), QUIET),
    ];
    let fused =
        [("", pick(Vfmadd213ps, Vfmadd213pd)), ("sub", pick(Vfmaddsub213ps, Vfmaddsub213pd))];
    let estimates =
        [("rcp14", pick(Vrcp14ps, Vrcp14pd)), ("rsqrt14", pick(Vrsqrt14ps, Vrsqrt14pd))];
    let fix_up = pick(Vfixupimmps, Vfixupimmpd);
    target_ops! { table;
        "x86.avx512.{name}.p{p}.512" (z, z, mode) -> (z)
            for (name, op, mode) in binary, Pure, Plain(op), needs Avx512f;
        "x86.avx512.sqrt.p{p}.512" (z, ROUNDING) -> (z),
            Pure, Plain(pick(Vsqrtps, Vsqrtpd)), needs Avx512f;
        "x86.avx512.vfmadd{name}.p{p}.512" (z, z, z, ROUNDING) -> (z)
            for (name, op) in fused, Pure, Updating(op), needs Avx512f;
        "x86.avx512.vpermilvar.p{p}.512" (z, z.as_int()) -> (z),
            Pure, Plain(pick(Vpermilps, Vpermilpd)), needs Avx512f;
        "x86.avx512.{name}.p{p}{m}" (m.of(t), m.of(t), m.bits_for(t)) -> (m.of(t))
            for (m, (name, op)) in each(F, estimates), Pure, Masked(op), needs m.needs();
        "x86.avx512.mask.getexp.p{p}{m}"
            (m.of(t), m.of(t), m.bits_for(t), m.if_widest(QUIET)) -> (m.of(t))
            for m in F, Pure, Masked(pick(Vgetexpps, Vgetexppd)), needs m.needs();
        "x86.avx512.mask.getmant.p{p}{m}"
            (m.of(t), NIBBLE, m.of(t), m.bits_for(t), m.if_widest(QUIET)) -> (m.of(t))
            for m in F, Pure, Masked(pick(Vgetmantps, Vgetmantpd)), needs m.needs();
        "x86.avx512.mask.rndscale.p{p}{m}"
            (m.of(t), WIDE_BYTE, m.of(t), m.bits_for(t), m.if_widest(QUIET)) -> (m.of(t))
            for m in F, Ordered, Masked(pick(Vrndscaleps, Vrndscalepd)), needs m.needs();
        "x86.avx512.mask.reduce.p{p}{m}"
            (m.of(t), WIDE_BYTE, m.of(t), m.bits_for(t), m.if_widest(QUIET)) -> (m.of(t))
            for m in DQ, Ordered, Masked(pick(Vreduceps, Vreducepd)), needs m.needs();
        "x86.avx512.mask.range.p{p}{m}"
            (m.of(t), m.of(t), NIBBLE, m.of(t), m.bits_for(t), m.if_widest(QUIET)) -> (m.of(t))
            for m in DQ, Pure, Masked(pick(Vrangeps, Vrangepd)), needs m.needs();
        "x86.avx512.mask.scalef.p{p}{m}"
            (m.of(t), m.of(t), m.of(t), m.bits_for(t), m.if_widest(ROUNDING)) -> (m.of(t))
            for m in F, Pure, Masked(pick(Vscalefps, Vscalefpd)), needs m.needs();
        "x86.avx512.mask{kind}.fixupimm.p{p}{m}"
            (m.of(t), m.of(t), m.of(t).as_int(), WIDE_BYTE, m.bits_for(t), m.if_widest(QUIET)) -> (m.of(t))
            for (m, kind) in each(F, ["", "z"]),
            Pure, MaskedUpdating { mnemonic: fix_up, clears: kind == "z" }, needs m.needs();
        "x86.avx512.mask.cmp.p{p}{m}"
            (m.of(t), m.of(t), TEST, m.mask(t), m.if_widest(QUIET)) -> (m.mask(t))
            for m in F, Pure, ToMask(pick(Vcmpps, Vcmppd)), needs m.needs();
        "x86.avx512.fpclass.p{p}{m}" (m.of(t), WIDE_BYTE) -> (m.mask(t))
            for m in DQ, Pure, ToMask(pick(Vfpclassps, Vfpclasspd)), needs m.needs();
    }
}

/// On the first lane of such vectors.
fn scalars(table: &mut Table, p: char, t: Type) {
    let pick = |single, double| if t == F32 { single } else { double };
    let v = xmm(t);
    let binary = [
        ("add", ".round", pick(Vaddss, Vaddsd), ROUNDING),
        ("sub", ".round", pick(Vsubss, Vsubsd), ROUNDING),
        ("mul", ".round", pick(Vmulss, Vmulsd), ROUNDING),
        ("div", ".round", pick(Vdivss, Vdivsd), ROUNDING),
        ("min", ".round", pick(Vminss, Vminsd), QUIET),
        ("max", ".round", pick(Vmaxss, Vmaxsd), QUIET),
        ("sqrt", "", pick(Vsqrtss, Vsqrtsd), ROUNDING),
        ("scalef", "", pick(Vscalefss, Vscalefsd), ROUNDING),
        ("getexp", "", pick(Vgetexpss, Vgetexpsd), QUIET),
    ];
    let estimates =
        [("rcp14", pick(Vrcp14ss, Vrcp14sd)), ("rsqrt14", pick(Vrsqrt14ss, Vrsqrt14sd))];
    let fix_up = pick(Vfixupimmss, Vfixupimmsd);
    target_ops! { table;
        "x86.avx512.mask.{name}.s{p}{round}" (v, v, v, I8, mode) -> (v)
            for (name, round, op, mode) in binary, Pure, Masked(op), needs Avx512f;
        "x86.avx512.{name}.s{p}" (v, v, v, I8) -> (v)
            for (name, op) in estimates, Pure, Masked(op), needs Avx512f;
        "x86.avx512.vfmadd" (t, t, t, ROUNDING) -> (t),
            Pure, Updating(pick(Vfmadd213ss, Vfmadd213sd)), needs Avx512f;
        "x86.avx512.mask.getmant.s{p}" (v, v, NIBBLE, v, I8, QUIET) -> (v),
            Pure, Masked(pick(Vgetmantss, Vgetmantsd)), needs Avx512f;
        "x86.avx512.mask.rndscale.s{p}" (v, v, v, I8, WIDE_BYTE, QUIET) -> (v),
            Ordered, Masked(pick(Vrndscaless, Vrndscalesd)), needs Avx512f;
        "x86.avx512.mask.reduce.s{p}" (v, v, v, I8, WIDE_BYTE, QUIET) -> (v),
            Ordered, Masked(pick(Vreducess, Vreducesd)), needs Avx512dq;
        "x86.avx512.mask.range.s{p}" (v, v, v, I8, NIBBLE, QUIET) -> (v),
            Pure, Masked(pick(Vrangess, Vrangesd)), needs Avx512dq;
        "x86.avx512.mask{kind}.fixupimm.s{p}" (v, v, v.as_int(), WIDE_BYTE, I8, QUIET) -> (v)
            for kind in ["", "z"],
            Pure, MaskedUpdating { mnemonic: fix_up, clears: kind == "z" }, needs Avx512f;
        "x86.avx512.mask.cmp.s{p}" (v, v, TEST, I8, QUIET) -> (I8),
            Pure, ToMask(pick(Vcmpss, Vcmpsd)), needs Avx512f;
        "x86.avx512.mask.fpclass.s{p}" (v, WIDE_BYTE, I8) -> (I8),
            Pure, ToMask(pick(Vfpclassss, Vfpclasssd)), needs Avx512dq;
        "x86.avx512.vcomi.s{p}" (v, v, TEST, QUIET) -> (I32),
            Pure, ToMask(pick(Vcmpss, Vcmpsd)), needs Avx512f;
    }
}

/// Between integers and floats of type `t`.
fn conversions(table: &mut Table, p: char, t: Type) {
    let pick = |single, double| if t == F32 { single } else { double };
    let v = xmm(t);
    let rounded = [
        ("dq", I32, F, pick(Vcvtps2dq, Vcvtpd2dq)),
        ("udq", I32, F, pick(Vcvtps2udq, Vcvtpd2udq)),
        ("qq", I64, DQ, pick(Vcvtps2qq, Vcvtpd2qq)),
        ("uqq", I64, DQ, pick(Vcvtps2uqq, Vcvtpd2uqq)),
    ];
    let truncated = [
        ("dq", I32, F, pick(Vcvttps2dq, Vcvttpd2dq)),
        ("udq", I32, F, pick(Vcvttps2udq, Vcvttpd2udq)),
        ("qq", I64, DQ, pick(Vcvttps2qq, Vcvttpd2qq)),
        ("uqq", I64, DQ, pick(Vcvttps2uqq, Vcvttpd2uqq)),
    ];
    // AVX has the missing ones, without a mask.
    let has_member = |m: &Member, op| {
        !matches!(
            (op, m.bits),
            (Vcvtpd2dq | Vcvttpd2dq | Vcvttps2dq, ".256") | (Vcvttps2dq, ".128")
        )
    };
    for ((name, to, members, round), (_, _, _, truncate)) in rounded.into_iter().zip(truncated) {
        let widest = wider(t, to);
        target_ops! { table;
            "x86.avx512.mask.cvtp{p}2{name}{m}"
                (m.like(t, widest), m.like(to, widest), m.bits_for(widest), m.if_widest(ROUNDING)) -> (m.like(to, widest))
                for m in members.into_iter().filter(|m| has_member(m, round)),
                Ordered, Masked(round), needs m.needs();
            "x86.avx512.mask.cvttp{p}2{name}{m}"
                (m.like(t, widest), m.like(to, widest), m.bits_for(widest), m.if_widest(QUIET)) -> (m.like(to, widest))
                for m in members.into_iter().filter(|m| has_member(m, truncate)),
                Pure, Masked(truncate), needs m.needs();
        }
    }
    let sizes = [("", "32", I32), ("64", "64", I64)];
    let to_integer = [
        ("", pick(Vcvtss2si, Vcvtsd2si), pick(Vcvttss2si, Vcvttsd2si)),
        ("u", pick(Vcvtss2usi, Vcvtsd2usi), pick(Vcvttss2usi, Vcvttsd2usi)),
    ];
    target_ops! { table;
        "x86.avx512.vcvts{p}2{u}si{size}" (v, ROUNDING) -> (to)
            for ((u, op, _), (_, size, to)) in each(to_integer, sizes),
            Ordered, Plain(op), needs Avx512f;
        "x86.avx512.cvtts{p}2{u}si{size}" (v, QUIET) -> (to)
            for ((u, _, op), (size, _, to)) in each(to_integer, sizes),
            Pure, Plain(op), needs Avx512f;
        "x86.avx512.cvtsi2s{p}64" (v, I64, ROUNDING) -> (v),
            Ordered, Plain(pick(Vcvtsi2ss, Vcvtsi2sd)), needs Avx512f;
        "x86.avx512.cvtusi642s{p}" (v, I64, ROUNDING) -> (v),
            Ordered, Plain(pick(Vcvtusi2ss, Vcvtusi2sd)), needs Avx512f;
    }
}

fn other_conversions(table: &mut Table) {
    let [singles, doubles, half_singles] = [ZMM.of(F32), ZMM.of(F64), ZMM.like(F32, F64)];
    let from_integers = [
        ('s', I32, F32, Vcvtdq2ps, Avx512f),
        ('u', I32, F32, Vcvtudq2ps, Avx512f),
        ('s', I64, F32, Vcvtqq2ps, Avx512dq),
        ('u', I64, F32, Vcvtuqq2ps, Avx512dq),
        ('s', I64, F64, Vcvtqq2pd, Avx512dq),
        ('u', I64, F64, Vcvtuqq2pd, Avx512dq),
    ];
    target_ops! { table;
        "x86.avx512.{sign}itofp.round" (ZMM.of(t), ROUNDING) -> (ZMM.like(to, t))
            for (sign, t, to, op, feature) in from_integers, Ordered, Plain(op), needs feature;
        "x86.avx512.mask.cvt{u}qq2ps.128" (V2I64, V4F32, I8) -> (V4F32)
            for (u, op) in [("", Vcvtqq2ps), ("u", Vcvtuqq2ps)],
            Ordered, Masked(op), needs Avx512dq, Avx512vl;
        "x86.avx512.cvt{name}" (V4F32, I32, ROUNDING) -> (V4F32)
            for (name, op) in [("si2ss32", Vcvtsi2ss), ("usi2ss", Vcvtusi2ss)],
            Ordered, Plain(op), needs Avx512f;
        "x86.avx512.mask.cvtpd2ps" (V2F64, V4F32, I8) -> (V4F32),
            Ordered, Masked(Vcvtpd2ps), needs Avx512vl;
        "x86.avx512.mask.cvtpd2ps.512" (doubles, half_singles, I8, ROUNDING) -> (half_singles),
            Ordered, Masked(Vcvtpd2ps), needs Avx512f;
        "x86.avx512.mask.cvtps2pd.512" (half_singles, doubles, I8, QUIET) -> (doubles),
            Pure, Masked(Vcvtps2pd), needs Avx512f;
        "x86.avx512.mask.cvtsd2ss.round" (V4F32, V2F64, V4F32, I8, ROUNDING) -> (V4F32),
            Ordered, Masked(Vcvtsd2ss), needs Avx512f;
        "x86.avx512.mask.cvtss2sd.round" (V2F64, V4F32, V2F64, I8, QUIET) -> (V2F64),
            Pure, Masked(Vcvtss2sd), needs Avx512f;
        "x86.avx512.mask.vcvtph2ps.512" (ZMM.like(I16, F32), singles, I16, QUIET) -> (singles),
            Pure, Masked(Vcvtph2ps), needs Avx512f;
        "x86.avx512.mask.vcvtps2ph{m}"
            (m.of(F32), WIDE_BYTE, m.like(I16, F32), m.bits_for(F32)) -> (m.like(I16, F32))
            for m in F, Ordered, Masked(Vcvtps2ph), needs m.needs();
    }
}
