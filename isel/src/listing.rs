//! Machine IR as data for the viewer: each op with its text and its origin, and why the allocator
//! has added each move, spill, reload and rematerialization.

use legato_mir::{Block, Function, Id, LocationId, Module};
use legato_regalloc::{Constraint, Edit, Home, OpKind, Operand};

use crate::machine::{Kind, MachineBlock};
use crate::{CodeGenerator, Names, OpId, Register, Target};

/// The number of a virtual register.
pub type Value = usize;

pub struct ListedBlock {
    /// It stays the same from pass to pass.
    pub number: usize,
    pub label: String,
    /// The block of MIR that it was selected from.
    pub source: Block,
    /// Before allocation, the values of its phis.
    pub params: Vec<Value>,
    /// The numbers of the blocks that it leads to.
    pub targets: Vec<usize>,
    pub is_aligned: bool,
    pub ops: Vec<ListedOp>,
}

pub struct ListedOp {
    pub id: OpId,
    pub class: OpClass,
    /// Empty if it has been removed.
    pub text: String,
    /// Its constraints, which the text does not show.
    pub notes: String,
    pub location: Option<LocationId>,
    /// Before allocation, its virtual registers. A jump reads the arguments of phis.
    pub reads: Vec<Value>,
    pub writes: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpClass {
    Constant,
    Entry,
    Prologue,
    Jump,
    Return,
    Removed,
    Other,
}

/// An op that the allocator has added.
pub struct ListedEdit {
    pub op: OpId,
    pub kind: EditKind,
    /// The virtual register whose value it carries, if that is known.
    pub value: Option<Value>,
    /// The op that it goes before, by its place among all that selection has made.
    pub before: usize,
    /// Why it is there, as far as its surroundings tell.
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EditKind {
    Move,
    Spill,
    Reload,
    Rematerialization,
}

/// The operands of the op that an edit goes before, each with the place that it was given.
type Placed<'a> = Vec<(&'a Operand, Register)>;

impl<T: Target> CodeGenerator<T> {
    /// The blocks of `func` in layout order, as the last pass has left them.
    pub fn list(&self, module: &Module, func: &Function) -> Vec<ListedBlock> {
        let names = self.names(module, func);
        self.machine.layout.iter().map(|&block| self.list_block(&names, block)).collect()
    }

    /// The size of the frame and the registers that it saves, in words, if there is one.
    pub fn describe_frame(&self, module: &Module, func: &Function) -> Option<String> {
        self.names(module, func).frame()
    }

