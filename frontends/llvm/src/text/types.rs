//! The syntax of types, and the punctuation of constant arrays and structures.
//!
//! Named types may refer to later ones, so a definition is only noted where it stands, and read
//! when something first needs it.

use foldhash::HashMap;
use legato_mir::{Position, Type};
use smallvec::SmallVec;

use super::Parser;
use super::attributes::address_space;
use super::lexer::{Lexer, Name};
use crate::lower::types::{self, Member, SCALARS, Shape, Ty, vector_of};
use crate::{Result, deeper, error, unsupported};

#[derive(Clone, Default)]
pub struct NamedTypes<'a> {
    definitions: HashMap<Name<'a>, Definition>,
    /// Whether `definitions` has those too that the top level has yet to reach.
    has_looked_ahead: bool,
}

#[derive(Clone, Copy)]
struct Definition {
    /// Where the type starts.
    start: usize,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Unread,
    Reading,
    Read(Ty),
}

/// A walk through the members of a constant array or structure. The caller reads each one's value.
pub struct Members {
    ty: Ty,
    index: u64,
    close: &'static [u8],
}

/// Takes one of the few types that nearly all operands have, if it is spaced as LLVM writes it.
#[inline]
pub fn common_type(lexer: &mut Lexer) -> Option<Type> {
    const fn text(bytes: &[u8; 4]) -> u32 {
        u32::from_le_bytes(*bytes)
    }
    let window = lexer.window::<5>()?;
    let head = text(window.first_chunk()?);
    let (ty, length) = match head & 0x00ff_ffff {
        name if name == text(b"ptr\0") => (Type::P0, 3),
        name if name == text(b"i32\0") => (Type::I32, 3),
        name if name == text(b"i64\0") => (Type::I64, 3),
        name if name & 0xffff == text(b"i8\0\0") => (Type::I8, 2),
        name if name == text(b"i16\0") => (Type::I16, 3),
        name if name & 0xffff == text(b"i1\0\0") => (Type::I1, 2),
        _ => return None,
    };
    match window[length] {
        b',' => lexer.step(length),
        b' ' if !may_continue_type(window[length + 1]) => lexer.step(length + 1),
        _ => return None,
    }
    Some(ty)
}

impl<'a> Parser<'a, '_> {
    #[inline]
    pub fn ty(&mut self) -> Result<Ty> {
        match common_type(self.lexer) {
            Some(ty) => Ok(Ty::Value(ty)),
            None => self.nested_type(0),
        }
    }

    /// A type that must be `expected`.
    pub fn expect_type(&mut self, expected: Ty) -> Result<()> {
        let at = self.lexer.position();
        let found = self.ty()?;
        self.types.expect(expected, found, at)
    }

    /// A type that has a size.
    pub fn sized_type(&mut self) -> Result<Ty> {
        let at = self.lexer.position();
        match self.ty()? {
            Ty::Void | Ty::Opaque => Err(error(at, "this type has no size")),
            ty => Ok(ty),
        }
    }

    /// A scalar or a vector.
    pub fn value_type(&mut self) -> Result<Type> {
        let at = self.lexer.position();
        match self.ty()? {
            Ty::Value(ty) => Ok(ty),
            other => {
                let found = self.types.show(other);
                Err(error(at, format!("expected a scalar or a vector, found `{found}`")))
            }
        }
    }

    /// Reads `%name = type ...` at the top level.
    pub fn type_definition(&mut self) -> Result<Name<'a>> {
        let at = self.lexer.position();
        let name = definition_head(self.lexer)?;
        let start = self.lexer.offset();
        if self.named_types.note(name, start).start != start {
            return Err(error(at, format!("the type `%{name}` is defined twice")));
        }
        if self.lexer.peek() == b'%' {
            self.lexer.name(b'%')?;
        } else {
            self.lexer.skip_item()?;
        }
        pointer_suffix(self.lexer)?;
        Ok(name)
    }

    /// The type that `name`, which is used at `at`, stands for.
    pub fn named_type(&mut self, name: Name<'a>, at: Position, depth: u32) -> Result<Ty> {
        let text = self.lexer.text();
        let definition = self.named_types.find(name, text);
        let Definition { start, state } =
            definition.ok_or_else(|| error(at, format!("the type `%{name}` is not defined")))?;
        match state {
            State::Read(ty) => Ok(ty),
            State::Reading => Err(error(at, format!("the type `%{name}` contains itself"))),
            State::Unread => {
                let definitions = &mut self.named_types.definitions;
                definitions.insert(name, Definition { start, state: State::Reading });
                let user = std::mem::replace(self.lexer, Lexer::new(text, start));
                let ty = self.nested_type(depth)?;
                *self.lexer = user;
                let definitions = &mut self.named_types.definitions;
                definitions.insert(name, Definition { start, state: State::Read(ty) });
                Ok(ty)
            }
        }
    }

    #[inline(never)]
    fn nested_type(&mut self, depth: u32) -> Result<Ty> {
        let at = self.lexer.position();
        let depth = deeper(depth, at)?;
        let ty = match self.lexer.peek() {
            b'%' => {
                let name = self.lexer.name(b'%')?;
                if pointer_suffix(self.lexer)? {
                    return Ok(Ty::Value(Type::P0));
                }
                return self.named_type(name, at, depth);
            }
            b'[' => {
                self.lexer.advance(1);
                let (length, element) = self.sequence(b']', depth)?;
                self.types.intern(Shape::Array { element, length }, at)?
            }
            b'{' => self.structure(false, depth)?,
            b'<' => self.vector_or_packed(depth)?,
            _ => keyword_type(self.lexer)?,
        };
        Ok(if pointer_suffix(self.lexer)? { Ty::Value(Type::P0) } else { ty })
    }

    /// `length x element`, and the closing bracket.
    pub fn sequence(&mut self, close: u8, depth: u32) -> Result<(u64, Ty)> {
        // People also write `<4x i32>`.
        let length = match self.lexer.keyword(|word| word.strip_suffix('x')?.parse().ok()) {
            Some(length) => length,
            None => {
                let length = self.lexer.number()?;
                self.lexer.expect_word("x")?;
                length
            }
        };
        let element = self.nested_type(depth)?;
        self.lexer.expect(close)?;
        Ok((length, element))
    }

    fn structure(&mut self, packed: bool, depth: u32) -> Result<Ty> {
        let at = self.lexer.position();
        let mut fields = SmallVec::new();
        self.lexer.advance(1);
        while self.lexer.has_item(fields.is_empty(), b'}')? {
            fields.push(self.nested_type(depth)?);
        }
        self.types.intern(Shape::Struct { fields, packed }, at)
    }

    fn vector_or_packed(&mut self, depth: u32) -> Result<Ty> {
        let at = self.lexer.position();
        self.lexer.advance(1);
        if self.lexer.peek() == b'{' {
            let ty = self.structure(true, depth)?;
            self.lexer.expect(b'>')?;
            return Ok(ty);
        }
        if self.lexer.eat_word("vscale") {
            return Err(unsupported(at, "a scalable vector"));
        }
        let (lanes, element) = self.sequence(b'>', depth)?;
        vector_of(element, lanes, at)
    }

    /// Consumes the opening brackets of a constant of type `ty`.
    pub fn open_aggregate(&mut self, ty: Ty) -> Result<Members> {
        let (open, close): (&[u8], &[u8]) = match self.types.shape(ty) {
            Some(Shape::Struct { packed: true, .. }) => (b"<{", b"}>"),
            Some(Shape::Struct { .. }) => (b"{", b"}"),
            _ => (b"[", b"]"),
        };
        if !self.lexer.eat_all(open) {
            return Err(self.lexer.expected(&format!("a value of type `{}`", self.types.show(ty))));
        }
        Ok(Members { ty, index: 0, close })
    }

    /// Consumes all up to the next member's value, or else the closing brackets.
    pub fn next_member(&mut self, members: &mut Members) -> Result<Option<Member>> {
        let at = self.lexer.position();
        let member = self.types.member(members.ty, members.index);
        if self.lexer.has_item(members.index == 0, members.close[0])? != member.is_some() {
            let amount = if member.is_some() { "few" } else { "many" };
            let ty = self.types.show(members.ty);
            return Err(error(at, format!("too {amount} members for `{ty}`")));
        }
        members.index += 1;
        match member {
            Some(member) => self.expect_type(member.ty)?,
            None => {
                for &bracket in &members.close[1..] {
                    self.lexer.expect(bracket)?;
                }
            }
        }
        Ok(member)
    }
}

