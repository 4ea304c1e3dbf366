//! A target with so few registers that small functions spill. It can only be allocated for.

use legato_emit::{Branch, InstructionSet};
use legato_legalizer::Rules;
use legato_mir::{Block, Callee, Inst, Symbol, Type};

use crate::*;

pub struct Tiny;

/// An instruction that is no more than its demands on registers.
#[derive(Clone, Copy, Default)]
pub struct TinyInst {
    /// An operand without a role is an input that may stay in its spill slot.
    operands: [Option<(Register, Option<Role>)>; 4],
    pub clobber: Option<Register>,
}

impl TinyInst {
    pub fn new(operands: &[(Register, Option<Role>)]) -> TinyInst {
        let mut inst = TinyInst::default();
        for (index, &operand) in operands.iter().enumerate() {
            inst.operands[index] = Some(operand);
        }
        inst
    }
}

const fn in_both_banks(first: u8, last: u8) -> RegisterSet {
    RegisterSet::range(Bank::Integer, first, last).union(RegisterSet::range(
        Bank::Vector,
        first,
        last,
    ))
}

pub const VOLATILE: RegisterSet = in_both_banks(0, 2);
pub const PRESERVED: RegisterSet = in_both_banks(3, 4);
/// A callee keeps only the low half of this one.
pub const HALF_PRESERVED: Register = Register::physical(Bank::Vector, 4);

#[derive(Clone, Copy)]
pub enum NoBranch {}

impl Branch for NoBranch {
    fn size(self, _: i32) -> u32 {
        match self {}
    }

    fn encode(self, _: u32, _: i32, _: &mut Vec<u8>) {}

    fn pad(_: u32, _: &mut Vec<u8>) {}
}

/// Declares methods that the allocator never calls.
macro_rules! unused {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        $(fn $name($(_: $parameter),*) $(-> $result)? { unreachable!() })*
    };
}

impl Target for Tiny {
    type Inst = TinyInst;
    type Branch = NoBranch;
    type Scratch = ();

    const REGISTERS: Registers = Registers {
        volatile: VOLATILE,
        preserved: PRESERVED,
        clobbered: VOLATILE.with(HALF_PRESERVED),
        reservable: RegisterSet::EMPTY,
        stack_pointer: Register::physical(Bank::Integer, 31),
        frame_pointer: Register::physical(Bank::Integer, 30),
    };

    fn visit(inst: &mut TinyInst, operands: &mut impl Operands) {
        if let Some(register) = inst.clobber {
            operands.clobber(register);
        }
        for (register, role) in inst.operands.iter_mut().flatten() {
            match *role {
                Some(role) => operands.operand(register, role),
                None => _ = operands.read_anywhere(register),
            }
        }
    }

    // A use of one of these would not compile.
    const CONVENTION: Convention = unreachable!();
    const INSTRUCTION_SET: &'static InstructionSet = unreachable!();
    const SYNTAX: Syntax = unreachable!();
    const MARKS_TABLE_TARGETS: bool = unreachable!();
    const JUMP: NoBranch = unreachable!();

    fn rules(&self) -> &Rules {
        unreachable!()
    }

    unused! {
        select(&mut Selector<Self>, Inst);
        integer(&mut Selector<Self>, Register, Type, i64);
        vector_constant(&mut Selector<Self>, Register, Type, u128);
        symbol_address(&mut Selector<Self>, Register, Symbol);
        block_address(&mut Selector<Self>, Register, Block);
        address(&mut Selector<Self>, Register, Address);
        load(&mut Selector<Self>, Register, Type, Address);
        store(&mut Selector<Self>, Register, Type, Address);
        call(Callee) -> TinyInst;
        thread_local(Register, Symbol) -> TinyInst;
        assembly(Option<u32>) -> TinyInst;
        saved_bytes(&Frame) -> u32;
        prologue(&mut Emitter<Self>);
        epilogue(&mut Emitter<Self>, Option<Callee>);
        encode(&mut Emitter<Self>, TinyInst);
        encode_move(&mut Emitter<Self>, Register, Register);
        encode_spill(&mut Emitter<Self>, Register, Address);
        encode_reload(&mut Emitter<Self>, Register, Address);
        encode_landing(&mut Emitter<Self>, Landing);
        encode_trap(&mut Emitter<Self>);
    }
}
