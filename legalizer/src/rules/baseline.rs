//! The rules that follow every target's own, and bring any instruction to a legal one.
//!
//! Their `legal` lines are what every target has to select. So are the artifacts that
//! [`crate::artifacts::is_view`] lets stand. All that a target states besides makes code better.

use legato_mir::Opcode::*;
use legato_mir::machine::RegisterTypes;
use legato_mir::{Align, Function, Inst, Type};

use super::{Rules, Types};
use crate::actions::{calls, lower};
use crate::types::*;

const INTEGERS: [Type; 5] = [I1, I8, I16, I32, I64];
const BYTES: [Type; 4] = [I8, I16, I32, I64];
const FLOATS: [Type; 2] = [F32, F64];

const HALVES: Types = Types::Where(|[ty, _]| is_half(ty));
const FROM_HALVES: Types = Types::Where(|[_, from]| is_half(from));
const FROM_F80: Types = Types::Where(|[_, from]| from == F80);
/// Vectors that registers can hold only as integers.
const OPAQUE_LANES: Types =
    Types::Where(|[ty, _]| ty.is_vector() && (ty.is_pointer() || is_half(ty)));

fn is_half(ty: Type) -> bool {
    matches!(ty.element(), F16 | BF16)
}

pub(super) fn add(rules: &mut Rules) {
    values(rules);
    arithmetic(rules);
    shifts_and_bits(rules);
    floats(rules);
    conversions(rules);
    vectors(rules);
    atomics(rules);
    memory(rules);
    control(rules);
}

fn values(rules: &mut Rules) {
    let held: Vec<Type> = rules.registers.all().collect();
    let vector_bank: Vec<Type> = held.iter().copied().filter(|&ty| is_in_vector_bank(ty)).collect();
    rules.of(&[Phi, Freeze]).legal_for(held);
    rules
        .of(&[Select])
        .legal_for(Types::product([I32, I64, P0], [I1]))
        .bitcast_for([F16, BF16, F32, F64])
        .lower_for(vector_bank.clone());
    rules
        .of(&[Phi, Freeze, Select])
        .clamp_scalar(0)
        .widen_lanes(0)
        .bitcast_for(OPAQUE_LANES)
        // They come this far only where no register holds them.
        .bitcast_for([F80, F128])
        .fit_vectors();
    rules.of(&[Sext, Zext]).legal_for(Types::product(INTEGERS, INTEGERS)).fit_vectors().lower();
    rules.of(&[Reinterpret]).legal_for(Types::product(vector_bank.clone(), vector_bank)).lower();
    rules.of(&[PtrToInt]).legal_for([[I64, P0]]).lower();
    rules.of(&[IntToPtr]).legal_for([[P0, I64]]).lower();
    rules.of(&[PtrAdd]).legal_for([P0]).lower();
    rules.of(&[PtrMask]).lower();
}

fn arithmetic(rules: &mut Rules) {
    rules
        .of(&[Add, Sub, Mul, And, Or, Xor])
        .legal_for(WORDS)
        .clamp_scalar(0)
        .widen_lanes(0)
        .fit_vectors()
        .scalarize();
    // Padding lanes could trap, so a vector division is always scalarized.
    rules.of(&[Sdiv, Udiv]).legal_for(WORDS);
    rules.of(&[Srem, Urem]).lower_for(WORDS);
    rules.of(&[Sdiv, Udiv, Srem, Urem]).libcall_for([I128]).clamp_scalar(0).scalarize();
    rules.of(&[Smulh, Umulh]).legal_for([I64]).fit_vectors().lower();
    rules
        .of(&[Smin, Smax, Umin, Umax, Abs, UsubSat])
        .widen_scalar(0)
        .widen_lanes(0)
        .fit_vectors()
        .lower();
    rules.of(&[UaddSat, SaddSat, SsubSat]).fit_vectors().lower();
    rules.of(&[Uaddo, Usubo, Saddo, Ssubo, Uadde, Usube, Sadde, Ssube]).narrow_scalar(0).lower();
    rules.of(&[Umulo, Smulo, Scmp, Ucmp]).lower();
    rules
        .of(&[Icmp])
        .legal_for(Types::product([I1], [I32, I64, P0]))
        .clamp_scalar(1)
        .bitcast_for(Types::Where(|[_, ty]| ty.is_pointer()))
        .widen_lanes(1);
    rules
        .of(&[Fcmp])
        .legal_for(Types::product([I1], FLOATS))
        .widen_for(FROM_HALVES, 1, F32)
        .widen_for(FROM_F80, 1, F128);
    rules
        .of(&[Icmp, Fcmp])
        .scalarize_for(Types::Where(|[_, ty]| {
            ty.is_vector() && !RegisterTypes::LANES.contains(&ty.element())
        }))
        .match_lanes(0)
        .fit_vectors()
        .scalarize();
    rules.of(&[Fcmp]).libcall();
}

