//! Alias analysis: whether two accesses may touch the same bytes, and whether an instruction may
//! read or write a given place.
//!
//! Three things can tell two [`Location`]s apart, and are asked in this order.
//!
//! 1. Their [`Address`]es differ by a constant. That settles it either way. Or they have one base, and
//!    bounds checks keep their indices so small that one ends before the other starts.
//! 2. They lie in different [`Object`]s.
//! 3. The [`types`] of the accesses cannot overlap.
//!
//! The first holds only while the registers of the addresses keep their values. So across the back
//! edge of a loop, ask only about a location whose registers are defined outside that loop.

mod address;
mod objects;
mod types;

use legato_mir::cfg::Analyses;
use legato_mir::{AliasTag, Align, Function, Inst, Opcode, Passing, Reach, Reg, Slot, Type};

pub(crate) use address::Address;
use objects::Objects;
pub(crate) use objects::{Object, sources};

use crate::Globals;

/// Bytes in memory.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Location {
    pub address: Address,
    /// `None` stands for any part of the object, before the address too.
    pub size: Option<u64>,
    /// The [`Address::spread`] at the access, if it is known.
    pub spread: Option<u32>,
    /// `None` if it could be any at all.
    pub object: Option<Object>,
    pub tag: Option<AliasTag>,
}

impl Location {
    /// How many bytes into this location `part` starts, if it is sure to lie within it.
    pub fn offset_of(&self, part: &Location) -> Option<u64> {
        let offset = u64::try_from(self.address.distance_to(&part.address)?).ok()?;
        (offset.checked_add(part.size?)? <= self.size?).then_some(offset)
    }
}

/// It stays true while a pass moves, removes and copies instructions, but lets no address escape.
pub(crate) struct Aliases<'a> {
    globals: &'a Globals<'a>,
    objects: Objects,
}

impl<'a> Aliases<'a> {
    pub fn compute(func: &Function, globals: &'a Globals<'a>, analyses: &mut Analyses) -> Self {
        let order = analyses.cfg(func).reverse_postorder();
        Aliases { globals, objects: Objects::compute(func, globals.module, order) }
    }

    /// What `pointer` points into. `None` if that could be any object at all.
    pub fn object(&self, func: &Function, pointer: Reg) -> Option<Object> {
        self.objects.of_new(func, pointer)
    }

    pub fn location(&self, func: &Function, pointer: Reg, size: Option<u64>) -> Location {
        let object = self.object(func, pointer);
        Location { address: Address::of(func, pointer), size, spread: None, object, tag: None }
    }

    /// What a load of any kind reads, or a `G_STORE` writes.
    pub fn accessed(&self, func: &Function, inst: Inst) -> Location {
        let mem = func[inst].imm.mem();
        let [_, pointer] = func.regs(inst);
        let location = self.location(func, pointer, Some(mem.ty.bytes().into()));
        let spread = func.block_of(inst).and_then(|block| location.address.spread(func, block));
        Location { tag: mem.tag, spread, ..location }
    }

    /// The bytes at use `index` of a `G_MEMCPY`, a `G_MEMMOVE` or a `G_MEMSET`.
    pub fn block_at(&self, func: &Function, inst: Inst, index: usize) -> Location {
        let uses = func.uses(inst);
        self.location(func, uses[index], func.unsigned_constant(uses[2]))
    }

    pub fn may_alias(&self, first: &Location, second: &Location) -> bool {
        if let (Some(first_size), Some(second_size)) = (first.size, second.size)
            && first.address.base == second.address.base
        {
            // Terms that differ leave the distance known only modulo their common power of two.
            let mut known_bits = u64::MAX;
            let is_exact = first.address.terms == second.address.terms;
            if !is_exact {
                let terms = first.address.terms.iter().chain(&second.address.terms);
                let scales = terms.fold(0, |scales, term| scales | term.scale as u64);
                known_bits = scales.wrapping_sub(1) & !scales;
            }
            let distance = second.address.offset.wrapping_sub(first.address.offset) as u64;
            let overlaps = distance & known_bits < first_size
                || distance.wrapping_neg() & known_bits < second_size;
            if is_exact || !overlaps {
                return overlaps;
            }
            if let Some((first_spread, second_spread)) = first.spread.zip(second.spread)
                && distance >= first_size.saturating_add(first_spread.into())
                && distance.wrapping_neg() >= second_size.saturating_add(second_spread.into())
            {
                return false;
            }
        }
        if !self.may_share_object(first.object, second.object) {
            return false;
        }
        // Two slots of different types may have been made one.
        if first.object == second.object && matches!(first.object, Some(Object::Slot(_))) {
            return true;
        }
        let (Some(first), Some(second)) = (first.tag, second.tag) else { return true };
        types::may_alias(&self.globals.module.alias_types, first, second)
    }

