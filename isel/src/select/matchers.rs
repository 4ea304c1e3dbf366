//! Questions about a value's definition, from which targets compose their patterns.

use std::iter::successors;

use legato_mir::{Inst, Opcode, Reg};

use super::Selector;
use crate::{Address, Bank, Base, Target};

/// How many instructions a matcher looks at, so that selection stays linear.
const HORIZON: usize = 16;
/// Offsets up to this size can be added to any in a frame without overflow.
const MAX_OFFSET: u64 = 1 << 28;

impl<'a, T: Target> Selector<'a, T> {
    /// The instructions of this block before the current one, from the nearest.
    #[inline]
    pub(super) fn earlier_insts(&self) -> impl Iterator<Item = Inst> + use<'a, T> {
        let func = self.func;
        successors(func.prev_inst(self.current), move |&inst| func.prev_inst(inst))
    }

    /// The definition of `reg`, if it has this opcode and folding it into its user saves work: it
    /// has no other user, and would not move to another block.
    #[inline]
    pub fn foldable(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        let def = self.func.def_if(reg, opcode)?;
        (self.func.use_count(reg) == 1 && self.func.block_of(def) == Some(self.block))
            .then_some(def)
    }

    /// The definition of `reg`, if it is in the block that is being selected.
    #[inline]
    pub fn local_def(&self, reg: Reg) -> Option<Inst> {
        self.func.def(reg).filter(|&def| self.func.block_of(def) == Some(self.block))
    }

    /// A guess whether no instruction after this one reads `reg`. One from another block may be
    /// read again by a loop.
    #[inline]
    pub fn dies_here(&self, reg: Reg) -> bool {
        let home =
            self.func.def(reg).map_or(Some(self.func.entry()), |def| self.func.block_of(def));
        !self.is_needed(reg) && home == Some(self.block)
    }

    /// The plain load of this opcode that defines `reg`, if it can move down to the instruction
    /// that is being selected. The folded access must touch the same bytes.
    pub fn foldable_load(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        self.foldable(reg, opcode).filter(|&load| self.can_move_down(load))
    }

    /// Whether `load` is a plain one of this block, with no side effect between it and here.
    pub fn can_move_down(&self, load: Inst) -> bool {
        let near = self.earlier_insts().take(HORIZON);
        near.take_while(|&inst| !self.func.has_side_effects(inst)).any(|inst| inst == load)
    }

    /// Takes over the instruction that comes directly before, if `flag` is its result and has one
    /// use. The caller then selects all of it. Repeated, this gathers a chain of carries.
    pub fn absorb_previous(&mut self, flag: Reg) -> Option<Inst> {
        let func = self.func;
        // A later instruction may have looked through that one use and asked for the register.
        let is_private = func.use_count(flag) == 1 && !self.is_needed(flag);
        self.absorb_previous_if(|previous| {
            is_private && func.def(flag) == Some(previous) && func[previous].opcode != Opcode::Phi
        })
    }

    /// Takes over the instruction that comes directly before, if it passes `test`.
    pub fn absorb_previous_if(&mut self, test: impl FnOnce(Inst) -> bool) -> Option<Inst> {
        let mut earlier = self.earlier_insts();
        let previous = earlier
            .find(|&inst| !matches!(*self.func.defs(inst), [only] if self.is_made_anew(only)))?;
        if !test(previous) {
            return None;
        }
        self.current = previous;
        Some(previous)
    }

    /// Takes over the last store before the instruction that is being selected, if it can move down
    /// to here and `accept` has an answer for it. The caller then selects that store.
    pub fn absorb_store<R>(&mut self, accept: impl FnOnce(&Self, Inst) -> Option<R>) -> Option<R> {
        let func = self.func;
        let earlier = self.earlier_insts();
        let is_barrier = |&inst: &Inst| func[inst].opcode.is_load() || func.has_side_effects(inst);
        let store = earlier.take(HORIZON).find(is_barrier)?;
        if func[store].opcode != Opcode::Store || !func[store].imm.mem().is_plain() {
            return None;
        }
        let answer = accept(self, store)?;
        self.absorbed_store = Some(store);
        Some(answer)
    }

    /// Splits `pointer` into another and the constants that are added to it.
    #[inline(always)]
    pub fn split_offset(&self, mut pointer: Reg) -> (Reg, i32) {
        let mut offset = 0i64;
        for _ in 0..HORIZON {
            let Some(add) = self.func.def_if(pointer, Opcode::PtrAdd) else { break };
            let [_, base, step] = self.func.regs(add);
            let sum = self.func.constant(step).and_then(|step| step.checked_add(offset));
            let Some(sum) = sum.filter(|sum| sum.unsigned_abs() <= MAX_OFFSET) else { break };
            pointer = base;
            offset = sum;
        }
        (pointer, offset as i32)
    }

    /// `pointer` as a stack slot, or else as a register.
    #[inline(always)]
    pub fn base(&mut self, pointer: Reg) -> Base {
        match self.func.def_if(pointer, Opcode::FrameIndex) {
            Some(index) => Base::Slot(self.func[index].imm.slot()),
            None => Base::Register(self.input(pointer)),
        }
    }

    /// `pointer` as a base and an offset.
    #[inline]
    pub fn address(&mut self, pointer: Reg) -> Address {
        let (base, offset) = self.split_offset(pointer);
        Address { base: self.base(base), offset }
    }

    /// Whether `reg` is a constant scalar, or a vector whose lanes are constant or arbitrary.
    #[inline]
    pub fn is_constant(&self, reg: Reg) -> bool {
        let func = self.func;
        let is_known = |&lane: &Reg| {
            matches!(
                func.def_opcode(lane),
                Some(Opcode::Constant | Opcode::Fconstant | Opcode::ImplicitDef)
            )
        };
        let has_known_lanes = |def| func.uses(def).iter().all(is_known);
        matches!(func.def_opcode(reg), Some(Opcode::Constant | Opcode::Fconstant))
            || func.def_if(reg, Opcode::BuildVector).is_some_and(has_known_lanes)
    }

    /// The bytes of `reg` and then zeros, if it [is constant](Selector::is_constant). `N` is at
    /// least the size of the target's registers.
    #[inline]
    pub fn constant_bytes<const N: usize>(&self, reg: Reg) -> Option<[u8; N]> {
        if !self.is_constant(reg) {
            return None;
        }
        let mut bytes = [0; N];
        self.write_constant(reg, &mut bytes);
        Some(bytes)
    }

    /// Writes a constant to the start of `bytes`, which are zero. `G_IMPLICIT_DEF` leaves them so.
    pub(super) fn write_constant(&self, reg: Reg, bytes: &mut [u8]) {
        let func = self.func;
        let ty = func.ty(reg);
        let def = func.def(reg).expect("a constant has a definition");
        match func[def].opcode {
            Opcode::BuildVector => {
                let places = bytes.chunks_mut(ty.element().bytes() as usize);
                for (&lane, place) in func.uses(def).iter().zip(places) {
                    self.write_constant(lane, place);
                }
            }
            Opcode::ImplicitDef => {}
            _ => {
                let words = bytes[..ty.bytes() as usize].chunks_mut(size_of::<u64>());
                for (index, place) in (0..).zip(words) {
                    let bits = (ty.bits() - u64::BITS * index).min(u64::BITS);
                    let word = func.constant_word(def, index) & u64::MAX >> (u64::BITS - bits);
                    place.copy_from_slice(&word.to_le_bytes()[..place.len()]);
                }
            }
        }
    }

    /// Whether `inst` is a cast whose result can share its source's register.
    #[inline]
    pub fn is_free_cast(&self, inst: Inst) -> bool {
        use Opcode::*;
        match self.func[inst].opcode {
            Freeze | PtrToInt | IntToPtr => true,
            Trunc | Anyext => !self.func.types(inst)[0].is_vector(),
            Reinterpret if T::BOXES_FLOATS => false,
            Bitcast | Reinterpret => {
                let [to, from] = self.func.types(inst);
                Bank::of(to) == Bank::of(from)
            }
            _ => false,
        }
    }
}
