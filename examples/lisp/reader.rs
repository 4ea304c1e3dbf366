//! Reads s-expressions.

use super::program::Result;

/// The compiler recurses over lists.
const MAX_DEPTH: usize = 200;

pub enum Expr {
    Number(i64),
    Name(String),
    List(Vec<Expr>),
}

impl Expr {
    pub fn name(&self) -> Result<&str> {
        match self {
            Expr::Name(name) => Ok(name),
            _ => Err("expected a name".into()),
        }
    }

    pub fn mentions(&self, wanted: &str) -> bool {
        match self {
            Expr::Number(_) => false,
            Expr::Name(name) => name == wanted,
            Expr::List(items) => items.iter().any(|item| item.mentions(wanted)),
        }
    }
}

/// The expressions in `source`. A semicolon starts a comment.
pub fn read(source: &str) -> Result<Vec<Expr>> {
    let mut outer_lists = Vec::new();
    let mut items = Vec::new();
    for line in source.trim_start_matches('\u{feff}').lines() {
        let code = line.split_once(';').map_or(line, |(code, _)| code);
        for token in code.replace('(', " ( ").replace(')', " ) ").split_whitespace() {
            match token {
                "(" if outer_lists.len() == MAX_DEPTH => return Err("lists nest too deeply".into()),
                "(" => outer_lists.push(std::mem::take(&mut items)),
                ")" => {
                    let outer = outer_lists.pop().ok_or("a `)` closes nothing")?;
                    let list = std::mem::replace(&mut items, outer);
                    items.push(Expr::List(list));
                }
                _ => items.push(token.parse().map_or(Expr::Name(token.into()), Expr::Number)),
            }
        }
    }
    if outer_lists.is_empty() { Ok(items) } else { Err("a `(` is never closed".into()) }
}
