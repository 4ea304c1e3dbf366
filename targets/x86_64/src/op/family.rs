//! The codes of iced-x86 that make up one operation, for each size of operand.
//!
//! Every code is spelled out. iced-x86 promises no order among them, so nothing may be computed
//! from a code's number.

use iced_x86::Code::{self, *};

use super::{Alu, Condition, Shift, Size};

/// The codes for a byte, a word, a doubleword and a quadword. One that x86 lacks is `INVALID`.
#[derive(Clone, Copy)]
pub struct Family([Code; 4]);

impl Family {
    #[inline]
    pub const fn code(&self, size: Size) -> Code {
        self.0[size as usize]
    }
}

/// `mov rm, r`
pub const MOV_STORE: Family = Family([Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64]);
pub const MOV_IMMEDIATE: Family =
    Family([Mov_rm8_imm8, Mov_rm16_imm16, Mov_rm32_imm32, Mov_rm64_imm32]);
pub const MOVSX_BYTE: Family = Family([INVALID, Movsx_r16_rm8, Movsx_r32_rm8, Movsx_r64_rm8]);
pub const MOVSX_WORD: Family = Family([INVALID, Movsx_r16_rm16, Movsx_r32_rm16, Movsx_r64_rm16]);
pub const MOVSXD: Family = Family([INVALID, Movsxd_r16_rm16, Movsxd_r32_rm32, Movsxd_r64_rm32]);
pub const LEA: Family = Family([INVALID, Lea_r16_m, Lea_r32_m, Lea_r64_m]);
pub const TEST: Family = Family([Test_rm8_r8, Test_rm16_r16, Test_rm32_r32, Test_rm64_r64]);
pub const TEST_IMMEDIATE: Family =
    Family([Test_rm8_imm8, Test_rm16_imm16, Test_rm32_imm32, Test_rm64_imm32]);
pub const TEST_ACCUMULATOR: Family =
    Family([Test_AL_imm8, Test_AX_imm16, Test_EAX_imm32, Test_RAX_imm32]);
pub const INC: Family = Family([Inc_rm8, Inc_rm16, Inc_rm32, Inc_rm64]);
pub const DEC: Family = Family([Dec_rm8, Dec_rm16, Dec_rm32, Dec_rm64]);
pub const NOT: Family = Family([Not_rm8, Not_rm16, Not_rm32, Not_rm64]);
pub const NEG: Family = Family([Neg_rm8, Neg_rm16, Neg_rm32, Neg_rm64]);
/// `imul r, rm`
pub const IMUL: Family = Family([INVALID, Imul_r16_rm16, Imul_r32_rm32, Imul_r64_rm64]);
pub const IMUL_IMMEDIATE: Family =
    Family([INVALID, Imul_r16_rm16_imm16, Imul_r32_rm32_imm32, Imul_r64_rm64_imm32]);
pub const IMUL_SHORT_IMMEDIATE: Family =
    Family([INVALID, Imul_r16_rm16_imm8, Imul_r32_rm32_imm8, Imul_r64_rm64_imm8]);
/// `imul rm`
pub const IMUL_DOUBLE: Family = Family([Imul_rm8, Imul_rm16, Imul_rm32, Imul_rm64]);
pub const MUL: Family = Family([Mul_rm8, Mul_rm16, Mul_rm32, Mul_rm64]);
pub const IDIV: Family = Family([Idiv_rm8, Idiv_rm16, Idiv_rm32, Idiv_rm64]);
pub const DIV: Family = Family([Div_rm8, Div_rm16, Div_rm32, Div_rm64]);
pub const SHLD_IMMEDIATE: Family =
    Family([INVALID, Shld_rm16_r16_imm8, Shld_rm32_r32_imm8, Shld_rm64_r64_imm8]);
pub const SHLD_CL: Family = Family([INVALID, Shld_rm16_r16_CL, Shld_rm32_r32_CL, Shld_rm64_r64_CL]);
pub const SHRD_IMMEDIATE: Family =
    Family([INVALID, Shrd_rm16_r16_imm8, Shrd_rm32_r32_imm8, Shrd_rm64_r64_imm8]);
