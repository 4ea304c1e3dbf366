//! The terminators that call nothing.

use legato_mir::{Block, Id, Imm, Opcode, Reg};

use super::{Lowering, Value, regs};

/// To be unlikely, one way of a branch must be this much rarer than the other.
const SKEW: u64 = 100;

/// The successor that these `branch_weights` say is hardly ever taken, if there is one.
pub fn unlikely_successor([yes, no]: [u32; 2]) -> Option<usize> {
    if u64::from(yes) * SKEW < u64::from(no) {
        Some(0)
    } else if u64::from(no) * SKEW < u64::from(yes) {
        Some(1)
    } else {
        None
    }
}

impl Lowering<'_> {
    #[inline]
    pub fn br(&mut self, target: Block) {
        let blocks = self.mir.func.add_blocks([target]);
        self.emit(Opcode::Br, [], [], blocks);
    }

    /// `unlikely` comes from [`unlikely_successor`].
    #[inline]
    pub fn br_cond(&mut self, condition: Reg, yes: Block, no: Block, unlikely: Option<usize>) {
        // This must be folded at every level: what `llvm.is.constant` guards may call a function
        // that must not be called.
        if let Some(value) = self.mir.func.constant(condition)
            && yes != no
        {
            let [taken, dropped] = if value != 0 { [yes, no] } else { [no, yes] };
            self.memory.changed_edges.insert([self.block, dropped], None);
            self.mir.br(taken);
            return;
        }
        let blocks = self.mir.func.add_blocks([yes, no]);
        let branch = self.emit(Opcode::BrCond, [], [condition], blocks);
        if let Some(successor) = unlikely.or_else(|| self.unexpected_successor(condition)) {
            self.mir.func.mark_unlikely(branch, successor);
        }
    }

    /// A branch's own weights take precedence.
    pub(super) fn mark_branches_to_cold_blocks(&mut self) {
        let func = &mut *self.mir.func;
        let cold_blocks = &mut self.memory.cold_blocks;
        cold_blocks.sort_unstable();
        let is_cold = |block: &Block| cold_blocks.binary_search(block).is_ok();
        for block in (0..func.block_count()).map(Block::new) {
            if let Some(branch) = func.terminator_if(block, Opcode::BrCond)
                && func[branch].unlikely.is_none()
                && let [yes, no] = func.blocks_of(branch)
                && is_cold(yes) != is_cold(no)
            {
                let successor = usize::from(is_cold(no));
                func.mark_unlikely(branch, successor);
            }
        }
    }

    /// `values` are the condition and then the constant of each case, and `targets` the default
    /// block and then that of each case.
    pub fn switch(&mut self, values: &[Reg], targets: &[Block]) {
        self.mir.with_blocks(Opcode::Switch, &[], values, targets);
    }

    pub fn indirect_br(&mut self, address: Reg, targets: &[Block]) {
        if targets.is_empty() {
            self.unreachable();
        } else {
            self.mir.with_blocks(Opcode::BrIndirect, &[], &[address], targets);
        }
    }

    pub fn ret(&mut self, value: Value) {
        if !std::mem::take(&mut self.has_left) {
            self.call_exit_hooks();
        }
        self.mir.ret(regs(&self.memory.members, &value));
    }

    pub fn unreachable(&mut self) {
        self.mir.inst(Opcode::Unreachable, &[], &[], Imm::None);
    }
}
