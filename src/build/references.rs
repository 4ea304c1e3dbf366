//! References: values and variables that a collector may change during any call.
//!
//! A variable of type [`Type::REF`] is a [root](legato_mir::roots). A value becomes one when the
//! function is finished, if it is used after a call or in another block: it is stored where it is made,
//! and loaded again for each such use. mem2reg undoes that where no call lies between.
//!
//! ```text
//! %a = G_CALL @new()                 %a = G_CALL @new()
//!                                    G_STORE %a, slot.0
//! %p = G_PTR_ADD %a, 8               %p = G_PTR_ADD %a, 8
//! %b = G_CALL @new()        ->       %b = G_CALL @new()
//!                                    %a2 = G_LOAD slot.0
//!                                    %p2 = G_PTR_ADD %a2, 8
//! G_STORE %b, %p                     G_STORE %b, %p2
//! ```

use std::collections::HashMap;

use legato_mir::cfg::Analyses;
use legato_mir::{
    self as mir, Align, Builder, Cursor, Function, Id, IdVec, Imm, Inst, Mem, Opcode, Reg, Slot,
    StackSlot,
};

use super::layout::Types;
use super::table::Parts;
use super::{FunctionBuilder, Outcome, Type, Value};

const WORD: mir::Type = mir::Type::P0;

impl Types {
    /// How many references `ty` is or holds.
    pub fn reference_count(&self, ty: Type) -> u32 {
        match ty.in_register() {
            Some(_) => u32::from(ty == Type::REF),
            None => self.composite(ty).map_or(0, |composite| composite.reference_count),
        }
    }

    /// Whether each word of `ty` is a reference, so that a variable of it can be a root as a whole.
    pub fn has_only_references(&self, ty: Type) -> bool {
        let bytes = u64::from(self.reference_count(ty)) * u64::from(WORD.bytes());
        bytes > 0
            && !self.has_union(ty)
            && self.layout(ty).is_ok_and(|it| u64::from(it.size) == bytes)
    }

    /// Which leaves of a small aggregate are references. Any other that holds one is an error.
    pub fn reference_leaves(&self, ty: Type) -> Outcome<Vec<usize>> {
        let leaves = self.small_leaves(ty)?.ok_or_else(|| {
            format!(
                "{} holds a reference, so it needs at most 8 scalars and 64 bytes, and no union",
                self.name(ty)
            )
        })?;
        let mut found = Vec::new();
        let mut worklist = vec![(0, ty)];
        while let Some((start, ty)) = worklist.pop() {
            if ty == Type::REF {
                found.push(leaves.partition_point(|&(offset, _)| offset < start));
            } else if self.reference_count(ty) > 0 {
                let count = match &self.composite(ty)?.parts {
                    Parts::Fields(_, fields) => fields.len(),
                    Parts::Elements(_, length) => *length as usize,
                    Parts::Pointer(_) | Parts::PointerToRecord(_) => 0,
                };
                for index in 0..count {
                    let (offset, member) = self.member(ty, index)?;
                    worklist.push((start + offset, member));
                }
            }
        }
        Ok(found)
    }
}

