//! The history of one function, as the page gets it.
//!
//! A *node* is a row of text that never changes: a line of the source, or one version of an
//! instruction. A *stage* lists the nodes that make up the function after a pass. A *step* leads from
//! at most one node to those that a pass has made of it, and names the rule.
//!
//! ```text
//! %2 = G_SEXT %1   --Fold-----+
//!                             +-->  movsx %5, byte [%4]  --Update-->  movsx rax, byte [rdi]
//! %3 = G_LOAD ...  --Rewrite--+
//! ```
//!
//! A step's input is older than its outputs, so the steps form no cycle. `trace.js` reads what
//! [`Trace::to_json`] writes, and has the same lists of kinds and actions.

use foldhash::HashMap;
use legato_mir::{Id, IdVec, id};

use super::json::{array, nullable, object, string};

id!(pub(super) Node, "node.");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Instruction,
    /// An instruction that only converts between types, and that the legalizer tries to remove.
    Artifact,
    /// A line of the source.
    Line,
    /// What opens a function, a block or a piece of a file.
    Label,
    Move,
    Spill,
    Reload,
    Rematerialization,
    Prologue,
    Epilogue,
    Padding,
    Table,
}

/// What a step does to its input.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    /// The outputs take its place.
    Rewrite,
    /// It stays the same instruction, with other operands.
    Update,
    /// It stays the same instruction, and its registers get other numbers.
    Renumber,
    /// Its text stays as it is.
    Note,
    Remove,
    /// It is removed as a result of the step that has replaced `see`. The outputs, which that step
    /// has made, do its work.
    Lose,
    /// The outputs were made for `see`, and do its work too.
    Fold,
    /// The outputs are added for its sake.
    Add,
}

pub(super) struct Step {
    pub action: Action,
    stage: usize,
    rule: usize,
    input: Option<Node>,
    pub outputs: Vec<Node>,
    /// Another node that the rule speaks of.
    pub see: Option<Node>,
}

/// The language of a stage's rows.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Source,
    Mir,
    MachineIr,
    Code,
}

struct Row {
    kind: Kind,
    text: String,
    /// The number of a line, the notes on an op, or the bytes of an instruction.
    detail: String,
}

struct Stage {
    name: &'static str,
    form: Form,
    /// The rows, as pairs of a start and a length. A start of zero or more is a place in the stage
    /// before, and a negative one the complement of a node's number.
    runs: Vec<i64>,
}

#[derive(Default)]
pub(super) struct Trace {
    rows: IdVec<Node, Row>,
    steps: Vec<Step>,
    rules: HashMap<String, usize>,
    stages: Vec<Stage>,
    /// The rows of the last stage, and the place of each node among them.
    latest: Vec<Node>,
    places: IdVec<Node, Option<u32>>,
}

impl Trace {
    pub fn node(&mut self, kind: Kind, text: String) -> Node {
        self.detailed_node(kind, text, String::new())
    }

    pub fn detailed_node(&mut self, kind: Kind, text: String, detail: String) -> Node {
        self.rows.push(Row { kind, text, detail })
    }

    pub fn kind(&self, node: Node) -> Kind {
        self.rows[node].kind
    }

    pub fn text(&self, node: Node) -> &str {
        &self.rows[node].text
    }

    pub fn detail(&self, node: Node) -> &str {
        &self.rows[node].detail
    }

    /// Adds a step, as yet with no outputs, to the stage that will be ended next.
    pub fn step(&mut self, action: Action, input: Option<Node>, rule: &str) -> &mut Step {
        let count = self.rules.len();
        let known = self.rules.get(rule).copied();
        let rule = known.unwrap_or_else(|| *self.rules.entry(rule.into()).or_insert(count));
        let stage = self.stages.len();
        self.steps.push_mut(Step { action, stage, rule, input, outputs: Vec::new(), see: None })
    }

    /// Adds a step with one output.
    pub fn link(&mut self, action: Action, input: Option<Node>, rule: &str, to: Node) -> &mut Step {
        let step = self.step(action, input, rule);
        step.outputs.push(to);
        step
    }

    /// The index that the next step gets.
    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    pub fn step_mut(&mut self, index: usize) -> &mut Step {
        &mut self.steps[index]
    }

    /// Gives `node` if it reads as `text`, and otherwise a successor that does.
    pub fn revise(&mut self, node: Node, text: String, action: Action, rule: &str) -> Node {
        if self.text(node) == text {
            return node;
        }
        let revised = self.node(self.kind(node), text);
        self.link(action, Some(node), rule, revised);
        revised
    }

    pub fn end_stage(&mut self, name: &'static str, form: Form, rows: Vec<Node>) {
        self.places.grow(self.rows.len(), None);
        let mut runs: Vec<i64> = Vec::new();
        let mut expected = None;
        for &node in &rows {
            let (start, next) = match self.places[node] {
                Some(place) => (i64::from(place), i64::from(place) + 1),
                None => (!number(node), !(number(node) + 1)),
            };
            match runs.last_mut() {
                Some(length) if expected == Some(start) => *length += 1,
                _ => runs.extend([start, 1]),
            }
            expected = Some(next);
        }
        for &node in &self.latest {
            self.places[node] = None;
        }
        for (place, &node) in (0..).zip(&rows) {
            self.places[node] = Some(place);
        }
        self.latest = rows;
        self.stages.push(Stage { name, form, runs });
    }

    /// An array for each field, with nodes as differences, since that compresses best.
    pub fn to_json(&self) -> String {
        let mut rules: Vec<(&String, &usize)> = self.rules.iter().collect();
        rules.sort_unstable_by_key(|&(_, index)| index);
        let rows = || self.rows.iter();
        let steps = || self.steps.iter();
        let stage = |stage: &Stage| {
            object([
                ("name", string(stage.name).to_string()),
                ("form", (stage.form as u8).to_string()),
                ("runs", array(&stage.runs)),
            ])
        };
        object([
            ("kinds", array(rows().map(|row| row.kind as u8))),
            ("texts", array(rows().map(|row| string(&row.text)))),
            ("details", array(rows().map(|row| string(&row.detail)))),
            ("stages", array(self.stages.iter().map(stage))),
            ("ruleTexts", array(rules.iter().map(|(rule, _)| string(rule)))),
            ("actions", array(steps().map(|step| step.action as u8))),
            ("stepStages", array(steps().map(|step| step.stage))),
            ("rules", array(steps().map(|step| step.rule))),
            ("inputs", differences(steps().map(|step| step.input))),
            ("sees", differences(steps().map(|step| step.see))),
            ("outputCounts", array(steps().map(|step| step.outputs.len()))),
            ("outputs", differences(steps().flat_map(|step| &step.outputs).copied().map(Some))),
        ])
    }
}

fn number(node: Node) -> i64 {
    node.index() as i64
}

/// Each node as its distance from the one before, or null for none.
fn differences(nodes: impl Iterator<Item = Option<Node>>) -> String {
    let mut previous = 0;
    let mut distance = |node| number(node) - std::mem::replace(&mut previous, number(node));
    array(nodes.map(|node| nullable(node.map(&mut distance))))
}
