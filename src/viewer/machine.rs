//! Follows the ops of machine IR from selection to the last pass before encoding.
//!
//! An op keeps its identity through all of these passes, so each is found by comparing two listings.

use foldhash::{HashMap, HashSet};
use legato_isel::{EditKind, ListedBlock, ListedEdit, ListedOp, OpClass, OpId, Value};
use legato_mir::{Function, LocationId};

use super::generic::Generic;
use super::selection;
use super::trace::{Action, Form, Kind, Node, Trace};

/// How far apart two ops may be that the peephole pass joins.
const PEEPHOLE_REACH: usize = 8;
/// Through how many jumps the copy that tail merging has kept is looked for.
const MAX_JUMPS: usize = 8;

pub(super) struct Machine {
    /// The function after the last pass.
    pub blocks: Vec<ListedBlock>,
    pub nodes: HashMap<OpId, Node>,
    /// The row that describes the frame, once that is laid out.
    pub frame: Option<Node>,
    /// By the numbers of the blocks.
    labels: HashMap<usize, Node>,
    /// The node that defines each virtual register.
    definitions: HashMap<Value, Node>,
}

/// The ops that no pass has removed.
fn live_ops(block: &ListedBlock) -> impl Iterator<Item = &ListedOp> {
    block.ops.iter().filter(|op| op.class != OpClass::Removed)
}

fn add_op(trace: &mut Trace, kind: Kind, op: &ListedOp) -> Node {
    trace.detailed_node(kind, op.text.clone(), op.notes.clone())
}

impl Machine {
    /// Starts with the stage `select`, which has made `blocks` of `func`.
    pub fn new(generic: &mut Generic, func: &Function, blocks: Vec<ListedBlock>) -> Machine {
        let mut nodes = HashMap::default();
        let mut labels = HashMap::default();
        let mut rows = Vec::new();
        for block in &blocks {
            let label = generic.trace.node(Kind::Label, block.label.clone());
            labels.insert(block.number, label);
            let mut own = vec![label];
            for op in &block.ops {
                let node = add_op(&mut generic.trace, Kind::Instruction, op);
                nodes.insert(op.id, node);
                own.push(node);
            }
            rows.push(own);
        }
        let definitions = selection::link(generic, func, &blocks, &rows);
        generic.trace.end_stage("select", Form::MachineIr, rows.concat());
        Machine { blocks, nodes, frame: None, labels, definitions }
    }

    /// Adds the nodes of what the allocator has put into `blocks`.
    pub fn add_edits(&mut self, trace: &mut Trace, blocks: &[ListedBlock], edits: &[ListedEdit]) {
        let selected: Vec<Node> =
            self.blocks.iter().flat_map(|block| &block.ops).map(|op| self.nodes[&op.id]).collect();
        let edits: HashMap<OpId, &ListedEdit> = edits.iter().map(|edit| (edit.op, edit)).collect();
        for op in blocks.iter().flat_map(live_ops) {
            let Some(edit) = edits.get(&op.id) else { continue };
            let kind = match edit.kind {
                EditKind::Move => Kind::Move,
                EditKind::Spill => Kind::Spill,
                EditKind::Reload => Kind::Reload,
                EditKind::Rematerialization => Kind::Rematerialization,
            };
            let node = add_op(trace, kind, op);
            self.nodes.insert(op.id, node);
            let definition = edit.value.and_then(|value| self.definitions.get(&value).copied());
            let step = trace.link(Action::Add, definition, &edit.reason, node);
            step.see = Some(selected[edit.before]);
        }
    }

    pub fn set_frame(&mut self, trace: &mut Trace, description: Option<String>) {
        let Some(description) = description.filter(|_| self.frame.is_none()) else { return };
        let node = trace.node(Kind::Label, description);
        let rule = "the frame holds saved registers, stack slots and spills, and aligns the stack";
        trace.link(Action::Add, None, rule, node);
        self.frame = Some(node);
    }

