//! Joins branches that compare one value with constants, one right after the other.
//!
//! A chain such as `if x == 1 ... else if x == 2 ...` becomes a switch, which selection can turn into a
//! jump table or a bit test. Two tests such as `x >= 10 && x <= 19` become `x - 10 <= 9`, without a sign.

use legato_mir::cfg::Cfg;
use legato_mir::{Block, Builder, Function, Inst, IntPredicate, Opcode, Reg};

use crate::Context;
use crate::clean_cfg::clean_cfg;
use crate::combine::low_mask;
use crate::edges::{branch_targets, has_small_phis, phi_value};

/// Fewer cases are as well tested one by one.
const MIN_CASES: usize = 3;
/// A longer chain becomes several switches.
const MAX_CASES: usize = 256;

/// A branch to `yes` if `value predicate constant`, and else to `no`.
#[derive(Clone, Copy)]
struct Test {
    block: Block,
    branch: Inst,
    value: Reg,
    predicate: IntPredicate,
    constant: Reg,
    yes: Block,
    no: Block,
}

impl Test {
    /// An inequality is turned round, so that a chain always goes on at `no`.
    fn of(func: &Function, block: Block) -> Option<Test> {
        let branch =
            func.terminator_if(block, Opcode::BrCond).filter(|&it| func[it].unlikely.is_none())?;
        let comparison = func.def_if(func.uses(branch)[0], Opcode::Icmp)?;
        let [_, value, constant] = func.regs(comparison);
        let ty = func.ty(value);
        let [yes, no] = branch_targets(func, branch);
        if func.constant(constant).is_none()
            || !ty.is_scalar_int()
            || ty.bits() > u64::BITS
            || yes == no
        {
            return None;
        }
        let predicate = func[comparison].imm.int_predicate();
        let test = Test { block, branch, value, predicate, constant, yes, no };
        Some(if predicate == IntPredicate::Ne { test.inverse() } else { test })
    }

    fn inverse(self) -> Test {
        Test { predicate: self.predicate.inverse(), yes: self.no, no: self.yes, ..self }
    }

    /// The test of the same value that is all that `block` does, if only this one leads there.
    fn followed_in(self, func: &Function, cfg: &Cfg, block: Block) -> Option<Test> {
        let next = Test::of(func, block).filter(|next| next.value == self.value)?;
        let flag = func.uses(next.branch)[0];
        let is_part = |inst: Inst| {
            inst == next.branch || func.defs(inst) == [flag] && func.use_count(flag) == 1
        };
        (cfg.predecessors(block) == [self.block] && func.insts(block).all(is_part)).then_some(next)
    }

    /// The least and the greatest value that pass, as numbers of the predicate's sign.
    fn interval(self, func: &Function) -> Option<(i128, i128)> {
        use IntPredicate::*;
        let mask = i128::from(low_mask(func.ty(self.value).bits()));
        let signed = i128::from(func.constant(self.constant)?);
        let (least, bound) =
            if self.predicate.is_signed() { (!(mask / 2), signed) } else { (0, signed & mask) };
        match self.predicate {
            Ult | Slt => Some((least, bound - 1)),
            Ule | Sle => Some((least, bound)),
            Ugt | Sgt => Some((bound + 1, least + mask)),
            Uge | Sge => Some((bound, least + mask)),
            Eq | Ne => None,
        }
    }
}

/// It expects constants in the entry block, where GVN and the combiner put them.
pub fn merge_tests(func: &mut Function, cx: &mut Context) {
    let cfg = cx.analyses.cfg(func);
    let mut has_merged = false;
    for &block in cfg.reverse_postorder() {
        let Some(first) = Test::of(func, block) else { continue };
        let first_made = func.inst_count();
        let merged = match first.predicate {
            IntPredicate::Eq => merge_chain(func, cfg, first),
            _ => {
                merge_bounds(func, cfg, first).or_else(|| merge_bounds(func, cfg, first.inverse()))
            }
        };
        let Some(tests) = merged else { continue };
        cx.steps.replaced(func, first.branch, "merge tests", first_made);
        func.erase(first.branch);
        for test in &tests[1..] {
            // The block is unreachable now, and this keeps it from starting a chain of its own.
            let target = func.blocks_of(test.branch)[0];
            func.blocks_of_mut(test.branch).fill(target);
        }
        has_merged = true;
    }
    if has_merged {
        clean_cfg(func, cx);
    }
}

/// Gives the tests that the new switch stands for.
fn merge_chain(func: &mut Function, cfg: &Cfg, first: Test) -> Option<Vec<Test>> {
    let mut tests = vec![first];
    let mut last = first;
    while let Some(next) = last.followed_in(func, cfg, last.no)
        && next.predicate == IntPredicate::Eq
        && tests.len() < MAX_CASES
        && [first.yes, next.yes, next.no].iter().all(|&target| has_small_phis(func, target))
        && tests.iter().all(|test| func.constant(test.constant) != func.constant(next.constant))
        && tests.iter().all(|test| agree(func, test.yes, test.block, next))
    {
        tests.push(next);
        last = next;
    }
    if tests.len() < MIN_CASES {
        return None;
    }
    let mut uses = vec![first.value];
    let mut targets = vec![last.no];
    inherit_edge(func, first.block, last.block, last.no);
    for test in &tests {
        let number = func.constant(test.constant).expect("a test has a constant");
        let ty = func.ty(first.value);
        uses.push(Builder::before(func, first.branch).constant(ty, number));
        targets.push(test.yes);
        inherit_edge(func, first.block, test.block, test.yes);
    }
    Builder::before(func, first.branch).with_blocks(Opcode::Switch, &[], &uses, &targets);
    Some(tests)
}

/// Merges `first` with a test where it holds, if both go to one block where they fail.
fn merge_bounds(func: &mut Function, cfg: &Cfg, first: Test) -> Option<Vec<Test>> {
    let second = first.followed_in(func, cfg, first.yes)?;
    let second = if second.no == first.no { second } else { second.inverse() };
    if second.no != first.no
        || second.predicate.is_signed() != first.predicate.is_signed()
        || !has_small_phis(func, first.no)
        || !has_small_phis(func, second.yes)
        || !agree(func, first.no, first.block, second)
    {
        return None;
    }
    let (first_min, first_max) = first.interval(func)?;
    let (second_min, second_max) = second.interval(func)?;
    let min = first_min.max(second_min);
    let width = u64::try_from(first_max.min(second_max) - min).ok()?;
    inherit_edge(func, first.block, second.block, second.yes);
    let mut builder = Builder::before(func, first.branch);
    let distance = builder.op_constant(Opcode::Add, first.value, -min as i64);
    let is_within = builder.icmp_constant(IntPredicate::Ule, distance, width as i64);
    builder.br_cond(is_within, second.yes, first.no);
    Some(vec![first, second])
}

/// Whether the phis of `target` get the same from `source` as from `test`, if that leads there too.
fn agree(func: &Function, target: Block, source: Block, test: Test) -> bool {
    let is_same = |phi| phi_value(func, phi, source) == phi_value(func, phi, test.block);
    test.yes != target && test.no != target || func.phis(target).all(is_same)
}

/// Makes the phis of `target` get from `head` what they got from `source`.
fn inherit_edge(func: &mut Function, head: Block, source: Block, target: Block) {
    func.edit_phis(target, |func, phi| {
        if !func.blocks_of(phi).contains(&head) {
            let mut entries: Vec<_> = func.phi_entries(phi).collect();
            entries.push((head, phi_value(func, phi, source)));
            func.set_phi_entries(phi, &entries);
        }
    });
}
