//! The local variables of the source, by the scope that declares them.

use foldhash::HashMap;
use legato_mir::debug::{Local, LocalInfo, ModuleInfo};

use super::{DebugInfo, of_kind};
use crate::lower::metadata::{Metadata, Node, NodeId};

#[derive(Default)]
pub(super) struct Locals {
    pub by_node: HashMap<NodeId, (Local, NodeId)>,
}

impl<M: Metadata> DebugInfo<M> {
    pub(super) fn add_locals(&mut self, info: &mut ModuleInfo) {
        for id in of_kind(&self.metadata, "DILocalVariable") {
            if let Some((scope, local)) = self.local(id) {
                self.locals.by_node.insert(id, (info.locals.push(local), scope));
            }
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
