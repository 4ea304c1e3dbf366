//! Finds out what selection has made of each generic instruction.
//!
//! An op bears the tag of the instruction that was being selected, its *host*. Selection reports
//! nothing else, so folding is read off the result:
//!
//! - An instruction with no op of its own is folded into the hosts that read it.
//! - So is one that has ops, into a host that does not read their registers.
//! - A few are *absorbed* by one neighbour, which then defines their results for all other readers.
//! - A constant is made by the op that a host reads it from, or else is an immediate.

use foldhash::{HashMap, HashSet};
use legato_isel::{ListedBlock, ListedOp, OpClass, Value};
use legato_mir::{Function, IdVec, Imm, Inst, Opcode, Reg};

use super::generic::{Generic, tagged};
use super::trace::{Action, Node};

/// How many definitions deep a pattern may reach. It keeps the search linear.
const MAX_DEPTH: usize = 20;

/// An op and its row.
type Op<'a> = (&'a ListedOp, Node);

struct Selection<'a, 'g> {
    generic: &'a mut Generic<'g>,
    func: &'a Function,
    /// The ops of each host, without those that make a constant.
    ops: IdVec<Inst, Vec<Op<'a>>>,
    /// The op that makes each constant.
    constants: HashMap<Value, Op<'a>>,
    /// The host of each instruction that is absorbed.
    absorbers: HashMap<Inst, Inst>,
    /// What each jump passes to phis.
    arguments: HashMap<Inst, Vec<Reg>>,
    /// The instructions that a step leads from, and the constant ops that one leads to.
    explained: HashSet<Inst>,
    claimed: HashSet<Node>,
}

/// Adds the steps from `func` to `blocks`. `rows` has the nodes of each block: its label's, and then
/// those of its ops. It gives the node that defines each virtual register.
pub(super) fn link(
    generic: &mut Generic,
    func: &Function,
    blocks: &[ListedBlock],
    rows: &[Vec<Node>],
) -> HashMap<Value, Node> {
    let mut selection = Selection {
        generic,
        func,
        ops: IdVec::filled(func.inst_count(), Vec::new()),
        constants: HashMap::default(),
        absorbers: HashMap::default(),
        arguments: HashMap::default(),
        explained: HashSet::default(),
        claimed: HashSet::default(),
    };
    let mut definitions = HashMap::default();
    for (block, nodes) in blocks.iter().zip(rows) {
        selection.link_phis(block, nodes[0], &mut definitions);
        for (op, &node) in block.ops.iter().zip(&nodes[1..]) {
            definitions.extend(op.writes.iter().map(|&register| (register, node)));
            selection.place(block, (op, node));
        }
    }
    let insts: Vec<Inst> = func.layout().flat_map(|block| func.insts(block)).collect();
    for &inst in insts.iter().rev() {
        selection.find_absorbed(inst);
    }
    for &inst in &insts {
        selection.link_own_ops(inst);
    }
    for &inst in &insts {
        selection.link_folded(inst);
    }
    for (block, nodes) in blocks.iter().zip(rows) {
        for (op, &node) in block.ops.iter().zip(&nodes[1..]) {
            selection.link_unclaimed_constant(block, (op, node));
        }
    }
    for &inst in &insts {
        selection.end_unexplained(inst);
    }
    definitions
}

