//! Walks a finished machine function, and has the target encode each instruction.

use std::collections::BTreeSet;

use legato_abi::Convention;
use legato_emit::{Buffer, Code, Label, Unwind};
use legato_mir::{Attribute, Block, FrameStyle, Function, IdVec, Module, Opcode};

use crate::control_flow::{ControlFlow, terminator};
use crate::debug::describe_code;
use crate::frame::StackLimit;
use crate::machine::{Kind, MachineBlock, MachineFunction, Op, OpId, Site};
use crate::{Address, Bank, Frame, Register, RegisterSet, Role, Target};

/// The memory that encoding reuses.
pub(crate) struct Encoder<T: Target> {
    buffer: Buffer<T::Branch>,
    pub scratch: T::Scratch,
    labels: IdVec<MachineBlock, Label>,
    /// The blocks that start with a [`Landing::Jump`], sorted.
    landings: Vec<MachineBlock>,
}

impl<T: Target> Default for Encoder<T> {
    fn default() -> Self {
        Encoder {
            buffer: Buffer::default(),
            scratch: T::Scratch::default(),
            labels: IdVec::default(),
            landings: Vec::new(),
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
    /// In a shrink-wrapped function, what `frame` is before the prologue.
    unbuilt: Option<&'a Frame>,
    func: &'a Function,
    control_flow: &'a ControlFlow,
    machine: &'a MachineFunction<T>,
    labels: &'a IdVec<MachineBlock, Label>,
    block: MachineBlock,
    /// The label that this block may fall through to.
    next: Option<Label>,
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
    ) -> Code {
        self.labels.clear();
        for _ in machine.blocks.ids() {
            self.labels.push(self.buffer.label());
        }
        self.landings.clear();
        if func.attributes.has(Attribute::MarkBlocks) {
            self.find_landings(func, control_flow, machine);
        }
        let is_wrapped = !machine.blocks[MachineBlock::FIRST].has_frame;
        let unbuilt = is_wrapped.then(|| machine.frame.unbuilt::<T>());
        let mut emitter = Emitter {
            target,
            module,
            frame: unbuilt.as_ref().unwrap_or(&machine.frame),
            unbuilt: unbuilt.as_ref(),
            buffer: &mut self.buffer,
            scratch: &mut self.scratch,
            func,
            control_flow,
            machine,
            labels: &self.labels,
            block: MachineBlock::FIRST,
            next: None,
        };
        emitter.encode_function(&self.landings);
        let mut code = self.buffer.finish();
        code.constants.clone_from(&machine.constants);
        code.frame_size = machine.frame.size;
        code.has_dynamic_frame = machine.frame.has_allocations;
        if func.exceptions.personality.is_some() {
            code.exceptions.clone_from(&func.exceptions);
        }
        if !machine.views.is_empty() {
            describe_code(&func.debug, machine, &mut code.debug);
        }
        code
    }

    /// Finds the blocks that an indirect jump or the unwinder leads to.
    fn find_landings(
        &mut self,
        func: &Function,
        control_flow: &ControlFlow,
        machine: &MachineFunction<T>,
    ) {
        let mut address_taken: Vec<Block> = func.labels.iter().map(|&(_, block)| block).collect();
        // The copies of an indirect branch share its list of targets, which may be long.
        let mut seen_lists = BTreeSet::new();
        for (block, data) in machine.blocks.enumerate() {
            let targets = machine.targets_of(block);
            let list = data.targets.range();
            match func[terminator(func, data.source)].opcode {
                Opcode::BrIndirect if seen_lists.insert((list.start, list.end)) => {
                    self.landings.extend(targets);
                }
                Opcode::BrJumpTable if T::MARKS_TABLE_TARGETS => self.landings.extend(targets),
                Opcode::Invoke => self.landings.push(targets[1]),
                _ => {}
            }
            // Assembly can jump to any address that it is given.
            for inst in func.insts(data.source) {
                if func[inst].opcode == Opcode::BlockAddr {
                    address_taken.extend(func.blocks_of(inst));
                }
            }
        }
        for block in address_taken {
            let landing = control_flow.block_at_address(func, block);
            // The entry stands in for a block that is never reached.
            if landing != func.entry() {
                self.landings.push(machine.destination_of(landing));
            }
        }
        self.landings.sort_unstable();
    }
}

impl<'a, T: Target> Emitter<'a, T> {
    /// The register and the offset that `address` stands for.
    #[inline]
    pub fn locate(&self, address: Address) -> (Register, i32) {
        self.frame.locate::<T>(address)
    }