    /// Ends the stage of `pass`, which has left `blocks`.
    pub fn end_pass(&mut self, trace: &mut Trace, pass: &'static str, blocks: Vec<ListedBlock>) {
        let before = std::mem::replace(&mut self.blocks, blocks);
        if pass == "flags" {
            self.follow_exchanges(trace, &before);
        }
        let mut originals = None;
        let mut changed = HashSet::default();
        let mut rows = Vec::from_iter(self.frame);
        for block in &self.blocks {
            let label = match self.labels.get(&block.number) {
                Some(&old) => {
                    trace.revise(old, block.label.clone(), Action::Update, relabeling(pass))
                }
                None => trace.node(Kind::Label, block.label.clone()),
            };
            self.labels.insert(block.number, label);
            rows.push(label);
            for op in live_ops(block) {
                let node = match self.nodes.get(&op.id) {
                    Some(&old) if trace.text(old) == op.text && trace.detail(old) == op.notes => {
                        old
                    }
                    Some(&old) => {
                        let node = add_op(trace, trace.kind(old), op);
                        trace.link(Action::Update, Some(old), why_changed(pass), node);
                        changed.insert(op.id);
                        node
                    }
                    None => {
                        let originals = originals.get_or_insert_with(|| self.by_origin(&before));
                        add_late_op(trace, pass, op, originals)
                    }
                };
                self.nodes.insert(op.id, node);
                rows.push(node);
            }
        }
        self.end_removed(trace, pass, &before, &changed);
        trace.end_stage(pass, Form::MachineIr, rows);
    }

    /// A target reorders instructions by exchanging them between ops. Their nodes go with them.
    fn follow_exchanges(&mut self, trace: &mut Trace, before: &[ListedBlock]) {
        for (block, old) in self.blocks.iter().zip(before) {
            let pairs = block.ops.iter().zip(&old.ops).filter(|(op, old)| op.text != old.text);
            let changed: Vec<&ListedOp> = pairs.map(|(op, _)| op).collect();
            for op in &changed {
                let holds_it = |other: &&&ListedOp| {
                    let text = self.nodes.get(&other.id).map(|&node| trace.text(node));
                    text == Some(&op.text) && op.text != other.text
                };
                if let Some(other) = changed.iter().find(holds_it) {
                    let [own, wanted] = [op.id, other.id].map(|id| self.nodes[&id]);
                    self.nodes.insert(op.id, wanted);
                    self.nodes.insert(other.id, own);
                }
            }
            for op in changed {
                let node = self.nodes[&op.id];
                if trace.text(node) == op.text {
                    let rule = "reordered, so that the comparison stands next to its branch";
                    trace.step(Action::Note, Some(node), rule);
                }
            }
        }
    }

    fn by_origin<'a>(&self, blocks: &'a [ListedBlock]) -> Originals<'a> {
        let mut originals = Originals::default();
        for op in blocks.iter().flat_map(live_ops) {
            originals.insert((op.location, Some(&op.text)), self.nodes[&op.id]);
            originals.insert((op.location, None), self.nodes[&op.id]);
        }
        originals
    }

    /// Gives a last step to each op of `before` that `pass` has removed.
    fn end_removed(
        &self,
        trace: &mut Trace,
        pass: &str,
        before: &[ListedBlock],
        changed: &HashSet<OpId>,
    ) {
        let left: HashSet<OpId> = self.blocks.iter().flat_map(live_ops).map(|op| op.id).collect();
        let by_number: HashMap<usize, &ListedBlock> =
            self.blocks.iter().map(|block| (block.number, block)).collect();
        // Where the branches to each block lead now.
        let mut forwarded = HashMap::default();
        for block in before {
            if let Some(now) = by_number.get(&block.number) {
                forwarded.extend(block.targets.iter().copied().zip(now.targets.iter().copied()));
            }
        }
        for block in before {
            let is_left = by_number.contains_key(&block.number);
            let entry = if is_left { Some(&block.number) } else { forwarded.get(&block.number) };
            for (index, op) in block.ops.iter().enumerate() {
                if op.class == OpClass::Removed || left.contains(&op.id) {
                    continue;
                }
                let survivor = match pass {
                    "peephole" => partner(by_number[&block.number], index, op, changed)
                        .map(|partner| (partner, "joined with a neighbouring access")),
                    "tail-merging" => entry
                        .and_then(|&entry| shared_copy(&by_number, entry, is_left, op))
                        .map(|copy| (copy, "shares the equal code that another block ends in")),
                    _ => None,
                };
                let input = Some(self.nodes[&op.id]);
                match survivor {
                    Some((other, rule)) => {
                        trace.link(Action::Fold, input, rule, self.nodes[&other])
                    }
                    None => trace.step(Action::Remove, input, why_removed(pass, op)),
                };
            }
        }
    }
}

