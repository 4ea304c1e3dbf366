//! Makes the graph of a loop. All its blocks run in all lanes, and masks choose between their values.
//!
//! An instruction that cannot be vectorized gets no node, which matters only if a store or a reduction
//! depends on it.

use arrayvec::ArrayVec;
use foldhash::HashMap;
use legato_mir::Opcode::*;
use legato_mir::machine::RegisterTypes;
use legato_mir::{Block, Function, Imm, Inst, Reg, Type};

use super::graph::{Access, Graph, Kind, NodeId, Reduction};
use crate::edges::branch_targets;
use crate::loops::induction::{Condition, Induction, is_speculatable};
use crate::loops::nest::incoming;
use crate::loops::range::{Range, comparison};

/// An access may step by up to so many elements.
const MAX_STRIDE: u32 = 4;

/// `assumptions` gains the conditions under which the addresses step steadily.
pub(super) fn translate(
    func: &Function,
    induction: &Induction,
    assumptions: &mut Vec<Condition>,
) -> Option<Graph> {
    let lp = induction.lp;
    let mut translator = Translator {
        func,
        induction,
        assumptions,
        graph: Graph::default(),
        nodes: HashMap::default(),
        masks: HashMap::default(),
        half_store: None,
    };
    for &block in &lp.blocks {
        translator.add_block(block)?;
    }
    for phi in func.phis(lp.header) {
        if induction.counter(func.defs(phi)[0]).is_none() {
            translator.add_reduction(phi)?;
        }
    }
    let graph = translator.graph;
    // What only some iterations load, all must be known to access.
    let is_safe = |access: &Access| {
        let covers = |other: &Access| {
            !other.is_conditional && other.address == access.address && other.ty == access.ty
        };
        graph.accesses.iter().any(covers)
    };
    (translator.half_store.is_none() && graph.accesses.iter().all(is_safe)).then_some(graph)
}

/// The type of the lanes that hold a `ty`.
fn lane_type(ty: Type) -> Option<Type> {
    let ty = if ty == Type::P0 { ty.as_int() } else { ty };
    (ty == Type::I1 || RegisterTypes::LANES.contains(&ty)).then_some(ty)
}

struct Translator<'a> {
    func: &'a Function,
    induction: &'a Induction<'a>,
    assumptions: &'a mut Vec<Condition>,
    graph: Graph,
    nodes: HashMap<Reg, NodeId>,
    /// The lanes in which a block runs, unless it runs in all or they have no node.
    masks: HashMap<Block, NodeId>,
    half_store: Option<HalfStore>,
}

/// A store in one arm of a branch, while that in the other is yet to come.
struct HalfStore {
    block: Block,
    access: Access,
    value: NodeId,
}

