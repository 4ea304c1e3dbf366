//! Copies code, and repairs SSA form afterwards.
//!
//! Once a definition has been copied, a use elsewhere may be reached by the original or by any copy.
//! Registers do not know their uses, and mem2reg already knows where phis go. So [`SsaRepair`] gives
//! each such value a slot, stores every version of it there, and turns the uses outside the
//! original's block into loads, in one sweep for a whole pass. mem2reg does the rest.

use foldhash::HashMap;
use legato_mir::debug::{confine, rename};
use legato_mir::{
    Align, Block, Builder, Cursor, Function, Id, IdVec, Imm, Inst, Mem, Opcode, Reg, Regs, Slot,
    StackSlot, Type,
};

use crate::Context;

/// The registers that stand for others in a copy. One that is not listed stands for itself.
#[derive(Default)]
pub(crate) struct ValueMap(pub HashMap<Reg, Reg>);

impl ValueMap {
    #[inline]
    pub fn get(&self, reg: Reg) -> Reg {
        self.0.get(&reg).copied().unwrap_or(reg)
    }

    /// Puts a copy of `inst` at `cursor`, with mapped uses and new results, which are then mapped too.
    /// The copy of a terminator or a phi names the same blocks, in a list of its own.
    pub fn duplicate(&mut self, func: &mut Function, inst: Inst, cursor: Cursor) -> Inst {
        let uses: Regs = func.uses(inst).iter().map(|&reg| self.get(reg)).collect();
        let mut defs = Regs::from_slice(func.defs(inst));
        for def in &mut defs {
            let new = func.add_reg(func.ty(*def));
            self.0.insert(std::mem::replace(def, new), new);
        }
        let imm = match func[inst].imm {
            Imm::Blocks(_) => func.add_blocks(func.blocks_of(inst).to_vec()),
            Imm::Call(site) => Imm::Call(func.calls.push(func.calls[site])),
            imm => imm,
        };
        let copy = func.insert(cursor, func[inst].location, func[inst].opcode, &defs, &uses, imm);
        if let Some(successor) = func[inst].unlikely {
            func.mark_unlikely(copy, successor.into());
        }
        rename(func, [copy], |reg| Some(self.get(reg)));
        copy
    }
}

/// The instructions of some blocks and what they define, for [`Region::confine`].
pub(crate) struct Region {
    insts: Vec<Inst>,
    regs: Vec<Reg>,
}

impl Region {
    /// It is empty unless the function is compiled for debugging.
    #[inline]
    pub fn new(func: &Function, blocks: &[Block]) -> Region {
        let blocks = if func.debug.has_values() { blocks } else { &[] };
        let insts: Vec<Inst> = blocks.iter().flat_map(|&block| func.insts(block)).collect();
        let regs = insts.iter().flat_map(|&inst| func.defs(inst)).copied().collect();
        Region { insts, regs }
    }

    /// Tells debuggers that control may now go past the region, or through a copy of it.
    #[inline]
    pub fn confine(&self, func: &mut Function) {
        if !self.regs.is_empty() {
            confine(func, &self.insts, &self.regs);
        }
    }
}

/// Whether there may be a second `inst`. Assembly may define labels, and the edges of
/// exceptions and computed jumps cannot be led elsewhere.
pub(crate) fn is_duplicable(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    !matches!(func[inst].opcode, InlineAsm | Invoke | LandingPad | BrIndirect)
}

/// A slot for one value, which mem2reg is to promote.
#[derive(Clone, Copy)]
pub(crate) struct Variable {
    slot: Slot,
    mem: Mem,
}

impl Variable {
    pub fn new(func: &mut Function, ty: Type) -> Variable {
        let mem = Mem::new(ty, Align::natural(ty));
        Variable { slot: func.slots.push(StackSlot::new(ty.bytes(), mem.align)), mem }
    }

    pub fn set(self, builder: &mut Builder, value: Reg) {
        let address = builder.frame_index(self.slot);
        builder.store(value, address, self.mem);
    }

    pub fn get(self, builder: &mut Builder) -> Reg {
        let address = builder.frame_index(self.slot);
        builder.load(address, self.mem)
    }
}

struct Versions {
    original: Reg,
    /// The block that defined the original.
    home: Block,
    /// Each with the block at whose end it holds.
    copies: Vec<(Block, Reg)>,
    variable: Option<Variable>,
}

/// The values that have more than one definition.
#[derive(Default)]
pub(crate) struct SsaRepair {
    indices: HashMap<Reg, usize>,
    values: Vec<Versions>,
}

