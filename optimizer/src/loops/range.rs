//! Bounds on an integer, from the few instructions that lead to it.

use legato_mir::semantics::{self, Word};
use legato_mir::{Block, Function, Imm, IntPredicate, Opcode, Reg};

use super::nest::Loop;
use crate::edges::branch_targets;

/// How many definitions are looked through.
const MAX_DEPTH: u32 = 4;
/// How many dominators of a loop are searched for its guards.
const MAX_GUARDS: usize = 8;

/// The numbers from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    pub min: i128,
    pub max: i128,
}

impl Range {
    pub fn only(number: i64) -> Range {
        Range { min: number.into(), max: number.into() }
    }

    /// All that an integer of at most 64 bits can be.
    pub fn full(bits: u32, is_signed: bool) -> Range {
        let min = if is_signed { -(1 << (bits - 1)) } else { 0 };
        Range { min, max: min + ((1 << bits) - 1) }
    }

    pub fn fits(self, bits: u32, is_signed: bool) -> bool {
        self.union(Range::full(bits, is_signed)) == Range::full(bits, is_signed)
    }

    /// What the low `bits` bits of these numbers can be.
    pub fn wrap(self, bits: u32, is_signed: bool) -> Range {
        if self.fits(bits, is_signed) { self } else { Range::full(bits, is_signed) }
    }

