//! Reads a statement's constraints, and chooses for each operand a way to satisfy its own.

use legato_emit::assembler_name;
use legato_mir::{Block, Inst, Opcode, Reg, Symbol, Type};

use super::syntax::{AssemblyOperand, NamedRegister, NamedSet, RegisterClass, RegisterFile};
use super::{Outcome, Selector, template};
use crate::{Bank, Target};

/// The constraint of a label that the assembly may jump to.
const LABEL: &str = "!i";
/// The codes that allow memory at any address, on all targets.
const MEMORY_CODES: [&str; 7] = ["m", "o", "V", "<", ">", "g", "X"];
/// How many instructions may compute a constant operand.
const CONSTANT_DEPTH: usize = 16;

/// One entry of the list of constraints.
pub(super) struct Operand<'a> {
    /// Alternatives, with `|` between them. All operands take the same one.
    constraint: &'a str,
    /// The pieces of its value, from the lowest up; or its address, if it is indirect.
    pub values: &'a [Reg],
    /// The size of all `values`.
    pub bytes: u32,
    pub is_output: bool,
    /// Whether it is written before all inputs have been read.
    pub is_early: bool,
    pub is_indirect: bool,
}

pub(super) struct Constraints<'a> {
    /// If there are labels, the last one is the output that says which way the statement left.
    pub operands: Vec<Operand<'a>>,
    pub clobbers: NamedSet,
    pub labels: usize,
}

/// Where an operand goes.
#[derive(Clone)]
pub(super) enum Choice<'a> {
    Register {
        class: RegisterClass,
        bytes: u32,
        /// Whether memory would do as well.
        may_spill: bool,
    },
    /// An output that says whether this condition holds.
    Flag(&'a str),
    Memory {
        /// Its address, unless the value has to be put in the frame first.
        pointer: Option<Reg>,
        allows_offset: bool,
    },
    Constant(AssemblyOperand),
    /// The address of a block, as a label.
    Block(Block),
    /// An input that shares the place of this output.
    Tied(usize),
    /// An output that nothing reads, in a register that the target does not know.
    Unused,
}

impl Operand<'_> {
    /// Whether the instruction defines its values.
    pub fn is_result(&self) -> bool {
        self.is_output && !self.is_indirect
    }

    /// Whether it names a register or a label.
    pub fn is_fixed(&self) -> bool {
        self.constraint.contains(['{', '!'])
    }

    /// The output that this input shares a place with.
    pub fn tied_to(&self, alternative: usize) -> Option<usize> {
        codes(alternative_of(self.constraint, alternative))
            .find_map(|code| code.parse().ok())
            .filter(|_| !self.is_output)
    }
}

/// A constraint with fewer alternatives than the others repeats its last.
fn alternative_of(constraint: &str, index: usize) -> &str {
    constraint.split('|').take(index + 1).last().unwrap_or_default()
}

/// Each letter, number, `{register}`, or longer name as in `^Yz` and `@3Ump`.
fn codes(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let (start, end) = match text.as_bytes() {
            [] => return None,
            [b'{', ..] => (0, text.find('}').map_or(text.len(), |close| close + 1)),
            [b'^', ..] => (1, 3),
            [b'@', length @ b'1'..=b'9', ..] => (2, 2 + usize::from(length - b'0')),
            [b'0'..=b'9', ..] => (0, text.bytes().take_while(u8::is_ascii_digit).count()),
            _ => (0, 1),
        };
        let code = text.get(start..end)?;
        text = &text[end..];
        Some(code)
    })
}

fn named_register<T: Target>(code: &str) -> Option<NamedRegister> {
    (T::SYNTAX.register)(&code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())
}

/// The condition that an output such as `{@ccz}` tests.
fn condition(code: &str) -> Option<&str> {
    code.strip_prefix("{@cc")?.strip_suffix('}')
}

fn class_of<T: Target>(code: &str, natural: RegisterFile) -> Option<RegisterClass> {
    match code {
        "r" | "g" => Some(RegisterClass { file: RegisterFile::INTEGER, members: u32::MAX }),
        "X" if natural == RegisterFile::INTEGER => class_of::<T>("r", natural),
        "X" => Some(RegisterClass { file: natural, members: u32::MAX }),
        _ if T::SYNTAX.clobber_only.contains(&code) => None,
        _ if code.starts_with('{') => {
            let NamedRegister { file, number } = named_register::<T>(code)?;
            Some(RegisterClass { file, members: 1 << number })
        }
        _ => (T::SYNTAX.class)(code),
    }
}

/// The registers that any of `codes` allows for a value, in its `natural` file if possible.
fn best_class<'a, T: Target>(
    codes: impl Iterator<Item = &'a str> + Clone,
    natural: RegisterFile,
    bytes: u32,
) -> Option<RegisterClass> {
    let holds = |class: &RegisterClass| {
        let takes_pair = class.file == RegisterFile::INTEGER && class.members.count_ones() > 1;
        bytes <= (T::SYNTAX.capacity)(class.file) * if takes_pair { 2 } else { 1 }
    };
    let classes = codes.filter_map(move |code| class_of::<T>(code, natural)).filter(holds);
    let file = classes.clone().min_by_key(|class| class.file != natural)?.file;
    let members =
        classes.filter(|class| class.file == file).fold(0, |all, class| all | class.members);
    Some(RegisterClass { file, members })
}

