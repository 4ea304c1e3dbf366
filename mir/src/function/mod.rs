//! A function: its registers, instructions and blocks, in flat arenas.
//!
//! Each register knows its definition and how many uses it has, but not where they are. A pass
//! replaces a value by redefining its register with a `COPY`, and [`Function::forward_copies`]
//! then rewrites all uses in one sweep.

mod cfg_id;
mod clone;
mod copy;
mod edit;
mod layout;
mod operands;
mod pack;
mod phis;

use std::collections::HashMap;

pub use cfg_id::CfgId;
pub use copy::Copier;
use operands::Operands;
pub use pack::Packed;

use crate::debug::FunctionInfo;
use crate::{
    Abi, Align, Assembly, AssemblySite, Attributes, Block, Call, CallConv, CallSite, Diagnostic,
    Exceptions, FrameStyle, IdVec, Imm, InputLocation, Inst, List, LocationId, Opcode, Param, Reg,
    Signature, Slot, Symbol, TargetOpName, TargetOpSite, Type,
};

#[derive(Clone, Copy, Debug)]
struct RegData {
    ty: Type,
    def: Option<Inst>,
    /// That of `def`. Most questions about a register end here, and never look at the instruction.
    opcode: Option<Opcode>,
    uses: u32,
}

impl RegData {
    #[inline]
    fn new(ty: Type) -> RegData {
        RegData { ty, def: None, opcode: None, uses: 0 }
    }

    #[inline]
    fn define(&mut self, inst: Inst, opcode: Opcode) {
        self.def = Some(inst);
        self.opcode = Some(opcode);
    }

