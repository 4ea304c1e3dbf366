//! Expressions that stand for memory. Only what is read from them is copied.

use legato::{Comparison, Type, Value};

use super::super::syntax::{Expr, ExprKind};
use super::super::types::Shape;
use super::Generator;

#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    ty: Type,
    /// If set, the place is this lane of the vector at the address.
    lane: Option<Value>,
}

impl<'a> Generator<'a, '_> {
    /// Where `expr` lies. A value that lies nowhere is put in a variable.
    pub(super) fn place(&mut self, expr: &'a Expr<'a>) -> Place {
        let ty = self.lower(expr.ty.get());
        let address = match &expr.kind {
            ExprKind::Variable(name) => self.address_of(name),
            ExprKind::Dereference(pointer) => self.value(pointer),
            ExprKind::Field(base, name) => {
                let (owner, address) = match self.shape(base) {
                    Shape::Pointer(target) => (target, self.value(base)),
                    _ => (base.ty.get(), self.place(base).address),
                };
                let Shape::Struct(owner_name) = self.context.checked.types.shape(owner) else {
                    unreachable!("only structs have fields")
                };
                let index = self.field_index(owner_name, name.text);
                let owner = self.lower(owner);
                self.f.field(owner, address, index)
            }
            ExprKind::Index(base, index) => {
                let (address, index) = match self.shape(base) {
                    Shape::Array(_, length) => {
                        (self.place(base).address, self.checked_index(index, length))
                    }
                    Shape::Vector(_, lanes) => {
                        let vector = self.place(base);
                        return Place { lane: Some(self.checked_index(index, lanes)), ..vector };
                    }
                    _ => (self.value(base), self.value(index)),
                };
                self.f.element(ty, address, index)
            }
            _ => {
                let temporary = self.f.variable("", ty);
                let address = self.f.address_of(temporary);
                self.initialize(address, expr);
                address
            }
        };
        Place { address, ty, lane: None }
    }

    pub(super) fn field_index(&self, owner: &str, name: &str) -> usize {
        let fields = &self.context.checked.structs[owner];
        fields.iter().position(|(field, _)| *field == name).expect("the checker has found it")
    }

    /// A negative index is very large without its sign, so one comparison finds both faults.
    fn checked_index(&mut self, index: &'a Expr<'a>, length: u32) -> Value {
        let Shape::Int { bits, .. } = self.shape(index) else {
            unreachable!("an index is an integer")
        };
        let ty = Type::uint(bits.max(64));
        let value = self.value(index);
        let value = self.f.convert(value, ty);
        let limit = self.f.int(ty, length.into());
        let is_outside = self.f.compare(Comparison::Ge, value, limit);
        self.stop_if(
            is_outside,
            index.span,
            &format!("index out of bounds: the length is {length}"),
        );
        value
    }

    pub(super) fn read(&mut self, place: Place) -> Value {
        let whole = self.f.load(place.ty, place.address);
        match place.lane {
            Some(index) => self.f.lane(whole, index),
            None => whole,
        }
    }

    pub(super) fn write(&mut self, place: Place, mut value: Value) {
        if let Some(index) = place.lane {
            let old = self.f.load(place.ty, place.address);
            value = self.f.with_lane(old, index, value);
        }
        self.f.store(place.address, value);
    }
}
