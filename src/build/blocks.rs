//! Blocks, and the branches between them.
//!
//! A front end's block is a chain of MIR's: a call that unwinds to a landing pad ends one, as does
//! a check that may trap, and the code after it goes to the next.

use std::collections::HashSet;
use std::panic::Location;

use legato_mir::{self as mir, Builder, Cursor, Function, Imm, Linkage, Opcode, Reg, SymbolKind};
use smallvec::SmallVec;

use super::{FunctionBuilder, Outcome, Owner, Symbol, Type, Value};

/// A basic block: straight code that ends in a branch or a return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(Owner, mir::Block);

/// What the builder keeps of each of MIR's blocks.
#[derive(Clone, Copy)]
pub(super) struct BlockState {
    /// Whether it has a place in the layout.
    is_placed: bool,
    /// The first of its chain, which holds the fields below for all.
    head: mir::Block,
    tail: mir::Block,
    /// The entry has zero, and the others count in their order of creation. Dead code has none.
    number: Option<u32>,
    /// The line of the front end that entered it last.
    entered_at: Option<&'static Location<'static>>,
    is_cold: bool,
}

impl BlockState {
    pub const ENTRY: BlockState = BlockState {
        is_placed: true,
        head: mir::Block::FIRST,
        tail: mir::Block::FIRST,
        number: Some(0),
        entered_at: None,
        is_cold: false,
    };
}

