//! Quotes the lines that a function comes from: those of legato's own input, and those of the source
//! files that its locations name.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::OnceLock;

use foldhash::HashSet;
use legato_mir::debug::{File, Location, ScopeInfo};
use legato_mir::{Definition, Function, IdVec, InputLocation, Module, Position};

use super::Input;
use super::trace::{Action, Form, Kind, Node, Trace};

/// The contents of a file, and where each line starts.
struct Text {
    text: String,
    starts: Vec<usize>,
}

impl Text {
    fn new(text: String) -> Text {
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let starts = [0].into_iter().chain(breaks).collect();
        Text { text, starts }
    }

    /// Lines count from one.
    fn line(&self, number: u32) -> Option<&str> {
        let start = *self.starts.get((number as usize).checked_sub(1)?)?;
        let line = self.text[start..].lines().next()?;
        Some(line.trim_start_matches('\u{feff}'))
    }

    fn line_of(&self, position: Position) -> Option<u32> {
        let offset = position.offset()?;
        Some(self.starts.partition_point(|&start| start <= offset) as u32)
    }
}

/// All texts of a module. A source file is read when a function first mentions it.
pub(super) struct Texts<'a> {
    module: &'a Module,
    name: &'a str,
    input: Option<Text>,
    files: IdVec<File, OnceLock<Option<Text>>>,
}

impl<'a> Texts<'a> {
    pub fn new(module: &'a Module, name: &'a str, input: Input) -> Self {
        let mut files = IdVec::default();
        files.extend(module.debug.files.iter().map(|_| OnceLock::new()));
        let input = match input {
            Input::Text(text) => Some(Text::new(text.into())),
            Input::Other(source) => {
                if let (Some(source), Some(first)) = (source, files.first_mut()) {
                    *first = OnceLock::from(Some(Text::new(source.into())));
                }
                None
            }
        };
        Texts { module, name, input, files }
    }

    /// `None` stands for the input.
    fn get(&self, file: Option<File>) -> Option<&Text> {
        let Some(file) = file else { return self.input.as_ref() };
        self.files[file].get_or_init(|| self.read(file)).as_ref()
    }

