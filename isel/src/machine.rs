//! A function of machine instructions, in the form that regalloc2 reads.

use legato_mir::{Block, Callee, Function, IdVec, List, Position};
use regalloc2::{self as ra, Operand, PReg, PRegSet, RegClass, VReg};

use crate::control_flow::ControlFlow;
use crate::frame::SPILL_UNIT;
use crate::{Address, Bank, Frame, Operands, Register, RegisterSet, Role, Target};

#[derive(Clone, Copy)]
pub(crate) enum Kind<I> {
    Target(I),
    /// Ends a block with any branch but a plain jump.
    Branch(I),
    /// Destroys the registers that calls do.
    Call(I),
    /// A call that ends its block. What it writes is there at the start of both successors, each of
    /// which has no other predecessor.
    Invoke(I),
    /// Defines the parameters that arrive in registers.
    Entry,
    /// Defines a register and leaves it as it is.
    Undefined(Register),
    Jump,
    /// Leaves the function, by a jump to the callee if it has one.
    Return(Option<Callee>),
    /// Ends a block whose end is never reached.
    Unreachable {
        traps: bool,
    },
}

/// An operand that the calling convention gives to an instruction, beside its own.
pub(crate) type Pin = (Register, Role);

#[derive(Clone, Copy)]
pub(crate) struct Op<I> {
    pub kind: Kind<I>,
    pub pins: List<Pin>,
    pub position: Position,
}

#[derive(Clone, Copy)]
pub(crate) struct MachineBlock {
    pub source: Block,
    pub ops: ra::InstRange,
    pub successors: List<ra::Block>,
    pub predecessors: List<ra::Block>,
    /// The values of its phis.
    pub params: List<VReg>,
    /// What its jump gives to its successor's phis.
    pub arguments: List<VReg>,
}

pub(crate) struct MachineFunction<T: Target> {
    pub frame: Frame,
    /// In layout order.
    pub blocks: Vec<MachineBlock>,
    pub block_of: IdVec<Block, ra::Block>,
    pub ops: Vec<Op<T::Inst>>,
    pub register_count: usize,
    /// What a call destroys. It spares the registers that are preserved in part, as long as no
    /// value needs more than their low 64 bits.
    pub call_clobbers: RegisterSet,
    pub values: Vec<VReg>,
    /// The text of each piece of inline assembly.
    pub assembly: Vec<String>,
    /// For each op, its operands and what else it destroys.
    effects: Vec<(List<Operand>, RegisterSet)>,
    operands: Vec<Operand>,
    edges: Vec<ra::Block>,
    /// Each edge as its target and its source.
    reversed_edges: Vec<(ra::Block, ra::Block)>,
}

impl<T: Target> Default for MachineFunction<T> {
    fn default() -> Self {
        MachineFunction {
            frame: Frame::default(),
            blocks: Vec::new(),
            block_of: IdVec::default(),
            ops: Vec::new(),
            register_count: 0,
            call_clobbers: RegisterSet::EMPTY,
            values: Vec::new(),
            assembly: Vec::new(),
            effects: Vec::new(),
            operands: Vec::new(),
            edges: Vec::new(),
            reversed_edges: Vec::new(),
        }
    }
}

impl<T: Target> MachineFunction<T> {
    /// Takes on the blocks and edges of `func`, with no instructions.
    pub fn reset(&mut self, func: &Function, control_flow: &ControlFlow) {
        self.frame.reset();
        self.call_clobbers = T::REGISTERS.clobbered - T::REGISTERS.preserved;
        self.ops.clear();
        self.values.clear();
        self.assembly.clear();
        self.edges.clear();
        self.blocks.clear();
        self.reversed_edges.clear();
        self.block_of.reset(func.block_count(), ra::Block::invalid());
        for (index, &block) in control_flow.order.iter().enumerate() {
            self.block_of[block] = ra::Block::new(index);
        }
        for &source in &control_flow.order {
            let start = self.edges.len();
            self.edges.extend(func.successors(source).iter().map(|&target| self.block_of[target]));
            dedup_tail(&mut self.edges, start);
            let reversed =
                self.edges[start..].iter().map(|&target| (target, self.block_of[source]));
            self.reversed_edges.extend(reversed);
            self.blocks.push(MachineBlock {
                source,
                ops: ra::InstRange::new(ra::Inst::new(0), ra::Inst::new(0)),
                successors: List::since(&self.edges, start),
                predecessors: List::EMPTY,
                params: List::EMPTY,
                arguments: List::EMPTY,
            });
        }
        self.reversed_edges.sort_unstable();
        for edges in self.reversed_edges.chunk_by(|first, second| first.0 == second.0) {
            let sources = edges.iter().map(|&(_, source)| source);
            self.blocks[edges[0].0.index()].predecessors = List::new(&mut self.edges, sources);
        }
    }

