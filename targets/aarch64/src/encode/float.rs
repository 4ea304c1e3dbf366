//! The floating-point instructions, on scalars and on vectors.

use legato_mir::{Opcode, Type};

use super::word::{Condition, Guard, Word, family};

impl Word {
    /// Chooses the format of a scalar instruction.
    #[inline]
    pub(crate) fn precision(self, ty: Type) -> Word {
        self.with(format_code(ty), 22)
    }

    /// Chooses the format and the length of one of NEON's instructions, or its scalar form.
    pub(crate) fn floats(self, ty: Type) -> Word {
        let has_two_sources = self.0 & 1 << 10 != 0;
        let word = match ty.element() {
            Type::F16 if has_two_sources => Word(self.0 & !0x0020_C000 | 0x0040_0000),
            Type::F16 => Word(self.0 | 0x0058_0000),
            _ => self.precision(ty),
        };
        word.length(ty).scalar_if_single(ty)
    }
}

#[inline]
fn format_code(ty: Type) -> u32 {
    match ty.element() {
        Type::F64 => 1,
        Type::F16 => 3,
        _ => 0,
    }
}

family! {
    Scalar {
        Fmul = 0x1E20_0800,
        Fdiv = 0x1E20_1800,
        Fadd = 0x1E20_2800,
        Fsub = 0x1E20_3800,
        Fmax = 0x1E20_4800,
        Fmin = 0x1E20_5800,
        Fmaxnm = 0x1E20_6800,
        Fminnm = 0x1E20_7800,
        Fnmul = 0x1E20_8800,
        Fabs = 0x1E20_C000,
        Fneg = 0x1E21_4000,
        Fsqrt = 0x1E21_C000,
        Frintn = 0x1E24_4000,
        Frintp = 0x1E24_C000,
        Frintm = 0x1E25_4000,
        Frintz = 0x1E25_C000,
        Frinta = 0x1E26_4000,
        Frintx = 0x1E27_4000,
        Frinti = 0x1E27_C000,
        Fmadd = 0x1F00_0000,
        Fmsub = 0x1F00_8000,
        Fnmadd = 0x1F20_0000,
        Fnmsub = 0x1F20_8000,
        Fcmp = 0x1E20_2000,
        FcmpZero = 0x1E20_2008,
    }
}

impl Scalar {
    /// The instruction for arithmetic on one or two floats.
    #[inline]
    pub(crate) fn of(opcode: Opcode) -> Option<Scalar> {
        forms(opcode).map(|(scalar, _)| scalar)
    }

    #[inline]
    pub(crate) fn on(self, ty: Type) -> Word {
        self.word().precision(ty)
    }
}

family! {
    /// Lane by lane. For `fcvtl` and `fcvtn`, the type has the wider format: one lane of it stands
    /// for the lower half of the narrow register, and two for the upper one.
    Packed {
        Fmul = 0x2E20_DC00,
        Fdiv = 0x2E20_FC00,
        Fadd = 0x0E20_D400,
        Fsub = 0x0EA0_D400,
        Fmax = 0x0E20_F400,
        Fmin = 0x0EA0_F400,
        Fmaxnm = 0x0E20_C400,
        Fminnm = 0x0EA0_C400,
        Fabd = 0x2EA0_D400,
        Fabs = 0x0EA0_F800,
        Fneg = 0x2EA0_F800,
        Fsqrt = 0x2EA1_F800,
        Frintn = 0x0E21_8800,
        Frintp = 0x0EA1_8800,
        Frintm = 0x0E21_9800,
        Frintz = 0x0EA1_9800,
        Frinta = 0x2E21_8800,
        Frintx = 0x2E21_9800,
        Frinti = 0x2EA1_9800,
        Fmla = 0x0E20_CC00,
        Fmls = 0x0EA0_CC00,
        Fmulx = 0x0E20_DC00,
        Frecps = 0x0E20_FC00,
        Frsqrts = 0x0EA0_FC00,
        Frecpe = 0x0EA1_D800,
        Frsqrte = 0x2EA1_D800,
        Faddp = 0x2E20_D400,
        Fmaxp = 0x2E20_F400,
        Fminp = 0x2EA0_F400,
        Fmaxnmp = 0x2E20_C400,
        Fminnmp = 0x2EA0_C400,
        Facge = 0x2E20_EC00,
        Facgt = 0x2EA0_EC00,
        FcmeqZero = 0x0EA0_D800,
        FcmgeZero = 0x2EA0_C800,
        FcmgtZero = 0x0EA0_C800,
        FcmleZero = 0x2EA0_D800,
        FcmltZero = 0x0EA0_E800,
        Fcmeq = 0x0E20_E400,
        Fcmge = 0x2E20_E400,
        Fcmgt = 0x2EA0_E400,
        Scvtf = 0x0E21_D800,
        Ucvtf = 0x2E21_D800,
        Fcvtzs = 0x0EA1_B800,
        Fcvtzu = 0x2EA1_B800,
        Fcvtns = 0x0E21_A800,
        Fcvtnu = 0x2E21_A800,
        Fcvtas = 0x0E21_C800,
        Fcvtau = 0x2E21_C800,
        Fcvtps = 0x0EA1_A800,
        Fcvtpu = 0x2EA1_A800,
        Fcvtms = 0x0E21_B800,
        Fcvtmu = 0x2E21_B800,
        Fcvtl = 0x0E21_7800,
        Fcvtn = 0x0E21_6800,
    }
}

