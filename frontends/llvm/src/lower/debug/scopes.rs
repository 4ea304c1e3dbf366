//! The scopes, locations and variables of one function.

use foldhash::{HashMap, HashSet};
use legato_mir::debug::{File, FunctionInfo, Location, Scope, ScopeInfo, Variable};
use legato_mir::{Align, Slot};

use super::DebugInfo;
use crate::lower::metadata::{DebugLocation, Metadata, Node, NodeId};

/// One copy of a scope of the source: inlining makes several.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instance {
    scope: NodeId,
    /// The location of the call that it was inlined at.
    inlined_at: Option<NodeId>,
}

impl Instance {
    fn of(location: &impl Node) -> Option<Instance> {
        Some(Instance { scope: location.id("scope")?, inlined_at: location.id("inlinedAt") })
    }
}

/// What an [`Instance`] has become.
#[derive(Clone, Copy)]
struct Lowered {
    scope: Scope,
    file: File,
}

impl Lowered {
    /// The line and the column of `node`, in this scope.
    fn locate(self, node: &impl Node) -> Location {
        Location {
            file: self.file,
            line: node.number("line").unwrap_or(0),
            column: node.number("column").unwrap_or(0),
            scope: self.scope,
        }
    }
}

/// The metadata of a `#dbg_declare` or a `#dbg_assign`.
pub struct Declaration<'a> {
    pub variable: NodeId,
    pub location: DebugLocation,
    /// What leads from the record's address to the variable.
    pub expressions: &'a [NodeId],
}

pub struct Scopes<'d, M> {
    debug: &'d DebugInfo<M>,
    known: HashMap<Instance, Lowered>,
    /// Those that a walk has passed. Any that is not known leads to no function, or round in a circle.
    passed: HashSet<Instance>,
    declared: HashSet<(NodeId, Scope)>,
}

impl<'d, M: Metadata> Scopes<'d, M> {
    /// Starts the function that `subprogram` describes.
    pub(in crate::lower) fn new(
        debug: &'d DebugInfo<M>,
        subprogram: NodeId,
        info: &mut FunctionInfo,
    ) -> Option<Self> {
        let routine = *debug.routines.get(&subprogram)?;
        let file = debug.file(&debug.metadata.node(subprogram)?);
        let scope = info.scopes.push(ScopeInfo::Function(routine));
        let mut known = HashMap::default();
        known.insert(Instance { scope: subprogram, inlined_at: None }, Lowered { scope, file });
        Some(Scopes { debug, known, passed: HashSet::default(), declared: HashSet::default() })
    }

    pub(in crate::lower) fn keeps_addresses(&self) -> bool {
        self.debug.keeps_addresses
    }

    pub fn read(&self, location: NodeId) -> Option<DebugLocation> {
        self.debug.metadata.location(location)
    }

    #[inline]
    pub(in crate::lower) fn location(
        &mut self,
        DebugLocation { scope, inlined_at, line, column }: DebugLocation,
        info: &mut FunctionInfo,
    ) -> Option<Location> {
        let instance = Instance { scope, inlined_at };
        let known = self.known.get(&instance).copied();
        let Lowered { scope, file } = known.or_else(|| self.scope(instance, info))?;
        Some(Location { file, line, column, scope })
    }

    /// Walks up to a scope that is known, and adds those on the way from the outermost on.
    fn scope(&mut self, mut instance: Instance, info: &mut FunctionInfo) -> Option<Lowered> {
        let debug = self.debug;
        let metadata = &debug.metadata;
        let mut chain = Vec::new();
        while !self.known.contains_key(&instance) {
            if !self.passed.insert(instance) {
                return None;
            }
            let node = metadata.node(instance.scope)?;
            let only_changes_file = node.kind() == "DILexicalBlockFile";
            chain.push((instance, debug.file(&node), only_changes_file));
            instance = match node.kind() {
                "DISubprogram" => Instance::of(&metadata.node(instance.inlined_at?)?)?,
                _ => Instance { scope: node.id("scope")?, ..instance },
            };
        }
        let mut outer = self.known[&instance];
        for (instance, file, only_changes_file) in chain.into_iter().rev() {
            let scope = match debug.routines.get(&instance.scope) {
                Some(&routine) => {
                    let call = outer.locate(&metadata.node(instance.inlined_at?)?);
                    info.scopes.push(ScopeInfo::Inlined { routine, call })
                }
                None if only_changes_file => outer.scope,
                None => info.scopes.push(ScopeInfo::Block { parent: outer.scope }),
            };
            outer = Lowered { scope, file };
            self.known.insert(instance, outer);
        }
        Some(outer)
    }

    /// Whether the declared place holds the variable's address, and not the variable. `None` if the
    /// expressions say anything else.
    pub(in crate::lower) fn is_indirect(&self, declaration: &Declaration) -> Option<bool> {
        let mut is_indirect = false;
        for &id in declaration.expressions {
            for operation in self.debug.metadata.node(id)?.operations() {
                if is_indirect || operation != super::expression::DEREF {
                    return None;
                }
                is_indirect = true;
            }
        }
        Some(is_indirect)
    }

    /// Adds a variable, unless its scope has it already.
    pub(in crate::lower) fn declare(
        &mut self,
        declaration: &Declaration,
        slot: Slot,
        align: Align,
        is_indirect: bool,
        info: &mut FunctionInfo,
    ) -> Option<()> {
        let debug = self.debug;
        let inlined_at = declaration.location.inlined_at;
        let &(local, scope) = debug.locals.by_node.get(&declaration.variable)?;
        let scope = self.scope(Instance { scope, inlined_at }, info)?;
        let variable = Variable { local, scope: scope.scope, slot, align, is_indirect };
        if self.declared.insert((declaration.variable, scope.scope)) {
            info.variables.push(variable);
        }
        Some(())
    }
}
