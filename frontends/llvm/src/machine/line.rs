//! Cuts one line of a body into its parts.

use legato_mir::{Position, Type};

/// `results = flags OPCODE operands :: access`
pub struct Line<'a> {
    pub at: Position,
    pub results: Vec<&'a str>,
    pub opcode: &'a str,
    pub operands: Vec<&'a str>,
    pub access: &'a str,
}

impl<'a> Line<'a> {
    /// Flags are dropped: they are promises, and legalization can make them false.
    pub fn new(text: &'a str, at: Position) -> Line<'a> {
        let (text, access) = text.split_once(" ::").unwrap_or((text, ""));
        let (results, mut rest) = text.split_once("= ").unwrap_or(("", text));
        while let Some((flag, later)) = rest.trim_start().split_once(' ')
            && flag.starts_with(char::is_lowercase)
        {
            rest = later;
        }
        let rest = rest.trim();
        let (opcode, operands) = rest.split_once(' ').unwrap_or((rest, ""));
        let is_metadata = |operand: &str| {
            ["debug-location", "pcsections", "mmra"].iter().any(|word| operand.starts_with(word))
        };
        Line {
            at,
            results: items(results).collect(),
            opcode,
            operands: items(operands).filter(|operand| !is_metadata(operand)).collect(),
            access,
        }
    }

    pub fn result_names(&self) -> Vec<&'a str> {
        self.results.iter().map(|result| register_name(result)).collect()
    }
}

/// The items between the commas that are in no parentheses, without the marks on registers.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character| {
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    text.split(is_separator).map(without_marks).filter(|item| !item.is_empty())
}

fn without_marks(item: &str) -> &str {
    item.trim()
        .trim_start_matches("dead ")
        .trim_start_matches("killed ")
        .trim_start_matches("undef ")
}

/// The `%name` of `%name:bank(type)`.
pub fn register_name(operand: &str) -> &str {
    operand.split([':', '(']).next().unwrap_or(operand).trim_end()
}

pub fn is_virtual_register(operand: &str) -> bool {
    operand.starts_with('%') && !operand.starts_with("%bb.") && !operand.starts_with("%stack.")
}

/// The `3` of `3.name (attributes):`.
pub fn leading_number(text: &str) -> &str {
    text.split(|character: char| !character.is_ascii_digit()).next().unwrap_or(text)
}

/// The type between the first parentheses of `text`. A float is taken for an integer.
pub fn parenthesized_type(text: &str) -> Option<Type> {
    let inner = text.split_once('(')?.1.split_once(')')?.0.trim();
    match inner.strip_prefix('<').and_then(|vector| vector.strip_suffix('>')?.split_once(" x ")) {
        Some((lanes, element)) => scalar(element.trim())?.checked_vector(lanes.parse().ok()?),
        None => scalar(inner),
    }
}

fn scalar(name: &str) -> Option<Type> {
    if name == "p0" {
        Some(Type::P0)
    } else {
        Type::checked_int(name.strip_prefix(['s', 'i', 'f'])?.parse().ok()?)
    }
}

/// `ty` with floats as wide as its elements.
pub fn as_float(ty: Type) -> Option<Type> {
    [Type::F16, Type::F32, Type::F64, Type::F80, Type::F128]
        .into_iter()
        .find(|float| float.bits() == ty.element_bits())
        .map(|float| ty.with_element(float))
}
