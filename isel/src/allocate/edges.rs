//! Makes each jump leave the registers and spill slots as the join that it leads to expects them.

use super::slots::Slots;
use super::walk::Walk;
use crate::{RegisterSet, Target};

impl<T: Target> Walk<'_, T> {
    pub(super) fn connect(&mut self, slots: &Slots) {
        let (machine, order) = (self.machine, self.order);
        for (rank, &stop) in order.stops.iter().enumerate() {
            if let [target] = *machine.successors(stop.block)
                && machine.is_join(target)
            {
                (self.stop, self.op) = (stop, machine.ops_of(stop.block).end - 1);
                self.restore(rank);
                self.connect_to(order.rank(target), slots);
            }
        }
    }

    fn connect_to(&mut self, target: usize, slots: &Slots) {
        let (lives, start) = (self.lives, self.order.stops[target].start);
        let (mut unsaved, mut wanted) = (self.occupied & self.dirty, RegisterSet::EMPTY);
        for index in self.trail.boundaries[target].entry.range() {
            let resident = self.trail.residents[index];
            wanted = wanted.with(resident.register);
            if lives[resident.value].hull.start == start {
                continue;
            }
            let source = self.register_of(resident.value);
            self.trail
                .shuffle
                .add(resident.register, source.unwrap_or(slots.owner(resident.value)));
            if let Some(source) = source.filter(|_| resident.is_dirty) {
                unsaved = unsaved.without(source);
            }
        }
        for register in unsaved.iter() {
            if lives.enters(self.holder(register), start) {
                self.store(self.holder(register), register);
            }
        }
        for (argument, phi) in self.machine.phi_moves(self.stop.block) {
            let source = self.register_of(argument);
            let place = match self.state(phi).birth {
                Some((register, _)) => register,
                None if lives.outlives(phi, start) => slots.owner(phi),
                None => continue,
            };
            if place != slots.owner(argument) {
                self.trail.shuffle.add(place, source.unwrap_or(slots.owner(argument)));
            } else if let Some(source) = source.filter(|&source| self.dirty.contains(source)) {
                self.store(argument, source);
            }
        }
        let spare = self.usable & (T::REGISTERS.volatile | self.out.written);
        self.trail.shuffle.emit(self.op, spare - self.occupied - wanted, self.out);
    }
}
