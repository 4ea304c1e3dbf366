//! Fills new memory. Arrays that repeat an element are made in place, also within structs, since
//! they can be large.

use legato::{Type, Value};
use num_bigint::BigInt;

use super::super::syntax::{Expr, ExprKind};
use super::Generator;

/// What is to be written, with all expressions in it evaluated.
enum Contents {
    Value(Value),
    Zeros(Type),
    Repeat {
        element: Box<Contents>,
        ty: Type,
        length: u32,
    },
    /// Each with the index of its field.
    Fields(Type, Vec<(usize, Contents)>),
}

/// Whether `expr` is a literal that is made in place.
pub(super) fn repeats(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Repeat(..) => true,
        ExprKind::Struct(_, fields) => fields.iter().any(|(_, value)| repeats(value)),
        _ => false,
    }
}

fn is_zero(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Int(value) => *value == BigInt::ZERO,
        ExprKind::Float(value) => value.to_bits() == 0,
        ExprKind::Bool(false) | ExprKind::Null => true,
        ExprKind::Repeat(element, _) => is_zero(element),
        _ => false,
    }
}

impl<'a> Generator<'a, '_> {
    /// Puts the value of `expr` at `address`.
    pub(super) fn initialize(&mut self, address: Value, expr: &'a Expr<'a>) {
        // An expression may read what an earlier round of a loop has left at the address.
        let contents = self.contents(expr);
        self.put(address, &contents);
    }

    fn contents(&mut self, expr: &'a Expr<'a>) -> Contents {
        let ty = self.lower(expr.ty.get());
        // A fill may call the library's `memset`, which an object cannot have beside one of its own.
        let may_fill = !self.context.checked.functions.contains_key("memset")
            || self.context.external.contains("memset");
        match &expr.kind {
            ExprKind::Repeat(..) if may_fill && is_zero(expr) => Contents::Zeros(ty),
            &ExprKind::Repeat(ref element, length) => {
                let ty = self.lower(element.ty.get());
                Contents::Repeat { element: Box::new(self.contents(element)), ty, length }
            }
            ExprKind::Struct(name, fields) if repeats(expr) => {
                let mut members = Vec::new();
                for (field, value) in fields {
                    members.push((self.field_index(name.text, field.text), self.contents(value)));
                }
                Contents::Fields(ty, members)
            }
            _ => Contents::Value(self.value(expr)),
        }
    }

    fn put(&mut self, address: Value, contents: &Contents) {
        match *contents {
            Contents::Value(value) => self.f.store(address, value),
            Contents::Zeros(ty) => {
                let size = self.f.module().size_of(ty);
                let length = self.f.int(Type::U64, size.into());
                let zero = self.f.int(Type::U8, 0);
                self.f.fill(address, zero, length);
            }
            Contents::Repeat { ref element, ty, length } => {
                let start = self.f.int(Type::U64, 0);
                let end = self.f.int(Type::U64, length.into());
                self.count("", start, end, |generator, exits| {
                    let counter = generator.address_of("");
                    let index = generator.f.load(Type::U64, counter);
                    let place = generator.f.element(ty, address, index);
                    generator.put(place, element);
                    generator.f.jump(exits.next);
                });
            }
            Contents::Fields(ty, ref fields) => {
                for (index, field) in fields {
                    let place = self.f.field(ty, address, *index);
                    self.put(place, field);
                }
            }
        }
    }
}
