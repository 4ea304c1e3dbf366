//! The instructions that are being considered for one shuffle, and their costs.

use iced_x86::Mnemonic;
use legato_isel::Register;
use legato_mir::Extension;
use smallvec::SmallVec;

use crate::Features;
use crate::op::Size;
use crate::op::form::{Class, Width};
use crate::op::vector::{MaskRegister, VectorOp};
use crate::select::constant::{self, Bytes};
use crate::select::simd::{Destination, Simd, Source};
use crate::select::{masks, vector};

/// Costs follow how many of an instruction a processor does at once, and how long it takes.
pub mod cost {
    pub const ZERO: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOGIC: u32 = 2;
    pub const WITHIN_BLOCKS: u32 = 3;
    pub const ACROSS_BLOCKS: u32 = 4;
    /// For instructions that are several steps inside the processor.
    pub const SLOW: u32 = 7;
}

/// A vector that the plan can make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Node(u32);

#[derive(Clone, Copy)]
enum Step {
    Source(usize),
    Zero,
    /// An index into [`Plan::constants`].
    Constant(usize),
    Instruction {
        op: VectorOp,
        inputs: [Option<Node>; 3],
        overwrites_first: bool,
    },
    /// The lanes of the second input whose bit is set, and else those of the first.
    MaskedBlend {
        size: Size,
        bits: u64,
        inputs: [Node; 2],
    },
}

/// For lanes of 16 and of 32 bits, how each is known to be extended from its lower half.
pub type Extensions = [Option<Extension>; 2];

#[derive(Clone, Copy)]
struct Entry {
    step: Step,
    width: Width,
    /// With that of its inputs.
    cost: u32,
    extensions: Extensions,
}

pub struct Plan {
    pub features: Features,
    /// Whether the lanes are floats. Their instructions pass results to each other faster.
    pub is_float: bool,
    /// How many more shuffles may be searched for their best plan, and not just for any.
    pub budget: u32,
    entries: SmallVec<[Entry; 16]>,
    constants: SmallVec<[Bytes; 2]>,
}

impl Plan {
    pub fn new(features: Features, is_float: bool) -> Plan {
        const BUDGET: u32 = 40;
        Plan {
            features,
            is_float,
            budget: BUDGET,
            entries: SmallVec::new(),
            constants: SmallVec::new(),
        }
    }

    fn add(&mut self, step: Step, width: Width, cost: u32) -> Node {
        self.entries.push(Entry { step, width, cost, extensions: [None; 2] });
        Node(self.entries.len() as u32 - 1)
    }

    fn entry(&self, node: Node) -> &Entry {
        &self.entries[node.0 as usize]
    }

    pub fn source(&mut self, index: usize, width: Width) -> Node {
        self.add(Step::Source(index), width, 0)
    }

    pub fn zero(&mut self, width: Width) -> Node {
        self.add(Step::Zero, width, cost::ZERO)
    }

    pub fn is_zero(&self, node: Node) -> bool {
        matches!(self.entry(node).step, Step::Zero)
    }

    pub fn constant(&mut self, width: Width, bytes: Bytes) -> Node {
        self.constants.push(bytes);
        self.add(Step::Constant(self.constants.len() - 1), width, cost::CONSTANT)
    }

    pub fn cost(&self, node: Node) -> u32 {
        self.entry(node).cost
    }

    pub fn extensions(&self, node: Node) -> Extensions {
        self.entry(node).extensions
    }

    pub fn set_extensions(&mut self, node: Node, extensions: Extensions) {
        self.entries[node.0 as usize].extensions = extensions;
    }

    /// The first of those that cost least.
    pub fn cheapest(&self, candidates: impl IntoIterator<Item = Option<Node>>) -> Option<Node> {
        candidates.into_iter().flatten().min_by_key(|&node| self.cost(node))
    }

    fn cost_of_inputs(&self, inputs: &[Node]) -> u32 {
        let is_first = |&(index, node): &(usize, &Node)| !inputs[..index].contains(node);
        inputs.iter().enumerate().filter(is_first).map(|(_, &node)| self.cost(node)).sum()
    }

    fn offers(&self, op: VectorOp, width: Width, vectors: usize) -> bool {
        op.request(width, &[Class::Vector; 4][..vectors]).available(self.features).is_some()
    }

    /// `None` if the processor lacks the instruction.
    pub fn op(
        &mut self,
        op: impl Into<VectorOp>,
        width: Width,
        cost: u32,
        inputs: &[Node],
    ) -> Option<Node> {
        self.instruction(op.into(), width, cost, inputs, false)
    }

