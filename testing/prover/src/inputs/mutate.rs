//! Functions that differ a little from an example.
//!
//! An example shows where a rule applies. Its neighbours have other types, constants and users, and
//! so lie on both sides of each condition that the rule checks, or should check.

use legato_mir::interpret::{BigInt, Value};
use legato_mir::{
    Builder, FloatPredicate, Function, Id, Imm, Inst, IntPredicate, Mem, Module, Opcode, Ordering,
    Reg, Stage, Type, Verifier,
};
use legato_testing::{Rng, single, values};

use crate::rewrite::instructions;

/// The most changes to one example.
const CHANGES: u32 = 4;

type Mutation = fn(&mut Rng, &mut Function, Inst) -> Option<()>;

const MUTATIONS: [Mutation; 12] = [
    change_constant,
    change_constant,
    change_constant,
    change_immediate,
    change_opcode,
    change_operand,
    swap_operands,
    change_type,
    make_vectors,
    add_user,
    add_arbitrary_bits,
    add_side_effect,
];

/// `example` with a few changes, each of which leaves it valid.
pub(super) fn mutant(rng: &mut Rng, module: &Module, example: &Function) -> Function {
    let mut mutant = example.clone();
    let mut verifier = Verifier::default();
    let mut changes = rng.u32(1..=CHANGES);
    for _ in 0..50 * CHANGES {
        let mut changed = mutant.clone();
        let insts: Vec<Inst> = instructions(&changed).collect();
        let inst = insts[rng.usize(..insts.len())];
        let mutation = MUTATIONS[rng.usize(..MUTATIONS.len())];
        if mutation(rng, &mut changed, inst).is_some()
            && verifier.verify(module, &changed, Stage::Generic).is_ok()
        {
            mutant = changed;
            changes -= 1;
        }
        if changes == 0 {
            break;
        }
    }
    mutant
}

fn is_constant(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].opcode, Opcode::Constant | Opcode::Fconstant)
}

fn constant_value(func: &Function, constant: Inst, ty: Type) -> Value {
    let word = |index| Value::new(Type::I64, func.constant_word(constant, index));
    Value::join(ty, (0..ty.bits().div_ceil(u64::BITS)).map(word))
}

fn set_constant(func: &mut Function, constant: Inst, value: &Value) {
    let word = |_: &Function, index| value.extract(Type::I64, u64::BITS * index).to_u64();
    let imm = func.add_constant(value.ty(), word);
    func.set_imm(constant, imm);
}

/// Gives a constant another value, and often those that were equal to it too.
fn change_constant(rng: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let ty = func.ty(*func.defs(inst).first().filter(|_| is_constant(func, inst))?);
    let old = constant_value(func, inst, ty);
    let new = match rng.u32(..6) {
        0 => Value::new(ty, old.unsigned() + rng.i32(-2..=2)),
        1 => Value::new(ty, old.unsigned() ^ BigInt::from(1) << rng.u32(..ty.bits())),
        2 => Value::new(ty, ty.bits() as i32 + rng.i32(-2..=1)),
        _ => values::random(rng, ty, ty.bits()),
    };
    let is_equal = |&other: &Inst| {
        func[other].opcode == func[inst].opcode
            && func.types(other)[0] == ty
            && constant_value(func, other, ty) == old
    };
    let changed =
        if rng.bool() { instructions(func).filter(is_equal).collect() } else { vec![inst] };
    for constant in changed {
        set_constant(func, constant, &new);
    }
    Some(())
}

fn change_immediate(rng: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let imm = match func[inst].imm {
        _ if is_constant(func, inst) => return None,
        Imm::IntPredicate(_) => Imm::IntPredicate(*rng.choice(IntPredicate::ALL)?),
        Imm::FloatPredicate(_) => Imm::FloatPredicate(*rng.choice(FloatPredicate::ALL)?),
        Imm::Int(old) if rng.bool() => Imm::Int(old + rng.choice([-8, -1, 1, 8])?),
        Imm::Int(_) => Imm::Int(rng.i64(..64).rem_euclid(64)),
        Imm::Mem(mem) if rng.bool() => Imm::Mem(Mem { volatile: true, ..mem }),
        Imm::Mem(mem) => Imm::Mem(Mem { ty: Type::int(8 << rng.u32(..4)), ..mem }),
        Imm::Mask(_) => {
            let mut mask = func.mask(inst).to_vec();
            let lane = rng.usize(..mask.len());
            mask[lane] = rng.i32(-1..2 * func.types(inst)[1].lanes() as i32);
            func.add_mask(mask)
        }
        _ => return None,
    };
    func.set_imm(inst, imm);
    Some(())
}

