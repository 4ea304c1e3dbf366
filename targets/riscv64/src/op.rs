//! The table of instructions: each one's mnemonic, fixed bits and operands. The encoder, the printer and
//! the disassembler all read it.

use legato_mir::Type;

/// What the number in an instruction is, and so where its bits lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Number {
    None,
    /// 12 bits with a sign.
    Signed,
    /// The same, in the fields of a store.
    StoreOffset,
    /// 6 bits.
    Amount,
    /// 20 bits with a sign, which count in units of 4,096.
    Upper,
    /// A distance of 13 bits.
    Branch,
    /// A distance of 21 bits.
    Jump,
    /// Two bits: 2 to acquire, and 1 to release.
    Ordering,
}

#[derive(Clone, Copy)]
pub(crate) struct Form {
    /// The operands as text. `rd` and `rs1` are integer registers, `fd` and `fs1` are float
    /// registers, and `imm` is the number.
    pub operands: &'static str,
    pub number: Number,
}

const fn form(operands: &'static str, number: Number) -> Form {
    Form { operands, number }
}

const BARE: Form = form("", Number::None);
const RESULT: Form = form("rd", Number::None);
const UNARY: Form = form("rd, rs1", Number::None);
const BINARY: Form = form("rd, rs1, rs2", Number::None);
const IMMEDIATE: Form = form("rd, rs1, imm", Number::Signed);
const SHIFT: Form = form("rd, rs1, imm", Number::Amount);
const UPPER: Form = form("rd, imm", Number::Upper);
const JUMP: Form = form("rd, imm", Number::Jump);
const BRANCH: Form = form("rs1, rs2, imm", Number::Branch);
const LOAD: Form = form("rd, imm(rs1)", Number::Signed);
const STORE: Form = form("rs2, imm(rs1)", Number::StoreOffset);
const RESERVE: Form = form("rd, (rs1)", Number::Ordering);
const ATOMIC: Form = form("rd, rs2, (rs1)", Number::Ordering);
const FULL_FENCE: Form = form("rw, rw", Number::None);
const ACQUIRE_FENCE: Form = form("r, rw", Number::None);
const RELEASE_FENCE: Form = form("rw, w", Number::None);
const FLOAT_LOAD: Form = form("fd, imm(rs1)", Number::Signed);
const FLOAT_STORE: Form = form("fs2, imm(rs1)", Number::StoreOffset);
const FLOAT_UNARY: Form = form("fd, fs1", Number::None);
const FLOAT_BINARY: Form = form("fd, fs1, fs2", Number::None);
const FLOAT_TERNARY: Form = form("fd, fs1, fs2, fs3", Number::None);
const FLOAT_COMPARE: Form = form("rd, fs1, fs2", Number::None);
const FROM_FLOAT: Form = form("rd, fs1", Number::None);
const TRUNCATE: Form = form("rd, fs1, rtz", Number::None);
const TO_FLOAT: Form = form("fd, rs1", Number::None);

macro_rules! ops {
    ($($op:ident $mnemonic:literal $bits:literal $form:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Op { $($op,)* }

        impl Op {
            pub(crate) const ALL: &[Op] = &[$(Op::$op),*];

            pub(crate) fn mnemonic(self) -> &'static str {
                match self { $(Op::$op => $mnemonic,)* }
            }

            /// The instruction with zeros for all operands.
            #[inline]
            pub(crate) fn bits(self) -> u32 {
                match self { $(Op::$op => $bits,)* }
            }

            #[inline]
            pub(crate) fn form(self) -> Form {
                match self { $(Op::$op => $form,)* }
            }
        }
    };
}

