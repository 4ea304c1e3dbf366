//! Hides which type a module's bodies come from, so that the pipeline is compiled once for all.

use legato_mir::{Bodies, Diagnostic, Function, Module};

/// Replaces a function by the body with this index, in memory that it keeps from call to call.
pub(crate) type Loader<'a> = Box<dyn FnMut(usize, &mut Function) -> Result<(), Diagnostic> + 'a>;

/// [`Bodies`] as a trait object.
pub(crate) trait Source: Sync {
    fn module(&self) -> &Module;
    fn size(&self) -> usize;
    fn is_verified(&self) -> bool;
    fn loader(&self) -> Loader<'_>;
}

impl<B: Bodies> Source for B {
    fn module(&self) -> &Module {
        Bodies::module(self)
    }

    fn size(&self) -> usize {
        Bodies::size(self)
    }

    fn is_verified(&self) -> bool {
        B::ARE_VERIFIED
    }

    fn loader(&self) -> Loader<'_> {
        let mut scratch = B::Scratch::default();
        Box::new(move |index, func| self.load(index, func, &mut scratch))
    }
}
