//! What a target says about its inline assembly: the meaning of constraints, and how operands are
//! written.

use legato_mir::Dialect;

use crate::{Bank, Register, RegisterSet};

/// A kind of register. Targets number their own kinds, which are never allocated, after these two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterFile(pub u8);

impl RegisterFile {
    pub const INTEGER: RegisterFile = RegisterFile(Bank::Integer as u8);
    pub const VECTOR: RegisterFile = RegisterFile(Bank::Vector as u8);
    const COUNT: usize = 8;

    pub(super) fn bank(self) -> Option<Bank> {
        Bank::ALL.get(usize::from(self.0)).copied()
    }
}

/// Any register that assembly can name, whether or not the allocator knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedRegister {
    pub file: RegisterFile,
    /// It is below 32.
    pub number: u8,
}

impl NamedRegister {
    pub(super) fn physical(self) -> Option<Register> {
        Some(Register::physical(self.file.bank()?, self.number))
    }
}

impl From<Register> for NamedRegister {
    fn from(register: Register) -> Self {
        NamedRegister { file: RegisterFile(register.bank() as u8), number: register.number() }
    }
}

/// A set of [`NamedRegister`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct NamedSet([u32; RegisterFile::COUNT]);

impl NamedSet {
    /// A bit for each register of `file` that is in the set.
    pub fn members(&self, file: RegisterFile) -> u32 {
        self.0[usize::from(file.0)]
    }

    pub fn contains(&self, register: NamedRegister) -> bool {
        self.members(register.file) & 1 << register.number != 0
    }

    pub(super) fn insert(&mut self, register: NamedRegister) {
        self.0[usize::from(register.file.0)] |= 1 << register.number;
    }
}

impl From<RegisterSet> for NamedSet {
    fn from(registers: RegisterSet) -> Self {
        let mut set = NamedSet::default();
        for register in registers.iter() {
            set.insert(register.into());
        }
        set
    }
}

/// The registers that a constraint allows.
#[derive(Clone, Copy, Debug)]
pub struct RegisterClass {
    pub file: RegisterFile,
    /// A bit for each register.
    pub members: u32,
}

/// What a template's `$N` stands for.
#[derive(Clone, Debug)]
pub enum AssemblyOperand {
    /// A register, and the size in bytes of the value in it.
    Register(NamedRegister, u32),
    /// The registers of the low and the high half of a value.
    Pair(NamedRegister, NamedRegister),
    /// The memory at an offset from a register.
    Memory(Register, i32),
    /// The memory at an offset from a symbol that is near the code.
    Global(String, i32),
    Integer(i64),
    /// A symbol and an offset, as the assembler reads them.
    Symbol(String),
    /// The register that always reads as zero.
    Zero,
}

/// An operand that the allocator cannot bring to its register. Instructions around the statement
/// move it from or to a cell in the frame.
#[derive(Clone, Copy, Debug)]
pub struct Staged {
    pub register: NamedRegister,
    pub bytes: u32,
    /// The cell's offset from the stack pointer. An output that nothing reads has none.
    pub cell: Option<u32>,
}

/// The instructions that come before a statement and after it.
#[derive(Default)]
pub struct Glue {
    pub before: String,
    pub after: String,
}

/// A target's inline assembly. A *code* is one way to satisfy a constraint, such as `r` or `Yz`.
pub struct Syntax {
    pub class: fn(code: &str) -> Option<RegisterClass>,
    /// The size in bytes of the largest value that one register holds.
    pub capacity: fn(RegisterFile) -> u32,
    /// The operand for a constant of so many bits, sign-extended, if it is in the code's range.
    pub constant: fn(code: &str, value: i64, bits: u32) -> Option<AssemblyOperand>,
    /// The codes that allow memory and symbols, besides those that all targets have. Such memory
    /// is addressed by a register alone.
    pub memory_codes: &'static [&'static str],
    pub symbol_codes: &'static [&'static str],
    /// Whether every instruction that takes memory takes any offset, and a symbol as the base.
    pub folds_addresses: bool,
    /// Integer registers that are not allocated, but serve operands when all others are taken.
    pub spare: RegisterSet,
    /// The codes that name a part of a register that no operand can be put in.
    pub clobber_only: &'static [&'static str],
    pub register: fn(&str) -> Option<NamedRegister>,
    /// An operand under a modifier, if they go together.
    pub operand: fn(&AssemblyOperand, Option<char>, Dialect) -> Option<String>,
    /// What starts a comment.
    pub comment: &'static str,
    /// The dialects that it has besides its native one, each with the directives that switch to it
    /// and back.
    pub other_dialects: &'static [(Dialect, [&'static str; 2])],
    /// An instruction that sets a register to whether the named condition holds.
    pub read_flags: fn(&str, Register) -> String,
    /// Instructions that put a number in a register and jump to a label, and spare the flags.
    pub leave: fn(usize, Register, &str) -> String,
    /// Instructions that load the inputs and store the outputs.
    pub stage: fn(inputs: &[Staged], outputs: &[Staged], clobbers: &NamedSet) -> Glue,
}
