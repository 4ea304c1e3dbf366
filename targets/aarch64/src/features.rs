//! The extensions of the instruction set.

use legato_isel::FeatureSet;

legato_isel::features! {
    /// What a processor may have beyond Armv8.0 and NEON.
    Feature {
        Crc     "crc";
        V8_1    "v8.1a"     implies Crc;
        V8_2    "v8.2a"     implies V8_1;
    }
}

pub type Features = FeatureSet<Feature>;

impl Feature {
    /// Those of the processor that this runs on, if it is an AArch64 one.
    pub fn host() -> Option<Features> {
        std::cfg_select! {
            target_arch = "aarch64" => {
                let has_crc = std::arch::is_aarch64_feature_detected!("crc");
                Some(Features::of(has_crc.then_some(Feature::Crc)))
            }
            _ => { None }
        }
    }
}
