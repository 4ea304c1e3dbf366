//! C's formatted output. Floats of every format print exactly, with ties to even.

use num_bigint::{BigUint, Sign};
use rustc_apfloat::Float as _;

use super::memory::Memory;
use super::{Outcome, Reason, Value, float};
use crate::Type;

/// The greatest width or precision.
const MAX_FIELD: usize = 1 << 16;

/// The text for the template at `address`. Integers among `args` fill whole words.
pub(super) fn format(memory: &Memory, address: u64, args: &[Value]) -> Outcome<Vec<u8>> {
    let mut input = Input { template: memory.string(address, usize::MAX)?, args };
    let mut text = Vec::new();
    while let Some(&byte) = input.template.split_off_first() {
        if byte != b'%' || input.eat(b'%') {
            text.push(byte);
        } else {
            let directive = input.directive()?;
            directive.write(&mut text, memory, input.argument()?)?;
        }
    }
    Ok(text)
}

/// What is left of the template and the arguments.
struct Input<'a> {
    template: &'a [u8],
    args: &'a [Value],
}

impl<'a> Input<'a> {
    fn eat(&mut self, byte: u8) -> bool {
        let Some(rest) = self.template.strip_prefix(&[byte]) else { return false };
        self.template = rest;
        true
    }

    fn take_any_of(&mut self, bytes: &[u8]) -> &'a [u8] {
        let length = self.template.iter().take_while(|byte| bytes.contains(byte)).count();
        self.template.split_off(..length).unwrap_or_default()
    }

    fn argument(&mut self) -> Outcome<&'a Value> {
        let fault = || Reason::Fault("too few arguments for the format".into());
        self.args.split_off_first().ok_or_else(fault)
    }

    /// A width or a precision: digits, or `*` for an argument.
    fn count(&mut self) -> Outcome<isize> {
        let count = if self.eat(b'*') {
            self.argument()?.to_u64() as i32 as isize
        } else {
            let digits = self.take_any_of(b"0123456789").iter().map(|digit| digit - b'0');
            digits
                .fold(0isize, |count, digit| count.saturating_mul(10).saturating_add(digit.into()))
        };
        ensure!(count.unsigned_abs() <= MAX_FIELD, "a width or precision is above {MAX_FIELD}");
        Ok(count)
    }

    fn directive(&mut self) -> Outcome<Directive<'a>> {
        let flags = self.take_any_of(b"-+ #0");
        let width = self.count()?;
        let precision = if self.eat(b'.') { self.count()?.try_into().ok() } else { None };
        let length = self.take_any_of(b"hljztL");
        let conversion = self.template.split_off_first().copied();
        let conversion =
            conversion.ok_or_else(|| Reason::Fault("the format ends in `%`".into()))?;
        Ok(Directive { flags, width, precision, length, conversion })
    }
}

/// What follows one `%`.
struct Directive<'a> {
    flags: &'a [u8],
    /// A negative one aligns left.
    width: isize,
    precision: Option<usize>,
    length: &'a [u8],
    conversion: u8,
}

/// A converted value. If `zeros` holds, the `0` flag pads between its prefix and its body.
struct Field {
    prefix: String,
    body: Vec<u8>,
    zeros: bool,
}

