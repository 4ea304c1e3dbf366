//! Takes names out of the linker, and frees the units that nothing holds any more.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Linker;
use super::names::Names;
use crate::error::{Error, Result};
use crate::graph::Node;
use crate::lock;
use crate::unit::Unit;

/// What is let go of, by the number of its unit.
#[derive(Default)]
pub(super) struct Release(BTreeMap<u64, Share>);

/// One unit's part of a [`Release`].
struct Share {
    unit: Arc<Unit>,
    roots: Vec<Node>,
    holders: u32,
    /// The nodes that go out of use with the roots.
    dying: Vec<Node>,
}

/// A release whose consequences have been worked out.
pub(super) struct PreparedRelease(Release);

impl Release {
    fn share(&mut self, unit: &Arc<Unit>) -> &mut Share {
        let new = || Share { unit: unit.clone(), roots: Vec::new(), holders: 0, dying: Vec::new() };
        self.0.entry(unit.number).or_insert_with(new)
    }

    pub fn add_root(&mut self, unit: &Arc<Unit>, root: Node) {
        self.share(unit).roots.push(root);
    }

    fn add_holder(&mut self, unit: &Arc<Unit>) {
        self.share(unit).holders += 1;
    }

    pub fn prepare(mut self) -> PreparedRelease {
        for share in self.0.values_mut() {
            let state = lock(&share.unit.state);
            if share.holders == state.holders {
                share.roots.push(state.module_node);
            }
            share.dying = state.graph.dying(&share.roots);
        }
        PreparedRelease(self)
    }
}

impl PreparedRelease {
    /// Calls `visit` for each use of a name that ends.
    fn for_each_ending_use(&self, mut visit: impl FnMut(&str)) {
        for share in self.0.0.values() {
            let state = lock(&share.unit.state);
            for name in share.dying.iter().flat_map(|&node| state.graph.names(node)) {
                visit(name);
            }
        }
    }

    /// Gives the units that are to be unloaded.
    pub fn carry_out(self, names: &mut Names) -> Vec<Arc<Unit>> {
        self.for_each_ending_use(|name| {
            names.held.get_mut(name).expect("a name that is in use is held").users -= 1;
        });
        let mut unheld = Vec::new();
        for (number, share) in self.0.0 {
            let mut state = lock(&share.unit.state);
            state.graph.release(&share.roots, &share.dying);
            state.holders -= share.holders;
            if state.holders == 0 {
                names.waiting.remove(&number);
                unheld.push(share.unit.clone());
            }
        }
        unheld
    }
}

#[expect(unsafe_code, reason = "it frees code, and runs destructors")]
impl Linker {
    /// Removes all of `removed`, or none.
    ///
    /// # Safety
    ///
    /// Nothing runs or will use them, or any earlier body of them.
    pub unsafe fn remove(&self, removed: &[&str]) -> Result<()> {
        let mut names = lock(&self.names);
        // How many of the users of each name go too.
        let mut leaving_users: HashMap<&str, u32> = HashMap::default();
        let mut release = Release::default();
        for &name in removed {
            let undefined = || Error::Conflict(format!("the engine defines no {name:?} to remove"));
            let held = names.held.get(name).ok_or_else(undefined)?;
            if leaving_users.insert(name, 0).is_none() {
                release.add_root(&held.unit, held.node);
                let superseded = names.superseded.get(name).into_iter().flatten();
                for unit in superseded.chain(names.initializers.get(name)).chain([&held.unit]) {
                    release.add_holder(unit);
                }
            }
        }
        let release = release.prepare();
        release.for_each_ending_use(|name| {
            if let Some(count) = leaving_users.get_mut(name) {
                *count += 1;
            }
        });
        if let Some(name) =
            removed.iter().find(|&name| names.held[*name].users > leaving_users[name])
        {
            let user = find_user(&names, &leaving_users, name);
            return Err(Error::Conflict(format!(
                "{name:?} cannot be removed while {user} refers to it"
            )));
        }

        let unheld = release.carry_out(&mut names);
        let mut definitions = Vec::new();
        for &name in removed {
            definitions.extend(names.held.remove(name));
            names.superseded.remove(name);
            names.initializers.remove(name);
        }
        drop(names);
        self.unload(unheld);
        // Destructors may have called these by their entries.
        drop(definitions);
        Ok(())
    }

    /// Frees the bodies that have been replaced.
    ///
    /// # Safety
    ///
    /// No thread runs one of them, or will return to one.
    pub unsafe fn free_superseded(&self) {
        let mut names = lock(&self.names);
        let mut release = Release::default();
        for unit in std::mem::take(&mut names.superseded).values().flatten() {
            release.add_holder(unit);
        }
        let unheld = release.prepare().carry_out(&mut names);
        drop(names);
        self.unload(unheld);
    }

    /// Runs the destructors of `units`, the newest first, and then lets go of them all.
    pub(super) fn unload(&self, mut units: Vec<Arc<Unit>>) {
        units.sort_unstable_by_key(|unit| unit.number);
        for unit in units.iter().rev() {
            if let Some(handle) = unit.runtime.as_ref().and_then(|it| it.handle.as_ref()) {
                // SAFETY: none of the units has been freed, and the rest is still held.
                unsafe { handle.finalize() };
            }
        }
        for unit in &units {
            self.units_mut().remove(&unit.address());
        }
    }
}

/// Describes something that stays and refers to `name`. `leaving` has the names that go.
#[cold]
fn find_user(names: &Names, leaving: &HashMap<&str, u32>, name: &str) -> String {
    let mut staying: Vec<_> =
        names.held.iter().filter(|(it, _)| !leaving.contains_key(&***it)).collect();
    staying.sort_unstable_by_key(|&(name, _)| name);
    let mut visited: HashMap<u64, HashSet<Node>> = HashMap::default();
    for &(user, held) in &staying {
        let visited = visited.entry(held.unit.number).or_default();
        if lock(&held.unit.state).graph.leads_to(held.node, name, visited) {
            return format!("{user:?}");
        }
    }
    "a constructor, a destructor, a named section or the assembly of a module".to_owned()
}
