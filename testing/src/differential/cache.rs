//! Keeps the peers' work in the folder that `LEGATO_CACHE` names.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::Xxh3;

use super::Outcome;

/// The text that `compute` gives. It must depend on nothing but `inputs`.
pub(super) fn cached(
    inputs: &[&str],
    compute: impl FnOnce() -> Outcome<String>,
) -> Outcome<String> {
    let Some(folder) = std::env::var_os("LEGATO_CACHE").map(PathBuf::from) else {
        return compute();
    };
    let mut hasher = Xxh3::new();
    for input in inputs {
        hasher.update(&input.len().to_le_bytes());
        hasher.update(input.as_bytes());
    }
    let path = folder.join(format!("{:032x}", hasher.digest128()));
    if let Ok(text) = fs::read_to_string(&path) {
        return Ok(text);
    }
    let text = compute()?;
    // Tests run at the same time, so an entry appears as a whole or not at all.
    fs::create_dir_all(&folder).unwrap();
    let mut file = NamedTempFile::new_in(&folder).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file.persist(path).unwrap();
    Ok(text)
}
