//! Shrinks a module while a command still fails on it.
//!
//! Each kind of cut is tried on all places at once, then on halves, quarters and so on. Only
//! candidates that verify are shown to the command, so the failure never turns into bad input.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use legato::{Emit, Options, Pass};
use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
use legato_mir::{
    Block, Builder, Function, Id, Inst, Opcode, Program, Stage, SymbolData, Verifier, text,
    verify_module,
};

use crate::temporary::Temporary;
use crate::{Failure, Result, files};

/// Stands for the candidate's path among the command's arguments.
const PLACEHOLDER: &str = "{}";

/// A kind of cut: it changes the places whose numbers pass the test, and gives how many there are.
type Cut = fn(&mut Program, &dyn Fn(usize) -> bool) -> usize;

struct Reducer<'a> {
    command: &'a [OsString],
    candidate: PathBuf,
    failure: ExitStatus,
    best: String,
}

pub fn run(input: &Path, output: &Path, command: &[OsString]) -> Result<()> {
    let mut options = Options::default();
    options.emit = Emit::Mir(Pass::Verify);
    let best = String::from_utf8_lossy(&crate::compile(input, &options)?.bytes).into_owned();
    let folder = Temporary::folder()?;
    let mut reducer = Reducer {
        command,
        candidate: folder.path().join("candidate.mir"),
        failure: ExitStatus::default(),
        best,
    };
    reducer.failure = reducer.status(&reducer.best)?;
    if reducer.failure.success() {
        return Err(Failure::new(input.display(), "the command does not fail on this module"));
    }
    loop {
        let before = reducer.best.clone();
        for cut in [drop_bodies, stop_blocks, straighten_branches, drop_instructions] {
            reducer.bisect(|text, is_chosen| {
                let mut program = text::parse(text).ok()?;
                let places = (cut as Cut)(&mut program, is_chosen);
                Some((text::print(&program), places))
            })?;
        }
        reducer.bisect(|text, is_chosen| Some(drop_lines(text, is_chosen)))?;
        if reducer.best == before {
            return files::write(output, before.as_bytes(), &[input.into()]);
        }
    }
}

impl Reducer<'_> {
    fn status(&self, text: &str) -> Result<ExitStatus> {
        files::write(&self.candidate, text.as_bytes(), &[])?;
        let path = self.candidate.as_os_str();
        let mut arguments: Vec<_> = self.command[1..]
            .iter()
            .map(|word| if word == PLACEHOLDER { path } else { word })
            .collect();
        arguments.extend((!arguments.contains(&path)).then_some(path));
        let mut command = Command::new(&self.command[0]);
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.status().map_err(|error| Failure::new(self.command[0].display(), error))
    }

    fn bisect(
        &mut self,
        cut: impl Fn(&str, &dyn Fn(usize) -> bool) -> Option<(String, usize)>,
    ) -> Result<()> {
        let count = |text: &str| cut(text, &|_| false).map_or(0, |(_, places)| places);
        let mut size = count(&self.best).next_power_of_two();
        while size > 0 {
            // From the end, so that a cut leaves the numbers of the places that are yet to be tried.
            for chunk in (0..count(&self.best).div_ceil(size)).rev() {
                let Some((candidate, _)) = cut(&self.best, &|place| place / size == chunk) else {
                    continue;
                };
                if weight(&candidate) < weight(&self.best)
                    && is_valid(&candidate)
                    && self.status(&candidate)? == self.failure
                {
                    self.best = candidate;
                }
            }
            size /= 2;
        }
        Ok(())
    }
}

/// Every accepted cut lowers this, so reduction ends.
fn weight(text: &str) -> usize {
    let is_trivial = |line: &str| {
        [Opcode::ImplicitDef, Opcode::Unreachable]
            .iter()
            .any(|opcode| line.ends_with(opcode.name()))
    };
    text.lines()
        .map(|line| if is_trivial(line) { 1 } else { 2 + line.matches("bb.").count() })
        .sum()
}

fn is_valid(text: &str) -> bool {
    let verify = |Program { module, bodies }| {
        verify_module(&module)?;
        bodies.iter().try_for_each(|body| Verifier::default().verify(&module, body, Stage::Generic))
    };
    text::parse(text).and_then(verify).is_ok()
}

