//! Disassembles the finished function, and links each instruction to the op that it encodes.

use std::fmt::Write;

use legato_emit::{Code, Unwind, disassemble};
use legato_isel::{ListedOp, OpClass, Target};
use legato_mir::Module;

use super::machine::Machine;
use super::trace::{Action, Form, Kind, Node, Trace};

/// What a listing puts around the text of inline assembly.
const ASSEMBLY_START: &str = "#APP";
const ASSEMBLY_END: &str = "#NO_APP";

/// An op and what has been encoded for it.
struct Encoded<'a> {
    op: &'a ListedOp,
    start: u32,
    /// Whether padding may follow it.
    precedes_loop: bool,
    outputs: Vec<Node>,
    has_code: bool,
}

struct Linker<'a> {
    trace: &'a mut Trace,
    machine: &'a Machine,
    code: &'a Code,
    /// In layout order.
    ops: Vec<Encoded<'a>>,
    /// The place in `ops` of the latest statement of inline assembly, and whether its text goes on.
    statement: Option<usize>,
    is_in_statement: bool,
}

/// Adds the stage `encode`. `code` has the offset of each op of `machine`.
pub(super) fn add<T: Target>(
    trace: &mut Trace,
    module: &Module,
    machine: &Machine,
    code: &mut Code,
) {
    let (lines, mut labels) = disassemble(module, T::INSTRUCTION_SET.disassemble, code);
    let ops = encoded_ops(machine, code);
    let mut linker = Linker { trace, machine, code, ops, statement: None, is_in_statement: false };
    let mut rows = Vec::new();
    for (index, (start, text)) in lines.iter().enumerate() {
        if let Some(label) = labels.remove(start) {
            rows.push(linker.trace.node(Kind::Label, format!("{label}:")));
        }
        let end = lines.get(index + 1).map_or(code.bytes.len() as u32, |&(next, _)| next);
        rows.push(linker.add_line::<T>(text, *start, end));
    }
    linker.link_ops();
    trace.end_stage("encode", Form::Code, rows);
}

fn encoded_ops<'a>(machine: &'a Machine, code: &Code) -> Vec<Encoded<'a>> {
    let mut offsets = code.debug.offsets.iter();
    let mut ops: Vec<Encoded> = Vec::new();
    for block in &machine.blocks {
        if let Some(last) = ops.last_mut() {
            last.precedes_loop = block.is_aligned;
        }
        for (op, &start) in block.ops.iter().zip(&mut offsets) {
            let outputs = Vec::new();
            ops.push(Encoded { op, start, precedes_loop: false, outputs, has_code: false });
        }
    }
    ops
}