pub const SHRD_CL: Family = Family([INVALID, Shrd_rm16_r16_CL, Shrd_rm32_r32_CL, Shrd_rm64_r64_CL]);
pub const BT: Family = Family([INVALID, Bt_rm16_r16, Bt_rm32_r32, Bt_rm64_r64]);
pub const BT_IMMEDIATE: Family = Family([INVALID, Bt_rm16_imm8, Bt_rm32_imm8, Bt_rm64_imm8]);
pub const BTS: Family = Family([INVALID, Bts_rm16_r16, Bts_rm32_r32, Bts_rm64_r64]);
pub const BTR: Family = Family([INVALID, Btr_rm16_r16, Btr_rm32_r32, Btr_rm64_r64]);
pub const BTC: Family = Family([INVALID, Btc_rm16_r16, Btc_rm32_r32, Btc_rm64_r64]);
pub const BSR: Family = Family([INVALID, Bsr_r16_rm16, Bsr_r32_rm32, Bsr_r64_rm64]);
pub const LZCNT: Family = Family([INVALID, Lzcnt_r16_rm16, Lzcnt_r32_rm32, Lzcnt_r64_rm64]);
pub const TZCNT: Family = Family([INVALID, Tzcnt_r16_rm16, Tzcnt_r32_rm32, Tzcnt_r64_rm64]);
pub const POPCNT: Family = Family([INVALID, Popcnt_r16_rm16, Popcnt_r32_rm32, Popcnt_r64_rm64]);
pub const XADD: Family = Family([Xadd_rm8_r8, Xadd_rm16_r16, Xadd_rm32_r32, Xadd_rm64_r64]);
pub const XCHG: Family = Family([Xchg_rm8_r8, Xchg_rm16_r16, Xchg_rm32_r32, Xchg_rm64_r64]);
pub const CMPXCHG: Family =
    Family([Cmpxchg_rm8_r8, Cmpxchg_rm16_r16, Cmpxchg_rm32_r32, Cmpxchg_rm64_r64]);

/// The forms of one of the operations that are encoded as `add` is.
pub struct AluForms {
    /// `op rm, r`
    pub store: Family,
    /// `op r, rm`
    pub load: Family,
    /// `op rax, imm`
    pub accumulator: Family,
    /// `op rm, imm`
    pub immediate: Family,
    /// The same with a byte that is sign-extended.
    pub short_immediate: Family,
}