fn shifts_and_bits(rules: &mut Rules) {
    let int_vectors: Vec<Type> = rules.registers.vectors().filter(|ty| ty.is_int()).collect();
    rules
        .of(&[SextInreg])
        .legal_for(WORDS)
        .clamp_scalar(0)
        .widen_lanes(0)
        .custom_when(int_vectors, lower::extends_a_mask, lower::keep_operand)
        .fit_vectors()
        .lower();
    rules
        .of(&[Shl, Lshr, Ashr])
        .legal_for(Types::product(WORDS, BYTES))
        .clamp_scalar(0)
        .widen_for(WORDS, 1, I32)
        .widen_lanes(0)
        .match_lanes(1)
        .fit_vectors()
        .scalarize();
    rules.of(&[SshlSat, UshlSat, Rotl, Rotr, Fshl, Fshr]).fit_vectors().lower();
    rules.of(&[Bswap]).lower_for(Types::Where(|[ty, _]| ty.element() == I8));
    rules
        .of(&[Ctlz, Cttz, CtlzZeroUndef, CttzZeroUndef, Ctpop, Bswap, Bitreverse])
        .clamp_scalar(0)
        .widen_lanes(0)
        .fit_vectors()
        .lower();
}

fn floats(rules: &mut Rules) {
    // An f32 has more than twice the digits of a half, so rounding twice does no harm.
    rules.of(&[Fadd, Fsub, Fmul, Fdiv, Fsqrt]).legal_for(FLOATS).widen_for(HALVES, 0, F32);
    rules.of(&[Fma]).lower_for(HALVES);
    rules
        .of(&[Fadd, Fsub, Fmul, Fdiv, Fsqrt, Fma])
        .lower_for([F80])
        .fit_vectors()
        .scalarize()
        .libcall();
    // Their results are exact in any wider format.
    rules
        .of(&[Frem, Ffloor, Fceil, Ftrunc, Fround, FroundEven, Frint, Fnearbyint])
        .widen_for(HALVES, 0, F32)
        .widen_for([F80], 0, F128)
        .fit_vectors()
        .scalarize()
        .libcall();
    rules
        .of(&[Fminnum, Fmaxnum, Fminimum, Fmaximum])
        .widen_for(HALVES, 0, F32)
        .fit_vectors()
        .lower();
    rules.of(&[Fneg, Fabs, Fcopysign]).fit_vectors().lower();
    rules.of(&[IsFpclass]).lower();
}

fn conversions(rules: &mut Rules) {
    rules.of(&[Fpext]).legal_for([[F64, F32]]).libcall_for(Types::product([F128], FLOATS));
    rules.of(&[Fptrunc]).legal_for([[F32, F64]]).libcall_for(Types::product(FLOATS, [F128]));
    rules
        .of(&[Fpext, Fptrunc])
        .fit_vectors()
        .lower_for(HALVES)
        .lower_for(FROM_HALVES)
        .scalarize()
        .lower();

    rules.of(&[Fptosi]).legal_for(Types::product(WORDS, FLOATS));
    rules.of(&[Fptoui]).lower_for(Types::product([I64], [F32, F64, F80])).widen_for(
        Types::product([I32], [F32, F64, F80]),
        0,
        I64,
    );
    rules
        .of(&[Fptosi, Fptoui])
        .widen_for(FROM_HALVES, 1, F32)
        .widen_for(Types::Where(|[to, from]| has_shorter_lanes(to, from, F32)), 0, I32)
        .widen_for(Types::Where(|[to, from]| has_shorter_lanes(to, from, F64)), 0, I64)
        .fit_vectors()
        .scalarize()
        .widen_scalar(0)
        .widen_for(FROM_F80, 1, F128)
        .libcall_for([I32, I64, I128])
        .lower();
    rules.of(&[FptosiSat, FptouiSat]).widen_for(FROM_HALVES, 1, F32).fit_vectors().lower();

    rules.of(&[Sitofp]).legal_for(Types::product(FLOATS, WORDS));
    rules.of(&[Uitofp]).lower_for(Types::product(FLOATS, [I64])).widen_for(
        Types::product([F32, F64, F80], [I32]),
        1,
        I64,
    );
    rules
        .of(&[Sitofp, Uitofp])
        // An integer that f32 has to round is infinite in f16.
        .widen_for(Types::Where(|[to, _]| to.element() == F16), 0, F32)
        .widen_for(Types::Where(|[to, from]| has_shorter_lanes(from, to, F32)), 1, I32)
        .widen_for(Types::Where(|[to, from]| has_shorter_lanes(from, to, F64)), 1, I64)
        .fit_vectors()
        .scalarize()
        .lower_for([BF16])
        .widen_scalar(1)
        .libcall_for(Types::product([F32, F64, F128], [I32, I64, I128]))
        .lower();
}

fn has_shorter_lanes(ints: Type, floats: Type, float: Type) -> bool {
    floats.is_vector() && floats.element() == float && ints.element_bits() < float.bits()
}

