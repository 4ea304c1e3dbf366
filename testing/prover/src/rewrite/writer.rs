//! Writes a step and its surroundings as two functions.
//!
//! Both take the values that come from outside as parameters. Both return the results of the
//! replaced instruction, and then each value of the surroundings that others use too: the
//! replacement must not choose the arbitrary bits of such a value a second time.
//!
//! A register has the same number on both sides. A phi becomes a select by which edge is taken, and
//! each block that a switch leaves for returns a number of its own.

use std::collections::{HashMap, HashSet};

use legato_mir::Opcode::{self, *};
use legato_mir::{
    Block, Builder, Call, Callee, Cursor, Function, Id, Imm, Inst, Mem, Ordering, Param, Reg, Slot,
    Type,
};

use super::context::{Context, Site, Surroundings, is_constant};
use super::{Rewrite, callee, with_known_bits};

#[derive(Default)]
struct Side {
    func: Function,
    /// What stands for each register, block and slot of the step's function.
    regs: HashMap<Reg, Reg>,
    blocks: HashMap<Block, Block>,
    slots: HashMap<Slot, Slot>,
    /// That of the latest load or store.
    epoch: Option<Inst>,
}

pub(super) struct Writer<'a> {
    site: &'a Site<'a>,
    source: &'a Function,
    context: Context,
    /// Until the sides part, this is both.
    side: Side,
    /// For each predecessor of a phi, a parameter that says whether control comes from there.
    edges: HashMap<Block, Reg>,
}

impl<'a> Writer<'a> {
    pub fn new(site: &'a Site<'a>, context: Context) -> Self {
        let mut side = Side::default();
        side.func.add_block();
        Writer { site, source: site.func, context, side, edges: HashMap::new() }
    }

    pub fn write(mut self, surroundings: &Surroundings) -> Result<Rewrite, Opcode> {
        let site = self.site;
        let entry = self.side.func.entry();
        for &inst in &surroundings.insts {
            self.take_operands(inst);
            self.copy(inst, entry)?;
        }
        for inst in site.replaced().chain(site.made()).chain(surroundings.user) {
            self.take_operands(inst);
        }
        let returned = self.returned(surroundings);
        let shared = self.side.func.inst_count();
        let start = Side {
            func: self.side.func.clone(),
            regs: self.side.regs.clone(),
            epoch: self.side.epoch,
            ..Side::default()
        };

        self.copy_replaced(surroundings)?;
        self.finish(entry, surroundings.user, &returned)?;
        let before = std::mem::replace(&mut self.side, start).func;

        // The new registers get numbers that the other side does not use.
        while self.side.func.reg_count() < before.reg_count() {
            self.side.func.add_reg(Type::I1);
        }
        let last = self.copy_made()?;
        self.finish(last, surroundings.user, &returned)?;
        let mut after = self.side.func;
        for inst in (0..shared).rev().map(Inst::new) {
            if after.is_dead(inst) {
                after.erase(inst);
            }
        }
        Ok(Rewrite::new(before, after))
    }

    /// Makes a parameter for each operand of `inst` that comes from outside.
    fn take_operands(&mut self, inst: Inst) {
        let source = self.source;
        let is_phi = source[inst].opcode == Phi && !self.has_branches();
        let is_phi_step = source[self.site.replacements[0].replaced].opcode == Phi;
        for &reg in source.uses(inst) {
            // Only a phi reads its own result, which is then that of an earlier iteration.
            let is_result = self.site.replaced().any(|it| source.defs(it).contains(&reg));
            let is_made = source.def(reg).is_some_and(|def| self.site.is_made(def));
            let is_redefined = self.site.earlier_definition(reg).is_some();
            let is_inside = if is_result { !is_phi_step } else { is_made && !is_redefined };
            if !is_inside && !self.side.regs.contains_key(&reg) {
                let value = self.parameter(reg);
                self.side.regs.insert(reg, value);
            }
        }
        if is_phi {
            for &block in source.blocks_of(inst) {
                self.edges
                    .entry(block)
                    .or_insert_with(|| self.side.func.add_param(Type::I1.into()));
            }
        }
    }

    fn parameter(&mut self, reg: Reg) -> Reg {
        let param = self.side.func.add_param(self.source.ty(reg).into());
        match self.site.known_bits {
            Some(known_bits) if self.context.known_bits => {
                with_known_bits(&mut self.builder(self.side.func.entry()), param, known_bits(reg))
            }
            _ => param,
        }
    }

