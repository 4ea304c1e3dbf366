//! The text of inline assembly: what a target's constraints mean, and how operands are written.

use legato_mir::{Dialect, Type};

use crate::{Register, RegisterSet};

/// What a template's `$N` stands for.
#[derive(Clone, Debug)]
pub enum AssemblyOperand {
    Register(Register, Type),
    /// The memory that the register points to.
    Memory(Register),
    Integer(i64),
    /// A symbol and an offset, as the assembler reads them.
    Symbol(String),
}

/// A target's inline assembly.
pub struct Syntax {
    /// The registers that a constraint's letter allows.
    pub class: fn(char) -> Option<RegisterSet>,
    /// The letters that allow memory and constants, besides those that all targets have.
    pub memory_letters: &'static str,
    pub constant_letters: &'static str,
    pub register: fn(&str) -> Option<Register>,
    /// An operand under a modifier, if they go together.
    pub operand: fn(&AssemblyOperand, Option<char>, Dialect) -> Option<String>,
    /// An instruction that sets a register to whether the named condition holds.
    pub read_flags: fn(&str, Register) -> String,
    /// Instructions that put a number in a register and jump to a label, and spare the flags.
    pub leave: fn(usize, Register, &str) -> String,
    /// The template and the constraints that an intrinsic stands for.
    pub intrinsic: fn(&str) -> Option<[String; 2]>,
}

pub(super) fn label(number: usize) -> String {
    format!(".Llabel${{:uid}}.{number}")
}

/// What follows assembly that can jump to so many labels. It leaves the number of the way in `exit`.
pub(super) fn exits(syntax: &Syntax, labels: usize, exit: Register) -> String {
    let way = |number| {
        format!("\n{}\n{}:", (syntax.leave)(number, exit, &label(labels + 1)), label(number + 1))
    };
    (0..=labels).map(way).collect()
}

/// Fills in the operands. `${:uid}` stays, since only the whole module's assembly can number it.
pub(super) fn expand(
    syntax: &Syntax,
    mut template: &str,
    dialect: Dialect,
    operands: &[Option<AssemblyOperand>],
) -> Result<String, String> {
    // `$(first$|second$)` has a variant for each dialect.
    let (mut text, mut variant) = (String::new(), None);
    loop {
        let (before, after) = template.split_once('$').unwrap_or((template, ""));
        let is_shown =
            variant.is_none_or(|variant| variant == usize::from(dialect == Dialect::Intel));
        let mut show = |piece: &str| text += if is_shown { piece } else { "" };
        show(before);
        let length = match after.chars().next() {
            None => return Ok(text),
            Some('{') => after.find('}').map_or(after.len(), |end| end + 1),
            Some('0'..='9') => after.bytes().take_while(u8::is_ascii_digit).count(),
            Some(other) => other.len_utf8(),
        };
        let escape;
        (escape, template) = after.split_at(length);
        match escape {
            "$" => show("$"),
            "(" => variant = Some(0),
            "|" => variant = variant.map(|variant| variant + 1),
            ")" => variant = None,
            "{:uid}" => show("${:uid}"),
            "{:private}" => show(".L"),
            _ => {
                let inner = escape.trim_matches(['{', '}']);
                let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
                let operand =
                    number.parse().ok().and_then(|index: usize| operands.get(index)?.as_ref());
                let written =
                    operand.and_then(|it| (syntax.operand)(it, modifier.chars().next(), dialect));
                show(
                    &written.ok_or_else(|| {
                        format!("the assembly has no such operand as `${escape}`")
                    })?,
                );
            }
        }
    }
}
