//! Shows rewrites as a tree: under each instruction, why it was replaced and by what.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use legato_isel::Target;
use legato_mir::{Diagnostic, Function, Id, Inst, Module, Program, Step, text};

use crate::driver::{Compilation, Replay};
use crate::pipeline::{Clock, Form, PassId, Round, Worker};
use crate::target::Job;
use crate::{Level, Options, Pass};

const INDENT: &str = "  ";

pub(crate) struct Explanation<'a> {
    pub program: &'a Program,
    pub text: &'a str,
    pub options: &'a Options,
}

impl Job for Explanation<'_> {
    type Output = Result<String, Diagnostic>;

    fn run<T: Target>(self, target: &T) -> Self::Output {
        let Explanation { program, options, .. } = self;
        let clock = &mut Clock::new(options);
        let warnings = &mut Vec::new();
        let mut compilation =
            Compilation { bodies: program, options, is_searched: false, clock, warnings };
        compilation.replay(target, |replay| {
            let mut worker = Worker::new(target, program, options);
            worker.surroundings = replay.surroundings;
            let mut out = String::new();
            for (index, definition) in program.module.functions.iter().enumerate() {
                _ = writeln!(out, "function {:?}", program.module.symbols[definition.symbol].name);
                worker.begin(index);
                self.write_function(&mut out, &mut worker, replay, index)?;
            }
            Ok(out)
        })
    }
}

impl Explanation<'_> {
    fn write_function<T: Target>(
        &self,
        out: &mut String,
        worker: &mut Worker<T>,
        replay: &Replay,
        index: usize,
    ) -> Result<(), Diagnostic> {
        let last = PassId::end_of(Pass::Tidy);
        if self.options.chosen_level() < Level::O2 {
            self.write_passes(
                out,
                worker,
                &self.program.bodies[index],
                PassId::FIRST.through(last),
            )?;
        } else {
            // Values are numbered anew after each round, so each gets a tree of its own.
            worker.run(PassId::FIRST, Round::Prepare.last_pass())?;
            worker.compact();
            out.push_str("optimize:\n");
            let passes = Round::Optimize.first_pass().through(Round::Optimize.last_pass());
            self.write_passes(out, worker, &worker.func.clone(), passes)?;
            if !replay.is_needed(&self.program.module, index) {
                out.push_str("nothing needs it any more, so it gets no code\n\n");
                return Ok(());
            }
            worker.compact();
            out.push_str("generate:\n");
            let passes = Round::Generate.first_pass().through(last);
            self.write_passes(out, worker, &worker.func.clone(), passes)?;
        }
        _ = writeln!(out, "\n{}", worker.print_as(Form::Mir));
        Ok(())
    }

    /// Runs `passes`, and writes what they make of each instruction of `input`.
    fn write_passes<T: Target>(
        &self,
        out: &mut String,
        worker: &mut Worker<T>,
        input: &Function,
        passes: impl Iterator<Item = PassId>,
    ) -> Result<(), Diagnostic> {
        let module = &self.program.module;
        let mut history = History::default();
        history.describe_all(module, input);
        for pass in passes {
            worker.run_pass(pass, Some(&mut |func, step| history.record(module, func, step)))?;
        }
        history.write_steps(out, &worker.func, None, 1);
        for inst in input.layout().flat_map(|block| input.insts(block)) {
            if history.steps.contains_key(&Some(inst)) {
                write_source_line(out, self.text, input, inst);
            }
            history.write(out, &worker.func, inst, 1);
        }
        Ok(())
    }
}

/// Quotes the text that `inst` came from, whose names differ from the numbers in the steps.
fn write_source_line(out: &mut String, text: &str, func: &Function, inst: Inst) {
    const LONGEST: usize = 200;
    if let Some(rest) =
        func.location_of(inst).position.offset().and_then(|offset| text.get(offset..))
    {
        let line = rest.chars().take(LONGEST).take_while(|&c| c == '\t' || !c.is_control());
        _ = writeln!(out, "  ; {}", line.collect::<String>().trim_end());
    }
}

#[derive(Default)]
struct History {
    /// Each instruction as it was made.
    texts: Vec<String>,
    /// What was done to an instruction, or with none to the parameters: each reason in turn, with the
    /// instructions that it made.
    steps: HashMap<Option<Inst>, Vec<(String, Range<usize>)>>,
}

impl History {
    /// Takes down the text of the instructions that are new.
    fn describe_all(&mut self, module: &Module, func: &Function) {
        for index in self.texts.len()..func.inst_count() {
            let text = text::display_inst(module, func, Inst::new(index)).to_string();
            self.texts.push(text.split('\n').map(str::trim).collect::<Vec<_>>().join("; "));
        }
    }

    fn record(&mut self, module: &Module, func: &Function, step: Step) {
        self.describe_all(module, func);
        self.steps.entry(step.replaced).or_default().push((step.reason.into(), step.made));
    }

    /// Writes `inst` and what became of it. The recursion is as deep as the steps on one instruction,
    /// however large the function is.
    fn write(&self, out: &mut String, func: &Function, inst: Inst, depth: usize) {
        _ = write!(out, "{}{}", INDENT.repeat(depth), self.texts[inst.index()]);
        match self.steps.get(&Some(inst)).map(Vec::as_slice) {
            Some([(reason, made)]) if made.is_empty() => _ = writeln!(out, "  ; {reason}"),
            Some(_) => {
                out.push('\n');
                self.write_steps(out, func, Some(inst), depth + 1);
            }
            None if func.block_of(inst).is_none() => out.push_str("  ; removed\n"),
            None => out.push('\n'),
        }
    }

    fn write_steps(&self, out: &mut String, func: &Function, replaced: Option<Inst>, depth: usize) {
        for (reason, made) in self.steps.get(&replaced).into_iter().flatten() {
            _ = writeln!(out, "{}=> {reason}", INDENT.repeat(depth));
            for inst in made.clone().map(Inst::new) {
                self.write(out, func, inst, depth + 1);
            }
        }
    }
}
