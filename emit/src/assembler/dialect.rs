//! Rewrites what LLVM's assembler reads differently from GNU `as`, and finds the names in a text.

use super::precedence::is_ambiguous;

/// Stands in for an instruction that the two would read differently.
const AMBIGUITY: &str =
    ".error \"add parentheses, since assemblers rank these operators differently\"";

/// Directives that are left out. The first three choose among instructions, all of which are
/// enabled; LLVM also forgets them at the end of a statement. The others are hints for lld.
const OMITTED: [&str; 5] = [".arch", ".arch_extension", ".cpu", ".addrsig", ".addrsig_sym"];

/// `text` with one statement on each line and no comments.
///
/// `//` starts a comment on all targets. `#` does so at the start of a statement, and anywhere if
/// `has_hash_comments`. Intel syntax has hexadecimal numbers such as `0FFh`.
pub(super) fn translate(text: &str, has_hash_comments: bool) -> String {
    let mut translated = String::with_capacity(text.len());
    let mut statement = String::new();
    let mut is_intel = false;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let line_length = || rest.find('\n').unwrap_or(rest.len());
        let length = match first {
            '\n' | ';' => {
                match statement.split_whitespace().next() {
                    Some(".intel_syntax") => is_intel = true,
                    Some(".att_syntax") => is_intel = false,
                    _ => {}
                }
                end_statement(&mut statement, is_intel, &mut translated);
                1
            }
            '0'..='9' if is_intel && !statement.ends_with(is_name_character) => {
                let word = &rest[..rest.find(|it| !is_name_character(it)).unwrap_or(rest.len())];
                match word.strip_suffix(['h', 'H']) {
                    Some(digits) => statement += &format!("0x{digits}"),
                    None => statement += word,
                }
                word.len()
            }
            '/' if rest.starts_with("//") => line_length(),
            '#' if has_hash_comments || statement.trim_start().is_empty() => line_length(),
            '/' if rest.starts_with("/*") => {
                statement.push(' ');
                rest[2..].find("*/").map_or(rest.len(), |end| end + 4)
            }
            _ => {
                let token = &rest[..token_length(rest, first)];
                statement += token;
                token.len()
            }
        };
        rest = &rest[length..];
    }
    end_statement(&mut statement, is_intel, &mut translated);
    translated
}

fn end_statement(statement: &mut String, is_intel: bool, translated: &mut String) {
    let line = match statement.trim() {
        ".intel_syntax" => ".intel_syntax noprefix",
        ".lto_discard" => "",
        line if is_intel && !is_directive(line) && is_ambiguous(line) => AMBIGUITY,
        line => line,
    };
    if line.split_whitespace().next().is_some_and(|first| !OMITTED.contains(&first)) {
        *translated += line;
        translated.push('\n');
    }
    statement.clear();
}

fn is_directive(line: &str) -> bool {
    let mut words = line.split_whitespace().skip_while(|word| word.ends_with(':'));
    words.next().is_some_and(|first| first.starts_with('.'))
}

/// The length of the string, the character constant or the single character that starts `text`.
fn token_length(text: &str, first: char) -> usize {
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
        _ => first.len_utf8(),
    }
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.$".contains(character) || !character.is_ascii()
}

/// Everything in translated `text` that could be a symbol's name.
pub(super) fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character| !is_name_character(character));
    let quoted = text.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
    // A `$` at the start may also mark a constant.
    words.flat_map(|word| [word, word.trim_start_matches('$')]).chain(quoted)
}

#[cfg(test)]
mod tests {
    use super::translate;

    #[test]
    fn comments_go_and_strings_stay() {
        let text = "a // it's; \"one\"\n.ascii \"\\\"//;#\" /* b;\n c */ ; mov $';', d # e";
        assert_eq!(translate(text, true), "a\n.ascii \"\\\"//;#\"\nmov $';', d\n");
        assert_eq!(translate("# note\nmov x0, #1; .arch armv8-a", false), "mov x0, #1\n");
    }

    #[test]
    fn only_intel_syntax_has_a_suffix_for_hexadecimal() {
        let text = ".intel_syntax; mov ah, 0FFh + x1h; .att_syntax; lanes 8h";
        let expected = ".intel_syntax noprefix\nmov ah, 0x0FF + x1h\n.att_syntax\nlanes 8h\n";
        assert_eq!(translate(text, true), expected);
    }
}
