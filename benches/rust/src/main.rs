//! Makes a log, takes it apart with a regular expression, sends it through JSON and hashes it.

use std::collections::BTreeMap;

use rayon::prelude::*;
use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const LINES: u64 = 40_000;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Request {
    user: String,
    path: Vec<String>,
    status: u16,
    seconds: f64,
}

fn log(lines: u64) -> String {
    let line = |index: u64| {
        let noise = index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let status = [200, 301, 404, 500][noise as usize % 4];
        let user = noise % 97;
        format!("user{user}@example.org GET /items/{noise}/parts {status} 0.{}s\n", noise % 1000)
    };
    (0..lines).map(line).collect()
}

fn parse(log: &str) -> Vec<Request> {
    let pattern = Regex::new(r"(\w+)@[\w.]+ GET /(\S+) (\d{3}) ([\d.]+)s").unwrap();
    let request = |found: regex::Captures| Request {
        user: found[1].to_owned(),
        path: found[2].split('/').map(String::from).collect(),
        status: found[3].parse().unwrap(),
        seconds: found[4].parse().unwrap(),
    };
    pattern.captures_iter(log).map(request).collect()
}

fn through_json(requests: &[Request]) -> Vec<Request> {
    serde_json::from_str(&serde_json::to_string(requests).unwrap()).unwrap()
}

fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn failures_by_user(requests: &[Request]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for request in requests.iter().filter(|request| request.status >= 400) {
        *counts.entry(request.user.as_str()).or_default() += 1;
    }
    counts
}

fn main() {
    let requests = through_json(&parse(&log(LINES)));
    let mut digests: Vec<String> =
        requests.par_iter().map(|it| digest(&it.path.join("/"))).collect();
    digests.par_sort();
    println!(
        "{} {} {}",
        requests.len(),
        failures_by_user(&requests).len(),
        digest(&digests.concat())
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_a_request() {
        let requests = parse(&log(100));
        assert_eq!(requests.len(), 100);
        assert_eq!(requests[0].path, ["items", "0", "parts"]);
        assert_eq!(through_json(&requests), requests);
    }

    #[test]
    fn a_known_digest() {
        assert!(digest("abc").starts_with("ba7816bf8f01cfea414140de5dae2223"));
    }

    #[test]
    #[should_panic(expected = "the last")]
    fn a_panic_crosses_threads() {
        (0..1000).into_par_iter().for_each(|number| assert!(number < 999, "the last"));
    }
}
