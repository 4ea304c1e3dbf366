//! One page that shows each function after each pass, side by side.
//!
//! Every instruction carries the line of the source that it came from, which is what links the
//! columns. Registers keep their numbers from pass to pass.

use std::fmt::Write;

use html_escape::encode_safe as escape;
use legato_emit::{Code, disassemble};
use legato_isel::Target;
use legato_mir::{Diagnostic, Function, Module, Program, text};

use crate::pipeline::Worker;
use crate::target::Job;
use crate::{Options, Pass};

pub(crate) struct Viewer<'a> {
    /// Its debug information refers to the lines of `source`.
    pub program: &'a Program,
    pub name: &'a str,
    pub source: &'a str,
    pub options: &'a Options,
}

/// A line of a column, and the line of the source that it came from; zero if none.
type Row = (u32, String);

impl Job for Viewer<'_> {
    type Output = Result<String, Diagnostic>;

    fn run<T: Target>(self, target: &T) -> Self::Output {
        let (module, lines) = (&self.program.module, self.source.lines().collect::<Vec<_>>());
        let (mut worker, mut body) =
            (Worker::new(target, self.program, self.options), String::new());
        for (index, definition) in module.functions.iter().enumerate() {
            let name = escape(&module.symbols[definition.symbol].name);
            _ = writeln!(
                body,
                "<details{}><summary>{name}</summary><div class=\"passes\">",
                if index == 0 { " open" } else { "" }
            );
            column(&mut body, "source", source_rows(&lines, &self.program.bodies[index]));
            for &pass in Pass::ALL {
                worker.step(index, pass)?;
                match pass {
                    Pass::Combine | Pass::Tidy if !self.options.optimize => {}
                    Pass::Read | Pass::Combine | Pass::Legalize | Pass::Tidy => {
                        column(&mut body, pass.name(), mir_rows(module, &worker.func))
                    }
                    Pass::Encode => {
                        column(&mut body, "machine code", code_rows::<T>(module, &mut worker.code))
                    }
                    _ => {}
                }
            }
            body += "</div></details>\n";
        }
        let (title, style, script) =
            (escape(self.name), include_str!("style.css"), include_str!("highlight.js"));
        Ok(format!(
            "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>{title}</title>\n<style>{style}</style>\n\
             <h1>{title}</h1><p>Click an instruction or a value to see what it came from and what it became.</p>\n\
             {body}<script>{script}</script></html>\n"
        ))
    }
}

/// The rows are HTML already.
fn column(out: &mut String, title: &str, rows: Vec<Row>) {
    _ = write!(out, "<section><h2>{title}</h2><pre>");
    rows.iter()
        .for_each(|(line, html)| _ = write!(out, "<div data-line=\"{line}\">{html}\n</div>"));
    *out += "</pre></section>\n";
}

fn source_rows(lines: &[&str], func: &Function) -> Vec<Row> {
    let mentioned = func.debug.locations.iter().map(|(_, location)| location.line);
    let numbers = mentioned.clone().min().unwrap_or(1).max(1)..=mentioned.max().unwrap_or(0);
    numbers
        .map_while(|number| {
            Some((
                number,
                format!("<i>{number:>4}</i> {}", escape(lines.get(number as usize - 1)?)),
            ))
        })
        .collect()
}

fn mir_rows(module: &Module, func: &Function) -> Vec<Row> {
    let params: Vec<String> =
        func.params.iter().map(|&reg| format!("{reg:?}: {}", func.ty(reg))).collect();
    let mut rows = vec![(0, with_values(&format!("({})", params.join(", "))))];
    for block in func.layout() {
        rows.push((0, format!("<i>{block:?}:</i>")));
        for inst in func.insts(block) {
            let line = func.debug.locate(func[inst].position).map_or(0, |location| location.line);
            rows.push((
                line,
                with_values(
                    &format!("  {}", text::display_inst(module, func, inst)).replace('\n', "\n  "),
                ),
            ));
        }
    }
    rows
}

/// Escapes an instruction, and marks each register in it.
fn with_values(text: &str) -> String {
    let mut parts = text.split('%');
    let first = escape(parts.next().unwrap_or_default()).into_owned();
    parts.fold(first, |html, part| {
        let (number, rest) =
            part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len()));
        format!("{html}<b>%{number}</b>{}", escape(rest))
    })
}

fn code_rows<T: Target>(module: &Module, code: &mut Code) -> Vec<Row> {
    let (instructions, labels) = disassemble(module, T::INSTRUCTION_SET.disassemble, code);
    let mut rows = Vec::new();
    for (index, (offset, text)) in instructions.iter().enumerate() {
        rows.extend(labels.get(offset).map(|label| (0, format!("<i>{label}:</i>"))));
        let end = instructions.get(index + 1).map_or(code.bytes.len(), |&(next, _)| next as usize);
        let bytes: String =
            code.bytes[*offset as usize..end].iter().map(|byte| format!("{byte:02x}")).collect();
        let earlier =
            &code.debug.lines[..code.debug.lines.partition_point(|(start, _)| start <= offset)];
        rows.push((
            earlier.last().map_or(0, |(_, location)| location.line),
            format!("  {}  <i>{bytes}</i>", escape(&format!("{text:<32}"))),
        ));
    }
    rows
}
