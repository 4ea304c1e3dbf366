//! Operations on one lane of floats, in SMT-LIB's theory of them.
//!
//! The theory has one NaN, and registers have many. A NaN result is any quiet NaN, or any NaN at
//! all if it is computed from a signalling one. An `f80` whose leading bit contradicts its exponent
//! is no number, and computing with it counts as undefined.

use legato_mir::Opcode::{self, *};
use legato_mir::semantics::BitVector;
use legato_mir::{Float, FloatPredicate, Type};

use super::formats::{Encoded, Rounded, apply, convert, is_nan, power_of_two, quiet_nan, test};
use super::operations::Scalar;
use super::{Machine, Obstacle};
use crate::smt::{Op, Sort, Term};

fn format_of(ty: Type) -> Float {
    ty.float_format().expect("the opcode's form asks for a float")
}

impl Machine<'_> {
    pub(super) fn float(&mut self, scalar: Scalar) -> Result<Term, Obstacle> {
        let Scalar { opcode, imm, ty, from, operands, .. } = scalar;
        let first = &operands[0];
        let with_sign = |sign: Term| first.insert(&sign, ty.bits() - 1);
        match opcode {
            Fneg | Fabs => {
                let (sign, function) = match opcode {
                    Fneg => (first.is_negative().not(), "fp.neg"),
                    _ => (Term::truth(false), "fp.abs"),
                };
                let operand = Encoded { bits: first, format: format_of(ty) };
                return Ok(operand.changed(with_sign(sign), function));
            }
            Fcopysign => return Ok(with_sign(operands[1].is_negative())),
            Sitofp | Uitofp => {
                // Two more bits make any integer a signed one of a width that solvers take.
                let integer = first.extend(from.bits() + 2, opcode == Sitofp);
                let rounded =
                    Rounded::new(format_of(ty), |mode| convert(&integer, format_of(ty), mode));
                return Ok(self.encode(scalar, rounded, &Term::truth(false)));
            }
            _ => {}
        }

        let format = format_of(from);
        let encoded: Vec<Encoded> = operands.iter().map(|bits| Encoded { bits, format }).collect();
        for operand in &encoded {
            self.require(operand.is_well_formed());
        }
        let numbers: Vec<Term> = encoded.iter().map(Encoded::number).collect();
        let may_signal = Term::any(encoded.iter().map(Encoded::may_signal));
        Ok(match opcode {
            Fcmp => compare(imm.float_predicate(), &numbers[0], &numbers[1]).sign_extend(ty.bits()),
            IsFpclass => is_in_classes(&encoded[0], imm.int()),
            Fptosi | Fptoui | FptosiSat | FptouiSat => self.round_to_integer(scalar, &numbers[0]),
            Fpext | Fptrunc => {
                let rounded =
                    Rounded::new(format_of(ty), |mode| convert(&numbers[0], format_of(ty), mode));
                self.encode(scalar, rounded, &may_signal)
            }
            Fminnum | Fmaxnum | Fminimum | Fmaximum => self.extreme(scalar, &encoded, &may_signal),
            _ => {
                let rounded =
                    arithmetic(opcode, format, &numbers).ok_or(Obstacle::Opcode(opcode))?;
                self.encode(scalar, rounded, &may_signal)
            }
        })
    }

    fn encode(
        &mut self,
        scalar: Scalar,
        Rounded { number, bits }: Rounded,
        may_signal: &Term,
    ) -> Term {
        let format = format_of(scalar.ty);
        let choice = self.choices.choose(scalar.cause(), format.bits());
        let chosen = Encoded { bits: &choice, format };
        let nan = chosen.is_allowed_nan(may_signal).select(&choice, &quiet_nan(format));
        let bits = is_nan(&number).select(&nan, &bits);
        Term::new(Op::Encoding, bits.sort(), vec![bits, number, may_signal.clone()])
    }

    fn round_to_integer(&mut self, scalar: Scalar, number: &Term) -> Term {
        let format = format_of(scalar.from);
        let width = scalar.ty.bits();
        let is_signed = matches!(scalar.opcode, Fptosi | FptosiSat);
        let whole = apply("fp.roundToIntegral RTZ", &[number]);
        let limit = power_of_two(width - u32::from(is_signed), format);
        let is_high_enough = if is_signed {
            let is_finite = test("fp.isInfinite", &[number]).not();
            is_finite.and(&test("fp.leq", &[&apply("fp.neg", &[&limit]), &whole]))
        } else {
            test("fp.isZero", &[&whole]).or(&test("fp.isPositive", &[&whole]))
        };
        let fits = is_high_enough.and(&test("fp.lt", &[&whole, &limit]));

        let function = format!("(_ fp.to_sbv {}) RTZ", width + 2);
        let value = Term::new(Op::Float(function), Sort::Bits(width + 2), vec![number.clone()]);
        let zero = Term::number(0, width);
        let otherwise = if matches!(scalar.opcode, FptosiSat | FptouiSat) {
            let least = if is_signed { zero.signed_min() } else { zero.clone() };
            let nearest = test("fp.isNegative", &[number]).select(&least, &least.not());
            is_nan(number).select(&zero, &nearest)
        } else {
            self.choices.choose(scalar.cause(), width)
        };
        fits.select(&value.resize(width), &otherwise)
    }

    /// The least or the greatest of any number of operands.
    fn extreme(&mut self, scalar: Scalar, operands: &[Encoded], may_signal: &Term) -> Term {
        if let [only] = operands {
            return only.bits.clone();
        }
        let format = operands[0].format;
        let wants_least = matches!(scalar.opcode, Fminnum | Fminimum);
        let nan_wins = matches!(scalar.opcode, Fminimum | Fmaximum);
        // Without a NaN among them, floats are in the order of these keys, and -0 is below +0.
        let key = |bits: &Term| {
            let key = bits.is_negative().select(&bits.not(), &bits.xor(&bits.signed_min()));
            if wants_least { key } else { key.not() }
        };
        let mut best = operands[0].bits.clone();
        for operand in &operands[1..] {
            let is_better = operand.is_nan().not().and(&key(operand.bits).is_below(&key(&best)));
            let is_better = is_better.or(&Encoded { bits: &best, format }.is_nan());
            best = is_better.select(operand.bits, &best);
        }
        let nans = operands.iter().map(Encoded::is_nan);
        let gives_nan = if nan_wins { Term::any(nans) } else { Term::all(nans) };

        let choice = self.choices.choose(scalar.cause(), format.bits());
        let chosen = Encoded { bits: &choice, format };
        let mut is_allowed = chosen.is_allowed_nan(may_signal).and(&gives_nan.or(may_signal));
        if !nan_wins {
            // Either zero may win. A signalling NaN may also put out the operand that it meets.
            let is_zero = |bits: &Term| bits.resize(format.bits() - 1).equals_constant(0);
            let is_as_good = is_zero(&choice).and(&is_zero(&best));
            let is_operand = Term::any(operands.iter().map(|operand| operand.bits.equals(&choice)));
            is_allowed = is_allowed.or(&is_operand.and(&is_as_good.or(may_signal)));
        }
        is_allowed.select(&choice, &gives_nan.select(&quiet_nan(format), &best))
    }
}

