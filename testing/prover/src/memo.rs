//! Results that threads share, so that each is computed once.

use std::collections::HashMap;
use std::hash::Hasher;
use std::sync::{Arc, Mutex, OnceLock};

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

/// Makes a hash of 128 bits, which is taken to stand for all that was written to it.
#[derive(Default)]
pub struct Digest(SmallVec<[u8; 128]>);

impl Digest {
    pub fn digest(&self) -> u128 {
        xxh3_128(&self.0)
    }
}

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.digest() as u64
    }
}

/// Results by the hash of what they are computed from.
pub struct Memo<T>(Mutex<HashMap<u128, Arc<OnceLock<T>>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// The result for `key`. It waits for another thread that is computing it.
    pub fn get(&self, key: u128, compute: impl FnOnce() -> T) -> T {
        let cell = self.0.lock().expect("no thread panics").entry(key).or_default().clone();
        cell.get_or_init(compute).clone()
    }
}
