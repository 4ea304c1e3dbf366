//! Copies the body of one function into another: to inline it, or to leave erased code behind.
//!
//! Only what the live instructions mention is copied, and is numbered in the order of its first
//! mention. That goes for debug scopes too, so those of code that has been folded away do not pile
//! up as one function is inlined into the next.

mod variables;

use super::{Function, InstData, Operands, RegData};
use crate::debug::{File, Location, Scope, ScopeInfo, State};
use crate::{
    Block, Call, CallSite, Clause, Cursor, Id, IdVec, Imm, InputLocation, Inst, List, LocationId,
    Opcode, Reg, Slot, TargetOpName, TargetOpSite,
};

/// An inlined scope that lies deeper than this in its own function counts as its parent. A long
/// chain of calls would otherwise give each function a scope for all those below it.
const MAX_INLINED_DEPTH: u32 = 100;

/// For each thing in the source, its copy once it has one. The tables are reused.
#[derive(Default)]
pub struct Copier {
    regs: IdVec<Reg, Option<Reg>>,
    blocks: IdVec<Block, Option<Block>>,
    slots: IdVec<Slot, Option<Slot>>,
    locations: IdVec<LocationId, Option<LocationId>>,
    /// With each scope, how many lie around it in the source.
    scopes: IdVec<Scope, Option<(Scope, u32)>>,
    max_depth: u32,
    /// The place in the source of the call that is being replaced.
    call: Option<Location>,
    /// What the caller's variables hold there.
    call_state: State,
}

impl Copier {
    /// Makes `to` mean what `from` does, with no trace of what was erased. `from` has no
    /// unreachable code.
    pub fn compact(&mut self, from: &mut Function, to: &mut Function) {
        from.salvage_values();
        self.reset(from, None, State::EMPTY, u32::MAX);
        to.clear();
        to.signature.clone_from(&from.signature);
        to.returns_twice = from.returns_twice;
        to.frame = from.frame;
        to.attributes = from.attributes;
        to.warnings.clone_from(&from.warnings);
        to.exceptions.types.clone_from(&from.exceptions.types);
        for &param in &from.params {
            let copy = self.reg(from, to, param);
            to.params.push(copy);
        }
        to.no_alias.extend(from.no_alias.iter().filter_map(|&param| self.regs[param]));
        if let Some(&own) = from.debug.scopes.first() {
            self.scopes[Scope::FIRST] = Some((to.debug.scopes.push(own), 0));
        }
        let entry = to.add_block();
        self.copy_body(from, to, Cursor::End(entry));
        for &(label, block) in &from.labels {
            to.labels.push((label, self.block(block)));
        }
        if to.exceptions.personality.is_none() {
            to.exceptions.types.clear();
        }
    }

    /// Puts the entry block of `from` at `cursor`, and the other blocks after that one. Returns
    /// are copied as they are, and types of exceptions get the numbers that they have in `to`.
    ///
    /// `arguments` stand for the parameters, and `site` is the location of the call.
    pub fn splice(
        &mut self,
        from: &Function,
        to: &mut Function,
        cursor: Cursor,
        arguments: &[Reg],
        site: Option<LocationId>,
    ) {
        let unknown = Location { file: File::FIRST, line: 0, column: 0, scope: Scope::FIRST };
        let call = to.location(site).source.or((!to.debug.is_empty()).then_some(unknown));
        let state = site.map_or(State::EMPTY, |site| to.debug.state(site));
        self.reset(from, call, state, MAX_INLINED_DEPTH);
        for (&param, &argument) in from.params.iter().zip(arguments) {
            self.regs[param] = Some(argument);
        }
        if let Some(&ScopeInfo::Function(routine)) = from.debug.scopes.first()
            && let Some(call) = call
            && !to.debug.is_empty()
        {
            let inlined = to.debug.scopes.push(ScopeInfo::Inlined { routine, call });
            self.scopes[Scope::FIRST] = Some((inlined, 0));
        }
        self.copy_body(from, to, cursor);
    }

