//! What MIR means, as terms: a function runs on variables in place of values.
//!
//! Integer opcodes get their meaning from [`legato_mir::semantics`], as in the interpreter. Lanes,
//! floats and memory are defined here, and `tests/meaning.rs` compares them with the interpreter.

mod choices;
mod float;
mod formats;
mod memory;
mod operations;

use std::fmt;

use legato_mir::Opcode::{self, *};
use legato_mir::semantics::BitVector;
use legato_mir::{Align, Block, Callee, Function, Id, IdVec, Inst, Reg, Slot, Type};

pub use choices::{Cause, Choices};
pub use memory::{Access, Memory};

use crate::smt::{Term, Variable};

const POINTER_BITS: u32 = Type::P0.bits();

/// Why a function has no meaning as terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Loop,
    LibraryCall,
    Opcode(Opcode),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Obstacle::Loop => f.write_str("a loop"),
            Obstacle::LibraryCall => f.write_str("a library call"),
            Obstacle::Opcode(opcode) => write!(f, "`{}`", opcode.name()),
        }
    }
}

/// Memory that `G_DYN_STACKALLOC` has given.
pub struct Allocation {
    pub address: Term,
    pub size: Term,
}

/// All that a function does.
pub struct Behaviour {
    /// The lanes of all results, in a row.
    pub results: Vec<Term>,
    /// The behaviour is undefined if any of these holds.
    pub undefined_if: Vec<Term>,
    pub memory: Memory,
    pub allocations: Vec<Allocation>,
}

/// The variables that parameter `index` consists of: its lanes, and the words of those.
pub fn parameter(index: usize, ty: Type) -> Term {
    let lane_bits = ty.element_bits();
    let word_bits = if ty.is_float() { lane_bits } else { u64::BITS };
    let words = (0..ty.lanes()).flat_map(|lane| {
        (0..lane_bits).step_by(word_bits as usize).map(move |start| {
            let variable = Variable::Parameter { index, offset: lane * lane_bits + start };
            Term::variable(variable, word_bits.min(lane_bits - start))
        })
    });
    Term::concat(words)
}

/// Runs the first of `bodies`. A call of a symbol runs the body with that index.
pub fn run(bodies: &[Function], choices: &mut dyn Choices) -> Result<Behaviour, Obstacle> {
    let main = &bodies[0];
    let mut machine = Machine {
        bodies,
        choices,
        path: Term::truth(true),
        undefined_if: Vec::new(),
        memory: Memory::default(),
        allocations: Vec::new(),
        reduces: has_reduction(main),
        chains: Default::default(),
    };
    let argument = |(index, &param): (usize, &Reg)| parameter(index, main.ty(param));
    let results = machine.call(main, main.params.iter().enumerate().map(argument).collect())?;
    let types = main.signature.results.iter().map(|result| result.ty);
    let lanes = results.iter().zip(types).flat_map(|(value, ty)| value.chunks(ty.element_bits()));
    let results = lanes.collect();
    let Machine { undefined_if, memory, allocations, .. } = machine;
    Ok(Behaviour { results, undefined_if, memory, allocations })
}

fn has_reduction(func: &Function) -> bool {
    func.insts(func.entry()).any(|inst| func[inst].opcode.reduction_step().is_some())
}

struct Machine<'a> {
    bodies: &'a [Function],
    choices: &'a mut dyn Choices,
    /// The condition under which control comes to the current block.
    path: Term,
    undefined_if: Vec<Term>,
    memory: Memory,
    allocations: Vec<Allocation>,
    /// Whether the function has a reduction, and the chains of operations that it has built so far.
    reduces: bool,
    chains: operations::Chains,
}

struct Frame<'a> {
    func: &'a Function,
    values: IdVec<Reg, Option<Term>>,
    slots: IdVec<Slot, Term>,
}

impl Frame<'_> {
    fn operands(&self, inst: Inst) -> Vec<Term> {
        let value = |&reg: &Reg| self.values[reg].clone().expect("a definition dominates its uses");
        self.func.uses(inst).iter().map(value).collect()
    }
}

