//! Inline assembly, whose operands are fitted to the types that registers hold.
//!
//! A value of another type is padded to a power of two. If it is then larger than a register, it
//! becomes several pieces, and its constraint gains their number, as in `=A/2`.

use legato_mir::{Assembly, Imm, Opcode, Position, Reg, Regs, Type};

use super::{Argument, CallSite, Lowering, Value};
use crate::{Result, unsupported};

/// The most bits that an operand may have.
const MAX_OPERAND_BITS: u32 = 512;

/// How a value is split.
#[derive(Clone, Copy)]
struct Split {
    /// An integer as large as all pieces together.
    padded: Type,
    piece: Type,
}

impl Split {
    fn count(self) -> u32 {
        self.padded.bits() / self.piece.bits()
    }
}

impl Lowering<'_> {
    /// Gives the result, and what [`Lowering::assembly`] does.
    pub(super) fn call_assembly(
        &mut self,
        assembly: &Assembly,
        site: &CallSite,
        arguments: &[Argument],
    ) -> Result<(Value, Option<Reg>)> {
        self.mir.func.returns_twice |= site.attributes.returns_twice;
        let uses = self.argument_regs(arguments);
        let defs = self.new_regs(site.result, site.at)?;
        let taken_label = self.assembly(assembly.clone(), &defs, &uses, site.at)?;
        Ok((self.pack(site.result, &defs), taken_label))
    }

    /// If the assembly has labels, gives the register that says which of them it jumped to.
    pub(super) fn assembly(
        &mut self,
        mut assembly: Assembly,
        results: &[Reg],
        arguments: &[Reg],
        at: Position,
    ) -> Result<Option<Reg>> {
        let mut types = results.iter().chain(arguments).map(|&reg| self.mir.ty(reg));
        if let Some(ty) = types.find(|ty| ty.bits() > MAX_OPERAND_BITS) {
            return Err(unsupported(at, format_args!("an operand of assembly of type {ty}")));
        }
        assembly.constraints = self.count_pieces(&assembly.constraints, results, arguments);
        let uses: Regs = arguments.iter().flat_map(|&value| self.split(value)).collect();
        let mut defs: Regs = results.iter().flat_map(|&value| self.new_pieces(value)).collect();
        let mut taken_label = None;
        if assembly.constraints.contains('!') {
            taken_label = Some(self.mir.func.add_reg(Type::I32));
            defs.extend(taken_label);
        }
        let site = self.mir.func.assemblies.push(assembly);
        self.mir.inst(Opcode::InlineAsm, &defs, &uses, Imm::Assembly(site));

        let mut next = 0;
        for &result in results {
            let split = self.split_of(result);
            let count = split.map_or(1, Split::count) as usize;
            if let Some(split) = split {
                self.join(result, &defs[next..next + count], split);
            }
            next += count;
        }
        Ok(taken_label)
    }

    /// `None` for a value that needs no change.
    fn split_of(&self, value: Reg) -> Option<Split> {
        let ty = self.mir.ty(value);
        if self.module.target.registers.holds(ty) {
            return None;
        }
        let bits = ty.bits().next_power_of_two().max(8);
        let vector_bits =
            if ty.is_vector() { self.module.target.registers.max_vector_bits() } else { 0 };
        let word = Type::I64;
        let piece = match bits.min(vector_bits) {
            width if width > word.bits() => word.vector(width / word.bits()),
            width if width == word.bits() => Type::I32.vector(2),
            _ => Type::int(bits.min(word.bits())),
        };
        Some(Split { padded: Type::int(bits), piece })
    }

    fn count_pieces(&self, constraints: &str, results: &[Reg], arguments: &[Reg]) -> String {
        let mut results = results.iter();
        let mut arguments = arguments.iter();
        let counted = constraints.split(',').map(|constraint| {
            let is_clobber_or_label = constraint.starts_with(['~', '!']);
            let is_direct_output = constraint.starts_with('=') && !constraint.contains('*');
            let value = if is_clobber_or_label {
                None
            } else if is_direct_output {
                results.next()
            } else {
                arguments.next()
            };
            match value.and_then(|&reg| self.split_of(reg)).map(Split::count) {
                Some(count @ 2..) => format!("{constraint}/{count}"),
                _ => constraint.to_owned(),
            }
        });
        counted.collect::<Vec<_>>().join(",")
    }

    /// The registers in which the assembly gives `result`.
    fn new_pieces(&mut self, result: Reg) -> Regs {
        match self.split_of(result) {
            Some(split) => (0..split.count()).map(|_| self.mir.func.add_reg(split.piece)).collect(),
            None => Regs::from_slice(&[result]),
        }
    }

    /// The registers in which the assembly takes `value`.
    fn split(&mut self, mut value: Reg) -> Regs {
        let ty = self.mir.ty(value);
        let Some(split) = self.split_of(value) else { return Regs::from_slice(&[value]) };
        if ty.is_pointer() {
            value = self.recast(Opcode::PtrToInt, ty.as_int(), value);
        }
        let bits = self.recast(Opcode::Bitcast, Type::int(ty.bits()), value);
        let padded = self.recast(Opcode::Anyext, split.padded, bits);
        let mut words = Regs::from_slice(&[padded]);
        if split.count() > 1 {
            let word = Type::int(split.piece.bits());
            words = (0..split.count()).map(|_| self.mir.func.add_reg(word)).collect();
            self.mir.inst(Opcode::Unmerge, &words, &[padded], Imm::None);
        }
        words.into_iter().map(|word| self.recast(Opcode::Bitcast, split.piece, word)).collect()
    }

    /// Defines `result` from its pieces.
    fn join(&mut self, result: Reg, pieces: &[Reg], split: Split) {
        let ty = self.mir.ty(result);
        let word = Type::int(split.piece.bits());
        let words: Regs = pieces.iter().map(|&it| self.recast(Opcode::Bitcast, word, it)).collect();
        let padded = match *words {
            [only] => only,
            _ => self.mir.value(Opcode::Merge, split.padded, &words, Imm::None),
        };
        let bits = self.recast(Opcode::Trunc, Type::int(ty.bits()), padded);
        let lanes = self.recast(Opcode::Bitcast, ty.as_int(), bits);
        let opcode = if ty.is_pointer() { Opcode::IntToPtr } else { Opcode::Bitcast };
        let value = self.recast(opcode, ty, lanes);
        self.mir.copy(result, value);
    }

    /// A cast, unless the value has the type already.
    fn recast(&mut self, opcode: Opcode, ty: Type, value: Reg) -> Reg {
        if self.mir.ty(value) == ty { value } else { self.mir.cast(opcode, ty, value) }
    }
}
