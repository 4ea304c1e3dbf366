//! Memory, byte by byte, and the instructions that touch it.
//!
//! A function's own stack slots are apart from all other memory, and must be accessed within their
//! bounds. The rest is the stores so far, over whatever bytes were there. A `G_FENCE`
//! stands for any side effect that may change all of those.

use legato_mir::Opcode::{self, *};
use legato_mir::semantics::BitVector;
use legato_mir::{Align, Function, Imm, Inst, Mem, Ordering, Type};

use super::operations::Scalar;
use super::{Machine, Obstacle, POINTER_BITS};
use crate::smt::{Op, Sort, Term, Variable};

/// The longest copy or fill that has a meaning here, in bytes.
const LONGEST_COPY: u32 = 1024;

/// A read or a write outside the stack slots.
#[derive(Clone)]
pub struct Access {
    pub address: Term,
    pub size: u32,
    pub writes: bool,
    pub volatile: bool,
    pub atomic: Option<Ordering>,
    /// Whether it is the read or the write of an atomic update, between which nothing can come.
    pub is_update: bool,
}

impl Access {
    /// An atomic load of more than a word may write back what it has read.
    pub fn may_write(&self) -> bool {
        self.writes || self.atomic.is_some() && self.size > Type::I64.bytes()
    }

    /// The address of each byte.
    pub fn bytes(&self) -> impl Iterator<Item = Term> {
        (0..self.size).map(|offset| self.address.add(&self.address.constant(offset.into())))
    }
}

struct Slot {
    contents: Term,
    align: Align,
}

#[derive(Default)]
pub struct Memory {
    pub accesses: Vec<Access>,
    /// The address and the value of each byte that has been written since the last fence.
    stores: Vec<(Term, Term)>,
    fences: u32,
    slots: Vec<Slot>,
}

pub(super) fn is_aligned(address: &Term, align: Align) -> Term {
    address.and(&address.constant(align.bytes() as i64 - 1)).equals_constant(0)
}

/// An address without the constant that is added to it.
fn base_of(address: &Term) -> &Term {
    match (address.op(), address.operands()) {
        (Op::Add, [base, offset]) if offset.as_constant().is_some() => base,
        _ => address,
    }
}

/// The slot that `address` is derived from, and the offset into it.
fn place_in_slot(address: &Term) -> Option<(usize, Term)> {
    match (address.op(), address.operands()) {
        (&Op::Variable(Variable::Slot(slot)), _) => Some((slot, address.constant(0))),
        (Op::Add, [base, step]) => place_in_slot(base).map(|(slot, at)| (slot, at.add(step))),
        _ => None,
    }
}

impl Memory {
    /// Gives the address of the new slot.
    pub(super) fn add_slot(&mut self, contents: Term, align: Align) -> Term {
        self.slots.push(Slot { contents, align });
        Term::variable(Variable::Slot(self.slots.len() - 1), POINTER_BITS)
    }

    /// `address & mask` for an address in a slot. It is a step back, and so stays in that slot.
    pub(super) fn mask_in_slot(&self, address: &Term, mask: &Term) -> Option<Term> {
        let (slot, offset) = place_in_slot(address)?;
        let start = Term::variable(Variable::Slot(slot), POINTER_BITS);
        let aligned = start.and(&start.constant(-(self.slots[slot].align.bytes() as i64)));
        let cleared = aligned.add(&offset).and(&mask.not());
        Some(address.add(&address.constant(0).sub(&cleared)))
    }

    /// What the byte at `address`, outside the slots, holds now.
    pub fn byte(&self, address: &Term) -> Term {
        let mut byte =
            Term::new(Op::Byte(self.fences), Sort::Bits(u8::BITS), vec![address.clone()]);
        for (stored_at, stored) in &self.stores {
            if stored_at == address || base_of(stored_at) != base_of(address) {
                byte = stored_at.equals(address).select(stored, &byte);
            }
        }
        byte
    }
}

impl Slot {
    /// Each bit offset at which an access of `mem` may start, with the condition that it does.
    fn places(&self, offset: &Term, mem: Mem) -> Vec<(u32, Term)> {
        let room = (self.contents.width() / 8 + 1).saturating_sub(mem.ty.bytes());
        // An index that was shifted up has constant low bits, which rule out most places.
        let low_bits = offset.pieces()[0].clone();
        let is_possible = |&at: &u32| !low_bits.equals_constant(at.into()).is_zero();
        let is_aligned = |&at: &u32| self.align.at_offset(at.into()) >= mem.align;
        let places = (0..room).filter(is_possible).filter(is_aligned);
        places.map(|at| (8 * at, offset.equals_constant(at.into()))).collect()
    }
}

