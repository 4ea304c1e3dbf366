//! `legato c++` under a name of its own, for build systems that take a compiler to be one word.

#[path = "launcher/launch.rs"]
mod launch;

fn main() -> std::process::ExitCode {
    launch::legato("legato-cxx")
}