/// The tables list related opcodes side by side.
fn change_opcode(rng: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let old = func[inst].opcode;
    let new = *Opcode::ALL.get((old as usize).checked_add_signed(rng.isize(-3..=3))?)?;
    (new != old && new.form() == old.form()).then(|| func.set_opcode(inst, new))
}

fn change_operand(rng: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let index = rng.choice(0..func.uses(inst).len())?;
    let ty = func.ty(func.uses(inst)[index]);
    let defs = instructions(func).take_while(|&it| it != inst).flat_map(|it| func.defs(it));
    let values: Vec<Reg> =
        func.params.iter().chain(defs).copied().filter(|&it| func.ty(it) == ty).collect();
    func.set_use(inst, index, rng.choice(values)?);
    Some(())
}

fn swap_operands(rng: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let mut uses = func.uses(inst).to_vec();
    let index = rng.choice(1..uses.len())?;
    uses.swap(index - 1, index);
    func.set_uses(inst, &uses);
    Some(())
}

/// Gives each register, access and constant the type that `map` makes of its own.
fn map_types(func: &mut Function, map: impl Fn(Type) -> Type) {
    for reg in (0..func.reg_count()).map(Reg::new) {
        func.set_type(reg, map(func.ty(reg)));
    }
    for param in func.signature.params.iter_mut().chain(&mut func.signature.results) {
        param.ty = map(param.ty);
    }
    for inst in instructions(func).collect::<Vec<_>>() {
        if let Imm::Mem(mem) = func[inst].imm {
            func.set_imm(inst, Imm::Mem(Mem { ty: map(mem.ty), ..mem }));
        } else if is_constant(func, inst) {
            let result = func.defs(inst)[0];
            let ty = func.ty(result);
            set_constant(func, inst, &constant_value(func, inst, ty.element()));
            if ty.is_vector() {
                let imm = func[inst].imm;
                let opcode = func[inst].opcode;
                let mut builder = Builder::before(func, inst);
                let lane = builder.value(opcode, ty.element(), &[], imm);
                builder.inst(
                    Opcode::BuildVector,
                    &[result],
                    &vec![lane; ty.lanes() as usize],
                    Imm::None,
                );
                func.erase(inst);
            }
        }
    }
}

fn change_type(rng: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let old = func.ty(*rng.choice(func.operands(inst))?).element();
    let usual = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];
    let all = single::scalars().filter(|ty| ty.bits() <= Type::I128.bits()).chain(usual);
    let new = rng.choice(all.filter(|ty| ty.is_float() == old.is_float()).collect::<Vec<_>>())?;
    map_types(func, |ty| if ty.element() == old { ty.with_element(new) } else { ty });
    Some(())
}

fn make_vectors(rng: &mut Rng, func: &mut Function, _: Inst) -> Option<()> {
    let has_vectors = (0..func.reg_count()).any(|index| func.ty(Reg::new(index)).is_vector());
    let lanes = rng.u32(1..=4);
    (!has_vectors).then(|| map_types(func, |ty| ty.vector(lanes)))
}

/// Returns a result too.
fn add_user(_: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let result = *func.defs(inst).first()?;
    let exit = instructions(func).find(|&it| func[it].opcode == Opcode::Ret)?;
    func.set_uses(exit, &[func.uses(exit), &[result]].concat());
    func.signature.results.push(func.ty(result).into());
    Some(())
}

/// Makes an operand arbitrary, wholly or in its high bits.
fn add_arbitrary_bits(rng: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let index = rng.choice(0..func.uses(inst).len())?;
    let old = func.uses(inst)[index];
    let ty = func.ty(old);
    let kept = if ty.is_int() { rng.u32(..ty.element_bits()) } else { 0 };
    let mut builder = Builder::before(func, inst);
    let new = if kept == 0 || rng.bool() {
        builder.undef(ty)
    } else {
        let low = builder.cast(Opcode::Trunc, ty.with_int(kept), old);
        builder.cast(Opcode::Anyext, ty, low)
    };
    func.set_use(inst, index, new);
    Some(())
}

fn add_side_effect(rng: &mut Rng, func: &mut Function, inst: Inst) -> Option<()> {
    let access = instructions(func).find(|&it| func[it].opcode.is_load())?;
    let address = func.uses(access)[0];
    let mut builder = Builder::before(func, inst);
    if rng.bool() {
        builder.inst(Opcode::Fence, &[], &[], Imm::Ordering(Ordering::Sequential));
    } else {
        let byte = builder.constant(Type::I8, 0);
        builder.store(byte, address, Mem::new(Type::I8, legato_mir::Align::ONE));
    }
    Some(())
}
