//! The documents of a YAML or JSON file, as JSON text that knows its lines.

use std::cell::Cell;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::fault::Fault;
use super::yaml::{self, Repeats};
use crate::formats::json;

pub struct Documents {
    json: String,
    /// Whether this is YAML without a final newline, the only sign that it was cut short. Cut JSON fails to parse.
    pub ends_mid_line: bool,
    /// The last offset that `line_of` was asked for, and its line. Callers go forward, so counting resumes from there.
    counted: Cell<(usize, usize)>,
}

impl Documents {
    pub fn parse(text: String) -> Result<Self, Fault> {
        Self::parse_with(text, Repeats::Refused)
    }

    pub(super) fn parse_with(text: String, repeats: Repeats) -> Result<Self, Fault> {
        let is_json = is_json(&text);
        let ends_mid_line = !is_json && !text.trim_end_matches([' ', '\t']).ends_with('\n');
        let json = if is_json {
            checked(without_comments(text))?
        } else {
            yaml::to_json(&text, repeats).map_err(|fault| fault.with_hint(&text))?
        };
        Ok(Self { json, ends_mid_line, counted: Cell::new((0, 1)) })
    }

    /// Those that are not empty.
    pub fn iter(&self) -> impl Iterator<Item = Result<&str, Fault>> {
        let documents = serde_json::Deserializer::from_str(&self.json).into_iter::<&RawValue>();
        let documents =
            documents.map(|document| document.map(RawValue::get).map_err(|error| Fault::within(1, error.into())));
        documents.filter(|document| !matches!(document, Ok("null")))
    }

    /// The line on which `part` starts. It must be a slice of one of the documents.
    pub fn line_of(&self, part: &str) -> usize {
        let offset = part.as_ptr().addr().saturating_sub(self.json.as_ptr().addr());
        let (from, line) = match self.counted.get() {
            (from, line) if from <= offset => (from, line),
            _ => (0, 1),
        };
        let line = line + self.json.get(from..offset).unwrap_or_default().matches('\n').count();
        self.counted.set((offset, line));
        line
    }
}

/// Whether to use the JSON parser. YAML's would take most JSON, but not concatenated values or an editor's comments.
fn is_json(text: &str) -> bool {
    let start = text.trim_start();
    let inside = text.trim_start_matches(['{', '[', ' ', '\t', '\n']);
    let starts_like_json =
        inside.starts_with('/') || (start.starts_with(['{', '[']) && inside.starts_with(['"', '}', ']']));
    starts_like_json && !text.contains("\n---")
}

/// With blanks in place of comments and trailing commas.
fn without_comments(text: String) -> String {
    // The crate also blanks the newlines inside a block comment. They are put back, to keep the line numbers.
    let ends: Vec<_> =
        if text.contains("/*") { text.match_indices('\n').map(|(at, _)| at).collect() } else { Vec::new() };
    let mut bytes = text.into_bytes();
    // It fails at a stray slash, and leaves what follows for the parser, which knows the line.
    let _ = json_strip_comments::strip_slice(&mut bytes);
    for at in ends {
        bytes[at] = b'\n';
    }
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

fn checked(json: String) -> Result<String, Fault> {
    let error = serde_json::Deserializer::from_str(&json).into_iter::<IgnoredAny>().find_map(Result::err);
    let Some(error) = error else { return Ok(json) };
    let cause = if error.is_eof() { "the file is cut short" } else { "this is not valid JSON" };
    Err(Fault::within(1, json::Error::from(error).within(cause)).with_hint(&json))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Result<Vec<usize>, String> {
        let documents = Documents::parse(text.into()).map_err(|fault| fault.to_string())?;
        Ok(documents.iter().map(|document| documents.line_of(document.unwrap())).collect())
    }

    #[test]
    fn documents_know_their_lines_and_empty_ones_are_passed_over() {
        assert_eq!(lines("# about\n---\na: 1\n---\n---\n# none\n---\nb: 2\n"), Ok(vec![3, 8]));
        assert_eq!(lines("{\"a\":\n1}\n\n{\"b\": 2}"), Ok(vec![1, 4]));
        assert_eq!(lines("{\"a\": 1,}\n---\n{b: 2} # flow\n"), Ok(vec![1, 3]));
    }

    #[test]
    fn a_broken_file_is_reported_in_its_own_terms() {
        assert_eq!(
            lines("{\"a\":\n\"hunter2").unwrap_err(),
            "line 2: the file is cut short: EOF while parsing a string"
        );
        assert_eq!(lines("```yaml\na: 1\n```").unwrap_err(), "line 1: this line is Markdown: remove it");
        assert!(lines("a: 1\nb:\u{a0}2\nc: 3\n").unwrap_err().starts_with("line 2: this line has a no-break space"));
    }

    #[test]
    fn an_editors_comments_in_json_hide_no_field() {
        let text = "// saved\n{\"url\": \"a \\\" //b\", /* two\nlines */ \"n\": 1, // why\n}";
        let documents = Documents::parse(text.into()).unwrap();
        let read: serde_json::Value = serde_json::from_str(documents.iter().next().unwrap().unwrap()).unwrap();
        assert_eq!(read, serde_json::json!({"url": "a \" //b", "n": 1}));
        assert_eq!(lines("/* a\nb */ {\"a\": 1} # c\n{\"b\": 2}"), Ok(vec![2, 3]));
        let in_yaml = lines("{\"a\": 1}\n---\n{\"a\": 1, // why\n\"b\": 2}").unwrap_err();
        assert_eq!(in_yaml, "line 3: this is read as YAML, where a comment starts with #");
    }
}
