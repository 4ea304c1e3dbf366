//! The allocator and its checker, on a target with five registers in each bank.

mod builder;
mod moves;
mod random;
mod tiny;

use std::panic::{AssertUnwindSafe, catch_unwind};

use legato_testing::{graph, seed};
use regalloc2 as ra;

use super::{Allocation, Edit, Home, check};
use crate::{Bank, CodeGenerator, Register, RegisterSet, Role};
use builder::Builder;
use tiny::{HALF_PRESERVED, PRESERVED, Tiny, VOLATILE};

const REGISTERS_PER_BANK: usize = 5;

fn one_block(optimize: bool) -> Builder {
    Builder::new(graph::with_edges(&[vec![]]), optimize)
}

/// The entry, a loop of one block, the block on its back edge, and the exit, in this order.
fn one_loop(optimize: bool) -> Builder {
    Builder::new(graph::with_edges(&[vec![1], vec![2, 3], vec![1], vec![]]), optimize)
}

fn define_many(builder: &mut Builder, count: usize) -> Vec<Register> {
    (0..count).map(|_| builder.define(Bank::Integer)).collect()
}

fn read_all(builder: &mut Builder, values: &[Register]) {
    for &value in values {
        builder.read(value);
    }
}

fn edits_in_loop(generator: &CodeGenerator<Tiny>) -> usize {
    let [body, latch] = [1, 2].map(|index| generator.machine.ops_of(ra::Block::new(index)));
    let is_inside = |edit: &&Edit| (body.start..latch.end).contains(&(edit.op as usize));
    generator.allocator.allocation.edits.iter().filter(is_inside).count()
}

#[test]
fn random_functions_keep_every_value() {
    const FUNCTIONS: u64 = 2000;
    let mut spilling = 0;
    for seed in seed() * FUNCTIONS..(seed() + 1) * FUNCTIONS {
        for optimize in [false, true] {
            let mut builder = random::function(seed, optimize);
            let allocate = AssertUnwindSafe(|| {
                let generator = builder.allocate();
                check_written(generator);
                generator.allocator.allocation.spill_bytes > 0
            });
            let spills = catch_unwind(allocate)
                .unwrap_or_else(|_| panic!("function {seed} fails with optimize = {optimize}"));
            spilling += u64::from(spills);
        }
    }
    assert!(spilling > FUNCTIONS, "only {spilling} allocations spill");
}

/// The prologue saves what `written` names, so that must hold each preserved register that is written.
fn check_written(generator: &CodeGenerator<Tiny>) {
    let Allocation { places, edits, written, .. } = &generator.allocator.allocation;
    assert_eq!(*written - VOLATILE - PRESERVED, RegisterSet::EMPTY);
    let operands = generator.machine.operands.iter().zip(places);
    let outputs = operands.filter(|(operand, _)| operand.constraint.is_output());
    for &place in outputs.map(|(_, place)| place).chain(edits.iter().map(|edit| &edit.to)) {
        let is_allowed = place.is_virtual() || (VOLATILE | *written).contains(place);
        assert!(is_allowed, "{place:?} is written and not saved");
    }
}

#[test]
fn only_what_does_not_fit_is_spilled() {
    for optimize in [false, true] {
        for excess in 0..4 {
            let mut builder = one_block(optimize);
            let values = define_many(&mut builder, REGISTERS_PER_BANK + excess);
            read_all(&mut builder, &values);
            let allocation = &builder.allocate().allocator.allocation;
            // One store and one load for each.
            assert_eq!(allocation.edits.len(), 2 * excess);
            assert_eq!(allocation.spill_bytes as usize, 8 * excess);
        }
    }
}

#[test]
fn values_that_are_never_live_together_share_a_spill_slot() {
    let mut builder = one_block(true);
    for _ in 0..10 {
        let values = define_many(&mut builder, REGISTERS_PER_BANK + 1);
        read_all(&mut builder, &values);
    }
    assert_eq!(builder.allocate().allocator.allocation.spill_bytes, 8);
}

#[test]
fn a_constant_is_rematerialized_and_not_spilled() {
    for optimize in [false, true] {
        let mut builder = one_block(optimize);
        let constant = builder.constant(Bank::Integer);
        builder.read(constant);
        let values = define_many(&mut builder, REGISTERS_PER_BANK);
        read_all(&mut builder, &values);
        builder.read(constant);
        let allocation = &builder.allocate().allocator.allocation;
        assert!(matches!(allocation.home(constant), Home::Definition(_)));
        assert_eq!(allocation.edits.len(), 1);
        assert_eq!(allocation.spill_bytes, 0);
    }
}

