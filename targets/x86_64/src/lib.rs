//! The x86-64 target: SSE2, with the extensions up to AVX-512 on request.

mod assembly;
mod disassemble;
mod encode;
mod features;
mod flags;
mod frame;
mod inst;
mod intrinsics;
mod legality;
mod library;
mod linking;
mod llvm;
mod moves;
mod op;
mod peephole;
mod print;
mod protector;
mod reductions;
mod registers;
mod select;
mod spell;
mod windows_frame;

use std::ops::Range;

use legato_emit::{InstructionSet, Label};
use legato_isel::{
    Address, BlockCode, ByFeatures, Exit, Expansion, Frame, Landing, LimitPlace, Names, Offer,
    Operands, Register, Registers, Syntax, Target, UpperBits,
};
use legato_legalizer::Rules;
use legato_mir::machine::System;
use legato_mir::{self as mir, Block, Callee, Regs, Symbol, Type};

pub use features::{Feature, Features};
pub use llvm::{LLVM, LLVM_ON_WINDOWS, LLVM_WITH_MSVC};

use encode::Branch;
use inst::Inst;

type Selector<'a> = legato_isel::Selector<'a, X86_64>;
type Emitter<'a> = legato_isel::Emitter<'a, X86_64>;

/// x86-64 on one system, for a processor with certain [`Features`].
pub struct X86_64 {
    system: System,
    features: Features,
    rules: &'static Rules,
}

impl X86_64 {
    /// On Linux.
    pub fn new(features: Features) -> &'static Self {
        X86_64::on(System::Linux, features)
    }

    pub fn on(system: System, features: Features) -> &'static Self {
        static TARGETS: [ByFeatures<X86_64>; System::COUNT] = [const { ByFeatures::new() }; _];
        static RULES: [ByFeatures<Rules>; System::COUNT] = [const { ByFeatures::new() }; _];
        TARGETS[system as usize].get(features, || {
            // Rules are costly, so targets share them where they can.
            let deciding =
                Features::of(legality::DECIDING.into_iter().filter(|&it| features.has(it)));
            let rules = RULES[system as usize].get(deciding, || legality::rules(system, deciding));
            X86_64 { system, features, rules }
        })
    }
}

impl Target for X86_64 {
    type Inst = Inst;
    type Branch = Branch;
    type Scratch = encode::Assembler;

    const REGISTERS: Registers = registers::REGISTERS;
    const INSTRUCTION_SET: &'static InstructionSet = &linking::INSTRUCTION_SET;
    const SYNTAX: Syntax = assembly::SYNTAX;
    const LOOP_ALIGN: Option<mir::Align> = Some(mir::Align::STACK);
    // A jump through a table has the prefix `notrack`.
    const MARKS_TABLE_TARGETS: bool = false;
    const JUMP: Branch = Branch::Always;
    const UPPER_BITS: Option<UpperBits<Inst>> = Some(UpperBits {
        are_used: Inst::is_wide,
        clear: Inst::Effect {
            op: op::Op::new(iced_x86::Code::VEX_Vzeroupper, op::Size::Dword),
            first: inst::Operand::None,
            second: None,
        },
    });

    fn with_features(&self, list: &str) -> &Self {
        X86_64::on(self.system, self.features.changed_by(list))
    }

    fn target_op(&self, row: usize) -> Option<Offer> {
        intrinsics::OPERATIONS.offer(row, self.features)
    }

    fn target_ops_named(&self, name: &str) -> Range<usize> {
        match name {
            "thread.pointer" if self.system != System::Linux => 0..0,
            "legato.frame.base" if !self.system.is_windows() => 0..0,
            _ => intrinsics::OPERATIONS.named(name),
        }
    }

    fn expand_target_op(&self, expansion: &mut Expansion) -> Option<Regs> {
        intrinsics::expand(expansion)
    }

    fn carrier(&self, ty: Type) -> Option<Type> {
        intrinsics::carrier(ty)
    }

    fn combine(&self, func: &mut mir::Function) {
        reductions::run(func);
    }

    fn rules(&self) -> &Rules {
        self.rules
    }

    #[inline(always)]
    fn select(s: &mut Selector, inst: mir::Inst) {
        select::select(s, inst);
    }

    fn integer(s: &mut Selector, to: Register, ty: Type, value: i64) {
        s.emit(select::constant::integer(to, ty, value));
    }

    fn vector_constant(s: &mut Selector, to: Register, ty: Type, bytes: &[u8]) {
        let inst = select::constant::vector(s, to, ty, bytes);
        s.emit(inst);
    }

    fn symbol_address(s: &mut Selector, to: Register, symbol: Symbol) {
        s.emit(select::constant::symbol(to, symbol, s.module));
    }

    fn block_address(s: &mut Selector, to: Register, block: Block) {
        s.emit(Inst::BlockAddress { to, block });
    }

    fn address(s: &mut Selector, to: Register, address: Address) {
        s.emit(Inst::Sum { size: op::Size::Qword, to, terms: address.into() });
    }

    fn load(s: &mut Selector, to: Register, ty: Type, address: Address) {
        let value = select::memory::load_from(s, ty, address.into());
        s.alias(to, value);
    }

    fn store(s: &mut Selector, from: Register, ty: Type, address: Address) {
        select::memory::store_to(s, from, ty, address.into());
    }

    fn sparing_flags(constant: Inst) -> Inst {
        select::constant::sparing_flags(constant)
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

    fn pop_result(s: &mut Selector, to: Register) {
        let value = select::x87::pop(s, Type::F80);
        s.alias(to, value);
    }

    fn push_result(s: &mut Selector, from: Register) {
        select::x87::push_register(s, from, Type::F80);
    }

    #[inline(always)]
    fn visit(inst: &mut Inst, operands: &mut impl Operands) {
        inst.visit(operands);
    }

    #[inline]
    fn copy(&self, to: Register, from: Register, ty: Type) -> Inst {
        moves::copy(self.features, to, from, ty)
    }

    #[inline]
    fn spill(&self, from: Register, ty: Type, address: Address) -> Inst {
        moves::store(self.features, from, ty, address.into())
    }

    #[inline]
    fn reload(&self, to: Register, ty: Type, address: Address) -> Inst {
        moves::load(self.features, to, ty, address.into())
    }

    #[inline]
    fn peephole(code: &mut BlockCode<Self>, _: &mut Self::Scratch) {
        peephole::run(code);
    }

    fn improve_flags(code: &mut BlockCode<Self>) {
        flags::run(code);
    }

    fn print(inst: &Inst, names: &Names<Self>) -> String {
        print::print(inst, names)
    }

    fn register_name(register: Register) -> String {
        print::register_name(register, op::Size::Qword)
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

    fn encode_landing(emitter: &mut Emitter, _: Landing) {
        encode::put(emitter, iced_x86::Code::Endbr64, &[]);
    }

    fn encode_trap(emitter: &mut Emitter) {
        encode::put(emitter, iced_x86::Code::Ud2, &[]);
    }
}
