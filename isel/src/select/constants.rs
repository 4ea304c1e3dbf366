//! Constants and addresses have no register of their own. Each user makes them anew, ahead of its
//! first instruction. When optimizing, close neighbours share one, and so does a loop, before which
//! it is made.
//!
//! `G_IMPLICIT_DEF` is the constant zero, so that all its readers agree.

use std::collections::BinaryHeap;
use std::iter::successors;

use legato_mir::cfg::Profile;
use legato_mir::{Block, IdVec, Imm, Inst, Opcode, Reg};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use crate::machine::{Kind, MachineBlock};
use crate::{Bank, Base, Register, Target};

/// How many instructions apart two users may be and still share a constant.
const NEIGHBOURHOOD: usize = 12;

#[derive(Default)]
pub(super) struct Hoisted {
    /// Where each constant was last asked to be made, and in which register.
    pub latest: IdVec<Reg, Option<(Block, Register)>>,
    /// The block, the constant and the register's index. Blocks are selected from the last.
    waiting: BinaryHeap<(MachineBlock, Inst, usize)>,
    /// The constants that wait for an earlier user in this block.
    open: Vec<(Reg, Register)>,
}

impl<T: Target> Selector<'_, T> {
    /// Puts bytes into read-only memory. Their number is a power of two, and they are aligned to it.
    pub fn pool(&mut self, bytes: &[u8]) -> legato_emit::Constant {
        self.machine.constants.add(bytes)
    }

    #[inline]
    pub(super) fn is_remade(&self, inst: Inst) -> bool {
        use Opcode::*;
        match self.func[inst].opcode {
            Constant | Fconstant | FrameIndex | GlobalValue | BlockAddr | ImplicitDef => true,
            BuildVector => self.is_constant(self.func.defs(inst)[0]),
            _ => false,
        }
    }

    /// The register of a constant for the instruction that is being selected.
    pub(super) fn remake(&mut self, inst: Inst) -> Register {
        let reg = self.func.defs(inst)[0];
        let home = self.profile.and_then(|profile| self.home_of(profile));
        if let Some((_, register)) =
            home.and_then(|home| self.state.hoisted.latest[reg].filter(|&(known, _)| known == home))
        {
            return register;
        }
        if let Some(&(_, register)) = self.state.hoisted.open.iter().find(|&&(open, _)| open == reg)
        {
            return register;
        }
        let to = self.register_for(self.func.ty(reg));
        match home {
            Some(home) => {
                self.state.hoisted.latest[reg] = Some((home, to));
                self.state.hoisted.waiting.push((self.machine.block_of(home), inst, to.index()));
            }
            None if self.profile.is_some()
                && self.is_costly(inst)
                && self.has_earlier_user(reg) =>
            {
                self.state.hoisted.open.push((reg, to))
            }
            None => self.make(inst, to),
        }
        to
    }

    /// The block before the loop, if most of the loop's iterations compute with this constant.
    fn home_of(&self, profile: &Profile) -> Option<Block> {
        let header = profile.loops.header(self.block)?;
        let home = profile.dominators.immediate(header)?;
        // These only move the constant to its place, which costs as much as making it there.
        let is_passed_on = matches!(self.func[self.current].opcode, Opcode::Br | Opcode::Call);
        let is_hot = profile.frequency(self.block) >= 3.0 * profile.frequency(home);
        (is_hot && !is_passed_on).then_some(home)
    }

    /// A small integer is made as cheaply as it is copied.
    fn is_costly(&self, inst: Inst) -> bool {
        match (self.func[inst].opcode, self.func[inst].imm) {
            (Opcode::Constant, Imm::Int(value)) => i16::try_from(value).is_err(),
            (opcode, _) => !matches!(opcode, Opcode::ImplicitDef | Opcode::FrameIndex),
        }
    }

    /// Whether an instruction shortly before reads `reg`, with no call from here to there.
    fn has_earlier_user(&self, reg: Reg) -> bool {
        let func = self.func;
        let earlier = successors(func.prev_inst(self.current), |&inst| func.prev_inst(inst));
        let mut near = earlier
            .take(NEIGHBOURHOOD)
            .take_while(|&inst| !matches!(func[inst].opcode, Opcode::Call | Opcode::Phi));
        func.use_count(reg) > 1 && near.any(|inst| func.uses(inst).contains(&reg))
    }

    /// Makes the open constants, but for those that an earlier user can still make.
    pub(super) fn make_open(&mut self, is_last_chance: bool) {
        for index in (0..self.state.hoisted.open.len()).rev() {
            let (reg, register) = self.state.hoisted.open[index];
            if is_last_chance || !self.has_earlier_user(reg) {
                self.state.hoisted.open.swap_remove(index);
                self.prefix = 0;
                self.make(self.func.def(reg).expect("a constant has a definition"), register);
            }
        }
    }

    /// Makes the constants that later loops have asked of `block`.
    pub(super) fn make_hoisted(&mut self, block: MachineBlock) {
        while let Some(&(home, inst, register)) = self.state.hoisted.waiting.peek()
            && home == block
        {
            self.state.hoisted.waiting.pop();
            self.make(
                inst,
                Register::virtual_(Bank::of(self.func.ty(self.func.defs(inst)[0])), register),
            );
        }
    }

    fn make(&mut self, inst: Inst, to: Register) {
        let (func, start) = (self.func, self.state.pending.len());
        let reg = func.defs(inst)[0];
        let ty = func.ty(reg);
        let imm = func[inst].imm;
        match func[inst].opcode {
            Opcode::Constant => T::integer(self, to, ty, imm.int()),
            Opcode::FrameIndex => T::address(self, to, Base::Slot(imm.slot()).into()),
            Opcode::GlobalValue => T::symbol_address(self, to, imm.symbol()),
            Opcode::BlockAddr => T::block_address(self, to, func.blocks_of(inst)[0]),
            Opcode::ImplicitDef if to.bank() == Bank::Integer => T::integer(self, to, ty, 0),
            _ => {
                let mut bytes: SmallVec<[u8; 64]> = smallvec![0; ty.bytes() as usize];
                self.write_constant(reg, &mut bytes);
                T::vector_constant(self, to, ty, &bytes);
            }
        }
        let made = self.state.pending.len() - start;
        if let [op] = self.state.pending[start..]
            && let Kind::Target(inst) = self.machine.ops[op].kind
        {
            self.machine.ops[op].kind = Kind::Constant(inst);
        }
        if self.prefix < start {
            self.state.pending[self.prefix..].rotate_right(made);
        }
        self.prefix += made;
    }
}