impl Machine<'_> {
    fn call(&mut self, func: &Function, arguments: Vec<Term>) -> Result<Vec<Term>, Obstacle> {
        let mut values = IdVec::filled(func.reg_count(), None);
        for (&param, argument) in func.params.iter().zip(arguments) {
            values[param] = Some(self.receive(argument, func.ty(param)));
        }
        let mut slots = IdVec::default();
        for &slot in func.slots.iter() {
            let contents = self.choices.choose(Cause::NONE, 8 * slot.size);
            slots.push(self.memory.add_slot(contents, slot.align));
        }
        self.run_block(&mut Frame { func, values, slots }, func.entry())
    }

    /// What a receiver that expects a `ty` finds in the register that holds `value`.
    fn receive(&mut self, value: Term, ty: Type) -> Term {
        match ty.bits().checked_sub(value.width()) {
            Some(extra @ 1..) => Term::concat([value, self.choices.choose(Cause::NONE, extra)]),
            _ => value.resize(ty.bits()),
        }
    }

    /// Runs from `block` on, and gives the function's results.
    fn run_block(&mut self, frame: &mut Frame, block: Block) -> Result<Vec<Term>, Obstacle> {
        let func = frame.func;
        for inst in func.insts(block) {
            let operands = frame.operands(inst);
            if func[inst].opcode.is_terminator() {
                return self.leave(frame, inst, operands);
            }
            let results = self.step(frame, inst, operands)?;
            for (&reg, result) in func.defs(inst).iter().zip(results) {
                frame.values[reg] = Some(result);
            }
        }
        unreachable!("a block has a terminator")
    }

    /// Follows each edge of the terminator `inst`, and selects among what they lead to.
    fn leave(
        &mut self,
        frame: &mut Frame,
        inst: Inst,
        operands: Vec<Term>,
    ) -> Result<Vec<Term>, Obstacle> {
        let func = frame.func;
        let targets = func.blocks_of(inst);
        let conditions: Vec<Term> = match func[inst].opcode {
            Ret => return Ok(operands),
            Unreachable => Vec::new(),
            Br => vec![Term::truth(true)],
            BrCond => vec![operands[0].clone(), operands[0].not()],
            BrJumpTable => {
                (0..targets.len()).map(|at| operands[0].equals_constant(at as i64)).collect()
            }
            Switch => {
                let cases = operands[1..].iter().map(|case| operands[0].equals(case));
                [Term::any(cases.clone()).not()].into_iter().chain(cases).collect()
            }
            opcode => return Err(Obstacle::Opcode(opcode)),
        };
        if matches!(func[inst].opcode, Unreachable | BrJumpTable) {
            self.require(Term::any(conditions.clone()));
        }
        let path = self.path.clone();
        let nothing = |result: &legato_mir::Param| Term::number(0, result.ty.bits());
        let mut results: Vec<Term> = func.signature.results.iter().map(nothing).collect();
        for (&target, condition) in targets.iter().zip(conditions) {
            self.path = path.and(&condition);
            for (result, taken) in results.iter_mut().zip(self.run_block(frame, target)?) {
                *result = condition.select(&taken, result);
            }
        }
        self.path = path;
        Ok(results)
    }

    /// The behaviour is undefined unless `condition` holds here.
    fn require(&mut self, condition: Term) {
        let is_undefined = self.path.and(&condition.not());
        if !is_undefined.is_zero() {
            self.undefined_if.push(is_undefined);
        }
    }

    /// The results of an instruction that is no terminator.
    fn step(
        &mut self,
        frame: &Frame,
        inst: Inst,
        operands: Vec<Term>,
    ) -> Result<Vec<Term>, Obstacle> {
        let func = frame.func;
        let opcode = func[inst].opcode;
        let has_effect = opcode.has_side_effects() || opcode.is_load();
        if has_effect && !self.path.is_all_ones() {
            return Err(Obstacle::Opcode(opcode));
        }
        Ok(match opcode {
            FrameIndex => vec![frame.slots[func[inst].imm.slot()].clone()],
            Call => match func.call(inst).callee {
                Callee::Symbol(callee) => {
                    let results = self.call(&self.bodies[callee.index()], operands)?;
                    let receive = |(result, &reg)| self.receive(result, func.ty(reg));
                    results.into_iter().zip(func.defs(inst)).map(receive).collect()
                }
                _ => return Err(Obstacle::LibraryCall),
            },
            DynStackAlloc => vec![self.allocate(&operands[0], func[inst].imm.align())],
            PtrMask if let Some(masked) = self.memory.mask_in_slot(&operands[0], &operands[1]) => {
                vec![masked]
            }
            LifetimeStart | LifetimeEnd | Prefetch => Vec::new(),
            _ if has_effect => self.access(func, inst, &operands)?,
            _ => self.compute(func, inst, &operands)?,
        })
    }

    fn allocate(&mut self, size: &Term, align: Align) -> Term {
        let choice = self.choices.choose(Cause::NONE, POINTER_BITS);
        let address = memory::is_aligned(&choice, align).select(&choice, &choice.constant(0));
        self.allocations.push(Allocation { address: address.clone(), size: size.clone() });
        address
    }
}
