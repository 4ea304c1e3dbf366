//! Inline assembly. Its operands get physical registers at once, as those of a call do, so its
//! text is complete before allocation.

use legato_mir::{Dialect, Inst, Opcode, Reg, Type};

use super::Selector;
use super::calls::Pins;
use super::template::{self, AssemblyOperand};
use crate::machine::Kind;
use crate::{Address, Bank, Register, RegisterSet, Role, Target};

type Outcome<T> = Result<T, String>;

/// The bytes of scratch memory that each operand may use.
const CELL: u32 = 16;

/// The constraint of a label that the assembly may jump to.
const LABEL: &str = "!i";

/// One entry of the list of constraints.
struct Operand<'a> {
    /// The letters, the `{register}` or the number of the tied output.
    code: &'a str,
    reg: Reg,
    /// Whether `reg` is a result of the instruction.
    is_result: bool,
    /// Whether `reg` is the operand's address.
    is_indirect: bool,
}

/// Where an operand goes.
#[derive(Clone)]
enum Choice {
    Register(RegisterSet),
    Memory(RegisterSet),
    Constant(AssemblyOperand),
    Tied(usize),
    /// It is written by the assembly in a register that is never allocated, and is not needed.
    Unused,
}

impl<T: Target> Selector<'_, T> {
    pub(super) fn select_assembly(&mut self, inst: Inst) -> Outcome<()> {
        let assembly = &self.func.assemblies[self.func[inst].imm.assembly()];
        let [template, constraints] = match assembly.dialect {
            Dialect::Intrinsic => (T::SYNTAX.intrinsic)(&assembly.template).ok_or_else(|| {
                format!("the intrinsic `@llvm.{}` is not supported", assembly.template)
            })?,
            _ => [assembly.template.clone(), assembly.constraints.clone()],
        };
        let (operands, clobbers) = self.read_constraints(inst, &constraints)?;
        let is_empty = template.trim().is_empty();
        if is_empty
            && clobbers.is_empty()
            && !operands.iter().any(|it| it.code.starts_with(['{', '!']))
        {
            self.pass_through(&operands);
            return Ok(());
        }
        let mut labels = 0;
        let choose = |operand: &Operand| match operand.code {
            LABEL => {
                labels += 1;
                Ok(Choice::Constant(AssemblyOperand::Symbol(template::label(labels))))
            }
            _ => self.choose(operand),
        };
        let choices: Vec<_> = operands.iter().map(choose).collect::<Outcome<_>>()?;
        let registers = assign_registers::<T>(&operands, &choices, clobbers)?;
        let mut pins = Pins::new();
        let shown = self.pass_inputs(&operands, &choices, &registers, &mut pins)?;
        let mut text = template::expand(&T::SYNTAX, &template, assembly.dialect, &shown)?;
        if assembly.dialect == Dialect::Intel {
            text = format!(".intel_syntax noprefix\n{text}\n{}", T::FORMAT.assembler_reset);
        }
        if let Some(&Some(exit)) = registers.last().filter(|_| labels > 0) {
            text += &template::exits(&T::SYNTAX, labels, exit);
        }
        self.emit_assembly(text, assembly.dialect, pins, &operands, &registers, clobbers);
        Ok(())
    }

    /// Emits the statement, and takes its results from their registers.
    fn emit_assembly(
        &mut self,
        mut text: String,
        dialect: Dialect,
        mut pins: Pins,
        operands: &[Operand],
        registers: &[Option<Register>],
        clobbers: RegisterSet,
    ) {
        let (mut written, mut results) = (RegisterSet::EMPTY, Vec::new());
        for (operand, &register) in operands.iter().zip(registers).filter(|it| it.0.is_result) {
            let Some(register) = register else { continue };
            if let Some(condition) = condition(operand.code) {
                text = format!("{text}\n{}", (T::SYNTAX.read_flags)(condition, register));
            }
            let value = self.temporary(register.bank());
            pins.push((value, Role::WriteTo(register)));
            results.push((operand.reg, value));
            written = written.with(register);
        }
        for register in (clobbers - written).iter() {
            pins.push((self.temporary(register.bank()), Role::WriteTo(register)));
        }
        let number = (!text.trim().is_empty()).then(|| {
            // It may push, or call.
            self.machine.frame.has_calls |= dialect != Dialect::Intrinsic;
            self.machine.assembly.push(text);
            self.machine.assembly.len() as u32 - 1
        });
        self.push_pinned(Kind::Target(T::assembly(number)), &pins);
        results.into_iter().for_each(|(reg, value)| self.define(reg, value));
    }

    fn read_constraints<'a>(
        &self,
        inst: Inst,
        list: &'a str,
    ) -> Outcome<(Vec<Operand<'a>>, RegisterSet)> {
        let (mut defs, mut uses) = (self.func.defs(inst).iter(), self.func.uses(inst).iter());
        let (mut operands, mut clobbers, mut exit) = (Vec::new(), RegisterSet::EMPTY, None);
        let mismatch = || "the assembly's constraints do not match its operands".to_owned();
        for entry in list.split(',').filter(|entry| !entry.is_empty()) {
            if let Some(name) = entry.strip_prefix('~') {
                let register = named_register::<T>(name);
                if register == Some(T::REGISTERS.frame_pointer) {
                    return Err("assembly that destroys the frame pointer is not supported".into());
                }
                let register = register.filter(|&it| allocatable::<T>().contains(it));
                clobbers = register.map_or(clobbers, |it| clobbers.with(it));
                continue;
            }
            if entry == LABEL {
                let &reg = self.func.defs(inst).last().ok_or_else(mismatch)?;
                exit = Some(Operand { code: "r", reg, is_result: true, is_indirect: false });
                operands.push(Operand { code: LABEL, reg, is_result: false, is_indirect: false });
                continue;
            }
            let code = entry.trim_start_matches(['=', '&', '*', '%']);
            let is_indirect = entry[..entry.len() - code.len()].contains('*');
            let is_result = entry.starts_with('=') && !is_indirect;
            let &reg = if is_result { defs.next() } else { uses.next() }.ok_or_else(mismatch)?;
            if is_indirect && self.func.ty(reg) != Type::P0 {
                return Err(mismatch());
            }
            let code = code.split('|').next().unwrap_or(code);
            operands.push(Operand { code, reg, is_result, is_indirect });
        }
        let is_matched = uses.len() == 0 && defs.len() == usize::from(exit.is_some());
        operands.extend(exit);
        is_matched.then_some((operands, clobbers)).ok_or_else(mismatch)
    }

    /// An empty template leaves each output as its tied input was.
    fn pass_through(&mut self, operands: &[Operand]) {
        for (index, output) in operands.iter().enumerate() {
            let tied = operands.iter().find(|it| !it.is_result && it.code.parse() == Ok(index));
            let value = tied.map(|input| (self.input(input.reg), self.func.ty(input.reg)));
            match value {
                Some((value, ty)) if output.is_indirect => {
                    let address = self.address(output.reg);
                    T::store(self, value, ty, address);
                }
                _ if !output.is_result => {}
                _ => {
                    let value = value.map_or_else(
                        || self.undefined(Bank::of(self.func.ty(output.reg))),
                        |it| it.0,
                    );
                    self.define(output.reg, value);
                }
            }
        }
        self.emit(T::assembly(None));
    }

    fn choose(&self, operand: &Operand) -> Outcome<Choice> {
        let Operand { code, reg, is_result, is_indirect } = *operand;
        let allows = |common: &str, own: &str| {
            code.chars().any(|it| common.contains(it) || own.contains(it))
        };
        let integers = allocatable::<T>().in_bank(Bank::Integer);
        let unsupported =
            || format!("the assembly constraint `{code}` is not supported for this operand");
        let class = |letter| match letter {
            'r' | 'g' | 'p' | 'X' => Some(integers),
            _ => Some((T::SYNTAX.class)(letter)? & allocatable::<T>()),
        };
        if code.starts_with('{') && !is_indirect {
            return match named_register::<T>(code).filter(|&it| allocatable::<T>().contains(it)) {
                Some(register) => Ok(Choice::Register(RegisterSet::EMPTY.with(register))),
                None if condition(code).is_some() => Ok(Choice::Register(integers)),
                None if is_result && !self.is_needed(reg) => Ok(Choice::Unused),
                None => Err(unsupported()),
            };
        }
        let allows_memory =
            !code.starts_with(['{', '^', '@']) && allows("moVgX", T::SYNTAX.memory_letters);
        let is_wanted = |set: &RegisterSet| !set.in_bank(Bank::of(self.func.ty(reg))).is_empty();
        let mut classes = code.chars().filter_map(class);
        match code.parse() {
            _ if is_indirect => allows_memory.then_some(Choice::Memory(integers)),
            Ok(output) => (!is_result).then_some(Choice::Tied(output)),
            _ if code.starts_with(['^', '@']) => None,
            _ if allows("insgX", T::SYNTAX.constant_letters)
                && let Some(constant) = self.assembly_constant(reg) =>
            {
                Some(Choice::Constant(constant))
            }
            _ => (classes.clone().find(is_wanted).or(classes.next()).map(Choice::Register))
                .or((allows_memory && !is_result).then_some(Choice::Memory(integers))),
        }
        .ok_or_else(unsupported)
    }

    fn assembly_constant(&self, reg: Reg) -> Option<AssemblyOperand> {
        let func = self.func;
        if let Some(value) = func.constant(reg).filter(|_| !func.ty(reg).is_float()) {
            return Some(AssemblyOperand::Integer(if func.ty(reg) == Type::I1 {
                -value
            } else {
                value
            }));
        }
        let (base, offset) = self.split_offset(reg);
        let name =
            &self.module.symbols[func[func.def_if(base, Opcode::GlobalValue)?].imm.symbol()].name;
        let offset = if offset == 0 { String::new() } else { format!("{offset:+}") };
        Some(AssemblyOperand::Symbol(format!("{name:?}{offset}")))
    }

    /// Brings each input to its place, and gives what the template shows for each operand.
    fn pass_inputs(
        &mut self,
        operands: &[Operand],
        choices: &[Choice],
        registers: &[Option<Register>],
        pins: &mut Pins,
    ) -> Outcome<Vec<Option<AssemblyOperand>>> {
        let mut shown: Vec<Option<AssemblyOperand>> = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            let ty = self.func.ty(operand.reg);
            let place = match (&choices[index], registers[index]) {
                (Choice::Constant(constant), _) => Some(constant.clone()),
                (&Choice::Tied(output), _) => {
                    let is_output =
                        operands.get(output).is_some_and(|it| it.is_result || it.is_indirect);
                    let place = shown.get(output).cloned().flatten().filter(|_| is_output);
                    Some(place.ok_or("an input of the assembly is tied to no supported output")?)
                }
                (Choice::Memory(_), Some(register)) => Some(AssemblyOperand::Memory(register)),
                (_, register) => register.map(|register| AssemblyOperand::Register(register, ty)),
            };
            match (&place, &choices[index]) {
                _ if operand.is_result => {}
                (Some(AssemblyOperand::Memory(_)), &Choice::Tied(output)) => {
                    let (value, address) =
                        (self.input(operand.reg), self.address(operands[output].reg));
                    T::store(self, value, ty, address);
                }
                (&Some(AssemblyOperand::Memory(register)), _) if !operand.is_indirect => {
                    let (value, cell) = (self.input(operand.reg), self.cell(index + 1));
                    T::store(self, value, ty, cell);
                    pins.push((self.pointer(cell), Role::ReadFrom(register)));
                }
                (
                    &Some(
                        AssemblyOperand::Register(register, _) | AssemblyOperand::Memory(register),
                    ),
                    _,
                ) => {
                    let value = self.input(operand.reg);
                    pins.push((self.in_bank(value, register.bank()), Role::ReadFrom(register)));
                }
                _ => {}
            }
            shown.push(place);
        }
        Ok(shown)
    }

    fn cell(&mut self, index: usize) -> Address {
        self.scratch(CELL * (index as u32 + 1)).plus((CELL * index as u32) as i32)
    }

    fn in_bank(&mut self, value: Register, bank: Bank) -> Register {
        if value.bank() == bank {
            return value;
        }
        let (moved, cell) = (self.temporary(bank), self.cell(0));
        T::store(self, value, value.bank().widest(), cell);
        T::load(self, moved, bank.widest(), cell);
        moved
    }

    fn define(&mut self, reg: Reg, value: Register) {
        let to = self.output(reg);
        let value = self.in_bank(value, to.bank());
        self.alias(to, value);
    }
}

