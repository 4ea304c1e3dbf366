//! The operations on numbers, and what each is on signed, unsigned and float operands.

use legato_mir::Opcode::{self, *};
use legato_mir::{FloatPredicate, IntPredicate};

/// What an operation is on each kind of number that it applies to.
#[derive(Default)]
pub(super) struct Opcodes {
    pub signed: Option<Opcode>,
    pub unsigned: Option<Opcode>,
    pub float: Option<Opcode>,
    /// The name in libm of an operation on floats that has no opcode.
    pub library: Option<&'static str>,
}

impl Opcodes {
    pub fn for_integers(signed: Opcode, unsigned: Opcode) -> Opcodes {
        Opcodes { signed: Some(signed), unsigned: Some(unsigned), ..Opcodes::default() }
    }
}

/// Declares operations, each with its [`Opcodes`] in their order, or `-` for none. In place of
/// that for floats may stand a name in libm.
macro_rules! operations {
    (@opcode -) => { None };
    (@opcode $opcode:ident) => { Some($opcode) };
    (@opcode $name:literal) => { None };
    (@library -) => { None };
    (@library $opcode:ident) => { None };
    (@library $name:literal) => { Some($name) };
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident: $signed:tt $unsigned:tt $float:tt,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$about])* $variant,)* }

        impl $name {
            pub(super) fn opcodes(self) -> Opcodes {
                match self {$(
                    $name::$variant => Opcodes {
                        signed: operations!(@opcode $signed),
                        unsigned: operations!(@opcode $unsigned),
                        float: operations!(@opcode $float),
                        library: operations!(@library $float),
                    },
                )*}
            }
        }
    };
}

operations! {
    /// An operation on two numbers of one type, or on two vectors lane by lane. Integers wrap.
    BinaryOp {
        /// `+`
        Add: Add Add Fadd,
        /// `-`
        Sub: Sub Sub Fsub,
        /// `*`
        Mul: Mul Mul Fmul,
        /// `/`, toward zero. For integers, a zero divisor or an overflow is undefined behaviour.
        Div: Sdiv Udiv Fdiv,
        /// `%`, with the sign of the dividend. It is undefined where `Div` is.
        Rem: Srem Urem Frem,
        /// `&`. It also takes a pointer and a [`Type::U64`](crate::Type::U64), to clear bits of an address.
        And: And And -,
        /// `|`
        Or: Or Or -,
        /// `^`
        Xor: Xor Xor -,
        /// `<<`, by any integer type. An amount of the width or more gives arbitrary bits.
        Shl: Shl Shl -,
        /// `>>`, which copies the sign of a signed integer. The amount is as for `Shl`.
        Shr: Ashr Lshr -,
        /// A rotation by an amount modulo the width.
        RotateLeft: Rotl Rotl -,
        /// A rotation by an amount modulo the width.
        RotateRight: Rotr Rotr -,
        /// The lesser. A NaN loses to a number.
        Min: Smin Umin Fminnum,
        /// The greater. A NaN loses to a number.
        Max: Smax Umax Fmaxnum,
        /// The high half of the double-width product.
        MulHigh: Smulh Umulh -,
        /// The sum, clamped to the type's range.
        SaturatingAdd: SaddSat UaddSat -,
        /// The difference, clamped to the type's range.
        SaturatingSub: SsubSat UsubSat -,
        /// The first float with the sign of the second.
        CopySign: - - Fcopysign,
        /// The lesser float. A NaN wins, and -0 is less than +0.
        Minimum: - - Fminimum,
        /// The greater float. A NaN wins, and +0 is greater than -0.
        Maximum: - - Fmaximum,
        /// `<<`, clamped to the type's range. The amount is as for `Shl`.
        SaturatingShl: SshlSat UshlSat -,
        /// C's `pow`. This and the next three call the library for each lane.
        Pow: - - "pow",
        /// C's `atan2`.
        Atan2: - - "atan2",
        /// A float to the power of a [`Type::I32`](crate::Type::I32), by repeated multiplication.
        PowInt: - - "powi",
        /// C's `ldexp`: a float times two to the power of a [`Type::I32`](crate::Type::I32).
        Ldexp: - - "ldexp",
    }
}