impl SsaRepair {
    /// Says that at the end of `block`, `copy` stands for `original`, which an instruction of another
    /// block defines. Uses in `block` that are to see `copy` must name it.
    ///
    /// `original` must stay in its block until [`SsaRepair::finish`]. `copy` may be a value that has
    /// several definitions itself.
    pub fn add(&mut self, func: &Function, original: Reg, block: Block, copy: Reg) {
        let index = *self.indices.entry(original).or_insert_with(|| {
            let home = func.def(original).and_then(|def| func.block_of(def));
            let home = home.expect("an instruction defines the original");
            self.values.push(Versions { original, home, copies: Vec::new(), variable: None });
            self.values.len() - 1
        });
        self.values[index].copies.push((block, copy));
    }

    /// Leaves the function in SSA form, and without unreachable blocks. The function must not return
    /// twice, or the slots stay.
    pub fn finish(mut self, func: &mut Function, cx: &mut Context) {
        let mut indices = IdVec::filled(func.reg_count(), None);
        for (index, versions) in self.values.iter().enumerate() {
            indices[versions.original] = Some(index);
        }
        // All new versions of a block hold from its end at once, as the results of phis do. So each
        // is read before the first is stored.
        let mut stores = Vec::new();
        for index in 0..self.values.len() {
            for (block, copy) in std::mem::take(&mut self.values[index].copies) {
                let end = func.end_of(block);
                let copy = self.read(func, &indices, copy, block, end);
                stores.push((index, block, copy));
            }
        }
        for inst in (0..func.inst_count()).map(Inst::new) {
            if func.block_of(inst).is_some() && func[inst].opcode != Opcode::Phi {
                self.repair_uses(func, &indices, inst);
            }
        }
        let first_stores = self.phi_loads(func, &indices);
        for (index, block, copy) in stores {
            if let Some(variable) = self.values[index].variable {
                let cursor = first_stores[block].map_or(func.end_of(block), Cursor::Before);
                variable.set(&mut Builder::new(func, cursor), copy);
            }
        }
        legato_mir::cfg::remove_unreachable_blocks(func, cx.analyses);
        if self.values.iter().any(|versions| versions.variable.is_some()) {
            cx.mem2reg.run(func, cx.analyses);
        }
    }

    /// Repairs the uses of all phis. Gives for each block the first instruction that was added at its
    /// end for them.
    fn phi_loads(
        &mut self,
        func: &mut Function,
        indices: &IdVec<Reg, Option<usize>>,
    ) -> IdVec<Block, Option<Inst>> {
        let mut first_loads = IdVec::filled(func.block_count(), None);
        for phi in (0..func.inst_count()).map(Inst::new) {
            if func.block_of(phi).is_none() || func[phi].opcode != Opcode::Phi {
                continue;
            }
            for index in 0..func.uses(phi).len() {
                let used = func.uses(phi)[index];
                let source = func.blocks_of(phi)[index];
                let value = self.read(func, indices, used, source, func.end_of(source));
                if value != used {
                    func.set_use(phi, index, value);
                    let load = func.def(value).expect("it has just been made");
                    first_loads[source] = first_loads[source].or(func.prev_inst(load));
                }
            }
        }
        first_loads
    }

    fn repair_uses(
        &mut self,
        func: &mut Function,
        indices: &IdVec<Reg, Option<usize>>,
        inst: Inst,
    ) {
        let block = func.block_of(inst).expect("it is not erased");
        for index in 0..func.uses(inst).len() {
            let used = func.uses(inst)[index];
            let value = self.read(func, indices, used, block, Cursor::Before(inst));
            if value != used {
                func.set_use(inst, index, value);
            }
        }
    }

    /// The version of `reg` that holds at `cursor`, which is in `block`.
    #[inline]
    fn read(
        &mut self,
        func: &mut Function,
        indices: &IdVec<Reg, Option<usize>>,
        reg: Reg,
        block: Block,
        cursor: Cursor,
    ) -> Reg {
        let Some(&Some(index)) = indices.get(reg.index()) else { return reg };
        let versions = &mut self.values[index];
        if versions.home == block {
            return reg;
        }
        let def = func.def(reg).expect("the original stays");
        // The cases of a switch have to be constants, and others are better so.
        if func[def].opcode.is_rematerializable() {
            let copy = ValueMap::default().duplicate(func, def, cursor);
            return func.defs(copy)[0];
        }
        let variable = *versions.variable.get_or_insert_with(|| {
            let variable = Variable::new(func, func.ty(reg));
            let end = func.end_of(versions.home);
            variable.set(&mut Builder::new(func, end), reg);
            variable
        });
        variable.get(&mut Builder::new(func, cursor))
    }
}
