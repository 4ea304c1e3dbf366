//! Calls of the program's functions, and of those that the language has itself.

use super::super::syntax::{Expr, Name};
use super::super::types::{Shape, Ty};
use super::super::{Result, Span};
use super::Checker;

/// The C functions that generated code calls.
pub const RUNTIME: [&str; 4] = ["printf", "dprintf", "fflush", "exit"];

impl<'a> Checker<'a> {
    pub(super) fn call(
        &mut self,
        name: Name<'a>,
        arguments: &'a [Expr<'a>],
        span: Span,
    ) -> Result<Ty> {
        let Some(callee) = self.out.functions.get(name.text).cloned() else {
            return self.builtin(name, arguments, span);
        };
        let named = callee.params.len();
        if arguments.len() < named || arguments.len() > named && !callee.is_variadic {
            return wrong_count(name, named, arguments, span);
        }
        arguments
            .iter()
            .zip(callee.params)
            .try_for_each(|(argument, ty)| self.expect(argument, ty))?;
        arguments[named..].iter().try_for_each(|argument| self.value(argument).map(drop))?;
        Ok(callee.result)
    }

    fn builtin(&mut self, name: Name<'a>, arguments: &'a [Expr<'a>], span: Span) -> Result<Ty> {
        let is_scalar =
            |shape: Shape| shape.is_number() || shape.is_address() || shape == Shape::Bool;
        match (name.text, arguments) {
            ("print", _) => {
                arguments.iter().try_for_each(|argument| {
                    self.such(argument, "a number, `bool`, `str` or pointer", is_scalar).map(drop)
                })?;
                Ok(Ty::NOTHING)
            }
            ("min" | "max", [first, second]) => {
                let ty = self
                    .infer(first)
                    .and_then(|_| self.lanes_are(first, "a number", Shape::is_number))?;
                self.expect(second, ty).map(|()| ty)
            }
            ("select", [condition, yes, no]) => {
                let ty = self.value(yes)?;
                let mask = self.mask_of(ty);
                self.expect(condition, mask).and_then(|()| self.expect(no, ty)).map(|()| ty)
            }
            ("sum" | "any" | "all", [vector]) => match self
                .infer(vector)
                .map(|ty| self.shape(ty))?
            {
                Shape::Vector(lane, _)
                    if (self.shape(lane) == Shape::Bool) != (name.text == "sum") =>
                {
                    Ok(lane)
                }
                _ => self.mismatch(
                    vector,
                    if name.text == "sum" { "a vector of numbers" } else { "a vector of `bool`" },
                ),
            },
            ("sum" | "any" | "all", _) => wrong_count(name, 1, arguments, span),
            ("min" | "max", _) => wrong_count(name, 2, arguments, span),
            ("select", _) => wrong_count(name, 3, arguments, span),
            _ => name.span.labelled(format!("cannot find function `{}`", name.text), "not found"),
        }
    }
}

fn wrong_count(name: Name, expected: usize, arguments: &[Expr], span: Span) -> Result<Ty> {
    let plural = if expected == 1 { "" } else { "s" };
    span.labelled(
        format!("`{}` takes {expected} argument{plural}", name.text),
        format!("found {}", arguments.len()),
    )
}