impl FunctionBuilder<'_> {
    /// Notes the references among the leaves of a new aggregate, and refuses one that would hold
    /// any in memory.
    pub(super) fn note_references(&mut self, ty: Type, leaves: &[Reg]) {
        if self.module.types.reference_count(ty) == 0 {
            return;
        }
        match self.module.types.reference_leaves(ty) {
            Ok(indices) => self.references.extend(indices.iter().filter_map(|&it| leaves.get(it))),
            Err(problem) => self.fail(&problem),
        }
    }

    /// The slot of a new variable. If only some of its leaves are references, a root follows it for
    /// each of those.
    pub(super) fn variable_slot(&mut self, ty: Type) -> Outcome<Slot> {
        let types = &self.module.types;
        let layout = types.layout(ty)?;
        if types.has_only_references(ty) {
            return Ok(self.func.slots.push(root_slot(layout.size)));
        }
        let slot = self.func.slots.push(StackSlot::new(layout.size.max(1), layout.align));
        for _ in self.separate_roots(ty, slot)? {
            self.func.slots.push(root_slot(WORD.bytes()));
        }
        Ok(slot)
    }

    /// The leaves of the variable in `slot` that have roots of their own, and those roots.
    pub(super) fn separate_roots(&self, ty: Type, slot: Slot) -> Outcome<Vec<(usize, Slot)>> {
        let types = &self.module.types;
        if types.reference_count(ty) == 0 || types.has_only_references(ty) {
            return Ok(Vec::new());
        }
        let roots = (slot.index() + 1..).map(Slot::new);
        Ok(types.reference_leaves(ty)?.into_iter().zip(roots).collect())
    }

    /// Gives `value`, which has just been read from `slot`, the references in its separate roots.
    pub(super) fn read_separate_roots(&mut self, value: Value, slot: Slot) -> Outcome<Value> {
        let roots = self.separate_roots(value.ty, slot)?;
        if roots.is_empty() {
            return Ok(value);
        }
        let mut leaves = self.leaves(value).expect("only a small aggregate has separate roots");
        let mut builder = self.emit();
        for (leaf, root) in roots {
            let address = builder.frame_index(root);
            leaves[leaf] = builder.load(address, word_access());
        }
        Ok(self.small_aggregate(value.ty, leaves))
    }

    pub(super) fn write_separate_roots(&mut self, value: Value, slot: Slot) -> Outcome<()> {
        for (leaf, root) in self.separate_roots(value.ty, slot)? {
            let leaves = self.leaves(value).expect("only a small aggregate has separate roots");
            let mut builder = self.emit();
            let address = builder.frame_index(root);
            builder.store(leaves[leaf], address, word_access());
        }
        Ok(())
    }

    /// Clears the variables that are roots, and gives a root to each value that may need one.
    pub(super) fn root_references(&mut self) {
        let roots = self.func.slots.enumerate().filter(|(_, slot)| slot.is_root);
        for root in roots.map(|(root, _)| root).collect::<Vec<_>>() {
            clear(&mut self.func, root);
        }
        if !self.references.is_empty() && !self.func.calls.is_empty() {
            Rooting::new(&mut self.func, &self.references).run(&mut self.module.buffers.analyses);
        }
    }
}

/// A slot for `size` bytes of references.
fn root_slot(size: u32) -> StackSlot {
    StackSlot { is_root: true, ..StackSlot::new(size, Align::natural(WORD)) }
}

fn word_access() -> Mem {
    Mem::new(WORD, Align::natural(WORD))
}

/// Has `root` start as null. Arbitrary bits in it could be copied to a root that is live.
fn clear(func: &mut Function, root: Slot) {
    let size = func.slots[root].size;
    let mut builder = Builder::new(func, func.start_of(func.entry()));
    builder.location = None;
    let address = builder.frame_index(root);
    if size == WORD.bytes() {
        let null = builder.constant(WORD, 0);
        builder.store(null, address, word_access());
    } else {
        let zero = builder.constant(mir::Type::I8, 0);
        let length = builder.constant(mir::Type::I64, size.into());
        builder.inst(Opcode::Memset, &[], &[address, zero, length], Imm::None);
    }
}

/// A pointer that moves with a reference.
#[derive(Clone, Copy)]
struct Tracked {
    /// The reference, or what a [`Step`] has made of another tracked pointer.
    base: Reg,
    /// How far it lies past its base, unless it is the base itself.
    offset: Option<Reg>,
    /// The stretch of code that defines it.
    stretch: u32,
}

/// How a pointer is made from another.
#[derive(Clone, Copy)]
enum Step {
    Add(Reg),
    Mask(Reg),
    /// To each lane of a vector of this type.
    Splat(mir::Type),
}

struct Rooting<'a> {
    func: &'a mut Function,
    is_reference: IdVec<Reg, bool>,
    tracked: IdVec<Reg, Option<Tracked>>,
    /// For a base that is no reference, the pointer that it was made from, and how.
    origins: HashMap<Reg, (Tracked, Step)>,
    roots: IdVec<Reg, Option<Slot>>,
    /// Each block and each safepoint starts a new one, so nothing moves within a stretch.
    stretch: u32,
}

impl<'a> Rooting<'a> {
    fn new(func: &'a mut Function, references: &[Reg]) -> Self {
        let count = func.reg_count();
        let mut is_reference = IdVec::filled(count, false);
        for &reference in references {
            is_reference[reference] = func.def_opcode(reference) != Some(Opcode::Constant);
        }
        let tracked = IdVec::filled(count, None);
        Rooting {
            func,
            is_reference,
            tracked,
            origins: HashMap::new(),
            roots: IdVec::filled(count, None),
            stretch: 0,
        }
    }

