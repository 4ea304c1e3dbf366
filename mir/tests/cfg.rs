//! The control-flow analyses against their definitions, on random graphs.

use std::collections::BTreeSet;

use legato_mir::cfg::{Analyses, Profile};
use legato_mir::{Block, Builder, Cursor, Function, Id, Opcode, Type};
use legato_testing::{Rng, graph, load, seed};

/// How often a loop is taken to run its header.
const ITERATIONS: f32 = 12.0;

/// Analyses graphs from `generate`, all in the same memory.
fn for_graphs(generate: fn(&mut Rng) -> Function, check: impl Fn(&Function, &Profile)) {
    let mut rng = Rng::with_seed(seed());
    let mut profile = Profile::default();
    for _ in 0..2000 {
        let func = generate(&mut rng);
        profile.compute(&func);
        check(&func, &profile);
    }
}

/// Whether a path leads from `start` to `goal` without passing `avoid`.
fn reaches(func: &Function, start: Block, goal: Block, avoid: Option<Block>) -> bool {
    let mut seen = Vec::new();
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        if Some(block) != avoid && !seen.contains(&block) {
            seen.push(block);
            pending.extend(func.successors(block));
        }
    }
    seen.contains(&goal)
}

#[test]
fn predecessors_order_and_dominators() {
    for_graphs(graph::random, |func, Profile { cfg, dominators, .. }| {
        let rank = |block| cfg.reverse_postorder().iter().position(|&other| other == block);
        for block in func.layout() {
            let sources = func.layout().filter(|&from| func.successors(from).contains(&block));
            assert!(sources.eq(cfg.predecessors(block).iter().copied()));
            assert_eq!(rank(block).is_some(), reaches(func, func.entry(), block, None));
            for other in func.layout() {
                let dominates =
                    cfg.is_reachable(block) && !reaches(func, func.entry(), block, Some(other));
                assert_eq!(dominators.dominates(other, block), dominates);
                assert!(!dominates || rank(other) <= rank(block));
            }
        }
    });
}

struct NaturalLoop {
    header: Block,
    blocks: BTreeSet<Block>,
}

/// A latch is a predecessor of a header that the header dominates. The loop is the header and all
/// that reaches a latch without passing it. Smaller loops come first.
fn natural_loops(func: &Function, Profile { cfg, dominators, .. }: &Profile) -> Vec<NaturalLoop> {
    let mut loops = Vec::new();
    for &header in cfg.reverse_postorder() {
        let mut blocks = BTreeSet::new();
        for &latch in cfg.predecessors(header) {
            if dominators.dominates(header, latch) {
                let is_inside = |&block: &Block| reaches(func, block, latch, Some(header));
                blocks.insert(header);
                blocks.extend(cfg.reverse_postorder().iter().copied().filter(is_inside));
            }
        }
        if !blocks.is_empty() {
            loops.push(NaturalLoop { header, blocks });
        }
    }
    loops.sort_by_key(|natural| natural.blocks.len());
    loops
}

#[test]
fn every_cycle_has_a_loop_that_one_block_dominates() {
    for_graphs(graph::random, |func, Profile { cfg, dominators, loops, .. }| {
        let rank = |block| cfg.reverse_postorder().iter().position(|&other| other == block);
        for &block in cfg.reverse_postorder() {
            let headers: Vec<Block> =
                std::iter::successors(loops.header(block), |&inner| loops.outer(inner)).collect();
            assert_eq!(loops.depth(block) as usize, headers.len());
            for &target in func.successors(block) {
                assert_eq!(cfg.is_retreating(block, target), rank(target) <= rank(block));
                assert!(!cfg.is_retreating(block, target) || headers.contains(&target));
            }
            for header in headers {
                assert!(reaches(func, header, block, None) && reaches(func, block, header, None));
                assert!(rank(header) <= rank(block));
                assert!(dominators.dominates(dominators.immediate(header).unwrap(), block));
            }
        }
    });
}

#[test]
fn a_loop_holds_each_later_block_that_leads_into_its_body() {
    for_graphs(graph::random, |_, Profile { cfg, loops, .. }| {
        let headers = |block| std::iter::successors(loops.header(block), |&it| loops.outer(it));
        for &block in cfg.reverse_postorder() {
            for header in headers(block).filter(|&header| header != block) {
                for &source in cfg.predecessors(block) {
                    let is_inside = headers(source).any(|around| around == header);
                    assert_eq!(is_inside, cfg.is_retreating(source, header));
                }
            }
        }
    });
}

#[test]
fn the_loops_of_a_reducible_graph_are_the_natural_ones() {
    for_graphs(graph::random, |func, profile| {
        if !is_reducible(func, profile) {
            return;
        }
        let all = natural_loops(func, profile);
        let loops = &profile.loops;
        for &block in profile.cfg.reverse_postorder() {
            let around: Vec<_> = all.iter().filter(|it| it.blocks.contains(&block)).collect();
            assert_eq!(loops.depth(block) as usize, around.len());
            let headers = std::iter::successors(loops.header(block), |&inner| loops.outer(inner));
            assert!(headers.eq(around.iter().map(|natural| natural.header)));
            for &target in func.successors(block) {
                let outermost = around.iter().rfind(|natural| !natural.blocks.contains(&target));
                assert_eq!(
                    loops.outermost_exited(block, target),
                    outermost.map(|natural| natural.header)
                );
            }
        }
    });
}

