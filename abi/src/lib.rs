//! Calling conventions: C types and signatures in, locations out.
//!
//! A value crosses a call in three steps, and each has its module:
//!
//! | Step | From | To | Asked by |
//! | --- | --- | --- | --- |
//! | [`Platform::lower`] | C's structs | MIR's parameters | The builder |
//! | [`Convention::argument_parts`] | Parameters of any type | Parts that registers hold | The legalizer |
//! | [`Convention::assign_arguments`] | Parts | Registers and stack offsets | Selection |
//!
//! So a `struct { double x; __int128 y; }` may become an `f64` and an `i128`, then an `f64` and two
//! `i64`s, and then three registers.
//!
//! A [`Platform`] is a value that lists the [`Convention`]s of one instruction set and system. Each
//! convention has a file in the folder of its instruction set.

pub mod aarch64;
mod assignment;
mod c_types;
mod convention;
mod library;
mod parts;
pub mod riscv64;
mod shape;
mod variadic;
pub mod x86_64;

use legato_mir::machine::{Register, System};
use legato_mir::{CallConv, Libcall, Type};

pub use assignment::{Assignment, Location, part_align};
pub use c_types::{CType, Layout, Lowered, StructClass, Transfer};
pub use convention::{Convention, FloatStack, PerBank};
pub use parts::Params;
pub use shape::Shape;
pub use variadic::{VaField, VaList, VaPlace, VaStart};

/// What compiled code agrees on with the other code of one instruction set and system.
#[derive(Clone, Copy)]
pub struct Platform {
    pub system: System,
    /// The convention of C, and so of library calls.
    pub c: &'static Convention,
    pub other_conventions: &'static [(CallConv, &'static Convention)],
    /// How C passes a struct.
    pub classify: fn(Layout) -> StructClass,
    /// The type of the same size that C passes and returns a scalar or a vector as, if that can be
    /// another. It is for the builder and for library calls: in LLVM IR, clang has seen to it.
    pub carrier: Option<fn(Type) -> Type>,
    /// What the system's libraries call a function that glibc or libgcc has under this name, if they
    /// have it. Without this, they have them all.
    pub library_name: Option<fn(Libcall) -> Option<Libcall>>,
    /// Where a landing pad finds the exception and its selector.
    pub exception: [Register; 2],
    /// How far below the top of a frame its frame pointer points.
    pub frame_pointer_depth: i32,
    /// The register that a sandbox can keep for itself. C preserves it.
    pub pinned: Register,
    /// The values of `FE_UPWARD` and `FE_DOWNWARD`.
    pub directed_roundings: [i32; 2],
}

impl Platform {
    /// What `name` means here, or the reason why a function of this kind cannot have it.
    #[inline]
    pub fn find(&self, name: CallConv, is_variadic: bool) -> Result<&'static Convention, String> {
        if name == CallConv::C {
            return Ok(self.c);
        }
        self.find_other(name, is_variadic)
    }

    fn find_other(&self, name: CallConv, is_variadic: bool) -> Result<&'static Convention, String> {
        let found = self.other_conventions.iter().find(|(other, _)| *other == name);
        let name = name.name();
        match found {
            None => Err(format!("the calling convention `{name}` is not supported on this target")),
            Some((_, convention)) if is_variadic && !convention.allows_variadic => {
                Err(format!("a variadic function cannot have the calling convention `{name}`"))
            }
            Some((_, convention)) => Ok(convention),
        }
    }

    /// See [`Platform::carrier`].
    #[inline]
    pub fn carrier_of(&self, ty: Type) -> Type {
        self.carrier.map_or(ty, |carrier| carrier(ty))
    }

    /// The convention of a function or a call that has passed [`Platform::find`].
    #[inline]
    pub fn convention(&self, name: CallConv) -> &'static Convention {
        self.find(name, false).expect("the legalizer has refused unknown conventions")
    }
}
