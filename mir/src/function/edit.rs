//! The edits that keep definitions and use counts true.

use smallvec::SmallVec;

use super::{Function, InstData, Operands, RegData};
use crate::{Abi, Block, Cursor, Id, Imm, Inst, List, LocationId, Opcode, Param, Reg, Regs, Type};

impl Function {
    /// Makes a register that nothing defines yet.
    #[inline]
    pub fn add_reg(&mut self, ty: Type) -> Reg {
        self.regs.push(RegData::new(ty))
    }

    /// Settles the type of a register that was used before its definition was read.
    pub fn set_type(&mut self, reg: Reg, ty: Type) {
        self.regs[reg].ty = ty;
    }

    pub fn add_param(&mut self, param: Param) -> Reg {
        let reg = self.add_reg(param.ty);
        self.signature.params.push(param);
        self.params.push(reg);
        reg
    }

    #[inline]
    pub fn add_blocks(&mut self, blocks: impl IntoIterator<Item = Block>) -> Imm {
        Imm::Blocks(List::new(&mut self.block_lists, blocks))
    }

    pub fn add_mask(&mut self, lanes: impl IntoIterator<Item = i32>) -> Imm {
        Imm::Mask(List::new(&mut self.masks, lanes))
    }

    #[inline]
    pub fn add_abis(&mut self, abis: impl IntoIterator<Item = Abi>) -> List<Abi> {
        List::new(&mut self.abis, abis)
    }

    /// Inserts an instruction. It takes over `defs` from whatever defined them before.
    #[inline]
    pub fn insert(
        &mut self,
        at: Cursor,
        location: Option<LocationId>,
        opcode: Opcode,
        defs: &[Reg],
        uses: &[Reg],
        imm: Imm,
    ) -> Inst {
        self.insert_inline(at, location, opcode, defs, uses, imm)
    }

    /// The same with no call, for the few hot callers that have a fixed number of operands.
    #[inline(always)]
    pub fn insert_inline(
        &mut self,
        at: Cursor,
        location: Option<LocationId>,
        opcode: Opcode,
        defs: &[Reg],
        uses: &[Reg],
        imm: Imm,
    ) -> Inst {
        let inst = Inst::new(self.insts.len());
        for &reg in defs {
            self.regs[reg].define(inst, opcode);
        }
        for &reg in uses {
            self.regs[reg].uses += 1;
        }
        let data = InstData {
            opcode,
            imm,
            unlikely: None,
            location,
            operands: Operands::new(&mut self.operands, defs, uses),
            block: None,
            prev: None,
            next: None,
        };
        self.push_inst(data, at)
    }

    /// Removes `inst` from its block. Its opcode and operands can still be read.
    pub fn erase(&mut self, inst: Inst) {
        self.unlink(inst);
        let data = &self.insts[inst];
        for &reg in data.operands.defs(&self.operands) {
            if self.regs[reg].def == Some(inst) {
                self.regs[reg].undefine();
                if self.debug.has_values() {
                    self.debug.values.note_erased(reg, inst);
                }
            }
        }
        for &reg in data.operands.uses(&self.operands) {
            self.regs[reg].uses -= 1;
        }
    }

    /// Erases `inst` unless it is gone already, and then all that only it kept alive. An
    /// instruction for which `may_erase` is false stays, with its operands.
    #[inline]
    pub fn erase_recursively(&mut self, inst: Inst, may_erase: impl Fn(&InstData) -> bool) {
        let mut pending = SmallVec::<[Inst; 8]>::new();
        let mut next = Some(inst);
        while let Some(inst) = next {
            if self.block_of(inst).is_some() {
                self.erase(inst);
                for &reg in self.uses(inst) {
                    if self.use_count(reg) == 0
                        && let Some(def) = self.def(reg)
                        && self.is_dead(def)
                        && may_erase(&self[def])
                    {
                        pending.push(def);
                    }
                }
            }
            next = pending.pop();
        }
    }

    #[inline]
    pub fn set_use(&mut self, inst: Inst, index: usize, reg: Reg) {
        let (_, uses) = self.insts[inst].operands.split_mut(&mut self.operands);
        let old = std::mem::replace(&mut uses[index], reg);
        self.regs[old].uses -= 1;
        self.regs[reg].uses += 1;
    }

