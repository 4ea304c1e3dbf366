//! A set of loaded modules that share one table of names.
//!
//! There are two locks. `names` is held while a module is linked or symbols are removed, which makes
//! each of those happen at once or not at all. `units` is only written for the moment that it takes
//! to enter or drop a unit, since signal handlers and collectors read it. No user code runs under
//! either: imports are asked for before, and destructors are run after.

mod add;
mod imports;
mod names;
mod remove;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use legato_emit::InstructionSet;

use crate::plan::Kind;
use crate::runtime::{Arguments, Startup};
use crate::unit::Unit;
use crate::{Found, LoadedFunction, lock};
use names::Names;

/// The units by their addresses.
type Units = BTreeMap<usize, Arc<Unit>>;

/// Dropping it runs the destructors of its modules, and frees them.
pub struct Linker {
    isa: &'static InstructionSet,
    names: Mutex<Names>,
    units: RwLock<Units>,
}

impl Linker {
    /// `isa` must be this machine's.
    pub fn new(isa: &'static InstructionSet) -> Linker {
        Linker { isa, names: Mutex::default(), units: RwLock::default() }
    }

    fn units(&self) -> RwLockReadGuard<'_, Units> {
        self.units.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn units_mut(&self) -> RwLockWriteGuard<'_, Units> {
        self.units.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn find(&self, name: &str) -> Option<Found> {
        let names = lock(&self.names);
        let held = names.held.get(name)?;
        let address = match (held.ty.kind, &held.unit.runtime) {
            (Kind::ThreadLocal, Some(runtime)) => runtime.thread_locals[&held.body].address(),
            _ => held.address(),
        };
        Some(Found { address, is_function: held.ty.kind == Kind::Function })
    }

    /// How many names are defined.
    pub fn name_count(&self) -> usize {
        lock(&self.names).held.len()
    }

    /// The function whose code has `address`. This allocates nothing.
    pub fn function_at(&self, address: usize) -> Option<LoadedFunction> {
        self.units().range(..=address).next_back()?.1.function_at(address)
    }

    /// The current body of the function `name`.
    pub fn function_named(&self, name: &str) -> Option<LoadedFunction> {
        let names = lock(&self.names);
        let held = names.held.get(name)?;
        held.unit.function_at(held.body)
    }

    /// The functions of the modules that were added since `mark`, which is then moved past them. The
    /// first mark is zero.
    pub fn functions_since(&self, mark: &mut u64) -> Vec<LoadedFunction> {
        let units = self.units();
        let first = *mark;
        let mut functions = Vec::new();
        for unit in units.values().filter(|unit| unit.number >= first) {
            functions.extend(unit.loaded_functions());
            *mark = (*mark).max(unit.number + 1);
        }
        functions
    }

    /// Resolves the ifuncs and runs the constructors of the modules that have not been started.
    ///
    /// # Safety
    ///
    /// Running those is sound, and so is running the destructors when their modules go.
    #[expect(unsafe_code, reason = "it runs compiled code")]
    pub unsafe fn run_constructors(&self) {
        // SAFETY: as the caller promises.
        unsafe { self.start(Arguments::NONE) }
    }

    /// # Safety
    ///
    /// As for [`Linker::run_constructors`].
    #[expect(unsafe_code, reason = "it runs compiled code")]
    pub(crate) unsafe fn start(&self, arguments: Arguments) {
        let waiting = std::mem::take(&mut lock(&self.names).waiting);
        let (_units, modules): (Vec<_>, Vec<_>) = waiting.into_values().unzip();
        // SAFETY: the units stay loaded meanwhile, and the caller vouches for their code.
        unsafe { Startup::run(&modules, arguments) }
    }
}

impl Drop for Linker {
    fn drop(&mut self) {
        let units = self.units().values().filter(|it| it.runtime.is_some()).cloned().collect();
        self.unload(units);
    }
}
