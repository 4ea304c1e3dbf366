//! `legato cargo`: Cargo and rustc in front, legato behind.
//!
//! With `-C linker-plugin-lto`, rustc writes bitcode wherever it would write an object, and leaves
//! code generation to the linker. Cargo runs legato in the place of rustc, to add that flag. legato
//! then replaces the bitcode in each library that rustc has written, and stands in as the linker to
//! do the same for a program's own objects.
//!
//! Since legato sees rustc's final arguments, it needs to know nothing of profiles and `RUSTFLAGS`.
//!
//! | Module | Job |
//! | --- | --- |
//! | `config` | The few settings of Cargo's that legato replaces |
//! | `stand_in` | The links by which legato is started as another tool, and what it is told then |
//! | `rustc` | Runs rustc or rustdoc |
//! | `linker` | Runs the linker |
//! | `objects` | Compiles bitcode, on several threads |
//! | `archive` | Reads and writes the archives that hold it |
//! | `cache` | Keeps the objects of a crate for its next build |

mod archive;
mod cache;
mod config;
mod linker;
mod objects;
mod rustc;
mod stand_in;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use crate::{Failure, Result};
use config::Config;
use stand_in::{Role, StandIns, variable};

/// Those of Cargo's own that compile, or that concern what was compiled.
const SUBCOMMANDS: [&str; 13] =
    ["build", "run", "test", "bench", "check", "rustc", "doc", "clean", "b", "r", "t", "c", "d"];

/// Cargo's other options that take the next word as their value.
const TAKE_VALUES: [&str; 16] = [
    "--bench",
    "--bin",
    "--color",
    "--crate-type",
    "--example",
    "--exclude",
    "--features",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--test",
    "-C",
    "-F",
    "-Z",
    "-p",
];

/// Acts as rustc, rustdoc or the linker, if this command line of the process calls for that.
pub fn stand_in(words: &[OsString]) -> Option<Result<ExitCode>> {
    let (program, arguments) = words.split_first()?;
    let (role, stand_ins) = StandIns::recognize(program.as_ref())?;
    Some(match role {
        Role::Rustc => rustc::run_rustc(&stand_ins, arguments),
        Role::Rustdoc => rustc::run_rustdoc(&stand_ins, arguments),
        Role::Linker => linker::run(arguments),
    })
}

/// The user's arguments.
#[derive(Default)]
struct CommandLine {
    /// Such as `+stable`.
    toolchain: Option<OsString>,
    /// What follows `-O`.
    level: Option<&'static str>,
    configs: Vec<OsString>,
    target_dir: Option<PathBuf>,
    manifest: Option<OsString>,
    jobs: Option<OsString>,
    /// What goes to Cargo as it is.
    rest: Vec<OsString>,
    /// The index in that of the first word that is no option.
    subcommand: Option<usize>,
}

impl CommandLine {
    fn parse(arguments: Vec<OsString>) -> Result<CommandLine> {
        let mut line = CommandLine::default();
        let mut words = arguments.into_iter().peekable();
        line.toolchain = words.next_if(|word| word.as_bytes().starts_with(b"+"));
        while let Some(word) = words.next_if(|word| word != "--") {
            let mut value = |option: &str| option_value(&word, option, &mut words);
            if let Some(level) = value("-O") {
                line.level = Some(match level.as_bytes() {
                    b"0" => "0",
                    b"1" => "1",
                    b"2" | b"3" | b"s" => "2",
                    _ => return Err(Failure::new("-O", "the level must be 0, 1, 2, 3 or s")),
                });
            } else if let Some(config) = value("--config") {
                line.configs.push(config);
            } else if let Some(folder) = value("--target-dir") {
                line.target_dir = Some(folder.into());
            } else if let Some(manifest) = value("--manifest-path") {
                line.rest.extend(["--manifest-path".into(), manifest.clone()]);
                line.manifest = Some(manifest);
            } else if let Some(jobs) = value("--jobs").or_else(|| value("-j")) {
                line.rest.extend(["--jobs".into(), jobs.clone()]);
                line.jobs = Some(jobs);
            } else if word.as_bytes().starts_with(b"-") {
                let takes_value = TAKE_VALUES.iter().any(|option| word == *option);
                line.rest.push(word);
                let is_value = |next: &OsString| takes_value && !next.as_bytes().starts_with(b"-");
                line.rest.extend(words.next_if(is_value));
            } else {
                let index = *line.subcommand.get_or_insert(line.rest.len());
                let is_for_program =
                    line.rest.get(index).is_some_and(|it| it == "run" || it == "r");
                line.rest.push(word);
                if is_for_program {
                    break;
                }
            }
        }
        line.rest.extend(words);
        Ok(line)
    }

