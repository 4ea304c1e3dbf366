//! Makes the instructions that compute invariants, forms and counts ahead of a loop.

use legato_mir::{Builder, Extension, Inst, IntPredicate, Opcode, Reg, Type};

use super::copy::Copier;
use super::induction::{Affine, Condition, Term};
use super::nest::Loop;
use super::range::Range;

/// Each place where it builds must be dominated by the earlier ones.
pub(super) struct Expander<'a> {
    lp: &'a Loop<'a>,
    copies: Copier,
}

impl<'a> Expander<'a> {
    pub fn new(lp: &'a Loop<'a>) -> Self {
        Expander { lp, copies: Copier::default() }
    }

    /// An invariant value. As much of its computation as stands in the loop is copied.
    pub fn invariant(&mut self, builder: &mut Builder, reg: Reg) -> Reg {
        let func = &mut *builder.func;
        let mut pending = vec![reg];
        while let Some(&next) = pending.last() {
            let is_missing = |&reg: &Reg| self.lp.defines(func, reg) && !self.copies.has(reg);
            if !is_missing(&next) {
                pending.pop();
                continue;
            }
            let def: Inst = func.def(next).expect("the loop defines it");
            match func.uses(def).iter().copied().find(is_missing) {
                Some(operand) => pending.push(operand),
                None => _ = self.copies.copy_inst(func, def, builder.cursor),
            }
        }
        self.copies.value(reg)
    }

    /// The value of `form` in the first iteration, as an integer or a pointer of type `ty`.
    pub fn first(&mut self, builder: &mut Builder, form: &Affine, ty: Type) -> Reg {
        if ty.is_pointer() {
            return self.pointer(builder, form);
        }
        let mut sum = None;
        // A sum that starts with a positive term needs no negation.
        let (added, subtracted): (Vec<&Term>, _) = form.terms.iter().partition(|it| it.factor > 0);
        for term in added.into_iter().chain(subtracted) {
            let mut value = self.invariant(builder, term.value);
            if builder.ty(value).is_pointer() {
                value = builder.cast(Opcode::PtrToInt, Type::I64, value);
            }
            let extension = if term.is_signed { Extension::Sign } else { Extension::Zero };
            value = builder.extend_or_truncate(value, ty, extension);
            sum = Some(match sum {
                Some(sum) if term.factor < 0 => {
                    let product = multiply(builder, value, term.factor.wrapping_neg());
                    builder.sub(sum, product)
                }
                Some(sum) => {
                    let product = multiply(builder, value, term.factor);
                    builder.add(sum, product)
                }
                None => multiply(builder, value, term.factor),
            });
        }
        match sum {
            Some(sum) if form.constant == 0 => sum,
            Some(sum) => builder.op_constant(Opcode::Add, sum, form.constant),
            None => builder.constant(ty, form.constant),
        }
    }

    fn pointer(&mut self, builder: &mut Builder, form: &Affine) -> Reg {
        let is_base = |term: &Term| term.factor == 1 && builder.ty(term.value).is_pointer();
        let Some(index) = form.terms.iter().position(is_base) else {
            let address = self.first(builder, form, Type::I64);
            return builder.cast(Opcode::IntToPtr, Type::P0, address);
        };
        let mut rest = Affine { constant: 0, ..form.clone() };
        let mut base = self.invariant(builder, rest.terms.remove(index).value);
        if !rest.terms.is_empty() {
            let offset = self.first(builder, &rest, Type::I64);
            base = builder.ptr_add(base, offset);
        }
        builder.offset(base, form.constant)
    }

    /// The value of `form` in the iteration whose number is the `i64` in `iteration`.
    pub fn at(&mut self, builder: &mut Builder, form: &Affine, iteration: Reg, ty: Type) -> Reg {
        let form = form.clone().plus(form.step, &Affine::term(iteration, true));
        self.first(builder, &form, ty)
    }

    /// Whether `condition` holds in the first iteration.
    pub fn holds(&mut self, builder: &mut Builder, condition: &Condition) -> Reg {
        let ty = Type::int(condition.bits);
        let left = self.first(builder, &condition.left, ty);
        let right = self.first(builder, &condition.right, ty);
        builder.icmp(condition.predicate, left, right)
    }

    /// If `condition` varies and holds in the first iteration: for how many in a row it is sure to
    /// hold, plus `extra`, as an `i64`. A count that is too great for the type wraps to a lesser one.
    pub fn count(&mut self, builder: &mut Builder, condition: &Condition, extra: i64) -> Reg {
        debug_assert!(condition.predicate != IntPredicate::Eq);
        let step = condition.step();
        let range = Range::full(condition.bits, condition.predicate.is_signed());
        // The last value that passes. One that moves away from its limit passes until it wraps.
        let last = match condition.right.clone() {
            _ if !condition.approaches() => {
                Affine::constant(if step > 0 { range.max } else { range.min } as i64)
            }
            limit if condition.is_strict() => limit.offset(-step.signum()),
            limit => limit,
        };
        let distance = last.plus(-1, &condition.left).times(step.signum());
        let ty = Type::int(condition.bits);
        if step.unsigned_abs() == 1 {
            let count = self.first(builder, &distance.offset(1 + extra), ty);
            return builder.extend_or_truncate(count, Type::I64, Extension::Zero);
        }
        let distance = self.first(builder, &distance, ty);
        let distance = builder.extend_or_truncate(distance, Type::I64, Extension::Zero);
        let steps = builder.op_constant(Opcode::Udiv, distance, step.wrapping_abs());
        builder.op_constant(Opcode::Add, steps, 1 + extra)
    }
}

pub(super) fn multiply(builder: &mut Builder, value: Reg, factor: i64) -> Reg {
    match factor {
        1 => value,
        -1 => builder.neg(value),
        _ => builder.op_constant(Opcode::Mul, value, factor),
    }
}
