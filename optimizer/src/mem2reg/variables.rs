//! Tells debuggers what the promoted slots would have held.

use legato_mir::cfg::Cfg;
use legato_mir::debug::{Anchor, Area, Change, Content, Piece, change_memory};
use legato_mir::{Function, Inst, Opcode, Reg, Slot};

use super::cells::Access;
use super::plan::Plan;

/// Past so many pairs of a call and a former root, the references in those roots are not shown.
const MAX_SAFEPOINT_CHANGES: usize = 1 << 16;

#[derive(Default)]
pub(super) struct SlotContents {
    changes: Vec<Change<Area>>,
    /// The slots that were roots when the pass began, in order.
    pub roots: Vec<Slot>,
}

impl SlotContents {
    /// Notes the stores and the phis of one slot. `values` has what each of the plan's definitions is.
    pub fn add(
        &mut self,
        func: &mut Function,
        accesses: &[Access],
        plan: &Plan,
        values: &[Option<Reg>],
    ) {
        let object = Area::Slot(accesses[0].slot);
        let phis = plan.phis.iter().map(|phi| (Anchor::start(phi.block), phi.result));
        let stores = accesses.iter().zip(&plan.sources).filter(|(access, _)| access.is_store);
        let stores =
            stores.map(|(store, &source)| (Anchor::after_erased(store.block, store.inst), source));
        for (at, source) in phis.chain(stores) {
            let reg = values[source as usize].expect("stores and needed phis have values");
            let offset = plan.definitions[source as usize].offset;
            let register = func.debug.values.register(reg);
            let (value, size) = func.debug.values.padded(register, func.ty(reg));
            // Another cell may lie in the padding.
            let next = accesses.get(accesses.partition_point(|access| access.offset <= offset));
            let origin = offset as u32;
            let end = next.map_or(Piece::END, |next| next.offset as u32).min(origin + size);
            let content = Some(Content { value, origin, end });
            self.changes.push(Change { at, object, bytes: origin..end, content });
        }
    }

    pub fn apply(&mut self, func: &mut Function, cfg: &Cfg) {
        self.roots.retain(|&slot| !func.slots[slot].is_root);
        if !self.roots.is_empty() {
            self.forget_references(func);
        }
        change_memory(func, cfg, &self.changes);
        self.changes.clear();
    }

    /// A collector may move objects during any call, and updates no reference outside a root.
    fn forget_references(&mut self, func: &Function) {
        let is_call = |&inst: &Inst| matches!(func[inst].opcode, Opcode::Call | Opcode::Invoke);
        let calls: Vec<Inst> =
            func.layout().flat_map(|it| func.insts(it)).filter(is_call).collect();
        let mut promoted: Vec<Area> = self.changes.iter().map(|change| change.object).collect();
        promoted.dedup();
        promoted.retain(|area| self.roots.binary_search_by_key(area, |&it| Area::Slot(it)).is_ok());
        if calls.len() * promoted.len() > MAX_SAFEPOINT_CHANGES {
            self.changes.retain(|change| promoted.binary_search(&change.object).is_err());
            return;
        }
        for call in calls {
            let at = Anchor::before(func, call);
            self.changes
                .extend(promoted.iter().map(|&area| Change::unknown(at, area, 0..Piece::END)));
        }
    }
}