    #[inline]
    fn undefine(&mut self) {
        self.def = None;
        self.opcode = None;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct InstData {
    pub opcode: Opcode,
    pub imm: Imm,
    /// For a `G_BRCOND`, the index of the successor that is hardly ever taken, if that is known.
    pub unlikely: Option<u8>,
    /// Where this instruction came from, through any number of steps.
    pub location: Option<LocationId>,
    operands: Operands,
    /// `None` once erased.
    block: Option<Block>,
    prev: Option<Inst>,
    next: Option<Inst>,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockData {
    first: Option<Inst>,
    last: Option<Inst>,
    /// The next block in layout order.
    next: Option<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackSlot {
    pub size: u32,
    pub align: Align,
    /// Whether each word of it is a reference that a collector may change. See [`crate::roots`].
    pub is_root: bool,
}

impl StackSlot {
    /// What is left of a slot that is no longer needed.
    pub const EMPTY: StackSlot = StackSlot::new(0, Align::ONE);

    pub const fn new(size: u32, align: Align) -> StackSlot {
        StackSlot { size, align, is_root: false }
    }
}

/// The body of a function. Block 0 is the entry and has no predecessors.
#[derive(Debug, Default)]
pub struct Function {
    /// Legalization rewrites this copy of the symbol's signature in terms of registers.
    pub signature: Signature,
    /// One register for each parameter. No instruction defines them.
    pub params: Vec<Reg>,
    /// A hint: the parameters that are `noalias`, as C's `restrict` pointers are.
    pub no_alias: Vec<Reg>,
    pub slots: IdVec<Slot, StackSlot>,
    /// The blocks that the module's label symbols stand for.
    pub labels: Vec<(Symbol, Block)>,
    pub calls: IdVec<CallSite, Call>,
    pub assemblies: IdVec<AssemblySite, Assembly>,
    pub target_ops: IdVec<TargetOpSite, TargetOpName>,
    pub exceptions: Exceptions,
    /// Whether it calls a function such as `setjmp`. It then shares no slot between two values,
    /// and keeps no value in a register across a call.
    pub returns_twice: bool,
    pub frame: Option<FrameStyle>,
    pub attributes: Attributes,
    pub locations: IdVec<LocationId, InputLocation>,
    pub debug: FunctionInfo,
    /// What a pass accepted, but has doubts about.
    pub warnings: Vec<Diagnostic>,
    regs: IdVec<Reg, RegData>,
    /// For a register whose copy has been forwarded, what stands for it. Any other has itself.
    replacements: IdVec<Reg, Reg>,
    insts: IdVec<Inst, InstData>,
    blocks: IdVec<Block, BlockData>,
    last_block: Option<Block>,
    cfg_id: cfg_id::CurrentCfg,
    /// Where a predecessor was last seen among the entries of a large phi.
    phi_index: HashMap<(Inst, Block), usize>,
    /// Those of the instructions that have many.
    operands: Vec<Reg>,
    block_lists: Vec<Block>,
    masks: Vec<i32>,
    abis: Vec<Abi>,
    pub(crate) words: Vec<u64>,
}

impl Function {
    /// An empty function that can take about so many instructions before its arenas grow.
    pub fn with_capacity(insts: usize) -> Function {
        Function {
            regs: IdVec::with_capacity(insts),
            insts: IdVec::with_capacity(insts),
            ..Function::default()
        }
    }

    /// Empties the function and keeps its memory.
    pub fn clear(&mut self) {
        self.signature.params.clear();
        self.signature.results.clear();
        self.signature.variadic = false;
        self.signature.conv = CallConv::C;
        self.params.clear();
        self.no_alias.clear();
        self.slots.clear();
        self.labels.clear();
        self.calls.clear();
        self.assemblies.clear();
        self.target_ops.clear();
        self.exceptions.clear();
        self.returns_twice = false;
        self.frame = None;
        self.attributes = Attributes::default();
        self.locations.clear();
        self.debug.clear();
        self.warnings.clear();
        self.regs.clear();
        self.replacements.clear();
        self.insts.clear();
        self.blocks.clear();
        self.last_block = None;
        self.cfg_id.invalidate();
        self.phi_index.clear();
        self.operands.clear();
        self.block_lists.clear();
        self.masks.clear();
        self.abis.clear();
        self.words.clear();
    }

    #[inline]
    pub fn reg_count(&self) -> usize {
        self.regs.len()
    }

    /// How many instructions were ever made, erased ones included.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn ty(&self, reg: Reg) -> Type {
        self.regs[reg].ty
    }

    /// The instruction that defines `reg`; `None` for a parameter.
    #[inline]
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        self.regs[reg].def
    }

    /// The definition of `reg`, if it has this opcode.
    #[inline]
    pub fn def_if(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        let data = &self.regs[reg];
        if data.opcode == Some(opcode) { data.def } else { None }
    }

    /// The opcode of the instruction that defines `reg`.
    #[inline]
    pub fn def_opcode(&self, reg: Reg) -> Option<Opcode> {
        self.regs[reg].opcode
    }

    /// The live instructions with this opcode, which has one result. That is faster than a walk.
    #[inline]
    pub fn find_all(&self, opcode: Opcode) -> impl Iterator<Item = Inst> {
        self.regs.iter().filter(move |reg| reg.opcode == Some(opcode)).filter_map(|reg| reg.def)
    }

    #[inline]
    pub fn use_count(&self, reg: Reg) -> u32 {
        self.regs[reg].uses
    }

    /// The definitions, then the uses.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Reg] {
        self[inst].operands.all(&self.operands)
    }

    #[inline]
    pub fn defs(&self, inst: Inst) -> &[Reg] {
        self[inst].operands.defs(&self.operands)
    }

    #[inline]
    pub fn uses(&self, inst: Inst) -> &[Reg] {
        self[inst].operands.uses(&self.operands)
    }

    /// The definitions, then the uses, of an instruction that is known to have `N` operands.
    #[inline]
    #[track_caller]
    pub fn regs<const N: usize>(&self, inst: Inst) -> [Reg; N] {
        self.operands(inst).try_into().expect("the opcode fixes the number of operands")
    }

    /// The blocks that `inst` names, in the order that the opcode table gives.
    #[inline]
    pub fn blocks_of(&self, inst: Inst) -> &[Block] {
        match self[inst].imm {
            Imm::Blocks(list) | Imm::Invoke(_, list) => &self.block_lists[list.range()],
            _ => &[],
        }
    }

    pub fn mask(&self, inst: Inst) -> &[i32] {
        &self.masks[self[inst].imm.mask().range()]
    }

    #[inline]
    pub fn call(&self, inst: Inst) -> &Call {
        &self.calls[self[inst].imm.call()]
    }

    #[inline]
    pub fn abis(&self, list: List<Abi>) -> &[Abi] {
        &self.abis[list.range()]
    }

    /// The types and the attributes of a call's arguments.
    #[inline]
    pub fn call_arguments(&self, call: Inst) -> impl Iterator<Item = Param> {
        self.as_params(self.uses(call), self.call(call).args)
    }

    /// The types and the attributes of a call's results.
    #[inline]
    pub fn call_results(&self, call: Inst) -> impl Iterator<Item = Param> {
        self.as_params(self.defs(call), self.call(call).results)
    }

    #[inline]
    pub(crate) fn as_params(
        &self,
        regs: &[Reg],
        abis: List<Abi>,
    ) -> impl Iterator<Item = Param> + Clone {
        regs.iter().zip(self.abis(abis)).map(|(&reg, &abi)| Param { ty: self.ty(reg), abi })
    }

    /// Types 0 and 1 of the opcode's form. Type 1 repeats type 0 where the form has only one, and
    /// both are `p0` where it has none.
    #[inline(always)]
    pub fn types(&self, inst: Inst) -> [Type; 2] {
        let data = &self[inst];
        let [first, second] = data.opcode.form().type_operands;
        let operands = self.operands(inst);
        let of = |index: u8| self.ty(operands[usize::from(index)]);
        let first = first.map_or(Type::P0, of);
        match data.imm {
            Imm::Mem(mem) => [first, mem.ty],
            _ if data.opcode == Opcode::Unmerge => [first, self.ty(self.uses(inst)[0])],
            _ => [first, second.map_or(first, of)],
        }
    }

    /// Whether the edge to successor `index` of `block` is known to be hardly ever taken.
    pub fn is_unlikely(&self, block: Block, index: usize) -> bool {
        self.last_inst(block)
            .and_then(|last| self[last].unlikely)
            .is_some_and(|unlikely| usize::from(unlikely) == index)
    }

    /// Whether assembly with labels may jump straight to the address of a block, past the branch that
    /// stands for its edges. The blocks must then stay as they are.
    pub fn has_hidden_edges(&self) -> bool {
        let takes_address = |data: &InstData| data.opcode == Opcode::BlockAddr;
        self.assemblies.iter().any(|assembly| assembly.constraints.contains("!i"))
            && (!self.labels.is_empty() || self.insts.iter().any(takes_address))
    }

    /// The function's `G_STACK_LIMIT`, if it has one. Nothing but its address is computed before it.
    pub fn stack_limit(&self) -> Option<Inst> {
        let has_effect = |&inst: &Inst| {
            self.has_side_effects(inst)
                && !matches!(self[inst].opcode, Opcode::ReadPinned | Opcode::LifetimeStart)
        };
        let first = self.insts(self.entry()).find(has_effect)?;
        (self[first].opcode == Opcode::StackLimit).then_some(first)
    }

    /// Whether `inst` must run even if nothing uses its results.
    #[inline]
    pub fn has_side_effects(&self, inst: Inst) -> bool {
        let data = &self[inst];
        data.opcode.has_side_effects() || matches!(data.imm, Imm::Mem(mem) if !mem.is_plain())
    }

    #[inline(always)]
    pub fn is_dead(&self, inst: Inst) -> bool {
        let is_unused = match *self.defs(inst) {
            [only] => self.use_count(only) == 0,
            ref results => results.iter().all(|&reg| self.use_count(reg) == 0),
        };
        is_unused && !self.has_side_effects(inst)
    }

    #[inline]
    pub fn reads_copy(&self, inst: Inst) -> bool {
        self.uses(inst).iter().any(|&reg| self.def_opcode(reg) == Some(Opcode::Copy))
    }

    /// The register that `reg` is a copy of, through any number of copies.
    #[inline]
    pub fn through_copies(&self, mut reg: Reg) -> Reg {
        while let Some(copy) = self.def_if(reg, Opcode::Copy) {
            reg = self.uses(copy)[0];
        }
        reg
    }
}

impl std::ops::Index<Inst> for Function {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}
