//! Random branches, loops and calls.

use legato_mir::{
    Abi, Block, Call, Callee, Cursor, Extension, Function, Id, IntPredicate, Opcode, Param, Reg,
    Symbol, Type,
};

use super::Generator;
use crate::kernel::Draft;

/// An edge into a block, with a value for each of that block's phis.
struct Edge {
    source: Block,
    values: Vec<Reg>,
}

impl Generator<'_> {
    fn block(&self) -> Block {
        let Cursor::End(block) = self.draft.cursor else { unreachable!("code is appended") };
        block
    }

    fn enter(&mut self, block: Block) {
        self.draft.func.place_block(block);
        self.draft.cursor = Cursor::End(block);
    }

    fn some_types(&mut self, most: usize) -> Vec<Type> {
        (0..self.rng.usize(..=most)).map(|_| self.any_type()).collect()
    }

    fn values_of(&mut self, types: &[Type]) -> Vec<Reg> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// A branch of any kind to several arms, which meet again. One edge may skip them all.
    pub(super) fn branches(&mut self, depth: u32) {
        let types = self.some_types(4);
        let scope = self.values.len();
        let count = if self.rng.bool() { 2 } else { self.rng.usize(2..6) };
        let targets: Vec<Block> = (0..count).map(|_| self.draft.func.reserve_block()).collect();
        let join = if self.rng.bool() { targets[0] } else { self.draft.func.reserve_block() };
        let mut edges = Vec::new();
        if join == targets[0] {
            edges.push(Edge { source: self.block(), values: self.values_of(&types) });
        }
        self.branch(&targets);
        for &arm in targets.iter().filter(|&&target| target != join) {
            self.enter(arm);
            let length = self.rng.u32(..5);
            self.statements(length, depth + 1);
            let values = self.values_of(&types);
            edges.push(Edge { source: self.block(), values });
            self.builder().br(join);
            self.values.truncate(scope);
        }
        self.enter(join);
        let blocks: Vec<Block> = edges.iter().map(|edge| edge.source).collect();
        for (index, &ty) in types.iter().enumerate() {
            let uses: Vec<Reg> = edges.iter().map(|edge| edge.values[index]).collect();
            let phi = self.draft.func.add_reg(ty);
            self.builder().with_blocks(Opcode::Phi, &[phi], &uses, &blocks);
            self.values.push(phi);
        }
    }

    /// Ends the block with a branch that has an edge to each of `targets`.
    fn branch(&mut self, targets: &[Block]) {
        let prefers_condition = self.rng.u32(..4) > 0;
        if prefers_condition && let &[first, second] = targets {
            let condition = self.value(Type::I1);
            let (yes, no) = if self.rng.bool() { (first, second) } else { (second, first) };
            self.builder().br_cond(condition, yes, no);
        } else if self.rng.u32(..3) == 0 {
            self.indirect_branch(targets);
        } else {
            self.switch(targets);
        }
    }

    /// Jumps to an address that a chain of selects chooses.
    fn indirect_branch(&mut self, targets: &[Block]) {
        let conditions = self.values_of(&vec![Type::I1; targets.len()]);
        let mut builder = self.builder();
        let mut address = None;
        for (&target, condition) in targets.iter().zip(conditions) {
            let label = builder.func.add_reg(Type::P0);
            builder.with_blocks(Opcode::BlockAddr, &[label], &[], &[target]);
            address = Some(match address {
                Some(earlier) => builder.select(condition, label, earlier),
                None => label,
            });
        }
        builder.with_blocks(Opcode::BrIndirect, &[], address.as_slice(), targets);
    }

    fn switch(&mut self, targets: &[Block]) {
        let ty =
            self.rng.choice([Type::int(7), Type::I8, Type::I32, Type::I64, Type::int(65)]).unwrap();
        let value = self.value(ty);
        let first = self.rng.i64(-20..5);
        let value = if self.rng.bool() {
            self.builder().op_constant(Opcode::And, value, 31)
        } else {
            value
        };
        let mut blocks = targets.to_vec();
        blocks.extend((0..self.rng.u32(..16)).map(|_| *self.rng.choice(targets).unwrap()));
        self.rng.shuffle(&mut blocks);
        let mut uses = vec![value];
        let mut case = first;
        let step = self.rng.i64(1..6);
        for _ in 1..blocks.len() {
            uses.push(self.builder().constant(ty, case));
            case += self.rng.i64(1..=step);
        }
        self.builder().with_blocks(Opcode::Switch, &[], &uses, &blocks);
    }

    /// A counted loop. Its phis may feed each other in cycles.
    pub(super) fn counted_loop(&mut self, depth: u32) {
        let types = self.some_types(6);
        let mut first = self.values_of(&types);
        let times = self.rng.i64(1..5);
        first.push(self.builder().constant(Type::I32, times));
        let before = self.block();
        let head = self.draft.func.reserve_block();
        self.builder().br(head);
        self.enter(head);
        let phis = self.registers_like(&first);
        self.values.extend(&phis);
        let length = self.rng.u32(..10);
        self.statements(length, depth + 1);
        let mut next = self.values_of(&types);
        let latch = self.block();
        let exit = self.draft.func.reserve_block();
        let mut builder = self.builder();
        let left = builder.op_constant(Opcode::Sub, phis[types.len()], 1);
        let goes_on = builder.icmp_constant(IntPredicate::Ne, left, 0);
        builder.br_cond(goes_on, head, exit);
        next.push(left);
        let entry = Edge { source: before, values: first };
        self.add_phis(head, &phis, &[&entry, &Edge { source: latch, values: next }]);
        self.enter(exit);
    }

    /// A ring of blocks that is entered at each of them, and left when a counter runs out.
    pub(super) fn irreducible_loop(&mut self, depth: u32) {
        let types = self.some_types(4);
        let mut first = self.values_of(&types);
        let steps = self.rng.i64(1..6);
        first.push(self.builder().constant(Type::I32, steps));
        let count = self.rng.usize(2..4);
        let heads: Vec<Block> = (0..count).map(|_| self.draft.func.reserve_block()).collect();
        let exit = self.draft.func.reserve_block();
        let before = self.block();
        self.branch(&heads);

        let mut ring = Vec::new();
        for (index, &head) in heads.iter().enumerate() {
            self.enter(head);
            let scope = self.values.len();
            let phis = self.registers_like(&first);
            self.values.extend(&phis);
            let length = self.rng.u32(..4);
            self.statements(length, depth + 1);
            let mut next = self.values_of(&types);
            let mut builder = self.builder();
            let left = builder.op_constant(Opcode::Sub, phis[types.len()], 1);
            let goes_on = builder.icmp_constant(IntPredicate::Ne, left, 0);
            builder.br_cond(goes_on, heads[(index + 1) % count], exit);
            next.push(left);
            ring.push((phis, Edge { source: self.block(), values: next }));
            self.values.truncate(scope);
        }
        let entry = Edge { source: before, values: first };
        for (index, &head) in heads.iter().enumerate() {
            let (_, around) = &ring[(index + count - 1) % count];
            self.add_phis(head, &ring[index].0, &[&entry, around]);
        }
        self.enter(exit);
        let phis = self.registers_like(&entry.values);
        let edges: Vec<&Edge> = ring.iter().map(|(_, edge)| edge).collect();
        self.add_phis(exit, &phis, &edges);
        self.values.extend(phis);
    }

    /// A new register of the type of each of `values`.
    fn registers_like(&mut self, values: &[Reg]) -> Vec<Reg> {
        let func = &mut self.draft.func;
        values.iter().map(|&value| func.add_reg(func.ty(value))).collect()
    }

    /// Defines `phis` at the start of `block`, from the values of `edges`.
    fn add_phis(&mut self, block: Block, phis: &[Reg], edges: &[&Edge]) {
        let sources: Vec<Block> = edges.iter().map(|edge| edge.source).collect();
        let mut builder = self.builder();
        builder.cursor = builder.func.start_of(block);
        for (index, &phi) in phis.iter().enumerate() {
            let uses: Vec<Reg> = edges.iter().map(|edge| edge.values[index]).collect();
            builder.with_blocks(Opcode::Phi, &[phi], &uses, &sources);
        }
    }

    /// `count` parameters or results, which take the types of the palette in turn.
    fn params(&mut self, count: usize) -> Vec<Param> {
        let mut params = Vec::new();
        for &ty in self.palette.iter().cycle().take(count) {
            let drawn =
                self.rng.choice([Extension::Any, Extension::Sign, Extension::Zero]).unwrap();
            let extension = if ty.is_scalar_int() { drawn } else { Extension::default() };
            params.push(Param { ty, abi: Abi { extension, ..Abi::default() } });
        }
        params
    }

    /// Calls a new random function, directly or through its address.
    pub(super) fn call(&mut self) {
        let most_params = self.rng.usize(..20);
        let most_results = self.rng.usize(..7);
        let param_count = most_params >> self.rng.u32(..3);
        let result_count = most_results >> self.rng.u32(..3);
        self.rng.shuffle(&mut self.palette);
        let params = self.params(param_count);
        let results = self.params(result_count);
        let callee = self.callee(&params, &results);
        self.draft.callees.push(callee);
        let symbol = Symbol::new(self.draft.callees.len());
        let mut uses: Vec<Reg> = params.iter().map(|param| self.value(param.ty)).collect();
        let callee = if self.rng.bool() { Callee::Symbol(symbol) } else { Callee::Indirect };
        if callee == Callee::Indirect {
            uses.push(self.builder().global_value(symbol));
        }
        let func = &mut self.draft.func;
        let defs: Vec<Reg> = results.iter().map(|result| func.add_reg(result.ty)).collect();
        let args = func.add_abis(params.iter().map(|param| param.abi));
        let results = func.add_abis(results.iter().map(|result| result.abi));
        self.builder().call(Call::new(callee, args, results), &defs, &uses);
        self.values.extend(defs);
    }

    /// A short random function of this signature.
    fn callee(&mut self, params: &[Param], results: &[Param]) -> Function {
        let mut draft = Draft::new();
        draft.func.params.clear();
        draft.func.signature.params.clear();
        draft.func.signature.results = results.to_vec();
        let values = params.iter().map(|&param| draft.func.add_param(param)).collect();
        let length = self.rng.u32(..6);
        let mut callee = Generator {
            draft,
            values,
            is_callee: true,
            writes_simd: self.writes_simd,
            most_bits: self.most_bits,
            ..Generator::new(self.rng, self.palette.clone())
        };
        callee.statements(length, 1);
        let values: Vec<Reg> = results.iter().map(|result| callee.value(result.ty)).collect();
        callee.builder().ret(&values);
        callee.draft.func
    }
}
