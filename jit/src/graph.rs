//! Which definitions of one module are in use, and which names of the linker they keep in use.
//!
//! A node is a definition. The *roots* are those that have a name in the linker. A reference to a
//! local definition is an edge to its node, and one to anything shared is an edge to its name.
//!
//! Each node counts the live edges that lead to it, and one more if it is a root. Counts alone would
//! never free local functions that call each other, so [`Graph::dying`] does a trial deletion: it
//! takes all that the released roots reach, and spares what something outside of that refers to.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub(crate) type Node = u32;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    Node(Node),
    Name(Arc<str>),
}

/// A module without edges takes no memory here.
#[derive(Default)]
pub(crate) struct Graph {
    /// Sorted. An edge is live if the node that it starts at is.
    edges: Box<[(Node, Target)]>,
    /// Up to the last node that an edge starts or ends at.
    counts: Box<[u32]>,
}

impl Graph {
    pub fn new(mut edges: Vec<(Node, Target)>, roots: &[Node]) -> Graph {
        edges.sort_unstable();
        edges.dedup();
        let ends = edges.iter().map(|edge| match *edge {
            (from, Target::Node(to)) => from.max(to),
            (from, Target::Name(_)) => from,
        });
        let Some(last) = ends.max() else { return Graph::default() };
        let mut graph = Graph { edges: edges.into(), counts: Box::default() };
        let mut counts = vec![0; last as usize + 1];
        let mut pending: Vec<Node> = roots.iter().copied().filter(|&root| root <= last).collect();
        while let Some(node) = pending.pop() {
            counts[node as usize] += 1;
            if counts[node as usize] == 1 {
                pending.extend(graph.successors(node));
            }
        }
        graph.counts = counts.into();
        graph
    }

    fn targets(&self, node: Node) -> impl Iterator<Item = &Target> {
        let first = self.edges.partition_point(|&(from, _)| from < node);
        self.edges[first..].iter().take_while(move |&&(from, _)| from == node).map(|(_, to)| to)
    }

    fn successors(&self, node: Node) -> impl Iterator<Item = Node> {
        self.targets(node).filter_map(|target| match *target {
            Target::Node(node) => Some(node),
            Target::Name(_) => None,
        })
    }

    /// The names that `node` itself refers to.
    pub fn names(&self, node: Node) -> impl Iterator<Item = &Arc<str>> {
        self.targets(node).filter_map(|target| match target {
            Target::Name(name) => Some(name),
            Target::Node(_) => None,
        })
    }

    pub fn live_nodes(&self) -> impl Iterator<Item = Node> {
        (0..).zip(&self.counts).filter(|&(_, &count)| count > 0).map(|(node, _)| node)
    }

    /// The nodes that go out of use if `roots` are released.
    pub fn dying(&self, roots: &[Node]) -> Vec<Node> {
        // What is left of the count of each node that the roots reach, without the edges among those.
        let mut rest: HashMap<Node, u32> = HashMap::default();
        let mut pending: Vec<Node> = self.known(roots).collect();
        while let Some(node) = pending.pop() {
            *rest.entry(node).or_insert_with(|| {
                pending.extend(self.successors(node));
                self.counts[node as usize]
            }) -= 1;
        }
        pending.extend(rest.iter().filter(|&(_, &count)| count > 0).map(|(&node, _)| node));
        while let Some(spared) = pending.pop() {
            if rest.remove(&spared).is_some() {
                pending.extend(self.successors(spared));
            }
        }
        rest.into_keys().collect()
    }

    /// Releases `roots`, given what [`Graph::dying`] says of them.
    pub fn release(&mut self, roots: &[Node], dying: &[Node]) {
        let edges = dying.iter().flat_map(|&node| self.successors(node));
        let lowered: Vec<Node> = self.known(roots).chain(edges).collect();
        for node in lowered {
            self.counts[node as usize] -= 1;
        }
    }

    /// Whether `root` keeps `name` in use, by way of nodes that are not yet `visited`.
    pub fn leads_to(&self, root: Node, name: &str, visited: &mut HashSet<Node>) -> bool {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if visited.insert(node) {
                if self.names(node).any(|it| **it == *name) {
                    return true;
                }
                pending.extend(self.successors(node));
            }
        }
        false
    }

    fn known(&self, nodes: &[Node]) -> impl Iterator<Item = Node> {
        nodes.iter().copied().filter(|&node| (node as usize) < self.counts.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releasing_roots_leaves_what_the_others_reach() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut edge = || (random.u32(..12), Target::Node(random.u32(..12)));
            let edges: Vec<_> = (0..14).map(|_| edge()).collect();
            let mut roots: Vec<Node> = (0..6).collect();
            let mut graph = Graph::new(edges.clone(), &roots);
            while !roots.is_empty() {
                let released = roots.split_off(random.usize(..roots.len()));
                graph.release(&released, &graph.dying(&released));
                assert_eq!(graph.counts, Graph::new(edges.clone(), &roots).counts);
            }
        }
    }
}