fn arithmetic(opcode: Opcode, format: Float, numbers: &[Term]) -> Option<Rounded> {
    let numbers: Vec<&Term> = numbers.iter().collect();
    let rounded =
        |function| Rounded::new(format, |mode| apply(&format!("{function} {mode}"), &numbers));
    let whole =
        |mode| Rounded::new(format, |_| apply(&format!("fp.roundToIntegral {mode}"), &numbers));
    Some(match opcode {
        Fadd => rounded("fp.add"),
        Fsub => rounded("fp.sub"),
        Fmul => rounded("fp.mul"),
        Fdiv => rounded("fp.div"),
        Fma => rounded("fp.fma"),
        Fsqrt => rounded("fp.sqrt"),
        Ffloor => whole("RTN"),
        Fceil => whole("RTP"),
        Ftrunc => whole("RTZ"),
        Fround => whole("RNA"),
        FroundEven | Frint | Fnearbyint => whole("RNE"),
        Frem => Rounded::new(format, |_| truncated_remainder(numbers[0], numbers[1])),
        _ => return None,
    })
}

/// C's `fmod`. The theory's remainder rounds the quotient to nearest, and so may be negative.
fn truncated_remainder(dividend: &Term, divisor: &Term) -> Term {
    let divisor = apply("fp.abs", &[divisor]);
    let nearest = apply("fp.rem", &[&apply("fp.abs", &[dividend]), &divisor]);
    let raised = apply("fp.add RNE", &[&nearest, &divisor]);
    let magnitude = test("fp.isNegative", &[&nearest]).select(&raised, &nearest);
    test("fp.isNegative", &[dividend]).select(&apply("fp.neg", &[&magnitude]), &magnitude)
}

fn compare(predicate: FloatPredicate, left: &Term, right: &Term) -> Term {
    use std::cmp::Ordering::*;
    let outcomes = [
        (Some(Less), test("fp.lt", &[left, right])),
        (Some(Equal), test("fp.eq", &[left, right])),
        (Some(Greater), test("fp.gt", &[left, right])),
        (None, is_nan(left).or(&is_nan(right))),
    ];
    Term::any(outcomes.into_iter().filter(|it| predicate.holds(it.0)).map(|it| it.1))
}

/// `mask` is that of `G_IS_FPCLASS`.
fn is_in_classes(value: &Encoded, mask: i64) -> Term {
    let number = value.number();
    let kinds = ["fp.isZero", "fp.isSubnormal", "fp.isNormal", "fp.isInfinite"];
    let class = |sign, kind| test(sign, &[&number]).and(&test(kind, &[&number]));
    let nans = [value.signals(), is_nan(&number).and(&value.signals().not())];
    let negative = kinds.into_iter().rev().map(|kind| class("fp.isNegative", kind));
    let positive = kinds.into_iter().map(|kind| class("fp.isPositive", kind));
    let classes = nans.into_iter().chain(negative).chain(positive).enumerate();
    Term::any(classes.filter(|&(bit, _)| mask >> bit & 1 == 1).map(|(_, holds)| holds))
}