ops! {
    // The base set.
    Lui          "lui"        0x0000_0037 UPPER;
    Auipc        "auipc"      0x0000_0017 UPPER;
    Jal          "jal"        0x0000_006f JUMP;
    Jalr         "jalr"       0x0000_0067 LOAD;
    Beq          "beq"        0x0000_0063 BRANCH;
    Bne          "bne"        0x0000_1063 BRANCH;
    Blt          "blt"        0x0000_4063 BRANCH;
    Bge          "bge"        0x0000_5063 BRANCH;
    Bltu         "bltu"       0x0000_6063 BRANCH;
    Bgeu         "bgeu"       0x0000_7063 BRANCH;
    Lb           "lb"         0x0000_0003 LOAD;
    Lh           "lh"         0x0000_1003 LOAD;
    Lw           "lw"         0x0000_2003 LOAD;
    Ld           "ld"         0x0000_3003 LOAD;
    Lbu          "lbu"        0x0000_4003 LOAD;
    Lhu          "lhu"        0x0000_5003 LOAD;
    Lwu          "lwu"        0x0000_6003 LOAD;
    Sb           "sb"         0x0000_0023 STORE;
    Sh           "sh"         0x0000_1023 STORE;
    Sw           "sw"         0x0000_2023 STORE;
    Sd           "sd"         0x0000_3023 STORE;
    Addi         "addi"       0x0000_0013 IMMEDIATE;
    Slti         "slti"       0x0000_2013 IMMEDIATE;
    Sltiu        "sltiu"      0x0000_3013 IMMEDIATE;
    Xori         "xori"       0x0000_4013 IMMEDIATE;
    Ori          "ori"        0x0000_6013 IMMEDIATE;
    Andi         "andi"       0x0000_7013 IMMEDIATE;
    Addiw        "addiw"      0x0000_001b IMMEDIATE;
    Slli         "slli"       0x0000_1013 SHIFT;
    Srli         "srli"       0x0000_5013 SHIFT;
    Srai         "srai"       0x4000_5013 SHIFT;
    Slliw        "slliw"      0x0000_101b SHIFT;
    Srliw        "srliw"      0x0000_501b SHIFT;
    Sraiw        "sraiw"      0x4000_501b SHIFT;
    Add          "add"        0x0000_0033 BINARY;
    Sub          "sub"        0x4000_0033 BINARY;
    Sll          "sll"        0x0000_1033 BINARY;
    Slt          "slt"        0x0000_2033 BINARY;
    Sltu         "sltu"       0x0000_3033 BINARY;
    Xor          "xor"        0x0000_4033 BINARY;
    Srl          "srl"        0x0000_5033 BINARY;
    Sra          "sra"        0x4000_5033 BINARY;
    Or           "or"         0x0000_6033 BINARY;
    And          "and"        0x0000_7033 BINARY;
    Addw         "addw"       0x0000_003b BINARY;
    Subw         "subw"       0x4000_003b BINARY;
    Sllw         "sllw"       0x0000_103b BINARY;
    Srlw         "srlw"       0x0000_503b BINARY;
    Sraw         "sraw"       0x4000_503b BINARY;
    Fence        "fence"      0x0330_000f FULL_FENCE;
    FenceAcquire "fence"      0x0230_000f ACQUIRE_FENCE;
    FenceRelease "fence"      0x0310_000f RELEASE_FENCE;
    FenceTso     "fence.tso"  0x8330_000f BARE;
    Ebreak       "ebreak"     0x0010_0073 BARE;
    Unimp        "unimp"      0xc000_1073 BARE;
    Rdtime       "rdtime"     0xc010_2073 RESULT;
    Frrm         "frrm"       0x0020_2073 RESULT;

    // Products and quotients.
    Mul          "mul"        0x0200_0033 BINARY;
    Mulh         "mulh"       0x0200_1033 BINARY;
    Mulhu        "mulhu"      0x0200_3033 BINARY;
    Div          "div"        0x0200_4033 BINARY;
    Divu         "divu"       0x0200_5033 BINARY;
    Rem          "rem"        0x0200_6033 BINARY;
    Remu         "remu"       0x0200_7033 BINARY;
    Mulw         "mulw"       0x0200_003b BINARY;
    Divw         "divw"       0x0200_403b BINARY;
    Divuw        "divuw"      0x0200_503b BINARY;
    Remw         "remw"       0x0200_603b BINARY;
    Remuw        "remuw"      0x0200_703b BINARY;

    // Atomics.
    LrW          "lr.w"       0x1000_202f RESERVE;
    LrD          "lr.d"       0x1000_302f RESERVE;
    ScW          "sc.w"       0x1800_202f ATOMIC;
    ScD          "sc.d"       0x1800_302f ATOMIC;
    AmoswapW     "amoswap.w"  0x0800_202f ATOMIC;
    AmoswapD     "amoswap.d"  0x0800_302f ATOMIC;
    AmoaddW      "amoadd.w"   0x0000_202f ATOMIC;
    AmoaddD      "amoadd.d"   0x0000_302f ATOMIC;
    AmoxorW      "amoxor.w"   0x2000_202f ATOMIC;
    AmoxorD      "amoxor.d"   0x2000_302f ATOMIC;
    AmoandW      "amoand.w"   0x6000_202f ATOMIC;
    AmoandD      "amoand.d"   0x6000_302f ATOMIC;
    AmoorW       "amoor.w"    0x4000_202f ATOMIC;
    AmoorD       "amoor.d"    0x4000_302f ATOMIC;
    AmominW      "amomin.w"   0x8000_202f ATOMIC;
    AmominD      "amomin.d"   0x8000_302f ATOMIC;
    AmomaxW      "amomax.w"   0xa000_202f ATOMIC;
    AmomaxD      "amomax.d"   0xa000_302f ATOMIC;
    AmominuW     "amominu.w"  0xc000_202f ATOMIC;
    AmominuD     "amominu.d"  0xc000_302f ATOMIC;
    AmomaxuW     "amomaxu.w"  0xe000_202f ATOMIC;
    AmomaxuD     "amomaxu.d"  0xe000_302f ATOMIC;

    // Floats. They round as the environment says, but toward zero on their way to integers.
    Flw          "flw"        0x0000_2007 FLOAT_LOAD;
    Fld          "fld"        0x0000_3007 FLOAT_LOAD;
    Fsw          "fsw"        0x0000_2027 FLOAT_STORE;
    Fsd          "fsd"        0x0000_3027 FLOAT_STORE;
    FmaddS       "fmadd.s"    0x0000_7043 FLOAT_TERNARY;
    FmaddD       "fmadd.d"    0x0200_7043 FLOAT_TERNARY;
    FmsubS       "fmsub.s"    0x0000_7047 FLOAT_TERNARY;
    FmsubD       "fmsub.d"    0x0200_7047 FLOAT_TERNARY;
    FnmsubS      "fnmsub.s"   0x0000_704b FLOAT_TERNARY;
    FnmsubD      "fnmsub.d"   0x0200_704b FLOAT_TERNARY;
    FnmaddS      "fnmadd.s"   0x0000_704f FLOAT_TERNARY;
    FnmaddD      "fnmadd.d"   0x0200_704f FLOAT_TERNARY;
    FaddS        "fadd.s"     0x0000_7053 FLOAT_BINARY;
    FaddD        "fadd.d"     0x0200_7053 FLOAT_BINARY;
    FsubS        "fsub.s"     0x0800_7053 FLOAT_BINARY;
    FsubD        "fsub.d"     0x0a00_7053 FLOAT_BINARY;
    FmulS        "fmul.s"     0x1000_7053 FLOAT_BINARY;
    FmulD        "fmul.d"     0x1200_7053 FLOAT_BINARY;
    FdivS        "fdiv.s"     0x1800_7053 FLOAT_BINARY;
    FdivD        "fdiv.d"     0x1a00_7053 FLOAT_BINARY;
    FsgnjS       "fsgnj.s"    0x2000_0053 FLOAT_BINARY;
    FsgnjD       "fsgnj.d"    0x2200_0053 FLOAT_BINARY;
    FsgnjnS      "fsgnjn.s"   0x2000_1053 FLOAT_BINARY;
    FsgnjnD      "fsgnjn.d"   0x2200_1053 FLOAT_BINARY;
    FsgnjxS      "fsgnjx.s"   0x2000_2053 FLOAT_BINARY;
    FsgnjxD      "fsgnjx.d"   0x2200_2053 FLOAT_BINARY;
    FminS        "fmin.s"     0x2800_0053 FLOAT_BINARY;
    FminD        "fmin.d"     0x2a00_0053 FLOAT_BINARY;
    FmaxS        "fmax.s"     0x2800_1053 FLOAT_BINARY;
    FmaxD        "fmax.d"     0x2a00_1053 FLOAT_BINARY;
    FsqrtS       "fsqrt.s"    0x5800_7053 FLOAT_UNARY;
    FsqrtD       "fsqrt.d"    0x5a00_7053 FLOAT_UNARY;
    FcvtSD       "fcvt.s.d"   0x4010_7053 FLOAT_UNARY;
    FcvtDS       "fcvt.d.s"   0x4200_0053 FLOAT_UNARY;
    FeqS         "feq.s"      0xa000_2053 FLOAT_COMPARE;
    FeqD         "feq.d"      0xa200_2053 FLOAT_COMPARE;
    FltS         "flt.s"      0xa000_1053 FLOAT_COMPARE;
    FltD         "flt.d"      0xa200_1053 FLOAT_COMPARE;
    FleS         "fle.s"      0xa000_0053 FLOAT_COMPARE;
    FleD         "fle.d"      0xa200_0053 FLOAT_COMPARE;
    FclassS      "fclass.s"   0xe000_1053 FROM_FLOAT;
    FclassD      "fclass.d"   0xe200_1053 FROM_FLOAT;
    FcvtWS       "fcvt.w.s"   0xc000_1053 TRUNCATE;
    FcvtWD       "fcvt.w.d"   0xc200_1053 TRUNCATE;
    FcvtWuS      "fcvt.wu.s"  0xc010_1053 TRUNCATE;
    FcvtWuD      "fcvt.wu.d"  0xc210_1053 TRUNCATE;
    FcvtLS       "fcvt.l.s"   0xc020_1053 TRUNCATE;
    FcvtLD       "fcvt.l.d"   0xc220_1053 TRUNCATE;
    FcvtLuS      "fcvt.lu.s"  0xc030_1053 TRUNCATE;
    FcvtLuD      "fcvt.lu.d"  0xc230_1053 TRUNCATE;
    FcvtSW       "fcvt.s.w"   0xd000_7053 TO_FLOAT;
    FcvtDW       "fcvt.d.w"   0xd200_0053 TO_FLOAT;
    FcvtSWu      "fcvt.s.wu"  0xd010_7053 TO_FLOAT;
    FcvtDWu      "fcvt.d.wu"  0xd210_0053 TO_FLOAT;
    FcvtSL       "fcvt.s.l"   0xd020_7053 TO_FLOAT;
    FcvtDL       "fcvt.d.l"   0xd220_7053 TO_FLOAT;
    FcvtSLu      "fcvt.s.lu"  0xd030_7053 TO_FLOAT;
    FcvtDLu      "fcvt.d.lu"  0xd230_7053 TO_FLOAT;
    FmvXW        "fmv.x.w"    0xe000_0053 FROM_FLOAT;
    FmvXD        "fmv.x.d"    0xe200_0053 FROM_FLOAT;
    FmvWX        "fmv.w.x"    0xf000_0053 TO_FLOAT;
    FmvDX        "fmv.d.x"    0xf200_0053 TO_FLOAT;

    // Zba. From here on, nothing is in RV64GC.
    AddUw        "add.uw"     0x0800_003b BINARY;
    Sh1add       "sh1add"     0x2000_2033 BINARY;
    Sh2add       "sh2add"     0x2000_4033 BINARY;
    Sh3add       "sh3add"     0x2000_6033 BINARY;
    Sh1addUw     "sh1add.uw"  0x2000_203b BINARY;
    Sh2addUw     "sh2add.uw"  0x2000_403b BINARY;
    Sh3addUw     "sh3add.uw"  0x2000_603b BINARY;
    SlliUw       "slli.uw"    0x0800_101b SHIFT;

    // Zbb.
    Andn         "andn"       0x4000_7033 BINARY;
    Orn          "orn"        0x4000_6033 BINARY;
    Xnor         "xnor"       0x4000_4033 BINARY;
    Min          "min"        0x0a00_4033 BINARY;
    Minu         "minu"       0x0a00_5033 BINARY;
    Max          "max"        0x0a00_6033 BINARY;
    Maxu         "maxu"       0x0a00_7033 BINARY;
    Rol          "rol"        0x6000_1033 BINARY;
    Ror          "ror"        0x6000_5033 BINARY;
    Rolw         "rolw"       0x6000_103b BINARY;
    Rorw         "rorw"       0x6000_503b BINARY;
    Rori         "rori"       0x6000_5013 SHIFT;
    Roriw        "roriw"      0x6000_501b SHIFT;
    Clz          "clz"        0x6000_1013 UNARY;
    Ctz          "ctz"        0x6010_1013 UNARY;
    Cpop         "cpop"       0x6020_1013 UNARY;
    Clzw         "clzw"       0x6000_101b UNARY;
    Ctzw         "ctzw"       0x6010_101b UNARY;
    Cpopw        "cpopw"      0x6020_101b UNARY;
    SextB        "sext.b"     0x6040_1013 UNARY;
    SextH        "sext.h"     0x6050_1013 UNARY;
    ZextH        "zext.h"     0x0800_403b UNARY;
    OrcB         "orc.b"      0x2870_5013 UNARY;
    Rev8         "rev8"       0x6b80_5013 UNARY;
}