impl Machine<'_> {
    /// The results of an instruction that touches memory.
    pub(super) fn access(
        &mut self,
        func: &Function,
        inst: Inst,
        operands: &[Term],
    ) -> Result<Vec<Term>, Obstacle> {
        let opcode = func[inst].opcode;
        let [ty, _] = func.types(inst);
        match (opcode, func[inst].imm) {
            (StripSignature, _) => return self.compute(func, inst, operands),
            (Fence, _) => {
                self.memory.stores.clear();
                self.memory.fences += 1;
            }
            (Memcpy | Memmove | Memset | MemcpyInline | MemsetInline, _) => {
                self.copy_or_fill(opcode, operands)?;
            }
            (Store, Imm::Mem(mem)) => {
                let truncation = if ty.is_float() { Fptrunc } else { Trunc };
                let value = self.convert(truncation, &operands[0], [mem.ty, ty])?;
                self.write(&operands[1], &value, mem);
            }
            (Load | SextLoad | ZextLoad, Imm::Mem(mem)) => {
                let extension = match opcode {
                    SextLoad => Sext,
                    ZextLoad => Zext,
                    _ if ty.is_float() => Fpext,
                    _ => Anyext,
                };
                let value = self.read(&operands[0], mem);
                return Ok(vec![self.convert(extension, &value, [ty, mem.ty])?]);
            }
            (_, Imm::Mem(mem)) => return Ok(vec![self.update(opcode, operands, mem)?]),
            _ => return Err(Obstacle::Opcode(opcode)),
        }
        Ok(Vec::new())
    }

    /// `value`, which is a `from`, as a `to`.
    fn convert(
        &mut self,
        opcode: Opcode,
        value: &Term,
        [to, from]: [Type; 2],
    ) -> Result<Term, Obstacle> {
        if to == from {
            return Ok(value.clone());
        }
        let (ty, from) = (to.element(), from.element());
        let convert = |lane: Term| {
            self.scalar(Scalar { opcode, imm: Imm::None, ty, from, operands: &[lane], place: None })
        };
        let lanes: Result<Vec<Term>, _> =
            value.chunks(from.bits()).into_iter().map(convert).collect();
        Ok(Term::concat(lanes?))
    }

    /// An atomic update, which gives the old value.
    fn update(&mut self, opcode: Opcode, operands: &[Term], mem: Mem) -> Result<Term, Obstacle> {
        let first_access = self.memory.accesses.len();
        let old = self.read(&operands[0], mem);
        let new = match opcode.atomic_operation() {
            Some(opcode) => {
                let operands = &[old.clone(), operands[1].clone()];
                let ty = mem.ty;
                self.scalar(Scalar { opcode, imm: Imm::None, ty, from: ty, operands, place: None })?
            }
            None if opcode == CompareExchange => {
                old.equals(&operands[1]).select(&operands[2], &old)
            }
            None => operands[1].clone(),
        };
        let new = if opcode == AtomicNand { new.not() } else { new };
        self.write(&operands[0], &new, mem);
        for access in &mut self.memory.accesses[first_access..] {
            access.is_update = true;
        }
        Ok(old)
    }

    fn copy_or_fill(&mut self, opcode: Opcode, operands: &[Term]) -> Result<(), Obstacle> {
        let length = operands[2].as_constant().and_then(|length| u32::try_from(length).ok());
        let length = length.filter(|&it| it <= LONGEST_COPY).ok_or(Obstacle::Opcode(opcode))?;
        if length == 0 {
            return Ok(());
        }
        if matches!(opcode, Memcpy | MemcpyInline) {
            let distance = operands[0].sub(&operands[1]).magnitude();
            self.require(distance.equals_constant(0).or(&distance.is_below(&operands[2]).not()));
        }
        let volatile = matches!(opcode, MemcpyInline | MemsetInline);
        let mem = Mem { volatile, ..Mem::new(Type::int(8 * length), Align::ONE) };
        let bytes = match opcode {
            Memset | MemsetInline => Term::concat(vec![operands[1].clone(); length as usize]),
            _ => self.read(&operands[1], mem),
        };
        self.write(&operands[0], &bytes, mem);
        Ok(())
    }

    fn read(&mut self, address: &Term, mem: Mem) -> Term {
        let width = mem.ty.bits();
        if let Some((slot, offset)) = place_in_slot(address) {
            let contents = self.memory.slots[slot].contents.clone();
            let pick = |rest, (at, is_here): (u32, Term)| {
                is_here.select(&contents.extract(at, width), &rest)
            };
            return self.places(slot, &offset, mem).into_iter().fold(Term::number(0, width), pick);
        }
        let access = self.note(address, mem, false);
        Term::concat(access.bytes().map(|address| self.memory.byte(&address))).resize(width)
    }

    fn write(&mut self, address: &Term, value: &Term, mem: Mem) {
        let value = value.resize(8 * mem.ty.bytes());
        if let Some((slot, offset)) = place_in_slot(address) {
            for (at, is_here) in self.places(slot, &offset, mem) {
                let contents = &mut self.memory.slots[slot].contents;
                let part = is_here.select(&value, &contents.extract(at, value.width()));
                *contents = contents.insert(&part, at);
            }
            return;
        }
        let access = self.note(address, mem, true);
        self.memory.stores.extend(access.bytes().zip(value.chunks(u8::BITS)));
    }

    /// As [`Slot::places`]. An access at none of them is undefined.
    fn places(&mut self, slot: usize, offset: &Term, mem: Mem) -> Vec<(u32, Term)> {
        let places = self.memory.slots[slot].places(offset, mem);
        self.require(Term::any(places.iter().map(|(_, is_here)| is_here.clone())));
        places
    }

    fn note(&mut self, address: &Term, mem: Mem, writes: bool) -> Access {
        self.require(is_aligned(address, mem.align));
        let Mem { volatile, atomic, .. } = mem;
        let access = Access {
            address: address.clone(),
            size: mem.ty.bytes(),
            writes,
            volatile,
            atomic,
            is_update: false,
        };
        self.memory.accesses.push(access.clone());
        access
    }
}
