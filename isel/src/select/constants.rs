//! Constants and fixed addresses are *rematerializable*: each user makes them anew, ahead of its own
//! first instruction, wherever MIR defines them.
//!
//! When optimizing, several users share one register in two cases. The users in a hot loop share one
//! that is *hoisted* to the block before it. Close neighbours share a costly one, which is *deferred*
//! until selection, going backward, has passed the first of them.
//!
//! `G_IMPLICIT_DEF` is the constant zero, so that all its readers agree.

use std::collections::BinaryHeap;

use legato_mir::cfg::Profile;
use legato_mir::{Block, IdVec, Imm, Inst, Opcode, Reg, Type};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use crate::machine::{Kind, MachineBlock};
use crate::{Bank, Base, Register, Target};

/// How many instructions apart two users may be and still share a constant.
const NEIGHBOURHOOD: usize = 12;
/// A constant is hoisted if its user runs at least this many times as often as the new place.
const HOISTING_GAIN: f32 = 3.0;
/// How many of selection's own constants may wait to be hoisted. No more would stay in registers.
const MAX_HOISTED_VECTORS: usize = 32;

/// The constants that have a register, and are yet to be made.
#[derive(Default)]
pub(super) struct SharedConstants {
    /// The block that each constant was last hoisted to, and its register.
    last_hoisted: IdVec<Reg, Option<(Block, Register)>>,
    /// The block, the constant and the index of its register. Blocks are selected from the last.
    hoisted: BinaryHeap<(MachineBlock, Inst, usize)>,
    /// Those that wait for an earlier user in the current block.
    deferred: Vec<(Reg, Register)>,
    /// The hoisted ones that selection itself has come up with.
    hoisted_vectors: Vec<HoistedVector>,
}

struct HoistedVector {
    block: MachineBlock,
    bytes: SmallVec<[u8; 64]>,
    register: Register,
}

impl SharedConstants {
    pub fn reset(&mut self, reg_count: usize) {
        self.last_hoisted.reset(reg_count, None);
        self.hoisted_vectors.clear();
    }
}

