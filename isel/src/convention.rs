//! Where arguments and results travel. Legalization has already cut them into register types.

use legato_legalizer::Platform;
use legato_mir::{Align, Group, Param, Passing, Type};
use smallvec::SmallVec;

use crate::{Address, Bank, Layout, Register, Transfer};

/// A C calling convention. The lists have one entry for each [`Bank`].
#[derive(Clone, Copy)]
pub struct Convention {
    pub arguments: [&'static [Register]; 2],
    pub results: [&'static [Register]; 2],
    /// Where an `sret` pointer goes, unless it is an ordinary argument.
    pub struct_return: Option<Register>,
    /// Tells a variadic callee how many vector registers hold arguments.
    pub vector_count: Option<Register>,
    /// A volatile register that carries no argument, for the address of an indirect call.
    pub callee: Register,
    /// Where a landing pad finds the exception and its selector.
    pub exception: [Register; 2],
    /// The type that is passed on the stack, and returned on a coprocessor's own stack.
    pub coprocessor: Option<Type>,
    /// Whether a [`Group::Array`] stays together as a [`Group::Split`] does.
    pub groups_arrays: bool,
    /// Whether a group that is aligned to 16 bytes starts in an even integer register.
    pub aligns_pairs: bool,
    /// Whether later arguments may take the registers that were too few for a group.
    pub backfills: bool,
    /// Where in a `va_list` the address of the next argument on the stack lies.
    pub list_stack_field: i32,
    /// What the legalizer knows of the convention.
    pub platform: Platform,
    /// How a struct travels, if there are registers enough.
    pub classify: fn(Layout) -> Transfer,
}

/// Where a variadic function finds its unnamed arguments.
#[derive(Clone, Copy, Debug)]
pub struct Variadic {
    /// A copy of the argument registers, aligned to 16: eight bytes for each integer one, then
    /// sixteen for each vector one. Only those past the named arguments are filled in.
    pub registers: Address,
    /// How many registers of each bank the named arguments took.
    pub named: [u32; 2],
    /// The first unnamed argument on the stack.
    pub stack: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Register(Register),
    /// An offset into the arguments on the stack.
    Stack(u32),
    Coprocessor,
}

const WORD: u32 = 8;

/// The places of a list of values.
#[derive(Default)]
pub(crate) struct Assignment {
    pub locations: SmallVec<[Location; 8]>,
    /// How many registers of each bank are taken.
    pub registers: [u32; 2],
    pub stack_bytes: u32,
    /// The most that a value on the stack is aligned to.
    pub stack_align: Align,
}

impl Assignment {
    fn take_register(&mut self, lists: &[&[Register]; 2], bank: Bank) {
        let taken = &mut self.registers[bank as usize];
        self.locations.push(Location::Register(lists[bank as usize][*taken as usize]));
        *taken += 1;
    }

    fn take_stack(&mut self, sizes: impl IntoIterator<Item = u32>, align: Align) {
        self.stack_align = self.stack_align.max(align);
        self.stack_bytes = align.round_up(self.stack_bytes.into()) as u32;
        for size in sizes {
            self.locations.push(Location::Stack(self.stack_bytes));
            self.stack_bytes += size;
        }
        self.stack_bytes = self.stack_bytes.next_multiple_of(WORD);
    }
}

impl Convention {
    pub(crate) fn assign_arguments(&self, mut params: &[Param]) -> Assignment {
        let mut assignment = Assignment::default();
        while let [first, ..] = params {
            let members = match first.abi.group {
                Group::Split(members) => members,
                Group::Array(members) if self.groups_arrays => members,
                _ => 1,
            };
            let (group, rest) = params.split_at(members.into());
            match (first.abi.passing, self.struct_return) {
                (Passing::ByValue(size), _) => assignment.take_stack([size], first.abi.align),
                (Passing::StructReturn, Some(register)) => {
                    assignment.locations.push(Location::Register(register));
                }
                _ => self.assign_group(group, &mut assignment),
            }
            params = rest;
        }
        assignment
    }

    /// Puts all members in registers, or all on the stack.
    fn assign_group(&self, group: &[Param], assignment: &mut Assignment) {
        let first = group[0];
        let bank = Bank::of(first.ty);
        let align = self.stack_align(first);
        let available = self.arguments[bank as usize].len() as u32;
        let taken = &mut assignment.registers[bank as usize];
        if self.aligns_pairs && bank == Bank::Integer && group.len() > 1 && align >= Align::STACK {
            *taken = taken.next_multiple_of(2);
        }
        let suits_registers =
            |member: &Param| Bank::of(member.ty) == bank && self.coprocessor != Some(member.ty);
        if *taken + group.len() as u32 <= available && group.iter().all(suits_registers) {
            return group.iter().for_each(|_| assignment.take_register(&self.arguments, bank));
        }
        if !self.backfills {
            *taken = available;
        }
        let sizes = group.iter().map(|member| member.ty.bytes().next_power_of_two());
        assignment.take_stack(sizes, align);
    }

    /// The alignment on the stack of the value or the group that starts with `first`.
    fn stack_align(&self, first: Param) -> Align {
        let is_array = self.groups_arrays && matches!(first.abi.group, Group::Array(_));
        // That is how clang passes a packed struct of vectors.
        if is_array && first.abi.align > Align::ONE {
            return first.abi.align.min(Align::STACK);
        }
        first.abi.align.max(Align::natural(first.ty))
    }

    /// Legalization has seen to it that the results fit.
    pub(crate) fn assign_results(&self, types: impl Iterator<Item = Type>) -> Assignment {
        let mut assignment = Assignment::default();
        for ty in types {
            if self.coprocessor == Some(ty) {
                assignment.locations.push(Location::Coprocessor);
            } else {
                assignment.take_register(&self.results, Bank::of(ty));
            }
        }
        assignment
    }
}
