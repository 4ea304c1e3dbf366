//! What a function tells the unwinder: its personality, and what each landing pad is for.

use crate::{List, Symbol};

/// The library function that lets an exception go on after a landing pad. It takes the exception.
/// A call may pass the selector too, as a hint: without that, the inliner cannot lead the exception
/// to a landing pad of the caller.
pub const RESUME: &str = "_Unwind_Resume";

/// One reason to stop at a landing pad. Types go by their number in [`Exceptions::types`].
#[derive(Clone, Debug, PartialEq)]
pub enum Clause {
    Cleanup,
    /// Takes an exception of this type, and gives the type's number as the selector.
    Catch(u32),
    /// Takes an exception of none of these types, and gives a negative selector.
    Filter(Vec<u32>),
}

#[derive(Debug, Default)]
pub struct Exceptions {
    /// The routine that decides, from the clauses, whether a landing pad takes an exception.
    pub personality: Option<Symbol>,
    /// The descriptors of types, numbered from one. `None` matches every exception.
    pub types: Vec<Option<Symbol>>,
    pub clauses: Vec<Clause>,
}

impl Exceptions {
    pub fn clear(&mut self) {
        self.personality = None;
        self.types.clear();
        self.clauses.clear();
    }

    /// The number of a type, which is added if it is new.
    pub fn type_number(&mut self, descriptor: Option<Symbol>) -> u32 {
        let known = self.types.iter().position(|&other| other == descriptor);
        let index = known.unwrap_or_else(|| {
            self.types.push(descriptor);
            self.types.len() - 1
        });
        index as u32 + 1
    }

    pub fn of(&self, pad: List<Clause>) -> &[Clause] {
        &self.clauses[pad.range()]
    }
}
