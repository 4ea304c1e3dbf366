//! How memory is accessed: alignment, volatility and atomic ordering.

use std::sync::atomic::Ordering;

use legato_mir::{self as mir, Align, Mem};

use super::Outcome;

/// How a load or a store is made. By default it is a plain one, at an address of any alignment.
///
/// ```
/// use std::sync::atomic::Ordering;
/// use legato::{Access, ModuleBuilder, Signature, Target, Type};
///
/// const LENGTH: Access = Access::new().offset(8).aligned(8);
///
/// let mut module = ModuleBuilder::new(Target::X86_64);
/// let publish = module.declare("publish", &Signature::new(&[Type::PTR], None));
/// let mut f = module.define(publish);
/// let object = f.argument(0);
/// let length = f.load_with(Type::U64, object, LENGTH);
/// f.store_with(object, length, Access::new().atomic(Ordering::Release));
/// f.ret(None);
/// f.finish()?;
/// # Ok::<(), legato::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Access {
    pub(super) offset: i64,
    align: Option<u64>,
    pub(super) is_volatile: bool,
    pub(super) ordering: Option<Ordering>,
    trap: Option<u16>,
}

impl Access {
    /// A plain access.
    pub const fn new() -> Access {
        Access { offset: 0, align: None, is_volatile: false, ordering: None, trap: None }
    }

    /// Goes to the place that lies so many bytes past the address.
    pub const fn offset(self, bytes: i64) -> Access {
        Access { offset: bytes, ..self }
    }

    /// Promises that the place, after its offset, is aligned to this power of two.
    pub const fn aligned(self, bytes: u64) -> Access {
        Access { align: Some(bytes), ..self }
    }

    /// Keeps the access, and its order among other volatile ones, as C's `volatile` does.
    pub const fn volatile(self) -> Access {
        Access { is_volatile: true, ..self }
    }

    /// Makes it atomic, as in C++ and Rust. The value is a number or a pointer of up to 128 bits,
    /// and the place is aligned to its size.
    pub const fn atomic(self, ordering: Ordering) -> Access {
        Access { ordering: Some(ordering), ..self }
    }

    /// Lets it fault on purpose, as on a guard page. It is then volatile, and a signal handler gets
    /// `code` from [`LoadedFunction::trap_at`](crate::LoadedFunction::trap_at).
    pub const fn trapping(self, code: u16) -> Access {
        Access { trap: Some(code), ..self.volatile() }
    }

    /// Checks a copy or a fill.
    pub(super) fn check_not_trapping(self) -> Outcome<()> {
        match self.trap {
            Some(_) => {
                Err("a copy, a fill or an access to a large aggregate has no trap code".into())
            }
            None => Ok(()),
        }
    }

    /// Checks all that does not depend on the type.
    pub(super) fn check(self, forbidden: &[Ordering]) -> Outcome<()> {
        self.align.map(alignment).transpose()?;
        match self.ordering {
            Some(ordering) if forbidden.contains(&ordering) => {
                Err(format!("the ordering cannot be {ordering:?}"))
            }
            _ => Ok(()),
        }
    }

    /// Checks an access whose parts are made one by one.
    pub(super) fn check_not_atomic(self) -> Outcome<()> {
        self.check(&[])?;
        if self.ordering.is_some() { Err("it cannot be atomic".into()) } else { Ok(()) }
    }

    /// Checks that a value which memory holds as a `ty` can be accessed atomically in this way.
    pub(super) fn check_atomic(self, ty: Option<mir::Type>) -> Outcome<()> {
        let is_native =
            |ty: &mir::Type| !ty.is_vector() && matches!(ty.bytes(), 1 | 2 | 4 | 8 | 16);
        let size = ty
            .filter(is_native)
            .ok_or("an atomic access needs a number or a pointer of 1, 2, 4, 8 or 16 bytes")?
            .bytes();
        if self.align.is_some_and(|align| align < size.into()) {
            return Err(format!("an atomic access of {size} bytes must be aligned to {size}"));
        }
        Ok(())
    }

    /// The part of this access that touches a `ty`, `offset` bytes into the place. Every load and
    /// store that an `Access` causes gets its description here.
    pub(super) fn mem(self, ty: mir::Type, offset: u32) -> Mem {
        let implied = if self.ordering.is_some() { Align::natural(ty) } else { Align::ONE };
        let align = self.align.and_then(Align::new).unwrap_or(implied);
        Mem {
            volatile: self.is_volatile,
            atomic: self.ordering.map(ordering_in_mir),
            trap: self.trap,
            ..Mem::new(ty, align.at_offset(offset.into()))
        }
    }
}

pub(super) fn alignment(bytes: u64) -> Outcome<Align> {
    Align::new(bytes).ok_or_else(|| format!("{bytes} is no alignment"))
}

pub(super) fn ordering_in_mir(ordering: Ordering) -> mir::Ordering {
    match ordering {
        Ordering::Relaxed => mir::Ordering::Relaxed,
        Ordering::Acquire => mir::Ordering::Acquire,
        Ordering::Release => mir::Ordering::Release,
        Ordering::AcqRel => mir::Ordering::AcquireRelease,
        // The strongest ordering also serves for any that Rust may add.
        _ => mir::Ordering::Sequential,
    }
}
