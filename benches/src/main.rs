//! Measures the `legato` command beside its peers. `docs/performance.md` gives the method.

mod chart;
mod code;
mod compile;
mod debug;
mod programs;
mod rust;
mod scale;
mod shapes;
mod tools;
mod toys;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("compile") => compile::run(&tools::Legato::build()?),
        Some("code") => code::run(&tools::Legato::build()?),
        Some("debug") => debug::run(&tools::Legato::build()?),
        Some("rust") => rust::run(&tools::Legato::build()?),
        Some("toys") => toys::run(&tools::Legato::build()?),
        Some("scale") => scale::run(&tools::Legato::build()?),
        Some("scale-counted") => scale::run_counted(&tools::Legato::build()?),
        Some("modules") => programs::list_modules(),
        _ => {
            bail!(
                "usage: legato-benches compile|code|debug|rust|toys|scale|scale-counted|modules [--record]"
            )
        }
    }
}
