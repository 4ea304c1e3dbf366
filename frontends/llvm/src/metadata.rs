//! Metadata outside debug information: attachments, and the few nodes that the reader looks into.

use legato_mir::Diagnostic;

use crate::Result;
use crate::lexer::Lexer;
use crate::treatment::Kind;

/// Where the nodes of the attachments that matter are named.
#[derive(Clone, Copy, Default)]
pub struct Attachments {
    pub debug: Option<usize>,
    pub sanitizer_type: Option<usize>,
}

impl Attachments {
    /// Reads any number of `, !kind !node`.
    #[inline]
    pub fn read(lexer: &mut Lexer, warnings: &mut Vec<Diagnostic>) -> Result<Attachments> {
        let mut found = Attachments::default();
        while lexer.peek() == b',' {
            if lexer.eat_phrase(b", !tbaa ") {
                lexer.skip_metadata()?;
            } else {
                lexer.advance(1);
                found.read_one(lexer, warnings)?;
            }
        }
        Ok(found)
    }

    /// Reads `!kind !node`.
    pub fn read_one(&mut self, lexer: &mut Lexer, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        let at = lexer.at();
        if lexer.eat_word("!dbg") {
            self.debug.get_or_insert(lexer.at());
        } else {
            lexer.expect(b'!')?;
            let kind = lexer.word();
            if Kind::Metadata.is_honoured(kind, None, at, warnings)? && kind == "func_sanitize" {
                self.sanitizer_type = Some(lexer.at());
            }
        }
        lexer.skip_metadata()
    }
}

/// Takes `!7`.
#[inline]
pub fn node(lexer: &mut Lexer) -> Option<u64> {
    let (number, length) = lexer.peek_digits(1).filter(|_| lexer.peek() == b'!')?;
    lexer.advance(1 + length);
    Some(number)
}

/// Takes `!7 = !{`.
#[inline]
pub fn tuple(lexer: &mut Lexer) -> Option<u64> {
    let number = node(lexer)?;
    b"=!{".iter().all(|&byte| lexer.eat(byte)).then_some(number)
}
