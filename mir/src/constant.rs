//! The bits of `G_CONSTANT` and `G_FCONSTANT`, at any width.
//!
//! A constant is stored sign-extended from its type's width and in as few words as that allows,
//! so equal values of one type have equal words, and nearly all fit in the instruction itself.

use crate::{Function, Imm, Inst, List, Opcode, Reg, Type};

/// Repeats bit `bits - 1` of `value` in the bits above it.
#[inline]
const fn sign_extend(value: i64, bits: u32) -> i64 {
    let spare = 64u32.saturating_sub(bits);
    value << spare >> spare
}

/// The number whose product with `odd` wraps to one. Each of Newton's steps doubles the right bits.
pub fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Imm {
    /// `value` as a constant of the scalar `ty`: truncated or sign-extended to it.
    #[inline]
    pub const fn constant(ty: Type, value: i64) -> Imm {
        Imm::Int(sign_extend(value, ty.element_bits()))
    }
}

impl Function {
    /// A constant of the scalar `ty`, whose 64-bit words `word` gives by index, lowest first.
    pub fn add_constant(&mut self, ty: Type, word: impl Fn(&Function, u32) -> u64) -> Imm {
        let start = self.words.len();
        let bits = ty.element_bits();
        for index in 0..bits.div_ceil(64) {
            let word = sign_extend(word(self, index) as i64, bits - 64 * index);
            self.words.push(word as u64);
        }
        // A word that only repeats the sign of the one below it is implied.
        while let [.., below, top] = self.words[start..]
            && top as i64 == below as i64 >> 63
        {
            self.words.pop();
        }
        if let [only] = self.words[start..] {
            self.words.pop();
            return Imm::Int(only as i64);
        }
        Imm::Wide(List::since(&self.words, start))
    }

    /// Word `index` of a constant instruction, which continues forever with its sign.
    pub fn constant_word(&self, inst: Inst, index: u32) -> u64 {
        let words = match self[inst].imm {
            Imm::Wide(list) => &self.words[list.range()],
            imm => &[imm.int() as u64],
        };
        let sign = (words[words.len() - 1] as i64 >> 63) as u64;
        words.get(index as usize).copied().unwrap_or(sign)
    }

    /// The 64 bits of a constant instruction that start at bit `offset`.
    pub fn constant_bits(&self, inst: Inst, offset: u32) -> u64 {
        let word = |index| u128::from(self.constant_word(inst, offset / 64 + index));
        ((word(1) << 64 | word(0)) >> (offset % 64)) as u64
    }

    /// The signed value of `reg`, if a `G_CONSTANT` defines it and the value fits.
    #[inline]
    pub fn constant(&self, reg: Reg) -> Option<i64> {
        match self[self.def_if(reg, Opcode::Constant)?].imm {
            Imm::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The first operand of the definition of `reg` and the constant that is its second, if the
    /// definition has this opcode.
    #[inline]
    pub fn with_constant(&self, reg: Reg, opcode: Opcode) -> Option<(Reg, i64)> {
        let [operand, constant] = self.operands_of(reg, opcode)?;
        Some((operand, self.constant(constant)?))
    }

    /// The uses of the definition of `reg`, if it has this opcode and `N` uses.
    #[inline]
    pub fn operands_of<const N: usize>(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        self.uses(self.def_if(reg, opcode)?).try_into().ok()
    }

    /// Whether the opcode that defines `reg` [is rematerializable](Opcode::is_rematerializable).
    #[inline]
    pub fn is_rematerializable(&self, reg: Reg) -> bool {
        self.def_opcode(reg).is_some_and(Opcode::is_rematerializable)
    }

    /// Whether `reg` has arbitrary bits that its one user may choose as it likes.
    #[inline]
    pub fn is_dont_care(&self, reg: Reg) -> bool {
        self.def_if(reg, Opcode::ImplicitDef).is_some() && self.use_count(reg) == 1
    }

    /// Whether a cast of `reg` to `ty` reads bits that a `G_ANYEXT` has chosen for other users too.
    /// The cast must then not be folded into that extension, which would choose them again.
    #[inline]
    pub fn shares_arbitrary_bits(&self, reg: Reg, ty: Type) -> bool {
        self.reads_arbitrary_bits(reg, ty) && self.use_count(reg) > 1
    }

    /// Whether a cast of `reg` to `ty` reads bits that a `G_ANYEXT` has chosen.
    #[inline]
    pub(crate) fn reads_arbitrary_bits(&self, reg: Reg, ty: Type) -> bool {
        self.operands_of(reg, Opcode::Anyext).is_some_and(|[low]| ty.bits() > self.ty(low).bits())
    }

    /// The unsigned value of `reg`, if a `G_CONSTANT` defines it and the value fits.
    #[inline]
    pub fn unsigned_constant(&self, reg: Reg) -> Option<u64> {
        let value = self.constant(reg)?;
        match self.ty(reg).bits() {
            bits @ ..=64 => Some(value as u64 & u64::MAX >> (64 - bits)),
            _ => u64::try_from(value).ok(),
        }
    }

    /// The scalar in every lane of `reg` if a `G_BUILD_VECTOR` repeats one register or one small
    /// constant; a scalar is its own.
    pub fn splat(&self, reg: Reg) -> Option<Reg> {
        if !self.ty(reg).is_vector() {
            return Some(reg);
        }
        let lanes = self.uses(self.def_if(reg, Opcode::BuildVector)?);
        let first = lanes[0];
        let value = self.constant(first);
        let same = |&lane: &Reg| lane == first || value.is_some() && self.constant(lane) == value;
        lanes.iter().all(same).then_some(first)
    }
}