#[track_caller]
fn assert_near(found: f32, expected: f32) {
    assert!((found - expected).abs() <= 1e-4 * expected, "{found} is not {expected}");
}

/// The sum of the frequencies of the edges to `block` from those of its predecessors that `counts`.
fn inflow(func: &Function, profile: &Profile, block: Block, counts: impl Fn(Block) -> bool) -> f32 {
    let mut sum = if block == func.entry() { 1.0 } else { 0.0 };
    for &source in profile.cfg.reverse_postorder().iter().filter(|&&source| counts(source)) {
        for (index, &target) in func.successors(source).iter().enumerate() {
            if target == block {
                sum += profile.edge_frequency(source, index);
            }
        }
    }
    sum
}

/// Whether each edge that goes back in reverse postorder leads to a dominator.
fn is_reducible(func: &Function, Profile { cfg, dominators, .. }: &Profile) -> bool {
    let order = cfg.reverse_postorder();
    order.iter().enumerate().all(|(rank, &block)| {
        let mut targets = func.successors(block).iter();
        targets
            .all(|target| !order[..rank].contains(target) || dominators.dominates(*target, block))
    })
}

#[test]
fn a_block_shares_its_frequency_among_its_edges() {
    for_graphs(graph::random, |func, profile| {
        for &block in profile.cfg.reverse_postorder() {
            let frequency = profile.frequency(block);
            assert!(frequency.is_finite() && frequency > 0.0);
            let successors = func.successors(block);
            let edges = 0..successors.len();
            let is_exit = |&target: &Block| profile.loops.outermost_exited(block, target).is_some();
            if successors.iter().any(is_exit) {
                assert!(
                    edges
                        .into_iter()
                        .all(|index| profile.edge_frequency(block, index) <= frequency)
                );
            } else if !edges.is_empty() {
                let outflow = edges.map(|index| profile.edge_frequency(block, index)).sum();
                assert_near(outflow, frequency);
            }
        }
    });
}

#[test]
fn a_block_runs_as_often_as_it_is_entered_and_a_header_twelve_times_that() {
    for_graphs(graph::random, |func, profile| {
        if !is_reducible(func, profile) {
            return;
        }
        for &block in profile.cfg.reverse_postorder() {
            let is_forward = |source| !profile.dominators.dominates(block, source);
            let repeats = if profile.loops.header(block) == Some(block) { ITERATIONS } else { 1.0 };
            assert_near(
                profile.frequency(block),
                repeats * inflow(func, profile, block, is_forward),
            );
        }
    });
}

/// Nested sequences, branches and loops. A loop has an exit at its top or at its bottom, or at both
/// if `two_exits` allows that.
fn structured(rng: &mut Rng, two_exits: bool) -> Function {
    // Block 0 is the entry, and block 2 returns.
    let mut successors = vec![vec![1], vec![2], vec![]];
    for _ in 0..rng.u32(..8) {
        let jumps = (1..successors.len()).filter(|&block| successors[block].len() == 1);
        let block = rng.choice(jumps.collect::<Vec<_>>()).unwrap();
        let next = successors[block][0];
        let [first, second, join] = [0, 1, 2].map(|offset| successors.len() + offset);
        let (from_block, from_first, from_second) = match rng.u32(..3 + u32::from(two_exits)) {
            0 => (vec![first, second], vec![join], vec![join]),
            1 => (vec![first], vec![second, join], vec![first]),
            2 => (vec![first], vec![second], vec![first, join]),
            _ => (vec![first], vec![second, join], vec![first, join]),
        };
        successors[block] = from_block;
        successors.extend([from_first, from_second, vec![next]]);
    }
    graph::with_edges(&successors)
}

/// The expected numbers of visits in a Markov chain are the one solution of these equations.
#[test]
fn frequencies_of_structured_code_are_those_of_a_random_walk() {
    for_graphs(
        |rng| structured(rng, false),
        |func, profile| {
            for block in func.layout() {
                assert_near(profile.frequency(block), inflow(func, profile, block, |_| true));
            }
            assert_near(profile.frequency(Block::new(2)), 1.0);
        },
    );
}

#[test]
fn a_loop_with_several_exits_is_left_as_often_as_it_is_entered() {
    for_graphs(
        |rng| structured(rng, true),
        |_, profile| assert_near(profile.frequency(Block::new(2)), 1.0),
    );
}

