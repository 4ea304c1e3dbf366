//! How a variadic function finds its unnamed arguments.

use legato_mir::machine::{Bank, Register};
use legato_mir::{Align, Builder, Opcode, Reg, Type};

use crate::{Assignment, Convention};

/// A platform's `va_list`.
pub struct VaList {
    pub bytes: u32,
    /// Where in the list the address of the next argument on the stack lies.
    pub stack_field: i32,
    /// What a function does at its entry and at `G_VASTART`, given where its named arguments lie.
    pub start: fn(&Convention, &Assignment) -> VaStart,
    /// Builds the code that steps the list at the given address past one argument, and gives that
    /// argument's address. The argument is an `i128`, or a type that travels whole.
    pub next: fn(&mut Builder, Reg, Type) -> Reg,
}

/// A place in a variadic function's frame.
#[derive(Clone, Copy, Debug)]
pub enum VaPlace {
    /// An offset into a slot of [`VaStart::save_area_bytes`], which is aligned as the stack is.
    SaveArea(u32),
    /// An offset from the arguments on the stack. A negative one lies in [`VaStart::top_bytes`].
    Incoming(i32),
}

/// What a field of a `va_list` starts with.
#[derive(Clone, Copy, Debug)]
pub enum VaField {
    Int32(i32),
    Address(VaPlace),
}

#[derive(Clone, Debug, Default)]
pub struct VaStart {
    pub save_area_bytes: u32,
    /// The room that the frame has at its top, right below the arguments on the stack.
    pub top_bytes: u32,
    /// The registers that the entry stores, since they may hold unnamed arguments.
    pub saves: Vec<(Register, Type, VaPlace)>,
    /// What `G_VASTART` writes at each offset of the list.
    pub fields: Vec<(i32, VaField)>,
}

/// A type that fills an argument register of `bank`.
pub(crate) fn saved_type(bank: Bank) -> Type {
    match bank {
        Bank::Integer => Type::I64,
        Bank::Vector => Type::I64.vector(2),
    }
}

impl VaStart {
    /// A save area with a place for each integer argument register, then for each vector one.
    pub(crate) fn with_save_area(convention: &Convention, named: &Assignment) -> VaStart {
        let mut start = VaStart::default();
        for bank in Bank::ALL {
            let ty = saved_type(bank);
            for (index, &register) in (0..).zip(convention.arguments[bank]) {
                if index >= named.registers[bank] {
                    start.saves.push((register, ty, VaPlace::SaveArea(start.save_area_bytes)));
                }
                start.save_area_bytes += ty.bytes();
            }
        }
        start
    }
}

/// Rounds an address up to `align`.
pub(crate) fn align_address(builder: &mut Builder, address: Reg, align: Align) -> Reg {
    let bytes = align.bytes() as i64;
    let beyond = builder.offset(address, bytes - 1);
    let mask = builder.constant(Type::I64, -bytes);
    builder.op(Opcode::PtrMask, &[beyond, mask])
}
