//! Links a module's code and data into this process.
//!
//! No object file comes between the encoders and memory. The steps are:
//!
//! 1. `plan` gives each function, global and table a place in a section, and lists the fields that
//!    refer to other places or to imports. Nothing has an address yet.
//! 2. `link` lays the sections out in one mapping, copies the bytes, and fills in the fields.
//! 3. `memory` takes the right to write from the code and the constants. No page is ever writable
//!    and executable at once.
//! 4. `process` and `debugger` tell the unwinder and gdb of the result.
//!
//! Only the last three modules have `unsafe` code.

mod debugger;
mod link;
mod memory;
mod plan;
mod process;

use foldhash::HashMap;
use legato_emit::assembler::assemble;
use legato_emit::{Code, InstructionSet, ObjectOptions};
use legato_mir::{Diagnostic, Module, Position};

pub use process::process_symbol;

use link::Linker;
use plan::Plan;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Finds the address of a symbol that the module does not define.
pub type Resolver<'a> = &'a dyn Fn(&str, Wanted) -> Option<usize>;

/// Who asks for a symbol that the module does not define.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wanted {
    /// The module declares it, or its assembly names it.
    ByModule,
    /// It is a library function that does an operation.
    ByOperation,
}

/// A function or a global in memory.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub address: usize,
    pub size: usize,
    pub is_function: bool,
}

/// A module in memory, which is freed on drop.
pub struct Image {
    pub symbols: HashMap<String, Loaded>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
    // Fields are dropped in this order, so the memory outlives what refers to it.
    _debugger: debugger::Registration,
    _memory: memory::Sealed,
}

impl Image {
    /// Loads `module`, given the code of each of its functions. `isa` must be this machine's.
    ///
    /// With `debug`, a debugger also gets the module's lines, variables and types.
    pub fn load(
        module: &Module,
        mut functions: Vec<Code>,
        isa: &InstructionSet,
        debug: bool,
        resolve: Resolver,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Image, Diagnostic> {
        let assembled = assemble(module, isa, ObjectOptions::default(), &mut functions, warnings)?;
        Plan::new(module, &functions, assembled.as_ref(), isa)
            .and_then(|plan| Image::link(&plan, debug, resolve))
            .map_err(|problem| Diagnostic::new(Position::NONE, problem.to_string()))
    }

    fn link(plan: &Plan, debug: bool, resolve: Resolver) -> Result<Image> {
        let mut linker = Linker::new(plan)?;
        linker.fill(resolve)?;
        let symbols = linker.symbols();
        let constructors = linker.function_list(".init_array");
        let destructors = linker.function_list(".fini_array");
        let symbol_file = linker.symbol_file(debug)?;
        let memory = linker.seal()?;
        let debugger = debugger::Registration::new(symbol_file);
        Ok(Image { symbols, constructors, destructors, _debugger: debugger, _memory: memory })
    }
}
