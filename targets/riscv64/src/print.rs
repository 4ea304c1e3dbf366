//! Instructions as text, with the usual aliases, for machine IR and for listings.

use legato_isel::Register;

use crate::Riscv64;
use crate::encode::Instruction;
use crate::inst::{Exchange, Inst, Place, Source, Test};
use crate::op::{Number, Op};
use crate::registers::{RA, ZERO, f};

type Names<'a> = legato_isel::Names<'a, Riscv64>;

/// The shorter mnemonic and operands that `instruction` has, if any.
fn alias(instruction: Instruction) -> Option<(&'static str, &'static str)> {
    let Instruction { op, rd, rs1, rs2, imm, .. } = instruction;
    let is_repeated = rs1 == rs2;
    Some(match (op, rs1, rs2, imm) {
        (Op::Addi, ZERO, _, 0) if rd == ZERO => ("nop", ""),
        (Op::Addi, ZERO, ..) => ("li", "rd, imm"),
        (Op::Addi, _, _, 0) => ("mv", "rd, rs1"),
        (Op::Addiw, _, _, 0) => ("sext.w", "rd, rs1"),
        (Op::AddUw, _, ZERO, _) => ("zext.w", "rd, rs1"),
        (Op::Andi, _, _, 0xff) => ("zext.b", "rd, rs1"),
        (Op::Xori, _, _, -1) => ("not", "rd, rs1"),
        (Op::Sub, ZERO, ..) => ("neg", "rd, rs2"),
        (Op::Subw, ZERO, ..) => ("negw", "rd, rs2"),
        (Op::Sltiu, _, _, 1) => ("seqz", "rd, rs1"),
        (Op::Sltu, ZERO, ..) => ("snez", "rd, rs2"),
        (Op::Slt, _, ZERO, _) => ("sltz", "rd, rs1"),
        (Op::Slt, ZERO, ..) => ("sgtz", "rd, rs2"),
        (Op::Beq, _, ZERO, _) => ("beqz", "rs1, imm"),
        (Op::Bne, _, ZERO, _) => ("bnez", "rs1, imm"),
        (Op::Bge, ZERO, ..) => ("blez", "rs2, imm"),
        (Op::Bge, _, ZERO, _) => ("bgez", "rs1, imm"),
        (Op::Blt, _, ZERO, _) => ("bltz", "rs1, imm"),
        (Op::Blt, ZERO, ..) => ("bgtz", "rs2, imm"),
        (Op::Jal, ..) if rd == ZERO => ("j", "imm"),
        (Op::Jalr, RA, _, 0) if rd == ZERO => ("ret", ""),
        (Op::Jalr, _, _, 0) if rd == ZERO => ("jr", "rs1"),
        (Op::Jalr, _, _, 0) if rd == RA => ("jalr", "rs1"),
        (Op::FsgnjD, ..) if is_repeated => ("fmv.d", "fd, fs1"),
        (Op::FsgnjS, ..) if is_repeated => ("fmv.s", "fd, fs1"),
        (Op::FsgnjnD, ..) if is_repeated => ("fneg.d", "fd, fs1"),
        (Op::FsgnjnS, ..) if is_repeated => ("fneg.s", "fd, fs1"),
        (Op::FsgnjxD, ..) if is_repeated => ("fabs.d", "fd, fs1"),
        (Op::FsgnjxS, ..) if is_repeated => ("fabs.s", "fd, fs1"),
        _ => return None,
    })
}

/// The text of `instruction`. `symbolic` takes the place of its number.
pub(crate) fn text(
    instruction: Instruction,
    symbolic: Option<&str>,
    name: impl Fn(Register) -> String,
) -> String {
    let Instruction { op, rd, rs1, rs2, rs3, imm } = instruction;
    let form = op.form();
    let hides_number =
        |&(_, operands): &(&str, &str)| symbolic.is_some() && !operands.contains("imm");
    let alias = alias(instruction).filter(|alias| !hides_number(alias));
    let (mnemonic, operands) = alias.unwrap_or((op.mnemonic(), form.operands));
    let mut text = mnemonic.to_owned();
    if form.number == Number::Ordering {
        text += ["", ".rl", ".aq", ".aqrl"][imm as usize];
    }
    if !operands.is_empty() {
        text.push(' ');
    }
    let float = |register: Register| {
        name(if register.is_virtual() { register } else { f(register.number()) })
    };
    let is_punctuation = |it: char| !it.is_ascii_alphanumeric();
    for piece in operands.split_inclusive(is_punctuation) {
        let word = piece.trim_end_matches(is_punctuation);
        text += &match (word, symbolic) {
            ("rd", _) => name(rd),
            ("rs1", _) => name(rs1),
            ("rs2", _) => name(rs2),
            ("fd", _) => float(rd),
            ("fs1", _) => float(rs1),
            ("fs2", _) => float(rs2),
            ("fs3", _) => float(rs3),
            ("imm", Some(symbolic)) => symbolic.to_owned(),
            ("imm", None) if form.number == Number::Upper => format!("{:#x}", imm & 0xf_ffff),
            ("imm", None) => imm.to_string(),
            _ => word.to_owned(),
        };
        text += &piece[word.len()..];
    }
    text
}

pub(crate) fn print(inst: &Inst, names: &Names) -> String {
    let name = |register| names.register(register);
    let test = |test: Test| text(test.branch(0), Some(""), name).trim_end_matches(", ").to_owned();
    match *inst {
        Inst::Compute(instruction) | Inst::Effect(instruction) => text(instruction, None, name),
        Inst::Load { op, to: value, place } | Inst::Store { op, from: value, place } => {
            let place = match place {
                Place::Offset(address) => names.address(address),
                Place::Global { symbol, offset } => names.symbol(symbol, offset),
                Place::Pooled(constant) => names.constant(constant),
            };
            format!("{} {}, ({place})", op.mnemonic(), name(value))
        }
        Inst::Constant { to, value } => format!("li {}, {value}", name(to)),
        Inst::FloatConstant { op, to, bits } => {
            format!("{} {}, {bits:#x}", op.mnemonic(), name(to))
        }
        Inst::Address { to, address } => {
            format!("address {}, {}", name(to), names.address(address))
        }
        Inst::Symbol { to, symbol, offset } => {
            format!("address {}, {}", name(to), names.symbol(symbol, offset))
        }
        Inst::BlockAddress { to, block } => format!("address {}, {}", name(to), names.block(block)),
        Inst::MoveIf { test: condition, to, from, .. } => {
            let from = match from {
                Source::Register(from) => name(from),
                Source::Immediate(number) => number.to_string(),
            };
            format!("move_if {}, {from}, {}", name(to), test(condition))
        }
        Inst::Allocate { size } => format!("allocate {}", name(size)),
        Inst::CompareExchange(Exchange { old, address, expected, new, mask, .. }) => {
            let values: Vec<String> = [expected, new].into_iter().chain(mask).map(name).collect();
            format!("compare_exchange {}, ({}), {}", name(old), name(address), values.join(", "))
        }
        Inst::ThreadLocal { to, symbol } => {
            format!("thread_local {}, {}", name(to), names.symbol(symbol, 0))
        }
        Inst::Assembly(number) => names.assembly(number),
        Inst::Call(callee, _) => format!("call {}", names.callee(callee)),
        Inst::Branch(condition) => test(condition),
        Inst::JumpTable { index } => format!("jump_table {}", name(index)),
    }
}