    /// The same for one that replaces its first input.
    pub fn overwriting(
        &mut self,
        op: impl Into<VectorOp>,
        width: Width,
        cost: u32,
        inputs: [Node; 3],
    ) -> Option<Node> {
        self.instruction(op.into(), width, cost, &inputs, true)
    }

    fn instruction(
        &mut self,
        op: VectorOp,
        width: Width,
        cost: u32,
        inputs: &[Node],
        overwrites_first: bool,
    ) -> Option<Node> {
        if !self.offers(op, width, inputs.len() + usize::from(!overwrites_first)) {
            return None;
        }
        let cost = cost + self.cost_of_inputs(inputs);
        let inputs = std::array::from_fn(|index| inputs.get(index).copied());
        Some(self.add(Step::Instruction { op, inputs, overwrites_first }, width, cost))
    }

    /// The instruction for integers or the one for floats, whichever suits the lanes or else exists.
    pub fn either(
        &mut self,
        [integer, float]: [Mnemonic; 2],
        immediate: Option<u8>,
        width: Width,
        cost: u32,
        inputs: &[Node],
    ) -> Option<Node> {
        let with_immediate = |mnemonic| match immediate {
            Some(byte) => VectorOp::from((mnemonic, byte)),
            None => VectorOp::from(mnemonic),
        };
        let [preferred, other] = if self.is_float { [float, integer] } else { [integer, float] };
        let node = self.op(with_immediate(preferred), width, cost, inputs);
        node.or_else(|| self.op(with_immediate(other), width, cost + 1, inputs))
    }

    pub fn masked_blend(
        &mut self,
        width: Width,
        size: Size,
        bits: u64,
        inputs: [Node; 2],
    ) -> Option<Node> {
        if !self.offers(size.pick(masks::MASKED_BLEND).into(), width, 3) {
            return None;
        }
        let cost = cost::SLOW + self.cost_of_inputs(&inputs);
        Some(self.add(Step::MaskedBlend { size, bits, inputs }, width, cost))
    }

    /// Emits the instructions that `result` needs.
    pub fn emit(&self, simd: &mut Simd, result: Node, mut sources: [Source; 2]) -> Register {
        let mut reads: SmallVec<[u32; 16]> = smallvec::smallvec![0; self.entries.len()];
        reads[result.0 as usize] = 1;
        // Inputs come before their users.
        for (index, entry) in self.entries.iter().enumerate().rev() {
            if reads[index] > 0 {
                for input in entry.step.inputs() {
                    reads[input.0 as usize] += 1;
                }
            }
        }

        let mut made: SmallVec<[Option<Source>; 16]> = SmallVec::new();
        for (entry, &reads) in self.entries.iter().zip(&reads) {
            if let (Step::Source(index), 2..) = (entry.step, reads) {
                // Only a single reader can take a load in.
                sources[index] = simd.in_register(sources[index]).into();
            }
            let simd = &mut simd.at(entry.width);
            let value = (reads > 0).then(|| self.emit_step(simd, entry.step, &sources, &made));
            made.push(value);
        }
        simd.in_register(made[result.0 as usize].expect("the result is read"))
    }

    fn emit_step(
        &self,
        simd: &mut Simd,
        step: Step,
        sources: &[Source; 2],
        made: &[Option<Source>],
    ) -> Source {
        let value = |node: Node| made[node.0 as usize].expect("an input is read");
        let inputs: SmallVec<[Source; 3]> = step.inputs().map(value).collect();
        Source::Vector(match step {
            Step::Source(index) => return sources[index],
            Step::Constant(index) => return self.constants[index].into(),
            Step::Zero => simd.zero(),
            Step::Instruction { op, overwrites_first: true, .. } => {
                simd.accumulate(op, inputs[0], inputs[1], inputs[2])
            }
            Step::Instruction { op, .. } => simd.compute(op, Destination::Vector, &inputs),
            Step::MaskedBlend { size, bits, .. } => {
                let integer = simd.temporary(legato_isel::Bank::Integer);
                simd.emit(constant::sparing_flags(constant::integer(
                    integer,
                    legato_mir::Type::I64,
                    bits as i64,
                )));
                let lanes = (simd.width.bytes() / size.bytes()) as u32;
                masks::from_bits(simd, MaskRegister::FIRST, integer, lanes);
                vector::blend_by_mask(simd, MaskRegister::FIRST, size, [inputs[1], inputs[0]])
            }
        })
    }
}

impl Step {
    fn inputs(self) -> impl Iterator<Item = Node> {
        let inputs = match self {
            Step::Instruction { inputs, .. } => inputs,
            Step::MaskedBlend { inputs: [no, yes], .. } => [Some(no), Some(yes), None],
            Step::Source(_) | Step::Zero | Step::Constant(_) => [None; 3],
        };
        inputs.into_iter().flatten()
    }
}
