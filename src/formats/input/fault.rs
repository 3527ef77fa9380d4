//! What is wrong with the text of a file, and on which line.

use crate::formats::json;

/// What is wrong with a file, and where. It never quotes a value.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Fault {
    line: usize,
    cause: String,
}

impl Fault {
    pub fn new(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }

    /// From an error about JSON that starts on `line`. The column is dropped, since the file may have been YAML.
    pub fn within(line: usize, error: json::Error) -> Self {
        Self::new(line + error.place.map_or(0, |(line, _)| line.saturating_sub(1)), error.cause)
    }

    /// Names a paste mistake near the line instead, if there is one.
    pub(super) fn with_hint(self, text: &str) -> Self {
        paste_mistake(text, self.line).map_or(self, |(line, cause)| Self::new(line, cause))
    }
}

/// A Markdown fence or a no-break space that was pasted from a chat or a web page, on the line of a parse error or the
/// one before. The parser's own message would not point to it.
pub fn paste_mistake(text: &str, error_line: usize) -> Option<(usize, &'static str)> {
    let near = (1..=error_line).zip(text.lines()).skip(error_line.saturating_sub(2));
    let mistakes = near.filter_map(|(number, line)| match line {
        _ if line.starts_with("```") => Some((number, "this line is Markdown: remove it")),
        _ if line.contains('\u{a0}') => Some((number, "this line has a no-break space: put a plain one there")),
        _ => None,
    });
    mistakes.last()
}