impl Op {
    pub(crate) fn is_in_base(self) -> bool {
        self < Op::AddUw
    }

    /// The load of a `ty` whose upper bits do not matter. It extends as is most often wanted.
    #[inline]
    pub(crate) fn load(ty: Type) -> Op {
        match ty {
            Type::F32 => Op::Flw,
            Type::F64 => Op::Fld,
            _ => Op::extending_load(ty, ty == Type::I32),
        }
    }

    #[inline]
    pub(crate) fn extending_load(ty: Type, is_signed: bool) -> Op {
        match (ty.bytes(), is_signed) {
            (1, true) => Op::Lb,
            (1, false) => Op::Lbu,
            (2, true) => Op::Lh,
            (2, false) => Op::Lhu,
            (4, true) => Op::Lw,
            (4, false) => Op::Lwu,
            _ => Op::Ld,
        }
    }

    #[inline]
    pub(crate) fn store(ty: Type) -> Op {
        match (ty, ty.bytes()) {
            (Type::F32, _) => Op::Fsw,
            (Type::F64, _) => Op::Fsd,
            (_, 1) => Op::Sb,
            (_, 2) => Op::Sh,
            (_, 4) => Op::Sw,
            _ => Op::Sd,
        }
    }

    /// The branch that is taken where this one is not.
    pub(crate) fn inverse(self) -> Op {
        match self {
            Op::Beq => Op::Bne,
            Op::Bne => Op::Beq,
            Op::Blt => Op::Bge,
            Op::Bge => Op::Blt,
            Op::Bltu => Op::Bgeu,
            Op::Bgeu => Op::Bltu,
            _ => unreachable!("{self:?} is no branch"),
        }
    }
}
