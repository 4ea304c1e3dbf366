//! The scopes, locations and variables of one function.

use foldhash::{HashMap, HashSet};
use legato_mir::debug::{File, FunctionInfo, Location, Scope, ScopeInfo, Variable};
use legato_mir::{Align, Slot};

use super::DebugIndex;
use super::node::{Node, NodeId};

/// A scope of the source, and the location of the call that it was inlined at.
type Instance = (NodeId, Option<NodeId>);

pub struct Scopes<'a, 's> {
    pub index: &'s DebugIndex<'a>,
    known: HashMap<Instance, (Scope, File)>,
    declared: HashSet<(NodeId, Scope)>,
}

fn instance(location: &Node) -> Option<Instance> {
    Some((location.id("scope")?, location.id("inlinedAt")))
}

fn placed(location: &Node, (scope, file): (Scope, File)) -> Location {
    let [line, column] = ["line", "column"].map(|name| location.number(name).unwrap_or(0));
    Location { file, line, column, scope }
}

impl<'a, 's> Scopes<'a, 's> {
    /// Starts the function whose `!dbg` node is named at `at`.
    pub fn new(index: &'s DebugIndex<'a>, at: usize, info: &mut FunctionInfo) -> Option<Self> {
        let id = index.metadata.id_at(at)?;
        let (&routine, file) = (index.routines.get(&id)?, index.file(&index.metadata.node(id)?));
        let own = ((id, None), (info.scopes.push(ScopeInfo::Function(routine)), file));
        Some(Scopes { index, known: HashMap::from_iter([own]), declared: HashSet::default() })
    }

    /// The location that is named at `at`.
    pub fn location(&mut self, at: usize, info: &mut FunctionInfo) -> Option<Location> {
        let node = self.index.metadata.node(self.index.metadata.id_at(at)?)?;
        Some(placed(&node, self.scope(instance(&node)?, info)?))
    }

    /// Walks up to a scope that is known, and adds those on the way from the outermost on.
    fn scope(&mut self, mut key: Instance, info: &mut FunctionInfo) -> Option<(Scope, File)> {
        let (index, mut chain) = (self.index, Vec::new());
        while !self.known.contains_key(&key) {
            // A longer chain is a circle.
            let node =
                index.metadata.node(key.0).filter(|_| chain.len() < index.metadata.all.len())?;
            let (file, only_changes_file) = (index.file(&node), node.kind == "DILexicalBlockFile");
            chain.push((key, file, only_changes_file));
            key = match node.kind {
                "DISubprogram" => instance(&index.metadata.node(key.1?)?)?,
                _ => (node.id("scope")?, key.1),
            };
        }
        let mut outer = self.known[&key];
        for (key, file, only_changes_file) in chain.into_iter().rev() {
            let scope = match index.routines.get(&key.0) {
                Some(&routine) => {
                    let call = placed(&index.metadata.node(key.1?)?, outer);
                    info.scopes.push(ScopeInfo::Inlined { routine, call })
                }
                None if only_changes_file => outer.0,
                None => info.scopes.push(ScopeInfo::Block { parent: outer.0 }),
            };
            outer = (scope, file);
            self.known.insert(key, outer);
        }
        Some(outer)
    }

    /// Whether the place that these expressions lead from holds the variable's address, and not the
    /// variable. `None` if they say anything else.
    pub fn is_indirect(&self, expressions: &[usize]) -> Option<bool> {
        let (metadata, mut operations) = (&self.index.metadata, Vec::new());
        for &at in expressions {
            operations.extend(metadata.node(metadata.id_at(at)?)?.operations());
        }
        matches!(operations[..], [] | ["DW_OP_deref"]).then_some(!operations.is_empty())
    }

    /// Adds the variable that is named at `at`, unless the scope of `location` has it already.
    pub fn declare(
        &mut self,
        [at, location]: [usize; 2],
        (slot, align): (Slot, Align),
        is_indirect: bool,
        info: &mut FunctionInfo,
    ) -> Option<()> {
        let (index, metadata) = (self.index, &self.index.metadata);
        let (id, inlined_at) =
            (metadata.id_at(at)?, instance(&metadata.node(metadata.id_at(location)?)?)?.1);
        let node = metadata.node(id)?;
        let declared = placed(&node, self.scope((node.id("scope")?, inlined_at), info)?);
        let (name, ty, parameter) =
            (node.text("name"), index.ty(node.id("type"))?, node.number("arg"));
        let variable = Variable { name, ty, declared, parameter, slot, align, is_indirect };
        self.declared.insert((id, declared.scope)).then(|| info.variables.push(variable))
    }
}
