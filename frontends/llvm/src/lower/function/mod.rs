//! One function's body. Each method of [`Lowering`] takes the operands of one LLVM instruction,
//! appends its MIR to the current block, and gives its result.
//!
//! One LLVM block becomes one MIR block, and an aggregate becomes a register for each scalar or
//! vector in it. An instruction that only renames or regroups values emits nothing. For
//!
//! ```text
//! define i32 @f(i32 %x) {
//!   %y = add i32 %x, 1
//!   ret i32 %y
//! }
//! ```
//!
//! a reader calls `new`, `parameter`, `start_entry`, then `start_instruction`, `integer` and
//! `binary`, then `start_instruction` and `ret`, and at last `finish`.
//!
//! The reader keeps the table from names or numbers to [`Value`]s and blocks. For what is used
//! before it is defined there are `placeholder` and `reserve_block`, and `phi.rs` says how a phi
//! gets its operands. The reader also sees to it that two operands which LLVM gives one type have
//! the same type.

mod aggregate;
mod arithmetic;
mod assembly;
mod atomic;
mod bcmp;
mod call;
mod constants;
mod constrained;
mod control;
mod debug;
mod element_address;
mod exceptions;
mod expansions;
mod hints;
mod hooks;
mod intrinsic;
mod memory;
mod named_register;
mod phi;
mod shuffles;
mod target_intrinsic;

use std::sync::Arc;

use foldhash::HashMap;
use legato_mir::{
    Block, Builder, Cursor, Diagnostic, Extension, Function, Imm, InputLocation, Inst, List,
    Opcode, Position, Reg, Regs, Symbol, SymbolKind, Type,
};

pub use call::{Argument, CallSite, Callee};
pub use constrained::Constrained;
pub use control::unlikely_successor;
pub use debug::{DebugOperand, DebugOperands, DebugRecord, RecordKind};
pub use element_address::ElementAddress;
pub use exceptions::LandingClause;
pub use intrinsic::Intrinsic;
pub use memory::Access;
pub use phi::{PendingPhis, conflicting_entries};

use super::module::{FunctionHeader, LoweredModule};
use super::types::{AggregateId, Ty, TypeTable};
use crate::Result;

/// An operand, or the result of an instruction.
#[derive(Clone, Copy)]
pub enum Value {
    Void,
    /// A scalar or a vector.
    Reg(Reg),
    /// Its registers are in [`Memory::members`].
    Aggregate(AggregateId, List<Reg>),
}

/// What one thread reuses from body to body.
#[derive(Default)]
pub struct Memory {
    /// The table that `types` began as a copy of.
    module_types: Option<Arc<TypeTable>>,
    /// Bodies name types that the top level never does, so each thread has a table to add to.
    types: TypeTable,
    constants: constants::Constants,
    /// The registers of all aggregate values.
    members: Vec<Reg>,
    /// The copies that define placeholders.
    copies: Vec<Inst>,
    /// LLVM's edges that MIR does not have as they are, with the block that lies on each, if any.
    changed_edges: HashMap<[Block; 2], Option<Block>>,
    incoming: phi::Incoming,
    /// The blocks that have a `cold` call.
    cold_blocks: Vec<Block>,
    /// The uses of the call that is being lowered.
    arguments: Vec<Reg>,
}

impl Memory {
    /// Prepares for the bodies of `module`, and tells whether it last served another module.
    pub fn attach(&mut self, module: &LoweredModule) -> bool {
        let is_same = self.module_types.as_ref().is_some_and(|it| Arc::ptr_eq(it, &module.types));
        if !is_same {
            self.types = TypeTable::clone(&module.types);
            self.module_types = Some(Arc::clone(&module.types));
        }
        !is_same
    }
}

