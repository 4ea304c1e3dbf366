//! Constants. Small integers are shared, and stand at the start of the entry block: a third of all
//! operands are such, and few of them differ. Any other becomes instructions right before its user.

use legato_mir::{Block, Cursor, Imm, Inst, Opcode, Position, Reg, Regs, Symbol, Type};

use super::{Lowering, Value};
use crate::lower::types::{Ty, small_value};
use crate::{Result, unsupported};

const INDEX_BITS: u32 = 7;
/// 2^64 divided by the golden ratio, which spreads neighbouring numbers over the table.
const HASH_FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;

pub(super) struct Constants {
    /// A cache by hash. A constant that has been pushed out by another is just made again.
    recent: [Option<(Reg, i64)>; 1 << INDEX_BITS],
    last: Option<Inst>,
}

impl Default for Constants {
    fn default() -> Self {
        Constants { recent: [None; _], last: None }
    }
}

impl Lowering<'_> {
    /// A scalar integer or pointer.
    #[inline]
    pub fn integer(&mut self, ty: Type, value: i64) -> Reg {
        let key = (value as u64).wrapping_add(u64::from(ty.bits()) << 32);
        let index = (key.wrapping_mul(HASH_FACTOR) >> (64 - INDEX_BITS)) as usize;
        match self.memory.constants.recent[index] {
            Some((reg, known)) if known == value && self.mir.ty(reg) == ty => reg,
            _ => self.new_integer(ty, value, index),
        }
    }

    #[inline(never)]
    fn new_integer(&mut self, ty: Type, value: i64, index: usize) -> Reg {
        let entry = self.mir.func.entry();
        let next = match self.memory.constants.last {
            Some(last) => self.mir.func.next_inst(last),
            None => self.mir.func.first_inst(entry),
        };
        let place = next.map_or(Cursor::End(entry), Cursor::Before);
        let cursor = std::mem::replace(&mut self.mir.cursor, place);
        let reg = self.emit_value(Opcode::Constant, ty, [], Imm::constant(ty, value));
        self.mir.cursor = cursor;
        let constants = &mut self.memory.constants;
        constants.recent[index] = Some((reg, value));
        constants.last = self.mir.func.def(reg);
        reg
    }

    /// A scalar of any type, from as many words as it needs, lowest first.
    pub fn literal(&mut self, ty: Type, words: &[u64]) -> Reg {
        match small_value(ty, words) {
            Some(value) => self.integer(ty, value),
            None => self.mir.wide_constant(ty, |_, index| words[index as usize]),
        }
    }

    /// `zeroinitializer`
    pub fn zero(&mut self, ty: Ty, at: Position) -> Result<Value> {
        let leaves = self.types().leaves(ty, at)?;
        let regs: Regs = leaves.iter().map(|leaf| self.mir.constant(leaf.ty, 0)).collect();
        Ok(self.pack(ty, &regs))
    }

    /// `undef` or `poison`
    pub fn undefined(&mut self, ty: Ty, at: Position) -> Result<Value> {
        let leaves = self.types().leaves(ty, at)?;
        let regs: Regs = leaves.iter().map(|leaf| self.mir.undef(leaf.ty)).collect();
        Ok(self.pack(ty, &regs))
    }

    pub fn splat(&mut self, ty: Type, lane: Reg) -> Reg {
        self.mir.splat(ty, lane)
    }

    pub fn vector(&mut self, lanes: &[Reg]) -> Reg {
        self.mir.build_vector(lanes)
    }

    /// An array of as many `i8` as there are `bytes`.
    pub fn string(&mut self, ty: Ty, bytes: &[u8]) -> Value {
        let regs: Regs = bytes.iter().map(|&it| self.mir.constant(Type::I8, it.into())).collect();
        self.pack(ty, &regs)
    }

    /// An array or a structure, from a value for each of its members.
    pub fn aggregate(&mut self, ty: Ty, members: &[Value]) -> Value {
        let regs: Regs = members.iter().flat_map(|member| self.regs(member)).copied().collect();
        self.pack(ty, &regs)
    }

    #[inline]
    pub fn global_address(&mut self, symbol: Symbol) -> Reg {
        let opcode = match self.module.module.symbols[symbol].thread_local {
            Some(_) => Opcode::ThreadLocal,
            None => Opcode::GlobalValue,
        };
        self.emit_value(opcode, Type::P0, [], Imm::Symbol(symbol))
    }

    /// Refuses a `blockaddress` unless `function` is this one.
    pub fn check_block_owner(&self, function: Symbol, at: Position) -> Result<()> {
        if function != self.symbol() {
            return Err(unsupported(at, "the address of another function's block in code"));
        }
        Ok(())
    }

    pub fn block_address(&mut self, block: Block) -> Reg {
        let blocks = self.mir.func.add_blocks([block]);
        self.mir.value(Opcode::BlockAddr, Type::P0, &[], blocks)
    }

    /// Says which block a symbol for a `blockaddress` in data stands for.
    pub fn label_block(&mut self, label: Symbol, block: Block) {
        self.mir.func.labels.push((label, block));
    }
}
