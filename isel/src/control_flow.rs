//! Brings a function's blocks into the shape that selection and register allocation need.
//!
//! Afterwards the layout holds only reachable blocks, each after one of its predecessors and so
//! after all its dominators. Only a `G_BR` leads to a block that has phis or several predecessors,
//! so every edge has a place for moves. Each invoke thus has a landing pad of its own.

use legato_mir::{Block, Builder, Cursor, Function, IdVec, Imm, Inst, IntPredicate, Opcode, Type};

#[derive(Clone, Copy, Default)]
struct BlockState {
    is_reached: bool,
    /// Whether the walk through the layout has gone past it.
    is_passed: bool,
    predecessors: u32,
    /// The last block that was seen to lead here.
    seen_from: Option<Block>,
    /// The block on the edge from `seen_from` to here; or, while phis are renamed, from here.
    edge: Option<Block>,
    /// Where an indirect branch to this block's address arrives.
    landing: Option<Block>,
}

#[derive(Default)]
pub(crate) struct ControlFlow {
    pub order: Vec<Block>,
    /// Whether code compares block addresses, which must then differ.
    pub compares_addresses: bool,
    blocks: IdVec<Block, BlockState>,
    reachable: Vec<Block>,
    stack: Vec<Block>,
    /// The target, the source and the new block of each split edge that phis know of.
    splits: Vec<[Block; 3]>,
    /// The same for each split edge to a landing pad.
    landings: Vec<[Block; 3]>,
}

impl ControlFlow {
    pub fn prepare(&mut self, func: &mut Function) {
        self.compares_addresses = false;
        self.find_reachable(func);
        if self.separate_indirect_branches(func) {
            self.compares_addresses = true;
            self.find_reachable(func);
        }
        self.order.clear();
        self.blocks.iter_mut().for_each(|state| state.seen_from = None);
        for index in 0..self.reachable.len() {
            self.order.push(self.reachable[index]);
            self.split_edges(func, self.reachable[index]);
        }
        self.rename_predecessors(func);
        if !self.landings.is_empty() {
            self.separate_landing_pads(func);
        }
        func.set_layout(&self.order);
    }

    /// The block whose code lies at the address of `block`.
    pub fn landing(&self, func: &Function, block: Block) -> Block {
        match self.blocks.get(legato_mir::Id::index(block)) {
            Some(BlockState { landing: Some(landing), .. }) => *landing,
            Some(BlockState { is_reached: false, .. }) => func.entry(),
            _ => block,
        }
    }

    /// Lists blocks in layout order, but puts off each until a predecessor is listed.
    fn find_reachable(&mut self, func: &Function) {
        self.blocks.reset(func.block_count(), BlockState::default());
        self.reachable.clear();
        self.blocks[func.entry()].is_reached = true;
        for block in func.layout() {
            self.blocks[block].is_passed = true;
            self.stack.extend(self.blocks[block].is_reached.then_some(block));
            while let Some(block) = self.stack.pop() {
                self.reachable.push(block);
                for &successor in func.successors(block) {
                    let state = &mut self.blocks[successor];
                    state.predecessors += u32::from(state.seen_from.replace(block) != Some(block));
                    if !std::mem::replace(&mut state.is_reached, true) && state.is_passed {
                        self.stack.push(successor);
                    }
                }
            }
        }
    }

    /// A block has one address, so only one indirect branch can have a block of its own on the way
    /// there. Any other tests for that address first. Says whether there was such another.
    fn separate_indirect_branches(&mut self, func: &mut Function) -> bool {
        let mut changed = false;
        for &block in &self.reachable {
            let branch = terminator(func, block);
            if func[branch].opcode != Opcode::BrIndirect {
                continue;
            }
            let mut targets = func.blocks_of(branch).to_vec();
            targets.sort_unstable();
            targets.dedup();
            // The field names the branch's block until the edges are split.
            let is_first =
                |&target: &Block| *self.blocks[target].landing.get_or_insert(block) == block;
            let (own, shared): (Vec<_>, Vec<_>) = targets.into_iter().partition(is_first);
            if !shared.is_empty() {
                test_addresses(func, branch, &shared, &own);
                changed = true;
            }
        }
        changed
    }

