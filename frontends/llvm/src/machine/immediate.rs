//! The operands that are no registers.

use legato_mir::opcode::Immediate;
use legato_mir::{
    Align, FloatPredicate, Imm, IntPredicate, Mem, Opcode, Ordering, Symbol, SymbolKind, Type,
};

use super::body::Body;
use super::line::{Line, parenthesized_type};
use crate::text::lexer::Lexer;
use crate::text::{global_name, literal};
use crate::{Result, error, unsupported};

/// The `contents` of `name(contents)`.
fn argument_of<'t>(name: &str, text: &'t str) -> Option<&'t str> {
    Some(text.strip_prefix(name)?.trim_start().strip_prefix('(')?.strip_suffix(')')?.trim())
}

/// `shufflemask(0, undef, 2)`
fn mask(text: &str) -> Option<Vec<i32>> {
    let lane =
        |lane: &str| if lane.trim() == "undef" { Some(-1) } else { lane.trim().parse().ok() };
    argument_of("shufflemask", text)?.split(',').map(lane).collect()
}

impl Body<'_, '_> {
    /// What the `operands` say. `ty` is that of the instruction's first register.
    pub fn immediate(
        &mut self,
        line: &Line,
        opcode: Opcode,
        operands: &[&str],
        ty: Option<Type>,
    ) -> Result<Imm> {
        let imm = match (opcode.form().immediate, operands, ty) {
            // What is left is a promise, as in `G_ASSERT_ZEXT`, or the code of a trap.
            (Immediate::None, ..) => Some(Imm::None),
            (Immediate::Mem, _, Some(ty)) => Some(Imm::Mem(self.access(line, ty)?)),
            (Immediate::Constant, [text], Some(ty)) => Some(self.constant(text, ty)?),
            (Immediate::Int, [text], _) => text.parse().ok().map(Imm::Int),
            (Immediate::Align, [text], _) => {
                text.parse().ok().and_then(|bytes: u64| Align::new(bytes.max(1))).map(Imm::Align)
            }
            (Immediate::IntPredicate, [text], _) => argument_of("intpred", text)
                .and_then(IntPredicate::from_name)
                .map(Imm::IntPredicate),
            (Immediate::FloatPredicate, [text], _) => argument_of("floatpred", text)
                .and_then(FloatPredicate::from_name)
                .map(Imm::FloatPredicate),
            (Immediate::Mask, [text], _) => mask(text).map(|lanes| self.mir.func.add_mask(lanes)),
            (Immediate::Symbol, [text], _) => Some(Imm::Symbol(self.symbol(text)?)),
            (Immediate::Slot, [text], _) => Some(Imm::Slot(self.slot_named(text)?)),
            (Immediate::Blocks, ..) => {
                let blocks = operands.iter().map(|name| self.block_named(name));
                let blocks = blocks.collect::<Result<Vec<_>>>()?;
                Some(self.mir.func.add_blocks(blocks))
            }
            _ => None,
        };
        imm.ok_or_else(|| self.unsupported_form(line))
    }

    /// `@name`, which need not be declared.
    pub fn symbol(&mut self, text: &str) -> Result<Symbol> {
        let mut lexer = Lexer::new(text, 0);
        let name = match lexer.name(b'@') {
            Ok(name) if lexer.is_at_end() => global_name(name, self.at)?,
            _ => return Err(error(self.at, format!("expected a symbol, found `{text}`"))),
        };
        Ok(self.symbols.get_or_declare(name, SymbolKind::Data))
    }

    /// `i32 -7` or `double 1.0`, as in LLVM IR.
    fn constant(&mut self, text: &str, ty: Type) -> Result<Imm> {
        let (type_name, value) = text.split_once(' ').unwrap_or_default();
        let written_as = match ty.element() {
            _ if type_name == "bfloat" => Type::BF16,
            Type::P0 => Type::I64,
            element => element,
        };
        let words = literal::scalar(&mut Lexer::new(value, 0), written_as)
            .map_err(|problem| error(self.at, problem.message()))?;
        let word = |_: &_, index: u32| words.get(index as usize).copied().unwrap_or(0);
        Ok(self.mir.func.add_constant(ty, word))
    }

    /// `(volatile load acquire (s24) from %ir.p, align 4)` for a register of the type `ty`. Of the
    /// type in memory, only the size counts.
    pub fn access(&self, line: &Line, ty: Type) -> Result<Mem> {
        let text = line.access.trim().trim_start_matches('(');
        let stated = parenthesized_type(text)
            .ok_or_else(|| unsupported(line.at, "an access without a type"))?;
        let stored = match Type::checked_int((stated.bits() / ty.lanes()).into()) {
            _ if stated.bits() == ty.bits() => ty,
            Some(element) => ty.with_element(element),
            None => stated,
        };
        let words = text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty());
        let ordering = |word| match word {
            "unordered" => Some(Ordering::Relaxed),
            _ => Ordering::from_name(word),
        };
        let align = match words.clone().skip_while(|&word| word != "align").nth(1) {
            Some(bytes) => bytes.parse().ok().and_then(Align::new),
            None => Some(Align::natural(stored)),
        };
        Ok(Mem {
            trap: None,
            tag: None,
            ty: stored,
            align: align.ok_or_else(|| error(line.at, "an alignment must be a power of two"))?,
            volatile: words.clone().any(|word| word == "volatile"),
            atomic: words.clone().find_map(ordering),
        })
    }
}