impl Packed {
    /// The instruction for arithmetic on one or two vectors.
    #[inline]
    pub(crate) fn of(opcode: Opcode) -> Option<Packed> {
        forms(opcode).map(|(_, packed)| packed)
    }

    pub(crate) fn on(self, ty: Type) -> Word {
        match self {
            Packed::Fcvtl | Packed::Fcvtn => self.word().precision(ty).length(ty),
            _ => self.word().floats(ty),
        }
    }
}

#[inline]
fn forms(opcode: Opcode) -> Option<(Scalar, Packed)> {
    Some(match opcode {
        Opcode::Fadd => (Scalar::Fadd, Packed::Fadd),
        Opcode::Fsub => (Scalar::Fsub, Packed::Fsub),
        Opcode::Fmul => (Scalar::Fmul, Packed::Fmul),
        Opcode::Fdiv => (Scalar::Fdiv, Packed::Fdiv),
        Opcode::Fsqrt => (Scalar::Fsqrt, Packed::Fsqrt),
        Opcode::Fneg => (Scalar::Fneg, Packed::Fneg),
        Opcode::Fabs => (Scalar::Fabs, Packed::Fabs),
        Opcode::Ffloor => (Scalar::Frintm, Packed::Frintm),
        Opcode::Fceil => (Scalar::Frintp, Packed::Frintp),
        Opcode::Ftrunc => (Scalar::Frintz, Packed::Frintz),
        Opcode::Fround => (Scalar::Frinta, Packed::Frinta),
        Opcode::FroundEven => (Scalar::Frintn, Packed::Frintn),
        Opcode::Frint => (Scalar::Frintx, Packed::Frintx),
        Opcode::Fnearbyint => (Scalar::Frinti, Packed::Frinti),
        Opcode::Fminnum => (Scalar::Fminnm, Packed::Fminnm),
        Opcode::Fmaxnum => (Scalar::Fmaxnm, Packed::Fmaxnm),
        Opcode::Fminimum => (Scalar::Fmin, Packed::Fmin),
        Opcode::Fmaximum => (Scalar::Fmax, Packed::Fmax),
        _ => return None,
    })
}

family! {
    /// Reduces the lanes to one.
    Across {
        Fmaxnmv = 0x6E30_C800,
        Fminnmv = 0x6EB0_C800,
        Fmaxv = 0x6E30_F800,
        Fminv = 0x6EB0_F800,
    }
}

impl Across {
    /// Two lanes take the pairwise instruction that gives a scalar.
    pub(crate) fn on(self, ty: Type) -> Word {
        match ty.element() {
            Type::F16 => Word(self as u32 & !0x6000_0000).length(ty),
            _ => self.word().precision(ty).with((ty.lanes() == 2).into(), 28),
        }
    }
}

family! {
    /// Each lane of Rn is multiplied by one lane of Rm.
    ByLane { Fmla = 0x0F80_1000, Fmls = 0x0F80_5000, Fmul = 0x0F80_9000, Fmulx = 0x2F80_9000, }
}

impl ByLane {
    pub(crate) fn on(self, ty: Type, lane: u32) -> Word {
        self.word().precision(ty).length(ty).scalar_if_single(ty).with_lane(ty, lane)
    }
}

family! {
    /// Between an integer register and a scalar float.
    Crossing {
        Scvtf = 0x1E22_0000,
        Ucvtf = 0x1E23_0000,
        FmovToInteger = 0x1E26_0000,
        FmovToFloat = 0x1E27_0000,
        Fcvtzs = 0x1E38_0000,
        Fcvtzu = 0x1E39_0000,
        Fcvtns = 0x1E20_0000,
        Fcvtnu = 0x1E21_0000,
        Fcvtas = 0x1E24_0000,
        Fcvtau = 0x1E25_0000,
        Fcvtps = 0x1E28_0000,
        Fcvtpu = 0x1E29_0000,
        Fcvtms = 0x1E30_0000,
        Fcvtmu = 0x1E31_0000,
    }
}

impl Crossing {
    pub(crate) fn between(self, integer: Type, float: Type) -> Word {
        self.word().sized(integer).precision(float)
    }
}

/// `fcvt` between any two of `f16`, `f32` and `f64`.
pub(crate) fn convert_float(to: Type, from: Type) -> Word {
    Word(0x1E22_4000).precision(from).with(format_code(to), 15)
}

/// `fcsel`, which moves a half as the low bits of an `f32`.
pub(crate) fn choose_float(ty: Type, condition: Condition) -> Word {
    Word(0x1E20_0C00).with((ty == Type::F64).into(), 22).with(condition as u32, 12)
}

impl Guard {
    /// `fccmp`.
    pub(crate) fn compare_floats(self, ty: Type) -> Word {
        self.apply(Word(0x1E20_0400).precision(ty))
    }
}