    fn builder(&mut self, block: Block) -> Builder<'_> {
        Builder::new(&mut self.side.func, Cursor::End(block))
    }

    fn has_branches(&self) -> bool {
        self.site.made().any(|inst| self.source[inst].opcode.is_terminator())
    }

    /// The registers of the step's function whose values both sides return.
    fn returned(&self, surroundings: &Surroundings) -> Vec<Reg> {
        let source = self.source;
        let site = self.site;
        let results = site.replaced().flat_map(|inst| source.defs(inst)).copied();
        let is_rebuilt = |&reg: &Reg| source.def(reg).is_some_and(|it| site.is_made(it));
        let mut returned: Vec<Reg> = match (surroundings.user, site.rebuilding) {
            (Some(user), _) => source.defs(user).to_vec(),
            (None, Some(_)) => results.filter(is_rebuilt).collect(),
            (None, None) => results.collect(),
        };
        let mut uses_inside: HashMap<Reg, u32> = HashMap::new();
        let inside = surroundings.insts.iter().copied().chain(site.replaced()).chain(site.made());
        for inst in inside.chain(surroundings.user).filter(|&it| source.block_of(it).is_some()) {
            for &reg in source.uses(inst) {
                *uses_inside.entry(reg).or_default() += 1;
            }
        }
        for &inst in surroundings.insts.iter().filter(|&&inst| !is_constant(source, inst)) {
            let is_shared =
                |reg: &&Reg| source.use_count(**reg) > uses_inside.get(reg).copied().unwrap_or(0);
            let is_parameter = |reg: &&Reg| self.side.func.def(self.side.regs[reg]).is_none();
            // The other users of an artifact that goes have steps of their own.
            let stays = |reg: &&Reg| site.rebuilding.is_none_or(|it| (it.stays)(**reg));
            returned.extend(
                source
                    .defs(inst)
                    .iter()
                    .filter(|reg| is_shared(reg) && !is_parameter(reg) && stays(reg)),
            );
        }
        returned
    }

    fn copy_replaced(&mut self, surroundings: &Surroundings) -> Result<(), Opcode> {
        let entry = self.side.func.entry();
        let mut results = Vec::new();
        for (index, inst) in self.site.replaced().enumerate() {
            // An earlier artifact may be among the surroundings of a later one.
            if !surroundings.insts.contains(&inst) {
                if index > 0 {
                    self.renew_padding(inst, &mut HashSet::new())?;
                }
                self.copy(inst, entry)?;
            }
            results.extend(self.source.defs(inst).iter().map(|reg| (*reg, self.side.regs[reg])));
        }
        self.side.regs.extend(results);
        Ok(())
    }

    /// Gives `reader` copies of its own of the artifacts through which it reads padding.
    fn renew_padding(&mut self, reader: Inst, renewed: &mut HashSet<Inst>) -> Result<(), Opcode> {
        let rebuilding = self.site.rebuilding.expect("only rebuilds are judged together");
        for &reg in self.source.uses(reader).iter().filter(|&&reg| (rebuilding.is_padded)(reg)) {
            if let Some(def) = self.site.earlier_definition(reg).filter(|&def| renewed.insert(def))
            {
                self.renew_padding(def, renewed)?;
                self.copy(def, self.side.func.entry())?;
            }
        }
        Ok(())
    }

    /// Copies the new instructions, and gives the block in which the function goes on.
    fn copy_made(&mut self) -> Result<Block, Opcode> {
        let source = self.source;
        let site = self.site;
        let entry = self.side.func.entry();
        if !self.has_branches() {
            for inst in site.made() {
                self.copy(inst, entry)?;
            }
            return Ok(entry);
        }
        let block_of = |inst| source.block_of(inst).expect("it is not erased yet");
        let replaced = site.replacements[0].replaced;
        let is_switch = source[replaced].opcode.is_terminator();
        let first =
            if is_switch { replaced } else { site.made().next().expect("there are branches") };
        let mut blocks = vec![block_of(first)];
        for block in site.made().chain([replaced]).map(block_of) {
            if !blocks.contains(&block) {
                blocks.push(block);
                self.side.blocks.insert(block, self.side.func.add_block());
            }
        }
        // A switch may lead back to its own block, and leaves the step then.
        if !is_switch {
            self.side.blocks.insert(blocks[0], entry);
        }
        // A phi reads registers that are defined later.
        for &reg in site.made().flat_map(|inst| source.defs(inst)) {
            self.side.regs.insert(reg, self.side.func.add_reg(source.ty(reg)));
        }
        for (index, &block) in blocks.iter().enumerate() {
            let copy = if index == 0 { entry } else { self.side.blocks[&block] };
            for inst in source.insts(block).filter(|&inst| site.is_made(inst)) {
                let defs: Vec<Reg> =
                    source.defs(inst).iter().map(|it| self.side.regs[it]).collect();
                self.copy_into(inst, copy, &defs)?;
            }
        }
        Ok(if is_switch { entry } else { self.side.blocks[&block_of(replaced)] })
    }

    fn copy(&mut self, inst: Inst, block: Block) -> Result<(), Opcode> {
        let source = self.source;
        let defs = match source[inst].opcode {
            Copy => vec![self.side.regs[&source.uses(inst)[0]]],
            Phi => vec![self.select_by_edge(inst, block)],
            _ => {
                let add = |&reg: &Reg| self.side.func.add_reg(source.ty(reg));
                let defs: Vec<Reg> = source.defs(inst).iter().map(add).collect();
                self.copy_into(inst, block, &defs)?;
                defs
            }
        };
        self.side.regs.extend(source.defs(inst).iter().copied().zip(defs));
        Ok(())
    }

    fn select_by_edge(&mut self, phi: Inst, block: Block) -> Reg {
        let source = self.source;
        // If no new phi carries the value round a loop, it stays what it was when the loop began.
        let is_carried = self.site.made().any(|inst| source[inst].opcode == Phi);
        let entries =
            source.phi_entries(phi).filter(|&(_, reg)| is_carried || reg != source.defs(phi)[0]);
        let mut entries: Vec<(Reg, Reg)> =
            entries.map(|(from, reg)| (self.edges[&from], self.side.regs[&reg])).collect();
        let (_, last) = entries.pop().expect("a phi has a value from outside");
        let mut builder = self.builder(block);
        entries
            .into_iter()
            .fold(last, |rest, (is_taken, value)| builder.select(is_taken, value, rest))
    }

    fn copy_into(&mut self, inst: Inst, block: Block, defs: &[Reg]) -> Result<(), Opcode> {
        let source = self.source;
        let opcode = source[inst].opcode;
        let uses: Vec<Reg> = source.uses(inst).iter().map(|reg| self.side.regs[reg]).collect();
        if self.site.known_bits.is_some() && matches!(source[inst].imm, Imm::Mem(_)) {
            self.enter_epoch(inst, block);
        }
        let imm = self.copy_immediate(inst)?;
        self.builder(block).inst(opcode, defs, &uses, imm);
        Ok(())
    }

    /// The combiner takes accesses from anywhere in the function. A fence goes between two that may
    /// not see the same memory.
    fn enter_epoch(&mut self, access: Inst, block: Block) {
        let is_store = self.source[access].opcode == Store;
        let epoch = if is_store { access } else { self.site.epoch(access) };
        if self.side.epoch.replace(epoch).is_some_and(|earlier| earlier != epoch) {
            self.builder(block).inst(Fence, &[], &[], Imm::Ordering(Ordering::Sequential));
        }
    }

    fn copy_immediate(&mut self, inst: Inst) -> Result<Imm, Opcode> {
        let source = self.source;
        let func = &mut self.side.func;
        Ok(match source[inst].imm {
            Imm::Wide(_) => {
                func.add_constant(source.types(inst)[0], |_, at| source.constant_word(inst, at))
            }
            Imm::Mask(_) => func.add_mask(source.mask(inst).iter().copied()),
            Imm::Mem(mem) => Imm::Mem(Mem { tag: None, ..mem }),
            Imm::Slot(slot) => {
                let add = || func.slots.push(source.slots[slot]);
                Imm::Slot(*self.side.slots.entry(slot).or_insert_with(add))
            }
            Imm::Blocks(_) if source[inst].opcode != BlockAddr => {
                let blocks: Vec<Block> =
                    source.blocks_of(inst).iter().map(|&it| self.block(it)).collect();
                self.side.func.add_blocks(blocks)
            }
            Imm::Call(_) => {
                let call = source.call(inst);
                let target = if let Callee::Symbol(_) = call.callee {
                    Callee::Symbol(callee())
                } else {
                    call.callee
                };
                let args = func.add_abis(source.abis(call.args).iter().copied());
                let results = func.add_abis(source.abis(call.results).iter().copied());
                Imm::Call(func.calls.push(Call { callee: target, args, results, ..*call }))
            }
            imm @ (Imm::None
            | Imm::Int(_)
            | Imm::IntPredicate(_)
            | Imm::FloatPredicate(_)
            | Imm::Align(_)) => imm,
            _ => return Err(source[inst].opcode),
        })
    }

    /// What stands for `block`. If that lies outside the step, it is a block that returns.
    fn block(&mut self, block: Block) -> Block {
        if let Some(&copy) = self.side.blocks.get(&block) {
            return copy;
        }
        let source = self.source;
        let exit = self.side.func.add_block();
        self.side.blocks.insert(block, exit);
        self.side.func.signature.results = vec![Type::I32.into()];
        let targets = source.blocks_of(self.site.replacements[0].replaced);
        let number = targets.iter().position(|&it| it == block).map_or(-1, |at| at as i64);
        let is_unreachable =
            source.first_inst(block).is_some_and(|it| source[it].opcode == Unreachable);
        let mut builder = self.builder(exit);
        if is_unreachable {
            builder.inst(Unreachable, &[], &[], Imm::None);
        } else {
            let number = builder.constant(Type::I32, number);
            builder.ret(&[number]);
        }
        exit
    }

    /// Ends `block` with the `user` and a return, unless a switch has ended it.
    fn finish(&mut self, block: Block, user: Option<Inst>, returned: &[Reg]) -> Result<(), Opcode> {
        if self.source[self.site.replacements[0].replaced].opcode.is_terminator() {
            return Ok(());
        }
        if let Some(user) = user {
            self.copy(user, block)?;
        }
        let mut values = Vec::new();
        for reg in returned {
            let ty = self.source.ty(*reg);
            // A rule may have failed to define a result.
            let value = self.side.regs.get(reg).copied();
            values.push(value.unwrap_or_else(|| self.builder(block).undef(ty)));
            self.side.func.signature.results.push(Param::from(ty));
        }
        self.builder(block).ret(&values);
        Ok(())
    }
}
