//! Checks that legato's public API still has all that the release had. `scripts/check-api` runs it.
//!
//! `legato-api-check RUSTDOC_JSON LISTING` fails if a line of the listing is missing from the API,
//! and without a listing it prints one. Each public type of the release is opaque or
//! `#[non_exhaustive]`, and it has no trait, so no addition can break a user.

use std::collections::BTreeSet;
use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

/// Traits that rustdoc lists, but that stable Rust cannot name.
const UNSTABLE_TRAITS: [&str; 3] = ["Freeze", "UnsafeUnpin", "StructuralPartialEq"];

/// One line for each item and each implementation, those of `Send` and `Sync` among them.
fn listing(json: &str) -> Result<BTreeSet<String>, Box<dyn Error>> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let mut lines = BTreeSet::new();
    for item in api.items() {
        let line = item.to_string();
        let is_unstable = UNSTABLE_TRAITS.iter().any(|name| line.contains(&format!("{name} for ")));
        // That a type lacks a trait is no promise.
        let is_negative = line.starts_with("impl") && line.contains(" !");
        if is_unstable || is_negative {
            continue;
        }
        let line = without_private_details(&line);
        // A `const fn` serves as a plain one too.
        lines.insert(line.replace("pub const fn ", "pub fn "));
        lines.insert(line);
    }
    Ok(lines)
}

/// Drops the private fields of a tuple struct, and the name of a lifetime.
fn without_private_details(line: &str) -> String {
    let mut line = line;
    if line.starts_with("pub struct ")
        && let Some((name, fields)) = line.split_once('(')
        && !fields.contains("pub ")
    {
        line = name;
    }
    line.replace("impl<'a> ", "impl ").replace("<'a>", "<'_>")
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let today = listing(&arguments.next().ok_or("expected the path of rustdoc's JSON")?)?;
    let Some(path) = arguments.next() else {
        for line in &today {
            println!("{line}");
        }
        return Ok(ExitCode::SUCCESS);
    };
    let release = fs::read_to_string(&path)?;
    let lost: Vec<&str> = release.lines().filter(|&line| !today.contains(line)).collect();
    if lost.is_empty() {
        println!("the API has all {} items of {path}", release.lines().count());
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("the API has lost or changed these items of {path}:");
    for line in lost {
        eprintln!("  {line}");
    }
    Ok(ExitCode::FAILURE)
}
