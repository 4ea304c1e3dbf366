//! What a reader of LLVM's formats must be told of a machine. Each target supplies one value.

use crate::machine::RegisterTypes;
use crate::{Assembly, Attributes};

#[derive(Clone, Copy)]
pub struct LlvmTarget {
    /// The triple for a file of LLVM's MIR that names this target's registers.
    pub triple: &'static str,
    /// What the names of its own intrinsics start with, after `llvm.`
    pub intrinsic_prefix: &'static str,
    /// The types that one register carries on every processor, as an argument or as an operand of assembly.
    pub registers: RegisterTypes,
    /// Where the address of the caller's frame lies, from a frame's address.
    pub caller_frame_offset: i64,
    /// Where the return address lies, from a frame's address.
    pub return_address_offset: i64,
    /// The target operation that stands for `llvm.frameaddress(0)`, where the system's unwinder knows a
    /// frame by another address than the frame pointer.
    pub frame_base: Option<&'static str>,
    /// Whether `mcount`, which `-pg` calls, is passed its caller's return address. Otherwise it looks
    /// into the caller's frame.
    pub mcount_takes_return_address: bool,
    /// Whether `G_FCMP` raises no exception for a quiet NaN even if it asks which operand is greater.
    pub orders_quietly: bool,
    /// The function that `llvm.clear_cache` calls with its range and then a zero, where
    /// `__clear_cache` does nothing.
    pub cache_flusher: Option<&'static str>,
    /// Whether the libraries lack `powi`, and have `ldexp` and `frexp` only for `double`.
    pub needs_math_in_double: bool,
    /// Whether the medium code model puts large variables out of the reach of 32 bits.
    pub has_far_data: bool,
    /// The constraint of inline assembly for a register that holds floats.
    pub float_constraint: &'static str,
    /// What a target feature that takes registers away demands of a function. The name has its
    /// sign. `None` if it is another target's.
    pub restriction: fn(feature: &str) -> Option<Attributes>,
    /// Features that this `target-cpu` has, among them all that decide how values are passed.
    /// `None` if the name is unknown.
    pub cpu_features: fn(cpu: &str) -> Option<&'static str>,
    /// The register that `llvm.read_register` knows by this name.
    pub named_register: fn(name: &str) -> Option<NamedRegister>,
    /// The register that LLVM's MIR knows by this name, without its `$`.
    pub physical_register: fn(name: &str) -> Option<PhysicalRegister>,
    /// The opcodes with which functions return in LLVM's MIR.
    pub returns: &'static [&'static str],
}

pub enum NamedRegister {
    StackPointer,
    FramePointer,
    General {
        /// The number that [`Attributes::reserved`] has to have; `None` if nothing is ever allocated
        /// to it.
        number: Option<u8>,
        /// Copies it to a result of type `i64`.
        read: Assembly,
        /// Copies an argument of type `i64` to it.
        write: Assembly,
    },
    /// One that two target operations read and write as an `i64`. Their last operand is its number.
    System {
        number: u32,
        read: &'static str,
        write: &'static str,
    },
}

/// A whole register, whichever part of it a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PhysicalRegister {
    pub is_vector: bool,
    /// Its place in its bank, where the argument registers come first and in their order.
    pub rank: u32,
}

impl PhysicalRegister {
    /// The register that is named by one of the `prefixes` and its rank, in a bank of `count`.
    pub fn numbered(name: &str, prefixes: &[&str], count: u32, is_vector: bool) -> Option<Self> {
        let (prefix, digits) = name.split_at(name.find(|it: char| it.is_ascii_digit())?);
        let rank = digits.parse().ok()?;
        (prefixes.contains(&prefix) && rank < count).then_some(PhysicalRegister { is_vector, rank })
    }
}
