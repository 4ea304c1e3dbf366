//! The registers of machine instructions: virtual before allocation, physical after it.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::{BitAnd, BitOr, Sub};

use crate::Type;

/// A register file. The bank of a value follows from its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    /// Integers and pointers. The bits above the type's width are arbitrary.
    Integer,
    /// Floats and vectors, in the low bits of a register.
    Vector,
}

impl Bank {
    pub const ALL: [Bank; 2] = [Bank::Integer, Bank::Vector];

    #[inline]
    pub const fn of(ty: Type) -> Bank {
        if ty.is_vector() || ty.is_float() { Bank::Vector } else { Bank::Integer }
    }
}

/// From the lowest bit: five for the number, one for the bank, one that is set if it is physical, and
/// the index of a virtual one. The low six bits thus give a physical register's bit in a [`RegisterSet`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register(NonZeroU32);

/// How many physical registers a bank can have.
const BANK_SIZE: u32 = 32;
const PHYSICAL_BIT: u32 = 2 * BANK_SIZE;
const INDEX_SHIFT: u32 = PHYSICAL_BIT.ilog2() + 1;

impl Register {
    pub const PHYSICAL_COUNT: usize = PHYSICAL_BIT as usize;

    /// The physical register that instructions encode as `number`, which is below 32.
    #[inline]
    pub const fn physical(bank: Bank, number: u8) -> Register {
        Register::from_bits(PHYSICAL_BIT | (BANK_SIZE * bank as u32) | number as u32)
    }

    #[inline]
    pub const fn virtual_(bank: Bank, index: usize) -> Register {
        assert!(
            index <= (u32::MAX >> INDEX_SHIFT) as usize,
            "there are too many virtual registers"
        );
        // It has no number, so that field keeps it from being zero.
        Register::from_bits((index as u32) << INDEX_SHIFT | (BANK_SIZE * bank as u32) | 1)
    }

    #[inline]
    const fn from_bits(bits: u32) -> Register {
        Register(NonZeroU32::new(bits).expect("a register has a bit set"))
    }

    #[inline]
    pub const fn bank(self) -> Bank {
        if self.0.get() & BANK_SIZE == 0 { Bank::Integer } else { Bank::Vector }
    }

    #[inline]
    pub const fn is_virtual(self) -> bool {
        self.0.get() & PHYSICAL_BIT == 0
    }

    /// The encoding of a physical register.
    #[inline]
    pub const fn number(self) -> u8 {
        debug_assert!(!self.is_virtual());
        (self.0.get() % BANK_SIZE) as u8
    }

    /// The index of a physical register among those of all banks.
    #[inline]
    pub const fn ordinal(self) -> usize {
        debug_assert!(!self.is_virtual());
        self.0.get() as usize % Self::PHYSICAL_COUNT
    }

    /// The index of a virtual register.
    #[inline]
    pub const fn index(self) -> usize {
        debug_assert!(self.is_virtual());
        (self.0.get() >> INDEX_SHIFT) as usize
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.bank() {
            _ if self.is_virtual() => write!(f, "%{}", self.index()),
            Bank::Integer => write!(f, "r{}", self.number()),
            Bank::Vector => write!(f, "v{}", self.number()),
        }
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(u64);

impl RegisterSet {
    pub const EMPTY: RegisterSet = RegisterSet(0);

    pub const fn of(mut registers: &[Register]) -> RegisterSet {
        let mut set = Self::EMPTY;
        while let [first, rest @ ..] = registers {
            set = set.with(*first);
            registers = rest;
        }
        set
    }

    /// The registers of `bank` from `first` to `last`, both included.
    pub const fn range(bank: Bank, first: u8, last: u8) -> RegisterSet {
        RegisterSet(((2 << last) - (1 << first)) << (BANK_SIZE * bank as u32))
    }

    #[inline]
    const fn bit(register: Register) -> u64 {
        1 << register.ordinal()
    }

    #[inline]
    pub const fn with(self, register: Register) -> RegisterSet {
        RegisterSet(self.0 | Self::bit(register))
    }

    #[inline]
    pub const fn without(self, register: Register) -> RegisterSet {
        RegisterSet(self.0 & !Self::bit(register))
    }

    #[inline]
    pub const fn union(self, other: RegisterSet) -> RegisterSet {
        RegisterSet(self.0 | other.0)
    }

    #[inline]
    pub const fn in_bank(self, bank: Bank) -> RegisterSet {
        RegisterSet(self.0 & Self::range(bank, 0, 31).0)
    }

    #[inline]
    pub const fn contains(self, register: Register) -> bool {
        self.0 & Self::bit(register) != 0
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The part that is in `preferred`, or all if there is none.
    #[inline]
    pub const fn narrowed(self, preferred: RegisterSet) -> RegisterSet {
        if self.0 & preferred.0 == 0 { self } else { RegisterSet(self.0 & preferred.0) }
    }

    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub const fn first(self) -> Option<Register> {
        if self.is_empty() {
            return None;
        }
        Some(Register::from_bits(PHYSICAL_BIT | self.0.trailing_zeros()))
    }

    /// The integer registers, then the vector ones, each by rising number.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }
}

impl From<Register> for RegisterSet {
    #[inline]
    fn from(register: Register) -> Self {
        Self::EMPTY.with(register)
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        RegisterSet(self.0 & other.0)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        RegisterSet(self.0 & !other.0)
    }
}
