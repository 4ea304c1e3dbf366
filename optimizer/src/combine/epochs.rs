//! Tells which loads see the same memory.
//!
//! Each block and each side effect starts a new *epoch*, and a load belongs to the epoch in which it
//! stands. There is no alias analysis.

use std::num::NonZeroU32;

use legato_mir::{Function, Id, IdVec, Inst, Opcode, Reg};

/// How far a new load may stand before the walk's place, for its epoch to be found.
const HORIZON: usize = 32;

#[derive(Default)]
pub(crate) struct Epochs {
    of_loads: IdVec<Inst, Option<NonZeroU32>>,
    current: u32,
    /// The plain store that began the current epoch, if one did.
    store: Option<Inst>,
}

impl Epochs {
    pub fn reset(&mut self, func: &Function) {
        self.of_loads.reset(func.inst_count(), None);
        self.current = 0;
    }

    #[inline]
    pub fn begin(&mut self, store: Option<Inst>) {
        self.current += 1;
        self.store = store;
    }

    /// `None` for what is no load, and for a load whose epoch is not known.
    #[inline]
    pub fn of(&self, load: Inst) -> Option<NonZeroU32> {
        self.of_loads.get(load.index()).copied().flatten()
    }

    /// Notes a load that the walk has come to.
    #[inline]
    pub fn visit_load(&mut self, load: Inst) {
        self.of_loads.grow(load.index() + 1, None);
        self.of_loads[load] = NonZeroU32::new(self.current);
    }

    /// Notes a load that a rule has put somewhere before `here`, where the walk is.
    pub fn add_earlier_load(&mut self, func: &Function, load: Inst, here: Inst) {
        let mut same_memory = std::iter::successors(Some(load), |&inst| func.next_inst(inst))
            .take(HORIZON)
            .take_while(|&inst| !func.has_side_effects(inst));
        if same_memory.any(|inst| inst == here) {
            self.visit_load(load);
        }
    }

    /// What the `G_LOAD` at the walk's place reads, if that has just been stored.
    #[inline]
    pub fn stored_value(&self, func: &Function, load: Inst) -> Option<Reg> {
        debug_assert_eq!(func[load].opcode, Opcode::Load);
        let store = self.store?;
        let [value, store_address] = func.regs(store);
        let [result, load_address] = func.regs(load);
        let whole = [func.ty(result); 2];
        let is_same = store_address == load_address
            && func.types(store) == whole
            && func.types(load) == whole;
        is_same.then_some(value)
    }
}
