//! Text for a person, with the commands in it kept apart. It is rendered last, so that a command line tool can aim each
//! command at the cluster that it was told to read.

use std::fmt;

use super::Right;
use crate::formats::text::quoted;

/// A shell command. Its words may come from the cluster, so each is kept quoted.
///
/// It has no `Display`: a command that is formatted into a string can no longer be aimed. Put it in a [`Message`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Command {
    /// Assignments, each followed by a space.
    variables: String,
    program: String,
    /// Each preceded by a space.
    arguments: String,
    /// What RBAC has to grant for it to be of use.
    rights: Vec<Right>,
}

fn as_arguments<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().flat_map(|word| [" ".into(), quoted(word)]).collect()
}

impl Command {
    pub fn new<'a>(program: &str, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self { program: quoted(program).into(), arguments: as_arguments(arguments), ..Self::default() }
    }

    pub fn needing(mut self, rights: impl IntoIterator<Item = Right>) -> Self {
        self.rights.extend(rights);
        self
    }

    pub fn rights(&self) -> &[Right] {
        &self.rights
    }

    pub fn program(&self) -> &str {
        &self.program
    }

    /// With one more flag, right after the program.
    pub fn with_flag(self, flag: &str) -> Self {
        Self { arguments: as_arguments([flag]) + &self.arguments, ..self }
    }

    /// With an environment variable set for it.
    pub fn with_variable(self, name: &str, value: &str) -> Self {
        Self { variables: format!("{}{name}={} ", self.variables, quoted(value)), ..self }
    }

    /// As it is typed.
    pub fn line(&self) -> String {
        format!("{}{}{}", self.variables, self.program, self.arguments)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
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
        for piece in next.into().0 {
            // Neighbouring texts are joined, so that two messages are equal if they read the same.
            match (self.0.last_mut(), piece) {
                (Some(Piece::Text(last)), Piece::Text(text)) => last.push_str(&text),
                (_, piece) => self.0.push(piece),
            }
        }
        self
    }

    /// Reads back what `Display` wrote. This is only for text that was stored or sent as a plain string, such as an
    /// audit line or the API server's answer, and it is the only code that looks for backticks.
    ///
    /// Such text may have been cut short. Half a command must not be run, so `...` takes its place.
    pub fn from_stored(text: &str) -> Self {
        let mut message = Self::default();
        let mut rest = text;
        while let Some((before, opened)) = rest.split_once('`') {
            let Some((line, after)) = opened.split_once('`') else { return message![message, before, "..."] };
            let (program, arguments) = line.split_at(line.find(' ').unwrap_or(line.len()));
            let command = Command { program: program.into(), arguments: arguments.into(), ..Command::default() };
            message = message![message, before, command];
            rest = after;
        }
        message![message, rest]
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.0.iter().filter_map(|piece| if let Piece::Command(command) = piece { Some(command) } else { None })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_command(&self) -> bool {
        self.commands().next().is_some()
    }

    pub fn ends_with_command(&self) -> bool {
        matches!(self.0.last(), Some(Piece::Command(_)))
    }

    /// Without each sentence that has a command.
    pub fn without_commands(&self) -> Self {
        let mut kept = String::new();
        let mut sentence = Some(String::new());
        for piece in &self.0 {
            let Piece::Text(text) = piece else {
                sentence = None;
                continue;
            };
            for part in text.split_inclusive(". ") {
                sentence = sentence.map(|start| start + part);
                if part.ends_with(". ") {
                    kept.extend(sentence.replace(String::new()));
                }
            }
        }
        kept.extend(sentence);
        Self::from(kept).trim_end()
    }

    pub fn trim_end(mut self) -> Self {
        match self.0.pop() {
            Some(Piece::Text(text)) => message![self, text.trim_end()],
            Some(Piece::Command(command)) => message![self, command],
            None => self,
        }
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
            Piece::Command(command) => write!(f, "`{}`", command.line()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::text::prose;

    #[test]
    fn a_message_is_read_back_from_its_text_whatever_names_it_holds() {
        for name in ["web", "", "a b", "it's", "`id`", "a` or `rm -rf /", "`", "$(id)", "a\nb", "é\u{1b}[2J", "\\"] {
            let get = Command::new("kubectl", ["get", name, "-n", name]);
            let written = message![format!("{} stays. Run ", prose(name)), get, " or ", Command::new("true", []), "."];
            assert_eq!(Message::from_stored(&written.to_string()), written, "{name:?}");
        }
    }

    #[test]
    fn a_sentence_goes_with_its_command_and_the_others_stay() {
        let run = || Command::new("kubectl", ["get", "a. b"]);
        let written = message!["Wait. To keep it, run ", run(), ", twice. Is it meant? Check. If so, run ", run()];
        assert_eq!(written.without_commands().to_string(), "Wait. Is it meant? Check.");
    }

    #[test]
    fn a_command_that_was_cut_short_is_dropped_and_a_whole_one_is_kept() {
        let read = Message::from_stored("Run `helm list` or `kubectl delete cm/a -n sh...");
        assert_eq!(read, message!["Run ", Command::new("helm", ["list"]), " or ..."]);
    }
}
