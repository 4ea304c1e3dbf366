//! Expressions become values.

use legato::{BinaryOp, Block, Comparison, Type, UnaryOp, Value};
use num_bigint::BigInt;

use super::super::Span;
use super::super::syntax::{Expr, ExprKind, Operator};
use super::super::types::Shape;
use super::Generator;
use super::initializers::repeats;

impl<'a> Generator<'a, '_> {
    /// Only a call can give no value.
    pub(super) fn evaluate(&mut self, expr: &'a Expr<'a>) -> Option<Value> {
        let ExprKind::Call(name, arguments) = &expr.kind else { return Some(self.value(expr)) };
        let values: Vec<Value> = arguments.iter().map(|argument| self.value(argument)).collect();
        self.locate(expr.span);
        if self.context.checked.functions.contains_key(name.text) {
            if self.context.external.contains(name.text) {
                let result = self.lower(expr.ty.get());
                if let Some(value) = self.math(name.text, &values, result) {
                    return Some(value);
                }
            }
            let signature = self.context.signature(self.f.module(), name.text);
            return self.context.call(&mut self.f, name.text, &signature, &values);
        }
        Some(match (name.text, &values[..]) {
            ("min", &[first, second]) => self.f.binary(BinaryOp::Min, first, second),
            ("max", &[first, second]) => self.f.binary(BinaryOp::Max, first, second),
            ("select", &[condition, yes, no]) => self.f.select(condition, yes, no),
            ("sum", &[vector]) => self.f.reduce(BinaryOp::Add, vector),
            ("any", &[vector]) => self.f.reduce(BinaryOp::Or, vector),
            ("all", &[vector]) => self.f.reduce(BinaryOp::And, vector),
            _ => {
                self.print(arguments, &values);
                return None;
            }
        })
    }

    pub(super) fn value(&mut self, expr: &'a Expr<'a>) -> Value {
        let ty = self.lower(expr.ty.get());
        match &expr.kind {
            ExprKind::Int(value) => self.integer(ty, value),
            ExprKind::Float(value) => self.f.float(ty, *value),
            ExprKind::Bool(value) => self.f.int(ty, (*value).into()),
            ExprKind::String(bytes) => self.f.string(bytes),
            ExprKind::Null => self.f.int(ty, 0),
            ExprKind::Variable(name) => {
                let address = self.address_of(name);
                self.f.load(ty, address)
            }
            ExprKind::Negate(operand) => self.unary(UnaryOp::Neg, operand),
            ExprKind::Not(operand) => self.unary(UnaryOp::Not, operand),
            ExprKind::AddressOf(place) => self.place(place).address,
            ExprKind::Binary(op, ..) if op.is_short_circuit() => self.truth(expr),
            ExprKind::Binary(..) => self.chain(expr),
            ExprKind::Cast(operand, _) => self.cast(operand, self.shape(expr), ty),
            ExprKind::SizeOf(_, named) => {
                let named = self.lower(named.get());
                let size = self.f.module().size_of(named);
                self.f.int(ty, size.into())
            }
            ExprKind::Call(..) => self.evaluate(expr).expect("the checker has seen a value"),
            ExprKind::Array(elements) => {
                let elements: Vec<Value> =
                    elements.iter().map(|element| self.value(element)).collect();
                self.f.compose(ty, &elements)
            }
            ExprKind::Struct(name, fields) if !repeats(expr) => {
                let mut values: Vec<_> =
                    fields.iter().map(|(field, value)| (field.text, self.value(value))).collect();
                values.sort_by_cached_key(|(field, _)| self.field_index(name.text, field));
                self.f.compose(ty, &values.iter().map(|&(_, value)| value).collect::<Vec<_>>())
            }
            ExprKind::Dereference(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Repeat(..)
            | ExprKind::Struct(..) => {
                let place = self.place(expr);
                self.read(place)
            }
        }
    }

    /// Arithmetic and comparisons.
    fn chain(&mut self, expr: &'a Expr<'a>) -> Value {
        let (first, links) = expr.chain(|op| !op.is_short_circuit());
        let mut left = self.value(first);
        for link in links {
            let right = self.value(link.right);
            left = match link.op {
                Operator::Arithmetic(op) => {
                    self.arithmetic(op, left, right, link.right, link.whole.span)
                }
                Operator::Compare(how) => self.f.compare(how, left, right),
                Operator::LogicalAnd | Operator::LogicalOr => unreachable!("the chain ends there"),
            };
        }
        left
    }

    fn integer(&mut self, ty: Type, value: &BigInt) -> Value {
        if let Ok(small) = value.try_into() {
            return self.f.int(ty, small);
        }
        let magnitude = self.f.bits(ty, &value.magnitude().to_bytes_le());
        if *value < BigInt::ZERO { self.f.unary(UnaryOp::Neg, magnitude) } else { magnitude }
    }

    fn unary(&mut self, op: UnaryOp, operand: &'a Expr<'a>) -> Value {
        let value = self.value(operand);
        self.f.unary(op, value)
    }

    /// Branches on a condition. `&&` and `||` need no value for that.
    pub(super) fn branch(&mut self, condition: &'a Expr<'a>, mut yes: Block, mut no: Block) {
        let (first, links) = condition.chain(Operator::is_short_circuit);
        // Each right side, with its own block and its two ways out. The last comes first.
        let mut pending = Vec::new();
        for link in links.iter().rev() {
            let undecided = self.f.block();
            pending.push((undecided, link.right, yes, no));
            match link.op {
                Operator::LogicalOr => no = undecided,
                _ => yes = undecided,
            }
        }
        let value = self.value(first);
        self.f.branch(value, yes, no);
        for (undecided, right, yes, no) in pending.into_iter().rev() {
            self.f.enter(undecided);
            self.branch(right, yes, no);
        }
    }

    /// The value of `&&` or `||`.
    fn truth(&mut self, condition: &'a Expr<'a>) -> Value {
        let yes = self.f.block();
        let no = self.f.block();
        let done = self.f.block();
        let result = self.f.variable("", Type::BOOL);
        self.branch(condition, yes, no);
        for (block, value) in [(yes, 1), (no, 0)] {
            self.f.enter(block);
            let value = self.f.int(Type::BOOL, value);
            self.f.set(result, value);
            self.f.jump(done);
        }
        self.f.enter(done);
        self.f.get(result)
    }

    fn cast(&mut self, operand: &'a Expr<'a>, to: Shape, ty: Type) -> Value {
        let value = self.value(operand);
        let members: Vec<Value> = match (self.shape(operand), to) {
            (Shape::Array(_, length), Shape::Vector(..)) => {
                (0..length as usize).map(|index| self.f.member(value, index)).collect()
            }
            (Shape::Vector(_, lanes), Shape::Array(..)) => {
                let indices: Vec<Value> =
                    (0..lanes).map(|index| self.f.int(Type::U32, index.into())).collect();
                indices.into_iter().map(|index| self.f.lane(value, index)).collect()
            }
            (from, Shape::Vector(_, lanes)) if !matches!(from, Shape::Vector(..)) => {
                return self.f.splat(value, lanes);
            }
            _ => return self.f.convert(value, ty),
        };
        self.f.compose(ty, &members)
    }

    /// `right` is the value of `operand`.
    pub(super) fn arithmetic(
        &mut self,
        op: BinaryOp,
        left: Value,
        mut right: Value,
        operand: &Expr,
        span: Span,
    ) -> Value {
        let ty = left.ty();
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            return self.shift(op, left, right);
        }
        if let (Some(lanes), None) = (ty.lanes(), right.ty().lanes()) {
            right = self.f.splat(right, lanes);
        }
        let is_safe = matches!(&operand.kind, ExprKind::Int(divisor) if *divisor > BigInt::ZERO);
        if matches!(op, BinaryOp::Div | BinaryOp::Rem)
            && !is_safe
            && self.context.checked.types.lane(operand.ty.get()).is_int()
        {
            return self.divide(op, left, right, span);
        }
        self.f.binary(op, left, right)
    }

    /// The amount counts modulo the width.
    fn shift(&mut self, op: BinaryOp, value: Value, amount: Value) -> Value {
        let bits = value.ty().lane_bits();
        let unsigned = Type::uint(amount.ty().lane_bits().max(bits));
        let unsigned = amount.ty().lanes().map_or(unsigned, |lanes| unsigned.vector(lanes));
        let (reduction, operand) =
            if bits.is_power_of_two() { (BinaryOp::And, bits - 1) } else { (BinaryOp::Rem, bits) };
        let amount = self.f.convert(amount, unsigned);
        let operand = self.f.int(unsigned, operand.into());
        let mut amount = self.f.binary(reduction, amount, operand);
        if let (Some(lanes), None) = (value.ty().lanes(), unsigned.lanes()) {
            let lane = self.f.convert(amount, Type::uint(bits));
            amount = self.f.splat(lane, lanes);
        }
        self.f.binary(op, value, amount)
    }

    /// Stops at a zero divisor, and lets the most negative number divided by -1 wrap.
    fn divide(&mut self, op: BinaryOp, dividend: Value, divisor: Value, span: Span) -> Value {
        let ty = divisor.ty();
        let [zero, one, minus_one] = [0, 1, -1].map(|number| self.f.int(ty, number));
        let is_zero = self.f.compare(Comparison::Eq, divisor, zero);
        let is_zero =
            if ty.lanes().is_some() { self.f.reduce(BinaryOp::Or, is_zero) } else { is_zero };
        self.stop_if(is_zero, span, "division by zero");
        if !ty.is_signed() {
            return self.f.binary(op, dividend, divisor);
        }
        let negates = self.f.compare(Comparison::Eq, divisor, minus_one);
        let safe_dividend = self.f.select(negates, zero, dividend);
        let safe_divisor = self.f.select(negates, one, divisor);
        let result = self.f.binary(op, safe_dividend, safe_divisor);
        let special = if op == BinaryOp::Div { self.f.unary(UnaryOp::Neg, dividend) } else { zero };
        self.f.select(negates, special, result)
    }
}
