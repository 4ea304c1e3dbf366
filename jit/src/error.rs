//! Why a module could not be added, or a symbol removed.

use std::io;

use legato_mir::Diagnostic;

#[derive(Debug)]
pub enum Error {
    /// Nothing defines these symbols.
    Unresolved(Vec<String>),
    /// The request does not go with what the linker holds.
    Conflict(String),
    /// Code in memory cannot do what the module asks.
    Unsupported(String),
    /// The module's assembly is wrong.
    Assembly(Diagnostic),
    /// The system gives no memory for code.
    System(io::Error),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn unsupported(message: impl ToString) -> Error {
        Error::Unsupported(message.to_string())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::System(error)
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Error {
        Error::unsupported(format!("the assembler's object cannot be read: {error}"))
    }
}
