//! Holds the bodies that have been optimized, for the functions that call them.

use std::sync::OnceLock;

use legato_mir::cfg::Analyses;
use legato_mir::{Effects, Function, Inlining, Module, Packed, Symbol, SymbolKind};

use super::references::Use;
use super::{CallGraph, References, Usage};
use crate::inline::Summary;
use crate::is_final;

/// Only a body with at most so many instructions is inlined before it has been optimized.
const MAX_EARLY_INSTRUCTIONS: usize = 120;

pub(crate) struct Body {
    pub packed: Packed,
    pub summary: Summary,
    pub is_optimized: bool,
    pub effects: Effects,
    references: References,
}

pub struct Callees<'a> {
    pub(crate) module: &'a Module,
    pub(crate) graph: &'a CallGraph,
    pub(crate) usage: &'a Usage,
    /// The small functions that a cycle puts after one of their callers, as they were prepared.
    early: Vec<Option<Box<Body>>>,
    /// `None` inside if the function could not be optimized.
    optimized: Vec<OnceLock<Option<Box<Body>>>>,
}

impl<'a> Callees<'a> {
    /// `prepared` has each function that could be read.
    pub fn new(
        module: &'a Module,
        graph: &'a CallGraph,
        usage: &'a Usage,
        prepared: &[Option<Box<Packed>>],
    ) -> Self {
        let analyses = &mut Analyses::default();
        let func = &mut Function::default();
        let mut early = Vec::with_capacity(prepared.len());
        for (index, packed) in prepared.iter().enumerate() {
            let is_forced = module.functions[index].inlining == Inlining::Always;
            let is_kept = |packed: &&Packed| {
                let is_small = packed.inst_count() <= MAX_EARLY_INSTRUCTIONS;
                graph.nodes[index].is_wanted_early && (is_small || is_forced)
            };
            early.push(packed.as_deref().filter(is_kept).map(|packed| {
                packed.unpack(func);
                Box::new(Body {
                    summary: Summary::of(module, func, analyses, 0),
                    packed: Packed::new(func),
                    is_optimized: false,
                    effects: Effects::UNKNOWN,
                    references: References::default(),
                })
            }));
        }
        let optimized = prepared.iter().map(|_| OnceLock::new()).collect();
        Callees { module, graph, usage, early, optimized }
    }

    /// Is to be called before the work on function `index` begins, for each function in the graph's order.
    pub fn publisher(&self, index: usize) -> Publisher<'_> {
        Publisher { callees: self, index }
    }

    /// The function that a call of `symbol` is sure to run, or one that means the same.
    pub(crate) fn resolve(&self, symbol: Symbol) -> Option<usize> {
        let target = match self.module.symbols[symbol].kind {
            SymbolKind::Alias { target, offset: 0 } if is_final(self.module, symbol) => target,
            _ => symbol,
        };
        let is_fixed = is_final(self.module, target) && !self.usage.is_in_assembly(symbol);
        self.graph.index(target).filter(|_| is_fixed)
    }

    /// What `caller` may know of `callee`. This waits until an earlier function is finished.
    pub(crate) fn body(&self, caller: usize, callee: usize) -> Option<&Body> {
        let nodes = &self.graph.nodes;
        if nodes[callee].rank < nodes[caller].rank {
            self.optimized[callee].wait().as_deref()
        } else {
            self.early[callee].as_deref()
        }
    }

    /// What a finished function refers to.
    pub(super) fn references(&self, index: usize) -> Option<&References> {
        Some(&self.optimized[index].get()?.as_ref()?.references)
    }

    /// The body of each function that has been optimized.
    pub fn into_bodies(self) -> impl Iterator<Item = Option<Box<Packed>>> + use<> {
        self.optimized.into_iter().map(|place| Some(Box::new(place.into_inner()??.packed)))
    }
}

/// The duty to tell callers of a function. If it is dropped, as after an error, they go on without.
pub struct Publisher<'a> {
    callees: &'a Callees<'a>,
    index: usize,
}

impl Publisher<'_> {
    /// `func` has been compacted, and is emptied. `depth` is what [`crate::Inliner::depth`] says of the function.
    pub fn publish(
        self,
        func: &mut Function,
        pack: fn(&mut Function) -> Packed,
        effects: Effects,
        depth: u32,
        analyses: &mut Analyses,
    ) {
        let Publisher { callees, index } = self;
        let mut summary = Summary::of(callees.module, func, analyses, depth);
        let references = References::of(func, analyses);
        let calls = references.symbols.iter().filter(|&&(_, kind)| kind == Use::Call);
        let mut called =
            calls.filter_map(|&(symbol, _)| callees.body(index, callees.resolve(symbol)?));
        if called.any(|body| body.summary.takes_frame_address) {
            summary.doubt = Some("stays: a function that the callee calls may look at its frame");
        }
        let body = Body { packed: pack(func), summary, is_optimized: true, effects, references };
        callees.optimized[index].get_or_init(|| Some(Box::new(body)));
    }
}

impl Drop for Publisher<'_> {
    fn drop(&mut self) {
        self.callees.optimized[self.index].get_or_init(|| None);
    }
}
