//! The settings in Cargo's table `build` that legato replaces by its own, and so must know.
//! Stable Cargo has no command that prints them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::de::{DeTable, DeValue};

use crate::{Failure, Result};

struct Setting {
    key: String,
    value: String,
    /// What a relative path starts from.
    base: PathBuf,
}

/// In each list, the first setting of a key holds.
#[derive(Default)]
pub struct Config {
    from_arguments: Vec<Setting>,
    from_files: Vec<Setting>,
}

impl Config {
    /// `arguments` are those of `--config`.
    pub fn load(arguments: &[OsString]) -> Result<Config> {
        let current = env::current_dir().map_err(|it| Failure::new("the current directory", it))?;
        let mut config = Config::default();
        for argument in arguments.iter().rev() {
            let path = current.join(argument);
            if path.is_file() {
                read_file(&path, 0, &mut config.from_arguments);
            } else {
                read_text(&argument.to_string_lossy(), &current, &mut config.from_arguments);
            }
        }
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        for folder in current.ancestors().map(|folder| folder.join(".cargo")).chain(home) {
            let mut paths = ["config", "config.toml"].into_iter().map(|name| folder.join(name));
            if let Some(path) = paths.find(|path| path.is_file()) {
                read_file(&path, 0, &mut config.from_files);
            }
        }
        Ok(config)
    }

    /// A value, and what it is relative to. A variable such as `RUSTDOC` comes before `--config`,
    /// that before a variable such as `CARGO_BUILD_RUSTDOC`, and that before the files.
    fn get(&self, key: &str, own_variable: Option<&str>) -> Option<(OsString, PathBuf)> {
        let in_environment = |name: &str| Some((env::var_os(name)?, env::current_dir().ok()?));
        let in_list = |list: &[Setting]| {
            let setting = list.iter().find(|setting| setting.key == key)?;
            Some((setting.value.clone().into(), setting.base.clone()))
        };
        own_variable
            .and_then(in_environment)
            .or_else(|| in_list(&self.from_arguments))
            .or_else(|| in_environment(&format!("CARGO_BUILD_{}", variable_name(key))))
            .or_else(|| in_list(&self.from_files))
    }

    pub fn target_dir(&self) -> Option<PathBuf> {
        let (folder, base) = self.get("target-dir", Some("CARGO_TARGET_DIR"))?;
        (!folder.is_empty()).then(|| base.join(folder))
    }

    /// The folder for all but the final files. It may start with a variable such as `{workspace-root}`.
    pub fn build_dir(&self) -> Option<PathBuf> {
        let (folder, base) = self.get("build-dir", None)?;
        let has_root = folder.as_encoded_bytes().starts_with(b"{");
        Some(if has_root { folder.into() } else { base.join(folder) })
    }

    pub fn jobs(&self) -> Option<OsString> {
        self.get("jobs", None).map(|(jobs, _)| jobs)
    }

    /// A program: a path, or a name to look for in `PATH`.
    pub fn tool(&self, key: &str) -> Option<OsString> {
        let (tool, base) = self.get(key, Some(&variable_name(key)))?;
        Some(if tool.as_encoded_bytes().contains(&b'/') { base.join(tool).into() } else { tool })
    }
}

fn variable_name(key: &str) -> String {
    key.to_ascii_uppercase().replace('-', "_")
}

/// Cargo itself reports a file that cannot be read, and files that include each other.
fn read_file(path: &Path, depth: u32, settings: &mut Vec<Setting>) {
    const MAX_DEPTH: u32 = 4;
    let Ok(text) = fs::read_to_string(path) else { return };
    let base = path.ancestors().nth(2).unwrap_or(path);
    for included in read_text(&text, base, settings).iter().rev().filter(|_| depth < MAX_DEPTH) {
        read_file(&path.with_file_name(included), depth + 1, settings);
    }
}

/// Gives the files that the text includes.
fn read_text(text: &str, base: &Path, settings: &mut Vec<Setting>) -> Vec<String> {
    let Ok(table) = DeTable::parse(text) else { return Vec::new() };
    let entry = |key: &str| table.get_ref().get(key).map(|value| value.get_ref());
    for (key, value) in entry("build").and_then(DeValue::as_table).into_iter().flatten() {
        let value = match value.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => number.to_string(),
            _ => continue,
        };
        settings.push(Setting { key: key.get_ref().to_string(), value, base: base.into() });
    }
    let includes = entry("include").and_then(DeValue::as_array).into_iter().flatten();
    let paths = includes.map(|include| include.get_ref().get("path").unwrap_or(include));
    paths.filter_map(|path| Some(path.get_ref().as_str()?.to_owned())).collect()
}

/// The argument of `--config` that sets this key to a path.
pub fn assignment(key: &str, path: &Path) -> Result<String> {
    let text = path.to_str().ok_or_else(|| Failure::new(path.display(), "it is not UTF-8"))?;
    let escape = |character: char| match character {
        '"' | '\\' | '\0'..='\x1f' | '\x7f' => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    Ok(format!("build.{key}=\"{}\"", String::from_iter(text.chars().map(escape))))
}