    /// Whether `location` may hold something else after `inst`. Synchronization counts, since it
    /// lets the stores of other threads be seen.
    pub fn may_write(&self, func: &Function, inst: Inst, location: &Location) -> bool {
        use Opcode::*;
        if !func.has_side_effects(inst) || self.is_constant(location) {
            return false;
        }
        match func[inst].opcode {
            Store if func[inst].imm.mem().is_plain() => {
                self.may_alias(&self.accessed(func, inst), location)
            }
            Memcpy | Memmove | Memset => self.may_alias(&self.block_at(func, inst, 0), location),
            Call | Invoke => {
                self.reaches(func, inst, func.call(inst).effects.writes, location)
                    || is_root(func, location) && func.call(inst).is_safepoint()
                    || self.gives_time_to_others(func, inst, location)
            }
            LifetimeStart | LifetimeEnd => {
                self.may_share_object(Some(Object::Slot(func[inst].imm.slot())), location.object)
            }
            _ => self.has_other_effect_on(func, inst, location),
        }
    }

    /// Whether what `location` holds before `inst` may matter: `inst` reads it, or lets others do so
    /// by returning, unwinding or synchronizing.
    pub fn may_read(&self, func: &Function, inst: Inst, location: &Location) -> bool {
        use Opcode::*;
        let outlives_frame = !location.object.is_some_and(Object::is_on_stack);
        match func[inst].opcode {
            Load | SextLoad | ZextLoad if func[inst].imm.mem().is_plain() => {
                self.may_alias(&self.accessed(func, inst), location)
            }
            Store if func[inst].imm.mem().is_plain() => false,
            Memset | LifetimeStart | LifetimeEnd => false,
            Memcpy | Memmove => self.may_alias(&self.block_at(func, inst, 1), location),
            Call | Invoke => {
                let effects = func.call(inst).effects;
                outlives_frame && !effects.always_returns
                    || self.reaches(func, inst, effects.reads, location)
                    || is_root(func, location) && func.call(inst).is_safepoint()
                    || self.is_passed_by_value(func, inst, location)
                    || self.gives_time_to_others(func, inst, location)
            }
            Ret => outlives_frame,
            _ => func.has_side_effects(inst) && self.has_other_effect_on(func, inst, location),
        }
    }

    /// Whether no other thread, signal handler or caller can see `location`.
    pub fn is_private(&self, location: &Location) -> bool {
        location.object.is_some_and(|object| object.is_on_stack() && self.objects.is_hidden(object))
    }

    /// Whether the address of `slot` has not escaped.
    pub fn is_slot_hidden(&self, slot: Slot) -> bool {
        self.objects.is_hidden(Object::Slot(slot))
    }

    /// Whether a callee has no way into this function's frame, other than through its arguments.
    pub fn is_frame_hidden(&self, func: &Function) -> bool {
        use Opcode::{DynStackAlloc, FrameAddress, VaStart};
        let params = func.params.iter().zip(&func.signature.params);
        let copies = params.filter(|(_, param)| matches!(param.abi.passing, Passing::ByValue(_)));
        let slots = func.slots.ids().map(Object::Slot);
        let mut objects = slots.chain(copies.map(|(&reg, _)| Object::Stack(reg)));
        let mut insts = func.layout().flat_map(|block| func.insts(block));
        objects.all(|object| self.objects.is_hidden(object))
            && !insts
                .any(|inst| matches!(func[inst].opcode, DynStackAlloc | FrameAddress | VaStart))
    }

    /// Whether an argument of `call` may point into this function's frame.
    pub fn lends_frame(&self, func: &Function, call: Inst) -> bool {
        let mut pointers = func.uses(call).iter().filter(|&&reg| func.ty(reg) == Type::P0);
        pointers.any(|&pointer| self.object(func, pointer).is_none_or(Object::is_on_stack))
    }

    /// Whether a plain load of `location` may be meant to see a store from another thread.
    pub fn may_be_polled(&self, location: &Location) -> bool {
        !self.globals.module.is_race_free
            && !self.is_private(location)
            && !self.is_constant(location)
    }