#[test]
fn a_value_crosses_a_call_in_a_preserved_register() {
    for optimize in [false, true] {
        let mut builder = one_block(optimize);
        let value = builder.define(Bank::Integer);
        builder.call(&[]);
        builder.read(value);
        let allocation = &builder.allocate().allocator.allocation;
        assert!(PRESERVED.contains(allocation.places[0]));
        assert!(allocation.edits.is_empty());
    }
}

#[test]
fn only_a_narrow_value_crosses_a_call_in_a_half_preserved_register() {
    for (is_wide, spill_bytes) in [(false, 0), (true, 16)] {
        let mut builder = one_block(true);
        let values = [builder.define(Bank::Vector), builder.define(Bank::Vector)];
        if is_wide {
            builder.widen(values[0]);
            builder.widen(values[1]);
        }
        builder.call(&[]);
        read_all(&mut builder, &values);
        assert_eq!(builder.allocate().allocator.allocation.spill_bytes, spill_bytes);
    }
}

#[test]
fn a_counter_goes_round_its_loop_without_moves() {
    for optimize in [false, true] {
        let mut builder = one_loop(optimize);
        let start = builder.define(Bank::Integer);
        builder.end_block(&[start]);
        let counter = builder.register(Bank::Integer);
        let next = builder.register(Bank::Integer);
        builder.set_phis(builder.current_block(), &[counter]);
        builder.inst(&[(counter, Some(Role::Read)), (next, Some(Role::Overwrite))]);
        builder.end_block(&[next]);
        builder.end_block(&[next]);
        assert!(builder.allocate().allocator.allocation.edits.is_empty());
    }
}

#[test]
fn what_a_loop_does_not_use_is_spilled_outside_it() {
    for optimize in [false, true] {
        let mut builder = one_loop(optimize);
        let idle = define_many(&mut builder, REGISTERS_PER_BANK);
        builder.end_block(&[]);
        let busy = define_many(&mut builder, 3);
        read_all(&mut builder, &busy);
        builder.end_block(&[]);
        builder.end_block(&[]);
        read_all(&mut builder, &idle);
        let generator = builder.allocate();
        assert!(generator.allocator.allocation.spill_bytes > 0);
        assert_eq!(edits_in_loop(generator), 0);
    }
}

/// Whether the checker rejects the allocation of `builder`'s function once `damage` has changed it.
fn is_rejected(mut builder: Builder, damage: impl FnOnce(&mut Allocation)) -> bool {
    let CodeGenerator { machine, allocator, .. } = builder.allocate();
    damage(&mut allocator.allocation);
    catch_unwind(AssertUnwindSafe(|| check(machine, &allocator.allocation))).is_err()
}

#[test]
fn the_checker_rejects_a_missing_store_or_load() {
    for index in 0..2 {
        let mut builder = one_block(true);
        let values = define_many(&mut builder, REGISTERS_PER_BANK + 1);
        read_all(&mut builder, &values);
        assert!(is_rejected(builder, |allocation| _ = allocation.edits.remove(index)));
    }
}

#[test]
fn the_checker_rejects_a_value_that_a_call_destroys() {
    let rejects = |register: Register, is_wide: bool| {
        let mut builder = one_block(true);
        let value = builder.define(Bank::Vector);
        if is_wide {
            builder.widen(value);
        }
        // The checker must not rely on selection to have widened the call's clobbers.
        builder.set_call_clobbers(VOLATILE);
        builder.call(&[]);
        builder.read(value);
        is_rejected(builder, |allocation| {
            allocation.places.fill(register);
            allocation.written = register.into();
        })
    };
    assert!(rejects(Register::physical(Bank::Vector, 0), false));
    assert!(rejects(HALF_PRESERVED, true));
    assert!(!rejects(HALF_PRESERVED, false));
}

#[test]
fn the_checker_says_when_it_cannot_number_the_slots() {
    let mut builder = one_block(false);
    builder.constant(Bank::Integer);
    let CodeGenerator { machine, allocator, .. } = builder.allocate();
    assert!(check(machine, &allocator.allocation));
    allocator.allocation.spill_bytes = ra::SpillSlot::MAX as u32;
    assert!(!check(machine, &allocator.allocation));
}
