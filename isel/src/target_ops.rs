//! Target operations: the instructions, such as SSE's and NEON's, that no generic opcode stands for.
//!
//! MIR names one by a string, since a module is read before its target is known. Each target has a
//! table of them, which [`crate::target_ops!`] declares. [`bind_target_ops`] looks the names of a
//! function up, checks the types and the constants against their rows, and gives each instruction
//! the opcode that its effects call for:
//!
//! ```text
//! %sum:_(<8 x i16>) = G_TARGET_EFFECT "x86.sse2.pavg.w", %a, %b     ; as it is read
//! %sum:_(<8 x i16>) = G_TARGET_OP "x86.sse2.pavg.w", %a, %b         ; when it is bound
//! ```
//!
//! From then on the optimizer treats it as any other instruction, and the target's selection finds
//! the encoding in the same row.

use std::fmt;

use legato_mir::{Diagnostic, Function, Id, Imm, Inst, Opcode, Reg, TargetOpSite, Type};

use crate::{Feature, FeatureSet, Target};

/// What an operand or a result of a target operation must be.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Is(Type),
    OneOf(&'static [Type]),
    /// A function of the overloaded type, which is one of [`TargetOp::overloads`].
    Derived(fn(Type) -> Type),
    /// A constant of this type, whose bits as an unsigned number are at most `max`.
    Immediate {
        ty: Type,
        max: u64,
    },
}

impl Slot {
    /// The types that it allows when the overloaded type is `overload`.
    pub fn types(self, overload: Type) -> Vec<Type> {
        match self {
            Slot::Is(ty) | Slot::Immediate { ty, .. } => vec![ty],
            Slot::OneOf(types) => types.to_vec(),
            Slot::Derived(derive) => vec![derive(overload)],
        }
    }

