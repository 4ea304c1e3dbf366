//! Induction variables: which values of a loop are invariant, and which grow by a constant.
//!
//! An [`Affine`] form is computed in 64 bits, and its low bits are the value. So sums, products and
//! truncations of forms are exact, however they wrap. An extension is not. It is given the form of
//! its operand, together with the [`Condition`] that this form stays within the narrow type. For a
//! 32-bit `i` that counts from zero,
//!
//! ```text
//! a + 4 * sext(i + d)    is    a + 4 * sext(d) + 4k    while    sext(d) + k + 2^31 <=u 2^32 - 1
//! ```
//!
//! in iteration `k`. An exit that tests a counter is a condition too, so one question serves for
//! trip counts, bounds checks and wrapping: for how many iterations does a condition hold?

use foldhash::HashSet;
use legato_mir::{Extension, Function, Inst, IntPredicate, Opcode, Reg, Type};

use super::nest::{Exit, Loop, aborts, incoming};
use super::range::{Range, compare, comparison, guards};

/// How many instructions are looked at for one form.
const MAX_VISITS: u32 = 48;
/// How many instructions may lie between a counter and its next value.
const MAX_INCREMENTS: usize = 16;
/// A loop with more phis is not searched for further counters.
const MAX_COUNTERS: usize = 32;

/// A phi of the header that grows by a constant in each iteration.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub phi: Inst,
    pub value: Reg,
    pub start: Reg,
    pub step: i64,
}

impl Counter {
    pub fn all(func: &Function, lp: &Loop) -> Vec<Counter> {
        let as_counter = |phi| {
            let value = func.defs(phi)[0];
            let step = offset_from(func, value, incoming(func, phi, lp.latch))?;
            Some(Counter { phi, value, start: incoming(func, phi, lp.preheader), step })
        };
        func.phis(lp.header).take(MAX_COUNTERS).filter_map(as_counter).collect()
    }
}

/// An invariant integer or pointer, extended to 64 bits and multiplied.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    pub value: Reg,
    pub is_signed: bool,
    pub factor: i64,
}

/// In iteration `k`, counted from zero: the sum of the terms, `constant` and `step * k`.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Affine {
    /// Sorted, and with no factor of zero.
    pub terms: Vec<Term>,
    pub constant: i64,
    pub step: i64,
}

impl Affine {
    pub fn constant(constant: i64) -> Affine {
        Affine { constant, ..Affine::default() }
    }

    pub fn term(value: Reg, is_signed: bool) -> Affine {
        Affine { terms: vec![Term { value, is_signed, factor: 1 }], constant: 0, step: 0 }
    }

    /// `self + factor * other`
    pub fn plus(mut self, factor: i64, other: &Affine) -> Affine {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        self.step = self.step.wrapping_add(other.step.wrapping_mul(factor));
        for term in &other.terms {
            let factor = term.factor.wrapping_mul(factor);
            let is_like = |it: &&mut Term| it.value == term.value && it.is_signed == term.is_signed;
            match self.terms.iter_mut().find(is_like) {
                Some(like) => like.factor = like.factor.wrapping_add(factor),
                None => self.terms.push(Term { factor, ..*term }),
            }
        }
        self.terms.retain(|term| term.factor != 0);
        self.terms.sort_unstable();
        self
    }

    pub fn offset(mut self, constant: i64) -> Affine {
        self.constant = self.constant.wrapping_add(constant);
        self
    }

    pub fn times(&self, factor: i64) -> Affine {
        Affine::default().plus(factor, self)
    }

    /// The range of a number that has the same low bits as the first value.
    fn range(&self, func: &Function, lp: &Loop) -> Range {
        let mut sum = Range::only(self.constant);
        for term in &self.terms {
            let value = Range::on_entry(func, lp, term.value, term.is_signed).wrap(64, true);
            let product = Range::of_operation(Opcode::Mul, 64, value, Range::only(term.factor));
            sum = Range::of_operation(Opcode::Add, 64, sum, product);
        }
        sum
    }

    /// How far `other` lies past this one, if that is the same constant in all iterations.
    pub fn distance_to(&self, other: &Affine) -> Option<i64> {
        let is_parallel = self.step == other.step && self.terms == other.terms;
        is_parallel.then(|| other.constant.wrapping_sub(self.constant))
    }
}

/// A comparison of the low `bits` bits of a form with those of an invariant one.
#[derive(Clone, PartialEq)]
pub(super) struct Condition {
    pub left: Affine,
    pub predicate: IntPredicate,
    pub right: Affine,
    pub bits: u32,
}

