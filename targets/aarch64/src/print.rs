//! Machine instructions as text. A virtual register keeps the letter of its size: `add w%2, w%0, w%1`.
//!
//! A [`Word`] has no mnemonic, so it is disassembled, with placeholders for its virtual registers.

use legato_isel::{Bank, Register};

use crate::Aarch64;
use crate::disassemble::{as_number, decode, text};
use crate::encode::{Access, Indexing, Word};
use crate::inst::{Inst, Place, SP, x};

type Names<'a> = legato_isel::Names<'a, Aarch64>;

/// Where only a base register can stand, number 31 is the stack pointer.
pub(crate) fn register_name(register: Register) -> String {
    match register.bank() {
        Bank::Integer if register == SP => "sp".into(),
        Bank::Integer => format!("x{}", register.number()),
        Bank::Vector => format!("v{}", register.number()),
    }
}

pub(crate) fn print(inst: &Inst, names: &Names) -> String {
    let name = |register| names.register(register);
    match *inst {
        Inst::Compute { word, to, from: [first, second, third] } => {
            disassemble(word, &[to, first, second, third])
        }
        Inst::Update { word, to, from: [first, second], .. }
        | Inst::Opaque { word, to, from: [first, second], .. } => {
            disassemble(word, &[to, first, second])
        }
        Inst::Structure { word, first, base, .. } => disassemble(word, &[first, base]),
        Inst::Transfer { access, value, place } => transfer(access, value, place, names),
        Inst::Pair { access, values: [first, second], base, indexing, offset } => {
            let word = access.pair(indexing, offset, second).expect("the pair is within reach");
            disassemble(word, &[first, base])
        }
        Inst::Constant { to, bits } => format!("mov {}, #{bits:#x}", name(to)),
        Inst::Pooled { to, constant } => format!("ldr {}, {}", name(to), names.constant(constant)),
        Inst::Address { to, address } => {
            format!("address {}, {}", name(to), names.address(address))
        }
        Inst::Step { to, step, .. } => format!("step {}, #{step}", name(to)),
        Inst::Symbol { to, symbol, offset } => {
            format!("address {}, {}", name(to), names.symbol(symbol, offset))
        }
        Inst::BlockAddress { to, block } => format!("address {}, {}", name(to), names.block(block)),
        Inst::Allocate { size } => format!("allocate {}", name(size)),
        Inst::StripSignature { to, from } => {
            format!("strip_signature {}, {}", name(to), name(from))
        }
        Inst::Barrier(word) => disassemble(word, &[]),
        Inst::Prefetch { word, address } => disassemble(word, &[x(0), address]),
        Inst::Atomic { atomic, old, address, value, expected } => {
            let text = format!("{atomic} {}, [{}], {}", name(old), name(address), name(value));
            if atomic.compares() { format!("{text}, {}", name(expected)) } else { text }
        }
        Inst::ThreadLocal { to, symbol } => {
            format!("thread_local {}, {}", name(to), names.symbol(symbol, 0))
        }
        Inst::Assembly(number) => names.assembly(number),
        Inst::Call(callee, _) => format!("call {}", names.callee(callee)),
        Inst::Branch { word, tested } => without_last_operand(&disassemble(word, &[tested])).into(),
        Inst::JumpTable { index } => format!("jump_table {}", name(index)),
    }
}

fn transfer(access: Access, value: Register, place: Place, names: &Names) -> String {
    let address = match place {
        Place::Offset(address) => names.address(address),
        Place::Global { symbol, offset } => names.symbol(symbol, offset),
        Place::Indexed { base, index, extend, is_scaled } => {
            return disassemble(access.indexed(extend, is_scaled), &[value, base, index]);
        }
        Place::WriteBack { base, indexing, offset } => {
            let word = access.immediate(indexing, offset).expect("the step is within reach");
            return disassemble(word, &[value, base]);
        }
        Place::Ordered(base) => return disassemble(access.ordered(), &[value, base]),
        Place::Lane { base, lane } => return disassemble(access.lane(lane.into()), &[value, base]),
        Place::AllLanes(base) => return disassemble(access.all_lanes(), &[value, base]),
    };
    let word = access.immediate(Indexing::None, 0).expect("zero is within reach");
    format!("{}, [{address}]", without_last_operand(&disassemble(word, &[value])))
}

fn without_last_operand(text: &str) -> &str {
    text.rsplit_once(' ').map_or(text, |(rest, _)| rest.trim_end_matches(','))
}

/// The text of `word` with these registers in Rd, Rn, Rm and Ra.
fn disassemble(word: Word, registers: &[Register]) -> String {
    // The first appearance of a virtual register, counted from 1, gives its placeholder. No
    // instruction has one of those physical registers beside a virtual one.
    let mut fields = [x(0); 4];
    for (field, register) in fields.iter_mut().zip(registers) {
        let first = registers.iter().take_while(|&other| other != register).count();
        *field = if register.is_virtual() { x(first as u8 + 1) } else { *register };
    }
    let [to, from @ ..] = fields;
    let Some(instruction) = decode(&word.registers(to, from).bytes()) else {
        let present = registers.iter().filter(|register| register.is_virtual());
        let names: String = present.map(|register| format!(", {register:?}")).collect();
        let bytes = if names.is_empty() { word.registers(to, from) } else { word }.bytes();
        return as_number(&bytes) + &names;
    };
    let text = text(&instruction);
    let mut out = String::new();
    for piece in text.split_inclusive(|it: char| !it.is_ascii_alphanumeric()) {
        let token = piece.trim_end_matches(|it: char| !it.is_ascii_alphanumeric());
        let is_suffix = out.ends_with('.');
        if let &[letter, digit @ b'1'..=b'4'] = token.as_bytes()
            && b"wxbhsdqv".contains(&letter)
            && !is_suffix
            && let Some(register) = registers.get(usize::from(digit - b'1'))
            && register.is_virtual()
        {
            out += &format!("{}{register:?}{}", char::from(letter), &piece[token.len()..]);
        } else {
            out += piece;
        }
    }
    out
}
