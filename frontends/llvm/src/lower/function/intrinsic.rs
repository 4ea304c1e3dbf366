//! Calls of `@llvm.*`. A table says what each stands for, and the arguments give the types.

use legato_mir::library::MathFunction;
use legato_mir::{
    self as mir, Abi, Align, Call, Extension, FloatPredicate, Imm, Libcall, List, Mem, Opcode,
    Position, Reg, Regs, Type, libcall,
};
use smallvec::SmallVec;

use super::constrained::Constrained;
use super::expansions::Expansion;
use super::shuffles::Shuffle;
use super::{Argument, CallSite, Lowering, Value};
use crate::{Result, error, unsupported};

#[derive(Clone, Copy)]
pub struct Intrinsic<'a> {
    /// What follows `llvm.`
    name: &'a str,
    meaning: Meaning,
}

#[derive(Clone, Copy)]
enum Meaning {
    /// Only the target knows. It has the bits of an `elementtype` among the arguments.
    Target(Option<u32>),
    /// The arguments are the opcode's uses, and the results its definitions.
    Plain(Opcode),
    /// A last `i1` chooses the second opcode.
    Flagged(Opcode, Opcode),
    /// Destination, source or byte, length, and a flag for volatility, which takes the second opcode.
    Bytes(Opcode, Opcode),
    /// The same arguments. A volatile one is always a call.
    Memmove,
    /// Through a name in metadata.
    Register,
    /// The opcode, but a NaN loses to a number.
    PreferNumber(Opcode),
    Math(MathFunction),
    Constrained(Constrained),
    Expansion(Expansion),
    Shuffle(Shuffle),
    Lifetime(Opcode),
    MultiplyAdd,
    FloatClass,
    LoadRelative,
    ObjectSize,
    Prefetch,
    Trap(Opcode),
    /// Gives true.
    Allowed,
    /// Gives its first argument.
    Identity,
    /// The same, which is likely to equal the second.
    Expect,
    /// Does nothing, and gives zero if anything.
    Nothing,
}

