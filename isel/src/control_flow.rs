//! Brings a function's blocks into the shape that selection and register allocation need.
//!
//! Afterwards:
//!
//! - The layout holds only reachable blocks, each after one of its predecessors and so after all its
//!   dominators.
//! - Only a `G_BR` leads to a block that has phis or several predecessors. Any other edge to such a
//!   block is split, so every edge has a place for moves. Each invoke thus has a landing pad of its own.
//! - Every edge of an indirect branch is split, and the new block takes over the address of the target.

use legato_mir::{
    Block, Builder, Cursor, Function, Id, IdVec, Imm, Inst, IntPredicate, Opcode, Type,
};

/// What the search for reachable blocks finds of each.
#[derive(Clone, Copy, Default)]
struct Visit {
    is_reached: bool,
    /// Whether the walk through the layout has gone past it.
    is_passed: bool,
    /// How many distinct predecessors it has, and the last one that was counted.
    predecessor_count: u32,
    last_predecessor: Option<Block>,
}

/// An edge that has been split by the new block `middle`. Splits are sorted by their targets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Split {
    target: Block,
    source: Block,
    middle: Block,
}

#[derive(Default)]
pub(crate) struct ControlFlow {
    /// The new layout.
    pub order: Vec<Block>,
    /// Whether code compares block addresses, which must then differ.
    pub compares_addresses: bool,
    visits: IdVec<Block, Visit>,
    reachable: Vec<Block>,
    stack: Vec<Block>,
    /// The latest split of an edge to each block, which a branch that names it again shares.
    latest_splits: IdVec<Block, Option<Split>>,
    /// The splits of the edges to blocks with phis, to landing pads, and from indirect branches.
    phi_splits: Vec<Split>,
    pad_splits: Vec<Split>,
    indirect_splits: Vec<Split>,
    /// While the phis of one block are updated, the middle of the edge to it from each source.
    middles: IdVec<Block, Option<Block>>,
}

impl ControlFlow {
    pub fn prepare(&mut self, func: &mut Function) {
        let indirect_branches = self.find_reachable(func);
        self.compares_addresses = indirect_branches > 1 && self.separate_indirect_branches(func);
        if self.compares_addresses {
            self.find_reachable(func);
        }
        self.order.clear();
        self.phi_splits.clear();
        self.pad_splits.clear();
        self.indirect_splits.clear();
        self.latest_splits.reset(func.block_count(), None);
        for index in 0..self.reachable.len() {
            self.order.push(self.reachable[index]);
            self.split_edges(func, self.reachable[index]);
        }
        self.indirect_splits.sort_unstable();
        if !self.phi_splits.is_empty() {
            self.update_phis(func);
        }
        if !self.pad_splits.is_empty() {
            self.separate_landing_pads(func);
        }
        func.set_layout(&self.order);
    }

    /// The block whose code lies at the address of `block`. The entry stands in for one that is never
    /// reached.
    pub fn block_at_address(&self, func: &Function, block: Block) -> Block {
        if let Ok(index) = self.indirect_splits.binary_search_by_key(&block, |split| split.target) {
            return self.indirect_splits[index].middle;
        }
        let is_unreached = self.visits.get(block.index()).is_some_and(|visit| !visit.is_reached);
        if is_unreached { func.entry() } else { block }
    }

    /// Lists blocks in layout order, but puts off each until a predecessor is listed. Gives the number
    /// of their indirect branches.
    fn find_reachable(&mut self, func: &Function) -> usize {
        let mut indirect_branches = 0;
        self.visits.reset(func.block_count(), Visit::default());
        self.reachable.clear();
        self.visits[func.entry()].is_reached = true;
        for block in func.layout() {
            self.visits[block].is_passed = true;
            let mut next = self.visits[block].is_reached.then_some(block);
            while let Some(block) = next {
                self.reachable.push(block);
                let branch = terminator(func, block);
                indirect_branches += usize::from(func[branch].opcode == Opcode::BrIndirect);
                for &successor in func.blocks_of(branch) {
                    let visit = &mut self.visits[successor];
                    if visit.last_predecessor != Some(block) {
                        visit.last_predecessor = Some(block);
                        visit.predecessor_count += 1;
                    }
                    if visit.is_passed && !visit.is_reached {
                        self.stack.push(successor);
                    }
                    visit.is_reached = true;
                }
                next = self.stack.pop();
            }
        }
        indirect_branches
    }

    /// A block has one address, so only one indirect branch can have a block of its own on the way
    /// there. Any other tests for that address first. Says whether there was such another.
    fn separate_indirect_branches(&self, func: &mut Function) -> bool {
        let mut has_changed = false;
        let mut is_claimed = IdVec::filled(func.block_count(), false);
        for &block in &self.reachable {
            let Some(branch) = func.terminator_if(block, Opcode::BrIndirect) else { continue };
            let mut targets = func.blocks_of(branch).to_vec();
            targets.sort_unstable();
            targets.dedup();
            let (shared, own): (Vec<Block>, Vec<Block>) =
                targets.into_iter().partition(|&target| is_claimed[target]);
            for &target in &own {
                is_claimed[target] = true;
            }
            if !shared.is_empty() {
                test_addresses(func, branch, &shared, &own);
                has_changed = true;
            }
        }
        has_changed
    }

