//! Shorthands to emit instructions and to look at definitions.

use legato_isel::{Bank, Register};
use legato_mir::{Opcode, Reg};

use super::Selector;
use crate::encode::Word;
use crate::inst::{ABSENT, Inst, ZR};

/// What an instruction can read: a value of the function, or a register.
pub(super) trait Source: Copy {
    fn register(self, selector: &mut Selector) -> Register;
}

impl Source for Reg {
    #[inline]
    fn register(self, selector: &mut Selector) -> Register {
        selector.input(self)
    }
}

impl Source for Register {
    #[inline]
    fn register(self, _: &mut Selector) -> Register {
        self
    }
}

/// An integer for a field where number 31 is the zero register.
#[derive(Clone, Copy)]
pub(super) struct OrZero(pub Reg);

impl Source for OrZero {
    #[inline]
    fn register(self, selector: &mut Selector) -> Register {
        if selector.func.constant(self.0) == Some(0) { ZR } else { selector.input(self.0) }
    }
}

/// Rn, Rm and Ra, or the first of them.
pub(super) trait Sources {
    fn registers(self, selector: &mut Selector) -> [Register; 3];
}

impl<N: Source> Sources for N {
    #[inline]
    fn registers(self, selector: &mut Selector) -> [Register; 3] {
        [self.register(selector), ABSENT, ABSENT]
    }
}

impl<N: Source, M: Source> Sources for (N, M) {
    #[inline]
    fn registers(self, selector: &mut Selector) -> [Register; 3] {
        [self.0.register(selector), self.1.register(selector), ABSENT]
    }
}

impl<N: Source, M: Source, A: Source> Sources for (N, M, A) {
    #[inline]
    fn registers(self, selector: &mut Selector) -> [Register; 3] {
        [self.0.register(selector), self.1.register(selector), self.2.register(selector)]
    }
}

pub(super) trait Build {
    /// Emits `word` with `to` as Rd.
    fn op(&mut self, word: Word, to: Register, from: impl Sources);
    /// As [`Build::op`], into a new integer register.
    fn integer(&mut self, word: Word, from: impl Sources) -> Register;
    /// As [`Build::op`], into a new vector register.
    fn vector(&mut self, word: Word, from: impl Sources) -> Register;
    /// An instruction that also reads its destination, which starts as `old`.
    fn update(&mut self, word: Word, to: Register, old: impl Source, from: impl Sources);
    /// The one or the other, by whether there is an `old`.
    fn op_or_update(&mut self, word: Word, to: Register, old: Option<Register>, from: impl Sources);

    /// The value of an operand that binding has found to be constant.
    fn immediate(&self, reg: Reg) -> u32;
    /// The uses of the definition of `reg`, if it has this opcode.
    fn parts<const N: usize>(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; N]>;
    /// As [`Build::parts`], if folding the definition into its user saves an instruction.
    fn fold<const N: usize>(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; N]>;
    /// The constant in every lane of `reg`.
    fn known(&self, reg: Reg) -> Option<i64>;
    /// The two uses of a commutative instruction, with any constant last.
    fn constant_last(&self, uses: [Reg; 2]) -> [Reg; 2];
    /// The `x` of a foldable `~x`.
    fn inverted(&self, reg: Reg) -> Option<Reg>;
    /// The `x` of a foldable `0 - x`.
    fn negated(&self, reg: Reg) -> Option<Reg>;
    /// The value whose register `reg` shares.
    fn uncast(&self, reg: Reg) -> Reg;
}

/// How many casts in a row are looked through.
const CASTS: usize = 4;

impl Build for Selector<'_> {
    #[inline]
    fn op(&mut self, word: Word, to: Register, from: impl Sources) {
        let from = from.registers(self);
        self.emit(Inst::Compute { word, to, from });
    }

    fn integer(&mut self, word: Word, from: impl Sources) -> Register {
        let to = self.temporary(Bank::Integer);
        self.op(word, to, from);
        to
    }

    fn vector(&mut self, word: Word, from: impl Sources) -> Register {
        let to = self.temporary(Bank::Vector);
        self.op(word, to, from);
        to
    }

    fn update(&mut self, word: Word, to: Register, old: impl Source, from: impl Sources) {
        let old = old.register(self);
        let [first, second, _] = from.registers(self);
        self.emit(Inst::Update { word, to, old, from: [first, second] });
    }

    fn op_or_update(
        &mut self,
        word: Word,
        to: Register,
        old: Option<Register>,
        from: impl Sources,
    ) {
        match old {
            Some(old) => self.update(word, to, old, from),
            None => self.op(word, to, from),
        }
    }

    fn immediate(&self, reg: Reg) -> u32 {
        self.func.constant(self.func.through_copies(reg)).expect("binding has checked it") as u32
    }

    #[inline]
    fn parts<const N: usize>(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        self.func.uses(self.func.def_if(reg, opcode)?).try_into().ok()
    }

    #[inline]
    fn fold<const N: usize>(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        self.func.uses(self.foldable(reg, opcode)?).try_into().ok()
    }

    #[inline]
    fn known(&self, reg: Reg) -> Option<i64> {
        self.func.constant(self.func.splat(reg)?)
    }

    #[inline]
    fn constant_last(&self, [left, right]: [Reg; 2]) -> [Reg; 2] {
        if self.known(left).is_some() { [right, left] } else { [left, right] }
    }

    #[inline]
    fn inverted(&self, reg: Reg) -> Option<Reg> {
        let [value, ones] = self.constant_last(self.fold(reg, Opcode::Xor)?);
        (self.known(ones)? == -1).then_some(value)
    }

    #[inline]
    fn negated(&self, reg: Reg) -> Option<Reg> {
        let [zero, value] = self.fold(reg, Opcode::Sub)?;
        (self.known(zero)? == 0).then_some(value)
    }

    #[inline]
    fn uncast(&self, mut reg: Reg) -> Reg {
        for _ in 0..CASTS {
            match self.func.def(reg) {
                Some(def) if self.is_free_cast(def) => {
                    reg = self.func.uses(def)[0];
                }
                _ => break,
            }
        }
        reg
    }
}

/// The bits of a constant scalar or vector.
#[inline]
pub(super) fn constant_bits(selector: &Selector, reg: Reg) -> Option<u128> {
    selector.constant_bytes(reg).map(u128::from_le_bytes)
}

/// The first answer of `attempt` for the two operands, in either order.
#[inline]
pub(super) fn either<T: Copy, R>(
    [left, right]: [T; 2],
    mut attempt: impl FnMut(T, T) -> Option<R>,
) -> Option<R> {
    attempt(left, right).or_else(|| attempt(right, left))
}
