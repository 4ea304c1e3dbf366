//! Reads and writes constants of any width and format.

use std::fmt;

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};
use smallvec::{SmallVec, smallvec};

use super::Parsed;
use super::lexer::{Kind, Token};
use crate::float::with_soft_float;
use crate::{Float, Function, Imm, Inst, Type};

/// More than the exact decimal form of any float has. Reading digits takes quadratic time.
const MAX_DIGITS: usize = 20_000;

/// The bits of a constant, lowest word first. Those above its width are unspecified.
type Words = SmallVec<[u64; 2]>;

/// The bits of the scalar `ty` that `token` spells.
pub(super) fn parse_constant(token: Token, ty: Type) -> Parsed<Words> {
    if token.kind != Kind::Number && !matches!(token.text, "inf" | "nan") {
        return Err(token.unexpected("a number"));
    }
    let words = match ty.float_format() {
        Some(format) if !token.text.starts_with("0x") => {
            parse_float(token.text, format).map(|bits| smallvec![bits as u64, (bits >> 64) as u64])
        }
        _ => parse_integer(token.text, ty.element_bits()),
    };
    words.ok_or_else(|| token.unexpected(format_args!("a number that fits {}", ty.element())))
}

/// A decimal or hexadecimal integer that fits `bits` bits, as signed or as unsigned.
pub(super) fn parse_integer(text: &str, bits: u32) -> Option<Words> {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = magnitude.strip_prefix("0x").map_or((magnitude, 10), |hex| (hex, 16));
    if digits.is_empty() || digits.len() > MAX_DIGITS {
        return None;
    }
    let mut words = Words::new();
    for digit in digits.chars() {
        let mut carry = u64::from(digit.to_digit(radix)?);
        for word in &mut words {
            (*word, carry) = word.carrying_mul(radix.into(), carry);
        }
        if carry != 0 {
            words.push(carry);
        }
    }
    let length = words.last().map_or(0, |top| 64 * words.len() as u32 - top.leading_zeros());
    let is_negative = text.starts_with('-');
    let is_power_of_two = || words.iter().map(|word| word.count_ones()).sum::<u32>() == 1;
    // The only negative number whose magnitude takes all the bits is the most negative one.
    if length > bits || is_negative && length == bits && !is_power_of_two() {
        return None;
    }
    words.resize(bits.div_ceil(64) as usize, 0);
    if is_negative {
        let mut borrow = false;
        for word in &mut words {
            (*word, borrow) = 0u64.borrowing_sub(*word, borrow);
        }
    }
    Some(words)
}

fn parse_float(text: &str, format: Float) -> Option<u128> {
    let is_named = matches!(text, "inf" | "-inf" | "nan");
    if !is_named && (text.len() > MAX_DIGITS || text.parse::<f64>().is_err()) {
        return None;
    }
    with_soft_float!(format, Soft => {
        let parsed = Soft::from_str_r(text, Round::NearestTiesToEven).ok()?;
        (!parsed.status.contains(Status::OVERFLOW)).then(|| parsed.value.to_bits())
    })
}

/// Writes the value of a constant instruction: in decimal where that is short and exact.
pub(super) fn write_constant(f: &mut fmt::Formatter, func: &Function, inst: Inst) -> fmt::Result {
    let ty = func.ty(func.defs(inst)[0]);
    let bits = ty.element_bits();
    let word = |index: u32| {
        let spare = (64 * index + 64).saturating_sub(bits).min(64);
        func.constant_word(inst, index) & u64::MAX.unbounded_shr(spare)
    };
    match (ty.float_format(), func[inst].imm) {
        (None, Imm::Int(value)) if bits == 1 => return write!(f, "{}", value & 1),
        (None, Imm::Int(value)) => return write!(f, "{value}"),
        (Some(format), _) => {
            if let Some(text) = decimal(u128::from(word(1)) << 64 | u128::from(word(0)), format) {
                return f.write_str(&text);
            }
        }
        _ => {}
    }
    let top = (0..bits.div_ceil(64)).rfind(|&index| word(index) != 0).unwrap_or(0);
    write!(f, "0x{:X}", word(top))?;
    (0..top).rev().try_for_each(|index| write!(f, "{:016X}", word(index)))
}

/// A decimal form that reads back as exactly `bits`.
fn decimal(bits: u128, format: Float) -> Option<String> {
    let nearest: Double =
        with_soft_float!(format, Soft => Soft::from_bits(bits).convert(&mut false).value);
    let text = match f64::from_bits(nearest.to_bits() as u64) {
        value if value.is_nan() => "nan".to_owned(),
        value if format.bits() <= 32 => format!("{:?}", value as f32),
        value => format!("{value:?}"),
    };
    (parse_float(&text, format) == Some(bits)).then_some(text)
}
