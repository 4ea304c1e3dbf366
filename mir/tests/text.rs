//! The text format and the verifier, on the files beside this one.

mod common;

use common::{check_expected, describe, files, load};
use legato_mir::text::{parse, print};

#[test]
fn programs_print_as_expected_and_round_trip() {
    for (path, source) in files("print") {
        let printed = print(&load(&source).unwrap());
        check_expected(&path, &printed);
        assert_eq!(print(&load(&printed).unwrap()), printed);
    }
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    for (_, source) in files("print") {
        let odd =
            format!("\u{feff}{}", source.trim_end().replace('\n', "\r\n").replace("  ", "\t"));
        assert_eq!(print(&load(&odd).unwrap()), print(&load(&source).unwrap()));
    }
}

/// Blank lines part the cases of a file.
#[test]
fn errors_have_the_expected_place_and_message() {
    for (path, cases) in files("errors") {
        let errors = cases.split("\n\n").map(|case| describe(case, &load(case).expect_err(case)));
        check_expected(&path, &errors.collect::<String>());
    }
}

#[test]
fn damaged_text_is_refused_with_a_position_or_still_round_trips() {
    for (_, source) in files("print") {
        for (start, length) in (0..source.len()).flat_map(|at| [1, 2, 5, 9999].map(|n| (at, n))) {
            let damaged = [&source[..start], source.get(start + length..).unwrap_or("")].concat();
            match load(&damaged) {
                Ok(program) => {
                    assert_eq!(print(&parse(&print(&program)).unwrap()), print(&program))
                }
                Err(error) => assert!(error.position().offset().is_some(), "{error}:\n{damaged}"),
            }
        }
    }
}
