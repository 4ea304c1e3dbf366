//! Splits assembly into statements as LLVM's assembler does, and finds the names in it.

/// Directives that are left out. The first three choose among instructions, all of which are
/// enabled; LLVM also forgets them at the end of a statement. The others are hints for lld.
const OMITTED: [&str; 5] = [".arch", ".arch_extension", ".cpu", ".addrsig", ".addrsig_sym"];

/// `text` with one statement on each line and no comments.
///
/// `//` starts a comment on all targets, as does `#` at the start of a statement. `comment` starts one
/// anywhere. If that is `;`, then `%%` separates statements in its place.
pub(super) fn split_statements(text: &str, comment: Option<char>) -> String {
    let mut lines = String::with_capacity(text.len());
    let mut statement = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let line_length = || rest.find('\n').unwrap_or(rest.len());
        let length = match first {
            _ if Some(first) == comment => line_length(),
            '%' if comment == Some(';') && rest.starts_with("%%") => {
                end_statement(&mut statement, &mut lines);
                2
            }
            '\n' | ';' => {
                end_statement(&mut statement, &mut lines);
                1
            }
            '/' if rest.starts_with("//") => line_length(),
            '#' if statement.trim_start().is_empty() => line_length(),
            '/' if rest.starts_with("/*") => {
                statement.push(' ');
                rest[2..].find("*/").map_or(rest.len(), |end| end + 4)
            }
            _ => {
                let token = &rest[..token_length(rest)];
                statement += token;
                token.len()
            }
        };
        rest = &rest[length..];
    }
    end_statement(&mut statement, &mut lines);
    lines
}

fn end_statement(statement: &mut String, lines: &mut String) {
    let line = statement.trim();
    let is_kept = line.split_whitespace().next().is_some_and(|first| !OMITTED.contains(&first));
    // Without names, this one of LLVM's does nothing.
    if is_kept && line != ".lto_discard" {
        *lines += line;
        lines.push('\n');
    }
    statement.clear();
}

/// The length of the string, the character constant or the single character that starts `text`.
pub fn token_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'\'', b'\\', _, b'\'', ..] => 4,
        [b'\'', _, b'\'', ..] => 3,
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            let end = rest.iter().position(|&byte| {
                let is_end = byte == b'\n' || byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                is_end
            });
            end.map_or(text.len(), |end| end + 1 + usize::from(rest[end] == b'"'))
        }
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.$".contains(character) || !character.is_ascii()
}

/// Everything in split `text` that could be a symbol's name.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character| !is_name_character(character));
    let quoted = text.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
    // A `$` at the start may also mark a constant.
    words.flat_map(|word| [word, word.trim_start_matches('$')]).chain(quoted)
}

#[cfg(test)]
mod tests {
    use super::split_statements;

    #[test]
    fn comments_go_and_strings_stay() {
        let text = "a // it's; \"one\"\n.ascii \"\\\"//;#\" /* b;\n c */ ; mov $';', d # e";
        assert_eq!(split_statements(text, Some('#')), "a\n.ascii \"\\\"//;#\"\nmov $';', d\n");
        assert_eq!(split_statements("# note\nmov x0, #1; .arch armv8-a", None), "mov x0, #1\n");
        assert_eq!(split_statements("a %% b ; c %% d", Some(';')), "a\nb\n");
    }
}
