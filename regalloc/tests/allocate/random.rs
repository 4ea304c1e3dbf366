//! Random functions on random control-flow graphs, with each kind of operand, values of each size, and
//! calls of any mix of conventions.

use legato_mir::Id;
use legato_mir::machine::{Bank, Register, RegisterSet};
use legato_regalloc::{Block, Class, Clobbers, OpKind, Role};
use legato_testing::Rng;

use crate::builder::{ALL, Builder, USUAL_CALL, WORD, vector};

struct Generator {
    rng: Rng,
    builder: Builder,
    conventions: Vec<Clobbers>,
    /// The values whose definitions dominate the next op.
    available: Vec<Register>,
}

pub fn function(seed: u64) -> Builder {
    let mut rng = Rng::with_seed(seed);
    let successors = graph(&mut rng);
    let builder = Builder::new(&successors);
    let mut generator = Generator { rng, builder, conventions: Vec::new(), available: Vec::new() };
    generator.choose_conventions();
    generator.add_entry();
    generator.add_phis();
    let mut defined_in: Vec<Vec<Register>> = Vec::new();
    for block in 0..successors.len() {
        for (earlier, values) in defined_in.iter().enumerate() {
            if !reachable(&successors, Some(earlier)).contains(&block) {
                generator.available.extend(values);
            }
        }
        let inherited = if block == 0 { 0 } else { generator.available.len() };
        generator.fill_block();
        defined_in.push(generator.available.split_off(inherited));
        generator.available.clear();
    }
    generator.builder
}

/// The blocks that can be reached without entering `avoided`, each after one of its predecessors.
fn reachable(successors: &[Vec<usize>], avoided: Option<usize>) -> Vec<usize> {
    let mut found = if avoided == Some(0) { Vec::new() } else { vec![0] };
    let mut next = 0;
    while let Some(&block) = found.get(next) {
        next += 1;
        for &target in &successors[block] {
            if Some(target) != avoided && !found.contains(&target) {
                found.push(target);
            }
        }
    }
    found
}

/// A graph that may be irreducible, in which each block comes after its dominators and only jumps
/// lead to joins.
fn graph(rng: &mut Rng) -> Vec<Vec<usize>> {
    let count = rng.usize(2..16);
    let mut successors: Vec<Vec<usize>> = Vec::new();
    for _ in 0..count {
        let edge_count = if rng.u32(..10) == 0 { 0 } else { rng.usize(1..4) };
        successors.push((0..edge_count).map(|_| rng.usize(1..count)).collect());
    }
    for block in 0..count {
        if successors[block].len() > 1 {
            for index in 0..successors[block].len() {
                successors.push(vec![successors[block][index]]);
                successors[block][index] = successors.len() - 1;
            }
        }
    }
    let order = reachable(&successors, None);
    let renumber = |old: &usize| order.iter().position(|it| it == old).unwrap();
    order.iter().map(|&block| successors[block].iter().map(renumber).collect()).collect()
}

impl Generator {
    fn class(&mut self) -> Class {
        if self.rng.u32(..3) == 0 { vector(4 << self.rng.u32(..4)) } else { WORD }
    }

    fn class_in(&mut self, bank: Bank) -> Class {
        if bank == Bank::Vector { vector(4 << self.rng.u32(..4)) } else { WORD }
    }

    /// Any subset of the registers, and often all or none.
    fn subset(&mut self) -> RegisterSet {
        match self.rng.u32(..6) {
            0 => ALL,
            1 => RegisterSet::EMPTY,
            _ => RegisterSet::of(&ALL.iter().filter(|_| self.rng.bool()).collect::<Vec<_>>()),
        }
    }

    fn shuffled(&mut self, bank: Bank) -> Vec<Register> {
        let mut registers: Vec<Register> = ALL.in_bank(bank).iter().collect();
        self.rng.shuffle(&mut registers);
        registers
    }

    fn choose_conventions(&mut self) {
        self.conventions.push(USUAL_CALL);
        if self.rng.bool() {
            self.builder.callee_saved = self.subset();
            for _ in 0..self.rng.u32(..4) {
                let destroyed = self.subset();
                let truncated = self.subset().in_bank(Bank::Vector) - destroyed;
                let kept_bytes = 8 << self.rng.u32(..2);
                self.conventions.push(Clobbers { destroyed, truncated, kept_bytes });
            }
        }
    }

