//! Builds the vector loop of a plan.

use foldhash::HashMap;
use legato_mir::Opcode::*;
use legato_mir::{
    Align, Builder, Extension, Function, Imm, LocationId, Mem, Opcode, Reg, Regs, Type,
};

use super::Plan;
use super::graph::{Access, Kind, Node, NodeId, Reduction};
use crate::loops::fast_path::FastPath;
use crate::loops::induction::Counter;
use crate::loops::nest::add_phi;

impl Plan<'_> {
    pub fn apply(&self, func: &mut Function) {
        let Plan { induction, iterations, graph, .. } = self;
        let path = FastPath::begin(func, induction, iterations, self.lanes, self.leaves_last);
        let mut emitter = Emitter {
            func,
            plan: self,
            path,
            values: HashMap::default(),
            members: HashMap::default(),
            counters: Vec::new(),
            location: None,
        };
        for (id, node) in graph.live_nodes() {
            emitter.location = node.location;
            if let Some(value) = emitter.emit_node(node) {
                emitter.values.insert((id, node.width), value);
            }
        }
        // Each phi, and what it takes from the preheader and from the body.
        let mut phis: Vec<[Reg; 3]> =
            graph.reductions.iter().map(|it| emitter.accumulate(it)).collect();
        let Emitter { mut path, counters, .. } = emitter;
        for [phi, first, step] in counters {
            phis.push([phi, first, path.inside(func).add(phi, step)]);
        }
        let preheader = path.close_loop(func);
        for &[phi, first, next] in &phis {
            add_phi(func, path.body, phi, &[(preheader, first), (path.body, next)]);
        }
        let mut results = HashMap::default();
        for (reduction, [_, _, parts]) in graph.reductions.iter().zip(phis) {
            results.insert(reduction.result, gather(&mut path.outside(func), reduction, parts));
        }
        path.finish(func, |reg| results[&reg]);
    }
}

/// The result of a reduction, from the lanes' parts of it.
fn gather(builder: &mut Builder, reduction: &Reduction, parts: Reg) -> Reg {
    let repeats = |opcode: &&Opcode| opcode.reduction_step() == Some(reduction.opcode);
    let opcode = *Opcode::ALL.iter().find(repeats).expect("each kind has its opcode");
    let gathered = builder.cast(opcode, builder.ty(reduction.start), parts);
    builder.op(reduction.opcode, &[gathered, reduction.start])
}

struct Emitter<'a, 'f> {
    func: &'f mut Function,
    plan: &'a Plan<'a>,
    path: FastPath<'a>,
    /// Each node, in each width of lanes that has been asked for.
    values: HashMap<(NodeId, u32), Reg>,
    /// What the members of each group of stores have so far, by the group's last access.
    members: HashMap<usize, Vec<(u32, Reg)>>,
    /// For each vector of a counter's values: its phi, its first value and its step.
    counters: Vec<[Reg; 3]>,
    /// That of the node whose turn it is.
    location: Option<LocationId>,
}