/// The probability that a branch on `test` goes to a block that ends in `end`.
fn probability(test: &str, end: &str) -> f32 {
    let source = format!(
        "func @f(%x: i32, %y: i32, %p: p0, %q: p0) {{
        bb.entry:
            %zero:_(i32) = G_CONSTANT 0
            %test:_(i1) = G_ICMP {test}
            G_BRCOND %test, bb.yes
            G_BR bb.no
        bb.yes:
            {end}
        bb.no:
            G_RET
        }}"
    );
    let func = &load(&source).unwrap().bodies[0];
    let mut profile = Profile::default();
    profile.compute(func);
    profile.edge_frequency(func.entry(), 0)
}

#[test]
fn branches_are_guessed_from_their_tests_and_targets() {
    assert_near(probability("intpred(eq), %x, %y", "G_RET"), 0.5);
    assert!(probability("intpred(eq), %p, %q", "G_RET") < 0.5);
    assert!(probability("intpred(slt), %x, %zero", "G_RET") < 0.5);
    assert!(probability("intpred(ne), %x, %zero", "G_RET") > 0.5);
    assert!(probability("intpred(ne), %x, %zero", "G_UNREACHABLE") < 0.001);
}

/// All that the analyses say of each of `count` blocks.
fn summary(profile: &Profile, count: usize) -> Vec<String> {
    let describe = |block| {
        let predecessors = profile.cfg.predecessors(block);
        let dominator = profile.dominators.immediate(block);
        let header = profile.loops.header(block);
        format!("{predecessors:?} {dominator:?} {header:?} {}", profile.frequency(block))
    };
    (0..count).map(Block::new).map(describe).collect()
}

#[test]
fn lists_of_successors_are_analysed_as_a_function_is() {
    for_graphs(graph::random, |func, expected| {
        let lists: Vec<Vec<Block>> =
            func.layout().map(|block| func.successors(block).into()).collect();
        let mut profile = Profile::default();
        profile.compute(&lists);
        assert_eq!(summary(&profile, lists.len()), summary(expected, lists.len()));
    });
}

fn edit_control_flow(rng: &mut Rng, func: &mut Function) {
    let mut blocks: Vec<Block> = func.layout().collect();
    let last = func.last_inst(*rng.choice(&blocks).unwrap()).unwrap();
    let target = *rng.choice(&blocks[1..]).unwrap();
    match rng.u32(..6) {
        0 => {
            Builder::before(func, last).br(target);
            func.erase(last);
        }
        1 if func[last].opcode != Opcode::Ret => func.blocks_of_mut(last)[0] = target,
        2 if func[last].opcode != Opcode::Ret => {
            let targets = func.add_blocks([target]);
            func.set_imm(last, targets);
        }
        3 => {
            let head = func.block_of(last).unwrap();
            let tail = func.split_block(last);
            Builder::new(func, Cursor::End(head)).br(tail);
        }
        4 => {
            rng.shuffle(&mut blocks[1..]);
            func.set_layout(&blocks);
        }
        _ => func.clone_from(&graph::random(rng)),
    }
}

#[test]
fn the_cache_follows_every_edit_and_every_function() {
    let mut rng = Rng::with_seed(seed());
    let mut usual = graph::random(&mut rng);
    let mut other = graph::random(&mut rng);
    let mut analyses = Analyses::default();
    let mut fresh = Profile::default();
    for _ in 0..5000 {
        let func = if rng.u32(..8) == 0 { &mut other } else { &mut usual };
        edit_control_flow(&mut rng, func);
        if rng.bool() {
            analyses.cfg(func);
        }
        fresh.compute(func);
        let count = func.block_count();
        assert_eq!(summary(analyses.profile(func), count), summary(&fresh, count));
    }
}

#[test]
fn an_edit_within_a_block_keeps_the_cache() {
    let mut func = graph::with_edges(&[vec![1], vec![]]);
    let before = func.cfg_id();
    let start = func.start_of(func.entry());
    let unused = Builder::new(&mut func, start).constant(Type::I32, 1);
    func.erase(func.def(unused).unwrap());
    assert_eq!(func.cfg_id(), before);
}

#[test]
fn the_entries_of_a_large_phi_are_renamed_in_any_order() {
    const ENTRIES: usize = 100;
    let mut func = Function::default();
    let mut sources: Vec<Block> = (0..ENTRIES).map(|_| func.add_block()).collect();
    let join = func.add_block();
    let mut builder = Builder::new(&mut func, Cursor::End(join));
    let regs = builder.add_regs([Type::I32; ENTRIES + 1]);
    let phi = builder.with_blocks(Opcode::Phi, &regs[..1], &regs[1..], &sources);
    let mut rng = Rng::with_seed(seed());
    for round in 0..1000 {
        if round % 100 == 0 {
            rng.shuffle(&mut sources);
            func.blocks_of_mut(phi).copy_from_slice(&sources);
        }
        let new = func.add_block();
        let old = std::mem::replace(&mut sources[rng.usize(..ENTRIES)], new);
        func.rename_predecessor(join, old, new);
        assert_eq!(func.blocks_of(phi), sources);
    }
}
