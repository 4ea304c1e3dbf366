//! What is known at one place of a function: a range for each value, and the comparisons between
//! values that hold there. Facts are added on the way down the dominator tree, and undone on the way up.

use arrayvec::ArrayVec;
use legato_mir::semantics::{self, Word};
use legato_mir::{
    Block, Function, Id, IdVec, Inst, IntPredicate, Linkage, Module, Opcode, Reg, Type,
};

use super::range::{Interval, Order, Range};
use crate::combine::tracked_width;
use crate::edges::branch_targets;

/// How many definitions a fact is carried back through.
const MAX_DEPTH: u32 = 4;
/// A switch with more cases says nothing of its value.
const MAX_CASES: usize = 64;

/// `left predicate right`
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Comparison {
    pub left: Reg,
    pub predicate: IntPredicate,
    pub right: Reg,
}

impl Comparison {
    /// The comparison that is true if `flag` has the value `holds`.
    pub fn behind(func: &Function, flag: Reg, holds: bool) -> Option<Comparison> {
        let test = func.def_if(flag, Opcode::Icmp)?;
        let [_, left, right] = func.regs(test);
        let predicate = func[test].imm.int_predicate();
        let predicate = if holds { predicate } else { predicate.inverse() };
        width(func.ty(left)).map(|_| Comparison { left, predicate, right })
    }

    pub fn swapped(self) -> Comparison {
        Comparison { left: self.right, predicate: self.predicate.swapped(), right: self.left }
    }

    pub fn inverse(self) -> Comparison {
        Comparison { predicate: self.predicate.inverse(), ..self }
    }
}

/// The width of `ty`, if its values have ranges.
#[inline]
pub(super) fn width(ty: Type) -> Option<u32> {
    tracked_width(ty).filter(|_| !ty.is_vector())
}

/// The condition of the branch from `source` to `target`, and the value that it has on that edge.
pub(super) fn edge_condition(func: &Function, source: Block, target: Block) -> Option<(Reg, bool)> {
    let branch = func.terminator_if(source, Opcode::BrCond)?;
    let [yes, no] = branch_targets(func, branch);
    (yes != no).then(|| (func.uses(branch)[0], target == yes))
}

/// Whether anything but one comparison could gain from a fact about `reg`.
#[inline]
fn may_be_asked_again(func: &Function, reg: Reg) -> bool {
    use Opcode::*;
    match func.def_opcode(reg) {
        Some(Constant) => false,
        Some(Zext | Sext | Add | Phi) => true,
        _ => func.use_count(reg) > 1,
    }
}

/// For an operation with an overflow flag, the one without, and the order in which it overflows.
pub(super) fn unchecked(opcode: Opcode) -> Option<(Opcode, Order)> {
    use Opcode::*;
    Some(match opcode {
        Uaddo => (Add, Order::Unsigned),
        Saddo => (Add, Order::Signed),
        Usubo => (Sub, Order::Unsigned),
        Ssubo => (Sub, Order::Signed),
        Umulo => (Mul, Order::Unsigned),
        Smulo => (Mul, Order::Signed),
        _ => return None,
    })
}

/// How many facts there were at some time.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    narrowed: usize,
    comparisons: usize,
}

pub(super) struct Facts<'a> {
    module: &'a Module,
    ranges: IdVec<Reg, Option<Range>>,
    /// The ranges that conditions have replaced.
    narrowed: Vec<(Reg, Option<Range>)>,
    /// Each with the index of the one before it that has the same left operand.
    comparisons: Vec<(Comparison, Option<u32>)>,
    latest: IdVec<Reg, Option<u32>>,
    /// Phis, each with the value that it has on the edge that is being tried.
    pub bindings: Vec<(Reg, Reg)>,
}

impl<'a> Facts<'a> {
    pub fn new(func: &Function, module: &'a Module) -> Self {
        Facts {
            module,
            ranges: IdVec::filled(func.reg_count(), None),
            narrowed: Vec::with_capacity(func.block_count()),
            comparisons: Vec::with_capacity(func.block_count()),
            latest: IdVec::filled(func.reg_count(), None),
            bindings: Vec::new(),
        }
    }

    pub fn mark(&self) -> Mark {
        Mark { narrowed: self.narrowed.len(), comparisons: self.comparisons.len() }
    }

