//! Compiles a module's functions on several threads, and puts the results together in order.

mod rounds;
mod threads;

use std::borrow::Cow;

use legato_emit::{Code, Listing, ObjectOptions};
use legato_isel::Target;
use legato_mir::debug::ScopeInfo;
use legato_mir::{Definition, Diagnostic, Module, text};

use crate::pipeline::{Clock, PassId, Round, Source, Surroundings, Worker};
use crate::target::Job;
use crate::{Emit, Level, Location, Options, StackFrame};

pub(crate) use rounds::Replay;

/// Takes every function through the passes, as far as [`Options::emit`] asks.
pub(crate) struct Compilation<'a, 'r> {
    pub bodies: &'a dyn Source,
    pub options: &'a Options,
    /// Whether the user can look up local symbols afterwards, as in the JIT.
    pub is_searched: bool,
    pub clock: &'r mut Clock,
    pub warnings: &'r mut Vec<Diagnostic>,
}

pub(crate) struct Compiled<'a> {
    /// Without the definitions that nothing needs any more.
    pub module: Cow<'a, Module>,
    pub functions: Functions,
}

/// What has become of the functions that a module defines, in their order.
pub(crate) enum Functions {
    /// Each as it was after some pass.
    Text(Vec<String>),
    Code(Vec<Code>),
}

impl<'a> Job for Compilation<'a, '_> {
    type Output = Result<Compiled<'a>, Diagnostic>;

    fn run<T: Target>(mut self, target: &T) -> Self::Output {
        let module = self.bodies.module();
        self.warnings.extend_from_slice(&module.warnings);
        if let Some(last) = PassId::to_print_after(self.options.emit)? {
            let (module, texts) =
                self.stop_after(target, last, &|worker| worker.print_as(last.form()))?;
            return Ok(Compiled { module, functions: Functions::Text(texts) });
        }
        legato_emit::check_size(module)?;
        let (module, code) =
            self.stop_after(target, PassId::LAST, &|worker| std::mem::take(&mut worker.code))?;
        Ok(Compiled { module, functions: Functions::Code(code) })
    }
}

/// Makes something of the function that a worker has.
type Take<'t, T, R> = &'t (dyn Fn(&mut Worker<T>) -> R + Sync);

impl<'a> Compilation<'a, '_> {
    /// What `take` makes of each function after the pass `last`, and the module that they belong to.
    fn stop_after<T: Target, R: Send>(
        &mut self,
        target: &T,
        last: PassId,
        take: Take<T, R>,
    ) -> Result<(Cow<'a, Module>, Vec<R>), Diagnostic> {
        if self.options.chosen_level() == Level::O2 && last > Round::Prepare.last_pass() {
            return self.in_rounds(target, last, take);
        }
        let module = self.bodies.module();
        let all = 0..module.functions.len();
        let order: Vec<usize> = all.filter(|&index| is_defined(module, index)).collect();
        let results =
            self.each_function(target, &order, Surroundings::default(), &|worker, _| {
                worker.run(PassId::FIRST, last)?;
                Ok(take(worker))
            })?;
        Ok((Cow::Borrowed(module), results))
    }
}

/// Whether function `index` is the module's own, and no mere copy of another object's.
fn is_defined(module: &Module, index: usize) -> bool {
    module.symbols[module.functions[index].symbol].defined
}

impl Compiled<'_> {
    pub fn frames(&self) -> Vec<StackFrame> {
        let Functions::Code(functions) = &self.functions else { return Vec::new() };
        let debug = &self.module.debug;
        let frame = |(definition, code): (&Definition, &Code)| StackFrame {
            function: self.module.symbols[definition.symbol].name.clone(),
            location: match code.debug.scopes.first() {
                Some(&ScopeInfo::Function(routine)) => {
                    let routine = &debug.routines[routine];
                    let file = debug.files[routine.file].clone();
                    Some(Location { file, line: routine.line, column: 1 })
                }
                _ => None,
            },
            size: code.frame_size.into(),
            is_dynamic: code.has_dynamic_frame,
        };
        self.module.functions.iter().zip(functions).map(frame).collect()
    }

    /// The contents of the output file.
    pub fn write(
        self,
        target: crate::Target,
        options: &Options,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let module = &*self.module;
        let isa = target.instruction_set();
        let object_options = ObjectOptions {
            debug: options.debug,
            function_sections: options.function_sections,
            data_sections: options.data_sections,
            assembler_arguments: &options.assembler_arguments,
        };
        match self.functions {
            Functions::Text(mut parts) => {
                parts.insert(0, text::print_globals(module));
                parts.retain(|part| !part.is_empty());
                Ok(parts.join("\n").into())
            }
            Functions::Code(functions) if options.emit == Emit::Object => {
                target.format().write_object(module, isa, object_options, functions, warnings)
            }
            Functions::Code(functions) if options.emit == Emit::AssemblerSource => {
                Ok(target.format().write_source(module, isa, object_options, functions)?.into())
            }
            Functions::Code(functions) => {
                let mut listing = Listing::new(module, isa.disassemble);
                for (definition, code) in module.functions.iter().zip(functions) {
                    listing.add_function(definition, code);
                }
                Ok(listing.finish().into())
            }
        }
    }
}