impl<'a> Selection<'a, '_> {
    /// What selection adds to MIR, as on an edge, has the node of the instruction that it serves.
    fn node_of(&self, inst: Inst) -> Option<Node> {
        let own = self.generic.node_of(inst);
        own.or_else(|| self.generic.node_of(tagged(self.func, self.func[inst].location)?))
    }

    fn link_phis(&mut self, block: &ListedBlock, label: Node, defs: &mut HashMap<Value, Node>) {
        let func = self.func;
        let phis = func.phis(block.source).filter(|&phi| !func.is_dead(phi));
        for (phi, &param) in phis.zip(&block.params) {
            let node = self.node_of(phi);
            let rule = format!("a phi takes no code: it is the parameter %{param} of its block");
            self.generic.trace.link(Action::Rewrite, node, &rule, label);
            self.explained.insert(phi);
            defs.extend(node.map(|node| (param, node)));
            for (source, value) in func.phi_entries(phi) {
                if let Some(jump) = func.last_inst(source) {
                    self.arguments.entry(jump).or_default().push(value);
                }
            }
        }
    }

    fn host_of(&self, block: &ListedBlock, op: &ListedOp) -> Option<Inst> {
        let func = self.func;
        let inst = tagged(func, op.location)?;
        let is_here = func.block_of(inst) == Some(block.source);
        if is_here { Some(inst) } else { func.last_inst(block.source) }
    }

    fn place(&mut self, block: &ListedBlock, (op, node): Op<'a>) {
        if let (OpClass::Constant, &[register]) = (op.class, &op.writes[..]) {
            self.constants.insert(register, (op, node));
        } else if let Some(host) = self.host_of(block, op) {
            self.ops[host].push((op, node));
        } else if block.number == 0 {
            let rule = "the parameters arrive where the calling convention puts them";
            self.generic.trace.link(Action::Rewrite, Some(self.generic.header), rule, node);
        } else {
            self.generic.trace.link(
                Action::Add,
                None,
                "made for no instruction in particular",
                node,
            );
        }
    }

    /// Notes the neighbour that has taken over `inst`, if any. Later instructions have had their turn.
    fn find_absorbed(&mut self, inst: Inst) {
        let func = self.func;
        if !self.ops[inst].is_empty() {
            return;
        }
        let later = std::iter::successors(func.next_inst(inst), |&it| func.next_inst(it));
        let mut later = later.take(MAX_DEPTH).filter(|&it| !is_constant(func, it));
        let neighbour = match func[inst].opcode {
            Opcode::Store => later.find(|&it| func[it].opcode == Opcode::Store),
            Opcode::Select => later.next().filter(|&next| {
                func[next].opcode == Opcode::Select && func.uses(next)[0] == func.uses(inst)[0]
            }),
            Opcode::PtrAdd => self.access_that_steps(inst),
            opcode if func.defs(inst).len() > 1 && !opcode.is_artifact() => {
                later.next().filter(|&next| func.uses(next).contains(&func.defs(inst)[1]))
            }
            _ => None,
        };
        let host = neighbour.map(|it| self.absorbers.get(&it).copied().unwrap_or(it));
        if let Some(host) = host.filter(|&host| !self.ops[host].is_empty()) {
            self.absorbers.insert(inst, host);
        }
    }

    /// The load or store near the `G_PTR_ADD` `sum` that also computes it, as a step of its address.
    fn access_that_steps(&self, sum: Inst) -> Option<Inst> {
        let func = self.func;
        let later = std::iter::successors(Some(sum), |&it| func.next_inst(it)).take(MAX_DEPTH);
        let earlier = std::iter::successors(Some(sum), |&it| func.prev_inst(it)).take(MAX_DEPTH);
        later.chain(earlier).find(|&access| {
            let is_access = matches!(func[access].imm, Imm::Mem(_));
            let pointers = &func.operands(sum)[..2];
            if !is_access || !func.uses(access).iter().any(|reg| pointers.contains(reg)) {
                return false;
            }
            let ops = &self.ops[access];
            let is_result = |register| !ops.iter().any(|(op, _)| op.reads.contains(register));
            let results = ops.iter().flat_map(|(op, _)| &op.writes).filter(|&it| is_result(it));
            results.count() > func.defs(access).len()
        })
    }

    fn nodes_of_ops(&self, host: Inst) -> Vec<Node> {
        self.ops[host].iter().map(|&(_, node)| node).collect()
    }

    fn link_own_ops(&mut self, inst: Inst) {
        if self.ops[inst].is_empty() {
            return;
        }
        let (action, rule) = match self.generic.node_of(inst) {
            Some(_) => (Action::Rewrite, "selected"),
            None => (Action::Add, "an edge gets a block of its own, as a place for moves"),
        };
        let outputs = self.nodes_of_ops(inst);
        let input = self.node_of(inst);
        self.generic.trace.step(action, input, rule).outputs = outputs;
        self.explained.insert(inst);
    }

    /// Adds a step for each instruction that is folded into `inst`, or into the host that absorbs it.
    fn link_folded(&mut self, inst: Inst) {
        let func = self.func;
        let host = self.absorbers.get(&inst).copied().unwrap_or(inst);
        if self.ops[host].is_empty() {
            return;
        }
        if host != inst {
            self.fold(inst, host, "selected together with a neighbour", self.nodes_of_ops(host));
        }
        let reads: HashSet<Value> =
            self.ops[host].iter().flat_map(|(op, _)| op.reads.iter().copied()).collect();
        let arguments = self.arguments.remove(&inst).unwrap_or_default();
        let operands = func.uses(inst).iter().chain(&arguments);
        let mut pending: Vec<(Reg, usize)> = operands.map(|&reg| (reg, 0)).collect();
        let mut seen = HashSet::default();
        let made = self.constants_read_by(host);
        while let Some((reg, depth)) = pending.pop() {
            let Some(def) = func.def(reg).filter(|&def| seen.insert(def)) else { continue };
            if is_constant(func, def) {
                self.link_constant(def, host, &made);
            } else if let Some(rule) = self.why_folded(def, &reads, depth) {
                self.fold(def, host, rule, self.nodes_of_ops(host));
            } else {
                continue;
            }
            pending.extend(func.uses(def).iter().map(|&reg| (reg, depth + 1)));
        }
    }

    /// How `def` is a part of a host that `reads` these registers, if it is.
    fn why_folded(&self, def: Inst, reads: &HashSet<Value>, depth: usize) -> Option<&'static str> {
        use Opcode::*;
        let opcode = self.func[def].opcode;
        if depth > MAX_DEPTH
            || matches!(opcode, Phi | LandingPad)
            || self.absorbers.contains_key(&def)
        {
            return None;
        }
        if !self.ops[def].is_empty() {
            let mut writes = self.ops[def].iter().flat_map(|(op, _)| &op.writes);
            let is_read = writes.any(|register| reads.contains(register));
            let is_repeatable = matches!(opcode, PtrAdd | Icmp | Fcmp | Shl | Sext | Zext | Add);
            return (!is_read && is_repeatable)
                .then_some("also folded into a reader, which repeats its work");
        }
        Some(match opcode {
            Trunc | Anyext | Freeze | PtrToInt | IntToPtr | Bitcast | Reinterpret | Copy => {
                "needs no instruction: its reader uses the operand's register"
            }
            PtrAdd => "folded into the address of its reader",
            Icmp | Fcmp => "folded into its reader, which compares and acts on the outcome",
            _ if opcode.is_load() => "folded into its reader, which reads the memory itself",
            _ => "folded into its reader",
        })
    }

    fn constants_read_by(&self, host: Inst) -> Vec<Op<'a>> {
        let reads = self.ops[host].iter().flat_map(|(op, _)| &op.reads);
        reads.filter_map(|register| self.constants.get(register).copied()).collect()
    }

    /// Links `constant` to the op that makes it for `host`, which is among `made`, or has it as a part.
    fn link_constant(&mut self, constant: Inst, host: Inst, made: &[Op]) {
        let Some(input) = self.node_of(constant) else { return };
        let spelling = Spelling::of(self.func, constant, self.generic.trace.text(input));
        if let Some(&(_, node)) = made.iter().find(|(op, _)| spelling.is_made_by(&op.text)) {
            self.explained.insert(constant);
            if self.claimed.insert(node) {
                let rule = "a constant is made anew for its readers, not where it is defined";
                self.generic.trace.link(Action::Rewrite, Some(input), rule, node);
            }
            return;
        }
        let users = self.ops[host].iter().filter(|(op, _)| spelling.occurs_in(&op.text));
        let users: Vec<Node> = users.map(|&(_, node)| node).collect();
        let rule = match spelling {
            _ if users.is_empty() => {
                let rule = "folded into its reader, whose instructions imply it";
                return self.fold(constant, host, rule, self.nodes_of_ops(host));
            }
            Spelling::Integer { .. } => "folded into its reader as an immediate",
            _ => "folded into the address of its reader",
        };
        self.fold(constant, host, rule, users);
    }

    fn fold(&mut self, inst: Inst, host: Inst, rule: &str, outputs: Vec<Node>) {
        let Some(input) = self.generic.node_of(inst) else { return };
        let see = self.node_of(host);
        let step = self.generic.trace.step(Action::Fold, Some(input), rule);
        step.outputs = outputs;
        step.see = see;
        self.explained.insert(inst);
    }

    fn link_unclaimed_constant(&mut self, block: &ListedBlock, (op, node): Op) {
        if op.class == OpClass::Constant && !self.claimed.contains(&node) {
            let input = self.host_of(block, op).and_then(|host| self.node_of(host));
            let rule = "a constant that the selected instructions need";
            self.generic.trace.link(Action::Add, input, rule, node);
        }
    }

    fn end_unexplained(&mut self, inst: Inst) {
        if let Some(node) = self.generic.node_of(inst).filter(|_| !self.explained.contains(&inst)) {
            let rule = if self.func.has_side_effects(inst) {
                "needs no instruction"
            } else {
                "not selected: no instruction asks for its result"
            };
            self.generic.trace.step(Action::Remove, Some(node), rule);
        }
    }
}