pub struct Lowering<'s> {
    module: &'s LoweredModule,
    header: &'s FunctionHeader,
    /// The function's index among the module's definitions.
    index: usize,
    mir: Builder<'s>,
    memory: &'s mut Memory,
    /// The block that LLVM's current block became.
    block: Block,
    /// How many registers the parameters so far take.
    taken_params: usize,
    /// Whether a lifetime starts at an address that is not plainly a slot's.
    has_obscure_lifetime: bool,
    /// Whether the block has had a `musttail` call, and with it the hooks of its return.
    has_left: bool,
    /// The value that the block's latest `llvm.expect` is about, and what that expects it to be.
    expectation: Option<(Reg, i64)>,
}

impl<'s> Lowering<'s> {
    /// Starts to replace the contents of `func` by the body with this `index`. `memory` must be
    /// attached to the module.
    pub fn new(
        module: &'s LoweredModule,
        index: usize,
        func: &'s mut Function,
        memory: &'s mut Memory,
    ) -> Self {
        memory.constants = constants::Constants::default();
        memory.members.clear();
        memory.copies.clear();
        memory.incoming.clear();
        memory.cold_blocks.clear();
        // Clearing takes time by capacity, which one large function must not raise for all.
        memory.changed_edges = HashMap::default();

        let header = &module.functions[index];
        func.clear();
        func.frame = header.frame;
        func.attributes = header.attributes;
        func.exceptions.personality = header.personality;
        let symbol = module.module.functions[index].symbol;
        if let SymbolKind::Function(signature) = &module.module.symbols[symbol].kind {
            for &param in &signature.params {
                func.add_param(param);
            }
            func.no_alias.extend(header.no_alias.iter().map(|&index| func.params[index]));
            func.signature.results.extend_from_slice(&signature.results);
            func.signature.variadic = signature.variadic;
            func.signature.conv = signature.conv;
        }
        let block = func.reserve_block();
        let mir = Builder::new(func, Cursor::End(block));
        Lowering {
            module,
            header,
            index,
            mir,
            memory,
            block,
            taken_params: 0,
            has_obscure_lifetime: false,
            has_left: false,
            expectation: None,
        }
    }

    /// The function's own symbol.
    pub fn symbol(&self) -> Symbol {
        self.module.module.functions[self.index].symbol
    }

    pub fn result_type(&self) -> Ty {
        self.header.result
    }

    #[inline]
    pub fn types(&self) -> &TypeTable {
        &self.memory.types
    }

    /// What a reader adds to by itself.
    #[inline]
    pub fn types_and_warnings(&mut self) -> (&mut TypeTable, &mut Vec<Diagnostic>) {
        (&mut self.memory.types, &mut self.mir.func.warnings)
    }

    #[inline]
    pub fn warnings(&mut self) -> &mut Vec<Diagnostic> {
        &mut self.mir.func.warnings
    }

    /// The next parameter, which has this type.
    pub fn parameter(&mut self, ty: Ty) -> Value {
        let first = self.taken_params;
        self.taken_params += self.types().measures(ty).leaves as usize;
        pack(&mut self.memory.members, ty, &self.mir.func.params[first..self.taken_params])
    }

    /// The block to start first.
    pub fn entry(&self) -> Block {
        self.mir.func.entry()
    }

    /// A block that can be named at once. It must be started sooner or later.
    #[inline]
    pub fn reserve_block(&mut self) -> Block {
        self.mir.func.reserve_block()
    }

    #[inline]
    pub fn start_block(&mut self, block: Block) {
        self.mir.func.place_block(block);
        self.block = block;
        self.expectation = None;
        self.mir.cursor = Cursor::End(block);
        if !self.mir.func.debug.is_empty() {
            self.forget_line();
        }
    }

    /// Starts the block that [`Lowering::entry`] gives.
    pub fn start_entry(&mut self) {
        self.start_block(self.block);
        self.call_entry_hooks();
    }

    /// Comes before the operands of each instruction. Until it has a place in the source of its
    /// own, the instruction has that of the one before.
    #[inline]
    pub fn start_instruction(&mut self, position: Position) {
        let locations = &mut self.mir.func.locations;
        let source = locations.last().and_then(|latest| latest.source);
        self.mir.location = Some(locations.push(InputLocation { position, source }));
    }

