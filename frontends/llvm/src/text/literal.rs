//! The bits of integer, float and null literals.

use legato_mir::{Float, Scalar, Type};
use smallvec::smallvec;

use super::lexer::Lexer;
use crate::lower::types::{Words, spelling};
use crate::{Result, error};

/// Consumes a decimal integer whose magnitude fits an `i64`, if one comes next.
#[inline(always)]
pub fn small_integer(lexer: &mut Lexer) -> Option<i64> {
    match lexer.window() {
        Some(&[digit @ b'0'..=b'9', b',' | b')']) => {
            lexer.step(1);
            Some((digit - b'0').into())
        }
        Some([b'%', _]) => None,
        _ => longer_integer(lexer),
    }
}

#[inline(never)]
fn longer_integer(lexer: &mut Lexer) -> Option<i64> {
    let is_negative = lexer.peek() == b'-';
    let sign_length = usize::from(is_negative);
    let (magnitude, digits) = lexer.peek_digits(sign_length)?;
    lexer.advance(sign_length + digits);
    Some(if is_negative { -(magnitude as i64) } else { magnitude as i64 })
}

/// A literal of the scalar `ty`. An integer that is too large wraps, as it does in LLVM.
pub fn scalar(lexer: &mut Lexer, ty: Type) -> Result<Words> {
    let words = match ty.scalar() {
        Scalar::Int(bits) => lexer.keyword(|word| integer(word, bits)),
        Scalar::Pointer => lexer.keyword(|word| (word == "null").then_some(smallvec![0])),
        Scalar::Float(format) => {
            float(lexer, format)?.map(|bits| smallvec![bits as u64, (bits >> 64) as u64])
        }
    };
    words.ok_or_else(|| expected_value(lexer, ty))
}

#[cold]
pub fn expected_value(lexer: &Lexer, ty: Type) -> legato_mir::Diagnostic {
    lexer.expected(&format!("a value of type `{}`", spelling(ty)))
}

fn integer(word: &str, bits: u32) -> Option<Words> {
    let (digits, radix) = match word.as_bytes() {
        b"true" if bits == 1 => ("1", 10),
        b"false" if bits == 1 => ("0", 10),
        [b'u' | b's', b'0', b'x', ..] => (&word[3..], 16),
        _ => (word.strip_prefix('-').unwrap_or(word), 10),
    };
    let mut words: Words = smallvec![0; bits.div_ceil(64) as usize];
    for digit in digits.chars() {
        multiply_add(&mut words, radix.into(), digit.to_digit(radix)?.into());
    }
    if word.starts_with('-') {
        for word in &mut words {
            *word = !*word;
        }
        multiply_add(&mut words, 1, 1);
    } else if word.starts_with('s') {
        extend_highest_one(&mut words);
    }
    (!digits.is_empty()).then_some(words)
}

fn multiply_add(words: &mut [u64], factor: u64, mut carry: u64) {
    for word in words {
        (*word, carry) = word.carrying_mul(factor, carry);
    }
}

/// The sign bit of an `s0x` literal is its highest set bit.
fn extend_highest_one(words: &mut [u64]) {
    if let Some(top) = words.iter().rposition(|&word| word != 0) {
        words[top] |= u64::MAX << words[top].ilog2();
        words[top + 1..].fill(u64::MAX);
    }
}

/// `None`, with nothing consumed, if no literal of this format comes next.
fn float(lexer: &mut Lexer, format: Float) -> Result<Option<u128>> {
    let at = lexer.position();
    let in_literal = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let length = lexer.rest().iter().take_while(in_literal).count();
    let text = &lexer.text()[lexer.offset()..][..length];
    let hex = |digits: &str, bits: u32| {
        u128::from_str_radix(digits, 16).ok().filter(|value| value.unbounded_shr(bits) == 0)
    };
    let double = match text.as_bytes() {
        [b'0', b'x', letter @ (b'H' | b'R' | b'K' | b'L'), digits @ ..] => {
            let bits = match (letter, format) {
                (b'H', Float::F16) | (b'R', Float::BF16) => hex(&text[3..], 16),
                (b'K', Float::F80) if digits.len() == 20 => hex(&text[3..], 80),
                // The low word is written first.
                (b'L', Float::F128) if digits.len() == 32 => {
                    hex(&text[3..], 128).map(|bits| bits.rotate_left(64))
                }
                _ => None,
            };
            if bits.is_some() {
                lexer.advance(text.len());
            }
            return Ok(bits);
        }
        [b'0', b'x', ..] => hex(&text[2..], 64).map(|bits| bits as u64),
        _ if text.contains('.') => text.parse().ok().map(f64::to_bits),
        _ => None,
    };
    let Some(double) = double else { return Ok(None) };
    if format.bits() > 64 {
        return Err(error(at, "write an `x86_fp80` as `0xK...`, and an `fp128` as `0xL...`"));
    }
    let bits = narrow(double, format).ok_or_else(|| {
        let ty = spelling(Type::float(format));
        error(at, format!("`{ty}` cannot hold `{text}` exactly"))
    })?;
    lexer.advance(text.len());
    Ok(Some(bits.into()))
}

/// The same value as the bits of a `double` in a format no wider, if that can hold it.
fn narrow(double: u64, format: Float) -> Option<u64> {
    const STORED: u32 = Float::F64.stored_bits();
    if format == Float::F64 {
        return Some(double);
    }
    let field = (double >> STORED & 0x7ff) as i64;
    let fraction = double & ((1 << STORED) - 1);
    let dropped = STORED - format.stored_bits();
    let infinite = 2 * i64::from(format.bias()) + 1;
    let exponent = field - i64::from(Float::F64.bias() - format.bias());
    let (exponent, significand, shift) = match field {
        // An infinity or a NaN; zero or a subnormal; too large; normal; subnormal only in `format`.
        0x7ff => (infinite, fraction, dropped),
        0 => (0, fraction, u64::BITS),
        _ if exponent >= infinite => return None,
        _ if exponent > 0 => (exponent, fraction, dropped),
        _ => (0, fraction | 1 << STORED, dropped + (1 - exponent) as u32),
    };
    let sign = double >> 63 << (format.bits() - 1);
    let bits = sign | (exponent as u64) << format.stored_bits() | significand.unbounded_shr(shift);
    (significand.trailing_zeros() >= shift).then_some(bits)
}
