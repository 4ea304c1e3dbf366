//! Register allocation, in time that grows with the function's size alone.
//!
//! 1. [`order`] lines the blocks up and guesses how often each runs.
//! 2. [`lives`] finds where each value is live and used.
//! 3. [`walk`] goes through the ops once and hands out registers, as [`choose`] advises. [`fixed`]
//!    deals with calls, and [`joins`] with the starts of blocks.
//! 4. [`edges`] adds the moves between blocks.
//! 5. [`slots`] moves stores to their cheapest place, and lays out the spill slots.
//!
//! Optimizing adds exact lives, and [`prune`].

mod check;
mod choose;
mod edges;
mod fixed;
mod joins;
mod lives;
mod order;
mod prune;
mod shuffle;
mod slots;
#[cfg(test)]
mod tests;
mod walk;

pub(crate) use check::check;

use crate::machine::MachineFunction;
use crate::{Bank, Register, RegisterSet, Settings, Target};

/// Where a value is when it is in no register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    None,
    /// This far into the spill slots.
    Slot(u32),
    /// The op that makes a constant anew.
    Definition(u32),
}

/// A move before an op. At least one side is physical, and a virtual one stands for its [`Home`].
#[derive(Clone, Copy)]
pub(crate) struct Edit {
    pub op: u32,
    pub to: Register,
    pub from: Register,
    /// A store that one at the definition can replace.
    is_eviction: bool,
    /// A store at the definition, which goes before other edits.
    is_first: bool,
}

impl Edit {
    #[inline]
    fn new(op: usize, to: Register, from: Register) -> Edit {
        Edit { op: op as u32, to, from, is_eviction: false, is_first: false }
    }
}

#[derive(Default)]
pub(crate) struct Allocation {
    /// For each operand, its physical register. It keeps its virtual one if it is read from its
    /// home, or if it is a constant that is made only later.
    pub places: Vec<Register>,
    /// In the order of the code.
    pub edits: Vec<Edit>,
    /// The registers that the function itself may write; its callees look after theirs.
    pub written: RegisterSet,
    pub spill_bytes: u32,
    homes: Vec<Home>,
}

impl Allocation {
    #[inline]
    pub fn home(&self, value: Register) -> Home {
        self.homes[value.index()]
    }

    /// Whether `op` makes a constant that is made elsewhere instead.
    #[inline]
    pub fn omits<T: Target>(&self, machine: &MachineFunction<T>, op: usize) -> bool {
        let effect = &machine.effects[op];
        effect.is_constant && self.places[effect.operands.range().start].is_virtual()
    }

    fn reset<T: Target>(&mut self, machine: &MachineFunction<T>) {
        self.places.resize(machine.operands.len(), T::REGISTERS.stack_pointer);
        self.edits.clear();
        self.homes.clear();
        let spare = Bank::ALL.len() * shuffle::SPARE_HOMES;
        self.homes.resize(machine.registers.len() + spare, Home::None);
        (self.written, self.spill_bytes) = (RegisterSet::EMPTY, 0);
    }
}

#[derive(Default)]
pub(crate) struct Allocator {
    pub allocation: Allocation,
    order: order::Order,
    lives: lives::Lives,
    trail: walk::Trail,
    slots: slots::Slots,
    pruner: prune::Pruner,
}

impl Allocator {
    pub fn run<T: Target>(
        &mut self,
        machine: &MachineFunction<T>,
        usable: RegisterSet,
        settings: Settings,
    ) {
        let Allocator { allocation: out, order, lives, trail, slots, pruner } = self;
        out.reset(machine);
        order.compute(machine);
        lives.compute(machine, order, settings.optimize);
        trail.shuffle.reset(machine.registers.len(), T::REGISTERS.volatile);
        let mut walk = walk::Walk {
            machine,
            order,
            lives,
            trail,
            out,
            usable,
            occupied: RegisterSet::EMPTY,
            dirty: RegisterSet::EMPTY,
            claimed: RegisterSet::EMPTY,
            holders: [T::REGISTERS.stack_pointer; _],
            stop: order.stops[0],
            position: 0,
            op: 0,
        };
        walk.run();
        slots.form_webs(machine, order, lives, walk.trail);
        walk.connect(slots);
        slots::place_stores(order, lives, trail, out);
        if settings.optimize {
            pruner.run(machine, order, out);
        }
        slots.lay_out(!machine.returns_twice, lives, trail, out);
    }
}
