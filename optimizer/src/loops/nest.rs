//! A loop in canonical form, and the driver that hands such loops to a pass.

use legato_mir::cfg::{Analyses, Profile, remove_unreachable_blocks};
use legato_mir::{Block, Builder, Function, Id, IdVec, Inst, Opcode, Reg, Type};

use super::canonical;
use crate::edges::branch_targets;
use crate::ssa::Region;
use crate::{Context, Steps, simplify_cfg};

/// Only so many levels of a nest are changed, counted from the inside. That keeps the work linear.
const MAX_LEVELS: u32 = 5;
const MAX_LEVELS_IF_LARGE: u32 = 2;
/// A frequency that only an unlikely branch, or a way to an abort, falls below.
const COLD: f32 = 1.0 / 2048.0;

/// For each block, the header of the loop that holds it, among the loops of one height.
pub(super) type Owners = IdVec<Block, Option<Block>>;

pub(super) struct Loop<'a> {
    pub header: Block,
    /// The only block that enters the loop. It leads nowhere else.
    pub preheader: Block,
    /// The only block that goes back to the header.
    pub latch: Block,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<Block>,
    /// Whether only phis on its exit edges read its values outside it.
    pub is_closed: bool,
    /// Describes the function as it was before any loop of this height was changed.
    pub profile: &'a Profile,
    pub owners: &'a Owners,
}

/// A `G_BRCOND` that may leave its loop.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub branch: Inst,
    pub condition: Reg,
    /// The value of the condition that keeps control in the loop.
    pub stays_if: bool,
    pub inside: Block,
    pub outside: Block,
}

impl Loop<'_> {
    pub fn contains(&self, block: Block) -> bool {
        self.owners.get(block.index()) == Some(&Some(self.header))
    }

    pub fn defines(&self, func: &Function, reg: Reg) -> bool {
        let home = func.def(reg).and_then(|def| func.block_of(def));
        home.is_some_and(|block| self.contains(block))
    }

    pub fn insts(&self, func: &Function) -> impl Iterator<Item = Inst> {
        self.blocks.iter().flat_map(|&block| func.insts(block))
    }

    /// About how many machine instructions the loop has.
    pub fn size(&self, func: &Function) -> usize {
        self.insts(func).map(|inst| size_of(func, inst)).sum()
    }

    pub fn has_calls(&self, func: &Function) -> bool {
        self.insts(func).any(|inst| matches!(func[inst].opcode, Opcode::Call | Opcode::Invoke))
    }

    /// Whether it lies on a path that is hardly ever taken, and so is not worth more code.
    pub fn is_cold(&self) -> bool {
        self.profile.frequency(self.preheader) < COLD
    }

    /// Whether every iteration that goes round passes `block`.
    pub fn always_passes(&self, block: Block) -> bool {
        self.profile.dominators.dominates(block, self.latch)
    }

    pub fn may_leave_from(&self, func: &Function, block: Block) -> bool {
        func.successors(block).iter().any(|&next| !self.contains(next))
    }

    pub fn exit(&self, func: &Function, block: Block) -> Option<Exit> {
        let branch = func.terminator_if(block, Opcode::BrCond)?;
        let [yes, no] = branch_targets(func, branch);
        let stays_if = self.contains(yes);
        if stays_if == self.contains(no) {
            return None;
        }
        let (inside, outside) = if stays_if { (yes, no) } else { (no, yes) };
        Some(Exit { branch, condition: func.uses(branch)[0], stays_if, inside, outside })
    }

    /// The distinct blocks outside the loop that it may go to.
    pub fn exit_blocks(&self, func: &Function) -> Vec<Block> {
        let targets = self.blocks.iter().flat_map(|&block| func.successors(block));
        let mut exits: Vec<Block> = targets.copied().filter(|&next| !self.contains(next)).collect();
        exits.sort_unstable();
        exits.dedup();
        exits
    }

    /// A builder for what runs once before the loop.
    pub fn before<'f>(&self, func: &'f mut Function) -> Builder<'f> {
        Builder::before(func, terminator(func, self.preheader))
    }
}

