//! NEON's integer instructions. A vector type gives their arrangement.
//!
//! An instruction that widens or narrows takes the type with the narrow lanes. If that fills a
//! register, the instruction works on its upper half. A type with one lane gives the scalar form.

use legato_mir::Type;

use super::word::{Word, family};

fn lane_size(ty: Type) -> u32 {
    ty.element().bytes().ilog2()
}

impl Word {
    /// Chooses between 64 and 128 bits.
    pub(crate) fn length(self, ty: Type) -> Word {
        self.with((ty.bits() > 64).into(), 30)
    }

    /// Chooses the length and the size of the lanes.
    pub(crate) fn arranged(self, ty: Type) -> Word {
        self.length(ty).with(lane_size(ty), 22)
    }

    /// Chooses the scalar form if `ty` has only one lane.
    pub(super) fn scalar_if_single(self, ty: Type) -> Word {
        self.with(if ty.lanes() == 1 { 0b101 } else { 0 }, 28)
    }

    /// Names lane `index` of Rm, which has lanes like those of `ty`.
    pub(super) fn with_lane(self, ty: Type, index: u32) -> Word {
        let word = index * ty.element_bits() / 32;
        self.with(word / 2, 11).with(word % 2, 21)
    }
}

family! {
    Lanes {
        Add = 0x0E20_8400,
        Sub = 0x2E20_8400,
        Mul = 0x0E20_9C00,
        Mla = 0x0E20_9400,
        Mls = 0x2E20_9400,
        Shadd = 0x0E20_0400,
        Uhadd = 0x2E20_0400,
        Srhadd = 0x0E20_1400,
        Urhadd = 0x2E20_1400,
        Shsub = 0x0E20_2400,
        Uhsub = 0x2E20_2400,
        Sqadd = 0x0E20_0C00,
        Uqadd = 0x2E20_0C00,
        Sqsub = 0x0E20_2C00,
        Uqsub = 0x2E20_2C00,
        Suqadd = 0x0E20_3800,
        Usqadd = 0x2E20_3800,
        Smax = 0x0E20_6400,
        Umax = 0x2E20_6400,
        Smin = 0x0E20_6C00,
        Umin = 0x2E20_6C00,
        Sshl = 0x0E20_4400,
        Ushl = 0x2E20_4400,
        Srshl = 0x0E20_5400,
        Urshl = 0x2E20_5400,
        Sqshl = 0x0E20_4C00,
        Uqshl = 0x2E20_4C00,
        Sqrshl = 0x0E20_5C00,
        Uqrshl = 0x2E20_5C00,
        Saba = 0x0E20_7C00,
        Uaba = 0x2E20_7C00,
        Sabd = 0x0E20_7400,
        Uabd = 0x2E20_7400,
        Abs = 0x0E20_B800,
        Neg = 0x2E20_B800,
        Clz = 0x2E20_4800,
        Cls = 0x0E20_4800,
        Cnt = 0x0E20_5800,
        Sqabs = 0x0E20_7800,
        Sqneg = 0x2E20_7800,
        Urecpe = 0x0E21_C800,
        Ursqrte = 0x2E21_C800,

        Pmul = 0x2E20_9C00,
        Sqdmulh = 0x0E20_B400,
        Sqrdmulh = 0x2E20_B400,
        Sqrdmlah = 0x2E00_8400,
        Sqrdmlsh = 0x2E00_8C00,
        /// These two take the arrangement of the sums.
        Sdot = 0x0E00_9400,
        Udot = 0x2E00_9400,

        Cmeq = 0x2E20_8C00,
        Cmgt = 0x0E20_3400,
        Cmhi = 0x2E20_3400,
        Cmge = 0x0E20_3C00,
        Cmhs = 0x2E20_3C00,
        Cmtst = 0x0E20_8C00,
        CmeqZero = 0x0E20_9800,
        CmgtZero = 0x0E20_8800,
        CmgeZero = 0x2E20_8800,
        CmleZero = 0x2E20_9800,
        CmltZero = 0x0E20_A800,

        Saddl = 0x0E20_0000,
        Uaddl = 0x2E20_0000,
        Saddw = 0x0E20_1000,
        Uaddw = 0x2E20_1000,
        Ssubl = 0x0E20_2000,
        Usubl = 0x2E20_2000,
        Ssubw = 0x0E20_3000,
        Usubw = 0x2E20_3000,
        Smull = 0x0E20_C000,
        Umull = 0x2E20_C000,
        Smlal = 0x0E20_8000,
        Umlal = 0x2E20_8000,
        Smlsl = 0x0E20_A000,
        Umlsl = 0x2E20_A000,
        Pmull = 0x0E20_E000,
        Sqdmull = 0x0E20_D000,
        Sqdmlal = 0x0E20_9000,
        Sqdmlsl = 0x0E20_B000,
        Saddlp = 0x0E20_2800,
        Uaddlp = 0x2E20_2800,
        Sadalp = 0x0E20_6800,
        Uadalp = 0x2E20_6800,
        Shll = 0x2E21_3800,
        Sabal = 0x0E20_5000,
        Uabal = 0x2E20_5000,
        Sabdl = 0x0E20_7000,
        Uabdl = 0x2E20_7000,
        Xtn = 0x0E21_2800,
        Sqxtn = 0x0E21_4800,
        Uqxtn = 0x2E21_4800,
        Sqxtun = 0x2E21_2800,
        Addhn = 0x0E20_4000,
        Subhn = 0x0E20_6000,
        Raddhn = 0x2E20_4000,
        Rsubhn = 0x2E20_6000,

        Addp = 0x0E20_BC00,
        Smaxp = 0x0E20_A400,
        Umaxp = 0x2E20_A400,
        Sminp = 0x0E20_AC00,
        Uminp = 0x2E20_AC00,
        Addv = 0x0E31_B800,
        Saddlv = 0x0E30_3800,
        Uaddlv = 0x2E30_3800,
        Smaxv = 0x0E30_A800,
        Umaxv = 0x2E30_A800,
        Sminv = 0x0E31_A800,
        Uminv = 0x2E31_A800,

        Rev16 = 0x0E20_1800,
        Rev32 = 0x2E20_0800,
        Rev64 = 0x0E20_0800,
        Uzp1 = 0x0E00_1800,
        Uzp2 = 0x0E00_5800,
        Trn1 = 0x0E00_2800,
        Trn2 = 0x0E00_6800,
        Zip1 = 0x0E00_3800,
        Zip2 = 0x0E00_7800,
    }
}

