//! Shows rewrites as a tree: under each instruction, why it was replaced and by what.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use legato_isel::Target;
use legato_mir::{Diagnostic, Function, Id, Inst, Module, Program, Step, text};

use crate::pipeline::{Form, PassId, Worker};
use crate::target::Job;
use crate::{Options, Pass};

const INDENT: &str = "  ";

pub(crate) struct Explanation<'a> {
    pub program: &'a Program,
    pub text: &'a str,
    pub options: &'a Options,
}

impl Job for Explanation<'_> {
    type Output = Result<String, Diagnostic>;

    fn run<T: Target>(self, target: &T) -> Self::Output {
        let module = &self.program.module;
        let mut worker = Worker::new(target, self.program, self.options);
        let mut out = String::new();
        for (index, input) in self.program.bodies.iter().enumerate() {
            let mut history = History::default();
            history.describe_all(module, input);
            worker.begin(index);
            for pass in PassId::end_of(Pass::Tidy).up_to() {
                worker
                    .run_pass(pass, Some(&mut |func, step| history.record(module, func, step)))?;
            }

            let symbol = module.functions[index].symbol;
            _ = writeln!(out, "function {:?}", module.symbols[symbol].name);
            history.write_steps(&mut out, &worker.func, None, 1);
            for inst in input.layout().flat_map(|block| input.insts(block)) {
                if history.steps.contains_key(&Some(inst)) {
                    write_source_line(&mut out, self.text, input, inst);
                }
                history.write(&mut out, &worker.func, inst, 1);
            }
            _ = writeln!(out, "\n{}", worker.print_as(Form::Mir));
        }
        Ok(out)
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