fn vectors(rules: &mut Rules) {
    let full_vectors: Vec<Type> = rules.registers.full_vectors().collect();
    rules
        .of(&[ExtractLane, InsertLane])
        .legal_when(Types::product(full_vectors.clone(), BYTES), has_constant_lane)
        .lower();
    rules.of(&[SignBits, SpreadBits]).lower();
    rules.of(&[ShuffleVector]).legal_for(Types::same(full_vectors)).lower();
    rules.of(&[ReduceAdd, ReduceMul, ReduceAnd, ReduceOr, ReduceXor]).widen_lanes(0).lower();
    rules.of(&[ReduceSmin, ReduceSmax, ReduceUmin, ReduceUmax]).widen_lanes(0).lower();
    rules
        .of(&[ReduceFmin, ReduceFmax, ReduceFminimum, ReduceFmaximum, ReduceSeqFadd, ReduceSeqFmul])
        .lower();
}

fn has_constant_lane(func: &Function, inst: Inst) -> bool {
    let uses = func.uses(inst);
    func.unsigned_constant(uses[uses.len() - 1])
        .is_some_and(|lane| lane < func.ty(uses[0]).lanes().into())
}

fn atomics(rules: &mut Rules) {
    rules
        .of(&[CompareExchange])
        .legal_for(BYTES)
        .custom_for([I128], lower::double_word)
        .custom_for([I64.vector(2)], lower::exchange_word_pair);
    rules.of(&[Load, Store]).custom_when([[I128, I128]], lower::is_atomic, lower::double_word);
    rules.of(&[AtomicExchange, AtomicAdd, AtomicSub, AtomicAnd, AtomicOr, AtomicXor]).lower();
    rules.of(&[AtomicNand, AtomicSmax, AtomicSmin, AtomicUmax, AtomicUmin]).lower();
    rules.of(&[AtomicFadd, AtomicFsub, AtomicFmaxnum, AtomicFminnum]).lower();
    rules.of(&[AtomicFmaximum, AtomicFminimum]).lower();
}

fn memory(rules: &mut Rules) {
    let registers = rules.registers;
    let floats = [F32, F64, F128].into_iter().filter(|&ty| registers.holds(ty));
    rules
        .of(&[Load, Store])
        .legal_for(Types::product(BYTES, BYTES))
        .legal_for([[P0, P0]])
        .legal_when(Types::same(floats), is_not_atomic)
        .legal_for(Types::same(registers.vectors()))
        .lower();
    rules
        .of(&[SextLoad, ZextLoad])
        .legal_when(Types::product(WORDS, BYTES), is_plain_extension)
        .lower();
    rules.of(&[MaskedLoad, MaskedStore, Gather, Scatter]).lower();
    rules
        .of(&[Memcpy, Memmove, Memset])
        .custom_when(Types::ANY, lower::is_short_copy, lower::inline_copy)
        .libcall();
    rules
        .of(&[MemcpyInline, MemsetInline])
        .custom_when(Types::ANY, lower::is_short_copy, lower::inline_copy)
        .custom_for(Types::ANY, lower::copy_in_a_loop);
    rules
        .of(&[DynStackAlloc])
        .legal_when(Types::ANY, |func, inst| func[inst].imm.align() <= Align::STACK)
        .lower();
    rules
        .of(&[FrameIndex, GlobalValue, BlockAddr, Fence, StackSave, StackRestore, VaStart])
        .legal_for(Types::ANY);
    rules.of(&[ThreadLocal, FrameAddress, Prefetch]).legal_for(Types::ANY);
    rules.of(&[ReadPinned, WritePinned, StackLimit]).legal_for(Types::ANY);
    rules.of(&[StripSignature]).custom_for(Types::ANY, lower::keep_operand);
    rules.of(&[LifetimeStart, LifetimeEnd]).custom_for(Types::ANY, |_, _| {});
    rules.of(&[VaArg]).custom_for(Types::ANY, calls::next_argument);
    rules.of(&[VaCopy]).custom_for(Types::ANY, calls::copy_list);
}

fn is_not_atomic(func: &Function, inst: Inst) -> bool {
    func[inst].imm.mem().atomic.is_none()
}

fn is_plain_extension(func: &Function, inst: Inst) -> bool {
    let [ty, memory] = func.types(inst);
    ty != memory && is_not_atomic(func, inst)
}

fn control(rules: &mut Rules) {
    rules.of(&[InlineAsm, TargetOp, TargetEffect, LandingPad]).legal_for(Types::ANY);
    rules.of(&[Call, Invoke]).legal_in_registers().custom_for(Types::ANY, calls::split_call);
    rules.of(&[Trap, CodedTrap, DebugTrap]).legal_for(Types::ANY);
    rules.of(&[Ret, Br, BrCond, BrJumpTable, BrIndirect, Unreachable]).legal_for(Types::ANY);
    rules.of(&[Switch]).lower();
}
