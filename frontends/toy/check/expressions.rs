//! The type of each expression.

use legato::{BinaryOp, Comparison};

use super::super::syntax::*;
use super::super::types::{Shape, Ty};
use super::super::{MAX_DEPTH, Result};
use super::{Checker, distinct};

impl<'a> Checker<'a> {
    /// Finds the type of `expr`, and notes it there.
    pub(super) fn infer(&mut self, expr: &'a Expr<'a>) -> Result<Ty> {
        let ty = self.type_of(expr)?;
        if self.out.types.depth(ty) > MAX_DEPTH {
            return expr.span.error("the type of this is nested too deeply");
        }
        expr.ty.set(ty);
        Ok(ty)
    }

    /// The type of an expression that must have a value.
    pub(super) fn value(&mut self, expr: &'a Expr<'a>) -> Result<Ty> {
        self.such_that(expr, "a value", |shape| shape != Shape::Nothing)
    }

    pub(super) fn integer(&mut self, expr: &'a Expr<'a>) -> Result<Ty> {
        self.such_that(expr, "an integer", Shape::is_int)
    }

    /// The type of `expr`, which must pass `test`. An error calls such types by the `noun`.
    pub(super) fn such_that(
        &mut self,
        expr: &'a Expr<'a>,
        noun: &str,
        test: impl Fn(Shape<'a>) -> bool,
    ) -> Result<Ty> {
        let ty = self.infer(expr)?;
        if test(self.shape(ty)) { Ok(ty) } else { self.mismatch(expr, noun) }
    }

    pub(super) fn expect(&mut self, expr: &'a Expr<'a>, expected: Ty) -> Result<()> {
        self.value(expr)?;
        self.agree(expr, expected)
    }

    /// Gives an expression that has been inferred this type.
    pub(super) fn agree(&mut self, expr: &Expr, expected: Ty) -> Result<()> {
        if self.out.types.unify(expr.ty.get(), expected) {
            Ok(())
        } else {
            self.mismatch(expr, &format!("`{}`", self.name(expected)))
        }
    }

    pub(super) fn mismatch<T>(&self, expr: &Expr, expected: &str) -> Result<T> {
        expr.span.labelled(
            "mismatched types",
            format!("expected {expected}, found `{}`", self.name(expr.ty.get())),
        )
    }

    /// Checks the lanes of a vector, or a scalar, that has been inferred.
    pub(super) fn lanes_are(
        &self,
        expr: &Expr,
        noun: &str,
        test: impl Fn(Shape<'a>) -> bool,
    ) -> Result<Ty> {
        if test(self.out.types.lane(expr.ty.get())) {
            Ok(expr.ty.get())
        } else {
            self.mismatch(expr, noun)
        }
    }

    fn type_of(&mut self, expr: &'a Expr<'a>) -> Result<Ty> {
        let shape = match &expr.kind {
            ExprKind::Int(value) => {
                self.literals.push((value, expr));
                Shape::AnyInt
            }
            ExprKind::Float(_) => Shape::AnyFloat,
            ExprKind::Null => Shape::AnyPointer,
            ExprKind::Bool(_) => return Ok(Ty::BOOL),
            ExprKind::String(_) => return Ok(Ty::STR),
            ExprKind::Variable(name) => match self.locals.get(name) {
                Some(local) => return Ok(local.ty),
                None => {
                    return expr.span.labelled(
                        format!("cannot find variable `{name}`"),
                        "not found in this scope",
                    );
                }
            },
            ExprKind::Negate(operand) => {
                self.infer(operand)?;
                return self.lanes_are(operand, "a number", Shape::is_number);
            }
            ExprKind::Not(operand) => {
                self.infer(operand)?;
                return self.lanes_are(operand, "an integer or `bool`", has_bits);
            }
            ExprKind::AddressOf(place) => {
                let ty = self.value(place)?;
                if !self.has_address(place) {
                    return place
                        .span
                        .labelled("this has no address", "put it in a variable first");
                }
                Shape::Pointer(ty)
            }
            ExprKind::Dereference(pointer) => {
                let ty = self.infer(pointer)?;
                return match self.shape(ty) {
                    Shape::Pointer(target) => Ok(target),
                    _ => self.mismatch(pointer, "a pointer"),
                };
            }
            ExprKind::Binary(..) => return self.chain(expr),
            ExprKind::Cast(operand, ty) => return self.cast(expr, operand, ty),
            ExprKind::SizeOf(ty, found) => {
                found.set(self.resolve(ty)?);
                return Ok(Ty::U64);
            }
            ExprKind::Call(name, arguments) => return self.call(*name, arguments, expr.span),
            ExprKind::Field(base, name) => return self.field(base, *name),
            ExprKind::Index(base, index) => return self.index(base, index),
            ExprKind::Array(elements) => {
                let element = self.value(&elements[0])?;
                for other in &elements[1..] {
                    self.expect(other, element)?;
                }
                Shape::Array(element, elements.len() as u32)
            }
            ExprKind::Repeat(element, length) => Shape::Array(self.value(element)?, *length),
            ExprKind::Struct(name, fields) => self.struct_literal(*name, fields)?,
        };
        Ok(self.out.types.add(shape))
    }

    fn chain(&mut self, expr: &'a Expr<'a>) -> Result<Ty> {
        let (first, links) = expr.chain(|_| true);
        self.value(first)?;
        for link in links {
            link.whole.ty.set(self.binary(link.op, link.left, link.right)?);
        }
        Ok(expr.ty.get())
    }

    /// `left` has been inferred.
    fn binary(&mut self, op: Operator, left: &'a Expr<'a>, right: &'a Expr<'a>) -> Result<Ty> {
        let ty = left.ty.get();
        match op {
            Operator::Arithmetic(op) => {
                self.arithmetic(op, left, right)?;
                Ok(ty)
            }
            Operator::LogicalAnd | Operator::LogicalOr => {
                self.agree(left, Ty::BOOL)?;
                self.expect(right, Ty::BOOL)?;
                Ok(Ty::BOOL)
            }
            Operator::Compare(how) => {
                let is_equality = matches!(how, Comparison::Eq | Comparison::Ne);
                let is_pointer = |shape| matches!(shape, Shape::Pointer(_) | Shape::AnyPointer);
                let is_null = matches!(right.kind, ExprKind::Null);
                self.lanes_are(left, "a number or a pointer", |shape| {
                    shape.is_number()
                        || is_pointer(shape)
                        || is_equality && (shape == Shape::Bool || is_null)
                })?;
                self.expect(right, ty)?;
                Ok(self.mask_of(ty))
            }
        }
    }

    /// What comparing two values of this type gives.
    pub(super) fn mask_of(&mut self, ty: Ty) -> Ty {
        if let Shape::Vector(_, lanes) = self.shape(ty) {
            self.out.types.add(Shape::Vector(Ty::BOOL, lanes))
        } else {
            Ty::BOOL
        }
    }

    /// `left` has been inferred. With a vector there, a scalar on the right goes in every lane.
    pub(super) fn arithmetic(
        &mut self,
        op: BinaryOp,
        left: &Expr,
        right: &'a Expr<'a>,
    ) -> Result<()> {
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        let ty = match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
                self.lanes_are(left, "an integer or `bool`", has_bits)?
            }
            _ if is_shift => self.lanes_are(left, "an integer", Shape::is_int)?,
            _ => self.lanes_are(left, "a number", Shape::is_number)?,
        };
        let other = self.value(right)?;
        match (self.shape(ty), self.shape(other)) {
            (_, amount) if is_shift && amount.is_int() => Ok(()),
            (Shape::Vector(lane, _), scalar) if !matches!(scalar, Shape::Vector(..)) => {
                self.agree(right, lane)
            }
            _ => self.agree(right, ty),
        }
    }