    /// The label at the address of `block`.
    pub fn label(&self, block: Block) -> Label {
        self.labels
            [self.machine.destination_of(self.control_flow.block_at_address(self.func, block))]
    }

    /// The label of the target with this index among those of the current block.
    #[inline]
    fn target_label(&self, index: usize) -> Label {
        self.labels[self.machine.targets_of(self.block)[index]]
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
        let if_true = self.target_label(0);
        let if_false = self.target_label(1);
        let favors_second = self.machine.blocks[self.block].favors_second;
        if self.next == Some(if_true) || favors_second && self.next != Some(if_false) {
            TwoWay { inverted: true, taken: if_false, otherwise: if_true }
        } else {
            TwoWay { inverted: false, taken: if_true, otherwise: if_false }
        }
    }

    /// The label of the table for this block's `G_BRJT`. See [`Buffer::jump_table`].
    pub fn jump_table(&mut self) -> Label {
        let targets = self.machine.targets_of(self.block);
        self.buffer.jump_table(targets.iter().map(|&target| self.labels[target]))
    }

    /// Puts the piece of inline assembly that [`Target::assembly`] was given the number of.
    pub fn assembly(&mut self, number: u32) {
        let statement = &self.machine.assembly[number as usize];
        let text = statement.text(&T::SYNTAX, &|address| self.locate(address));
        let text = text.expect("selection has checked the template");
        let labels = statement.blocks.iter().map(|&(operand, block)| (operand, self.label(block)));
        self.buffer.assembly(text, statement.position, labels.collect());
    }

    /// The function's own calling convention.
    #[inline]
    pub fn convention(&self) -> &'static Convention {
        self.target.platform().convention(self.func.signature.conv)
    }

    /// Whether an exception may stop in the function.
    pub fn has_personality(&self) -> bool {
        self.func.exceptions.personality.is_some()
    }

    /// The registers that the epilogue clears just before it returns.
    pub fn registers_to_clear(&self) -> RegisterSet {
        let volatile = self.frame.volatile::<T>();
        let mut cleared = RegisterSet::EMPTY;
        if self.func.attributes.has(Attribute::ZeroIntegers) {
            cleared = cleared | volatile.in_bank(Bank::Integer);
        }
        let has_vectors = !self.func.attributes.has(Attribute::NoVectorRegisters);
        if self.func.attributes.has(Attribute::ZeroVectors) && has_vectors {
            cleared = cleared | volatile.in_bank(Bank::Vector);
        }
        cleared = cleared - self.frame.saved - self.frame.reserved;
        let exit = self.machine.code_of(self.block).last().expect("a block has an end");
        for &(_, role) in self.machine.pins_of(&self.machine.ops[*exit]) {
            if let Role::ReadFrom(result) = role {
                cleared = cleared.without(result);
            }
        }
        cleared
    }

    fn encode_function(&mut self, landings: &[MachineBlock]) {
        let func = self.func;
        let machine = self.machine;
        if func.attributes.has(Attribute::MarkEntry) {
            T::encode_landing(self, Landing::Call);
        }
        if let Some(limit) = machine.frame.limit {
            self.encode_stack_check(limit);
        }
        if func.frame != Some(FrameStyle::Naked) && self.unbuilt.is_none() {
            T::prologue(self);
        }
        // An explicit jump keeps an empty block's address apart from that of the next.
        let may_fall_through = !self.control_flow.compares_addresses;
        let has_lines = !func.debug.is_empty();
        for (place, &block) in machine.layout.iter().enumerate() {
            if let Some(align) = T::LOOP_ALIGN
                && machine.blocks[block].is_aligned
            {
                self.buffer.align(align);
            }
            self.buffer.bind(self.labels[block]);
            if let Some(unbuilt) = self.unbuilt {
                self.switch_frame(block, unbuilt);
            }
            if !landings.is_empty() && landings.binary_search(&block).is_ok() {
                T::encode_landing(self, Landing::Jump);
            }
            let next = machine.layout.get(place + 1).filter(|_| may_fall_through);
            self.block = block;
            self.next = next.map(|&next| self.labels[next]);
            for &id in machine.code_of(block) {
                let op = &machine.ops[id];
                if has_lines {
                    self.buffer.start_point();
                }
                match &op.kind {
                    Kind::Target(inst) if machine.sites.is_empty() => T::encode(self, inst),
                    _ => self.encode_op(id, op),
                }
            }
        }
        for &(symbol, block) in &func.labels {
            self.buffer.export(symbol, self.label(block));
        }
    }

