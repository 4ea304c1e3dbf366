//! Regions of blocks with any edges between them, so that loops may be irreducible.
//!
//! Each block of a region has a phi for each of the region's variables. The first variable is fuel.
//! Each block burns some, and without fuel only an edge to a later block is taken.

use super::types::{Type, Value};
use super::undefined::Partial;
use super::writer::Writer;

/// A block of a region, or its exit.
struct Node {
    label: String,
    phis: Vec<Value>,
    /// The index of the line that will hold the phis.
    line: usize,
    /// Each edge to it, as its source and a value for each phi.
    edges: Vec<(String, Vec<Value>)>,
}

struct Region {
    /// The exit comes last.
    nodes: Vec<Node>,
    /// The types of the variables. The fuel comes first.
    types: Vec<Type>,
    /// Whether the last variable is defined only if the one before it is true.
    has_guard: bool,
}

impl Writer<'_, '_> {
    pub fn region(&mut self, depth: u32) {
        let mut types = vec![Type::I32];
        types.extend((0..self.rng().u32(..4)).map(|_| self.any_type()));
        let has_guard = self.one_in(3);
        if has_guard {
            types.extend([Type::I1, self.any_type()]);
        }
        let count = self.rng().usize(1..=4);
        let nodes = (0..=count).map(|_| self.node(&types)).collect();
        let mut region = Region { nodes, types, has_guard };

        let fuel = Type::I32.splat(self.rng().i128(2..9));
        let values = self.edge_values(&region, fuel, None);
        let other = self.rng().usize(..=count);
        let condition = self.variable(Type::I1);
        self.branch(&mut region, &condition, [other, 0], &values);
        for index in 0..count {
            self.region_block(&mut region, index, depth);
        }
        self.enter_node(&mut region, count);
        for node in &region.nodes {
            self.lines[node.line] = phi_lines(node);
        }
        if self.one_in(40) {
            self.unreachable_block();
        }
    }

    fn node(&mut self, types: &[Type]) -> Node {
        let phis = types.iter().map(|&ty| Value::new(ty, self.new_name("%phi"))).collect();
        Node { label: self.new_name("b"), phis, line: 0, edges: Vec::new() }
    }

    fn enter_node(&mut self, region: &mut Region, index: usize) {
        let node = &mut region.nodes[index];
        self.enter(&node.label);
        node.line = self.lines.len();
        self.lines.push(String::new());
        let mut variables = node.phis[1..].to_vec();
        if region.has_guard {
            let value = variables.pop().unwrap();
            let condition = variables.pop().unwrap();
            self.partials.push(Partial::Guarded { value, condition });
        }
        self.values.extend(variables);
    }

    fn region_block(&mut self, region: &mut Region, index: usize, depth: u32) {
        let scope = self.scope();
        self.enter_node(region, index);
        let length = self.rng().u32(..4);
        self.statements(length, depth + 1);
        let phis = region.nodes[index].phis.clone();
        let fuel = self.binary("sub", &phis[0], &Type::I32.splat(1));
        let has_fuel = self.compare("sgt", &fuel, &Type::I32.splat(0));
        let values = self.edge_values(region, fuel, Some(&phis));
        // The next block keeps an edge, so that every block is reachable.
        let next = index + 1;
        let count = region.nodes.len();
        if self.one_in(4) {
            let number = self.variable(Type::I8);
            let low_bits = self.binary("and", &number, &Type::I8.splat(3));
            let selector = self.select(&has_fuel, &low_bits, &Type::I8.splat(-1));
            self.leave_scope(scope);
            let targets: Vec<usize> = (0..3).map(|_| self.rng().usize(..count)).collect();
            self.switch(region, &selector, next, &targets, &values);
        } else {
            let mut condition = has_fuel;
            if self.rng().bool() {
                let other = self.variable(Type::I1);
                condition = self.binary("and", &condition, &other);
            }
            self.leave_scope(scope);
            let target = self.rng().usize(..count);
            self.branch(region, &condition, [target, next], &values);
        }
    }

    /// The values that the edges out of a block give the variables. `phis` are those it got.
    fn edge_values(&mut self, region: &Region, fuel: Value, phis: Option<&[Value]>) -> Vec<Value> {
        let plain = region.types.len() - if region.has_guard { 2 } else { 0 };
        let mut values = vec![fuel];
        values.extend(region.types[1..plain].iter().map(|&ty| self.value(ty)));
        if let Some(&ty) = region.types.get(plain + 1) {
            match (self.rng().u32(..3), phis) {
                (0, Some(phis)) => values.extend_from_slice(&phis[plain..]),
                (1, _) => values.extend([Type::I1.splat(1), self.value(ty)]),
                _ => values.extend([Type::I1.splat(0), self.undefined(ty)]),
            }
        }
        values
    }

    /// Adds an edge from this block, and gives the operand that names its target.
    fn edge(&mut self, region: &mut Region, target: usize, values: &[Value]) -> String {
        let node = &mut region.nodes[target];
        node.edges.push((self.block.clone(), values.to_vec()));
        format!("label %{}", node.label)
    }

    fn branch(&mut self, region: &mut Region, condition: &Value, to: [usize; 2], values: &[Value]) {
        let [if_true, if_false] = to.map(|target| self.edge(region, target, values));
        self.line(format!("br {condition}, {if_true}, {if_false}"));
    }

    fn switch(
        &mut self,
        region: &mut Region,
        selector: &Value,
        default: usize,
        targets: &[usize],
        values: &[Value],
    ) {
        let mut text = format!("switch {selector}, {} [", self.edge(region, default, values));
        for (number, &target) in targets.iter().enumerate() {
            text += &format!(" i8 {number}, {}", self.edge(region, target, values));
        }
        self.line(text + " ]");
    }

    /// A block that nothing branches to may have a phi with no entries.
    fn unreachable_block(&mut self) {
        let dead = self.new_name("dead");
        let next = self.new_name("b");
        self.line(format!("br label %{next}"));
        self.enter(&dead);
        let ty = self.any_type();
        let phi = self.assign(ty, format!("phi {ty}"));
        let slot = self.slot(ty);
        self.line(format!("store volatile {phi}, ptr {slot}"));
        self.line(format!("br label %{next}"));
        self.enter(&next);
    }
}

fn phi_lines(node: &Node) -> String {
    let line = |(index, phi): (usize, &Value)| {
        let entry = |(source, values): &(String, Vec<Value>)| {
            format!("[ {}, %{source} ]", values[index].name)
        };
        let entries: Vec<String> = node.edges.iter().map(entry).collect();
        format!("  {} = phi {} {}", phi.name, phi.ty, entries.join(", "))
    };
    node.phis.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
}
