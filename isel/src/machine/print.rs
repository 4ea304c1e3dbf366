//! Machine IR as text, which is for people and is never read back.
//!
//! ```text
//! b1(%2):                           a block, and the values of its phis
//!   add %3, %4      ; %3 = %2       what the allocator must arrange: a two-address instruction,
//!   call @f         ; rdi = %3      and registers that a convention or an instruction fixes
//!   jump b1(%3)
//! ```

use std::fmt::Write;

use legato_emit::Constant;
use legato_mir::{Block, Callee, Function, Module, Symbol};
use legato_regalloc::Function as Graph;

use super::{Kind, MachineBlock, MachineFunction, Op};
use crate::control_flow::ControlFlow;
use crate::{Address, Base, Exit, Operands, Register, RegisterSet, Role, Target};

/// Where the notes on an instruction start.
const NOTES_COLUMN: usize = 38;

/// The names of what an instruction can mention, for [`Target::print`].
pub struct Names<'a, T: Target> {
    pub(crate) module: &'a Module,
    pub(crate) func: &'a Function,
    pub(crate) control_flow: &'a ControlFlow,
    pub(crate) machine: &'a MachineFunction<T>,
}

impl<T: Target> Names<'_, T> {
    /// `%3`, or the name of a whole physical register.
    pub fn register(&self, register: Register) -> String {
        if register.is_virtual() { format!("{register:?}") } else { T::register_name(register) }
    }

    /// A register or a part of the frame, and the offset from there: `slot.2+8`.
    pub fn address(&self, address: Address) -> String {
        let base = match address.base {
            Base::Register(register) => self.register(register),
            Base::Slot(slot) => format!("{slot:?}"),
            Base::Incoming => "incoming".into(),
            Base::Outgoing => "outgoing".into(),
            Base::Dynamic => "dynamic".into(),
            Base::Spills => "spills".into(),
            Base::Protector => "protector".into(),
            Base::Scratch => "scratch".into(),
        };
        with_offset(base, address.offset)
    }

    pub fn symbol(&self, symbol: Symbol, offset: i32) -> String {
        with_offset(format!("@{}", self.module.symbols[symbol].name), offset)
    }

    /// The block that lies at the address of `block`.
    pub fn block(&self, block: Block) -> String {
        format!(
            "{:?}",
            self.machine.destination_of(self.control_flow.block_at_address(self.func, block))
        )
    }

    pub fn callee(&self, callee: Callee) -> String {
        match callee {
            Callee::Symbol(symbol) => self.symbol(symbol, 0),
            Callee::Library(name) => format!("&{name}"),
            Callee::Indirect => "indirect".into(),
        }
    }

    /// A constant in the pool, as one number.
    pub fn constant(&self, constant: Constant) -> String {
        format!("=0x{}", self.machine.constants.hexadecimal(constant))
    }

    /// The statement of inline assembly that [`Target::assembly`] was given the number of.
    pub fn assembly(&self, number: Option<u32>) -> String {
        let template = number.map_or("", |it| self.machine.assembly[it as usize].template());
        format!("asm {template:?}")
    }

    /// The whole function, which has this symbol.
    pub(crate) fn function(&self, symbol: Symbol) -> String {
        let machine = self.machine;
        let mut out = format!("machine {} {{\n", self.symbol(symbol, 0));
        if let Some(frame) = self.frame() {
            _ = writeln!(out, "  ; {frame}");
        }
        for &block in &machine.layout {
            _ = writeln!(out, "{}", self.label(block));
            for &id in machine.code_of(block) {
                let op = &machine.ops[id];
                let Some(text) = self.op(op, block) else { continue };
                match self.notes(op).join(", ").as_str() {
                    "" => _ = writeln!(out, "  {text}"),
                    notes => _ = writeln!(out, "  {text:NOTES_COLUMN$} ; {notes}"),
                }
            }
        }
        out + "}\n"
    }

    /// The size of the frame and what it saves, if there is one.
    pub(crate) fn frame(&self) -> Option<String> {
        let frame = &self.machine.frame;
        if frame.size == 0 {
            return None;
        }
        let mut text = format!("frame of {} bytes", frame.size);
        if !frame.saved.is_empty() {
            _ = write!(text, ", saves {}", self.set(frame.saved));
        }
        Some(text)
    }

    /// The line that opens `block`.
    pub(crate) fn label(&self, block: MachineBlock) -> String {
        let align = if self.machine.blocks[block].is_aligned { " aligned" } else { "" };
        format!("{block:?}{}{align}:", self.phi_values(block, Graph::params))
    }

    /// Allocation replaces phis by moves, and later passes add blocks that its graph lacks.
    fn phi_values(
        &self,
        block: MachineBlock,
        of: fn(&Graph, MachineBlock) -> &[Register],
    ) -> String {
        let values = if self.machine.is_allocated { &[] } else { of(&self.machine.graph, block) };
        if values.is_empty() {
            return String::new();
        }
        let names: Vec<String> = values.iter().map(|&value| self.register(value)).collect();
        format!("({})", names.join(", "))
    }

    fn set(&self, registers: RegisterSet) -> String {
        registers.iter().map(T::register_name).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn op(&self, op: &Op<T::Inst>, block: MachineBlock) -> Option<String> {
        let targets = || {
            let names = self.machine.targets_of(block).iter().map(|target| format!("{target:?}"));
            names.collect::<Vec<_>>().join(", ")
        };
        Some(match op.kind {
            Kind::Target(inst) | Kind::Constant(inst) | Kind::Call(inst) => T::print(&inst, self),
            Kind::Branch(inst) | Kind::Invoke(inst) => {
                format!("{} -> {}", T::print(&inst, self), targets())
            }
            Kind::Entry => "entry".into(),
            Kind::Prologue => "prologue".into(),
            Kind::Undefined(register) => format!("undefined {}", self.register(register)),
            Kind::Jump => {
                format!("jump {}{}", targets(), self.phi_values(block, Graph::arguments))
            }
            Kind::Return(exit) => self.exit(exit),
            Kind::Unreachable { traps: true } => "trap".into(),
            Kind::Unreachable { traps: false } => "unreachable".into(),
            Kind::Removed => return None,
        })
    }

    fn exit(&self, exit: Exit) -> String {
        let mut text = match exit.callee {
            None => "return".into(),
            Some(callee) => format!("tail call {}", self.callee(callee)),
        };
        if exit.popped != 0 {
            text += &format!(", pop {}", exit.popped);
        }
        text
    }

    /// What the text of `op` does not show: its pins and, before allocation, its constraints.
    pub(crate) fn notes(&self, op: &Op<T::Inst>) -> Vec<String> {
        let mut notes = Notes { names: self, previous: None, notes: Vec::new() };
        if !self.machine.is_allocated
            && let Kind::Target(mut inst) | Kind::Branch(mut inst) = op.kind
        {
            T::visit(&mut inst, &mut notes);
        }
        for &(mut value, role) in self.machine.pins_of(op) {
            notes.operand(&mut value, role);
        }
        notes.notes
    }
}

