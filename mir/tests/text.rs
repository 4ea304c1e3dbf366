//! The text format and the verifier, on the files beside this one.

use legato_mir::text::{display_inst, parse, print};
use legato_mir::{Builder, Function, Program, Stage, Type, Verifier};
use legato_testing::golden::{check, describe, files};
use legato_testing::load;

#[test]
fn programs_print_as_expected_and_round_trip() {
    for (path, source) in files("tests/print", "mir") {
        let printed = print(&load(&source).unwrap());
        check(&path, "out", &printed);
        assert_eq!(print(&load(&printed).unwrap()), printed);
    }
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    for (_, source) in files("tests/print", "mir") {
        let odd =
            format!("\u{feff}{}", source.trim_end().replace('\n', "\r\n").replace("  ", "\t"));
        assert_eq!(print(&load(&odd).unwrap()), print(&load(&source).unwrap()));
    }
}

/// Blank lines part the cases of a file.
#[test]
fn errors_have_the_expected_place_and_message() {
    for (path, cases) in files("tests/errors", "mir") {
        let errors = cases.split("\n\n").map(|case| describe(case, &load(case).expect_err(case)));
        check(&path, "out", &errors.collect::<String>());
    }
}

#[test]
fn damaged_text_is_refused_with_a_position_or_still_round_trips() {
    for (_, source) in files("tests/print", "mir") {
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

#[test]
fn each_stage_asks_for_more_or_less() {
    let source = "func @f(%a: i8) {\nbb.0:\n%b:_(i8) = COPY %a\n%c:_(i8) = G_ABS %b\nG_RET\n}";
    let Program { module, mut bodies } = load(source).unwrap();
    let func = &mut bodies[0];
    let verify = |func: &Function, stage: Stage| {
        Verifier::default().verify(&module, func, stage).map_err(|error| error.to_string())
    };
    let anything = Stage::Legal(&|_, _| true);
    assert_eq!(verify(func, anything).unwrap_err(), "COPY: not legal for the types i8 and i8");

    let copy = func.first_inst(func.entry()).unwrap();
    func.forward_copies(&[copy]);
    assert_eq!(verify(func, anything), Ok(()));
    assert!(verify(func, Stage::Legal(&|_, _| false)).unwrap_err().starts_with("G_ABS: not legal"));
    assert_eq!(display_inst(&module, func, copy).to_string(), "%0:_(i8) = COPY %0");

    let end = func.end_of(func.entry());
    Builder::new(func, end).undef(Type::int(2 * Type::MAX_BITS));
    assert_eq!(verify(func, Stage::Intermediate), Ok(()));
    assert!(verify(func, Stage::Generic).unwrap_err().contains("more than 65536 bits"));
}
