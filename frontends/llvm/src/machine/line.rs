//! Cuts one line of a body into its parts.

use legato_mir::Type;

/// `results = flags OPCODE operands :: access`
pub struct Line<'a> {
    /// Where it starts in the file.
    pub at: usize,
    pub results: Vec<&'a str>,
    pub opcode: &'a str,
    pub operands: Vec<&'a str>,
    pub access: &'a str,
}

impl<'a> Line<'a> {
    /// Flags are dropped: they are promises, and legalization can make them false.
    pub fn new(text: &'a str, at: usize) -> Line<'a> {
        let (text, access) = text.split_once(" ::").unwrap_or((text, ""));
        let (results, mut rest) = text.split_once("= ").unwrap_or(("", text));
        while let Some((_, later)) = rest
            .trim_start()
            .split_once(' ')
            .filter(|(word, _)| word.starts_with(char::is_lowercase))
        {
            rest = later;
        }
        let (opcode, operands) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        let is_wanted = |operand: &&str| {
            !["debug-location", "pcsections", "mmra"].iter().any(|word| operand.starts_with(word))
        };
        Line {
            at,
            results: split(results).collect(),
            opcode,
            operands: split(operands).filter(is_wanted).collect(),
            access,
        }
    }
}

/// The items between the commas that are in no parentheses, without the marks on registers.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let items = text.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    let unmarked = |item| {
        ["dead ", "killed ", "undef "]
            .iter()
            .fold(str::trim(item), |item, mark| item.trim_start_matches(mark))
    };
    items.map(unmarked).filter(|item| !item.is_empty())
}

/// The name of `%name:bank(type)`.
pub fn register_name(operand: &str) -> &str {
    operand.split([':', '(']).next().unwrap_or(operand).trim_end()
}

/// The type between the first parentheses of `text`.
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