fn with_offset(base: String, offset: i32) -> String {
    if offset == 0 { base } else { format!("{base}{offset:+}") }
}

struct Notes<'a, T: Target> {
    names: &'a Names<'a, T>,
    previous: Option<Register>,
    notes: Vec<String>,
}

impl<T: Target> Operands for Notes<'_, T> {
    fn operand(&mut self, &mut register: &mut Register, role: Role) {
        let names = self.names;
        let is_allocated = names.machine.is_allocated;
        let value = names.register(register);
        let input = self.previous.replace(register).unwrap_or(register);
        self.notes.push(match role {
            Role::Read | Role::ReadAnywhere | Role::Write => return,
            Role::ReadLate => format!("late {value}"),
            Role::WriteEarly => format!("early {value}"),
            Role::OverwriteEither => format!("{value} = {} or the other", names.register(input)),
            Role::Overwrite => format!("{value} = {}", names.register(input)),
            Role::ReadFrom(fixed) if is_allocated => format!("reads {}", names.register(fixed)),
            Role::WriteTo(fixed) if is_allocated => format!("writes {}", names.register(fixed)),
            Role::ReadFrom(fixed) => format!("{} = {value}", names.register(fixed)),
            Role::WriteTo(fixed) => format!("{value} = {}", names.register(fixed)),
        });
    }

    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.previous = Some(*register);
        None
    }

    fn clobber(&mut self, register: Register) {
        self.notes.push(format!("clobbers {}", self.names.register(register)));
    }
}
