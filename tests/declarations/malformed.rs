//! Odd metadata gives an object or an error, in bounded time and memory.

use std::fmt::Write;
use std::fs;

use legato::{Error, ErrorKind, Language, Module, Output};
use legato_testing::Rng;
use legato_testing::suite::Suite;

use super::{debug_options, source};

/// It has each kind of node.
const SAMPLE: &str = "nodes.ll";

pub fn add_tests(suite: &mut Suite) {
    suite.add("malformed/spacing", &[], spacing);
    suite.add("malformed/references", &[], references);
    suite.add("malformed/bytes", &[], bytes);
    suite.add("malformed/deep", &[], deep);
    suite.add("malformed/shared", &[], shared);
}

fn sample() -> String {
    fs::read_to_string(source(SAMPLE)).unwrap()
}

fn compile(text: &str) -> Result<Output, Error> {
    Module::from_bytes("input", text.into(), Language::LlvmIr)?.compile(&debug_options())
}

/// The short cuts for LLVM's own spacing and numbering change nothing.
fn spacing() {
    let text = sample();
    let expected = compile(&text).unwrap().bytes;
    let changes = [
        (", ", ","),
        (", ", " , ; a comment: (\n  "),
        (": ", ":"),
        (": ", ":  "),
        (" | ", "|"),
        (" = ", "="),
        (")\n", " )\n"),
        ("!1", "!90000000001"),
    ];
    for (usual, odd) in changes {
        assert!(compile(&text.replace(usual, odd)).unwrap().bytes == expected, "{odd:?}");
    }
}

/// Nodes refer to others at random, which makes cycles and wrong kinds.
fn references() {
    let text = sample();
    let (code, metadata) = text.split_at(text.find("\n!0 = ").unwrap());
    let node_count = metadata.matches("\n!").count();
    let mut rng = Rng::with_seed(legato_testing::seed());
    for _ in 0..300 {
        let mut changed = code.to_owned();
        let rarity = rng.usize(2..30);
        for piece in metadata.split_inclusive('!') {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit());
            let is_reference = rest.len() < piece.len() && !rest.starts_with(" =");
            if is_reference && rng.usize(..rarity) == 0 {
                write!(changed, "{}{rest}", rng.usize(..=node_count)).unwrap();
            } else {
                changed += piece;
            }
        }
        assert!(compile(&changed).is_ok(), "{changed}");
    }
}

fn bytes() {
    let text = sample();
    let start = text.find("\n!0 = ").unwrap();
    let mut rng = Rng::with_seed(legato_testing::seed());
    for _ in 0..600 {
        let mut changed = text.clone();
        let at = rng.usize(start..text.len());
        let odd = ["", "\"", "(", ")", ",", ":", "!", " ", "-", "é", "99999999999999999999"];
        changed.replace_range(at..=at, rng.choice(odd).unwrap());
        if rng.u8(..8) == 0 {
            changed.truncate(changed.floor_char_boundary(at + rng.usize(..8)));
        }
        if let Err(error) = compile(&changed) {
            assert!(error.kind() != ErrorKind::Internal, "{error}");
        }
    }
}

/// The sample, with `count` more types that its unit retains. `node` is given the number of each.
fn with_types(count: usize, node: impl Fn(usize) -> String) -> String {
    let numbers = 1000..1000 + count;
    let list = Vec::from_iter(numbers.clone().map(|number| format!("!{number}"))).join(", ");
    let mut text = sample().replace("retainedTypes: !{", &format!("retainedTypes: !{{{list}, "));
    for number in numbers {
        writeln!(text, "!{number} = {}", node(number)).unwrap();
    }
    text
}

/// Each type lies within the next and holds it too.
fn deep() {
    let text = with_types(20_000, |number| {
        let next = number + 1;
        let member = format!("!DIDerivedType(tag: DW_TAG_member, baseType: !{next})");
        format!(
            "!DICompositeType(tag: DW_TAG_structure_type, scope: !{next}, elements: !{{{member}}})"
        )
    });
    assert!(compile(&text).unwrap().warning_details.is_empty());
}

/// Many types share one long list of members.
fn shared() {
    let mut text = with_types(5000, |number| {
        format!("!DICompositeType(tag: DW_TAG_union_type, name: \"u{number}\", elements: !999)")
    });
    writeln!(text, "!999 = !{{{}}}", ["!11"; 5000].join(", ")).unwrap();
    let output = compile(&text).unwrap();
    assert!(output.warning_details[0].message.contains("too large"));
    assert!(output.bytes.len() < text.len());
}
