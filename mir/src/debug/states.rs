//! Walks a function along with a [`Flow`], and builds a state wherever the contents or the scope change.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::flow::{ContentId, Flow, Run};
use super::{FunctionInfo, Piece, PieceId, Scope, State, Variable};
use crate::cfg::Cfg;
use crate::{Function, Id, IdVec, List};

/// So many items, pieces and atoms are looked at in one walk, besides one new piece for each
/// instruction. The states after that are empty.
const MAX_STEPS: usize = 1 << 26;
/// A new piece takes a place in a hash table, and later passes work on it too.
const STEPS_PER_NEW_PIECE: usize = 256;

/// Tells the windows of one flow apart.
type WindowId = u32;

/// The bytes of `variable` from `start` up to `end` are those of `object` from `offset` on.
#[derive(Clone, Copy)]
pub(super) struct Window<Object> {
    pub id: WindowId,
    pub object: Object,
    pub offset: u32,
    pub variable: Variable,
    pub start: u32,
    pub end: u32,
    /// That of the object, if it has just one.
    pub only_atom: Option<u32>,
}

/// Makes the pieces that contents give, and each only once.
pub(super) struct Pieces {
    known: HashMap<Piece, PieceId>,
    /// For each atom, the latest run that has started there.
    latest: Vec<Option<Remembered>>,
}

#[derive(Clone, Copy)]
struct Remembered {
    window: WindowId,
    content: ContentId,
    /// That of the run.
    end: u32,
    piece: PieceId,
}

impl Pieces {
    pub fn new<Object: Id + Ord>(flow: &Flow<Object>) -> Pieces {
        Pieces { known: HashMap::default(), latest: vec![None; flow.atom_count()] }
    }

    pub fn add(&mut self, info: &mut FunctionInfo, piece: Piece) -> PieceId {
        *self.known.entry(piece).or_insert_with(|| info.pieces.push(piece))
    }

    /// Adds what is known of `window` to `out`.
    #[inline(always)]
    pub fn look_through<Object: Id + Ord>(
        &mut self,
        info: &mut FunctionInfo,
        flow: &Flow<Object>,
        window: &Window<Object>,
        out: &mut Vec<PieceId>,
    ) {
        if let Some(atom) = window.only_atom {
            let Some(content) = flow.content_of(atom as usize) else { return };
            if let Some(latest) = self.latest[atom as usize]
                && latest.window == window.id
                && latest.content == content
            {
                return out.push(latest.piece);
            }
        }
        self.add_runs(info, flow, window, out);
    }

    #[inline(never)]
    fn add_runs<Object: Id + Ord>(
        &mut self,
        info: &mut FunctionInfo,
        flow: &Flow<Object>,
        window: &Window<Object>,
        out: &mut Vec<PieceId>,
    ) {
        let &Window { object, offset, variable, start, end, .. } = window;
        flow.visit(object, offset..offset.saturating_add(end - start), |run| {
            let Run { first_atom, bytes, content } = run;
            let known = self.latest[first_atom]
                .filter(|it| (it.window, it.content, it.end) == (window.id, content, bytes.end));
            let piece = known.map(|known| known.piece).unwrap_or_else(|| {
                let content = flow.contents[content];
                let value = info.values.part(content.value, bytes.start - content.origin);
                let [start, end] = [bytes.start, bytes.end].map(|at| at - offset + start);
                self.add(info, Piece { variable, start, end, value })
            });
            self.latest[first_atom] =
                Some(Remembered { window: window.id, content, end: bytes.end, piece });
            out.push(piece);
        });
    }
}

/// For each scope, the place in reverse postorder of the last block with code from it.
pub(super) fn scope_ends(func: &Function, cfg: &Cfg) -> IdVec<Scope, u32> {
    let mut ends = IdVec::filled(func.debug.scopes.len(), 0);
    for (&block, rank) in cfg.reverse_postorder().iter().zip(0..) {
        for location in func.insts(block).filter_map(|inst| func[inst].location) {
            if let Some(source) = &func.locations[location].source {
                ends[source.scope] = rank;
            }
        }
    }
    for (scope, info) in func.debug.scopes.enumerate().rev() {
        if let Some(parent) = info.parent() {
            ends[parent] = ends[parent].max(ends[scope]);
        }
    }
    ends
}

/// Items that belong to variables, and so are visible in some scopes.
pub(super) struct Visible<T> {
    /// In order of their variables' scopes, and then of those variables.
    items: Vec<(Variable, T)>,
    scopes: IdVec<Scope, VisibleScope<T>>,
    /// The items of the scope that was listed last, in order of their variables.
    listed: Option<Scope>,
    list: Vec<T>,
}

