//! One random operation, with its operands and results kept clear of all that is arbitrary.

use legato_mir::Opcode::{self, *};
use legato_mir::opcode::{Immediate, Relation};
use legato_mir::{FloatPredicate, IntPredicate, Reg, Type};

use super::Generator;
use crate::single;

/// Real programs are mostly these, so they get half of the draws.
const FREQUENT: [Opcode; 16] =
    [Add, Sub, Mul, And, Or, Xor, Shl, Lshr, Ashr, Sext, Zext, Trunc, Icmp, Select, Udiv, Srem];

impl Generator<'_> {
    pub(super) fn operation(&mut self) {
        let (opcode, types) = loop {
            if let Some(proposal) = self.propose() {
                break proposal;
            }
        };
        let [_, uses] = single::operand_types(opcode, types);
        let uses = uses.iter().map(|&(_, ty)| self.value(ty)).collect();
        let results = self.apply(opcode, types, uses);
        self.values.extend(results);
    }

    /// Builds `opcode` on `uses`. The results are a function of those and of the generator's random
    /// numbers.
    pub(super) fn apply(
        &mut self,
        opcode: Opcode,
        types: [Type; 2],
        mut uses: Vec<Reg>,
    ) -> Vec<Reg> {
        let [defs, _] = single::operand_types(opcode, types);
        self.restrict(opcode, &mut uses);
        let mut imm = single::immediate(self.rng, &mut self.draft, opcode, types);
        if opcode == ShuffleVector {
            let lanes = (0..types[0].lanes()).map(|_| self.rng.i32(0..2 * types[1].lanes() as i32));
            imm = self.draft.func.add_mask(lanes);
        }
        let defs: Vec<Reg> = defs.iter().map(|&(_, ty)| self.draft.func.add_reg(ty)).collect();
        self.builder().inst(opcode, &defs, &uses, imm);
        defs.into_iter().map(|result| self.determined(opcode, result, &uses)).collect()
    }

    /// Draws an opcode and its types. Gives nothing if they do not fit together, or if the result
    /// would not be determined.
    pub(super) fn propose(&mut self) -> Option<(Opcode, [Type; 2])> {
        let all: Vec<Opcode> = single::opcodes().collect();
        let opcode =
            *self.rng.choice(if self.rng.clone().bool() { &FREQUENT[..] } else { &all }).unwrap();
        let form = opcode.form();
        let known = self.any_type();
        let partners: Vec<Type> =
            single::partners(opcode, known).filter(|ty| ty.bits() <= self.most_bits).collect();
        let other = match self.any_type() {
            other if partners.contains(&other) => other,
            _ if self.rng.bool() && partners.contains(&known) => known,
            _ => *self.rng.choice(&partners)?,
        };
        let types = if self.rng.bool() { [known, other] } else { [other, known] };
        let makes_from_bits =
            matches!(form.relation, Relation::SameSize | Relation::Within) || opcode == Reinterpret;
        let is_unfit = matches!(opcode, ImplicitDef | Phi)
            || form.immediate == Immediate::Mem
            || makes_from_bits && types[0].element() == Type::F80
            || opcode == Reinterpret && types[0].bits() > types[1].bits()
            || matches!(opcode, Sdiv | Srem) && known.element_bits() == 1;
        if is_unfit {
            return None;
        }
        // The verifier says whether the opcode takes these types.
        single::kernel(self.rng, opcode, types)?;
        Some((opcode, types))
    }

    /// Replaces those of `uses` for which `opcode` could be undefined, or could show a NaN's bits.
    fn restrict(&mut self, opcode: Opcode, uses: &mut [Reg]) {
        match opcode {
            Shl | Lshr | Ashr | SshlSat | UshlSat => {
                uses[1] = self.below(uses[1], self.ty(uses[0]).element_bits())
            }
            ExtractLane | InsertLane => {
                uses[uses.len() - 1] = self.below(uses[uses.len() - 1], self.ty(uses[0]).lanes());
            }
            Sdiv | Udiv | Srem | Urem => uses[1] = self.divisor(uses[1]),
            CtlzZeroUndef | CttzZeroUndef => {
                let bit = 1 << self.rng.u32(..self.ty(uses[0]).element_bits().min(63));
                uses[0] = self.builder().op_constant(Or, uses[0], bit);
            }
            Bitcast | Reinterpret | Extract | Insert | IsFpclass | Fcopysign | Fminnum
            | Fmaxnum | ReduceFmin | ReduceFmax => {
                for value in uses.iter_mut() {
                    *value = self.without_nan(*value);
                }
            }
            _ => {}
        }
    }

    /// The constant in every lane of `value`, if there is one.
    fn known(&self, value: Reg) -> Option<i64> {
        self.draft.func.constant(self.draft.func.splat(value)?)
    }

    /// `value` modulo `limit`.
    fn below(&mut self, value: Reg, limit: u32) -> Reg {
        let ty = self.ty(value);
        if ty.element_bits() <= limit.ilog2() {
            value
        } else if let Some(known) = self.known(value) {
            self.builder().constant(ty, known.rem_euclid(limit.into()))
        } else if limit.is_power_of_two() {
            self.builder().op_constant(And, value, (limit - 1).into())
        } else {
            self.builder().op_constant(Urem, value, limit.into())
        }
    }

    /// `value`, with one in place of zero and of minus one.
    fn divisor(&mut self, value: Reg) -> Reg {
        if self.known(value).is_some_and(|known| known != 0 && known != -1) {
            return value;
        }
        let ty = self.ty(value);
        let mut builder = self.builder();
        let one = builder.constant(ty, 1);
        let next = builder.add(value, one);
        let is_unfit = builder.icmp(IntPredicate::Ule, next, one);
        builder.select(is_unfit, one, value)
    }

    /// `result` without the bits that `opcode` leaves arbitrary.
    fn determined(&mut self, opcode: Opcode, result: Reg, uses: &[Reg]) -> Reg {
        let ty = self.ty(result);
        let from = uses.first().map_or(ty, |&source| self.ty(source));
        let mut builder = self.builder();
        match opcode {
            Anyext => {
                builder.op_constant(Shl, result, (ty.element_bits() - from.element_bits()).into())
            }
            // Either zero may win, and adding +0 makes both that.
            Fminnum | Fmaxnum | ReduceFmin | ReduceFmax => builder.op_constant(Fadd, result, 0),
            Fptosi | Fptoui => {
                let digits = (ty.element_bits() - 1).min(62);
                let limit = builder.constant(ty.with_int(64), 1 << digits);
                let limit = builder.cast(Sitofp, from, limit);
                let least = if opcode == Fptosi {
                    builder.op(Fneg, &[limit])
                } else {
                    builder.constant(from, 0)
                };
                let is_above_least = builder.fcmp(FloatPredicate::Olt, least, uses[0]);
                let is_below_limit = builder.fcmp(FloatPredicate::Olt, uses[0], limit);
                let fits = builder.and(is_above_least, is_below_limit);
                let zero = builder.constant(ty, 0);
                builder.select(fits, result, zero)
            }
            _ => result,
        }
    }
}
