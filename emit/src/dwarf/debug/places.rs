//! The expression that leads a debugger to the pieces of a variable.

use legato_mir::debug::{Operator, Piece};
use legato_mir::machine::Register;
use legato_mir::{List, Module};

use super::expression::Expression;
use crate::{CodeInfo, InstructionSet, Operation, PlacedPiece, VariablePlace};

pub(super) struct Places<'a> {
    pub module: &'a Module,
    pub isa: &'a InstructionSet,
    pub info: &'a CodeInfo,
    /// The variable's, in bytes, unless that is known only at run time.
    pub size: Option<u64>,
}

impl Places<'_> {
    /// Replaces the contents of `out`. `None` if no piece can be described.
    pub fn describe(&self, pieces: &[PlacedPiece], out: &mut Expression) -> Option<()> {
        out.clear();
        let size = self.size.unwrap_or(Piece::END.into()).min(Piece::END.into());
        let mut pieces = pieces.iter().filter(|piece| self.can_describe(piece.place)).peekable();
        let first = **pieces.peek()?;
        let is_shifted = matches!(first.place, VariablePlace::Register { offset: 1.., .. });
        if first.start == 0 && u64::from(first.end) >= size && !is_shifted {
            self.add_place(out, first.place);
            return Some(());
        }
        // The pieces must add up to the size. One without a place is optimized out.
        let size = self.size?;
        let mut covered = 0;
        for piece in pieces.take_while(|piece| u64::from(piece.start) < size) {
            let start = u64::from(piece.start);
            if start > covered {
                out.op_piece(start - covered);
            }
            covered = size.min(piece.end.into());
            self.add_place(out, piece.place);
            match piece.place {
                VariablePlace::Register { offset: offset @ 1.., .. } => {
                    out.op_bit_piece(8 * (covered - start), 8 * u64::from(offset));
                }
                _ => out.op_piece(covered - start),
            }
        }
        if covered < size {
            out.op_piece(size - covered);
        }
        (covered > 0).then_some(())
    }

    /// Only a local symbol is sure to end up at the address that its own object gives it.
    fn can_describe(&self, place: VariablePlace) -> bool {
        let (VariablePlace::Memory(list) | VariablePlace::Computed(list)) = place else {
            return true;
        };
        self.info.operations[list.range()].iter().all(|operation| {
            let &Operation::Symbol(symbol) = operation else { return true };
            let symbol = &self.module.symbols[symbol];
            symbol.defined && symbol.linkage.is_local() && symbol.thread_local.is_none()
        })
    }

    fn add_place(&self, out: &mut Expression, place: VariablePlace) {
        match place {
            VariablePlace::Register { register, .. } => out.op_reg(self.number(register)),
            VariablePlace::Frame(offset) => out.op_fbreg(offset),
            VariablePlace::Memory(list) => self.add_operations(out, list),
            VariablePlace::Constant(number) => {
                add_constant(out, number);
                out.op(gimli::DW_OP_stack_value);
            }
            VariablePlace::Computed(list) => {
                self.add_operations(out, list);
                out.op(gimli::DW_OP_stack_value);
            }
        }
    }

    fn add_operations(&self, out: &mut Expression, list: List<Operation>) {
        use Operation::*;
        let mut rest = &self.info.operations[list.range()];
        while let Some((&operation, later)) = rest.split_first() {
            rest = later;
            match (operation, later) {
                (Register(base), &[Constant(offset), Binary(Operator::Add), ref later @ ..]) => {
                    out.op_breg(self.number(base), offset.cast_signed());
                    rest = later;
                }
                (Register(register), _) => out.op_breg(self.number(register), 0),
                (Based(base, offset), _) => out.op_breg(self.number(base), offset.into()),
                (Frame(offset), _) => out.op_fbreg(offset),
                (Constant(number), _) => add_constant(out, number),
                (Symbol(symbol), _) => out.op_addr(symbol),
                (Load, _) => out.op(gimli::DW_OP_deref),
                (Extend { bits, is_signed: false }, _) => {
                    out.op_constu(u64::MAX >> (u64::BITS - u32::from(bits)));
                    out.op(gimli::DW_OP_and);
                }
                (Extend { bits, is_signed: true }, _) => {
                    for shift in [gimli::DW_OP_shl, gimli::DW_OP_shra] {
                        out.op_constu((u64::BITS - u32::from(bits)).into());
                        out.op(shift);
                    }
                }
                (Binary(operator), _) => out.op(opcode_of(operator)),
            }
        }
    }

    fn number(&self, register: Register) -> u16 {
        (self.isa.dwarf_number)(register)
    }
}

/// A small negative number is shorter with a sign.
fn add_constant(out: &mut Expression, number: u64) {
    if number.cast_signed() < 0 {
        out.op_consts(number.cast_signed());
    } else {
        out.op_constu(number);
    }
}

fn opcode_of(operator: Operator) -> gimli::DwOp {
    match operator {
        Operator::Add => gimli::DW_OP_plus,
        Operator::Sub => gimli::DW_OP_minus,
        Operator::Mul => gimli::DW_OP_mul,
        Operator::And => gimli::DW_OP_and,
        Operator::Or => gimli::DW_OP_or,
        Operator::Xor => gimli::DW_OP_xor,
        Operator::Shl => gimli::DW_OP_shl,
        Operator::Lshr => gimli::DW_OP_shr,
        Operator::Ashr => gimli::DW_OP_shra,
        Operator::Equal => gimli::DW_OP_eq,
        Operator::NotEqual => gimli::DW_OP_ne,
        Operator::Less => gimli::DW_OP_lt,
    }
}
