//! The names of the library functions that the legalizer calls for operations.

use crate::Libcall;

/// The functions of libm, for `double`. Other formats add one of [`SUFFIXES`].
const MATH: [&str; 12] = [
    "fmod",
    "fma",
    "sqrt",
    "floor",
    "ceil",
    "trunc",
    "round",
    "roundeven",
    "rint",
    "nearbyint",
    "fmin",
    "fmax",
];
/// Each with that of the same function's second name, from ISO/IEC TS 18661-3.
const SUFFIXES: [(&str, Option<&str>); 4] =
    [("", Some("f64")), ("f", Some("f32")), ("l", Some("f64x")), ("f128", None)];
const OTHERS: [&str; 5] = ["memcpy", "memmove", "memset", "fegetround", "fesetround"];

/// The stem of one of libm's functions, and the suffix of its second name.
fn split(name: &str) -> Option<(&'static str, Option<&'static str>)> {
    MATH.into_iter().find_map(|stem| {
        let suffix = name.strip_prefix(stem)?;
        let (_, second) = SUFFIXES.into_iter().find(|&(first, _)| first == suffix)?;
        Some((stem, second))
    })
}

/// Whether an operation could become a call of this name. All of libgcc's start with `__`.
pub fn is_reserved(name: &str) -> bool {
    name.starts_with("__") || OTHERS.contains(&name) || split(name).is_some()
}

/// Another function of the C library that does the work of `name`.
pub fn substitute(name: &str) -> Option<Libcall> {
    if name == "memcpy" {
        return Libcall::from("memmove").ok();
    }
    let (stem, suffix) = split(name)?;
    Libcall::from(&format!("{stem}{}", suffix?)).ok()
}
