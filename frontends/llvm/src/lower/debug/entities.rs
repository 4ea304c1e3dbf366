//! Makes entities of nodes. They refer to each other in any order, so each gets its number first
//! and its contents later.
//!
//! Text and bitcode list the same nodes in different orders, so the numbers differ. The object does
//! not, since DWARF's writer takes entities in the order in which they are used.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use legato_mir::IdVec;
use legato_mir::debug::{Entity, EntityInfo, File};

use super::flags;
use super::limits::Allowance;
use crate::lower::metadata::{Metadata, Node, NodeId};

pub struct EntityReader<'d, M> {
    pub metadata: &'d M,
    files: &'d HashMap<NodeId, File>,
    /// What each node that has been met stands for. A lexical block stands for its function.
    pub by_node: HashMap<NodeId, Option<Entity>>,
    /// The node of each entity.
    pub nodes: IdVec<Entity, NodeId>,
    /// The entities that have been read, which are the first of those that have a number.
    pub entities: IdVec<Entity, EntityInfo>,
    /// Where in `members` each tuple is that has been read.
    tuples: HashMap<NodeId, Range<usize>>,
    members: Vec<Option<Entity>>,
    /// The variables that hold the lengths of arrays. Until the locals have their numbers, a
    /// dimension has an index into this list.
    pub lengths: Vec<NodeId>,
    /// Whether any node is a `DIImportedEntity`.
    pub has_imports: bool,
}

fn is_entity(kind: &str) -> bool {
    matches!(
        kind,
        "DIBasicType"
            | "DIDerivedType"
            | "DICompositeType"
            | "DISubroutineType"
            | "DISubrange"
            | "DIEnumerator"
            | "DINamespace"
            | "DISubprogram"
            | "DIGlobalVariable"
            | "DIImportedEntity"
            | "DITemplateTypeParameter"
            | "DITemplateValueParameter"
    )
}

impl<'d, M: Metadata> EntityReader<'d, M> {
    /// Numbers the nodes that stand at the top level.
    pub fn new(metadata: &'d M, files: &'d HashMap<NodeId, File>) -> Self {
        let mut nodes = IdVec::with_capacity(metadata.all().len());
        let mut has_imports = false;
        for (id, kind) in metadata.all().filter(|&(_, kind)| is_entity(kind)) {
            nodes.push(id);
            has_imports |= kind == "DIImportedEntity";
        }
        let mut by_node = HashMap::with_capacity(nodes.len() + files.len());
        by_node.extend(nodes.enumerate().map(|(entity, &id)| (id, Some(entity))));
        // The lists that have a function's imports mostly have variables, which then need no look.
        if has_imports {
            let locals = metadata.all().filter(|&(_, kind)| kind == "DILocalVariable");
            by_node.extend(locals.map(|(id, _)| (id, None)));
        }
        EntityReader {
            metadata,
            files,
            by_node,
            entities: IdVec::with_capacity(nodes.len()),
            tuples: HashMap::with_capacity(nodes.len() / 4),
            nodes,
            members: Vec::new(),
            lengths: Vec::new(),
            has_imports,
        }
    }

    /// Reads all entities that have a number or get one. Those past the `allowance` stay blank, and
    /// the result says whether there are none.
    pub fn read_all(&mut self, mut allowance: Allowance) -> bool {
        let metadata = self.metadata;
        while let Some(&id) = self.nodes.get(self.entities.len()) {
            let info = metadata.node(id).and_then(|node| self.read(&node)).unwrap_or_default();
            if allowance.charge(&info).is_none() {
                self.entities.grow(self.nodes.len(), EntityInfo::default());
                return false;
            }
            self.entities.push(info);
        }
        true
    }

    fn read(&mut self, node: &impl Node) -> Option<EntityInfo> {
        match node.kind() {
            "DIBasicType" => Some(super::types::basic_type(node)),
            "DIDerivedType" => self.derived_type(node),
            "DICompositeType" => self.composite_type(node),
            "DISubroutineType" => Some(self.signature(node)),
            "DISubrange" => Some(self.dimension(node)),
            "DIEnumerator" => super::types::enumerator(node),
            "DINamespace" => Some(self.namespace(node)),
            "DISubprogram" => Some(self.function(node)),
            "DIGlobalVariable" => Some(self.global(node)),
            "DIImportedEntity" => self.import(node),
            _ => Some(self.template_parameter(node)),
        }
    }

    /// The entity that a node stands for, if any.
    #[inline]
    pub fn entity(&mut self, id: Option<NodeId>) -> Option<Entity> {
        let id = id?;
        match self.by_node.get(&id) {
            Some(&known) => known,
            None => self.meet(id),
        }
    }

    /// The same for a node that is written within another, or that is no entity itself.
    fn meet(&mut self, id: NodeId) -> Option<Entity> {
        let mut passed = Vec::new();
        let mut next = Some(id);
        let mut found = None;
        while let Some(id) = next.take() {
            if let Some(&known) = self.by_node.get(&id) {
                found = known;
                break;
            }
            // This also ends a walk that goes round in a circle.
            self.by_node.insert(id, None);
            passed.push(id);
            let Some(node) = self.metadata.node(id) else { break };
            match node.kind() {
                "DILexicalBlock" | "DILexicalBlockFile" => next = node.id("scope"),
                kind if is_entity(kind) => found = Some(self.nodes.push(id)),
                _ => {}
            }
        }
        self.by_node.extend(passed.into_iter().map(|id| (id, found)));
        found
    }

    /// What each member stands for of the tuple that a field refers to.
    #[inline(always)]
    pub fn list(&mut self, node: &impl Node, field: &str) -> &[Option<Entity>] {
        let Some(tuple) = node.id(field) else { return &[] };
        let span = match self.tuples.get(&tuple) {
            Some(known) => known.clone(),
            None => self.add_tuple(tuple, node.ids(field)),
        };
        &self.members[span]
    }

    fn add_tuple(&mut self, tuple: NodeId, members: Vec<Option<NodeId>>) -> Range<usize> {
        let start = self.members.len();
        for member in members {
            let entity = self.entity(member);
            self.members.push(entity);
        }
        self.tuples.insert(tuple, start..self.members.len());
        start..self.members.len()
    }

    /// Adds the members of that tuple to the parts of an entity.
    #[inline(always)]
    pub fn add_parts(&mut self, info: &mut EntityInfo, node: &impl Node, field: &str) {
        let members = self.list(node, field);
        if members.iter().any(Option::is_some) {
            info.parts.reserve(members.len());
            info.parts.extend(members.iter().flatten());
        }
    }

    /// What most kinds of node have alike: the name, the scope, the place and the `flag_bits`.
    pub fn declared(&mut self, node: &impl Node, flag_bits: u32) -> EntityInfo {
        let file = || node.id("file").and_then(|id| self.files.get(&id)).copied();
        let line = node.number("line").filter(|&line| line != 0);
        let align = node.number::<u32>("align").map(|bits| bits / 8);
        EntityInfo {
            name: node.string("name"),
            declared_at: line.map(|line| (file().unwrap_or(File::FIRST), line)),
            align: align.filter(|&bytes| bytes != 0),
            access: flags::access(flag_bits),
            flags: flags::common(flag_bits),
            parent: self.entity(node.id("scope")),
            ..EntityInfo::default()
        }
    }
}
