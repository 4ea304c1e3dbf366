//! Kernels of one instruction: every opcode that computes, over a dense grid of types.
//!
//! The grid proposes pairs of types, and the verifier says which of them an opcode takes.

use fastrand::Rng;
use legato_mir::opcode::{Form, Immediate, Operand, Relation};
use legato_mir::{Align, Cursor, Float, FloatPredicate, Imm, IntPredicate, Mem, Opcode, Reg, Type};

use crate::freedom::Freedom;
use crate::kernel::{Draft, Kernel};
use crate::values;

const WIDTHS: [u32; 22] =
    [1, 2, 3, 7, 8, 9, 16, 20, 24, 31, 32, 33, 48, 63, 64, 65, 96, 128, 129, 192, 256, 640];
const LANES: [u32; 11] = [1, 2, 3, 4, 5, 7, 8, 16, 17, 32, 64];
/// In bits.
const LARGEST_VECTOR: u32 = 600;
/// The mask of `G_IS_FPCLASS` has a bit for each.
const FLOAT_CLASSES: u32 = 10;

/// The scalar types of the grid.
pub fn scalars() -> impl Iterator<Item = Type> + Clone {
    WIDTHS.map(Type::int).into_iter().chain(Float::ALL.map(Type::float)).chain([Type::P0])
}

/// All types of the grid, with the scalars first.
pub fn types() -> impl Iterator<Item = Type> + Clone {
    let vectors = scalars().flat_map(|element| LANES.map(|lanes| element.vector(lanes)));
    scalars().chain(vectors.filter(|ty| ty.bits() <= LARGEST_VECTOR))
}

/// The opcodes whose meaning is a function of their operands.
pub fn opcodes() -> impl Iterator<Item = Opcode> {
    let has_types =
        |form: &Form| form.defs.iter().chain(form.uses).any(|&operand| operand == Operand::T0);
    let is_control = |opcode: Opcode| opcode.has_side_effects() && opcode != Opcode::Store;
    Opcode::ALL
        .iter()
        .copied()
        .filter(move |&opcode| has_types(opcode.form()) && !is_control(opcode))
}

/// The pairs of types that the grid proposes for `opcode`.
pub fn type_pairs(opcode: Opcode) -> impl Iterator<Item = [Type; 2]> {
    types().flat_map(move |first| partners(opcode, first).map(move |second| [first, second]))
}

/// The second types that the grid proposes for `opcode`.
pub(crate) fn partners(opcode: Opcode, first: Type) -> impl Iterator<Item = Type> {
    let form = opcode.form();
    types().filter(move |&other| match form.relation {
        _ if !form.has_second_type() && opcode != Opcode::Unmerge => other == first,
        Relation::SameSize => other.bits() == first.bits(),
        Relation::SameElement => other.element() == first.element(),
        Relation::Pieces => {
            first.bits().max(other.bits()).is_multiple_of(first.bits().min(other.bits()))
        }
        Relation::Condition => other.element() == Type::I1,
        Relation::Free if opcode != Opcode::Reinterpret => {
            other.is_scalar_int() && other.bits() % 32 <= 8
        }
        // Any two types would do, so every eleventh pair is enough.
        Relation::Free | Relation::Within => (first.code() + other.code()).is_multiple_of(11),
        _ => other.same_shape(first),
    })
}

/// `opcode` at these types, if it takes them. Immediates are random, and some operands constant.
pub fn kernel(rng: &mut Rng, opcode: Opcode, types: [Type; 2]) -> Option<Kernel> {
    build(rng, opcode, types, true)
}

/// The same with no constant operand.
pub fn general_kernel(rng: &mut Rng, opcode: Opcode, types: [Type; 2]) -> Option<Kernel> {
    build(rng, opcode, types, false)
}

