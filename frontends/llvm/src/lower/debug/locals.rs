//! The local variables of the source, by the scope that declares them.

use std::ops::Range;

use foldhash::HashMap;
use legato_mir::debug::{Local, LocalInfo, ModuleInfo};

use super::{DebugInfo, of_kind};
use crate::lower::metadata::{Metadata, Node, NodeId};

#[derive(Default)]
pub(super) struct Locals {
    /// Each with the node of its scope.
    pub by_node: HashMap<NodeId, (Local, NodeId)>,
    /// The indices of those that each scope declares.
    pub by_scope: HashMap<NodeId, Range<usize>>,
}

impl<M: Metadata> DebugInfo<M> {
    pub(super) fn add_locals(&mut self, info: &mut ModuleInfo) {
        let ids = of_kind(&self.metadata, "DILocalVariable").into_iter();
        let mut locals: Vec<_> = ids.filter_map(|id| Some((id, self.local(id)?))).collect();
        // Text and bitcode list them in different orders. The two bindings of a pattern with a guard in
        // Rust differ only in their types.
        let type_of = |local: &LocalInfo| (&info.entities[local.ty].name, info.size_of(local.ty));
        locals.sort_unstable_by(|(_, (left_scope, left)), (_, (right_scope, right))| {
            let by_place = (left_scope.0, left.line, left.parameter).cmp(&(
                right_scope.0,
                right.line,
                right.parameter,
            ));
            by_place
                .then_with(|| left.name.cmp(&right.name))
                .then_with(|| type_of(left).cmp(&type_of(right)))
        });
        self.locals.by_node.reserve(locals.len());
        for (id, (scope, local)) in locals {
            let index = info.locals.len();
            self.locals.by_scope.entry(scope).or_insert(index..index).end += 1;
            self.locals.by_node.insert(id, (info.locals.push(local), scope));
        }
    }

    fn local(&self, id: NodeId) -> Option<(NodeId, LocalInfo)> {
        let node = self.metadata.node(id)?;
        let local = LocalInfo {
            name: node.string("name"),
            ty: self.ty(node.id("type"))?,
            file: self.file(&node),
            line: node.number("line").unwrap_or(0),
            parameter: node.number("arg"),
            is_artificial: node.has_flag("DIFlagArtificial"),
        };
        Some((node.id("scope")?, local))
    }
}
