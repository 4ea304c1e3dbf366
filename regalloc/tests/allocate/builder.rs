//! Writes the allocator's input directly, for a machine with so few registers that all spills.

use legato_mir::cfg::Profile;
use legato_mir::machine::{Bank, Register, RegisterSet};
use legato_mir::{Id, List};
use legato_regalloc::{
    Allocation, Allocator, Block, Class, Clobbers, Environment, FastAllocator, Function, OpKind,
    Role, check,
};

pub const REGISTERS_PER_BANK: usize = 5;
pub const ALL: RegisterSet = in_both_banks(0, 4);
pub const CALLER_SAVED: RegisterSet = in_both_banks(0, 2);
pub const CALLEE_SAVED: RegisterSet = in_both_banks(3, 4);
/// The usual callee keeps only the low 8 bytes of this one.
pub const TRUNCATED: Register = Register::physical(Bank::Vector, 4);
pub const USUAL_CALL: Clobbers =
    Clobbers { destroyed: CALLER_SAVED, truncated: RegisterSet::of(&[TRUNCATED]), kept_bytes: 8 };

pub const WORD: Class = Class { bank: Bank::Integer, bytes: 8 };

pub const fn vector(bytes: u8) -> Class {
    Class { bank: Bank::Vector, bytes }
}

pub const fn in_both_banks(first: u8, last: u8) -> RegisterSet {
    let integers = RegisterSet::range(Bank::Integer, first, last);
    integers.union(RegisterSet::range(Bank::Vector, first, last))
}

/// Fills the blocks of a control-flow graph, in their order.
pub struct Builder {
    pub func: Function,
    pub callee_saved: RegisterSet,
    ended_blocks: usize,
}

impl Builder {
    /// Block `n` leads to `successors[n]`.
    pub fn new(successors: &[Vec<usize>]) -> Builder {
        let mut func = Function::default();
        let convert = |targets: &Vec<usize>| targets.iter().map(|&index| Id::new(index)).collect();
        let graph: Vec<Vec<legato_mir::Block>> = successors.iter().map(convert).collect();
        let mut profile = Profile::default();
        profile.compute(&graph);
        let Profile { cfg, loops, frequencies, .. } = &profile;
        let order: Vec<legato_mir::Block> = (0..graph.len()).map(Id::new).collect();
        let convert = |targets: &Vec<usize>| targets.iter().map(|&index| Id::new(index)).collect();
        let targets: Vec<Vec<Block>> = successors.iter().map(convert).collect();
        func.reset(targets.iter().map(Vec::as_slice));
        func.set_profile(&order, |block| Block::new(block.index()), (cfg, loops, frequencies));
        Builder { func, callee_saved: CALLEE_SAVED, ended_blocks: 0 }
    }

    pub fn current_block(&self) -> Block {
        Block::new(self.ended_blocks)
    }

    pub fn op(&mut self, kind: OpKind, operands: &[(Register, Role)]) {
        if self.func.ops().is_empty() && kind != OpKind::Entry {
            self.func.add_op(OpKind::Entry);
        }
        for &(value, role) in operands {
            self.func.add_operand(value, role);
        }
        self.func.add_op(kind);
    }

    /// A value that cannot be rematerialized.
    pub fn define(&mut self, class: Class) -> Register {
        let value = self.func.add_value(class);
        self.op(OpKind::Normal, &[(value, Role::Write)]);
        value
    }

    pub fn define_many(&mut self, class: Class, count: usize) -> Vec<Register> {
        (0..count).map(|_| self.define(class)).collect()
    }

    pub fn constant(&mut self, class: Class) -> Register {
        let value = self.func.add_value(class);
        self.op(OpKind::Constant, &[(value, Role::Write)]);
        value
    }

    /// Reads each value by an op of its own.
    pub fn read(&mut self, values: &[Register]) {
        for &value in values {
            self.op(OpKind::Normal, &[(value, Role::Read)]);
        }
    }

    pub fn call(&mut self, clobbers: Clobbers, operands: &[(Register, Role)]) {
        self.op(OpKind::Call, operands);
        self.func.set_clobbers(clobbers);
    }

    pub fn set_phis(&mut self, block: Block, phis: &[Register]) {
        self.func.blocks[block].params = List::new(&mut self.func.phi_values, phis.iter().copied());
    }

    /// Ends the block as its successors demand. A jump gives `values` to phis, and a branch reads them.
    pub fn end_block(&mut self, values: &[Register]) {
        let block = self.current_block();
        match self.func.successors(block) {
            [] => self.op(OpKind::Return, &[]),
            [_] => {
                let arguments = List::new(&mut self.func.phi_values, values.iter().copied());
                self.func.blocks[block].arguments = arguments;
                self.op(OpKind::Jump, &[]);
            }
            _ => {
                let reads: Vec<_> = values.iter().map(|&value| (value, Role::Read)).collect();
                self.op(OpKind::Branch, &reads);
            }
        }
        self.close_block();
    }

    /// Ends the block with the op that was added last.
    pub fn close_block(&mut self) {
        self.func.end_block(self.current_block());
        self.ended_blocks += 1;
    }

    /// Ends the remaining blocks, allocates, and has the checker prove the result.
    pub fn allocate(&mut self, optimize: bool) -> Allocation {
        while self.ended_blocks < self.func.blocks.len() {
            self.end_block(&[]);
        }
        let environment = Environment {
            allocatable: ALL,
            callee_saved: self.callee_saved,
            awkward: RegisterSet::EMPTY,
            shorter_in_place: RegisterSet::range(Bank::Integer, 0, 1),
        };
        let mut allocation = Allocation::default();
        if optimize {
            Allocator::default().run(&self.func, environment, &mut allocation);
        } else {
            FastAllocator::default().run(&self.func, environment, &mut allocation);
        }
        assert_eq!(check(&self.func, &allocation), Ok(()));
        allocation
    }
}
