//! Operations on numbers. The operands' type chooses among signed, unsigned and float.

use legato_mir::Opcode::{self, *};
use legato_mir::{self as mir, FloatPredicate, Imm, IntPredicate, Reg};

use super::{FunctionBuilder, Outcome, Type, Value};

/// What an operation is on each kind of number that it applies to.
#[derive(Default)]
struct Opcodes {
    signed: Option<Opcode>,
    unsigned: Option<Opcode>,
    float: Option<Opcode>,
}

/// Declares operations, each with its [`Opcodes`] in their order, or `-` for none.
macro_rules! operations {
    (@opcode -) => { None };
    (@opcode $opcode:ident) => { Some($opcode) };
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident: $signed:tt $unsigned:tt $float:tt,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$about])* $variant,)* }

        impl $name {
            fn opcodes(self) -> Opcodes {
                match self {$(
                    $name::$variant => Opcodes {
                        signed: operations!(@opcode $signed),
                        unsigned: operations!(@opcode $unsigned),
                        float: operations!(@opcode $float),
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
        /// `&`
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
    fn for_floats(self) -> FloatPredicate {
        match self {
            Comparison::Eq => FloatPredicate::Oeq,
            Comparison::Ne => FloatPredicate::Une,
            Comparison::Lt => FloatPredicate::Olt,
            Comparison::Le => FloatPredicate::Ole,
            Comparison::Gt => FloatPredicate::Ogt,
            Comparison::Ge => FloatPredicate::Oge,
        }
    }

    fn for_integers(self, is_signed: bool) -> IntPredicate {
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

impl FunctionBuilder<'_> {
    /// An operation on two values.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.make("binary", |f| {
            let opcode = f.choose(op.opcodes(), left, &op)?;
            let right = match op {
                BinaryOp::Shl | BinaryOp::Shr => {
                    f.such_that(right, "an integer", mir::Type::is_int)?.0
                }
                _ => f.typed(right, left.ty)?,
            };
            Ok(f.like(left, opcode, &[left.reg, right]))
        })
    }

    /// [`binary`](Self::binary) with a constant of the type of `left`, in every lane of a vector. It
    /// wraps to an integer type, and is rounded to a float.
    pub fn binary_imm(&mut self, op: BinaryOp, left: Value, right: i128) -> Value {
        let right = self.make("binary_imm", |f| f.constant_like(left, right));
        self.binary(op, left, right)
    }

    /// [`compare`](Self::compare) with a constant, which for an integer is in its type's range.
    pub fn compare_imm(&mut self, how: Comparison, left: Value, right: i128) -> Value {
        let right = self.make("compare_imm", |f| {
            if !f.in_register(left)?.1.is_float() {
                left.ty.check_range(right)?;
            }
            f.constant_like(left, right)
        });
        self.compare(how, left, right)
    }

    fn constant_like(&mut self, model: Value, number: i128) -> Outcome<Value> {
        let (_, ty) = self.in_register(model)?;
        if !ty.is_float() {
            return self.int_constant(model.ty, number);
        }
        if number.unsigned_abs() > 1 << f64::MANTISSA_DIGITS {
            return Err(format!("{number} is too large to be given for a float"));
        }
        Ok(self.float(model.ty, number as f64))
    }

    /// An operation on one value.
    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        self.make("unary", |f| {
            let opcode = f.choose(op.opcodes(), value, &op)?;
            let uses: &[Reg] = match opcode {
                Sub => &[f.int_constant(value.ty, 0)?.reg, value.reg],
                Xor => &[value.reg, f.int_constant(value.ty, -1)?.reg],
                _ => &[value.reg],
            };
            Ok(f.like(value, opcode, uses))
        })
    }

    /// The wrapped result of `Add`, `Sub` or `Mul` on integers, and whether it overflowed.
    pub fn overflowing(&mut self, op: BinaryOp, left: Value, right: Value) -> (Value, Value) {
        self.attempt("overflowing", (Value::NONE, Value::NONE), |f| {
            let for_integers = |signed, unsigned| Opcodes {
                signed: Some(signed),
                unsigned: Some(unsigned),
                float: None,
            };
            let opcodes = match op {
                BinaryOp::Add => for_integers(Saddo, Uaddo),
                BinaryOp::Sub => for_integers(Ssubo, Usubo),
                BinaryOp::Mul => for_integers(Smulo, Umulo),
                _ => Opcodes::default(),
            };
            let opcode = f.choose(opcodes, left, &op)?;
            let right = f.typed(right, left.ty)?;
            let [result, flag] = f.emit().with_flag(opcode, &[left.reg, right]);
            Ok((f.value(left.ty, result), f.value(Type::plain(f.func.ty(flag)), flag)))
        })
    }

    /// `a * b + c` on floats, rounded once.
    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.make("mul_add", |f| {
            let uses = [
                f.such_that(a, "a float", mir::Type::is_float)?.0,
                f.typed(b, a.ty)?,
                f.typed(c, a.ty)?,
            ];
            Ok(f.like(a, Fma, &uses))
        })
    }

    /// Compares numbers or pointers, and gives a [`Type::BOOL`]; for vectors, a vector of them.
    pub fn compare(&mut self, how: Comparison, left: Value, right: Value) -> Value {
        self.make("compare", |f| {
            let (first, ty) = f.in_register(left)?;
            let second = f.typed(right, left.ty)?;
            let result = if ty.is_float() {
                f.emit().fcmp(how.for_floats(), first, second)
            } else {
                f.emit().icmp(how.for_integers(left.ty.is_signed()), first, second)
            };
            Ok(f.value(Type::plain(ty.with_int(1)), result))
        })
    }

    /// Combines a vector's lanes by `Add`, `Mul`, `And`, `Or`, `Xor`, `Min` or `Max`. Floats are
    /// taken in order.
    pub fn reduce(&mut self, op: BinaryOp, vector: Value) -> Value {
        self.make("reduce", |f| {
            let (source, ty) = f.vector(vector)?;
            let lane = vector.ty.reshaped(ty.element());
            let (opcode, start) = match f.choose(op.opcodes(), vector, &op)? {
                Add => (ReduceAdd, None),
                Mul => (ReduceMul, None),
                And => (ReduceAnd, None),
                Or => (ReduceOr, None),
                Xor => (ReduceXor, None),
                Smin => (ReduceSmin, None),
                Smax => (ReduceSmax, None),
                Umin => (ReduceUmin, None),
                Umax => (ReduceUmax, None),
                Fminnum => (ReduceFmin, None),
                Fmaxnum => (ReduceFmax, None),
                Fadd => (ReduceSeqFadd, Some(f.float(lane, -0.0).reg)),
                Fmul => (ReduceSeqFmul, Some(f.float(lane, 1.0).reg)),
                _ => return Err(format!("{op:?} cannot combine lanes")),
            };
            let uses: Vec<Reg> = start.into_iter().chain([source]).collect();
            let result = f.emit().value(opcode, ty.element(), &uses, Imm::None);
            Ok(f.value(lane, result))
        })
    }

    /// The opcode of `op` for the type of `value`.
    fn choose(
        &self,
        Opcodes { signed, unsigned, float }: Opcodes,
        value: Value,
        op: &dyn std::fmt::Debug,
    ) -> Outcome<Opcode> {
        let (_, ty) = self.such_that(value, "a number", |ty| !ty.is_pointer())?;
        let integer = if value.ty.is_signed() { signed } else { unsigned };
        let opcode = if ty.is_float() { float } else { integer };
        opcode.ok_or_else(|| format!("{op:?} does not apply to {:?}", value.ty))
    }

    /// An instruction whose result has the type of `model`.
    fn like(&mut self, model: Value, opcode: Opcode, uses: &[Reg]) -> Value {
        let result = self.emit().op(opcode, uses);
        self.value(model.ty, result)
    }
}
