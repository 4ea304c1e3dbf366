//! Strength reduction: what grows steadily is kept in a counter, and not computed anew.

use foldhash::HashSet;
use legato_mir::{Builder, Cursor, Function, Inst, Opcode, Reg, Type};

use super::copy::Copier;
use super::expand::{Expander, multiply};
use super::induction::{Affine, Induction, offset_from};
use super::nest::{Loop, add_phi, terminator};
use crate::Steps;

/// Each product takes a register for its value and one for its step.
const MAX_PRODUCTS: usize = 3;
/// Each base takes a register.
const MAX_BASES: usize = 6;
/// A new counter costs an addition in each iteration, so its users must run about as often.
const MIN_SHARE: f32 = 0.5;
/// An addressing mode can scale an index by up to so many bytes.
const MAX_SCALE: i64 = 8;

/// A counter times an invariant, as in the index `k * n + j`, becomes a phi that grows by an invariant.
/// Its step is the difference between its values in the first two iterations. Says whether there was one.
pub(super) fn reduce_products(func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool {
    if !lp.insts(func).any(|inst| func[inst].opcode == Opcode::Mul) {
        return false;
    }
    let induction = Induction::new(func, lp);
    let (computation, products) = find_products(func, &induction);
    if !(1..=MAX_PRODUCTS).contains(&products.len()) {
        return false;
    }
    let entry = Cursor::Before(terminator(func, lp.preheader));
    let [first, second] = [0, 1].map(|iteration| {
        let mut copy = Copier::default();
        for counter in &induction.counters {
            let builder = &mut lp.before(func);
            let step =
                builder.constant(builder.ty(counter.value).as_int(), iteration * counter.step);
            copy.set(counter.value, advance(builder, counter.start, step));
        }
        for &inst in &computation {
            copy.copy_inst(func, inst, entry);
        }
        copy
    });
    for product in products {
        let builder = &mut lp.before(func);
        let [before, after] = [&first, &second].map(|copy| match builder.ty(product) {
            Type::P0 => builder.cast(Opcode::PtrToInt, Type::I64, copy.value(product)),
            _ => copy.value(product),
        });
        let step = builder.sub(after, before);
        let counter = add_counter(func, lp, first.value(product), step);
        let def = func.def(product).expect("the loop defines it");
        steps.note(func, def, "keep the product in a counter");
        Builder::before(func, def).copy(product, counter);
        func.erase(def);
    }
    true
}

/// The instructions that are invariant or linear in the counters. And of the linear values that hold a
/// product of a counter and an invariant, the ones that other instructions read.
fn find_products(func: &Function, induction: &Induction) -> (Vec<Inst>, Vec<Reg>) {
    use Opcode::*;
    let lp = induction.lp;
    let mut linear: HashSet<Reg> = induction.counters.iter().map(|it| it.value).collect();
    let mut with_product = HashSet::default();
    let mut computation = Vec::new();
    let mut products = Vec::new();
    for inst in lp.insts(func) {
        let uses = func.uses(inst);
        let is_invariant = |reg: &Reg| induction.is_invariant(func, *reg);
        let holds_product = uses.iter().any(|reg| with_product.contains(reg));
        let has_constant = uses.last().is_some_and(|&reg| func.constant(reg).is_some());
        let is_linear = match func[inst].opcode {
            // Neighbouring values share their counter.
            Add | PtrAdd if holds_product && has_constant => false,
            Add | Sub | PtrAdd | Trunc => true,
            Mul => uses.iter().any(is_invariant),
            Shl => has_constant,
            _ => false,
        };
        if func.defs(inst).first().is_some_and(is_invariant) {
            computation.push(inst);
        } else if is_linear && uses.iter().all(|reg| linear.contains(reg) || is_invariant(reg)) {
            computation.push(inst);
            linear.extend(func.defs(inst));
            if holds_product || func[inst].opcode == Mul && !has_constant {
                with_product.insert(func.defs(inst)[0]);
            }
        } else if func.block_of(inst).is_some_and(|block| lp.always_passes(block)) {
            products.extend(uses.iter().filter(|reg| with_product.contains(reg)));
        }
    }
    products.sort_unstable();
    products.dedup();
    (computation, products)
}

/// The accesses whose addresses differ by constants.
struct Group {
    /// The address of the first.
    base: Affine,
    /// Each with its distance from the first.
    accesses: Vec<(Inst, i64)>,
    is_costly: bool,
}

/// An address that grows by a constant, but takes more to compute than an addressing mode can do,
/// becomes an invariant base plus a counter. That is one of the loop's own if scaling it by the size of
/// the access will do, and else a new one, which all addresses with that step share.
pub(super) fn reduce_addresses(func: &mut Function, lp: &Loop, steps: &mut Steps) {
    let induction = Induction::new(func, lp);
    let Some(groups) = costly_groups(func, &induction) else { return };
    let mut expander = Expander::new(lp);
    for groups in groups.chunk_by(|first, second| first.base.step == second.base.step) {
        let step = groups[0].base.step;
        let stride = lp.before(func).constant(Type::I64, step);
        let mut offset = None;
        for group in groups {
            let size = i64::from(func[group.accesses[0].0].imm.mem().ty.bytes());
            let own = induction.counters.iter().find(|counter| {
                func.ty(counter.value) == Type::I64
                    && size <= MAX_SCALE
                    && counter.step.checked_mul(size) == Some(step)
            });
            let mut base = group.base.clone();
            if let Some(counter) = own {
                base = base.plus(-size, &Affine::term(counter.start, true));
            }
            let mut base = expander.first(&mut lp.before(func), &base, Type::P0);
            let index = match own {
                Some(counter) => Some((counter.value, size)),
                None if groups.len() == 1 => {
                    base = add_counter(func, lp, base, stride);
                    None
                }
                None => {
                    let zero = lp.before(func).constant(Type::I64, 0);
                    Some((*offset.get_or_insert_with(|| add_counter(func, lp, zero, stride)), 1))
                }
            };
            for &(access, distance) in &group.accesses {
                steps.note(func, access, "reduce the strength of the address");
                let builder = &mut Builder::before(func, access);
                let mut address = base;
                if let Some((index, scale)) = index {
                    let scaled = multiply(builder, index, scale);
                    address = builder.ptr_add(base, scaled);
                }
                let address = builder.offset(address, distance);
                func.set_use(access, func.uses(access).len() - 1, address);
            }
        }
    }
}

/// In order of their steps. `None` if there are too many.
fn costly_groups(func: &Function, induction: &Induction) -> Option<Vec<Group>> {
    let lp = induction.lp;
    let mut groups: Vec<Group> = Vec::new();
    for &block in &lp.blocks {
        let is_hot = lp.profile.frequency(block) >= MIN_SHARE * lp.profile.frequency(lp.header);
        for inst in func.insts(block) {
            if !func[inst].opcode.is_load() && func[inst].opcode != Opcode::Store {
                continue;
            }
            let [_, address] = func.regs(inst);
            let form = induction.exact_affine(func, address);
            let Some(form) = form.filter(|form| form.step != 0) else { continue };
            let is_costly = is_hot && !is_addressing_mode(func, induction, address);
            match groups.iter_mut().find_map(|it| Some((it.base.distance_to(&form)?, it))) {
                Some((distance, group)) => {
                    group.accesses.push((inst, distance));
                    group.is_costly |= is_costly;
                }
                None => groups.push(Group { base: form, accesses: vec![(inst, 0)], is_costly }),
            }
            if groups.len() > MAX_BASES {
                return None;
            }
        }
    }
    groups.retain(|group| group.is_costly);
    groups.sort_by_key(|group| group.base.step);
    Some(groups)
}

/// Whether `address` is a counter, or an invariant plus a scaled one, with constants added.
fn is_addressing_mode(func: &Function, induction: &Induction, address: Reg) -> bool {
    let is_counter =
        |reg| induction.counters.iter().any(|it| offset_from(func, it.value, reg).is_some());
    if is_counter(address) {
        return true;
    }
    let address = func.with_constant(address, Opcode::PtrAdd).map_or(address, |(rest, _)| rest);
    let Some([base, offset]) = func.operands_of(address, Opcode::PtrAdd) else { return false };
    let index = match func.with_constant(offset, Opcode::Shl) {
        Some((index, amount)) if amount <= MAX_SCALE.ilog2().into() => index,
        _ => offset,
    };
    induction.is_invariant(func, base) && is_counter(index)
}

fn add_counter(func: &mut Function, lp: &Loop, start: Reg, step: Reg) -> Reg {
    let counter = func.add_reg(func.ty(start));
    let next = advance(&mut Builder::before(func, terminator(func, lp.latch)), counter, step);
    add_phi(func, lp.header, counter, &[(lp.preheader, start), (lp.latch, next)]);
    counter
}

/// An integer or a pointer, `step` further on.
fn advance(builder: &mut Builder, value: Reg, step: Reg) -> Reg {
    let opcode = if builder.ty(value).is_pointer() { Opcode::PtrAdd } else { Opcode::Add };
    builder.op(opcode, &[value, step])
}
