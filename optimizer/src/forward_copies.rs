//! Does without the temporaries that large structs and arrays are copied through. SROA has taken the
//! small ones, and dead store elimination removes the copies that this pass leaves unread.
//!
//! - A copy or a `byval` argument reads the original of what was copied just before.
//! - A slot that only ever holds a copy of a constant is that constant.
//! - A slot that is filled and then copied to another is that other one: results are built in place.

use legato_mir::debug::{Anchor, Value};
use legato_mir::{
    Block, Builder, Function, Id, IdVec, Imm, Inst, InstData, Opcode, Passing, Reach, Slot,
    StackSlot, Type,
};

use crate::Context;
use crate::accesses::is_access;
use crate::alias::{Aliases, Location, Object};
use crate::stale_memory::{AreaBytes, StaleMemory};

/// How many instructions a search looks back at.
const HORIZON: usize = 128;

pub fn forward_copies(func: &mut Function, cx: &mut Context) {
    let insts = || (0..func.inst_count()).map(Inst::new).filter(|&it| func.block_of(it).is_some());
    if func.returns_twice || !insts().any(|inst| is_copy(func, inst)) {
        return;
    }
    let aliases = Aliases::compute(func, cx.globals, cx.analyses);
    let order: Vec<Block> = cx.analyses.cfg(func).reverse_postorder().to_vec();
    let accesses: Vec<Inst> = order
        .iter()
        .flat_map(|&block| func.insts(block))
        .filter(|&it| is_access(func, it))
        .collect();
    for &inst in &accesses {
        if read_originals(func, &aliases, inst) {
            cx.steps.note(func, inst, "it reads the original of a copy");
        }
    }
    let mut usages = slot_usages(func, &aliases, &accesses);
    let mut replacements = IdVec::filled(func.slots.len(), None);
    let mut stale = StaleMemory::default();
    for inst in accesses {
        let Some(copy) = BlockCopy::of(func, &aliases, inst) else { continue };
        let found = copy
            .of_constant(func, cx, &usages)
            .or_else(|| copy.of_temporary(func, &aliases, &usages));
        if let Some((slot, replacement)) = found {
            if func[replacement].opcode == Opcode::FrameIndex {
                let start = pass_on_start(func, inst, slot, func[replacement].imm);
                if func.debug.has_values() {
                    // The target is filled before the source says so.
                    let target = AreaBytes::slot(func[replacement].imm.slot());
                    stale.hide(Anchor::after(func, start), target.clone());
                    stale.show(Anchor::after(func, inst), target);
                }
            } else {
                let constant = func[replacement].imm.symbol();
                func.debug.values.move_slot(slot, |_| Value::Symbol(constant));
            }
            replacements[slot] = Some(replacement);
            // What is known of these two slots no longer holds.
            for object in [copy.to.object, copy.from.object] {
                if let Some(Object::Slot(slot)) = object {
                    usages[slot].is_open = false;
                }
            }
            cx.steps.note(func, inst, "the temporary is not needed");
            func.erase(inst);
        }
    }
    stale.apply(func, cx.analyses);
    replace_slots(func, &replacements);
}

fn is_copy(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].opcode, Opcode::Memcpy | Opcode::Memmove)
}

/// Says whether anything has changed.
fn read_originals(func: &mut Function, aliases: &Aliases, inst: Inst) -> bool {
    let mut reads = Vec::new();
    if is_copy(func, inst) {
        reads.push((1, aliases.block_at(func, inst, 1)));
    } else if matches!(func[inst].opcode, Opcode::Call | Opcode::Invoke)
        && func.call(inst).tail.is_none()
    {
        for (index, param) in func.call_arguments(inst).enumerate() {
            if let Passing::ByValue(size) = param.abi.passing {
                reads.push((
                    index,
                    aliases.location(func, func.uses(inst)[index], Some(size.into())),
                ));
            }
        }
    }
    let mut has_changed = false;
    for (index, location) in reads {
        let Some((copy, offset)) = copy_that_wrote(func, aliases, inst, &location) else {
            continue;
        };
        let original = aliases.block_at(func, copy, 1);
        if is_copy(func, inst) && aliases.may_alias(&aliases.block_at(func, inst, 0), &original) {
            continue;
        }
        let base = func.uses(copy)[1];
        let pointer = Builder::before(func, inst).offset(base, offset as i64);
        func.set_use(inst, index, pointer);
        has_changed = true;
    }
    has_changed
}