impl Lanes {
    pub(crate) fn on(self, ty: Type) -> Word {
        self.word().arranged(ty).scalar_if_single(ty)
    }

    pub(crate) fn reads_destination(self) -> bool {
        use Lanes::*;
        matches!(self, Mla | Mls | Smlal | Umlal | Smlsl | Umlsl | Sqdmlal | Sqdmlsl)
            || matches!(self, Sqrdmlah | Sqrdmlsh | Sdot | Udot | Suqadd | Usqadd)
            || matches!(self, Saba | Uaba | Sabal | Uabal | Sadalp | Uadalp)
    }

    /// Whether it widens both of two operands.
    pub(crate) fn is_long(self) -> bool {
        use Lanes::*;
        matches!(self, Saddl | Uaddl | Ssubl | Usubl | Sabdl | Uabdl | Sabal | Uabal | Pmull)
            || matches!(self, Smull | Umull | Smlal | Umlal | Smlsl | Umlsl)
            || matches!(self, Sqdmull | Sqdmlal | Sqdmlsl)
    }

    pub(crate) fn narrows(self) -> bool {
        use Lanes::*;
        matches!(self, Xtn | Sqxtn | Uqxtn | Sqxtun | Addhn | Subhn | Raddhn | Rsubhn)
    }

    /// The bits of the form that multiplies each lane of Rn by one lane of Rm, if there is one.
    fn lane_form(self) -> Option<u32> {
        use Lanes::*;
        Some(match self {
            Mul => 0x0F00_8000,
            Mla => 0x2F00_0000,
            Mls => 0x2F00_4000,
            Smull => 0x0F00_A000,
            Umull => 0x2F00_A000,
            Smlal => 0x0F00_2000,
            Umlal => 0x2F00_2000,
            Smlsl => 0x0F00_6000,
            Umlsl => 0x2F00_6000,
            Sqdmull => 0x0F00_B000,
            Sqdmlal => 0x0F00_3000,
            Sqdmlsl => 0x0F00_7000,
            Sqdmulh => 0x0F00_C000,
            Sqrdmulh => 0x0F00_D000,
            Sqrdmlah => 0x2F00_D000,
            Sqrdmlsh => 0x2F00_F000,
            Sdot => 0x0F00_E000,
            Udot => 0x2F00_E000,
            _ => return None,
        })
    }

    pub(crate) fn has_lane_form(self) -> bool {
        self.lane_form().is_some()
    }

    /// The lanes have 32 bits.
    pub(crate) fn by_lane(self, ty: Type, index: u32) -> Word {
        Word(self.lane_form().expect("it has such a form")).arranged(ty).with_lane(ty, index)
    }

    /// The instruction that reverses the lanes within each group of 16, 32 or 64 bits.
    pub(crate) fn reversing(bits: u32) -> Lanes {
        match bits {
            16 => Lanes::Rev16,
            32 => Lanes::Rev32,
            _ => Lanes::Rev64,
        }
    }
}

