//! Phis become parameters of their blocks, and the jumps to those blocks give the arguments.

use legato_mir::{Block, Function, IdVec, Inst, List, Reg};

use super::Selector;
use crate::Target;
use crate::machine::{Kind, MachineBlock};

/// What each block's jump gives to phis, gathered in one pass over them.
#[derive(Default)]
pub(super) struct PhiValues {
    of_block: IdVec<Block, List<Option<Reg>>>,
    values: Vec<Option<Reg>>,
}

fn used_phis(func: &Function, block: Block) -> impl Iterator<Item = Inst> {
    func.phis(block).filter(|&phi| !func.is_dead(phi))
}

impl PhiValues {
    pub fn collect(
        &mut self,
        func: &Function,
        machine_blocks: &IdVec<Block, Option<MachineBlock>>,
    ) {
        self.of_block.reset(func.block_count(), List::EMPTY);
        self.values.clear();
        for block in func.layout().filter(|&block| func.has_phis(block)) {
            let count = used_phis(func, block).count();
            for (index, phi) in used_phis(func, block).enumerate() {
                for (source, value) in func.phi_entries(phi) {
                    let is_reachable = machine_blocks[source].is_some();
                    if !is_reachable {
                        continue;
                    }
                    if index == 0 {
                        self.of_block[source] =
                            List::new(&mut self.values, std::iter::repeat_n(None, count));
                    }
                    self.values[self.of_block[source].range()][index] = Some(value);
                }
            }
        }
    }
}

impl<T: Target> Selector<'_, T> {
    pub(super) fn select_phis(&mut self, block: MachineBlock) {
        let func = self.func;
        let start = self.machine.graph.phi_values.len();
        for phi in used_phis(func, self.block) {
            let register = self.output(func.defs(phi)[0]);
            self.machine.graph.phi_values.push(register);
        }
        self.machine.graph.blocks[block].params =
            List::since(&self.machine.graph.phi_values, start);
    }

    pub(super) fn select_jump(&mut self) {
        let start = self.machine.graph.phi_values.len();
        for index in self.state.phis.of_block[self.block].range() {
            let value = self.state.phis.values[index].expect("each phi has each predecessor");
            let register = self.passed_on(value);
            self.machine.graph.phi_values.push(register);
        }
        let block = self.machine.block_of(self.block);
        self.machine.graph.blocks[block].arguments =
            List::since(&self.machine.graph.phi_values, start);
        self.push(Kind::Jump);
    }
}