impl<T: Target> Selector<'_, T> {
    /// Puts bytes into read-only memory. Their number is a power of two, and they are aligned to it.
    pub fn pool(&mut self, bytes: &[u8]) -> legato_emit::Constant {
        self.machine.constants.add(bytes)
    }

    /// A register with these bytes, for a constant that MIR does not have, such as the indices of a
    /// shuffle. It is hoisted as others are.
    pub fn input_bytes(&mut self, bytes: &[u8]) -> Register {
        let ty = Type::I8.vector(bytes.len() as u32);
        let preheader = self.profile.and_then(|profile| self.hoisting_place(profile));
        let block = preheader.map(|preheader| self.machine.block_of(preheader));
        let waiting = &self.state.shared_constants.hoisted_vectors;
        if let Some(same) = waiting.iter().find(|it| Some(it.block) == block && *it.bytes == *bytes)
        {
            return same.register;
        }
        let block = block.filter(|_| waiting.len() < MAX_HOISTED_VECTORS);
        let register = self.register_for(ty);
        match block {
            Some(block) => {
                let hoisted = HoistedVector { block, bytes: bytes.into(), register };
                self.state.shared_constants.hoisted_vectors.push(hoisted);
            }
            None => self.materialize_bytes(register, bytes),
        }
        register
    }

    /// Whether the constants of the current instruction are made before its loop.
    pub fn hoists_constants(&self) -> bool {
        self.profile.is_some_and(|profile| self.hoisting_place(profile).is_some())
    }

    fn materialize_bytes(&mut self, to: Register, bytes: &[u8]) {
        let start = self.machine.code.len();
        T::vector_constant(self, to, Type::I8.vector(bytes.len() as u32), bytes);
        self.place_constant(start);
    }

    /// Whether the [opcode](Opcode::is_rematerializable) that defines `reg` is rematerializable, or `reg`
    /// is a constant for selection alone: `G_IMPLICIT_DEF`, or a vector of constants.
    #[inline]
    pub(super) fn is_made_anew(&self, reg: Reg) -> bool {
        match self.func.def_opcode(reg) {
            None => false,
            Some(Opcode::ImplicitDef) => true,
            Some(Opcode::BuildVector) => self.is_constant(reg),
            Some(opcode) => opcode.is_rematerializable(),
        }
    }

    /// The register of the constant `reg` for the instruction that is being selected.
    #[inline(never)]
    pub(super) fn rematerialize(&mut self, reg: Reg) -> Register {
        let inst = self.func.def(reg).expect("a constant has a definition");
        if let Some(shared) = self.profile.and_then(|profile| self.share(inst, reg, profile)) {
            return shared;
        }
        let to = self.register_for(self.func.ty(reg));
        self.materialize(inst, to);
        to
    }

    /// A register that other users of the constant have or will get, if sharing one pays.
    fn share(&mut self, inst: Inst, reg: Reg, profile: &Profile) -> Option<Register> {
        let preheader = self.hoisting_place(profile);
        let shared = &self.state.shared_constants;
        if let Some((block, register)) = shared.last_hoisted[reg]
            && Some(block) == preheader
        {
            return Some(register);
        }
        if let Some(&(_, register)) = shared.deferred.iter().find(|&&(other, _)| other == reg) {
            return Some(register);
        }
        if preheader.is_none() && !(self.is_costly(inst) && self.has_earlier_user(reg)) {
            return None;
        }
        let to = self.register_for(self.func.ty(reg));
        let shared = &mut self.state.shared_constants;
        if let Some(preheader) = preheader {
            shared.last_hoisted[reg] = Some((preheader, to));
            shared.hoisted.push((self.machine.block_of(preheader), inst, to.index()));
        } else {
            shared.deferred.push((reg, to));
        }
        Some(to)
    }

    /// The block before the current loop, if the current instruction's constants should be made there.
    fn hoisting_place(&self, profile: &Profile) -> Option<Block> {
        let header = profile.loops.header(self.block)?;
        let preheader = profile.dominators.immediate(header)?;
        // These only move the constant to its place, which costs as much as making it there.
        let is_passed_on = matches!(self.func[self.current].opcode, Opcode::Br | Opcode::Call);
        let is_hot = profile.frequency(self.block) >= HOISTING_GAIN * profile.frequency(preheader);
        (is_hot && !is_passed_on).then_some(preheader)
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
        let mut near = self
            .earlier_insts()
            .take(NEIGHBOURHOOD)
            .take_while(|&inst| !matches!(func[inst].opcode, Opcode::Call | Opcode::Phi));
        func.use_count(reg) > 1 && near.any(|inst| func.uses(inst).contains(&reg))
    }

    /// Makes the deferred constants that no earlier user wants, or all at the start of the block.
    #[inline]
    pub(super) fn materialize_deferred(&mut self, is_block_start: bool) {
        for index in (0..self.state.shared_constants.deferred.len()).rev() {
            let (reg, register) = self.state.shared_constants.deferred[index];
            if is_block_start || !self.has_earlier_user(reg) {
                self.state.shared_constants.deferred.swap_remove(index);
                self.constants_end = self.pending_start;
                let inst = self.func.def(reg).expect("a constant has a definition");
                self.materialize(inst, register);
            }
        }
    }

    /// Makes the constants that have been hoisted to `block`.
    pub(super) fn materialize_hoisted(&mut self, block: MachineBlock) {
        while let Some(&(preheader, inst, index)) = self.state.shared_constants.hoisted.peek()
            && preheader == block
        {
            self.state.shared_constants.hoisted.pop();
            let bank = Bank::of(self.func.ty(self.func.defs(inst)[0]));
            self.materialize(inst, Register::virtual_(bank, index));
        }
        while let waiting = &mut self.state.shared_constants.hoisted_vectors
            && let Some(index) = waiting.iter().position(|it| it.block == block)
        {
            let HoistedVector { bytes, register, .. } = waiting.swap_remove(index);
            self.materialize_bytes(register, &bytes);
        }
    }

    /// Has the target make the constant `inst`.
    fn materialize(&mut self, inst: Inst, to: Register) {
        let func = self.func;
        let start = self.machine.code.len();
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
        self.place_constant(start);
    }

    /// Moves the pending ops from `start` on, which make a constant, to where the flags are dead. If
    /// there is just one, the allocator may repeat it.
    #[inline]
    fn place_constant(&mut self, start: usize) {
        let made = self.machine.code.len() - start;
        if let [op] = self.machine.code[start..]
            && let Kind::Target(inst) = self.machine.ops[op].kind
        {
            self.machine.ops[op].kind = Kind::Constant(inst);
        }
        if self.constants_end < start {
            self.machine.code[self.constants_end..].rotate_right(made);
        }
        self.constants_end += made;
    }
}
