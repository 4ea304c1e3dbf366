//! Recognizes a constant of MIR in the text of an op, since shared code cannot look into a target's
//! instruction.

use legato_mir::{Function, Imm, Inst, Opcode};

/// How a constant appears in that text.
pub(super) enum Spelling {
    /// Only the bits of `mask` count.
    Integer { value: u64, mask: u64 },
    /// That of a symbol or a stack slot.
    Name(String),
    /// A float or a vector, which targets make in many ways.
    Unknown,
}

impl Spelling {
    /// `text` is that of `constant`.
    pub fn of(func: &Function, constant: Inst, text: &str) -> Spelling {
        let bits = func.ty(func.defs(constant)[0]).bits().min(u64::BITS);
        let mask = u64::MAX >> (u64::BITS - bits);
        match (func[constant].opcode, func[constant].imm) {
            (Opcode::Constant, Imm::Int(value)) => Spelling::Integer { value: value as u64, mask },
            (Opcode::ImplicitDef, _) => Spelling::Integer { value: 0, mask },
            (_, Imm::Slot(slot)) => Spelling::Name(format!("{slot:?}")),
            (_, Imm::Symbol(_)) => {
                Spelling::Name(words(text).last().unwrap_or_default().replace('"', ""))
            }
            _ => Spelling::Unknown,
        }
    }

    pub fn occurs_in(&self, text: &str) -> bool {
        match self {
            Spelling::Integer { value, mask } => numbers(text).any(|number| {
                [number, number.wrapping_neg()].iter().any(|it| (it ^ value) & mask == 0)
            }),
            Spelling::Name(name) => words(text).any(|word| word == name),
            Spelling::Unknown => text.contains(POOL_PREFIX),
        }
    }

    /// Whether the op with this text, which makes some constant, makes this one.
    pub fn is_made_by(&self, text: &str) -> bool {
        let has_name = words(text).any(|word| word.starts_with('@') || word.starts_with("slot."));
        match self {
            Spelling::Name(_) => self.occurs_in(text),
            _ if has_name => false,
            // Zero is made without naming it.
            Spelling::Integer { value: 0, .. } if !text.contains(POOL_PREFIX) => {
                numbers(text).all(|number| number == 0)
            }
            Spelling::Integer { .. } => self.occurs_in(text),
            Spelling::Unknown => true,
        }
    }
}

/// What machine IR writes before a constant in the pool.
const POOL_PREFIX: &str = "=0x";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', '[', ']', '+', '-', '*', '#', '!']).filter(|word| !word.is_empty())
}

/// The numbers in the text of an op, without their signs.
fn numbers(text: &str) -> impl Iterator<Item = u64> {
    words(text).filter_map(|word| match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    })
}
