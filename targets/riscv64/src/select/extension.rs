//! What is known of the bits above a value in its register.
//!
//! Comparisons read whole registers, and the convention passes an `i32` with its sign extended. Most
//! instructions leave their result so anyway, and then no further one is needed:
//!
//! ```text
//! %1:i32 = G_LOAD %0              lw    a1, 0(a0)       extends the sign
//! %3:i32 = G_PHI %1, %4
//! %4:i32 = G_ADD %3, 1            addiw a1, a1, 1       so does this
//! %5:i1  = G_ICMP slt, %3, %2     blt   a1, a2, ...     and so the phi needs no `sext.w`
//! ```
//!
//! A question is answered by a walk over the definitions that hand their operands' upper bits on, such as
//! phis and logic. It has a budget, past which the answer is no.

use legato_isel::Register;
use legato_mir::{Callee, Extension, Inst, Opcode, Param, Reg, Type};
use smallvec::{SmallVec, smallvec};

use super::build::Build;
use super::constant::in_register;
use crate::Selector;
use crate::op::Op;

/// How many values a walk looks at.
const BUDGET: usize = 32;

/// A whole register is what its low `bits` give when they are extended.
#[derive(Clone, Copy)]
pub(super) struct Extended {
    pub is_signed: bool,
    pub bits: u32,
}

impl Extended {
    /// What an instruction that ends in `w` leaves.
    pub const WORD: Extended = Extended::signed(u32::BITS);
    /// Zero or one.
    pub const FLAG: Extended = Extended::unsigned(1);
    const UNKNOWN: Extended = Extended::signed(u64::BITS);

    pub const fn signed(bits: u32) -> Extended {
        Extended { is_signed: true, bits }
    }

    pub const fn unsigned(bits: u32) -> Extended {
        Extended { is_signed: false, bits }
    }

    fn of_number(value: i64) -> Extended {
        if value < 0 {
            Extended::signed(u64::BITS + 1 - value.leading_ones())
        } else {
            Extended::unsigned(u64::BITS - value.leading_zeros())
        }
    }

    fn implies(self, other: Extended) -> bool {
        match (self.is_signed, other.is_signed) {
            (true, false) => false,
            (false, true) => self.bits < other.bits,
            _ => self.bits <= other.bits,
        }
    }
}

/// Where the upper bits of a register come from.
enum Origin<'a> {
    Own(Extended),
    /// It is extended in any way in which all of these are.
    Operands(&'a [Reg]),
}

/// Whether the register of `reg` is sure to be extended as `wanted`.
pub(super) fn is_extended(selector: &Selector, reg: Reg, wanted: Extended) -> bool {
    let mut found: SmallVec<[Reg; BUDGET]> = smallvec![reg];
    let mut next = 0;
    while let Some(&reg) = found.get(next) {
        next += 1;
        let operands = match origin(selector, reg, wanted) {
            Origin::Own(known) if known.implies(wanted) => continue,
            Origin::Operands(operands) if operands.len() <= BUDGET => operands,
            _ => return false,
        };
        for operand in operands {
            if found.contains(operand) {
                continue;
            }
            if found.len() == BUDGET {
                return false;
            }
            found.push(*operand);
        }
    }
    true
}

/// A register with all 64 bits of an integer or a pointer in order for a comparison. Extending the sign
/// of an `i32` keeps its unsigned order too.
#[inline]
pub(super) fn whole(selector: &mut Selector, reg: Reg) -> Register {
    let register = selector.or_zero(reg);
    if selector.func.ty(reg) == Type::I32 && !is_extended(selector, reg, Extended::WORD) {
        return selector.immediate(Op::Addiw, register, 0);
    }
    register
}

