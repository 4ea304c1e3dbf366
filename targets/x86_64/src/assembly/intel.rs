//! Rewrites what LLVM's assembler reads differently from GNU `as` in Intel's syntax.

use legato_emit::assembler::{is_name_character, token_length};

use super::precedence::is_ambiguous;

/// Stands in for an instruction that the two would read differently.
const AMBIGUITY: &str =
    ".error \"add parentheses, since assemblers rank these operators differently\"";

/// `text` has one statement on each line, and starts in AT&T's syntax.
pub(super) fn adapt(text: String) -> String {
    if !text.contains(".intel_syntax") {
        return text;
    }
    let mut adapted = String::with_capacity(text.len());
    let mut is_intel = false;
    for line in text.lines() {
        match line.split_whitespace().next() {
            Some(".intel_syntax") => is_intel = true,
            Some(".att_syntax") => is_intel = false,
            _ => {}
        }
        if !is_intel {
            adapted += line;
        } else if line == ".intel_syntax" {
            adapted += ".intel_syntax noprefix";
        } else if !is_directive(line) && is_ambiguous(line) {
            adapted += AMBIGUITY;
        } else {
            push_with_prefixed_numbers(&mut adapted, line);
        }
        adapted.push('\n');
    }
    adapted
}

fn is_directive(line: &str) -> bool {
    let mut words = line.split_whitespace().skip_while(|word| word.ends_with(':'));
    words.next().is_some_and(|first| first.starts_with('.'))
}

/// Appends `line` with each number such as `0FFh` as `0x0FF`, and without dollar signs before numbers.
/// LLVM drops those, and Rust's library for Windows has `int $$0x29`.
fn push_with_prefixed_numbers(out: &mut String, mut line: &str) {
    while !line.is_empty() {
        let word = line.find(|it| !is_name_character(it)).unwrap_or(line.len());
        let token;
        (token, line) = line.split_at(if word > 0 { word } else { token_length(line) });
        let number = token.trim_start_matches('$');
        if !number.starts_with(|first: char| first.is_ascii_digit()) {
            *out += token;
        } else if let Some(digits) = number.strip_suffix(['h', 'H']) {
            *out += "0x";
            *out += digits;
        } else {
            *out += number;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::adapt;

    #[test]
    fn only_intel_syntax_has_a_suffix_for_hexadecimal() {
        let text = ".intel_syntax\nmov ah, 0FFh + x1h\n.ascii \"8h\"\n.att_syntax\nlanes 8h\n";
        let expected =
            ".intel_syntax noprefix\nmov ah, 0x0FF + x1h\n.ascii \"8h\"\n.att_syntax\nlanes 8h\n";
        assert_eq!(adapt(text.into()), expected);
    }

    #[test]
    fn only_numbers_lose_their_dollar_signs() {
        let adapted = adapt(".intel_syntax noprefix\nint $$0x29\ncall $a$1\n".into());
        assert_eq!(adapted, ".intel_syntax noprefix\nint 0x29\ncall $a$1\n");
    }
}