fn allocatable<T: Target>() -> RegisterSet {
    (T::REGISTERS.volatile | T::REGISTERS.preserved).without(T::REGISTERS.frame_pointer)
}

fn named_register<T: Target>(code: &str) -> Option<Register> {
    (T::SYNTAX.register)(&code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())
}

/// The condition that an output such as `{@ccz}` tests.
fn condition(code: &str) -> Option<&str> {
    code.strip_prefix("{@cc")?.strip_suffix('}')
}

/// Operands choose in the order of their freedom. Only a named register serves two of them.
fn assign_registers<T: Target>(
    operands: &[Operand],
    choices: &[Choice],
    clobbers: RegisterSet,
) -> Outcome<Vec<Option<Register>>> {
    let classes = choices.iter().enumerate().filter_map(|(index, choice)| match *choice {
        Choice::Register(class) | Choice::Memory(class) => Some((index, class)),
        _ => None,
    });
    let mut classes: Vec<_> = classes.collect();
    classes.sort_by_key(|&(_, class)| class.len());
    let (mut registers, mut taken) = (vec![None; choices.len()], clobbers);
    let mut taken_by_side = [RegisterSet::EMPTY; 2];
    for (index, class) in classes {
        let side = &mut taken_by_side[usize::from(operands[index].is_result)];
        let free = class - if class.len() == 1 { *side } else { taken };
        let register = (free & T::REGISTERS.volatile).first().or(free.first());
        let register = register.ok_or("the assembly needs more registers than there are")?;
        (registers[index], taken, *side) =
            (Some(register), taken.with(register), side.with(register));
    }
    for choice in choices {
        if let &Choice::Tied(output) = choice
            && let Some(&Some(register)) =
                registers.get(output).filter(|_| operands[output].is_result)
        {
            if taken_by_side[0].contains(register) {
                return Err("two inputs of the assembly need the same register".into());
            }
            taken_by_side[0] = taken_by_side[0].with(register);
        }
    }
    Ok(registers)
}
