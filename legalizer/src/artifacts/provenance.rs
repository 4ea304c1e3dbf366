//! Answers, for any value, which registers hold its bits.

use legato_mir::{Function, IdVec, Inst, List, Opcode, Reg};

/// `width` bits of a value, from bit `at` on, are those of `source` from bit `from` on.
///
/// The source is a constant of any type, or a register that no artifact defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub at: u32,
    pub width: u32,
    pub source: Reg,
    pub from: u32,
}

impl Span {
    pub fn end(self) -> u32 {
        self.at + self.width
    }

    /// What overlaps the bits from `start` to `end`, which then count from zero.
    pub fn clip(self, start: u32, end: u32) -> Option<Span> {
        let (first, last) = (self.at.max(start), self.end().min(end));
        (first < last).then(|| Span {
            at: first - start,
            width: last - first,
            from: self.from + first - self.at,
            ..self
        })
    }
}

/// The spans of each traced value, in order. Bits outside all spans are arbitrary.
#[derive(Default)]
pub(super) struct Provenance {
    lists: IdVec<Reg, Option<List<Span>>>,
    spans: Vec<Span>,
    /// Where the list that is being made starts.
    start: usize,
    stack: Vec<Reg>,
}

/// The instruction that defines `reg`, if it only moves bits.
fn mover(func: &Function, reg: Reg) -> Option<Inst> {
    func.def(reg)
        .filter(|&def| func[def].opcode.is_artifact() || func[def].opcode == Opcode::Reinterpret)
}

impl Provenance {
    pub fn reset(&mut self, func: &Function) {
        self.lists.reset(func.reg_count(), None);
        self.spans.clear();
    }

    pub fn spans(&self, reg: Reg) -> &[Span] {
        &self.spans[self.lists[reg].expect("the value has been traced").range()]
    }

    /// Finds the spans of `reg`, after those of all that it is made from.
    pub fn trace(&mut self, func: &Function, reg: Reg) {
        self.stack.push(reg);
        while let Some(&reg) = self.stack.last() {
            let waiting = self.stack.len();
            match mover(func, reg) {
                _ if self.lists[reg].is_some() => {}
                None => {
                    let whole = Span { at: 0, width: func.ty(reg).bits(), source: reg, from: 0 };
                    self.lists[reg] = Some(List::new(&mut self.spans, [whole]));
                }
                Some(def) => {
                    self.stack
                        .extend(func.uses(def).iter().filter(|&&reg| self.lists[reg].is_none()));
                    if self.stack.len() > waiting {
                        continue;
                    }
                    self.describe(func, def);
                }
            }
            self.stack.pop();
        }
    }

    fn describe(&mut self, func: &Function, inst: Inst) {
        let uses = func.uses(inst);
        for (index, &result) in (0..).zip(func.defs(inst)) {
            let ty = func.ty(result);
            self.start = self.spans.len();
            match func[inst].opcode {
                Opcode::ImplicitDef => {}
                Opcode::Unmerge => self.take(uses[0], index * ty.bits(), ty.bits(), 0),
                Opcode::Extract => self.take(uses[0], func[inst].imm.int() as u32, ty.bits(), 0),
                Opcode::Insert => {
                    let (start, width) = (func[inst].imm.int() as u32, func.ty(uses[1]).bits());
                    self.take(uses[0], 0, start, 0);
                    self.take(uses[1], 0, width, start);
                    self.take(uses[0], start + width, ty.bits(), start + width);
                }
                Opcode::Anyext | Opcode::Trunc => {
                    let (to, from) = (ty.element_bits(), func.ty(uses[0]).element_bits());
                    (0..ty.lanes())
                        .for_each(|lane| self.take(uses[0], lane * from, to.min(from), lane * to));
                }
                // The rest lay their uses side by side.
                _ => {
                    let width = func.ty(uses[0]).bits().min(ty.bits());
                    (0..)
                        .zip(uses)
                        .for_each(|(index, &part)| self.take(part, 0, width, index * width));
                }
            }
            self.lists[result] = Some(List::since(&self.spans, self.start));
        }
    }

    /// Appends `width` bits of `reg`, from bit `from` on, as the bits from `at` on.
    fn take(&mut self, reg: Reg, from: u32, width: u32, at: u32) {
        let range = self.lists[reg].expect("uses are traced first").range();
        let first =
            range.start + self.spans[range.clone()].partition_point(|span| span.end() <= from);
        for index in first..range.end {
            let Some(span) = self.spans[index].clip(from, from + width) else { break };
            let span = Span { at: span.at + at, ..span };
            match self.spans[self.start..].last_mut() {
                Some(last)
                    if (last.source, last.end(), last.from + last.width)
                        == (span.source, span.at, span.from) =>
                {
                    last.width += span.width;
                }
                _ => self.spans.push(span),
            }
        }
    }
}