impl Linker<'_> {
    /// Makes the node of the line for the bytes from `start` to `end`.
    fn add_line<T: Target>(&mut self, text: &str, start: u32, end: u32) -> Node {
        let code = self.code;
        let owner = self.owner(text, start);
        let encoded = owner.map(|owner| &self.ops[owner]);
        let events = &code.unwind[code.unwind.partition_point(|&(offset, _)| offset < end)..];
        let events = events.iter().take_while(|&&(offset, _)| offset == end);
        let events = events.map(|&(_, event)| event);
        let is_last = |owner: usize| self.ops.get(owner + 1).is_some_and(|next| next.start == end);
        let (kind, rule) = match encoded {
            _ if start as usize >= code.instructions().len() && end > start => {
                (Kind::Table, Some("an entry of a jump table: the distance to a case".into()))
            }
            Some(encoded) if encoded.precedes_loop && text.starts_with("nop") => (
                Kind::Padding,
                Some("padding, so that the loop starts at an aligned address".into()),
            ),
            None => (Kind::Prologue, Some(describe_prologue::<T>(events))),
            Some(encoded) => match encoded.op.class {
                OpClass::Prologue => (Kind::Prologue, Some(describe_prologue::<T>(events))),
                OpClass::Return if !is_exit(text, owner.is_some_and(is_last), code, end) => {
                    (Kind::Epilogue, Some(describe_epilogue::<T>(events)))
                }
                _ => (
                    self.node_of(encoded).map_or(Kind::Instruction, |it| self.trace.kind(it)),
                    None,
                ),
            },
        };
        let input = match kind {
            Kind::Table | Kind::Padding => None,
            _ => encoded.and_then(|encoded| self.node_of(encoded)),
        };
        let mut bytes = String::new();
        for byte in &code.bytes[start as usize..end as usize] {
            _ = write!(bytes, "{byte:02x}");
        }
        let node = self.trace.detailed_node(kind, text.into(), bytes);
        match (rule, owner) {
            (None, Some(owner)) => self.ops[owner].outputs.push(node),
            (rule, _) => {
                let step = self.trace.link(Action::Add, input, &rule.unwrap_or_default(), node);
                step.see =
                    self.machine.frame.filter(|_| matches!(kind, Kind::Prologue | Kind::Epilogue));
            }
        }
        if let Some(owner) = owner.filter(|_| input.is_some()) {
            self.ops[owner].has_code = true;
        }
        node
    }

    /// The place in `ops` of the op that a line belongs to; `None` for one before the first.
    fn owner(&mut self, text: &str, start: u32) -> Option<usize> {
        // Inline assembly takes no room, so its offset is also that of the next op.
        if text == ASSEMBLY_START && !self.is_in_statement {
            let first = self.statement.map_or(0, |latest| latest + 1);
            let is_statement = |it: &Encoded| it.start == start && it.op.text.starts_with("asm ");
            let found = self.ops[first..].iter().position(is_statement);
            self.statement = found.map(|distance| first + distance).or(self.statement);
            self.is_in_statement = found.is_some();
        }
        if self.is_in_statement {
            self.is_in_statement = text != ASSEMBLY_END;
            return self.statement;
        }
        self.ops.partition_point(|encoded| encoded.start <= start).checked_sub(1)
    }

    fn node_of(&self, encoded: &Encoded) -> Option<Node> {
        let is_removed = encoded.op.class == OpClass::Removed;
        self.machine.nodes.get(&encoded.op.id).copied().filter(|_| !is_removed)
    }

    fn link_ops(mut self) {
        for encoded in std::mem::take(&mut self.ops) {
            let Some(input) = self.node_of(&encoded) else { continue };
            if !encoded.outputs.is_empty() {
                self.trace.step(Action::Rewrite, Some(input), "encoded").outputs = encoded.outputs;
            } else if !encoded.has_code {
                let rule = match encoded.op.class {
                    OpClass::Jump => "takes no bytes: its target comes next",
                    OpClass::Entry => "takes no bytes: the caller has filled the registers",
                    _ => "takes no bytes",
                };
                self.trace.step(Action::Remove, Some(input), rule);
            }
        }
    }
}

/// Whether a line of a return, which ends at `end`, is the one that leaves the function.
fn is_exit(text: &str, is_last: bool, code: &Code, end: u32) -> bool {
    is_last || end as usize == code.instructions().len() || text.starts_with("ret")
}

/// What an instruction of a prologue does, by the `events` that it causes.
fn describe_prologue<T: Target>(events: impl Iterator<Item = Unwind>) -> String {
    let mut saved = Vec::new();
    let mut work = "prepares the function's frame";
    for event in events {
        match event {
            Unwind::Push { register, .. } | Unwind::Save { register, .. } => {
                saved.push(T::register_name(register));
            }
            Unwind::MoveStack { .. } => {
                work = "makes room for slots and spills, and keeps the stack aligned for calls";
            }
            Unwind::SetFramePointer { .. } => work = "points the frame pointer at the new frame",
            Unwind::BeginProbes { .. } => work = "starts to touch each page of a large frame",
            Unwind::SignReturn => work = "signs the return address",
            _ => {}
        }
    }
    if saved.is_empty() {
        return format!("the prologue {work}");
    }
    let saved = saved.join(" and ");
    format!("the prologue saves {saved}, which the function overwrites and needs back to return")
}

fn describe_epilogue<T: Target>(events: impl Iterator<Item = Unwind>) -> String {
    let restored = events.filter_map(|event| match event {
        Unwind::Pop { register, .. } | Unwind::Restore { register } => Some(register),
        _ => None,
    });
    let names: Vec<String> = restored.map(T::register_name).collect();
    if names.is_empty() {
        return "the epilogue takes the frame down, so that the stack is as the caller left it"
            .into();
    }
    format!("the epilogue restores {}, which the prologue has saved", names.join(" and "))
}