#[derive(Clone, Copy)]
struct VisibleScope<T> {
    own: List<(Variable, T)>,
    /// The innermost scope at or around it that has any items, and the same without itself.
    nearest: Option<Scope>,
    outer: Option<Scope>,
}

impl<T: Copy> Visible<T> {
    pub fn new(info: &FunctionInfo, mut items: Vec<(Variable, T)>) -> Self {
        let scope_of = |&(variable, _): &(Variable, T)| info.variables[variable].scope;
        items.sort_by_key(|item| (scope_of(item), item.0));
        let mut scopes: IdVec<Scope, VisibleScope<T>> = IdVec::with_capacity(info.scopes.len());
        let mut end = 0;
        for (scope, scope_info) in info.scopes.enumerate() {
            let start = end;
            end += items[start..].iter().take_while(|item| scope_of(item) == scope).count();
            let outer = scope_info.parent().and_then(|parent| scopes[parent].nearest);
            let nearest = if start < end { Some(scope) } else { outer };
            scopes.push(VisibleScope { own: List::since(&items[..end], start), nearest, outer });
        }
        Visible { items, scopes, listed: None, list: Vec::new() }
    }

    /// Those of `scope` and of all around it.
    #[inline]
    fn list(&mut self, scope: Option<Scope>) -> &[T] {
        if std::mem::replace(&mut self.listed, scope) != scope {
            let chain: SmallVec<[Scope; 16]> =
                std::iter::successors(scope, |&it| self.scopes[it].outer).collect();
            let items =
                || chain.iter().rev().flat_map(|&it| &self.items[self.scopes[it].own.range()]);
            self.list.clear();
            let mut is_sorted = true;
            let mut latest = Variable::FIRST;
            for &scope in chain.iter().rev() {
                let own = &self.items[self.scopes[scope].own.range()];
                is_sorted &= latest <= own[0].0;
                latest = own[own.len() - 1].0;
                self.list.extend(own.iter().map(|&(_, item)| item));
            }
            if !is_sorted {
                let mut all: Vec<_> = items().collect();
                all.sort_by_key(|(variable, _)| *variable);
                self.list = all.into_iter().map(|&(_, item)| item).collect();
            }
        }
        &self.list
    }
}

/// Gives each instruction the state that `build` makes of the visible items and of its old state.
pub(super) fn restate<Object: Id + Ord, T: Copy>(
    func: &mut Function,
    cfg: &Cfg,
    mut flow: Flow<Object>,
    mut visible: Visible<T>,
    mut build: impl FnMut(&mut FunctionInfo, &Flow<Object>, &[T], State, &mut Vec<PieceId>),
) {
    // Instructions may share a location. The first changes it, and the others may need their own.
    let mut old_states = IdVec::filled(func.locations.len(), None);
    func.debug.states.grow(func.locations.len(), State::EMPTY);
    let mut budget = MAX_STEPS + STEPS_PER_NEW_PIECE * func.inst_count();
    let mut pieces = Vec::new();
    let mut state = State::EMPTY;
    for (rank, &block) in cfg.reverse_postorder().iter().enumerate() {
        flow.enter(rank);
        let mut built_for = None;
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            if let Some(id) = func[inst].location
                && let Some(source) = &func.locations[id].source
            {
                let info = &mut func.debug;
                let is_shared = old_states[id].is_some();
                let old = *old_states[id].get_or_insert(info.states[id]);
                let scope = visible.scopes[source.scope].nearest;
                if built_for.replace((scope, old)) != Some((scope, old)) {
                    pieces.clear();
                    if budget > 0 {
                        let items = visible.list(scope);
                        let piece_count = info.pieces.len();
                        build(info, &flow, items, old, &mut pieces);
                        let made = STEPS_PER_NEW_PIECE * (info.pieces.len() - piece_count);
                        let seen = items.len() + old.len() + pieces.len() + flow.visited.take();
                        budget = budget.saturating_sub(made + seen);
                    }
                    let likely = if info.members(old) == pieces { old } else { state };
                    state = info.add_state(&pieces, likely);
                }
                if !is_shared {
                    info.states[id] = state;
                } else if info.states[id] != state {
                    let own = func.add_location(func.locations[id], state);
                    func.set_location(inst, Some(own));
                }
            }
            if flow.step() {
                built_for = None;
            }
        }
    }
}