fn drop_bodies(program: &mut Program, is_chosen: &dyn Fn(usize) -> bool) -> usize {
    let count = program.bodies.len();
    for index in (0..count).rev().filter(|&index| is_chosen(index)) {
        program.bodies.remove(index);
        let symbol = &mut program.module.symbols[program.module.functions.remove(index).symbol];
        *symbol = SymbolData::external(&symbol.name, symbol.kind.clone());
    }
    count
}

/// Applies `edit` to the chosen among the places that `list` finds in each function.
fn edit_places<P>(
    program: &mut Program,
    is_chosen: &dyn Fn(usize) -> bool,
    list: impl Fn(&Function) -> Vec<P>,
    edit: impl Fn(&mut Function, P),
) -> usize {
    let mut count = 0;
    for func in &mut program.bodies {
        for place in list(func) {
            if is_chosen(count) {
                edit(func, place);
            }
            count += 1;
        }
        remove_unreachable_blocks(func, &mut Analyses::default());
    }
    count
}

/// Ends `block` with a jump to `target`, or with nothing.
fn redirect(func: &mut Function, (block, target): (Block, Option<Block>)) {
    let last = func.last_inst(block).expect("a block has a terminator");
    let dropped: Vec<Block> =
        func.successors(block).iter().copied().filter(|&other| Some(other) != target).collect();
    for phi in dropped.iter().flat_map(|&other| func.phis(other)).collect::<Vec<_>>() {
        let entries =
            func.blocks_of(phi).iter().zip(func.uses(phi)).filter(|&(&source, _)| source != block);
        let (blocks, values): (Vec<Block>, Vec<_>) = entries.unzip();
        let blocks = func.add_blocks(blocks);
        func.set_imm(phi, blocks);
        func.set_uses(phi, &values);
    }
    let mut builder = Builder::before(func, last);
    match target {
        Some(target) => builder.br(target),
        None => builder.inst(Opcode::Unreachable, &[], &[], legato_mir::Imm::None),
    };
    func.erase(last);
}

fn stop_blocks(program: &mut Program, is_chosen: &dyn Fn(usize) -> bool) -> usize {
    edit_places(
        program,
        is_chosen,
        |func| func.layout().map(|block| (block, None)).collect(),
        redirect,
    )
}

fn straighten_branches(program: &mut Program, is_chosen: &dyn Fn(usize) -> bool) -> usize {
    let edges = |func: &Function| {
        let of_block =
            |block| func.successors(block).iter().map(move |&target| (block, Some(target)));
        func.layout().filter(|&block| func.successors(block).len() > 1).flat_map(of_block).collect()
    };
    let straighten = |func: &mut Function, edge: (Block, Option<Block>)| {
        if func.successors(edge.0).len() > 1 {
            redirect(func, edge);
        }
    };
    edit_places(program, is_chosen, edges, straighten)
}

/// What is still used becomes arbitrary.
fn drop_instructions(program: &mut Program, is_chosen: &dyn Fn(usize) -> bool) -> usize {
    let insts = |func: &Function| {
        (0..func.inst_count())
            .map(Inst::new)
            .filter(|&inst| !func[inst].opcode.is_terminator())
            .collect()
    };
    edit_places(program, is_chosen, insts, |func, inst| {
        func.erase(inst);
        for result in func.defs(inst).to_vec() {
            if func.use_count(result) > 0 {
                Builder::new(func, func.start_of(func.entry())).inst(
                    Opcode::ImplicitDef,
                    &[result],
                    &[],
                    legato_mir::Imm::None,
                );
            }
        }
    })
}

/// Declarations, data and stack slots take a line each.
fn drop_lines(text: &str, is_chosen: &dyn Fn(usize) -> bool) -> (String, usize) {
    let mut count = 0;
    let stays = |line: &&str| {
        let is_item = ["declare", "global", "const", "alias", "label", "slot."]
            .iter()
            .any(|word| line.trim_start().starts_with(word));
        count += usize::from(is_item);
        !is_item || !is_chosen(count - 1)
    };
    (text.split_inclusive('\n').filter(stays).collect(), count)
}