impl FunctionBuilder<'_> {
    /// A new block, which can be branched to before it is entered. Errors count blocks from one.
    pub fn block(&mut self) -> Block {
        self.block_count += 1;
        Block(self.owner, self.reserve_block(Some(self.block_count)))
    }

    /// A new block that errors call by this name.
    pub fn named_block(&mut self, name: &str) -> Block {
        let block = self.block();
        self.block_names.push((block.1, name.into()));
        block
    }

    /// Hints that a block hardly ever runs, so that a [`branch`](Self::branch) to it is unlikely.
    pub fn mark_cold(&mut self, block: Block) {
        self.attempt("mark_cold", (), |f| {
            let block = f.own_block(block)?;
            f.blocks[block].is_cold = true;
            Ok(())
        });
    }

    /// Makes `block` the current one. Unless legato optimizes, blocks are laid out in the order in
    /// which they are first entered.
    #[track_caller]
    pub fn enter(&mut self, block: Block) {
        let caller = Location::caller();
        self.attempt("enter", (), |f| {
            let head = f.own_block(block)?;
            let tail = f.blocks[head].tail;
            if f.is_ended(tail) {
                return Err(format!("{} has ended", f.block_name(head)));
            }
            f.blocks[head].entered_at = Some(caller);
            f.place(tail);
            Ok(())
        });
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block) {
        self.attempt("jump", (), |f| f.end(Opcode::Br, &[], &[target]));
    }

    /// Ends the block with a branch on a [`Type::BOOL`].
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.attempt("branch", (), |f| {
            f.end(Opcode::BrCond, &[f.typed(condition, Type::BOOL)?], &[if_true, if_false])
        });
    }

    /// Ends the block with a branch to the case that equals an integer. Cases are distinct, and
    /// in the range of its type. Those of [`Type::U128`] from 2<sup>127</sup> on are given as negative.
    pub fn switch(&mut self, value: Value, cases: &[(i128, Block)], default: Block) {
        self.attempt("switch", (), |f| {
            let mut uses = vec![f.integer(value)?];
            for &(case, _) in cases {
                value.ty.check_range(case)?;
                uses.push(f.int_constant(value.ty, case)?.reg);
            }
            let blocks: Vec<Block> =
                [default].into_iter().chain(cases.iter().map(|&(_, block)| block)).collect();
            f.end(Opcode::Switch, &uses, &blocks)
        });
    }

    /// The address of a block, for [`jump_indirect`](Self::jump_indirect).
    pub fn block_address(&mut self, block: Block) -> Value {
        self.make("block_address", |f| {
            let block = f.own_block(block)?;
            let address = f.func.add_reg(mir::Type::P0);
            f.emit().with_blocks(Opcode::BlockAddr, &[address], &[], &[block]);
            Ok(f.value(Type::PTR, address))
        })
    }

    /// A symbol for the address of a block, so that [`Data`](crate::Data) can hold it.
    pub fn label(&mut self, block: Block) -> Symbol {
        self.attempt("label", Symbol::NONE, |f| {
            let block = f.own_block(block)?;
            let name = f.module.unused_name(".Llabel", f.module.names.len());
            let symbol = f.module.declare_symbol(&name, SymbolKind::Label, None)?;
            f.module.mark_defined(symbol)?;
            f.module.program.module.symbols[symbol].linkage = Linkage::Private;
            f.func.labels.push((symbol, block));
            Ok(Symbol(f.module.owner, symbol))
        })
    }

    /// Ends the block with a computed goto. The address is that of one of `targets`.
    pub fn jump_indirect(&mut self, address: Value, targets: &[Block]) {
        self.attempt("jump_indirect", (), |f| {
            let address = f.typed(address, Type::PTR)?;
            if targets.is_empty() {
                return Err("it needs a target".into());
            }
            let mut seen = HashSet::new();
            let distinct: Vec<Block> =
                targets.iter().copied().filter(|&target| seen.insert(target)).collect();
            f.end(Opcode::BrIndirect, &[address], &distinct)
        });
    }

    /// Ends the block by stopping the program with a signal.
    pub fn trap(&mut self) {
        self.emit().inst(Opcode::Trap, &[], &[], Imm::None);
        self.unreachable();
    }

    /// Stops in a debugger, or raises `SIGTRAP`. The block goes on after it.
    pub fn breakpoint(&mut self) {
        self.emit().inst(Opcode::DebugTrap, &[], &[], Imm::None);
    }

    /// Ends the block with a promise that the program never gets here.
    pub fn unreachable(&mut self) {
        self.emit().inst(Opcode::Unreachable, &[], &[], Imm::None);
    }

    /// Appends to the current block, or after its end to one that nothing leads to.
    pub(super) fn emit(&mut self) -> Builder<'_> {
        if self.is_ended(self.current) {
            self.start_dead_code();
        }
        Builder { func: &mut self.func, cursor: Cursor::End(self.current), location: self.location }
    }

    #[cold]
    fn start_dead_code(&mut self) {
        if self.is_strict {
            self.fail(&format!("code follows the end of {}", self.block_name(self.current)));
        }
        let block = self.reserve_block(None);
        self.place(block);
    }

    /// Makes a call that unwinds to `pad`, and goes on where it returns.
    pub(super) fn invoke(
        &mut self,
        call: mir::Call,
        defs: &[Reg],
        uses: &[Reg],
        pad: Block,
    ) -> Outcome<()> {
        let pad = self.own_block(pad)?;
        let returned = self.reserve_block(None);
        self.emit().invoke(call, defs, uses, [returned, pad]);
        self.go_on_in(returned);
        Ok(())
    }

    /// Gives a new, empty block to which control leaves if `condition` holds, and goes on otherwise.
    pub(super) fn branch_off(&mut self, condition: Reg) -> mir::Block {
        let aside = self.reserve_block(None);
        let rest = self.reserve_block(None);
        self.emit().br_cond(condition, aside, rest);
        self.go_on_in(rest);
        self.place(aside);
        self.current = rest;
        aside
    }

    /// Makes `next` the end of the current block's chain.
    fn go_on_in(&mut self, next: mir::Block) {
        let head = self.blocks[self.current].head;
        self.blocks[next].head = head;
        self.blocks[head].tail = next;
        self.place(next);
    }

    /// Whether the current block is one of the front end's own, and still empty.
    pub(super) fn is_at_start_of_block(&self) -> bool {
        self.blocks[self.current].number.is_some_and(|number| number > 0)
            && self.func.first_inst(self.current).is_none()
    }

    pub(super) fn mark_current_cold(&mut self) {
        if !self.is_ended(self.current) {
            let head = self.blocks[self.current].head;
            self.blocks[head].is_cold = true;
        }
    }

    /// What errors call the front end's block that `block` is a part of.
    pub(super) fn block_name(&self, block: mir::Block) -> String {
        let head = self.blocks[block].head;
        let name = self.block_names.iter().find(|(named, _)| *named == head);
        match (self.blocks[head].number, name) {
            (None, _) => "the code after a block's end".into(),
            (Some(0), _) => "the entry block".into(),
            (Some(number), None) => format!("block {number}"),
            (Some(number), Some((_, name))) => format!("block {number} ({name:?})"),
        }
    }

    fn reserve_block(&mut self, number: Option<u32>) -> mir::Block {
        let block = self.func.reserve_block();
        let state =
            BlockState { is_placed: false, head: block, tail: block, number, ..BlockState::ENTRY };
        self.blocks.push(state)
    }

    fn place(&mut self, block: mir::Block) {
        if !self.blocks[block].is_placed {
            self.blocks[block].is_placed = true;
            self.func.place_block(block);
        }
        self.current = block;
    }

    fn own_block(&self, Block(owner, block): Block) -> Outcome<mir::Block> {
        self.owner.check(owner, "block")?;
        Ok(block)
    }

    fn is_ended(&self, block: mir::Block) -> bool {
        matches!(self.func.end_of(block), Cursor::Before(_))
    }

    fn end(&mut self, opcode: Opcode, uses: &[Reg], targets: &[Block]) -> Outcome<()> {
        let targets = targets
            .iter()
            .map(|&target| self.own_block(target))
            .collect::<Outcome<SmallVec<[_; 2]>>>()?;
        self.emit().with_blocks(opcode, &[], uses, &targets);
        Ok(())
    }

    /// Ends the blocks that are still open, which nothing may lead to, and applies the hints.
    pub(super) fn close_blocks(&mut self) -> Outcome<()> {
        let open: Vec<_> = self.blocks.ids().filter(|&block| !self.is_ended(block)).collect();
        for &block in &open {
            self.place(block);
        }
        if !open.is_empty() {
            let cfg = self.module.buffers.analyses.cfg(&self.func);
            if let Some(&block) = open.iter().find(|&&block| cfg.is_reachable(block)) {
                return Err(self.explain_open_block(block));
            }
        }
        for block in open {
            self.current = block;
            self.unreachable();
        }
        if self.blocks.iter().any(|state| state.is_cold) {
            mark_unlikely_branches(&mut self.func, |_, block| self.blocks[block].is_cold);
        }
        Ok(())
    }

    #[cold]
    fn explain_open_block(&mut self, block: mir::Block) -> String {
        let head = self.blocks[block].head;
        let leads_here = |&source: &mir::Block| self.func.successors(source).contains(&block);
        let last_block = match self.func.first_inst(block) {
            Some(_) => Some(block),
            None => self.func.layout().find(leads_here),
        };
        let last = last_block.and_then(|block| self.func.last_inst(block));
        self.module.location = last.and_then(|last| self.func.location_of(last).source);
        let name = self.block_name(block);
        match self.blocks[head].entered_at {
            Some(caller) => {
                format!("{name}, entered at {caller}, ends without a branch or a return")
            }
            None if head == self.func.entry() => {
                format!("{name} ends without a branch or a return")
            }
            None => format!("{name} can be reached, but was never entered"),
        }
    }
}

/// Marks each branch that chooses between a cold block and another, unless it has a mark.
pub(super) fn mark_unlikely_branches(
    func: &mut Function,
    is_cold: impl Fn(&Function, mir::Block) -> bool,
) {
    let mut cold = mir::IdVec::filled(func.block_count(), false);
    let mut branches = Vec::new();
    for block in func.layout() {
        cold[block] = is_cold(func, block);
        branches.extend(func.terminator_if(block, Opcode::BrCond));
    }
    for branch in branches {
        let &[yes, no] = func.blocks_of(branch) else { unreachable!("a branch has two ways") };
        if cold[yes] != cold[no] && func[branch].unlikely.is_none() {
            func.mark_unlikely(branch, if cold[yes] { 0 } else { 1 });
        }
    }
}
