//! Answers, for any value, which registers hold its bits.
//!
//! Arbitrary bits lie in no register, and each value that is rebuilt chooses them for itself. That
//! suits the padding that legalization adds, which no result depends on. But those of the program's
//! own values must be the same for all their readers, so they are chosen where their way forks.

use legato_mir::machine::RegisterTypes;
use legato_mir::{Builder, Function, Id, IdVec, Inst, List, Opcode, Reg, Type};

use super::is_view;

/// A run of a value's bits: `width` of them, from bit `at` on, are those of `source` from bit `from`
/// on.
///
/// The source is a constant of any type, or a register that no view defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub at: u32,
    pub width: u32,
    pub source: Reg,
    pub from: u32,
}

impl Span {
    /// All bits of `reg`, as its own.
    fn whole(func: &Function, reg: Reg) -> Span {
        Span { at: 0, width: func.ty(reg).bits(), source: reg, from: 0 }
    }

    pub fn end(self) -> u32 {
        self.at + self.width
    }

    /// What overlaps the bits from `start` to `end`, which then count from zero.
    pub fn clip(self, start: u32, end: u32) -> Option<Span> {
        let overlap_start = self.at.max(start);
        let overlap_end = self.end().min(end);
        if overlap_start >= overlap_end {
            return None;
        }
        Some(Span {
            at: overlap_start - start,
            width: overlap_end - overlap_start,
            source: self.source,
            from: self.from + overlap_start - self.at,
        })
    }

    /// Whether `next` goes on where this ends, both in the value and in the source.
    fn is_continued_by(self, next: Span) -> bool {
        next.source == self.source && next.at == self.end() && next.from == self.from + self.width
    }
}

/// The spans of each traced value, in order. Bits outside all spans are arbitrary.
#[derive(Default)]
pub(super) struct Provenance {
    lists: IdVec<Reg, Option<List<Span>>>,
    spans: Vec<Span>,
    /// Where the list that is being made starts.
    start: usize,
    /// The values that wait for their operands to be traced.
    stack: Vec<Reg>,
    /// Registers from this index on are legalization's own.
    first_made: usize,
    /// Whether a value has arbitrary bits of the program's that are yet to be chosen.
    has_unchosen_bits: IdVec<Reg, bool>,
    /// The constant that those bits come from, once one has been needed.
    pub zero: Option<Reg>,
}

/// The instruction that defines `reg`, if it only moves bits.
fn bit_moving_def(func: &Function, reg: Reg) -> Option<Inst> {
    let def = func.def(reg)?;
    let opcode = func[def].opcode;
    (opcode.is_artifact() || opcode == Opcode::Reinterpret).then_some(def)
}

impl Provenance {
    pub fn reset(&mut self, func: &Function, first_made: usize) {
        self.first_made = first_made;
        self.lists.reset(func.reg_count(), None);
        self.has_unchosen_bits.reset(func.reg_count(), false);
        self.spans.clear();
        self.zero = None;
    }

    /// The spans of a value that has been traced.
    pub fn spans(&self, reg: Reg) -> &[Span] {
        &self.spans[self.lists[reg].expect("the value has been traced").range()]
    }

    /// Finds the spans of `reg`, after those of all that it is made from.
    pub fn trace(&mut self, registers: &RegisterTypes, func: &mut Function, reg: Reg) {
        self.stack.push(reg);
        while let Some(&reg) = self.stack.last() {
            if self.lists[reg].is_some() {
                self.stack.pop();
                continue;
            }
            let Some(def) = bit_moving_def(func, reg) else {
                self.lists[reg] = Some(List::new(&mut self.spans, [Span::whole(func, reg)]));
                self.stack.pop();
                continue;
            };
            let waiting = self.stack.len();
            self.stack.extend(func.uses(def).iter().filter(|&&reg| self.lists[reg].is_none()));
            if self.stack.len() > waiting {
                continue;
            }
            for index in 0..func.uses(def).len() {
                let operand = func.uses(def)[index];
                if self.has_unchosen_bits[operand] && func.use_count(operand) > 1 {
                    self.choose_arbitrary_bits(registers, func, operand);
                }
            }
            self.trace_results(func, def);
            self.stack.pop();
        }
    }

