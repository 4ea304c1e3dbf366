//! The opcode table: each generic instruction's name, form, effects and the extension that
//! widening needs. The parser, printer, verifier and legalizer all read it.
//!
//! An operation on vectors works lane by lane unless its entry says otherwise. "Arbitrary" bits are
//! not poison: they are chosen when the instruction runs, and every use of its result sees the same.

mod form;

use form::*;
pub use form::{Class, Form, Immediate, Operand, Relation};

use crate::Extension;

const PURE: u8 = 0;
const COMMUTES: u8 = 1;
const READS: u8 = 2;
const EFFECT: u8 = 4;
const ENDS: u8 = 8 | EFFECT;
const ARTIFACT: u8 = 16;
const REMAT: u8 = 32;

struct Info {
    name: &'static str,
    form: Form,
    flags: u8,
    widening: Option<Extension>,
}

macro_rules! opcodes {
    (@widening) => { None };
    (@widening $extension:ident) => { Some(Extension::$extension) };
    ($($(#[$doc:meta])* $opcode:ident $name:literal $form:ident $flags:ident $($widen:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Opcode { $($(#[$doc])* $opcode,)* }

        static TABLE: [Info; Opcode::ALL.len()] = [$(
            Info { name: $name, form: $form, flags: $flags, widening: opcodes!(@widening $($widen)?) },
        )*];

        impl Opcode {
            pub const ALL: &[Opcode] = &[$(Opcode::$opcode),*];

            pub fn from_name(name: &str) -> Option<Opcode> {
                match name { $($name => Some(Opcode::$opcode),)* _ => None }
            }
        }
    };
}

opcodes! {
    Copy            "COPY"                  UNARY           ARTIFACT;
    /// Arbitrary bits.
    ImplicitDef     "G_IMPLICIT_DEF"        NULLARY         ARTIFACT;
    /// A copy, since every register has one value already.
    Freeze          "G_FREEZE"              UNARY           PURE        Any;
    /// One use for each distinct predecessor, in the order of its blocks.
    Phi             "G_PHI"                 PHI             PURE        Any;
    Select          "G_SELECT"              SELECT          PURE        Any;

    Constant        "G_CONSTANT"            CONSTANT        REMAT;
    Fconstant       "G_FCONSTANT"           FLOAT_CONSTANT  REMAT;
    FrameIndex      "G_FRAME_INDEX"         SLOT_ADDRESS    REMAT;
    GlobalValue     "G_GLOBAL_VALUE"        SYMBOL_ADDRESS  REMAT;
    /// The address of the running thread's copy of a thread-local variable.
    ThreadLocal     "G_THREAD_LOCAL"        SYMBOL_ADDRESS  PURE;
    BlockAddr       "G_BLOCK_ADDR"          BLOCK_ADDRESS   REMAT;

    /// The new high bits are arbitrary.
    Anyext          "G_ANYEXT"              EXTEND          ARTIFACT;
    Sext            "G_SEXT"                EXTEND          PURE;
    Zext            "G_ZEXT"                EXTEND          PURE;
    Trunc           "G_TRUNC"               TRUNCATE        ARTIFACT;
    /// The same bits as a whole, in another type.
    Bitcast         "G_BITCAST"             BITCAST         ARTIFACT;
    Merge           "G_MERGE_VALUES"        MERGE           ARTIFACT;
    Unmerge         "G_UNMERGE_VALUES"      UNMERGE         ARTIFACT;
    BuildVector     "G_BUILD_VECTOR"        BUILD           ARTIFACT;
    ConcatVectors   "G_CONCAT_VECTORS"      CONCAT          ARTIFACT;
    /// The bits of the use, as a whole, from the immediate's offset on.
    Extract         "G_EXTRACT"             EXTRACT         ARTIFACT;
    /// The first use, with the second one's bits at the immediate's offset.
    Insert          "G_INSERT"              INSERT          ARTIFACT;
    /// The low bits as a whole, in a type of any size; further bits are arbitrary. It is free
    /// between the types that share the vector registers.
    Reinterpret     "G_REINTERPRET"         REINTERPRET     PURE;

    /// Truncates or zero-extends.
    PtrToInt        "G_PTRTOINT"            POINTER_TO_INT  PURE;
    /// Truncates or zero-extends.
    IntToPtr        "G_INTTOPTR"            INT_TO_POINTER  PURE;
    PtrAdd          "G_PTR_ADD"             POINTER_OP      PURE;
    PtrMask         "G_PTRMASK"             POINTER_OP      PURE;

    Add             "G_ADD"                 INT_BINARY      COMMUTES    Any;
    Sub             "G_SUB"                 INT_BINARY      PURE        Any;
    Mul             "G_MUL"                 INT_BINARY      COMMUTES    Any;
    And             "G_AND"                 INT_BINARY      COMMUTES    Any;
    Or              "G_OR"                  INT_BINARY      COMMUTES    Any;
    Xor             "G_XOR"                 INT_BINARY      COMMUTES    Any;
    /// Division by zero and signed overflow are undefined behaviour, in remainders too.
    Sdiv            "G_SDIV"                INT_BINARY      PURE        Sign;
    Udiv            "G_UDIV"                INT_BINARY      PURE        Zero;
    Srem            "G_SREM"                INT_BINARY      PURE        Sign;
    Urem            "G_UREM"                INT_BINARY      PURE        Zero;
    /// The high half of the double-width product.
    Smulh           "G_SMULH"               INT_BINARY      COMMUTES;
    Umulh           "G_UMULH"               INT_BINARY      COMMUTES;
    Smin            "G_SMIN"                INT_BINARY      COMMUTES    Sign;
    Smax            "G_SMAX"                INT_BINARY      COMMUTES    Sign;
    Umin            "G_UMIN"                INT_BINARY      COMMUTES    Zero;
    Umax            "G_UMAX"                INT_BINARY      COMMUTES    Zero;
    /// The most negative value stays as it is.
    Abs             "G_ABS"                 INT_UNARY       PURE        Sign;
    /// Sign-extends from the low bits, which the immediate counts: at least one, and not all.
    SextInreg       "G_SEXT_INREG"          INT_IN_REG      PURE        Any;

    /// The amount is unsigned. One of the width or more gives arbitrary bits.
    Shl             "G_SHL"                 SHIFT           PURE        Any;
    Lshr            "G_LSHR"                SHIFT           PURE        Zero;
    Ashr            "G_ASHR"                SHIFT           PURE        Sign;
    SshlSat         "G_SSHLSAT"             SHIFT           PURE;
    UshlSat         "G_USHLSAT"             SHIFT           PURE;
    /// Rotates and funnel shifts take the amount modulo the width.
    Rotl            "G_ROTL"                INT_BINARY      PURE;
    Rotr            "G_ROTR"                INT_BINARY      PURE;
    /// The high half of the first use above the second, shifted left.
    Fshl            "G_FSHL"                INT_TERNARY     PURE;
    /// The low half of the first use above the second, shifted right.
    Fshr            "G_FSHR"                INT_TERNARY     PURE;

    /// The wrapped result, and whether the exact one differs.
    Uaddo           "G_UADDO"               OVERFLOW        COMMUTES;
    Usubo           "G_USUBO"               OVERFLOW        PURE;
    Saddo           "G_SADDO"               OVERFLOW        COMMUTES;
    Ssubo           "G_SSUBO"               OVERFLOW        PURE;
    Umulo           "G_UMULO"               OVERFLOW        COMMUTES;
    Smulo           "G_SMULO"               OVERFLOW        COMMUTES;
    /// As the opcodes that end in O, with a carry to add or a borrow to subtract.
    Uadde           "G_UADDE"               CARRY           PURE;
    Usube           "G_USUBE"               CARRY           PURE;
    Sadde           "G_SADDE"               CARRY           PURE;
    Ssube           "G_SSUBE"               CARRY           PURE;
    UaddSat         "G_UADDSAT"             INT_BINARY      COMMUTES;
    UsubSat         "G_USUBSAT"             INT_BINARY      PURE        Zero;
    SaddSat         "G_SADDSAT"             INT_BINARY      COMMUTES;
    SsubSat         "G_SSUBSAT"             INT_BINARY      PURE;

    Ctlz            "G_CTLZ"                INT_UNARY       PURE;
    Cttz            "G_CTTZ"                INT_UNARY       PURE;
    /// Zero gives arbitrary bits.
    CtlzZeroUndef   "G_CTLZ_ZERO_UNDEF"     INT_UNARY       PURE;
    CttzZeroUndef   "G_CTTZ_ZERO_UNDEF"     INT_UNARY       PURE        Any;
    Ctpop           "G_CTPOP"               INT_UNARY       PURE        Zero;
    /// The width is a whole number of bytes.
    Bswap           "G_BSWAP"               INT_UNARY       PURE;
    Bitreverse      "G_BITREVERSE"          INT_UNARY       PURE;

    Icmp            "G_ICMP"                INT_COMPARE     PURE;
    /// -1, 0 or 1, wrapped to the result's width.
    Scmp            "G_SCMP"                THREE_WAY       PURE;
    Ucmp            "G_UCMP"                THREE_WAY       PURE;

    /// Arithmetic rounds once, to nearest with ties to even. A NaN result is any quiet NaN, or any
    /// NaN at all if it is computed from a signalling one. The same holds for conversions.
    Fadd            "G_FADD"                FLOAT_BINARY    COMMUTES;
    Fsub            "G_FSUB"                FLOAT_BINARY    PURE;
    Fmul            "G_FMUL"                FLOAT_BINARY    COMMUTES;
    Fdiv            "G_FDIV"                FLOAT_BINARY    PURE;
    /// C's `fmod`.
    Frem            "G_FREM"                FLOAT_BINARY    PURE;
    Fma             "G_FMA"                 FLOAT_TERNARY   PURE;
    Fsqrt           "G_FSQRT"               FLOAT_UNARY     PURE;
    /// These three change the sign bit and no other.
    Fneg            "G_FNEG"                FLOAT_UNARY     PURE;
    Fabs            "G_FABS"                FLOAT_UNARY     PURE;
    Fcopysign       "G_FCOPYSIGN"           FLOAT_BINARY    PURE;
    Ffloor          "G_FFLOOR"              FLOAT_UNARY     PURE;
    Fceil           "G_FCEIL"               FLOAT_UNARY     PURE;
    Ftrunc          "G_INTRINSIC_TRUNC"     FLOAT_UNARY     PURE;
    /// Ties go away from zero.
    Fround          "G_INTRINSIC_ROUND"     FLOAT_UNARY     PURE;
    FroundEven      "G_INTRINSIC_ROUNDEVEN" FLOAT_UNARY     PURE;
    Frint           "G_FRINT"               FLOAT_UNARY     PURE;
    Fnearbyint      "G_FNEARBYINT"          FLOAT_UNARY     PURE;
    /// A quiet NaN loses to a number, and a signalling one may. Of two zeros, either may win.
    Fminnum         "G_FMINNUM"             FLOAT_BINARY    COMMUTES;
    Fmaxnum         "G_FMAXNUM"             FLOAT_BINARY    COMMUTES;
    /// A NaN wins, and -0 is less than +0.
    Fminimum        "G_FMINIMUM"            FLOAT_BINARY    COMMUTES;
    Fmaximum        "G_FMAXIMUM"            FLOAT_BINARY    COMMUTES;
    Fcmp            "G_FCMP"                FLOAT_COMPARE   PURE;
    /// The immediate has a bit for each class, from bit 0: signalling NaN, quiet NaN, -infinity,
    /// -normal, -subnormal, -0, +0, +subnormal, +normal, +infinity.
    IsFpclass       "G_IS_FPCLASS"          FLOAT_CLASS     PURE;
    Fpext           "G_FPEXT"               FLOAT_EXTEND    PURE;
    Fptrunc         "G_FPTRUNC"             FLOAT_TRUNCATE  PURE;
    /// Rounds toward zero. A value out of range gives arbitrary bits.
    Fptosi          "G_FPTOSI"              FLOAT_TO_INT    PURE;
    Fptoui          "G_FPTOUI"              FLOAT_TO_INT    PURE;
    /// A value out of range gives the nearest limit, and NaN gives zero.
    FptosiSat       "G_FPTOSI_SAT"          FLOAT_TO_INT    PURE;
    FptouiSat       "G_FPTOUI_SAT"          FLOAT_TO_INT    PURE;
    Sitofp          "G_SITOFP"              INT_TO_FLOAT    PURE;
    Uitofp          "G_UITOFP"              INT_TO_FLOAT    PURE;

    /// The index is unsigned. One out of range gives an arbitrary result.
    ExtractLane     "G_EXTRACT_VECTOR_ELT"  GET_LANE        PURE;
    InsertLane      "G_INSERT_VECTOR_ELT"   SET_LANE        PURE;
    ShuffleVector   "G_SHUFFLE_VECTOR"      SHUFFLE         PURE;
    /// The top bit of each lane, from bit 0 on, truncated or zero-extended.
    SignBits        "G_SIGN_BITS"           SIGNS           PURE;
    /// All ones in each lane whose bit of the integer is set. Lanes beyond its width are zero.
    SpreadBits      "G_SPREAD_BITS"         SPREAD          PURE;
    ReduceAdd       "G_VECREDUCE_ADD"       INT_REDUCE      PURE        Any;
    ReduceMul       "G_VECREDUCE_MUL"       INT_REDUCE      PURE        Any;
    ReduceAnd       "G_VECREDUCE_AND"       INT_REDUCE      PURE        Any;
    ReduceOr        "G_VECREDUCE_OR"        INT_REDUCE      PURE        Any;
    ReduceXor       "G_VECREDUCE_XOR"       INT_REDUCE      PURE        Any;
    ReduceSmin      "G_VECREDUCE_SMIN"      INT_REDUCE      PURE        Sign;
    ReduceSmax      "G_VECREDUCE_SMAX"      INT_REDUCE      PURE        Sign;
    ReduceUmin      "G_VECREDUCE_UMIN"      INT_REDUCE      PURE        Zero;
    ReduceUmax      "G_VECREDUCE_UMAX"      INT_REDUCE      PURE        Zero;
    /// These take the lanes in any order.
    ReduceFmin      "G_VECREDUCE_FMIN"      FLOAT_REDUCE    PURE;
    ReduceFmax      "G_VECREDUCE_FMAX"      FLOAT_REDUCE    PURE;
    ReduceFminimum  "G_VECREDUCE_FMINIMUM"  FLOAT_REDUCE    PURE;
    ReduceFmaximum  "G_VECREDUCE_FMAXIMUM"  FLOAT_REDUCE    PURE;
    /// Starts from the scalar and takes the lanes in order.
    ReduceSeqFadd   "G_VECREDUCE_SEQ_FADD"  FLOAT_FOLD      PURE;
    ReduceSeqFmul   "G_VECREDUCE_SEQ_FMUL"  FLOAT_FOLD      PURE;

    /// From a narrower type in memory, it extends as `G_ANYEXT` or `G_FPEXT` does. An atomic one of
    /// 128 bits may write back what it has read.
    Load            "G_LOAD"                LOAD            READS;
    SextLoad        "G_SEXTLOAD"            EXTENDING_LOAD  READS;
    ZextLoad        "G_ZEXTLOAD"            EXTENDING_LOAD  READS;
    /// To a narrower type in memory, it truncates as `G_TRUNC` or `G_FPTRUNC` does.
    Store           "G_STORE"               STORE           EFFECT;
    /// Address, mask, others. It reads the lanes whose top bit is set in the mask, and takes the
    /// rest from the others. Their memory is not touched, and need not exist.
    MaskedLoad      "G_MASKED_LOAD"         MASKED_LOAD     EFFECT;
    /// Value, address, mask.
    MaskedStore     "G_MASKED_STORE"        MASKED_STORE    EFFECT;
    /// The same two with an `i64` for the address of each lane. Lanes are stored from the lowest on.
    Gather          "G_GATHER"              GATHER          EFFECT;
    Scatter         "G_SCATTER"             SCATTER         EFFECT;
    /// Destination, source, length. The two are the same place or do not overlap.
    Memcpy          "G_MEMCPY"              COPY_BYTES      EFFECT;
    Memmove         "G_MEMMOVE"             COPY_BYTES      EFFECT;
    Memset          "G_MEMSET"              SET_BYTES       EFFECT;
    /// These two call no library, and their accesses are volatile.
    MemcpyInline    "G_MEMCPY_INLINE"       COPY_BYTES      EFFECT;
    MemsetInline    "G_MEMSET_INLINE"       SET_BYTES       EFFECT;
    /// Address, expected, new: gives what memory held, and stores only if that was as expected.
    CompareExchange "G_ATOMIC_CMPXCHG"      EXCHANGE_IF     EFFECT;
    /// Each gives what memory held, and stores the value or the result of an operation with it.
    AtomicExchange  "G_ATOMICRMW_XCHG"      INT_UPDATE      EFFECT;
    AtomicAdd       "G_ATOMICRMW_ADD"       INT_UPDATE      EFFECT;
    AtomicSub       "G_ATOMICRMW_SUB"       INT_UPDATE      EFFECT;
    AtomicAnd       "G_ATOMICRMW_AND"       INT_UPDATE      EFFECT;
    AtomicOr        "G_ATOMICRMW_OR"        INT_UPDATE      EFFECT;
    AtomicXor       "G_ATOMICRMW_XOR"       INT_UPDATE      EFFECT;
    AtomicNand      "G_ATOMICRMW_NAND"      INT_UPDATE      EFFECT;
    AtomicSmax      "G_ATOMICRMW_MAX"       INT_UPDATE      EFFECT;
    AtomicSmin      "G_ATOMICRMW_MIN"       INT_UPDATE      EFFECT;
    AtomicUmax      "G_ATOMICRMW_UMAX"      INT_UPDATE      EFFECT;
    AtomicUmin      "G_ATOMICRMW_UMIN"      INT_UPDATE      EFFECT;
    AtomicFadd      "G_ATOMICRMW_FADD"      FLOAT_UPDATE    EFFECT;
    AtomicFsub      "G_ATOMICRMW_FSUB"      FLOAT_UPDATE    EFFECT;
    AtomicFmaxnum   "G_ATOMICRMW_FMAX"      FLOAT_UPDATE    EFFECT;
    AtomicFminnum   "G_ATOMICRMW_FMIN"      FLOAT_UPDATE    EFFECT;
    AtomicFmaximum  "G_ATOMICRMW_FMAXIMUM"  FLOAT_UPDATE    EFFECT;
    AtomicFminimum  "G_ATOMICRMW_FMINIMUM"  FLOAT_UPDATE    EFFECT;
    Fence           "G_FENCE"               FENCE           EFFECT;
    /// Hints that the address, which may be any, is soon used: from 0 for once to 3 for often.
    Prefetch        "G_PREFETCH"            POINTER_AND_INT EFFECT;
    /// A slot that has these markers is used only between them, so it may share its memory.
    LifetimeStart   "G_LIFETIME_START"      MARK_SLOT       EFFECT;
    LifetimeEnd     "G_LIFETIME_END"        MARK_SLOT       EFFECT;
    DynStackAlloc   "G_DYN_STACKALLOC"      ALLOCATE        EFFECT;
    StackSave       "G_STACKSAVE"           GET_POINTER     EFFECT;
    StackRestore    "G_STACKRESTORE"        TAKE_POINTER    EFFECT;
    /// The frame pointer. The caller's frame address and the return address lie where the ABI has them.
    FrameAddress    "G_FRAME_ADDRESS"       GET_POINTER     EFFECT;
    /// A return address that was read from a frame, without the signature that it may have there.
    StripSignature  "G_STRIP_SIGNATURE"     POINTER_UNARY   EFFECT;
    /// The pinned register, which all functions of a thread share.
    ReadPinned      "G_READ_PINNED"         GET_POINTER     EFFECT;
    WritePinned     "G_WRITE_PINNED"        TAKE_POINTER    EFFECT;
    /// Has the function trap with this code on entry, if its frame would reach below the address
    /// that the operand points to. That is a parameter, the pinned register or a global, plus a constant.
    StackLimit      "G_STACK_LIMIT"         POINTER_AND_INT EFFECT;
    /// Fills the target's `va_list`, which takes at most 32 bytes aligned to 8.
    VaStart         "G_VASTART"             TAKE_POINTER    EFFECT;
    /// Destination, source.
    VaCopy          "G_VACOPY"              TAKE_POINTERS   EFFECT;
    VaArg           "G_VAARG"               NEXT_ARGUMENT   EFFECT;

    Call            "G_CALL"                CALL            EFFECT;
    InlineAsm       "G_INLINE_ASM"          ASSEMBLY        EFFECT;
    /// An operation from the target's own table. Its results depend on its operands alone.
    TargetOp        "G_TARGET_OP"           TARGET_OP       PURE;
    /// The same, but it keeps its place. The table decides which of the two an operation is.
    TargetEffect    "G_TARGET_EFFECT"       TARGET_OP       EFFECT;
    /// The exception and its selector. It follows the phis of a block that only unwinding enters.
    LandingPad      "G_LANDINGPAD"          LANDING         EFFECT;
    /// A call that returns to its first block, or unwinds to its second. The first has no phi and
    /// no other predecessor, and the results are defined at its start.
    Invoke          "G_INVOKE"              INVOKE          ENDS;
    /// Stops the program with a signal.
    Trap            "G_TRAP"                NOTHING         EFFECT;
    /// The same, and its address is listed under the immediate.
    CodedTrap       "G_CODED_TRAP"          CODE            EFFECT;
    /// Stops in a debugger, or raises `SIGTRAP`. The program may then go on.
    DebugTrap       "G_DEBUGTRAP"           NOTHING         EFFECT;
    Ret             "G_RET"                 RETURN          ENDS;
    Br              "G_BR"                  JUMP            ENDS;
    /// Goes to its first block if the `i1` is set, else to its second. In text, the second is a
    /// `G_BR` of its own.
    BrCond          "G_BRCOND"              BRANCH          ENDS;
    /// The value and the default block, then a distinct `G_CONSTANT` and a block for each case.
    Switch          "G_SWITCH"              SWITCH          ENDS;
    /// Goes to the block with this index, which is in range.
    BrJumpTable     "G_BRJT"                JUMP_TABLE      ENDS;
    /// Goes to the address, which is that of one of its blocks.
    BrIndirect      "G_BRINDIRECT"          JUMP_TO_ADDRESS ENDS;
    Unreachable     "G_UNREACHABLE"         NOTHING         ENDS;
}

impl Opcode {
    #[inline]
    fn info(self) -> &'static Info {
        &TABLE[self as usize]
    }

    #[inline]
    fn has(self, flags: u8) -> bool {
        self.info().flags & flags == flags
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    #[inline]
    pub fn form(self) -> &'static Form {
        &self.info().form
    }

    /// The extension under which the same operation on a wider type 0, truncated, gives the same
    /// result. `None` where no extension alone does.
    pub fn widening(self) -> Option<Extension> {
        self.info().widening
    }

    /// Whether the first two uses may be exchanged.
    #[inline]
    pub fn commutes(self) -> bool {
        self.has(COMMUTES)
    }

    #[inline]
    pub fn is_load(self) -> bool {
        self.has(READS)
    }

    /// Whether it is a constant or a fixed address. Selection makes those anew near their users, so
    /// their place in MIR does not matter.
    #[inline]
    pub fn is_rematerializable(self) -> bool {
        self.has(REMAT)
    }

    /// The operation that a reduction repeats.
    pub fn reduction_step(self) -> Option<Opcode> {
        use Opcode::*;
        Some(match self {
            ReduceAdd => Add,
            ReduceMul => Mul,
            ReduceAnd => And,
            ReduceOr => Or,
            ReduceXor => Xor,
            ReduceSmin => Smin,
            ReduceSmax => Smax,
            ReduceUmin => Umin,
            ReduceUmax => Umax,
            ReduceFmin => Fminnum,
            ReduceFmax => Fmaxnum,
            ReduceFminimum => Fminimum,
            ReduceFmaximum => Fmaximum,
            ReduceSeqFadd => Fadd,
            ReduceSeqFmul => Fmul,
            _ => return None,
        })
    }

    #[inline]
    pub fn has_side_effects(self) -> bool {
        self.has(EFFECT)
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        self.has(ENDS)
    }

    /// The operation that an atomic update does on the old value and its operand. That of
    /// `G_ATOMICRMW_NAND` is inverted afterwards.
    pub fn atomic_operation(self) -> Option<Opcode> {
        use Opcode::*;
        Some(match self {
            AtomicAnd | AtomicNand => And,
            AtomicAdd => Add,
            AtomicSub => Sub,
            AtomicOr => Or,
            AtomicXor => Xor,
            AtomicSmax => Smax,
            AtomicSmin => Smin,
            AtomicUmax => Umax,
            AtomicUmin => Umin,
            AtomicFadd => Fadd,
            AtomicFsub => Fsub,
            AtomicFmaxnum => Fmaxnum,
            AtomicFminnum => Fminnum,
            AtomicFmaximum => Fmaximum,
            AtomicFminimum => Fminimum,
            _ => return None,
        })
    }

    /// Whether it only moves bits, so that the artifact combiner can see through it.
    #[inline]
    pub fn is_artifact(self) -> bool {
        self.has(ARTIFACT)
    }
}

impl Extension {
    pub const fn opcode(self) -> Opcode {
        match self {
            Extension::Any => Opcode::Anyext,
            Extension::Sign => Opcode::Sext,
            Extension::Zero => Opcode::Zext,
        }
    }
}
