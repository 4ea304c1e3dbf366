//! The allocator and its checker, on a machine with five registers in each bank.

mod builder;
mod random;

use std::panic::{AssertUnwindSafe, catch_unwind};

use legato_mir::Id;
use legato_mir::machine::{Bank, Register, RegisterSet};
use legato_regalloc::{Allocation, Block, CheckError, Clobbers, Home, OpKind, Role, check};
use legato_testing::seed;

use builder::{
    ALL, Builder, CALLEE_SAVED, CALLER_SAVED, REGISTERS_PER_BANK, TRUNCATED, USUAL_CALL, WORD,
    in_both_banks, vector,
};

fn one_block() -> Builder {
    Builder::new(&[vec![]])
}

/// The entry, a loop of one block, the block on its back edge, and the exit, in this order.
fn one_loop() -> Builder {
    Builder::new(&[vec![1], vec![2, 3], vec![1], vec![]])
}

fn edits_in_loop(builder: &Builder, allocation: &Allocation) -> usize {
    let ops = builder.func.ops_of(Block::new(1)).start..builder.func.ops_of(Block::new(2)).end;
    allocation.edits.iter().filter(|edit| ops.contains(&(edit.op as usize))).count()
}

#[test]
fn random_functions_keep_every_value() {
    const FUNCTIONS: u64 = 1000;
    let mut spilling = 0;
    for seed in seed() * FUNCTIONS..(seed() + 1) * FUNCTIONS {
        let mut builder = random::function(seed);
        for optimize in [false, true] {
            let allocation = catch_unwind(AssertUnwindSafe(|| builder.allocate(optimize)))
                .unwrap_or_else(|_| panic!("function {seed} fails with optimize = {optimize}"));
            assert_eq!(allocation.written - ALL, RegisterSet::EMPTY);
            spilling += u64::from(allocation.spill_bytes > 0);
        }
    }
    assert!(spilling > FUNCTIONS, "only {spilling} allocations spill");
}

#[test]
fn only_what_does_not_fit_is_spilled() {
    for optimize in [false, true] {
        for excess in 0..4 {
            let mut builder = one_block();
            let values = builder.define_many(WORD, REGISTERS_PER_BANK + excess);
            builder.read(&values);
            let allocation = builder.allocate(optimize);
            // One store and one load for each.
            assert_eq!(allocation.edits.len(), 2 * excess);
            assert_eq!(allocation.spill_bytes as usize, 8 * excess);
        }
    }
}

#[test]
fn a_spill_has_the_size_of_its_class() {
    let sizes = [4, 32, 8, 16];
    let mut builder = one_block();
    let values = sizes.map(|bytes| builder.define(vector(bytes)));
    builder.call(Clobbers::of(ALL), &[]);
    builder.read(&values);
    let allocation = builder.allocate(true);
    assert_eq!(allocation.spill_bytes, 60);
    assert_eq!(values.map(|value| allocation.home(value)), [56, 0, 48, 32].map(Home::Slot));
    for (value, bytes) in values.into_iter().zip(sizes) {
        let edits = allocation.edits.iter().filter(|edit| edit.to == value || edit.from == value);
        assert_eq!(edits.map(|edit| edit.bytes).collect::<Vec<_>>(), [bytes; 2]);
    }
}

#[test]
fn values_that_are_never_live_together_share_a_spill_slot() {
    let mut builder = one_block();
    for _ in 0..10 {
        let values = builder.define_many(WORD, REGISTERS_PER_BANK + 1);
        builder.read(&values);
    }
    assert_eq!(builder.allocate(true).spill_bytes, 8);
}

#[test]
fn a_constant_is_rematerialized_and_not_spilled() {
    for optimize in [false, true] {
        let mut builder = one_block();
        let constant = builder.constant(WORD);
        builder.read(&[constant]);
        let values = builder.define_many(WORD, REGISTERS_PER_BANK);
        builder.read(&values);
        builder.read(&[constant]);
        let allocation = builder.allocate(optimize);
        assert!(matches!(allocation.home(constant), Home::Definition(_)));
        assert_eq!(allocation.edits.len(), 1);
        assert_eq!(allocation.spill_bytes, 0);
    }
}

#[test]
fn a_value_crosses_a_call_in_a_callee_saved_register() {
    for optimize in [false, true] {
        let mut builder = one_block();
        let value = builder.define(WORD);
        builder.call(USUAL_CALL, &[]);
        builder.read(&[value]);
        let allocation = builder.allocate(optimize);
        assert!(CALLEE_SAVED.contains(allocation.places[0]));
        assert!(allocation.edits.is_empty());
    }
}

#[test]
fn only_a_narrow_value_crosses_a_call_in_a_truncated_register() {
    for (sizes, spill_bytes) in [([8, 8], 0), ([16, 8], 0), ([16, 16], 16), ([32, 32], 32)] {
        let mut builder = one_block();
        let values = sizes.map(|bytes| builder.define(vector(bytes)));
        builder.call(USUAL_CALL, &[]);
        builder.read(&values);
        assert_eq!(builder.allocate(true).spill_bytes, spill_bytes, "{sizes:?}");
    }
}

#[test]
fn each_value_avoids_only_the_calls_that_it_crosses() {
    let mut builder = one_block();
    for (first, last) in [(0, 2), (2, 4), (0, 3), (1, 4)] {
        let clobbered = in_both_banks(first, last);
        let kept = (ALL - clobbered).in_bank(Bank::Integer);
        let values = builder.define_many(WORD, kept.len() as usize);
        builder.call(Clobbers::of(clobbered), &[]);
        builder.read(&values);
    }
    builder.call(Clobbers::of(ALL), &[]);
    assert!(builder.allocate(true).edits.is_empty());
}

