//! Applies a function's attributes to its frame and its registers, once it is selected.
//!
//! An attribute that cannot be honoured is an error, and is never dropped.

use legato_abi::{Convention, Platform};
use legato_mir::{Align, Attribute, Diagnostic, FrameStyle, Function, Opcode, Position, Topic};

use crate::machine::MachineFunction;
use crate::{Bank, Frame, Register, RegisterSet, Settings, Target, protector};

/// Rounding the stack pointer down to more could skip the guard below a stack.
const MAX_STACK_ALIGN: u64 = 4096;

/// Records in the frame of `machine` what the attributes of `func` ask for: saved registers, a stack
/// protector, a frame pointer and realignment.
pub(crate) fn apply<T: Target>(
    func: &Function,
    platform: &Platform,
    settings: Settings,
    machine: &mut MachineFunction<T>,
) -> Result<(), Diagnostic> {
    let attributes = func.attributes;
    let convention = platform.convention(func.signature.conv);
    if attributes.has(Attribute::NoImplicitFloat) {
        refuse_wide_atomics(func)?;
    }
    if attributes.has(Attribute::NoVectorRegisters) {
        let reason = "the function's target features leave only general registers";
        refuse_vector_registers(func, machine, reason)?;
    }
    if func.frame == Some(FrameStyle::Naked) {
        machine.frame.attributes.remove(Attribute::SignReturn);
        machine.frame.attributes.remove(Attribute::SignAlways);
        return Ok(());
    }
    if let Some(register) = (machine.frame.reserved - T::REGISTERS.reservable).first() {
        let number = register.number();
        return Err(refusal(format!("register {number} cannot be reserved on this target")));
    }
    if attributes.has(Attribute::SaveAll) {
        save_all(func, convention, machine)?;
    }
    machine.frame.exposed = protector::exposed_slots(func);
    machine.frame.has_calls |= machine.frame.has_protector();
    machine.frame.has_pointer |= wants_frame_pointer(func, settings, &machine.frame);
    machine.frame.has_pointer |= machine.frame.has_calls && platform.system.needs_frame_records();
    if let Some(align) = attributes.realign {
        if !machine.roots.is_empty() {
            return Err(refusal("a function with stack maps cannot realign its stack"));
        }
        realign(platform, convention, machine, align)?;
    }
    if machine.frame.align.is_some_and(|align| align.bytes() > MAX_STACK_ALIGN) {
        let message = format!("the stack cannot be aligned to over {MAX_STACK_ALIGN} bytes");
        return Err(refusal(message));
    }
    Ok(())
}

/// The registers that `func` asks to be left alone.
#[inline]
pub(crate) fn reserved_registers(func: &Function, platform: &Platform) -> RegisterSet {
    let mut reserved = RegisterSet::EMPTY;
    if func.attributes.has(Attribute::PinRegister) {
        reserved = reserved.with(platform.pinned);
    }
    for number in func.attributes.reserved_numbers() {
        reserved = reserved.with(Register::physical(Bank::Integer, number));
    }
    reserved
}

/// Whether to keep a frame pointer even if nothing in the frame needs one.
fn wants_frame_pointer(func: &Function, settings: Settings, frame: &Frame) -> bool {
    match func.frame {
        Some(FrameStyle::Linked) => true,
        Some(FrameStyle::NonLeaf) if frame.has_calls => true,
        _ if settings.optimize => false,
        // Without a frame record, a leaf's return address stays where it needs no signature.
        _ => frame.has_calls || !func.attributes.has(Attribute::SignReturn),
    }
}

/// Has the prologue align the stack pointer, and chooses the register that slots are found from.
fn realign<T: Target>(
    platform: &Platform,
    convention: &Convention,
    machine: &mut MachineFunction<T>,
    align: Align,
) -> Result<(), Diagnostic> {
    machine.frame.align_to(align.max(Align::STACK));
    let base = if machine.frame.has_allocations {
        base_pointer(platform.c.preserved.without(convention.scratch), machine)?
    } else {
        T::REGISTERS.stack_pointer
    };
    machine.frame.base = Some(base);
    Ok(())
}

