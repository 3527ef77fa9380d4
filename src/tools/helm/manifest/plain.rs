//! A document's head in the form that nearly every chart renders: one `key: value` a line. Reading that takes a tenth
//! of the YAML parser's time. With the benchmark's releases, the parser would double the time that gcguard takes to
//! start.
//!
//! Whatever is in any doubt is left to the parser. The tests and the fuzzer check each result against it.

use super::{Annotations, Document, Metadata};

/// A longer head is no usual one, and the parser has limits of its own on keys and nodes.
const MAX_LINES: usize = 256;
const MAX_LINE: usize = 512;

pub fn read(head: &str) -> Option<Document> {
    let mut document = Document::default();
    // The maps that are open, each with its key, and with the indent of its entries once one has come.
    let mut open: Vec<(&str, Option<usize>)> = vec![("", Some(0))];
    for (number, line) in head.split('\n').enumerate() {
        let text = line.trim_start_matches(' ');
        if number > MAX_LINES || line.len() > MAX_LINE || !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return None;
        }
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        enter(&mut open, line.len() - text.len())?;
        let (key, value) = entry(text.trim_end_matches(' '))?;
        let word = || value.and_then(word).map(|word| Some(word.to_owned()));
        match (&open[1..], key) {
            ([], "apiVersion") => document.api_version = word()?,
            ([], "kind") => document.kind = word()?,
            ([], "metadata") if value.is_none() => {}
            ([("metadata", _)], _) => {
                let metadata = document.metadata.get_or_insert_with(Metadata::default);
                match key {
                    "name" => metadata.name = word()?,
                    "namespace" => metadata.namespace = word()?,
                    "annotations" if value.is_some() => return None,
                    "annotations" => metadata.annotations = None,
                    _ => {}
                }
            }
            ([_, ("annotations", _)], _) => {
                let annotations = document.metadata.as_mut()?.annotations.get_or_insert_with(Annotations::default);
                if key == "helm.sh/resource-policy" {
                    annotations.resource_policy = word()?;
                }
            }
            ([_, _], _) => {}
            _ => return None,
        }
        if value.is_none() {
            open.push((key, None));
        }
    }
    Some(document)
}

/// Closes the maps that a line with this indent is not in. `None` if it lines up with none.
fn enter(open: &mut Vec<(&str, Option<usize>)>, indent: usize) -> Option<()> {
    if let [.., (_, Some(outer)), (_, inner @ None)] = &mut open[..]
        && indent > *outer
    {
        *inner = Some(indent);
    }
    open.truncate(open.iter().position(|(_, own)| *own == Some(indent))? + 1);
    Some(())
}

/// The key, and the value as it is written, if the line has one.
fn entry(line: &str) -> Option<(&str, Option<&str>)> {
    let Some((key, value)) = line.split_once(": ") else { return Some((word(line.strip_suffix(':')?)?, None)) };
    let value = value.trim_start_matches(' ');
    (quoted(value).is_some() || is_bare(value)).then_some((word(key)?, Some(value)))
}

/// A scalar that can only be text.
fn word(scalar: &str) -> Option<&str> {
    let is_word = scalar.starts_with(|c: char| c.is_ascii_alphabetic())
        && !scalar.contains(' ')
        && !scalar.eq_ignore_ascii_case("null");
    quoted(scalar).or_else(|| (is_word && is_bare(scalar)).then_some(scalar))
}

fn quoted(scalar: &str) -> Option<&str> {
    let inside = |quote| scalar.strip_prefix(quote)?.strip_suffix(quote).filter(|text| !text.contains([quote, '\\']));
    inside('"').or_else(|| inside('\''))
}

fn is_bare(scalar: &str) -> bool {
    scalar.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !scalar.ends_with(':')
        && !scalar.as_bytes().windows(2).any(|pair| pair == b": " || pair == b" #")
}
