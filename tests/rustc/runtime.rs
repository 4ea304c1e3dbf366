//! Panics, destructors, threads, thread-locals and hash maps, through the standard library.

#[cfg(target_arch = "x86_64")]
mod assembly;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Mutex, mpsc};
use std::{panic, thread};

thread_local!(static LOG: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) });

struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {
        LOG.with_borrow_mut(|log| log.push(self.0));
    }
}

fn nest(depth: u32) -> u32 {
    let noisy = Noisy(depth);
    if depth > 9 { depth } else { nest(noisy.0.checked_sub(1).expect("too deep")) + 1 }
}

fn main() {
    #[cfg(target_arch = "x86_64")]
    assembly::check();
    panic::set_hook(Box::new(|_| {}));
    let payload = panic::catch_unwind(|| nest(3)).unwrap_err();
    println!("{:?} {:?}", payload.downcast_ref::<String>(), LOG.take());

    let (counts, (sender, receiver)) = (Mutex::new(HashMap::new()), mpsc::channel());
    thread::scope(|scope| {
        for id in 1..=4_u128 {
            let (counts, sender) = (&counts, sender.clone());
            scope.spawn(move || {
                (0..1000)
                    .for_each(|key| *counts.lock().unwrap().entry(key % 37).or_insert(0) += id);
                drop(Noisy(0));
                sender.send((id << 100) / 7 + LOG.take().len() as u128).unwrap();
            });
        }
    });
    println!("{} {}", counts.lock().unwrap()[&5], receiver.iter().take(4).sum::<u128>());
}
