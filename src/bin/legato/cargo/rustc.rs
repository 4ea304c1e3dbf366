//! Runs rustc or rustdoc so that it writes bitcode, and compiles what it leaves in libraries.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::{fs, process};

use legato::Target;

use super::cache::Cache;
use super::objects::Compiler;
use super::stand_in::{Role, StandIns, identity, variable};
use super::{archive, option_value};
use crate::job::{Job, exit_code};
use crate::link::mingw_gcc;
use crate::{Failure, Result, files, report};

/// The options that act only on LLVM's code generator, and that the bitcode does not tell of.
const REFUSED: [(&str, &str); 9] = [
    ("-C", "llvm-args"),
    ("-Z", "codegen-backend"),
    ("-Z", "debuginfo-compression"),
    ("-Z", "emit-stack-sizes"),
    ("-Z", "function-sections"),
    ("-Z", "large-data-threshold"),
    ("-Z", "relax-elf-relocations"),
    ("-Z", "trap-unreachable"),
    ("-Z", "use-ctors-section"),
];

/// The arguments of rustc or rustdoc, with the contents of each `@file` in its place.
struct Arguments(Vec<OsString>);

impl Arguments {
    fn expand(words: &[OsString]) -> Result<Arguments> {
        let mut all = Vec::new();
        for word in words {
            match word.to_str().and_then(|word| word.strip_prefix('@')) {
                Some(path) => {
                    let text = fs::read_to_string(path).map_err(|it| Failure::new(path, it))?;
                    all.extend(text.lines().map(OsString::from));
                }
                None => all.push(word.clone()),
            }
        }
        Ok(Arguments(all))
    }

    fn values(&self, option: &str) -> Vec<String> {
        let mut words = self.0.iter().cloned();
        let mut values = Vec::new();
        while let Some(word) = words.next() {
            let value = match option {
                "-C" => option_value(&word, "--codegen", &mut words),
                _ => None,
            };
            let value = value.or_else(|| option_value(&word, option, &mut words));
            values.extend(value.map(|value| value.to_string_lossy().into_owned()));
        }
        values
    }

    /// Whether any list such as `dep-info,link=path` after this option has the item.
    fn lists(&self, option: &str, item: &str) -> bool {
        let has_item = |list: &String| list.split(',').any(|it| it.split('=').next() == Some(item));
        self.values(option).iter().any(has_item)
    }

    /// The last value of an option such as `-C name=value`; empty if it is given with none.
    fn setting(&self, option: &str, name: &str) -> Option<String> {
        self.values(option).iter().rev().find_map(|setting| {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            (key.replace('_', "-") == name).then(|| value.to_owned())
        })
    }

    fn codegen(&self, name: &str) -> Option<String> {
        self.setting("-C", name)
    }

    /// Whether rustc prints something in the place of compiling.
    fn is_query(&self) -> bool {
        let goes_on = |request: &String| {
            matches!(request.split('=').next(), Some("native-static-libs" | "link-args"))
        };
        !self.values("--print").iter().all(goes_on)
    }

    fn target(&self) -> Option<Target> {
        self.values("--target").pop()?.parse().ok()
    }

    /// The program that rustc would link with.
    fn linker(&self) -> String {
        let default = match (self.codegen("linker-flavor").as_deref(), self.target()) {
            (Some("ld" | "gnu"), _) => "ld".into(),
            (Some("ld.lld" | "gnu-lld"), _) => "lld".into(),
            (_, Some(target)) if target.is_mingw() => mingw_gcc(target),
            _ => "cc".into(),
        };
        self.codegen("linker").unwrap_or(default)
    }

    fn check(&self) -> Result<()> {
        let refuse = |what: String| Err(Failure::new(what, "legato cargo does not support this"));
        if let Some((option, name)) = REFUSED.iter().find(|it| self.setting(it.0, it.1).is_some()) {
            return refuse(format!("{option} {name}"));
        }
        // Its panics need funclets, and its linker takes arguments of another kind.
        if let Some(target) = self.target().filter(|it| it.is_windows() && !it.is_mingw()) {
            return refuse(format!("--target {target}"));
        }
        if let Some(kind) = self.codegen("split-debuginfo").filter(|kind| kind != "off") {
            return refuse(format!("-C split-debuginfo={kind}"));
        }
        let names_output = |list: &String| list.split(',').any(|it| it.starts_with("link="));
        let is_renamed =
            !self.values("-o").is_empty() || self.values("--emit").iter().any(names_output);
        if is_renamed && !self.libraries().is_empty() {
            return refuse("-o or --emit link=PATH for a library".into());
        }
        match ["asm", "obj"].into_iter().find(|kind| self.lists("--emit", kind)) {
            Some(kind) => refuse(format!("--emit {kind}")),
            None => Ok(()),
        }
    }

    /// The archives that rustc writes, and that must hold machine code.
    fn libraries(&self) -> Vec<PathBuf> {
        let (Some(folder), Some(name)) =
            (self.values("--out-dir").pop(), self.values("--crate-name").pop())
        else {
            return Vec::new();
        };
        let stem = format!("lib{name}{}", self.codegen("extra-filename").unwrap_or_default());
        let is = |kind| self.lists("--crate-type", kind);
        // Unless Cargo says this, link-time optimization is going to want the bitcode.
        let is_final = self.codegen("embed-bitcode").is_some_and(|it| it == "no");
        let kinds = [("rlib", is_final && (is("lib") || is("rlib"))), ("a", is("staticlib"))];
        let written = kinds.into_iter().filter(|&(_, is_written)| is_written);
        written
            .map(|(extension, _)| Path::new(&folder).join(format!("{stem}.{extension}")))
            .collect()
    }
}

