//! Type-based alias analysis: two accesses can overlap only if the path of one leads through the
//! base type of the other, and does so at the other's offset.

use legato_mir::{AccessPath, AliasTag, AliasType, AliasTypes};

/// A path that is longer than this may alias anything.
const MAX_DEPTH: usize = 32;

enum Descent {
    /// It reached the other base type, at this offset into it.
    Met(u64),
    /// It ended at this root.
    Missed(AliasType),
    TooDeep,
}

pub(super) fn may_alias(types: &AliasTypes, first: AliasTag, second: AliasTag) -> bool {
    if first == second {
        return true;
    }
    let first = types.tags[first];
    let second = types.tags[second];
    match (descend(types, first, second.base), descend(types, second, first.base)) {
        (Descent::Met(offset), _) => offset == second.offset,
        (_, Descent::Met(offset)) => offset == first.offset,
        // Types under different roots come from different languages.
        (Descent::Missed(first_root), Descent::Missed(second_root)) => first_root != second_root,
        _ => true,
    }
}

/// Follows the members that hold the access, until one has the type `goal`.
fn descend(types: &AliasTypes, path: AccessPath, goal: AliasType) -> Descent {
    let AccessPath { base: mut ty, mut offset, .. } = path;
    for _ in 0..MAX_DEPTH {
        if ty == goal {
            return Descent::Met(offset);
        }
        let members = &types.types[ty];
        let before = members.partition_point(|&(start, _)| start <= offset);
        let Some(&(start, member)) = members[..before].last() else { return Descent::Missed(ty) };
        ty = member;
        offset -= start;
    }
    Descent::TooDeep
}
