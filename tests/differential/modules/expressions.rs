//! Conditions, places and values.

use std::sync::atomic::Ordering;

use legato::{Access, BinaryOp, Block as Label, Comparison, Type, Value};
use legato_testing::differential::programs::syntax::{self, *};

use super::statements::{Body, Local};

impl Body<'_> {
    pub fn branch(&mut self, condition: &Expr, yes: Label, no: Label) {
        let holds = match &*condition.kind {
            Kind::Both(first, second) | Kind::Either(first, second) => {
                let undecided = self.f.block();
                match *condition.kind {
                    Kind::Both(..) => self.branch(first, undecided, no),
                    _ => self.branch(first, yes, undecided),
                }
                self.f.enter(undecided);
                return self.branch(second, yes, no);
            }
            Kind::Compare(predicate, left, right) => self.compare(*predicate, left, right),
            _ => {
                let value = self.value(condition);
                self.f.convert(value, Type::BOOL)
            }
        };
        self.f.branch(holds, yes, no);
    }

    fn compare(&mut self, predicate: Predicate, left: &Expr, right: &Expr) -> Value {
        use Comparison::*;
        let [left, right] = [left, right].map(|operand| self.value(operand));
        self.f.compare([Eq, Ne, Lt, Le, Gt, Ge][predicate as usize], left, right)
    }

    /// The value that `make` gives for the outcome of `condition`.
    pub fn choice(
        &mut self,
        condition: &Expr,
        ty: Type,
        make: impl Fn(&mut Self, bool) -> Value,
    ) -> Value {
        let [yes, no, done] = self.labels();
        let result = self.f.variable("", ty);
        self.branch(condition, yes, no);
        for (label, holds) in [(yes, true), (no, false)] {
            self.f.enter(label);
            let value = make(self, holds);
            self.f.set(result, value);
            self.f.jump(done);
        }
        self.f.enter(done);
        self.f.get(result)
    }

    pub fn address(&mut self, place: &Expr) -> Value {
        match &*place.kind {
            Kind::Variable(variable) => match self.items.globals.get(variable) {
                Some(&global) => self.f.address(global),
                None => match self.locals[variable] {
                    Local::Variable(local) => self.f.address_of(local),
                    Local::Allocated(address) => address,
                },
            },
            Kind::Field(whole, index) => {
                let ty = self.lower(&whole.ty);
                let base = self.address(whole);
                self.f.field(ty, base, *index)
            }
            Kind::Element(array, index) | Kind::Punned(array, index) => {
                let is_punned = matches!(*place.kind, Kind::Punned(..));
                let ty = if is_punned { Type::U8 } else { self.lower(&place.ty) };
                let is_pointer = matches!(array.ty, syntax::Type::Pointer(..));
                let base = if is_pointer { self.value(array) } else { self.address(array) };
                let index = self.value(index);
                self.f.element(ty, base, index)
            }
            _ => unreachable!("it is no place"),
        }
    }

    /// One of the ways in which `place` can be read or written.
    pub fn access(&mut self, place: &Expr) -> Access {
        let is_aligned = !matches!(*place.kind, Kind::Punned(..));
        let ty = self.lower(&place.ty);
        match self.rng.u32(..40) {
            0 => Access::new().volatile(),
            1 if is_aligned && ty.lane_bits() > 0 => Access::new()
                .atomic(self.rng.choice([Ordering::Relaxed, Ordering::SeqCst]).unwrap()),
            2..20 if is_aligned => Access::new().aligned(self.f.module().align_of(ty)),
            _ => Access::new(),
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        let ty = self.lower(&expr.ty);
        match &*expr.kind {
            &Kind::Constant(number) if matches!(ty, Type::F32 | Type::F64) => {
                self.f.float(ty, number as f64 / 4.0)
            }
            &Kind::Constant(number) => self.f.int(ty, number),
            Kind::Address(place) => self.address(place),
            Kind::Compose(members) => {
                let members: Vec<Value> = members.iter().map(|member| self.value(member)).collect();
                self.f.compose(ty, &members)
            }
            Kind::Convert(value) => {
                let value = self.value(value);
                self.f.convert(value, ty)
            }
            Kind::Binary(operator, left, right) => {
                use BinaryOp::*;
                let op = [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr][*operator as usize];
                let [left, right] = [left, right].map(|operand| self.value(operand));
                self.f.binary(op, left, right)
            }
            Kind::Compare(predicate, left, right) => {
                let holds = self.compare(*predicate, left, right);
                self.f.convert(holds, ty)
            }
            Kind::Both(..) | Kind::Either(..) => {
                self.choice(expr, ty, |body, holds| body.f.int(ty, holds.into()))
            }
            Kind::Choice(condition, yes, no) => {
                self.choice(condition, ty, |body, holds| body.value(if holds { yes } else { no }))
            }
            // Every other member is taken from the value of its whole struct.
            Kind::Field(whole, index) if index % 2 == 1 => {
                let whole = self.value(whole);
                self.f.member(whole, *index)
            }
            Kind::Variable(_) | Kind::Field(..) | Kind::Element(..) | Kind::Punned(..) => {
                let address = self.address(expr);
                let access = self.access(expr);
                self.f.load_with(ty, address, access)
            }
        }
    }
}
