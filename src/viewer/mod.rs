//! One page that shows each function after each pass that changes it, side by side.
//!
//! Every instruction of MIR and of the finished code carries the line of the source that it came
//! from, which is what links the columns. Registers of MIR keep their numbers from pass to pass,
//! though not from one round of `-O2` to the next.

use std::fmt::{Display, Write};

use html_escape::encode_safe as escape;
use legato_emit::{Code, disassemble};
use legato_isel::Target;
use legato_mir::{Diagnostic, Function, Module, Program, text};

use crate::Options;
use crate::driver::{Compilation, Replay};
use crate::pipeline::{Clock, Form, PassId, Round, Worker};
use crate::target::Job;

pub(crate) struct Viewer<'a> {
    /// Its debug information refers to the lines of `source`.
    pub program: &'a Program,
    pub name: &'a str,
    pub source: &'a str,
    pub options: &'a Options,
}

/// A line of a column.
#[derive(PartialEq)]
struct Row {
    /// The line of the source that it came from; zero if none.
    line: u32,
    html: String,
}

impl Row {
    fn label(name: impl Display) -> Row {
        Row { line: 0, html: format!("<i>{name}:</i>") }
    }
}

impl Job for Viewer<'_> {
    type Output = Result<String, Diagnostic>;

    fn run<T: Target>(self, target: &T) -> Self::Output {
        let Viewer { program, options, .. } = self;
        let clock = &mut Clock::new(options);
        let warnings = &mut Vec::new();
        let mut compilation =
            Compilation { bodies: program, options, is_searched: false, clock, warnings };
        let body = compilation.replay(target, |replay| self.functions(target, replay))?;
        let title = escape(self.name);
        let style = include_str!("style.css");
        let script = include_str!("highlight.js");
        Ok(format!(
            "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>{title}</title>\n\
             <style>{style}</style>\n<h1>{title}</h1>\
             <p>Click an instruction or a value to see what it came from and what it became.</p>\n\
             {body}<script>{script}</script></html>\n"
        ))
    }
}

impl Viewer<'_> {
    fn functions<T: Target>(&self, target: &T, replay: &Replay) -> Result<String, Diagnostic> {
        let module = &self.program.module;
        let lines: Vec<&str> = self.source.lines().collect();
        let mut worker = Worker::new(target, self.program, self.options);
        worker.surroundings = replay.surroundings;
        let mut body = String::new();
        for (index, definition) in module.functions.iter().enumerate() {
            let name = escape(&module.symbols[definition.symbol].name);
            let open = if index == 0 { " open" } else { "" };
            _ = writeln!(body, "<details{open}><summary>{name}</summary><div class=\"passes\">");
            write_column(&mut body, "source", 0, &source_rows(&lines, &self.program.bodies[index]));
            worker.begin(index);
            let is_needed = replay.is_needed(module, index);
            let last = if is_needed { PassId::LAST } else { Round::Optimize.last_pass() };
            write_passes(&mut body, module, &mut worker, replay, last)?;
            body += "</div></details>\n";
        }
        Ok(body)
    }
}

/// Takes the worker's function through the passes up to `last`, with a column for each that changes it.
fn write_passes<T: Target>(
    out: &mut String,
    module: &Module,
    worker: &mut Worker<T>,
    replay: &Replay,
    last: PassId,
) -> Result<(), Diagnostic> {
    let mut previous = Vec::new();
    let mut round = 0;
    for pass in PassId::FIRST.through(last) {
        worker.run_pass(pass, None)?;
        let (title, rows) = match pass.form() {
            Form::Mir => (pass.info().name, mir_rows(module, &worker.func)),
            Form::MachineIr => (pass.info().name, plain_rows(&worker.print_as(Form::MachineIr))),
            Form::Code => ("machine code", code_rows::<T>(module, &mut worker.code)),
        };
        if rows != previous {
            write_column(out, title, round, &rows);
            previous = rows;
        }
        if replay.ends_round(pass) {
            worker.compact();
            previous = mir_rows(module, &worker.func);
            round += 1;
        }
    }
    Ok(())
}

fn write_column(out: &mut String, title: &str, round: u32, rows: &[Row]) {
    _ = write!(out, "<section data-round=\"{round}\"><h2>{title}</h2><pre>");
    for Row { line, html } in rows {
        _ = write!(out, "<div data-line=\"{line}\">{html}\n</div>");
    }
    *out += "</pre></section>\n";
}

/// The source, from the first line that `func` mentions to the last.
fn source_rows(lines: &[&str], func: &Function) -> Vec<Row> {
    let mentioned = func.locations.iter().filter_map(|location| Some(location.source?.line));
    let first = mentioned.clone().min().unwrap_or(1).max(1);
    let last = mentioned.max().unwrap_or(0);
    let mut rows = Vec::new();
    for (line, text) in (first..=last).zip(lines.iter().skip(first as usize - 1)) {
        rows.push(Row { line, html: format!("<i>{line:>4}</i> {}", escape(text)) });
    }
    rows
}

fn mir_rows(module: &Module, func: &Function) -> Vec<Row> {
    let params: Vec<String> =
        func.params.iter().map(|&reg| format!("{reg:?}: {}", func.ty(reg))).collect();
    let mut rows = vec![Row { line: 0, html: mark_registers(&format!("({})", params.join(", "))) }];
    for block in func.layout() {
        rows.push(Row::label(format_args!("{block:?}")));
        for inst in func.insts(block) {
            let line = func.location_of(inst).source.map_or(0, |location| location.line);
            let text = format!("  {}", text::display_inst(module, func, inst));
            rows.push(Row { line, html: mark_registers(&text.replace('\n', "\n  ")) });
        }
    }
    rows
}

/// Text that is not linked to the source.
fn plain_rows(text: &str) -> Vec<Row> {
    text.lines().map(|line| Row { line: 0, html: escape(line).into() }).collect()
}

/// Escapes an instruction, and marks each register in it.
fn mark_registers(text: &str) -> String {
    let mut parts = text.split('%');
    let mut html = escape(parts.next().unwrap_or_default()).into_owned();
    for part in parts {
        let digits = part.bytes().take_while(u8::is_ascii_digit).count();
        let (number, rest) = part.split_at(digits);
        _ = write!(html, "<b>%{number}</b>{}", escape(rest));
    }
    html
}

fn code_rows<T: Target>(module: &Module, code: &mut Code) -> Vec<Row> {
    let (instructions, labels) = disassemble(module, T::INSTRUCTION_SET.disassemble, code);
    let mut rows = Vec::new();
    for (index, (offset, text)) in instructions.iter().enumerate() {
        rows.extend(labels.get(offset).map(Row::label));
        let end = instructions.get(index + 1).map_or(code.bytes.len(), |&(next, _)| next as usize);
        let bytes: String =
            code.bytes[*offset as usize..end].iter().map(|byte| format!("{byte:02x}")).collect();
        let started = code.debug.placed_lines().take_while(|(start, _)| start <= offset);
        let line = started.last().map_or(0, |(_, location)| location.line);
        let text = format!("{text:<32}");
        rows.push(Row { line, html: format!("  {}  <i>{bytes}</i>", escape(&text)) });
    }
    rows
}
