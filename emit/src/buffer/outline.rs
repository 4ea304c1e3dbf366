//! Lays a function out again, once the sizes of its statements of inline assembly are known.

use legato_mir::{Align, Symbol};

use super::{Branch, Buffer, Filling, Label, Mark, TABLE_ENTRY};
use crate::code::Statement;
use crate::{Code, Unwind, block_label};

/// A stretch of a function, as the assembler is told of it.
pub(crate) enum Part {
    /// So many bytes of instructions.
    Code(u32),
    /// So many bytes of jump tables.
    Tables(u32),
    Padding(Align),
    Unwind(Unwind),
    Label(String),
    /// The next statement of inline assembly.
    Statement,
}

/// A buffer that waits for the assembler, or for the sizes of the other functions.
pub(crate) trait Unfinished: Send {
    /// Gives each branch the shortest form that reaches past statements of these sizes, or else its
    /// longest.
    fn choose_branches(&mut self, statements: Option<&[Statement]>);

    fn outline(&self, statements: &[Statement]) -> Vec<Part>;

    /// Lays `code` out with the sizes of its statements, if the chosen branches reach.
    fn fill(&mut self, code: &mut Code) -> bool;

    /// Lays `code` out with the short form of each call that reaches its callee's greatest distance.
    fn shorten_calls(&mut self, code: &mut Code, distance: &dyn Fn(Symbol) -> Option<u64>);

    fn offset_of(&self, label: Label) -> u32;
}

impl<B: Branch> Buffer<B> {
    /// The parts of an outline that take no room, in the order of their places.
    fn notes(&self, statements: &[Statement]) -> Vec<(Mark, Part)> {
        let events = self.unwind.iter().map(|&(mark, event)| (mark, Part::Unwind(event)));
        let mut notes: Vec<_> = events.collect();
        for statement in statements {
            for &(operand, label) in &statement.labels {
                notes.push((self.labels[label], Part::Label(block_label(statement.uid, operand))));
            }
        }
        notes.sort_by_key(|(mark, _)| (mark.gaps, mark.bytes));
        notes
    }

    fn resize_statements(&mut self, statements: &[Statement]) {
        let gaps = self.gaps.iter_mut().filter(|gap| matches!(gap.filling, Filling::Assembly));
        for (gap, statement) in gaps.zip(statements) {
            gap.size = statement.size;
        }
    }
}

impl<B: Branch> Unfinished for Buffer<B> {
    fn choose_branches(&mut self, statements: Option<&[Statement]>) {
        for gap in &mut self.gaps {
            if let Filling::Branch(branch, _) = gap.filling {
                gap.size = branch.size(i32::MAX);
            }
        }
        if let Some(statements) = statements {
            self.resize_statements(statements);
            self.relax();
        }
    }

    fn outline(&self, statements: &[Statement]) -> Vec<Part> {
        let mut parts = Vec::new();
        let add_code = |parts: &mut Vec<Part>, size| match parts.last_mut() {
            Some(Part::Code(earlier)) => *earlier += size,
            _ if size > 0 => parts.push(Part::Code(size)),
            _ => {}
        };
        let tables = self.entries.len() as u32 * TABLE_ENTRY;
        let mut notes = self.notes(statements).into_iter().peekable();
        let mut covered = 0;
        for index in 0..=self.gaps.len() {
            while let Some((mark, note)) = notes.next_if(|(mark, _)| mark.gaps as usize <= index) {
                add_code(&mut parts, mark.bytes - covered);
                covered = mark.bytes;
                parts.push(note);
            }
            let gap = self.gaps.get(index);
            let end = gap.map_or(self.bytes.len() as u32 - tables, |gap| gap.bytes);
            add_code(&mut parts, end - covered);
            covered = end;
            match gap.map(|gap| (gap.filling, gap.size)) {
                Some((Filling::Branch(..) | Filling::Call, size)) => add_code(&mut parts, size),
                Some((Filling::Padding(align), _)) => parts.push(Part::Padding(align)),
                Some((Filling::Assembly, _)) => parts.push(Part::Statement),
                None if tables > 0 => parts.push(Part::Tables(tables)),
                None => {}
            }
        }
        parts
    }

    fn fill(&mut self, code: &mut Code) -> bool {
        self.resize_statements(&code.assembly);
        self.settle_padding();
        let mut statements = code.assembly.iter_mut();
        for (index, gap) in self.gaps.iter().enumerate() {
            match gap.filling {
                Filling::Branch(branch, target) => {
                    if branch.size(self.distance(index, target)) > gap.size {
                        return false;
                    }
                }
                Filling::Assembly => {
                    let statement = statements.next().expect("each has its text");
                    statement.offset = gap.bytes + self.sums[index];
                }
                Filling::Padding(_) | Filling::Call => {}
            }
        }
        self.lay_out(code);
        true
    }

    fn shorten_calls(&mut self, code: &mut Code, distance: &dyn Fn(Symbol) -> Option<u64>) {
        self.shrink_calls(code, distance);
    }

    fn offset_of(&self, label: Label) -> u32 {
        self.offset(self.labels[label])
    }
}
