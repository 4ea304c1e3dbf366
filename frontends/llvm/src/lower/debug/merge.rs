//! Merges the entities that are equal, with all that they refer to.
//!
//! Linked modules describe a type once for each unit. And bitcode merges equal nodes that text may
//! keep apart, yet both must give the same object.
//!
//! Entities start in one class if they are equal in all but their references. Each round then moves
//! out of a class the members that refer to other classes than its leader does, until none moves.
//! The classes do not depend on the order of the input, only their leaders do.

use foldhash::{HashMap, HashMapExt};
use legato_mir::IdVec;
use legato_mir::debug::{Entity, EntityInfo};
use smallvec::SmallVec;

/// A round looks one reference deeper. If so many do not settle the classes, nothing is merged.
const MAX_ROUNDS: u8 = 128;

type Entities = IdVec<Entity, EntityInfo>;

/// Points all references at the leaders of the classes, and gives the leader of each entity.
pub fn merge_equal(entities: &mut Entities) -> IdVec<Entity, Entity> {
    let targets = Targets::take(entities);
    let mut leaders = IdVec::with_capacity(entities.len());
    let mut by_contents = HashMap::with_capacity(entities.len());
    for (entity, info) in entities.enumerate() {
        leaders.push(*by_contents.entry(info).or_insert(entity));
    }
    if !split_classes(&mut leaders, &targets) {
        leaders.clear();
        leaders.extend(entities.ids());
    }
    let mut next = 0;
    for info in entities.iter_mut() {
        visit_references(info, |reference| {
            *reference = leaders[targets.all[next]];
            next += 1;
        });
    }
    leaders
}

/// Says whether the classes have settled.
fn split_classes(leaders: &mut IdVec<Entity, Entity>, targets: &Targets) -> bool {
    let mut followers: Vec<Entity> = leaders.ids().collect();
    let mut new_leaders: HashMap<SmallVec<[Entity; 8]>, Entity> = HashMap::new();
    let mut moves = Vec::new();
    let users = Users::new(targets);
    // For each entity, the round after the latest one in which something that it refers to has moved.
    let mut due_in = IdVec::filled(leaders.len(), 0);
    for round in 0..MAX_ROUNDS {
        followers.retain(|&entity| leaders[entity] != entity);
        for &entity in &followers {
            let leader = leaders[entity];
            let is_due = due_in[entity] == round || due_in[leader] == round;
            if is_due && !targets.agree(entity, leader, leaders) {
                let mut key = SmallVec::new();
                key.push(leader);
                key.extend(targets.of(entity).iter().map(|&target| leaders[target]));
                moves.push((entity, *new_leaders.entry(key).or_insert(entity)));
            }
        }
        if moves.is_empty() {
            return true;
        }
        for (entity, leader) in moves.drain(..) {
            leaders[entity] = leader;
            for user in users.of(entity) {
                due_in[user] = round + 1;
            }
        }
        new_leaders.clear();
    }
    false
}

/// What refers to each entity, as linked lists.
struct Users {
    /// An index into `links`.
    first: IdVec<Entity, usize>,
    /// Each has a user, and the index of the next link. A list ends with an index that is too large.
    links: Vec<(Entity, usize)>,
}

impl Users {
    fn new(targets: &Targets) -> Users {
        let mut first = IdVec::filled(targets.spans.len(), usize::MAX);
        let mut links = Vec::with_capacity(targets.all.len());
        for user in targets.spans.ids() {
            for &target in targets.of(user) {
                let next = std::mem::replace(&mut first[target], links.len());
                links.push((user, next));
            }
        }
        Users { first, links }
    }

    fn of(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let first = self.links.get(self.first[entity]);
        std::iter::successors(first, |&&(_, next)| self.links.get(next)).map(|&(user, _)| user)
    }
}

/// What each entity refers to.
struct Targets {
    all: Vec<Entity>,
    spans: IdVec<Entity, (usize, usize)>,
}

impl Targets {
    /// Leaves the same blank in place of each reference.
    fn take(entities: &mut Entities) -> Targets {
        let mut all = Vec::with_capacity(3 * entities.len());
        let mut spans = IdVec::with_capacity(entities.len());
        for info in entities.iter_mut() {
            let start = all.len();
            visit_references(info, |it| all.push(std::mem::replace(it, Entity::FIRST)));
            spans.push((start, all.len()));
        }
        Targets { all, spans }
    }

    #[inline]
    fn of(&self, entity: Entity) -> &[Entity] {
        let (start, end) = self.spans[entity];
        &self.all[start..end]
    }

    /// Whether two entities of one class refer to the same classes.
    #[inline]
    fn agree(&self, first: Entity, second: Entity, leaders: &IdVec<Entity, Entity>) -> bool {
        let own = self.of(first);
        let other = &self.of(second)[..own.len()];
        (0..own.len()).all(|index| leaders[own[index]] == leaders[other[index]])
    }
}

#[inline]
fn visit_references(info: &mut EntityInfo, mut visit: impl FnMut(&mut Entity)) {
    if let Some(parent) = &mut info.parent {
        visit(parent);
    }
    if let Some(ty) = &mut info.ty {
        visit(ty);
    }
    if let Some(related) = &mut info.related {
        visit(related);
    }
    info.parts.iter_mut().for_each(visit);
}