    /// What the latest copy has made of a block.
    pub fn block(&self, block: Block) -> Block {
        self.blocks[block].expect("the block is laid out")
    }

    fn reset(&mut self, from: &Function, call: Option<Location>, state: State, max_depth: u32) {
        self.regs.reset(from.reg_count(), None);
        self.blocks.reset(from.block_count(), None);
        self.slots.reset(from.slots.len(), None);
        self.locations.reset(from.locations.len(), None);
        self.scopes.reset(from.debug.scopes.len(), None);
        self.call = call;
        self.call_state = state;
        self.max_depth = max_depth;
    }

    fn copy_body(&mut self, from: &Function, to: &mut Function, entry: Cursor) {
        let mut last = match entry {
            Cursor::End(block) => block,
            Cursor::Before(inst) => to.block_of(inst).expect("the cursor is in a block"),
        };
        self.blocks[from.entry()] = Some(last);
        for block in from.layout().skip(1) {
            last = to.add_block_after(last);
            self.blocks[block] = Some(last);
        }
        for block in from.layout() {
            let cursor = if block == from.entry() { entry } else { Cursor::End(self.block(block)) };
            for inst in from.insts(block).filter(|&inst| !marks_nothing(from, inst)) {
                self.copy_inst(from, to, inst, cursor);
            }
        }
        if !to.debug.is_empty() {
            self.copy_variables(from, to);
        }
    }

    #[inline]
    fn copy_inst(&mut self, from: &Function, to: &mut Function, inst: Inst, cursor: Cursor) {
        let data = &from[inst];
        let copy = Inst::new(to.insts.len());
        let mut operands = Operands::new(&mut to.operands, from.defs(inst), from.uses(inst));
        let (defs, uses) = operands.split_mut(&mut to.operands);
        let mut rename = |regs: &mut IdVec<Reg, RegData>, reg: &mut Reg| {
            *reg = *self.regs[*reg].get_or_insert_with(|| regs.push(RegData::new(from.ty(*reg))));
        };
        for reg in defs {
            rename(&mut to.regs, reg);
            to.regs[*reg].define(copy, data.opcode);
        }
        for reg in uses {
            rename(&mut to.regs, reg);
            to.regs[*reg].uses += 1;
        }
        let imm = self.immediate(from, to, inst);
        let location = data.location.map(|location| self.location(from, to, location));
        to.push_inst(InstData { imm, location, operands, ..*data }, cursor);
    }

    #[inline]
    fn reg(&mut self, from: &Function, to: &mut Function, reg: Reg) -> Reg {
        *self.regs[reg].get_or_insert_with(|| to.add_reg(from.ty(reg)))
    }

    #[inline]
    fn immediate(&mut self, from: &Function, to: &mut Function, inst: Inst) -> Imm {
        let blocks = from.blocks_of(inst).iter().map(|&block| self.block(block));
        match from[inst].imm {
            imm @ (Imm::None
            | Imm::Int(_)
            | Imm::IntPredicate(_)
            | Imm::FloatPredicate(_)
            | Imm::Mem(_)
            | Imm::Align(_)
            | Imm::Ordering(_)
            | Imm::Symbol(_)) => imm,
            Imm::Blocks(_) => to.add_blocks(blocks),
            Imm::Call(_) => Imm::Call(copy_call(from, to, inst)),
            Imm::Invoke(..) => {
                Imm::Invoke(copy_call(from, to, inst), to.add_blocks(blocks).blocks())
            }
            Imm::Slot(slot) => {
                Imm::Slot(*self.slots[slot].get_or_insert_with(|| to.slots.push(from.slots[slot])))
            }
            Imm::Wide(words) => {
                Imm::Wide(List::new(&mut to.words, from.words[words.range()].iter().copied()))
            }
            Imm::Mask(_) => to.add_mask(from.mask(inst).iter().copied()),
            Imm::Clauses(clauses) => Imm::Clauses(copy_clauses(from, to, clauses)),
            Imm::Assembly(site) => Imm::Assembly(to.assemblies.push(from.assemblies[site].clone())),
            Imm::TargetOp(site) => Imm::TargetOp(copy_target_op(&from.target_ops[site], to)),
        }
    }