    pub fn undo(&mut self, mark: Mark) {
        for (reg, range) in self.narrowed.drain(mark.narrowed..).rev() {
            self.ranges[reg] = range;
        }
        for (comparison, earlier) in self.comparisons.drain(mark.comparisons..).rev() {
            self.latest[comparison.left] = earlier;
        }
    }

    /// `None` if nothing is known.
    #[inline]
    pub fn known(&self, reg: Reg) -> Option<Range> {
        self.ranges.get(reg.index()).copied().flatten()
    }

    /// `reg` must have a [`width`].
    #[inline]
    pub fn range(&self, func: &Function, reg: Reg) -> Range {
        self.known(reg).unwrap_or_else(|| {
            let bits = func.ty(reg).bits();
            func.constant(reg).map_or(Range::full(bits), |it| Range::exactly(it as u64, bits))
        })
    }

    /// The same with what has been learned of the operands of `reg` since it was defined.
    pub fn current_range(&self, func: &Function, reg: Reg) -> Range {
        use Opcode::*;
        let range = self.range(func, reg);
        let is_simple = |&def: &Inst| matches!(func[def].opcode, Zext | Sext | Trunc | Add | Sub);
        let derived = func.def(reg).filter(is_simple).and_then(|def| self.evaluate(func, def));
        derived.and_then(|derived| range.intersection(derived)).unwrap_or(range)
    }

    /// Gives `reg` the range that it has wherever it is defined.
    #[inline]
    pub fn define(&mut self, reg: Reg, range: Range) {
        self.ranges[reg] = Some(range);
    }

    /// Gives `reg` a range until that is undone.
    pub fn suppose(&mut self, reg: Reg, range: Range) {
        if reg.index() < self.ranges.len() {
            self.narrowed.push((reg, self.ranges[reg].replace(range)));
        }
    }

    /// Those that have `left` as their left operand, from the latest back.
    pub fn comparisons_of(&self, left: Reg) -> impl Iterator<Item = Comparison> {
        let entry = |index: Option<u32>| index.map(|index| self.comparisons[index as usize]);
        let latest = self.latest.get(left.index()).copied().flatten();
        std::iter::successors(entry(latest), move |&(_, earlier)| entry(earlier)).map(|it| it.0)
    }

    /// Adds what taking the edge from `source` to `target` shows.
    pub fn assume_edge(&mut self, func: &Function, source: Block, target: Block) {
        if let Some((flag, holds)) = edge_condition(func, source, target) {
            self.narrow(func, flag, Range::exactly(holds.into(), 1), MAX_DEPTH);
        } else if let Some(switch) = func.terminator_if(source, Opcode::Switch)
            && let (&[value, ref cases @ ..], &[default, ref targets @ ..]) =
                (func.uses(switch), func.blocks_of(switch))
            && target != default
            && cases.len() <= MAX_CASES
            && width(func.ty(value)).is_some()
        {
            let taken = cases.iter().zip(targets).filter(|&(_, &other)| other == target);
            let range = taken.map(|(&case, _)| self.range(func, case)).reduce(Range::union);
            self.narrow(func, value, range.expect("a case leads there"), MAX_DEPTH);
        }
    }

    pub fn assume(&mut self, func: &Function, comparison: Comparison, depth: u32) {
        for side in [comparison, comparison.swapped()] {
            let Comparison { left, predicate, right } = side;
            if !may_be_asked_again(func, left) || left.index() >= self.latest.len() {
                continue;
            }
            let earlier = self.latest[left].replace(self.comparisons.len() as u32);
            self.comparisons.push((side, earlier));
            if let Some(range) =
                self.range(func, left).where_true(predicate, self.range(func, right))
            {
                self.narrow(func, left, range, depth);
            }
        }
    }

