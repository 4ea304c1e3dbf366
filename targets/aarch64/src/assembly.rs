//! Inline assembly: constraints, the names of registers, and how operands are written.

use legato_emit::Assembler;
use legato_isel::{
    AssemblyOperand, Glue, NamedRegister, NamedSet, RegisterClass, RegisterFile, RegisterSet,
    Staged, Syntax,
};
use legato_mir::{Dialect, Type};

use crate::encode::Logical;
use crate::inst::{FP, LR, SCRATCH, SECOND_SCRATCH, SP, v, x};

pub(crate) const ASSEMBLER: Assembler = Assembler {
    program: "aarch64-linux-gnu-as",
    options: &["-march=all"],
    preamble: "",
    reset: "",
    comment: None,
    comment_for_apple: Some(';'),
    adapt: |text| text,
    // The mapping symbols would mark the bytes of `.skip` as data.
    reserve_code: |bytes| format!(".rept {}\n.inst 0\n.endr", bytes / 4),
    spell: crate::spell::spell,
    enable: crate::spell::enable,
};

pub(crate) const SYNTAX: Syntax = Syntax {
    class,
    capacity: |file| if file == RegisterFile::VECTOR { 16 } else { 8 },
    constant,
    memory_codes: &["Q", "Ump"],
    symbol_codes: &["S"],
    folds_addresses: false,
    spare: RegisterSet::of(&[SCRATCH, SECOND_SCRATCH, FP, LR]),
    clobber_only: &[],
    register,
    operand,
    comment: "//",
    other_dialects: &[],
    read_flags: |condition, to| format!("cset w{}, {condition}", to.number()),
    leave: |number, to, label| format!("mov w{}, {number}\nb {label}", to.number()),
    stage,
};

fn class(code: &str) -> Option<RegisterClass> {
    let (file, members) = match code {
        "w" => (RegisterFile::VECTOR, u32::MAX),
        "x" => (RegisterFile::VECTOR, 0xffff),
        "y" => (RegisterFile::VECTOR, 0xff),
        "Uci" => (RegisterFile::INTEGER, 0xf << 8),
        "Ucj" => (RegisterFile::INTEGER, 0xf << 12),
        _ => return None,
    };
    Some(RegisterClass { file, members })
}

fn constant(code: &str, value: i64, bits: u32) -> Option<AssemblyOperand> {
    let unsigned = value as u64 & u64::MAX >> (64 - bits);
    let is_addend = |value: u64| value & !0xfff == 0 || value & !0xff_f000 == 0;
    let is_mask = |ty: Type| {
        unsigned.unbounded_shr(ty.bits()) == 0 && Logical::And.immediate(ty, unsigned).is_some()
    };
    let is_one_move = |ty: Type| {
        let inverted = unsigned ^ u64::MAX >> (64 - ty.bits());
        let is_field =
            |value: u64| (0..ty.bits()).step_by(16).any(|at| value & !(0xffff << at) == 0);
        is_mask(ty) || is_field(unsigned) || is_field(inverted)
    };
    let is_accepted = match code {
        "Z" | "z" => return (value == 0).then_some(AssemblyOperand::Zero),
        "J" => {
            return is_addend(value.wrapping_neg() as u64)
                .then_some(AssemblyOperand::Integer(value));
        }
        "I" => is_addend(unsigned),
        "K" => is_mask(Type::I32),
        "L" => is_mask(Type::I64),
        "M" => is_one_move(Type::I32),
        "N" => is_one_move(Type::I64),
        _ => false,
    };
    is_accepted.then_some(AssemblyOperand::Integer(unsigned as i64))
}

fn register(name: &str) -> Option<NamedRegister> {
    let number = || name.get(1..)?.parse().ok().filter(|&number| number < 32);
    let register = match name {
        "fp" => FP,
        "lr" => LR,
        "sp" | "wsp" => SP,
        _ if name.starts_with(['x', 'w', 'r']) => x(number()?),
        _ if name.starts_with(['v', 'q', 'd', 's', 'h', 'b', 'z']) => v(number()?),
        _ => return None,
    };
    Some(register.into())
}

/// The name of a register in the view that a modifier asks for.
fn view(register: NamedRegister, modifier: Option<char>) -> Option<String> {
    let views = if register.file == RegisterFile::VECTOR { "vqdshbz" } else { "xw" };
    let letter = modifier.or(views.chars().next()).filter(|&letter| views.contains(letter))?;
    Some(match letter {
        'x' if register == SP.into() => "sp".to_owned(),
        'w' if register == SP.into() => "wsp".to_owned(),
        _ => format!("{letter}{}", register.number),
    })
}

fn operand(operand: &AssemblyOperand, modifier: Option<char>, _: Dialect) -> Option<String> {
    use AssemblyOperand::*;
    Some(match (operand, modifier) {
        (&Memory(base, 0), _) => format!("[{}]", view(base.into(), None)?),
        (&Memory(base, offset), _) => format!("[{}, {offset}]", view(base.into(), None)?),
        (&Register(base, _), Some('a')) => format!("[{}]", view(base, Some('x'))?),
        (&Pair(_, high), Some('H' | 'R')) => view(high, None)?,
        (&Pair(low, _), Some('Q')) => view(low, None)?,
        (&Register(register, _) | &Pair(register, _), _) => view(register, modifier)?,
        (Zero, Some('c')) => "0".to_owned(),
        (Zero | Integer(0), Some('w')) => "wzr".to_owned(),
        (Zero, _) | (Integer(0), Some('x')) => "xzr".to_owned(),
        (Integer(value), Some('n')) => value.wrapping_neg().to_string(),
        (Integer(value), _) => value.to_string(),
        (Symbol(name), Some('L')) => format!(":lo12:{name}"),
        (Symbol(name), _) => name.clone(),
        (Global(..), _) => return None,
    })
}

/// Only the integer registers that are not allocated come here. The stack pointer comes alone, and
/// passes through `x16`, since no load or store takes it.
fn stage(inputs: &[Staged], outputs: &[Staged], _: &NamedSet) -> Glue {
    let parts = |staged: &Staged| Some((staged.register, staged.cell?));
    let mut glue = Glue::default();
    for (register, cell) in inputs.iter().filter_map(parts) {
        if register == SP.into() {
            glue.before += &format!("ldr x16, [sp, {cell}]\nmov sp, x16\n");
        } else {
            glue.before += &format!("ldr x{}, [sp, {cell}]\n", register.number);
        }
    }
    for (register, cell) in outputs.iter().filter_map(parts) {
        if register == SP.into() {
            glue.after += &format!("mov x16, sp\nstr x16, [sp, {cell}]\n");
        } else {
            glue.after += &format!("str x{}, [sp, {cell}]\n", register.number);
        }
    }
    glue
}