impl<'f, T: Target> Selector<'f, T> {
    pub(super) fn read_constraints<'a>(&self, inst: Inst, list: &'a str) -> Outcome<Constraints<'a>>
    where
        'f: 'a,
    {
        let func = self.func;
        let mut defs = func.defs(inst);
        let mut uses = func.uses(inst);
        let mut found =
            Constraints { operands: Vec::new(), clobbers: NamedSet::default(), labels: 0 };
        let mismatch = || "the assembly's constraints do not match its operands".to_owned();
        let operand = |constraint, prefix: &str, values: &'a [Reg]| Operand {
            constraint,
            values,
            bytes: values.iter().map(|&reg| func.ty(reg).bytes()).sum(),
            is_output: prefix.starts_with('='),
            is_early: prefix.contains('&'),
            is_indirect: prefix.contains('*'),
        };
        for entry in list.split(',').filter(|entry| !entry.is_empty()) {
            if let Some(name) = entry.strip_prefix('~') {
                // Other names are of state that holds no value across a statement.
                if let Some(register) = named_register::<T>(name) {
                    found.clobbers.insert(register);
                }
                continue;
            }
            if entry == LABEL {
                found.labels += 1;
                found.operands.push(operand(LABEL, "", &[]));
                continue;
            }
            let (entry, pieces) = entry.split_once('/').unwrap_or((entry, "1"));
            let pieces = pieces.parse::<u8>().ok().filter(|&count| count > 0);
            let constraint = entry.trim_start_matches(['=', '&', '*', '%']);
            let prefix = &entry[..entry.len() - constraint.len()];
            let is_indirect = prefix.contains('*');
            let source =
                if prefix.starts_with('=') && !is_indirect { &mut defs } else { &mut uses };
            let values = pieces.and_then(|count| source.split_off(..usize::from(count)));
            let values = values.ok_or_else(mismatch)?;
            if is_indirect && !matches!(*values, [address] if func.ty(address) == Type::P0) {
                return Err(mismatch());
            }
            found.operands.push(operand(constraint, prefix, values));
        }
        if !uses.is_empty() || defs.len() != usize::from(found.labels > 0) {
            return Err(mismatch());
        }
        if found.labels > 0 {
            found.operands.push(operand("r", "=", defs));
        }
        Ok(found)
    }

    /// The choices of the first alternative that suits all operands.
    pub(super) fn choose_all<'a>(&self, operands: &[Operand<'a>]) -> Outcome<Vec<Choice<'a>>> {
        let count = operands.iter().map(|operand| operand.constraint.split('|').count()).max();
        let mut outcome = self.choose_alternative(operands, 0);
        for alternative in 1..count.unwrap_or(0) {
            outcome = outcome.or_else(|first_error| {
                self.choose_alternative(operands, alternative).map_err(|_| first_error)
            });
        }
        outcome
    }

    fn choose_alternative<'a>(
        &self,
        operands: &[Operand<'a>],
        alternative: usize,
    ) -> Outcome<Vec<Choice<'a>>> {
        let mut choices = Vec::with_capacity(operands.len());
        let mut labels = 0;
        for (index, operand) in operands.iter().enumerate() {
            let choice = if operand.constraint == LABEL {
                labels += 1;
                Some(Choice::Constant(AssemblyOperand::Symbol(template::label(labels))))
            } else if let Some(output) = operand.tied_to(alternative) {
                if !operands[..index].get(output).is_some_and(|output| output.is_output) {
                    return Err("an input of the assembly is tied to no output".into());
                }
                let is_taken =
                    choices.iter().any(|it| matches!(*it, Choice::Tied(other) if other == output));
                (!is_taken && self.can_tie(operand, &operands[output], &choices[output]))
                    .then_some(Choice::Tied(output))
            } else {
                let tied = operands.iter().find(|input| input.tied_to(alternative) == Some(index));
                self.choose(operand, alternative_of(operand.constraint, alternative), tied)
            };
            choices.push(choice.ok_or_else(|| {
                let constraint = operand.constraint;
                format!(
                    "operand {index} of the assembly does not suit its constraint `{constraint}`"
                )
            })?);
        }
        Ok(choices)
    }

    fn can_tie(&self, input: &Operand, output: &Operand, place: &Choice) -> bool {
        match *place {
            // The size of an indirect input is unknown, so it must be in the output's place already.
            Choice::Memory { pointer: Some(pointer), .. } if input.is_indirect => {
                self.is_same_address(pointer, input.values[0])
            }
            _ if input.is_indirect => false,
            Choice::Memory { .. } => true,
            Choice::Register { class, bytes, .. } => {
                let capacity = (T::SYNTAX.capacity)(class.file);
                input.bytes <= bytes.max(capacity) && (output.is_result() || input.bytes == bytes)
            }
            _ => false,
        }
    }

    fn is_same_address(&self, first: Reg, second: Reg) -> bool {
        let (first, first_offset) = self.split_offset(first);
        let (second, second_offset) = self.split_offset(second);
        let source = |base, opcode| Some(self.func[self.func.def_if(base, opcode)?].imm);
        let is_repeated = [Opcode::GlobalValue, Opcode::FrameIndex].into_iter().any(|opcode| {
            source(first, opcode).is_some_and(|imm| Some(imm) == source(second, opcode))
        });
        first_offset == second_offset && (first == second || is_repeated)
    }

    /// A constant is best, then a register, then memory. `tied` is the input that shares the place.
    fn choose<'a>(
        &self,
        operand: &Operand,
        constraint: &'a str,
        tied: Option<&Operand>,
    ) -> Option<Choice<'a>> {
        let codes = codes(constraint);
        let allows = |list: &[&str]| codes.clone().any(|code| list.contains(&code));
        let allows_offset = allows(&MEMORY_CODES);
        let allows_memory = allows_offset || allows(T::SYNTAX.memory_codes);
        let pointer = operand.is_indirect.then_some(operand.values[0]);
        let memory = allows_memory.then_some(Choice::Memory { pointer, allows_offset });
        if let Some(condition) = condition(constraint) {
            return (operand.is_result() && operand.bytes <= 8).then_some(Choice::Flag(condition));
        }
        // Only a tied input tells the type of an indirect operand.
        let value = match tied {
            _ if !operand.is_indirect => operand,
            Some(input) if !input.is_indirect => input,
            _ => return memory,
        };
        let bytes = value.bytes;
        let natural = RegisterFile(Bank::of(self.func.ty(value.values[0])) as u8);
        let class = best_class::<T>(codes.clone(), natural, bytes);
        if !operand.is_output && operand.values.len() == 1 {
            let reg = operand.values[0];
            if let Some(constant) = self.constant_operand(reg, constraint, class.is_some()) {
                return Some(Choice::Constant(constant));
            }
            if let Some(def) = self.func.def_if(reg, Opcode::BlockAddr)
                && (allows(&["X"]) || class.is_none() && allows(&["i", "s", "S"]))
            {
                return Some(Choice::Block(self.func.blocks_of(def)[0]));
            }
            if allows(&["p"]) && natural == RegisterFile::INTEGER && bytes == 8 {
                return Some(Choice::Memory { pointer: Some(reg), allows_offset: true });
            }
        }
        let is_needed = || operand.values.iter().any(|&reg| self.is_needed(reg));
        match class {
            // A template that accepts memory has no name for the second register of a pair.
            Some(class) if class.file == RegisterFile::INTEGER && bytes > 8 && allows_memory => {
                memory
            }
            Some(class) => Some(Choice::Register { class, bytes, may_spill: allows_offset }),
            None if constraint.starts_with('{') && operand.is_result() && !is_needed() => {
                named_register::<T>(constraint).is_none().then_some(Choice::Unused)
            }
            None => memory,
        }
    }

    fn constant_operand(
        &self,
        reg: Reg,
        constraint: &str,
        allows_register: bool,
    ) -> Option<AssemblyOperand> {
        let ty = self.func.ty(reg);
        let (symbol, value) = self.evaluate(reg).filter(|_| Bank::of(ty) == Bank::Integer)?;
        let value = if ty == Type::I1 { -value } else { value };
        codes(constraint).find_map(|code| match (code, symbol) {
            ("i" | "n" | "g" | "X", None) => Some(AssemblyOperand::Integer(value)),
            (_, None) => (T::SYNTAX.constant)(code, value, ty.bits().max(8)),
            (_, Some(symbol)) => {
                // Position-independent code has no absolute addresses, so a register is safer.
                let is_allowed =
                    matches!(code, "i" | "s") || T::SYNTAX.symbol_codes.contains(&code);
                let offset = if value == 0 { String::new() } else { format!("{value:+}") };
                let text = assembler_name(self.module, symbol) + &offset;
                (code == "X" || is_allowed && !allows_register)
                    .then_some(AssemblyOperand::Symbol(text))
            }
        })
    }

    /// The value of `reg`, if it is a number, or a symbol's address plus a number.
    fn evaluate(&self, mut reg: Reg) -> Option<(Option<Symbol>, i64)> {
        let func = self.func;
        let mut offset = 0i64;
        for _ in 0..CONSTANT_DEPTH {
            if let Some(value) = func.constant(reg) {
                return Some((None, value.wrapping_add(offset)));
            }
            let def = func.def(reg).filter(|_| func.ty(reg).bits() == 64)?;
            let uses = func.uses(def);
            match func[def].opcode {
                Opcode::GlobalValue | Opcode::ThreadLocal => {
                    return Some((Some(func[def].imm.symbol()), offset));
                }
                Opcode::IntToPtr | Opcode::PtrToInt if func.ty(uses[0]).bits() == 64 => {}
                Opcode::Add | Opcode::PtrAdd => {
                    offset = offset.wrapping_add(func.constant(uses[1])?)
                }
                Opcode::Sub => offset = offset.wrapping_sub(func.constant(uses[1])?),
                _ => return None,
            }
            reg = uses[0];
        }
        None
    }
}
