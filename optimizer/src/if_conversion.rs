//! If-conversion: turns a branch around a few cheap instructions into selects.
//!
//! The arms of the branch meet again at once, and one of them may be empty. Their instructions then run
//! whichever way the condition goes, so they must be free of effects and traps. The exception is a
//! store to one place at the end of both arms, which becomes one store of a select.

use legato_mir::cfg::Cfg;
use legato_mir::debug::relocate;
use legato_mir::{Block, Builder, Function, Inst, Mem, Opcode, Reg, Type};

use crate::Context;
use crate::clean_cfg::clean_cfg;
use crate::edges::{branch_targets, has_small_phis, phi_value};

/// For the instructions of both arms, and the selects.
const MAX_COST: u32 = 6;
/// A converted branch can make a small arm of the branch around it.
const MAX_ROUNDS: usize = 3;

pub fn convert_ifs(func: &mut Function, cx: &mut Context) {
    for _ in 0..MAX_ROUNDS {
        let cfg = cx.analyses.cfg(func);
        let mut has_converted = false;
        for &block in cfg.reverse_postorder().iter().rev() {
            let Some(diamond) = Diamond::find(func, cfg, block) else { continue };
            if diamond.cost(func).is_some_and(|cost| cost <= MAX_COST) {
                let first_made = func.inst_count();
                diamond.convert(func);
                cx.steps.replaced(func, diamond.branch, "if-conversion", first_made);
                func.erase(diamond.branch);
                has_converted = true;
            }
        }
        if !has_converted {
            return;
        }
        clean_cfg(func, cx);
    }
}

struct Diamond {
    head: Block,
    branch: Inst,
    /// The predecessors of `join` for a true and a false condition. That of an empty arm is `head`.
    arms: [Block; 2],
    join: Block,
    stores: Option<[Inst; 2]>,
}

impl Diamond {
    fn find(func: &Function, cfg: &Cfg, head: Block) -> Option<Diamond> {
        let branch = func.terminator_if(head, Opcode::BrCond)?;
        let through_arm = |target: Block| {
            let is_arm = cfg.predecessors(target).len() == 1 && func.phis(target).next().is_none();
            let jump = func.terminator_if(target, Opcode::Br).filter(|_| is_arm);
            jump.map(|jump| func.blocks_of(jump)[0])
        };
        let [yes, no] = branch_targets(func, branch);
        let (arms, join) = match (through_arm(yes), through_arm(no)) {
            _ if yes == no => return None,
            (Some(join), _) if join == no => ([yes, head], no),
            (_, Some(join)) if join == yes => ([head, no], yes),
            (Some(join), Some(other)) if join == other => ([yes, no], join),
            _ => return None,
        };
        let stores = common_store(func, head, arms);
        // A branch that is known to go one way is predicted, and so costs less than waiting for it.
        let is_worth_it = func[branch].unlikely.is_none() && has_small_phis(func, join);
        is_worth_it.then_some(Diamond { head, branch, arms, join, stores })
    }

    fn speculated(&self, func: &Function) -> impl Iterator<Item = Inst> {
        let arms = self.arms.into_iter().filter(|&arm| arm != self.head);
        arms.flat_map(|arm| func.insts(arm)).filter(|&inst| {
            func[inst].opcode != Opcode::Br && !self.stores.is_some_and(|it| it.contains(&inst))
        })
    }

    /// `None` if it cannot be converted, or costs too much.
    fn cost(&self, func: &Function) -> Option<u32> {
        let mut total = 0;
        for inst in self.speculated(func) {
            total += speculation_cost(func, inst).filter(|_| total <= MAX_COST)?;
        }
        let of_phis =
            func.phis(self.join).map(|phi| self.arms.map(|arm| phi_value(func, phi, arm)));
        let stored = self.stores.map(|stores| stores.map(|store| func.uses(store)[0]));
        let tests_floats = func.def_if(func.uses(self.branch)[0], Opcode::Fcmp).is_some();
        for [yes, no] in of_phis.chain(stored) {
            // Some machines have to branch after all to choose a float by a test of integers.
            if yes != no && func.ty(yes).is_float() && !tests_floats {
                return None;
            }
            if yes != no {
                total += select_cost(func.ty(yes))?;
            }
        }
        Some(total)
    }

    /// Leaves the old branch in place, behind the new jump.
    fn convert(&self, func: &mut Function) {
        let end = func.end_of(self.head);
        for inst in self.speculated(func).collect::<Vec<_>>() {
            func.move_inst(inst, end);
            relocate(func, inst, self.branch);
        }
        if let Some(stores @ [first, second]) = self.stores {
            let value = self.select(func, stores.map(|store| func.uses(store)[0]));
            let [mem, other] = stores.map(|store| func[store].imm.mem());
            let tag = mem.tag.filter(|_| mem.tag == other.tag);
            let address = func.uses(first)[1];
            let mem = Mem { tag, align: mem.align.min(other.align), ..mem };
            Builder::before(func, self.branch).store(value, address, mem);
            func.erase(first);
            func.erase(second);
        }
        func.edit_phis(self.join, |func, phi| {
            let value = self.select(func, self.arms.map(|arm| phi_value(func, phi, arm)));
            let mut entries: Vec<_> =
                func.phi_entries(phi).filter(|it| it.0 != self.head).collect();
            entries.push((self.head, value));
            func.set_phi_entries(phi, &entries);
        });
        Builder::before(func, self.branch).br(self.join);
    }

    fn select(&self, func: &mut Function, [yes, no]: [Reg; 2]) -> Reg {
        let condition = func.uses(self.branch)[0];
        if yes == no { yes } else { Builder::before(func, self.branch).select(condition, yes, no) }
    }
}

/// The last instructions of both arms, if they store alike to one address.
fn common_store(func: &Function, head: Block, arms: [Block; 2]) -> Option<[Inst; 2]> {
    let last_store = |arm: Block| {
        let last = func.prev_inst(func.last_inst(arm).filter(|_| arm != head)?)?;
        (func[last].opcode == Opcode::Store && func[last].imm.mem().is_plain()).then_some(last)
    };
    let first = last_store(arms[0])?;
    let second = last_store(arms[1])?;
    let are_alike =
        func.uses(first)[1] == func.uses(second)[1] && func.types(first) == func.types(second);
    are_alike.then_some([first, second])
}

fn speculation_cost(func: &Function, inst: Inst) -> Option<u32> {
    use Opcode::*;
    if func[inst].opcode.is_rematerializable() {
        return Some(0);
    }
    let &[result] = func.defs(inst) else { return None };
    let is_in_register = |&reg: &Reg| select_cost(func.ty(reg)).is_some();
    if !is_in_register(&result) || !func.uses(inst).iter().all(is_in_register) {
        return None;
    }
    match func[inst].opcode {
        ImplicitDef | Copy | Trunc | Anyext | PtrToInt | IntToPtr => Some(0),
        Add | Sub | And | Or | Xor | Shl | Lshr | Ashr | PtrAdd | Icmp | Zext | Sext
        | SextInreg => Some(1),
        Select | Smin | Smax | Umin | Umax | Abs | Rotl | Rotr | Fneg | Fabs | Fcmp | Mul => {
            Some(2)
        }
        Fadd | Fsub | Fmul => Some(3),
        _ => None,
    }
}

fn select_cost(ty: Type) -> Option<u32> {
    match ty {
        Type::F32 | Type::F64 => Some(2),
        _ if !ty.is_vector() && !ty.is_float() && ty.bits() <= Type::P0.bits() => Some(1),
        _ => None,
    }
}
