//! Removes what no side effect depends on, cycles of phis included.

use legato_mir::{Function, Id, IdVec, Inst};

#[derive(Default)]
pub(crate) struct Sweeper {
    is_live: IdVec<Inst, bool>,
    work: Vec<Inst>,
}

impl Sweeper {
    pub fn run(&mut self, func: &mut Function) {
        self.is_live.reset(func.inst_count(), false);
        let all = (0..func.inst_count()).map(Inst::new);
        for root in
            all.clone().filter(|&inst| func.block_of(inst).is_some() && func.has_side_effects(inst))
        {
            self.is_live[root] = true;
            self.work.push(root);
            while let Some(inst) = self.work.pop() {
                let defs = func.uses(inst).iter().filter_map(|&reg| func.def(reg));
                self.work
                    .extend(defs.filter(|&def| !std::mem::replace(&mut self.is_live[def], true)));
            }
        }
        for inst in all {
            if !self.is_live[inst] && func.block_of(inst).is_some() {
                func.erase(inst);
            }
        }
    }
}
