//! Inline assembly: constraints, the names of registers, and how operands are written.

mod intel;
mod precedence;

use legato_emit::Assembler;
use legato_isel::{
    AssemblyOperand, Glue, NamedRegister, NamedSet, RegisterClass, RegisterFile, RegisterSet,
    Staged, Syntax,
};
use legato_mir::Dialect;

use crate::registers::RBP;

pub const ASSEMBLER: Assembler = Assembler {
    program: "x86_64-linux-gnu-as",
    options: &[],
    preamble: "",
    reset: ".att_syntax",
    comment: Some('#'),
    comment_for_apple: Some('#'),
    adapt: intel::adapt,
    reserve_code: |bytes| format!(".skip {bytes}"),
    spell: crate::spell::spell,
    enable: |_| Vec::new(),
};

pub const SYNTAX: Syntax = Syntax {
    class,
    capacity: |file| match file {
        VECTOR => 64,
        X87 => 10,
        _ => 8,
    },
    constant,
    memory_codes: &[],
    symbol_codes: &["Ws", "e", "Z"],
    folds_addresses: true,
    spare: RegisterSet::of(&[RBP]),
    clobber_only: &["{ah}", "{bh}", "{ch}", "{dh}"],
    register,
    operand,
    comment: "#",
    other_dialects: &[(Dialect::Intel, [".intel_syntax noprefix", ".att_syntax"])],
    read_flags: |condition, to| {
        let byte = register_name(to.into(), 1);
        let whole = register_name(to.into(), 4);
        format!("set{condition} %{byte}\nmovzbl %{byte}, %{whole}")
    },
    leave: |number, to, label| {
        format!("mov ${number}, %{}; jmp {label}", register_name(to.into(), 4))
    },
    stage,
};

const INTEGER: RegisterFile = RegisterFile::INTEGER;
const VECTOR: RegisterFile = RegisterFile::VECTOR;
/// Its registers are numbered from the top of the stack.
const X87: RegisterFile = RegisterFile(2);
const MMX: RegisterFile = RegisterFile(3);
const MASK: RegisterFile = RegisterFile(4);

const FIRST_EIGHT: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];

fn class(code: &str) -> Option<RegisterClass> {
    let (file, members) = match code {
        "a" => (INTEGER, 1 << 0),
        "c" => (INTEGER, 1 << 1),
        "d" => (INTEGER, 1 << 2),
        "b" => (INTEGER, 1 << 3),
        "S" => (INTEGER, 1 << 6),
        "D" => (INTEGER, 1 << 7),
        "A" => (INTEGER, 1 << 0 | 1 << 2),
        "Q" => (INTEGER, 0xf),
        "R" => (INTEGER, 0xff),
        "q" | "l" | "jr" | "jR" => (INTEGER, 0xffff),
        "x" | "v" | "Yi" | "Yt" | "Y2" => (VECTOR, 0xffff),
        "Yz" => (VECTOR, 1 << 0),
        "t" => (X87, 1 << 0),
        "u" => (X87, 1 << 1),
        "f" => (X87, 0x7f),
        "y" | "Ym" => (MMX, 0xff),
        "k" => (MASK, 0xff),
        "Yk" => (MASK, 0xfe),
        _ => return None,
    };
    Some(RegisterClass { file, members })
}

fn constant(code: &str, value: i64, bits: u32) -> Option<AssemblyOperand> {
    let unsigned = value as u64 & u64::MAX >> (64 - bits);
    let up_to = |limit: u64| (unsigned <= limit).then_some(unsigned as i64);
    let accepted = match code {
        "I" => up_to(31),
        "J" => up_to(63),
        "K" => i8::try_from(value).ok().map(i64::from),
        "L" => [0xff, 0xffff, 0xffff_ffff].contains(&unsigned).then_some(unsigned as i64),
        "M" => up_to(3),
        "N" => up_to(255),
        "O" => up_to(127),
        "e" => i32::try_from(value).ok().map(i64::from),
        "Z" => up_to(u32::MAX.into()),
        _ => None,
    };
    accepted.map(AssemblyOperand::Integer)
}

