//! The cost model: which numbers of lanes pay, if any.
//!
//! Costs are about a machine instruction each. The machine is asked only whether an operation is
//! legal on a full register. One that is not, and that the legalizer would take apart lane by lane,
//! rules the loop out.

use legato_mir::Opcode::*;
use legato_mir::{Builder, Cursor, Function, Imm, Opcode, Regs, Type};

use super::graph::{Access, Graph, Kind, Node};
use crate::Machine;

/// The widest values of a vector loop fill at most so many registers each.
const MAX_REGISTERS: u32 = 4;
/// A loop of at most so many operations gets two registers for each value, to spread its overhead.
const SMALL_BODY: usize = 24;
/// Of an iteration's increment and branch.
const OVERHEAD: u32 = 2;
/// The vector loop may cost at most this part of the scalar one, which makes up for setting it up.
const MAX_SHARE: f32 = 0.8;

/// From the best down. `exits` is the number of tests that the vector loop is spared.
pub(super) fn lane_counts(
    graph: &Graph,
    machine: Machine,
    exits: usize,
) -> impl Iterator<Item = u32> {
    let register_bits = machine.registers.preferred_vector_bits();
    let varying = || graph.live_nodes().map(|(_, node)| node).filter(|node| !node.is_uniform());
    let widths = || varying().flat_map(|it| [it.width, it.operand_width]);
    let fewest = widths().max().map_or(0, |widest| register_bits / widest);
    let filling = widths().min().map_or(0, |narrowest| register_bits / narrowest);
    let unrolled = if varying().count() <= SMALL_BODY { 2 * fewest } else { fewest };
    let most = filling.clamp(unrolled, MAX_REGISTERS * fewest);
    let scalar_cost = varying().map(scalar_cost).sum::<u32>() + OVERHEAD + exits as u32;
    let pays = move |&lanes: &u32| {
        let model = Model { graph, machine, lanes };
        let cost: Option<u32> = varying().map(|node| model.cost(node)).sum();
        cost.is_some_and(|it| (it + OVERHEAD) as f32 <= MAX_SHARE * (scalar_cost * lanes) as f32)
    };
    let halved = std::iter::successors(Some(most), |lanes| Some(lanes / 2));
    halved.take_while(move |&lanes| lanes >= fewest.max(2)).filter(pays)
}

fn scalar_cost(node: &Node) -> u32 {
    match node.kind {
        Kind::Counter(_) | Kind::Accumulator | Kind::LowBits(_) => 0,
        Kind::Operation(Fdiv | Fsqrt, _) => 6,
        Kind::Operation(Sdiv | Udiv | Srem | Urem, _) => 4,
        Kind::Operation(Select | Smin | Smax | Umin | Umax | Abs, _) => 2,
        Kind::Operation(SaddSat | UaddSat | SsubSat | UsubSat, _) => 3,
        _ => 1,
    }
}

/// For each register. The narrower its lanes, the fewer shuffles a machine has for them.
fn shuffle_cost(access: &Access) -> u32 {
    let reversal = if access.address.step < 0 { 8 / access.ty.bytes() } else { 0 };
    let interleaving = match (access.stride(), access.ty.bytes()) {
        (1, _) => 0,
        (2, 4 | 8) => 1,
        (stride, 4 | 8) => stride,
        (3, size) => 48 / size,
        (stride, _) => 3 * stride - 2,
    };
    reversal + interleaving
}

struct Model<'a> {
    graph: &'a Graph,
    machine: Machine<'a>,
    lanes: u32,
}

impl Model<'_> {
    fn registers(&self, lane_bits: u32) -> u32 {
        (self.lanes * lane_bits).div_ceil(self.machine.registers.preferred_vector_bits())
    }

    fn cost(&self, node: &Node) -> Option<u32> {
        let each = match node.kind {
            Kind::Constant(_) | Kind::Invariant(_) | Kind::Accumulator | Kind::LowBits(_) => 0,
            Kind::Counter(_) => 1,
            Kind::Load(access) | Kind::Store(access) => {
                1 + shuffle_cost(&self.graph.accesses[access])
            }
            Kind::Operation(opcode, imm) => self.operation_cost(node, opcode, imm)?,
        };
        let resizing = node.operands.iter().map(|&operand| {
            let operand = &self.graph.nodes[operand];
            let [from, to] = [operand.width, node.operand_width].map(|bits| self.registers(bits));
            if operand.is_uniform() || operand.ty.is_float() { 0 } else { 2 * from.abs_diff(to) }
        });
        Some(each * self.registers(node.width.max(node.operand_width)) + resizing.sum::<u32>())
    }

    /// For each register.
    fn operation_cost(&self, node: &Node, opcode: Opcode, imm: Imm) -> Option<u32> {
        let operand = |index: usize| &self.graph.nodes[node.operands[index]];
        let is_zero = |index| matches!(operand(index).kind, Kind::Constant(0));
        // Vector units have few operations on words, and build the others from halves.
        let on_words = node.operand_width == 64;
        Some(match opcode {
            Add | Sub | And | Or | Xor | Fcmp => 1,
            Select if is_zero(1) || is_zero(2) => 1,
            Select => 3,
            Icmp if on_words => 6,
            Icmp => 1,
            Mul if node.width == 16 => 1,
            Mul if node.width == 32 => 3,
            Mul if on_words && [0, 1].iter().all(|&it| operand(it).range.fits(32, false)) => 1,
            Mul => 7,
            Shl | Lshr | Ashr if !operand(1).is_uniform() => 10,
            Ashr if on_words || node.width == 8 => 4,
            Shl | Lshr | Ashr => 1,
            Rotl | Rotr if operand(1).is_uniform() => 3,
            // The combiner makes shifts or products of a division by a constant.
            Sdiv | Udiv | Srem | Urem => {
                let Kind::Constant(divisor @ 1..) = operand(1).kind else { return None };
                let quotient = match node.width {
                    _ if (divisor as u64).is_power_of_two() && !on_words => 3,
                    16 => 3,
                    32 => 9,
                    _ => return None,
                };
                if matches!(opcode, Srem | Urem) { quotient + 3 } else { quotient }
            }
            Bitcast => 0,
            // Its types are those of its row in the target's table.
            TargetOp => return None,
            Fdiv | Fsqrt if self.is_legal(node, opcode, imm) => scalar_cost(node),
            _ if self.is_legal(node, opcode, imm) => 1,
            Smin | Smax | Umin | Umax if on_words => 9,
            Smin | Smax | Umin | Umax | Abs => 4,
            _ => return None,
        })
    }

    fn is_legal(&self, node: &Node, opcode: Opcode, imm: Imm) -> bool {
        let lanes =
            self.machine.registers.preferred_vector_bits() / node.width.max(node.operand_width);
        let vector = |ty: Type, bits| if ty.is_int() { Type::int(bits) } else { ty }.vector(lanes);
        let func = &mut Function::default();
        let types =
            node.operands.iter().map(|&it| vector(self.graph.nodes[it].ty, node.operand_width));
        let uses: Regs = types.map(|ty| func.add_reg(ty)).collect();
        let result = func.add_reg(vector(node.ty, node.width));
        let block = func.add_block();
        let inst = Builder::new(func, Cursor::End(block)).inst(opcode, &[result], &uses, imm);
        (self.machine.is_legal)(func, inst)
    }
}
