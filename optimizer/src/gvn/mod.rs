//! Global value numbering: replaces an instruction by an equal one that dominates it, and a load by the
//! value that memory is known to hold.
//!
//! One walk does both, since each enables the other: equal loads make equal addresses. The walk goes
//! down the dominator tree, so the operands of an instruction have their final numbers when its turn
//! comes. Unlike the combiner, it merges even what is cheaper to compute twice, and leaves it to
//! sinking to undo that.

mod expressions;
mod loads;
mod search;

use legato_mir::cfg::Dominators;
use legato_mir::debug::relocate;
use legato_mir::{Block, Builder, Cursor, Function, Inst, Opcode, Reg, Regs};

use expressions::Expressions;
use loads::Loads;

use crate::accesses::is_access;
use crate::alias::Aliases;
use crate::edges::dominator_order;
use crate::{Context, Steps};

pub fn number_values(func: &mut Function, cx: &mut Context) {
    let aliases = Aliases::compute(func, cx.globals, cx.analyses);
    let (cfg, dominators) = cx.analyses.dominators(func);
    let order = dominator_order(func, cfg, dominators);
    let mut loads = Loads::new(func, cx.globals, &aliases, cfg, &order);
    let mut walk = Walk { expressions: Expressions::new(func), dominators, copies: Vec::new() };
    for &block in &order {
        loads.enter(block);
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            walk.visit(func, &mut loads, &mut cx.steps, block, inst);
        }
    }
    func.forward_copies(&walk.copies);
    if loads.has_variables {
        cx.mem2reg.run(func, cx.analyses);
    }
}

struct Walk<'a> {
    expressions: Expressions,
    dominators: &'a Dominators,
    copies: Vec<Inst>,
}

impl Walk<'_> {
    #[inline]
    fn visit(
        &mut self,
        func: &mut Function,
        loads: &mut Loads,
        steps: &mut Steps,
        block: Block,
        inst: Inst,
    ) {
        if func.reads_copy(inst) {
            for index in 0..func.uses(inst).len() {
                func.set_use(inst, index, func.through_copies(func.uses(inst)[index]));
            }
        }
        let opcode = func[inst].opcode;
        let first_made = func.inst_count();
        if is_access(func, inst)
            && let Some(values) = loads.visit(func, block, inst)
        {
            self.replace(func, inst, &values);
            steps.replaced(func, inst, "gvn (memory holds this value)", first_made);
        } else if let Some(equal) = self.expressions.find(func, self.dominators, block, inst) {
            let values = Regs::from_slice(func.defs(equal));
            self.replace(func, inst, &values);
            if !opcode.is_rematerializable() {
                steps.replaced(func, inst, "gvn (computed before)", first_made);
            }
        } else if opcode == Opcode::Copy {
            self.copies.push(inst);
        } else if opcode.is_rematerializable() && block != func.entry() {
            // There it dominates all that could share it.
            let first = func.first_inst(func.entry()).expect("a block has a terminator");
            func.move_inst(inst, Cursor::Before(first));
        } else if !func.assemblies.is_empty() && block != func.entry() && is_symbolic(func, inst) {
            // No pass copies the entry, so this stays fit to be an immediate of assembly.
            let end = func.last_inst(func.entry()).expect("a block has a terminator");
            func.move_inst(inst, Cursor::Before(end));
            relocate(func, inst, end);
        }
    }

    /// A copy may stand among phis, since none is left when the walk ends.
    fn replace(&mut self, func: &mut Function, inst: Inst, values: &[Reg]) {
        for (index, &value) in values.iter().enumerate() {
            let result = func.defs(inst)[index];
            self.copies.push(Builder::before(func, inst).copy(result, value));
        }
        func.erase(inst);
    }
}

/// Whether `inst` adds constants to the address of a symbol, or casts such a sum.
fn is_symbolic(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    const MAX_DEPTH: usize = 8;
    let operand = |&inst: &Inst| match (func[inst].opcode, func.uses(inst)) {
        (PtrToInt | IntToPtr, &[source]) => func.def(source),
        (PtrAdd | Add, &[base, step]) => func.constant(step).and(func.def(base)),
        _ => None,
    };
    let mut chain = std::iter::successors(Some(inst), operand).take(MAX_DEPTH);
    chain.any(|def| func[def].opcode == GlobalValue)
}
