//! Files for a child process that have no name, so that nothing is left if this one is killed.

use std::io;
#[cfg(target_os = "linux")]
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use tempfile::{NamedTempFile, TempPath};

/// Where a process finds its open files.
#[cfg(target_os = "linux")]
const DESCRIPTORS: &str = "/proc/self/fd";

pub(super) enum ScratchFile {
    /// Children inherit the descriptor.
    #[cfg(target_os = "linux")]
    Anonymous(OwnedFd),
    /// For a system without `/proc`.
    Named(TempPath),
}

impl ScratchFile {
    pub fn new() -> io::Result<ScratchFile> {
        #[cfg(target_os = "linux")]
        if PathBuf::from(DESCRIPTORS).is_dir() {
            // Unlike the original, the duplicate stays open across `exec`.
            return Ok(ScratchFile::Anonymous(rustix::io::dup(tempfile::tempfile()?)?));
        }
        Ok(ScratchFile::Named(NamedTempFile::new()?.into_temp_path()))
    }

    pub fn path(&self) -> PathBuf {
        match self {
            #[cfg(target_os = "linux")]
            ScratchFile::Anonymous(file) => {
                PathBuf::from(DESCRIPTORS).join(file.as_raw_fd().to_string())
            }
            ScratchFile::Named(path) => path.to_path_buf(),
        }
    }
}
