//! The table of `src/op/form.rs`: the encodings that iced-x86 knows of each vector instruction.

use std::collections::BTreeMap;
use std::fmt::Write;

use iced_x86::{Code, CpuidFeature, EncodingKind, Mnemonic, OpCodeOperandKind};

/// AVX-512 has other names for some instructions. Each on the right also stands for its left one.
const SUCCESSORS: [(Mnemonic, Mnemonic); 13] = {
    use Mnemonic::*;
    [
        (Vpand, Vpandd),
        (Vpandn, Vpandnd),
        (Vpor, Vpord),
        (Vpxor, Vpxord),
        (Vandps, Vpandd),
        (Vandnps, Vpandnd),
        (Vorps, Vpord),
        (Vxorps, Vpxord),
        (Vroundps, Vrndscaleps),
        (Vroundpd, Vrndscalepd),
        (Vextracti128, Vextracti32x4),
        (Vinserti128, Vinserti32x4),
        (Vbroadcastf128, Vbroadcastf32x4),
    ]
};

pub fn table() -> String {
    let by_name: BTreeMap<String, Mnemonic> =
        Mnemonic::values().map(|mnemonic| (format!("{mnemonic:?}"), mnemonic)).collect();
    let mut families: BTreeMap<Mnemonic, Vec<(Code, String)>> = BTreeMap::new();
    for code in Code::values() {
        let Some(form) = form(code) else { continue };
        let vex_name = format!("V{}", format!("{:?}", code.mnemonic()).to_lowercase());
        let family = by_name.get(&vex_name).copied().unwrap_or(code.mnemonic());
        families.entry(family).or_default().push((code, form));
    }
    for (family, successor) in SUCCESSORS {
        let forms = families[&successor].clone();
        families.get_mut(&family).expect("it is a vector instruction").extend(forms);
    }

    let mut rows = String::new();
    let mut arms = String::new();
    let mut count = 0;
    for (family, forms) in &mut families {
        forms.sort_by_key(|(code, _)| code.encoding());
        writeln!(arms, "Mnemonic::{family:?} => {count}..{},", count + forms.len()).unwrap();
        for (_, form) in forms {
            writeln!(rows, "{form},").unwrap();
            count += 1;
        }
    }
    format!(
        "static FORMS: [Form; {count}] = [\n{rows}];\n\
         fn forms_of(mnemonic: Mnemonic) -> Range<u16> {{ match mnemonic {{\n{arms}_ => 0..0 }} }}\n"
    )
}

/// The `Form` of `code` as Rust, if it has vector or mask operands and legato knows its features.
fn form(code: Code) -> Option<String> {
    let info = code.op_code();
    let encoding = match code.encoding() {
        _ if !info.is_instruction() || !info.mode64() => return None,
        EncodingKind::Legacy => "Legacy",
        EncodingKind::VEX => "Vex",
        EncodingKind::EVEX => "Evex",
        _ => return None,
    };
    let (has_immediate, kinds) = match info.op_kinds() {
        [others @ .., OpCodeOperandKind::imm8] => (true, others),
        all => (false, all),
    };
    let mut operands = kinds.iter().map(|&kind| operand(kind)).collect::<Option<Vec<_>>>()?;
    let has = |suffix: &str| operands.iter().any(|name| name.ends_with(suffix));
    let width = ["Zmm", "Ymm", "Xmm"].into_iter().find(|width| has(width));
    let width = width.or(has("Mask").then_some("Xmm"))?;
    operands.resize(4, "Absent");
    let memory_at = kinds.iter().position(|kind| format!("{kind:?}").contains("mem"));

    let mut features = Vec::new();
    for &needed in code.cpuid_features() {
        if !matches!(needed, CpuidFeature::SSE | CpuidFeature::SSE2) {
            features.push(format!("Some(Feature::{})", feature(needed)?));
        }
    }
    features.resize(3, "None".into());
    Some(format!(
        "Form {{ code: Code::{code:?}, encoding: Encoding::{encoding}, width: Width::{width}, \
         operands: [Kind::{}], has_immediate: {has_immediate}, memory_at: {memory_at:?}, \
         memory_bytes: {}, features: [{}] }}",
        operands.join(", Kind::"),
        info.memory_size().size(),
        features.join(", "),
    ))
}

/// The variant of `Kind`.
fn operand(kind: OpCodeOperandKind) -> Option<&'static str> {
    use OpCodeOperandKind::*;
    Some(match kind {
        xmm_reg | xmm_rm | xmm_vvvv | xmm_is4 | xmm_or_mem => "Xmm",
        ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 | ymm_or_mem => "Ymm",
        zmm_reg | zmm_rm | zmm_vvvv | zmm_or_mem => "Zmm",
        k_reg | k_rm | k_vvvv | k_or_mem => "Mask",
        r32_reg | r32_rm | r32_or_mem => "Dword",
        r64_reg | r64_rm | r64_or_mem => "Qword",
        mem | seg_rDI => "Memory",
        mem_vsib32x | mem_vsib64x => "IndexedByXmm",
        mem_vsib32y | mem_vsib64y => "IndexedByYmm",
        mem_vsib32z | mem_vsib64z => "IndexedByZmm",
        _ => return Option::None,
    })
}

/// The variant of `Feature`.
fn feature(feature: CpuidFeature) -> Option<&'static str> {
    use CpuidFeature::*;
    Some(match feature {
        SSE3 => "Sse3",
        SSSE3 => "Ssse3",
        SSE4_1 => "Sse41",
        SSE4_2 => "Sse42",
        SSE4A => "Sse4a",
        AES => "Aes",
        PCLMULQDQ => "Pclmul",
        SHA => "Sha",
        GFNI => "Gfni",
        AVX => "Avx",
        AVX2 => "Avx2",
        FMA => "Fma",
        F16C => "F16c",
        VAES => "Vaes",
        VPCLMULQDQ => "Vpclmulqdq",
        AVX_VNNI => "AvxVnni",
        AVX_VNNI_INT8 => "AvxVnniInt8",
        AVX_IFMA => "AvxIfma",
        AVX512F => "Avx512f",
        AVX512VL => "Avx512vl",
        AVX512BW => "Avx512bw",
        AVX512DQ => "Avx512dq",
        AVX512CD => "Avx512cd",
        AVX512_VBMI => "Avx512vbmi",
        AVX512_VBMI2 => "Avx512vbmi2",
        AVX512_BITALG => "Avx512bitalg",
        AVX512_VNNI => "Avx512vnni",
        AVX512_IFMA => "Avx512ifma",
        AVX512_VPOPCNTDQ => "Avx512vpopcntdq",
        _ => return None,
    })
}
