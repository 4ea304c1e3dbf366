//! What an instruction holds besides its registers.

use crate::{
    AliasTag, AssemblySite, Block, CallSite, Clause, List, Slot, Symbol, TargetOpSite, Type,
};

/// The one operand of an instruction that is no register. The opcode table says which kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Imm {
    None,
    /// A count or an offset; or a constant's bits, sign-extended from its type's width.
    Int(i64),
    /// The bits of a constant that `Int` cannot hold. See [`crate::Function::constant_word`].
    Wide(List<u64>),
    IntPredicate(IntPredicate),
    FloatPredicate(FloatPredicate),
    Mem(Mem),
    Align(Align),
    Ordering(Ordering),
    Symbol(Symbol),
    Slot(Slot),
    /// A terminator's successors, a phi's predecessors, or the block whose address is taken.
    Blocks(List<Block>),
    /// For each lane of a shuffle, a lane of the two sources in a row, or -1 for any value.
    Mask(List<i32>),
    Call(CallSite),
    /// The call, and where it returns and unwinds to.
    Invoke(CallSite, List<Block>),
    Clauses(List<Clause>),
    Assembly(AssemblySite),
    TargetOp(TargetOpSite),
}

macro_rules! accessors {
    ($($name:ident($value:ident): $pattern:pat => $ty:ty;)*) => {
        /// Each accessor panics on another kind, which a verified instruction never holds.
        impl Imm {$(
            #[inline]
            #[track_caller]
            pub fn $name(self) -> $ty {
                match self {
                    $pattern => $value,
                    _ => unreachable!(concat!("the immediate is no ", stringify!($name))),
                }
            }
        )*}
    };
}

accessors! {
    int(it): Imm::Int(it) => i64;
    int_predicate(it): Imm::IntPredicate(it) => IntPredicate;
    float_predicate(it): Imm::FloatPredicate(it) => FloatPredicate;
    mem(it): Imm::Mem(it) => Mem;
    align(it): Imm::Align(it) => Align;
    ordering(it): Imm::Ordering(it) => Ordering;
    symbol(it): Imm::Symbol(it) => Symbol;
    slot(it): Imm::Slot(it) => Slot;
    blocks(it): Imm::Blocks(it) | Imm::Invoke(_, it) => List<Block>;
    mask(it): Imm::Mask(it) => List<i32>;
    call(it): Imm::Call(it) | Imm::Invoke(it, _) => CallSite;
    clauses(it): Imm::Clauses(it) => List<Clause>;
    assembly(it): Imm::Assembly(it) => AssemblySite;
    target_op(it): Imm::TargetOp(it) => TargetOpSite;
}

/// Declares an enum whose variants are keywords of the text formats.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$about])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub const fn name(self) -> &'static str {
                match self { $($name::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some($name::$variant),)* _ => None }
            }
        }
    };
}
pub(crate) use keywords;

keywords! {
    /// How `G_ICMP` compares.
    IntPredicate {
        Eq = "eq", Ne = "ne",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
        Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
    }
}

impl IntPredicate {
    /// The predicate that holds where this one does not.
    pub const fn inverse(self) -> Self {
        use IntPredicate::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Ult => Uge,
            Ule => Ugt,
            Ugt => Ule,
            Uge => Ult,
            Slt => Sge,
            Sle => Sgt,
            Sgt => Sle,
            Sge => Slt,
        }
    }

    /// The predicate that gives the same result with the operands exchanged.
    pub const fn swapped(self) -> Self {
        use IntPredicate::*;
        match self {
            Eq | Ne => self,
            Ult => Ugt,
            Ule => Uge,
            Ugt => Ult,
            Uge => Ule,
            Slt => Sgt,
            Sle => Sge,
            Sgt => Slt,
            Sge => Sle,
        }
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }
}

keywords! {
    /// How `G_FCMP` compares. A variant's number has a bit for each outcome that makes it true:
    /// 1 for equal, 2 for greater, 4 for less and 8 for unordered.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge",
        Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge",
        Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

impl FloatPredicate {
    const EQUAL: usize = 1;
    const GREATER: usize = 2;
    const LESS: usize = 4;
    const UNORDERED: usize = 8;

    /// The predicate that holds where this one does not.
    pub const fn inverse(self) -> Self {
        Self::ALL[self as usize ^ Self::True as usize]
    }

    /// The predicate that gives the same result with the operands exchanged.
    pub const fn swapped(self) -> Self {
        let bits = self as usize;
        let is_symmetric = (bits & Self::GREATER == 0) == (bits & Self::LESS == 0);
        if is_symmetric { self } else { Self::ALL[bits ^ (Self::GREATER | Self::LESS)] }
    }

    /// Whether it holds for operands that compare as `outcome`; `None` is unordered.
    pub const fn holds(self, outcome: Option<std::cmp::Ordering>) -> bool {
        let bit = match outcome {
            Some(std::cmp::Ordering::Equal) => Self::EQUAL,
            Some(std::cmp::Ordering::Greater) => Self::GREATER,
            Some(std::cmp::Ordering::Less) => Self::LESS,
            None => Self::UNORDERED,
        };
        self as usize & bit != 0
    }
}

keywords! {
    /// The memory order of an atomic access or a fence.
    Ordering {
        Relaxed = "monotonic", Acquire = "acquire", Release = "release",
        AcquireRelease = "acq_rel", Sequential = "seq_cst",
    }
}

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    pub const ONE: Align = Align(0);
    /// The alignment of the stack pointer at a call.
    pub const STACK: Align = Align(4);
    pub const MAX: Align = Align(30);

    /// `None` unless `bytes` is a power of two of at most [`Align::MAX`].
    pub fn new(bytes: u64) -> Option<Align> {
        let align = Align(bytes.trailing_zeros() as u8);
        (bytes.is_power_of_two() && align <= Self::MAX).then_some(align)
    }

    /// The size of `ty` rounded up to a power of two, but no more than 16 bytes.
    pub fn natural(ty: Type) -> Align {
        Align(ty.bytes().next_power_of_two().trailing_zeros() as u8).min(Self::STACK)
    }

    #[inline]
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// What is left of this alignment `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Align {
        self.min(Align(offset.trailing_zeros() as u8))
    }

    #[inline]
    pub const fn round_up(self, offset: u64) -> u64 {
        offset.next_multiple_of(self.bytes())
    }
}

/// What a load or a store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    /// The type in memory. Its elements may be narrower than the register's. A store writes zeros
    /// to the spare bits of the last byte, and a load ignores them.
    pub ty: Type,
    pub align: Align,
    pub volatile: bool,
    pub atomic: Option<Ordering>,
    /// The code under which a fault of this access is listed. Such an access is volatile.
    pub trap: Option<u16>,
    /// A hint for type-based alias analysis.
    pub tag: Option<AliasTag>,
}

impl Mem {
    pub const fn new(ty: Type, align: Align) -> Mem {
        Mem { ty, align, volatile: false, atomic: None, trap: None, tag: None }
    }

    /// Whether the access may be dropped, folded or narrowed.
    #[inline]
    pub const fn is_plain(self) -> bool {
        !self.volatile && self.atomic.is_none()
    }

    /// The access to a `ty` that lies `offset` bytes into this one.
    pub fn part(self, ty: Type, offset: u32) -> Mem {
        Mem { ty, align: self.align.at_offset(offset.into()), ..self }
    }
}