fn earlier_accesses(func: &Function, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
    let earlier = std::iter::successors(func.prev_inst(inst), |&inst| func.prev_inst(inst));
    earlier.take(HORIZON).filter(|&inst| is_access(func, inst))
}

/// The copy whose bytes, from some offset on, `location` holds at `inst`, and whose original is unchanged.
fn copy_that_wrote(
    func: &Function,
    aliases: &Aliases,
    inst: Inst,
    location: &Location,
) -> Option<(Inst, u64)> {
    let earlier = earlier_accesses(func, inst);
    let copy = earlier.clone().find(|&other| aliases.may_write(func, other, location))?;
    if !is_copy(func, copy) {
        return None;
    }
    let written = aliases.block_at(func, copy, 0);
    let offset = written.offset_of(location)?;
    let original = aliases.block_at(func, copy, 1);
    let mut between = earlier.take_while(|&other| other != copy);
    let is_changed = aliases.may_alias(&written, &original)
        || between.any(|other| aliases.may_write(func, other, &original));
    (!is_changed).then_some((copy, offset))
}

#[derive(Clone, Copy)]
struct Usage {
    /// Whether its address has not escaped, and this pass has not merged it with another.
    is_open: bool,
    /// How many instructions are given its address, and how many of those may write there.
    accesses: u32,
    writes: u32,
}

fn slot_usages(func: &Function, aliases: &Aliases, accesses: &[Inst]) -> IdVec<Slot, Usage> {
    let mut usages = IdVec::default();
    for slot in func.slots.ids() {
        let is_open = aliases.is_slot_hidden(slot) && !func.slots[slot].is_root;
        usages.push(Usage { is_open, accesses: 0, writes: 0 });
    }
    for &inst in accesses {
        for (index, slot) in slot_operands(func, aliases, inst) {
            let only_reads = match func[inst].opcode {
                Opcode::Memcpy | Opcode::Memmove => index == 1,
                Opcode::Call | Opcode::Invoke => func.call(inst).effects.writes == Reach::Nothing,
                opcode => opcode.is_load(),
            };
            usages[slot].accesses += 1;
            usages[slot].writes += u32::from(!only_reads);
        }
    }
    // Two slots that become one would compare equal, here or in a callee.
    for inst in func.layout().flat_map(|block| func.insts(block)) {
        let may_compare = |index: usize| match func[inst].opcode {
            Opcode::Call | Opcode::Invoke => func
                .call_arguments(inst)
                .nth(index)
                .is_none_or(|it| it.abi.passing == Passing::Direct),
            opcode => opcode == Opcode::Icmp,
        };
        for (_, slot) in slot_operands(func, aliases, inst).filter(|it| may_compare(it.0)) {
            usages[slot].is_open = false;
        }
    }
    usages
}

/// The uses of `inst` that point into slots.
fn slot_operands(
    func: &Function,
    aliases: &Aliases,
    inst: Inst,
) -> impl Iterator<Item = (usize, Slot)> {
    let pointers = func.uses(inst).iter().enumerate().filter(|&(_, &reg)| func.ty(reg) == Type::P0);
    pointers.filter_map(|(index, &pointer)| match aliases.object(func, pointer) {
        Some(Object::Slot(slot)) => Some((index, slot)),
        _ => None,
    })
}

/// A `G_MEMCPY` or a `G_MEMMOVE`.
struct BlockCopy {
    inst: Inst,
    to: Location,
    from: Location,
}