/// The name of the part of `register` that holds so many bytes.
fn register_name(NamedRegister { file, number }: NamedRegister, bytes: u32) -> String {
    match (file, FIRST_EIGHT.get(usize::from(number)), bytes) {
        (X87, ..) => format!("st({number})"),
        (MMX, ..) => format!("mm{number}"),
        (MASK, ..) => format!("k{number}"),
        (VECTOR, _, ..=16) => format!("xmm{number}"),
        (VECTOR, _, ..=32) => format!("ymm{number}"),
        (VECTOR, ..) => format!("zmm{number}"),
        (_, Some(stem), 1) => format!("{}l", stem.trim_end_matches('x')),
        (_, Some(stem), 2) => (*stem).to_owned(),
        (_, Some(stem), ..=4) => format!("e{stem}"),
        (_, Some(stem), _) => format!("r{stem}"),
        (_, None, 1) => format!("r{number}b"),
        (_, None, 2) => format!("r{number}w"),
        (_, None, ..=4) => format!("r{number}d"),
        (_, None, _) => format!("r{number}"),
    }
}

fn register(name: &str) -> Option<NamedRegister> {
    let numbered = |file, prefix: &str, suffixes: &[char], count: u8| {
        let number = name.strip_prefix(prefix)?.trim_end_matches(suffixes).parse().ok()?;
        (number < count).then_some(NamedRegister { file, number })
    };
    let lettered = || {
        let is_named = |&number: &usize| {
            let stem = FIRST_EIGHT[number];
            name.trim_start_matches(['e', 'r']) == stem
                || name.strip_suffix('l') == Some(stem.trim_end_matches('x'))
                || HIGH_BYTES.get(number) == Some(&name)
        };
        Some(NamedRegister { file: INTEGER, number: (0..8).find(is_named)? as u8 })
    };
    if name == "st" {
        return Some(NamedRegister { file: X87, number: 0 });
    }
    numbered(X87, "st(", &[')'], 8)
        .or_else(|| numbered(MMX, "mm", &[], 8))
        .or_else(|| numbered(MASK, "k", &[], 8))
        .or_else(|| ["xmm", "ymm", "zmm"].iter().find_map(|stem| numbered(VECTOR, stem, &[], 32)))
        .or_else(|| numbered(INTEGER, "r", &['b', 'w', 'd'], 16))
        .or_else(lettered)
}

fn operand(operand: &AssemblyOperand, modifier: Option<char>, dialect: Dialect) -> Option<String> {
    use AssemblyOperand::*;
    let is_intel = dialect == Dialect::Intel;
    let register_sign = if is_intel { "" } else { "%" };
    let memory = |base: &str, displacement: &str| match displacement {
        "" if is_intel => format!("[{base}]"),
        _ if is_intel => format!("[{base} + {displacement}]"),
        _ => format!("{displacement}(%{base})"),
    };
    // The modifier `H` means the upper half of sixteen bytes.
    let moved = |offset: i32| offset + if modifier == Some('H') { 8 } else { 0 };
    Some(match (operand, modifier) {
        (&Register(base, _), Some('a')) => memory(&register_name(base, 8), ""),
        (&Register(target, _), Some('A')) if !is_intel => format!("*%{}", register_name(target, 8)),
        (&Register(register, bytes), Some('V')) => register_name(register, bytes),
        (&Register(register, bytes), _) => {
            format!("{register_sign}{}", register_part(register, bytes, modifier)?)
        }
        (&Pair(low, _), _) => format!("{register_sign}{}", register_part(low, 8, modifier)?),
        (&Memory(base, offset), _) => {
            let offset = if moved(offset) == 0 { String::new() } else { moved(offset).to_string() };
            memory(&register_name(base.into(), 8), &offset)
        }
        (&Global(ref name, offset), _) => {
            let place = match moved(offset) {
                0 => name.clone(),
                offset => format!("{name}{offset:+}"),
            };
            if modifier == Some('P') { place } else { memory("rip", &place) }
        }
        (Integer(value), Some('n')) => value.wrapping_neg().to_string(),
        (Integer(value), Some('c' | 'P' | 'p' | 'a')) => value.to_string(),
        (Integer(value), _) if is_intel => value.to_string(),
        (Integer(value), _) => format!("${value}"),
        (Symbol(name), Some('c' | 'P' | 'p' | 'l')) => name.clone(),
        (Symbol(name), Some('n')) => format!("-({name})"),
        (Symbol(name), Some('a')) => memory("rip", name),
        (Symbol(name), _) if is_intel => format!("offset {name}"),
        (Symbol(name), _) => format!("${name}"),
        (Zero, _) => return None,
    })
}

