//! What a function costs a long-lived JIT, in legato and in Cranelift.
//!
//! Both build the same function from mutable variables: a row of loops, each of which mixes an array
//! into a hash.

mod latency;
mod longevity;
mod ours;
mod peer;

use anyhow::Result;

type Hash = extern "C" fn(*const i64, i64) -> i64;

fn main() -> Result<()> {
    if let [_, flag, name] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == longevity::IN_CHILD
    {
        return longevity::measure_in_child(name);
    }
    latency::report()?;
    longevity::report()
}

fn run(function: Hash) -> i64 {
    const WORDS: [i64; 4] = [3, 1, 4, 1];
    function(WORDS.as_ptr(), WORDS.len() as i64)
}