impl Meaning {
    fn of(name: &str) -> Option<Meaning> {
        use Meaning::{Bytes, Flagged, Plain, PreferNumber};
        use Opcode::*;
        Some(match name {
            "lifetime.start" => Self::Lifetime(LifetimeStart),
            "lifetime.end" => Self::Lifetime(LifetimeEnd),
            "invariant.start" | "invariant.end" => Self::Nothing,
            "dbg.declare" | "dbg.value" | "dbg.label" | "dbg.assign" | "dbg.addr" => Self::Nothing,
            "assume" | "experimental.noalias.scope.decl" | "is.constant" => Self::Nothing,
            "va_end" | "donothing" | "sideeffect" | "fake.use" => Self::Nothing,
            "var.annotation" | "pseudoprobe" => Self::Nothing,
            "expect" => Self::Expect,
            "expect.with.probability" | "annotation" | "ptr.annotation" => Self::Identity,
            "launder.invariant.group" | "strip.invariant.group" => Self::Identity,
            "ssa.copy" | "arithmetic.fence" | "threadlocal.address" => Self::Identity,
            "prefetch" => Self::Prefetch,
            "objectsize" => Self::ObjectSize,
            "trap" | "ubsantrap" => Self::Trap(Trap),
            "debugtrap" => Self::Trap(DebugTrap),
            "allow.runtime.check" | "allow.ubsan.check" => Self::Allowed,
            "read_register" | "read_volatile_register" | "write_register" => Self::Register,

            "memcpy" => Bytes(Memcpy, MemcpyInline),
            "memcpy.inline" => Bytes(MemcpyInline, MemcpyInline),
            "memmove" => Self::Memmove,
            "memset" => Bytes(Memset, MemsetInline),
            "memset.inline" => Bytes(MemsetInline, MemsetInline),
            "load.relative" => Self::LoadRelative,
            "ptrmask" => Plain(PtrMask),
            "stacksave" => Plain(StackSave),
            "stackrestore" => Plain(StackRestore),
            "va_start" => Plain(VaStart),
            "va_copy" => Plain(VaCopy),

            "abs" => Flagged(Abs, Abs),
            "ctlz" => Flagged(Ctlz, CtlzZeroUndef),
            "cttz" => Flagged(Cttz, CttzZeroUndef),
            "ctpop" => Plain(Ctpop),
            "bswap" => Plain(Bswap),
            "bitreverse" => Plain(Bitreverse),
            "fshl" => Plain(Fshl),
            "fshr" => Plain(Fshr),
            "smin" => Plain(Smin),
            "smax" => Plain(Smax),
            "umin" => Plain(Umin),
            "umax" => Plain(Umax),
            "scmp" => Plain(Scmp),
            "ucmp" => Plain(Ucmp),
            "sadd.with.overflow" => Plain(Saddo),
            "uadd.with.overflow" => Plain(Uaddo),
            "ssub.with.overflow" => Plain(Ssubo),
            "usub.with.overflow" => Plain(Usubo),
            "smul.with.overflow" => Plain(Smulo),
            "umul.with.overflow" => Plain(Umulo),
            "sadd.sat" => Plain(SaddSat),
            "uadd.sat" => Plain(UaddSat),
            "ssub.sat" => Plain(SsubSat),
            "usub.sat" => Plain(UsubSat),
            "sshl.sat" => Plain(SshlSat),
            "ushl.sat" => Plain(UshlSat),

            "fmuladd" => Self::MultiplyAdd,
            "fma" => Plain(Fma),
            "sqrt" => Plain(Fsqrt),
            "fabs" => Plain(Fabs),
            "copysign" => Plain(Fcopysign),
            "floor" => Plain(Ffloor),
            "ceil" => Plain(Fceil),
            "trunc" => Plain(Ftrunc),
            "round" => Plain(Fround),
            "roundeven" => Plain(FroundEven),
            "rint" => Plain(Frint),
            "nearbyint" => Plain(Fnearbyint),
            "minnum" => Plain(Fminnum),
            "maxnum" => Plain(Fmaxnum),
            "minimum" => Plain(Fminimum),
            "maximum" => Plain(Fmaximum),
            "minimumnum" => PreferNumber(Fminimum),
            "maximumnum" => PreferNumber(Fmaximum),
            "is.fpclass" => Self::FloatClass,
            "fptosi.sat" => Plain(FptosiSat),
            "fptoui.sat" => Plain(FptouiSat),

            "vector.reduce.add" => Plain(ReduceAdd),
            "vector.reduce.mul" => Plain(ReduceMul),
            "vector.reduce.and" => Plain(ReduceAnd),
            "vector.reduce.or" => Plain(ReduceOr),
            "vector.reduce.xor" => Plain(ReduceXor),
            "vector.reduce.smin" => Plain(ReduceSmin),
            "vector.reduce.smax" => Plain(ReduceSmax),
            "vector.reduce.umin" => Plain(ReduceUmin),
            "vector.reduce.umax" => Plain(ReduceUmax),
            "vector.reduce.fmin" => Plain(ReduceFmin),
            "vector.reduce.fmax" => Plain(ReduceFmax),
            "vector.reduce.fminimum" => Plain(ReduceFminimum),
            "vector.reduce.fmaximum" => Plain(ReduceFmaximum),
            "vector.reduce.fadd" => Plain(ReduceSeqFadd),
            "vector.reduce.fmul" => Plain(ReduceSeqFmul),
            _ if let Some(expansion) = Expansion::from_name(name) => Self::Expansion(expansion),
            _ if let Some(asked) = Constrained::from_name(name) => Self::Constrained(asked),
            _ if let Some(shuffle) = Shuffle::from_name(name) => Self::Shuffle(shuffle),
            _ => Self::Math(MathFunction::without_opcode(name)?),
        })
    }
}

impl Intrinsic<'_> {
    /// How many arguments matter. The others may be metadata, and a reader passes over them.
    pub fn used_arguments(self) -> usize {
        match self.meaning {
            Meaning::Nothing | Meaning::Allowed => 0,
            Meaning::Identity => 1,
            _ => usize::MAX,
        }
    }

    /// What takes in the strings of metadata that follow the other arguments, if it has any.
    pub fn settings(&mut self) -> Option<&mut Constrained> {
        match &mut self.meaning {
            Meaning::Constrained(asked) => Some(asked),
            _ => None,
        }
    }

    /// Whether the first argument is metadata with the name of a register.
    pub fn names_register(self) -> bool {
        matches!(self.meaning, Meaning::Register)
    }

    /// Whether the attribute `elementtype` of an argument may tell how much it accesses.
    pub fn heeds_element_type(self) -> bool {
        matches!(self.meaning, Meaning::Target(_))
    }

    /// Notes the size of that type.
    pub fn set_element_bits(&mut self, bits: u32) {
        self.meaning = Meaning::Target(Some(bits));
    }

    /// Whether operand bundles change nothing. They tell `llvm.assume` what to assume.
    pub fn ignores_bundles(self) -> bool {
        matches!(self.meaning, Meaning::Nothing)
    }
}

