//! The text of a statement of inline assembly, with its operands filled in.

use legato_mir::{Block, Dialect, Position};

use super::Outcome;
use super::syntax::{AssemblyOperand, Glue, Syntax};
use crate::{Address, Register};

/// A statement whose operands all have their places. Only the frame's layout is still unknown.
pub(crate) struct Statement {
    pub position: Position,
    /// The blocks whose addresses are operands, each with the operand's index.
    pub blocks: Vec<(usize, Block)>,
    pub(super) dialect: Dialect,
    pub(super) template: String,
    pub(super) operands: Vec<TemplateOperand>,
    pub(super) glue: Glue,
}

/// What the template shows for an operand.
#[derive(Clone)]
pub(super) enum TemplateOperand {
    Operand(AssemblyOperand),
    /// Memory in the frame.
    Frame(Address),
    /// The template may not mention it.
    Nothing,
}

type Locate<'a> = &'a dyn Fn(Address) -> (Register, i32);

impl Statement {
    pub fn template(&self) -> &str {
        &self.template
    }

    /// The text for the assembler. `${:uid}` stays, since only the whole module can number it.
    pub fn text(&self, syntax: &Syntax, locate: Locate) -> Outcome<String> {
        let body = self.expand(syntax, locate)?;
        let [enter, leave] = match syntax.other_dialects.iter().find(|it| it.0 == self.dialect) {
            Some(&(_, directives)) => directives,
            None if self.dialect == Dialect::Native => ["", ""],
            None => {
                return Err(format!(
                    "the target has no `{}` dialect of assembly",
                    self.dialect.name()
                ));
            }
        };
        let parts = [&self.glue.before, enter, &body, leave, &self.glue.after];
        let lines: Vec<&str> = parts.into_iter().filter(|part| !part.trim().is_empty()).collect();
        Ok(lines.join("\n"))
    }

    fn expand(&self, syntax: &Syntax, locate: Locate) -> Outcome<String> {
        let own_variant = usize::from(self.dialect != Dialect::Native);
        let mut text = String::new();
        let mut rest = self.template.as_str();
        // `$(first$|second$)` has a variant for the native dialect, and one for the other.
        let mut variant = None;
        loop {
            let (before, after) = rest.split_once('$').unwrap_or((rest, ""));
            let is_shown = variant.is_none_or(|variant| variant == own_variant);
            if is_shown {
                text += before;
            }
            let length = match after.chars().next() {
                None => return Ok(text),
                Some('{') => after.find('}').map_or(after.len(), |end| end + 1),
                Some('0'..='9') => after.bytes().take_while(u8::is_ascii_digit).count(),
                Some(other) => other.len_utf8(),
            };
            let escape;
            (escape, rest) = after.split_at(length);
            match escape {
                "(" => variant = Some(0),
                "|" if variant.is_some() => variant = variant.map(|variant| variant + 1),
                ")" if variant.is_some() => variant = None,
                _ if !is_shown => {}
                "$" | "|" => text += escape,
                ")" => text += "}",
                "{:uid}" => text += "${:uid}",
                "{:private}" => text += ".L",
                "{:comment}" => text += syntax.comment,
                _ => {
                    let missing = || format!("the assembly has no such operand as `${escape}`");
                    text += &self.operand(syntax, escape, locate).ok_or_else(missing)?;
                }
            }
        }
    }

    /// The text of `N` or `{N:modifier}`.
    fn operand(&self, syntax: &Syntax, escape: &str, locate: Locate) -> Option<String> {
        let inner = escape.trim_matches(['{', '}']);
        let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
        let write = |operand| (syntax.operand)(operand, modifier.chars().next(), self.dialect);
        match self.operands.get(number.parse::<usize>().ok()?)? {
            _ if modifier.len() > 1 => None,
            TemplateOperand::Operand(operand) => write(operand),
            &TemplateOperand::Frame(address) => {
                let (base, offset) = locate(address);
                write(&AssemblyOperand::Memory(base, offset))
            }
            TemplateOperand::Nothing => None,
        }
    }
}

pub(super) fn label(number: usize) -> String {
    format!(".Llabel${{:uid}}.{number}")
}

/// What follows assembly that can jump to so many labels. It leaves the number of the way in `exit`.
pub(super) fn exits(syntax: &Syntax, labels: usize, exit: Register) -> String {
    let way = |number| {
        format!("{}\n{}:\n", (syntax.leave)(number, exit, &label(labels + 1)), label(number + 1))
    };
    (0..=labels).map(way).collect()
}
