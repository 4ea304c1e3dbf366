//! Partial reductions. Where only the sum of a vector's lanes matters, its terms may lie in any lanes.
//! Dot products then need no more than `pmaddwd`, and sums of absolute differences `psadbw`.
//!
//! ```text
//! %sum = G_PHI %zero, %next
//! %next = G_ADD %sum, G_MUL (G_SEXT %a), (G_SEXT %b)     the product becomes pmaddwd %a, %b
//! G_VECREDUCE_ADD %next
//! ```

use std::collections::BTreeMap;

use legato_mir::{Editor, Function, Id, Imm, Inst, Opcode, Reg, Type};

use crate::intrinsics::OPERATIONS;

/// How many additions and phis one sum may consist of.
const MAX_NODES: usize = 64;
const REGISTER_BITS: u32 = 128;

pub fn run(func: &mut Function) {
    for inst in (0..func.inst_count()).map(Inst::new) {
        if func[inst].opcode != Opcode::ReduceAdd || func.block_of(inst).is_none() {
            continue;
        }
        let vector = func.uses(inst)[0];
        let ty = func.ty(vector);
        if ty.element() == Type::I32 && matches!(ty.lanes(), 4 | 8 | 16) {
            for term in terms(func, vector).unwrap_or_default() {
                rewrite(func, term);
            }
        }
    }
}

/// The vectors that additions and phis make `sum` of, if nothing else reads any partial sum.
fn terms(func: &Function, sum: Reg) -> Option<Vec<Reg>> {
    let mut uses = BTreeMap::new();
    let mut pending = vec![sum];
    let mut terms = Vec::new();
    while let Some(value) = pending.pop() {
        let is_node = |&def: &Inst| matches!(func[def].opcode, Opcode::Add | Opcode::Phi);
        let Some(node) = func.def(value).filter(is_node) else {
            terms.extend(Some(value).filter(|&term| func.use_count(term) == 1));
            continue;
        };
        let count = uses.entry(value).or_insert(0);
        *count += 1;
        if *count == 1 {
            pending.extend(func.uses(node));
        }
        if uses.len() + pending.len() > MAX_NODES {
            return None;
        }
    }
    uses.iter().all(|(&value, &count)| func.use_count(value) == count).then_some(terms)
}

/// Replaces `term` by a vector whose lanes have the same sum, if one instruction makes that.
fn rewrite(func: &mut Function, term: Reg) -> Option<()> {
    let inst = func.def(term)?;
    let ty = func.ty(term);
    let source = |value, extension, lane: Type| {
        let [narrow] = func.operands_of(value, extension)?;
        let ty = func.ty(narrow);
        (ty.element() == lane && ty.bits() <= REGISTER_BITS).then_some(narrow)
    };
    let (name, lane, factors) = match func[inst].opcode {
        Opcode::Mul => {
            let [_, left, right] = func.regs(inst);
            let words = |value| source(value, Opcode::Sext, Type::I16);
            ("x86.sse2.pmadd.wd", Type::I32, [words(left)?, words(right)?])
        }
        Opcode::Abs => {
            let [left, right] = func.operands_of(func.uses(inst)[0], Opcode::Sub)?;
            let bytes = |value| source(value, Opcode::Zext, Type::I8);
            ("x86.sse2.psad.bw", Type::I64, [bytes(left)?, bytes(right)?])
        }
        _ => return None,
    };
    let site = func.add_target_op(name);
    func.target_ops[site].row = Some(OPERATIONS.named(name).start);
    let mut editor = Editor::new(func, inst);
    let uses = factors.map(|factor| pad(&mut editor, factor, REGISTER_BITS));
    let result = lane.vector(REGISTER_BITS / lane.bits());
    let sums = editor.value(Opcode::TargetOp, result, &uses, Imm::TargetOp(site));
    let sums = editor.bitcast(sums, Type::I32.vector(REGISTER_BITS / Type::I32.bits()));
    let sums = pad(&mut editor, sums, ty.bits());
    editor.finish(&[sums]);
    func.erase_recursively(inst, |_| true);
    Some(())
}

/// `vector`, followed by zeros up to so many bits.
fn pad(editor: &mut Editor, vector: Reg, bits: u32) -> Reg {
    let ty = editor.ty(vector);
    if ty.bits() == bits {
        return vector;
    }
    let mut pieces = vec![editor.constant(ty, 0); (bits / ty.bits()) as usize];
    pieces[0] = vector;
    editor.value(Opcode::ConcatVectors, ty.vector(bits / ty.element_bits()), &pieces, Imm::None)
}
