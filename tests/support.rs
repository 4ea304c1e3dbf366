//! `docs/support.md` is what the rules say.

use std::fmt::Write;
use std::path::Path;

use legato_aarch64::Aarch64;
use legato_isel::Target;
use legato_legalizer::types::*;
use legato_legalizer::{Action, Rules};
use legato_mir::opcode::{Class, Relation};
use legato_mir::{Opcode, Type};
use legato_riscv64::Riscv64;
use legato_testing::{Rng, golden, single};
use legato_x86_64::{Features, X86_64};

const INTRODUCTION: &str = "# Support by type

Every opcode compiles at every type that it accepts. These tables show the legalizer's first step for a
sample of types; `legato explain` shows all steps for any function.
`LEGATO_BLESS=1 cargo test --test support` writes this page from the rules.

`•` means that it is legal. Otherwise the type is widened (`w`), narrowed to words (`n`), padded with
lanes (`p`), split (`s`), scalarized (`e`) or cast to integers (`b`), or the operation is lowered to
simpler ones (`l`), given to a library (`c`) or to code of the target's own (`t`). A conversion is shown
with the nearest ordinary type on its other side. Some constant operands get a better step.
";

const TYPES: [Type; 16] = [
    I8,
    Type::int(20),
    I32,
    I64,
    I128,
    Type::int(256),
    F16,
    F32,
    F64,
    F80,
    F128,
    V16I8,
    V4I32,
    I32.vector(8),
    F32.vector(3),
    V2F64,
];

fn letter(action: Action) -> &'static str {
    match action {
        Action::Legal => "•",
        Action::Widen(..) => "w",
        Action::Narrow => "n",
        Action::MoreElements(_) => "p",
        Action::FewerElements(_) => "s",
        Action::Scalarize => "e",
        Action::Bitcast => "b",
        Action::Lower => "l",
        Action::Libcall => "c",
        Action::Custom(_) => "t",
    }
}

/// The letter of the first step for `opcode` at `ty`, with the first other type that it takes.
fn cell(rules: &Rules, opcode: Opcode, ty: Type) -> &'static str {
    let form = opcode.form();
    let flag = ty.with_int(1);
    let candidates = match form.relation {
        Relation::Comparison => vec![[if ty.is_vector() { ty.as_int() } else { I1 }, ty]],
        Relation::Condition => vec![[ty, flag]],
        Relation::Free if form.classes[1] == Class::ScalarInt => vec![[ty, I32]],
        _ => [
            ty,
            ty.with_element(I32),
            ty.with_element(F32),
            ty.with_element(F64),
            ty.with_int(ty.element_bits() / 2),
        ]
        .map(|other| [ty, other])
        .into(),
    };
    let types = candidates
        .into_iter()
        .find(|&types| single::kernel(&mut Rng::with_seed(0), opcode, types).is_some());
    types.and_then(|types| rules.action(opcode, types)).map_or("", letter)
}

#[test]
fn the_table_is_current() {
    let mut page = String::from(INTRODUCTION);
    let aarch64 = Aarch64::default();
    for (name, rules) in [
        ("x86-64", X86_64::new(Features::default()).rules()),
        ("AArch64", aarch64.rules()),
        ("RISC-V 64", Riscv64::new(Default::default()).rules()),
    ] {
        let heads = TYPES.map(|ty| format!("`{ty}`")).join(" | ");
        _ = writeln!(
            page,
            "\n## {name}\n\n| Opcode | {heads} |\n| --- |{}",
            " :-: |".repeat(TYPES.len())
        );
        for opcode in single::opcodes() {
            let cells = TYPES.map(|ty| cell(rules, opcode, ty));
            if cells.iter().any(|cell| !cell.is_empty()) {
                _ = writeln!(page, "| `{}` | {} |", opcode.name(), cells.join(" | "));
            }
        }
    }
    golden::check(Path::new("docs/support"), "md", &page);
}
