//! Lists the operands of all ops for the allocator, once selection knows which registers are aliases.

use legato_regalloc::{self as regalloc, Clobbers, OpKind};

use super::{Constraints, Kind, MachineFunction, Op, Pin};
use crate::{Address, Bank, Operands, Register, RegisterSet, Role, Target};

/// A virtual register as selection made it.
#[derive(Clone, Copy)]
pub(crate) struct VirtualRegister {
    /// Itself, or the register that it is an alias of.
    pub value: Register,
    /// How many bytes matter to the instructions that read it.
    pub bytes: u8,
}

impl<T: Target> MachineFunction<T> {
    /// Replaces each alias by the register that it stands for, and fills in the ops of the graph. A
    /// value gets the largest class that it is read as.
    pub fn collect_operands(&mut self, registers: &[VirtualRegister]) {
        let graph = &mut self.graph;
        for index in 0..graph.phi_values.len() {
            let VirtualRegister { value, bytes } = registers[graph.phi_values[index].index()];
            graph.phi_values[index] = value;
            graph.widen(value, bytes);
        }
        let mut collector = Collector { graph, registers, clobbered: RegisterSet::EMPTY };
        for (block, data) in self.blocks.enumerate() {
            for &id in &self.code[data.code.range()] {
                let op = &mut self.ops[id];
                if let Op { kind: Kind::Target(inst), constraints: None, .. } = op {
                    T::visit(inst, &mut collector);
                    collector.finish_op(OpKind::Normal);
                } else {
                    let constraints = op.constraints.map(|id| &self.constraints[id]);
                    collector.add_op::<T>(&mut op.kind, constraints, &mut self.pins);
                }
            }
            collector.graph.end_block(block);
        }
    }
}

impl<I> Kind<I> {
    #[inline]
    fn for_allocator(&self) -> OpKind {
        match self {
            Kind::Target(_) | Kind::Prologue | Kind::Removed => OpKind::Normal,
            Kind::Constant(_) | Kind::Undefined(_) => OpKind::Constant,
            Kind::Branch(_) => OpKind::Branch,
            Kind::Call(_) | Kind::Invoke(_) => OpKind::Call,
            Kind::Entry => OpKind::Entry,
            Kind::Jump => OpKind::Jump,
            Kind::Return(_) => OpKind::Return,
            Kind::Unreachable { .. } => OpKind::Unreachable,
        }
    }
}

struct Collector<'a> {
    graph: &'a mut regalloc::Function,
    registers: &'a [VirtualRegister],
    /// By the current op.
    clobbered: RegisterSet,
}

impl Collector<'_> {
    /// Adds an op of any kind. `pins` is the function's pool.
    #[inline(never)]
    fn add_op<T: Target>(
        &mut self,
        kind: &mut Kind<T::Inst>,
        constraints: Option<&Constraints>,
        pins: &mut [Pin],
    ) {
        match kind {
            Kind::Target(inst) | Kind::Constant(inst) | Kind::Branch(inst) => T::visit(inst, self),
            Kind::Undefined(register) => self.write(register),
            _ => {}
        }
        let kind = kind.for_allocator();
        let Some(constraints) = constraints else { return self.finish_op(kind) };
        for (register, role) in &mut pins[constraints.pins.range()] {
            self.operand(register, *role);
        }
        self.finish_op(kind);
        if kind == OpKind::Call {
            self.graph.set_clobbers(constraints.clobbers);
        }
    }

    #[inline(always)]
    fn finish_op(&mut self, kind: OpKind) {
        self.graph.add_op(kind);
        if !self.clobbered.is_empty() {
            self.graph.set_clobbers(Clobbers::of(std::mem::take(&mut self.clobbered)));
        }
    }
}

impl Operands for Collector<'_> {
    #[inline(always)]
    fn operand(&mut self, register: &mut Register, role: Role) {
        if !register.is_virtual() {
            return;
        }
        let VirtualRegister { value, bytes } = self.registers[register.index()];
        *register = value;
        self.graph.add_operand(value, role);
        if !role.is_output() && value.bank() == Bank::Vector {
            self.graph.widen(value, bytes);
        }
    }

    #[inline(always)]
    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.operand(register, Role::ReadAnywhere);
        None
    }

    #[inline]
    fn clobber(&mut self, register: Register) {
        self.clobbered = self.clobbered.with(register);
    }
}
