//! Text for a person, with the commands in it kept apart. It is rendered last, so that a command line tool can aim each
//! command at the cluster that it was told to read.

use std::fmt;

use crate::formats::text::quoted;

/// A shell command. Its words may come from the cluster, and are quoted when it is rendered.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    pub program: String,
    pub arguments: Vec<String>,
}

impl Command {
    /// As it is typed.
    pub fn line(&self) -> String {
        let words = [&self.program].into_iter().chain(&self.arguments);
        words.map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.line())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    /// Safe to print.
    Text(String),
    Command(Command),
}

/// Make one with [`message!`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Message(Vec<Piece>);

/// Joins text, commands and other messages, with nothing between them: `message!["To keep it, run ", command, "."]`.
macro_rules! message {
    ($($piece:expr),* $(,)?) => {
        $crate::model::Message::default()$(.followed_by($piece))*
    };
}
pub(crate) use message;

impl Message {
    pub fn followed_by(mut self, next: impl Into<Self>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::default() } else { Self(vec![Piece::Text(text)]) }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Command> for Message {
    fn from(command: Command) -> Self {
        Self(vec![Piece::Command(command)])
    }
}

/// As the webhook sends it and the audit line stores it, with each command in backticks.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(text),
            Piece::Command(command) => command.fmt(f),
        })
    }
}
