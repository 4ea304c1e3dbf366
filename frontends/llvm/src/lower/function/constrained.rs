//! `llvm.experimental.constrained.*`: arithmetic that goes by the current rounding mode, and whose
//! exception flags the program may look at.
//!
//! MIR's arithmetic is pure, so passes fold it, merge it, move it and drop it. Here each operand and
//! the result pass through a *barrier*: an instruction that gives back its operand, but has a side
//! effect. The operation between them then runs once, in its place, on values that no pass knows.
//!
//! ```text
//! %a1 = barrier %a
//! %b1 = barrier %b
//! %q1 = G_FDIV %a1, %b1
//! %q  = barrier %q1
//! ```
//!
//! Where a target's usual code for an opcode would raise other flags than IEEE 754 lays down, the
//! operation is made of simpler ones.

use std::cmp::Ordering::{Greater, Less};

use legato_mir::library::MathFunction;
use legato_mir::{
    Align, Assembly, Dialect, Extension, Float, FloatPredicate, Imm, Mem, Opcode, Position, Reg,
    Regs, Type, libcall,
};

use super::Lowering;
use crate::{Result, error, unsupported};

/// The widest integers that the library converts by the current mode.
const MAX_CONVERTED_BITS: u32 = 128;
const SINGLE: Type = Type::float(Float::F32);

#[derive(Clone, Copy)]
enum Operation {
    /// The result has the type of the operands.
    Arithmetic(Opcode),
    MultiplyAdd,
    /// The operand wins that has this relation to the other, or else the one that is a number.
    Extreme(FloatPredicate, Opcode),
    Conversion(Opcode),
    Comparison {
        /// Whether a quiet NaN is an invalid operand too.
        signals: bool,
    },
    Math(MathFunction),
}

#[derive(Clone, Copy)]
pub struct Constrained {
    operation: Operation,
    predicate: Option<FloatPredicate>,
    /// Whether the result may depend on a mode other than the default.
    follows_mode: bool,
    keeps_flags: bool,
}

impl Constrained {
    pub fn from_name(name: &str) -> Option<Constrained> {
        use Opcode::*;
        use Operation::{Arithmetic, Conversion, Extreme};
        let operation = match name.strip_prefix("experimental.constrained.")? {
            "fadd" => Arithmetic(Fadd),
            "fsub" => Arithmetic(Fsub),
            "fmul" => Arithmetic(Fmul),
            "fdiv" => Arithmetic(Fdiv),
            "frem" => Arithmetic(Frem),
            "fma" => Arithmetic(Fma),
            "sqrt" => Arithmetic(Fsqrt),
            "floor" => Arithmetic(Ffloor),
            "ceil" => Arithmetic(Fceil),
            "trunc" => Arithmetic(Ftrunc),
            "round" => Arithmetic(Fround),
            "roundeven" => Arithmetic(FroundEven),
            "rint" => Arithmetic(Frint),
            "nearbyint" => Arithmetic(Fnearbyint),
            "minimum" => Arithmetic(Fminimum),
            "maximum" => Arithmetic(Fmaximum),
            "fmuladd" => Operation::MultiplyAdd,
            "minnum" => Extreme(FloatPredicate::Olt, Fminnum),
            "maxnum" => Extreme(FloatPredicate::Ogt, Fmaxnum),
            "fpext" => Conversion(Fpext),
            "fptrunc" => Conversion(Fptrunc),
            "fptosi" => Conversion(Fptosi),
            "fptoui" => Conversion(Fptoui),
            "sitofp" => Conversion(Sitofp),
            "uitofp" => Conversion(Uitofp),
            "fcmp" => Operation::Comparison { signals: false },
            "fcmps" => Operation::Comparison { signals: true },
            other => Operation::Math(MathFunction::without_opcode(other)?),
        };
        Some(Constrained { operation, predicate: None, follows_mode: false, keeps_flags: true })
    }

    /// Takes in one of the strings that follow the operands.
    pub fn add_setting(&mut self, setting: &str, at: Position) -> Result<()> {
        match setting {
            "round.tonearest" | "fpexcept.strict" | "fpexcept.maytrap" => {}
            // One that names a mode only promises that this is the current one.
            "round.dynamic"
            | "round.downward"
            | "round.upward"
            | "round.towardzero"
            | "round.tonearestaway" => self.follows_mode = true,
            "fpexcept.ignore" => self.keeps_flags = false,
            _ => {
                let unknown = || error(at, format!("`{setting}` is no mode and no predicate"));
                self.predicate = Some(FloatPredicate::from_name(setting).ok_or_else(unknown)?);
            }
        }
        Ok(())
    }

