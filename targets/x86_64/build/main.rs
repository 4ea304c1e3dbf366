//! Writes two tables from the data of iced-x86, which can tell the same at run time, but takes
//! milliseconds to start.

mod forms;
mod layouts;

use std::path::Path;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build");
    let folder = env::var_os("OUT_DIR").expect("Cargo sets it");
    for (name, table) in [("forms.rs", forms::table()), ("layouts.rs", layouts::table())] {
        fs::write(Path::new(&folder).join(name), table).expect("the folder can be written");
    }
}
