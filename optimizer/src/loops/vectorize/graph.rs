//! The body of a loop as straight-line operations, each on one lane for each iteration.
//!
//! A node for an integer stands for a signed number within its range. So a cast that keeps that number
//! has no node of its own, and an operand may have another type than its user.

use arrayvec::ArrayVec;
use legato_mir::{IdVec, Imm, Inst, LocationId, Opcode, Reg, Type, id};

use crate::loops::induction::{Affine, Counter};
use crate::loops::range::Range;

id!(pub NodeId, "node.");

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// An integer, or the bits of a float.
    Constant(i64),
    Invariant(Reg),
    Counter(Counter),
    /// The phi of a reduction. Each lane gathers its own part of the result.
    Accumulator,
    /// These two have an index into [`Graph::accesses`].
    Load(usize),
    Store(usize),
    /// So many low bits of the operand, read as the range says.
    LowBits(u32),
    Operation(Opcode, Imm),
}

/// How a node derives from an accumulator.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub accumulator: NodeId,
    /// The one operation that has been applied to it, if any.
    pub opcode: Option<Opcode>,
    pub has_cast: bool,
}

#[derive(Clone)]
pub(super) struct Node {
    pub kind: Kind,
    pub operands: ArrayVec<NodeId, 3>,
    /// A pointer counts as an integer.
    pub ty: Type,
    pub range: Range,
    pub chain: Option<Chain>,
    pub location: Option<LocationId>,
    /// How many low bits are read. A node is dead if none is.
    pub demanded: u32,
    /// The width of the lanes of its result.
    pub width: u32,
    /// The same for its operands.
    pub operand_width: u32,
}

/// A load or a store that steps upward or downward by a few elements.
pub(super) struct Access {
    pub inst: Inst,
    pub address: Affine,
    /// Of an element.
    pub ty: Type,
    pub is_store: bool,
    pub is_conditional: bool,
    /// Which of the elements of one step it touches, from the lowest.
    pub member: u32,
    /// For a store, the access that writes all elements of the step.
    pub last_member: usize,
}

impl Access {
    /// The elements of one step.
    pub fn stride(&self) -> u32 {
        self.address.step.unsigned_abs() as u32 / self.ty.bytes()
    }

    /// Where `lane` lies among all the elements that `lanes` steps pass over.
    pub fn element(&self, lane: u32, lanes: u32) -> u32 {
        let step = if self.address.step > 0 { lane } else { lanes - 1 - lane };
        step * self.stride() + self.member
    }
}

pub(super) struct Reduction {
    pub accumulator: NodeId,
    pub next: NodeId,
    pub opcode: Opcode,
    pub start: Reg,
    /// What the phi takes from the latch.
    pub result: Reg,
}

#[derive(Default)]
pub(super) struct Graph {
    /// Each comes after its operands, and accesses keep their order.
    pub nodes: IdVec<NodeId, Node>,
    pub accesses: Vec<Access>,
    pub reductions: Vec<Reduction>,
    /// Given to each new node.
    pub location: Option<LocationId>,
}

impl Graph {
    pub fn add(&mut self, kind: Kind, ty: Type, range: Range, operands: &[NodeId]) -> NodeId {
        self.nodes.push(Node {
            kind,
            operands: operands.iter().copied().collect(),
            ty,
            range,
            chain: None,
            location: self.location,
            demanded: 0,
            width: ty.bits(),
            operand_width: ty.bits(),
        })
    }

    pub fn constant(&mut self, ty: Type, number: i64) -> NodeId {
        self.add(Kind::Constant(number), ty, Range::only(number), &[])
    }

    pub fn accumulator(&mut self, ty: Type) -> NodeId {
        let accumulator = self.add(Kind::Accumulator, ty, Range::full(ty.bits(), true), &[]);
        self.nodes[accumulator].chain = Some(Chain { accumulator, opcode: None, has_cast: false });
        accumulator
    }

    /// The low `bits` bits of `source`, as a signed or an unsigned number of type `ty`.
    pub fn cast(&mut self, source: NodeId, bits: u32, is_signed: bool, ty: Type) -> Option<NodeId> {
        let Node { range, chain, ty: source_type, .. } = self.nodes[source];
        if source_type == Type::I1 {
            let set = self.constant(ty, if is_signed { -1 } else { 1 });
            let clear = self.constant(ty, 0);
            return self.operation(Opcode::Select, ty, &[source, set, clear]);
        }
        let cuts_chain = chain.is_some_and(|it| bits < self.nodes[it.accumulator].ty.bits());
        if bits < u8::BITS || !bits.is_power_of_two() || cuts_chain {
            return None;
        }
        if range.fits(bits, is_signed) {
            return Some(source);
        }
        let cast = self.add(Kind::LowBits(bits), ty, Range::full(bits, is_signed), &[source]);
        self.nodes[cast].chain = chain.map(|chain| Chain { has_cast: true, ..chain });
        Some(cast)
    }

    /// `None` if it would use an accumulator in a way that depends on the order of the iterations.
    pub fn operation(&mut self, opcode: Opcode, ty: Type, operands: &[NodeId]) -> Option<NodeId> {
        use Opcode::*;
        let range = |operand: NodeId| self.nodes[operand].range;
        let range = match (opcode, operands) {
            _ if ty.is_float() || ty == Type::I1 => Range::full(ty.bits(), true),
            (Select, &[_, yes, no]) => range(yes).union(range(no)),
            (Abs, &[value]) => {
                let Range { min, max } = range(value);
                Range { min: 0, max: max.max(-min) }.wrap(ty.bits(), true)
            }
            (_, &[left, right]) => {
                Range::of_operation(opcode, ty.bits(), range(left), range(right))
            }
            _ => Range::full(ty.bits(), true),
        };
        let chains: ArrayVec<_, 3> = operands.iter().map(|&it| self.nodes[it].chain).collect();
        let chain = match (opcode, &chains[..]) {
            _ if chains.iter().all(Option::is_none) => None,
            (Sub, &[Some(chain), None]) => Some(chain.continued(Some(Add))?),
            (
                Add | Mul | And | Or | Xor | Smin | Smax | Umin | Umax,
                &([Some(chain), None] | [None, Some(chain)]),
            ) => Some(chain.continued(Some(opcode))?),
            (Select, &[None, Some(yes), Some(no)]) if yes.accumulator == no.accumulator => {
                Some(Chain { has_cast: yes.has_cast || no.has_cast, ..yes.continued(no.opcode)? })
            }
            _ => return None,
        };
        let node = self.add(Kind::Operation(opcode, Imm::None), ty, range, operands);
        self.nodes[node].chain = chain;
        Some(node)
    }

    pub fn operands_of<const N: usize>(&self, node: NodeId, wanted: Opcode) -> Option<[NodeId; N]> {
        match &self.nodes[node] {
            Node { kind: Kind::Operation(opcode, _), operands, .. } if *opcode == wanted => {
                operands[..].try_into().ok()
            }
            _ => None,
        }
    }

    pub fn live_nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.enumerate().filter(|(_, node)| node.demanded > 0)
    }
}

impl Node {
    /// Whether all its lanes are the same in all iterations.
    pub fn is_uniform(&self) -> bool {
        matches!(self.kind, Kind::Constant(_) | Kind::Invariant(_))
    }
}

impl Chain {
    fn continued(self, opcode: Option<Opcode>) -> Option<Chain> {
        let agree = self.opcode.zip(opcode).is_none_or(|(old, new)| old == new);
        agree.then_some(Chain { opcode: self.opcode.or(opcode), ..self })
    }
}
