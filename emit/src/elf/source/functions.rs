//! The instructions of a function, with the labels and the directives between them.

use std::collections::BTreeSet;

use legato_mir::Module;
use object::SectionKind;

use super::SourceWriter;
use super::debug::DebugSource;
use super::names::{FunctionNames, label};
use crate::assembler::{GUESSED_LINE, frame_directive};
use crate::dwarf::CfiBuilder;
use crate::listing::{Site, table_entries};
use crate::sections::SectionKey;
use crate::{Code, block_label};

/// The directives with which a line of assembly can take any room.
const EXPANDING: [&str; 9] =
    [".rept", ".irp", ".skip", ".space", ".zero", ".fill", ".nops", ".inc", ".macro"];

/// What stands at an offset, in the order in which it is written there.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Unwind,
    Alignment,
    Label,
    Line,
    Statement,
    Contents,
}

/// Lays out the functions that have inline assembly, by a guess of its size.
///
/// Each statement takes some room, so that an offset tells whether a place is before it or after it.
pub(super) fn place_statements(module: &Module, functions: &mut [Code]) {
    let expands = |text: &str| EXPANDING.iter().any(|directive| text.contains(directive));
    let mut has_macros = module.assembly.contains(".macro");
    let mut count = 0;
    for code in functions {
        for statement in &mut code.assembly {
            statement.uid = count;
            statement.text = statement.text.replace("${:uid}", &count.to_string());
            statement.size = GUESSED_LINE * statement.text.split(['\n', ';']).count() as u32;
            has_macros |= statement.text.contains(".macro");
            count += 1;
        }
        let is_bounded = !has_macros && !code.assembly.iter().any(|it| expands(&it.text));
        code.choose_branches(is_bounded);
        let reaches = code.fill_assembly();
        debug_assert!(reaches, "the branches were chosen for these sizes");
    }
}

impl SourceWriter<'_> {
    pub(super) fn add_function(&mut self, index: usize, code: &Code, debug: Option<&DebugSource>) {
        let definition = &self.module.functions[index];
        line!(self, "");
        self.enter(
            SectionKey::of_function(self.module, definition, self.options),
            SectionKind::Text,
        );
        let section = self.section.clone();
        line!(self, "\t.balign {}", self.isa.align_of(definition));
        self.add_bytes(&self.isa.lead_in(definition, 0));
        self.define(definition.symbol);
        line!(self, "\t.cfi_startproc");
        let has_handlers = self.refer_to_handlers(index, code);

        let mut labels = BTreeSet::new();
        let mut items = self.contents(index, code, &mut labels);
        items.extend(self.unwind_directives(code));
        labels.extend(super::tables::places(code));
        if let Some(debug) = debug {
            labels.extend(debug.places(definition.symbol));
            let lines = debug.line_directives(self.module, code);
            items.extend(lines.map(|(offset, text)| (offset, Rank::Line, text)));
        }
        let names = labels.into_iter().map(|offset| (offset, label(index, offset)));
        let names = names.chain(self.other_labels(code));
        items.extend(names.map(|(offset, name)| (offset, Rank::Label, name)));
        items.sort_by(|first, second| (first.0, &first.1).cmp(&(second.0, &second.1)));

        let mut pending_line = None;
        // Statements with no code between them see each other's choice of a section.
        for (_, rank, text) in items {
            match rank {
                Rank::Statement => self.add_assembly(&text),
                Rank::Label if self.section == section => line!(self, "{text}:"),
                Rank::Label => line!(self, "\t.pushsection {section}\n{text}:\n\t.popsection"),
                Rank::Line if self.section != section => pending_line = Some(text),
                _ => {
                    self.switch_to(&section);
                    for text in pending_line.take().into_iter().chain([text]) {
                        line!(self, "\t{text}");
                    }
                }
            }
        }
        self.switch_to(&section);
        let name = self.names.of(definition.symbol);
        line!(self, "\t.cfi_endproc\n\t.size {name}, . - {name}");
        if has_handlers {
            self.add_handlers(index, code);
        }
        self.add_runtime_tables(index, code);
    }

    /// The instructions, the statements and the jump tables. It adds the places that they name to
    /// `labels`.
    fn contents(
        &self,
        index: usize,
        code: &Code,
        labels: &mut BTreeSet<u32>,
    ) -> Vec<(u32, Rank, String)> {
        let naming = FunctionNames { names: self.names, function: index };
        let mut items = Vec::new();
        for range in code.encoded_ranges() {
            let mut offset = range.start;
            while offset < range.end.min(code.instructions().len()) {
                let mut text = String::new();
                let mut site = Site::new(&naming, code, offset as u32, labels);
                let size = (self.isa.assembler.spell)(&mut site, &mut text);
                items.push((offset as u32, Rank::Contents, text));
                offset += size;
            }
        }
        if !code.assembly.is_empty() {
            let enabling = (self.isa.assembler.enable)(&self.module.functions[index].features);
            items.extend(enabling.into_iter().map(|text| (0, Rank::Alignment, text)));
        }
        items.extend(code.assembly.iter().map(|it| (it.offset, Rank::Statement, it.text.clone())));
        items
            .extend(code.tables.first().map(|&start| (start, Rank::Alignment, ".balign 4".into())));
        for (offset, table, target) in table_entries(code) {
            labels.extend([table, target]);
            let text = format!(".long {} - {}", label(index, target), label(index, table));
            items.push((offset, Rank::Contents, text));
        }
        items
    }

    fn unwind_directives(&self, code: &Code) -> Vec<(u32, Rank, String)> {
        let mut cfi = CfiBuilder::new(self.isa);
        let mut items = Vec::new();
        for &(offset, event) in &code.unwind {
            cfi.add(event, |rule| items.push((offset, Rank::Unwind, frame_directive(rule))));
        }
        items
    }

    /// The labels that data and inline assembly name.
    fn other_labels(&self, code: &Code) -> Vec<(u32, String)> {
        let exported = code.labels.iter();
        let mut labels: Vec<_> =
            exported.map(|&(symbol, offset)| (offset, self.names.of(symbol).to_owned())).collect();
        for statement in &code.assembly {
            for &(operand, target) in &statement.labels {
                labels.push((code.offset_of(target), block_label(statement.uid, operand)));
            }
        }
        labels
    }
}