/// Has the prologue save every volatile integer register that holds no result.
fn save_all<T: Target>(
    func: &Function,
    convention: &Convention,
    machine: &mut MachineFunction<T>,
) -> Result<(), Diagnostic> {
    let reason = "`no_caller_saved_registers` saves only general registers";
    refuse_vector_registers(func, machine, reason)?;
    if machine.frame.has_calls && !func.attributes.has(Attribute::NoVectorRegisters) {
        return Err(refusal(format!("a callee may change vector registers, and {reason}")));
    }
    if func.calls.iter().any(|call| call.is_jump) {
        return Err(refusal("a function with `no_caller_saved_registers` cannot end in a jump"));
    }
    if machine.frame.limit.is_some() {
        return Err(refusal(
            "a function with `no_caller_saved_registers` cannot have a stack limit",
        ));
    }
    let results = convention.assign_results(func.signature.results.iter().map(|result| result.ty));
    let volatile = machine.frame.volatile::<T>().in_bank(Bank::Integer);
    machine.frame.always_saved = volatile - machine.frame.reserved - results.register_set();
    Ok(())
}

/// Warns if the frame is larger than the function's limit.
pub(crate) fn check_frame_size(func: &mut Function, frame: &Frame) {
    let size = frame.size;
    if let Some(limit) = func.attributes.frame_limit.filter(|&limit| size > limit) {
        let message = format!("the frame takes {size} bytes, over the limit of {limit}");
        func.warnings.push(Diagnostic::new(Position::NONE, message).about(Topic::FrameSize));
    }
}

/// The registers that the allocator may hand out.
pub(crate) fn allocatable_registers<T: Target>(func: &Function, frame: &Frame) -> RegisterSet {
    let mut allocatable = T::REGISTERS.allocatable - frame.reserved;
    if frame.has_pointer || func.frame == Some(FrameStyle::NonLeaf) {
        allocatable = allocatable.without(T::REGISTERS.frame_pointer);
    }
    if let Some(base) = frame.base {
        allocatable = allocatable.without(base);
    }
    allocatable
}

/// An error about the function as a whole.
fn refusal(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Position::NONE, message).unsupported()
}

/// Fails at the first instruction that has an operand in the vector bank. `reason` ends the message.
fn refuse_vector_registers<T: Target>(
    func: &Function,
    machine: &MachineFunction<T>,
    reason: &str,
) -> Result<(), Diagnostic> {
    for (&op, allocated) in machine.code.iter().zip(machine.graph.ops()) {
        let operands = machine.graph.operands_of(allocated);
        if operands.iter().any(|operand| operand.value.bank() == Bank::Vector) {
            let message = format!("this needs a floating-point or vector register, and {reason}");
            return Err(func.diagnostic(machine.ops[op].location, message).unsupported());
        }
    }
    Ok(())
}

/// Fails at the first atomic access of 128 bits, whose halves pass through a vector register. A
/// library call in its place might take a lock, which the other functions' accesses would not.
fn refuse_wide_atomics(func: &Function) -> Result<(), Diagnostic> {
    for inst in func.layout().flat_map(|block| func.insts(block)) {
        if func[inst].opcode == Opcode::CompareExchange && func[inst].imm.mem().ty.is_vector() {
            let message = "an atomic access of 128 bits needs a vector register, and the \
                function's attributes forbid that";
            return Err(func.diagnostic(func[inst].location, message).unsupported());
        }
    }
    Ok(())
}

/// One of `candidates` that no instruction of the function names, and that no call destroys.
fn base_pointer<T: Target>(
    candidates: RegisterSet,
    machine: &MachineFunction<T>,
) -> Result<Register, Diagnostic> {
    let mut free = candidates.in_bank(Bank::Integer).without(T::REGISTERS.frame_pointer)
        - machine.frame.reserved;
    for op in machine.graph.ops() {
        free = free - machine.graph.clobbers_of(op).destroyed;
    }
    for fixed in machine.graph.operands().iter().filter_map(|operand| operand.fixed_register()) {
        free = free.without(fixed);
    }
    free.first().ok_or_else(|| {
        let message = "assembly or a calling convention leaves no register to find the slots of \
            a realigned stack by";
        refusal(message)
    })
}
