//! Random machine functions, with each kind of operand, on random control-flow graphs.

use legato_mir::cfg::Profile;
use legato_testing::{Rng, graph};
use regalloc2 as ra;

use super::builder::Builder;
use super::tiny::{TinyInst, VOLATILE};
use crate::machine::Kind;
use crate::{Bank, Register, Role};

struct Generator {
    rng: Rng,
    builder: Builder,
    /// The values whose definitions dominate the next op.
    available: Vec<Register>,
}

pub fn function(seed: u64, optimize: bool) -> Builder {
    let mut rng = Rng::with_seed(seed);
    let builder = Builder::new(graph::random(&mut rng), optimize);
    let mut profile = Profile::default();
    profile.compute(&builder.func);
    let mut generator = Generator { rng, builder, available: Vec::new() };
    generator.add_phis();
    let mut available_at_end: Vec<Vec<Register>> = Vec::new();
    for index in 0..generator.builder.machine().blocks.len() {
        let machine = generator.builder.machine();
        if let Some(dominator) = profile.dominators.immediate(machine.blocks[index].source) {
            generator.available.clone_from(&available_at_end[machine.block_of[dominator].index()]);
        }
        generator.fill_block();
        available_at_end.push(generator.available.clone());
    }
    generator.builder
}

impl Generator {
    fn bank(&mut self) -> Bank {
        if self.rng.u32(..3) == 0 { Bank::Vector } else { Bank::Integer }
    }

    fn add_phis(&mut self) {
        for block in (0..self.builder.machine().blocks.len()).map(ra::Block::new) {
            if self.builder.machine().is_join(block) {
                let mut phis = Vec::new();
                for _ in 0..self.rng.u32(..9) {
                    let bank = self.bank();
                    phis.push(self.builder.register(bank));
                }
                self.builder.set_phis(block, &phis);
            }
        }
    }

    fn fill_block(&mut self) {
        let block = self.builder.current_block();
        self.available.extend(self.builder.machine().params(block));
        for _ in 0..self.rng.u32(..10) {
            self.op();
        }
        let machine = self.builder.machine();
        let banks: Vec<Bank> = match machine.successors(block) {
            [] => Vec::new(),
            &[target] => machine.params(target).iter().map(|phi| phi.bank()).collect(),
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
        let constant = self.builder.constant(bank);
        self.available.push(constant);
        constant
    }

    fn op(&mut self) {
        let bank = self.bank();
        let first = self.input(bank);
        let second = self.input(bank);
        let result = self.builder.register(bank);
        if bank == Bank::Vector && self.rng.u32(..20) == 0 {
            self.builder.widen(result);
        }
        let mut fixed: Vec<Register> = VOLATILE.in_bank(bank).iter().collect();
        self.rng.shuffle(&mut fixed);
        let fixed_result = Role::WriteTo(fixed[self.rng.usize(..2)]);
        let mut clobber = None;
        let roles = match self.rng.u32(..9) {
            0 => [Some(Role::Read), None, Some(Role::Write)],
            1 => [Some(Role::Read), Some(Role::Read), Some(Role::Overwrite)],
            2 => [None, Some(Role::Read), Some(Role::Overwrite)],
            3 => [Some(Role::ReadLate), Some(Role::Read), Some(Role::Write)],
            4 => [Some(Role::Read), Some(Role::Read), Some(Role::WriteEarly)],
            // As in a shift by a fixed register.
            5 => [Some(Role::ReadFrom(fixed[0])), Some(Role::Read), Some(Role::Overwrite)],
            // As in a division.
            6 => {
                clobber = Some(fixed[2]);
                [Some(Role::ReadFrom(fixed[0])), Some(Role::ReadLate), Some(fixed_result)]
            }
            7 => {
                let arguments =
                    [(first, Role::ReadFrom(fixed[0])), (second, Role::ReadFrom(fixed[1]))];
                self.builder.call(&[arguments[0], arguments[1], (result, fixed_result)]);
                self.available.push(result);
                return;
            }
            _ => [Some(Role::Read), Some(Role::Read), Some(Role::Write)],
        };
        let mut inst = TinyInst::new(&[(first, roles[0]), (second, roles[1]), (result, roles[2])]);
        inst.clobber = clobber;
        self.builder.push(Kind::Target(inst), &[]);
        self.available.push(result);
    }
}