    /// Cargo, for the toolchain that the user has named.
    fn cargo(&self) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.args(&self.toolchain);
        cargo
    }

    /// Where plain Cargo would build.
    fn plain_target_dir(&self, config: &Config) -> Result<PathBuf> {
        let stated = self.target_dir.clone().or_else(|| config.target_dir());
        if let Some(folder) = stated {
            return std::path::absolute(&folder).map_err(|it| Failure::new(folder.display(), it));
        }
        let mut query = self.cargo();
        query.args(["locate-project", "--workspace", "--message-format", "plain"]);
        if let Some(manifest) = &self.manifest {
            query.arg("--manifest-path").arg(manifest);
        }
        let answer = query.stderr(Stdio::inherit()).output().map_err(cannot_run_cargo)?;
        if !answer.status.success() {
            return Err(Failure::new("cargo", "it has found no project"));
        }
        Ok(Path::new(OsStr::from_bytes(answer.stdout.trim_ascii_end())).with_file_name("target"))
    }
}

/// The value, if `word` is this option: `--name=value`, `-Xvalue`, or either and then the value.
fn option_value(
    word: &OsStr,
    option: &str,
    words: &mut impl Iterator<Item = OsString>,
) -> Option<OsString> {
    match word.as_bytes().strip_prefix(option.as_bytes())? {
        [] => Some(words.next().unwrap_or_default()),
        [b'=', value @ ..] => Some(OsStr::from_bytes(value).into()),
        value if !option.starts_with("--") => Some(OsStr::from_bytes(value).into()),
        _ => None,
    }
}

fn cannot_run_cargo(error: std::io::Error) -> Failure {
    Failure::new("cannot run cargo", error)
}

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let line = CommandLine::parse(arguments)?;
    let is_known = |&index: &usize| SUBCOMMANDS.iter().any(|name| line.rest[index] == *name);
    let Some(subcommand) = line.subcommand.filter(is_known) else {
        let names = SUBCOMMANDS.iter().filter(|name| name.len() > 1).copied().collect::<Vec<_>>();
        return Err(Failure::new("legato cargo", format!("expected one of {}", names.join(", "))));
    };
    let config = Config::load(&line.configs)?;
    // Each level has a folder of its own, so that none undoes another's work, or plain Cargo's.
    let name = line.level.map_or("legato".into(), |level| format!("legato-O{level}"));
    let target_dir = line.plain_target_dir(&config)?.join(&name);
    let stand_ins = StandIns::within(&target_dir)?;

    let mut cargo = line.cargo();
    if line.level == Some("2") {
        // Cargo leaves what runs only during the build unoptimized, and so tells it from the rest.
        cargo.args(["--config", "profile.dev.opt-level=1"]);
    }
    for setting in &line.configs {
        cargo.arg("--config").arg(setting);
    }
    // These go on the command line, which the programs that Cargo runs do not inherit.
    for (key, role) in [("rustc-wrapper", Role::Rustc), ("rustdoc", Role::Rustdoc)] {
        let link = stand_ins.link(role, key.as_ref())?;
        cargo.arg("--config").arg(config::assignment(key, &link)?);
    }
    if let Some(folder) = config.build_dir() {
        cargo.arg("--config").arg(config::assignment("build-dir", &folder.join(name))?);
    }
    let jobs = line.jobs.clone().or_else(|| config.jobs());
    cargo.env(variable::LEVEL, line.level.unwrap_or_default());
    cargo.env(variable::JOBS, jobs.unwrap_or_default());
    cargo.env(variable::WRAPPER, users_tool(&config, "rustc-wrapper", variable::WRAPPER));
    cargo.env(variable::RUSTDOC, users_tool(&config, "rustdoc", variable::RUSTDOC));
    cargo.env_remove("RUSTC_WRAPPER").env_remove("RUSTDOC");
    let (up_to_subcommand, rest) = line.rest.split_at(subcommand + 1);
    cargo.args(up_to_subcommand).arg("--target-dir").arg(target_dir).args(rest);
    Err(cannot_run_cargo(cargo.exec()))
}

/// The tool that the user has set for this key; empty for none. Under another `legato cargo`, as in
/// a build script, it is the one that the `inherited` variable has.
fn users_tool(config: &Config, key: &str, inherited: &str) -> OsString {
    match config.tool(key) {
        Some(tool) if StandIns::recognize(tool.as_ref()).is_none() => tool,
        Some(_) => env::var_os(inherited).unwrap_or_default(),
        None => OsString::new(),
    }
}
