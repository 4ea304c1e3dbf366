//! Accesses that step over several elements, such as the parts of complex numbers or of pixels.
//!
//! Those whose addresses lie within one step of each other form a *group*. A load reads all elements
//! of its steps and picks its own, so the group must touch the first and the last of a step. The stores
//! of a group must fill the step, and are done together where the last of them stands.

use super::graph::{Access, Graph};

/// Gives each access its place in its group. `None` if some group is not complete.
pub(super) fn form_groups(graph: &mut Graph) -> Option<()> {
    let accesses = &mut graph.accesses;
    for index in 0..accesses.len() {
        let stride = accesses[index].stride();
        if stride == 1 {
            continue;
        }
        let is_store = accesses[index].is_store;
        let neighbours = neighbours(accesses, &accesses[index]);
        let at = |position: i64| neighbours.iter().filter(move |&&(_, other)| other == position);
        let last = i64::from(stride - 1);
        let member = if is_store {
            let lowest = neighbours.iter().map(|&(_, position)| position).min()?;
            let is_filled = (lowest..=lowest + last).all(|position| at(position).count() == 1);
            if !is_filled || neighbours.len() != stride as usize {
                return None;
            }
            accesses[index].last_member = neighbours.last()?.0;
            -lowest
        } else {
            let has_ends = |&member: &i64| [0, last].iter().all(|end| at(end - member).count() > 0);
            (0..=last).find(has_ends)?
        };
        accesses[index].member = member as u32;
    }
    Some(())
}

/// The accesses that could share a group with `access`, and how many elements past it each lies.
fn neighbours(accesses: &[Access], access: &Access) -> Vec<(usize, i64)> {
    let size = i64::from(access.ty.bytes());
    let position = |other: &Access| {
        let distance = access.address.distance_to(&other.address)?;
        let is_near = distance.unsigned_abs() < access.address.step.unsigned_abs();
        let is_alike = other.ty == access.ty && (other.is_store || !access.is_store);
        (is_near && is_alike && distance % size == 0).then_some(distance / size)
    };
    accesses
        .iter()
        .enumerate()
        .filter_map(|(index, other)| Some((index, position(other)?)))
        .collect()
}
