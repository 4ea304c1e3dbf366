//! The syntax of types.
//!
//! Named types may refer to later ones, so a definition is only noted where it stands, and read
//! when something first needs it.

use legato_mir::Type;
use smallvec::SmallVec;

use super::{Shape, Ty, TypeTable};
use crate::lexer::{Lexer, Name};
use crate::{Result, deeper, error, unsupported};

const SCALARS: [(&str, Type); 7] = [
    ("ptr", Type::P0),
    ("double", Type::F64),
    ("float", Type::F32),
    ("half", Type::F16),
    ("bfloat", Type::BF16),
    ("x86_fp80", Type::F80),
    ("fp128", Type::F128),
];

pub fn spelling(ty: Type) -> String {
    if ty.is_vector() {
        return format!("<{} x {}>", ty.lanes(), spelling(ty.element()));
    }
    SCALARS
        .iter()
        .find(|entry| entry.1 == ty)
        .map_or_else(|| ty.to_string(), |entry| entry.0.into())
}

#[derive(Clone, Copy)]
pub struct Named {
    /// Where its definition starts.
    at: usize,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Unread,
    Reading,
    Read(Ty),
}

impl<'a> TypeTable<'a> {
    #[inline]
    pub fn parse(&mut self, lexer: &mut Lexer<'a>) -> Result<Ty> {
        let ends = |blank, next| blank == b',' || blank == b' ' && !is_suffix(next);
        let (ty, length) = match lexer.window() {
            Some(&[b'p', b't', b'r', blank, next]) if ends(blank, next) => (Type::P0, 3),
            Some(&[b'i', b'3', b'2', blank, next]) if ends(blank, next) => (Type::I32, 3),
            Some(&[b'i', b'6', b'4', blank, next]) if ends(blank, next) => (Type::I64, 3),
            Some(&[b'i', b'1', b'6', blank, next]) if ends(blank, next) => (Type::I16, 3),
            Some(&[b'i', b'8', blank, next, _]) if ends(blank, next) => (Type::I8, 2),
            Some(&[b'i', b'1', blank, next, _]) if ends(blank, next) => (Type::I1, 2),
            _ => return self.parse_nested(lexer, 0),
        };
        lexer.advance(length);
        Ok(Ty::Value(ty))
    }

    /// A type that must be `expected`.
    #[inline]
    pub fn expect(&mut self, lexer: &mut Lexer<'a>, expected: Ty) -> Result<()> {
        let at = lexer.at();
        let found = self.parse(lexer)?;
        if found == expected { Ok(()) } else { Err(self.mismatch(expected, found, at)) }
    }

    /// A type that has a size.
    #[inline]
    pub fn parse_sized(&mut self, lexer: &mut Lexer<'a>) -> Result<Ty> {
        let at = lexer.at();
        match self.parse(lexer)? {
            Ty::Void | Ty::Opaque => Err(error(at, "this type has no size")),
            ty => Ok(ty),
        }
    }

    /// A scalar or a vector.
    #[inline]
    pub fn parse_value(&mut self, lexer: &mut Lexer<'a>) -> Result<Type> {
        let at = lexer.at();
        match self.parse(lexer)? {
            Ty::Value(ty) => Ok(ty),
            ty => {
                Err(error(at, format!("expected a scalar or a vector, found `{}`", self.show(ty))))
            }
        }
    }