    fn split_edges(&mut self, func: &mut Function, source: Block) {
        let branch = terminator(func, source);
        let opcode = func[branch].opcode;
        if opcode == Opcode::Br {
            return;
        }
        for index in 0..func.blocks_of(branch).len() {
            let target = func.blocks_of(branch)[index];
            if let Some(split) = self.latest_splits[target].filter(|split| split.source == source) {
                func.blocks_of_mut(branch)[index] = split.middle;
                continue;
            }
            let has_phis = func.has_phis(target);
            let is_indirect = opcode == Opcode::BrIndirect;
            if !has_phis && !is_indirect && self.visits[target].predecessor_count == 1 {
                continue;
            }
            let middle = func.reserve_block();
            let location = func[branch].location;
            Builder { func, cursor: Cursor::End(middle), location }.br(target);
            func.blocks_of_mut(branch)[index] = middle;

            let split = Split { target, source, middle };
            self.latest_splits[target] = Some(split);
            if has_phis {
                self.phi_splits.push(split);
            }
            if is_indirect {
                self.indirect_splits.push(split);
            }
            let is_unwind_edge = opcode == Opcode::Invoke && index == 1;
            if is_unwind_edge {
                self.pad_splits.push(split);
            } else {
                self.order.push(middle);
            }
        }
    }

    /// Has phis name the middles of their split edges. It visits each phi once, however many those are.
    fn update_phis(&mut self, func: &mut Function) {
        self.phi_splits.sort_unstable();
        self.middles.grow(func.block_count(), None);
        for splits in self.phi_splits.chunk_by(|first, second| first.target == second.target) {
            for split in splits {
                self.middles[split.source] = Some(split.middle);
            }
            func.edit_phis(splits[0].target, |func, phi| {
                for source in func.blocks_of_mut(phi) {
                    *source = self.middles[*source].unwrap_or(*source);
                }
            });
            for split in splits {
                self.middles[split.source] = None;
            }
        }
    }

    /// Moves each `G_LANDINGPAD` to the edges that lead to it. Those are laid out just before its block,
    /// or just after their invoke if that is later.
    fn separate_landing_pads(&mut self, func: &mut Function) {
        // The blocks so far have even keys, which leaves room between them.
        let mut keys: IdVec<Block, i64> = IdVec::filled(func.block_count(), 0);
        for (index, &block) in (0..).zip(&self.order) {
            keys[block] = 2 * index;
        }
        self.pad_splits.sort_unstable();
        for splits in self.pad_splits.chunk_by(|first, second| first.target == second.target) {
            copy_landing_pad(func, splits);
            for split in splits {
                keys[split.middle] = i64::max(keys[split.target] - 1, keys[split.source] + 1);
                self.order.push(split.middle);
            }
        }
        self.order.sort_by_key(|&block| keys[block]);
    }
}

#[inline]
pub(crate) fn terminator(func: &Function, block: Block) -> Inst {
    func.last_inst(block).expect("a verified block has a terminator")
}

/// Gives each of `splits`, which have one target, a copy of its landing pad. Phis replace the original.
fn copy_landing_pad(func: &mut Function, splits: &[Split]) {
    let pad = func.landing_pad(splits[0].target).expect("an invoke unwinds to a landing pad");
    let results: [_; 2] = func.regs(pad);
    let data = func[pad];
    let middles: Vec<Block> = splits.iter().map(|split| split.middle).collect();
    let mut copies = Vec::new();
    for &middle in &middles {
        let copy = results.map(|result| func.add_reg(func.ty(result)));
        func.insert(func.end_of(middle), data.location, data.opcode, &copy, &[], data.imm);
        copies.push(copy);
    }
    for (index, result) in results.into_iter().enumerate() {
        let values: Vec<_> = copies.iter().map(|copy| copy[index]).collect();
        Builder::before(func, pad).with_blocks(Opcode::Phi, &[result], &values, &middles);
    }
    func.erase(pad);
}

/// Makes an indirect branch reach `tested` by comparisons, and only `kept` by its address.
fn test_addresses(func: &mut Function, branch: Inst, tested: &[Block], kept: &[Block]) {
    let first = func.block_of(branch).expect("the branch is in a block");
    let [address] = func.regs(branch);
    let location = func[branch].location;
    func.erase(branch);
    let mut block = first;
    for &target in tested {
        let next = func.add_block_after(block);
        func.rename_predecessor(target, first, block);
        let name = func.add_blocks([target]);
        let mut builder = Builder { func, cursor: Cursor::End(block), location };
        let candidate = builder.value(Opcode::BlockAddr, Type::P0, &[], name);
        let is_equal = builder.icmp(IntPredicate::Eq, address, candidate);
        builder.br_cond(is_equal, target, next);
        block = next;
    }
    for &target in kept {
        func.rename_predecessor(target, first, block);
    }
    let mut builder = Builder { func, cursor: Cursor::End(block), location };
    if kept.is_empty() {
        builder.inst(Opcode::Unreachable, &[], &[], Imm::None);
    } else {
        builder.with_blocks(Opcode::BrIndirect, &[], &[address], kept);
    }
}