    /// Lists the operands of all ops. `aliases` gives the register that stands for each.
    pub fn collect_operands(&mut self, pins: &[Pin], aliases: &[Register]) {
        self.register_count = aliases.len();
        self.effects.clear();
        self.operands.clear();
        for value in &mut self.values {
            *value = to_virtual(aliases[value.vreg()]);
        }
        for op in &self.ops {
            let start = self.operands.len();
            let mut collector = Collector {
                operands: &mut self.operands,
                start,
                aliases,
                clobbers: RegisterSet::EMPTY,
            };
            match op.kind {
                Kind::Target(mut inst) | Kind::Branch(mut inst) => {
                    T::visit(&mut inst, &mut collector)
                }
                Kind::Call(_) | Kind::Invoke(_) => collector.clobbers = self.call_clobbers,
                Kind::Undefined(mut register) => collector.write(&mut register),
                _ => {}
            }
            for &(mut register, role) in &pins[op.pins.range()] {
                collector.operand(&mut register, role);
            }
            let clobbers = collector.clobbers;
            self.effects.push((List::since(&self.operands, start), clobbers));
        }
    }

    #[inline]
    pub fn clobbers(&self, op: ra::Inst) -> RegisterSet {
        self.effects[op.index()].1
    }
}

fn dedup_tail(blocks: &mut Vec<ra::Block>, start: usize) {
    blocks[start..].sort_unstable();
    let mut end = start;
    for index in start..blocks.len() {
        if end == start || blocks[end - 1] != blocks[index] {
            blocks[end] = blocks[index];
            end += 1;
        }
    }
    blocks.truncate(end);
}

struct Collector<'a> {
    operands: &'a mut Vec<Operand>,
    start: usize,
    aliases: &'a [Register],
    clobbers: RegisterSet,
}

impl Operands for Collector<'_> {
    #[inline]
    fn operand(&mut self, register: &mut Register, role: Role) {
        if !register.is_virtual() {
            return;
        }
        let value = to_virtual(self.aliases[register.index()]);
        self.operands.push(match role {
            Role::Read => Operand::reg_use(value),
            Role::ReadLate => Operand::reg_use_at_end(value),
            Role::Write => Operand::reg_def(value),
            Role::WriteEarly => Operand::reg_def_at_start(value),
            Role::Overwrite => Operand::reg_reuse_def(value, self.operands.len() - self.start - 1),
            Role::ReadFrom(fixed) => Operand::reg_fixed_use(value, to_physical(fixed)),
            Role::WriteTo(fixed) => {
                self.clobbers = self.clobbers.without(fixed);
                Operand::reg_fixed_def(value, to_physical(fixed))
            }
        });
    }

    #[inline]
    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.operands.push(Operand::any_use(to_virtual(self.aliases[register.index()])));
        None
    }

    #[inline]
    fn clobber(&mut self, register: Register) {
        self.clobbers = self.clobbers.with(register);
    }
}

#[inline]
fn class(bank: Bank) -> RegClass {
    match bank {
        Bank::Integer => RegClass::Int,
        Bank::Vector => RegClass::Float,
    }
}

/// Indices past regalloc2's limit wrap; the allocator refuses a function that has such.
#[inline]
pub(crate) fn to_virtual(register: Register) -> VReg {
    VReg::new(register.index() & VReg::MAX, class(register.bank()))
}

#[inline]
pub(crate) fn to_physical(register: Register) -> PReg {
    PReg::new(register.number().into(), class(register.bank()))
}

#[inline]
pub(crate) fn from_physical(register: PReg) -> Register {
    let bank = if register.class() == RegClass::Int { Bank::Integer } else { Bank::Vector };
    Register::physical(bank, register.hw_enc() as u8)
}

#[inline]
pub(crate) fn to_set(registers: RegisterSet) -> PRegSet {
    registers.iter().map(to_physical).collect()
}

impl<T: Target> ra::Function for MachineFunction<T> {
    fn num_insts(&self) -> usize {
        self.ops.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        self.blocks[block.index()].ops
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.edges[self.blocks[block.index()].successors.range()]
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.edges[self.blocks[block.index()].predecessors.range()]
    }

    fn block_params(&self, block: ra::Block) -> &[VReg] {
        &self.values[self.blocks[block.index()].params.range()]
    }

    fn is_ret(&self, op: ra::Inst) -> bool {
        matches!(self.ops[op.index()].kind, Kind::Return(_) | Kind::Unreachable { .. })
    }

    fn is_branch(&self, op: ra::Inst) -> bool {
        matches!(self.ops[op.index()].kind, Kind::Jump | Kind::Branch(_) | Kind::Invoke(_))
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[VReg] {
        &self.values[self.blocks[block.index()].arguments.range()]
    }

    fn inst_operands(&self, op: ra::Inst) -> &[Operand] {
        &self.operands[self.effects[op.index()].0.range()]
    }

    fn inst_clobbers(&self, op: ra::Inst) -> PRegSet {
        to_set(self.clobbers(op))
    }

    fn num_vregs(&self) -> usize {
        self.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        let bank = if class == RegClass::Int { Bank::Integer } else { Bank::Vector };
        (bank.widest().bytes() / SPILL_UNIT) as usize
    }
}