family! {
    /// Instructions that see only bytes.
    Bytes {
        And = 0x0E20_1C00,
        Bic = 0x0E60_1C00,
        Orr = 0x0EA0_1C00,
        Orn = 0x0EE0_1C00,
        Eor = 0x2E20_1C00,
        Mvn = 0x2E20_5800,
        Rbit = 0x2E60_5800,
        /// Takes Rn where Rd is set, and Rm elsewhere.
        Bsl = 0x2E60_1C00,
        /// Takes Rn where Rm is set.
        Bit = 0x2EA0_1C00,
        /// Takes Rn where Rm is clear.
        Bif = 0x2EE0_1C00,
        /// Looks up Rm in Rn. An index past the end gives zero.
        Tbl = 0x0E00_0000,
        /// An index past the end leaves the byte as it is.
        Tbx = 0x0E00_1000,
    }
}

impl Bytes {
    pub(crate) fn on(self, ty: Type) -> Word {
        self.word().length(ty)
    }
}

family! {
    /// SHA-3's logic on three whole registers.
    Ternary {
        Eor3 = 0xCE00_0000,
        /// `Rn ^ (Rm & ~Ra)`
        Bcax = 0xCE20_0000,
    }
}

/// `xar`. The amount, by which the doublewords are rotated to the right, starts at bit 10.
pub(crate) const XOR_AND_ROTATE: Word = Word(0xCE80_0000);

/// `ext`: the bytes from `start` on of Rn followed by Rm.
pub(crate) fn extract_bytes(ty: Type, start: u32) -> Word {
    Word(0x2E00_0000).length(ty).with(start, 11)
}

family! {
    /// The amount is less than the width of a lane.
    ShiftLeft {
        Shl = 0x0F00_5400,
        /// Keeps the bits of Rd that the shift leaves empty.
        Sli = 0x2F00_5400,
        Sqshl = 0x0F00_7400,
        Uqshl = 0x2F00_7400,
        Sqshlu = 0x2F00_6400,
        Sshll = 0x0F00_A400,
        Ushll = 0x2F00_A400,
    }
}

impl ShiftLeft {
    pub(crate) fn by(self, ty: Type, amount: u32) -> Word {
        self.word().length(ty).scalar_if_single(ty).with(ty.element_bits() + amount, 16)
    }
}

family! {
    /// The amount is from one to the width of a lane.
    ShiftRight {
        Sshr = 0x0F00_0400,
        Ushr = 0x2F00_0400,
        Ssra = 0x0F00_1400,
        Usra = 0x2F00_1400,
        Srshr = 0x0F00_2400,
        Urshr = 0x2F00_2400,
        Srsra = 0x0F00_3400,
        Ursra = 0x2F00_3400,
        /// Keeps the bits of Rd that the shift leaves empty.
        Sri = 0x2F00_4400,

        Shrn = 0x0F00_8400,
        Rshrn = 0x0F00_8C00,
        Sqshrn = 0x0F00_9400,
        Uqshrn = 0x2F00_9400,
        Sqshrun = 0x2F00_8400,
        Sqrshrn = 0x0F00_9C00,
        Uqrshrn = 0x2F00_9C00,
        Sqrshrun = 0x2F00_8C00,

        /// Conversions from and to numbers with so many bits of fraction.
        Scvtf = 0x0F00_E400,
        Ucvtf = 0x2F00_E400,
        Fcvtzs = 0x0F00_FC00,
        Fcvtzu = 0x2F00_FC00,
    }
}

impl ShiftRight {
    pub(crate) fn by(self, ty: Type, amount: u32) -> Word {
        self.word().length(ty).scalar_if_single(ty).with(2 * ty.element_bits() - amount, 16)
    }

    pub(crate) fn narrows(self) -> bool {
        use ShiftRight::*;
        matches!(self, Shrn | Rshrn | Sqshrn | Uqshrn | Sqshrun | Sqrshrn | Uqrshrn | Sqrshrun)
    }
}

family! {
    /// Moves from or to one lane.
    Element {
        DupLane = 0x0E00_0400,
        DupInteger = 0x0E00_0C00,
        /// To lane 0, clearing the others.
        DupScalar = 0x5E00_0400,
        Smov = 0x0E00_2C00,
        Umov = 0x0E00_3C00,
        InsInteger = 0x4E00_1C00,
    }
}

impl Element {
    /// `to` is the type of the destination, and `lane` that of the lane with this `index`.
    pub(crate) fn on(self, to: Type, lane: Type, index: u32) -> Word {
        let short_bits = if to.is_vector() { 64 } else { 32 };
        let is_long = to.bits() > short_bits;
        self.word().with(is_long.into(), 30).with(2 * index + 1, 16 + lane_size(lane))
    }
}

/// `ins` from lane `from` of Rn to lane `to` of Rd.
pub(crate) fn copy_lane(ty: Type, to: u32, from: u32) -> Word {
    Word(0x6E00_0400).with(2 * to + 1, 16 + lane_size(ty)).with(from, 11 + lane_size(ty))
}
