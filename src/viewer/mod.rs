//! One web page that follows each instruction of each function through the passes.
//!
//! The functions take the same passes as when they are compiled, and a [`Trace`] records each step.
//!
//! | Module | Job |
//! | --- | --- |
//! | `trace` | The rows, stages and steps of a function, and their form in the page |
//! | `source` | The lines that a function comes from |
//! | `generic` | The steps of the passes over MIR |
//! | `selection` | What each generic instruction was selected as, or folded into |
//! | `spelling` | How a constant is recognized in an op |
//! | `machine` | The steps of the passes over machine IR |
//! | `code` | The bytes |
//! | `page` | The HTML. Its script starts in `main.js` |
//! | `json` | The syntax of the data |

mod code;
mod generic;
mod json;
mod machine;
mod page;
mod selection;
mod source;
mod spelling;
mod trace;

use std::thread;

use legato_isel::Target;
use legato_mir::Diagnostic;
use legato_mir::debug::{Routine, ScopeInfo};

use crate::driver::{Compilation, Replay};
use crate::pipeline::{Clock, PassId, Round, Source, Worker};
use crate::target::Job;
use crate::{Level, Options, Pass};
use generic::Generic;
use machine::Machine;
use page::Entry;
use source::{Quotes, Texts};
use trace::Trace;

pub(crate) struct Viewer<'a> {
    pub bodies: &'a dyn Source,
    pub name: &'a str,
    pub input: Input<'a>,
    pub target: crate::Target,
    pub options: &'a Options,
}

/// What the module was made from.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    /// The positions of instructions are offsets into it.
    Text(&'a str),
    /// Bitcode or a builder, with the text of the first source file if that is at hand.
    Other(Option<&'a str>),
}

impl Job for Viewer<'_> {
    type Output = Result<String, Diagnostic>;

    fn run<T: Target>(self, target: &T) -> Self::Output {
        let Viewer { bodies, options, .. } = self;
        let clock = &mut Clock::new(options);
        let warnings = &mut Vec::new();
        let mut compilation = Compilation { bodies, options, is_searched: false, clock, warnings };
        let entries = compilation.replay(target, |replay| self.entries(target, replay))?;
        let level = match options.chosen_level() {
            Level::O0 => "-O0",
            Level::O1 => "-O1",
            Level::O2 => "-O2",
        };
        Ok(page::write(&format!("{} · {} · {level}", self.name, self.target), &entries))
    }
}

impl<'a> Viewer<'a> {
    /// Traces each function that the module defines.
    fn entries<T: Target>(
        &self,
        target: &T,
        replay: &Replay,
    ) -> Result<Vec<Entry<'a>>, Diagnostic> {
        let module = self.bodies.module();
        let texts = Texts::new(module, self.name, self.input);
        let is_defined = |&index: &usize| module.symbols[module.functions[index].symbol].defined;
        let indices: Vec<usize> = (0..module.functions.len()).filter(is_defined).collect();
        let trace_all = |indices: &[usize]| -> Result<Vec<Entry>, Diagnostic> {
            let mut worker = Worker::new(target, self.bodies, self.options);
            worker.surroundings = replay.surroundings;
            indices.iter().map(|&index| self.entry(&mut worker, replay, &texts, index)).collect()
        };
        let threads = self.options.threads.or_else(|| thread::available_parallelism().ok());
        let share = indices.len().div_ceil(threads.map_or(1, usize::from)).max(1);
        thread::scope(|scope| {
            let spawn = |part| thread::Builder::new().spawn_scoped(scope, move || trace_all(part));
            let parts: Vec<_> = indices.chunks(share).map(|part| (part, spawn(part))).collect();
            let mut entries = Vec::new();
            for (part, thread) in parts {
                entries.extend(match thread.map(|thread| thread.join()) {
                    Ok(Ok(traced)) => traced?,
                    Ok(Err(panic)) => std::panic::resume_unwind(panic),
                    Err(_) => trace_all(part)?,
                });
            }
            Ok(entries)
        })
    }

    fn entry<T: Target>(
        &self,
        worker: &mut Worker<T>,
        replay: &Replay,
        texts: &Texts,
        index: usize,
    ) -> Result<Entry<'a>, Diagnostic> {
        let module = self.bodies.module();
        let definition = &module.functions[index];
        let name = &module.symbols[definition.symbol].name;
        worker.begin(index);
        worker.run_pass(PassId::FIRST, None)?;
        let mut trace = Trace::default();
        let quotes = Quotes::new(texts, definition, &worker.func, &mut trace);
        // Only what has been verified is fit to print.
        let verify = PassId::end_of(Pass::Verify);
        worker.run_pass(verify, None)?;
        let mut generic = Generic::new(module, name, &mut worker.func, trace, quotes);

        let is_needed = replay.is_needed(module, index);
        let last = if is_needed { PassId::end_of(Pass::Tidy) } else { Round::Optimize.last_pass() };
        for pass in verify.next().through(last) {
            if worker.is_enabled(pass) {
                worker.run_pass(pass, Some(&mut |func, step| generic.observe(func, step)))?;
                generic.end_pass(pass.info().name, &mut worker.func);
            }
            if replay.ends_round(pass) {
                worker.compact();
                generic.renumber(&mut worker.func);
            }
        }
        if is_needed {
            generate_code(worker, &mut generic)?;
        } else {
            generic.discard();
        }
        let Generic { mut trace, quotes, .. } = generic;
        quotes.finish(&mut trace);
        let bytes = is_needed.then_some(worker.code.bytes.len());
        Ok(Entry { name, bytes, packed: page::pack(&trace.to_json()) })
    }
}

/// Takes the worker's function, which is legal, through the remaining passes.
fn generate_code<T: Target>(
    worker: &mut Worker<T>,
    generic: &mut Generic,
) -> Result<(), Diagnostic> {
    let module = generic.module;
    let list = |worker: &Worker<T>| worker.generator().list(module, &worker.func);
    let select = PassId::end_of(Pass::Select);
    worker.run_pass(select, None)?;
    let mut machine = Machine::new(generic, &worker.func, list(worker));
    let trace = &mut generic.trace;
    for pass in select.next().through(PassId::LAST) {
        if pass == PassId::LAST || !worker.is_enabled(pass) {
            continue;
        }
        worker.run_pass(pass, None)?;
        let blocks = list(worker);
        if pass.info().phase == Pass::Allocate {
            machine.add_edits(trace, &blocks, &worker.generator().list_edits());
        } else {
            machine.set_frame(trace, worker.generator().describe_frame(module, &worker.func));
        }
        machine.end_pass(trace, pass.info().name, blocks);
    }
    // The encoder records the offsets of ops only for a function with debug information.
    if worker.func.debug.is_empty() {
        worker.func.debug.scopes.push(ScopeInfo::Function(Routine::FIRST));
    }
    worker.run_pass(PassId::LAST, None)?;
    code::add::<T>(trace, module, &machine, &mut worker.code);
    Ok(())
}
