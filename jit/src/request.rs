//! What a linker is asked, and what it answers.

use legato_mir::{Module, Symbol};

/// What company a module will have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// None. Its local symbols can thus be looked up too.
    Single,
    /// Other modules, which share its symbols.
    Shared,
    /// Other modules, which may also replace its functions.
    Redefinable,
}

/// A module, and how to link it.
pub struct Request<'a> {
    /// It has been through [`prepare`](crate::prepare) with the same mode.
    pub module: &'a Module,
    pub mode: Mode,
    /// Whether its functions replace those of the same names.
    pub may_replace: bool,
    /// Whether debuggers get its lines, variables and types.
    pub debug: bool,
    /// Whether any function with the name of a library function stands for that in operations.
    pub follows_c: bool,
    /// Whether what the module itself names may come from the process.
    pub searches_process: bool,
    /// Finds a symbol that the linker does not hold. It may use the linker.
    pub resolve: &'a dyn Fn(&str) -> Option<usize>,
    /// A hash of a function's signature in the front end's own terms, if it has those.
    pub source_signature: &'a dyn Fn(Symbol) -> Option<u64>,
}

/// What a name stands for.
pub struct Found {
    /// For a thread-local variable, that of the calling thread's.
    pub address: usize,
    pub is_function: bool,
}