    fn allows(self, actual: Type, overload: Type) -> bool {
        match self {
            Slot::Is(ty) | Slot::Immediate { ty, .. } => actual == ty,
            Slot::OneOf(types) => types.contains(&actual),
            Slot::Derived(derive) => actual == derive(overload),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The results depend on the operands alone. It may be merged, moved and removed.
    Pure,
    /// It reads or changes memory or the processor's state, and so keeps its place.
    Ordered,
}

/// What the code outside a target knows of one of its operations.
#[derive(Debug)]
pub struct TargetOp {
    /// LLVM's name for the intrinsic, without `llvm.` and without the types at its end.
    pub name: &'static str,
    pub operands: &'static [Slot],
    pub results: &'static [Slot],
    /// The types that [`Slot::Derived`] may start from. It is empty if no slot is such.
    pub overloads: &'static [Type],
    pub effect: Effect,
}

/// A row of a target's table.
pub struct TargetOpRow<F, E> {
    pub op: TargetOp,
    pub feature: Option<F>,
    /// The target's own description of the instructions to select.
    pub encoding: E,
}

/// An operation, as a target with certain features has it.
#[derive(Clone, Copy)]
pub struct Offer {
    pub op: &'static TargetOp,
    /// The name of the feature that it needs, if the target lacks that.
    pub missing_feature: Option<&'static str>,
}

impl<F: Feature, E> TargetOpRow<F, E> {
    pub fn offer(&'static self, features: FeatureSet<F>) -> Offer {
        let missing = self.feature.filter(|&feature| !features.has(feature));
        Offer { op: &self.op, missing_feature: missing.map(F::name) }
    }
}

/// The rows of a target's table, as a slice of [`TargetOpRow`]. One reads:
///
/// ```text
/// "name" (operands) -> (results) [for overloads], effect, encoding [, needs feature];
/// ```
///
/// Several rows may have one name. The first that suits the operands is taken.
#[macro_export]
macro_rules! target_ops {
    (@or $default:expr) => { $default };
    (@or $default:expr, $given:expr) => { $given };
    ($($name:literal ($($operand:expr),*) -> ($($result:expr),*) $(for $overloads:expr)?,
        $effect:ident, $encoding:expr $(, needs $feature:expr)?;)*) => {
        &[$($crate::TargetOpRow {
            op: $crate::TargetOp {
                name: $name,
                operands: &[$($operand),*],
                results: &[$($result),*],
                overloads: $crate::target_ops!(@or &[] $(, $overloads)?),
                effect: $crate::Effect::$effect,
            },
            feature: $crate::target_ops!(@or None $(, Some($feature))?),
            encoding: $encoding,
        }),*]
    };
}

/// Checks the target operations of a verified function, and ties each to its row.
///
/// One whose feature the function lacks gets a warning. It keeps its place whatever its effects,
/// since a test of the processor may guard it.
pub fn bind_target_ops<T: Target>(target: &T, func: &mut Function) -> Result<(), Diagnostic> {
    if func.target_ops.is_empty() {
        return Ok(());
    }
    // Equal operations get equal immediates, so that they can be merged.
    let mut bound: Vec<(usize, TargetOpSite)> = Vec::new();
    for inst in (0..func.inst_count()).map(Inst::new) {
        let Imm::TargetOp(written) = func[inst].imm else { continue };
        if func.block_of(inst).is_none() {
            continue;
        }
        let location = func[inst].location;
        let (row, offer) = match find(target, func, inst, written) {
            Some(found) => found.map_err(|message| func.diagnostic(location, message))?,
            None => {
                let registers = target.rules().registers();
                if !func.operands(inst).iter().all(|&reg| registers.holds(func.ty(reg))) {
                    return Err(unknown(func, inst));
                }
                // It may lie in dead code. Selection refuses it if it is still there.
                func.set_opcode(inst, Opcode::TargetEffect);
                continue;
            }
        };

        let site = match bound.iter().find(|&&(earlier, _)| earlier == row) {
            Some(&(_, site)) => site,
            None => {
                if let Some(feature) = offer.missing_feature {
                    let message = format!(
                        "`@llvm.{}` needs the target feature `{feature}`, which the function lacks",
                        offer.op.name
                    );
                    func.warnings.push(func.diagnostic(location, message));
                }
                func.target_ops[written].name = offer.op.name.to_owned();
                func.target_ops[written].row = Some(row);
                bound.push((row, written));
                written
            }
        };
        let is_free = offer.op.effect == Effect::Pure && offer.missing_feature.is_none();
        func.set_opcode(inst, if is_free { Opcode::TargetOp } else { Opcode::TargetEffect });
        func.set_imm(inst, Imm::TargetOp(site));
    }
    Ok(())
}

/// The first row of the name at `site` that the operands of `inst` suit, or else what is wrong with
/// them for the last. `None` if no row has the name.
fn find<T: Target>(
    target: &T,
    func: &Function,
    inst: Inst,
    site: TargetOpSite,
) -> Option<Result<(usize, Offer), String>> {
    let name = without_types(&func.target_ops[site].name);
    let offers = (0..).map_while(|row| target.target_op(row));
    let mut problem = None;
    for (row, offer) in offers.enumerate().filter(|(_, offer)| offer.op.name == name) {
        match check_operands(func, inst, offer.op) {
            Ok(()) => return Some(Ok((row, offer))),
            Err(message) => problem = Some(message),
        }
    }
    problem.map(Err)
}

/// Refuses an instruction that [`bind_target_ops`] has found no row for.
pub(crate) fn check_bound(func: &Function, inst: Inst) -> Result<(), Diagnostic> {
    match func[inst].imm {
        Imm::TargetOp(site) if func.target_ops[site].row.is_none() => Err(unknown(func, inst)),
        _ => Ok(()),
    }
}

fn unknown(func: &Function, inst: Inst) -> Diagnostic {
    let Imm::TargetOp(site) = func[inst].imm else { unreachable!("it is a target operation") };
    let message = format!("the intrinsic `@llvm.{}` is not supported", func.target_ops[site].name);
    func.diagnostic(func[inst].location, message).unsupported()
}

/// `name` without the types that LLVM appends to it, such as `.v4i32` or `.p0`.
fn without_types(mut name: &str) -> &str {
    while let Some((stem, last)) = name.rsplit_once('.')
        && let [b'i' | b'p' | b'f' | b'v', b'0'..=b'9', ..] = last.as_bytes()
    {
        name = stem;
    }
    name
}

fn check_operands(func: &Function, inst: Inst, op: &TargetOp) -> Result<(), String> {
    let all_suit = |slots: &[Slot], regs: &[Reg], overload| {
        slots.len() == regs.len()
            && slots.iter().zip(regs).all(|(slot, &reg)| slot.allows(func.ty(reg), overload))
    };
    let suits = |overload| {
        all_suit(op.operands, func.uses(inst), overload)
            && all_suit(op.results, func.defs(inst), overload)
    };
    if !op.variants().any(suits) {
        let types = |regs: &[Reg]| join(regs.iter().map(|&reg| func.ty(reg)), ", ");
        let expected = op.variants().map(|overload| op.signature(overload));
        return Err(format!(
            "`@llvm.{}` is {}, not ({}) -> ({})",
            op.name,
            join(expected, " or "),
            types(func.uses(inst)),
            types(func.defs(inst)),
        ));
    }
    for (index, (slot, &reg)) in op.operands.iter().zip(func.uses(inst)).enumerate() {
        if let Slot::Immediate { max, .. } = *slot
            && func.unsigned_constant(func.through_copies(reg)).is_none_or(|value| value > max)
        {
            let number = index + 1;
            return Err(format!(
                "operand {number} of `@llvm.{}` must be a constant from 0 to {max}",
                op.name
            ));
        }
    }
    Ok(())
}

impl TargetOp {
    /// The overloaded type of each signature. An operation with one signature ignores it.
    pub fn variants(&self) -> impl Iterator<Item = Type> {
        let overloads = if self.overloads.is_empty() { &[Type::I1] } else { self.overloads };
        overloads.iter().copied()
    }

    fn signature(&self, overload: Type) -> String {
        let types =
            |slots: &[Slot]| join(slots.iter().map(|slot| join(slot.types(overload), " | ")), ", ");
        format!("({}) -> ({})", types(self.operands), types(self.results))
    }
}

fn join(items: impl IntoIterator<Item = impl fmt::Display>, separator: &str) -> String {
    let texts: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(separator)
}
