//! Inline assembly. Its operands get physical registers at once, as those of a call do.
//!
//! `constraints` chooses a kind of place for each operand, `places` gives out the registers, and
//! this file brings the values there and back. A value that fits an allocatable register is pinned
//! to it. Any other is *staged*: it is stored to a cell of the frame, and instructions that the
//! target adds to the statement's text load it. Outputs take the same ways back.

mod constraints;
mod places;
mod syntax;
mod template;

use legato_mir::{Attribute, Dialect, FrameStyle, Inst, Reg, Type};
use smallvec::SmallVec;

pub use syntax::{
    AssemblyOperand, Glue, NamedRegister, NamedSet, RegisterClass, RegisterFile, Staged, Syntax,
};
pub(crate) use template::Statement;

use super::Selector;
use super::calls::Pins;
use crate::machine::Kind;
use crate::{Address, Bank, Register, RegisterSet, Role, Target};
use constraints::{Choice, Constraints, Operand};
use places::{Place, Places, Pointer, cell_address};
use template::Shown;

type Outcome<T> = Result<T, String>;

/// A value in the registers of its pieces, from the lowest up.
type Pieces = SmallVec<[(Register, Type); 2]>;

/// How the values of one statement get to their places and back.
struct Traffic {
    places: Places,
    pins: Pins,
    staged_inputs: Vec<Staged>,
    staged_outputs: Vec<Staged>,
    /// What the statement changes or has loaded for it, beside its pinned outputs.
    destroyed: NamedSet,
    /// Where each output is found afterwards, by the index of its operand.
    results: Vec<(usize, Found)>,
}

enum Found {
    Pieces(Pieces),
    Memory(Address),
}

fn allocatable<T: Target>() -> RegisterSet {
    T::REGISTERS.allocatable.without(T::REGISTERS.frame_pointer)
}

/// The register to pin a value of so many bytes to, unless it must be staged.
fn pinnable<T: Target>(register: NamedRegister, bytes: u32) -> Option<Register> {
    let fits =
        |it: &Register| allocatable::<T>().contains(*it) && bytes <= it.bank().widest().bytes();
    register.physical().filter(fits)
}

