//! Machine instructions as text, in Intel's order. A virtual register has the suffix that `r8` would
//! have: `add %2d, %1d`.

use iced_x86::Code;
use legato_isel::{Bank, Register};

use crate::X86_64;
use crate::inst::{Inst, Memory, NO_INDEX, Operand};
use crate::op::form::Kind;
use crate::op::vector::{EncodedOp, Masking, Rounding};
use crate::op::{Op, Size, family, registers};
use crate::registers::RCX;

type Names<'a> = legato_isel::Names<'a, X86_64>;

pub fn register_name(register: Register, size: Size) -> String {
    if register.is_virtual() {
        let is_integer = register.bank() == Bank::Integer;
        let suffix = if is_integer { size.pick(["b", "w", "d", ""]) } else { "" };
        return format!("{register:?}{suffix}");
    }
    let name = format!("{:?}", registers::name(register, size)).to_lowercase();
    // iced-x86 has `R8L` for `r8b`.
    match name.strip_suffix('l') {
        Some(rest) if rest.starts_with('r') => format!("{rest}b"),
        _ => name,
    }
}

pub fn print(inst: &Inst, names: &Names) -> String {
    let text = |op: Op, operands: &[Operand]| instruction(op, operands, names);
    let name = |register| names.register(register);
    match *inst {
        Inst::Compute { op, to, from: right }
        | Inst::Modify { op, to, right, .. }
        | Inst::Compare { op, left: to, right } => text(op, &[to.into(), right]),
        Inst::Commute { op, to, right, .. } => text(op, &[to.into(), right.into()]),
        Inst::Idiom { op, to } => text(op, &[to.into(), to.into()]),
        Inst::Effect { op, first, second } => {
            text(op, &[first, second.map_or(Operand::None, Operand::from)])
        }
        Inst::Combine { op, to, left, right } => text(op, &[to.into(), left.into(), right.into()]),
        Inst::Vector(inst) => vector_instruction(inst.op, inst.operands(), names),
        Inst::VectorIdiom { op, to } => vector_instruction(op, std::iter::repeat(to.into()), names),
        Inst::Gather { op, to, mask, place, .. } => {
            let mask = mask.map(|[spent, _]| spent.into());
            vector_instruction(op, [to.into(), place.into()].into_iter().chain(mask), names)
        }
        Inst::Sum { size, to, terms } => {
            text(Op::sized(&family::LEA, size), &[to.into(), terms.into()])
        }
        Inst::Test { size, value: value @ Operand::Memory(_), .. } => {
            text(Op::alu_immediate(crate::op::Alu::Cmp, size, 0), &[value])
        }
        Inst::Test { size, value, .. } => text(Op::test(size), &[value, value]),
        Inst::WideConstant { to, value } => {
            format!("mov {}, {:#x}", name(to), u64::from_le_bytes(value))
        }
        Inst::Shift { op, to, fill, .. } => {
            let shifted = text(op, &[to.into(), fill.map_or(Operand::None, Operand::from)]);
            format!("{shifted}, {}", register_name(RCX, Size::Byte))
        }
        Inst::SpreadSign { op, .. } => text(op, &[]),
        Inst::Double { op, right, .. } => text(op, &[right.into()]),
        Inst::MoveIf { condition, to, yes, .. } => {
            format!("move_if_{} {}, {}", suffix(condition.set()), name(to), name(yes))
        }
        Inst::Stack { code, places } => {
            let places: Vec<String> =
                places.iter().flatten().map(|place| format!("st{place}")).collect();
            format!("{} {}", mnemonic(code), places.join(", "))
        }
        Inst::BlockAddress { to, block } => format!("lea {}, [{}]", name(to), names.block(block)),
        Inst::TableAddress { to } => format!("lea {}, [jump table]", name(to)),
        Inst::TableJump { target } => format!("jmp {}", name(target)),
        Inst::GrowStack { bottom } => format!("grow_stack {}", name(bottom)),
        Inst::Atomic { op, value, place, .. } => {
            format!("lock {}", text(op, &[place.into(), value.into()]))
        }
        Inst::CompareExchange { size, new, place, .. } => {
            format!("lock {}", text(Op::sized(&family::CMPXCHG, size), &[place.into(), new.into()]))
        }
        Inst::CompareExchangePair { address, .. } => {
            format!("lock cmpxchg16b [{}]", names.address(address))
        }
        Inst::ThreadLocal { to, symbol } => {
            format!("thread_local {}, {}", name(to), names.symbol(symbol, 0))
        }
        Inst::FrameBase { to } => format!("frame_base {}", name(to)),
        Inst::ThreadPointer { to } => format!("mov {}, fs:[0]", name(to)),
        Inst::SetJump => "builtin_setjmp".into(),
        Inst::LongJump => "builtin_longjmp".into(),
        Inst::Assembly(number) => names.assembly(number),
        Inst::Call(callee, _) => format!("call {}", names.callee(callee)),
        Inst::Branch(condition) => format!("j{}", suffix(condition.set())),
        Inst::BranchOnEquality { if_equal: true } => "jump_if_ordered_equal".into(),
        Inst::BranchOnEquality { if_equal: false } => "jump_unless_ordered_equal".into(),
    }
}

