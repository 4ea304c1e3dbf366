//! Finds the object that each pointer points into, and the local objects whose address escapes.
//!
//! `G_PTR_ADD` stays within an object. So does a phi or a select whose operands all point into the
//! same one, which is first assumed of a loop's phi and then checked.

use legato_mir::{
    Block, Function, Id, IdVec, Inst, Module, Opcode, Passing, Reg, Slot, Symbol, SymbolKind, Type,
};

/// If the objects have not settled after so many rounds, nothing is known.
const MAX_ROUNDS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Object {
    Slot(Slot),
    /// The copy that a `byval` parameter points to, or the result of a `G_DYN_STACKALLOC`.
    Stack(Reg),
    /// What a `noalias` parameter or the result of an allocation points to.
    Restricted(Reg),
    /// Data that the module defines.
    Global(Symbol),
    /// Anything but a local object: what another parameter or symbol points to.
    Outside,
    /// Anything but a local object whose address has not escaped.
    Unknown,
}

impl Object {
    /// Whether only this function has a way to it, until it lets the address escape.
    pub fn is_local(self) -> bool {
        matches!(self, Object::Slot(_) | Object::Stack(_) | Object::Restricted(_))
    }

    /// Whether it is gone when the function returns.
    pub fn is_on_stack(self) -> bool {
        matches!(self, Object::Slot(_) | Object::Stack(_))
    }
}

pub(super) struct Objects {
    /// `None` for what is no pointer, or is not reached yet.
    of_regs: IdVec<Reg, Option<Object>>,
    escaped_slots: IdVec<Slot, bool>,
    escaped_regs: IdVec<Reg, bool>,
}

impl Objects {
    /// `order` has each block after its dominators.
    pub fn compute(func: &Function, module: &Module, order: &[Block]) -> Objects {
        let mut objects = Objects {
            of_regs: IdVec::filled(func.reg_count(), None),
            escaped_slots: IdVec::filled(func.slots.len(), false),
            escaped_regs: IdVec::filled(func.reg_count(), false),
        };
        // After a second return, control has come by a path that no edge shows.
        if func.returns_twice {
            objects.forget();
            return objects;
        }
        objects.note_parameters(func);
        let mut derived = Vec::with_capacity(func.inst_count() / 4);
        let mut phis = Vec::new();
        let mut has_locals = func.params.iter().any(|&param| objects.of(param).is_local());
        for inst in order.iter().flat_map(|&block| func.insts(block)) {
            for &result in func.defs(inst).iter().filter(|&&def| func.ty(def) == Type::P0) {
                if sources(func, inst).is_empty() {
                    let object = made_by(func, module, inst, result);
                    has_locals |= object.is_local();
                    objects.of_regs[result] = Some(object);
                } else {
                    objects.of_regs[result] = objects.derive(func, inst);
                    derived.push(inst);
                    if func[inst].opcode == Opcode::Phi {
                        phis.push(inst);
                    }
                }
            }
        }
        if !objects.settle(func, &derived, &phis) {
            objects.forget();
        } else if has_locals {
            for inst in order.iter().flat_map(|&block| func.insts(block)) {
                objects.note_escapes(func, inst);
            }
        }
        objects
    }

    fn forget(&mut self) {
        self.of_regs.clear();
        self.escaped_slots.fill(true);
        self.escaped_regs.fill(true);
    }

    /// A register that is newer than the analysis may point anywhere, into any local object too.
    #[inline]
    pub fn of_new(&self, func: &Function, mut pointer: Reg) -> Option<Object> {
        while pointer.index() >= self.escaped_regs.len() {
            let def = func.def(pointer)?;
            match func[def].opcode {
                Opcode::Copy | Opcode::PtrAdd => pointer = func.uses(def)[0],
                _ => return None,
            }
        }
        Some(self.of(pointer))
    }

    #[inline]
    fn of(&self, pointer: Reg) -> Object {
        self.of_regs.get(pointer.index()).copied().flatten().unwrap_or(Object::Unknown)
    }

    /// Whether it is local, and no pointer of unknown origin can lead to it.
    #[inline]
    pub fn is_hidden(&self, object: Object) -> bool {
        match object {
            Object::Slot(slot) => !self.escaped_slots[slot],
            Object::Stack(reg) | Object::Restricted(reg) => !self.escaped_regs[reg],
            Object::Global(_) | Object::Outside | Object::Unknown => false,
        }
    }

