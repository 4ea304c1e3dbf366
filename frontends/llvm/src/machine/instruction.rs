//! One generic instruction. Casts go around it where LLVM's types are looser than legato's.

use legato_mir::opcode::{Class, Immediate, Operand};
use legato_mir::{Opcode, Ordering, Type};

use super::function::{Value, Writer, block_number};
use super::line::{Line, as_float, parenthesized_type, register_name};
use crate::lexer::Lexer;
use crate::{Result, error, literal, unsupported};

fn opcode_named(name: &str) -> Option<Opcode> {
    match name {
        "G_ASSERT_ZEXT"
        | "G_ASSERT_SEXT"
        | "G_ASSERT_ALIGN"
        | "G_CONSTANT_FOLD_BARRIER"
        | "G_FCANONICALIZE" => Some(Opcode::Copy),
        "IMPLICIT_DEF" => Some(Opcode::ImplicitDef),
        "G_UBSANTRAP" => Some(Opcode::Trap),
        // These have other operands in LLVM.
        "G_BRJT" | "G_BLOCK_ADDR" | "G_FENCE" | "G_BRINDIRECT" => None,
        _ => Opcode::from_name(name),
    }
}

impl<'a> Writer<'a> {
    pub fn type_of(&self, name: &str) -> Result<Type> {
        self.types
            .get(name)
            .copied()
            .ok_or_else(|| error(self.at, format!("`{name}` is never defined")))
    }

    fn temporary(&self, index: usize) -> String {
        format!("%.{}.{index}", self.lines.len())
    }

    /// An integer is extended or truncated, and any other value keeps its low bits.
    fn convert(&mut self, (name, from): Value, to: Type, is_signed: bool) -> String {
        let opcode = match to.bits().cmp(&from.bits()) {
            _ if to == from => return name,
            std::cmp::Ordering::Equal => Opcode::Bitcast,
            _ if !(to.is_int() && from.is_int() && to.same_shape(from)) => Opcode::Reinterpret,
            std::cmp::Ordering::Less => Opcode::Trunc,
            std::cmp::Ordering::Greater => {
                if is_signed {
                    Opcode::Sext
                } else {
                    Opcode::Zext
                }
            }
        };
        self.value(to, format!("{} {name}", opcode.name())).0
    }

    /// A new register that `instruction` defines.
    pub fn value(&mut self, ty: Type, instruction: String) -> Value {
        let result = self.temporary(0);
        self.emit(format!("{result}:_({ty}) = {instruction}"));
        (result, ty)
    }

    pub fn operand(&mut self, name: &str, ty: Type, is_signed: bool) -> Result<String> {
        let own = self.type_of(name)?;
        if self.floats.contains(name) && as_float(own) == Some(ty) {
            return Ok(format!("{name}.f"));
        }
        Ok(self.convert((name.into(), own), ty, is_signed))
    }

    /// Gives the register `name` a value of any type.
    pub fn define(&mut self, name: &'a str, (value, from): Value) -> Result<()> {
        let ty = self.type_of(name)?;
        if as_float(ty) == Some(from) {
            self.floats.insert(name);
            self.emit(format!("{name}.f:_({from}) = COPY {value}"));
        }
        let value = self.convert((value, from), ty, false);
        self.emit(format!("{name}:_({ty}) = COPY {value}"));
        Ok(())
    }

    pub fn instruction(&mut self, line: &Line<'a>) -> Result<()> {
        if self.expand(line)? {
            return Ok(());
        }
        let opcode = opcode_named(line.opcode).ok_or_else(|| {
            unsupported(line.at, format_args!("the instruction `{}`", line.opcode))
        })?;
        let form = opcode.form();
        let is_register = |operand: &&&str| {
            operand.starts_with('%')
                && !operand.starts_with("%bb.")
                && !operand.starts_with("%stack.")
        };
        let results: Vec<&str> = line.results.iter().map(|result| register_name(result)).collect();
        let uses: Vec<&str> = line
            .operands
            .iter()
            .filter(is_register)
            .map(|operand| register_name(operand))
            .collect();
        let fits = |found: usize, listed: usize, repeats: bool| {
            found == listed || repeats && found > listed
        };
        if !fits(results.len(), form.defs.len(), form.repeats_def)
            || !fits(uses.len(), form.uses.len(), form.repeats_use)
        {
            return Err(unsupported(line.at, format_args!("this form of `{}`", line.opcode)));
        }
        let roles = (0..results.len())
            .map(|index| form.def(index))
            .chain((0..uses.len()).map(|index| form.use_(index)));
        let declared = results
            .iter()
            .chain(&uses)
            .map(|name| self.type_of(name))
            .collect::<Result<Vec<_>>>()?;
        let types = self.needed_types(opcode, roles.zip(declared).collect())?;

        let (mut operands, mut use_types) = (Vec::new(), types[results.len()..].iter());
        for operand in &line.operands {
            operands.extend(match (is_register(&operand), form.immediate) {
                (true, _) => Some(self.operand(
                    register_name(operand),
                    *use_types.next().expect("each use has a type"),
                    opcode == Opcode::PtrAdd,
                )?),
                (false, Immediate::None | Immediate::Mem) => None,
                (false, kind) => Some(self.immediate(kind, operand, types.first().copied())?),
            });
        }
        let access = if form.immediate == Immediate::Mem {
            self.access(line, opcode, types[0])?
        } else {
            String::new()
        };
        let stays = |index: usize| self.types[results[index]] == types[index];
        let names: Vec<String> = (0..results.len())
            .map(|index| if stays(index) { results[index].into() } else { self.temporary(index) })
            .collect();
        let defs: Vec<String> =
            names.iter().zip(&types).map(|(name, ty)| format!("{name}:_({ty})")).collect();
        let equals = if defs.is_empty() { "" } else { " = " };
        self.emit(format!(
            "{}{equals}{} {}{access}",
            defs.join(", "),
            opcode.name(),
            operands.join(", ")
        ));
        let mut changed =
            results.iter().zip(names).zip(types).filter(|((result, name), _)| *result != name);
        changed.try_for_each(|((result, name), ty)| self.define(result, (name, ty)))
    }