impl<T: Target> Selector<'_, T> {
    pub(super) fn select_assembly(&mut self, inst: Inst) -> Outcome<()> {
        let assembly = &self.func.assemblies[self.func[inst].imm.assembly()];
        let [template, list] = match assembly.dialect {
            Dialect::Intrinsic => (T::SYNTAX.intrinsic)(&assembly.template).ok_or_else(|| {
                format!("the intrinsic `@llvm.{}` is not supported", assembly.template)
            })?,
            _ => [assembly.template.clone(), assembly.constraints.clone()],
        };
        let constraints = self.read_constraints(inst, &list)?;
        let operands = &constraints.operands;
        let is_barrier = template.trim().is_empty()
            && constraints.clobbers == NamedSet::default()
            && !operands.iter().any(Operand::is_fixed);
        if is_barrier && self.pass_through(operands) {
            return Ok(());
        }
        let choices = self.choose_all(operands)?;
        let mut traffic = Traffic {
            places: self.place_operands(&constraints, &choices)?,
            pins: Pins::new(),
            staged_inputs: Vec::new(),
            staged_outputs: Vec::new(),
            destroyed: constraints.clobbers,
            results: Vec::new(),
        };
        for (index, choice) in choices.iter().enumerate() {
            self.pass_input(&mut traffic, operands, index, choice);
        }
        for (index, operand) in operands.iter().enumerate().filter(|(_, it)| it.is_output) {
            self.expect_output(&mut traffic, index, operand, &choices[index]);
        }
        let block = |(index, choice): (usize, &Choice)| match *choice {
            Choice::Block(block) => Some((index, block)),
            _ => None,
        };
        let statement = Statement {
            position: self.func.location(self.location).position,
            blocks: choices.iter().enumerate().filter_map(block).collect(),
            dialect: assembly.dialect,
            template,
            operands: (0..operands.len()).map(|index| shown(&traffic, &choices, index)).collect(),
            glue: self.glue(&mut traffic, &constraints, &choices)?,
        };
        self.emit_statement(statement, &mut traffic)?;
        for (index, found) in traffic.results {
            let is_tied = |choice: &Choice| matches!(*choice, Choice::Tied(to) if to == index);
            let tied = choices.iter().position(is_tied).map(|input| &operands[input]);
            self.take_output(&operands[index], tied, found);
        }
        Ok(())
    }

    /// An empty template leaves each output as its tied input was, and needs no registers. It is
    /// false, and nothing is done, if an input would have to be copied from memory.
    fn pass_through(&mut self, operands: &[Operand]) -> bool {
        if operands.iter().any(|input| input.is_indirect && input.tied_to(0).is_some()) {
            return false;
        }
        let mut results = Vec::new();
        for (index, output) in operands.iter().enumerate().filter(|(_, it)| it.is_output) {
            let tied = operands.iter().find(|input| input.tied_to(0) == Some(index));
            let value = match tied {
                Some(input) => self.pieces(input.values),
                None if output.is_indirect => continue,
                None => {
                    let types = output.values.iter().map(|&reg| self.func.ty(reg));
                    types.map(|ty| (self.undefined(Bank::of(ty)), ty)).collect()
                }
            };
            results.push((output, tied, value));
        }
        for (output, tied, value) in results {
            self.take_output(output, tied, Found::Pieces(value));
        }
        self.emit(T::assembly(None));
        true
    }

    /// Brings an input, or the address of an operand in memory, to its place.
    fn pass_input(
        &mut self,
        traffic: &mut Traffic,
        operands: &[Operand],
        index: usize,
        choice: &Choice,
    ) {
        let operand = &operands[index];
        if let Place::Through(register, pointer, _) = traffic.places.operands[index] {
            let is_loaded = traffic.places.operands[..index]
                .iter()
                .any(|place| matches!(*place, Place::Through(other, ..) if other == register));
            if !is_loaded {
                let address = match pointer {
                    Pointer::Value(reg) => self.input(reg),
                    Pointer::Frame(address) => self.pointer(address),
                };
                self.pass_in_register(traffic, register, &[(address, Type::P0)]);
            }
        }
        if operand.is_output || operand.is_indirect {
            return;
        }
        let owner = if let Choice::Tied(output) = *choice { output } else { index };
        let memory = match traffic.places.operands[owner] {
            Place::Registers(register, None) => {
                let value = self.pieces(operand.values);
                return self.pass_in_register(traffic, register, &value);
            }
            Place::Registers(low, Some(high)) => {
                let value = self.pieces(operand.values);
                let halves = self.reshape(&value, &[Type::I64; 2]);
                self.pass_in_register(traffic, low, &halves[..1]);
                return self.pass_in_register(traffic, high, &halves[1..]);
            }
            _ if operands[owner].is_indirect => Some(self.address(operands[owner].values[0])),
            _ => traffic.places.cells[owner],
        };
        if let Some(address) = memory {
            let value = self.pieces(operand.values);
            self.store_pieces(&value, address);
        }
    }

    fn pass_in_register(
        &mut self,
        traffic: &mut Traffic,
        register: NamedRegister,
        value: &[(Register, Type)],
    ) {
        let bytes = value.iter().map(|(_, ty)| ty.bytes()).sum();
        if let Some(physical) = pinnable::<T>(register, bytes) {
            let whole = self.reshape(value, &[physical.bank().widest()]);
            traffic.pins.push((whole[0].0, Role::ReadFrom(physical)));
            return;
        }
        let cell = traffic.places.add_cell(bytes);
        self.store_pieces(value, cell_address(cell));
        traffic.staged_inputs.push(Staged { register, bytes, cell: Some(cell) });
        traffic.destroyed.insert(register);
    }

    /// Settles where an output is found after the statement.
    fn expect_output(
        &mut self,
        traffic: &mut Traffic,
        index: usize,
        operand: &Operand,
        choice: &Choice,
    ) {
        let bytes = register_bytes(choice);
        let found = match traffic.places.operands[index] {
            Place::Registers(register, None) if pinnable::<T>(register, bytes).is_none() => {
                let is_needed =
                    operand.is_indirect || operand.values.iter().any(|&reg| self.is_needed(reg));
                let cell = is_needed.then(|| traffic.places.add_cell(bytes));
                traffic.staged_outputs.push(Staged { register, bytes, cell });
                traffic.destroyed.insert(register);
                cell.map(|cell| Found::Memory(cell_address(cell)))
            }
            Place::Registers(low, high) => {
                let registers = [low].into_iter().chain(high).filter_map(NamedRegister::physical);
                let pin = |register: Register| {
                    let value = self.temporary(register.bank());
                    traffic.pins.push((value, Role::WriteTo(register)));
                    (value, register.bank().widest())
                };
                Some(Found::Pieces(registers.map(pin).collect()))
            }
            _ => traffic.places.cells[index].map(Found::Memory),
        };
        traffic.results.extend(found.map(|found| (index, found)));
    }

    /// The instructions around the template: for staged operands, labels, flags and the frame pointer.
    fn glue(
        &self,
        traffic: &mut Traffic,
        constraints: &Constraints,
        choices: &[Choice],
    ) -> Outcome<Glue> {
        let stage = |inputs: &[Staged], outputs: &[Staged]| {
            (T::SYNTAX.stage)(inputs, outputs, &constraints.clobbers)
        };
        let staged = || traffic.staged_inputs.iter().chain(&traffic.staged_outputs);
        let is_stack_pointer = |it: &Staged| it.register == T::REGISTERS.stack_pointer.into();
        if staged().any(is_stack_pointer) && !staged().all(is_stack_pointer) {
            return Err("assembly with the stack pointer as an operand can have others only in \
                 ordinary registers or in memory"
                .into());
        }
        let register_of = |index: usize| match traffic.places.operands[index] {
            Place::Registers(register, _) => register.physical(),
            _ => None,
        };
        let mut after = String::new();
        if constraints.labels > 0 {
            let exit = register_of(choices.len() - 1).expect("the exit is an integer register");
            after += &template::exits(&T::SYNTAX, constraints.labels, exit);
        }
        for (index, choice) in choices.iter().enumerate() {
            if let (Choice::Flag(condition), Some(register)) = (choice, register_of(index)) {
                after += &(T::SYNTAX.read_flags)(condition, register);
                after += "\n";
            }
        }
        let mut glue = stage(&traffic.staged_inputs, &traffic.staged_outputs);
        glue.after.insert_str(0, &after);
        let register = T::REGISTERS.frame_pointer.into();
        if traffic.destroyed.contains(register) && self.func.frame != Some(FrameStyle::Naked) {
            let saved = [Staged { register, bytes: 8, cell: Some(traffic.places.add_cell(8)) }];
            glue.before.insert_str(0, &stage(&[], &saved).after);
            glue.after += &stage(&saved, &[]).before;
        }
        Ok(glue)
    }

    fn emit_statement(&mut self, statement: Statement, traffic: &mut Traffic) -> Outcome<()> {
        let mut watched = allocatable::<T>();
        if self.func.attributes.has(Attribute::NoVectorRegisters) {
            watched = watched - self.machine.frame.volatile::<T>().in_bank(Bank::Vector);
        }
        for register in watched.iter() {
            let role = Role::WriteTo(register);
            let is_output = traffic.pins.iter().any(|pin| pin.1 == role);
            if traffic.destroyed.contains(register.into()) && !is_output {
                traffic.pins.push((self.temporary(register.bank()), role));
            }
        }
        let text = statement.text(&T::SYNTAX, &|_| (T::REGISTERS.stack_pointer, 0))?;
        let frame = &mut self.machine.frame;
        frame.outgoing = frame.outgoing.max(traffic.places.cell_bytes);
        // It may push, call or change the return address's register, and cells need a frame.
        let may_call = !text.is_empty() && statement.dialect != Dialect::Intrinsic;
        frame.has_calls |= may_call || traffic.places.cell_bytes > 0;
        let number = (!text.is_empty()).then(|| {
            self.machine.assembly.push(statement);
            self.machine.assembly.len() as u32 - 1
        });
        self.push_pinned(Kind::Target(T::assembly(number)), &traffic.pins);
        Ok(())
    }

    /// Defines an output's values. An indirect one is stored, with the types of its `tied` input.
    fn take_output(&mut self, output: &Operand, tied: Option<&Operand>, found: Found) {
        let typed = tied.filter(|_| output.is_indirect).unwrap_or(output);
        let types: SmallVec<[Type; 2]> = typed.values.iter().map(|&it| self.func.ty(it)).collect();
        let value = match found {
            Found::Pieces(pieces) => self.reshape(&pieces, &types),
            Found::Memory(address) => self.load_pieces(&types, address),
        };
        if output.is_indirect {
            let address = self.address(output.values[0]);
            return self.store_pieces(&value, address);
        }
        for (&reg, (piece, _)) in output.values.iter().zip(value) {
            let to = self.output(reg);
            self.alias(to, piece);
        }
    }

    fn pieces(&mut self, values: &[Reg]) -> Pieces {
        values.iter().map(|&reg| (self.input(reg), self.func.ty(reg))).collect()
    }

    /// The same bits in pieces of other types, by way of memory if the registers differ.
    fn reshape(&mut self, value: &[(Register, Type)], types: &[Type]) -> Pieces {
        let banks = value.iter().map(|(register, _)| register.bank());
        if banks.eq(types.iter().map(|&ty| Bank::of(ty))) {
            return value.iter().zip(types).map(|(&(register, _), &ty)| (register, ty)).collect();
        }
        let count = value.len().max(types.len()) as u32;
        let scratch = self.scratch(count * Bank::Vector.widest().bytes());
        self.store_pieces(value, scratch);
        self.load_pieces(types, scratch)
    }

    fn store_pieces(&mut self, value: &[(Register, Type)], mut address: Address) {
        for &(register, ty) in value {
            T::store(self, register, ty, address);
            address = address.plus(ty.bytes() as i32);
        }
    }

    fn load_pieces(&mut self, types: &[Type], mut address: Address) -> Pieces {
        let load = |&ty: &Type| {
            let register = self.temporary(Bank::of(ty));
            T::load(self, register, ty, address);
            address = address.plus(ty.bytes() as i32);
            (register, ty)
        };
        types.iter().map(load).collect()
    }
}

/// The size of the value in an operand's registers.
fn register_bytes(choice: &Choice) -> u32 {
    match *choice {
        Choice::Register { bytes, .. } => bytes,
        _ => Bank::Integer.widest().bytes(),
    }
}

fn shown(traffic: &Traffic, choices: &[Choice], index: usize) -> Shown {
    let owner = if let Choice::Tied(output) = choices[index] { output } else { index };
    Shown::Operand(match traffic.places.operands[owner] {
        Place::Registers(register, None) => {
            AssemblyOperand::Register(register, register_bytes(&choices[owner]))
        }
        Place::Registers(low, Some(high)) => AssemblyOperand::Pair(low, high),
        Place::Through(base, _, offset) => {
            AssemblyOperand::Memory(Register::physical(Bank::Integer, base.number), offset)
        }
        Place::Text(ref operand) => operand.clone(),
        Place::Frame(address) => return Shown::Frame(address),
        Place::Nowhere => return Shown::Nothing,
    })
}
