//! Puts the types of the source in an order that follows from their contents.
//!
//! Text and bitcode list the same nodes in different orders, and must give the same object. So types
//! are sorted by all but their references, and each run of equal ones is then split by the places of
//! the types that they refer to, until no run splits. What is still equal then is one type.

use std::ops::Range;

use legato_mir::debug::{Shape, SourceType, TypeInfo};
use legato_mir::{Id, IdVec};

/// A round looks one reference deeper. Past this, equal types stay apart, in the order of the input.
const MAX_ROUNDS: usize = 64;

/// Sorts and merges the `types`, and gives what each has become.
pub fn sort_types(types: &mut IdVec<SourceType, TypeInfo>) -> IdVec<SourceType, SourceType> {
    let mut targets: IdVec<SourceType, Vec<SourceType>> = IdVec::default();
    for ty in types.iter_mut() {
        let blanked = references(&mut ty.shape).map(|it| std::mem::replace(it, SourceType::FIRST));
        targets.push(blanked.collect());
    }
    let mut order: Vec<SourceType> = types.ids().collect();
    // Where the run that each type is in starts.
    let mut places = IdVec::filled(types.len(), 0);
    let mut runs = Vec::new();
    split(&mut order, 0..types.len(), |ty| &types[ty], &mut places, &mut runs);

    let mut is_settled = false;
    for _ in 0..MAX_ROUNDS {
        let before = places.clone();
        for run in std::mem::take(&mut runs) {
            let key = |ty: SourceType| Vec::from_iter(targets[ty].iter().map(|&it| before[it]));
            split(&mut order, run, key, &mut places, &mut runs);
        }
        is_settled = places == before;
        if is_settled {
            break;
        }
    }

    let mut renamed = IdVec::filled(types.len(), SourceType::FIRST);
    let mut kept = Vec::new();
    for (place, &ty) in order.iter().enumerate() {
        if places[ty] == place || !is_settled {
            kept.push(ty);
        }
        renamed[ty] = SourceType::new(kept.len() - 1);
    }
    let mut unsorted = std::mem::take(types);
    for ty in kept {
        let blank = TypeInfo { name: String::new(), size: None, shape: Shape::Alias(None) };
        let mut info = std::mem::replace(&mut unsorted[ty], blank);
        for (reference, &target) in references(&mut info.shape).zip(&targets[ty]) {
            *reference = renamed[target];
        }
        types.push(info);
    }
    renamed
}

/// Sorts one `run` of the `order` by a key, and adds the runs of several types that it splits into.
fn split<K: Ord>(
    order: &mut [SourceType],
    run: Range<usize>,
    key: impl Fn(SourceType) -> K,
    places: &mut IdVec<SourceType, usize>,
    runs: &mut Vec<Range<usize>>,
) {
    let mut keyed: Vec<_> = order[run.clone()].iter().map(|&ty| (key(ty), ty)).collect();
    keyed.sort_unstable();
    let mut start = run.start;
    for equal in keyed.chunk_by(|left, right| left.0 == right.0) {
        for (offset, &(_, ty)) in equal.iter().enumerate() {
            order[start + offset] = ty;
            places[ty] = start;
        }
        if equal.len() > 1 {
            runs.push(start..start + equal.len());
        }
        start += equal.len();
    }
}

fn references(shape: &mut Shape) -> impl Iterator<Item = &mut SourceType> {
    let (single, signature, members): (_, &mut [_], &mut [_]) = match shape {
        Shape::Base(_) | Shape::Enum(_) => (None, &mut [], &mut []),
        Shape::Pointer(target) | Shape::Alias(target) | Shape::Modified(_, target) => {
            (target.as_mut(), &mut [], &mut [])
        }
        Shape::Array { element, .. } => (Some(element), &mut [], &mut []),
        Shape::Function(types) => (None, types, &mut []),
        Shape::Struct(members) | Shape::Union(members) => (None, &mut [], members),
    };
    let of_members =
        members.iter_mut().map(|member: &mut legato_mir::debug::Member| &mut member.ty);
    single.into_iter().chain(signature.iter_mut().filter_map(Option::as_mut)).chain(of_members)
}
