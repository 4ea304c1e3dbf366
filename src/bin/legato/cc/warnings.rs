//! Which of legato's warnings are shown, and which are errors, by clang's `-w` and `-W` options.

use std::ffi::OsStr;
use std::fmt::Display;

use legato::WarningKind;

use crate::{Failure, Result, report};

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    IgnoredOption,
    FrameSize,
    ForbiddenCall,
    Assembly,
    /// What clang has no warning for.
    Other,
}

impl Group {
    pub fn of(kind: WarningKind) -> Group {
        match kind {
            WarningKind::FrameSize => Group::FrameSize,
            WarningKind::ForbiddenCall => Group::ForbiddenCall,
            WarningKind::Assembly => Group::Assembly,
            _ => Group::Other,
        }
    }

    /// What may follow `-W` or `-Wno-`.
    fn names(self) -> &'static [&'static str] {
        match self {
            Group::IgnoredOption => &["unused-command-line-argument"],
            Group::FrameSize => &["frame-larger-than", "backend-plugin"],
            Group::ForbiddenCall => &["attribute-warning"],
            Group::Assembly => &["inline-asm"],
            Group::Other => &[],
        }
    }

    /// Whether clang would give the warning too. Only then does a plain `-Werror` apply, so that a
    /// project which builds with clang does not stop at a remark about legato.
    fn is_shared_with_clang(self) -> bool {
        !matches!(self, Group::IgnoredOption | Group::Other)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Ignored,
    Warning,
    Error,
}

#[derive(Clone)]
pub struct Warnings {
    /// The options that concern warnings, in their order.
    options: Vec<String>,
    errors: Vec<String>,
}

impl Warnings {
    pub fn new<'a>(options: impl Iterator<Item = &'a OsStr>) -> Warnings {
        let is_relevant =
            |it: &&str| it.starts_with("-W") || ["-w", "-Qunused-arguments"].contains(it);
        let options = options.filter_map(OsStr::to_str).filter(is_relevant).map(String::from);
        Warnings { options: options.collect(), errors: Vec::new() }
    }

    fn severity(&self, group: Group) -> Severity {
        let is_named = |name: &str| group.names().contains(&name.split('=').next().unwrap_or(name));
        let mut is_enabled = true;
        let mut are_all_errors = false;
        let mut is_error = None;
        for option in &self.options {
            let names_group = |prefix| option.strip_prefix(prefix).is_some_and(is_named);
            match option.as_str() {
                "-w" => return Severity::Ignored,
                "-Qunused-arguments" if group == Group::IgnoredOption => return Severity::Ignored,
                "-Werror" => are_all_errors = true,
                "-Wno-error" => are_all_errors = false,
                _ if names_group("-Werror=") => (is_enabled, is_error) = (true, Some(true)),
                _ if names_group("-Wno-error=") => is_error = Some(false),
                _ if names_group("-Wno-") => is_enabled = false,
                _ if names_group("-W") => is_enabled = true,
                _ => {}
            }
        }
        if !is_enabled {
            Severity::Ignored
        } else if is_error.unwrap_or(are_all_errors && group.is_shared_with_clang()) {
            Severity::Error
        } else {
            Severity::Warning
        }
    }

    pub fn is_enabled(&self, group: Group) -> bool {
        self.severity(group) != Severity::Ignored
    }

    pub fn add(&mut self, group: Group, message: impl Display) {
        match self.severity(group) {
            Severity::Ignored => {}
            Severity::Warning => report(format_args!("warning: {message}")),
            Severity::Error => {
                self.errors.push(format!("error: {message} [-Werror,-W{}]", group.names()[0]));
            }
        }
    }

    /// Fails if any warning has been an error.
    pub fn finish(self) -> Result<()> {
        if self.errors.is_empty() { Ok(()) } else { Err(Failure(self.errors.join("\n"))) }
    }
}
