//! The routines of libgcc and libm that legalized code calls. Each means what some opcode does,
//! and its name spells out which, and at what types.

use super::value::{Noise, Value};
use super::{Outcome, Reason, evaluate, float};
use crate::Opcode::{self, *};
use crate::Type;

/// GCC's names for types.
const MODES: [(&str, Type); 9] = [
    ("hf", Type::F16),
    ("bf", Type::BF16),
    ("sf", Type::F32),
    ("df", Type::F64),
    ("xf", Type::F80),
    ("tf", Type::F128),
    ("si", Type::I32),
    ("di", Type::I64),
    ("ti", Type::I128),
];

const MATH: [(&str, Opcode); 12] = [
    ("fmod", Frem),
    ("fma", Fma),
    ("sqrt", Fsqrt),
    ("floor", Ffloor),
    ("ceil", Fceil),
    ("trunc", Ftrunc),
    ("round", Fround),
    ("roundeven", FroundEven),
    ("rint", Frint),
    ("nearbyint", Fnearbyint),
    ("fmin", Fminnum),
    ("fmax", Fmaxnum),
];

#[derive(Clone, Copy)]
pub(super) enum Routine {
    /// An opcode, the type of its operands and that of its result.
    Typed(Opcode, Type, Type),
    /// An opcode at the type of its arguments, as `long double` differs between targets.
    Math(Opcode),
    /// Gives the order of two floats as -1, 0 or 1, and this number if they have none.
    Compare(Type, i8),
    Unordered(Type),
}

pub(super) fn find(name: &str) -> Option<Routine> {
    if let Some(name) = name.strip_prefix("__") {
        return find_in_libgcc(name.strip_suffix(['2', '3']).unwrap_or(name));
    }
    let is_spelled = |stem| matches!(name.strip_prefix(stem), Some("f" | "" | "l" | "f128"));
    MATH.into_iter().find(|&(stem, _)| is_spelled(stem)).map(|(_, opcode)| Routine::Math(opcode))
}

fn strip_mode(name: &str) -> Option<(&str, Type)> {
    MODES.into_iter().find_map(|(mode, ty)| Some((name.strip_suffix(mode)?, ty)))
}

fn find_in_libgcc(name: &str) -> Option<Routine> {
    let (stem, to) = strip_mode(name)?;
    let (stem, from) = strip_mode(stem).unwrap_or((stem, to));
    let is_uniform = from == to;
    let opcode = match (stem, from.is_float(), to.is_float()) {
        ("div", false, _) if is_uniform => Sdiv,
        ("udiv", false, _) if is_uniform => Udiv,
        ("mod", false, _) if is_uniform => Srem,
        ("umod", false, _) if is_uniform => Urem,
        ("add", true, _) if is_uniform => Fadd,
        ("sub", true, _) if is_uniform => Fsub,
        ("mul", true, _) if is_uniform => Fmul,
        ("div", true, _) if is_uniform => Fdiv,
        ("extend", true, true) if from.bits() < to.bits() => Fpext,
        ("trunc", true, true) if from.bits() > to.bits() => Fptrunc,
        ("fix", true, false) => Fptosi,
        ("fixuns", true, false) => Fptoui,
        ("float", false, true) => Sitofp,
        ("floatun", false, true) => Uitofp,
        ("eq" | "ne" | "lt" | "le", true, _) => return Some(Routine::Compare(from, 1)),
        ("gt" | "ge", true, _) => return Some(Routine::Compare(from, -1)),
        ("unord", true, _) => return Some(Routine::Unordered(from)),
        _ => return None,
    };
    Some(Routine::Typed(opcode, from, to))
}

impl Routine {
    /// Integers among `args` fill whole words.
    pub fn call(self, name: &str, args: &[Value], noise: &mut Noise) -> Outcome<Value> {
        let operands = |ty, count| {
            let operands = gather(args, ty).filter(|operands| operands.len() == count);
            operands.ok_or_else(|| Reason::Fault(format!("`{name}` takes {count} of {ty}")))
        };
        let order = |ty| operands(ty, 2).map(|pair| float::compare(&pair[0], &pair[1]));
        match self {
            Routine::Typed(opcode, from, to) => {
                evaluate::plain(opcode, to, &operands(from, opcode.form().uses.len())?, noise)
            }
            Routine::Math(opcode) => {
                let ty = args.first().map(|first| first.ty().element()).filter(|ty| ty.is_float());
                let ty = if name.ends_with("f128") { Type::F128 } else { ty.unwrap_or(Type::F64) };
                Routine::Typed(opcode, ty, ty).call(name, args, noise)
            }
            Routine::Compare(ty, unordered) => {
                Ok(Value::new(Type::I32, order(ty)?.map_or(unordered, |order| order as i8)))
            }
            Routine::Unordered(ty) => Ok(Value::new(Type::I32, order(ty)?.is_none())),
        }
    }
}

/// `args` as values of `ty`. An `i128` or an `f128` may come as two words, the low one first.
fn gather(mut args: &[Value], ty: Type) -> Option<Vec<Value>> {
    let mut operands = Vec::new();
    while let Some(first) = args.first() {
        let is_word = |arg: &Value| arg.ty() == Type::I64;
        let count = if ty.bits() == Type::I128.bits() && is_word(first) { 2 } else { 1 };
        let pieces = args.split_off(..count)?;
        if first.ty() != ty && !((ty.is_int() || count == 2) && pieces.iter().all(is_word)) {
            return None;
        }
        operands.push(Value::join(ty, pieces.iter().cloned()));
    }
    Some(operands)
}
