//! Chooses the width of each operation's lanes. C computes in `int` what often fits in a byte or two,
//! and a register holds more of those.
//!
//! There are two reasons why narrow lanes may do. Either only the low bits of the result are
//! *demanded*, or its *range* is so small that extending the lanes gives the whole number. Ranges are
//! known from the graph. Demands go backward, from the stores and the reductions.
//!
//! A mask has all ones or all zeros in lanes as wide as those that were compared.

use legato_mir::Opcode::*;
use legato_mir::{Imm, IntPredicate, Opcode, Type};

use super::graph::{Graph, Kind, Node};
use crate::loops::range::Range;

/// Vector units multiply bytes slowly.
const MIN_PRODUCT_BITS: u32 = 16;

pub(super) fn choose_widths(graph: &mut Graph) {
    for reduction in &graph.reductions {
        graph.nodes[reduction.next].demanded = graph.nodes[reduction.accumulator].ty.bits();
    }
    // Lanes narrower than all that comes in and goes out would only have to be widened again.
    let is_terminal =
        |node: &&Node| matches!(node.kind, Kind::Load(_) | Kind::Store(_) | Kind::Accumulator);
    let floor =
        graph.nodes.iter().filter(is_terminal).map(|node| node.width).min().unwrap_or(u8::BITS);
    for id in graph.nodes.ids().rev() {
        let mut node = graph.nodes[id].clone();
        if let Kind::Store(_) = node.kind {
            node.demanded = node.ty.bits();
        }
        if node.demanded == 0 {
            continue;
        }
        let demanded = narrow(graph, &mut node, floor);
        for &operand in &node.operands {
            let operand = &mut graph.nodes[operand];
            operand.demanded = operand.demanded.max(demanded);
        }
        graph.nodes[id] = node;
    }
    for id in graph.nodes.ids() {
        let node = &graph.nodes[id];
        if node.ty == Type::I1 && !node.is_uniform() {
            let operands = node.operands.iter().map(|&operand| &graph.nodes[operand]);
            let widest = operands.filter(|it| !it.is_uniform()).map(|it| it.width).max();
            let width =
                if node.operand_width > 1 { node.operand_width } else { widest.unwrap_or(floor) };
            graph.nodes[id].width = width;
            graph.nodes[id].operand_width = width;
        }
    }
}

/// Sets the widths of `node`, and gives how many bits of its operands are demanded.
fn narrow(graph: &Graph, node: &mut Node, floor: u32) -> u32 {
    let least = floor.min(node.operand_width);
    let lane_bits = |bits: u32| bits.next_power_of_two().max(least.max(u8::BITS));
    let bits_for = |range: Range, is_signed| {
        let fitting = [8, 16, 32].into_iter().find(|&bits| range.fits(bits, is_signed));
        fitting.unwrap_or(64).max(least)
    };
    let bits = node.ty.bits();
    let demanded = node.demanded.min(bits);
    let wrapping = lane_bits(demanded).min(bits_for(node.range, node.range.min < 0));
    let range = |index: usize| graph.nodes[node.operands[index]].range;
    let amount = || match graph.nodes[node.operands[1]].kind {
        Kind::Constant(amount) => u32::try_from(amount).ok().filter(|&amount| amount < bits),
        _ => None,
    };
    let is_integer = node.ty.is_int() && node.ty != Type::I1;
    let (width, operand_bits) = match node.kind {
        Kind::Counter(_) => (wrapping, 0),
        Kind::LowBits(kept) => (wrapping.min(kept), demanded),
        Kind::Operation(Add | Sub | And | Or | Xor | Select, _) if is_integer => {
            (wrapping, demanded)
        }
        Kind::Operation(Mul, _) => (wrapping.max(MIN_PRODUCT_BITS).min(bits), demanded),
        Kind::Operation(Shl, _) if let Some(amount) = amount() => {
            (wrapping.max(lane_bits(amount + 1)), demanded)
        }
        Kind::Operation(opcode @ (Lshr | Ashr), _) if let Some(amount) = amount() => {
            let source = range(0).wrap(bits, opcode == Ashr);
            let needed = lane_bits(demanded + amount).min(bits_for(source, source.min < 0));
            node.kind = Kind::Operation(if source.min < 0 { Ashr } else { Lshr }, Imm::None);
            (needed.max(lane_bits(amount + 1)), demanded + amount)
        }
        Kind::Operation(opcode @ (Smin | Smax | Umin | Umax | Icmp), imm) => {
            // Sign extension keeps the unsigned order too.
            let both = range(0).union(range(1));
            let width = bits_for(both, both.min < 0);
            if both.min >= 0 {
                node.kind = with_signedness(opcode, imm, both.fits(width, true));
            }
            (width, width)
        }
        Kind::Operation(opcode @ (Sdiv | Srem | Udiv | Urem), _) if range(1).min > 0 => {
            let both = range(0).union(range(1));
            let is_signed = both.min < 0;
            if !is_signed {
                node.kind = with_signedness(opcode, Imm::None, false);
            } else if matches!(opcode, Udiv | Urem) {
                return bits;
            }
            (bits_for(both, is_signed).max(MIN_PRODUCT_BITS).min(bits), bits)
        }
        Kind::Operation(Abs, _) => (bits_for(range(0), true), bits),
        Kind::Operation(opcode @ (Sitofp | Uitofp), _)
            if range(0).fits(u32::BITS, true) && (opcode == Sitofp || range(0).min >= 0) =>
        {
            node.kind = Kind::Operation(Sitofp, Imm::None);
            (u32::BITS, u32::BITS)
        }
        _ => return node.operand_width,
    };
    node.operand_width = width;
    if is_integer {
        node.width = width;
    }
    operand_bits.min(width)
}

/// The signed or the unsigned form of an operation that has both.
fn with_signedness(opcode: Opcode, imm: Imm, is_signed: bool) -> Kind {
    use IntPredicate::*;
    fn pick<T: std::marker::Copy + PartialEq>(pairs: &[[T; 2]], old: T, is_signed: bool) -> T {
        let pair = pairs.iter().find(|pair| pair.contains(&old));
        pair.map_or(old, |pair| pair[usize::from(is_signed)])
    }
    let predicates = [[Ult, Slt], [Ule, Sle], [Ugt, Sgt], [Uge, Sge]];
    let imm = match imm {
        Imm::IntPredicate(old) => Imm::IntPredicate(pick(&predicates, old, is_signed)),
        imm => imm,
    };
    Kind::Operation(
        pick(&[[Umin, Smin], [Umax, Smax], [Udiv, Sdiv], [Urem, Srem]], opcode, is_signed),
        imm,
    )
}
