//! Inline assembly. Its operands get physical registers at once, as those of a call do.
//!
//! `constraints` chooses a kind of place for each operand, `places` gives out the registers, and
//! this file brings the values there and back. A value that fits an allocatable register is pinned
//! to it. Any other is *staged*: it is stored to a cell of the frame, and instructions that the
//! target adds to the statement's text load it. Outputs take the same ways back.
//!
//! `"add $0, $2", "=r,0,m"` with the inputs `%a` and `%p` thus becomes one op with three pins:
//!
//! ```text
//! asm "add r0, [r1]"      ; r0 = %a, r1 = %p, %result = r0
//! ```

mod constraints;
mod pieces;
mod places;
mod syntax;
mod template;

use legato_mir::{Attribute, FrameStyle, Inst, Opcode, Type};
use smallvec::SmallVec;

pub use syntax::{
    AssemblyOperand, Glue, NamedRegister, NamedSet, RegisterClass, RegisterFile, Staged, Syntax,
};
pub(crate) use template::Statement;

use super::Selector;
use super::calls::Pins;
use crate::{Address, Bank, Register, RegisterSet, Role, Target};
use constraints::{Choice, Constraints, Operand};
use pieces::{Pieces, whole_register};
use places::{Place, Places, Pointer, cell_address};
use template::TemplateOperand;

type Outcome<T> = Result<T, String>;

/// How the values of one statement get to their places and back.
struct Transfers {
    places: Places,
    pins: Pins,
    staged_inputs: Vec<Staged>,
    staged_outputs: Vec<Staged>,
    /// What the statement changes or has loaded for it, beside its pinned outputs.
    destroyed: NamedSet,
    /// Where each output is found afterwards, by the index of its operand.
    results: Vec<(usize, OutputPlace)>,
}

/// Where an output is after the statement.
enum OutputPlace {
    Pieces(Pieces),
    Memory(Address),
}

fn allocatable<T: Target>() -> RegisterSet {
    T::REGISTERS.allocatable.without(T::REGISTERS.frame_pointer)
}