    /// New values in some registers of each bank, up to `limit`.
    fn fixed_outputs(&mut self, limit: usize) -> Vec<(Register, Role)> {
        let mut outputs = Vec::new();
        for bank in Bank::ALL {
            for register in self.shuffled(bank).into_iter().take(self.rng.usize(..=limit)) {
                let class = self.class_in(bank);
                outputs.push((self.builder.func.add_value(class), Role::WriteTo(register)));
            }
        }
        outputs
    }

    fn add_entry(&mut self) {
        let params = self.fixed_outputs(5);
        self.builder.op(OpKind::Entry, &params);
        self.available.extend(params.iter().map(|&(value, _)| value));
    }

    fn add_phis(&mut self) {
        for block in (0..self.builder.func.blocks.len()).map(Block::new) {
            if self.builder.func.is_join(block) {
                let mut phis = Vec::new();
                for _ in 0..self.rng.u32(..9) {
                    let class = self.class();
                    phis.push(self.builder.func.add_value(class));
                }
                self.builder.set_phis(block, &phis);
            }
        }
    }

    fn fill_block(&mut self) {
        let block = self.builder.current_block();
        self.available.extend(self.builder.func.params(block));
        for _ in 0..self.rng.u32(..10) {
            if self.rng.u32(..8) == 0 { self.call() } else { self.op() }
        }
        let func = &self.builder.func;
        let banks: Vec<Bank> = match func.successors(block) {
            [] => Vec::new(),
            &[target] => func.params(target).iter().map(|phi| phi.bank()).collect(),
            _ => vec![Bank::Integer],
        };
        let values: Vec<Register> = banks.into_iter().map(|bank| self.input(bank)).collect();
        self.builder.end_block(&values);
    }

    /// An available value, or now and then a new constant.
    fn input(&mut self, bank: Bank) -> Register {
        let values: Vec<&Register> = self.available.iter().filter(|it| it.bank() == bank).collect();
        if !values.is_empty() && self.rng.u32(..8) != 0 {
            return *values[self.rng.usize(..values.len())];
        }
        let class = self.class_in(bank);
        let constant = self.builder.constant(class);
        self.available.push(constant);
        constant
    }

    /// The arguments may take every register, whether the callee keeps it or not.
    fn call(&mut self) {
        let mut operands = Vec::new();
        for bank in Bank::ALL {
            for register in self.shuffled(bank).into_iter().take(self.rng.usize(..=5)) {
                operands.push((self.input(bank), Role::ReadFrom(register)));
            }
        }
        let results = self.fixed_outputs(2);
        operands.extend(&results);
        let clobbers = self.conventions[self.rng.usize(..self.conventions.len())];
        self.builder.call(clobbers, &operands);
        self.available.extend(results.iter().map(|&(value, _)| value));
    }

    fn op(&mut self) {
        let class = self.class();
        let first = self.input(class.bank);
        let second = self.input(class.bank);
        let result = self.builder.func.add_value(class);
        let fixed = self.shuffled(class.bank);
        let mut clobbered = None;
        if self.rng.u32(..8) == 0 {
            let any = Role::ReadAnywhere;
            let operands = [(first, any), (result, Role::OverwriteEither), (second, any)];
            self.builder.op(OpKind::Normal, &operands);
            self.available.push(result);
            return;
        }
        let roles = match self.rng.u32(..8) {
            0 => [Role::Read, Role::ReadAnywhere, Role::Write],
            1 => [Role::Read, Role::Read, Role::Overwrite],
            2 => [Role::ReadAnywhere, Role::Read, Role::Overwrite],
            3 => [Role::ReadLate, Role::Read, Role::Write],
            4 => [Role::Read, Role::Read, Role::WriteEarly],
            // As in a shift by a fixed register.
            5 => [Role::ReadFrom(fixed[0]), Role::Read, Role::Overwrite],
            // As in a division.
            6 => {
                clobbered = Some(fixed[2]);
                [
                    Role::ReadFrom(fixed[0]),
                    Role::ReadLate,
                    Role::WriteTo(fixed[self.rng.usize(..2)]),
                ]
            }
            _ => [Role::Read, Role::Read, Role::Write],
        };
        self.builder
            .op(OpKind::Normal, &[(first, roles[0]), (second, roles[1]), (result, roles[2])]);
        if let Some(register) = clobbered {
            self.builder.func.set_clobbers(Clobbers::of(register.into()));
        }
        self.available.push(result);
    }
}