impl Alu {
    #[inline]
    pub const fn forms(self) -> &'static AluForms {
        match self {
            Alu::Add => &AluForms {
                store: Family([Add_rm8_r8, Add_rm16_r16, Add_rm32_r32, Add_rm64_r64]),
                load: Family([Add_r8_rm8, Add_r16_rm16, Add_r32_rm32, Add_r64_rm64]),
                accumulator: Family([Add_AL_imm8, Add_AX_imm16, Add_EAX_imm32, Add_RAX_imm32]),
                immediate: Family([Add_rm8_imm8, Add_rm16_imm16, Add_rm32_imm32, Add_rm64_imm32]),
                short_immediate: Family([INVALID, Add_rm16_imm8, Add_rm32_imm8, Add_rm64_imm8]),
            },
            Alu::Or => &AluForms {
                store: Family([Or_rm8_r8, Or_rm16_r16, Or_rm32_r32, Or_rm64_r64]),
                load: Family([Or_r8_rm8, Or_r16_rm16, Or_r32_rm32, Or_r64_rm64]),
                accumulator: Family([Or_AL_imm8, Or_AX_imm16, Or_EAX_imm32, Or_RAX_imm32]),
                immediate: Family([Or_rm8_imm8, Or_rm16_imm16, Or_rm32_imm32, Or_rm64_imm32]),
                short_immediate: Family([INVALID, Or_rm16_imm8, Or_rm32_imm8, Or_rm64_imm8]),
            },
            Alu::Adc => &AluForms {
                store: Family([Adc_rm8_r8, Adc_rm16_r16, Adc_rm32_r32, Adc_rm64_r64]),
                load: Family([Adc_r8_rm8, Adc_r16_rm16, Adc_r32_rm32, Adc_r64_rm64]),
                accumulator: Family([Adc_AL_imm8, Adc_AX_imm16, Adc_EAX_imm32, Adc_RAX_imm32]),
                immediate: Family([Adc_rm8_imm8, Adc_rm16_imm16, Adc_rm32_imm32, Adc_rm64_imm32]),
                short_immediate: Family([INVALID, Adc_rm16_imm8, Adc_rm32_imm8, Adc_rm64_imm8]),
            },
            Alu::Sbb => &AluForms {
                store: Family([Sbb_rm8_r8, Sbb_rm16_r16, Sbb_rm32_r32, Sbb_rm64_r64]),
                load: Family([Sbb_r8_rm8, Sbb_r16_rm16, Sbb_r32_rm32, Sbb_r64_rm64]),
                accumulator: Family([Sbb_AL_imm8, Sbb_AX_imm16, Sbb_EAX_imm32, Sbb_RAX_imm32]),
                immediate: Family([Sbb_rm8_imm8, Sbb_rm16_imm16, Sbb_rm32_imm32, Sbb_rm64_imm32]),
                short_immediate: Family([INVALID, Sbb_rm16_imm8, Sbb_rm32_imm8, Sbb_rm64_imm8]),
            },
            Alu::And => &AluForms {
                store: Family([And_rm8_r8, And_rm16_r16, And_rm32_r32, And_rm64_r64]),
                load: Family([And_r8_rm8, And_r16_rm16, And_r32_rm32, And_r64_rm64]),
                accumulator: Family([And_AL_imm8, And_AX_imm16, And_EAX_imm32, And_RAX_imm32]),
                immediate: Family([And_rm8_imm8, And_rm16_imm16, And_rm32_imm32, And_rm64_imm32]),
                short_immediate: Family([INVALID, And_rm16_imm8, And_rm32_imm8, And_rm64_imm8]),
            },
            Alu::Sub => &AluForms {
                store: Family([Sub_rm8_r8, Sub_rm16_r16, Sub_rm32_r32, Sub_rm64_r64]),
                load: Family([Sub_r8_rm8, Sub_r16_rm16, Sub_r32_rm32, Sub_r64_rm64]),
                accumulator: Family([Sub_AL_imm8, Sub_AX_imm16, Sub_EAX_imm32, Sub_RAX_imm32]),
                immediate: Family([Sub_rm8_imm8, Sub_rm16_imm16, Sub_rm32_imm32, Sub_rm64_imm32]),
                short_immediate: Family([INVALID, Sub_rm16_imm8, Sub_rm32_imm8, Sub_rm64_imm8]),
            },
            Alu::Xor => &AluForms {
                store: Family([Xor_rm8_r8, Xor_rm16_r16, Xor_rm32_r32, Xor_rm64_r64]),
                load: Family([Xor_r8_rm8, Xor_r16_rm16, Xor_r32_rm32, Xor_r64_rm64]),
                accumulator: Family([Xor_AL_imm8, Xor_AX_imm16, Xor_EAX_imm32, Xor_RAX_imm32]),
                immediate: Family([Xor_rm8_imm8, Xor_rm16_imm16, Xor_rm32_imm32, Xor_rm64_imm32]),
                short_immediate: Family([INVALID, Xor_rm16_imm8, Xor_rm32_imm8, Xor_rm64_imm8]),
            },
            Alu::Cmp => &AluForms {
                store: Family([Cmp_rm8_r8, Cmp_rm16_r16, Cmp_rm32_r32, Cmp_rm64_r64]),
                load: Family([Cmp_r8_rm8, Cmp_r16_rm16, Cmp_r32_rm32, Cmp_r64_rm64]),
                accumulator: Family([Cmp_AL_imm8, Cmp_AX_imm16, Cmp_EAX_imm32, Cmp_RAX_imm32]),
                immediate: Family([Cmp_rm8_imm8, Cmp_rm16_imm16, Cmp_rm32_imm32, Cmp_rm64_imm32]),
                short_immediate: Family([INVALID, Cmp_rm16_imm8, Cmp_rm32_imm8, Cmp_rm64_imm8]),
            },
        }
    }
}

/// The forms of a shift or a rotate, by where its count comes from.
pub struct ShiftForms {
    pub by_one: Family,
    pub by_immediate: Family,
    pub by_cl: Family,
}