/// `name` without the types that end it, such as `.p0.i64` or `.v4f32`.
pub(super) fn without_types(mut name: &str) -> &str {
    while let Some((stem, last)) = name.rsplit_once('.')
        && let [b'i' | b'p' | b'f' | b'v', b'0'..=b'9', ..] | b"bf16" = last.as_bytes()
    {
        name = stem;
    }
    name
}

impl Lowering<'_> {
    /// The intrinsic whose name is `llvm.` and this.
    pub fn intrinsic_named<'n>(&self, name: &'n str, at: Position) -> Result<Intrinsic<'n>> {
        let meaning = match Meaning::of(without_types(name)) {
            Some(Meaning::Expect) if !self.module.reads_hints => Meaning::Identity,
            Some(meaning) => meaning,
            None if self.is_for_target(name) => Meaning::Target(None),
            None => return Err(unsupported(at, format_args!("the intrinsic `@llvm.{name}`"))),
        };
        Ok(Intrinsic { name, meaning })
    }

    pub(super) fn call_intrinsic(
        &mut self,
        Intrinsic { name, meaning }: Intrinsic,
        site: &CallSite,
        arguments: &[Argument],
    ) -> Result<Value> {
        if let Meaning::Target(element_bits) = meaning {
            return self.target_intrinsic(name, element_bits, site, arguments);
        }
        let misuse =
            || error(site.at, format!("the arguments or the result do not suit `@llvm.{name}`"));
        let mut args = Regs::new();
        for argument in arguments {
            let Value::Reg(reg) = argument.value else { return Err(misuse()) };
            args.push(reg);
        }
        if let Meaning::Trap(_) = meaning
            && let Some(function) = &site.attributes.trap_function
        {
            self.call_trap_function(function, &args, site.at)?;
            return Ok(Value::Void);
        }
        let leaves = self.types().leaves(site.result, site.at)?;
        let types: SmallVec<[Type; 2]> = leaves.iter().map(|leaf| leaf.ty).collect();
        let regs = match (meaning, &types[..]) {
            (Meaning::Constrained(asked), &[ty]) => {
                self.constrained(asked, &args, ty, site.at)?.map(|reg| Regs::from_slice(&[reg]))
            }
            _ => self.expand(meaning, &args, &types),
        };
        let regs = regs.ok_or_else(misuse)?;
        if !regs.iter().map(|&reg| self.mir.ty(reg)).eq(types) {
            return Err(misuse());
        }
        Ok(self.pack(site.result, &regs))
    }

    fn call_trap_function(&mut self, name: &str, code: &[Reg], at: Position) -> Result<()> {
        let callee = match self.module.symbol_named(name) {
            Some(symbol) => mir::Callee::Symbol(symbol),
            None => mir::Callee::Library(Libcall::from(name).map_err(|_| {
                unsupported(at, "a `trap-func-name` that is this long and not declared")
            })?),
        };
        let extended = Abi { extension: Extension::Zero, ..Abi::default() };
        let args = self.mir.func.add_abis(code.iter().map(|_| extended));
        self.mir.call(Call::new(callee, args, List::EMPTY), &[], code);
        Ok(())
    }

    /// The results; `None` if the intrinsic takes other arguments or gives other results.
    fn expand(&mut self, meaning: Meaning, args: &[Reg], results: &[Type]) -> Option<Regs> {
        let result = match (meaning, args, results) {
            (Meaning::Plain(opcode), ..) => return self.plain(opcode, args, results),
            (Meaning::Math(function), ..) => return self.math(function, args, results),
            (Meaning::Expansion(expansion), ..) => {
                return self.expansion(expansion, args, results);
            }
            (Meaning::Shuffle(shuffle), ..) => return self.rearrange(shuffle, args, results),
            (Meaning::Trap(opcode), ..) => return self.plain(opcode, &[], results),
            (Meaning::Allowed, ..) => self.mir.constant(Type::I1, 1),
            (Meaning::Lifetime(opcode), &[.., address], _) => {
                self.mark_lifetime(opcode, address);
                return Some(Regs::new());
            }
            (Meaning::Prefetch, &[address, _, locality, is_data], _) => {
                let locality = Imm::Int(self.mir.func.constant(locality)?);
                if self.mir.func.constant(is_data)? != 0 {
                    self.mir.inst(Opcode::Prefetch, &[], &[address], locality);
                }
                return Some(Regs::new());
            }
            (Meaning::Nothing, ..) => {
                return Some(results.iter().map(|&ty| self.mir.constant(ty, 0)).collect());
            }
            (Meaning::Flagged(unset, set), &[value, flag], _) => {
                let opcode = if self.mir.func.constant(flag)? == 0 { unset } else { set };
                self.mir.op(opcode, &[value])
            }
            (Meaning::Bytes(plain, if_volatile), &[to, from, length, volatile], []) => {
                let opcode =
                    if self.mir.func.constant(volatile)? == 0 { plain } else { if_volatile };
                let length = self.with_width(length, 64, Extension::Zero);
                return self.plain(opcode, &[to, from, length], results);
            }
            (Meaning::Memmove, &[to, from, length, volatile], []) => {
                let is_volatile = self.mir.func.constant(volatile)? != 0;
                let uses = [to, from, self.with_width(length, 64, Extension::Zero)];
                if !is_volatile {
                    return self.plain(Opcode::Memmove, &uses, results);
                }
                self.mir.libcall(libcall("memmove"), &[], &uses);
                return Some(Regs::new());
            }
            (Meaning::PreferNumber(opcode), &[left, right], _) => {
                let uses = [[left, right], [right, left]].map(|[value, other]| {
                    let is_nan = self.mir.fcmp(FloatPredicate::Uno, value, value);
                    self.mir.select(is_nan, other, value)
                });
                self.mir.op(opcode, &uses)
            }
            (Meaning::MultiplyAdd, &[left, _, _], _) => {
                let operation = Imm::TargetOp(self.mir.func.add_target_op(mir::MULTIPLY_ADD));
                self.mir.value(Opcode::TargetOp, self.mir.ty(left), args, operation)
            }
            (Meaning::FloatClass, &[value, classes], &[ty]) => {
                let classes = Imm::Int(self.mir.func.constant(classes)?);
                self.mir.value(Opcode::IsFpclass, ty, &[value], classes)
            }
            (Meaning::LoadRelative, &[table, offset], _) => {
                let offset = self.with_width(offset, 64, Extension::Sign);
                let entry = self.mir.ptr_add(table, offset);
                let distance = self.mir.load(entry, Mem::new(Type::I32, Align::natural(Type::I32)));
                let distance = self.mir.cast(Opcode::Sext, Type::I64, distance);
                self.mir.ptr_add(table, distance)
            }
            (Meaning::ObjectSize, &[_, wants_least, ..], &[ty]) => {
                let unknown = if self.mir.func.constant(wants_least)? == 0 { -1 } else { 0 };
                self.mir.constant(ty, unknown)
            }
            (Meaning::Identity, &[value], _) => value,
            (Meaning::Expect, &[value, expected], _) => {
                self.expectation = self.mir.func.constant(expected).map(|it| (value, it));
                value
            }
            _ => return None,
        };
        Some(Regs::from_slice(&[result]))
    }

    fn math(&mut self, function: MathFunction, args: &[Reg], results: &[Type]) -> Option<Regs> {
        let first_call = self.mir.func.calls.len();
        let values = if self.module.target.needs_math_in_double {
            self.mir.call_math_in_double(function, args, results)?
        } else {
            self.mir.call_math(function, args, results)?
        };
        if self.module.reads_hints {
            self.mark_pure(first_call, results.len() > 1);
        }
        Some(values)
    }

    fn plain(&mut self, opcode: Opcode, args: &[Reg], results: &[Type]) -> Option<Regs> {
        let form = opcode.form();
        if form.uses.len() != args.len() || form.defs.len() != results.len() {
            return None;
        }
        let defs: Regs = results.iter().map(|&ty| self.mir.func.add_reg(ty)).collect();
        self.mir.inst(opcode, &defs, args, Imm::None);
        Some(defs)
    }
}