impl<T: Target> Selector<'_, T> {
    /// The register to pin a value of so many bytes to, unless it must be staged.
    fn pinnable(&self, register: NamedRegister, bytes: u32) -> Option<Register> {
        let physical = register.physical().filter(|&it| allocatable::<T>().contains(it))?;
        let capacity = match physical.bank() {
            Bank::Integer => Type::I64.bytes(),
            Bank::Vector => self.widest_register(),
        };
        (bytes <= capacity).then_some(physical)
    }

    pub(super) fn select_assembly(&mut self, inst: Inst) -> Outcome<()> {
        let assembly = &self.func.assemblies[self.func[inst].imm.assembly()];
        let constraints = self.read_constraints(inst, &assembly.constraints)?;
        let operands = &constraints.operands;
        let is_barrier = assembly.template.trim().is_empty()
            && constraints.clobbers == NamedSet::default()
            && !operands.iter().any(Operand::is_fixed);
        if is_barrier && self.pass_through(operands) {
            return Ok(());
        }
        let choices = self.choose_all(operands)?;
        let mut transfers = Transfers {
            places: self.place_operands(&constraints, &choices)?,
            pins: Pins::new(),
            staged_inputs: Vec::new(),
            staged_outputs: Vec::new(),
            destroyed: constraints.clobbers,
            results: Vec::new(),
        };
        for (index, choice) in choices.iter().enumerate() {
            self.pass_input(&mut transfers, operands, index, choice);
        }
        for (index, operand) in operands.iter().enumerate().filter(|(_, it)| it.is_output) {
            self.expect_output(&mut transfers, index, operand, &choices[index]);
        }
        self.check_pinned_register(&transfers)?;
        let block = |(index, choice): (usize, &Choice)| match *choice {
            Choice::Block(block) => Some((index, block)),
            _ => None,
        };
        let statement = Statement {
            position: self.func.location(self.location).position,
            blocks: choices.iter().enumerate().filter_map(block).collect(),
            dialect: assembly.dialect,
            template: assembly.template.clone(),
            operands: (0..operands.len())
                .map(|index| template_operand(&transfers, &choices, index))
                .collect(),
            glue: self.glue(&mut transfers, &constraints, &choices)?,
        };
        self.emit_statement(statement, &mut transfers)?;
        for (index, found) in transfers.results {
            let is_tied = |choice: &Choice| matches!(*choice, Choice::Tied(to) if to == index);
            let tied = choices.iter().position(is_tied).map(|input| &operands[input]);
            self.take_output(&operands[index], tied, found);
        }
        Ok(())
    }

    /// Nothing saves the pinned register, so a statement cannot borrow it.
    fn check_pinned_register(&self, transfers: &Transfers) -> Outcome<()> {
        let pinned = self.target.platform().pinned;
        let is_operand = |&(_, role): &(Register, Role)| {
            role == Role::ReadFrom(pinned) || role == Role::WriteTo(pinned)
        };
        if self.func.attributes.has(Attribute::PinRegister)
            && (transfers.destroyed.contains(pinned.into())
                || transfers.pins.iter().any(is_operand))
        {
            return Err("the pinned register cannot be an operand or a clobber of assembly".into());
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
            self.take_output(output, tied, OutputPlace::Pieces(value));
        }
        self.emit(T::assembly(None));
        true
    }

    /// Brings an input, or the address of an operand in memory, to its place.
    fn pass_input(
        &mut self,
        transfers: &mut Transfers,
        operands: &[Operand],
        index: usize,
        choice: &Choice,
    ) {
        let operand = &operands[index];
        if let Place::Through(register, pointer, _) = transfers.places.operands[index] {
            let is_loaded = transfers.places.operands[..index]
                .iter()
                .any(|place| matches!(*place, Place::Through(other, ..) if other == register));
            if !is_loaded {
                let address = match pointer {
                    Pointer::Value(reg) => self.input(reg),
                    Pointer::Frame(address) => self.pointer(address),
                };
                self.pass_in_register(transfers, register, &[(address, Type::P0)]);
            }
        }
        if operand.is_output || operand.is_indirect {
            return;
        }
        let owner = if let Choice::Tied(output) = *choice { output } else { index };
        let is_undefined = |&reg| self.func.def_opcode(reg) == Some(Opcode::ImplicitDef);
        let memory = match transfers.places.operands[owner] {
            // C reads a register, such as the thread pointer, as a variable that it never sets.
            Place::Registers(_, None)
                if operand.is_fixed() && operand.values.iter().all(is_undefined) =>
            {
                return;
            }
            Place::Registers(register, None) => {
                let value = self.pieces(operand.values);
                self.pass_in_register(transfers, register, &value);
                return;
            }
            Place::Registers(low, Some(high)) => {
                let value = self.pieces(operand.values);
                let halves = self.reshape(&value, &[Type::I64; 2]);
                self.pass_in_register(transfers, low, &halves[..1]);
                self.pass_in_register(transfers, high, &halves[1..]);
                return;
            }
            _ if operands[owner].is_indirect => Some(self.address(operands[owner].values[0])),
            _ => transfers.places.cells[owner],
        };
        if let Some(address) = memory {
            let value = self.pieces(operand.values);
            self.store_pieces(&value, address);
        }
    }

    fn pass_in_register(
        &mut self,
        transfers: &mut Transfers,
        register: NamedRegister,
        value: &[(Register, Type)],
    ) {
        let bytes = value.iter().map(|(_, ty)| ty.bytes()).sum();
        if let Some(physical) = self.pinnable(register, bytes) {
            let whole = self.reshape(value, &[whole_register::<T>(physical.bank(), bytes)]);
            transfers.pins.push((whole[0].0, Role::ReadFrom(physical)));
            return;
        }
        let cell = transfers.places.add_cell(bytes);
        self.store_pieces(value, cell_address(cell));
        transfers.staged_inputs.push(Staged { register, bytes, cell: Some(cell) });
        transfers.destroyed.insert(register);
    }

    /// Settles where an output is found after the statement.
    fn expect_output(
        &mut self,
        transfers: &mut Transfers,
        index: usize,
        operand: &Operand,
        choice: &Choice,
    ) {
        let bytes = register_bytes(choice);
        let found = match transfers.places.operands[index] {
            Place::Registers(register, None) if self.pinnable(register, bytes).is_none() => {
                let is_needed =
                    operand.is_indirect || operand.values.iter().any(|&reg| self.is_needed(reg));
                let cell = if is_needed { Some(transfers.places.add_cell(bytes)) } else { None };
                transfers.staged_outputs.push(Staged { register, bytes, cell });
                transfers.destroyed.insert(register);
                cell.map(|cell| OutputPlace::Memory(cell_address(cell)))
            }
            Place::Registers(low, high) => {
                let registers = [low].into_iter().chain(high).filter_map(NamedRegister::physical);
                let pin = |register: Register| {
                    let ty = whole_register::<T>(register.bank(), bytes);
                    let value = self.register_for(ty);
                    transfers.pins.push((value, Role::WriteTo(register)));
                    (value, ty)
                };
                Some(OutputPlace::Pieces(registers.map(pin).collect()))
            }
            _ => transfers.places.cells[index].map(OutputPlace::Memory),
        };
        if let Some(found) = found {
            transfers.results.push((index, found));
        }
    }

    /// The instructions around the template: for staged operands, labels, flags and the frame pointer.
    fn glue(
        &self,
        transfers: &mut Transfers,
        constraints: &Constraints,
        choices: &[Choice],
    ) -> Outcome<Glue> {
        let stage = |inputs: &[Staged], outputs: &[Staged]| {
            (T::SYNTAX.stage)(inputs, outputs, &constraints.clobbers)
        };
        let staged = || transfers.staged_inputs.iter().chain(&transfers.staged_outputs);
        let is_stack_pointer = |it: &Staged| it.register == T::REGISTERS.stack_pointer.into();
        if staged().any(is_stack_pointer) && !staged().all(is_stack_pointer) {
            return Err("assembly with the stack pointer as an operand can have others only in \
                 ordinary registers or in memory"
                .into());
        }
        let register_of = |index: usize| match transfers.places.operands[index] {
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
        let mut glue = stage(&transfers.staged_inputs, &transfers.staged_outputs);
        glue.after.insert_str(0, &after);
        let register = T::REGISTERS.frame_pointer.into();
        if transfers.destroyed.contains(register) && self.func.frame != Some(FrameStyle::Naked) {
            let saved = [Staged { register, bytes: 8, cell: Some(transfers.places.add_cell(8)) }];
            glue.before.insert_str(0, &stage(&[], &saved).after);
            glue.after += &stage(&saved, &[]).before;
        }
        Ok(glue)
    }

    fn emit_statement(&mut self, statement: Statement, transfers: &mut Transfers) -> Outcome<()> {
        let mut usable = allocatable::<T>();
        if self.func.attributes.has(Attribute::NoVectorRegisters) {
            usable = usable - self.machine.frame.volatile::<T>().in_bank(Bank::Vector);
        }
        for register in usable.iter() {
            let role = Role::WriteTo(register);
            let is_output = transfers.pins.iter().any(|pin| pin.1 == role);
            if transfers.destroyed.contains(register.into()) && !is_output {
                transfers.pins.push((self.temporary(register.bank()), role));
            }
        }
        let text = statement.text(&T::SYNTAX, &|_| (T::REGISTERS.stack_pointer, 0))?;
        let frame = &mut self.machine.frame;
        frame.outgoing = frame.outgoing.max(transfers.places.cell_bytes);
        // It may push, call or change the return address's register, and cells need a frame.
        frame.has_calls |= !text.is_empty() || transfers.places.cell_bytes > 0;
        let mut number = None;
        if !text.is_empty() {
            number = Some(self.machine.assembly.len() as u32);
            self.machine.assembly.push(statement);
        }
        self.emit_pinned(T::assembly(number), &transfers.pins);
        Ok(())
    }

    /// Defines an output's values. An indirect one is stored, with the types of its `tied` input.
    fn take_output(&mut self, output: &Operand, tied: Option<&Operand>, found: OutputPlace) {
        let typed = tied.filter(|_| output.is_indirect).unwrap_or(output);
        let types: SmallVec<[Type; 2]> = typed.values.iter().map(|&it| self.func.ty(it)).collect();
        let value = match found {
            OutputPlace::Pieces(pieces) => self.reshape(&pieces, &types),
            OutputPlace::Memory(address) => self.load_pieces(&types, address),
        };
        if output.is_indirect {
            let address = self.address(output.values[0]);
            self.store_pieces(&value, address);
            return;
        }
        for (&reg, (piece, _)) in output.values.iter().zip(value) {
            let to = self.output(reg);
            self.alias(to, piece);
        }
    }
}

/// The size of the value in an operand's registers.
fn register_bytes(choice: &Choice) -> u32 {
    match *choice {
        Choice::Register { bytes, .. } => bytes,
        _ => Type::I64.bytes(),
    }
}

/// What the template shows for operand `index`.
fn template_operand(transfers: &Transfers, choices: &[Choice], index: usize) -> TemplateOperand {
    let owner = if let Choice::Tied(output) = choices[index] { output } else { index };
    TemplateOperand::Operand(match transfers.places.operands[owner] {
        Place::Registers(register, None) => {
            AssemblyOperand::Register(register, register_bytes(&choices[owner]))
        }
        Place::Registers(low, Some(high)) => AssemblyOperand::Pair(low, high),
        Place::Through(base, _, offset) => {
            AssemblyOperand::Memory(Register::physical(Bank::Integer, base.number), offset)
        }
        Place::Text(ref operand) => operand.clone(),
        Place::Frame(address) => return TemplateOperand::Frame(address),
        Place::Nowhere => return TemplateOperand::Nothing,
    })
}
