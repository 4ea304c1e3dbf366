//! Calls of `@llvm.*`. A table says what each stands for, and the arguments give the types.

use legato_mir::{
    Abi, Align, Assembly, Call, Callee, Dialect, Extension, FloatPredicate, Id, Imm, Inst, Libcall,
    List, Mem, Opcode, Reg, Regs, Type, libcall,
};
use smallvec::SmallVec;

use super::expansions::Expansion;
use super::libm::Libm;
use super::shuffles::Shuffle;
use super::{Body, Value};
use crate::lexer::Name;
use crate::types::Ty;
use crate::{Result, attributes, error, unsupported};

#[derive(Clone, Copy)]
enum Intrinsic {
    /// The arguments are the opcode's uses, and the results its definitions.
    Plain(Opcode),
    /// A last `i1` chooses the second opcode.
    Flagged(Opcode, Opcode),
    /// Destination, source or byte, length, and a flag for volatility, which takes the second opcode.
    Bytes(Opcode, Opcode),
    /// Through a name in metadata.
    Register,
    /// The opcode, but a NaN loses to a number.
    PreferNumber(Opcode),
    Libm(Libm),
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
    /// Does nothing, and gives zero if anything.
    Nothing,
}

impl Intrinsic {
    fn from_name(name: &str) -> Option<Intrinsic> {
        use Intrinsic::{Bytes, Flagged, Plain, PreferNumber};
        use Opcode::*;
        Some(match name {
            "lifetime.start" => Self::Lifetime(LifetimeStart),
            "lifetime.end" => Self::Lifetime(LifetimeEnd),
            "invariant.start" | "invariant.end" => Self::Nothing,
            "dbg.declare" | "dbg.value" | "dbg.label" | "dbg.assign" | "dbg.addr" => Self::Nothing,
            "assume" | "experimental.noalias.scope.decl" | "is.constant" => Self::Nothing,
            "va_end" | "donothing" | "sideeffect" | "fake.use" => Self::Nothing,
            "var.annotation" | "pseudoprobe" => Self::Nothing,
            "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" => {
                Self::Identity
            }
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
            "memmove" => Bytes(Memmove, Opcode::Call),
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
            _ if let Some(shuffle) = Shuffle::from_name(name) => Self::Shuffle(shuffle),
            _ => Self::Libm(Libm::from_name(name)?),
        })
    }
}

/// The intrinsics that belong to no target, but that only a target can express.
const MACHINE_STATE: [&str; 5] =
    ["eh.sjlj.setjmp", "eh.sjlj.longjmp", "get.rounding", "readcyclecounter", "thread.pointer"];

/// `name` without the types that end it, such as `.p0.i64` or `.v4f32`.
fn without_types(mut name: &str) -> &str {
    while let Some((stem, last)) = name.rsplit_once('.')
        && let [b'i' | b'p' | b'f' | b'v', b'0'..=b'9', ..] | b"bf16" = last.as_bytes()
    {
        name = stem;
    }
    name
}

impl Body<'_, '_> {
    pub(super) fn intrinsic(&mut self, result: Ty) -> Result<Value> {
        let at = self.lexer.at();
        self.lexer.advance("@llvm.".len());
        let name = self.lexer.word();
        let misuse =
            || error(at, format!("the arguments or the result do not suit `@llvm.{name}`"));
        let Some(intrinsic) = Intrinsic::from_name(without_types(name)) else {
            return self.target_intrinsic(name, result, at);
        };
        if matches!(intrinsic, Intrinsic::Register) {
            return self.named_register(result, at);
        }
        let args = self.intrinsic_arguments(intrinsic)?;
        if let Some(function) = self.site_attributes()?.trap_function
            && matches!(intrinsic, Intrinsic::Trap(_))
        {
            return self.call_trap_function(function, &args, at);
        }
        // Operand bundles tell `llvm.assume` what to assume.
        if matches!(intrinsic, Intrinsic::Nothing) && self.lexer.peek() == b'[' {
            self.lexer.skip_item()?;
        }
        let types: SmallVec<[Type; 2]> =
            self.types.leaves(result, at)?.iter().map(|leaf| leaf.0).collect();
        let regs = self.expand(intrinsic, &args, &types).ok_or_else(misuse)?;
        if !regs.iter().map(|&reg| self.mir.ty(reg)).eq(types) {
            return Err(misuse());
        }
        Ok(self.locals.pack(result, &regs))
    }