#[test]
fn what_a_call_destroys_counts_as_written() {
    let mut builder = one_block();
    builder.callee_saved = ALL;
    builder.call(USUAL_CALL, &[]);
    let allocation = builder.allocate(true);
    assert_eq!(allocation.written, CALLER_SAVED);
    assert_eq!(allocation.truncated, TRUNCATED.into());
}

#[test]
fn an_argument_that_is_only_read_does_not_count_as_written() {
    let mut builder = one_block();
    builder.callee_saved = ALL;
    let argument = builder.func.add_value(WORD);
    builder.op(OpKind::Entry, &[(argument, Role::WriteTo(Register::physical(Bank::Integer, 1)))]);
    builder.read(&[argument]);
    assert_eq!(builder.allocate(true).written, RegisterSet::EMPTY);
}

#[test]
fn a_counter_goes_round_its_loop_without_moves() {
    for optimize in [false, true] {
        let mut builder = one_loop();
        let start = builder.define(WORD);
        builder.end_block(&[start]);
        let counter = builder.func.add_value(WORD);
        let next = builder.func.add_value(WORD);
        builder.set_phis(builder.current_block(), &[counter]);
        builder.op(OpKind::Normal, &[(counter, Role::Read), (next, Role::Overwrite)]);
        builder.end_block(&[next]);
        builder.end_block(&[next]);
        assert!(builder.allocate(optimize).edits.is_empty());
    }
}

#[test]
fn what_a_loop_does_not_use_is_spilled_outside_it() {
    for optimize in [false, true] {
        let mut builder = one_loop();
        let idle = builder.define_many(WORD, REGISTERS_PER_BANK);
        builder.end_block(&[]);
        let busy = builder.define_many(WORD, 3);
        builder.read(&busy);
        builder.end_block(&[]);
        builder.end_block(&[]);
        builder.read(&idle);
        let allocation = builder.allocate(optimize);
        assert!(allocation.spill_bytes > 0);
        assert_eq!(edits_in_loop(&builder, &allocation), 0);
    }
}

#[test]
fn the_result_of_a_call_that_ends_its_block_is_stored_in_both_successors() {
    for optimize in [false, true] {
        let mut builder = Builder::new(&[vec![1, 2], vec![], vec![]]);
        let result = builder.func.add_value(WORD);
        builder.call(USUAL_CALL, &[(result, Role::WriteTo(Register::physical(Bank::Integer, 0)))]);
        builder.close_block();
        for _ in 0..2 {
            builder.call(Clobbers::of(ALL), &[]);
            builder.read(&[result]);
            builder.end_block(&[]);
        }
        let allocation = builder.allocate(optimize);
        assert_eq!(allocation.edits.iter().filter(|edit| edit.to == result).count(), 2);
    }
}

#[test]
fn every_register_can_hold_a_tied_input_that_stays_live() {
    for optimize in [false, true] {
        let mut builder = one_block();
        let inputs = builder.define_many(WORD, REGISTERS_PER_BANK);
        let mut operands = Vec::new();
        for &input in &inputs {
            operands.extend([(input, Role::Read), (builder.func.add_value(WORD), Role::Overwrite)]);
        }
        builder.op(OpKind::Normal, &operands);
        builder.read(&inputs);
        assert_eq!(builder.allocate(optimize).spill_bytes as usize, 8 * REGISTERS_PER_BANK);
    }
}

/// Whether the checker rejects the allocation of `builder`'s function once `damage` has changed it.
fn is_rejected(mut builder: Builder, damage: impl FnOnce(&mut Allocation)) -> bool {
    let mut allocation = builder.allocate(true);
    damage(&mut allocation);
    matches!(check(&builder.func, &allocation), Err(CheckError::Wrong(_)))
}

/// A function whose two edits are a store and a load of 16 bytes.
fn one_spill() -> Builder {
    let mut builder = one_block();
    let values = builder.define_many(vector(16), REGISTERS_PER_BANK + 1);
    builder.read(&values);
    builder
}

#[test]
fn the_checker_rejects_a_store_or_load_that_is_missing_or_of_the_wrong_size() {
    for index in 0..2 {
        assert!(is_rejected(one_spill(), |allocation| _ = allocation.edits.remove(index)));
        assert!(is_rejected(one_spill(), |allocation| allocation.edits[index].bytes = 8));
        assert!(is_rejected(one_spill(), |allocation| allocation.edits[index].bytes = 32));
    }
}

#[test]
fn the_checker_rejects_a_written_register_that_is_not_reported() {
    assert!(is_rejected(one_spill(), |allocation| allocation.written = CALLER_SAVED));
}

#[test]
fn the_checker_rejects_a_value_that_a_call_destroys() {
    let rejects = |register: Register, bytes: u8| {
        let mut builder = one_block();
        let value = builder.define(vector(bytes));
        builder.call(USUAL_CALL, &[]);
        builder.read(&[value]);
        is_rejected(builder, |allocation| {
            allocation.places.fill(register);
            allocation.written = ALL;
        })
    };
    assert!(rejects(Register::physical(Bank::Vector, 0), 8));
    assert!(rejects(TRUNCATED, 16));
    assert!(!rejects(TRUNCATED, 8));
}

#[test]
fn the_checker_says_when_it_cannot_number_the_slots() {
    let mut builder = one_block();
    builder.constant(WORD);
    let mut allocation = builder.allocate(false);
    allocation.spill_bytes = 1 << 24;
    assert_eq!(check(&builder.func, &allocation), Err(CheckError::TooLarge));
}
