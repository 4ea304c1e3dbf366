//! Finds out what selection has made of each generic instruction.
//!
//! An op bears the tag of the instruction that was being selected, its *host*. Selection reports
//! nothing else, so folding is read off the result:
//!
//! - An instruction with no op of its own is folded into the hosts that read it.
//! - So is one that has ops, into a host that does not read their registers.
//! - A few are *absorbed* by one neighbour, which then defines their results for all other readers. In
//!   a chain of carries or of selects, each link is given the op that stands at its place.
//! - A constant is made by the op that a host reads it from, or else is an immediate.

use foldhash::{HashMap, HashSet};
use legato_isel::{ListedBlock, ListedOp, OpClass, Value};
use legato_mir::{Function, IdVec, Imm, Inst, Opcode, Reg};

use super::generic::{Generic, tagged};
use super::spelling::Spelling;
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
    /// The input and the first output of each step from a constant or a folded instruction.
    links: HashSet<(Inst, Node)>,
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
        links: HashSet::default(),
    };
    let mut definitions = HashMap::default();
    for (block, nodes) in blocks.iter().zip(rows) {
        selection.link_phis(block, nodes[0], &mut definitions);
        if let Some(label) = selection.generic.label_of(block.source) {
            selection.generic.trace.link(Action::Rewrite, Some(label), "selected", nodes[0]);
        }
        for (op, &node) in block.ops.iter().zip(&nodes[1..]) {
            definitions.extend(op.writes.iter().map(|&register| (register, node)));
            selection.place(block, (op, node));
        }
    }
    let insts: Vec<Inst> = func.layout().flat_map(|block| func.insts(block)).collect();
    for &inst in insts.iter().rev() {
        selection.find_absorbed(inst);
    }
    for &inst in insts.iter().rev() {
        selection.hand_out_ops(inst);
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
    for inst in selection.generic.alive().to_vec() {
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
            Opcode::Mul | Opcode::Smulh | Opcode::Umulh => self.twin(inst),
            Opcode::Sdiv | Opcode::Srem | Opcode::Udiv | Opcode::Urem => self.twin(inst),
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

    /// The instruction shortly before `inst` that has the other half of its product, or the other
    /// result of its division. One machine instruction may compute both.
    fn twin(&self, inst: Inst) -> Option<Inst> {
        use Opcode::*;
        let func = self.func;
        let operand = |&reg: &Reg| func.constant(reg).ok_or(reg);
        let operands = |inst| func.uses(inst).iter().map(operand);
        let earlier = std::iter::successors(func.prev_inst(inst), |&it| func.prev_inst(it));
        earlier.take(MAX_DEPTH).find(|&other| {
            let mut pair = [func[inst].opcode, func[other].opcode];
            pair.sort_unstable();
            matches!(pair, [Mul, Smulh | Umulh] | [Sdiv, Srem] | [Udiv, Urem])
                && operands(inst).eq(operands(other))
        })
    }

    /// If `host` ends a chain of carries or of selects that has an op for each link, gives each its own.
    fn hand_out_ops(&mut self, host: Inst) {
        let func = self.func;
        let is_link = |inst: Inst| func[inst].opcode == Opcode::Select || func.defs(inst).len() > 1;
        if self.ops[host].is_empty() {
            return;
        }
        let earlier = std::iter::successors(func.prev_inst(host), |&it| func.prev_inst(it));
        let earlier = earlier.filter(|&it| !is_constant(func, it));
        let links = earlier.take_while(|it| is_link(*it) && self.absorbers.get(it) == Some(&host));
        let mut links: Vec<Inst> = links.collect();
        links.reverse();
        let ops = &self.ops[host];
        let mut places: Vec<usize> = (0..ops.len()).collect();
        if places.len() != links.len() + 1 {
            places.retain(|&place| !ops[place].0.writes.is_empty());
        }
        if links.is_empty() || places.len() != links.len() + 1 {
            return;
        }
        for (&link, &place) in links.iter().zip(&places).rev() {
            let op = self.ops[host].remove(place);
            self.ops[link].push(op);
            self.absorbers.remove(&link);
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
        let mut made = self.constants_read_by(host);
        while let Some((reg, depth)) = pending.pop() {
            let Some(def) = func.def(reg) else { continue };
            if is_constant(func, def) {
                self.link_constant(def, host, &mut made);
            } else if seen.insert(def)
                && let Some(rule) = self.why_folded(def, host, &reads, depth)
            {
                self.fold(def, host, rule, self.nodes_of_ops(host));
                pending.extend(func.uses(def).iter().map(|&reg| (reg, depth + 1)));
            }
        }
    }

    /// How `def` is a part of a host that `reads` these registers, if it is.
    fn why_folded(
        &self,
        def: Inst,
        host: Inst,
        reads: &HashSet<Value>,
        depth: usize,
    ) -> Option<&'static str> {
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
            Zext if matches!(self.func[host].opcode, Br | Call | Ret | Store) => {
                "needs no instruction: the upper bits are zero already"
            }
            Zext => "folded into its reader, unless the upper bits are zero already",
            PtrAdd => "folded into the address of its reader",
            Icmp | Fcmp => "folded into its reader, which compares by itself",
            _ if opcode.is_load() => "folded into its reader, which loads by itself",
            _ => "folded into its reader",
        })
    }

    fn constants_read_by(&self, host: Inst) -> Vec<Op<'a>> {
        let reads = self.ops[host].iter().flat_map(|(op, _)| &op.reads);
        reads.filter_map(|register| self.constants.get(register).copied()).collect()
    }

    /// Links `constant` to the op that makes it for `host`, which it takes from `made`, or else to the
    /// ops that have it as a part.
    fn link_constant(&mut self, constant: Inst, host: Inst, made: &mut Vec<Op>) {
        let Some(input) = self.node_of(constant) else { return };
        let spelling = Spelling::of(self.func, constant, self.generic.trace.text(input));
        let outputs = match made.iter().rposition(|(op, _)| spelling.is_made_by(&op.text)) {
            Some(place) => {
                let (_, node) = made.remove(place);
                self.claimed.insert(node);
                self.explained.insert(constant);
                if self.links.insert((constant, node)) {
                    let rule = "a constant is made anew for its readers";
                    self.generic.trace.link(Action::Rewrite, Some(input), rule, node);
                }
                vec![node]
            }
            None => {
                let users = self.ops[host].iter().filter(|(op, _)| spelling.occurs_in(&op.text));
                let users: Vec<Node> = users.map(|&(_, node)| node).collect();
                let rule = match spelling {
                    _ if users.is_empty() => "folded into its reader, whose instructions imply it",
                    Spelling::Integer { .. } => "folded into its reader as an immediate",
                    Spelling::Name(_) => "folded into the address of its reader",
                    Spelling::Unknown => "folded into its reader, which loads it from a pool",
                };
                let outputs = if users.is_empty() { self.nodes_of_ops(host) } else { users };
                self.fold(constant, host, rule, outputs.clone());
                outputs
            }
        };
        let func = self.func;
        for lane in func.uses(constant).iter().filter_map(|&lane| func.def(lane)) {
            self.fold(lane, host, "folded into a constant vector", outputs.clone());
        }
    }

    fn fold(&mut self, inst: Inst, host: Inst, rule: &str, outputs: Vec<Node>) {
        let Some(input) = self.generic.node_of(inst) else { return };
        if !self.links.insert((inst, outputs[0])) {
            return;
        }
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
            let rule = if self.func.block_of(inst).is_none() {
                "removed: selection has rearranged its block, as it does for a tail call"
            } else if self.func.has_side_effects(inst) {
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