fn build(rng: &mut Rng, opcode: Opcode, types: [Type; 2], has_constants: bool) -> Option<Kernel> {
    let form = opcode.form();
    let mut draft = Draft::new();
    let [defs, uses] = operand_types(opcode, types);
    let operand = |(index, &(role, ty)): (usize, &(Operand, Type))| match role {
        Operand::Pointer if opcode == Opcode::Store => draft.add_output(types[1]),
        Operand::Pointer => draft.add_input(types[1]),
        _ if index == 0 || !has_constants || rng.bool() => draft.read(ty),
        _ => {
            let small = types[0].element_bits().max(types[0].lanes());
            let shape = if rng.bool() { ty.element() } else { ty };
            let constant = draft.constant(&values::random(rng, shape, small));
            if shape == ty { constant } else { draft.builder().splat(ty, constant) }
        }
    };
    let uses: Vec<Reg> = uses.iter().enumerate().map(operand).collect();
    let defs: Vec<Reg> = defs.iter().map(|&(_, ty)| draft.func.add_reg(ty)).collect();
    let imm = immediate(rng, &mut draft, opcode, types);
    draft.builder().inst(opcode, &defs, &uses, imm);
    for &result in &defs {
        draft.write(result);
    }
    let mut kernel = draft.finish(Freedom::IndependentBits).ok()?;
    let converts = form.relation == Relation::Memory && types[0] != types[1];
    let changes_sign = matches!(opcode, Opcode::Fneg | Opcode::Fabs | Opcode::Fcopysign);
    kernel.computes_floats =
        converts || form.classes[0] != legato_mir::opcode::Class::Any && !changes_sign;
    Some(kernel)
}

/// The roles and types of the results of `opcode` at these types, and those of its uses.
pub(crate) fn operand_types(
    opcode: Opcode,
    [first, second]: [Type; 2],
) -> [Vec<(Operand, Type)>; 2] {
    let form = opcode.form();
    let pieces = match opcode {
        Opcode::BuildVector => first.lanes(),
        Opcode::Phi => 1,
        _ => first.bits().max(second.bits()) / first.bits().min(second.bits()),
    };
    let type_of = |role| match role {
        Operand::T0 => first,
        Operand::T1 => second,
        Operand::Element0 => first.element(),
        Operand::Flag => first.with_int(1),
        _ => Type::P0,
    };
    let operands = |roles: &[Operand], repeats: bool| {
        let typed: Vec<_> = roles.iter().map(|&role| (role, type_of(role))).collect();
        if repeats { typed.repeat(pieces as usize) } else { typed }
    };
    [operands(form.defs, form.repeats_def), operands(form.uses, form.repeats_use)]
}

/// A random immediate for `opcode` at these types. For a phi, it also starts a new block.
pub(crate) fn immediate(
    rng: &mut Rng,
    draft: &mut Draft,
    opcode: Opcode,
    [first, second]: [Type; 2],
) -> Imm {
    match opcode.form().immediate {
        Immediate::Int => Imm::Int(i64::from(match opcode {
            Opcode::SextInreg => rng.u32(1..first.element_bits().max(2)),
            Opcode::IsFpclass => rng.u32(..1 << FLOAT_CLASSES),
            _ => rng.u32(..=first.bits().abs_diff(second.bits())) & u32::MAX << rng.u32(..6),
        })),
        Immediate::Constant => {
            let value = values::random(rng, first.element(), 64);
            draft.func.add_constant(first, |_, word| value.extract(Type::I64, 64 * word).to_u64())
        }
        Immediate::IntPredicate => Imm::IntPredicate(*rng.choice(IntPredicate::ALL).unwrap()),
        Immediate::FloatPredicate => Imm::FloatPredicate(*rng.choice(FloatPredicate::ALL).unwrap()),
        Immediate::Mem => Imm::Mem(Mem::new(second, Align::ONE)),
        Immediate::Mask => {
            draft.func.add_mask((0..first.lanes()).map(|_| rng.i32(-1..2 * second.lanes() as i32)))
        }
        Immediate::Blocks => {
            let entry = draft.func.entry();
            let next = draft.func.add_block();
            draft.builder().br(next);
            draft.cursor = Cursor::End(next);
            draft.func.add_blocks([entry])
        }
        _ => Imm::None,
    }
}
