//! The `target datalayout` string, which gives the alignments of types.

use legato_mir::{Align, Position, Type};

use crate::{Result, error, unsupported};

/// What LLVM assumes for the entries that a string leaves out.
const IMPLIED: &str = "i8:8-i16:16-i32:32-i64:32-p:64:64";
/// The layout of a module that states none: that of C on 64-bit Linux.
const DEFAULT: &str = "i64:64-i128:128";

/// Alignments by width in bits.
type Entries = Vec<(u32, Align)>;

#[derive(Clone)]
pub struct DataLayout {
    integers: Entries,
    floats: Entries,
    vectors: Entries,
    pointer: Align,
    /// Those of `i8`, `i32` and `i64`.
    common: [Align; 3],
    /// The least alignment of a structure that is not packed.
    pub structure: Align,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self::parse(DEFAULT, Position::NONE).expect("the default layout is well formed")
    }
}

impl DataLayout {
    pub fn parse(text: &str, at: Position) -> Result<DataLayout> {
        let mut layout = DataLayout {
            integers: Vec::new(),
            floats: Vec::new(),
            vectors: Vec::new(),
            pointer: Align::ONE,
            common: [Align::ONE; 3],
            structure: Align::ONE,
        };
        for entry in IMPLIED.split('-').chain(text.split_terminator('-')) {
            layout.add(entry, at)?;
        }
        layout.integers.sort_by_key(|&(bits, _)| bits);
        layout.common = [Type::I8, Type::I32, Type::I64].map(|ty| layout.look_up(ty));
        Ok(layout)
    }

    fn add(&mut self, entry: &str, at: Position) -> Result<()> {
        let malformed = || error(at, format!("`{entry}` is no entry of a data layout"));
        let (kind, fields) = entry.split_at_checked(1).ok_or_else(malformed)?;
        let number = |index: usize| match fields.split(':').nth(index) {
            Some("") => Ok(0),
            field => field.and_then(|field| field.parse::<u32>().ok()).ok_or_else(malformed),
        };
        let align = |index| Align::new((number(index)? / 8).max(1).into()).ok_or_else(malformed);
        let set = |entries: &mut Entries| -> Result<()> {
            let width = number(0)?;
            entries.retain(|&(bits, _)| bits != width);
            entries.push((width, align(1)?));
            Ok(())
        };
        match kind {
            "i" => set(&mut self.integers)?,
            "f" => set(&mut self.floats)?,
            "v" => set(&mut self.vectors)?,
            "a" => self.structure = align(1)?,
            "p" if number(0)? != 0 => {}
            "p" if number(1)? == 64 => self.pointer = align(2)?,
            "p" => {
                return Err(unsupported(at, format!("a target with {}-bit pointers", number(1)?)));
            }
            "E" => return Err(unsupported(at, "a big-endian target")),
            "e" | "m" | "n" | "s" | "S" | "F" | "P" | "A" | "G" => {}
            _ => return Err(malformed()),
        }
        Ok(())
    }

    #[inline]
    pub fn align(&self, ty: Type) -> Align {
        match ty {
            Type::P0 => self.pointer,
            Type::I8 => self.common[0],
            Type::I32 => self.common[1],
            Type::I64 => self.common[2],
            _ => self.look_up(ty),
        }
    }

    fn look_up(&self, ty: Type) -> Align {
        let bits = ty.bits();
        if ty.is_scalar_int() {
            let widest = &self.integers[self.integers.len() - 1];
            let (_, align) = self.integers.iter().find(|(it, _)| *it >= bits).unwrap_or(widest);
            return *align;
        }
        let entries = if ty.is_vector() { &self.vectors } else { &self.floats };
        match entries.iter().find(|(it, _)| *it == bits) {
            Some(&(_, stated)) => stated,
            None => Align::new(ty.bytes().next_power_of_two().into()).unwrap_or(Align::MAX),
        }
    }
}