fn origin<'a>(selector: &Selector<'a>, reg: Reg, wanted: Extended) -> Origin<'a> {
    use Opcode::*;
    let func = selector.func;
    let Some(def) = func.def(reg) else { return Origin::Own(of_parameter(selector, reg)) };
    let uses = func.uses(def);
    match func[def].opcode {
        Phi | Or | Xor | Trunc | Anyext | Freeze | PtrToInt | IntToPtr => Origin::Operands(uses),
        Select => Origin::Operands(&uses[1..]),
        And => {
            // One operand is enough to clear bits.
            let clears = |known: &Extended| !known.is_signed && known.implies(wanted);
            let known = |&reg: &Reg| Some(of_result(selector, func.def(reg)?, reg));
            uses.iter().filter_map(known).find(clears).map_or(Origin::Operands(uses), Origin::Own)
        }
        _ => Origin::Own(of_result(selector, def, reg)),
    }
}

fn is_signed_word(param: Param) -> bool {
    param.ty == Type::I32 && param.abi.extension == Extension::Sign
}

fn of_parameter(selector: &Selector, reg: Reg) -> Extended {
    let func = selector.func;
    let convention = selector.target.rules.platform().convention(func.signature.conv);
    let mut params = func.params.iter().zip(&func.signature.params).take(BUDGET);
    let is_promised = params.any(|(&other, &param)| other == reg && is_signed_word(param));
    if is_promised && convention.extends_words { Extended::WORD } else { Extended::UNKNOWN }
}

fn of_call(selector: &Selector, inst: Inst, reg: Reg) -> Extended {
    let func = selector.func;
    let call = func.call(inst);
    let convention = selector.target.rules.platform().convention(call.conv);
    let is_library = matches!(call.callee, Callee::Library(_)) && func.ty(reg) == Type::I32;
    let is_promised =
        func.defs(inst) == [reg] && (is_library || func.call_results(inst).all(is_signed_word));
    if is_promised && convention.extends_words { Extended::WORD } else { Extended::UNKNOWN }
}

/// What the instruction that `def` becomes does to its result `reg`, whatever its operands hold.
fn of_result(selector: &Selector, def: Inst, reg: Reg) -> Extended {
    use Opcode::*;
    let func = selector.func;
    let ty = func.ty(reg);
    let imm = func[def].imm;
    let shifted_out =
        || func.constant(func.uses(def)[1]).filter(|it| (1..ty.bits().into()).contains(it));
    match func[def].opcode {
        Constant => Extended::of_number(in_register(ty, imm.int())),
        Icmp | Fcmp | IsFpclass => Extended::FLAG,
        Sext => Extended::signed(func.types(def)[1].bits()),
        Zext => Extended::unsigned(func.types(def)[1].bits()),
        SextInreg => Extended::signed(imm.int() as u32),
        SextLoad => Extended::signed(imm.mem().ty.bits()),
        ZextLoad => Extended::unsigned(imm.mem().ty.bits()),
        Load if imm.mem().ty.bits() < u32::BITS => Extended::unsigned(imm.mem().ty.bits()),
        Load => Extended::signed(imm.mem().ty.bits()),
        Ctlz | Cttz | Ctpop => Extended::unsigned(u64::BITS.ilog2() + 1),
        Lshr if let Some(amount) = shifted_out() => Extended::unsigned(ty.bits() - amount as u32),
        Ashr if let Some(amount) = shifted_out() => Extended::signed(ty.bits() - amount as u32),
        Call | Invoke => of_call(selector, def, reg),
        _ if ty != Type::I32 => Extended::UNKNOWN,
        Add | Sub | Mul | Sdiv | Udiv | Srem | Urem | Shl | Lshr | Ashr | Rotl | Rotr | Bswap => {
            Extended::WORD
        }
        Smin | Smax | Umin | Umax | Fptosi | Fptoui | FptosiSat | FptouiSat | Bitcast => {
            Extended::WORD
        }
        CompareExchange | AtomicExchange | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr
        | AtomicXor => Extended::WORD,
        _ => Extended::UNKNOWN,
    }
}