    /// Tells the unwinder if `block` starts with a frame and the one before it ends without, or the
    /// reverse. Placement puts a prologue before the first block that needs one.
    fn switch_frame(&mut self, block: MachineBlock, unbuilt: &'a Frame) {
        let machine = self.machine;
        let first = &machine.ops[machine.code_of(block)[0]];
        let has_frame = machine.blocks[block].has_frame && !matches!(first.kind, Kind::Prologue);
        if has_frame != machine.blocks[self.block].has_frame {
            self.buffer.unwind(if has_frame { Unwind::WithFrame } else { Unwind::WithoutFrame });
        }
        self.frame = if machine.blocks[block].has_frame { &machine.frame } else { unbuilt };
    }

    /// Traps before the prologue, unless the whole frame fits above the limit.
    fn encode_stack_check(&mut self, limit: StackLimit) {
        let fits = self.buffer.label();
        T::check_stack(self, limit.place, self.frame.reach(), fits);
        let trap = self.buffer.here();
        T::encode_trap(self);
        self.buffer.trap_since(trap, limit.code);
        self.buffer.bind(fits);
    }

    #[inline(never)]
    fn encode_op(&mut self, id: OpId, op: &Op<T::Inst>) {
        match &op.kind {
            Kind::Target(inst) => self.encode_site(id, inst),
            Kind::Constant(inst) | Kind::Branch(inst) => T::encode(self, inst),
            Kind::Call(call) => {
                self.encode_site(id, call);
                self.mark_return_address();
            }
            Kind::Invoke(call) => self.encode_invoke(id, call),
            Kind::Prologue => T::prologue(self),
            Kind::Jump => self.jump(self.target_label(0)),
            Kind::Return(exit) => T::epilogue(self, *exit),
            Kind::Unreachable { traps: true } => T::encode_trap(self),
            Kind::Unreachable { traps: false } => {}
            Kind::Entry | Kind::Undefined(_) | Kind::Removed => {}
        }
    }

    /// Encodes the instruction of an op that may have a [`Site`].
    fn encode_site(&mut self, id: OpId, inst: &T::Inst) {
        match self.machine.site_of(id) {
            None => T::encode(self, inst),
            Some(Site::Trap(code)) => {
                let start = self.buffer.here();
                T::encode(self, inst);
                self.buffer.trap_since(start, code);
            }
            Some(Site::Safepoint(roots)) => {
                T::encode(self, inst);
                self.buffer.stack_map(
                    self.frame.root_offsets(self.func, &self.machine.roots[roots.range()]),
                );
            }
        }
    }

    fn encode_invoke(&mut self, id: OpId, call: &T::Inst) {
        let func = self.func;
        let unwind = func.successors(self.machine.blocks[self.block].source)[1];
        let pad = func.landing_pad(unwind).expect("an invoke unwinds to a landing pad");
        self.encode_site(id, call);
        self.buffer.unwind_to(self.target_label(1), func[pad].imm.clauses());
        self.mark_return_address();
        self.jump(self.target_label(0));
    }

    /// `longjmp` comes back to a call of `setjmp` by an indirect jump.
    #[inline]
    fn mark_return_address(&mut self) {
        if self.func.returns_twice && self.func.attributes.has(Attribute::MarkBlocks) {
            T::encode_landing(self, Landing::Jump);
        }
    }
}
