//! LLVM's names of physical registers, which stand for parameters and results.

use legato_mir::Type;

use super::line::as_float;

/// A whole register, whichever part of it a name stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Physical {
    pub is_vector: bool,
    /// Argument registers come first, in their order.
    pub rank: u32,
    pub triple: &'static str,
}

const AARCH64: &str = "aarch64-unknown-linux-gnu";
const X86_64: &str = "x86_64-unknown-linux-gnu";
const X86_INTEGERS: [&str; 9] = [
    "rdi edi di dil",
    "rsi esi si sil",
    "rdx edx dx dl",
    "rcx ecx cx cl",
    "r8 r8d r8w r8b",
    "r9 r9d r9w r9b",
    "rax eax ax al",
    "rbx ebx bx bl",
    "r10 r10d r10w r10b",
];

impl Physical {
    pub fn named(name: &str) -> Option<Physical> {
        let name = name.strip_prefix('$')?;
        if let Some(rank) =
            X86_INTEGERS.iter().position(|names| names.split(' ').any(|known| known == name))
        {
            return Some(Physical { is_vector: false, rank: rank as u32, triple: X86_64 });
        }
        let (prefix, number) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let (is_vector, triple) = match prefix {
            "w" | "x" => (false, AARCH64),
            "b" | "h" | "s" | "d" | "q" => (true, AARCH64),
            "xmm" | "ymm" | "zmm" => (true, X86_64),
            _ => return None,
        };
        Some(Physical { is_vector, rank: number.parse().ok().filter(|&rank| rank < 32)?, triple })
    }

    /// The type in which legato passes a `ty` in this register.
    pub fn carrier(self, ty: Type) -> Type {
        match (self.is_vector, ty.is_vector()) {
            (true, false) => as_float(ty).unwrap_or(Type::F128),
            (true, true) if ty.bits() < 64 => Type::F64,
            (false, true) => Type::int(ty.bits()),
            _ => ty,
        }
    }
}
