//! Sinking: moves an instruction to the one block that uses it, if that runs no more often and no
//! more values must then be kept. A comparison is copied to each block that tests it.
//!
//! The walk goes backward, so all users of a result have been seen, in their final places, when its
//! definition has its turn.
//!
//! At `-O2` a load moves too, to a block that runs less often, if no side effect and no join lies on
//! the way. A struct that is passed by value is read as a whole, though most paths need little of it.

use legato_mir::cfg::{Analyses, Profile};
use legato_mir::debug::postpone;
use legato_mir::{Block, Builder, Cursor, Function, IdVec, Imm, Inst, Opcode, Reg};

use crate::accesses::is_access;

/// Frequencies within this factor differ only by rounding.
const SAME_FREQUENCY: f32 = 1.01;

/// The states of memory at the start and at the end of a block. Each is named after the block in which
/// it came about, and whether a side effect made it.
#[derive(Clone, Copy)]
struct Epochs {
    start: (Block, bool),
    end: (Block, bool),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    /// All are in this block, and this is the first.
    In(Block, Inst),
    Scattered,
}

#[derive(Default)]
pub struct Sink {
    users: IdVec<Reg, Users>,
    /// Empty unless loads are to move.
    epochs: IdVec<Block, Epochs>,
}

/// The one result of an instruction that is pure, and whose place matters.
#[inline]
pub(crate) fn movable_result(func: &Function, inst: Inst) -> Option<Reg> {
    let opcode = func[inst].opcode;
    let &[result] = func.defs(inst) else { return None };
    let stays = opcode.has_side_effects()
        || opcode.is_load()
        || opcode == Opcode::Phi
        || opcode.is_rematerializable();
    if stays { None } else { Some(result) }
}

impl Sink {
    pub fn run(&mut self, func: &mut Function, analyses: &mut Analyses) {
        self.epochs.clear();
        self.walk(func, analyses.profile(func));
    }

    pub fn run_with_loads(&mut self, func: &mut Function, analyses: &mut Analyses) {
        let profile = analyses.profile(func);
        let first = (func.entry(), false);
        self.epochs.reset(func.block_count(), Epochs { start: first, end: first });
        for &block in profile.cfg.reverse_postorder() {
            let start = match profile.cfg.predecessors(block) {
                &[source] => self.epochs[source].end,
                _ => (block, false),
            };
            let has_effect = func.insts(block).any(|inst| changes_memory(func, inst));
            self.epochs[block] =
                Epochs { start, end: if has_effect { (block, true) } else { start } };
        }
        self.walk(func, profile);
    }

    fn walk(&mut self, func: &mut Function, profile: &Profile) {
        let order = profile.cfg.reverse_postorder();
        self.users.reset(func.reg_count(), Users::None);
        // A phi reads each value at the end of the block that it comes from.
        for phi in order.iter().flat_map(|&block| func.phis(block)) {
            for (source, value) in func.phi_entries(phi) {
                let end = func.last_inst(source).expect("a block has a terminator");
                self.note_user(value, source, end);
            }
        }
        for &block in order.iter().rev() {
            let mut previous = func.last_inst(block);
            let mut moves_loads = !self.epochs.is_empty();
            while let Some(inst) = previous.filter(|&inst| func[inst].opcode != Opcode::Phi) {
                self.copy_comparison(func, block, inst);
                previous = func.prev_inst(inst);
                moves_loads = moves_loads && !changes_memory(func, inst);
                let place = if moves_loads && func[inst].opcode.is_load() {
                    self.better_place_for_load(func, profile, block, inst)
                } else {
                    self.better_place(func, profile, block, inst)
                };
                self.sink(func, block, inst, place);
            }
        }
    }

    #[inline]
    fn sink(
        &mut self,
        func: &mut Function,
        block: Block,
        inst: Inst,
        place: Option<(Block, Inst)>,
    ) {
        let Some((target, user)) = place else {
            for &reg in func.uses(inst) {
                self.note_user(reg, block, inst);
            }
            return;
        };
        func.move_inst(inst, Cursor::Before(user));
        postpone(func, inst, user);
        for &reg in func.uses(inst) {
            // It is not known whether `inst` now comes before or after another user.
            self.users[reg] = match self.users[reg] {
                Users::None => Users::In(target, inst),
                _ => Users::Scattered,
            };
        }
    }

    /// `user` comes before the other users in `block` that were seen so far.
    #[inline]
    fn note_user(&mut self, reg: Reg, block: Block, user: Inst) {
        self.users[reg] = match self.users[reg] {
            Users::None => Users::In(block, user),
            Users::In(known, _) if known == block => Users::In(block, user),
            _ => Users::Scattered,
        };
    }

    /// Gives `user` a comparison of its own, if it tests one from another block.
    #[inline]
    fn copy_comparison(&mut self, func: &mut Function, block: Block, user: Inst) {
        if !matches!(func[user].opcode, Opcode::BrCond | Opcode::Select) {
            return;
        }
        let Some(test) = func.def_if(func.uses(user)[0], Opcode::Icmp) else { return };
        if func.block_of(test) == Some(block) {
            return;
        }
        let [flag, left, right] = func.regs(test);
        let predicate = func[test].imm;
        let ty = func.ty(flag);
        let copy = Builder::before(func, user).value(Opcode::Icmp, ty, &[left, right], predicate);
        func.set_use(user, 0, copy);
        self.users.grow(func.reg_count(), Users::None);
        if func.is_dead(test) {
            func.erase(test);
        }
    }

    /// The block to move `inst` to, and its first user there.
    #[inline]
    fn better_place(
        &self,
        func: &Function,
        profile: &Profile,
        block: Block,
        inst: Inst,
    ) -> Option<(Block, Inst)> {
        let Users::In(target, user) = self.users[movable_result(func, inst)?] else { return None };
        // A value that leaves a loop is as a rule computed for the loop too, so it stays there.
        if target == block
            || profile.loops.header(target) != profile.loops.header(block)
            || profile.frequency(target) > profile.frequency(block) * SAME_FREQUENCY
        {
            return None;
        }
        let is_next = profile.dominators.immediate(target) == Some(block)
            && profile.cfg.predecessors(target).len() == 1;
        let is_address =
            func[inst].opcode == Opcode::PtrAdd && matches!(func[user].imm, Imm::Mem(_));
        // The operands that would have to stay live on the way.
        let live = func.uses(inst).iter().filter(|&&reg| !func.is_rematerializable(reg)).count();
        (is_next || live == 0 || is_address && live == 1).then_some((target, user))
    }

    /// The same for a plain load that no side effect follows in its block.
    fn better_place_for_load(
        &self,
        func: &Function,
        profile: &Profile,
        block: Block,
        load: Inst,
    ) -> Option<(Block, Inst)> {
        let Users::In(target, user) = self.users[func.defs(load)[0]] else { return None };
        let Epochs { start, end } = self.epochs[target];
        if start != self.epochs[block].end
            || profile.frequency(target) * SAME_FREQUENCY > profile.frequency(block)
            || profile.loops.header(target) != profile.loops.header(block)
        {
            return None;
        }
        let first = func.insts(target).find(|&inst| func[inst].opcode != Opcode::Phi)?;
        Some((target, if start == end { user } else { first }))
    }
}

#[inline]
fn changes_memory(func: &Function, inst: Inst) -> bool {
    is_access(func, inst) && func.has_side_effects(inst)
}