impl Directive<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> String {
        let sign = if is_negative {
            "-"
        } else if self.has(b'+') {
            "+"
        } else if self.has(b' ') {
            " "
        } else {
            ""
        };
        sign.into()
    }

    fn write(&self, text: &mut Vec<u8>, memory: &Memory, arg: &Value) -> Outcome<()> {
        let plain = |body: &[u8]| Field { prefix: String::new(), body: body.into(), zeros: false };
        let conversion = char::from(self.conversion);
        let ty = arg.ty();
        let is_suited = match conversion {
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' if self.length == b"L" => {
                [Type::F80, Type::F128].contains(&ty)
            }
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' => ty == Type::F64,
            'd' | 'i' | 'u' | 'o' | 'x' | 'X' | 'c' | 's' | 'p' => {
                [Type::I64, Type::P0].contains(&ty)
            }
            _ => {
                return Err(Reason::unsupported(format!("the interpreter has no `%{conversion}`")));
            }
        };
        ensure!(is_suited, "the argument for `%{conversion}` has the wrong type");
        let Field { mut prefix, mut body, zeros } = match conversion {
            'c' => plain(&[arg.to_u64() as u8]),
            's' => plain(memory.string(arg.to_u64(), self.precision.unwrap_or(usize::MAX))?),
            'p' if arg.to_u64() == 0 => plain(b"(nil)"),
            'p' => plain(format!("{:#x}", arg.to_u64()).as_bytes()),
            _ if ty.is_float() => self.float(arg),
            _ => self.integer(arg),
        };
        if conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        let padding = self.width.unsigned_abs().saturating_sub(prefix.len() + body.len());
        let prefix = prefix.into_bytes();
        let spaces = vec![b' '; padding];
        let pieces = if self.has(b'-') || self.width < 0 {
            [prefix, body, spaces]
        } else if self.has(b'0') && zeros {
            [prefix, vec![b'0'; padding], body]
        } else {
            [spaces, prefix, body]
        };
        text.extend(pieces.concat());
        Ok(())
    }

    fn integer(&self, arg: &Value) -> Field {
        let ty = match self.length {
            b"hh" => Type::I8,
            b"h" => Type::I16,
            b"" => Type::I32,
            _ => Type::I64,
        };
        let (radix, signed) = match self.conversion {
            b'o' => (8, false),
            b'x' | b'X' => (16, false),
            conversion => (10, conversion != b'u'),
        };
        let (sign, magnitude) = arg.extract(ty, 0).number(signed).into_parts();
        let digits = magnitude.to_str_radix(radix);
        let digits = digits.trim_start_matches('0');
        let least = if radix == 8 && self.has(b'#') { digits.len() + 1 } else { 0 };
        let body = zero_padded(digits, self.precision.unwrap_or(1).max(least)).into();
        let prefix = match radix {
            16 if self.has(b'#') && sign != Sign::NoSign => "0x".into(),
            _ if signed => self.sign(sign == Sign::Minus),
            _ => String::new(),
        };
        Field { prefix, body, zeros: self.precision.is_none() }
    }

    fn float(&self, arg: &Value) -> Field {
        let value = float::widen(arg);
        let body = match value {
            _ if value.is_nan() => "nan".into(),
            _ if value.is_infinite() => "inf".into(),
            _ => self.finite(&Magnitude::new(float::decompose(value))),
        };
        Field {
            prefix: self.sign(value.is_negative()),
            body: body.into(),
            zeros: value.is_finite(),
        }
    }

    fn finite(&self, magnitude: &Magnitude) -> String {
        let precision = self.precision.unwrap_or(6) as i32;
        let style = self.conversion.to_ascii_lowercase();
        let (decimals, exponent) = match style {
            b'f' => (precision, None),
            b'e' => (precision, Some(magnitude.exponent(precision))),
            _ => {
                let decimals = precision.max(1) - 1;
                match magnitude.exponent(decimals) {
                    power if (-4..=decimals).contains(&power) => (decimals - power, None),
                    power => (decimals, Some(power)),
                }
            }
        };
        let digits = magnitude.digits(decimals - exponent.unwrap_or(0));
        let digits = zero_padded(&digits, decimals as usize + 1);
        let (whole, mut fraction) = digits.split_at(digits.len() - decimals as usize);
        if style == b'g' && !self.has(b'#') {
            fraction = fraction.trim_end_matches('0');
        }
        let point = if fraction.is_empty() && !self.has(b'#') { "" } else { "." };
        let exponent = exponent.map_or(String::new(), |power| format!("e{power:+03}"));
        format!("{whole}{point}{fraction}{exponent}")
    }
}

fn zero_padded(digits: &str, length: usize) -> String {
    "0".repeat(length.saturating_sub(digits.len())) + digits
}

/// The absolute value of a finite float, as a fraction.
struct Magnitude {
    numerator: BigUint,
    denominator: BigUint,
}

impl Magnitude {
    fn new((integer, exponent): (BigUint, i32)) -> Magnitude {
        let denominator = BigUint::from(1u8) << (-exponent).max(0);
        Magnitude { numerator: integer << exponent.max(0), denominator }
    }

    /// The value times ten to the `power`, as a numerator and a denominator.
    fn scaled(&self, power: i32) -> (BigUint, BigUint) {
        let scale = |power: i32| BigUint::from(10u8).pow(power.max(0) as u32);
        (&self.numerator * scale(power), &self.denominator * scale(-power))
    }

    /// The value times ten to the `power`, rounded to an integer with ties to even.
    fn digits(&self, power: i32) -> String {
        let (numerator, denominator) = self.scaled(power);
        let quotient = &numerator / &denominator;
        let rest = ((numerator % &denominator) << 1u8).cmp(&denominator);
        let rounds_up = rest.is_gt() || rest.is_eq() && quotient.bit(0);
        (quotient + u8::from(rounds_up)).to_string()
    }

    /// The exponent of scientific notation with this many decimals.
    fn exponent(&self, decimals: i32) -> i32 {
        if self.numerator == BigUint::ZERO {
            return 0;
        }
        let length = |number: &BigUint| number.to_string().len() as i32;
        let estimate = length(&self.numerator) - length(&self.denominator);
        let (numerator, denominator) = self.scaled(-estimate);
        let power = estimate - i32::from(numerator < denominator);
        power + i32::from(self.digits(decimals - power).len() as i32 > decimals + 1)
    }
}