    fn split_edges(&mut self, func: &mut Function, block: Block) {
        let branch = terminator(func, block);
        let opcode = func[branch].opcode;
        if opcode == Opcode::Br {
            return;
        }
        for index in 0..func.blocks_of(branch).len() {
            let target = func.blocks_of(branch)[index];
            let has_phis = func.phis(target).next().is_some();
            let state = &mut self.blocks[target];
            if state.seen_from.replace(block) != Some(block) {
                let is_indirect = opcode == Opcode::BrIndirect;
                state.edge = (state.predecessors > 1 || has_phis || is_indirect).then(|| {
                    let edge = func.reserve_block();
                    let location = func[branch].location;
                    Builder { func, cursor: Cursor::End(edge), location }.br(target);
                    match (opcode, index) {
                        (Opcode::Invoke, 1) => self.landings.push([target, block, edge]),
                        _ => self.order.push(edge),
                    }
                    self.splits.extend(has_phis.then_some([target, block, edge]));
                    edge
                });
                if is_indirect {
                    state.landing = state.edge;
                }
            }
            func.blocks_of_mut(branch)[index] = state.edge.unwrap_or(target);
        }
    }

    /// Moves each `G_LANDINGPAD` to the edges that lead to it, and lays those out next to its block.
    fn separate_landing_pads(&mut self, func: &mut Function) {
        let mut ranks = IdVec::filled(func.block_count(), 0);
        self.order.iter().zip(0..).for_each(|(&block, index)| ranks[block] = 2 * index);
        self.landings.sort_unstable();
        for edges in self.landings.chunk_by(|first, second| first[0] == second[0]) {
            let pad = func.landing_pad(edges[0][0]).expect("an invoke unwinds to a landing pad");
            let (results, data) = (func.regs::<2>(pad), func[pad]);
            let (mut sources, mut values) = (Vec::new(), [Vec::new(), Vec::new()]);
            for &[target, source, edge] in edges {
                let own = results.map(|result| func.add_reg(func.ty(result)));
                func.insert(func.end_of(edge), data.location, data.opcode, &own, &[], data.imm);
                values.iter_mut().zip(own).for_each(|(list, value)| list.push(value));
                sources.push(edge);
                ranks[edge] = i64::max(ranks[target] - 1, ranks[source] + 1);
            }
            for (result, values) in results.into_iter().zip(values) {
                Builder::before(func, pad).with_blocks(Opcode::Phi, &[result], &values, &sources);
            }
            func.erase(pad);
            self.order.extend(sources);
        }
        self.order.sort_by_key(|&block| ranks[block]);
        self.landings.clear();
    }

    /// Visits each phi once, however many of its edges were split.
    fn rename_predecessors(&mut self, func: &mut Function) {
        self.splits.sort_unstable();
        self.blocks.iter_mut().for_each(|state| state.edge = None);
        for splits in self.splits.chunk_by(|first, second| first[0] == second[0]) {
            splits.iter().for_each(|&[_, source, edge]| self.blocks[source].edge = Some(edge));
            let mut next = func.first_inst(splits[0][0]);
            while let Some(phi) = next.filter(|&inst| func[inst].opcode == Opcode::Phi) {
                for source in func.blocks_of_mut(phi) {
                    *source = self.blocks[*source].edge.unwrap_or(*source);
                }
                next = func.next_inst(phi);
            }
            splits.iter().for_each(|&[_, source, _]| self.blocks[source].edge = None);
        }
        self.splits.clear();
    }
}

pub(crate) fn terminator(func: &Function, block: Block) -> Inst {
    func.last_inst(block).expect("a verified block has a terminator")
}

/// Makes an indirect branch reach `tested` by comparisons, and only `kept` by its address.
fn test_addresses(func: &mut Function, branch: Inst, tested: &[Block], kept: &[Block]) {
    let first = func.block_of(branch).expect("the branch stands");
    let [address] = func.regs(branch);
    let location = func[branch].location;
    func.erase(branch);
    let mut block = first;
    for &target in tested {
        let next = func.add_block_after(block);
        func.rename_predecessor(target, first, block);
        let mut builder = Builder { func, cursor: Cursor::End(block), location };
        let name: Imm = builder.func.add_blocks([target]);
        let candidate = builder.value(Opcode::BlockAddr, Type::P0, &[], name);
        let is_equal = builder.icmp(IntPredicate::Eq, address, candidate);
        builder.br_cond(is_equal, target, next);
        block = next;
    }
    kept.iter().for_each(|&target| func.rename_predecessor(target, first, block));
    let mut builder = Builder { func, cursor: Cursor::End(block), location };
    match kept {
        [] => builder.inst(Opcode::Unreachable, &[], &[], Imm::None),
        _ => builder.with_blocks(Opcode::BrIndirect, &[], &[address], kept),
    };
}