    /// Leaves no bit of `reg` outside a span. An instruction that stays chooses the bits when it
    /// runs, so its result becomes the source. Those of a view become zeros.
    fn choose_arbitrary_bits(&mut self, registers: &RegisterTypes, func: &mut Function, reg: Reg) {
        self.has_unchosen_bits[reg] = false;
        let start = self.spans.len();
        if func.def(reg).is_some_and(|def| is_view(registers, func, def)) {
            let zero = *self.zero.get_or_insert_with(|| {
                let entry = func.start_of(func.entry());
                Builder::new(func, entry).constant(Type::I64, 0)
            });
            let zeros =
                |at, end| (at < end).then(|| Span { at, width: end - at, source: zero, from: 0 });
            let mut end = 0;
            for index in self.lists[reg].expect("the value has been traced").range() {
                let span = self.spans[index];
                self.spans.extend(zeros(end, span.at));
                self.spans.push(span);
                end = span.end();
            }
            self.spans.extend(zeros(end, func.ty(reg).bits()));
        } else {
            self.spans.push(Span::whole(func, reg));
        }
        self.lists[reg] = Some(List::since(&self.spans, start));
    }

    /// Finds the spans of the results of `inst`, whose operands have been traced.
    fn trace_results(&mut self, func: &Function, inst: Inst) {
        let reads_unchosen_bits = func.uses(inst).iter().any(|&reg| self.has_unchosen_bits[reg]);
        for (index, &result) in (0..).zip(func.defs(inst)) {
            let ty = func.ty(result);
            self.start = self.spans.len();
            self.append_result(func, inst, index, ty);
            self.lists[result] = Some(List::since(&self.spans, self.start));
            if reads_unchosen_bits || result.index() < self.first_made {
                let covered: u32 = self.spans(result).iter().map(|span| span.width).sum();
                self.has_unchosen_bits[result] = covered < ty.bits();
            }
        }
    }

    /// Appends the spans of result `index` of `inst`, which is a `ty`.
    fn append_result(&mut self, func: &Function, inst: Inst, index: u32, ty: Type) {
        let uses = func.uses(inst);
        match func[inst].opcode {
            Opcode::ImplicitDef => {}
            Opcode::Unmerge => self.append(uses[0], index * ty.bits(), ty.bits(), 0),
            Opcode::Extract => self.append(uses[0], func[inst].imm.int() as u32, ty.bits(), 0),
            Opcode::Insert => {
                let start = func[inst].imm.int() as u32;
                let width = func.ty(uses[1]).bits();
                self.append(uses[0], 0, start, 0);
                self.append(uses[1], 0, width, start);
                self.append(uses[0], start + width, ty.bits(), start + width);
            }
            Opcode::Anyext | Opcode::Trunc => {
                let to = ty.element_bits();
                let from = func.ty(uses[0]).element_bits();
                for lane in 0..ty.lanes() {
                    self.append(uses[0], lane * from, to.min(from), lane * to);
                }
            }
            // The rest lay their uses side by side.
            _ => {
                let width = func.ty(uses[0]).bits().min(ty.bits());
                for (position, &part) in (0..).zip(uses) {
                    self.append(part, 0, width, position * width);
                }
            }
        }
    }

    /// Appends `width` bits of `reg`, from bit `from` on, as the bits from `at` on.
    fn append(&mut self, reg: Reg, from: u32, width: u32, at: u32) {
        let range = self.lists[reg].expect("uses are traced first").range();
        let first =
            range.start + self.spans[range.clone()].partition_point(|span| span.end() <= from);
        for index in first..range.end {
            let Some(span) = self.spans[index].clip(from, from + width) else { break };
            let span = Span { at: span.at + at, ..span };
            match self.spans[self.start..].last_mut() {
                Some(last) if last.is_continued_by(span) => last.width += span.width,
                _ => self.spans.push(span),
            }
        }
    }
}
