//! The extensions of the instruction set.

use legato_isel::FeatureSet;

use Feature::*;

legato_isel::features! {
    /// What a processor may have beyond SSE2.
    Feature {
        Sse3    "sse3";
        Ssse3   "ssse3"     implies Sse3;
        Sse41   "sse4.1"    implies Ssse3;
        Crc32   "crc32";
        Sse42   "sse4.2"    implies Sse41, Crc32;
        Popcnt  "popcnt";
        /// `cmpxchg16b`.
        Cx16    "cx16";
        Aes     "aes";
        Pclmul  "pclmul";
        Xsave   "xsave";
        Avx     "avx"       implies Sse42, Xsave;
        Avx2    "avx2"      implies Avx;
        Fma     "fma"       implies Avx;
        Lzcnt   "lzcnt";
        Bmi1    "bmi";
        Bmi2    "bmi2";
    }
}

pub type Features = FeatureSet<Feature>;

impl Feature {
    /// Those of the level `x86-64-v2`.
    pub fn v2() -> Features {
        Features::of([Sse42, Popcnt, Cx16])
    }

    /// Those of the level `x86-64-v3`.
    pub fn v3() -> Features {
        Features::of([Avx2, Fma, Lzcnt, Bmi1, Bmi2, Popcnt, Cx16])
    }

    /// Those of the processor that this runs on, if it is an x86-64 one.
    pub fn host() -> Option<Features> {
        std::cfg_select! {
            target_arch = "x86_64" => {
                use std::is_x86_feature_detected as has;
                let is_present = |feature: &Feature| match feature {
                    Sse3 => has!("sse3"),
                    Ssse3 => has!("ssse3"),
                    Sse41 => has!("sse4.1"),
                    Crc32 | Sse42 => has!("sse4.2"),
                    Popcnt => has!("popcnt"),
                    Cx16 => has!("cmpxchg16b"),
                    Aes => has!("aes"),
                    Pclmul => has!("pclmulqdq"),
                    Xsave => has!("xsave"),
                    Avx => has!("avx"),
                    Avx2 => has!("avx2"),
                    Fma => has!("fma"),
                    Lzcnt => has!("lzcnt"),
                    Bmi1 => has!("bmi1"),
                    Bmi2 => has!("bmi2"),
                };
                let all = <Feature as legato_isel::Feature>::ALL;
                Some(Features::of(all.iter().copied().filter(is_present)))
            }
            _ => { None }
        }
    }
}
