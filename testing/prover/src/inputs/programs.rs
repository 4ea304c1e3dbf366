//! Real programs, as the compiler's own pipeline brings them to the combiner and the legalizer.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use legato::{Emit, Language, Level, Module, Options};
use legato_mir::{Function, text};
use legato_optimizer::Combiner;

use super::{Job, Passes, legalize_and_combine};
use crate::{Machine, Session};

/// A level, the pass after which the functions are taken, and what is done with each.
type Stage = (Level, &'static str, fn(&Session, Machine, &mut Function));

const LEGALIZING: [Stage; 1] =
    [(Level::O0, "verify", |session, machine, func| _ = session.legalize(machine, func))];

const OPTIMIZING: [Stage; 3] = [
    (Level::O1, "stack-coloring", |session, machine, func| {
        session.combine(machine, func, |combiner, func, analyses, observer| {
            combiner.run(func, analyses, None, observer);
        });
        legalize_and_combine(session, machine, func);
    }),
    (Level::O2, "sroa.1", |session, machine, func| {
        session.combine(machine, func, Combiner::optimize)
    }),
    (Level::O2, "stack-coloring", |session, machine, func| {
        session.combine(machine, func, Combiner::optimize_and_lower);
        legalize_and_combine(session, machine, func);
    }),
];

/// Reads a file of LLVM IR, and checks that it compiles.
pub fn read_module(path: &Path) -> Result<Module> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path).context(name.clone())?;
    let module = Module::from_bytes(&name, bytes, Language::LlvmIr)?;
    mir_after(&module, Level::O0, "verify")?;
    Ok(module)
}

pub(super) fn add(jobs: &mut Vec<Job>, machines: &[Machine], modules: Vec<Module>, passes: Passes) {
    let targets: Vec<Machine> = machines.iter().copied().filter(|it| it.target.is_some()).collect();
    for module in modules.into_iter().map(Arc::new) {
        let legalizing = LEGALIZING.iter().filter(|_| passes.legalizes);
        for &(level, pass, run) in legalizing.chain(&OPTIMIZING) {
            let module = module.clone();
            let targets = targets.clone();
            jobs.push(Box::new(move |session| {
                let mir = mir_after(&module, level, pass).expect("the module has been verified");
                for func in text::parse(&mir).expect("printed MIR can be read").bodies {
                    for &machine in &targets {
                        run(session, machine, &mut func.clone());
                    }
                }
            }));
        }
    }
}

fn mir_after(module: &Module, level: Level, pass: &'static str) -> Result<String> {
    let mut options = Options::default();
    options.level = Some(level);
    options.emit = Emit::After(pass);
    Ok(String::from_utf8(module.compile(&options)?.bytes)?)
}
