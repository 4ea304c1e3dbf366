//! Slot promotion keeps the meaning of a function, and its size in proportion.

use legato_mir::cfg::Analyses;
use legato_mir::{Function, Id, Slot, Stage, Verifier};
use legato_optimizer::Mem2Reg;
use legato_testing::{Kernel, Rng, load, seed};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// Promotes the slots of the function `source`, and compares it with the original in the interpreter.
fn promote(source: &str) -> Function {
    let kernel = Kernel::calling(load(source).unwrap().bodies.remove(0));
    let mut program = kernel.program.clone();
    let func = program.bodies.last_mut().unwrap();
    Mem2Reg::default().run(func, &mut Analyses::default());
    Verifier::default().verify(&program.module, func, Stage::Generic).unwrap();
    kernel.compare(&mut Rng::with_seed(seed()), &program, 1);
    program.bodies.pop().unwrap()
}

fn slots_in_memory(func: &Function) -> usize {
    func.slots.iter().filter(|slot| slot.size > 0).count()
}

fn phi_operands(func: &Function) -> usize {
    func.layout().flat_map(|block| func.phis(block)).map(|phi| func.uses(phi).len()).sum()
}

/// `count` locals are set one by one, with an early exit after each, and the exit sums them. That
/// takes `count` phis of `count` operands. One more local, the last, needs one phi of two operands.
fn locals_and_exits(count: usize) -> String {
    let slots = lines(count + 1, |i| format!("slot.{i}: size(4) align(4)"));
    let starts = lines(count + 1, |i| {
        format!(
            "%slot{i}:_(p0) = G_FRAME_INDEX slot.{i}
            %number{i}:_(i32) = G_CONSTANT {i}
            G_STORE %number{i}, %slot{i} :: (store (i32))"
        )
    });
    let steps = lines(count, |i| {
        let next = i + 1;
        format!(
            "bb.step{i}:
            G_STORE %stop, %slot{i} :: (store (i32))
            %stops{i}:_(i1) = G_ICMP intpred(eq), %stop, %number{i}
            G_BRCOND %stops{i}, bb.exit
            G_BR bb.step{next}"
        )
    });
    let terms = lines(count + 1, |i| {
        let next = i + 1;
        format!(
            "%term{i}:_(i32) = G_LOAD %slot{i} :: (load (i32))
            %sum{next}:_(i32) = G_ADD %sum{i}, %term{i}"
        )
    });
    let stride = count / 15;
    let total = count + 1;
    format!(
        "func @f(%input: i4) -> i32 {{
        {slots}
        bb.entry:
            {starts}
            %stride:_(i32) = G_CONSTANT {stride}
            %sum0:_(i32) = G_ZEXT %input
            %stop:_(i32) = G_MUL %sum0, %stride
            %is_odd:_(i1) = G_TRUNC %input
            G_BRCOND %is_odd, bb.odd
            G_BR bb.step0
        bb.odd:
            G_STORE %stop, %slot{count} :: (store (i32))
            G_BR bb.step0
        {steps}
        bb.step{count}:
            G_BR bb.exit
        bb.exit:
            {terms}
            G_RET %sum{total}
        }}"
    )
}

/// One local, which the innermost of `depth` loops counts up. Each loop repeats while it is small.
fn local_in_nested_loops(depth: usize) -> String {
    let headers = lines(depth, |i| format!("bb.header{i}:\nG_BR bb.header{}", i + 1));
    let latches = lines(depth, |i| {
        let inner = i + 1;
        let limit = depth - i;
        format!(
            "bb.latch{inner}:
            %seen{i}:_(i32) = G_LOAD %slot :: (load (i32))
            %limit{i}:_(i32) = G_CONSTANT {limit}
            %repeats{i}:_(i1) = G_ICMP intpred(ult), %seen{i}, %limit{i}
            G_BRCOND %repeats{i}, bb.header{i}
            G_BR bb.latch{i}"
        )
    });
    format!(
        "func @f(%input: i2) -> i32 {{
        slot.0: size(4) align(4)
        bb.entry:
            %slot:_(p0) = G_FRAME_INDEX slot.0
            %start:_(i32) = G_ZEXT %input
            %step:_(i32) = G_CONSTANT 7
            G_STORE %start, %slot :: (store (i32))
            G_BR bb.header0
        {headers}
        bb.header{depth}:
            %old:_(i32) = G_LOAD %slot :: (load (i32))
            %new:_(i32) = G_ADD %old, %step
            G_STORE %new, %slot :: (store (i32))
            G_BR bb.latch{depth}
        {latches}
        bb.latch0:
            %result:_(i32) = G_LOAD %slot :: (load (i32))
            G_RET %result
        }}"
    )
}

#[test]
fn a_function_of_ordinary_size_is_promoted_in_full() {
    assert_eq!(slots_in_memory(&promote(&locals_and_exits(200))), 0);
}

#[test]
fn past_the_budget_costly_slots_stay_in_memory() {
    let small = promote(&locals_and_exits(500));
    let large = promote(&locals_and_exits(2000));
    assert!(slots_in_memory(&small) > 0);
    // In full, four times the locals would take sixteen times the operands.
    assert!(phi_operands(&large) <= 4 * phi_operands(&small));
}

#[test]
fn past_the_budget_a_cheap_slot_is_still_promoted() {
    let func = promote(&locals_and_exits(1000));
    assert_eq!(func.slots[Slot::new(999)].size, 4);
    assert_eq!(func.slots[Slot::new(1000)].size, 0);
}

/// The dominance frontiers of this function have half a million members.
#[test]
fn a_local_in_deeply_nested_loops_is_promoted() {
    let func = promote(&local_in_nested_loops(700));
    assert_eq!(slots_in_memory(&func), 0);
    assert_eq!(phi_operands(&func), 2 * 700);
}
