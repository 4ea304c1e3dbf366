//! Hides which type a module's bodies come from, so that the pipeline is compiled once for all.

use legato_mir::cfg::Analyses;
use legato_mir::{Bodies, Diagnostic, Function, Module, Program};
use legato_optimizer::Mem2Reg;

/// Replaces a function by the body with this index, in memory that it keeps from call to call. It may
/// borrow a pass and the analyses from whoever goes on with the function.
pub(crate) type Loader<'a> = Box<
    dyn FnMut(usize, &mut Function, &mut Mem2Reg, &mut Analyses) -> Result<(), Diagnostic> + 'a,
>;

/// [`Bodies`] as a trait object.
pub(crate) trait Source: Sync {
    fn module(&self) -> &Module;
    fn size(&self) -> usize;
    fn is_verified(&self) -> bool;
    fn loader(&self) -> Loader<'_>;

    /// Loads every body.
    fn collect(&self) -> Result<Program, Diagnostic> {
        let module = self.module().clone();
        let mut bodies = vec![Function::default(); module.functions.len()];
        let mut load = self.loader();
        let mut mem2reg = Mem2Reg::default();
        let mut analyses = Analyses::default();
        for (index, body) in bodies.iter_mut().enumerate() {
            load(index, body, &mut mem2reg, &mut analyses)?;
        }
        Ok(Program { module, bodies })
    }
}

impl<B: Bodies> Source for B {
    fn module(&self) -> &Module {
        Bodies::module(self)
    }

    fn size(&self) -> usize {
        Bodies::size(self)
    }

    fn is_verified(&self) -> bool {
        false
    }

    fn loader(&self) -> Loader<'_> {
        let mut scratch = B::Scratch::default();
        Box::new(move |index, func, _, _| self.load(index, func, &mut scratch))
    }
}
