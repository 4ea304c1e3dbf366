//! RISC-V 64: RV64GC, with Zba and Zbb on request, and the LP64D convention as Linux has it.
//!
//! `legality` says what the machine can do, `select` chooses its instructions, `op` lists their bits,
//! and `encode` compresses those that it can. `t1` and `t2` are never allocated: they serve within
//! one [`Inst`].
//!
//! The machine has no flags, and compares whole registers. So `select::extension` keeps track of
//! which registers hold their value with its sign or with zeros extended.

mod assembly;
mod disassemble;
mod encode;
mod features;
mod frame;
mod inst;
mod intrinsics;
mod legality;
mod linking;
mod llvm;
mod op;
mod print;
mod protector;
mod registers;
mod select;

use std::ops::Range;

use legato_emit::{InstructionSet, Label};
use legato_isel::{
    Address, Bank, ByFeatures, Exit, Frame, Landing, LimitPlace, Names, Offer, Operands, Register,
    Registers, Syntax, Target,
};
use legato_legalizer::Rules;
use legato_mir::{self as mir, Block, Callee, Symbol, Type};

pub use features::{Feature, Features};
pub use llvm::LLVM;

use encode::{Branch, Instruction};
use inst::{Inst, Place};
use op::Op;

type Selector<'a> = legato_isel::Selector<'a, Riscv64>;
type Emitter<'a> = legato_isel::Emitter<'a, Riscv64>;

/// RISC-V 64 on Linux, for a processor with certain [`Features`].
pub struct Riscv64 {
    features: Features,
    rules: Rules,
}

impl Riscv64 {
    pub fn new(features: Features) -> &'static Self {
        static TARGETS: ByFeatures<Riscv64> = ByFeatures::new();
        TARGETS.get(features, || Riscv64 { features, rules: legality::rules(features) })
    }
}

impl Target for Riscv64 {
    type Inst = Inst;
    type Branch = Branch;
    type Scratch = ();

    const REGISTERS: Registers = registers::REGISTERS;
    const INSTRUCTION_SET: &'static InstructionSet = &linking::INSTRUCTION_SET;
    const BOXES_FLOATS: bool = true;
    const SYNTAX: Syntax = assembly::SYNTAX;
    const MARKS_TABLE_TARGETS: bool = false;
    const JUMP: Branch = Branch::Always;

    fn with_features(&self, list: &str) -> &Self {
        Riscv64::new(self.features.changed_by(list))
    }

    fn target_op(&self, row: usize) -> Option<Offer> {
        intrinsics::OPERATIONS.offer(row, self.features)
    }

    fn target_ops_named(&self, name: &str) -> Range<usize> {
        intrinsics::OPERATIONS.named(name)
    }

    fn rules(&self) -> &Rules {
        &self.rules
    }

    #[inline]
    fn select(s: &mut Selector, inst: mir::Inst) {
        select::select(s, inst);
    }

    #[inline]
    fn integer(s: &mut Selector, to: Register, ty: Type, value: i64) {
        select::constant::integer(s, to, ty, value);
    }

    fn vector_constant(s: &mut Selector, to: Register, _: Type, bytes: &[u8]) {
        select::constant::float(s, to, bytes);
    }

    fn symbol_address(s: &mut Selector, to: Register, symbol: Symbol) {
        s.emit(Inst::Symbol { to, symbol, offset: 0 });
    }

    fn block_address(s: &mut Selector, to: Register, block: Block) {
        s.emit(Inst::BlockAddress { to, block });
    }

    fn address(s: &mut Selector, to: Register, address: Address) {
        s.emit(Inst::Address { to, address });
    }

    fn load(s: &mut Selector, to: Register, ty: Type, address: Address) {
        select::memory::load_exactly(s, to, ty, address);
    }

    fn store(s: &mut Selector, from: Register, ty: Type, address: Address) {
        select::memory::store_exactly(s, from, ty, address);
    }

    fn call(callee: Callee, address: Register) -> Inst {
        Inst::Call(callee, address)
    }

    fn thread_local(to: Register, symbol: Symbol) -> Inst {
        Inst::ThreadLocal { to, symbol }
    }

    fn assembly(number: Option<u32>) -> Inst {
        Inst::Assembly(number)
    }

    fn change_bank(s: &mut Selector, to: Register, from: Register, float: Type) {
        select::float::change_bank(s, to, from, float);
    }

    #[inline]
    fn visit(inst: &mut Inst, operands: &mut impl Operands) {
        inst.visit(operands);
    }

    #[inline]
    fn copy(&self, to: Register, from: Register, _: Type) -> Inst {
        Inst::Compute(Instruction::copy(to, from))
    }

    #[inline]
    fn spill(&self, from: Register, ty: Type, address: Address) -> Inst {
        Inst::Store { op: Op::store(as_scalar(from, ty)), from, place: Place::Offset(address) }
    }

    #[inline]
    fn reload(&self, to: Register, ty: Type, address: Address) -> Inst {
        Inst::Load { op: Op::load(as_scalar(to, ty)), to, place: Place::Offset(address) }
    }

    fn print(inst: &Inst, names: &Names<Self>) -> String {
        print::print(inst, names)
    }

    fn register_name(register: Register) -> String {
        registers::name(register).to_owned()
    }

    fn saved_bytes(frame: &Frame) -> u32 {
        frame::saved_bytes(frame)
    }

    fn check_stack(emitter: &mut Emitter, limit: LimitPlace, bytes: i32, fits: Label) {
        frame::check_stack(emitter, limit, bytes, fits);
    }

    fn prologue(emitter: &mut Emitter) {
        frame::prologue(emitter);
    }

    fn epilogue(emitter: &mut Emitter, exit: Exit) {
        frame::epilogue(emitter, exit);
    }

    #[inline]
    fn encode(emitter: &mut Emitter, inst: &Inst) {
        encode::encode(emitter, inst);
    }

    /// RV64GC does not check where an indirect branch leads.
    fn encode_landing(_: &mut Emitter, _: Landing) {}

    fn encode_trap(emitter: &mut Emitter) {
        encode::put(emitter, Op::Unimp.bare());
    }
}

/// The allocator and inline assembly give the size of a float as a vector of bytes.
#[inline]
fn as_scalar(register: Register, size: Type) -> Type {
    match (register.bank(), size.bits()) {
        (Bank::Integer, _) => size,
        (Bank::Vector, u32::BITS) => Type::F32,
        (Bank::Vector, _) => Type::F64,
    }
}
