//! The functions of the C library that operations and intrinsics become calls of.

mod math;

pub use math::{MathFunction, Prototype};

use crate::{Float, Libcall};

/// What operations call besides libm's functions and libgcc's.
const OTHERS: [&str; 5] = ["memcpy", "memmove", "memset", "fegetround", "fesetround"];

/// Whether an operation could become a call of this name. All of libgcc's start with `__`.
pub fn is_reserved(name: &str) -> bool {
    name.starts_with("__")
        || OTHERS.contains(&name)
        || MathFunction::of_name(name).is_some_and(|(function, _)| function.is_operation())
}

/// Whether [`Builder::call_math`](crate::Builder::call_math) could call this name in libm.
pub fn is_math(name: &str) -> bool {
    MathFunction::of_name(name).is_some()
}

/// The stem of `name` and its format, if it is a function of libm.
pub fn math_parts(name: &str) -> Option<(&'static str, Float)> {
    MathFunction::of_name(name).map(|(function, format)| (function.stem, format))
}

/// What to call `name` where `f128` is `long double`. Every C library has `floorl`, but only glibc
/// has `floorf128`.
pub fn with_long_double(name: Libcall) -> Libcall {
    let Some(stem) = name.strip_suffix("f128") else { return name };
    let mut renamed = name;
    renamed.truncate(stem.len());
    renamed.push('l');
    renamed
}

/// Another function of the C library that does the work of `name`, which [`is_reserved`] or
/// [`is_math`].
pub fn substitute(name: &str) -> Option<Libcall> {
    if name == "memcpy" {
        return Some(crate::libcall("memmove"));
    }
    let (function, format) = MathFunction::of_name(name)?;
    function.second_name(format)
}