    fn cast(&mut self, cast: &Expr, operand: &'a Expr<'a>, ty: &TypeName<'a>) -> Result<Ty> {
        let from = self.value(operand)?;
        let to = self.resolve(ty)?;
        let converts = |from: Shape, to: Shape| {
            from.is_number() && to.is_number() || from == Shape::Bool && to.is_int()
        };
        let is_allowed = match (self.shape(from), self.shape(to)) {
            (Shape::Vector(old, length), Shape::Vector(new, lanes)) => {
                length == lanes && converts(self.shape(old), self.shape(new))
            }
            (Shape::Array(old, length), Shape::Vector(new, lanes))
            | (Shape::Vector(old, lanes), Shape::Array(new, length)) => {
                length == lanes && self.out.types.unify(old, new)
            }
            (_, Shape::Vector(lane, _)) => self.out.types.unify(from, lane),
            (from, to) if from.is_address() || to.is_address() => {
                [from, to].iter().all(|shape| shape.is_address() || shape.is_int())
            }
            (from, to) => converts(from, to),
        };
        // A literal takes the type that it is cast to, so that it need not fit in an `i32`.
        let is_literal = matches!(&operand.kind, ExprKind::Int(value) if value.bits() > 31);
        let is_same = (is_literal || !is_allowed) && self.out.types.unify(from, to);
        if is_same || is_allowed {
            return Ok(to);
        }
        cast.span.error(format!("cannot cast `{}` as `{}`", self.name(from), self.name(to)))
    }

