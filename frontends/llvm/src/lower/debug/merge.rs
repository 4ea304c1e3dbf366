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
const MAX_ROUNDS: usize = 128;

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
    let mut merged = targets.all.iter().map(|&target| leaders[target]);
    for info in entities.iter_mut() {
        for (reference, leader) in references(info).zip(&mut merged) {
            *reference = leader;
        }
    }
    leaders
}

/// Says whether the classes have settled.
fn split_classes(leaders: &mut IdVec<Entity, Entity>, targets: &Targets) -> bool {
    let mut followers: Vec<Entity> = leaders.ids().collect();
    let mut new_leaders: HashMap<SmallVec<[Entity; 8]>, Entity> = HashMap::new();
    let mut moves = Vec::new();
    for _ in 0..MAX_ROUNDS {
        followers.retain(|&entity| leaders[entity] != entity);
        for &entity in &followers {
            let leader = leaders[entity];
            let mut pairs = targets.of(entity).iter().zip(targets.of(leader));
            if pairs.all(|(&own, &other)| leaders[own] == leaders[other]) {
                continue;
            }
            let mut key = SmallVec::new();
            key.push(leader);
            key.extend(targets.of(entity).iter().map(|&target| leaders[target]));
            moves.push((entity, *new_leaders.entry(key).or_insert(entity)));
        }
        if moves.is_empty() {
            return true;
        }
        for (entity, leader) in moves.drain(..) {
            leaders[entity] = leader;
        }
        new_leaders.clear();
    }
    false
}

/// What each entity refers to.
struct Targets {
    all: Vec<Entity>,
    spans: IdVec<Entity, (usize, usize)>,
}

impl Targets {
    /// Leaves the same blank in place of each reference.
    fn take(entities: &mut Entities) -> Targets {
        let mut all = Vec::new();
        let mut spans = IdVec::with_capacity(entities.len());
        for info in entities.iter_mut() {
            let start = all.len();
            references(info).for_each(|it| all.push(std::mem::replace(it, Entity::FIRST)));
            spans.push((start, all.len()));
        }
        Targets { all, spans }
    }

    fn of(&self, entity: Entity) -> &[Entity] {
        let (start, end) = self.spans[entity];
        &self.all[start..end]
    }
}

fn references(info: &mut EntityInfo) -> impl Iterator<Item = &mut Entity> {
    info.parent.iter_mut().chain(&mut info.ty).chain(&mut info.related).chain(&mut info.parts)
}
