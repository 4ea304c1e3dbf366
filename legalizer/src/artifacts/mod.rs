//! The artifact combiner.
//!
//! An artifact that no target can select is a *view*: a name for bits that lie elsewhere. Once
//! every other instruction is legal, the combiner traces each view's bits back to the registers
//! that hold them. A view that a real instruction reads is then rebuilt from those registers, at no
//! cost if one of them has the bits in place. After that no view has a user, and all are erased.
//!
//! So no pair of artifacts needs a rule of its own, and none can be left over.
//!
//! For example, narrowing leaves these three artifacts between two legal instructions:
//!
//! ```text
//! %wide:i128 = G_MERGE_VALUES %low, %high
//! %odd:i96   = G_TRUNC %wide
//! %top:i32   = G_EXTRACT %odd, 64
//! ```
//!
//! [`provenance`] finds that bits 0 to 31 of `%top` are bits 0 to 31 of `%high`, and [`rebuild`]
//! makes that `%top:i32 = G_TRUNC %high`.

mod provenance;
mod rebuild;

use legato_mir::machine::RegisterTypes;
use legato_mir::{Function, IdVec, Inst, Opcode, Reg};

use crate::types::{F32, F64, I32, I64, is_in_vector_bank};
use crate::{Editor, Pass, Reason};

/// Whether the combiner, and not a rule, decides what becomes of this opcode.
#[inline]
pub(crate) fn is_combined(opcode: Opcode) -> bool {
    opcode.is_artifact() || matches!(opcode, Opcode::Constant | Opcode::Fconstant)
}

/// Whether `inst` is an artifact or a constant that cannot stay.
#[inline]
pub(crate) fn is_view(registers: &RegisterTypes, func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    let result = || func.ty(func.defs(inst)[0]);
    match func[inst].opcode {
        Constant | Fconstant | ImplicitDef | Copy => !registers.holds(result()),
        Anyext | Trunc => func.types(inst).iter().any(|&ty| ty.is_vector() || !registers.holds(ty)),
        Bitcast => match func.types(inst) {
            [I32, F32] | [F32, I32] | [I64, F64] | [F64, I64] => false,
            types => !types.iter().all(|&ty| registers.holds(ty) && is_in_vector_bank(ty)),
        },
        BuildVector => {
            let is_cut = |def: Inst| matches!(func[def].opcode, Unmerge | Extract);
            !registers.holds(result())
                || func.uses(inst).iter().any(|&lane| func.def(lane).is_some_and(is_cut))
        }
        Merge | Unmerge | ConcatVectors | Extract | Insert => true,
        _ => false,
    }
}

/// Whether `inst` can wait for the combiner, and would then see better where its operands come from.
pub(crate) fn has_hidden_operands(registers: &RegisterTypes, func: &Function, inst: Inst) -> bool {
    let is_hidden = |def: Inst| func[def].opcode == Opcode::Copy || is_view(registers, func, def);
    func.uses(inst).iter().any(|&reg| func.def(reg).is_some_and(is_hidden))
        && func.operands(inst).iter().all(|&reg| registers.holds(func.ty(reg)))
}

#[derive(Default)]
pub(crate) struct ArtifactCombiner {
    provenance: provenance::Provenance,
    /// For each register, how many of its uses are in views.
    view_uses: IdVec<Reg, u32>,
    /// The results of views that real instructions read.
    needed: Vec<(Inst, Reg)>,
}

impl ArtifactCombiner {
    /// The steps since the last run have made the registers from the index `first_made` on.
    pub fn run(&mut self, pass: &mut Pass, first_made: usize) {
        let mut views = std::mem::take(&mut pass.lists.views);
        views.retain(|&view| pass.func.block_of(view).is_some());
        if !views.is_empty() {
            self.provenance.reset(pass.func, first_made);
            self.trace(pass.rules.registers(), pass.func, &views);
            self.rebuild(pass);
            if pass.observer.is_some() {
                for &view in views.iter().filter(|&&view| !self.was_rebuilt(view)) {
                    pass.report(Some(view), Reason::Artifact, 0..0, None);
                }
            }
            for &view in &views {
                pass.erase(view);
            }
            // The zero only lends its bits to the constants that are rebuilt.
            if let Some(zero) = self.provenance.zero.and_then(|zero| pass.func.def(zero)) {
                pass.func.erase(zero);
            }
        }
        views.clear();
        pass.lists.views = views;
    }

    fn trace(&mut self, registers: &RegisterTypes, func: &mut Function, views: &[Inst]) {
        self.view_uses.reset(func.reg_count(), 0);
        for &reg in views.iter().flat_map(|&view| func.uses(view)) {
            self.view_uses[reg] += 1;
        }
        self.needed.clear();
        for &view in views {
            for index in 0..func.defs(view).len() {
                let reg = func.defs(view)[index];
                if func.use_count(reg) > self.view_uses[reg] {
                    self.provenance.trace(registers, func, reg);
                    self.needed.push((view, reg));
                }
            }
        }
        self.needed.sort_unstable();
    }

    fn was_rebuilt(&self, view: Inst) -> bool {
        self.needed.binary_search_by_key(&view, |&(view, _)| view).is_ok()
    }

    fn rebuild(&mut self, pass: &mut Pass) {
        for needed in self.needed.chunk_by(|first, second| first.0 == second.0) {
            let view = needed[0].0;
            let mut editor = Editor::new(pass.func, pass.rules, view);
            for &(_, result) in needed {
                let ty = editor.ty(result);
                let value = rebuild::value(&mut editor, ty, self.provenance.spans(result));
                editor.redefine(result, value);
            }
            let made = editor.made();
            pass.lists.ancestry.record(pass.func, view, made.clone());
            pass.report(Some(view), Reason::Artifact, made, None);
        }
    }
}