    pub fn union(self, other: Range) -> Range {
        Range { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn plus(self, number: i128) -> Range {
        Range { min: self.min + number, max: self.max + number }
    }

    /// The result of an operation on `bits` bits. All three ranges are signed.
    pub fn of_operation(opcode: Opcode, bits: u32, left: Range, right: Range) -> Range {
        use Opcode::*;
        let is_amount = right.min == right.max && (0..bits.into()).contains(&right.min);
        let is_divisor = right.min == right.max && right.min > 0;
        let both = left.union(right);
        let (min, max) = match opcode {
            Add => (left.min + right.min, left.max + right.max),
            Sub => (left.min - right.max, left.max - right.min),
            Mul => {
                let ends = [left.min, left.max].map(|end| [end * right.min, end * right.max]);
                let ends = ends.as_flattened();
                ends.iter().fold((ends[0], ends[0]), |(min, max), &it| (min.min(it), max.max(it)))
            }
            Shl if is_amount => (left.min << right.min, left.max << right.min),
            Lshr if is_amount => {
                let left = left.wrap(bits, false);
                (left.min >> right.min, left.max >> right.min)
            }
            Ashr if is_amount => (left.min >> right.min, left.max >> right.min),
            Sdiv | Udiv if is_divisor && (opcode == Sdiv || left.min >= 0) => {
                (left.min / right.min, left.max / right.min)
            }
            Srem if is_divisor && left.min < 0 => (1 - right.min, right.min - 1),
            Srem | Urem if is_divisor => (0, right.min - 1),
            And if both.min >= 0 => (0, left.max.min(right.max)),
            And if left.min >= 0 => (0, left.max),
            And if right.min >= 0 => (0, right.max),
            Or | Xor if both.min >= 0 => {
                (0, (both.max as u128 + 1).next_power_of_two() as i128 - 1)
            }
            Smin | Umin if opcode == Smin || both.min >= 0 => (both.min, left.max.min(right.max)),
            Smax | Umax if opcode == Smax || both.min >= 0 => (left.min.max(right.min), both.max),
            Umin if right.min >= 0 => (0, right.max),
            Umin | Umax => (both.min, both.max),
            _ => return Range::full(bits, true),
        };
        Range { min, max }.wrap(bits, true)
    }

    /// The signed range of `reg`, which has at most 64 bits.
    pub fn of(func: &Function, reg: Reg) -> Range {
        Range::within_depth(func, reg, MAX_DEPTH)
    }

    fn within_depth(func: &Function, reg: Reg, depth: u32) -> Range {
        let bits = func.ty(reg).bits();
        let full = Range::full(bits, true);
        if let Some(number) = func.constant(reg) {
            return Range::only(number);
        }
        let Some(def) = func.def(reg).filter(|_| depth > 0) else { return full };
        let is_word = |&reg: &Reg| func.ty(reg).is_scalar_int() && func.ty(reg).bits() <= 64;
        let of = |reg| Range::within_depth(func, reg, depth - 1);
        match (func[def].opcode, func.uses(def)) {
            (Opcode::ZextLoad, _) => Range::full(func[def].imm.mem().ty.bits(), false),
            (Opcode::SextLoad, _) => Range::full(func[def].imm.mem().ty.bits(), true),
            (_, uses) if !uses.iter().all(is_word) => full,
            (Opcode::Zext, &[source]) => of(source).wrap(func.ty(source).bits(), false),
            (Opcode::Sext | Opcode::Trunc, &[source]) => of(source).wrap(bits, true),
            (Opcode::Select, &[_, yes, no]) => of(yes).union(of(no)),
            (opcode, &[left, right]) => Range::of_operation(opcode, bits, of(left), of(right)),
            _ => full,
        }
    }

    /// The range of `reg` where `lp` is entered, given the branches that lead there.
    pub fn on_entry(func: &Function, lp: &Loop, reg: Reg, is_signed: bool) -> Range {
        use IntPredicate::*;
        let bits = func.ty(reg).bits();
        let mut signed = Range::of(func, reg);
        let mut unsigned = signed.wrap(bits, false);
        for (predicate, left, right) in guards(func, lp) {
            let (predicate, other) = match reg {
                _ if reg == left => (predicate, right),
                _ if reg == right => (predicate.swapped(), left),
                _ => continue,
            };
            let other = Range::of(func, other).wrap(bits, predicate.is_signed());
            let range = if predicate.is_signed() { &mut signed } else { &mut unsigned };
            match predicate {
                Slt | Ult => range.max = range.max.min(other.max - 1),
                Sle | Ule => range.max = range.max.min(other.max),
                Sgt | Ugt => range.min = range.min.max(other.min + 1),
                Sge | Uge => range.min = range.min.max(other.min),
                Ne if other == Range::only(0) => range.min = range.min.max(1),
                Eq | Ne => {}
            }
        }
        let (wanted, other) = if is_signed { (signed, unsigned) } else { (unsigned, signed) };
        let other = other.wrap(bits, is_signed);
        Range { min: wanted.min.max(other.min), max: wanted.max.min(other.max) }
    }
}

/// The comparison that holds when `condition` has the value `outcome`.
pub(super) fn comparison(
    func: &Function,
    condition: Reg,
    outcome: bool,
) -> Option<(IntPredicate, Reg, Reg)> {
    let test = func.def_if(condition, Opcode::Icmp)?;
    let [_, left, right] = func.regs(test);
    let predicate = func[test].imm.int_predicate();
    Some((if outcome { predicate } else { predicate.inverse() }, left, right))
}

/// Comparisons that hold whenever `lp` is entered.
pub(super) fn guards(func: &Function, lp: &Loop) -> impl Iterator<Item = (IntPredicate, Reg, Reg)> {
    let above = |&block: &Block| lp.profile.dominators.immediate(block);
    let dominators = std::iter::successors(Some(lp.preheader), above).take(MAX_GUARDS);
    dominators.filter_map(|block| {
        let &[source] = lp.profile.cfg.predecessors(block) else { return None };
        let branch = func.terminator_if(source, Opcode::BrCond)?;
        let [yes, no] = branch_targets(func, branch);
        comparison(func, func.uses(branch)[0], yes == block).filter(|_| yes != no)
    })
}

/// Whether `predicate` holds for the low `bits` bits of two numbers.
pub(super) fn compare(predicate: IntPredicate, bits: u32, left: i64, right: i64) -> bool {
    let operands = [left, right].map(|number| Word::new(number as u64, bits));
    let predicate = Imm::IntPredicate(predicate);
    semantics::fold(Opcode::Icmp, predicate, 1, &operands) == Some(1)
}

/// The value of `condition`, if it compares two constants.
pub(super) fn constant_outcome(func: &Function, condition: Reg) -> Option<bool> {
    let (predicate, left, right) = comparison(func, condition, true)?;
    let bits = func.ty(left).bits().min(Word::MAX_WIDTH);
    Some(compare(predicate, bits, func.constant(left)?, func.constant(right)?))
}
