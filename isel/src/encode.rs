//! Walks an allocated function and has the target encode each instruction and each move.
//!
//! A block that holds only a jump is left out, and what leads to it leads to its target.

use legato_emit::{Buffer, Code, Label};
use legato_mir::debug::Variable;
use legato_mir::{Attribute, Block, FrameStyle, Function, Id, Module, Opcode};
use legato_regalloc::{self as ra, Allocation, Edit, Home, OpKind};

use crate::control_flow::{ControlFlow, terminator};
use crate::layout::Layout;
use crate::machine::{Kind, MachineFunction};
use crate::{Address, Bank, Base, Frame, Operands, Register, RegisterSet, Role, Target};

pub(crate) struct Encoder<T: Target> {
    buffer: Buffer<T::Branch>,
    scratch: T::Scratch,
    /// For each block, itself or a block further along the jumps that it starts.
    forwards: Vec<ra::Block>,
    labels: Vec<Label>,
    layout: Layout,
    /// The blocks that start with a [`Landing::Jump`], in order.
    marked: Vec<ra::Block>,
}

impl<T: Target> Default for Encoder<T> {
    fn default() -> Self {
        Encoder {
            buffer: Buffer::default(),
            scratch: T::Scratch::default(),
            forwards: Vec::new(),
            labels: Vec::new(),
            layout: Layout::default(),
            marked: Vec::new(),
        }
    }
}

/// What a target encodes into.
pub struct Emitter<'a, T: Target> {
    pub target: &'a T,
    pub module: &'a Module,
    pub frame: &'a Frame,
    pub buffer: &'a mut Buffer<T::Branch>,
    pub scratch: &'a mut T::Scratch,
    func: &'a Function,
    control_flow: &'a ControlFlow,
    machine: &'a MachineFunction<T>,
    allocation: &'a Allocation,
    labels: &'a [Label],
    destinations: &'a [ra::Block],
    /// The first edit that has not been encoded, if blocks are in their own order.
    edit: usize,
    block: Block,
    start: Label,
    /// The label of the code that comes after this block.
    next: Option<Label>,
    /// The op that is being encoded, if it leaves the function.
    exit: usize,
}

/// What may come to a place, where the processor checks that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Landing {
    Call,
    Jump,
}

/// How to encode a `G_BRCOND`: branch to `taken`, then [`Emitter::jump`] to `otherwise`.
#[derive(Clone, Copy)]
pub struct TwoWay {
    /// Whether `taken` is for when the condition fails.
    pub inverted: bool,
    pub taken: Label,
    pub otherwise: Label,
}

impl<T: Target> Encoder<T> {
    pub fn run(
        &mut self,
        target: &T,
        module: &Module,
        func: &Function,
        control_flow: &ControlFlow,
        machine: &MachineFunction<T>,
        allocation: &Allocation,
    ) -> Code {
        self.thread_jumps(machine, allocation, control_flow.compares_addresses);
        self.layout.arrange(func, machine, &self.forwards, control_flow.profile.as_ref());
        self.marked.clear();
        if func.attributes.has(Attribute::MarkBlocks) {
            self.find_marked_blocks(func, control_flow, machine);
        }
        let mut emitter = Emitter {
            target,
            module,
            frame: &machine.frame,
            buffer: &mut self.buffer,
            scratch: &mut self.scratch,
            func,
            control_flow,
            machine,
            allocation,
            labels: &self.labels,
            destinations: &self.forwards,
            edit: 0,
            block: func.entry(),
            start: self.labels[0],
            next: None,
            exit: 0,
        };
        if func.attributes.has(Attribute::MarkEntry) {
            T::encode_landing(&mut emitter, Landing::Call);
        }
        if func.frame != Some(FrameStyle::Naked) {
            T::prologue(&mut emitter);
        }
        for (place, &(block, starts_loop)) in self.layout.order.iter().enumerate() {
            if starts_loop && let Some(align) = T::LOOP_ALIGN {
                emitter.buffer.align(align);
            }
            emitter.start = self.labels[block.index()];
            emitter.buffer.bind(emitter.start);
            if self.marked.binary_search(&block).is_ok() {
                T::encode_landing(&mut emitter, Landing::Jump);
            }
            let next =
                self.layout.order.get(place + 1).filter(|_| !control_flow.compares_addresses);
            emitter.next = next.map(|(next, _)| self.labels[next.index()]);
            emitter.encode_block(block);
        }
        for &(symbol, block) in &func.labels {
            let label = emitter.label(block);
            emitter.buffer.export(symbol, label);
        }
        let mut code = self.buffer.finish();
        if func.exceptions.personality.is_some() {
            code.exceptions.clone_from(&func.exceptions);
        }
        if !func.debug.is_empty() {
            code.debug.scopes.clone_from(&func.debug.scopes);
            let placed = |variable: &Variable| {
                (variable.clone(), machine.frame.offset_from_top(func, variable.slot))
            };
            code.debug.variables = func.debug.variables.iter().map(placed).collect();
        }
        code
    }

