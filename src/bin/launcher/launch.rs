//! Starts the `legato` that lies beside this program. A second copy would take as long to link again.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

/// legato goes by the name that it is called by. That is `own_name`, unless this program was reached
/// through a link whose name says more, as `aarch64-linux-gnu-legato-c++` does.
pub fn legato(own_name: &str) -> ExitCode {
    let mut words = env::args_os();
    let called = words.next().unwrap_or_default();
    let is_telling = Path::new(&called).file_name().is_some_and(|name| {
        let name = name.to_string_lossy();
        ["legato-cc", "legato-cxx", "legato-c++"].iter().any(|end| name.ends_with(end))
    });
    let program = env::current_exe().unwrap_or_default().with_file_name("legato");
    let name = if is_telling { called } else { own_name.into() };
    let error = Command::new(&program).arg0(name).args(words).exec();
    eprintln!("error: {}: {error}", program.display());
    ExitCode::FAILURE
}