    /// Reads `%name = type ...` at the top level.
    pub fn define(&mut self, lexer: &mut Lexer<'a>) -> Result<Name<'a>> {
        let start = lexer.at();
        let name = definition_head(lexer)?;
        let at = lexer.at();
        if self.named.entry(name).or_insert(Named { at, state: State::Unread }).at != at {
            return Err(error(start, format!("the type `%{name}` is defined twice")));
        }
        if lexer.peek() == b'%' {
            lexer.name(b'%')?;
        } else {
            lexer.skip_item()?;
        }
        pointer_suffix(lexer)?;
        Ok(name)
    }

    /// The type that `name`, which is used at `at` in `text`, stands for.
    pub fn resolve(&mut self, name: Name<'a>, text: &'a str, at: usize, depth: u32) -> Result<Ty> {
        let named = match self.named.get(&name) {
            Some(&named) => named,
            None => self.look_ahead(name, text, at)?,
        };
        match named.state {
            State::Read(ty) => Ok(ty),
            State::Reading => Err(error(at, format!("the type `%{name}` contains itself"))),
            State::Unread => {
                self.named.insert(name, Named { state: State::Reading, ..named });
                let ty = self.parse_nested(&mut Lexer::new(text, named.at), depth)?;
                self.named.insert(name, Named { state: State::Read(ty), ..named });
                Ok(ty)
            }
        }
    }

    /// Notes all definitions in the text, for a global that comes before that of its type.
    #[cold]
    fn look_ahead(&mut self, name: Name<'a>, text: &'a str, at: usize) -> Result<Named> {
        if !std::mem::replace(&mut self.has_looked_ahead, true) {
            let mut start = 0;
            for line in text.split_inclusive('\n') {
                if line.trim_ascii_start().starts_with('%') {
                    let mut lexer = Lexer::new(text, start);
                    if let Ok(name) = definition_head(&mut lexer) {
                        let named = Named { at: lexer.at(), state: State::Unread };
                        self.named.entry(name).or_insert(named);
                    }
                }
                start += line.len();
            }
        }
        let named = self.named.get(&name).copied();
        named.ok_or_else(|| error(at, format!("the type `%{name}` is not defined")))
    }

    #[inline(never)]
    fn parse_nested(&mut self, lexer: &mut Lexer<'a>, depth: u32) -> Result<Ty> {
        let at = lexer.at();
        let depth = deeper(depth, at)?;
        let ty = match lexer.peek() {
            b'%' => {
                let name = lexer.name(b'%')?;
                if pointer_suffix(lexer)? {
                    return Ok(Ty::Value(Type::P0));
                }
                return self.resolve(name, lexer.text(), at, depth);
            }
            b'[' => {
                lexer.advance(1);
                let (length, element) = self.sequence(lexer, b']', depth)?;
                self.intern(Shape::Array { element, length }, at)?
            }
            b'{' => self.structure(lexer, false, depth)?,
            b'<' => self.vector_or_packed(lexer, depth)?,
            _ => keyword_type(lexer)?,
        };
        Ok(if pointer_suffix(lexer)? { Ty::Value(Type::P0) } else { ty })
    }

    /// `length x element`, and the closing bracket.
    pub fn sequence(&mut self, lexer: &mut Lexer<'a>, close: u8, depth: u32) -> Result<(u64, Ty)> {
        // People also write `<4x i32>`.
        let length = match lexer.keyword(|word| word.strip_suffix('x')?.parse().ok()) {
            Some(length) => length,
            None => lexer.number().and_then(|length| lexer.expect_word("x").map(|()| length))?,
        };
        let element = self.parse_nested(lexer, depth)?;
        lexer.expect(close)?;
        Ok((length, element))
    }

    fn structure(&mut self, lexer: &mut Lexer<'a>, packed: bool, depth: u32) -> Result<Ty> {
        let (at, mut fields) = (lexer.at(), SmallVec::new());
        lexer.advance(1);
        while lexer.has_item(fields.is_empty(), b'}')? {
            fields.push(self.parse_nested(lexer, depth)?);
        }
        self.intern(Shape::Struct { fields, packed }, at)
    }

    /// The structure of two values.
    pub fn pair(&mut self, members: [Type; 2], at: usize) -> Result<Ty> {
        self.intern(
            Shape::Struct { fields: members.map(Ty::Value).into_iter().collect(), packed: false },
            at,
        )
    }

    fn vector_or_packed(&mut self, lexer: &mut Lexer<'a>, depth: u32) -> Result<Ty> {
        let at = lexer.at();
        lexer.advance(1);
        if lexer.peek() == b'{' {
            let ty = self.structure(lexer, true, depth)?;
            return lexer.expect(b'>').map(|()| ty);
        }
        if lexer.eat_word("vscale") {
            return Err(unsupported(at, "a scalable vector"));
        }
        let (lanes, element) = self.sequence(lexer, b'>', depth)?;
        vector_of(element, lanes, at)
    }
}

pub fn vector_of(element: Ty, lanes: u64, at: usize) -> Result<Ty> {
    let vector = if let Ty::Value(ty) = element { ty.checked_vector(lanes) } else { None };
    vector.map(Ty::Value).ok_or_else(|| {
        let (lanes, bits) = (Type::MAX_LANES, Type::MAX_BITS);
        error(at, format!("a vector must have 1 to {lanes} scalars, and at most {bits} bits"))
    })
}

fn definition_head<'a>(lexer: &mut Lexer<'a>) -> Result<Name<'a>> {
    let name = lexer.name(b'%')?;
    lexer.expect(b'=')?;
    lexer.expect_word("type").map(|()| name)
}

fn keyword_type(lexer: &mut Lexer) -> Result<Ty> {
    let at = lexer.at();
    if lexer.peek() == b'i'
        && let Some((bits, digits)) = lexer.peek_digits(1)
    {
        lexer.advance(1 + digits);
        let limit = || error(at, format!("an integer must have 1 to {} bits", Type::MAX_BITS));
        return Type::checked_int(bits).map(Ty::Value).ok_or_else(limit);
    }
    let word = lexer.peek_word();
    let ty = match word {
        "void" => Ty::Void,
        "opaque" | "metadata" | "token" | "label" => Ty::Opaque,
        "ppc_fp128" | "x86_mmx" | "x86_amx" | "target" => {
            return Err(unsupported(at, format_args!("the type `{word}`")));
        }
        _ => match SCALARS.iter().find(|entry| entry.0 == word) {
            Some(&(_, ty)) => Ty::Value(ty),
            None => return Err(lexer.expected("a type")),
        },
    };
    lexer.advance(word.len());
    Ok(ty)
}

/// Whether more of a type may follow when this byte is next.
#[inline]
fn is_suffix(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b'*' | b'(' | b';' | b'a')
}

/// Consumes an address space, and the stars of an old typed pointer. Tells whether it saw a star.
#[inline]
fn pointer_suffix(lexer: &mut Lexer) -> Result<bool> {
    let mut is_pointer = false;
    while is_suffix(lexer.peek()) {
        crate::attributes::address_space(lexer)?;
        let start = lexer.at();
        lexer.skip_parentheses()?;
        if !lexer.eat(b'*') {
            lexer.seek(start);
            break;
        }
        is_pointer = true;
    }
    Ok(is_pointer)
}
