//! Derives DWARF's call frame information (CFI) from unwind events.
//!
//! CFI gives the top of the frame, which it calls the canonical frame address (CFA), as a register
//! and an offset. That register is the frame pointer while there is one, the goal of a loop of
//! stack probes while that runs, and else the stack pointer.
//!
//! The rules for a run of [`Unwind::Save`] or [`Unwind::Restore`] wait for the event that ends the
//! run. The register and its saved copy are equal until then, and the table gets shorter.

use legato_mir::machine::Register;

use crate::{InstructionSet, ReturnAddress, Unwind};

/// The size of a return address on the stack.
const WORD: i32 = 8;

/// An instruction of CFI. Offsets are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// The top of the frame lies so far above where the register points.
    Cfa(gimli::Register, i32),
    CfaRegister(gimli::Register),
    CfaOffset(i32),
    /// The register is saved at this offset from the top.
    Offset(gimli::Register, i32),
    /// It has its caller's value.
    Restore(gimli::Register),
    RememberState,
    RestoreState,
    /// The return address is now signed, or no longer.
    NegateRaState,
}

/// The top of the frame is `depth` bytes above where `base` points.
#[derive(Clone, Copy)]
struct Top {
    base: Register,
    depth: i32,
    is_by_frame_pointer: bool,
}

/// Turns the events of one function after another into rules.
pub(crate) struct CfiBuilder<'a> {
    isa: &'a InstructionSet,
    top: Top,
    /// What `top` is while the frame is complete.
    top_in_body: Top,
    waiting: Vec<Rule>,
    /// The registers that the function's prologue saves, each with its depth.
    saved: Vec<(Register, i32)>,
}

impl<'a> CfiBuilder<'a> {
    pub fn new(isa: &'a InstructionSet) -> Self {
        let top = top_at_entry(isa);
        CfiBuilder { isa, top, top_in_body: top, waiting: Vec::new(), saved: Vec::new() }
    }

    pub fn start_function(&mut self) {
        debug_assert!(self.waiting.is_empty(), "a prologue or an epilogue has no end");
        self.top = top_at_entry(self.isa);
        self.saved.clear();
    }

    /// The column of the table that holds the return address.
    pub fn return_address(&self) -> gimli::Register {
        match self.isa.return_address {
            ReturnAddress::Register(register) => self.column(register),
            ReturnAddress::Stack { dwarf_number } => gimli::Register(dwarf_number),
        }
    }

    /// The rules that hold before a function's first instruction.
    pub fn rules_at_entry(&self) -> Vec<Rule> {
        let top = top_at_entry(self.isa);
        let mut rules = vec![Rule::Cfa(self.column(top.base), top.depth)];
        if let ReturnAddress::Stack { .. } = self.isa.return_address {
            rules.push(Rule::Offset(self.return_address(), -WORD));
        }
        rules
    }

    /// Gives `put` the rules that take effect where `event` is.
    pub fn add(&mut self, event: Unwind, mut put: impl FnMut(Rule)) {
        if !matches!(event, Unwind::Save { .. } | Unwind::Restore { .. }) {
            for rule in self.waiting.drain(..) {
                put(rule);
            }
        }
        if let Unwind::Push { register, depth } | Unwind::Save { register, depth } = event
            && !self.saved.contains(&(register, depth))
        {
            self.saved.push((register, depth));
        }
        let stack_pointer = self.isa.stack_pointer;
        match event {
            Unwind::Push { register, depth } => {
                self.follow(stack_pointer, depth, &mut put);
                put(Rule::Offset(self.column(register), -depth));
            }
            // A popped copy stays valid, since a machine that pops has a red zone.
            Unwind::Pop { depth, .. } | Unwind::MoveStack { depth } => {
                self.follow(stack_pointer, depth, &mut put);
            }
            Unwind::Save { register, depth } => {
                self.waiting.push(Rule::Offset(self.column(register), -depth));
            }
            Unwind::Restore { register } => self.waiting.push(Rule::Restore(self.column(register))),
            Unwind::SetFramePointer { register, depth } => {
                self.follow(register, depth, &mut put);
                self.top.is_by_frame_pointer = true;
            }
            Unwind::ReleaseFramePointer { depth } => {
                self.top.is_by_frame_pointer = false;
                self.follow(stack_pointer, depth, &mut put);
            }
            Unwind::BeginProbes { goal, depth } => self.follow(goal, depth, &mut put),
            Unwind::SignReturn | Unwind::AuthenticateReturn => put(Rule::NegateRaState),
            Unwind::EndPrologue => self.top_in_body = self.top,
            Unwind::WithoutFrame => {
                self.replace_top(top_at_entry(self.isa), &mut put);
                for &(register, _) in &self.saved {
                    put(Rule::Restore(self.column(register)));
                }
            }
            Unwind::WithFrame => {
                self.replace_top(self.top_in_body, &mut put);
                for &(register, depth) in &self.saved {
                    put(Rule::Offset(self.column(register), -depth));
                }
            }
            Unwind::BeginEpilogue => {
                self.top_in_body = self.top;
                put(Rule::RememberState);
            }
            Unwind::EndEpilogue => {
                self.top = self.top_in_body;
                put(Rule::RestoreState);
            }
        }
    }

