//! Shrink-wrapping: moves the prologue past the paths that return without needing a frame.
//!
//! ```text
//! b0: prologue; test; branch b1, b2            b0: test; branch b1, b2
//! b1: epilogue; return                 ->      b1: return
//! b2: call; epilogue; return                   b2: prologue; call; epilogue; return
//! ```
//!
//! The *frameless* blocks are a region without loops that holds the entry, and that nothing leads back
//! into. Each block just outside it starts with a prologue. The region is found twice. Before
//! allocation it is advice, to keep callee-saved registers out of it. Afterwards it is exact.

use legato_mir::{Attribute, FrameStyle, Function, IdVec, List, Opcode};

use crate::machine::{Kind, MachineBlock, MachineFunction, Op};
use crate::{Address, Base, Operands, Register, RegisterSet, Role, Target};

/// More copies of the prologue take more room than they are worth.
const MAX_PROLOGUES: usize = 2;
/// A larger frame may be probed, which takes registers that are free only on entry.
const MAX_FRAME: u32 = 2048;

#[derive(Clone, Copy, Default)]
struct Node {
    /// How many of its predecessors are light.
    light_sources: u32,
    /// Whether neither it nor anything before it needs the frame.
    is_light: bool,
    is_frameless: bool,
}

#[derive(Default)]
pub(crate) struct ShrinkWrap {
    nodes: IdVec<MachineBlock, Node>,
    /// The blocks whose predecessors are all light, each after those.
    reached: Vec<MachineBlock>,
    /// The blocks that get a prologue.
    entries: Vec<MachineBlock>,
    /// Whether the function had a region before allocation, which only adds to what needs a frame.
    has_region: bool,
}

impl ShrinkWrap {
    /// Tells the allocator which blocks could do without a frame.
    pub fn advise<T: Target>(&mut self, func: &Function, machine: &mut MachineFunction<T>) {
        self.has_region = self.find_region(func, machine);
        if self.has_region {
            for &block in &self.reached {
                machine.graph.blocks[block].is_frameless = self.nodes[block].is_frameless;
            }
        }
    }

    /// Runs once the frame is laid out, while the edges are still split.
    pub fn run<T: Target>(&mut self, func: &Function, machine: &mut MachineFunction<T>) {
        let is_plain = machine.frame.size <= MAX_FRAME && machine.frame.whole_saves().count() == 0;
        if !self.has_region || !is_plain || !self.find_region(func, machine) {
            return;
        }
        for &block in &self.reached {
            machine.blocks[block].has_frame = !self.nodes[block].is_frameless;
        }
        for &block in &self.entries {
            let range = machine.blocks[block].code.range();
            let location = machine.ops[machine.code[range.start]].location;
            let start = machine.code.len();
            let prologue = Op { kind: Kind::Prologue, constraints: None, location };
            machine.code.push(machine.ops.push(prologue));
            machine.code.extend_from_within(range);
            machine.blocks[block].code = List::since(&machine.code, start);
        }
    }

    /// Says whether there is a region that is worth having.
    fn find_region<T: Target>(&mut self, func: &Function, machine: &MachineFunction<T>) -> bool {
        if !is_eligible(func, machine) || needs_frame(func, machine, MachineBlock::FIRST) {
            return false;
        }
        self.find_light_blocks(func, machine);
        let graph = &machine.graph;
        for &block in self.reached.iter().rev() {
            let leads_to_return = matches!(machine.terminator(block), Kind::Return(_))
                || graph.successors(block).iter().any(|&next| self.nodes[next].is_frameless);
            self.nodes[block].is_frameless = self.nodes[block].is_light && leads_to_return;
        }
        // Edges that meet right outside the region share one prologue.
        for &block in &self.reached {
            let leaves_region = |&edge: &MachineBlock| matches!(*graph.predecessors(edge), [source] if self.nodes[source].is_frameless);
            if graph.is_join(block) && graph.predecessors(block).iter().all(leaves_region) {
                for &edge in graph.predecessors(block) {
                    self.nodes[edge].is_frameless = true;
                }
            }
        }
        let is_entry = |&block: &MachineBlock| {
            let first_source = graph.predecessors(block).first();
            !self.nodes[block].is_frameless
                && first_source.is_some_and(|&source| self.nodes[source].is_frameless)
        };
        self.entries.clear();
        self.entries.extend(self.reached.iter().copied().filter(is_entry));
        (1..=MAX_PROLOGUES).contains(&self.entries.len())
    }