/// `words` start with the path of rustc.
pub fn run_rustc(stand_ins: &StandIns, words: &[OsString]) -> Result<ExitCode> {
    let mut command = variable::get(variable::WRAPPER).into_iter().chain(words.iter().cloned());
    let program = command.next().ok_or_else(|| Failure::new("rustc", "no program is named"))?;
    let job = Job { program, arguments: command.collect() };
    let arguments = Arguments::expand(words)?;
    if job.has("-vV") {
        return tell_version(&job);
    }
    // Anything else is a query, a check or a build script's probe.
    let is_from_cargo = arguments.codegen("metadata").is_some();
    if !is_from_cargo || !arguments.lists("--emit", "link") || arguments.is_query() {
        return job.run().map(exit_code);
    }
    generate_code(stand_ins, job, &arguments)
}

pub fn run_rustdoc(stand_ins: &StandIns, words: &[OsString]) -> Result<ExitCode> {
    let program = variable::get(variable::RUSTDOC).unwrap_or("rustdoc".into());
    let job = Job { program, arguments: words.into() };
    if !job.has("--test") {
        return job.run().map(exit_code);
    }
    generate_code(stand_ins, job, &Arguments::expand(words)?)
}

/// Cargo builds anew when this text changes, so it must name legato too.
fn tell_version(job: &Job) -> Result<ExitCode> {
    let mut answer = job.run_with(|command| _ = command.stdout(Stdio::piped()))?;
    answer.stdout.extend(format!("legato: {}\n", identity()?).bytes());
    io::stdout().write_all(&answer.stdout).map_err(|it| Failure::new("standard output", it))?;
    Ok(exit_code(answer.status))
}

fn generate_code(stand_ins: &StandIns, mut job: Job, arguments: &Arguments) -> Result<ExitCode> {
    arguments.check()?;
    let is_optimized = arguments.codegen("opt-level").map_or(job.has("-O"), |level| level != "0");
    let asked = variable::get(variable::LEVEL);
    let level = match asked.as_deref().and_then(OsStr::to_str) {
        Some("2") if !is_optimized => "0",
        Some(level) => level,
        None if is_optimized => "1",
        None => "0",
    };
    // rustc tells by a linker's name what kind it is.
    let linker = arguments.linker();
    let link =
        stand_ins.link(Role::Linker, Path::new(&linker).file_name().unwrap_or("cc".as_ref()))?;
    let mut linker_option = OsString::from("-Clinker=");
    linker_option.push(link);
    job.arguments.extend(["-Clinker-plugin-lto".into(), linker_option]);
    // Instrumentation is done by LLVM's passes.
    let needs_passes = ["instrument-coverage", "profile-generate", "passes"]
        .iter()
        .any(|name| arguments.codegen(name).is_some())
        || arguments.setting("-Z", "sanitizer").is_some();
    if level == "2" && !needs_passes {
        job.arguments.push("-Cno-prepopulate-passes".into());
        // Each unit gets its own copies of inline functions, and legato needs none to use threads.
        if arguments.codegen("codegen-units").or_else(|| arguments.codegen("incremental")).is_none()
        {
            job.arguments.push("-Ccodegen-units=1".into());
        }
    }

    let cache = cache_folder(stand_ins, arguments);
    let started = Cache::now();
    let warnings = stand_ins.path(format!("warnings.{}", process::id()));
    let status = job.run_with(|command| {
        command.env(variable::LINKER, &linker).env(variable::CRATE_LEVEL, level);
        command.env(variable::CACHE, cache.as_deref().unwrap_or("".as_ref()));
        command.env(variable::WARNINGS, &warnings);
    });
    if let Ok(text) = fs::read_to_string(&warnings) {
        report(text.trim_end());
        _ = fs::remove_file(warnings);
    }
    let status = status?.status;
    if !status.success() {
        return Ok(exit_code(status));
    }
    let compiler = Compiler::new(level.as_ref(), cache.clone())?;
    for library in arguments.libraries() {
        // No build may take a library that still has bitcode for finished.
        replace_bitcode(&compiler, &library).inspect_err(|_| _ = fs::remove_file(&library))?;
    }
    if let Some(folder) = cache {
        Cache::remove_unused(&folder, started);
    }
    Ok(ExitCode::SUCCESS)
}

/// Only a crate that is built again in part, or that is linked from bitcode, has use for a cache.
fn cache_folder(stand_ins: &StandIns, arguments: &Arguments) -> Option<PathBuf> {
    arguments.codegen("incremental").or_else(|| arguments.codegen("lto"))?;
    let name = arguments.values("--crate-name").pop()?;
    // Cargo's own value comes first, and is a hash.
    let settings = arguments.values("-C");
    let unit = settings.iter().find_map(|setting| setting.strip_prefix("metadata="))?;
    Some(stand_ins.path("cache").join(format!("{name}-{}", unit.replace('/', "_"))))
}

fn replace_bitcode(compiler: &Compiler, library: &Path) -> Result<()> {
    let bytes = fs::read(library).map_err(|error| Failure::new(library.display(), error))?;
    let mut members = archive::members(&bytes).map_err(|it| Failure::new(library.display(), it))?;
    for warning in compiler.replace_bitcode(members.iter_mut())? {
        report(warning);
    }
    let archive = archive::write(&members).map_err(|it| Failure::new(library.display(), it))?;
    files::write(library, &archive, &[])
}
