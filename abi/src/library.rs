//! Which of the functions that operations call the libraries of Windows and macOS have.
//!
//! The legalizer names those of glibc and libgcc. Each function here gives the system's name for one.

use legato_mir::library::math_parts;
use legato_mir::{Float, Libcall, libcall};

pub(crate) fn on_mingw(name: Libcall) -> Option<Libcall> {
    match math_parts(&name) {
        None => Some(name),
        Some(("exp10" | "roundeven", _) | (_, Float::F128)) => None,
        // A `long` has only 32 bits, so `lround` has to be `llround`.
        Some(("lround" | "lrint", _)) => Libcall::from(&format!("l{name}")).ok(),
        Some(_) => Some(name),
    }
}

pub(crate) fn on_msvc(name: Libcall) -> Option<Libcall> {
    match math_parts(&name) {
        // The headers define these two in terms of `double`, which `long double` also is.
        Some(("ldexp" | "frexp", Float::F32) | (_, Float::F80)) => None,
        None if is_of_libgcc(&name) => None,
        _ => on_mingw(name),
    }
}

/// For a machine whose `long double` is the x87 unit's.
pub(crate) fn on_macos_with_x87(name: Libcall) -> Option<Libcall> {
    match math_parts(&name) {
        Some(("exp10", Float::F32)) => Some(libcall("__exp10f")),
        Some(("exp10", Float::F64)) => Some(libcall("__exp10")),
        Some(("exp10" | "roundeven", _) | (_, Float::F128)) => None,
        None if is_arithmetic_in(&name, "tf") => None,
        _ => Some(name),
    }
}

/// For a machine whose `long double` is `double`.
pub(crate) fn on_macos(name: Libcall) -> Option<Libcall> {
    let is_extended = matches!(math_parts(&name), Some((_, Float::F80)));
    if is_extended || is_arithmetic_in(&name, "xf") {
        return None;
    }
    on_macos_with_x87(name)
}

/// Whether `name` is one of libgcc's arithmetic functions, with this machine mode among its types.
fn is_arithmetic_in(name: &str, mode: &str) -> bool {
    const STEMS: [&str; 18] = [
        "add", "sub", "mul", "div", "udiv", "mod", "umod", "powi", "extend", "trunc", "fix",
        "float", "eq", "gt", "ge", "lt", "le", "unord",
    ];
    let Some(name) = name.strip_prefix("__") else { return false };
    STEMS.iter().filter_map(|stem| name.strip_prefix(stem)).any(|modes| modes.contains(mode))
}

/// Whether `name` is a function of libgcc, its unwinder or libatomic.
fn is_of_libgcc(name: &str) -> bool {
    let is_arithmetic = ["ti", "sf", "df", "xf", "tf"].iter().any(|it| is_arithmetic_in(name, it));
    let is_other = ["_Unwind_", "__atomic_", "__clear_cache"].iter().any(|it| name.starts_with(it));
    is_arithmetic || is_other
}
