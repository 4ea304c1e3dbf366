//! In an operand of Intel syntax, LLVM ranks operators as C does, and GNU `as` in its own way.
//! `20 + 15 & -16` is 32 to the first and 20 to the second.

use legato_emit::assembler::is_name_character;

/// How tightly a binary operator binds.
#[derive(Clone, Copy)]
struct Rank {
    llvm: u8,
    gnu: u8,
}

fn rank(operator: char) -> Option<Rank> {
    Some(match operator {
        '|' => Rank { llvm: 0, gnu: 1 },
        '^' => Rank { llvm: 1, gnu: 1 },
        '&' => Rank { llvm: 2, gnu: 1 },
        '<' | '>' => Rank { llvm: 3, gnu: 2 },
        '+' | '-' => Rank { llvm: 4, gnu: 0 },
        '*' | '/' | '%' => Rank { llvm: 5, gnu: 2 },
        _ => return None,
    })
}

/// Whether the two assemblers might group the operators of `instruction` differently.
pub(super) fn is_ambiguous(instruction: &str) -> bool {
    // The operators so far in the innermost expression, and in those around it.
    let mut operators: Vec<Rank> = Vec::new();
    let mut outer = Vec::new();
    let mut follows_operand = false;
    for character in instruction.chars().filter(|character| !character.is_whitespace()) {
        match character {
            '(' | '[' => outer.push(std::mem::take(&mut operators)),
            ')' | ']' => operators = outer.pop().unwrap_or_default(),
            ',' => operators.clear(),
            _ => {}
        }
        if let Some(later) = rank(character).filter(|_| follows_operand) {
            let differs = |it: &Rank| (it.llvm >= later.llvm) != (it.gnu >= later.gnu);
            if operators.iter().any(differs) {
                return true;
            }
            operators.retain(|it| it.llvm != later.llvm);
            operators.push(later);
        }
        follows_operand = is_name_character(character) || matches!(character, ')' | ']');
    }
    false
}

#[cfg(test)]
mod tests {
    use super::is_ambiguous;

    #[test]
    fn only_mixed_operators_are_ambiguous() {
        for operand in ["20 + 15 & -16", "1 << 4 + 1", "1 | 2 & 2", "[rax + (1 << 2 * 3)]"] {
            assert!(is_ambiguous(&format!("mov eax, {operand}")), "{operand}");
        }
        for operand in ["(20 + 15) & -16", "1 << 4 | 1 << 5", "[rax + 8 * rcx - (1 << 3)]"] {
            assert!(!is_ambiguous(&format!("imul eax, [rdi + 4], {operand}")), "{operand}");
        }
    }
}