    fn run(mut self, analyses: &mut Analyses) {
        let order = analyses.cfg(self.func).reverse_postorder();
        for index in 0..self.func.params.len() {
            self.define(self.func.params[index]);
        }
        let mut insts = Vec::new();
        for &block in order {
            insts.extend(self.func.insts(block));
        }
        for inst in insts {
            self.visit(inst);
        }
    }

    fn visit(&mut self, inst: Inst) {
        let opcode = self.func[inst].opcode;
        debug_assert_ne!(opcode, Opcode::Phi, "a front end has only variables");
        let source = self.func.uses(inst).first().and_then(|&first| self.tracked[first]);
        let is_derived = match opcode {
            Opcode::PtrAdd | Opcode::PtrMask => true,
            Opcode::BuildVector => self.func.uses(inst).windows(2).all(|pair| pair[0] == pair[1]),
            _ => false,
        };
        for index in 0..self.func.uses(inst).len() {
            let used = self.tracked[self.func.uses(inst)[index]];
            if let Some(stale) = used.filter(|used| used.stretch != self.stretch) {
                let fresh = self.reload(stale, inst);
                self.func.set_use(inst, index, fresh);
            }
        }
        if opcode == Opcode::Call && self.func.call(inst).is_safepoint() {
            self.stretch += 1;
        }
        if is_derived && let Some(source) = source {
            self.derive(inst, source);
        }
        for index in 0..self.func.defs(inst).len() {
            self.define(self.func.defs(inst)[index]);
        }
        if opcode.is_terminator() {
            self.stretch += 1;
        }
    }

    fn define(&mut self, reg: Reg) {
        if self.is_reference[reg] {
            self.tracked[reg] = Some(Tracked { base: reg, offset: None, stretch: self.stretch });
        }
    }

    /// Tracks the result of a `G_PTR_ADD`, a `G_PTRMASK` or a splat of `source`.
    fn derive(&mut self, inst: Inst, source: Tracked) {
        let result = self.func.defs(inst)[0];
        let step = match self.func[inst].opcode {
            Opcode::PtrAdd => Step::Add(self.func.uses(inst)[1]),
            Opcode::PtrMask => Step::Mask(self.func.uses(inst)[1]),
            _ => Step::Splat(self.func.ty(result)),
        };
        let stretch = self.stretch;
        self.tracked[result] = Some(if let Step::Add(offset) = step {
            let mut builder = Builder::before(self.func, inst);
            let sum = source.offset.map_or(offset, |before| builder.add(before, offset));
            Tracked { offset: Some(sum), stretch, ..source }
        } else {
            self.origins.insert(result, (source, step));
            Tracked { base: result, offset: None, stretch }
        });
    }

    /// Where `pointer` is when `user` runs.
    fn reload(&mut self, mut pointer: Tracked, user: Inst) -> Reg {
        // What leads from the reference to the pointer, from the last step to the first.
        let mut steps = Vec::new();
        loop {
            steps.extend(pointer.offset.map(Step::Add));
            let Some(&(origin, step)) = self.origins.get(&pointer.base) else { break };
            steps.push(step);
            pointer = origin;
        }
        let root = self.root_of(pointer.base);
        let mut builder = Builder::before(self.func, user);
        let address = builder.frame_index(root);
        let mut fresh = builder.load(address, word_access());
        for &step in steps.iter().rev() {
            fresh = match step {
                Step::Add(offset) => builder.ptr_add(fresh, offset),
                Step::Mask(mask) => builder.op(Opcode::PtrMask, &[fresh, mask]),
                Step::Splat(ty) => builder.splat(ty, fresh),
            };
        }
        fresh
    }

    fn root_of(&mut self, reference: Reg) -> Slot {
        *self.roots[reference].get_or_insert_with(|| {
            let func = &mut *self.func;
            let root = func.slots.push(root_slot(WORD.bytes()));
            let cursor = match func.def(reference) {
                None => func.start_of(func.entry()),
                Some(def) if func[def].opcode == Opcode::Invoke => {
                    func.start_of(func.blocks_of(def)[0])
                }
                Some(def) => Cursor::Before(func.next_inst(def).expect("the block has an end")),
            };
            let location = func.def(reference).and_then(|def| func[def].location);
            let mut builder = Builder { func, cursor, location };
            let address = builder.frame_index(root);
            builder.store(reference, address, word_access());
            root
        })
    }
}
