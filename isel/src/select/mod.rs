//! Instruction selection, from the last instruction to the first.
//!
//! Users come before definitions, so an instruction is selected only if a user has asked for its
//! register; one that all its users folded is never seen.
//!
//! ```text
//! %2 = G_SHL %0, 3          never selected: nothing has asked for the register of %2
//! %3 = G_ADD %1, %2         add %3, %1, %0, lsl 3      asks for %1 and %0
//! G_RET %3                  return                     selected first, and asks for %3
//! ```
//!
//! The ops for one generic instruction are emitted in their own order and are *pending* until it is
//! done. They then go before all that has been selected so far.

pub(crate) mod assembly;
mod calls;
mod constants;
mod lists;
mod matchers;
mod phis;
mod safepoints;
mod sandbox;

use legato_abi::Convention;
use legato_mir::cfg::Profile;
use legato_mir::{
    Attribute, Block, Diagnostic, Function, IdVec, Imm, Inst, List, LocationId, Module, Opcode,
    Reg, Slot, Type,
};
use legato_regalloc::{Class, Clobbers};

pub(crate) use calls::{assign_params, choose_tail_calls, restore_after_calls};

use crate::control_flow::terminator;
use crate::machine::{
    Constraints, Kind, MachineBlock, MachineFunction, Op, OpId, Pin, VirtualRegister,
};
use crate::{Address, Bank, Base, Register, Settings, Target};

/// The memory that selection reuses.
#[derive(Default)]
pub(crate) struct Selection {
    /// The register of each value that has been asked for.
    registers: IdVec<Reg, Option<Register>>,
    virtual_registers: Vec<VirtualRegister>,
    /// The registers that are aliases, in the order of selection.
    aliased: Vec<Register>,
    /// How many ops each block has.
    op_counts: IdVec<MachineBlock, u32>,
    phis: phis::PhiValues,
    shared_constants: constants::SharedConstants,
    list_places: lists::ListPlaces,
    /// The invoke that returns to each block, where it leaves results on the float stack.
    late_results: Vec<(Block, Inst)>,
    /// The calls that have live roots, in the order of their numbers.
    safepoints: Vec<(Inst, List<Slot>)>,
    warnings: Vec<Diagnostic>,
}

/// What a target selects with.
pub struct Selector<'a, T: Target> {
    pub target: &'a T,
    pub module: &'a Module,
    pub func: &'a Function,
    pub settings: Settings,
    profile: Option<&'a Profile>,
    state: &'a mut Selection,
    machine: &'a mut MachineFunction<T>,
    block: Block,
    /// The earliest instruction that the pending ops stand for.
    current: Inst,
    location: Option<LocationId>,
    /// An earlier store that has been selected together with a later one.
    absorbed_store: Option<Inst>,
    /// Where in the code the pending ops start. They are in their order, and all before is reversed.
    pending_start: usize,
    /// Where in the code the next constant goes: the latest place at which the flags are dead.
    constants_end: usize,
    /// The function's own.
    convention: &'static Convention,
    variadic: Option<&'a calls::Variadic>,
    /// The earliest instruction that cannot be selected.
    error: Option<Diagnostic>,
}

impl Selection {
    pub fn run<T: Target>(
        &mut self,
        target: &T,
        module: &Module,
        func: &mut Function,
        settings: Settings,
        profile: Option<&Profile>,
        machine: &mut MachineFunction<T>,
    ) -> Result<(), Diagnostic> {
        let convention = target.platform().convention(func.signature.conv);
        let params = assign_params(func, convention);
        machine.frame.popped = convention.popped(&params);
        let variadic = func.signature.variadic.then(|| calls::Variadic::new(func, convention));
        self.registers.reset(func.reg_count(), None);
        if profile.is_some() {
            self.shared_constants.reset(func.reg_count());
        }
        self.virtual_registers.clear();
        self.list_places.reset();
        self.phis.collect(func, &machine.selected_as);
        self.op_counts.reset(machine.blocks.len(), 0);
        let mut selector = Selector {
            target,
            module,
            func,
            settings,
            profile,
            state: self,
            machine,
            block: func.entry(),
            current: Inst::FIRST,
            location: None,
            absorbed_store: None,
            pending_start: 0,
            constants_end: 0,
            convention,
            variadic: variadic.as_ref(),
            error: None,
        };
        selector.find_late_results();
        for block in selector.machine.blocks.ids().rev() {
            let later_ops = selector.machine.code.len();
            selector.select_block(block);
            if block == MachineBlock::FIRST {
                selector.location = None;
                selector.select_entry(&params);
                selector.flush();
            }
            selector.state.op_counts[block] = (selector.machine.code.len() - later_ops) as u32;
        }
        if func.attributes.has(Attribute::NoX87) {
            selector.refuse_float_stack();
        }
        let error = selector.error;
        func.warnings.append(&mut self.warnings);
        self.finish(machine);
        error.map_or(Ok(()), Err)
    }

