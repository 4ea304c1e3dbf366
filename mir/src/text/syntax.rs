//! The small pieces that items and instructions share: numbers, types, attributes and signatures.

use super::Parsed;
use super::lexer::{Kind, Lexer, Token};
use super::number::parse_integer;
use crate::{Abi, Align, CallConv, Extension, Float, Group, Param, Passing, Signature, Type};

/// Puts `value` in `place`, unless an earlier attribute of the same sort has filled it.
pub(super) fn set_once<T>(place: &mut Option<T>, value: T, token: Token) -> Parsed<()> {
    match place.replace(value) {
        None => Ok(()),
        Some(_) => Err(token.error(format!("`{}` clashes with an earlier attribute", token.text))),
    }
}

impl<'a> Lexer<'a> {
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let token = self.take(Kind::Number, "an integer")?;
        let value = parse_integer(token.text, 127).and_then(|words| {
            T::try_from(i128::from(words[1] as i64) << 64 | i128::from(words[0])).ok()
        });
        value.ok_or_else(|| token.unexpected("an integer in range"))
    }

    pub fn alignment(&mut self) -> Parsed<Align> {
        let token = self.token;
        Align::new(self.integer()?).ok_or_else(|| token.unexpected("a power of two up to 2^30"))
    }

    /// A string that may be empty.
    pub fn text(&mut self) -> Parsed<String> {
        let token = self.take(Kind::String, "a string")?;
        String::from_utf8(token.bytes()?).map_err(|_| token.error("the string is not UTF-8"))
    }

    /// Takes the current word if `from_name` knows it.
    pub fn keyword<T>(&mut self, from_name: fn(&str) -> Option<T>) -> Parsed<Option<T>> {
        let value = from_name(self.token.text);
        if value.is_some() {
            self.advance()?;
        }
        Ok(value)
    }

    /// `name(...)`.
    pub fn applied<T>(
        &mut self,
        name: &str,
        inside: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect(name)?;
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// One or more of `item`, with commas between them.
    pub fn commas(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        item(self)?;
        while self.eat(",")? {
            item(self)?;
        }
        Ok(())
    }

    /// The same, with the items collected.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.commas(|lexer| {
            items.push(item(lexer)?);
            Ok(())
        })?;
        Ok(items)
    }

    /// `(item, item)` or `(item, ..., item)`. Returns how many items precede the `...`, if any.
    pub fn arguments(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<Option<u32>> {
        self.expect("(")?;
        let mut count = 0;
        let mut named = None;
        if !self.at(")") {
            self.commas(|lexer| {
                if named.is_none() && lexer.eat("...")? {
                    named = Some(count);
                    return Ok(());
                }
                count += 1;
                item(lexer)
            })?;
        }
        self.expect(")")?;
        Ok(named)
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        let start = self.token;
        if !self.eat("<")? {
            return self.scalar();
        }
        let lanes = self.integer()?;
        self.expect("x")?;
        let element = self.scalar()?;
        self.expect(">")?;
        element.checked_vector(lanes).ok_or_else(|| {
            let lanes = Type::MAX_LANES;
            let bits = Type::MAX_BITS;
            start.error(format!("a vector has 1 to {lanes} lanes and at most {bits} bits"))
        })
    }

    pub fn scalar(&mut self) -> Parsed<Type> {
        let token = self.take(Kind::Word, "a type")?;
        if let Some(digits) = token.text.strip_prefix(['i', 's'])
            && digits.bytes().all(|byte| byte.is_ascii_digit())
        {
            let ty = digits.parse().ok().and_then(Type::checked_int);
            let error = || token.error(format!("an integer has 1 to {} bits", Type::MAX_BITS));
            return ty.ok_or_else(error);
        }
        match Float::ALL.into_iter().find(|format| format.name() == token.text) {
            Some(format) => Ok(Type::float(format)),
            None if token.text == "p0" => Ok(Type::P0),
            None => Err(token.unexpected("a type")),
        }
    }

    /// The attributes that follow a parameter, an argument or a result.
    pub fn abi(&mut self) -> Parsed<Abi> {
        let mut like_llvm = None;
        let mut promoted = None;
        let mut extension = None;
        let mut passing = None;
        let mut group = None;
        let mut align = None;
        loop {
            let token = self.token;
            let mut number = || self.applied(token.text, Self::integer::<u16>);
            match token.text {
                "split" => set_once(&mut group, Group::Split(number()?), token)?,
                "array" => set_once(&mut group, Group::Array(number()?), token)?,
                "align" => set_once(&mut align, self.applied("align", Self::alignment)?, token)?,
                "signext" => set_once(&mut extension, Extension::Sign, self.advance()?)?,
                "zeroext" => set_once(&mut extension, Extension::Zero, self.advance()?)?,
                "llvm" => set_once(&mut like_llvm, (), self.advance()?)?,
                "promoted" => set_once(&mut promoted, (), self.advance()?)?,
                "sret" => set_once(&mut passing, Passing::StructReturn, self.advance()?)?,
                "byval" => {
                    let size = self.applied("byval", Self::integer)?;
                    set_once(&mut passing, Passing::ByValue(size), token)?;
                }
                _ => break,
            }
        }
        Ok(Abi {
            like_llvm: like_llvm.is_some(),
            promoted: promoted.is_some(),
            extension: extension.unwrap_or_default(),
            passing: passing.unwrap_or_default(),
            group: group.unwrap_or_default(),
            align: align.unwrap_or_default(),
        })
    }

    fn param(&mut self) -> Parsed<Param> {
        Ok(Param { ty: self.ty()?, abi: self.abi()? })
    }

    /// `(params) -> results convention`. The parameters of a definition have names, which go to `names`.
    pub fn signature(&mut self, mut names: Option<&mut Vec<Token<'a>>>) -> Parsed<Signature> {
        let mut params = Vec::new();
        let mut results = Vec::new();
        let mut starts = Vec::new();
        let named = self.arguments(|lexer| {
            starts.push(lexer.token);
            if let Some(names) = &mut names {
                names.push(lexer.take(Kind::Register, "a parameter such as `%name: i32`")?);
                lexer.expect(":")?;
            }
            params.push(lexer.param()?);
            Ok(())
        })?;
        if let Some(surplus) = named.and_then(|named| starts.get(named as usize)) {
            return Err(surplus.error("nothing may follow `...`"));
        }
        if self.eat("->")? {
            if self.eat("(")? {
                results = self.list(Self::param)?;
                self.expect(")")?;
            } else {
                results.push(self.param()?);
            }
        }
        let conv = self.keyword(CallConv::from_name)?.unwrap_or_default();
        Ok(Signature { params, results, variadic: named.is_some(), conv })
    }
}