impl Translator<'_> {
    fn node(&mut self, reg: Reg) -> Option<NodeId> {
        let func = self.func;
        if !self.nodes.contains_key(&reg) && self.induction.is_invariant(func, reg) {
            let ty = lane_type(func.ty(reg))?;
            let float_bits = func.def_if(reg, Fconstant).map(|def| func[def].imm.int());
            let node = match func.constant(reg).or(float_bits) {
                Some(number) => self.graph.constant(ty, number),
                None => self.graph.add(Kind::Invariant(reg), ty, Range::of(func, reg), &[]),
            };
            self.nodes.insert(reg, node);
        }
        self.nodes.get(&reg).copied()
    }

    fn add_block(&mut self, block: Block) -> Option<()> {
        let func = self.func;
        let is_conditional = !self.induction.lp.always_passes(block);
        if is_conditional && let Some(mask) = self.block_mask(block) {
            self.masks.insert(block, mask);
        }
        for inst in func.insts(block) {
            self.graph.location = func[inst].location;
            // The store of the first arm waits for that of the second, and no load may overtake it.
            let waits = |store: &HalfStore| !self.are_arms(store.block, block);
            if matches!(func[inst].imm, Imm::Mem(_)) && self.half_store.as_ref().is_some_and(waits)
            {
                return None;
            }
            if func[inst].opcode == Store {
                self.add_store(block, inst)?;
            } else if let &[result] = func.defs(inst)
                && !self.induction.is_invariant(func, result)
                && let Some(node) = self.add_value(block, inst, result)
            {
                self.nodes.insert(result, node);
            }
        }
        Some(())
    }

    fn block_mask(&mut self, block: Block) -> Option<NodeId> {
        let (&first, others) = self.induction.lp.profile.cfg.predecessors(block).split_first()?;
        let mut mask = self.edge_mask(first, block)?;
        for &source in others {
            let edge = self.edge_mask(source, block)?;
            mask = self.graph.operation(Or, Type::I1, &[mask, edge])?;
        }
        Some(mask)
    }

    fn edge_mask(&mut self, source: Block, target: Block) -> Option<NodeId> {
        let func = self.func;
        let lp = self.induction.lp;
        let outer = if lp.always_passes(source) { None } else { Some(*self.masks.get(&source)?) };
        let branch =
            func.terminator_if(source, BrCond).filter(|_| !lp.may_leave_from(func, source));
        let Some(branch) = branch else { return outer };
        let mut mask = self.node(func.uses(branch)[0])?;
        match branch_targets(func, branch) {
            [yes, no] if yes == no => return outer,
            [yes, _] if yes == target => {}
            _ => {
                let set = self.graph.constant(Type::I1, -1);
                mask = self.graph.operation(Xor, Type::I1, &[mask, set])?;
            }
        }
        let Some(outer) = outer else { return Some(mask) };
        self.graph.operation(And, Type::I1, &[outer, mask])
    }

    fn add_access(&mut self, inst: Inst, is_conditional: bool) -> Option<(usize, Type)> {
        let func = self.func;
        let ty = lane_type(func[inst].imm.mem().ty).filter(|&ty| ty != Type::I1)?;
        let [value, address] = func.regs(inst);
        let address = self.induction.affine(func, address, self.assumptions)?;
        let converts_float = ty.is_float() && func.ty(value) != ty;
        let steps_by = |stride| address.step.unsigned_abs() == u64::from(stride * ty.bytes());
        if !(1..=MAX_STRIDE).any(steps_by) || converts_float {
            return None;
        }
        let index = self.graph.accesses.len();
        let is_store = func[inst].opcode == Store;
        self.graph.accesses.push(Access {
            inst,
            address,
            ty,
            is_store,
            is_conditional,
            member: 0,
            last_member: index,
        });
        Some((index, ty))
    }

    fn add_store(&mut self, block: Block, store: Inst) -> Option<()> {
        let mut value = self.node(self.func.uses(store)[0])?;
        let (access, ty) = self.add_access(store, false)?;
        if !self.induction.lp.always_passes(block) {
            // No store may appear on a path that had none, so the other arm has to match this one.
            let Some(first) = self.half_store.take() else {
                let access = self.graph.accesses.pop()?;
                self.half_store = Some(HalfStore { block, access, value });
                return Some(());
            };
            let second = &self.graph.accesses[access];
            let mem = |access: &Access| self.func[access.inst].imm.mem();
            if first.access.address != second.address
                || mem(&first.access) != mem(second)
                || !self.are_arms(first.block, block)
            {
                return None;
            }
            let mask = *self.masks.get(&block)?;
            value = self.graph.select(
                mask,
                [value, first.value],
                lane_type(self.func.types(store)[0])?,
            )?;
        }
        self.graph.add(Kind::Store(access), ty, Range::only(0), &[value]);
        self.graph.nodes[value].chain.is_none().then_some(())
    }

    /// Whether each iteration runs just one of the two blocks.
    fn are_arms(&self, first: Block, second: Block) -> bool {
        let lp = self.induction.lp;
        let sources = [first, second].map(|arm| lp.profile.cfg.predecessors(arm));
        let [&[fork], &[other]] = sources else { return false };
        first != second && fork == other && lp.always_passes(fork)
    }

    fn add_value(&mut self, block: Block, inst: Inst, result: Reg) -> Option<NodeId> {
        let func = self.func;
        let lp = self.induction.lp;
        let ty = lane_type(func.ty(result))?;
        match func[inst].opcode {
            Phi if block != lp.header => self.add_choice(block, inst, ty),
            Phi if ty == Type::I1 => None,
            Phi => Some(match self.induction.counter(result) {
                Some(&it) => {
                    self.graph.add(Kind::Counter(it), ty, Range::full(ty.bits(), true), &[])
                }
                None => self.graph.accumulator(ty),
            }),
            opcode @ (Load | SextLoad | ZextLoad) => {
                let (access, stored) = self.add_access(inst, !lp.always_passes(block))?;
                let range = Range::full(stored.bits(), true);
                let load = self.graph.add(Kind::Load(access), stored, range, &[]);
                self.graph.cast(load, stored.bits(), opcode != ZextLoad, ty)
            }
            Select if let Some(node) = self.add_minimum_or_maximum(inst, ty) => Some(node),
            _ if is_speculatable(func, inst) && func.uses(inst).len() <= 3 => {
                self.add_operation(inst, ty)
            }
            _ => None,
        }
    }

    fn add_operation(&mut self, inst: Inst, ty: Type) -> Option<NodeId> {
        let func = self.func;
        let uses = func.uses(inst);
        let operands: ArrayVec<_, 3> =
            uses.iter().map(|&reg| self.node(reg)).collect::<Option<_>>()?;
        let source = *operands.first()?;
        let source_bits = func.ty(uses[0]).bits();
        let graph = &mut self.graph;
        match func[inst].opcode {
            Copy | Freeze => Some(source),
            PtrToInt | IntToPtr if source_bits == ty.bits() => Some(source),
            Sext | Anyext => graph.cast(source, source_bits, true, ty),
            Zext => graph.cast(source, source_bits, false, ty),
            Trunc => graph.cast(source, ty.bits(), true, ty),
            SextInreg => graph.cast(source, func[inst].imm.int() as u32, true, ty),
            Select => graph.select(source, [operands[1], operands[2]], ty),
            opcode @ (Sitofp | Uitofp) if source_bits < u32::BITS => {
                let source = graph.cast(source, source_bits, opcode == Sitofp, Type::I32)?;
                graph.operation(Sitofp, ty, &[source])
            }
            opcode if source_bits == 1 && !matches!(opcode, And | Or | Xor) => None,
            Abs if let Some(node) = graph.absolute_difference(source, ty) => Some(node),
            opcode @ (Smin | Smax | Umin | Umax) => {
                graph.extreme(opcode, [source, operands[1]], ty)
            }
            PtrAdd => graph.operation(Add, ty, &operands),
            opcode if ty == Type::I1 && !matches!(opcode, And | Or | Xor | Icmp | Fcmp) => None,
            opcode => {
                let node = graph.operation(opcode, ty, &operands)?;
                graph.nodes[node].kind = Kind::Operation(opcode, func[inst].imm);
                graph.nodes[node].operand_width = source_bits;
                Some(node)
            }
        }
    }

    /// A phi where branches of the body meet.
    fn add_choice(&mut self, block: Block, phi: Inst, ty: Type) -> Option<NodeId> {
        let mut entries: Vec<(Block, Reg)> = self.func.phi_entries(phi).collect();
        let mut chosen = self.node(entries.pop()?.1)?;
        for (source, value) in entries {
            let mask = self.edge_mask(source, block)?;
            let value = self.node(value)?;
            chosen = self.graph.select(mask, [value, chosen], ty)?;
        }
        Some(chosen)
    }

    /// `a < b ? a : b` and the like. The comparison has no node if it reads an accumulator.
    fn add_minimum_or_maximum(&mut self, select: Inst, ty: Type) -> Option<NodeId> {
        let [_, condition, yes, no] = self.func.regs(select);
        let (predicate, left, right) = comparison(self.func, condition, true)?;
        let compared = [self.node(left)?, self.node(right)?];
        let arms = [self.node(yes)?, self.node(no)?];
        self.graph.minimum_or_maximum(predicate, compared, arms, ty)
    }

    fn add_reduction(&mut self, phi: Inst) -> Option<()> {
        let func = self.func;
        let lp = self.induction.lp;
        let result = incoming(func, phi, lp.latch);
        let accumulator = self.node(func.defs(phi)[0])?;
        let next = self.node(result)?;
        let chain = self.graph.nodes[next].chain?;
        let opcode = chain.opcode?;
        let wraps = matches!(opcode, Add | Mul | And | Or | Xor);
        if chain.accumulator != accumulator || chain.has_cast && !wraps || !func.ty(result).is_int()
        {
            return None;
        }
        let start = incoming(func, phi, lp.preheader);
        self.graph.reductions.push(Reduction { accumulator, next, opcode, start, result });
        Some(())
    }
}
