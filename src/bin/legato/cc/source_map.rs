//! Finds what a line of LLVM IR, as clang prints it, stands for in the user's source.

use std::collections::HashMap;

/// A longer chain of nodes is circular.
const MAX_LINKS: usize = 1000;

pub struct SourceMap<'a> {
    /// The name of the file that was compiled.
    source: &'a str,
    lines: Vec<&'a str>,
    /// The text of each node of metadata, by its name, such as `!12`.
    nodes: HashMap<&'a str, &'a str>,
}

/// The number, or the name of the node, that follows `label` in `text`.
fn field<'t>(text: &'t str, label: &str) -> Option<&'t str> {
    let (_, rest) = text.rsplit_once(label)?;
    rest.split([',', ')', ' ']).next()
}

/// The string that follows `label` in `text`. Its escapes are two hexadecimal digits.
fn string_field(text: &str, label: &str) -> Option<String> {
    let (_, rest) = text.split_once(label)?;
    let mut rest = rest.strip_prefix('"')?.split('"').next()?;
    let mut bytes = Vec::new();
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let code = after.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = after.get(if code.is_some() { 2 } else { 1 }..)?;
    }
    bytes.extend(rest.bytes());
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl<'a> SourceMap<'a> {
    pub fn new(source: &'a str, ir: &'a str) -> Self {
        let lines: Vec<&str> = ir.lines().collect();
        let definitions = lines.iter().filter(|line| line.starts_with('!'));
        let nodes = definitions.filter_map(|line| line.split_once(" = ")).collect();
        SourceMap { source, lines, nodes }
    }

    /// `message` after the file, the line and the function, as far as they are known.
    pub fn describe(&self, ir_line: u32, message: &str) -> String {
        let index = self.blamed_line(ir_line as usize - 1);
        let definition = self.definition_around(index);
        let location = self.attached_node(index);
        let place = location.and_then(|node| self.place(node));
        let place = place.or_else(|| self.place(self.attached_node(definition?)?));
        let mut text = place.unwrap_or_else(|| self.source.to_owned());
        // Some messages name their function already.
        if let Some(name) = definition.and_then(|definition| self.function_name(definition))
            && !message.starts_with("in \"")
        {
            text += &format!(": in {name:?}");
        }
        text += &format!(": {message}");
        let calls = std::iter::successors(location, |node| self.child(node, "inlinedAt: "));
        if let Some(call) = calls.take(MAX_LINKS).skip(1).last().and_then(|it| self.place(it)) {
            text += &format!(" (inlined at {call})");
        }
        text
    }

    /// A group of attributes stands for the first thing that has it.
    fn blamed_line(&self, index: usize) -> usize {
        let line = self.lines.get(index).copied().unwrap_or_default();
        let Some(group) = field(line, "attributes ").filter(|_| line.starts_with("attributes #"))
        else {
            return index;
        };
        let has_group = |line: &&str| line.split([' ', ',']).any(|word| word == group);
        self.lines.iter().position(has_group).unwrap_or(index)
    }

    /// The index of the line that starts the function around the line with this index.
    fn definition_around(&self, index: usize) -> Option<usize> {
        let earlier = self.lines.get(..=index)?;
        let bound = earlier.iter().rposition(|line| line.starts_with("define ") || *line == "}")?;
        (earlier[bound] != "}").then_some(bound)
    }

    fn function_name(&self, definition: usize) -> Option<String> {
        if let Some(name) =
            self.attached_node(definition).and_then(|it| string_field(it, "(name: "))
        {
            return Some(name);
        }
        let line = self.lines[definition];
        let (_, rest) = line.split_once('@')?;
        string_field(line, "@").or_else(|| Some(rest.split('(').next()?.to_owned()))
    }

    /// The `!dbg` node of what starts at the line with this index.
    fn attached_node(&self, index: usize) -> Option<&'a str> {
        // The labels of an `invoke` or a `callbr` have a line of their own.
        let labels = self.lines.get(index + 1).filter(|line| line.trim_start().starts_with("to "));
        let node = self.child(labels.or(self.lines.get(index))?, "!dbg ")?;
        Some(self.child(node, "(var: ").unwrap_or(node))
    }

    fn child(&self, text: &str, label: &str) -> Option<&'a str> {
        self.nodes.get(field(text, label)?).copied()
    }

    /// `file:line:column`
    fn place(&self, node: &str) -> Option<String> {
        let line = field(node, "line: ").filter(|&line| line != "0")?;
        let scopes = std::iter::successors(Some(node), |node| self.child(node, "scope: "));
        let file = scopes.take(MAX_LINKS).find_map(|scope| self.child(scope, "file: "))?;
        let name = string_field(file, "filename: ")?;
        // clang may have split the path otherwise than the user has written it.
        let is_source = self.source.strip_suffix(&name).is_some_and(|rest| rest.ends_with('/'));
        let name = if is_source { self.source } else { &name };
        Some(match field(node, "column: ") {
            Some(column) => format!("{name}:{line}:{column}"),
            None => format!("{name}:{line}"),
        })
    }
}
