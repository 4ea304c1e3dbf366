//! The extensions of the instruction set.

use legato_isel::FeatureSet;

legato_isel::features! {
    /// What a processor may have beyond RV64GC.
    Feature {
        /// Additions of a shifted or a zero-extended index.
        Zba "zba";
        /// Counts, rotations, extremes, short extensions, and logic with an inverted operand.
        Zbb "zbb";
        B   "b"     implies Zba, Zbb;
    }
}

pub type Features = FeatureSet<Feature>;

impl Feature {
    /// Those of the processor that this runs on, if it is a RISC-V one.
    pub fn host() -> Option<Features> {
        std::cfg_select! {
            target_arch = "riscv64" => {
                use std::arch::is_riscv_feature_detected as has;
                let detected = [(Feature::Zba, has!("zba")), (Feature::Zbb, has!("zbb"))];
                let present = detected.into_iter().filter(|&(_, is_present)| is_present);
                Some(Features::of(present.map(|(feature, _)| feature)))
            }
            _ => { None }
        }
    }
}