impl Emitter<'_, '_> {
    fn inside(&mut self) -> Builder<'_> {
        Builder { location: self.location, ..self.path.inside(self.func) }
    }

    fn vector_type(&self, node: &Node, width: u32) -> Type {
        let lane = if node.ty.is_int() { Type::int(width) } else { node.ty };
        lane.vector(self.plan.lanes)
    }

    /// `id` in lanes of `width` bits. Floats have only their own width.
    fn value(&mut self, id: NodeId, width: u32) -> Reg {
        let node = &self.plan.graph.nodes[id];
        let width = if node.ty.is_float() { node.width } else { width };
        if let Some(&value) = self.values.get(&(id, width)) {
            return value;
        }
        let ty = self.vector_type(node, width);
        let extension = if node.range.min < 0 { Extension::Sign } else { Extension::Zero };
        let value = match node.kind {
            Kind::Constant(number) => self.path.outside(self.func).constant(ty, number),
            Kind::Invariant(reg) => self.splat(reg, ty),
            _ => {
                let own = self.values[&(id, node.width)];
                self.inside().extend_or_truncate(own, ty, extension)
            }
        };
        self.values.insert((id, width), value);
        value
    }

    fn splat(&mut self, invariant: Reg, ty: Type) -> Reg {
        let builder = &mut self.path.outside(self.func);
        let mut scalar = self.path.expander.invariant(builder, invariant);
        if builder.ty(scalar).is_pointer() {
            scalar = builder.cast(PtrToInt, Type::I64, scalar);
        }
        let lane = builder.extend_or_truncate(scalar, ty.element(), Extension::Sign);
        builder.splat(ty, lane)
    }

    fn emit_node(&mut self, node: &Node) -> Option<Reg> {
        let ty = self.vector_type(node, node.width);
        if let (Kind::Operation(Select, _), &[mask, yes, no]) = (node.kind, &node.operands[..]) {
            return Some(self.blend(mask, [yes, no], ty));
        }
        let operands: Regs =
            node.operands.iter().map(|&it| self.value(it, node.operand_width)).collect();
        match node.kind {
            Kind::Constant(_) | Kind::Invariant(_) => None,
            Kind::Counter(counter) => Some(self.counter(counter, ty)),
            Kind::Accumulator => Some(self.func.add_reg(ty)),
            Kind::LowBits(_) => Some(operands[0]),
            Kind::Operation(opcode @ (Icmp | Fcmp), imm) => {
                let builder = &mut self.inside();
                let flags = builder.value(opcode, ty.with_int(1), &operands, imm);
                Some(builder.cast(Sext, ty, flags))
            }
            Kind::Operation(opcode, imm) => Some(self.inside().value(opcode, ty, &operands, imm)),
            Kind::Load(access) => Some(self.load(&self.plan.graph.accesses[access], ty)),
            Kind::Store(access) => {
                self.store(access, operands[0]);
                None
            }
        }
    }

    fn blend(&mut self, mask: NodeId, arms: [NodeId; 2], ty: Type) -> Reg {
        let mask = self.value(mask, ty.element_bits());
        let [yes, no] = arms.map(|arm| match self.plan.graph.nodes[arm].kind {
            Kind::Constant(0) => None,
            _ => Some(self.value(arm, ty.element_bits())),
        });
        let builder = &mut self.inside();
        let blended = match [yes, no].map(|arm| arm.map(|value| builder.to_int(value))) {
            [None, None] => builder.constant(ty.as_int(), 0),
            [Some(yes), None] => builder.and(yes, mask),
            [None, Some(no)] => {
                let others = builder.not(mask);
                builder.and(no, others)
            }
            [Some(yes), Some(no)] => {
                let differences = builder.xor(yes, no);
                let changes = builder.and(differences, mask);
                builder.xor(no, changes)
            }
        };
        builder.bitcast(blended, ty)
    }

    fn counter(&mut self, counter: Counter, ty: Type) -> Reg {
        let start = self.splat(counter.start, ty);
        let builder = &mut self.path.outside(self.func);
        let offset = |lane: u32| counter.step.wrapping_mul(lane.into());
        let offsets: Regs =
            (0..ty.lanes()).map(|it| builder.constant(ty.element(), offset(it))).collect();
        let offsets = builder.build_vector(&offsets);
        let first = builder.add(start, offsets);
        let step = builder.constant(ty, offset(ty.lanes()));
        let phi = self.func.add_reg(ty);
        self.counters.push([phi, first, step]);
        phi
    }

    /// Where the elements of an access and the other members of its group lie.
    fn place(&mut self, access: &Access) -> (Reg, Mem) {
        let lanes = self.plan.lanes;
        let lowest = access.address.step.min(0) * i64::from(lanes - 1);
        let displacement = lowest - i64::from(access.member * access.ty.bytes());
        let address = self.path.address(self.func, &access.address, displacement);
        let align = self.func[access.inst].imm.mem().align.min(Align::natural(access.ty));
        (address, Mem::new(access.ty.vector(lanes * access.stride()), align))
    }

    fn load(&mut self, access: &Access, ty: Type) -> Reg {
        let (address, mem) = self.place(access);
        let loaded = self.inside().load(address, mem);
        let mask: Vec<u32> = (0..ty.lanes()).map(|lane| access.element(lane, ty.lanes())).collect();
        self.permute(loaded, &mask)
    }

    fn store(&mut self, index: usize, value: Reg) {
        let access = &self.plan.graph.accesses[index];
        let members = self.members.entry(access.last_member).or_default();
        members.push((access.member, value));
        if index != access.last_member {
            return;
        }
        members.sort_unstable();
        let members: Regs = members.iter().map(|&(_, value)| value).collect();
        let (address, mem) = self.place(access);
        let joined = match members[..] {
            [only] => only,
            _ => self.inside().value(ConcatVectors, mem.ty, &members, Imm::None),
        };
        let lanes = self.plan.lanes;
        let mut mask = vec![0; mem.ty.lanes() as usize];
        for source in 0..mem.ty.lanes() {
            let first_member = access.element(source % lanes, lanes) - access.member;
            mask[(first_member + source / lanes) as usize] = source;
        }
        let ordered = self.permute(joined, &mask);
        self.inside().store(ordered, address, mem);
    }

    fn permute(&mut self, vector: Reg, mask: &[u32]) -> Reg {
        if mask.iter().copied().eq(0..self.func.ty(vector).lanes()) {
            return vector;
        }
        let mask: Vec<i32> = mask.iter().map(|&lane| lane as i32).collect();
        self.inside().shuffle(vector, vector, &mask)
    }

    /// The phi of a reduction, and what it takes from the preheader and from the body.
    fn accumulate(&mut self, reduction: &Reduction) -> [Reg; 3] {
        let width = self.plan.graph.nodes[reduction.accumulator].width;
        let phi = self.value(reduction.accumulator, width);
        let ty = self.func.ty(phi);
        let first = match reduction.opcode {
            Add | Xor | Or | Umax => self.path.outside(self.func).constant(ty, 0),
            Mul => self.path.outside(self.func).constant(ty, 1),
            _ => self.splat(reduction.start, ty),
        };
        [phi, first, self.value(reduction.next, width)]
    }
}