    fn read(&self, file: File) -> Option<Text> {
        let debug = &self.module.debug;
        // The debug information of MIR describes the input itself.
        let is_input = self.input.is_some() && debug.files[file] == self.name;
        let path = Path::new(&debug.directory).join(&debug.files[file]);
        // A pipe or a device might never end.
        if is_input || !path.is_file() {
            return None;
        }
        let bytes = std::fs::read(path).ok()?;
        Some(Text::new(String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn name(&self, file: Option<File>) -> &str {
        file.map_or(self.name, |file| &self.module.debug.files[file])
    }
}

/// A line of a source file, or with no file of the input.
type Place = (Option<File>, u32);

/// The lines that one function quotes. Inlining adds to them, so their stages are the last to end.
pub(super) struct Quotes<'a> {
    texts: &'a Texts<'a>,
    lines: BTreeMap<Place, Node>,
    /// The function's own stretch of its source file, and of the input.
    extents: Vec<(Option<File>, RangeInclusive<u32>)>,
    /// The lines of a source file and of the input that a step already joins.
    joined: HashSet<(Node, Node)>,
    /// The line that opens the function.
    pub header: Option<Node>,
}

impl<'a> Quotes<'a> {
    /// Quotes `func`, which has just been read.
    pub fn new(
        texts: &'a Texts<'a>,
        definition: &Definition,
        func: &Function,
        trace: &mut Trace,
    ) -> Self {
        let mut quotes = Quotes {
            texts,
            lines: BTreeMap::new(),
            extents: Vec::new(),
            joined: HashSet::default(),
            header: None,
        };
        let start = first_place(texts.module, func);
        if let Some((file, first)) = start {
            let sources = func.locations.iter().filter_map(|location| location.source);
            let own = sources
                .filter(|&source| source.file == file && outermost_call(func, source).is_none());
            quotes.quote_extent(Some(file), first, own.map(|source| source.line).max(), trace);
        }
        let line_of = |position| texts.input.as_ref()?.line_of(position);
        let first_input_line = line_of(definition.position);
        if let Some(first) = first_input_line {
            let last = func.locations.iter().filter_map(|it| it.position.offset()).max();
            quotes.quote_extent(None, first, last.and_then(|it| line_of(Position::at(it))), trace);
        }
        let source = start.map(|(file, line)| (Some(file), line));
        quotes.header = quotes.join(source, first_input_line.map(|line| (None, line)), trace);
        quotes
    }

    /// Quotes the lines from `first` to `last`, and a closing brace after them.
    fn quote_extent(
        &mut self,
        file: Option<File>,
        first: u32,
        last: Option<u32>,
        trace: &mut Trace,
    ) {
        let Some(text) = self.texts.get(file) else { return };
        let mut last = last.unwrap_or(first).max(first).min(text.starts.len() as u32);
        if text.line(last + 1).is_some_and(|line| line.starts_with('}')) {
            last += 1;
        }
        for line in first..=last {
            self.line((file, line), trace);
        }
        self.extents.push((file, first..=last));
    }

    /// The line that an instruction at `location` was read from, or else its line in the source.
    pub fn origin(&mut self, location: InputLocation, trace: &mut Trace) -> Option<Node> {
        let source = location.source.map(|source| (Some(source.file), source.line));
        let line = self.texts.input.as_ref().and_then(|text| text.line_of(location.position));
        self.join(source, line.map(|line| (None, line)), trace)
    }

    /// Links the instruction `node` to the line of its call, if the front end has inlined it.
    pub fn link_call(
        &mut self,
        func: &Function,
        location: InputLocation,
        node: Node,
        trace: &mut Trace,
    ) {
        let call = location.source.and_then(|source| outermost_call(func, source));
        if let Some(line) = call.and_then(|call| self.line((Some(call.file), call.line), trace)) {
            trace.link(Action::Add, Some(line), "inlined at this call", node);
        }
    }

    /// Quotes both places, with a step from one to the other, and gives the later one that exists.
    fn join(
        &mut self,
        source: Option<Place>,
        input: Option<Place>,
        trace: &mut Trace,
    ) -> Option<Node> {
        let source = source.and_then(|place| self.line(place, trace));
        let input = input.and_then(|place| self.line(place, trace));
        if let (Some(source), Some(input)) = (source, input)
            && self.joined.insert((source, input))
        {
            trace.link(Action::Rewrite, Some(source), "the front end has translated it", input);
        }
        input.or(source)
    }

    fn line(&mut self, place: Place, trace: &mut Trace) -> Option<Node> {
        if let Some(&node) = self.lines.get(&place) {
            return Some(node);
        }
        let (file, number) = place;
        let text = self.texts.get(file)?.line(number)?;
        let node = trace.detailed_node(Kind::Line, text.into(), number.to_string());
        self.lines.insert(place, node);
        Some(node)
    }

    /// Adds a stage for the source and one for the input, as far as they exist.
    pub fn finish(self, trace: &mut Trace) {
        let (input, source): (Vec<_>, Vec<_>) =
            self.lines.keys().partition(|(file, _)| file.is_none());
        let input_name = if source.is_empty() { "source" } else { "input" };
        for (name, places) in [("source", source), (input_name, input)] {
            if !places.is_empty() {
                let rows = self.rows(&places, trace);
                trace.end_stage(name, Form::Source, rows);
            }
        }
    }

    /// The function's own lines, and then those of each file that it has inlined code from.
    fn rows(&self, places: &[Place], trace: &mut Trace) -> Vec<Node> {
        let is_own = |&(file, line): &Place| {
            self.extents.iter().any(|(own, lines)| *own == file && lines.contains(&line))
        };
        let (own, others): (Vec<Place>, Vec<Place>) = places.iter().copied().partition(is_own);
        let mut rows: Vec<Node> = own.iter().map(|place| self.lines[place]).collect();
        let mut files = BTreeSet::new();
        for place @ (file, _) in others {
            if files.insert(file) {
                rows.push(
                    trace.node(Kind::Label, format!("inlined from {}", self.texts.name(file))),
                );
            }
            rows.push(self.lines[&place]);
        }
        rows
    }
}

/// Where the function starts in its source. Without scopes, the first location is its own.
fn first_place(module: &Module, func: &Function) -> Option<(File, u32)> {
    if let Some(&ScopeInfo::Function(routine)) = func.debug.scopes.first() {
        let routine = &module.debug.routines[routine];
        return Some((routine.file, routine.line)).filter(|_| routine.line > 0);
    }
    let first = func.locations.iter().find_map(|location| location.source)?;
    Some((first.file, first.line))
}

/// If `location` lies in inlined code, the call in the function's own code that has brought it.
fn outermost_call(func: &Function, location: Location) -> Option<Location> {
    let scopes = &func.debug.scopes;
    let innermost = (!scopes.is_empty()).then(|| scopes[location.scope]);
    let around = std::iter::successors(innermost, |scope| scope.parent().map(|it| scopes[it]));
    let calls = around.filter_map(|scope| match scope {
        ScopeInfo::Inlined { call, .. } => Some(call),
        _ => None,
    });
    calls.last()
}