/// The name of the part of a register that a modifier asks for.
fn register_part(register: NamedRegister, bytes: u32, modifier: Option<char>) -> Option<String> {
    let bytes = match (register.file, modifier) {
        (_, None | Some('P')) => bytes,
        (INTEGER, Some('h')) => {
            return Some((*HIGH_BYTES.get(usize::from(register.number))?).into());
        }
        (INTEGER, Some('b')) => 1,
        (INTEGER, Some('w')) => 2,
        (INTEGER, Some('k')) => 4,
        (INTEGER, Some('q')) => 8,
        (VECTOR, Some('x')) => 16,
        (VECTOR, Some('t')) => 32,
        (VECTOR, Some('g')) => 64,
        _ => return None,
    };
    Some(register_name(register, bytes))
}

fn stage(inputs: &[Staged], outputs: &[Staged], clobbers: &NamedSet) -> Glue {
    let mut glue = stage_x87(inputs, outputs, clobbers);
    let parts = |staged: &Staged| {
        let Staged { register, bytes, cell } = *staged;
        let mnemonic = match register.file {
            X87 => return None,
            VECTOR => "vmovups",
            MASK if bytes <= 2 => "kmovw",
            MASK if bytes <= 4 => "kmovd",
            MASK => "kmovq",
            _ => "movq",
        };
        let name = register_name(register, bytes.max(8));
        Some((mnemonic, name, cell?))
    };
    for (mnemonic, name, cell) in inputs.iter().filter_map(parts) {
        glue.before += &format!("{mnemonic} {cell}(%rsp), %{name}\n");
    }
    for (mnemonic, name, cell) in outputs.iter().filter_map(parts) {
        glue.after += &format!("{mnemonic} %{name}, {cell}(%rsp)\n");
    }
    glue
}

/// The x87 stack is empty before and after. The statement pops each input whose register is an
/// output or a clobber, and pushes its outputs on top of the other inputs.
fn stage_x87(inputs: &[Staged], outputs: &[Staged], clobbers: &NamedSet) -> Glue {
    let at = |list: &[Staged], number| {
        list.iter().copied().find(|it| it.register == NamedRegister { file: X87, number })
    };
    let depth = |list: &[Staged]| {
        (0..8).rfind(|&number| at(list, number).is_some()).map_or(0, |last| last + 1)
    };
    let suffix = |bytes| match bytes {
        ..=4 => 's',
        5..=8 => 'l',
        _ => 't',
    };
    let mut glue = Glue::default();
    let mut left_over = 0;
    for number in (0..depth(inputs)).rev() {
        let Some(Staged { register, bytes, cell: Some(cell) }) = at(inputs, number) else {
            glue.before += "fldz\n";
            left_over += 1;
            continue;
        };
        glue.before += &format!("fld{} {cell}(%rsp)\n", suffix(bytes));
        if !clobbers.contains(register) && at(outputs, number).is_none() {
            left_over += 1;
        }
    }
    for number in 0..depth(outputs) {
        match at(outputs, number) {
            Some(Staged { bytes, cell: Some(cell), .. }) => {
                glue.after += &format!("fstp{} {cell}(%rsp)\n", suffix(bytes));
            }
            _ => glue.after += "fstp %st(0)\n",
        }
    }
    glue.after += &"fstp %st(0)\n".repeat(left_over);
    glue
}
