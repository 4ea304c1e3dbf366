//! Finds what a module refers to and does not define.

use std::sync::{Arc, MutexGuard};

use foldhash::{HashMap, HashSet};

use super::Linker;
use super::names::{Held, Names, SymbolType};
use crate::Request;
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
    /// The thread-local variables for which the user has given an address.
    supplied_thread_locals: HashSet<&'a str>,
}

impl<'a> Imports<'a> {
    /// Takes the linker's lock, at a moment when each import of `image` is either held or has been
    /// looked for outside. That looking may run user code, so it is done without the lock. As the
    /// code may add or remove any name, the linker is asked again after each.
    pub fn gather<'l>(
        linker: &'l Linker,
        request: &'a Request<'a>,
        image: &Image<'a>,
    ) -> (Imports<'a>, MutexGuard<'l, Names>) {
        let mut imports = Imports {
            request,
            outside: HashMap::default(),
            thread_locals: Vec::new(),
            supplied_thread_locals: HashSet::default(),
        };
        let all = &image.plan.imports;
        let mut next = 0;
        loop {
            let names = lock(&linker.names);
            let is_open = |&index: &usize| {
                let (import, _) = all[index];
                !imports.outside.contains_key(&import) && imports.held(&names, import).is_none()
            };
            let Some(index) = (next..all.len()).chain(0..next).find(is_open) else {
                return (imports, names);
            };
            drop(names);
            let (import, stub) = all[index];
            let address = imports.look_outside(import, stub, image);
            imports.outside.insert(import, address);
            next = index + 1;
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
            } else if self.supplied_thread_locals.contains(import.name) {
                let name = import.name;
                let message =
                    format!("{name:?} is thread-local, so one address cannot stand for it");
                return Err(Error::Conflict(message));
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
        import: Import<'a>,
        stub: Option<Place>,
        image: &Image,
    ) -> Option<usize> {
        let request = self.request;
        let name = import.name;
        let may_search =
            request.searches_process || import.is_for_operation || is_runtime_support(name);
        let from_user = || (request.resolve)(name);
        if import.is_thread_local {
            let variable = may_search.then(|| Variable::of_process(name)).flatten();
            // The address is of no use, but a resolver may have added the definition to get it.
            if variable.is_none() && from_user().is_some() {
                self.supplied_thread_locals.insert(name);
            }
            let address = variable.as_ref().map(|it| Arc::as_ptr(it).expose_provenance());
            self.thread_locals.extend(variable);
            return address;
        }
        let from_process = || {
            let own = stub.map(|stub| image.address(stub));
            own.or_else(|| (image.plan.isa.linking.static_symbol)(name))
                .or_else(|| process_symbol(name))
        };
        if import.is_for_operation && !request.follows_c {
            return from_process().or_else(from_user);
        }
        from_user().or_else(|| may_search.then(from_process)?)
    }
}
