//! Random control-flow graphs, for the tests of analyses.

use fastrand::Rng;
use legato_mir::{Block, Builder, Cursor, Function, Opcode};

/// A function of branches alone, which need not verify. Block `n` leads to `successors[n]`.
pub fn with_edges(successors: &[Vec<usize>]) -> Function {
    let mut func = Function::default();
    let blocks: Vec<Block> = successors.iter().map(|_| func.add_block()).collect();
    for (&block, targets) in blocks.iter().zip(successors) {
        let targets: Vec<Block> = targets.iter().map(|&index| blocks[index]).collect();
        let mut builder = Builder::new(&mut func, Cursor::End(block));
        match targets[..] {
            [] => builder.ret(&[]),
            [target] => builder.br(target),
            _ => builder.with_blocks(Opcode::BrJumpTable, &[], &[], &targets),
        };
    }
    func
}

/// Up to 15 blocks. Some may be unreachable, edges may repeat, and loops may be irreducible.
pub fn random(rng: &mut Rng) -> Function {
    let count = rng.usize(2..16);
    let targets = |_| {
        let edge_count = if rng.u32(..10) == 0 { 0 } else { rng.usize(1..4) };
        (0..edge_count).map(|_| rng.usize(1..count)).collect()
    };
    with_edges(&(0..count).map(targets).collect::<Vec<_>>())
}
