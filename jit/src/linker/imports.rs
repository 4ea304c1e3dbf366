//! Finds what a module refers to and does not define.

use std::sync::{Arc, MutexGuard};

use foldhash::HashMap;

use super::names::{Held, Names, SymbolType};
use super::{Linker, Request};
use crate::error::{Error, Result};
use crate::image::Image;
use crate::lock;
use crate::plan::{Import, Kind, Place};
use crate::runtime::{Variable, is_runtime_support, process_symbol};

pub(super) struct Imports<'a> {
    request: &'a Request<'a>,
    /// What has been found outside the linker, or not found.
    outside: HashMap<Import<'a>, Option<usize>>,
    /// The variables of the process that are among that.
    pub thread_locals: Vec<Arc<Variable>>,
}

impl<'a> Imports<'a> {
    /// Takes the linker's lock, at a moment when each import of `image` is either held or has been
    /// looked for outside. That looking may run user code, so it is done without the lock.
    pub fn gather<'l>(
        linker: &'l Linker,
        request: &'a Request<'a>,
        image: &Image<'a>,
    ) -> Result<(Imports<'a>, MutexGuard<'l, Names>)> {
        let mut imports =
            Imports { request, outside: HashMap::default(), thread_locals: Vec::new() };
        loop {
            let names = lock(&linker.names);
            let is_open = |import: &Import| {
                !imports.outside.contains_key(import) && imports.held(&names, *import).is_none()
            };
            let open: Vec<_> = image.plan.imports.iter().filter(|(it, _)| is_open(it)).collect();
            if open.is_empty() {
                return Ok((imports, names));
            }
            drop(names);
            for &(import, stub) in open {
                let address = imports.look_outside(import, stub, image)?;
                imports.outside.insert(import, address);
            }
        }
    }

    /// The definition in the linker that `import` stands for.
    pub fn held<'n>(&self, names: &'n Names, import: Import) -> Option<&'n Held> {
        let held = names.held.get(import.name)?;
        (!import.is_for_operation || self.request.follows_c && held.is_builtin).then_some(held)
    }

    pub fn address(&self, names: &Names, import: Import<'a>) -> usize {
        match self.held(names, import) {
            Some(held) => held.address(),
            None => self.outside[&import].unwrap_or(0),
        }
    }

    /// Refuses the imports that nothing defines, all at once.
    pub fn check(&self, names: &Names, image: &Image) -> Result<()> {
        let mut missing = Vec::new();
        for &(import, _) in &image.plan.imports {
            if let Some(held) = self.held(names, import) {
                let kind = if import.is_thread_local { Kind::ThreadLocal } else { Kind::Untyped };
                SymbolType::of_kind(kind).check(import.name, held.ty)?;
            } else if self.outside[&import].is_none() && !import.is_weak {
                missing.push(import.name.to_owned());
            }
        }
        missing.sort();
        missing.dedup();
        if missing.is_empty() { Ok(()) } else { Err(Error::Unresolved(missing)) }
    }

    /// `stub` is the module's own version of a function of the process, if it needs one.
    fn look_outside(
        &mut self,
        import: Import,
        stub: Option<Place>,
        image: &Image,
    ) -> Result<Option<usize>> {
        let request = self.request;
        let name = import.name;
        let may_search =
            request.searches_process || import.is_for_operation || is_runtime_support(name);
        let from_user = || (request.resolve)(name);
        if import.is_thread_local {
            let variable = may_search.then(|| Variable::of_process(name)).flatten();
            if variable.is_none() && from_user().is_some() {
                let message =
                    format!("{name:?} is thread-local, so one address cannot stand for it");
                return Err(Error::Conflict(message));
            }
            let address = variable.as_ref().map(|it| Arc::as_ptr(it).expose_provenance());
            self.thread_locals.extend(variable);
            return Ok(address);
        }
        let from_process = || {
            let own = stub.map(|stub| image.address(stub));
            own.or_else(|| (image.plan.isa.linking.static_symbol)(name))
                .or_else(|| process_symbol(name))
        };
        if import.is_for_operation && !request.follows_c {
            return Ok(from_process().or_else(from_user));
        }
        Ok(from_user().or_else(|| may_search.then(from_process)?))
    }
}