impl<'a> NamedTypes<'a> {
    /// Gives the first definition that has been seen of the name.
    fn note(&mut self, name: Name<'a>, start: usize) -> Definition {
        *self.definitions.entry(name).or_insert(Definition { start, state: State::Unread })
    }

    fn find(&mut self, name: Name<'a>, text: &'a str) -> Option<Definition> {
        if let Some(&definition) = self.definitions.get(&name) {
            return Some(definition);
        }
        if !self.has_looked_ahead {
            self.look_ahead(text);
        }
        self.definitions.get(&name).copied()
    }

    /// Notes all definitions in the text, for a global that comes before that of its type.
    #[cold]
    fn look_ahead(&mut self, text: &'a str) {
        self.has_looked_ahead = true;
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            if line.trim_ascii_start().starts_with('%') {
                let mut lexer = Lexer::new(text, start);
                if let Ok(name) = definition_head(&mut lexer) {
                    self.note(name, lexer.offset());
                }
            }
            start += line.len();
        }
    }
}

/// `%name = type`
fn definition_head<'a>(lexer: &mut Lexer<'a>) -> Result<Name<'a>> {
    let name = lexer.name(b'%')?;
    lexer.expect(b'=')?;
    lexer.expect_word("type")?;
    Ok(name)
}

fn keyword_type(lexer: &mut Lexer) -> Result<Ty> {
    let at = lexer.position();
    if lexer.eat_word("void") {
        return Ok(Ty::Void);
    }
    if lexer.peek() == b'i'
        && let Some((bits, digits)) = lexer.peek_digits(1)
    {
        lexer.advance(1 + digits);
        return types::integer(bits, at);
    }
    let word = lexer.peek_word();
    let ty = match word {
        "opaque" | "metadata" | "token" | "label" => Ty::Opaque,
        "ppc_fp128" | "x86_mmx" | "x86_amx" | "target" => {
            return Err(types::refusal(word, at));
        }
        _ => match SCALARS.iter().find(|&&(name, _)| name == word) {
            Some(&(_, ty)) => Ty::Value(ty),
            None => return Err(lexer.expected("a type")),
        },
    };
    lexer.advance(word.len());
    Ok(ty)
}

/// Whether more of a type may follow when this byte is next: after blanks or a comment, or as a
/// star, a list of parameters or an `addrspace`.
#[inline]
fn may_continue_type(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b';' | b'*' | b'(' | b'a')
}

/// Consumes an address space, and the stars of an old typed pointer. Tells whether it saw a star.
#[inline]
fn pointer_suffix(lexer: &mut Lexer) -> Result<bool> {
    let mut is_pointer = false;
    while may_continue_type(lexer.peek()) {
        address_space(lexer)?;
        let before_parameters = *lexer;
        lexer.skip_parentheses()?;
        if !lexer.eat(b'*') {
            *lexer = before_parameters;
            break;
        }
        is_pointer = true;
    }
    Ok(is_pointer)
}
