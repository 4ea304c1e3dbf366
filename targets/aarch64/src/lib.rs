//! AArch64: Armv8.0 with NEON and some extensions, and the AAPCS64 conventions as Linux and macOS have them.
//!
//! `legality` says what the machine can do, `select` chooses its instructions, and `encode` knows
//! their bits. `x16` and `x17` are never allocated: they serve within one [`Inst`].

mod assembly;
mod combine;
mod disassemble;
mod encode;
mod features;
mod frame;
mod inst;
mod intrinsics;
mod legality;
mod linking;
mod llvm;
mod peephole;
mod print;
mod protector;
mod registers;
mod select;
mod spell;

use std::ops::Range;

use legato_emit::{InstructionSet, Label};
use legato_isel::{
    Address, BlockCode, ByFeatures, Emitter, Exit, Expansion, Frame, Landing, LimitPlace, Names,
    Offer, Operands, Register, Registers, Selector, Syntax, Target,
};
use legato_legalizer::Rules;
use legato_mir::machine::System;
use legato_mir::{self as mir, Block, Callee, Function, Regs, Symbol, Type};

pub use features::{Feature, Features};
pub use llvm::LLVM;

use encode::{Access, Branch, Direction};
use inst::{Inst, Place};

/// AArch64 on one system, for a processor with certain [`Features`].
#[derive(Clone)]
pub struct Aarch64 {
    features: Features,
    rules: &'static Rules,
}

impl Aarch64 {
    /// On Linux.
    pub fn new(features: Features) -> &'static Self {
        Aarch64::on(System::Linux, features)
    }

    /// `system` is Linux or macOS.
    pub fn on(system: System, features: Features) -> &'static Self {
        static TARGETS: [ByFeatures<Aarch64>; System::COUNT] = [const { ByFeatures::new() }; _];
        static RULES: [ByFeatures<Rules>; System::COUNT] = [const { ByFeatures::new() }; _];
        TARGETS[system as usize].get(features, || {
            // Rules are costly, so targets share them where they can.
            let deciding =
                Features::of(legality::DECIDING.into_iter().filter(|&it| features.has(it)));
            let rules = RULES[system as usize].get(deciding, || legality::rules(system, deciding));
            Aarch64 { features, rules }
        })
    }

    #[inline]
    fn is_on_macos(&self) -> bool {
        self.platform().system == System::MacOs
    }
}

impl Default for Aarch64 {
    fn default() -> Self {
        Aarch64::new(Features::EMPTY).clone()
    }
}

impl Target for Aarch64 {
    type Inst = Inst;
    type Branch = Branch;
    type Scratch = peephole::Peephole;

    const REGISTERS: Registers = registers::REGISTERS;
    const INSTRUCTION_SET: &'static InstructionSet = &linking::INSTRUCTION_SET;
    const CHAINS_COMPARISONS: bool = true;
    const SYNTAX: Syntax = assembly::SYNTAX;
    const MARKS_TABLE_TARGETS: bool = true;
    const JUMP: Branch = Branch::Always;

    fn with_features(&self, list: &str) -> &Self {
        Aarch64::on(self.platform().system, self.features.changed_by(list))
    }

    fn target_op(&self, row: usize) -> Option<Offer> {
        intrinsics::OPERATIONS.offer(row, self.features)
    }

    fn target_ops_named(&self, name: &str) -> Range<usize> {
        // The register that it reads means nothing there.
        if self.is_on_macos() && name == "thread.pointer" {
            return 0..0;
        }
        intrinsics::OPERATIONS.named(name)
    }

    fn expand_target_op(&self, expansion: &mut Expansion) -> Option<Regs> {
        intrinsics::expand(expansion)
    }

    fn carrier(&self, ty: Type) -> Option<Type> {
        intrinsics::carrier(ty)
    }

    fn combine(&self, func: &mut Function) {
        combine::run(func, self.features);
    }

    fn rules(&self) -> &Rules {
        self.rules
    }

    #[inline]
    fn select(s: &mut Selector<Self>, inst: mir::Inst) {
        select::select(s, inst);
    }

    #[inline]
    fn integer(s: &mut Selector<Self>, to: Register, ty: Type, value: i64) {
        s.emit(Inst::Constant { to, bits: select::unsigned(ty, value) });
    }

    fn vector_constant(s: &mut Selector<Self>, to: Register, ty: Type, bytes: &[u8]) {
        let bits = bytes.iter().rev().fold(0, |above, &byte| above << 8 | u128::from(byte));
        select::vector_constant(s, to, ty, bits);
    }

    fn symbol_address(s: &mut Selector<Self>, to: Register, symbol: Symbol) {
        s.emit(Inst::Symbol { to, symbol, offset: 0 });
    }

    fn block_address(s: &mut Selector<Self>, to: Register, block: Block) {
        s.emit(Inst::BlockAddress { to, block });
    }

    fn address(s: &mut Selector<Self>, to: Register, address: Address) {
        s.emit(Inst::Address { to, address });
    }

    fn load(s: &mut Selector<Self>, to: Register, ty: Type, address: Address) {
        select::load_exactly(s, to, ty, address);
    }

    fn store(s: &mut Selector<Self>, from: Register, ty: Type, address: Address) {
        select::store_exactly(s, from, ty, address);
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

    #[inline]
    fn visit(inst: &mut Inst, operands: &mut impl Operands) {
        inst.visit(operands);
    }

    #[inline]
    fn copy(&self, to: Register, from: Register, _: Type) -> Inst {
        Inst::copy(to, from)
    }

    #[inline]
    fn spill(&self, from: Register, ty: Type, address: Address) -> Inst {
        let access = Access::new(Direction::Store, ty);
        Inst::Transfer { access, value: from, place: Place::Offset(address) }
    }

    #[inline]
    fn reload(&self, to: Register, ty: Type, address: Address) -> Inst {
        let access = Access::new(Direction::Load, ty);
        Inst::Transfer { access, value: to, place: Place::Offset(address) }
    }

    #[inline]
    fn peephole(code: &mut BlockCode<Self>, peephole: &mut peephole::Peephole) {
        peephole.run(code);
    }

    fn print(inst: &Inst, names: &Names<Self>) -> String {
        print::print(inst, names)
    }

    fn register_name(register: Register) -> String {
        print::register_name(register)
    }

    fn saved_bytes(frame: &Frame) -> u32 {
        frame::saved_bytes(frame)
    }

    fn check_stack(emitter: &mut Emitter<Self>, limit: LimitPlace, bytes: i32, fits: Label) {
        frame::check_stack(emitter, limit, bytes, fits);
    }

    fn prologue(emitter: &mut Emitter<Self>) {
        frame::prologue(emitter);
    }

    fn epilogue(emitter: &mut Emitter<Self>, exit: Exit) {
        frame::epilogue(emitter, exit);
    }

    #[inline]
    fn encode(emitter: &mut Emitter<Self>, inst: &Inst) {
        encode::encode(emitter, inst);
    }

    fn encode_landing(emitter: &mut Emitter<Self>, landing: Landing) {
        match landing {
            // Signing is a landing too.
            Landing::Call if frame::signs_return(emitter.frame) => {}
            Landing::Call => encode::put(emitter, encode::System::BtiC.word()),
            Landing::Jump => encode::put(emitter, encode::System::BtiJ.word()),
        }
    }

    fn encode_trap(emitter: &mut Emitter<Self>) {
        encode::put(emitter, encode::System::Brk.word());
    }
}