    /// Finds the blocks that an indirect jump or the unwinder leads to.
    fn find_marked_blocks(
        &mut self,
        func: &Function,
        control_flow: &ControlFlow,
        machine: &MachineFunction<T>,
    ) {
        let mut marked = Vec::new();
        let mut addressed: Vec<Block> = func.labels.iter().map(|&(_, block)| block).collect();
        for &block in &control_flow.order {
            let targets = func.successors(block);
            marked.extend_from_slice(match func[terminator(func, block)].opcode {
                Opcode::BrIndirect => targets,
                Opcode::BrJumpTable if T::MARKS_TABLE_TARGETS => targets,
                Opcode::Invoke => &targets[1..],
                _ => &[],
            });
            // Assembly can jump to any address that it is given.
            for inst in func.insts(block).filter(|&inst| func[inst].opcode == Opcode::BlockAddr) {
                addressed.extend(func.blocks_of(inst));
            }
        }
        // The entry stands in for a block that is never reached.
        let landings = addressed.iter().map(|&block| control_flow.landing(func, block));
        marked.extend(landings.filter(|&landing| landing != func.entry()));
        let destination = |&block: &Block| self.forwards[machine.block_of(block).index()];
        self.marked.extend(marked.iter().map(destination));
        self.marked.sort_unstable();
    }

    fn thread_jumps(
        &mut self,
        machine: &MachineFunction<T>,
        allocation: &Allocation,
        keeps_all: bool,
    ) {
        self.forwards.clear();
        let graph = &machine.graph;
        self.forwards.extend(graph.blocks.ids());
        let mut edited = allocation.edits.iter().map(|edit| edit.op as usize).peekable();
        for block in graph.blocks.ids().skip(1) {
            let ops = graph.ops_of(block);
            let is_omitted = |&op: &usize| allocation.omits(&graph.ops()[op]);
            let first = ops.clone().find(|op| !is_omitted(op)).expect("a block has an end");
            while edited.next_if(|&op| op < ops.start).is_some() {}
            let is_jump = graph.ops()[first].kind == OpKind::Jump;
            if is_jump && edited.peek().is_none_or(|&op| op > first) && !keeps_all {
                // An empty loop leads back to this block, which then stays.
                self.forwards[block.index()] = self.destination(graph.successors(block)[0]);
            }
        }
        self.labels.clear();
        self.labels.extend(graph.blocks.iter().map(|_| self.buffer.label()));
        for index in 0..self.labels.len() {
            let destination = self.destination(ra::Block::new(index));
            (self.forwards[index], self.labels[index]) =
                (destination, self.labels[destination.index()]);
        }
    }

    /// The end of the jumps from `block`. The walk halves the chain as it goes.
    fn destination(&mut self, mut block: ra::Block) -> ra::Block {
        while self.forwards[block.index()] != block {
            let further = self.forwards[self.forwards[block.index()].index()];
            self.forwards[block.index()] = further;
            block = further;
        }
        block
    }
}