impl Condition {
    /// How much `left` grows in an iteration.
    pub fn step(&self) -> i64 {
        sign_extend(self.left.step, self.bits)
    }

    /// Whether `left` moves toward `right`, so that it is expected to end the loop.
    pub fn approaches(&self) -> bool {
        use IntPredicate::*;
        match self.predicate {
            Eq => false,
            Ne => self.step() != 0,
            Ult | Ule | Slt | Sle => self.step() > 0,
            Ugt | Uge | Sgt | Sge => self.step() < 0,
        }
    }

    /// Whether it fails where both sides are equal.
    pub fn is_strict(&self) -> bool {
        !compare(self.predicate, self.bits, 0, 0)
    }

    /// Whether it holds in `iteration`, if that is the same in every run.
    pub fn outcome(&self, iteration: u64) -> Option<bool> {
        let Condition { left, right, .. } = self;
        let value = left.constant.wrapping_add(left.step.wrapping_mul(iteration as i64));
        let is_known = left.terms == right.terms
            && (left.terms.is_empty() || self.predicate.is_equality() || value == right.constant);
        is_known.then(|| compare(self.predicate, self.bits, value, right.constant))
    }

    /// Whether it holds in `iteration` by the ranges that its terms have where `lp` is entered, or by a
    /// guard there. Iteration -1 has the values from which the first steps on.
    pub fn is_implied(&self, func: &Function, lp: &Loop, iteration: i64) -> bool {
        use IntPredicate::*;
        let left = self.left.clone().offset(self.left.step.wrapping_mul(iteration));
        let is_value = |form: &Affine, reg: Reg| {
            let (base, offset) = func.with_constant(reg, Opcode::Add).unwrap_or((reg, 0));
            match form.terms[..] {
                _ if func.ty(reg).bits() != self.bits => false,
                [] => func.constant(reg) == Some(form.constant),
                [Term { value, factor: 1, .. }] => {
                    [(reg, 0), (base, offset)].contains(&(value, form.constant))
                }
                _ => false,
            }
        };
        let is_guard = |(predicate, first, second): (IntPredicate, Reg, Reg)| {
            let (first, second) =
                if predicate == self.predicate { (first, second) } else { (second, first) };
            [predicate, predicate.swapped()].contains(&self.predicate)
                && is_value(&left, first)
                && is_value(&self.right, second)
        };
        if guards(func, lp).any(is_guard) {
            return true;
        }
        let range =
            |form: &Affine| form.range(func, lp).wrap(self.bits, self.predicate.is_signed());
        let [left, right] = [&left, &self.right].map(range);
        match self.predicate {
            Ult | Slt => left.max < right.min,
            Ule | Sle => left.max <= right.min,
            Ugt | Sgt => left.min > right.max,
            Uge | Sge => left.min >= right.max,
            Ne => left.max < right.min || left.min > right.max,
            Eq => false,
        }
    }

    /// A number of iterations, by the last of which it is sure to have failed.
    pub fn max_trip_count(&self) -> Option<u64> {
        if !self.approaches() {
            return None;
        }
        let distance = self.right.constant.wrapping_sub(self.left.constant);
        let distance = distance.wrapping_mul(self.step().signum()) as u64;
        let steps = (distance & u64::MAX >> (64 - self.bits)) / self.step().unsigned_abs();
        let last = [0, steps, steps.wrapping_add(1)].into_iter();
        last.into_iter().find(|&last| self.outcome(last) == Some(false))?.checked_add(1)
    }

    /// Whether it is sure to fail some time.
    pub fn is_finite(&self) -> bool {
        // An odd step comes to every value.
        self.max_trip_count().is_some() || self.step() & 1 == 1 && self.is_strict()
    }
}

fn sign_extend(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

fn is_word(ty: Type) -> bool {
    !ty.is_vector() && !ty.is_float() && ty.bits() <= 64
}

/// Whether `inst` computes one value from its operands alone, and is defined for all of them.
pub(super) fn is_speculatable(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    match func[inst].opcode {
        Udiv | Urem => func.constant(func.uses(inst)[1]).is_some_and(|divisor| divisor != 0),
        Sdiv | Srem => func.constant(func.uses(inst)[1]).is_some_and(|it| it != 0 && it != -1),
        Phi => false,
        opcode => !opcode.has_side_effects() && !opcode.is_load(),
    }
}

pub(super) struct Induction<'a> {
    pub lp: &'a Loop<'a>,
    pub counters: Vec<Counter>,
    /// What the loop defines, but could as well be computed before it.
    invariants: HashSet<Reg>,
    pub has_invariant_loads: bool,
}

