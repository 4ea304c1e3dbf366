//! The terms of the table: types, immediates, and the members of the usual families.

use std::fmt;

use legato_isel::Slot;
use legato_mir::Type;

pub use legato_legalizer::types::{
    F32, F64, I8, I16, I32, I64, P0 as PTR, V2F64, V2I64, V4F32, V4I32, V8I16, V16I8,
};

use crate::Feature::{self, *};
use crate::op::form::Width::{self, Xmm, Ymm, Zmm};

pub const BYTE: Slot = Slot::between(I8, 0, 0xff);
/// The same as an `i32`.
pub const WIDE_BYTE: Slot = Slot::between(I32, 0, 0xff);
pub const NIBBLE: Slot = Slot::between(I32, 0, 0xf);
/// The current rounding mode, or one of the four with no exceptions.
pub const ROUNDING: Slot = Slot::among(I32, &[4, 8, 9, 10, 11]);
/// With exceptions or without.
pub const QUIET: Slot = Slot::among(I32, &[4, 8]);

/// A member of a family that differs only in the width of its vectors.
#[derive(Clone, Copy)]
pub struct Member {
    /// The start and the end of its name.
    pub isa: &'static str,
    pub bits: &'static str,
    pub width: Width,
    pub features: [Option<Feature>; 2],
}

/// The end of its name.
impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.bits)
    }
}

impl Member {
    const fn new(
        isa: &'static str,
        bits: &'static str,
        width: Width,
        feature: Option<Feature>,
    ) -> Member {
        Member { isa, bits, width, features: [feature, None] }
    }

    /// Its vector of `lane`.
    pub fn of(self, lane: Type) -> Type {
        lane.vector(self.width.bytes() as u32 / lane.bytes())
    }

    /// A vector of `lane` with as many as it has of `model`, but one that fills a register.
    pub fn like(self, lane: Type, model: Type) -> Type {
        lane.vector(self.of(model).lanes().max(Xmm.bytes() as u32 / lane.bytes()))
    }

    /// An `i1` for each of its `lane`s.
    pub fn mask(self, lane: Type) -> Type {
        self.of(lane).with_int(1)
    }

    /// The integer with a bit for each of them.
    pub fn bits_for(self, lane: Type) -> Type {
        Type::int(self.of(lane).lanes().max(I8.bits()))
    }

    /// `slot` if it has 512 bits, since only those instructions have a rounding mode.
    pub fn if_widest(self, slot: Slot) -> Option<Slot> {
        (self.width == Zmm).then_some(slot)
    }

    pub fn needs(self) -> Vec<Feature> {
        self.features.into_iter().flatten().collect()
    }
}

/// An instruction on integers that `isa` has brought, and its wider forms. Those of AVX-512 need `widest`.
pub const fn since(
    isa: &'static str,
    bits: &'static str,
    feature: Option<Feature>,
    widest: Feature,
) -> [Member; 3] {
    [
        Member::new(isa, bits, Xmm, feature),
        Member::new("avx2", "", Ymm, Some(Avx2)),
        Member::new("avx512", ".512", Zmm, Some(widest)),
    ]
}

/// The same without that of AVX-512.
pub const fn until_avx2(isa: &'static str, bits: &'static str, feature: Feature) -> [Member; 2] {
    let [narrow, wide, _] = since(isa, bits, Some(feature), Avx512f);
    [narrow, wide]
}

/// An instruction that `isa` has brought, and its form under AVX.
pub const fn until_avx(isa: &'static str, feature: Option<Feature>) -> [Member; 2] {
    [Member::new(isa, "", Xmm, feature), Member::new("avx", ".256", Ymm, Some(Avx))]
}

/// One of 128 and of 256 bits, of which only the second says so.
pub const fn both(isa: &'static str, feature: Feature) -> [Member; 2] {
    [Member::new(isa, "", Xmm, Some(feature)), Member::new(isa, ".256", Ymm, Some(feature))]
}

/// The same, of which each says so.
pub const fn vex(feature: Feature) -> [Member; 2] {
    [
        Member::new("avx512", ".128", Xmm, Some(feature)),
        Member::new("avx512", ".256", Ymm, Some(feature)),
    ]
}

/// One of AVX-512, in its three widths.
pub const fn evex(feature: Feature) -> [Member; 3] {
    let features = [Some(feature), Some(Avx512vl)];
    let [narrow, wide] = vex(feature);
    [
        Member { features, ..narrow },
        Member { features, ..wide },
        Member::new("avx512", ".512", Zmm, Some(feature)),
    ]
}

/// One whose three widths need these features, besides those for their registers.
pub const fn widening(
    first_bits: &'static str,
    [narrow, wide]: [Feature; 2],
    widest: Feature,
) -> [Member; 3] {
    [
        Member::new("", first_bits, Xmm, Some(narrow)),
        Member { isa: "", bits: ".256", width: Ymm, features: [Some(wide), Some(Avx)] },
        Member { isa: "", bits: ".512", width: Zmm, features: [Some(wide), Some(widest)] },
    ]
}

/// Each of `firsts` with each of `seconds`.
pub fn each<A: Copy, B: Copy>(
    firsts: impl IntoIterator<Item = A>,
    seconds: impl IntoIterator<Item = B, IntoIter: Clone>,
) -> Vec<(A, B)> {
    let seconds = seconds.into_iter();
    firsts
        .into_iter()
        .flat_map(|first| seconds.clone().map(move |second| (first, second)))
        .collect()
}

/// The letter, the lane and the choice for floats of single and of double precision.
pub const fn precisions<T: Copy>(single: T, double: T) -> [(char, Type, T); 2] {
    [('s', F32, single), ('d', F64, double)]
}

/// The vector of `lane` in an `xmm` register.
pub fn xmm(lane: Type) -> Type {
    lane.vector(Xmm.bytes() as u32 / lane.bytes())
}

/// The one with more bits.
pub fn wider(first: Type, second: Type) -> Type {
    if first.bits() >= second.bits() { first } else { second }
}
