//! Temporary files and folders, which are removed even if a signal ends the process.

use std::ffi::c_int;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::{Failure, Result};

/// All that exists now. Whoever holds the lock knows that nothing is being cleaned up.
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file or a folder that is removed on drop.
pub struct Temporary(PathBuf);

impl Temporary {
    pub fn folder() -> Result<Temporary> {
        let mut paths = watched_paths();
        let folder = tempfile::tempdir()
            .map_err(|error| Failure::new("cannot write a temporary file", error))?
            .keep();
        paths.push(folder.clone());
        Ok(Temporary(folder))
    }

    /// A new file in `folder`. Errors are the system's own, without the file's random name.
    pub fn file(folder: &Path, mode: u32) -> io::Result<(File, Temporary)> {
        let mut paths = watched_paths();
        let create =
            |path: &Path| OpenOptions::new().write(true).create_new(true).mode(mode).open(path);
        let (file, path) = tempfile::Builder::new().make_in(folder, create)?.keep()?;
        paths.push(path.clone());
        Ok((file, Temporary(path)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut paths = lock();
        remove(&self.0);
        paths.retain(|path| *path != self.0);
    }
}

fn lock() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    const ATTEMPTS: usize = 10;
    if !path.is_dir() {
        _ = fs::remove_file(path);
        return;
    }
    // Another thread or a child may still be adding files.
    for _ in 0..ATTEMPTS {
        if fs::remove_dir_all(path).is_ok() {
            break;
        }
    }
}

/// The list, once a thread waits to clean it up. A failure to start that only loses the cleaning.
fn watched_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    static WATCHER: Once = Once::new();
    WATCHER.call_once(|| _ = start_watcher());
    lock()
}

fn start_watcher() -> io::Result<()> {
    // No signal is caught until the thread that acts on it runs.
    let mut signals = Signals::new(std::iter::empty::<c_int>())?;
    let handle = signals.handle();
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            let paths = lock();
            for path in paths.iter() {
                remove(path);
            }
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    let ignored = ignored_signals();
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        let is_ignored = ignored & 1 << (signal - 1) != 0;
        if !is_ignored {
            handle.add_signal(signal)?;
        }
    }
    Ok(())
}

/// A bit for each signal that must stay ignored, as under `nohup`.
fn ignored_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}