    fn names<'a>(&'a self, module: &'a Module, func: &'a Function) -> Names<'a, T> {
        Names { module, func, control_flow: &self.control_flow, machine: &self.machine }
    }

    fn list_block(&self, names: &Names<T>, block: MachineBlock) -> ListedBlock {
        let machine = &self.machine;
        let code = machine.code_of(block).iter();
        let mut listed = ListedBlock {
            number: block.index(),
            label: names.label(block),
            source: machine.blocks[block].source,
            params: Vec::new(),
            targets: machine.targets_of(block).iter().map(|target| target.index()).collect(),
            is_aligned: machine.blocks[block].is_aligned,
            ops: code.map(|&id| self.list_op(names, block, id)).collect(),
        };
        if !machine.is_allocated {
            self.add_virtual_registers(block, &mut listed);
        }
        listed
    }

    fn list_op(&self, names: &Names<T>, block: MachineBlock, id: OpId) -> ListedOp {
        let op = &self.machine.ops[id];
        ListedOp {
            id,
            class: match op.kind {
                Kind::Constant(_) => OpClass::Constant,
                Kind::Entry => OpClass::Entry,
                Kind::Prologue => OpClass::Prologue,
                Kind::Jump => OpClass::Jump,
                Kind::Return(_) => OpClass::Return,
                Kind::Removed => OpClass::Removed,
                _ => OpClass::Other,
            },
            text: names.op(op, block).unwrap_or_default(),
            notes: names.notes(op).join(", "),
            location: op.location,
            reads: Vec::new(),
            writes: Vec::new(),
        }
    }

    fn add_virtual_registers(&self, block: MachineBlock, listed: &mut ListedBlock) {
        let graph = &self.machine.graph;
        listed.params = graph.params(block).iter().map(|value| value.index()).collect();
        for (op, allocated) in listed.ops.iter_mut().zip(&graph.ops()[graph.ops_of(block)]) {
            for operand in graph.operands_of(allocated) {
                if operand.constraint.is_output() {
                    op.writes.push(operand.value.index());
                } else {
                    op.reads.push(operand.value.index());
                }
            }
            if op.class == OpClass::Jump {
                op.reads.extend(graph.arguments(block).iter().map(|value| value.index()));
            }
        }
    }

    /// What the allocator has added, in the order of the code. No later pass may have run.
    pub fn list_edits(&self) -> Vec<ListedEdit> {
        let graph = &self.machine.graph;
        let ops = self.machine.ops.ids();
        let edits = ops.filter_map(|op| Some((op, self.rewriter.edit_of(op, &self.allocation)?)));
        let mut edits = edits.peekable();
        let mut listed = Vec::new();
        for block in graph.blocks.ids() {
            // The value in each physical register, as far as this block has shown it.
            let mut contents = [None; u64::BITS as usize];
            for index in graph.ops_of(block) {
                while let Some((op, edit)) = edits.next_if(|(_, edit)| edit.op as usize == index) {
                    let value = self.carried_value(edit, &contents);
                    if !edit.to.is_virtual() {
                        contents[edit.to.ordinal()] = value;
                    }
                    let kind = self.kind_of(edit);
                    let reason = self.explain_edit(edit, kind, value);
                    let value = value.map(Register::index);
                    listed.push(ListedEdit { op, kind, value, before: index, reason });
                }
                let mut operands = self.placed_operands(index);
                operands.sort_by_key(|(operand, _)| operand.constraint.is_output());
                for (operand, place) in operands {
                    if !place.is_virtual() {
                        contents[place.ordinal()] = Some(operand.value);
                    }
                }
            }
        }
        listed
    }

    fn placed_operands(&self, index: usize) -> Placed<'_> {
        let graph = &self.machine.graph;
        let op = &graph.ops()[index];
        let places = self.allocation.places[op.operands.range()].iter().copied();
        graph.operands_of(op).iter().zip(places).collect()
    }

    /// The input that the op after `edit` finds where that has put it.
    fn reader_of(&self, edit: &Edit) -> Option<&Operand> {
        let mut operands = self.placed_operands(edit.op as usize).into_iter();
        let found =
            operands.find(|(operand, place)| *place == edit.to && !operand.constraint.is_output());
        found.map(|(operand, _)| operand)
    }

    fn carried_value(&self, edit: &Edit, contents: &[Option<Register>]) -> Option<Register> {
        let value_count = self.machine.graph.value_count();
        match [edit.to, edit.from].into_iter().find(|side| side.is_virtual()) {
            // The scratch slots of parallel moves are numbered after the values.
            Some(value) => Some(value).filter(|value| value.index() < value_count),
            None => self.reader_of(edit).map(|it| it.value).or(contents[edit.from.ordinal()]),
        }
    }

    fn kind_of(&self, edit: &Edit) -> EditKind {
        if edit.to.is_virtual() {
            EditKind::Spill
        } else if !edit.from.is_virtual() {
            EditKind::Move
        } else if let Home::Definition(_) = self.allocation.home(edit.from) {
            EditKind::Rematerialization
        } else {
            EditKind::Reload
        }
    }

    fn explain_edit(&self, edit: &Edit, kind: EditKind, value: Option<Register>) -> String {
        let name = value.map_or("a value".into(), |value| format!("{value:?}"));
        if kind != EditKind::Move && value.is_none() {
            return "a value passes through a scratch slot, as no register is free for its move"
                .into();
        }
        if kind == EditKind::Spill {
            return format!("spill {name} to the stack: {}", self.why_spilled(edit));
        }
        let to = T::register_name(edit.to);
        let why = self.why_placed(edit);
        match kind {
            EditKind::Move => format!("move {name} to {to}: {why}"),
            EditKind::Reload => format!("reload {name} from the stack into {to}: {why}"),
            _ => format!("rematerialize {name} in {to}, which is cheaper than a reload: {why}"),
        }
    }

    fn why_spilled(&self, edit: &Edit) -> &'static str {
        let graph = &self.machine.graph;
        let index = edit.op as usize;
        let defines =
            |operand: &Operand| operand.constraint.is_output() && operand.value == edit.to;
        let previous = graph.ops()[..index].last();
        if previous.is_some_and(|op| graph.operands_of(op).iter().any(defines)) {
            return "it loses its register later, and one store at its definition serves all paths";
        }
        let next = &graph.ops()[index];
        let is_destroyed = graph.clobbers_of(next).for_size(edit.bytes).contains(edit.from);
        match next.kind {
            OpKind::Call if is_destroyed => {
                "it is needed after the call, which destroys its register"
            }
            OpKind::Jump => "the next block expects it there",
            _ => "it is needed later, and does not keep its register until then",
        }
    }

    /// Why a value has to come to the register that `edit` writes.
    fn why_placed(&self, edit: &Edit) -> &'static str {
        let graph = &self.machine.graph;
        let next = &graph.ops()[edit.op as usize];
        let constraint = self.reader_of(edit).map(|operand| operand.constraint);
        match (constraint, next.kind) {
            (Some(Constraint::ReadFrom), OpKind::Call | OpKind::Return) => {
                "the calling convention wants it there"
            }
            (Some(Constraint::ReadFrom), _) => "the instruction works only on that register",
            (Some(_), _) if !edit.from.is_virtual() && self.is_overwritten(edit) => {
                "the instruction overwrites its operand, so it gets a copy"
            }
            (Some(_), _) if edit.from.is_virtual() => "the instruction reads it",
            (_, OpKind::Jump) => "the next block expects it there",
            (None, _) if edit.from.is_virtual() => "a later instruction reads it",
            (_, OpKind::Call) => "it has to be out of the way of the call",
            (_, OpKind::Branch) => "a block after the branch expects it there",
            _ => "its register is wanted for something else",
        }
    }

    /// Whether the op after `edit` writes the register that this fills.
    fn is_overwritten(&self, edit: &Edit) -> bool {
        let operands = self.placed_operands(edit.op as usize);
        operands.iter().any(|(operand, place)| *place == edit.to && operand.constraint.is_output())
    }
}