impl<'a> Induction<'a> {
    pub fn new(func: &Function, lp: &'a Loop<'a>) -> Self {
        Induction::assuming(func, lp, |_| false)
    }

    /// Takes a load from an invariant address for invariant if `is_stable` accepts it.
    pub fn assuming(
        func: &Function,
        lp: &'a Loop<'a>,
        mut is_stable: impl FnMut(Inst) -> bool,
    ) -> Self {
        let counters = Counter::all(func, lp);
        let invariants = HashSet::default();
        let mut induction = Induction { lp, counters, invariants, has_invariant_loads: false };
        for inst in lp.insts(func) {
            if func.uses(inst).iter().all(|&reg| induction.is_invariant(func, reg))
                && (is_speculatable(func, inst) || func[inst].opcode.is_load() && is_stable(inst))
            {
                induction.invariants.extend(func.defs(inst));
                induction.has_invariant_loads |= func[inst].opcode.is_load();
            }
        }
        induction
    }

    pub fn is_invariant(&self, func: &Function, reg: Reg) -> bool {
        !self.lp.defines(func, reg) || self.invariants.contains(&reg)
    }

    pub fn counter(&self, reg: Reg) -> Option<&Counter> {
        self.counters.iter().find(|counter| counter.value == reg)
    }

    /// The form of `reg` for as long as the conditions hold that are added to `assumptions`.
    pub fn affine(
        &self,
        func: &Function,
        reg: Reg,
        assumptions: &mut Vec<Condition>,
    ) -> Option<Affine> {
        Walk { func, induction: self, assumptions, visits: 0 }.form(reg, true)
    }

    /// The form of `reg`, if it needs no assumption.
    pub fn exact_affine(&self, func: &Function, reg: Reg) -> Option<Affine> {
        let mut assumptions = Vec::new();
        self.affine(func, reg, &mut assumptions).filter(|_| assumptions.is_empty())
    }

    /// The same, but sure to find the form of a counter's next value, however that is computed.
    pub fn last_form(&self, func: &Function, reg: Reg) -> Option<Affine> {
        let is_next = |counter: &&Counter| incoming(func, counter.phi, self.lp.latch) == reg;
        match self.counters.iter().find(is_next) {
            Some(it) => {
                Some(Affine { step: it.step, ..Affine::term(it.start, true).offset(it.step) })
            }
            None => self.exact_affine(func, reg),
        }
    }

    /// What keeps control in the loop at `exit`.
    pub fn condition(
        &self,
        func: &Function,
        exit: Exit,
        assumptions: &mut Vec<Condition>,
    ) -> Option<Condition> {
        if self.is_invariant(func, exit.condition) {
            let predicate = if exit.stays_if { IntPredicate::Ne } else { IntPredicate::Eq };
            let left = Affine::term(exit.condition, false);
            return Some(Condition { left, predicate, right: Affine::default(), bits: 1 });
        }
        let (predicate, left, right) = comparison(func, exit.condition, exit.stays_if)?;
        let bits = func.ty(left).bits();
        let left = self.affine(func, left, assumptions)?;
        let right = self.affine(func, right, assumptions)?;
        match (left.step, right.step) {
            (_, 0) => Some(Condition { left, predicate, right, bits }),
            (0, _) => {
                Some(Condition { left: right, predicate: predicate.swapped(), right: left, bits })
            }
            _ => None,
        }
    }

    /// The same, if it needs no assumption.
    pub fn exact_condition(&self, func: &Function, exit: Exit) -> Option<Condition> {
        let mut assumptions = Vec::new();
        let condition = self.condition(func, exit, &mut assumptions);
        condition.filter(|_| assumptions.is_empty())
    }

    /// Whether every iteration tests a counter that moves toward an invariant limit.
    pub fn is_counted(&self, func: &Function) -> bool {
        let passed = self.lp.blocks.iter().filter(|&&block| self.lp.always_passes(block));
        passed.filter_map(|&block| self.lp.exit(func, block)).any(|exit| {
            let condition = self.condition(func, exit, &mut Vec::new());
            condition.is_some_and(|condition| condition.approaches()) && !aborts(func, exit.outside)
        })
    }
}