/// Whether selection makes the result of `inst` anew for each reader.
fn is_constant(func: &Function, inst: Inst) -> bool {
    let is_scalar = |opcode: Opcode| opcode.is_rematerializable() || opcode == Opcode::ImplicitDef;
    match func[inst].opcode {
        Opcode::BuildVector => {
            func.uses(inst).iter().all(|&lane| func.def_opcode(lane).is_some_and(is_scalar))
        }
        opcode => is_scalar(opcode),
    }
}

/// How a constant appears in the text of an op. Shared code cannot look into a target's instruction.
enum Spelling {
    /// Only the bits of `mask` count.
    Integer { value: u64, mask: u64 },
    /// That of a symbol or a stack slot.
    Name(String),
    /// A float or a vector, which targets make in many ways.
    Unknown,
}

impl Spelling {
    /// `text` is that of `constant`.
    fn of(func: &Function, constant: Inst, text: &str) -> Spelling {
        let bits = func.ty(func.defs(constant)[0]).bits().min(u64::BITS);
        let mask = u64::MAX >> (u64::BITS - bits);
        match (func[constant].opcode, func[constant].imm) {
            (Opcode::Constant, Imm::Int(value)) => Spelling::Integer { value: value as u64, mask },
            (Opcode::ImplicitDef, _) => Spelling::Integer { value: 0, mask },
            (_, Imm::Slot(slot)) => Spelling::Name(format!("{slot:?}")),
            (_, Imm::Symbol(_)) => {
                Spelling::Name(words(text).last().unwrap_or_default().replace('"', ""))
            }
            _ => Spelling::Unknown,
        }
    }

