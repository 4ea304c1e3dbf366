//! Finds the [roots](legato_mir::roots) that are live at each call, for its stack map.

use legato_mir::cfg::Analyses;
use legato_mir::roots::{Liveness, has_roots};
use legato_mir::{Align, Builder, Cursor, Function, Inst, List, Mem, Slot, Type, libcall};

use super::{Selection, Selector};
use crate::Target;
use crate::machine::{MachineFunction, Site};

/// A larger root is cleared by `memset`.
const MAX_CLEARED_BY_STORES: u32 = 128;

impl Selection {
    /// Also clears the roots that a collector could see before anything is stored in them.
    pub fn find_safepoints<T: Target>(
        &mut self,
        func: &mut Function,
        analyses: &mut Analyses,
        machine: &mut MachineFunction<T>,
    ) {
        self.safepoints.clear();
        if !has_roots(func) {
            return;
        }
        let liveness = Liveness::compute(func, analyses.cfg(func));
        let mut live = vec![Vec::new(); liveness.safepoints.len()];
        for (root, safepoints) in liveness.ranges {
            for roots in &mut live[safepoints] {
                roots.push(root);
            }
        }
        for (call, roots) in liveness.safepoints.into_iter().zip(live) {
            if !roots.is_empty() {
                self.safepoints.push((call, List::new(&mut machine.roots, roots)));
            }
        }
        self.safepoints.sort_unstable_by_key(|&(call, _)| call);
        // Stack maps count from the frame pointer.
        machine.frame.has_pointer |= !self.safepoints.is_empty();
        let start = func.start_of(func.entry());
        for root in liveness.live_at_entry {
            clear(func, start, root);
        }
    }
}

/// Fills `root` with nulls, in instructions that are legal on every target.
fn clear(func: &mut Function, cursor: Cursor, root: Slot) {
    let size = func.slots[root].size;
    let mut builder = Builder::new(func, cursor);
    builder.location = None;
    let start = builder.frame_index(root);
    let zero = builder.constant(Type::I64, 0);
    if size > MAX_CLEARED_BY_STORES {
        let length = builder.constant(Type::I64, size.into());
        builder.libcall(libcall("memset"), &[], &[start, zero, length]);
        return;
    }
    let word = Mem::new(Type::I64, Align::natural(Type::I64));
    for offset in (0..size).step_by(word.ty.bytes() as usize) {
        let address = builder.offset(start, offset.into());
        builder.store(zero, address, word);
    }
}

impl<T: Target> Selector<'_, T> {
    /// Gives the op that was emitted last the stack map of `call`, if that has one.
    #[inline]
    pub(super) fn note_safepoint(&mut self, call: Inst) {
        let safepoints = &self.state.safepoints;
        if let Ok(index) = safepoints.binary_search_by_key(&call, |&(call, _)| call) {
            let op = *self.machine.code.last().expect("the call has been emitted");
            self.machine.sites.push((op, Site::Safepoint(safepoints[index].1)));
        }
    }
}