    /// Gives `inst` other uses, of any number.
    pub fn set_uses(&mut self, inst: Inst, uses: &[Reg]) {
        let data = &mut self.insts[inst];
        for &reg in data.operands.uses(&self.operands) {
            self.regs[reg].uses -= 1;
        }
        for &reg in uses {
            self.regs[reg].uses += 1;
        }
        let (defs, old_uses) = data.operands.split_mut(&mut self.operands);
        if let Some(places) = old_uses.get_mut(..uses.len()) {
            places.copy_from_slice(uses);
            data.operands.truncate_uses(uses.len());
        } else {
            let defs: Regs = defs.iter().copied().collect();
            data.operands = Operands::new(&mut self.operands, &defs, uses);
        }
    }

    /// Makes the instruction that defines `from`, which nothing uses, define `to` instead.
    pub fn rename_def(&mut self, from: Reg, to: Reg) {
        let inst = self.def(from).expect("an instruction defines it");
        let (defs, _) = self.insts[inst].operands.split_mut(&mut self.operands);
        *defs.iter_mut().find(|def| **def == from).expect("it is among the definitions") = to;
        self.regs[from].undefine();
        self.regs[to].define(inst, self.insts[inst].opcode);
    }

    pub fn set_location(&mut self, inst: Inst, location: Option<LocationId>) {
        self.insts[inst].location = location;
    }

    pub fn mark_unlikely(&mut self, branch: Inst, successor: usize) {
        self.note_change(branch);
        self.insts[branch].unlikely = Some(successor as u8);
    }

    /// Exchanges the two blocks of a `G_BRCOND`.
    pub fn swap_successors(&mut self, branch: Inst) {
        self.blocks_of_mut(branch).swap(0, 1);
        self.insts[branch].unlikely = self[branch].unlikely.map(|index| 1 - index);
    }

    /// The new opcode has the form of the old one.
    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        debug_assert_eq!(self[inst].opcode.form(), opcode.form());
        self.note_change(inst);
        self.insts[inst].opcode = opcode;
        for &reg in self.insts[inst].operands.defs(&self.operands) {
            if self.regs[reg].def == Some(inst) {
                self.regs[reg].define(inst, opcode);
            }
        }
    }

    pub fn set_imm(&mut self, inst: Inst, imm: Imm) {
        self.note_change(inst);
        self.insts[inst].imm = imm;
    }

    /// A change to the last instruction of a block may change the control flow.
    #[inline]
    fn note_change(&mut self, inst: Inst) {
        if self[inst].next.is_none() {
            self.cfg_id.invalidate();
        }
    }

    /// The blocks that `inst` names. No two live instructions share a list.
    pub fn blocks_of_mut(&mut self, inst: Inst) -> &mut [Block] {
        self.note_change(inst);
        &mut self.block_lists[self.insts[inst].imm.blocks().range()]
    }

    /// Erases those of `copies` that are not erased yet, and makes their users read the sources.
    pub fn forward_copies(&mut self, copies: &[Inst]) {
        if copies.is_empty() {
            return;
        }
        self.replacements.extend((self.replacements.len()..self.regs.len()).map(Reg::new));
        let mut has_users = false;
        for &copy in copies {
            if self.block_of(copy).is_none() {
                continue;
            }
            let [to, from] = self.regs(copy);
            let source = self.replacement(from);
            self.unlink(copy);
            self.regs[to].undefine();
            if self.debug.has_values() {
                self.debug.values.note_erased(to, copy);
            }
            self.regs[source].uses -= 1;
            // Copies can form a cycle only in unreachable code.
            if source != to {
                let uses = std::mem::take(&mut self.regs[to].uses);
                self.regs[source].uses += uses;
                self.replacements[to] = source;
                has_users |= uses > 0;
            }
        }
        if !has_users {
            return;
        }
        // With no chains left, the sweep needs no branch.
        for &copy in copies {
            let to = self.defs(copy)[0];
            self.replacements[to] = self.replacement(to);
        }
        let replacements = &self.replacements;
        let replace = |operand: &mut Reg| *operand = replacements[*operand];
        for regs in self.insts.iter_mut().filter_map(|data| data.operands.inline_mut()) {
            regs.iter_mut().for_each(replace);
        }
        self.operands.iter_mut().for_each(replace);
    }

    /// The end of the chain of replacements from `reg`. The walk halves the chain as it goes.
    #[inline]
    fn replacement(&mut self, mut reg: Reg) -> Reg {
        while self.replacements[reg] != reg {
            let further = self.replacements[self.replacements[reg]];
            self.replacements[reg] = further;
            reg = further;
        }
        reg
    }
}
