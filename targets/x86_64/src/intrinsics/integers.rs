//! Operations on integer lanes and on bits, up to AVX2 and in their wider forms.

use iced_x86::Mnemonic::*;
use legato_isel::{Slot, target_ops};
use legato_mir::Opcode;

use super::Encoding::*;
use super::Meaning::Same;
use super::members::*;
use super::{StringsResult, Table};
use crate::Feature::*;
use crate::op::Condition::{Above, Below, Equal, Overflow, Sign};

const SSE2: [Member; 3] = since("sse2", "", None, Avx512bw);
const SSE2_128: [Member; 3] = since("sse2", ".128", None, Avx512bw);
const SSSE3: [Member; 3] = since("ssse3", ".128", Some(Ssse3), Avx512bw);
const SSSE3_TO_AVX2: [Member; 2] = until_avx2("ssse3", ".128", Ssse3);
const SSE41_TO_AVX2: [Member; 2] = until_avx2("sse41", "", Sse41);
const SCALE: Slot = Slot::among(I8, &[1, 2, 4, 8]);

pub fn fill(table: &mut Table) {
    arithmetic(table);
    shifts(table);
    moves(table);
    strings(table);
    cryptography(table);
}

fn arithmetic(table: &mut Table) {
    let horizontal = [
        ("add.w", I16, Vphaddw),
        ("add.sw", I16, Vphaddsw),
        ("add.d", I32, Vphaddd),
        ("sub.w", I16, Vphsubw),
        ("sub.sw", I16, Vphsubsw),
        ("sub.d", I32, Vphsubd),
    ];
    let signs = [('b', I8, Vpsignb), ('w', I16, Vpsignw), ('d', I32, Vpsignd)];
    let word_sums = SSE2.into_iter().zip(["pmadd.wd", "pmadd.wd", "pmaddw.d"]);
    let byte_sums = SSSE3.into_iter().zip(["pmadd.ub.sw", "pmadd.ub.sw", "pmaddubs.w"]);
    let tests = [("z", Equal), ("c", Below), ("nzc", Above)];
    target_ops! { table;
        "x86.{isa}.pavg.{l}{bits}" (m.of(t), m.of(t)) -> (m.of(t))
            for (m @ Member { isa, bits, .. }, (l, t, op)) in each(SSE2, [('b', I8, Vpavgb), ('w', I16, Vpavgw)]),
            Pure, Plain(op), needs m.needs();
        "x86.{isa}.{name}.w{bits}" (m.of(I16), m.of(I16)) -> (m.of(I16))
            for (m @ Member { isa, bits, .. }, (name, op)) in each(SSE2, [("pmulh", Opcode::Smulh), ("pmulhu", Opcode::Umulh)]),
            Pure, Generic(Same(op)), needs m.needs();
        "x86.{isa}.pmul.hr.sw{bits}" (m.of(I16), m.of(I16)) -> (m.of(I16))
            for m @ Member { isa, bits, .. } in SSSE3, Pure, Plain(Vpmulhrsw), needs m.needs();
        "x86.{isa}.{name}{bits}" (m.of(I16), m.of(I16)) -> (m.of(I32))
            for (m @ Member { isa, bits, .. }, name) in word_sums,
            Pure, Plain(Vpmaddwd), needs m.needs();
        "x86.{isa}.{name}{bits}" (m.of(I8), m.of(I8)) -> (m.of(I16))
            for (m @ Member { isa, bits, .. }, name) in byte_sums,
            Pure, Plain(Vpmaddubsw), needs m.needs();
        "x86.{isa}.psad.bw{bits}" (m.of(I8), m.of(I8)) -> (m.of(I64))
            for m @ Member { isa, bits, .. } in SSE2, Pure, Plain(Vpsadbw), needs m.needs();
        "x86.{isa}.mpsadbw" (m.of(I8), m.of(I8), BYTE) -> (m.of(I16))
            for m @ Member { isa, .. } in SSE41_TO_AVX2, Pure, Plain(Vmpsadbw), needs m.needs();
        "x86.{isa}.ph{name}{bits}" (m.of(t), m.of(t)) -> (m.of(t))
            for (m @ Member { isa, bits, .. }, (name, t, op)) in each(SSSE3_TO_AVX2, horizontal),
            Pure, Plain(op), needs m.needs();
        "x86.{isa}.psign.{l}{bits}" (m.of(t), m.of(t)) -> (m.of(t))
            for (m @ Member { isa, bits, .. }, (l, t, op)) in each(SSSE3_TO_AVX2, signs),
            Pure, Plain(op), needs m.needs();
        "x86.sse41.phminposuw"          (V8I16) -> (V8I16), Pure, Plain(Vphminposuw), needs Sse41;
        "x86.{isa}.ptest{name}{bits}" (m.of(I64), m.of(I64)) -> (I32)
            for (m @ Member { isa, bits, .. }, (name, when)) in each(until_avx("sse41", Some(Sse41)), tests),
            Pure, Flag(Vptest, when), needs m.needs();
    }
}