    /// Stands in for a value that is used before it is defined.
    pub fn placeholder(&mut self, ty: Ty, at: Position) -> Result<Value> {
        let regs = self.new_regs(ty, at)?;
        Ok(self.pack(ty, &regs))
    }

    /// Defines a placeholder as the `value` of the same type that the latest instruction gave.
    pub fn resolve_placeholder(&mut self, placeholder: Value, value: Value) {
        for (to, from) in self.unpack(placeholder).into_iter().zip(self.unpack(value)) {
            self.memory.copies.push(self.mir.copy(to, from));
        }
    }

    /// Comes after all blocks, phis and placeholders are complete.
    pub fn finish(mut self) {
        if self.has_obscure_lifetime {
            self.drop_lifetimes();
        }
        if !self.memory.cold_blocks.is_empty() {
            self.mark_branches_to_cold_blocks();
        }
        self.mir.func.forward_copies(&self.memory.copies);
    }

    #[inline]
    pub fn reg_type(&self, reg: Reg) -> Type {
        self.mir.ty(reg)
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Ty {
        match value {
            Value::Void => Ty::Void,
            Value::Reg(reg) => Ty::Value(self.mir.ty(reg)),
            Value::Aggregate(id, _) => Ty::Aggregate(id),
        }
    }

    /// Adds one of the commonest instructions. Knowing the number of operands halves the work.
    #[inline(always)]
    fn emit<const D: usize, const U: usize>(
        &mut self,
        opcode: Opcode,
        defs: [Reg; D],
        uses: [Reg; U],
        imm: Imm,
    ) -> Inst {
        self.mir.func.insert_inline(self.mir.cursor, self.mir.location, opcode, &defs, &uses, imm)
    }

    /// The same with one new result.
    #[inline(always)]
    fn emit_value<const U: usize>(
        &mut self,
        opcode: Opcode,
        ty: Type,
        uses: [Reg; U],
        imm: Imm,
    ) -> Reg {
        let result = self.mir.func.add_reg(ty);
        self.emit(opcode, [result], uses, imm);
        result
    }

    /// The value of type `ty` that `regs` hold.
    #[inline]
    fn pack(&mut self, ty: Ty, regs: &[Reg]) -> Value {
        pack(&mut self.memory.members, ty, regs)
    }

    /// The registers that hold `value`.
    #[inline]
    fn regs<'v>(&'v self, value: &'v Value) -> &'v [Reg] {
        regs(&self.memory.members, value)
    }

    /// The same, for use while instructions are added.
    fn unpack(&self, value: Value) -> Regs {
        Regs::from_slice(self.regs(&value))
    }

    /// Registers for a value of type `ty`, which nothing defines yet.
    #[inline]
    fn new_regs(&mut self, ty: Ty, at: Position) -> Result<Regs> {
        let mut regs = Regs::new();
        match ty {
            Ty::Void => {}
            Ty::Value(ty) => regs.push(self.mir.func.add_reg(ty)),
            _ => {
                for leaf in self.memory.types.leaves(ty, at)? {
                    regs.push(self.mir.func.add_reg(leaf.ty));
                }
            }
        }
        Ok(regs)
    }

    /// The integers in `value`, with `bits` bits each.
    #[inline]
    fn with_width(&mut self, value: Reg, bits: u32, extension: Extension) -> Reg {
        let ty = self.mir.ty(value);
        if ty.element_bits() == bits {
            return value;
        }
        self.mir.extend_or_truncate(value, ty.with_int(bits), extension)
    }
}

#[inline]
fn pack(members: &mut Vec<Reg>, ty: Ty, regs: &[Reg]) -> Value {
    match ty {
        Ty::Value(_) => Value::Reg(regs[0]),
        Ty::Aggregate(id) => Value::Aggregate(id, List::new(members, regs.iter().copied())),
        Ty::Void | Ty::Opaque => Value::Void,
    }
}

#[inline]
fn regs<'v>(members: &'v [Reg], value: &'v Value) -> &'v [Reg] {
    match value {
        Value::Void => &[],
        Value::Reg(reg) => std::slice::from_ref(reg),
        Value::Aggregate(_, list) => &members[list.range()],
    }
}