    /// Says that `reg` lies in `range`, and draws conclusions about the operands of its definition.
    fn narrow(&mut self, func: &Function, reg: Reg, range: Range, depth: u32) {
        use Opcode::*;
        let old = self.range(func, reg);
        let Some(range) = old.intersection(range).filter(|&range| range != old) else { return };
        self.suppose(reg, range);
        let (Some(def), Some(depth)) = (func.def(reg), depth.checked_sub(1)) else { return };
        match (func[def].opcode, func.uses(def), range.constant()) {
            (Icmp, _, Some(holds)) => {
                if let Some(comparison) = Comparison::behind(func, reg, holds != 0) {
                    self.assume(func, comparison, depth);
                }
            }
            (And, &[left, right], Some(-1)) | (Or, &[left, right], Some(0)) => {
                self.narrow(func, left, range, depth);
                self.narrow(func, right, range, depth);
            }
            (Xor, &[operand, mask], Some(value)) if let Some(mask) = func.constant(mask) => {
                self.narrow(
                    func,
                    operand,
                    Range::exactly((value ^ mask) as u64, range.bits),
                    depth,
                );
            }
            (Zext | Sext, &[source], _) => {
                if let Some(range) = range.unary(Trunc, func.ty(source).bits()) {
                    self.narrow(func, source, range, depth);
                }
            }
            (Add, &[operand, step], _) if func.constant(step).is_some() => {
                if let Some(range) = range.binary(Sub, self.range(func, step)) {
                    self.narrow(func, operand, range, depth);
                }
            }
            _ => {}
        }
    }

    /// The range of the first result of `inst`, which is no phi, if anything is known of it.
    #[inline]
    pub fn evaluate(&self, func: &Function, inst: Inst) -> Option<Range> {
        use Opcode::*;
        let bits = width(func.ty(*func.defs(inst).first()?))?;
        let imm = func[inst].imm;
        let not_null = || Range::wrapping(Interval { min: 1, max: u64::MAX.into() }, bits);
        let extended = |order: Order, from| Range::wrapping(order.limits(from), bits);
        match (func[inst].opcode, func.uses(inst)) {
            (Constant, _) => Some(Range::exactly(imm.int() as u64, bits)),
            (Load | Call | Phi | PtrAdd, _) => None,
            (FrameIndex, _) => Some(not_null()),
            (GlobalValue, _) => {
                let symbol = &self.module.symbols[imm.symbol()];
                (symbol.defined && symbol.linkage != Linkage::Weak).then(not_null)
            }
            (ZextLoad, _) => Some(extended(Order::Unsigned, imm.mem().ty.bits())),
            (SextLoad, _) => Some(extended(Order::Signed, imm.mem().ty.bits())),
            (Icmp, _) => {
                let holds =
                    self.decide(func, Comparison::behind(func, func.defs(inst)[0], true)?)?;
                Some(Range::exactly(holds.into(), 1))
            }
            (Select, &[condition, yes, no]) => Some(match self.truth(func, condition, inst) {
                Some(holds) => self.range(func, if holds { yes } else { no }),
                None => self.range(func, yes).union(self.range(func, no)),
            }),
            (opcode, uses @ ([_] | [_, _])) => {
                let is_unknown =
                    |&reg: &Reg| self.known(reg).is_none() && func.constant(reg).is_none();
                if matches!(opcode, Add | Sub | Xor | Trunc | PtrToInt | IntToPtr)
                    && uses.iter().any(is_unknown)
                {
                    return None;
                }
                let mut operands = ArrayVec::<Range, 2>::new();
                for &reg in uses {
                    width(func.ty(reg))?;
                    operands.push(self.range(func, reg));
                }
                let word = |range: &Range| Some(Word::new(range.constant()? as u64, range.bits));
                if let Some(words) = operands.iter().map(word).collect::<Option<ArrayVec<_, 2>>>() {
                    return Some(Range::exactly(semantics::fold(opcode, imm, bits, &words)?, bits));
                }
                match operands[..] {
                    [source] if opcode != SextInreg => source.unary(opcode, bits),
                    [left, right] => {
                        left.binary(unchecked(opcode).map_or(opcode, |it| it.0), right)
                    }
                    _ => Some(extended(Order::Signed, imm.int() as u32)),
                }
            }
            _ => None,
        }
    }

    /// The value that the `i1` has at its `user`.
    pub fn truth(&self, func: &Function, flag: Reg, user: Inst) -> Option<bool> {
        if let Some(value) = self.range(func, flag).constant() {
            return Some(value != 0);
        }
        // Nothing has been learned since a comparison in the same block was evaluated.
        let home = func.def(flag).and_then(|def| func.block_of(def));
        if home == func.block_of(user) {
            return None;
        }
        self.decide(func, Comparison::behind(func, flag, true)?)
    }
}