    /// Whether the target has it is for the target to say, as long as registers hold its values.
    fn target_intrinsic(&mut self, name: &str, result: Ty, at: usize) -> Result<Value> {
        let refusal = || unsupported(at, format_args!("the intrinsic `@llvm.{name}`"));
        let architecture = name.split('.').next().unwrap_or(name);
        let is_own = self
            .source
            .module
            .triple
            .as_ref()
            .is_some_and(|triple| triple.starts_with(architecture));
        if !is_own && !MACHINE_STATE.contains(&without_types(name)) {
            return Err(refusal());
        }
        self.mir.func.returns_twice |= name == "eh.sjlj.setjmp";
        let (template, constraints) = (name.to_owned(), String::new());
        let value = self.assembly_call(
            Assembly { dialect: Dialect::Intrinsic, template, constraints },
            result,
            at,
        )?;
        let func = &*self.mir.func;
        let operands = func.last_inst(self.block).map_or(&[][..], |inst| func.operands(inst));
        if operands.iter().all(|&reg| func.ty(reg).bits() <= 128) {
            Ok(value)
        } else {
            Err(refusal())
        }
    }

    fn call_trap_function(&mut self, name: &str, code: &[Reg], at: usize) -> Result<Value> {
        let callee = match self.source.globals.get(&Name::Text(name)) {
            Some(&symbol) => Callee::Symbol(symbol),
            None => Callee::Library(Libcall::from(name).map_err(|_| {
                unsupported(at, "a `trap-func-name` that is this long and not declared")
            })?),
        };
        let extended = Abi { extension: Extension::Zero, ..Abi::default() };
        let args = self.mir.func.add_abis(code.iter().map(|_| extended));
        self.mir.call(Call::new(callee, args, List::EMPTY), &[], code);
        Ok(Value::Void)
    }

    fn mark_lifetime(&mut self, opcode: Opcode, address: Reg) {
        let func = &*self.mir.func;
        match func.def_if(address, Opcode::FrameIndex) {
            Some(index) => _ = self.mir.inst(opcode, &[], &[], func[index].imm),
            None => self.hides_lifetime |= opcode == Opcode::LifetimeStart,
        }
    }

    /// A start that names its slot in a roundabout way could be any slot's, so then none is trusted.
    pub(super) fn drop_lifetimes(&mut self) {
        let func = &mut *self.mir.func;
        for inst in (0..func.inst_count()).map(Inst::new) {
            if matches!(func[inst].opcode, Opcode::LifetimeStart | Opcode::LifetimeEnd) {
                func.erase(inst);
            }
        }
    }

    /// The arguments that matter. The others may be metadata, and are passed over.
    fn intrinsic_arguments(&mut self, intrinsic: Intrinsic) -> Result<Regs> {
        let wanted = match intrinsic {
            Intrinsic::Nothing | Intrinsic::Allowed => 0,
            Intrinsic::Identity => 1,
            _ => usize::MAX,
        };
        let mut args = Regs::new();
        self.lexer.expect(b'(')?;
        while args.len() < wanted {
            if !self.lexer.has_item(args.is_empty(), b')')? {
                return Ok(args);
            }
            let ty = self.types.parse_value(&mut self.lexer)?;
            self.value_attributes(attributes::Site::Argument)?;
            args.push(self.operand(ty)?);
        }
        while !self.lexer.eat(b')') {
            self.lexer.skip_item()?;
        }
        Ok(args)
    }

