//! Where the globals are, and what else the compile units list.

use foldhash::{HashMap, HashMapExt, HashSet};
use legato_mir::Symbol;
use legato_mir::debug::{Entity, GlobalPiece, Kind, Storage};

use super::entities::EntityReader;
use crate::lower::metadata::{Metadata, Node, NodeId};

const DW_OP_CONSTU: u64 = 0x10;
const DW_OP_CONSTS: u64 = 0x11;
const DW_OP_MUL: u64 = 0x1e;
const DW_OP_PLUS: u64 = 0x22;
const DW_OP_PLUS_UCONST: u64 = 0x23;
const DW_OP_DEREF_SIZE: u64 = 0x94;
const DW_OP_STACK_VALUE: u64 = 0x9f;
const DW_OP_LLVM_FRAGMENT: u64 = 0x1000;

/// More items than any expression has that is understood.
const MAX_ITEMS: usize = 16;

/// What a debugger is told of even if no function refers to it.
#[derive(Default)]
pub struct Roots {
    entities: Vec<Entity>,
    globals: Vec<Description>,
}

/// A `DIGlobalVariableExpression`, with the symbol that has it as its `!dbg` node, if any.
#[derive(Clone, Copy)]
struct Description {
    symbol: Option<Symbol>,
    variable: Entity,
    expression: NodeId,
}

impl<M: Metadata> EntityReader<'_, M> {
    /// `described` has the `!dbg` nodes of the module's symbols.
    pub(super) fn find_roots(
        &mut self,
        units: &[impl Node],
        described: &[(Symbol, NodeId)],
    ) -> Roots {
        let mut roots = Roots::default();
        let mut globals: Vec<_> = described.iter().map(|&(it, id)| (Some(it), id)).collect();
        let mut seen_tuples = HashSet::default();
        for unit in units {
            let mut is_new = |field| unit.id(field).is_some_and(|tuple| seen_tuples.insert(tuple));
            if is_new("globals") {
                globals.extend(unit.ids("globals").into_iter().flatten().map(|id| (None, id)));
            }
            for field in ["enums", "retainedTypes", "imports"] {
                if is_new(field) {
                    roots.entities.extend(self.list(unit, field).iter().flatten());
                }
            }
        }
        let mut descriptions = HashMap::with_capacity(globals.len());
        for (symbol, id) in globals {
            let description = descriptions.entry(id).or_insert_with(|| self.description(id));
            roots.globals.extend(description.map(|it| Description { symbol, ..it }));
        }
        roots
    }

    fn description(&mut self, id: NodeId) -> Option<Description> {
        let node = self.metadata.node(id)?;
        let variable = self.entity(node.id("var"))?;
        Some(Description { symbol: None, variable, expression: node.id("expr")? })
    }

    /// Gives the globals their pieces, and the functions their static variables and imports. All
    /// entities have been read.
    pub(super) fn attach_roots(&mut self, mut roots: Roots) -> Vec<Entity> {
        let mut pieces = Vec::new();
        for Description { symbol, variable, expression } in roots.globals {
            // That is a string literal.
            if self.entities[variable].name.is_empty() {
                continue;
            }
            roots.entities.push(variable);
            let Some(expression) = self.metadata.node(expression) else { continue };
            let items: Vec<u64> = expression.operations().take(MAX_ITEMS).collect();
            pieces.extend(piece(symbol, &items).map(|piece| (variable, piece)));
        }
        pieces.sort_by_key(|(_, piece)| piece.fragment);
        for (variable, piece) in pieces {
            if let Kind::Global(pieces) = &mut self.entities[variable].kind
                && pieces.last().is_none_or(|last| precedes(last, &piece))
            {
                pieces.push(piece);
            }
        }
        let mut seen = HashSet::default();
        roots.entities.retain(|&root| seen.insert(root));
        for &root in &roots.entities {
            let info = &self.entities[root];
            if let Some(parent) = info.parent
                && self.entities[parent].defines_function()
                && matches!(info.kind, Kind::Global(_) | Kind::Import | Kind::ImportAll)
            {
                self.entities[parent].parts.push(root);
            }
        }
        roots.entities
    }
}

/// Whether one piece ends before the other starts.
fn precedes(first: &GlobalPiece, second: &GlobalPiece) -> bool {
    match (first.fragment, second.fragment) {
        (Some((start, bits)), Some((next, _))) => start + bits <= next,
        _ => false,
    }
}

/// What the `items` of an expression say of a global. `None` unless they have one of the forms that
/// LLVM's front ends and optimizers give them.
fn piece(symbol: Option<Symbol>, items: &[u64]) -> Option<GlobalPiece> {
    let (items, fragment) = match *items {
        [ref rest @ .., DW_OP_LLVM_FRAGMENT, start, bits] => {
            start.checked_add(bits)?;
            (rest, Some((start, bits)))
        }
        _ => (items, None),
    };
    let storage = match *items {
        [] => Storage::Memory { symbol: symbol?, offset: 0 },
        [DW_OP_PLUS_UCONST, offset] => Storage::Memory { symbol: symbol?, offset },
        [DW_OP_CONSTU | DW_OP_CONSTS, value, DW_OP_STACK_VALUE] => Storage::Value(value),
        [DW_OP_DEREF_SIZE, 1, DW_OP_CONSTU, factor, DW_OP_MUL, ref rest @ ..] => {
            let [DW_OP_CONSTU, addend, DW_OP_PLUS, DW_OP_STACK_VALUE] = *rest else { return None };
            Storage::Shrunk { symbol: symbol?, factor, addend }
        }
        _ => return None,
    };
    Some(GlobalPiece { fragment, storage })
}
