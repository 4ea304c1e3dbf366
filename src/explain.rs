//! Shows legalization as a tree: under each instruction, why it was replaced and by what.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use legato_isel::Target;
use legato_legalizer::Legalizer;
use legato_mir::{Function, Id, Inst, Module, Program, Step, text};
use legato_optimizer::Combiner;

use crate::target::Job;

pub(crate) struct Explanation<'a> {
    pub program: Program,
    pub text: &'a str,
    pub optimize: bool,
}

impl Job for Explanation<'_> {
    type Output = String;

    fn run<T: Target>(self, target: &T) -> String {
        let Program { module, mut bodies } = self.program;
        let (mut combiner, mut legalizer, mut out) =
            (Combiner::default(), Legalizer::default(), String::new());
        for (definition, func) in module.functions.iter().zip(&mut bodies) {
            let originals: Vec<Inst> = func.layout().flat_map(|block| func.insts(block)).collect();
            let mut history = History::default();
            history.describe(&module, func, 0..func.inst_count());
            let rules = target.with_features(&definition.features).rules();
            if self.optimize {
                combiner.before_legalizing(
                    func,
                    !T::CHAINS_COMPARISONS,
                    Some(&mut |func, step| history.record(&module, func, step)),
                );
            }
            legalizer.run(func, rules, Some(&mut |func, step| history.record(&module, func, step)));
            if self.optimize {
                let is_legal = |func: &Function, inst| rules.is_legal(func, inst);
                combiner.after_legalizing(
                    func,
                    &is_legal,
                    Some(&mut |func, step| history.record(&module, func, step)),
                );
            }
            _ = writeln!(out, "function {:?}", module.symbols[definition.symbol].name);
            history.write_step(&mut out, func, None, 1);
            for inst in originals {
                if history.steps.contains_key(&Some(inst)) {
                    write_source_line(&mut out, self.text, func, inst);
                }
                history.write(&mut out, func, inst, 1);
            }
            _ = writeln!(out, "\n{}", text::print_function(&module, definition.symbol, func));
        }
        out
    }
}

/// Quotes the text that `inst` came from, whose names differ from the numbers in the steps.
fn write_source_line(out: &mut String, text: &str, func: &Function, inst: Inst) {
    const LONGEST: usize = 200;
    if let Some(rest) = func[inst].position.offset().and_then(|offset| text.get(offset..)) {
        let line = rest.chars().take(LONGEST).take_while(|&c| c == '\t' || !c.is_control());
        _ = writeln!(out, "  ; {}", line.collect::<String>().trim_end());
    }
}

#[derive(Default)]
struct History {
    /// Each instruction as it was made.
    texts: Vec<String>,
    /// Why an instruction, or with none the parameters, gave way to which others.
    steps: HashMap<Option<Inst>, (String, Range<usize>)>,
}

impl History {
    fn describe(&mut self, module: &Module, func: &Function, insts: Range<usize>) {
        for index in self.texts.len()..insts.end {
            let text = text::display_inst(module, func, Inst::new(index)).to_string();
            self.texts.push(text.split('\n').map(str::trim).collect::<Vec<_>>().join("; "));
        }
    }

    fn record(&mut self, module: &Module, func: &Function, step: Step) {
        self.describe(module, func, step.made.clone());
        self.steps.insert(step.replaced, (step.reason.into(), step.made));
    }

    /// The depth is that of legalization's steps, which does not grow with the function.
    fn write(&self, out: &mut String, func: &Function, inst: Inst, depth: usize) {
        _ = write!(out, "{:1$}{2}", "", 2 * depth, self.texts[inst.index()]);
        match self.steps.get(&Some(inst)) {
            Some((reason, made)) if made.is_empty() => _ = writeln!(out, "  ; {reason}"),
            Some(_) => {
                out.push('\n');
                self.write_step(out, func, Some(inst), depth + 1);
            }
            None if func.block_of(inst).is_none() => out.push_str("  ; removed\n"),
            None => out.push('\n'),
        }
    }

    fn write_step(&self, out: &mut String, func: &Function, replaced: Option<Inst>, depth: usize) {
        if let Some((reason, made)) = self.steps.get(&replaced) {
            _ = writeln!(out, "{:1$}=> {reason}", "", 2 * depth);
            made.clone().for_each(|index| self.write(out, func, Inst::new(index), depth + 1));
        }
    }
}
