//! The extensions of the instruction set.

use legato_isel::FeatureSet;

legato_isel::features! {
    /// What a processor may have beyond Armv8.0 and NEON.
    Feature {
        Crc         "crc";
        /// Atomic updates in one instruction.
        Lse         "lse";
        /// `sqrdmlah` and `sqrdmlsh`.
        Rdm         "rdm";
        Aes         "aes";
        Sha2        "sha2";
        Crypto      "crypto"    implies Aes, Sha2;
        Sha3        "sha3"      implies Sha2;
        Sm4         "sm4";
        DotProd     "dotprod";
        /// Arithmetic on `f16`.
        FullFp16    "fullfp16";
        /// Products of `f16` that are added to an `f32`.
        Fp16Fml     "fp16fml"   implies FullFp16;
        I8mm        "i8mm";
        Bf16        "bf16";
        ComplxNum   "complxnum";
        JsConv      "jsconv";
        /// `frint32x` and its like.
        FpToInt     "fptoint";
        Rand        "rand";

        V8_1        "v8.1a"     implies Crc, Lse, Rdm;
        V8_2        "v8.2a"     implies V8_1;
        V8_3        "v8.3a"     implies V8_2, ComplxNum, JsConv;
        V8_4        "v8.4a"     implies V8_3, DotProd;
        V8_5        "v8.5a"     implies V8_4, FpToInt;
        V8_6        "v8.6a"     implies V8_5, I8mm, Bf16;
        V8_7        "v8.7a"     implies V8_6;
        V8_8        "v8.8a"     implies V8_7;
        V8_9        "v8.9a"     implies V8_8;
        V9          "v9a"       implies V8_5;
        V9_1        "v9.1a"     implies V9, V8_6;
        V9_2        "v9.2a"     implies V9_1, V8_7;
        V9_3        "v9.3a"     implies V9_2, V8_8;
        V9_4        "v9.4a"     implies V9_3, V8_9;
        V9_5        "v9.5a"     implies V9_4;
        V9_6        "v9.6a"     implies V9_5;
        V9_7        "v9.7a"     implies V9_6;
    }
}

pub type Features = FeatureSet<Feature>;

impl Feature {
    /// Those of the processor that this runs on, if it is an AArch64 one.
    pub fn host() -> Option<Features> {
        std::cfg_select! {
            target_arch = "aarch64" => {
                use std::arch::is_aarch64_feature_detected as has;
                let detected = [
                    (Feature::Crc, has!("crc")),
                    (Feature::Lse, has!("lse")),
                    (Feature::Rdm, has!("rdm")),
                    (Feature::Aes, has!("aes")),
                    (Feature::Sha2, has!("sha2")),
                    (Feature::Sha3, has!("sha3")),
                    (Feature::Sm4, has!("sm4")),
                    (Feature::DotProd, has!("dotprod")),
                    (Feature::FullFp16, has!("fp16")),
                    (Feature::Fp16Fml, has!("fhm")),
                    (Feature::I8mm, has!("i8mm")),
                    (Feature::Bf16, has!("bf16")),
                    (Feature::ComplxNum, has!("fcma")),
                    (Feature::JsConv, has!("jsconv")),
                    (Feature::FpToInt, has!("frintts")),
                    (Feature::Rand, has!("rand")),
                ];
                let present = detected.into_iter().filter(|&(_, is_present)| is_present);
                Some(Features::of(present.map(|(feature, _)| feature)))
            }
            _ => { None }
        }
    }
}