    /// The type that legato needs for each operand, from its role and LLVM's type.
    fn needed_types(&self, opcode: Opcode, operands: Vec<(Operand, Type)>) -> Result<Vec<Type>> {
        use Opcode::*;
        let of_role = |role| {
            operands.iter().filter(move |operand| operand.0 == role).map(|operand| operand.1)
        };
        let is_count = matches!(opcode, Ctlz | Cttz | CtlzZeroUndef | CttzZeroUndef | Ctpop);
        let first = of_role(Operand::T0).nth(is_count.into()).unwrap_or(Type::P0);
        let mut variables = [first, of_role(Operand::T1).next().unwrap_or(first)];
        for (ty, class) in variables.iter_mut().zip(opcode.form().classes) {
            if matches!(class, Class::Float | Class::ScalarFloat | Class::FloatVector) {
                *ty = self.float_type(*ty)?;
            }
        }
        let [first, second] = variables;
        let [first, second] = match opcode {
            Icmp | Fcmp if !first.is_vector() => [Type::I1, second],
            Select => [first, second.with_int(1)],
            PtrAdd | PtrMask => [first, first.as_int()],
            Merge => [Type::int(first.bits()), Type::int(second.bits())],
            Unmerge if first.element() != second.element() => {
                let whole =
                    first.element().checked_vector((second.bits() / first.element_bits()).into());
                [
                    first,
                    whole
                        .filter(|whole| whole.bits() == second.bits() && !first.is_scalar_int())
                        .unwrap_or(Type::int(second.bits())),
                ]
            }
            _ => [first, second],
        };
        let needed = |&(role, declared): &(Operand, Type)| match role {
            _ if opcode == Phi => declared,
            Operand::T0 => first,
            Operand::T1 => second,
            Operand::Element0 => first.element(),
            Operand::Flag => first.with_int(1),
            Operand::Byte => Type::I8,
            Operand::Selector => Type::I32,
            Operand::Word => Type::I64,
            Operand::Pointer | Operand::Value => declared,
        };
        Ok(operands.iter().map(needed).collect())
    }

    fn immediate(&self, kind: Immediate, text: &str, ty: Option<Type>) -> Result<String> {
        Ok(match (kind, ty) {
            (Immediate::Constant, Some(ty)) => {
                let (name, value) = text.split_once(' ').unwrap_or_default();
                let format = if name == "bfloat" {
                    Type::BF16
                } else if ty == Type::P0 {
                    Type::I64
                } else {
                    ty
                };
                let words = literal::scalar(&mut Lexer::new(value, 0), format.element())
                    .map_err(|problem| error(self.at, problem.message()))?;
                let word = |index: u32| {
                    words
                        .get(index as usize)
                        .or(words.last().filter(|&&last| (last as i64) < 0).and(Some(&u64::MAX)))
                        .map_or(0, |&word| word)
                };
                let masked = (0..format.bits().div_ceil(64))
                    .rev()
                    .map(|index| word(index) & !u64::MAX.unbounded_shl(format.bits() - 64 * index));
                format!("0x{}", masked.map(|word| format!("{word:016X}")).collect::<String>())
            }
            (Immediate::Blocks, _) => {
                format!("bb.{}", block_number(text.trim_start_matches("%bb.")))
            }
            (Immediate::Slot, _) => {
                format!("slot.{}", block_number(text.trim_start_matches("%stack.")))
            }
            (Immediate::Align, _) => format!("align({})", if text == "0" { "1" } else { text }),
            _ => text.into(),
        })
    }

    /// `(volatile load acquire (s24) from %ir.p, align 4)`, where only the size of the type counts.
    pub fn access(&self, line: &Line, opcode: Opcode, ty: Type) -> Result<String> {
        let text = line.access.trim().trim_start_matches('(');
        let stated = parenthesized_type(text)
            .ok_or_else(|| unsupported(line.at, "an access without a type"))?;
        let stored = match stated.bits() {
            bits if bits == ty.bits() => ty,
            bits => Type::checked_int((bits / ty.lanes()).into())
                .map_or(stated, |element| ty.with_element(element)),
        };
        let words = || text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty());
        let volatile = if words().any(|word| word == "volatile") { "volatile " } else { "" };
        let ordering = words()
            .map(|word| if word == "unordered" { "monotonic" } else { word })
            .find(|word| Ordering::from_name(word).is_some());
        let align = words()
            .skip_while(|&word| word != "align")
            .nth(1)
            .map_or(String::new(), |bytes| format!(", align {bytes}"));
        let verb = match opcode {
            Opcode::Store => "store",
            _ if opcode.is_load() => "load",
            _ => "load store",
        };
        Ok(format!(" :: ({volatile}{verb} {} ({stored}){align})", ordering.unwrap_or("")))
    }
}
