//! Fits the operands of inline assembly to the types that registers hold.
//!
//! A value of another type is padded to a power of two. If it is then larger than a register, it
//! becomes several pieces, and its constraint gains their number, as in `=A/2`.

use legato_mir::{Assembly, Dialect, Imm, Opcode, Reg, Regs, Type};

use super::Body;
use crate::{Result, unsupported};

/// The most bits that an operand may have.
const WIDEST: u32 = 512;

/// How a value is cut up.
#[derive(Clone, Copy)]
struct Cut {
    /// An integer as large as all pieces together.
    padded: Type,
    piece: Type,
}

impl Cut {
    /// `None` for a type that needs no change.
    fn of(ty: Type) -> Option<Cut> {
        if Assembly::takes(ty) {
            return None;
        }
        let bits = ty.bits().next_power_of_two().max(8);
        let piece = match bits {
            64 if ty.is_vector() => Type::I32.vector(2),
            128.. if ty.is_vector() => Type::I64.vector(2),
            _ => Type::int(bits.min(64)),
        };
        Some(Cut { padded: Type::int(bits), piece })
    }

    fn count(self) -> u32 {
        self.padded.bits() / self.piece.bits()
    }
}

impl Body<'_, '_> {
    pub(super) fn emit_assembly(
        &mut self,
        mut assembly: Assembly,
        results: &[Reg],
        arguments: &[Reg],
        at: usize,
    ) -> Result<()> {
        let mut types = results.iter().chain(arguments).map(|&reg| self.mir.ty(reg));
        // An intrinsic's own constraints know no pieces.
        let is_cut = assembly.dialect != Dialect::Intrinsic && !types.clone().all(Assembly::takes);
        if is_cut && let Some(ty) = types.find(|ty| ty.bits() > WIDEST) {
            return Err(unsupported(at, format_args!("an operand of assembly of type {ty}")));
        }
        let mut defs = Regs::from_slice(results);
        let mut uses = Regs::from_slice(arguments);
        if is_cut {
            assembly.constraints = self.count_pieces(&assembly.constraints, results, arguments);
            uses = arguments.iter().flat_map(|&value| self.cut(value)).collect();
            defs = results.iter().flat_map(|&value| self.new_pieces(value)).collect();
        }
        if assembly.constraints.contains('!') {
            defs.push(self.mir.func.add_reg(Type::I32));
        }
        let site = self.mir.func.assemblies.push(assembly);
        self.mir.inst(Opcode::InlineAsm, &defs, &uses, Imm::Assembly(site));
        let mut pieces = &defs[..];
        for &result in results.iter().filter(|_| is_cut) {
            let cut = Cut::of(self.mir.ty(result));
            let own;
            (own, pieces) = pieces.split_at(cut.map_or(1, Cut::count) as usize);
            if let Some(cut) = cut {
                self.join(result, own, cut);
            }
        }
        Ok(())
    }

    fn count_pieces(&self, constraints: &str, results: &[Reg], arguments: &[Reg]) -> String {
        let mut results = results.iter();
        let mut arguments = arguments.iter();
        let counted = constraints.split(',').map(|entry| {
            let value = match entry {
                _ if entry.starts_with(['~', '!']) => None,
                _ if entry.starts_with('=') && !entry.contains('*') => results.next(),
                _ => arguments.next(),
            };
            match value.and_then(|&reg| Cut::of(self.mir.ty(reg))).map(Cut::count) {
                Some(count @ 2..) => format!("{entry}/{count}"),
                _ => entry.to_owned(),
            }
        });
        counted.collect::<Vec<_>>().join(",")
    }

    fn new_pieces(&mut self, value: Reg) -> Regs {
        match Cut::of(self.mir.ty(value)) {
            Some(cut) => (0..cut.count()).map(|_| self.mir.func.add_reg(cut.piece)).collect(),
            None => Regs::from_slice(&[value]),
        }
    }

    fn cut(&mut self, mut value: Reg) -> Regs {
        let ty = self.mir.ty(value);
        let Some(cut) = Cut::of(ty) else { return Regs::from_slice(&[value]) };
        if ty.is_pointer() {
            value = self.recast(Opcode::PtrToInt, ty.as_int(), value);
        }
        let bits = self.recast(Opcode::Bitcast, Type::int(ty.bits()), value);
        let padded = self.recast(Opcode::Anyext, cut.padded, bits);
        let mut words = Regs::from_slice(&[padded]);
        if cut.count() > 1 {
            let word = Type::int(cut.piece.bits());
            words = (0..cut.count()).map(|_| self.mir.func.add_reg(word)).collect();
            self.mir.inst(Opcode::Unmerge, &words, &[padded], Imm::None);
        }
        words.into_iter().map(|word| self.recast(Opcode::Bitcast, cut.piece, word)).collect()
    }

    fn recast(&mut self, opcode: Opcode, ty: Type, value: Reg) -> Reg {
        if self.mir.ty(value) == ty { value } else { self.mir.cast(opcode, ty, value) }
    }

    /// Defines `result` from its pieces.
    fn join(&mut self, result: Reg, pieces: &[Reg], cut: Cut) {
        let ty = self.mir.ty(result);
        let word = Type::int(cut.piece.bits());
        let words: Regs = pieces.iter().map(|&it| self.recast(Opcode::Bitcast, word, it)).collect();
        let padded = match *words {
            [only] => only,
            _ => self.mir.value(Opcode::Merge, cut.padded, &words, Imm::None),
        };
        let bits = self.recast(Opcode::Trunc, Type::int(ty.bits()), padded);
        let lanes = self.recast(Opcode::Bitcast, ty.as_int(), bits);
        let opcode = if ty.is_pointer() { Opcode::IntToPtr } else { Opcode::Bitcast };
        let value = self.recast(opcode, ty, lanes);
        self.mir.copy(result, value);
    }
}
