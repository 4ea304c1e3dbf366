//! What a sandbox needs: traps with codes, a limit on the stack, and the pinned register.

use legato_mir::{
    self as mir, Align, Builder, Cursor, Function, Id, Imm, Inst, IntPredicate, Mem, Opcode, Reg,
    Symbol,
};

use super::{FunctionBuilder, Outcome, Type, Value};

/// Where a function finds the lowest address of its stack.
#[derive(Clone, Copy)]
pub(super) struct StackLimit {
    base: LimitBase,
    offset: i64,
    code: u16,
}

/// What is there as soon as a function is entered.
#[derive(Clone, Copy)]
enum LimitBase {
    Parameter(Reg),
    Pinned,
    Global(Symbol),
}

impl FunctionBuilder<'_> {
    /// Ends the block by stopping the program with a signal. A handler gets `code` from
    /// [`LoadedFunction::trap_at`](crate::LoadedFunction::trap_at).
    pub fn trap_with(&mut self, code: u16) {
        end_in_trap(&mut self.emit(), code);
    }

    /// Traps with `code` if a [`Type::BOOL`] is true. The block goes on after it.
    pub fn trap_if(&mut self, condition: Value, code: u16) {
        self.attempt("trap_if", (), |f| {
            let condition = f.typed(condition, Type::BOOL)?;
            let trap = f.branch_off(condition);
            let mut builder = Builder { cursor: Cursor::End(trap), ..f.emit() };
            end_in_trap(&mut builder, code);
            Ok(())
        });
    }

    /// Has the function trap with `code` if its frame, or what
    /// [`stack_allocate`](Self::stack_allocate) adds, would reach below the address that is stored
    /// at `address`. The frame is checked on entry, wherever this is called.
    ///
    /// `address` is a constant offset from a global, from [`pinned`](Self::pinned) before any
    /// [`set_pinned`](Self::set_pinned), or from an argument that is passed in a register.
    ///
    /// ```
    /// # use legato::{ModuleBuilder, Options, Signature, Target, Type};
    /// const STACK_OVERFLOW: u16 = 1;
    ///
    /// let mut module = ModuleBuilder::new(Target::X86_64);
    /// let endless = module.declare("endless", &Signature::new(&[Type::PTR], None));
    /// let mut f = module.define(endless);
    /// let context = f.argument(0);
    /// let limit = f.offset(context, 16);
    /// f.limit_stack(limit, STACK_OVERFLOW);
    /// f.call(endless, &[context]);
    /// f.ret(None);
    /// f.finish()?;
    /// module.finish()?.compile(&Options::default())?;
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn limit_stack(&mut self, address: Value, code: u16) {
        self.attempt("limit_stack", (), |f| {
            let (base, offset) = f.limit_place(f.typed(address, Type::PTR)?)?;
            match f.stack_limit.replace(StackLimit { base, offset, code }) {
                None => Ok(()),
                Some(_) => Err("the function has a stack limit already".into()),
            }
        });
    }

    /// What the pinned register holds. This needs
    /// [`Options::pinned_register`](crate::Options::pinned_register).
    pub fn pinned(&mut self) -> Value {
        self.make("pinned", |f| {
            let pinned = f.emit().value(Opcode::ReadPinned, mir::Type::P0, &[], Imm::None);
            Ok(f.value(Type::PTR, pinned))
        })
    }

    /// Puts a pointer in the pinned register, for all functions on this thread. The host expects to
    /// find the old value there again.
    pub fn set_pinned(&mut self, pointer: Value) {
        self.attempt("set_pinned", (), |f| {
            let pointer = f.typed(pointer, Type::PTR)?;
            f.emit().inst(Opcode::WritePinned, &[], &[pointer], Imm::None);
            Ok(())
        });
    }

    fn limit_place(&self, mut address: Reg) -> Outcome<(LimitBase, i64)> {
        let func = &self.func;
        let mut offset = 0i64;
        while let Some(add) = func.def_if(address, Opcode::PtrAdd)
            && let [_, base, step] = func.regs(add)
            && let Some(step) = func.constant(step)
        {
            address = base;
            offset = offset.wrapping_add(step);
        }
        let base = match func.def(address).map(|def| (func[def].opcode, func[def].imm)) {
            None => LimitBase::Parameter(address),
            Some((Opcode::ReadPinned, _)) if self.follows_set_pinned(address) => {
                return Err("the limit is read on entry, before `set_pinned` has run".into());
            }
            Some((Opcode::ReadPinned, _)) => LimitBase::Pinned,
            Some((Opcode::GlobalValue, Imm::Symbol(symbol))) => LimitBase::Global(symbol),
            _ => {
                return Err("the address is no constant offset from an argument, the pinned \
                    register or a global that all threads share"
                    .into());
            }
        };
        Ok((base, offset))
    }

    /// Whether the front end had written the pinned register before it made `value`.
    fn follows_set_pinned(&self, value: Reg) -> bool {
        let earlier = 0..self.func.def(value).map_or(0, Inst::index);
        earlier.map(Inst::new).any(|inst| self.func[inst].opcode == Opcode::WritePinned)
    }
}

impl StackLimit {
    /// Adds the checks to a function that is otherwise complete.
    pub fn apply(self, func: &mut Function) {
        let allocations: Vec<Inst> = func.find_all(Opcode::DynStackAlloc).collect();
        let mut builder = Builder::new(func, func.start_of(func.entry()));
        builder.location = None;
        let base = match self.base {
            LimitBase::Parameter(param) => param,
            LimitBase::Pinned => builder.value(Opcode::ReadPinned, mir::Type::P0, &[], Imm::None),
            LimitBase::Global(symbol) => builder.global_value(symbol),
        };
        let address = builder.offset(base, self.offset);
        builder.inst(Opcode::StackLimit, &[], &[address], Imm::Int(self.code.into()));
        // A split moves all that follows it in the block, so the last goes first.
        for allocation in allocations.into_iter().rev() {
            self.check_allocation(func, allocation, address);
        }
    }

    /// Traps before `allocation` unless it fits above the limit at `address`.
    fn check_allocation(self, func: &mut Function, allocation: Inst, address: Reg) {
        /// Rounding the size and the stack pointer, and a probe below it, take no more.
        const SLACK: u64 = 8192;
        let [_, size] = func.regs(allocation);
        let slack = SLACK + func[allocation].imm.align().bytes();
        let location = func[allocation].location;
        let head = func.block_of(allocation).expect("it is not erased");
        let rest = func.split_block(allocation);
        let trap = func.add_block();

        let word = mir::Type::I64;
        let mut builder = Builder { func, cursor: Cursor::End(head), location };
        let volatile = Mem { volatile: true, ..Mem::new(word, Align::natural(word)) };
        let limit = builder.load(address, volatile);
        let top = builder.value(Opcode::StackSave, mir::Type::P0, &[], Imm::None);
        let top = builder.cast(Opcode::PtrToInt, word, top);
        let room = builder.op(Opcode::UsubSat, &[top, limit]);
        let needed = builder.op_constant(Opcode::UaddSat, size, slack as i64);
        let is_too_large = builder.icmp(IntPredicate::Ugt, needed, room);
        builder.br_cond(is_too_large, trap, rest);

        builder.cursor = Cursor::End(trap);
        end_in_trap(&mut builder, self.code);
    }
}

fn end_in_trap(builder: &mut Builder, code: u16) {
    builder.inst(Opcode::CodedTrap, &[], &[], Imm::Int(code.into()));
    builder.inst(Opcode::Unreachable, &[], &[], Imm::None);
}
