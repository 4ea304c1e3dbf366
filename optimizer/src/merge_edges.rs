//! Leads the edges that give a block's phis the same values through one new block, if a constant is
//! among those values. The constant is then made once, and not on each edge.

use legato_mir::cfg::Analyses;
use legato_mir::{Block, Builder, Cursor, Function, Inst, Reg, Regs};

use crate::edges::{direct_branch, redirect};

/// Edges sort by their values first, which brings equal ones together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    /// One for each phi.
    values: Regs,
    source: Block,
}

pub fn merge_edges(func: &mut Function, analyses: &mut Analyses) {
    let cfg = analyses.cfg(func);
    for &block in cfg.reverse_postorder() {
        let predecessors = cfg.predecessors(block);
        let Some(first_phi) = func.phis(block).next() else { continue };
        // Of two edges, either none or all would be merged.
        if predecessors.len() > 2 {
            merge_edges_to(func, block, first_phi, predecessors);
        }
    }
}

fn merge_edges_to(func: &mut Function, block: Block, first_phi: Inst, predecessors: &[Block]) {
    let edges = edges_with_constants(func, block, predecessors);
    let mut moved = Vec::new();
    let mut merged = Vec::new();
    for group in edges.chunk_by(|first, second| first.values == second.values) {
        if group.len() == 1 || group.len() == predecessors.len() {
            continue;
        }
        let shared = func.add_block_after(group[group.len() - 1].source);
        let mut builder = Builder::before(func, first_phi);
        builder.cursor = Cursor::End(shared);
        builder.br(block);
        for edge in group {
            let branch = func.last_inst(edge.source).expect("a block has a terminator");
            redirect(func, branch, block, shared);
            moved.push(edge.source);
        }
        merged.push(Edge { values: group[0].values.clone(), source: shared });
    }
    if moved.is_empty() {
        return;
    }
    moved.sort_unstable();
    let phis: Vec<Inst> = func.phis(block).collect();
    for (index, phi) in phis.into_iter().enumerate() {
        let kept = func.phi_entries(phi).filter(|(source, _)| moved.binary_search(source).is_err());
        let added = merged.iter().map(|edge| (edge.source, edge.values[index]));
        let entries: Vec<_> = kept.chain(added).collect();
        func.set_phi_entries(phi, &entries);
    }
}

/// The edges to `block` that can be moved and that carry a constant, sorted.
fn edges_with_constants(func: &Function, block: Block, predecessors: &[Block]) -> Vec<Edge> {
    let mut edges: Vec<Edge> =
        predecessors.iter().map(|&source| Edge { values: Regs::new(), source }).collect();
    edges.sort_unstable_by_key(|edge| edge.source);
    for phi in func.phis(block) {
        for (source, value) in func.phi_entries(phi) {
            let index = edges.binary_search_by_key(&source, |edge| edge.source);
            edges[index.expect("a phi has an entry for each predecessor")].values.push(value);
        }
    }
    let is_constant = |&value: &Reg| func.is_rematerializable(value);
    edges.retain(|edge| {
        direct_branch(func, edge.source).is_some() && edge.values.iter().any(is_constant)
    });
    edges.sort_unstable();
    edges
}
