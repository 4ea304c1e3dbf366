//! The list of all rules, with the name and the place of each.

use std::collections::HashMap;
use std::panic::Location;
use std::path::Path;

use legato_mir::{AppliedRule, Opcode};

use crate::{Machine, in_project, inputs};

pub const REBUILD_ARTIFACT: &str = "rebuild_artifact";
pub const SPLIT_SIGNATURE: &str = "split_signature";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Legalizer,
    Artifacts,
    Combiner,
    KnownBits,
    Ranges,
}

impl Family {
    pub const ALL: [Family; 5] =
        [Family::Legalizer, Family::Artifacts, Family::Combiner, Family::KnownBits, Family::Ranges];

    pub fn title(self) -> &'static str {
        match self {
            Family::Legalizer => "Legalizer",
            Family::Artifacts => "Artifact combiner",
            Family::Combiner => "Combiner",
            Family::KnownBits => "Known bits",
            Family::Ranges => "Ranges",
        }
    }

    /// The file or the folder that has its rules.
    fn source(self) -> &'static str {
        match self {
            Family::Legalizer => "legalizer/src",
            Family::Artifacts => "legalizer/src/artifacts",
            Family::Combiner => "optimizer/src/combine",
            Family::KnownBits => "optimizer/src/combine/known_bits.rs",
            Family::Ranges => "optimizer/src/ranges/range.rs",
        }
    }
}

pub struct Rule {
    /// A rule of a table is named by its target, its first opcode and the method that states it,
    /// as in `x86_64.ashr.custom_for`. A number tells apart those that would be the same.
    pub name: String,
    pub family: Family,
    /// For a rule of a table, the opcodes that it is stated for, and where.
    pub opcodes: Vec<Opcode>,
    stated_at: Option<&'static Location<'static>>,
}

impl Rule {
    /// A file and a line, or else the folder that has the rule.
    pub fn place(&self) -> String {
        if let Some(location) = self.stated_at {
            return format!("{}:{}", location.file(), location.line());
        }
        let source = self.family.source();
        find_function(source, &self.name).unwrap_or_else(|| source.into())
    }

    /// Whether a user who types `pattern` means this rule. That may be its name, words of its name
    /// between dots, one of its opcodes, or its file and line.
    pub fn matches(&self, pattern: &str) -> bool {
        format!(".{}.", self.name).contains(&format!(".{pattern}."))
            || self.opcodes.iter().any(|opcode| opcode.name() == pattern)
            || pattern.contains(':') && Path::new(&self.place()).ends_with(pattern)
    }
}

/// Where a function of this name is defined in the file or the folder at `path`.
fn find_function(path: &str, name: &str) -> Option<String> {
    if let Ok(entries) = in_project(path).read_dir() {
        let mut paths = entries.flatten().map(|it| format!("{path}/{}", it.file_name().display()));
        return paths.find_map(|path| find_function(&path, name));
    }
    let text = std::fs::read_to_string(in_project(path)).ok()?;
    let index = text.lines().position(|line| line.contains(&format!("fn {name}(")))?;
    Some(format!("{path}:{}", index + 1))
}

#[derive(Default)]
pub struct Catalog {
    pub rules: Vec<Rule>,
    indices: HashMap<(&'static str, Option<&'static Location<'static>>), usize>,
}

impl Catalog {
    pub fn new(machines: &[Machine]) -> Catalog {
        let mut catalog = Catalog::default();
        catalog.add_tables(machines);
        for name in legato_legalizer::built_in_rules() {
            let family =
                if name == REBUILD_ARTIFACT { Family::Artifacts } else { Family::Legalizer };
            catalog.add(name, family);
        }
        for name in legato_optimizer::combiner_rules() {
            catalog.add(name, Family::Combiner);
        }
        for (name, family) in inputs::transfer_functions() {
            catalog.add(name.leak(), family);
        }
        catalog
    }

    /// The index of a rule that has taken a step.
    pub fn find(&self, rule: &AppliedRule) -> usize {
        self.indices[&(rule.name, rule.stated_at)]
    }

    fn add(&mut self, name: &'static str, family: Family) {
        self.indices.entry((name, None)).or_insert_with(|| {
            self.rules.push(Rule {
                name: name.into(),
                family,
                opcodes: Vec::new(),
                stated_at: None,
            });
            self.rules.len() - 1
        });
    }

    fn add_tables(&mut self, machines: &[Machine]) {
        let mut entries: Vec<(&legato_legalizer::Rule, Opcode)> = Vec::new();
        for machine in machines {
            for &opcode in Opcode::ALL {
                let list = machine.rules.list(opcode).iter();
                entries.extend(list.filter(|rule| !rule.is_legality()).map(|rule| (rule, opcode)));
            }
        }
        entries.sort_by_key(|(rule, _)| rule.place);
        let mut namesakes: HashMap<String, usize> = HashMap::new();
        for (rule, opcode) in entries {
            let index = *self.indices.entry((rule.name, Some(rule.place))).or_insert_with(|| {
                let mut name =
                    format!("{}{}.{}", prefix(rule.place), short_name(opcode), rule.name);
                let count = namesakes.entry(name.clone()).and_modify(|it| *it += 1).or_insert(1);
                if *count > 1 {
                    name = format!("{name}.{count}");
                }
                let stated_at = Some(rule.place);
                self.rules.push(Rule {
                    name,
                    family: Family::Legalizer,
                    opcodes: Vec::new(),
                    stated_at,
                });
                self.rules.len() - 1
            });
            if !self.rules[index].opcodes.contains(&opcode) {
                self.rules[index].opcodes.push(opcode);
            }
        }
    }
}

/// The name of the target's folder and a dot, if the rule is a target's own.
fn prefix(place: &Location) -> String {
    let target =
        Path::new(place.file()).strip_prefix("targets").ok().and_then(|it| it.iter().next());
    target.map_or_else(String::new, |folder| format!("{}.", folder.display()))
}

/// `add` for `G_ADD`.
pub fn short_name(opcode: Opcode) -> String {
    opcode.name().trim_start_matches("G_").to_lowercase()
}
