//! Orders the functions so that callees come first.
//!
//! A function learns only of those before it in this order, whichever threads have finished what.
//! That makes the output the same at any `-j`, and no thread ever waits for a later function.
//!
//! The order is a postorder of the calls. Its roots are taken in a postorder of all references, so a
//! function whose address is passed to another is early too, unless that would break a call's order.
//! It is then sorted by height, which puts functions that do not wait for each other side by side.

use legato_mir::{IdVec, Module, Symbol, SymbolKind};

use super::References;
use super::references::Use;

#[derive(Clone, Copy, Default)]
pub(crate) struct Node {
    /// Its place in the order.
    pub rank: usize,
    /// Whether it lies on a cycle of direct calls.
    pub is_recursive: bool,
    /// Whether it or a function before it refers to it.
    pub is_wanted_early: bool,
    /// One of the functions that call it.
    pub caller: Option<usize>,
}

/// Functions go by their indices in [`Module::functions`].
pub struct CallGraph {
    indices: IdVec<Symbol, Option<u32>>,
    order: Vec<usize>,
    pub(crate) nodes: Vec<Node>,
}

impl CallGraph {
    /// `references` are those of each function.
    pub fn new(module: &Module, references: &[References]) -> CallGraph {
        let mut indices = IdVec::filled(module.symbols.len(), None);
        for (index, definition) in module.functions.iter().enumerate() {
            indices[definition.symbol] = Some(index as u32);
        }
        let edges = |only_calls: bool| -> Vec<Vec<usize>> {
            let target = |&(symbol, kind): &(Symbol, Use)| {
                let symbol = match module.symbols[symbol].kind {
                    SymbolKind::Alias { target, .. } => target,
                    _ => symbol,
                };
                indices[symbol].filter(|_| kind == Use::Call || !only_calls).map(|it| it as usize)
            };
            references.iter().map(|it| it.symbols.iter().filter_map(target).collect()).collect()
        };
        let all = edges(false);
        let calls = edges(true);
        let roots = Search::run(&all, 0..all.len()).postorder;
        let Search { postorder: mut order, is_on_cycle, .. } = Search::run(&calls, roots);

        let mut heights = vec![0; order.len()];
        for &index in &order {
            heights[index] = 1 + all[index].iter().map(|&it| heights[it]).max().unwrap_or(0);
        }
        order.sort_by_key(|&index| heights[index]);

        let mut nodes = vec![Node::default(); order.len()];
        for (rank, &index) in order.iter().enumerate() {
            nodes[index].rank = rank;
            nodes[index].is_recursive = is_on_cycle[index];
        }
        for (rank, &index) in order.iter().enumerate() {
            for &target in &all[index] {
                nodes[target].is_wanted_early |= nodes[target].rank >= rank;
            }
            for &callee in &calls[index] {
                nodes[callee].caller = Some(index);
            }
        }
        CallGraph { indices, order, nodes }
    }

    /// The order in which functions must be begun.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The function that has the body of `symbol`.
    pub(crate) fn index(&self, symbol: Symbol) -> Option<usize> {
        self.indices[symbol].map(|index| index as usize)
    }
}

/// A depth-first search that finds strongly connected components, as Tarjan's does.
struct Search {
    postorder: Vec<usize>,
    is_on_cycle: Vec<bool>,
    /// Zero before a node is reached. Then the least height on `open` that it leads back to, counted
    /// from one, and [`Search::CLOSED`] once its component is complete.
    low: Vec<usize>,
    /// The nodes whose components are not complete.
    open: Vec<usize>,
}

impl Search {
    const CLOSED: usize = usize::MAX;

    fn run(edges: &[Vec<usize>], roots: impl IntoIterator<Item = usize>) -> Search {
        let mut search = Search {
            postorder: Vec::with_capacity(edges.len()),
            is_on_cycle: vec![false; edges.len()],
            low: vec![0; edges.len()],
            open: Vec::new(),
        };
        for root in roots {
            if search.low[root] == 0 {
                search.visit(edges, root);
            }
        }
        search
    }

    fn visit(&mut self, edges: &[Vec<usize>], root: usize) {
        // Each node on the path, with its height on `open` and the edges that are still to be taken.
        let mut path = vec![(root, self.enter(root), edges[root].iter())];
        while let Some(&mut (node, height, ref mut targets)) = path.last_mut() {
            match targets.next() {
                Some(&target) if self.low[target] == 0 => {
                    path.push((target, self.enter(target), edges[target].iter()));
                }
                Some(_) => {}
                None => {
                    path.pop();
                    self.leave(node, height, &edges[node]);
                }
            }
        }
    }

    fn enter(&mut self, node: usize) -> usize {
        self.open.push(node);
        self.low[node] = self.open.len();
        self.open.len()
    }

    fn leave(&mut self, node: usize, height: usize, targets: &[usize]) {
        self.postorder.push(node);
        let low = targets.iter().map(|&target| self.low[target]).min().unwrap_or(Self::CLOSED);
        self.is_on_cycle[node] = low <= height;
        if low < height {
            self.low[node] = low;
            return;
        }
        for member in self.open.drain(height - 1..) {
            self.low[member] = Self::CLOSED;
        }
    }
}