/// The nodes of ops by their location and text. With no text, it is the last one at that location.
type Originals<'a> = HashMap<(Option<LocationId>, Option<&'a str>), Node>;

/// Makes the node of an op that a pass after allocation has added.
fn add_late_op(trace: &mut Trace, pass: &str, op: &ListedOp, originals: &Originals) -> Node {
    let original = |text| originals.get(&(op.location, text)).copied();
    let (kind, input, rule) = match pass {
        _ if op.class == OpClass::Prologue => (
            Kind::Prologue,
            None,
            "the frame is built here, so paths that do not come here need none",
        ),
        "tail-duplication" => {
            let input = original(Some(&op.text)).or(original(None));
            let kind = input.map_or(Kind::Instruction, |node| trace.kind(node));
            (kind, input, "copied to a block that jumped here")
        }
        "tail-merging" => {
            (Kind::Instruction, original(None), "a jump to the shared copy of a tail")
        }
        "clear-upper-bits" => {
            let rule =
                "clears the upper halves of vector registers, which would slow other code down";
            (Kind::Instruction, original(None), rule)
        }
        _ => (Kind::Instruction, original(None), "added"),
    };
    let node = add_op(trace, kind, op);
    trace.link(Action::Add, input, rule, node);
    node
}

/// The access near place `index` of `block` that has changed, and now has the register of `removed`.
fn partner(
    block: &ListedBlock,
    index: usize,
    removed: &ListedOp,
    changed: &HashSet<OpId>,
) -> Option<OpId> {
    let words = |op: &'_ ListedOp| -> Vec<String> {
        op.text.split([' ', ',', '[', ']', '+']).map(String::from).collect()
    };
    let register = words(removed).into_iter().nth(1)?;
    let places = (1..=PEEPHOLE_REACH).flat_map(|far| [index.checked_sub(far), Some(index + far)]);
    let mut near = places.filter_map(|place| block.ops.get(place?));
    let is_partner = |op: &&ListedOp| {
        changed.contains(&op.id) && op.text.contains('[') && words(op).contains(&register)
    };
    Some(near.find(is_partner)?.id)
}

/// The op that equals `removed` on the path of jumps from the block with this `number`. If `is_own`,
/// that is the block that it was removed from.
fn shared_copy(
    blocks: &HashMap<usize, &ListedBlock>,
    number: usize,
    is_own: bool,
    removed: &ListedOp,
) -> Option<OpId> {
    let jump_target = |block: &&ListedBlock| {
        let is_jump = block.ops.last()?.class == OpClass::Jump;
        blocks.get(block.targets.first().filter(|_| is_jump)?).copied()
    };
    let path = std::iter::successors(blocks.get(&number).copied(), jump_target);
    let mut ops = path.skip(usize::from(is_own)).take(MAX_JUMPS).flat_map(live_ops);
    Some(ops.find(|op| op.text == removed.text)?.id)
}

fn relabeling(pass: &str) -> &'static str {
    match pass {
        "allocate" => "phis become moves at the ends of the blocks that lead here",
        _ => "a hot loop starts here, so the block is aligned",
    }
}

fn why_changed(pass: &str) -> &'static str {
    match pass {
        "allocate" => "its values get physical registers",
        "peephole" | "flags" => "the target has a better instruction for it",
        _ => "it leads to another block now",
    }
}

fn why_removed(pass: &str, op: &ListedOp) -> &'static str {
    match pass {
        "allocate" if op.class == OpClass::Constant => {
            "removed: the constant is rematerialized where it is needed"
        }
        "allocate" => "removed: any register will do for an undefined value",
        "branch-folding" => "removed: its block held nothing else, so branches skip that",
        "tail-duplication" => "removed: a copy of the code that it jumped to takes its place",
        "tail-merging" => "removed: another block ends in the same code",
        "flags" => "removed: the flags are set already",
        _ => "removed: the instructions around it do its work",
    }
}
