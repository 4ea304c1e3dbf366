//! The objects of one crate, by the contents of their bitcode. When rustc builds a crate again, most
//! of its units of code come out the same.
//!
//! An entry appears by a rename and ends with a checksum, so a reader gets all of it or nothing,
//! whatever other processes do. Any failure only costs a compilation.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::temporary::Temporary;

pub struct Cache {
    folder: PathBuf,
    /// All but the bitcode that an object depends on.
    context: String,
}

pub struct Entry<'c> {
    folder: &'c Path,
    path: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf, context: String) -> Cache {
        Cache { folder, context }
    }

    pub fn entry(&self, bitcode: &[u8]) -> Entry<'_> {
        let mut key = Xxh3Default::new();
        key.update(self.context.as_bytes());
        key.update(bitcode);
        Entry { folder: &self.folder, path: self.folder.join(format!("{:032x}", key.digest128())) }
    }

    /// A time before that of any entry which is used from now on. The clock of files lags a little.
    pub fn now() -> SystemTime {
        SystemTime::now() - Duration::from_millis(20)
    }

    /// Leaves only the entries that have been read or written `since`.
    pub fn remove_unused(folder: &Path, since: SystemTime) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.metadata().and_then(|it| it.modified()).is_ok_and(|time| time < since) {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Entry<'_> {
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut bytes = fs::read(&self.path).ok()?;
        let (object, &checksum) = bytes.split_last_chunk()?;
        if xxh3_128(object) != u128::from_le_bytes(checksum) {
            return None;
        }
        bytes.truncate(object.len());
        _ = File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(bytes)
    }

    pub fn write(&self, object: &[u8]) {
        let write = || {
            fs::create_dir_all(self.folder)?;
            let (mut file, temporary) = Temporary::file(self.folder, 0o666)?;
            file.write_all(object)?;
            file.write_all(&xxh3_128(object).to_le_bytes())?;
            fs::rename(temporary.path(), &self.path)
        };
        _ = write();
    }
}
