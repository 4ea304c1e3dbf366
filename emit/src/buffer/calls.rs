//! Calls that have a short form for a callee that lies near.
//!
//! A function is encoded alone, so each such call starts in its long form. Once all are finished, their
//! sizes bound the distances within a section. The calls that are then sure to reach shrink, which only
//! brings the others nearer.

use foldhash::HashMap;
use legato_mir::{IdVec, Linkage, Module, Symbol};

use super::{Branch, Buffer, Filling, Gap};
use crate::sections::SectionKey;
use crate::{Code, Fixup, InstructionSet, ObjectOptions, Referent};

/// The bytes of a call, and the fixup of the field at their start.
pub type CallForm = (&'static [u8], Fixup);

pub struct CallForms {
    pub long: CallForm,
    pub short: CallForm,
    /// The short form reaches any place that is fewer bytes away.
    pub reach: u64,
}

pub(super) struct Call {
    callee: Symbol,
    forms: &'static CallForms,
    /// The indices of its gap and of its relocation.
    gap: usize,
    reloc: usize,
}

impl<B: Branch> Buffer<B> {
    /// Puts a call or a jump that may get its short form if the module defines `callee`.
    pub fn call(&mut self, forms: &'static CallForms, callee: Symbol) {
        let (bytes, fixup) = forms.long;
        self.calls.push(Call { callee, forms, gap: self.gaps.len(), reloc: self.relocs.len() });
        self.reloc(0, fixup, Referent::Symbol(callee), 0);
        self.gaps.push(Gap {
            bytes: self.mark().bytes,
            size: bytes.len() as u32,
            filling: Filling::Call,
        });
    }

    /// Writes the calls into their gaps.
    pub(super) fn fill_calls(&self, code: &mut Code) {
        for call in &self.calls {
            let CallForms { long, short, .. } = *call.forms;
            let (bytes, fixup) =
                if self.gaps[call.gap].size as usize == long.0.len() { long } else { short };
            let reloc = &mut code.relocs[call.reloc];
            reloc.fixup = fixup;
            code.bytes[reloc.offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
    }

    /// Lays `code` out again, given the most that each callee can be away.
    pub(super) fn shrink_calls(
        &mut self,
        code: &mut Code,
        distance: &dyn Fn(Symbol) -> Option<u64>,
    ) {
        for call in &self.calls {
            if distance(call.callee).is_some_and(|distance| distance < call.forms.reach) {
                self.gaps[call.gap].size = call.forms.short.0.len() as u32;
            }
        }
        self.relax();
        self.lay_out(code);
    }
}

/// Where a function lies at the latest, among those of its section.
#[derive(Clone, Copy)]
struct Extent {
    section: usize,
    start: u64,
    end: u64,
}

/// Shortens the calls between the functions of a section, which a writer lays out in the module's order.
pub(crate) fn shorten_calls(
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    functions: &mut [Code],
) {
    let has_calls = |code: &Code| code.unfinished.is_some() && code.assembly.is_empty();
    if !functions.iter().any(has_calls) {
        return;
    }
    // Assembly may give a global name another meaning.
    let has_assembly =
        !module.assembly.is_empty() || functions.iter().any(|it| !it.assembly.is_empty());
    let is_final = |symbol: Symbol| {
        let data = &module.symbols[symbol];
        data.linkage.is_local()
            || data.linkage == Linkage::External && data.is_near() && !has_assembly
    };
    let extents = extents(module, isa, options, functions);
    for (definition, code) in module.functions.iter().zip(functions) {
        let Some(own) = extents[definition.symbol] else { continue };
        let Some(mut buffer) = code.unfinished.take() else { continue };
        buffer.shorten_calls(code, &|callee| {
            let other =
                extents[callee].filter(|it| it.section == own.section && is_final(callee))?;
            Some(own.end.max(other.end) - own.start.min(other.start))
        });
    }
}

/// A function with inline assembly has none, since the assembler places it.
fn extents(
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    functions: &[Code],
) -> IdVec<Symbol, Option<Extent>> {
    let mut extents = IdVec::filled(module.symbols.len(), None);
    let mut latest: HashMap<SectionKey, Extent> = HashMap::default();
    for (definition, code) in module.functions.iter().zip(functions) {
        if !code.assembly.is_empty() {
            continue;
        }
        let first = Extent { section: latest.len(), start: 0, end: 0 };
        let extent =
            latest.entry(SectionKey::of_function(module, definition, options)).or_insert(first);
        let lead_in = 2 * isa.align_of(definition) + definition.prefix.len() as u64;
        extent.start = extent.end;
        extent.end += lead_in + code.bytes.len() as u64;
        extents[definition.symbol] = Some(*extent);
    }
    extents
}
