//! Writes the little JSON that the page needs. `serde_json` would take longer to build than the
//! rest of the viewer, for each user of the library.

use std::fmt::{Display, Write, from_fn};

pub(super) fn string(text: &str) -> impl Display {
    from_fn(move |f| {
        let needs_escape = |c: char| c < ' ' || c == '"' || c == '\\';
        f.write_char('"')?;
        let mut rest = text;
        while let Some(place) = rest.find(needs_escape) {
            write!(f, "{}\\u{:04x}", &rest[..place], rest.as_bytes()[place])?;
            rest = &rest[place + 1..];
        }
        write!(f, "{rest}\"")
    })
}

pub(super) fn nullable(value: Option<impl Display>) -> impl Display {
    from_fn(move |f| match &value {
        Some(value) => value.fmt(f),
        None => f.write_str("null"),
    })
}

pub(super) fn array(items: impl IntoIterator<Item: Display>) -> String {
    enclose('[', items, ']')
}

/// The values of `fields` are JSON already.
pub(super) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let field = |(name, value)| from_fn(move |f| write!(f, "{}:{value}", string(name)));
    enclose('{', fields.into_iter().map(field), '}')
}

fn enclose(open: char, items: impl IntoIterator<Item: Display>, close: char) -> String {
    let mut out = String::from(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        _ = write!(out, "{item}");
    }
    out.push(close);
    out
}