    /// A loop's header waits for its back edge for ever, and so is never reached.
    fn find_light_blocks<T: Target>(&mut self, func: &Function, machine: &MachineFunction<T>) {
        self.nodes.reset(machine.blocks.len(), Node::default());
        self.reached.clear();
        self.reached.push(MachineBlock::FIRST);
        let mut next = 0;
        while let Some(&block) = self.reached.get(next) {
            next += 1;
            if block != MachineBlock::FIRST && needs_frame(func, machine, block) {
                continue;
            }
            self.nodes[block].is_light = true;
            for &successor in machine.graph.successors(block) {
                let sources = &mut self.nodes[successor].light_sources;
                *sources += 1;
                if *sources as usize == machine.graph.predecessors(successor).len() {
                    self.reached.push(successor);
                }
            }
        }
    }
}

/// Whether the prologue only saves registers and makes room, and nothing relies on its coming first.
fn is_eligible<T: Target>(func: &Function, machine: &MachineFunction<T>) -> bool {
    let frame = &machine.frame;
    let signs = [Attribute::SignReturn, Attribute::SignAlways].map(|it| frame.attributes.has(it));
    machine.blocks.len() > 1
        && !matches!(func.frame, Some(FrameStyle::Naked | FrameStyle::Linked))
        && !func.returns_twice
        && !frame.is_built_at_entry
        && !frame.is_dynamic()
        && !frame.has_protector()
        && frame.limit.is_none()
        && frame.top_padding == 0
        && frame.always_saved.is_empty()
        && signs == [false; 2]
        && machine.sites.is_empty()
        && machine.assembly.is_empty()
}

fn needs_frame<T: Target>(
    func: &Function,
    machine: &MachineFunction<T>,
    block: MachineBlock,
) -> bool {
    let mut search = Search { kept: machine.frame.saved, is_found: false };
    for &id in machine.code_of(block) {
        let op = &machine.ops[id];
        match op.kind {
            Kind::Call(_) | Kind::Invoke(_) => return true,
            Kind::Entry => continue,
            Kind::Target(mut inst) | Kind::Constant(mut inst) | Kind::Branch(mut inst) => {
                T::visit(&mut inst, &mut search);
            }
            _ => {}
        }
        for &(mut value, role) in machine.pins_of(op) {
            search.operand(&mut value, role);
        }
    }
    // These may use the stack or the return address in ways that their operands do not show.
    let is_opaque = |inst| {
        use Opcode::*;
        let opcode = func[inst].opcode;
        matches!(opcode, StackSave | FrameAddress | StripSignature | TargetEffect | InlineAsm)
            || opcode == BrIndirect
    };
    search.is_found || func.insts(machine.blocks[block].source).any(is_opaque)
}

/// Looks for an address in the frame, or a change of a register that the prologue saves.
struct Search {
    kept: RegisterSet,
    is_found: bool,
}

impl Operands for Search {
    fn operand(&mut self, register: &mut Register, role: Role) {
        let written = if let Role::WriteTo(fixed) = role { fixed } else { *register };
        self.is_found |= role.is_output() && !written.is_virtual() && self.kept.contains(written);
    }

    fn read_anywhere(&mut self, _: &mut Register) -> Option<Address> {
        None
    }

    /// It may be the register of the return address.
    fn clobber(&mut self, _: Register) {
        self.is_found = true;
    }

    fn address(&mut self, address: &mut Address) {
        self.is_found |= !matches!(address.base, Base::Register(_));
    }
}
