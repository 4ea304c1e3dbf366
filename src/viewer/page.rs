//! Puts the page together.
//!
//! The script comes before the data, so the first function shows while the browser still reads the
//! others. Each function is an element of its own, compressed and in Base64, which the script unpacks
//! when it is chosen. Only the title holds any of the user's text in the clear.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::json::{array, nullable, object, string};

/// The modules of the script, each after those that it needs when it is loaded.
const MODULES: [&str; 11] = [
    include_str!("dom.js"),
    include_str!("trace.js"),
    include_str!("data.js"),
    include_str!("lessons.js"),
    include_str!("place.js"),
    include_str!("compare.js"),
    include_str!("column.js"),
    include_str!("chain.js"),
    include_str!("pickers.js"),
    include_str!("viewer.js"),
    include_str!("main.js"),
];

/// Higher levels save little more, and take far longer.
const COMPRESSION_LEVEL: u8 = 3;

/// A function that is ready for the page.
pub(super) struct Entry<'a> {
    pub name: &'a str,
    /// The size of its code; `None` if it gets none.
    pub bytes: Option<usize>,
    pub packed: String,
}

pub(super) fn pack(json: &str) -> String {
    STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(json.as_bytes(), COMPRESSION_LEVEL))
}

pub(super) fn write(title: &str, entries: &[Entry]) -> String {
    let title = html_escape::encode_safe(title);
    let style = include_str!("style.css");
    let body = include_str!("body.html");
    let function = |entry: &Entry| {
        let name = string(entry.name).to_string();
        object([("name", name), ("bytes", nullable(entry.bytes).to_string())])
    };
    let functions = array(entries.iter().map(function));
    let index = pack(&object([("functions", functions), ("jobs", jobs_of_passes())]));
    let script = script();
    let mut page = format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n{body}<div id=\"data\" hidden>\n\
         <script type=\"text/plain\" id=\"index\">{index}</script>\n<script>\n{script}</script>\n"
    );
    for (index, Entry { packed, .. }) in entries.iter().enumerate() {
        _ = writeln!(page, "<script type=\"text/plain\" id=\"function-{index}\">{packed}</script>");
    }
    page + "</div></html>\n"
}

/// The modules as one classic script, since a module would wait for the whole page. Each `import`
/// takes one line, and no two modules declare the same name.
fn script() -> String {
    let mut script = String::from("\"use strict\";\n");
    for line in MODULES.iter().flat_map(|module| module.lines()) {
        if !line.starts_with("import ") {
            _ = writeln!(script, "{}", line.strip_prefix("export ").unwrap_or(line));
        }
    }
    script
}

/// What each pass does, from the manual's table of phases, passes, levels and jobs.
fn jobs_of_passes() -> String {
    let mut jobs = Vec::new();
    for line in include_str!("../../docs/command.md").lines() {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        if let ["", _, pass, _, job, ""] = cells[..] {
            jobs.push((pass.trim_matches('`'), string(&job.replace('`', "")).to_string()));
        }
    }
    object(jobs)
}
