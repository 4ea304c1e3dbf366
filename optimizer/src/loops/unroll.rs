//! Unrolls a small counted loop onto a [fast path](super::fast_path), if all its branches are exits
//! that test counters. The copies have no tests, bounds checks included, and their addresses differ by
//! constants.

use legato_mir::{Cursor, Function, Inst, Opcode, Reg};

use super::copy::Copier;
use super::fast_path::{FastPath, Iterations};
use super::induction::{Affine, Induction};
use super::nest::{Loop, add_phi, incoming};

/// A loop of up to this size gets four copies.
const SMALL_SIZE: usize = 16;
/// One of up to this size gets two, if it has tests to lose.
const MAX_SIZE: usize = 48;
/// More tests ahead of a loop would cost more than they save.
const MAX_CONDITIONS: usize = 8;

pub(super) struct Plan<'a> {
    induction: Induction<'a>,
    iterations: Iterations,
    /// The instructions of an iteration, each with its address if that grows by a constant.
    body: Vec<(Inst, Option<Affine>)>,
    factor: u32,
}

impl<'a> Plan<'a> {
    pub fn new(func: &Function, lp: &'a Loop<'a>) -> Option<Self> {
        use Opcode::*;
        let factor = match lp.size(func) {
            ..=SMALL_SIZE => 4,
            ..=MAX_SIZE if lp.blocks.len() > 1 => 2,
            _ => return None,
        };
        if !lp.blocks.iter().all(|&block| lp.always_passes(block)) {
            return None;
        }
        let induction = Induction::new(func, lp);
        let mut iterations = Iterations::new(func, &induction)?;
        let mut body = Vec::new();
        for inst in lp.insts(func) {
            let mut address = None;
            match func[inst].opcode {
                Phi if func.block_of(inst) == Some(lp.header) => continue,
                Br | BrCond => continue,
                // Beside these, the loop's own overhead is nothing.
                Sdiv | Udiv | Srem | Urem | Frem if lp.blocks.len() == 1 => return None,
                Load | SextLoad | ZextLoad | Store => {
                    let [_, pointer] = func.regs(inst);
                    let mut conditions = iterations.conditions.clone();
                    address = induction.affine(func, pointer, &mut conditions);
                    address.take_if(|it| it.step == 0 || i32::try_from(it.step).is_err());
                    if address.is_some() {
                        iterations.conditions = conditions;
                    }
                }
                opcode if opcode == Phi || opcode.has_side_effects() => return None,
                _ => {}
            }
            body.push((inst, address));
        }
        let applies =
            iterations.conditions.len() <= MAX_CONDITIONS && iterations.may_number(2 * factor);
        applies.then_some(Plan { induction, iterations, body, factor })
    }

    pub fn apply(&self, func: &mut Function) {
        let lp = self.induction.lp;
        let mut path = FastPath::begin(func, &self.induction, &self.iterations, self.factor, false);
        let phis: Vec<Inst> = func.phis(lp.header).collect();
        let results: Vec<Reg> =
            phis.iter().map(|&phi| func.add_reg(func.ty(func.defs(phi)[0]))).collect();
        let mut copy = Copier::default();
        for (&phi, &result) in phis.iter().zip(&results) {
            copy.set(func.defs(phi)[0], result);
        }
        for iteration in 0..i64::from(self.factor) {
            if iteration > 0 {
                copy = copy.next_iteration(func, lp);
            }
            for (inst, address) in &self.body {
                let address =
                    address.as_ref().map(|it| path.address(func, it, iteration * it.step));
                let inst = copy.copy_inst(func, *inst, Cursor::End(path.body));
                if let Some(address) = address {
                    func.set_use(inst, func.uses(inst).len() - 1, address);
                }
            }
        }
        let preheader = path.close_loop(func);
        for (phi, result) in phis.into_iter().zip(results) {
            let first = incoming(func, phi, path.fallback);
            let next = copy.value(incoming(func, phi, lp.latch));
            add_phi(func, path.body, result, &[(preheader, first), (path.body, next)]);
        }
        path.finish(func, |reg| copy.value(reg));
    }
}