    /// The results; `None` if the intrinsic takes other arguments or gives other results.
    fn expand(&mut self, intrinsic: Intrinsic, args: &[Reg], results: &[Type]) -> Option<Regs> {
        let result = match (intrinsic, args, results) {
            (Intrinsic::Plain(opcode), ..) => return self.plain(opcode, args, results),
            (Intrinsic::Libm(function), ..) => return self.libm(function, args, results),
            (Intrinsic::Expansion(expansion), ..) => {
                return self.expansion(expansion, args, results);
            }
            (Intrinsic::Shuffle(shuffle), ..) => return self.rearrange(shuffle, args, results),
            (Intrinsic::Trap(opcode), ..) => return self.plain(opcode, &[], results),
            (Intrinsic::Allowed, ..) => self.mir.constant(Type::I1, 1),
            (Intrinsic::Lifetime(opcode), &[.., address], _) => {
                self.mark_lifetime(opcode, address);
                return Some(Regs::new());
            }
            (Intrinsic::Prefetch, &[address, _, locality, is_data], _) => {
                let locality = Imm::Int(self.mir.func.constant(locality)?);
                if self.mir.func.constant(is_data)? != 0 {
                    self.mir.inst(Opcode::Prefetch, &[], &[address], locality);
                }
                return Some(Regs::new());
            }
            (Intrinsic::Nothing, ..) => {
                return Some(results.iter().map(|&ty| self.mir.constant(ty, 0)).collect());
            }
            (Intrinsic::Flagged(unset, set), &[value, flag], _) => {
                let opcode = if self.mir.func.constant(flag)? == 0 { unset } else { set };
                self.mir.op(opcode, &[value])
            }
            (Intrinsic::Bytes(plain, if_volatile), &[to, from, length, volatile], []) => {
                let opcode =
                    if self.mir.func.constant(volatile)? == 0 { plain } else { if_volatile };
                let length = self.resize(length, 64, Opcode::Zext);
                if opcode == Opcode::Call {
                    self.mir.libcall(libcall("memmove"), &[], &[to, from, length]);
                    return Some(Regs::new());
                }
                return self.plain(opcode, &[to, from, length], results);
            }
            (Intrinsic::PreferNumber(opcode), &[left, right], _) => {
                let uses = [[left, right], [right, left]].map(|[value, other]| {
                    let is_nan = self.mir.fcmp(FloatPredicate::Uno, value, value);
                    self.mir.select(is_nan, other, value)
                });
                self.mir.op(opcode, &uses)
            }
            (Intrinsic::MultiplyAdd, &[left, right, addend], _) => {
                let product = self.mir.op(Opcode::Fmul, &[left, right]);
                self.mir.op(Opcode::Fadd, &[product, addend])
            }
            (Intrinsic::FloatClass, &[value, classes], &[ty]) => {
                let classes = Imm::Int(self.mir.func.constant(classes)?);
                self.mir.value(Opcode::IsFpclass, ty, &[value], classes)
            }
            (Intrinsic::LoadRelative, &[table, offset], _) => {
                let offset = self.resize(offset, 64, Opcode::Sext);
                let entry = self.mir.ptr_add(table, offset);
                let distance = self.mir.load(entry, Mem::new(Type::I32, Align::natural(Type::I32)));
                let distance = self.mir.cast(Opcode::Sext, Type::I64, distance);
                self.mir.ptr_add(table, distance)
            }
            (Intrinsic::ObjectSize, &[_, wants_least, ..], &[ty]) => {
                let unknown = if self.mir.func.constant(wants_least)? == 0 { -1 } else { 0 };
                self.mir.constant(ty, unknown)
            }
            (Intrinsic::Identity, &[value], _) => value,
            _ => return None,
        };
        Some(Regs::from_slice(&[result]))
    }

    fn plain(&mut self, opcode: Opcode, args: &[Reg], results: &[Type]) -> Option<Regs> {
        let form = opcode.form();
        (form.uses.len() == args.len() && form.defs.len() == results.len()).then(|| {
            let defs: Regs = results.iter().map(|&ty| self.mir.func.add_reg(ty)).collect();
            self.mir.inst(opcode, &defs, args, Imm::None);
            defs
        })
    }
}