operations! {
    /// An operation on one number, or on a vector lane by lane. The result has the same type.
    UnaryOp {
        /// `-`
        Neg: Sub Sub Fneg,
        /// Flips every bit.
        Not: Xor Xor -,
        /// The magnitude. The most negative integer stays as it is.
        Abs: Abs Copy Fabs,
        /// The square root.
        Sqrt: - - Fsqrt,
        /// Rounds down.
        Floor: - - Ffloor,
        /// Rounds up.
        Ceil: - - Fceil,
        /// Rounds toward zero.
        Trunc: - - Ftrunc,
        /// Rounds to the nearest whole number, with ties away from zero.
        Round: - - Fround,
        /// The number of set bits.
        CountOnes: Ctpop Ctpop -,
        /// The number of clear bits at the top; the width for zero.
        LeadingZeros: Ctlz Ctlz -,
        /// The number of clear bits at the bottom; the width for zero.
        TrailingZeros: Cttz Cttz -,
        /// Reverses the bytes of an integer that has whole bytes.
        SwapBytes: Bswap Bswap -,
        /// Reverses the bits.
        ReverseBits: Bitreverse Bitreverse -,
        /// `LeadingZeros`, but zero gives arbitrary bits.
        LeadingZerosOfNonzero: CtlzZeroUndef CtlzZeroUndef -,
        /// `TrailingZeros`, but zero gives arbitrary bits.
        TrailingZerosOfNonzero: CttzZeroUndef CttzZeroUndef -,
        /// Rounds to the nearest whole number, with ties to even.
        RoundEven: - - FroundEven,
        /// C's `rint`.
        Rint: - - Frint,
        /// C's `nearbyint`.
        NearbyInt: - - Fnearbyint,
        /// C's `sin`. This and the rest call libm for each lane.
        Sin: - - "sin",
        /// C's `cos`.
        Cos: - - "cos",
        /// C's `tan`.
        Tan: - - "tan",
        /// C's `asin`.
        Asin: - - "asin",
        /// C's `acos`.
        Acos: - - "acos",
        /// C's `atan`.
        Atan: - - "atan",
        /// C's `sinh`.
        Sinh: - - "sinh",
        /// C's `cosh`.
        Cosh: - - "cosh",
        /// C's `tanh`.
        Tanh: - - "tanh",
        /// C's `exp`.
        Exp: - - "exp",
        /// C's `exp2`.
        Exp2: - - "exp2",
        /// C's `exp10`.
        Exp10: - - "exp10",
        /// C's `log`.
        Log: - - "log",
        /// C's `log2`.
        Log2: - - "log2",
        /// C's `log10`.
        Log10: - - "log10",
    }
}

/// How to compare. As in C, only `Ne` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Comparison {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

impl Comparison {
    pub(super) fn for_floats(self) -> FloatPredicate {
        match self {
            Comparison::Eq => FloatPredicate::Oeq,
            Comparison::Ne => FloatPredicate::Une,
            Comparison::Lt => FloatPredicate::Olt,
            Comparison::Le => FloatPredicate::Ole,
            Comparison::Gt => FloatPredicate::Ogt,
            Comparison::Ge => FloatPredicate::Oge,
        }
    }

    pub(super) fn for_integers(self, is_signed: bool) -> IntPredicate {
        match self {
            Comparison::Eq => IntPredicate::Eq,
            Comparison::Ne => IntPredicate::Ne,
            Comparison::Lt if is_signed => IntPredicate::Slt,
            Comparison::Le if is_signed => IntPredicate::Sle,
            Comparison::Gt if is_signed => IntPredicate::Sgt,
            Comparison::Ge if is_signed => IntPredicate::Sge,
            Comparison::Lt => IntPredicate::Ult,
            Comparison::Le => IntPredicate::Ule,
            Comparison::Gt => IntPredicate::Ugt,
            Comparison::Ge => IntPredicate::Uge,
        }
    }
}