fn mnemonic(code: Code) -> String {
    format!("{:?}", code.mnemonic()).to_lowercase()
}

/// The condition's part of the mnemonic of a `setcc`.
fn suffix(set: Code) -> String {
    mnemonic(set).trim_start_matches("set").into()
}

fn instruction(op: Op, operands: &[Operand], names: &Names) -> String {
    // Where no register shows the size of an integer in memory, a word before it does.
    let has_register = operands.iter().any(|it| matches!(it, Operand::Register(_)));
    let needs_size = op.sizes[0] != op.sizes[1] || (op.immediate_kind.is_some() && !has_register);
    let mut parts = Vec::new();
    for (index, &operand) in operands.iter().enumerate() {
        let size = op.sizes[index.min(1)];
        parts.push(match operand {
            Operand::None => continue,
            Operand::Register(register) | Operand::Anywhere(register) => {
                register_name(register, size)
            }
            Operand::Memory(place) if needs_size => {
                let size = size.pick(["byte", "word", "dword", "qword"]);
                format!("{size} [{}]", memory(place, names))
            }
            Operand::Memory(place) => format!("[{}]", memory(place, names)),
        });
    }
    if op.immediate_kind.is_some() {
        parts.push(op.immediate.to_string());
    }
    format!("{} {}", mnemonic(op.code), parts.join(", ")).trim_end().into()
}

fn vector_instruction(
    op: EncodedOp,
    operands: impl Iterator<Item = Operand>,
    names: &Names,
) -> String {
    let form = op.form.get();
    let mut parts = Vec::new();
    for (&kind, operand) in form.operands[..form.operand_count()].iter().zip(operands) {
        parts.push(match operand {
            Operand::None => continue,
            Operand::Memory(place) => format!("[{}]", memory(place, names)),
            Operand::Register(register) | Operand::Anywhere(register) => match kind {
                Kind::Dword => register_name(register, Size::Dword),
                _ if register.is_virtual() => register_name(register, Size::Qword),
                _ => format!("{:?}", registers::of_kind(register, kind)).to_lowercase(),
            },
        });
    }
    match op.modifiers.masking {
        Masking::None => {}
        Masking::Keep(mask) => parts[0] += &format!(" {{k{}}}", mask.number()),
        Masking::Zero(mask) => parts[0] += &format!(" {{k{}}}{{z}}", mask.number()),
    }
    parts.extend(op.modifiers.immediate.map(|byte| byte.to_string()));
    parts.extend(op.modifiers.rounding.map(|rounding| match rounding {
        Rounding::Quiet => "{sae}".to_owned(),
        Rounding::Mode(mode) => format!("{{{mode:?}}}"),
    }));
    format!("{} {}", mnemonic(form.code), parts.join(", "))
}

fn memory(memory: Memory, names: &Names) -> String {
    let scaled = |index, shift: u8| match shift {
        0 => names.register(index),
        _ => format!("{}*{}", names.register(index), 1 << shift),
    };
    match memory {
        Memory::Indexed { address, index: NO_INDEX, .. } => names.address(address),
        Memory::Indexed { address, index, shift } => {
            format!("{}+{}", names.address(address), scaled(index, shift))
        }
        Memory::Scaled { index, shift, offset } => format!("{}{offset:+}", scaled(index, shift)),
        Memory::Symbol(symbol, offset) => names.symbol(symbol, offset),
        Memory::Got(symbol) => format!("got {}", names.symbol(symbol, 0)),
        Memory::Constant(constant) => names.constant(constant),
    }
}
