//! What a calling convention states.

use std::ops::{Index, IndexMut};

use legato_mir::machine::{Bank, Register, RegisterSet, RegisterTypes};
use legato_mir::{Param, Type};

use crate::{Assignment, Location, VaList};

/// One value for each bank of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerBank<T> {
    pub integer: T,
    pub vector: T,
}

impl<T> Index<Bank> for PerBank<T> {
    type Output = T;

    #[inline]
    fn index(&self, bank: Bank) -> &T {
        match bank {
            Bank::Integer => &self.integer,
            Bank::Vector => &self.vector,
        }
    }
}

impl<T> IndexMut<Bank> for PerBank<T> {
    #[inline]
    fn index_mut(&mut self, bank: Bank) -> &mut T {
        match bank {
            Bank::Integer => &mut self.integer,
            Bank::Vector => &mut self.vector,
        }
    }
}

/// A stack of registers for the results of one float type, as the x87 unit has.
#[derive(Clone, Copy)]
pub struct FloatStack {
    pub ty: Type,
    /// How many results it takes.
    pub capacity: u32,
}

/// A calling convention. Most are another one with a few fields changed.
#[derive(Clone, Copy)]
pub struct Convention {
    /// The types that travel whole. The machine's registers hold them all, and may hold more.
    pub types: RegisterTypes,
    /// Whether an `i1` with no attribute is passed as a byte that is zero or one.
    pub extends_booleans: bool,
    /// Whether an extended integer fills a whole word, and not 32 bits. An `i32` with no attribute is
    /// then passed with its sign extended.
    pub extends_words: bool,
    /// An integer or a vector that would take more registers travels as the address of a copy, and
    /// more results go through memory.
    pub most_parts: u32,
    /// Whether LLVM takes half vectors as they are, and widens the lanes of shorter ones.
    pub has_half_vectors: bool,
    /// Whether a vector of one lane always travels as LLVM passes it, even to a variadic function.
    pub unwraps_single_lanes: bool,
    /// Whether [`Convention::assign`] asks for [`legato_mir::Abi::promoted`].
    pub marks_promoted: bool,
    /// Picks the parts of arguments that travel as the address of a copy.
    pub by_reference: Option<fn(Param) -> bool>,

    pub arguments: PerBank<&'static [Register]>,
    /// Places the parts of the arguments. If the callee is variadic, it is told how many are named.
    pub assign: fn(&Convention, &[Param], Option<u32>) -> Assignment,
    /// Whether a [promoted](legato_mir::Abi::promoted) integer has only its own bytes on the stack.
    /// The alignment of its part then says how many.
    pub packs_stack: bool,
    /// If the callee removes its arguments from the stack: how many bytes, given how many they fill.
    pub popped_bytes: Option<fn(u32) -> u32>,

    pub results: PerBank<&'static [Register]>,
    /// The types that go through memory as results, though a register could hold them.
    pub results_in_memory: &'static [Type],
    pub float_stack: Option<FloatStack>,
    /// Whether a function with no results returns its `sret` pointer.
    pub returns_struct_pointer: bool,

    pub allows_variadic: bool,
    /// Tells a variadic callee how many vector registers hold arguments.
    pub vector_count: Option<Register>,
    pub va_list: &'static VaList,

    /// What the callee saves, but for the registers of its results.
    pub preserved: RegisterSet,
    /// How many of the low bytes of a preserved vector register are saved.
    pub preserved_vector_bytes: u32,
    /// Whether the dynamic linker, when it binds a symbol at its first call, spares every register
    /// that matters to this convention.
    pub allows_lazy_binding: bool,
    /// For the address of an indirect call. It carries no argument.
    pub callee: Register,
    /// Another that carries no argument or result, for prologues and epilogues.
    pub scratch: Register,
}

impl Convention {
    /// The convention as a function sees it that takes its parameters. An `i32` stays what it is, with
    /// its attribute, however it has been extended.
    #[inline]
    pub fn for_receiver(&self) -> Convention {
        Convention { extends_words: false, ..*self }
    }

    #[inline]
    pub fn assign_arguments(&self, parts: &[Param], named: Option<u32>) -> Assignment {
        (self.assign)(self, parts, named)
    }

    /// Places results that [fit](Convention::results_fit).
    #[inline]
    pub fn assign_results(&self, parts: impl Iterator<Item = Type>) -> Assignment {
        let mut assignment = Assignment::default();
        for ty in parts {
            if self.is_on_float_stack(ty) {
                assignment.locations.push(Location::FloatStack);
            } else {
                assignment.take_register(&self.results, Bank::of(ty));
            }
        }
        assignment
    }

    /// The type in which a part lies on the stack.
    #[inline]
    pub fn type_on_stack(&self, part: Param) -> Type {
        if self.packs_stack && part.abi.promoted {
            let bits = u8::BITS * part.abi.align.bytes().min(2) as u32;
            return Type::int(bits);
        }
        part.ty
    }

    /// Whether a lone result of this type travels in a register as it is.
    #[inline]
    pub fn returns_in_register(&self, ty: Type) -> bool {
        self.types.holds(ty) && !self.results_in_memory.contains(&ty)
    }

    /// Whether there are registers for all these results. If not, they go through memory.
    #[inline]
    pub fn results_fit(&self, parts: impl Iterator<Item = Type>) -> bool {
        let mut needed = PerBank::<usize>::default();
        let mut stacked = 0;
        for ty in parts {
            if !self.returns_in_register(ty) {
                return false;
            } else if self.is_on_float_stack(ty) {
                stacked += 1;
            } else {
                needed[Bank::of(ty)] += 1;
            }
        }
        needed.integer <= self.results.integer.len()
            && needed.integer + needed.vector <= self.most_parts as usize
            && needed.vector <= self.results.vector.len()
            && self.float_stack.is_none_or(|stack| stacked <= stack.capacity)
    }

    #[inline]
    pub fn is_on_float_stack(&self, result: Type) -> bool {
        self.float_stack.is_some_and(|stack| stack.ty == result)
    }

    /// The registers that a function whose results lie in `results` leaves as it found them.
    #[inline]
    pub fn preserved_beside(&self, results: &Assignment) -> RegisterSet {
        self.preserved - results.register_set()
    }

    /// How many bytes of the stack a callee with these arguments removes as it returns.
    #[inline]
    pub fn popped(&self, arguments: &Assignment) -> u32 {
        self.popped_bytes.map_or(0, |popped| popped(arguments.stack_bytes))
    }
}