/// The constant that is added to `base` to give `reg`, which has the same type.
pub(super) fn offset_from(func: &Function, base: Reg, mut reg: Reg) -> Option<i64> {
    use Opcode::*;
    let ty = Some(func.ty(base)).filter(|&ty| is_word(ty))?;
    let mut offset = 0i64;
    for _ in 0..MAX_INCREMENTS {
        if reg == base {
            return Some(sign_extend(offset, ty.bits()));
        }
        let def = func.def(reg)?;
        let uses = func.uses(def);
        match func[def].opcode {
            Add | PtrAdd => offset = offset.wrapping_add(func.constant(uses[1])?),
            Sub => offset = offset.wrapping_sub(func.constant(uses[1])?),
            Trunc | Sext | Zext if func.ty(uses[0]).bits() >= ty.bits() => {}
            _ => return None,
        }
        reg = uses[0];
    }
    None
}

/// The search for one form. Its depth is bounded by [`MAX_VISITS`].
struct Walk<'a> {
    func: &'a Function,
    induction: &'a Induction<'a>,
    assumptions: &'a mut Vec<Condition>,
    visits: u32,
}

impl Walk<'_> {
    /// Narrow terms may be extended in either way. `is_signed` says which suits the user.
    fn form(&mut self, reg: Reg, is_signed: bool) -> Option<Affine> {
        use Opcode::*;
        let func = self.func;
        self.visits += 1;
        if !is_word(func.ty(reg)) || self.visits > MAX_VISITS {
            return None;
        }
        if let Some(number) = func.constant(reg) {
            return Some(Affine::constant(number));
        }
        if let Some(counter) = self.induction.counter(reg) {
            return Some(Affine { step: counter.step, ..self.form(counter.start, is_signed)? });
        }
        if self.induction.is_invariant(func, reg) {
            if let Some([left, right]) = func.operands_of(reg, Sub)
                && let Some(number) = func.constant(left)
            {
                return Some(Affine::constant(number).plus(-1, &self.form(right, is_signed)?));
            }
            return match func.with_constant(reg, Add).or_else(|| func.with_constant(reg, PtrAdd)) {
                Some((base, offset)) => Some(self.form(base, is_signed)?.offset(offset)),
                None => Some(Affine::term(reg, is_signed || func.ty(reg).bits() == 64)),
            };
        }
        let def = func.def(reg)?;
        match (func[def].opcode, func.uses(def)) {
            (opcode @ (Add | PtrAdd | Sub), &[left, right]) => {
                let factor = if opcode == Sub { -1 } else { 1 };
                Some(self.form(left, is_signed)?.plus(factor, &self.form(right, is_signed)?))
            }
            (Mul, &[left, right]) => Some(self.form(left, is_signed)?.times(func.constant(right)?)),
            (Shl, &[left, right]) => {
                let amount = func.constant(right)?;
                let is_defined = (0..func.ty(reg).bits().into()).contains(&amount);
                Some(self.form(left, is_signed).filter(|_| is_defined)?.times(1 << amount))
            }
            (Xor, &[left, right]) if func.constant(right) == Some(-1) => {
                Some(self.form(left, is_signed)?.times(-1).offset(-1))
            }
            (Trunc | PtrToInt, &[source]) => self.form(source, is_signed),
            (Sext, &[source]) => self.extended(source, func.ty(source).bits(), Extension::Sign),
            (Zext, &[source]) => self.extended(source, func.ty(source).bits(), Extension::Zero),
            (SextInreg, &[source]) => {
                self.extended(source, func[def].imm.int() as u32, Extension::Sign)
            }
            (And, &[source, mask]) if func.constant(mask) == Some(u32::MAX.into()) => {
                self.extended(source, u32::BITS, Extension::Zero)
            }
            _ => None,
        }
    }

    /// The extension of the low `bits` bits of `source`.
    fn extended(&mut self, source: Reg, bits: u32, extension: Extension) -> Option<Affine> {
        let is_signed = extension == Extension::Sign;
        let mut form = self.form(source, is_signed)?;
        let range = Range::full(bits, is_signed);
        let span = (range.max - range.min) as i64;
        form.step = sign_extend(form.step, bits);
        if form.terms.is_empty() {
            form.constant =
                if is_signed { sign_extend(form.constant, bits) } else { form.constant & span };
        }
        let left = form.clone().offset(-range.min as i64);
        let right = Affine::constant(span);
        let fits = Condition { left, predicate: IntPredicate::Ule, right, bits: 64 };
        if !self.assumptions.contains(&fits) {
            self.assumptions.push(fits);
        }
        Some(form)
    }
}