    #[inline]
    fn location(&mut self, from: &Function, to: &mut Function, id: LocationId) -> LocationId {
        if let Some(copy) = self.locations[id] {
            return copy;
        }
        let InputLocation { position, source } = from.locations[id];
        let source = match source {
            // With no scopes, a place in the source still serves for errors.
            Some(source) if to.debug.is_empty() => Some(Location { scope: Scope::FIRST, ..source }),
            Some(source) if self.has_scopes() => {
                Some(Location { scope: self.scope(from, to, source.scope), ..source })
            }
            _ => self.call,
        };
        *self.locations[id].insert(to.locations.push(InputLocation { position, source }))
    }

    fn has_scopes(&self) -> bool {
        self.scopes.first().is_some_and(Option::is_some)
    }

    /// Copies `scope` and those around it, from the outermost on, as far as that is not done yet.
    fn scope(&mut self, from: &Function, to: &mut Function, scope: Scope) -> Scope {
        let mut missing = Vec::new();
        let mut next = scope;
        let (mut parent, mut depth) = loop {
            if let Some(known) = self.scopes[next] {
                break known;
            }
            missing.push(next);
            next = from.debug.scopes[next].parent().expect("the function's own scope is copied");
        };
        for &scope in missing.iter().rev() {
            depth += 1;
            if depth <= self.max_depth {
                parent = to.debug.scopes.push(match from.debug.scopes[scope] {
                    ScopeInfo::Inlined { routine, call } => {
                        ScopeInfo::Inlined { routine, call: Location { scope: parent, ..call } }
                    }
                    _ => ScopeInfo::Block { parent },
                });
            }
            self.scopes[scope] = Some((parent, depth));
        }
        parent
    }
}

/// Whether `inst` marks the lifetime of a slot that has been promoted.
#[inline]
fn marks_nothing(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].opcode, Opcode::LifetimeStart | Opcode::LifetimeEnd)
        && func.slots[func[inst].imm.slot()].size == 0
}

fn copy_call(from: &Function, to: &mut Function, inst: Inst) -> CallSite {
    let call = from.call(inst);
    let args = to.add_abis(from.abis(call.args).iter().copied());
    let results = to.add_abis(from.abis(call.results).iter().copied());
    to.calls.push(Call { args, results, ..*call })
}

/// Equal operations share an entry, so that they can be merged.
fn copy_target_op(op: &TargetOpName, to: &mut Function) -> TargetOpSite {
    let known = to.target_ops.ids().find(|&site| to.target_ops[site] == *op);
    known.unwrap_or_else(|| to.target_ops.push(op.clone()))
}

fn copy_clauses(from: &Function, to: &mut Function, clauses: List<Clause>) -> List<Clause> {
    let exceptions = &mut to.exceptions;
    exceptions.personality = from.exceptions.personality;
    let start = exceptions.clauses.len();
    for clause in from.exceptions.of(clauses) {
        let mut renumber = |&number: &u32| {
            let index = number as usize - 1;
            let ty = from.exceptions.types[index];
            let is_same = exceptions.types.get(index) == Some(&ty);
            if is_same { number } else { exceptions.type_number(ty) }
        };
        let copy = match clause {
            Clause::Cleanup => Clause::Cleanup,
            Clause::Catch(number) => Clause::Catch(renumber(number)),
            Clause::Filter(numbers) => Clause::Filter(numbers.iter().map(renumber).collect()),
        };
        exceptions.clauses.push(copy);
    }
    List::since(&exceptions.clauses, start)
}
