//! Inline assembly: constraints, the names of registers, and how operands are written.

use legato_emit::Assembler;
use legato_isel::{
    AssemblyOperand, Glue, NamedRegister, NamedSet, RegisterClass, RegisterFile, RegisterSet,
    Staged, Syntax,
};
use legato_mir::Dialect;

use crate::encode::{HALF, is_immediate};
use crate::registers::{self, RA, SCRATCH, SECOND_SCRATCH, T0, f, x};

pub(crate) const ASSEMBLER: Assembler = Assembler {
    program: "riscv64-linux-gnu-as",
    options: &["-march=rv64gc", "-mabi=lp64d", "-mno-arch-attr"],
    // A linker that shortened an instruction would break the distances that legato has fixed.
    preamble: ".option norelax\n.option pic\n",
    reset: "",
    comment: Some('#'),
    comment_for_apple: Some('#'),
    adapt: |text| text,
    // The mapping symbols would mark the bytes of `.skip` as data.
    reserve_code: |bytes| format!(".rept {}\n.insn 0\n.endr", bytes / HALF),
    spell: crate::disassemble::spell,
    enable,
};

pub(crate) const SYNTAX: Syntax = Syntax {
    class,
    capacity: |_| 8,
    constant,
    memory_codes: &["A"],
    symbol_codes: &["S"],
    folds_addresses: false,
    spare: RegisterSet::of(&[T0, SCRATCH, SECOND_SCRATCH, RA]),
    clobber_only: &[],
    register: |name| registers::named(name).map(NamedRegister::from),
    operand,
    comment: "#",
    other_dialects: &[],
    read_flags: |_, _| ".error \"RISC-V has no condition flags\"".to_owned(),
    leave: |number, to, label| format!("li {}, {number}; j {label}", registers::name(to)),
    stage,
};

/// The extensions that both GNU `as` and LLVM know, in the order in which they have to be named.
#[rustfmt::skip]
const EXTENSIONS: [&str; 21] = [
    "v", "zicbom", "zicbop", "zicboz", "zihintpause", "zawrs", "zfh", "zfhmin", "zba", "zbb", "zbc",
    "zbkb", "zbkc", "zbkx", "zbs", "zknd", "zkne", "zknh", "zksed", "zksh", "svinval",
];

/// Names all of a function's extensions and no more, since some lines, such as `zext.w`, become other
/// instructions under one.
fn enable(features: &str) -> Vec<String> {
    let is_enabled = |name: &&str| {
        let is_part_of_b = ["zba", "zbb", "zbs"].contains(name);
        let decides = |it: &&str| it.get(1..) == Some(name) || is_part_of_b && *it == "+b";
        let latest = features.rsplit(',').find(decides);
        latest.is_some_and(|feature| feature.starts_with('+'))
    };
    let names: Vec<&str> =
        ["rv64gc"].into_iter().chain(EXTENSIONS.into_iter().filter(is_enabled)).collect();
    vec![format!(".option arch, {}", names.join("_"))]
}

fn class(code: &str) -> Option<RegisterClass> {
    const POPULAR: u32 = 0xff << 8;
    let (file, members) = match code {
        "f" => (RegisterFile::VECTOR, u32::MAX),
        "cf" => (RegisterFile::VECTOR, POPULAR),
        "cr" => (RegisterFile::INTEGER, POPULAR),
        _ => return None,
    };
    Some(RegisterClass { file, members })
}

fn constant(code: &str, value: i64, _: u32) -> Option<AssemblyOperand> {
    let is_accepted = match code {
        "I" => is_immediate(value),
        "J" => value == 0,
        "K" => (0..32).contains(&value),
        _ => false,
    };
    is_accepted.then_some(AssemblyOperand::Integer(value))
}

fn name(register: NamedRegister) -> &'static str {
    let is_float = register.file == RegisterFile::VECTOR;
    registers::name(if is_float { f(register.number) } else { x(register.number) })
}

fn operand(operand: &AssemblyOperand, modifier: Option<char>, _: Dialect) -> Option<String> {
    use AssemblyOperand::*;
    Some(match (operand, modifier) {
        // It turns `add` into `addi`.
        (Register(..) | Pair(..), Some('i')) => String::new(),
        (_, Some('i')) => "i".to_owned(),
        (Register(register, _), Some('N')) => register.number.to_string(),
        (&Register(base, _), Some('a')) => format!("0({})", name(base)),
        (&Register(register, _) | &Pair(register, _), None | Some('z')) => {
            name(register).to_owned()
        }
        (&Memory(base, offset), None) => format!("{offset}({})", registers::name(base)),
        (Zero | Integer(0), Some('z')) => "zero".to_owned(),
        (Integer(value), Some('n')) => value.wrapping_neg().to_string(),
        (Integer(value), None | Some('c' | 'z')) => value.to_string(),
        (Symbol(name), None | Some('a' | 'c' | 'l' | 'z')) => name.clone(),
        _ => return None,
    })
}

/// Only the integer registers that are not allocated come here.
fn stage(inputs: &[Staged], outputs: &[Staged], _: &NamedSet) -> Glue {
    let transfer = |mnemonic: &str, all: &[Staged]| {
        let line =
            |it: &Staged| Some(format!("{mnemonic} {}, {}(sp)\n", name(it.register), it.cell?));
        all.iter().filter_map(line).collect()
    };
    Glue { before: transfer("ld", inputs), after: transfer("sd", outputs) }
}