impl Shift {
    #[inline]
    pub const fn forms(self) -> &'static ShiftForms {
        match self {
            Shift::Rol => &ShiftForms {
                by_one: Family([Rol_rm8_1, Rol_rm16_1, Rol_rm32_1, Rol_rm64_1]),
                by_immediate: Family([Rol_rm8_imm8, Rol_rm16_imm8, Rol_rm32_imm8, Rol_rm64_imm8]),
                by_cl: Family([Rol_rm8_CL, Rol_rm16_CL, Rol_rm32_CL, Rol_rm64_CL]),
            },
            Shift::Ror => &ShiftForms {
                by_one: Family([Ror_rm8_1, Ror_rm16_1, Ror_rm32_1, Ror_rm64_1]),
                by_immediate: Family([Ror_rm8_imm8, Ror_rm16_imm8, Ror_rm32_imm8, Ror_rm64_imm8]),
                by_cl: Family([Ror_rm8_CL, Ror_rm16_CL, Ror_rm32_CL, Ror_rm64_CL]),
            },
            Shift::Shl => &ShiftForms {
                by_one: Family([Shl_rm8_1, Shl_rm16_1, Shl_rm32_1, Shl_rm64_1]),
                by_immediate: Family([Shl_rm8_imm8, Shl_rm16_imm8, Shl_rm32_imm8, Shl_rm64_imm8]),
                by_cl: Family([Shl_rm8_CL, Shl_rm16_CL, Shl_rm32_CL, Shl_rm64_CL]),
            },
            Shift::Shr => &ShiftForms {
                by_one: Family([Shr_rm8_1, Shr_rm16_1, Shr_rm32_1, Shr_rm64_1]),
                by_immediate: Family([Shr_rm8_imm8, Shr_rm16_imm8, Shr_rm32_imm8, Shr_rm64_imm8]),
                by_cl: Family([Shr_rm8_CL, Shr_rm16_CL, Shr_rm32_CL, Shr_rm64_CL]),
            },
            Shift::Sar => &ShiftForms {
                by_one: Family([Sar_rm8_1, Sar_rm16_1, Sar_rm32_1, Sar_rm64_1]),
                by_immediate: Family([Sar_rm8_imm8, Sar_rm16_imm8, Sar_rm32_imm8, Sar_rm64_imm8]),
                by_cl: Family([Sar_rm8_CL, Sar_rm16_CL, Sar_rm32_CL, Sar_rm64_CL]),
            },
        }
    }
}

impl Condition {
    /// `setcc rm`
    #[inline]
    pub const fn set(self) -> Code {
        match self {
            Condition::Overflow => Seto_rm8,
            Condition::NoOverflow => Setno_rm8,
            Condition::Below => Setb_rm8,
            Condition::AboveOrEqual => Setae_rm8,
            Condition::Equal => Sete_rm8,
            Condition::NotEqual => Setne_rm8,
            Condition::BelowOrEqual => Setbe_rm8,
            Condition::Above => Seta_rm8,
            Condition::Sign => Sets_rm8,
            Condition::NoSign => Setns_rm8,
            Condition::Parity => Setp_rm8,
            Condition::NoParity => Setnp_rm8,
            Condition::Less => Setl_rm8,
            Condition::GreaterOrEqual => Setge_rm8,
            Condition::LessOrEqual => Setle_rm8,
            Condition::Greater => Setg_rm8,
        }
    }

    /// `cmovcc r, rm`
    #[inline]
    pub const fn cmov(self) -> Family {
        use Condition::*;
        match self {
            Overflow => Family([INVALID, Cmovo_r16_rm16, Cmovo_r32_rm32, Cmovo_r64_rm64]),
            NoOverflow => Family([INVALID, Cmovno_r16_rm16, Cmovno_r32_rm32, Cmovno_r64_rm64]),
            Below => Family([INVALID, Cmovb_r16_rm16, Cmovb_r32_rm32, Cmovb_r64_rm64]),
            AboveOrEqual => Family([INVALID, Cmovae_r16_rm16, Cmovae_r32_rm32, Cmovae_r64_rm64]),
            Equal => Family([INVALID, Cmove_r16_rm16, Cmove_r32_rm32, Cmove_r64_rm64]),
            NotEqual => Family([INVALID, Cmovne_r16_rm16, Cmovne_r32_rm32, Cmovne_r64_rm64]),
            BelowOrEqual => Family([INVALID, Cmovbe_r16_rm16, Cmovbe_r32_rm32, Cmovbe_r64_rm64]),
            Above => Family([INVALID, Cmova_r16_rm16, Cmova_r32_rm32, Cmova_r64_rm64]),
            Sign => Family([INVALID, Cmovs_r16_rm16, Cmovs_r32_rm32, Cmovs_r64_rm64]),
            NoSign => Family([INVALID, Cmovns_r16_rm16, Cmovns_r32_rm32, Cmovns_r64_rm64]),
            Parity => Family([INVALID, Cmovp_r16_rm16, Cmovp_r32_rm32, Cmovp_r64_rm64]),
            NoParity => Family([INVALID, Cmovnp_r16_rm16, Cmovnp_r32_rm32, Cmovnp_r64_rm64]),
            Less => Family([INVALID, Cmovl_r16_rm16, Cmovl_r32_rm32, Cmovl_r64_rm64]),
            GreaterOrEqual => Family([INVALID, Cmovge_r16_rm16, Cmovge_r32_rm32, Cmovge_r64_rm64]),
            LessOrEqual => Family([INVALID, Cmovle_r16_rm16, Cmovle_r32_rm32, Cmovle_r64_rm64]),
            Greater => Family([INVALID, Cmovg_r16_rm16, Cmovg_r32_rm32, Cmovg_r64_rm64]),
        }
    }
}