    /// The virtual register that holds `reg`, if selection has made one.
    pub fn register_of(&self, reg: Reg) -> Option<Register> {
        Some(self.virtual_registers[self.registers[reg]?.index()].value)
    }

    /// Puts the ops in forward order, and resolves each chain of aliases from its earliest link.
    fn finish<T: Target>(&mut self, machine: &mut MachineFunction<T>) {
        machine.code.reverse();
        let mut end = 0;
        for (block, &count) in machine.blocks.iter_mut().zip(self.op_counts.iter()) {
            let start = end;
            end += count as usize;
            block.code = List::since(&machine.code[..end], start);
        }
        for register in self.aliased.drain(..).rev() {
            let alias = self.virtual_registers[register.index()].value;
            self.virtual_registers[register.index()].value =
                self.virtual_registers[alias.index()].value;
        }
        machine.graph.add_smallest_values(self.virtual_registers.iter().map(|it| it.value.bank()));
        machine.collect_operands(&self.virtual_registers);
    }
}

impl<T: Target> Selector<'_, T> {
    /// The register to read the value `reg` from.
    ///
    /// A constant or an address is made before all ops since the last [`Selector::settle`], so
    /// making it may change the flags.
    #[inline]
    pub fn input(&mut self, reg: Reg) -> Register {
        if self.is_made_anew(reg) { self.rematerialize(reg) } else { self.output(reg) }
    }

    /// The register to write the value `reg` to.
    #[inline]
    pub fn output(&mut self, reg: Reg) -> Register {
        self.state.registers[reg].unwrap_or_else(|| self.first_register(reg))
    }

    #[inline(never)]
    fn first_register(&mut self, reg: Reg) -> Register {
        let register = self.register_for(self.func.ty(reg));
        self.state.registers[reg] = Some(register);
        register
    }

    /// The register of a value that is only moved to a phi, a callee or the caller. Bits that nobody
    /// else reads can be whatever lies there.
    #[inline]
    fn passed_on(&mut self, reg: Reg) -> Register {
        if !self.func.is_dont_care(reg) || T::BOXES_FLOATS && self.func.ty(reg).is_float() {
            return self.input(reg);
        }
        let register = self.register_for(self.func.ty(reg));
        self.push(Kind::Undefined(register));
        register
    }

    /// A new register for a value of type `ty`. Moves and spills may lose the bytes above that.
    #[inline]
    pub fn register_for(&mut self, ty: Type) -> Register {
        self.register_in(Class::of(ty))
    }

    #[inline]
    fn register_in(&mut self, class: Class) -> Register {
        let value = Register::virtual_(class.bank, self.state.virtual_registers.len());
        self.state.virtual_registers.push(VirtualRegister { value, bytes: class.bytes });
        value
    }

    /// The register that later instructions read `reg` from, for the caller to write in place of
    /// the definition, which is in this block. That is selected only if an earlier user asks again.
    #[inline]
    pub fn sink(&mut self, reg: Reg) -> Option<Register> {
        self.local_def(reg)?;
        self.state.registers[reg].take()
    }

    /// Whether an instruction that has been selected reads the register of `reg`.
    #[inline]
    pub fn is_needed(&self, reg: Reg) -> bool {
        self.state.registers[reg].is_some()
    }

    /// How many bytes of the virtual `register` its moves and spills keep, at least.
    #[inline]
    pub fn size_of(&self, register: Register) -> u8 {
        self.state.virtual_registers[register.index()].bytes
    }

    /// The size in bytes of the machine's widest register for floats and vectors.
    #[inline]
    fn widest_register(&self) -> u32 {
        let widest_vector = self.target.rules().registers().max_vector_bits() / u8::BITS;
        widest_vector.max(T::REGISTERS.vector_bytes.into())
    }

    /// A new register of which all bytes matter, or those of the narrowest vector register.
    #[inline]
    pub fn temporary(&mut self, bank: Bank) -> Register {
        match bank {
            Bank::Integer => self.register_in(Class::smallest(bank)),
            Bank::Vector => self.register_in(Class { bank, bytes: T::REGISTERS.vector_bytes }),
        }
    }

    /// Defines `to`, with no instruction, as the virtual register `from` of the same bank.
    #[inline]
    pub fn alias(&mut self, to: Register, from: Register) {
        debug_assert_eq!(to.bank(), from.bank());
        let registers = &mut self.state.virtual_registers;
        registers[to.index()].value = registers[from.index()].value;
        self.state.aliased.push(to);
    }

    #[inline]
    pub fn emit(&mut self, inst: T::Inst) {
        self.push(Kind::Target(inst));
    }

    /// Emits an instruction that has further operands in fixed registers: those of `pins`, whose
    /// roles are [`crate::Role::ReadFrom`] and then [`crate::Role::WriteTo`].
    pub fn emit_pinned(&mut self, inst: T::Inst, pins: &[Pin]) {
        self.push_pinned(Kind::Target(inst), pins);
    }

    /// Emits the instruction that `make` gives for a new register, and gives that register.
    #[inline]
    pub fn compute(&mut self, bank: Bank, make: impl FnOnce(Register) -> T::Inst) -> Register {
        let result = self.temporary(bank);
        self.emit(make(result));
        result
    }

    /// A new register with arbitrary bits, which two reads may see differently.
    pub fn undefined(&mut self, bank: Bank) -> Register {
        let register = self.temporary(bank);
        self.push(Kind::Undefined(register));
        register
    }

    /// Says that the flags are dead, so that later inputs can be made from here on.
    #[inline]
    pub fn settle(&mut self) {
        self.constants_end = self.machine.code.len();
    }

    /// At least `bytes` of the frame, aligned as the stack is, that last for one generic instruction.
    pub fn scratch(&mut self, bytes: u32) -> Address {
        self.machine.frame.scratch = self.machine.frame.scratch.max(bytes);
        Base::Scratch.into()
    }

    #[inline]
    fn push(&mut self, kind: Kind<T::Inst>) {
        let op = self.machine.ops.push(Op { kind, constraints: None, location: self.location });
        self.machine.code.push(op);
    }

    /// Emits an op that has operands in fixed registers, beside any of its own.
    fn push_pinned(&mut self, kind: Kind<T::Inst>, pins: &[Pin]) {
        self.push_constrained(kind, pins, Clobbers::NONE);
    }

    /// Emits a [`Kind::Call`] or a [`Kind::Invoke`].
    fn emit_call(&mut self, kind: Kind<T::Inst>, pins: &[Pin], clobbers: Clobbers) {
        self.machine.frame.has_calls = true;
        self.push_constrained(kind, pins, clobbers);
    }

    #[inline]
    fn push_constrained(&mut self, kind: Kind<T::Inst>, pins: &[Pin], clobbers: Clobbers) {
        let mut constraints = Constraints {
            pins: List::new(&mut self.machine.pins, pins.iter().copied()),
            clobbers,
            reads_wide: false,
            writes_wide: false,
        };
        if self.widest_register() > T::REGISTERS.vector_bytes.into() {
            for &(register, role) in pins {
                if self.size_of(register) > T::REGISTERS.vector_bytes {
                    constraints.reads_wide |= !role.is_output();
                    constraints.writes_wide |= role.is_output();
                }
            }
        }
        let constraints = Some(self.machine.constraints.push(constraints));
        let op = self.machine.ops.push(Op { kind, constraints, location: self.location });
        self.machine.code.push(op);
    }

    /// Puts the pending ops before all that have been selected so far.
    #[inline]
    fn flush(&mut self) {
        self.pending().reverse();
        self.pending_start = self.machine.code.len();
        self.constants_end = self.pending_start;
    }

    /// The ops for the current instruction, in their order.
    #[inline]
    fn pending(&mut self) -> &mut [OpId] {
        &mut self.machine.code[self.pending_start..]
    }

    #[inline(never)]
    fn select_block(&mut self, block: MachineBlock) {
        let func = self.func;
        self.block = self.machine.blocks[block].source;
        let mut next = Some(terminator(func, self.block));
        while let Some(inst) = next.filter(|&inst| func[inst].opcode != Opcode::Phi) {
            self.current = inst;
            if self.is_wanted(inst) {
                self.location = func[inst].location;
                self.select(inst);
                if let Imm::Mem(mem) = &func[inst].imm
                    && let Some(code) = mem.trap
                {
                    self.note_trap(code);
                }
                if self.profile.is_some() {
                    self.materialize_hoisted(block);
                    self.materialize_deferred(false);
                }
                self.flush();
            }
            next = func.prev_inst(self.current);
        }
        if self.profile.is_some() {
            self.materialize_deferred(true);
            self.flush();
        }
        if !self.state.late_results.is_empty() {
            self.take_late_results();
        }
        if next.is_some() {
            self.select_phis(block);
        }
    }

    /// Whether `inst` has a result that is needed, or an effect that no later instruction has taken over.
    #[inline]
    fn is_wanted(&self, inst: Inst) -> bool {
        let has_needed_result = match *self.func.defs(inst) {
            [only] => self.is_needed(only),
            ref results => results.iter().any(|&reg| self.is_needed(reg)),
        };
        has_needed_result || (self.func.has_side_effects(inst) && self.absorbed_store != Some(inst))
    }

    /// The commonest opcodes take no jump table, which processors predict less well than tests.
    #[inline(always)]
    fn select(&mut self, inst: Inst) {
        match self.func[inst].opcode {
            Opcode::Load | Opcode::Store => T::select(self, inst),
            Opcode::Br => self.select_jump(),
            _ => self.select_other(inst),
        }
    }

    #[inline(never)]
    fn select_other(&mut self, inst: Inst) {
        let func = self.func;
        match func[inst].opcode {
            Opcode::Call | Opcode::Invoke => self.select_call(inst),
            // The invoke defines its results.
            Opcode::LandingPad => {}
            Opcode::ThreadLocal => self.select_thread_local(inst),
            Opcode::InlineAsm => {
                if let Err(problem) = self.select_assembly(inst) {
                    self.error = Some(self.func.diagnostic(self.location, problem));
                }
            }
            Opcode::TargetEffect => match crate::target_ops::check_bound(func, inst) {
                Ok(()) => T::select(self, inst),
                Err(refusal) => {
                    self.error = Some(refusal);
                    for &result in func.defs(inst) {
                        let register = self.output(result);
                        self.push(Kind::Undefined(register));
                    }
                }
            },
            Opcode::FrameAddress => {
                self.machine.frame.has_pointer = true;
                let to = self.output(func.defs(inst)[0]);
                T::address(self, to, T::REGISTERS.frame_pointer.into());
            }
            Opcode::CodedTrap => self.select_coded_trap(inst),
            Opcode::ReadPinned | Opcode::WritePinned => self.select_pinned(inst),
            Opcode::StackLimit => self.select_stack_limit(inst),
            Opcode::Unreachable
                if func.prev_inst(inst).is_some_and(|call| calls::is_jump(func, call)) => {}
            Opcode::VaStart => self.select_va_start(inst),
            Opcode::Ret => self.select_return(inst),
            Opcode::Unreachable => {
                let needs_code = self.target.platform().system.needs_code_after_calls();
                let stops = |before| match func[before].opcode {
                    Opcode::Call => !needs_code || calls::is_jump(func, before),
                    opcode => matches!(opcode, Opcode::Trap | Opcode::CodedTrap),
                };
                let traps = !func.prev_inst(inst).is_some_and(stops);
                self.push(Kind::Unreachable { traps });
            }
            Opcode::BrCond | Opcode::BrJumpTable | Opcode::BrIndirect => self.select_branch(inst),
            Opcode::DynStackAlloc | Opcode::StackRestore => {
                self.machine.frame.has_allocations = true;
                self.machine.frame.has_pointer = true;
                T::select(self, inst);
            }
            _ if self.is_free_cast(inst) => {
                let [to, from] = func.regs(inst);
                let to = self.output(to);
                let from = self.input(from);
                self.alias(to, from);
            }
            _ => T::select(self, inst),
        }
    }

    fn refuse_float_stack(&mut self) {
        for (reg, register) in self.state.registers.enumerate() {
            if register.is_some() && self.is_on_float_stack(reg) {
                let location = self.func.def(reg).and_then(|def| self.func[def].location);
                let ty = self.func.ty(reg);
                let message = format!(
                    "this needs the unit for {ty}, which the function's target features turn off"
                );
                self.error = Some(self.func.diagnostic(location, message).unsupported());
                return;
            }
        }
    }

    fn select_branch(&mut self, inst: Inst) {
        if self.func.blocks_of(inst).is_empty() {
            self.push(Kind::Unreachable { traps: true });
            return;
        }
        T::select(self, inst);
        let last = *self.pending().last().expect("a branch takes an instruction");
        let kind = &mut self.machine.ops[last].kind;
        let Kind::Target(branch) = *kind else { unreachable!("the target's branch comes last") };
        *kind = Kind::Branch(branch);
    }
}
