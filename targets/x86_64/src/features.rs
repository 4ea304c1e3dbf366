//! The extensions of the instruction set.

use legato_isel::FeatureSet;

use Feature::*;

legato_isel::features! {
    /// What a processor may have beyond SSE2.
    Feature {
        Sse3            "sse3";
        Ssse3           "ssse3"             implies Sse3;
        Sse41           "sse4.1"            implies Ssse3;
        Crc32           "crc32";
        Sse42           "sse4.2"            implies Sse41 brings Crc32;
        Sse4a           "sse4a"             implies Sse3;
        Popcnt          "popcnt";
        /// `cmpxchg16b`.
        Cx16            "cx16";
        Lzcnt           "lzcnt";
        Bmi1            "bmi";
        Bmi2            "bmi2";
        Movbe           "movbe";
        Aes             "aes";
        Pclmul          "pclmul";
        Sha             "sha";
        Gfni            "gfni";
        Rdrand          "rdrnd";
        Rdseed          "rdseed";
        Rdpid           "rdpid";
        Fsgsbase        "fsgsbase";
        Clflushopt      "clflushopt";
        Clwb            "clwb";
        Xsave           "xsave";
        Xsaveopt        "xsaveopt"          implies Xsave;
        Xsavec          "xsavec"            implies Xsave;
        Avx             "avx"               implies Sse42 brings Xsave;
        Avx2            "avx2"              implies Avx;
        Fma             "fma"               implies Avx;
        F16c            "f16c"              implies Avx;
        Vaes            "vaes"              implies Aes, Avx2;
        Vpclmulqdq      "vpclmulqdq"        implies Pclmul, Avx;
        AvxVnni         "avxvnni"           implies Avx2;
        AvxVnniInt8     "avxvnniint8"       implies Avx2;
        AvxIfma         "avxifma"           implies Avx2;
        Avx512f         "avx512f"           implies Avx2, Fma, F16c;
        /// The forms of 128 and 256 bits.
        Avx512vl        "avx512vl"          implies Avx512f;
        /// Lanes of 8 and 16 bits, and masks of 32 and 64.
        Avx512bw        "avx512bw"          implies Avx512f;
        Avx512dq        "avx512dq"          implies Avx512f;
        Avx512cd        "avx512cd"          implies Avx512f;
        Avx512vbmi      "avx512vbmi"        implies Avx512bw;
        Avx512vbmi2     "avx512vbmi2"       implies Avx512bw;
        Avx512bitalg    "avx512bitalg"      implies Avx512bw;
        Avx512vnni      "avx512vnni"        implies Avx512f;
        Avx512ifma      "avx512ifma"        implies Avx512f;
        Avx512vpopcntdq "avx512vpopcntdq"   implies Avx512f;
        // No instruction of these is selected. They count for what they imply.
        Fma4            "fma4"              implies Avx, Sse4a;
        Xop             "xop"               implies Fma4;
        Sm3             "sm3"               implies Avx;
        Sm4             "sm4"               implies Avx2;
        Sha512          "sha512"            implies Avx2;
        AvxNeConvert    "avxneconvert"      implies Avx2;
        AvxVnniInt16    "avxvnniint16"      implies Avx2;
        Avx512bf16      "avx512bf16"        implies Avx512bw;
        Avx512fp16      "avx512fp16"        implies Avx512bw;
        Avx512vp2       "avx512vp2intersect" implies Avx512f;
        Avx101          "avx10.1"           implies Avx512vl, Avx512dq, Avx512cd, Avx512vbmi, Avx512vbmi2,
            Avx512bitalg, Avx512vnni, Avx512ifma, Avx512vpopcntdq, Avx512bf16, Avx512fp16;
        Avx102          "avx10.2"           implies Avx101;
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
        Features::of(Feature::v2().iter().chain([Avx2, Fma, F16c, Lzcnt, Bmi1, Bmi2, Movbe]))
    }

    /// Those of the level `x86-64-v4`.
    pub fn v4() -> Features {
        Features::of(Feature::v3().iter().chain([Avx512vl, Avx512bw, Avx512dq, Avx512cd]))
    }

    /// Those of the processor that this runs on, if it is an x86-64 one.
    pub fn host() -> Option<Features> {
        std::cfg_select! {
            target_arch = "x86_64" => {
                let all = <Feature as legato_isel::Feature>::ALL;
                Some(Features::of(all.iter().copied().filter(|feature| feature.is_on_host())))
            }
            _ => { None }
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn is_on_host(self) -> bool {
        use std::is_x86_feature_detected as has;
        match self {
            Sse3 => has!("sse3"),
            Ssse3 => has!("ssse3"),
            Sse41 => has!("sse4.1"),
            Crc32 | Sse42 => has!("sse4.2"),
            Sse4a => has!("sse4a"),
            Popcnt => has!("popcnt"),
            Cx16 => has!("cmpxchg16b"),
            Lzcnt => has!("lzcnt"),
            Bmi1 => has!("bmi1"),
            Bmi2 => has!("bmi2"),
            Movbe => has!("movbe"),
            Aes => has!("aes"),
            Pclmul => has!("pclmulqdq"),
            Sha => has!("sha"),
            Gfni => has!("gfni"),
            Rdrand => has!("rdrand"),
            Rdseed => has!("rdseed"),
            // The standard library does not detect these, and only intrinsics need them.
            Rdpid | Fsgsbase | Clflushopt | Clwb => false,
            Fma4 | Xop | Sm3 | Sm4 | Sha512 | AvxNeConvert | AvxVnniInt16 | Avx512bf16
            | Avx512fp16 | Avx512vp2 | Avx101 | Avx102 => false,
            Xsave => has!("xsave"),
            Xsaveopt => has!("xsaveopt"),
            Xsavec => has!("xsavec"),
            Avx => has!("avx"),
            Avx2 => has!("avx2"),
            Fma => has!("fma"),
            F16c => has!("f16c"),
            Vaes => has!("vaes"),
            Vpclmulqdq => has!("vpclmulqdq"),
            AvxVnni => has!("avxvnni"),
            AvxVnniInt8 => has!("avxvnniint8"),
            AvxIfma => has!("avxifma"),
            Avx512f => has!("avx512f"),
            Avx512vl => has!("avx512vl"),
            Avx512bw => has!("avx512bw"),
            Avx512dq => has!("avx512dq"),
            Avx512cd => has!("avx512cd"),
            Avx512vbmi => has!("avx512vbmi"),
            Avx512vbmi2 => has!("avx512vbmi2"),
            Avx512bitalg => has!("avx512bitalg"),
            Avx512vnni => has!("avx512vnni"),
            Avx512ifma => has!("avx512ifma"),
            Avx512vpopcntdq => has!("avx512vpopcntdq"),
        }
    }
}