impl BlockCopy {
    fn of(func: &Function, aliases: &Aliases, inst: Inst) -> Option<BlockCopy> {
        is_copy(func, inst).then(|| BlockCopy {
            inst,
            to: aliases.block_at(func, inst, 0),
            from: aliases.block_at(func, inst, 1),
        })
    }

    /// The slot that this fills with a constant, and the constant's address.
    fn of_constant(
        &self,
        func: &Function,
        cx: &Context,
        usages: &IdVec<Slot, Usage>,
    ) -> Option<(Slot, Inst)> {
        let slot = whole_slot(func, &self.to, usages)?;
        let global = func.def_if(func.uses(self.inst)[1], Opcode::GlobalValue)?;
        let data = cx.globals.constant(func[global].imm.symbol())?;
        let fits = data.align >= func.slots[slot].align && Some(data.size) >= self.to.size;
        (fits && usages[slot].writes == 1).then_some((slot, global))
    }

    /// The slot that this copies from, and the address of the one that it copies to, if all other uses
    /// of the first come right before, while nothing looks at the second.
    fn of_temporary(
        &self,
        func: &Function,
        aliases: &Aliases,
        usages: &IdVec<Slot, Usage>,
    ) -> Option<(Slot, Inst)> {
        let temporary = whole_slot(func, &self.from, usages)?;
        let target = whole_slot(func, &self.to, usages)?;
        if temporary == target || func.slots[target].align < func.slots[temporary].align {
            return None;
        }
        let mut unseen = usages[temporary].accesses - 1;
        for inst in earlier_accesses(func, self.inst) {
            // In a loop, a slot with no start of its lifetime here might carry bytes round.
            if func[inst].opcode == Opcode::LifetimeStart && func[inst].imm.slot() == temporary {
                return (unseen == 0).then_some((temporary, func.def(self.to.address.base)?));
            }
            if aliases.may_read(func, inst, &self.to) || aliases.may_write(func, inst, &self.to) {
                return None;
            }
            unseen -=
                slot_operands(func, aliases, inst).filter(|it| it.1 == temporary).count() as u32;
        }
        None
    }
}

/// The slot that `location` is all of, if it is open.
fn whole_slot(func: &Function, location: &Location, usages: &IdVec<Slot, Usage>) -> Option<Slot> {
    let slot = func[func.def_if(location.address.base, Opcode::FrameIndex)?].imm.slot();
    let is_whole = location.address.terms.is_empty()
        && location.address.offset == 0
        && location.size == Some(func.slots[slot].size.into());
    (is_whole && usages[slot].is_open).then_some(slot)
}

/// The `copy` showed stack colouring that the old contents of `target` do not matter. The start of the
/// `temporary` shows that in its place. A slot with markers needs one for its earlier contents too.
///
/// Gives the `G_LIFETIME_START` that it has changed.
fn pass_on_start(func: &mut Function, copy: Inst, temporary: Slot, target: Imm) -> Inst {
    let starts_temporary = |&inst: &Inst| {
        func[inst].opcode == Opcode::LifetimeStart && func[inst].imm.slot() == temporary
    };
    let start = earlier_accesses(func, copy).find(starts_temporary).expect("it has been seen");
    func.set_imm(start, target);
    func.slots[temporary] = StackSlot::EMPTY;
    Builder::new(func, func.start_of(func.entry())).inst(Opcode::LifetimeStart, &[], &[], target);
    start
}

/// Each replacement is an instruction that makes the other address.
fn replace_slots(func: &mut Function, replacements: &IdVec<Slot, Option<Inst>>) {
    for inst in (0..func.inst_count()).map(Inst::new) {
        if func[inst].opcode == Opcode::FrameIndex
            && func.block_of(inst).is_some()
            && let Some(address) = replacements[func[inst].imm.slot()]
        {
            let [result] = func.regs(inst);
            let InstData { opcode, imm, .. } = func[address];
            Builder::before(func, inst).inst(opcode, &[result], &[], imm);
            func.erase(inst);
        }
    }
}
