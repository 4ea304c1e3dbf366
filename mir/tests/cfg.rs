//! The control-flow analyses against their definitions, on random graphs.

use legato_mir::cfg::{Cfg, Dominators};
use legato_mir::{Block, Builder, Cursor, Function, Opcode};

/// Whether a path leads from the entry to `goal` without passing `avoid`.
fn reaches(func: &Function, goal: Block, avoid: Option<Block>) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![func.entry()]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoid && !seen.contains(&block) {
            seen.push(block);
            pending.extend(func.successors(block));
        }
    }
    seen.contains(&goal)
}

#[test]
fn analyses_match_their_definitions() {
    let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for _ in 0..2000 {
        let mut func = Function::default();
        let blocks: Vec<_> = (0..2 + below(14)).map(|_| func.add_block()).collect();
        for &block in &blocks {
            let targets: Vec<_> =
                (0..1 + below(3)).map(|_| blocks[1 + below(blocks.len() - 1)]).collect();
            let mut builder = Builder::new(&mut func, Cursor::End(block));
            builder.with_blocks(Opcode::BrJumpTable, &[], &[], &targets);
        }
        cfg.compute(&func);
        dominators.compute(&cfg);
        let rank = |block| cfg.reverse_postorder().iter().position(|&other| other == block);
        for &block in &blocks {
            let sources = blocks.iter().filter(|&&from| func.successors(from).contains(&block));
            assert!(sources.eq(cfg.predecessors(block)));
            assert_eq!(rank(block).is_some(), reaches(&func, block, None));
            for &other in &blocks {
                let dominates = cfg.is_reachable(block) && !reaches(&func, block, Some(other));
                assert_eq!(dominators.dominates(other, block), dominates);
                assert!(!dominates || rank(other) <= rank(block));
            }
        }
    }
}
