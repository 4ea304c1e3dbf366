//! What a target implements.

use std::ops::Range;

use legato_abi::Platform;
use legato_emit::{Branch, InstructionSet, Label};
use legato_legalizer::Rules;
use legato_mir::{Align, Block, Callee, Function, Inst, Regs, Symbol, Type};

use crate::{
    Address, BlockCode, Emitter, Exit, Expansion, Frame, Landing, LimitPlace, Names, Offer,
    Register, RegisterSet, Role, Selector, Syntax,
};

/// An instruction set. A value of it holds the chosen CPU's features, and the platform's conventions.
///
/// Machine instructions are in SSA form: each virtual register is written by one instruction.
/// Moves, spills and reloads may come between any two, so they leave the condition flags alone.
pub trait Target: Sync + Sized + 'static {
    /// A machine instruction. It holds virtual registers at first, and physical ones after allocation.
    type Inst: Copy + PartialEq;
    /// The instructions that refer to labels.
    type Branch: Branch;
    /// Memory that [`Target::peephole`] and encoding reuse.
    type Scratch: Default;

    const REGISTERS: Registers;
    const INSTRUCTION_SET: &'static InstructionSet;
    /// Whether it tests `a & b` of two comparisons better than two branches do.
    const CHAINS_COMPARISONS: bool = false;
    /// Whether the bits above a float in its register matter, so that `G_REINTERPRET` has to be selected.
    const BOXES_FLOATS: bool = false;
    const SYNTAX: Syntax;
    /// What the start of a hot loop is aligned to, where that pays.
    const LOOP_ALIGN: Option<Align> = None;
    /// Whether the blocks of a jump table need a [`Landing::Jump`] where others do.
    const MARKS_TABLE_TARGETS: bool;
    /// The unconditional branch.
    const JUMP: Self::Branch;
    const UPPER_BITS: Option<UpperBits<Self::Inst>> = None;

    /// The target for a function that has this list of [`legato_mir::Definition::features`].
    fn with_features(&self, _list: &str) -> &Self {
        self
    }

    /// Which instructions [`Target::select`] accepts, and how others become such.
    fn rules(&self) -> &Rules;

    /// The calling conventions, which the rules were made for.
    #[inline]
    fn platform(&self) -> &'static Platform {
        self.rules().platform()
    }

    /// A row of its [table of operations](crate::TargetOpTable). [`Target::select`] gets each
    /// `G_TARGET_OP` and `G_TARGET_EFFECT` with operands that suit its row.
    fn target_op(&self, _row: usize) -> Option<Offer> {
        None
    }

    /// The rows that have this name.
    fn target_ops_named(&self, _name: &str) -> Range<usize> {
        0..0
    }

    /// May build what replaces a target operation, before any optimization, and give its results.
    /// If it gives `None` it has built nothing, and the operation stays.
    fn expand_target_op(&self, _: &mut Expansion) -> Option<Regs> {
        None
    }

    /// The type in which a target operation takes or gives a `ty` that no register holds. It has the
    /// bits of `ty` as a whole. Any more are zero in an operand, and ignored in a result.
    fn carrier(&self, _ty: Type) -> Option<Type> {
        None
    }

    /// From `-O1` on, may replace generic instructions by target operations, which it binds itself.
    /// It is the last to see the function before the legalizer.
    fn combine(&self, _: &mut Function) {}

    /// Selects a legal instruction. The last one emitted for a terminator is the branch.
    ///
    /// It never sees what is the same on all targets: constants and addresses, which the hooks
    /// below make anew for each use; phis, calls, returns, `G_BR` and `G_UNREACHABLE`; and casts
    /// that leave a register as it is.
    fn select(selector: &mut Selector<Self>, inst: Inst);

    /// Only the bits of `ty` matter.
    fn integer(selector: &mut Selector<Self>, to: Register, ty: Type, value: i64);
    /// A float or a vector, as its bytes in memory.
    fn vector_constant(selector: &mut Selector<Self>, to: Register, ty: Type, bytes: &[u8]);
    fn symbol_address(selector: &mut Selector<Self>, to: Register, symbol: Symbol);
    /// [`Emitter::label`] gives the block's label.
    fn block_address(selector: &mut Selector<Self>, to: Register, block: Block);
    fn address(selector: &mut Selector<Self>, to: Register, address: Address);
    /// Touches exactly the bytes of `ty`, which is any register type. The address may be unaligned.
    fn load(selector: &mut Selector<Self>, to: Register, ty: Type, address: Address);
    fn store(selector: &mut Selector<Self>, from: Register, ty: Type, address: Address);
    /// The one instruction that a hook above made for a constant or an address, in a form that
    /// leaves the flags alone. The allocator repeats such an instruction rather than spill.
    fn sparing_flags(constant: Self::Inst) -> Self::Inst {
        constant
    }
    /// The call alone. An indirect one finds its address in the physical register `address`.
    fn call(callee: Callee, address: Register) -> Self::Inst;
    /// The address of a thread-local variable. Where the system calls a function for that, this counts as
    /// a call, and `to` is the first result register.
    fn thread_local(to: Register, symbol: Symbol) -> Self::Inst;
    /// An instruction without operands that calls [`Emitter::assembly`] with `number`, if there is
    /// one. Nothing moves across it.
    fn assembly(number: Option<u32>) -> Self::Inst;

    /// Moves the bits of a `float` to an integer register or from one, for [`legato_abi::Location::Bits`].
    fn change_bank(_: &mut Selector<Self>, _to: Register, _from: Register, _float: Type) {
        unreachable!("the convention passes no float in an integer register")
    }

    /// Takes the next result of a call off the [`legato_abi::FloatStack`].
    fn pop_result(_: &mut Selector<Self>, _to: Register) {
        unreachable!("the convention has no float stack")
    }

    /// Leaves a result on the float stack. The first result is pushed last.
    fn push_result(_: &mut Selector<Self>, _from: Register) {
        unreachable!("the convention has no float stack")
    }

    /// Shows `operands` each register of `inst` with its role, in the same order at every call. The
    /// visitor may replace the registers, and `inst` must keep what it is given. This is all that the
    /// allocator knows of an instruction, so it names every register that is read or written, but for the
    /// flags and those that are not [allocatable](Registers::allocatable).
    fn visit(inst: &mut Self::Inst, operands: &mut impl Operands);

    /// The instructions that the allocator inserts, on physical registers. They leave the flags alone.
    /// A copy takes at least the bytes of `ty`, and the other two touch exactly those in memory.
    fn copy(&self, to: Register, from: Register, ty: Type) -> Self::Inst;
    fn spill(&self, from: Register, ty: Type, address: Address) -> Self::Inst;
    fn reload(&self, to: Register, ty: Type, address: Address) -> Self::Inst;

    /// Improves one block after allocation, from `-O1` on, by replacing and removing instructions.
    /// The frame is laid out by then. It does not see the op that ends the block.
    fn peephole(_: &mut BlockCode<Self>, _: &mut Self::Scratch) {}

    /// Improves how a block sets the flags for its branch, after [`Target::peephole`] and from `-O1` on.
    fn improve_flags(_: &mut BlockCode<Self>) {}

    /// An instruction as text, before or after allocation. The targets of a branch are added to it.
    fn print(inst: &Self::Inst, names: &Names<Self>) -> String;
    /// The name of a whole physical register.
    fn register_name(register: Register) -> String;

    /// The bytes at the top of the frame that hold [`Frame::top_padding`], the return address, the
    /// frame pointer and [`Frame::saved`]. The frame's size is not yet known.
    fn saved_bytes(frame: &Frame) -> u32;
    /// Goes to `fits` if the stack pointer lies at least `bytes` above the address that is stored at
    /// `limit`, and else falls through. It runs before the prologue, in scratch registers.
    fn check_stack(emitter: &mut Emitter<Self>, limit: LimitPlace, bytes: i32, fits: Label);
    fn prologue(emitter: &mut Emitter<Self>);
    /// Undoes the prologue, and returns or jumps to a callee, whose arguments it spares. Other code
    /// may follow, with the frame still in place.
    fn epilogue(emitter: &mut Emitter<Self>, exit: Exit);

    /// Encodes an instruction whose registers are all physical. Its bytes depend on nothing that was
    /// encoded before. A branch gets its labels from [`Emitter::two_way`] or [`Emitter::jump_table`].
    fn encode(emitter: &mut Emitter<Self>, inst: &Self::Inst);
    /// Marks a place that an indirect branch may lead to.
    fn encode_landing(emitter: &mut Emitter<Self>, landing: Landing);
    /// The shortest instruction that stops the program.
    fn encode_trap(emitter: &mut Emitter<Self>);
}