fn shifts(table: &mut Table) {
    let uniform = [
        ("psll", 'w', I16, Vpsllw),
        ("psll", 'd', I32, Vpslld),
        ("psll", 'q', I64, Vpsllq),
        ("psrl", 'w', I16, Vpsrlw),
        ("psrl", 'd', I32, Vpsrld),
        ("psrl", 'q', I64, Vpsrlq),
        ("psra", 'w', I16, Vpsraw),
        ("psra", 'd', I32, Vpsrad),
        ("psra", 'q', I64, Vpsraq),
    ];
    let by_lane = [
        ("psllv", 'w', I16, Vpsllvw),
        ("psllv", 'd', I32, Vpsllvd),
        ("psllv", 'q', I64, Vpsllvq),
        ("psrlv", 'w', I16, Vpsrlvw),
        ("psrlv", 'd', I32, Vpsrlvd),
        ("psrlv", 'q', I64, Vpsrlvq),
        ("psrav", 'w', I16, Vpsravw),
        ("psrav", 'd', I32, Vpsravd),
        ("psrav", 'q', I64, Vpsravq),
    ];
    for (name, l, t, op) in uniform {
        let members = match op {
            Vpsraq => evex(Avx512f),
            _ if t == I16 => SSE2,
            _ => since("sse2", "", None, Avx512f),
        };
        target_ops! { table;
            "x86.{isa}.{name}.{l}{bits}" (m.of(t), xmm(t)) -> (m.of(t))
                for m @ Member { isa, bits, .. } in members, Pure, Plain(op), needs m.needs();
            "x86.{isa}.{name}i.{l}{bits}" (m.of(t), I32) -> (m.of(t))
                for m @ Member { isa, bits, .. } in members, Pure, Shift(op), needs m.needs();
        }
    }
    for (name, l, t, op) in by_lane {
        let [narrow, wide] = both("avx2", Avx2);
        let members = match op {
            Vpsravq => evex(Avx512f),
            _ if t == I16 => evex(Avx512bw),
            _ => [narrow, wide, evex(Avx512f)[2]],
        };
        target_ops! { table;
            "x86.{isa}.{name}.{l}{bits}" (m.of(t), m.of(t)) -> (m.of(t))
                for m @ Member { isa, bits, .. } in members, Pure, Plain(op), needs m.needs();
        }
    }
}

fn moves(table: &mut Table) {
    let packs =
        [("sswb", I16, I8, Vpacksswb), ("uswb", I16, I8, Vpackuswb), ("ssdw", I32, I16, Vpackssdw)];
    let [xmm_signs, ymm_signs, _] = SSE2_128;
    let masked = [
        ("avx", "ps", F32, Avx),
        ("avx", "pd", F64, Avx),
        ("avx2", "d", I32, Avx2),
        ("avx2", "q", I64, Avx2),
    ];
    let gathered =
        each([('d', I32), ('q', I64)], [("d", I32), ("q", I64), ("ps", F32), ("pd", F64)]);
    target_ops! { table;
        "x86.{isa}.pack{name}{bits}" (m.of(t), m.of(t)) -> (m.of(to))
            for (m @ Member { isa, bits, .. }, (name, t, to, op)) in each(SSE2_128, packs),
            Pure, Plain(op), needs m.needs();
        "x86.{isa}.packusdw{bits}" (m.of(I32), m.of(I32)) -> (m.of(I16))
            for m @ Member { isa, bits, .. } in since("sse41", "", Some(Sse41), Avx512bw),
            Pure, Plain(Vpackusdw), needs m.needs();
        "x86.{isa}.pshuf.b{bits}" (m.of(I8), m.of(I8)) -> (m.of(I8))
            for m @ Member { isa, bits, .. } in SSSE3, Pure, Plain(Vpshufb), needs m.needs();
        "x86.{isa}.pblendvb" (m.of(I8), m.of(I8), m.of(I8)) -> (m.of(I8))
            for m @ Member { isa, .. } in SSE41_TO_AVX2, Pure, WithXmm0(Vpblendvb), needs m.needs();
        "x86.{isa}.pmovmskb{bits}" (m.of(I8)) -> (I32)
            for m @ Member { isa, bits, .. } in [xmm_signs, ymm_signs],
            Pure, Generic(Same(Opcode::SignBits)), needs m.needs();
        "x86.avx2.perm{name}" (t.vector(8), I32.vector(8)) -> (t.vector(8))
            for (name, t, op) in [("d", I32, Vpermd), ("ps", F32, Vpermps)],
            Pure, Swapped(op), needs Avx2;
        "x86.sse4a.extrq" (V2I64, V16I8) -> (V2I64),
            Pure, Updating(Extrq), needs Sse4a;
        "x86.sse4a.insertq" (V2I64, V2I64) -> (V2I64),
            Pure, Updating(Insertq), needs Sse4a;

        "x86.{isa}.ldu.dq{bits}" (PTR) -> (m.of(I8))
            for m @ Member { isa, bits, .. } in until_avx("sse3", Some(Sse3)),
            Ordered, Generic(Same(Opcode::Load)), needs m.needs();
        "x86.sse2.maskmov.dqu"          (V16I8, V16I8, PTR) -> (), Ordered, StoreBytes;
        "x86.{isa}.maskload.{name}{m}" (PTR, m.of(t).as_int()) -> (m.of(t))
            for (m, (isa, name, t, feature)) in each(both("", Avx), masked),
            Ordered, Generic(Same(Opcode::MaskedLoad)), needs feature;
        "x86.{isa}.maskstore.{name}{m}" (PTR, m.of(t).as_int(), m.of(t)) -> ()
            for (m, (isa, name, t, feature)) in each(both("", Avx), masked),
            Ordered, Generic(Same(Opcode::MaskedStore)), needs feature;
        "x86.avx2.gather.{i}.{name}{m}"
            (m.like(t, wider(t, by)), PTR, m.like(by, wider(t, by)), m.like(t, wider(t, by)), SCALE) -> (m.like(t, wider(t, by)))
            for (m, ((i, by), (name, t))) in each(both("", Avx2), gathered),
            Ordered, Gather, needs Avx2;
    }
}