    fn occurs_in(&self, text: &str) -> bool {
        match self {
            Spelling::Integer { value, mask } => numbers(text).any(|number| {
                [number, number.wrapping_neg()].iter().any(|it| (it ^ value) & mask == 0)
            }),
            Spelling::Name(name) => words(text).any(|word| word == name),
            Spelling::Unknown => text.contains(POOL_PREFIX),
        }
    }

    /// Whether the op with this text, which makes some constant, makes this one.
    fn is_made_by(&self, text: &str) -> bool {
        let has_name = words(text).any(|word| word.starts_with('@') || word.starts_with("slot."));
        match self {
            Spelling::Name(_) => self.occurs_in(text),
            _ if has_name => false,
            // Zero is made without naming it.
            Spelling::Integer { value: 0, .. } if !text.contains(POOL_PREFIX) => {
                numbers(text).all(|number| number == 0)
            }
            Spelling::Integer { .. } => self.occurs_in(text),
            Spelling::Unknown => true,
        }
    }
}

/// What machine IR writes before a constant in the pool.
const POOL_PREFIX: &str = "=0x";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', '[', ']', '+', '-', '*', '#', '!']).filter(|word| !word.is_empty())
}

/// The numbers in the text of an op, without their signs.
fn numbers(text: &str) -> impl Iterator<Item = u64> {
    words(text).filter_map(|word| match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    })
}