pub(super) fn size_of(func: &Function, inst: Inst) -> usize {
    use Opcode::*;
    match func[inst].opcode {
        Phi | Br | Copy | Trunc | Anyext | PtrToInt | IntToPtr | ImplicitDef => 0,
        LifetimeStart | LifetimeEnd => 0,
        Call | Memcpy | Memmove | Memset => 3 + func.uses(inst).len(),
        Switch | BrJumpTable => func.blocks_of(inst).len(),
        opcode => usize::from(!opcode.is_rematerializable()),
    }
}

pub(super) fn terminator(func: &Function, block: Block) -> Inst {
    func.last_inst(block).expect("a block has a terminator")
}

/// The value that `phi` takes from `source`.
pub(super) fn incoming(func: &Function, phi: Inst, source: Block) -> Reg {
    let entry = func.phi_entries(phi).find(|&(block, _)| block == source);
    entry.expect("a phi has an entry for each predecessor").1
}

/// Whether the program stops soon after it has come to `block`.
pub(super) fn aborts(func: &Function, mut block: Block) -> bool {
    const MAX_JUMPS: usize = 3;
    for _ in 0..MAX_JUMPS {
        let &[next] = func.successors(block) else { break };
        block = next;
    }
    func.terminator_if(block, Opcode::Unreachable).is_some()
}

/// Puts a phi at the start of `block`.
pub(super) fn add_phi(func: &mut Function, block: Block, result: Reg, entries: &[(Block, Reg)]) {
    let first = func.first_inst(block).expect("a block has a terminator");
    let (sources, values): (Vec<Block>, Vec<Reg>) = entries.iter().copied().unzip();
    Builder::before(func, first).with_blocks(Opcode::Phi, &[result], &values, &sources);
}

/// Gives each phi of `block` an entry for the new predecessor `source`. Its value is what `map`
/// makes of that for `like`.
pub(super) fn add_predecessor(
    func: &mut Function,
    block: Block,
    source: Block,
    like: Block,
    mut map: impl FnMut(&mut Function, Reg) -> Reg,
) {
    func.edit_phis(block, |func, phi| {
        let mut entries: Vec<_> = func.phi_entries(phi).collect();
        entries.push((source, map(func, incoming(func, phi, like))));
        func.set_phi_entries(phi, &entries);
    });
}

/// Gives a `G_BRCOND` a constant condition. The driver then makes it a jump.
pub(super) fn decide(func: &mut Function, branch: Inst, holds: bool) {
    let flag = Builder::before(func, branch).constant(Type::I1, holds.into());
    func.set_use(branch, 0, flag);
}

/// A transformation of loops.
pub(super) trait LoopPass {
    /// Whether the pass may change the edges that leave `lp`, which then has to be closed.
    fn needs_closing(&self, func: &Function, lp: &Loop) -> bool;