    fn needs_barriers(self) -> bool {
        self.follows_mode || self.keeps_flags
    }
}

impl Lowering<'_> {
    /// The result, of type `ty`; `None` if the intrinsic takes other arguments.
    pub(super) fn constrained(
        &mut self,
        asked: Constrained,
        args: &[Reg],
        ty: Type,
        at: Position,
    ) -> Result<Option<Reg>> {
        let is_too_wide = |&arg: &Reg| self.mir.ty(arg).element_bits() > MAX_CONVERTED_BITS;
        if asked.follows_mode && args.iter().any(is_too_wide) {
            return Err(unsupported(
                at,
                "rounding an integer of over 128 bits by the current mode",
            ));
        }
        // A shorter vector would be padded, and the further lanes could raise flags.
        let fills_register = self.module.target.registers.holds(ty) && ty.bits() > Type::I64.bits();
        let is_basic = matches!(
            asked.operation,
            Operation::Arithmetic(Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fdiv)
                | Operation::MultiplyAdd
        );
        if !ty.is_vector() || !asked.needs_barriers() || is_basic && fills_register {
            return Ok(self.operate_in_place(asked, args, ty));
        }
        Ok(self.operate_on_lanes(asked, args, ty))
    }

    fn operate_on_lanes(&mut self, asked: Constrained, args: &[Reg], ty: Type) -> Option<Reg> {
        let all: Vec<Regs> =
            args.iter().map(|&arg| self.mir.extract_lanes(arg, ty)).collect::<Option<_>>()?;
        let mut results = Regs::new();
        for lane in 0..ty.lanes() as usize {
            let operands: Regs = all.iter().map(|lanes| lanes[lane]).collect();
            results.push(self.operate_in_place(asked, &operands, ty.element())?);
        }
        Some(self.mir.build_vector(&results))
    }

    fn operate_in_place(&mut self, asked: Constrained, args: &[Reg], ty: Type) -> Option<Reg> {
        if !asked.needs_barriers() {
            return self.operate(asked, args, ty);
        }
        let operands: Regs = args.iter().map(|&arg| self.barrier(arg)).collect();
        let is_narrow = ty.is_float() && ty.bits() < SINGLE.bits();
        let result = if is_narrow && asked.follows_mode {
            self.operate_widely(asked, &operands, ty)?
        } else {
            self.operate(asked, &operands, ty)?
        };
        Some(self.barrier(result))
    }

    /// An operation with a result of 16 bits. Without an instruction for that, rounding to them always
    /// goes to the nearest value. So the result is one of that value and its neighbour, as the way in
    /// which a sum of `float`s is rounded tells.
    fn operate_widely(&mut self, asked: Constrained, args: &[Reg], ty: Type) -> Option<Reg> {
        let wide = match (asked.operation, args) {
            (Operation::Conversion(Opcode::Fptrunc), &[value]) => value,
            _ => {
                let double = Type::float(Float::F64);
                let mut operands = Regs::from_slice(args);
                for operand in &mut operands {
                    if self.mir.ty(*operand) == ty {
                        *operand = self.mir.convert_float(*operand, double);
                    }
                }
                self.operate(asked, &operands, double)?
            }
        };
        let wide_type = Some(self.mir.ty(wide)).filter(|it| it.is_float())?;
        let nearest = self.mir.convert_float(wide, ty);
        let back = self.mir.convert_float(nearest, wide_type);
        let [exact, rounded] = [wide, back].map(|value| self.mir.op(Opcode::Fabs, &[value]));
        let went_out = self.compare_quietly(FloatPredicate::Ogt, rounded, exact);
        let went_in = self.compare_quietly(FloatPredicate::Olt, rounded, exact);

        // To one, it adds an amount that the nearest value would have treated as it has this one's.
        let [zero, one, little, much] = [0.0, 1.0, f32::EPSILON / 4.0, f32::EPSILON * 0.75]
            .map(|number| self.float_constant(number, SINGLE));
        let amount = self.mir.select(went_out, much, zero);
        let amount = self.mir.select(went_in, little, amount);
        let sign = self.mir.convert_float(nearest, SINGLE);
        let terms = [one, amount].map(|term| {
            let term = self.mir.op(Opcode::Fcopysign, &[term, sign]);
            self.barrier(term)
        });
        let sum = self.mir.op(Opcode::Fadd, &terms);
        let goes_out = self.compare_quietly(FloatPredicate::Une, sum, terms[0]);

        let bits = self.mir.cast(Opcode::Bitcast, Type::I16, nearest);
        let [back, forth] =
            [went_out, goes_out].map(|it| self.mir.cast(Opcode::Zext, Type::I16, it));
        let inner = self.mir.sub(bits, back);
        let bits = self.mir.op(Opcode::Add, &[inner, forth]);
        Some(self.mir.cast(Opcode::Bitcast, ty, bits))
    }

    fn float_constant(&mut self, number: f32, ty: Type) -> Reg {
        let bits = self.mir.constant(Type::I32, (number.to_bits() as i32).into());
        let number = self.mir.cast(Opcode::Bitcast, SINGLE, bits);
        self.mir.convert_float(number, ty)
    }

    fn convert_to_float(&mut self, opcode: Opcode, value: Reg, ty: Type) -> Reg {
        let is_signed = opcode == Opcode::Sitofp;
        // MIR's own conversion goes by way of `fp128`, and from there to the nearest value.
        if ty == Type::float(Float::F80) && self.mir.ty(value).bits() > Type::I64.bits() {
            let extension = if is_signed { Extension::Sign } else { Extension::Zero };
            let value = self.with_width(value, MAX_CONVERTED_BITS, extension);
            let result = self.mir.func.add_reg(ty);
            let name = if is_signed { "__floattixf" } else { "__floatuntixf" };
            self.mir.libcall(libcall(name), &[result], &[value]);
            return result;
        }
        let result = self.mir.cast(opcode, ty, value);
        // An unsigned conversion may subtract, and rounding down then makes zero negative.
        if is_signed { result } else { self.mir.op(Opcode::Fabs, &[result]) }
    }

    fn operate(&mut self, asked: Constrained, args: &[Reg], ty: Type) -> Option<Reg> {
        let from = self.mir.ty(*args.first()?);
        let are_alike = from.is_float() && args.iter().all(|&arg| self.mir.ty(arg) == from);
        Some(match (asked.operation, args) {
            (Operation::Conversion(Opcode::Fptoui), &[value])
                if asked.keeps_flags && are_alike && ty == Type::I64 =>
            {
                self.convert_to_unsigned(value)
            }
            (Operation::Conversion(opcode @ (Opcode::Sitofp | Opcode::Uitofp)), &[value])
                if asked.follows_mode && from.is_int() && ty.is_float() =>
            {
                self.convert_to_float(opcode, value, ty)
            }
            (Operation::Conversion(opcode), &[value]) => self.mir.cast(opcode, ty, value),
            (Operation::Math(function), _) => self.mir.call_math(function, args, &[ty])?[0],
            _ if !are_alike => return None,
            (Operation::Arithmetic(opcode), _) if opcode.form().uses.len() == args.len() => {
                self.mir.op(opcode, args)
            }
            (Operation::MultiplyAdd, &[left, right, addend]) => {
                let product = self.mir.op(Opcode::Fmul, &[left, right]);
                self.mir.op(Opcode::Fadd, &[product, addend])
            }
            (Operation::Extreme(relation, _), &[left, right]) if asked.keeps_flags => {
                // The library's comparison of `fp128` signals, so a NaN is replaced first.
                let [left, right] = [[left, right], [right, left]].map(|[value, other]| {
                    let is_nan = self.compare_quietly(FloatPredicate::Uno, value, value);
                    self.mir.select(is_nan, other, value)
                });
                let left_wins = self.compare_quietly(relation, left, right);
                self.mir.select(left_wins, left, right)
            }
            (Operation::Extreme(_, opcode), [_, _]) => self.mir.op(opcode, args),
            (Operation::Comparison { signals }, &[left, right]) => {
                if signals && asked.keeps_flags {
                    let is_unordered = self.mir.fcmp(FloatPredicate::Uno, left, right);
                    self.raise_invalid_if(is_unordered);
                }
                match asked.predicate? {
                    predicate if asked.keeps_flags && !signals => {
                        self.quiet_comparison(predicate, left, right)
                    }
                    predicate => self.mir.fcmp(predicate, left, right),
                }
            }
            _ => return None,
        })
    }

    /// The barrier keeps it from becoming part of a minimum or of a mask, which signal.
    fn compare_quietly(&mut self, predicate: FloatPredicate, left: Reg, right: Reg) -> Reg {
        let holds = self.quiet_comparison(predicate, left, right);
        self.barrier(holds)
    }

    fn quiet_comparison(&mut self, predicate: FloatPredicate, left: Reg, right: Reg) -> Reg {
        let asks_order = predicate.holds(Some(Less)) != predicate.holds(Some(Greater))
            || matches!(predicate, FloatPredicate::One | FloatPredicate::Ueq);
        if self.module.target.orders_quietly || !asks_order {
            return self.mir.fcmp(predicate, left, right);
        }
        // The comparison sees two zeros in the place of a NaN and its partner.
        let is_ordered = self.mir.fcmp(FloatPredicate::Ord, left, right);
        let zero = self.float_constant(0.0, self.mir.ty(left));
        let [left, right] = [left, right].map(|operand| {
            let number = self.mir.select(is_ordered, operand, zero);
            self.barrier(number)
        });
        let of_numbers = self.mir.fcmp(predicate, left, right);
        let of_nans = self.mir.constant(Type::I1, predicate.holds(None).into());
        self.mir.select(is_ordered, of_numbers, of_nans)
    }

    /// Converts a NaN to an integer, or else a zero.
    fn raise_invalid_if(&mut self, condition: Reg) {
        let bits = self.mir.cast(Opcode::Sext, Type::I32, condition);
        let bits = self.barrier(bits);
        let nan_or_zero = self.mir.cast(Opcode::Bitcast, SINGLE, bits);
        let converted = self.mir.cast(Opcode::Fptosi, Type::I32, nan_or_zero);
        self.barrier(converted);
    }

    /// Moves the upper half of the range down into the signed one, which is exact, and converts once.
    fn convert_to_unsigned(&mut self, value: Reg) -> Reg {
        let is_narrow = self.mir.ty(value).bits() < SINGLE.bits();
        let value = if is_narrow { self.mir.convert_float(value, SINGLE) } else { value };
        let ty = self.mir.ty(value);
        let [minus_one, zero, half] =
            [-1.0, 0.0, -(i64::MIN as f32)].map(|number| self.float_constant(number, ty));
        let is_too_small = self.compare_quietly(FloatPredicate::Ole, value, minus_one);
        self.raise_invalid_if(is_too_small);
        let is_large = self.compare_quietly(FloatPredicate::Oge, value, half);
        let offset = self.mir.select(is_large, half, zero);
        let offset = self.barrier(offset);
        let moved = self.mir.op(Opcode::Fsub, &[value, offset]);
        let converted = self.mir.cast(Opcode::Fptosi, Type::I64, moved);
        let is_large = self.mir.cast(Opcode::Zext, Type::I64, is_large);
        let top_bit = self.mir.op_constant(Opcode::Shl, is_large, (i64::BITS - 1).into());
        self.mir.op(Opcode::Xor, &[converted, top_bit])
    }

    /// Empty assembly for a value that a register holds, and else a volatile store and load.
    fn barrier(&mut self, value: Reg) -> Reg {
        let ty = self.mir.ty(value);
        if ty == Type::I1 {
            let word = self.mir.cast(Opcode::Zext, Type::I32, value);
            let word = self.barrier(word);
            return self.mir.cast(Opcode::Trunc, ty, word);
        }
        let target = self.module.target;
        let is_usual = matches!(ty.element_bits(), 32 | 64) && target.registers.holds(ty);
        if !is_usual {
            let place = self.mir.slot_for(ty);
            let access = Mem { volatile: true, ..Mem::new(ty, Align::natural(ty)) };
            self.mir.store(value, place, access);
            return self.mir.load(place, access);
        }
        let class = if ty.is_scalar_int() { "r" } else { target.float_constraint };
        let constraints = format!("={class},0");
        let assembly = Assembly { dialect: Dialect::Native, template: String::new(), constraints };
        let site = Imm::Assembly(self.mir.func.assemblies.push(assembly));
        self.mir.value(Opcode::InlineAsm, ty, &[value], site)
    }
}
