//! Dead code elimination: removes what no side effect depends on, cycles of phis included.

use legato_mir::{Function, Id, IdVec, Inst, Opcode};

#[derive(Default)]
pub struct Dce {
    is_live: IdVec<Inst, bool>,
    worklist: Vec<Inst>,
}

impl Dce {
    pub fn run(&mut self, func: &mut Function) {
        self.is_live.reset(func.inst_count(), false);
        // Most definitions have a lower index than their users, and so need no worklist.
        for inst in (0..func.inst_count()).rev().map(Inst::new) {
            if self.is_live[inst] || func.block_of(inst).is_some() && is_needed(func, inst) {
                self.mark_live(func, inst);
            }
        }
        for inst in (0..func.inst_count()).map(Inst::new) {
            if !self.is_live[inst] && func.block_of(inst).is_some() {
                func.erase(inst);
            }
        }
    }

    /// Marks `root` and what it depends on. The operands of an instruction with a lower index are left
    /// to its own turn.
    #[inline]
    fn mark_live(&mut self, func: &Function, root: Inst) {
        self.is_live[root] = true;
        let mut next = Some(root);
        while let Some(inst) = next {
            for def in func.uses(inst).iter().filter_map(|&reg| func.def(reg)) {
                if def > root && !self.is_live[def] {
                    self.worklist.push(def);
                }
                self.is_live[def] = true;
            }
            next = self.worklist.pop();
        }
    }
}

/// Whether `inst` must run even if nothing uses its results.
#[inline]
fn is_needed(func: &Function, inst: Inst) -> bool {
    func.has_side_effects(inst)
        && !(func[inst].opcode == Opcode::Call && func.call(inst).effects.is_removable())
}