    /// Says whether it has left anything to tidy up: copies, constant branches, unreachable blocks or
    /// slots to promote.
    fn run(&self, func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool;
}

/// Runs `pass` on the loops of each height, from the innermost out.
pub(super) fn inside_out(func: &mut Function, cx: &mut Context, pass: &impl LoopPass) {
    let levels = if is_large(func) { MAX_LEVELS_IF_LARGE } else { MAX_LEVELS };
    for height in 0..nesting_depth(func, cx).min(levels) {
        canonical::add_preheaders_and_latches(func, cx.analyses, height..levels);
        run_at_height(func, cx, height, pass);
    }
}

/// Runs `pass` on the loops that hold no others, until it changes nothing but at most so many times.
/// Says whether any has changed.
pub(super) fn innermost(
    func: &mut Function,
    cx: &mut Context,
    times: usize,
    pass: &impl LoopPass,
) -> bool {
    let mut has_changed = false;
    for _ in 0..times {
        if !has_loops(func, cx.analyses) {
            break;
        }
        canonical::add_preheaders_and_latches(func, cx.analyses, 0..1);
        if !run_at_height(func, cx, 0, pass) {
            break;
        }
        has_changed = true;
    }
    has_changed
}

/// Runs `pass` on the loops that hold one level of others. Says whether any has changed.
pub(super) fn around_innermost(
    func: &mut Function,
    cx: &mut Context,
    pass: &impl LoopPass,
) -> bool {
    if nesting_depth(func, cx) < 2 {
        return false;
    }
    canonical::add_preheaders_and_latches(func, cx.analyses, 1..2);
    run_at_height(func, cx, 1, pass)
}

/// Whether a walk over all of `func` costs much, beside what it can gain in any one loop.
pub(crate) fn is_large(func: &Function) -> bool {
    const MAX_MEDIUM_INSTRUCTIONS: usize = 1000;
    func.inst_count() > MAX_MEDIUM_INSTRUCTIONS
}

/// Whether a second run of `gvn` and `ranges` may pay for what the passes over loops have uncovered.
pub fn is_worth_revisiting(func: &Function, analyses: &mut Analyses) -> bool {
    const MAX_SMALL_INSTRUCTIONS: usize = 400;
    func.inst_count() <= MAX_SMALL_INSTRUCTIONS || has_checks_in_loops(func, analyses)
}

/// Whether the function has loops that may be changed.
pub fn has_loops(func: &Function, analyses: &mut Analyses) -> bool {
    let cfg = analyses.cfg(func);
    let goes_back =
        |&block: &Block| cfg.successors(block).iter().any(|&next| cfg.is_retreating(block, next));
    // A second return from `setjmp` is an edge that the graph lacks.
    !func.returns_twice && cfg.reverse_postorder().iter().any(goes_back)
}

/// Whether an innermost loop has a check that stops the program, as one of an index does.
fn has_checks_in_loops(func: &Function, analyses: &mut Analyses) -> bool {
    let is_innermost = canonical::innermost_blocks(func, analyses);
    let mut blocks = func.layout().filter(|&block| is_innermost[block]);
    blocks.any(|block| {
        let mut targets = func.successors(block).iter();
        targets.any(|&target| !is_innermost[target] && aborts(func, target))
    })
}

fn nesting_depth(func: &Function, cx: &mut Context) -> u32 {
    if !has_loops(func, cx.analyses) {
        return 0;
    }
    let (cfg, loops) = cx.analyses.loops(func);
    cfg.reverse_postorder().iter().map(|&block| loops.depth(block)).max().unwrap_or(0)
}

/// Says whether any loop has changed.
fn run_at_height(func: &mut Function, cx: &mut Context, height: u32, pass: &impl LoopPass) -> bool {
    let first_made = func.inst_count();
    let slot_count = func.slots.len();
    let profile = cx.analyses.profile(func);
    let owners = canonical::find_owners(func, profile, height);
    let mut loops = canonical::collect(func, profile, &owners);
    for lp in &mut loops {
        canonical::hoist_constants(func, lp);
        lp.is_closed = pass.needs_closing(func, lp);
    }
    canonical::close(func, &mut loops);
    if func.slots.len() > slot_count {
        // The loops hold on to the shared analyses.
        cx.mem2reg.run(func, &mut Analyses::default());
    }
    let slot_count = func.slots.len();
    let mut has_changed = false;
    for lp in &loops {
        let region = Region::new(func, if lp.is_closed { &lp.blocks } else { &[] });
        if pass.run(func, lp, &mut cx.steps) {
            region.confine(func);
            has_changed = true;
        }
    }
    if has_changed {
        simplify_cfg(func, cx.analyses);
        remove_unreachable_blocks(func, cx.analyses);
    }
    if func.slots.len() > slot_count {
        cx.mem2reg.run(func, cx.analyses);
    }
    remove_copies(func, if has_changed { 0 } else { first_made });
    has_changed
}

/// Removes the copies, and the phis of one value, among the instructions from index `first` on.
fn remove_copies(func: &mut Function, first: usize) {
    let mut copies = Vec::new();
    for inst in (first..func.inst_count()).map(Inst::new) {
        match func[inst].opcode {
            _ if func.block_of(inst).is_none() => {}
            Opcode::Copy => copies.push(inst),
            Opcode::Phi => {
                let result = func.defs(inst)[0];
                let values = func.uses(inst).iter().map(|&value| func.through_copies(value));
                let mut others = values.filter(|&value| value != result);
                let only = others.next().filter(|&first| others.all(|value| value == first));
                drop(others);
                if let Some(value) = only {
                    copies.push(Builder::before(func, inst).copy(result, value));
                    func.erase(inst);
                }
            }
            _ => {}
        }
    }
    func.forward_copies(&copies);
}
