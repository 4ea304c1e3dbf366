//! The extensions of the instruction set that selection knows of.

/// What a processor has beyond SSE2. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// SSE3, SSSE3, SSE4.1 and SSE4.2.
    pub sse4: bool,
    pub popcnt: bool,
    /// `cmpxchg16b`.
    pub cx16: bool,
    pub lzcnt: bool,
    /// BMI1 and BMI2.
    pub bmi: bool,
    pub fma: bool,
}

impl Features {
    /// How many sets of features there are.
    pub(crate) const COMBINATIONS: usize = 64;

    /// The level `x86-64-v2`.
    pub const V2: Features =
        Features { sse4: true, popcnt: true, cx16: true, lzcnt: false, bmi: false, fma: false };
    /// The level `x86-64-v3`.
    pub const V3: Features = Features { lzcnt: true, bmi: true, fma: true, ..Features::V2 };

    /// Those of the processor that this runs on, if it is an x86-64 one.
    pub fn host() -> Option<Features> {
        std::cfg_select! {
            target_arch = "x86_64" => {
                use std::is_x86_feature_detected as has;
                Some(Features {
                    sse4: has!("sse4.2"),
                    popcnt: has!("popcnt"),
                    cx16: has!("cmpxchg16b"),
                    lzcnt: has!("lzcnt"),
                    bmi: has!("bmi1") && has!("bmi2"),
                    fma: has!("fma"),
                })
            }
            _ => { None }
        }
    }

    /// These, changed by a list in LLVM's form, such as `+sse4.2,-fma`. Other names are passed over.
    pub(crate) fn changed_by(mut self, list: &str) -> Features {
        let mut bmi = [self.bmi; 2];
        for (sign, name) in list.split(',').filter_map(|item| item.split_at_checked(1)) {
            let is_on = sign == "+";
            match name {
                "sse4.2" => self.sse4 = is_on,
                "sse3" | "ssse3" | "sse4.1" => self.sse4 &= is_on,
                "popcnt" => self.popcnt = is_on,
                "cx16" => self.cx16 = is_on,
                "lzcnt" => self.lzcnt = is_on,
                "bmi" => bmi[0] = is_on,
                "bmi2" => bmi[1] = is_on,
                "fma" => self.fma = is_on,
                "avx" => self.fma &= is_on,
                _ => {}
            }
        }
        Features { bmi: bmi == [true; 2], ..self }
    }

    /// A number below [`Features::COMBINATIONS`] that no other set has.
    pub(crate) fn index(self) -> usize {
        let Features { sse4, popcnt, cx16, lzcnt, bmi, fma } = self;
        [sse4, popcnt, cx16, lzcnt, bmi, fma]
            .into_iter()
            .fold(0, |bits, has| bits << 1 | usize::from(has))
    }
}

#[cfg(test)]
mod tests {
    use super::Features;

    #[test]
    fn a_list_adds_and_removes_features() {
        let none = Features::default();
        assert_eq!(none.changed_by("+cx16,+popcnt,+sse4.1,+sse4.2"), Features::V2);
        assert_eq!(Features::V3.changed_by("-avx,-bmi2,-lzcnt"), Features::V2);
        assert_eq!(none.changed_by("+bmi2,+sse4.1,,é,+"), none);
    }
}
