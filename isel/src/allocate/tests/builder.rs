//! Writes machine functions directly, with no selection.

use legato_mir::{Function, List, Position, Type};
use regalloc2 as ra;

use super::tiny::{Tiny, TinyInst};
use crate::machine::{Kind, MachineFunction, Op, Pin};
use crate::{Bank, CodeGenerator, Register, RegisterSet, Role, Settings};

/// Fills the blocks of a control-flow graph, in the order of their layout.
pub struct Builder {
    pub func: Function,
    generator: CodeGenerator<Tiny>,
    registers: Vec<Register>,
    pins: Vec<Pin>,
    block: usize,
    first_op: usize,
}

impl Builder {
    /// Edges are split as they are for selection, so there may be more blocks than `func` has.
    pub fn new(mut func: Function, optimize: bool) -> Builder {
        let mut generator = CodeGenerator::new(Settings { optimize, check: true });
        generator.control_flow.prepare(&mut func);
        generator.machine.reset(&func, &generator.control_flow);
        let mut builder = Builder {
            func,
            generator,
            registers: Vec::new(),
            pins: Vec::new(),
            block: 0,
            first_op: 0,
        };
        builder.push(Kind::Entry, &[]);
        builder
    }

    pub fn machine(&self) -> &MachineFunction<Tiny> {
        &self.generator.machine
    }

    pub fn current_block(&self) -> ra::Block {
        ra::Block::new(self.block)
    }

    /// A new virtual register, which needs at most 64 bits.
    pub fn register(&mut self, bank: Bank) -> Register {
        let register = Register::virtual_(bank, self.registers.len());
        self.registers.push(register);
        if bank == Bank::Vector {
            self.generator.machine.note_vector(register, Type::F64);
        }
        register
    }

    /// Says that a vector register needs all its bits.
    pub fn widen(&mut self, register: Register) {
        self.generator.machine.note_vector(register, Bank::Vector.widest());
    }

    pub fn set_call_clobbers(&mut self, clobbers: RegisterSet) {
        self.generator.machine.call_clobbers = clobbers;
    }

    pub fn push(&mut self, kind: Kind<TinyInst>, pins: &[Pin]) {
        let pins = List::new(&mut self.pins, pins.iter().copied());
        self.generator.machine.ops.push(Op { kind, pins, position: Position::NONE });
    }

    pub fn inst(&mut self, operands: &[(Register, Option<Role>)]) {
        self.push(Kind::Target(TinyInst::new(operands)), &[]);
    }

    /// A value that cannot be rematerialized.
    pub fn define(&mut self, bank: Bank) -> Register {
        let value = self.register(bank);
        self.inst(&[(value, Some(Role::Write))]);
        value
    }

    pub fn constant(&mut self, bank: Bank) -> Register {
        let value = self.register(bank);
        self.push(Kind::Constant(TinyInst::new(&[(value, Some(Role::Write))])), &[]);
        value
    }

    pub fn read(&mut self, value: Register) {
        self.inst(&[(value, Some(Role::Read))]);
    }

    pub fn call(&mut self, pins: &[Pin]) {
        self.push(Kind::Call(TinyInst::default()), pins);
    }

    pub fn set_phis(&mut self, block: ra::Block, phis: &[Register]) {
        let machine = &mut self.generator.machine;
        machine.blocks[block.index()].params = List::new(&mut machine.values, phis.iter().copied());
    }

    /// Ends the block as its successors demand. A jump gives `values` to phis, and a branch reads them.
    pub fn end_block(&mut self, values: &[Register]) {
        match self.machine().successors(self.current_block()) {
            [] => self.push(Kind::Return(None), &[]),
            [_] => {
                let machine = &mut self.generator.machine;
                let arguments = List::new(&mut machine.values, values.iter().copied());
                machine.blocks[self.block].arguments = arguments;
                self.push(Kind::Jump, &[]);
            }
            _ => {
                let reads: Vec<_> = values.iter().map(|&value| (value, Some(Role::Read))).collect();
                self.push(Kind::Branch(TinyInst::new(&reads)), &[]);
            }
        }
        let machine = &mut self.generator.machine;
        let end = machine.ops.len();
        machine.blocks[self.block].ops =
            ra::InstRange::new(ra::Inst::new(self.first_op), ra::Inst::new(end));
        self.first_op = end;
        self.block += 1;
    }

    /// Ends the remaining blocks, allocates, and has the checker prove the result.
    pub fn allocate(&mut self) -> &mut CodeGenerator<Tiny> {
        while self.block < self.machine().blocks.len() {
            self.end_block(&[]);
        }
        self.generator.machine.collect_operands(&self.pins, &self.registers);
        self.generator.allocate(&mut self.func);
        &mut self.generator
    }
}
