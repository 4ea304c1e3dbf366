//! Bounds on what odd metadata can ask of the writer of DWARF.

use legato_mir::IdVec;
use legato_mir::debug::{Entity, EntityInfo, Kind, MAX_NESTING};

type Entities = IdVec<Entity, EntityInfo>;

/// Nodes may share a long name or list, and each gets a copy. These bytes bound the copies: so many
/// in any module, and so many more for each node.
const BASE_ALLOWANCE: usize = 1 << 24;
const BYTES_PER_NODE: usize = 2048;

/// About what an entry takes in the writer, without its names.
const BYTES_PER_ENTRY: usize = 128;

/// The bytes that copies may still take.
#[derive(Clone, Copy)]
pub struct Allowance(usize);

impl Allowance {
    pub fn for_nodes(count: usize) -> Allowance {
        Allowance(BASE_ALLOWANCE + BYTES_PER_NODE * count)
    }

    /// Takes the bytes of one copy of an entity. `None` if too few are left.
    #[inline]
    pub fn charge(&mut self, info: &EntityInfo) -> Option<()> {
        let of_kind = match &info.kind {
            Kind::TemplateParameter(name) => name.len(),
            Kind::Global(pieces) => size_of_val(pieces.as_slice()),
            _ => 0,
        };
        let names = info.name.len() + info.linkage_name.len();
        self.take(BYTES_PER_ENTRY + of_kind + names + size_of_val(info.parts.as_slice()))
    }

    #[inline]
    fn take(&mut self, bytes: usize) -> Option<()> {
        self.0 = self.0.checked_sub(bytes)?;
        Some(())
    }

    /// Takes the bytes of an entity and of all that it contains.
    fn charge_with_parts(&mut self, info: &EntityInfo, entities: &Entities) -> Option<()> {
        self.charge(info)?;
        let parameters = match (&info.kind, info.ty) {
            (Kind::Function { .. }, Some(signature)) => entities[signature].parts.len(),
            (Kind::Signature, _) => info.parts.len(),
            _ => 0,
        };
        self.take(BYTES_PER_ENTRY * parameters)?;
        for part in info.parts.iter().map(|&part| &entities[part]) {
            if info.kind.contains(&part.kind) {
                self.charge_with_parts(part, entities)?;
            }
        }
        Some(())
    }
}

/// A part is written once for each entity that contains it. If that takes more than the allowance,
/// this removes all parts. It says whether they have stayed.
pub fn limit_parts(entities: &mut Entities, mut allowance: Allowance) -> bool {
    let fits = entities.iter().all(|info| allowance.charge_with_parts(info, entities).is_some());
    if !fits {
        for info in entities.iter_mut() {
            info.parts.clear();
        }
    }
    fits
}

/// Moves to the top level what is nested too deeply, or in a cycle.
pub fn limit_nesting(entities: &mut Entities) {
    let is_too_deep = |&entity: &Entity| {
        let mut chain = std::iter::successors(Some(entity), |&inner| entities[inner].parent);
        chain.nth(MAX_NESTING).is_some()
    };
    let too_deep: Vec<Entity> = entities.ids().filter(is_too_deep).collect();
    for entity in too_deep {
        entities[entity].parent = None;
    }
}