    /// Whether `location` can be read anywhere in the function without a fault. A slot outside its
    /// lifetime can, though it holds arbitrary bits.
    pub fn is_dereferenceable(&self, func: &Function, location: &Location) -> bool {
        let Address { base, ref terms, offset } = location.address;
        let extent = match func.def(base).map(|def| (func[def].opcode, func[def].imm)) {
            Some((Opcode::FrameIndex, imm)) => Some(func.slots[imm.slot()].size.into()),
            Some((Opcode::GlobalValue, imm)) => self.globals.data(imm.symbol()).map(|it| it.size),
            _ => None,
        };
        let end =
            u64::try_from(offset).ok().zip(location.size).map(|(at, size)| at.saturating_add(size));
        terms.is_empty() && end.zip(extent).is_some_and(|(end, extent)| end <= extent)
    }

    /// Whether the place of a load or a store can be read anywhere in the function, with the alignment
    /// that the access claims.
    pub fn is_speculatable(&self, func: &Function, access: Inst) -> bool {
        let location = self.accessed(func, access);
        let align = match location.object {
            Some(Object::Slot(slot)) => func.slots[slot].align,
            Some(Object::Global(it)) => self.globals.data(it).map_or(Align::ONE, |data| data.align),
            _ => Align::ONE,
        };
        self.is_dereferenceable(func, &location)
            && align.at_offset(location.address.offset as u64) >= func[access].imm.mem().align
    }

    #[inline]
    pub fn is_constant(&self, location: &Location) -> bool {
        matches!(location.object, Some(Object::Global(it)) if self.globals.constant(it).is_some())
    }

    fn may_share_object(&self, first: Option<Object>, second: Option<Object>) -> bool {
        let (Some(first), Some(second)) = (first, second) else { return true };
        match (first, second) {
            _ if first == second => true,
            (Object::Unknown, other) | (other, Object::Unknown) => !self.objects.is_hidden(other),
            (Object::Outside, other) | (other, Object::Outside) => !other.is_local(),
            _ => false,
        }
    }

    fn is_hidden(&self, location: &Location) -> bool {
        location.object.is_some_and(|object| self.objects.is_hidden(object))
    }

    /// Whether a call with this reach can get at `location`.
    fn reaches(&self, func: &Function, call: Inst, reach: Reach, location: &Location) -> bool {
        match reach {
            Reach::Nothing => false,
            Reach::Anything if !self.is_hidden(location) => true,
            Reach::Anything | Reach::Arguments => {
                func.uses(call).iter().zip(func.call_arguments(call)).any(|(&argument, param)| {
                    let is_copied = matches!(param.abi.passing, Passing::ByValue(_));
                    param.ty == Type::P0
                        && !is_copied
                        && self.may_point_to(func, argument, location)
                })
            }
        }
    }

    /// Whether `call` may be a wait or a delay, in which another thread is to get at `location`.
    fn gives_time_to_others(&self, func: &Function, call: Inst, location: &Location) -> bool {
        !func.call(call).effects.always_returns && self.may_be_polled(location)
    }

    fn is_passed_by_value(&self, func: &Function, call: Inst, location: &Location) -> bool {
        func.uses(call).iter().zip(func.call_arguments(call)).any(|(&argument, param)| {
            matches!(param.abi.passing, Passing::ByValue(_))
                && self.may_point_to(func, argument, location)
        })
    }

    fn may_point_to(&self, func: &Function, pointer: Reg, location: &Location) -> bool {
        self.may_share_object(self.object(func, pointer), location.object)
    }

    /// For a side effect that is not understood, such as an atomic access or assembly. Any address
    /// that it is given has escaped.
    fn has_other_effect_on(&self, func: &Function, inst: Inst, location: &Location) -> bool {
        use Opcode::*;
        match func[inst].opcode {
            Br | BrCond | Switch | BrJumpTable | BrIndirect | Ret | Unreachable => false,
            Prefetch | LandingPad | ReadPinned | WritePinned => false,
            // These end or begin the life of memory on the stack.
            DynStackAlloc | StackRestore => !matches!(location.object, Some(Object::Slot(_))),
            _ => !self.is_private(location),
        }
    }
}

/// Whether a collector knows of `location`, even if its address has not escaped.
fn is_root(func: &Function, location: &Location) -> bool {
    matches!(location.object, Some(Object::Slot(slot)) if func.slots[slot].is_root)
}

/// Whether control is sure to go on to the next instruction after `inst`, which is no terminator.
/// Undefined behaviour does not count as stopping, but a volatile access may trap on purpose.
pub(crate) fn always_continues(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    match func[inst].opcode {
        Call => func.call(inst).effects.always_returns,
        Store => func[inst].imm.mem().is_plain(),
        Memcpy | Memmove | Memset | LifetimeStart | LifetimeEnd | Prefetch | LandingPad => true,
        ReadPinned | WritePinned => true,
        _ => !func.has_side_effects(inst),
    }
}
