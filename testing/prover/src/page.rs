//! Writes the tables of `docs/proofs.md`.

use std::fmt::Write;

use anyhow::{Context, Result};

use crate::prover::{Gap, Verdict};
use crate::{Family, Ledger, Tally, in_project};

const PAGE: &str = "docs/proofs.md";
/// All that follows this line is generated.
const MARKER: &str = "<!-- `scripts/prove --record` writes the rest of this page. -->\n";

/// Replaces the generated part of the page.
pub fn record(ledger: &Ledger) -> Result<()> {
    let path = in_project(PAGE);
    let page = std::fs::read_to_string(&path).context(PAGE)?;
    let (prose, _) = page.split_once(MARKER).context("the page has lost its marker")?;
    let mut text = format!("{prose}{MARKER}\n## Results\n\n{}", summary(ledger));
    for family in Family::ALL {
        _ = write!(text, "\n### {}\n\n{}", family.title(), rules(ledger, Some(family)));
    }
    std::fs::write(path, text).context(PAGE)
}

/// A table with a row for each family that has steps.
pub fn summary(ledger: &Ledger) -> String {
    let mut text = String::from(
        "| | Rules | Distinct steps | Proved by simplifying | Proved by a solver | Tested | Assumed | Proved, of the loop-free |\n\
         | --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |\n",
    );
    for family in Family::ALL.map(Some).into_iter().chain([None]) {
        let rules = ledger.0.iter().filter(|(rule, _)| family.is_none_or(|it| it == rule.family));
        let tally = ledger.total(family);
        if tally.steps() == 0 {
            continue;
        }
        let counts = [
            rules.count(),
            tally.steps(),
            tally.count(|verdict| verdict == Verdict::Identical),
            tally.count(|verdict| verdict == Verdict::Solved),
            tally.tested(),
            tally.assumed(),
        ];
        let title = family.map_or("**All**", Family::title);
        _ = writeln!(text, "| {title} | {} | {:.2}% |", cells(&counts), tally.percent_proved());
    }
    text
}

/// A table with a row for each rule, or for those of one family.
pub fn rules(ledger: &Ledger, family: Option<Family>) -> String {
    let mut text = String::from(
        "| Rule | Proved | Tested | Assumed | Why not proved |\n| --- | ---: | ---: | ---: | --- |\n",
    );
    for (rule, account) in
        ledger.0.iter().filter(|it| family.is_none_or(|family| family == it.0.family))
    {
        let tally = &account.tally;
        let counts = cells(&[tally.proved(), tally.tested(), tally.assumed()]);
        _ = writeln!(text, "| `{}` | {counts} | {} |", rule.name, gaps(tally));
    }
    text
}

fn cells(counts: &[usize]) -> String {
    counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" | ")
}

fn gaps(tally: &Tally) -> String {
    let mut gaps: Vec<Gap> = tally.verdicts.keys().filter_map(|verdict| verdict.gap()).collect();
    gaps.sort_unstable();
    gaps.dedup();
    let describe = |gap: Gap| {
        let reason = match gap {
            Gap::Obstacle(obstacle) => obstacle.to_string(),
            Gap::Undecided => "not decided".into(),
        };
        match tally.count(|verdict| verdict == Verdict::TestedExhaustively(gap)) {
            0 => format!("{reason}: {}", tally.with_gap(gap)),
            count => format!("{reason}: {} ({count} tested on every input)", tally.with_gap(gap)),
        }
    };
    gaps.into_iter().map(describe).collect::<Vec<_>>().join("; ")
}
