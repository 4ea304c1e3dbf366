//! Cargo and rustc take only a program's path, with no arguments. So legato is started through links
//! in the target folder, whose place tells it its role. All else is in the environment.

use std::ffi::OsStr;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use crate::{Failure, Result};

const FOLDER: &str = ".legato-stand-ins";

/// What legato tells itself. An empty value says nothing.
pub mod variable {
    /// For rustc and rustdoc: the level that the user has asked for.
    pub const LEVEL: &str = "LEGATO_CARGO_LEVEL";
    /// For all: Cargo's `--jobs`.
    pub const JOBS: &str = "LEGATO_CARGO_JOBS";
    /// The user's own wrapper of rustc, and rustdoc.
    pub const WRAPPER: &str = "LEGATO_CARGO_WRAPPER";
    pub const RUSTDOC: &str = "LEGATO_CARGO_RUSTDOC";
    /// For the linker: the real one, the level of its crate, and the folder of that one's cache.
    pub const LINKER: &str = "LEGATO_CARGO_LINKER";
    pub const CRATE_LEVEL: &str = "LEGATO_CARGO_CRATE_LEVEL";
    pub const CACHE: &str = "LEGATO_CARGO_CACHE";
    /// The file for its warnings, since rustc shows nothing of a linker that succeeds.
    pub const WARNINGS: &str = "LEGATO_CARGO_WARNINGS";

    pub fn get(name: &str) -> Option<std::ffi::OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty())
    }
}

#[derive(Clone, Copy)]
pub enum Role {
    Rustc,
    Rustdoc,
    Linker,
}

impl Role {
    fn folder(self) -> &'static str {
        match self {
            Role::Rustc => "rustc",
            Role::Rustdoc => "rustdoc",
            Role::Linker => "linker",
        }
    }
}

/// The folder that has a folder of links for each role.
pub struct StandIns(PathBuf);

impl StandIns {
    pub fn within(target_dir: &Path) -> Result<StandIns> {
        // Cargo marks a target folder for backups to skip only if it makes that itself, and cleans
        // only one with that mark.
        const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
        let mark = |folder: &Path| {
            if folder.exists() {
                return Ok(());
            }
            fs::create_dir_all(folder).and_then(|()| fs::write(folder.join("CACHEDIR.TAG"), TAG))
        };
        let marked = target_dir.parent().map_or(Ok(()), mark).and_then(|()| mark(target_dir));
        marked.map_err(|error| Failure::new(target_dir.display(), error))?;
        Ok(StandIns(target_dir.join(FOLDER)))
    }

    /// The role of the link at `program`, if it is one.
    pub fn recognize(program: &Path) -> Option<(Role, StandIns)> {
        let of_role = program.parent()?;
        let folder = of_role.parent().filter(|folder| folder.ends_with(FOLDER))?;
        let mut roles = [Role::Rustc, Role::Rustdoc, Role::Linker].into_iter();
        Some((roles.find(|role| of_role.ends_with(role.folder()))?, StandIns(folder.into())))
    }

    /// Makes sure of a link to this program, and gives its path.
    pub fn link(&self, role: Role, name: &OsStr) -> Result<PathBuf> {
        let folder = self.0.join(role.folder());
        let link = folder.join(name);
        let make = || -> io::Result<()> {
            let program = env::current_exe()?;
            if fs::read_link(&link).is_ok_and(|target| target == program) {
                return Ok(());
            }
            // Others may be making it, or using it, at the same time.
            let fresh = folder.join(format!(".{}", process::id()));
            fs::create_dir_all(&folder)?;
            _ = fs::remove_file(&fresh);
            symlink(program, &fresh)?;
            fs::rename(fresh, &link)
        };
        make().map_err(|error| Failure::new(link.display(), error))?;
        Ok(link)
    }

    /// A place for a file or a folder of legato's own.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }
}

/// What tells this build of legato from any other.
pub fn identity() -> Result<String> {
    let program = env::current_exe().and_then(fs::metadata);
    let program = program.map_err(|error| Failure::new("cannot find legato's own file", error))?;
    let version = env!("CARGO_PKG_VERSION");
    Ok(format!("{version} ({} {}.{})", program.len(), program.mtime(), program.mtime_nsec()))
}
