//! Signatures and call sites: how values cross function boundaries.

use crate::immediate::keywords;
use crate::{Align, Effects, Inlining, List, Reach, Symbol, Type};

/// How an integer fills the bits above it in a wider register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    Any,
    Sign,
    Zero,
}

/// What a pointer argument stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Passing {
    #[default]
    Direct,
    /// `byval(size)`: the bytes that it points to are copied to the stack.
    ByValue(u32),
    /// `sret`: the place for the function's result.
    StructReturn,
}

/// Marks the first of several values that travel together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Group {
    #[default]
    None,
    /// `split(n)`: the words of one wide integer. All go in registers, or all on the stack.
    Split(u16),
    /// `array(n)`: the members of a homogeneous aggregate, where a convention knows of those.
    Array(u16),
}

/// The attributes of one parameter, argument or result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abi {
    /// `signext` or `zeroext`. Whoever passes the value extends it; the receiver assumes nothing.
    pub extension: Extension,
    pub passing: Passing,
    pub group: Group,
    /// `align(n)`: the least alignment on the stack of the value, its group or its `byval` copy.
    /// A homogeneous aggregate has just this one, up to that of the stack.
    pub align: Align,
    /// `llvm`: it travels as LLVM passes it, where C has no rule or another. That concerns vectors
    /// that are not one full register, and float results after the second.
    pub like_llvm: bool,
    /// `promoted`: it stands for an integer of at most 16 bits, which some conventions place apart.
    pub promoted: bool,
}

/// A parameter or a result of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    pub ty: Type,
    pub abi: Abi,
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Param { ty, abi: Abi::default() }
    }
}

keywords! {
    /// The name of a calling convention. Each machine says what it means there, or refuses it.
    #[derive(Default)]
    CallConv {
        /// That of the platform's C compilers.
        #[default]
        C = "ccc",
        /// That of C compilers for 64-bit Windows.
        Win64 = "win64cc",
        /// The callee saves nearly all integer registers.
        PreserveMost = "preserve_mostcc",
        /// The callee saves nearly all registers.
        PreserveAll = "preserve_allcc",
        /// The callee saves next to no register, and many carry arguments.
        PreserveNone = "preserve_nonecc",
        /// The callee removes its arguments from the stack, so any tail call can be a jump.
        Tail = "tailcc",
        /// That of C compilers for System V, even on Windows.
        SysV = "x86_64_sysvcc",
        /// That of the function that finds a `thread_local` variable of C++ on macOS.
        FastTls = "cxx_fast_tlscc",
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub params: Vec<Param>,
    pub results: Vec<Param>,
    pub variadic: bool,
    pub conv: CallConv,
}

/// The name of a function of libc, libm, libgcc or libatomic.
///
/// It needs no entry in the module, so a function can gain calls while the module is shared.
pub type Libcall = arrayvec::ArrayString<28>;

/// A name that legato itself spells, and so knows to fit.
#[inline]
pub fn libcall(name: &'static str) -> Libcall {
    Libcall::from(name).expect("the name is short")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Symbol(Symbol),
    Library(Libcall),
    /// The address is the call's last use, after the arguments.
    Indirect,
}

keywords! {
    /// Whether a call whose results are returned at once may or must become a jump.
    Tail { Allowed = "tail", Required = "musttail", }
}

/// A `G_CALL` or a `G_INVOKE`. The registers give the types, so the site need not match the callee's signature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub callee: Callee,
    /// One entry for each argument.
    pub args: List<Abi>,
    /// One entry for each result.
    pub results: List<Abi>,
    /// How many of the arguments are named, if the callee takes a variable number of them.
    pub named_args: Option<u32>,
    pub conv: CallConv,
    /// If set, the callee touches nothing in the caller's frame.
    pub tail: Option<Tail>,
    /// Whether selection has made it a jump. A `G_UNREACHABLE` follows such a call.
    pub is_jump: bool,
    /// What is known of the callee. The inliner fills this in.
    pub effects: Effects,
    /// A hint, which overrides that of the callee unless it is the default.
    pub inlining: Inlining,
}

impl Call {
    /// Whether the program relies on its being a jump.
    pub fn must_jump(&self) -> bool {
        self.tail == Some(Tail::Required) || self.tail.is_some() && self.conv == CallConv::Tail
    }

    /// Whether a collector may run during the call, and change the caller's [roots](crate::roots).
    #[inline]
    pub fn is_safepoint(&self) -> bool {
        self.effects.writes == Reach::Anything
            && !matches!(self.callee, Callee::Library(_))
            && !self.is_jump
    }

    /// An ordinary call of a function that is not variadic.
    pub fn new(callee: Callee, args: List<Abi>, results: List<Abi>) -> Call {
        Call {
            callee,
            args,
            results,
            named_args: None,
            conv: CallConv::C,
            tail: None,
            is_jump: false,
            effects: Effects::UNKNOWN,
            inlining: Inlining::Auto,
        }
    }
}

keywords! {
    /// What the template of a `G_INLINE_ASM` is written in.
    Dialect {
        /// The default syntax of the target's assembler.
        Native = "native",
        Intel = "intel",
    }
}

/// A `G_INLINE_ASM`. Both strings are written as in LLVM IR.
///
/// If the constraints have labels, `!i`, one more result says which of them the assembly jumped to,
/// counted from one. A constraint that ends in `/N` takes N registers: the pieces of one value, from
/// the lowest up.
#[derive(Clone, Debug, PartialEq)]
pub struct Assembly {
    pub dialect: Dialect,
    pub template: String,
    pub constraints: String,
}
