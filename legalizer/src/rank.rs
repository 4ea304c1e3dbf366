//! An order on instructions that legalization never climbs. See the crate's "Why it ends".

use legato_mir::{Function, Imm, Inst, Opcode, Type};

/// How far an instruction is from what every machine has. Each rank is expressed by those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// Sums, products, logic, shifts, comparisons, extensions, lanes and plain accesses: what changing a
    /// type, and so any step, may make.
    Basic,
    /// Calls, and the operations on bytes that calls both need and implement.
    Call,
    /// Quotients, extremes and the signs of floats.
    Arithmetic,
    /// Integer operations that are a formula: counts, rotations, overflow and saturation.
    Formula,
    /// Operations on the float formats that hardware or a library computes in.
    Float,
    /// Conversions between float formats.
    Conversion,
    /// Operations on the other formats, which are done in a wider one.
    EmulatedFloat,
    /// Reductions, atomics, switches, and whatever else no other rank is expressed by.
    Composite,
}

impl Rank {
    pub fn of(func: &Function, inst: Inst) -> Rank {
        use Opcode::*;
        let types = func.types(inst);
        let is_emulated = |ty: &Type| matches!(ty.element(), Type::F16 | Type::BF16 | Type::F80);
        let is_atomic = matches!(func[inst].imm, Imm::Mem(mem) if mem.atomic.is_some());
        match func[inst].opcode {
            _ if is_atomic => Rank::Composite,
            Load | Store if types[0].is_float() && types[0] != types[1] => Rank::Conversion,
            // Narrowing a shift leaves these on words.
            Fshl | Fshr | Rotl | Rotr if types[0] == Type::I64 => Rank::Basic,
            Phi | Freeze | Select | Sext | Zext | SextInreg | Reinterpret => Rank::Basic,
            PtrToInt | IntToPtr | PtrAdd | PtrMask => Rank::Basic,
            Add | Sub | Mul | And | Or | Xor | Shl | Lshr | Ashr | Icmp => Rank::Basic,
            Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube => Rank::Basic,
            ExtractLane | InsertLane | ShuffleVector => Rank::Basic,
            Load | SextLoad | ZextLoad | Store => Rank::Basic,

            Call | Invoke | VaArg | VaCopy => Rank::Call,
            Memcpy | Memmove | Memset | MemcpyInline | MemsetInline => Rank::Call,

            Sdiv | Udiv | Srem | Urem | Smin | Smax | Umin | Umax | Abs => Rank::Arithmetic,
            Fneg | Fabs | Fcopysign | IsFpclass => Rank::Arithmetic,

            Smulh | Umulh | Umulo | Smulo | Scmp | Ucmp => Rank::Formula,
            UaddSat | UsubSat | SaddSat | SsubSat | SshlSat | UshlSat => Rank::Formula,
            Fshl | Fshr | Rotl | Rotr | Bswap | Bitreverse => Rank::Formula,
            Ctlz | Cttz | CtlzZeroUndef | CttzZeroUndef | Ctpop => Rank::Formula,

            Fpext | Fptrunc => Rank::Conversion,
            Fadd | Fsub | Fmul | Fdiv | Frem | Fma | Fsqrt | Fcmp | Ffloor | Fceil | Ftrunc
            | Fround | FroundEven | Frint | Fnearbyint | Fminnum | Fmaxnum | Fminimum
            | Fmaximum | Fptosi | Fptoui | FptosiSat | FptouiSat | Sitofp | Uitofp => {
                if types.iter().any(is_emulated) { Rank::EmulatedFloat } else { Rank::Float }
            }
            _ => Rank::Composite,
        }
    }
}
