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
        for inst in (0..func.inst_count()).map(Inst::new) {
            if func.block_of(inst).is_some() && is_needed(func, inst) {
                self.mark_live(func, inst);
            }
        }
        for inst in (0..func.inst_count()).map(Inst::new) {
            if !self.is_live[inst] && func.block_of(inst).is_some() {
                func.erase(inst);
            }
        }
    }

    /// Marks `root` and all that it depends on.
    #[inline]
    fn mark_live(&mut self, func: &Function, root: Inst) {
        self.is_live[root] = true;
        self.worklist.push(root);
        while let Some(inst) = self.worklist.pop() {
            for &reg in func.uses(inst) {
                if let Some(def) = func.def(reg)
                    && !self.is_live[def]
                {
                    self.is_live[def] = true;
                    self.worklist.push(def);
                }
            }
        }
    }
}

/// Whether `inst` must run even if nothing uses its results.
#[inline]
fn is_needed(func: &Function, inst: Inst) -> bool {
    func.has_side_effects(inst)
        && !(func[inst].opcode == Opcode::Call && func.call(inst).effects.is_removable())
}