/// For a target whose code gets slow while vector registers hold more than
/// [`Registers::vector_bytes`].
pub struct UpperBits<I> {
    pub are_used: fn(&I) -> bool,
    /// Clears them in all registers.
    pub clear: I,
}

/// A target's physical registers.
pub struct Registers {
    /// What the allocator may hand out. The others are the target's own, and can serve as scratch.
    pub allocatable: RegisterSet,
    /// What a function can be asked to leave alone: no instruction needs these, nor does C.
    pub reservable: RegisterSet,
    /// What takes longer instructions than the rest, and so is handed out last.
    pub awkward: RegisterSet,
    /// The registers for which an instruction is shorter if its result takes the place of an input.
    pub shorter_in_place: RegisterSet,
    /// The size of the narrowest vector register, and so of a [temporary](Selector::temporary).
    pub vector_bytes: u8,
    pub stack_pointer: Register,
    /// In a frame that has one, it points [`Frame::pointer_depth`] below the top. In others it may
    /// be allocated, if it is allocatable.
    pub frame_pointer: Register,
}

/// Visits an instruction's registers. The allocator ignores physical ones, such as the stack pointer.
pub trait Operands {
    fn operand(&mut self, register: &mut Register, role: Role);

    /// The instruction destroys a physical register that is none of its outputs. An input that is
    /// only [`Role::Read`] may lie in it.
    fn clobber(&mut self, register: Register);

    #[inline]
    fn read(&mut self, register: &mut Register) {
        self.operand(register, Role::Read);
    }

    /// An input that the instruction can also read from a spill slot, whose address is then given. The
    /// slot has the size of the value's [`Class`](crate::Class), and nothing above that may be read.
    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address>;

    #[inline]
    fn write(&mut self, register: &mut Register) {
        self.operand(register, Role::Write);
    }

    /// A two-address instruction's result, and the input that it replaces. Both are virtual.
    #[inline]
    fn tied(&mut self, output: &mut Register, input: &mut Register) {
        self.operand(input, Role::Read);
        self.operand(output, Role::Overwrite);
    }

    #[inline]
    fn address(&mut self, address: &mut Address) {
        if let crate::Base::Register(base) = &mut address.base {
            self.read(base);
        }
    }
}
