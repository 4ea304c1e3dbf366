//! Moves pure instructions to where they cost least: out of loops, and down to their users.

use legato_mir::cfg::Profile;
use legato_mir::{Block, Builder, Cursor, Function, IdVec, Inst, Opcode, Reg};

use crate::rewrite::is_placeless;

#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    /// All are in this block, and this is the first.
    In(Block, Inst),
    Scattered,
}

#[derive(Default)]
pub(crate) struct Mover {
    users: IdVec<Reg, Users>,
}

/// The one result of an instruction that may run anywhere its operands are at hand.
#[inline]
fn movable(func: &Function, inst: Inst) -> Option<Reg> {
    let opcode = func[inst].opcode;
    let &[result] = func.defs(inst) else { return None };
    (!opcode.has_side_effects()
        && !opcode.is_load()
        && opcode != Opcode::Phi
        && !is_placeless(opcode))
    .then_some(result)
}

fn is_variable(func: &Function, reg: Reg) -> bool {
    func.def(reg).is_none_or(|def| !is_placeless(func[def].opcode))
}

/// Moves what a loop does not change to the block before it.
pub(crate) fn hoist(func: &mut Function, profile: &Profile) {
    use Opcode::*;
    let Profile { dominators, loops, .. } = profile;
    for &block in profile.cfg.reverse_postorder() {
        let Some(before) = loops.header(block).and_then(|header| dominators.immediate(header))
        else {
            continue;
        };
        if profile.frequency(block) < 2.0 * profile.frequency(before) {
            continue;
        }
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            let home = |reg: Reg| func.def(reg).and_then(|def| func.block_of(def));
            let is_at_hand = |&reg: &Reg| {
                home(reg).is_none_or(|home| {
                    dominators.dominates(home, before) && func.def(reg) != func.last_inst(before)
                })
            };
            let stays = match func[inst].opcode {
                // These can trap, or fold into their users.
                Sdiv | Udiv | Srem | Urem | Icmp | Fcmp | PtrAdd => true,
                Shl => func.constant(func.uses(inst)[1]).is_some_and(|amount| amount <= 3),
                _ => {
                    movable(func, inst).is_none_or(|result| func.ty(result) == legato_mir::Type::I1)
                }
            };
            if !stays && func.uses(inst).iter().all(is_at_hand) {
                func.move_inst(inst, func.end_of(before));
            }
        }
    }
}

impl Mover {
    /// Moves an instruction to the one block that uses it, if that runs no more often and no more
    /// values must then be kept. A comparison is copied to each block that tests it.
    pub fn sink(&mut self, func: &mut Function, profile: &Profile) {
        self.users.reset(func.reg_count(), Users::None);
        let order = profile.cfg.reverse_postorder();
        for phi in order.iter().flat_map(|&block| func.phis(block)) {
            for (&source, &value) in func.blocks_of(phi).iter().zip(func.uses(phi)) {
                let end = func.last_inst(source).expect("a block has a terminator");
                self.note(value, source, end);
            }
        }
        for &block in order.iter().rev() {
            let mut previous = func.last_inst(block);
            while let Some(inst) = previous.filter(|&inst| func[inst].opcode != Opcode::Phi) {
                self.copy_comparison(func, block, inst);
                previous = func.prev_inst(inst);
                let home =
                    self.better_place(func, profile, block, inst).map_or(block, |(home, user)| {
                        func.move_inst(inst, Cursor::Before(user));
                        home
                    });
                func.uses(inst)
                    .iter()
                    .for_each(|&reg| self.note_before(reg, home, inst, home == block));
            }
        }
    }

    #[inline]
    fn note(&mut self, reg: Reg, block: Block, user: Inst) {
        self.users[reg] = match self.users[reg] {
            Users::None => Users::In(block, user),
            Users::In(known, _) if known == block => Users::In(block, user),
            _ => Users::Scattered,
        };
    }

    /// A user that has just been moved may come after others in its new block.
    #[inline]
    fn note_before(&mut self, reg: Reg, block: Block, user: Inst, is_first: bool) {
        if is_first || self.users[reg] == Users::None {
            self.note(reg, block, user)
        } else {
            self.users[reg] = Users::Scattered
        }
    }

    #[inline]
    fn copy_comparison(&mut self, func: &mut Function, block: Block, user: Inst) {
        if !matches!(func[user].opcode, Opcode::BrCond | Opcode::Select) {
            return;
        }
        let flag = func.uses(user)[0];
        if let Some(test) =
            func.def_if(flag, Opcode::Icmp).filter(|&test| func.block_of(test) != Some(block))
        {
            let ([_, left, right], imm, ty) = (func.regs(test), func[test].imm, func.ty(flag));
            let copy = Builder::before(func, user).value(Opcode::Icmp, ty, &[left, right], imm);
            func.set_use(user, 0, copy);
            self.users.grow(func.reg_count(), Users::None);
            if func.is_dead(test) {
                func.erase(test);
            }
        }
    }

    #[inline]
    fn better_place(
        &self,
        func: &Function,
        profile: &Profile,
        block: Block,
        inst: Inst,
    ) -> Option<(Block, Inst)> {
        let Users::In(home, user) = self.users[movable(func, inst)?] else { return None };
        if home == block
            || profile.loops.depth(home) > profile.loops.depth(block)
            || profile.frequency(home) > profile.frequency(block) * 1.01
        {
            return None;
        }
        let variables = func.uses(inst).iter().filter(|&&reg| is_variable(func, reg)).count();
        let is_address = func[inst].opcode == Opcode::PtrAdd
            && matches!(func[user].imm, legato_mir::Imm::Mem(_));
        let is_next = profile.dominators.immediate(home) == Some(block)
            && profile.cfg.predecessors(home).len() == 1;
        // A value that leaves a loop is as a rule computed for the loop too.
        let leaves_loop = profile.loops.header(home) != profile.loops.header(block);
        (!leaves_loop && (is_next || variables == 0 || is_address && variables == 1))
            .then_some((home, user))
    }
}