    fn field_type(&self, owner: &str, name: Name) -> Result<Ty> {
        match self.out.structs[owner].iter().find(|(field, _)| *field == name.text) {
            Some(&(_, ty)) => Ok(ty),
            None => {
                let message = format!("`{owner}` has no field `{}`", name.text);
                name.span.labelled(message, "unknown field")
            }
        }
    }

    fn field(&mut self, base: &'a Expr<'a>, name: Name) -> Result<Ty> {
        let ty = self.infer(base)?;
        let owner = match self.shape(ty) {
            Shape::Pointer(target) => self.shape(target),
            shape => shape,
        };
        match owner {
            Shape::Struct(owner) => self.field_type(owner, name),
            _ => self.mismatch(base, "a struct or a pointer to one"),
        }
    }

    fn index(&mut self, base: &'a Expr<'a>, index: &'a Expr<'a>) -> Result<Ty> {
        let ty = self.infer(base)?;
        self.integer(index)?;
        match self.shape(ty) {
            Shape::Array(element, _) | Shape::Vector(element, _) | Shape::Pointer(element) => {
                Ok(element)
            }
            Shape::Str => Ok(Ty::U8),
            _ => self.mismatch(base, "an array, a vector or a pointer"),
        }
    }

    fn struct_literal(
        &mut self,
        name: Name<'a>,
        fields: &'a [(Name<'a>, Expr<'a>)],
    ) -> Result<Shape<'a>> {
        let Some(declared) = self.out.structs.get(name.text) else {
            return name.span.labelled(format!("cannot find struct `{}`", name.text), "not found");
        };
        let missing = declared
            .iter()
            .map(|field| field.0)
            .find(|field| fields.iter().all(|(given, _)| given.text != *field));
        distinct(fields.iter().map(|field| field.0))?;
        for (field, value) in fields {
            self.expect(value, self.field_type(name.text, *field)?)?;
        }
        match missing {
            Some(field) => name.span.error(format!("missing field `{field}` in `{}`", name.text)),
            None => Ok(Shape::Struct(name.text)),
        }
    }

    fn has_address(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Variable(_) | ExprKind::Dereference(_) => true,
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => {
                match self.shape(base.ty.get()) {
                    Shape::Vector(..) => false,
                    shape => shape.is_address() || self.has_address(base),
                }
            }
            _ => false,
        }
    }

    pub(super) fn assignable(&self, place: &Expr) -> Result<()> {
        match &place.kind {
            ExprKind::Variable(name) if !self.locals[name].is_mutable => place.span.labelled(
                format!("cannot assign to `{name}`, which is not mutable"),
                "only a `var` can change",
            ),
            ExprKind::Variable(_) | ExprKind::Dereference(_) => Ok(()),
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => {
                match self.shape(base.ty.get()) {
                    Shape::Pointer(_) => Ok(()),
                    Shape::Str => place.span.error("a `str` cannot be changed"),
                    _ => self.assignable(base),
                }
            }
            _ => place.span.error("cannot assign to this expression"),
        }
    }
}

fn has_bits(shape: Shape) -> bool {
    shape.is_int() || shape == Shape::Bool
}
