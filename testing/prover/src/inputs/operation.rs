//! Single instructions to give a transfer function, and claims about their results.

use legato_mir::{Builder, Cursor, Function, Imm, Inst, Opcode, Reg, Type};
use legato_testing::{Rng, single};

use crate::rewrite::{Rewrite, instructions};

/// The pairs of types at which `opcode` may have a transfer function.
pub(super) fn tracked_types(opcode: Opcode) -> impl Iterator<Item = [Type; 2]> {
    let is_tracked =
        |ty: &Type| !ty.is_float() && ty.element_bits() <= u64::BITS && ty.lanes() <= 2;
    single::type_pairs(opcode).filter(move |types| types.iter().all(is_tracked))
}

/// An instruction with one result or two, whose operands are the parameters.
pub(super) struct Operation {
    pub func: Function,
    pub inst: Inst,
    /// Whether it is a select that stands for a phi of its two arms.
    pub is_phi: bool,
}

impl Operation {
    pub fn new(rng: &mut Rng, opcode: Opcode, types: [Type; 2]) -> Option<Operation> {
        if opcode == Opcode::Phi {
            let select = Operation::new(rng, Opcode::Select, [types[0], Type::I1])?;
            return Some(Operation { is_phi: true, ..select });
        }
        let kernel = single::kernel(rng, opcode, types)?;
        let source = &kernel.program.bodies[0];
        let is_it = |&inst: &Inst| source[inst].opcode == opcode && source.types(inst) == types;
        let original = instructions(source).filter(is_it).last()?;
        let imm = source[original].imm;
        if matches!(imm, Imm::Mask(_)) || opcode == Opcode::Store {
            return None;
        }
        let mut func = Function::default();
        let cursor = Cursor::End(func.add_block());
        let uses: Vec<Reg> =
            source.uses(original).iter().map(|&it| func.add_param(source.ty(it).into())).collect();
        let mut builder = Builder::new(&mut func, cursor);
        let defs = builder.add_regs(source.defs(original).iter().map(|&it| source.ty(it)));
        let inst = builder.inst(opcode, &defs, &uses, imm);
        Some(Operation { func, inst, is_phi: false })
    }

    pub fn operand_types(&self) -> impl Iterator<Item = Type> {
        self.func.params.iter().map(|&param| self.func.ty(param))
    }

    pub fn result(&self) -> Reg {
        self.func.defs(self.inst)[0]
    }

    /// The operation on what `restrict` makes of each operand. Both sides return its result, and
    /// then one of the two values that `sides` builds from that.
    pub fn claim(
        &self,
        restrict: impl Fn(&mut Builder, usize, Reg) -> Reg,
        sides: impl FnOnce(&mut Builder, Reg) -> [Reg; 2],
    ) -> Rewrite {
        let mut func = self.func.clone();
        for (index, &param) in self.func.params.iter().enumerate() {
            let operand = restrict(&mut Builder::before(&mut func, self.inst), index, param);
            func.set_use(self.inst, index, operand);
        }
        let result = self.result();
        let cursor = Cursor::End(func.entry());
        let [before, after] = sides(&mut Builder::new(&mut func, cursor), result).map(|value| {
            let mut side = func.clone();
            side.signature.results = vec![side.ty(result).into(), side.ty(value).into()];
            Builder::new(&mut side, cursor).ret(&[result, value]);
            side
        });
        Rewrite::new(before, after)
    }
}

/// Each way to take one item from each list.
pub(super) fn combinations<T: Clone>(lists: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    lists.fold(vec![Vec::new()], |starts, list| {
        let extended = |start: &Vec<T>| {
            list.iter()
                .map(|item| [&start[..], std::slice::from_ref(item)].concat())
                .collect::<Vec<_>>()
        };
        starts.iter().flat_map(extended).collect()
    })
}
