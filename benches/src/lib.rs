//! What the benchmarks share: their tables, and the page that records them.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A path in the repository.
pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Whether the figures are to replace those in the manual.
pub fn is_recording() -> bool {
    std::env::args().any(|argument| argument == "--record")
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// A Markdown table, which prints its rows as they come.
pub struct Table(String);

impl Table {
    pub fn new(corner: &str, columns: impl IntoIterator<Item = impl Display>) -> Table {
        let columns: Vec<_> = columns.into_iter().collect();
        let mut table = Table(String::new());
        println!();
        table.row(corner, &columns);
        table.row("---", columns.iter().map(|_| "---:"));
        table
    }

    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = impl Display>) {
        let cells: String = cells.into_iter().map(|cell| format!(" {cell} |")).collect();
        println!("| {name} |{cells}");
        self.0 += &format!("| {name} |{cells}\n");
    }

    /// Under `--record`, puts the table between its two marks in `docs/performance.md`.
    pub fn record(self, name: &str) -> Result<()> {
        if !is_recording() {
            return Ok(());
        }
        let path = in_project("docs/performance.md");
        let start = format!("<!-- {name} -->\n");
        let end = "<!-- end -->";
        let page = fs::read_to_string(&path)?;
        let missing = || format!("{} has no place for the table {name}", path.display());
        let (before, rest) = page.split_once(&start).with_context(missing)?;
        let (_, after) = rest.split_once(end).with_context(missing)?;
        Ok(fs::write(&path, format!("{before}{start}\n{}\n{end}{after}", self.0))?)
    }
}
