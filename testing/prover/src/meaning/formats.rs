//! Between the bits of a float and the number that they stand for.
//!
//! The solver has only the formats of IEEE 754. A `bf16` is an `f32` with fewer digits, and an `f80`
//! is an `f128` with fewer, so their numbers are of those formats. A result is rounded to odd there
//! and then to nearest in its bits, which is the same as rounding once.

use legato_mir::Float;
use legato_mir::semantics::BitVector;

use crate::smt::{Op, Sort, Term, to_float};

/// A function of floats whose result has the format of the first.
pub fn apply(function: &str, operands: &[&Term]) -> Term {
    let operands: Vec<Term> = operands.iter().copied().cloned().collect();
    Term::new(Op::Float(function.into()), operands[0].sort(), operands)
}

pub fn test(predicate: &'static str, operands: &[&Term]) -> Term {
    Term::new(Op::FloatTest(predicate), Sort::Bits(1), operands.iter().copied().cloned().collect())
}

pub fn is_nan(number: &Term) -> Term {
    test("fp.isNaN", &[number])
}

/// The format of the numbers that floats of `format` stand for.
fn container(format: Float) -> Float {
    match format {
        Float::BF16 => Float::F32,
        Float::F80 => Float::F128,
        _ => format,
    }
}

/// A float or signed bits as a number for `format`, rounded in the given mode.
pub fn convert(value: &Term, format: Float, mode: &str) -> Term {
    let sort = Sort::Float(container(format));
    if value.sort() == sort {
        return value.clone();
    }
    Term::new(
        Op::Float(format!("{} {mode}", to_float(container(format)))),
        sort,
        vec![value.clone()],
    )
}

/// The width of the sign, the exponent and the fraction. Only `f80` stores a further bit.
fn fields_width(format: Float) -> u32 {
    format.exponent_bits() + format.precision()
}

fn number_of_fields(fields: &Term, format: Float) -> Term {
    let container = container(format);
    let spare = container.precision() - format.precision();
    let padded = fields.resize(container.bits()).shl(&Term::number(spare, container.bits()));
    Term::new(Op::Float(to_float(container)), Sort::Float(container), vec![padded])
}

fn bits_of_fields(fields: &Term, format: Float) -> Term {
    if format != Float::F80 {
        return fields.clone();
    }
    let fraction_bits = format.precision() - 1;
    let top = fields.extract(fraction_bits, format.exponent_bits() + 1);
    let leading_bit = top.resize(format.exponent_bits()).equals_constant(0).not();
    Term::concat([fields.resize(fraction_bits), leading_bit, top])
}

pub fn quiet_nan(format: Float) -> Term {
    bits_of_fields(&Term::number(-1, fields_width(format)), format)
}

/// The number two to the power `exponent`, or infinity.
pub fn power_of_two(exponent: u32, format: Float) -> Term {
    let field = (exponent + format.bias()).min((1 << format.exponent_bits()) - 1);
    let fields = Term::number(u128::from(field) << (format.precision() - 1), fields_width(format));
    number_of_fields(&fields, format)
}

/// A result, rounded to nearest with ties to even.
pub struct Rounded {
    pub number: Term,
    /// They mean nothing for a NaN.
    pub bits: Term,
}

impl Rounded {
    /// `compute` gives the result as a number, under the rounding mode that it is given.
    pub fn new(format: Float, compute: impl Fn(&str) -> Term) -> Rounded {
        let container = container(format);
        let bits_of = |number: &Term| {
            Term::new(Op::FloatBits, Sort::Bits(container.bits()), vec![number.clone()])
        };
        if container == format {
            let number = compute("RNE");
            return Rounded { bits: bits_of(&number), number };
        }
        let [down, up] = ["RTN", "RTP"].map(compute);
        let odd = bits_of(&down).resize(1).select(&bits_of(&down), &bits_of(&up));
        let spare = container.precision() - format.precision();
        let kept = odd.extract(spare, fields_width(format));
        let dropped = odd.resize(spare);
        let half = dropped.signed_min();
        let goes_up = half.is_below(&dropped).or(&dropped.equals(&half).and(&kept.resize(1)));
        let fields = kept.add(&goes_up.resize(kept.width()));
        let number = is_nan(&up).select(&up, &number_of_fields(&fields, format));
        Rounded { number, bits: bits_of_fields(&fields, format) }
    }
}

/// The bits of a float in a register.
pub struct Encoded<'a> {
    pub bits: &'a Term,
    pub format: Float,
}

impl Encoded<'_> {
    /// The number, and whether it comes from a signalling NaN, if an operation in this format has
    /// made the bits. The formats of one width have different containers.
    fn origin(&self) -> Option<(&Term, &Term)> {
        let sort = Sort::Float(container(self.format));
        match (self.bits.op(), self.bits.operands()) {
            (Op::Encoding, [_, number, may_signal]) if number.sort() == sort => {
                Some((number, may_signal))
            }
            _ => None,
        }
    }

    /// `bits`, which encode `function` of this float. What is known of its origin carries over.
    pub fn changed(&self, bits: Term, function: &str) -> Term {
        let Some((number, may_signal)) = self.origin() else { return bits };
        let number = apply(function, &[number]);
        Term::new(Op::Encoding, bits.sort(), vec![bits, number, may_signal.clone()])
    }

    fn exponent(&self) -> Term {
        self.bits.extract(self.format.stored_bits(), self.format.exponent_bits())
    }

    fn fraction(&self) -> Term {
        self.bits.extract(0, self.format.precision() - 1)
    }

    pub fn number(&self) -> Term {
        if let Some((number, _)) = self.origin() {
            return number.clone();
        }
        let fields = Term::concat([self.fraction(), self.exponent(), self.bits.is_negative()]);
        number_of_fields(&fields, self.format)
    }

    /// The leading bit of an `f80` is set unless its exponent is zero.
    pub fn is_well_formed(&self) -> Term {
        if self.format != Float::F80 || self.origin().is_some() {
            return Term::truth(true);
        }
        let leading_bit = self.bits.extract(self.format.precision() - 1, 1);
        leading_bit.xor(&self.exponent().equals_constant(0))
    }

    pub fn is_nan(&self) -> Term {
        self.exponent().equals_constant(-1).and(&self.fraction().equals_constant(0).not())
    }

    pub fn signals(&self) -> Term {
        self.is_nan().and(&self.fraction().is_negative().not())
    }

    /// Whether it is a signalling NaN, or has been computed from one.
    pub fn may_signal(&self) -> Term {
        self.origin().map_or_else(|| self.signals(), |(_, may_signal)| may_signal.clone())
    }

    /// Whether it is a NaN that an operation may give.
    pub fn is_allowed_nan(&self, may_signal: &Term) -> Term {
        self.is_nan().and(&self.is_well_formed()).and(&self.signals().implies(may_signal))
    }
}
