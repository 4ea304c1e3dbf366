//! Operations on numbers. The operands' type chooses among signed, unsigned and float.

use std::num::FpCategory;

use legato_mir::Opcode::{self, *};
use legato_mir::library::MathFunction;
use legato_mir::{self as mir, Imm, Reg, Regs};

use super::operations::Opcodes;
use super::{BinaryOp, Comparison, FunctionBuilder, Outcome, Type, UnaryOp, Value};

impl FunctionBuilder<'_> {
    /// An operation on two values.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.make("binary", |f| {
            let opcodes = op.opcodes();
            if let Some(name) = opcodes.library {
                let takes_int = matches!(op, BinaryOp::PowInt | BinaryOp::Ldexp);
                f.typed(right, if takes_int { Type::I32.shaped_like(left.ty) } else { left.ty })?;
                return f.call_libm(name, &[left, right], &op);
            }
            if op == BinaryOp::And && is_address(left) {
                let address = f.typed(left, left.ty)?;
                let mask = f.typed(right, Type::U64.shaped_like(left.ty))?;
                let masked = f.emit().op(PtrMask, &[address, mask]);
                return Ok(f.value(Type::PTR.shaped_like(left.ty), masked));
            }
            let opcode = f.choose(opcodes, left, &op)?;
            let right = match op {
                BinaryOp::Shl | BinaryOp::Shr | BinaryOp::SaturatingShl => {
                    f.shift_amount(left, right)?
                }
                _ => f.typed(right, left.ty)?,
            };
            Ok(f.like(left, opcode, &[left.reg, right]))
        })
    }

    /// [`binary`](Self::binary) with a constant of the type that it takes, in every lane of a vector. It
    /// wraps to an integer type, and is rounded to a float.
    pub fn binary_imm(&mut self, op: BinaryOp, left: Value, right: i128) -> Value {
        let right = self.make("binary_imm", |f| match op {
            BinaryOp::PowInt | BinaryOp::Ldexp => {
                Type::I32.check_range(right)?;
                f.int_constant(Type::I32.shaped_like(left.ty), right)
            }
            _ if is_address(left) => f.int_constant(Type::U64.shaped_like(left.ty), right),
            _ => f.constant_like(left, right),
        });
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
            let opcodes = op.opcodes();
            if let Some(name) = opcodes.library {
                return f.call_libm(name, &[value], &op);
            }
            let opcode = f.choose(opcodes, value, &op)?;
            if opcode == Bswap && !value.ty.lane_bits().is_multiple_of(u8::BITS) {
                return Err(format!("{:?} is no whole number of bytes", value.ty));
            }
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
            let opcodes = match op {
                BinaryOp::Add => Opcodes::for_integers(Saddo, Uaddo),
                BinaryOp::Sub => Opcodes::for_integers(Ssubo, Usubo),
                BinaryOp::Mul => Opcodes::for_integers(Smulo, Umulo),
                _ => Opcodes::default(),
            };
            let opcode = f.choose(opcodes, left, &op)?;
            let right = f.typed(right, left.ty)?;
            Ok(f.with_flag(left, opcode, &[left.reg, right]))
        })
    }

    /// The same for `Add` with a carry or `Sub` with a borrow, which is a [`Type::BOOL`] in each lane.
    pub fn carrying(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
        carry: Value,
    ) -> (Value, Value) {
        self.attempt("carrying", (Value::NONE, Value::NONE), |f| {
            let opcodes = match op {
                BinaryOp::Add => Opcodes::for_integers(Sadde, Uadde),
                BinaryOp::Sub => Opcodes::for_integers(Ssube, Usube),
                _ => Opcodes::default(),
            };
            let opcode = f.choose(opcodes, left, &op)?;
            let right = f.typed(right, left.ty)?;
            let carry = f.typed(carry, Type::BOOL.shaped_like(left.ty))?;
            Ok(f.with_flag(left, opcode, &[left.reg, right, carry]))
        })
    }

    /// Shifts the two integers as one of twice the width. `Shl` gives its high half and `Shr` its low
    /// half. The amount has their type, and counts modulo their width.
    pub fn funnel_shift(&mut self, op: BinaryOp, high: Value, low: Value, amount: Value) -> Value {
        self.make("funnel_shift", |f| {
            let opcodes = match op {
                BinaryOp::Shl => Opcodes::for_integers(Fshl, Fshl),
                BinaryOp::Shr => Opcodes::for_integers(Fshr, Fshr),
                _ => Opcodes::default(),
            };
            let opcode = f.choose(opcodes, high, &op)?;
            let uses = [high.reg, f.typed(low, high.ty)?, f.typed(amount, high.ty)?];
            Ok(f.like(high, opcode, &uses))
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

    /// -1, 0 or 1 as a [`Type::I8`] in each lane, as the first integer is less, equal or greater.
    pub fn compare_three_way(&mut self, left: Value, right: Value) -> Value {
        self.make("compare_three_way", |f| {
            let (first, ty) = f.such_that(left, "an integer", mir::Type::is_int)?;
            let uses = [first, f.typed(right, left.ty)?];
            let opcode = if left.ty.is_signed() { Scmp } else { Ucmp };
            let result = f.emit().value(opcode, ty.with_int(8), &uses, Imm::None);
            Ok(f.value(Type::I8.shaped_like(left.ty), result))
        })
    }

    /// Whether a float of either sign is in one of `categories`, as a [`Type::BOOL`] in each lane.
    pub fn is_category(&mut self, value: Value, categories: &[FpCategory]) -> Value {
        self.make("is_category", |f| {
            let (float, ty) = f.such_that(value, "a float", mir::Type::is_float)?;
            let classes = categories.iter().fold(0, |classes, &it| classes | class_bits(it));
            let result = f.emit().value(IsFpclass, ty.with_int(1), &[float], Imm::Int(classes));
            Ok(f.value(Type::BOOL.shaped_like(value.ty), result))
        })
    }

    /// C's `frexp`: a float's fraction, and its exponent as a [`Type::I32`] in each lane.
    pub fn frexp(&mut self, value: Value) -> (Value, Value) {
        self.attempt("frexp", (Value::NONE, Value::NONE), |f| {
            let (float, ty) = f.such_that(value, "a float", mir::Type::is_float)?;
            let results = f.libm_results("frexp", &[float], &[ty, ty.with_int(32)]);
            let fraction = f.value(value.ty, results[0]);
            Ok((fraction, f.value(Type::I32.shaped_like(value.ty), results[1])))
        })
    }

    /// Combines a vector's lanes by `Add`, `Mul`, `And`, `Or`, `Xor`, `Min`, `Max`, `Minimum` or
    /// `Maximum`. Floats are added and multiplied in order.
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
                Fminimum => (ReduceFminimum, None),
                Fmaximum => (ReduceFmaximum, None),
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
        Opcodes { signed, unsigned, float, .. }: Opcodes,
        value: Value,
        op: &dyn std::fmt::Debug,
    ) -> Outcome<Opcode> {
        let (_, ty) = self.such_that(value, "a number", |ty| !ty.is_pointer())?;
        let integer = if value.ty.is_signed() { signed } else { unsigned };
        let opcode = if ty.is_float() { float } else { integer };
        opcode.ok_or_else(|| format!("{op:?} does not apply to {:?}", value.ty))
    }

    /// Any integer, with as many lanes as `shifted`.
    fn shift_amount(&self, shifted: Value, amount: Value) -> Outcome<Reg> {
        let (reg, _) = self.such_that(amount, "an integer", mir::Type::is_int)?;
        if amount.ty.lanes() != shifted.ty.lanes() {
            return Err(format!("{:?} cannot be shifted by {:?}", shifted.ty, amount.ty));
        }
        Ok(reg)
    }

    /// Calls a function whose result has the type of its first operand. The others have been checked.
    fn call_libm(
        &mut self,
        name: &str,
        operands: &[Value],
        op: &dyn std::fmt::Debug,
    ) -> Outcome<Value> {
        let (_, ty) = self.in_register(operands[0])?;
        if !ty.is_float() {
            return Err(format!("{op:?} does not apply to {:?}", operands[0].ty));
        }
        let arguments: Regs = operands.iter().map(|operand| operand.reg).collect();
        let results = self.libm_results(name, &arguments, &[ty]);
        Ok(self.value(operands[0].ty, results[0]))
    }

    fn libm_results(&mut self, name: &str, arguments: &[Reg], results: &[mir::Type]) -> Regs {
        self.module.uses_libm = true;
        let function = MathFunction::without_opcode(name).expect("libm has it");
        self.emit().call_math(function, arguments, results).expect("the types have been checked")
    }

    /// An instruction whose results are of the type of `model`, and a flag for each lane.
    fn with_flag(&mut self, model: Value, opcode: Opcode, uses: &[Reg]) -> (Value, Value) {
        let [result, flag] = self.emit().with_flag(opcode, uses);
        (self.value(model.ty, result), self.value(Type::BOOL.shaped_like(model.ty), flag))
    }

    /// An instruction whose result has the type of `model`.
    fn like(&mut self, model: Value, opcode: Opcode, uses: &[Reg]) -> Value {
        let result = self.emit().op(opcode, uses);
        self.value(model.ty, result)
    }
}

/// Whether it is a pointer, a reference or a vector of pointers.
fn is_address(value: Value) -> bool {
    value.ty.in_register().is_some_and(mir::Type::is_pointer)
}

/// The classes of `G_IS_FPCLASS` that make up a category.
fn class_bits(category: FpCategory) -> i64 {
    match category {
        FpCategory::Nan => 0b00_0000_0011,
        FpCategory::Infinite => 0b10_0000_0100,
        FpCategory::Normal => 0b01_0000_1000,
        FpCategory::Subnormal => 0b00_1001_0000,
        FpCategory::Zero => 0b00_0110_0000,
    }
}
