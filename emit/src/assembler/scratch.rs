//! Files for a child process that have no name, so that nothing is left if this one is killed.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

/// Where a process finds its open files.
const DESCRIPTORS: &str = "/proc/self/fd";

pub(super) enum ScratchFile {
    /// Children inherit the descriptor.
    Anonymous(OwnedFd),
    /// For a system without `/proc`.
    Named(TempPath),
}

impl ScratchFile {
    pub fn new() -> io::Result<ScratchFile> {
        if !Path::new(DESCRIPTORS).is_dir() {
            return Ok(ScratchFile::Named(NamedTempFile::new()?.into_temp_path()));
        }
        let file: File = tempfile::tempfile()?;
        // Unlike the original, the duplicate stays open across `exec`.
        Ok(ScratchFile::Anonymous(rustix::io::dup(&file)?))
    }

    pub fn path(&self) -> PathBuf {
        match self {
            ScratchFile::Anonymous(file) => {
                Path::new(DESCRIPTORS).join(file.as_raw_fd().to_string())
            }
            ScratchFile::Named(path) => path.to_path_buf(),
        }
    }
}
