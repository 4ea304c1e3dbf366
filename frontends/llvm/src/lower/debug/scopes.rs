//! The scopes, locations and variables of one function.

use foldhash::{HashMap, HashSet};
use legato_mir::Id;
use legato_mir::debug::{
    File, FunctionInfo, Local, Location, Scope, ScopeInfo, Variable, VariableInfo,
};
use smallvec::SmallVec;

use super::DebugInfo;
use super::assignments::Assignments;
use super::expression::Expression;
use crate::lower::metadata::{DebugLocation, Metadata, Node, NodeId};

/// The scopes that a function gets after so many variables have none.
const MAX_VARIABLES: usize = 1 << 20;

const SHORT_CHAIN: usize = 8;

/// One copy of a scope of the source: inlining makes several.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instance {
    scope: NodeId,
    /// The location of the call that it was inlined at.
    inlined_at: Option<NodeId>,
}

/// A scope on the way up to a known one.
struct Step {
    instance: Instance,
    file: File,
    only_changes_file: bool,
    /// Where it was inlined, if it is a routine.
    call: Option<DebugLocation>,
}

/// What an [`Instance`] has become.
#[derive(Clone, Copy)]
struct Lowered {
    scope: Scope,
    file: File,
    /// The others follow it, in the order of the module's locals.
    first_variable: Option<Variable>,
}

pub struct Scopes<'d, M> {
    debug: &'d DebugInfo<M>,
    known: HashMap<Instance, Lowered>,
    /// Those that a long walk has passed. Any that is not known leads to no function, or round in a circle.
    passed: HashSet<Instance>,
    /// The one that was asked for last.
    latest: (Instance, Lowered),
    pub(in crate::lower) assignments: Assignments,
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
        let first_variable = Self::add_variables(debug, subprogram, scope, info);
        let mut known = HashMap::default();
        let latest = (
            Instance { scope: subprogram, inlined_at: None },
            Lowered { scope, file, first_variable },
        );
        known.insert(latest.0, latest.1);
        Some(Scopes {
            debug,
            known,
            latest,
            passed: HashSet::default(),
            assignments: Assignments::default(),
        })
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
        let Lowered { scope, file, .. } = self.lowered(Instance { scope, inlined_at }, info)?;
        Some(Location { file, line, column, scope })
    }

    #[inline]
    fn lowered(&mut self, instance: Instance, info: &mut FunctionInfo) -> Option<Lowered> {
        if self.latest.0 != instance {
            let known = self.known.get(&instance).copied();
            self.latest = (instance, known.or_else(|| self.scope(instance, info))?);
        }
        Some(self.latest.1)
    }

    /// Walks up to a scope that is known, and adds those on the way from the outermost on.
    fn scope(&mut self, mut instance: Instance, info: &mut FunctionInfo) -> Option<Lowered> {
        let debug = self.debug;
        let metadata = &debug.metadata;
        let mut chain = SmallVec::<[Step; 4]>::new();
        let mut outer = loop {
            // Only a long way up is worth remembering, or can be a circle.
            if chain.len() >= SHORT_CHAIN && !self.passed.insert(instance) {
                return None;
            }
            let node = metadata.node(instance.scope)?;
            let call = match node.kind() {
                "DISubprogram" => Some(metadata.location(instance.inlined_at?)?),
                _ => None,
            };
            let only_changes_file = node.kind() == "DILexicalBlockFile";
            chain.push(Step { instance, file: debug.file(&node), only_changes_file, call });
            instance = match call {
                Some(DebugLocation { scope, inlined_at, .. }) => Instance { scope, inlined_at },
                None => Instance { scope: node.id("scope")?, ..instance },
            };
            if let Some(&known) = self.known.get(&instance) {
                break known;
            }
        };
        for Step { instance, file, only_changes_file, call } in chain.into_iter().rev() {
            let routine = call.and_then(|_| debug.routines.get(&instance.scope));
            let scope = match routine.zip(call) {
                Some((&routine, DebugLocation { line, column, .. })) => {
                    let call = Location { file: outer.file, line, column, scope: outer.scope };
                    info.scopes.push(ScopeInfo::Inlined { routine, call })
                }
                None if only_changes_file => outer.scope,
                None => info.scopes.push(ScopeInfo::Block { parent: outer.scope }),
            };
            let first_variable = Self::add_variables(debug, instance.scope, scope, info);
            outer = Lowered { scope, file, first_variable };
            self.known.insert(instance, outer);
        }
        Some(outer)
    }

    /// The copy of a local variable that belongs to an inlined call, or to the function itself.
    #[inline]
    pub(in crate::lower) fn variable(
        &mut self,
        node: NodeId,
        inlined_at: Option<NodeId>,
        info: &mut FunctionInfo,
    ) -> Option<Variable> {
        let &(local, scope) = self.debug.locals.by_node.get(&node)?;
        let first = self.lowered(Instance { scope, inlined_at }, info)?.first_variable?;
        Some(Variable::new(first.index() + local.index() - info.variables[first].local.index()))
    }

    pub fn expression(&self, id: NodeId) -> Expression {
        let node = self.debug.metadata.node(id);
        node.map_or_else(Expression::unknown, |node| Expression::parse(node.operations()))
    }

    /// Gives `scope` a copy of each variable that `node` declares, and gives the first. Even one that has
    /// no value hides its namesakes further out.
    fn add_variables(
        debug: &DebugInfo<M>,
        node: NodeId,
        scope: Scope,
        info: &mut FunctionInfo,
    ) -> Option<Variable> {
        let first = info.variables.len();
        let locals = debug.locals.by_scope.get(&node).filter(|_| first < MAX_VARIABLES)?;
        info.variables
            .extend(locals.clone().map(|index| VariableInfo { local: Local::new(index), scope }));
        Some(Variable::new(first))
    }
}