fn strings(table: &mut Table) {
    let flags = [('a', Above), ('c', Below), ('o', Overflow), ('s', Sign), ('z', Equal)];
    for (kind, length, [index, mask]) in
        [('e', Some(I32), [Vpcmpestri, Vpcmpestrm]), ('i', None, [Vpcmpistri, Vpcmpistrm])]
    {
        target_ops! { table;
            "x86.sse42.pcmp{kind}stri128" (V16I8, length, V16I8, length, BYTE) -> (I32),
                Pure, Strings(index, StringsResult::Index), needs Sse42;
            "x86.sse42.pcmp{kind}strm128" (V16I8, length, V16I8, length, BYTE) -> (V16I8),
                Pure, Strings(mask, StringsResult::Mask), needs Sse42;
            "x86.sse42.pcmp{kind}stri{flag}128" (V16I8, length, V16I8, length, BYTE) -> (I32)
                for (flag, when) in flags,
                Pure, Strings(index, StringsResult::Flag(when)), needs Sse42;
        }
    }
}

fn cryptography(table: &mut Table) {
    let rounds =
        [("enc", Vaesenc), ("enclast", Vaesenclast), ("dec", Vaesdec), ("declast", Vaesdeclast)];
    let sha = [
        ("1msg1", Sha1msg1),
        ("1msg2", Sha1msg2),
        ("1nexte", Sha1nexte),
        ("256msg1", Sha256msg1),
        ("256msg2", Sha256msg2),
    ];
    let affine = [("", Vgf2p8affineqb), ("inv", Vgf2p8affineinvqb)];
    let galois = widening(".128", [Gfni; 2], Avx512f);
    target_ops! { table;
        "x86.aesni.aes{name}{m}" (m.of(I64), m.of(I64)) -> (m.of(I64))
            for (m, (name, op)) in each(widening("", [Aes, Vaes], Avx512f), rounds),
            Pure, Plain(op), needs m.needs();
        "x86.aesni.aesimc"              (V2I64) -> (V2I64), Pure, Plain(Vaesimc), needs Aes;
        "x86.aesni.aeskeygenassist" (V2I64, BYTE) -> (V2I64),
            Pure, Plain(Vaeskeygenassist), needs Aes;
        "x86.pclmulqdq{m}" (m.of(I64), m.of(I64), BYTE) -> (m.of(I64))
            for m in widening("", [Pclmul, crate::Feature::Vpclmulqdq], Avx512f),
            Pure, Plain(iced_x86::Mnemonic::Vpclmulqdq), needs m.needs();
        "x86.sha{name}" (V4I32, V4I32) -> (V4I32)
            for (name, op) in sha, Pure, Plain(op), needs Sha;
        "x86.sha1rnds4" (V4I32, V4I32, Slot::between(I8, 0, 3)) -> (V4I32),
            Pure, Plain(Sha1rnds4), needs Sha;
        "x86.sha256rnds2" (V4I32, V4I32, V4I32) -> (V4I32),
            Pure, WithXmm0(Sha256rnds2), needs Sha;
        "x86.vgf2p8affine{name}qb{m}" (m.of(I8), m.of(I8), BYTE) -> (m.of(I8))
            for (m, (name, op)) in each(galois, affine), Pure, Plain(op), needs m.needs();
        "x86.vgf2p8mulb{m}" (m.of(I8), m.of(I8)) -> (m.of(I8))
            for m in galois, Pure, Plain(Vgf2p8mulb), needs m.needs();
    }
}