impl<T: Target> Emitter<'_, T> {
    /// The register and the offset that `address` stands for.
    #[inline]
    pub fn locate(&self, address: Address) -> (Register, i32) {
        self.frame.locate::<T>(address)
    }

    /// Where control last could have entered. This tells the copies of a block apart.
    #[inline]
    pub fn start(&self) -> Label {
        self.start
    }

    /// The label at the address of `block`.
    pub fn label(&self, block: Block) -> Label {
        self.block_label(self.control_flow.landing(self.func, block))
    }

    #[inline]
    fn block_label(&self, block: Block) -> Label {
        self.labels[self.machine.block_of(block).index()]
    }

    /// Goes to `label`, which takes no instruction if it comes next. This ends the block.
    #[inline]
    pub fn jump(&mut self, label: Label) {
        if self.next != Some(label) {
            self.buffer.branch(T::JUMP, label);
        }
    }

    /// The ways out of this block, which ends in a `G_BRCOND`.
    #[inline]
    pub fn two_way(&self) -> TwoWay {
        let [yes, no] =
            [0, 1].map(|index| self.block_label(self.func.successors(self.block)[index]));
        match self.next == Some(yes) {
            true => TwoWay { inverted: true, taken: no, otherwise: yes },
            false => TwoWay { inverted: false, taken: yes, otherwise: no },
        }
    }

    /// The label of the table for this block's `G_BRJT`. See [`Buffer::jump_table`].
    pub fn jump_table(&mut self) -> Label {
        let label = |&block| self.labels[self.machine.block_of(block).index()];
        self.buffer.jump_table(self.func.successors(self.block).iter().map(label))
    }

    /// Puts the piece of inline assembly that [`Target::assembly`] was given the number of.
    pub fn assembly(&mut self, number: u32) {
        let statement = &self.machine.assembly[number as usize];
        let text = statement.text(&T::SYNTAX, &|address| self.locate(address));
        let text = text.expect("selection has checked the template");
        let labels = statement.blocks.iter().map(|&(operand, block)| (operand, self.label(block)));
        self.buffer.assembly(text, statement.position, labels.collect());
    }

    /// The registers that the epilogue clears just before it returns.
    pub fn registers_to_clear(&self) -> RegisterSet {
        let mut cleared = RegisterSet::EMPTY;
        if self.func.attributes.has(Attribute::ZeroIntegers) {
            cleared = cleared | T::REGISTERS.volatile.in_bank(Bank::Integer);
        }
        let has_vectors = !self.func.attributes.has(Attribute::NoVectorRegisters);
        if self.func.attributes.has(Attribute::ZeroVectors) && has_vectors {
            cleared = cleared | T::REGISTERS.volatile.in_bank(Bank::Vector);
        }
        cleared = cleared - self.frame.saved;
        let results = self.machine.graph.operands_of(&self.machine.graph.ops()[self.exit]);
        results
            .iter()
            .filter_map(|result| result.fixed_register())
            .fold(cleared, RegisterSet::without)
    }

    /// `longjmp` comes back to a call of `setjmp` by an indirect jump.
    fn mark_return(&mut self) {
        if self.func.returns_twice && self.func.attributes.has(Attribute::MarkBlocks) {
            T::encode_landing(self, Landing::Jump);
        }
    }

    fn invoke(&mut self, call: T::Inst) {
        let [normal, unwind] = [0, 1].map(|index| self.func.successors(self.block)[index]);
        let pad = self.func.landing_pad(unwind).expect("an invoke unwinds to a landing pad");
        T::encode(self, call);
        self.buffer.unwind_to(self.block_label(unwind), self.func[pad].imm.clauses());
        self.mark_return();
        self.jump(self.block_label(normal));
    }

    #[inline]
    fn encode_block(&mut self, block: ra::Block) {
        let (func, machine, edits) = (self.func, self.machine, &self.allocation.edits);
        let ops = machine.graph.ops_of(block);
        self.block = machine.sources[block];
        if self.control_flow.profile.is_some() {
            self.edit = edits.partition_point(|edit| edit.op < ops.start as u32);
        }
        for op in ops {
            if !func.debug.is_empty() {
                self.buffer.locate(func.location(machine.ops[op].location).source);
            }
            while let Some(edit) = edits.get(self.edit).filter(|edit| edit.op == op as u32) {
                self.edit += 1;
                self.edit(edit);
            }
            self.op(op);
        }
    }

    /// A jump to a short block that ends in an indirect branch becomes a copy of that block. Each
    /// handler of an interpreter then has a branch of its own, which is easier to predict.
    fn go_on(&mut self) {
        const SHORT: usize = 12;
        let target =
            self.destinations[self.machine.block_of(self.func.successors(self.block)[0]).index()];
        let label = self.labels[target.index()];
        let is_dispatch = self.func[terminator(self.func, self.machine.sources[target])].opcode
            == Opcode::BrIndirect;
        if is_dispatch
            && self.machine.graph.ops_of(target).len() <= SHORT
            && self.next != Some(label)
            && self.control_flow.profile.is_some()
        {
            self.encode_block(target);
        } else {
            self.jump(label);
        }
    }

    #[inline]
    fn op(&mut self, op: usize) {
        let (machine, allocation) = (self.machine, self.allocation);
        match machine.ops[op].kind {
            Kind::Constant(_) if allocation.omits(&machine.graph.ops()[op]) => {}
            Kind::Target(mut inst) | Kind::Constant(mut inst) | Kind::Branch(mut inst) => {
                let places = allocation.places[machine.graph.ops()[op].operands.range()].iter();
                T::visit(&mut inst, &mut Assigner { places, allocation });
                T::encode(self, inst);
            }
            Kind::Call(inst) => {
                T::encode(self, inst);
                self.mark_return();
            }
            Kind::Jump => self.go_on(),
            Kind::Invoke(inst) => self.invoke(inst),
            Kind::Return(callee) => {
                self.exit = op;
                T::epilogue(self, callee);
            }
            Kind::Unreachable { traps: true } => T::encode_trap(self),
            Kind::Unreachable { traps: false } | Kind::Entry | Kind::Undefined(_) => {}
        }
    }

    fn edit(&mut self, &Edit { op, to, from, bytes, .. }: &Edit) {
        let ty = ra::Class { bank: to.bank(), bytes }.ty();
        if to.is_virtual() {
            T::encode_spill(self, from, ty, spill_address(self.allocation.home(to)));
        } else if !from.is_virtual() {
            T::encode_move(self, to, from, ty);
        } else {
            match self.allocation.home(from) {
                Home::Definition(definition) => self.remake(definition as usize, to, op as usize),
                home => T::encode_reload(self, to, ty, spill_address(home)),
            }
        }
    }

    /// Repeats the definition of a constant before `op`. One with arbitrary bits takes no code.
    fn remake(&mut self, definition: usize, to: Register, op: usize) {
        let Kind::Constant(mut inst) = self.machine.ops[definition].kind else { return };
        if !matches!(self.machine.ops[op].kind, Kind::Jump | Kind::Call(_) | Kind::Return(_)) {
            inst = T::sparing_flags(inst);
        }
        T::visit(&mut inst, &mut Assigner { places: [to].iter(), allocation: self.allocation });
        T::encode(self, inst);
    }
}

fn spill_address(home: Home) -> Address {
    let Home::Slot(offset) = home else { unreachable!("a value that is stored has a slot") };
    Address { base: Base::Spills, offset: offset as i32 }
}

/// Replaces each virtual register by the one that it was given.
struct Assigner<'a> {
    places: std::slice::Iter<'a, Register>,
    allocation: &'a Allocation,
}

impl Operands for Assigner<'_> {
    #[inline]
    fn operand(&mut self, register: &mut Register, _: Role) {
        if register.is_virtual() {
            *register = *self.places.next().expect("each operand has a place");
        }
    }

    #[inline]
    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.read(register);
        register.is_virtual().then(|| spill_address(self.allocation.home(*register)))
    }

    #[inline]
    fn clobber(&mut self, _: Register) {}
}
