//! Calls of the program's functions, and of those that the language has itself.

use super::super::syntax::{Expr, Name};
use super::super::types::{Shape, Ty};
use super::super::{Result, Span};
use super::Checker;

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
        for (argument, ty) in arguments.iter().zip(callee.params) {
            self.expect(argument, ty)?;
        }
        for argument in &arguments[named..] {
            self.value(argument)?;
        }
        Ok(callee.result)
    }

    fn builtin(&mut self, name: Name<'a>, arguments: &'a [Expr<'a>], span: Span) -> Result<Ty> {
        let is_scalar =
            |shape: Shape| shape.is_number() || shape.is_address() || shape == Shape::Bool;
        match (name.text, arguments) {
            ("print", _) => {
                for argument in arguments {
                    self.such_that(argument, "a number, `bool`, `str` or pointer", is_scalar)?;
                }
                Ok(Ty::NOTHING)
            }
            ("min" | "max", [first, second]) => {
                self.infer(first)?;
                let ty = self.lanes_are(first, "a number", Shape::is_number)?;
                self.expect(second, ty)?;
                Ok(ty)
            }
            ("select", [condition, yes, no]) => {
                let ty = self.value(yes)?;
                let mask = self.mask_of(ty);
                self.expect(condition, mask)?;
                self.expect(no, ty)?;
                Ok(ty)
            }
            ("sum", [vector]) => self.lane_of(vector, "a vector of numbers", Shape::is_number),
            ("any" | "all", [vector]) => {
                self.lane_of(vector, "a vector of `bool`", |lane| lane == Shape::Bool)
            }
            ("sum" | "any" | "all", _) => wrong_count(name, 1, arguments, span),
            ("min" | "max", _) => wrong_count(name, 2, arguments, span),
            ("select", _) => wrong_count(name, 3, arguments, span),
            _ => name.span.labelled(format!("cannot find function `{}`", name.text), "not found"),
        }
    }

    /// The type of the lanes of `vector`, which must pass `test`.
    fn lane_of(
        &mut self,
        vector: &'a Expr<'a>,
        noun: &str,
        test: fn(Shape<'a>) -> bool,
    ) -> Result<Ty> {
        let ty = self.infer(vector)?;
        match self.shape(ty) {
            Shape::Vector(lane, _) if test(self.shape(lane)) => Ok(lane),
            _ => self.mismatch(vector, noun),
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
