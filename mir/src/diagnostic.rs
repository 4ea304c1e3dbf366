//! Errors in input, and where they are.

use std::fmt;

use crate::{InputLocation, Position};

/// Who or what is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiagnosticKind {
    /// The input breaks a rule.
    Invalid,
    /// The options make no sense.
    Misuse,
    /// The input is valid, but legato or the target cannot do what it asks.
    Unsupported,
    /// The system has failed.
    System,
    /// The interpreted program has trapped, or its behaviour is undefined.
    Fault,
    /// A bug in legato.
    Internal,
}

/// What a warning is about, for those who turn some off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    FrameSize,
    ForbiddenCall,
    Assembly,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: DiagnosticKind,
    topic: Topic,
    location: InputLocation,
    function: Option<String>,
    message: String,
}

/// Why input was refused, or a warning. One pointer wide, so that a `Result` of it is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

impl Diagnostic {
    /// One of the kind [`DiagnosticKind::Invalid`].
    #[cold]
    pub fn new(location: impl Into<InputLocation>, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind: DiagnosticKind::Invalid,
            topic: Topic::Other,
            location: location.into(),
            function: None,
            message: message.into(),
        }))
    }

    pub fn of_kind(mut self, kind: DiagnosticKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn about(mut self, topic: Topic) -> Self {
        self.0.topic = topic;
        self
    }

    /// The same as a refusal of valid input.
    pub fn unsupported(self) -> Self {
        self.of_kind(DiagnosticKind::Unsupported)
    }

    /// Says which function it is about. Unless it has a location, it gets the function's `position`.
    pub fn in_function(mut self, name: &str, position: Position) -> Self {
        self.0.function = Some(name.into());
        if !self.0.location.is_known() {
            self.0.location = position.into();
        }
        self
    }

    pub fn kind(&self) -> DiagnosticKind {
        self.0.kind
    }

    pub fn topic(&self) -> Topic {
        self.0.topic
    }

    pub fn location(&self) -> InputLocation {
        self.0.location
    }

    pub fn position(&self) -> Position {
        self.location().position
    }

    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}
