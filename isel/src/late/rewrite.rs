//! Applies an allocation: puts physical registers into the ops, and makes an op of each move, spill,
//! reload and rematerialization.

use legato_mir::{Id, IdVec, List};
use legato_regalloc::{Allocation, Class, Edit, Home};

use crate::machine::{Kind, MachineFunction, Op, OpId};
use crate::{Address, Base, Operands, Register, Role, Target};

#[derive(Default)]
pub(crate) struct Rewriter {
    /// The code as it was selected, by the allocator's indices.
    selected: Vec<OpId>,
    /// The index of the op for the first edit. The others follow, one for each.
    first_edit: usize,
}

impl Rewriter {
    /// The edit that `op` was made for.
    pub fn edit_of<'a>(&self, op: OpId, allocation: &'a Allocation) -> Option<&'a Edit> {
        allocation.edits.get(op.index().checked_sub(self.first_edit)?)
    }

    pub fn op_of_edit(&self, index: usize) -> OpId {
        OpId::new(self.first_edit + index)
    }

    /// The op that has this index in the allocator's view.
    pub fn selected_op(&self, index: usize) -> OpId {
        self.selected[index]
    }

    pub fn run<T: Target>(
        &mut self,
        target: &T,
        machine: &mut MachineFunction<T>,
        allocation: &Allocation,
    ) {
        let MachineFunction { blocks, ops, graph, code, .. } = machine;
        std::mem::swap(code, &mut self.selected);
        code.clear();
        self.first_edit = ops.len();
        let mut edits = allocation.edits.as_slice();
        for block in blocks.iter_mut() {
            let start = code.len();
            let indices = block.code.range();
            let selected = self.selected[indices.clone()].iter().zip(&graph.ops()[indices.clone()]);
            for (index, (&id, allocated)) in indices.zip(selected) {
                while let [edit, later @ ..] = edits
                    && edit.op as usize == index
                {
                    code.extend(self.add_edit(target, ops, edit, allocation));
                    edits = later;
                }
                if allocation.omits(allocated) {
                    continue;
                }
                let places = allocation.places[allocated.operands.range()].iter();
                let mut assigner = Assigner { places, allocation };
                match &mut ops[id].kind {
                    Kind::Target(inst) | Kind::Constant(inst) | Kind::Branch(inst) => {
                        T::visit(inst, &mut assigner);
                    }
                    Kind::Undefined(_) => continue,
                    _ => {}
                }
                code.push(id);
            }
            block.code = List::since(code, start);
        }
        machine.is_allocated = true;
    }

    /// Makes the op for `edit`, and gives it if it takes code. It has the location of the op that it goes before.
    fn add_edit<T: Target>(
        &self,
        target: &T,
        ops: &mut IdVec<OpId, Op<T::Inst>>,
        &Edit { op, to, from, bytes, .. }: &Edit,
        allocation: &Allocation,
    ) -> Option<OpId> {
        let next = &ops[self.selected[op as usize]];
        let ty = Class { bank: to.bank(), bytes }.ty();
        let kind = if to.is_virtual() {
            Kind::Target(target.spill(from, ty, spill_address(allocation.home(to))))
        } else if !from.is_virtual() {
            Kind::Target(target.copy(to, from, ty))
        } else {
            match allocation.home(from) {
                Home::Definition(definition) => {
                    match ops[self.selected[definition as usize]].kind {
                        Kind::Constant(inst) => {
                            Kind::Constant(rematerialize::<T>(inst, to, &next.kind))
                        }
                        // Whatever `to` holds will do for an undefined value.
                        _ => Kind::Removed,
                    }
                }
                home => Kind::Target(target.reload(to, ty, spill_address(home))),
            }
        };
        let op = ops.push(Op { kind, constraints: None, location: next.location });
        (!matches!(kind, Kind::Removed)).then_some(op)
    }
}

/// A copy of the constant `inst` that writes `to`, and goes before `next`.
fn rematerialize<T: Target>(mut inst: T::Inst, to: Register, next: &Kind<T::Inst>) -> T::Inst {
    let flags_are_dead = matches!(next, Kind::Jump | Kind::Call(_) | Kind::Return(_));
    if !flags_are_dead {
        inst = T::sparing_flags(inst);
    }
    T::visit(&mut inst, &mut OutputSetter(to));
    inst
}

fn spill_address(home: Home) -> Address {
    let Home::Slot(offset) = home else { unreachable!("a value that is stored has a slot") };
    Address { base: Base::Spills, offset: offset as i32 }
}

/// Replaces each virtual register by the one that it was given.
struct Assigner<'a> {
    places: std::slice::Iter<'a, Register>,
    allocation: &'a Allocation,
}

impl Operands for Assigner<'_> {
    #[inline(always)]
    fn operand(&mut self, register: &mut Register, _: Role) {
        if register.is_virtual() {
            *register = *self.places.next().expect("each operand has a place");
        }
    }

    #[inline(always)]
    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.read(register);
        register.is_virtual().then(|| spill_address(self.allocation.home(*register)))
    }

    #[inline]
    fn clobber(&mut self, _: Register) {}
}

/// Replaces the output of a constant, whose inputs are all physical.
struct OutputSetter(Register);

impl Operands for OutputSetter {
    #[inline(always)]
    fn operand(&mut self, register: &mut Register, role: Role) {
        if role.is_output() {
            *register = self.0;
        }
    }

    fn read_anywhere(&mut self, _: &mut Register) -> Option<Address> {
        None
    }

    fn clobber(&mut self, _: Register) {}
}