    fn note_parameters(&mut self, func: &Function) {
        for (&reg, param) in func.params.iter().zip(&func.signature.params) {
            let is_copy = matches!(param.abi.passing, Passing::ByValue(_));
            self.of_regs[reg] = Some(if is_copy { Object::Stack(reg) } else { Object::Outside });
        }
        for &reg in &func.no_alias {
            if self.of(reg) == Object::Outside {
                self.of_regs[reg] = Some(Object::Restricted(reg));
            }
        }
    }

    /// Goes over `derived` again for as long as one of the `phis` among them is out of date. Says whether
    /// that has come to an end.
    fn settle(&mut self, func: &Function, derived: &[Inst], phis: &[Inst]) -> bool {
        for _ in 0..MAX_ROUNDS {
            let holds = |&phi: &Inst| self.of_regs[func.defs(phi)[0]] == self.derive(func, phi);
            if phis.iter().all(holds) {
                return true;
            }
            for &inst in derived {
                self.of_regs[func.defs(inst)[0]] = self.derive(func, inst);
            }
        }
        false
    }

    /// The object of the result of `inst`, by those of its sources that have been reached.
    #[inline]
    fn derive(&self, func: &Function, inst: Inst) -> Option<Object> {
        sources(func, inst).iter().filter_map(|&source| self.of_regs[source]).reduce(meet)
    }

    #[inline]
    fn note_escapes(&mut self, func: &Function, inst: Inst) {
        for (index, &reg) in func.uses(inst).iter().enumerate() {
            let Some(object) = self.of_regs[reg] else { continue };
            if !object.is_local() || !self.escapes(func, inst, index, object) {
                continue;
            }
            match object {
                Object::Slot(slot) => self.escaped_slots[slot] = true,
                Object::Stack(reg) | Object::Restricted(reg) => self.escaped_regs[reg] = true,
                Object::Global(_) | Object::Outside | Object::Unknown => {}
            }
        }
    }

    /// Whether use `index` of `inst` lets the address of `object` escape.
    fn escapes(&self, func: &Function, inst: Inst, index: usize, object: Object) -> bool {
        use Opcode::*;
        match func[inst].opcode {
            Load | SextLoad | ZextLoad => !func[inst].imm.mem().is_plain(),
            Store => index == 0 || !func[inst].imm.mem().is_plain(),
            Memcpy | Memmove | Memset | Icmp | Prefetch => false,
            PtrAdd | Phi | Select | Copy | Freeze => self.of(func.defs(inst)[0]) != object,
            Call | Invoke => {
                let call = func.call(inst);
                let abi = func.abis(call.args).get(index);
                let is_copied = abi.is_some_and(|abi| matches!(abi.passing, Passing::ByValue(_)));
                !is_copied && call.effects.may_capture(index)
            }
            _ => true,
        }
    }
}

/// The pointers that the result of `inst` is derived from, if any.
#[inline(always)]
pub(crate) fn sources(func: &Function, inst: Inst) -> &[Reg] {
    match func[inst].opcode {
        Opcode::PtrAdd => &func.uses(inst)[..1],
        Opcode::Select => &func.uses(inst)[1..],
        Opcode::Phi | Opcode::Copy | Opcode::Freeze => func.uses(inst),
        _ => &[],
    }
}

fn made_by(func: &Function, module: &Module, inst: Inst, result: Reg) -> Object {
    match func[inst].opcode {
        Opcode::FrameIndex => Object::Slot(func[inst].imm.slot()),
        Opcode::DynStackAlloc => Object::Stack(result),
        Opcode::Call | Opcode::Invoke if func.call(inst).effects.allocates => {
            Object::Restricted(result)
        }
        Opcode::GlobalValue | Opcode::ThreadLocal => {
            let symbol = func[inst].imm.symbol();
            let data = &module.symbols[symbol];
            let is_own = data.defined && data.kind == SymbolKind::Data;
            if is_own { Object::Global(symbol) } else { Object::Outside }
        }
        _ => Object::Unknown,
    }
}

fn meet(first: Object, second: Object) -> Object {
    let is_outside = |object| matches!(object, Object::Global(_) | Object::Outside);
    if first == second {
        first
    } else if is_outside(first) && is_outside(second) {
        Object::Outside
    } else {
        Object::Unknown
    }
}