    fn replace_top(&mut self, top: Top, put: &mut impl FnMut(Rule)) {
        self.top.is_by_frame_pointer = false;
        self.follow(top.base, top.depth, put);
        self.top = top;
    }

    /// Measures the top from `base`, unless the frame pointer serves for that.
    fn follow(&mut self, base: Register, depth: i32, put: &mut impl FnMut(Rule)) {
        if self.top.is_by_frame_pointer {
            return;
        }
        match (base == self.top.base, depth == self.top.depth) {
            (true, true) => {}
            (true, false) => put(Rule::CfaOffset(depth)),
            (false, true) => put(Rule::CfaRegister(self.column(base))),
            (false, false) => put(Rule::Cfa(self.column(base), depth)),
        }
        self.top = Top { base, depth, is_by_frame_pointer: false };
    }

    fn column(&self, register: Register) -> gimli::Register {
        gimli::Register((self.isa.dwarf_number)(register))
    }
}

fn top_at_entry(isa: &InstructionSet) -> Top {
    let depth = match isa.return_address {
        ReturnAddress::Register(_) => 0,
        ReturnAddress::Stack { .. } => WORD,
    };
    Top { base: isa.stack_pointer, depth, is_by_frame_pointer: false }
}

#[cfg(test)]
pub(super) mod tests {
    use legato_mir::machine::Bank;

    use super::*;
    use crate::{Architecture, Assembler, Linking};

    pub const SP: Register = Register::physical(Bank::Integer, 7);
    pub const FP: Register = Register::physical(Bank::Integer, 6);
    pub const VECTOR: Register = Register::physical(Bank::Vector, 1);

    pub const ISA: InstructionSet = InstructionSet {
        architecture: Architecture::Unknown,
        code_unit: 1,
        function_align: 1,
        filler: 0,
        stack_pointer: SP,
        return_address: ReturnAddress::Stack { dwarf_number: 16 },
        dwarf_number: |register| 100 * register.bank() as u16 + u16::from(register.number()),
        assembler: Assembler::NONE,
        disassemble: |_, _| unreachable!(),
        linking: Linking::NONE,
    };

    #[test]
    fn rules_follow_the_frame_pointer_and_wait_for_the_end_of_a_run() {
        let sp = gimli::Register(7);
        let fp = gimli::Register(6);
        let vector = gimli::Register(101);
        let steps = [
            (
                Unwind::Push { register: FP, depth: 16 },
                vec![Rule::CfaOffset(16), Rule::Offset(fp, -16)],
            ),
            (Unwind::SetFramePointer { register: FP, depth: 16 }, vec![Rule::CfaRegister(fp)]),
            (Unwind::MoveStack { depth: 48 }, vec![]),
            (Unwind::Save { register: VECTOR, depth: 32 }, vec![]),
            (Unwind::EndPrologue, vec![Rule::Offset(vector, -32)]),
            (Unwind::BeginEpilogue, vec![Rule::RememberState]),
            (Unwind::Restore { register: VECTOR }, vec![]),
            (
                Unwind::ReleaseFramePointer { depth: 8 },
                vec![Rule::Restore(vector), Rule::Cfa(sp, 8)],
            ),
            (Unwind::EndEpilogue, vec![Rule::RestoreState]),
            (Unwind::MoveStack { depth: 64 }, vec![]),
        ];
        let mut cfi = CfiBuilder::new(&ISA);
        for (event, expected) in steps {
            let mut rules = Vec::new();
            cfi.add(event, |rule| rules.push(rule));
            assert_eq!(rules, expected, "{event:?}");
        }
    }
}
