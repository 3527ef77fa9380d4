//! YAML as JSON text, with every value on the line that it came from.
//!
//! The parser is serde-saphyr's, but its deserializer cannot do this. It needs a tree to find a line, and a dump is one
//! document of any size, whose tree takes over ten times the room of its text. And where no type guides it, it turns a
//! label's `1.10` into the number 1.1.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde_json::value::RawValue;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::fault::Fault;

/// How much text anchors and aliases may copy in one file.
const MAX_COPIED: usize = 32 << 20;

/// Fields that Kubernetes and the deploy tools only ever give text, so that `name: 007` and `status: True` stay text.
const TEXT_FIELDS: &[&str] = &[
    "apiVersion",
    "appRevision",
    "cluster",
    "group",
    "id",
    "manager",
    "message",
    "name",
    "namespace",
    "reason",
    "resourceVersion",
    "status",
    "uid",
    "username",
    "version",
    "volumeName",
];
/// Maps and lists that only ever hold text.
const TEXT_HOLDERS: &[&str] = &["annotations", "data", "finalizers", "groups", "labels"];

/// What becomes of a key that a map has twice.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Repeats {
    #[default]
    Refused,
    /// Charts do it, and Helm lets the last one count. Two objects that have run together are still refused.
    Kept,
}

/// Valid YAML that cannot, or should not, be turned into JSON.
#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("an alias stands inside its own anchor")]
    RecursiveAlias,
    #[error("anchors and aliases repeat more than the limit of {} MiB", MAX_COPIED >> 20)]
    TooMuchCopied,
    #[error("this is read as YAML, where a comment starts with #")]
    JsonComment,
    #[error("this key repeats the one on line {first_line}")]
    RepeatedKey { first_line: usize },
    #[error("this key repeats the one on line {first_line}: if two files were joined, put a line of --- between them")]
    RepeatedTopKey { first_line: usize },
    #[error("a map or a list stands where a key belongs, as in a template that has not been rendered")]
    CollectionAsKey,
    #[error("<< merges something that is not a map")]
    MergeOfNonMap,
}

/// One JSON value for each document, one after the other.
pub fn to_json(text: &str, repeats: Repeats) -> Result<String, Fault> {
    let mut writer = Writer { json: String::with_capacity(text.len()), line: 1, repeats, ..Writer::default() };
    for event in Parser::new_from_str(text) {
        // The parser's message quotes one character at most, so it cannot leak a Secret.
        let (event, span) = event.map_err(|error| Fault::new(error.marker().line(), error.info()))?;
        writer.write(event, span.start.line()).map_err(|problem| Fault::new(span.start.line(), problem.to_string()))?;
    }
    Ok(writer.json)
}

#[derive(Default)]
struct Writer<'a> {
    json: String,
    /// The line that `json` has reached.
    line: usize,
    open: Vec<Collection<'a>>,
    anchors: HashMap<usize, Anchored<'a>>,
    copied: usize,
    repeats: Repeats,
}

#[derive(Clone)]
enum Anchored<'a> {
    Scalar { value: Cow<'a, str>, is_plain: bool },
    Json(String),
}

#[derive(Default)]
struct Collection<'a> {
    is_map: bool,
    /// Where it starts in the JSON.
    start: usize,
    anchor: usize,
    holds_text: bool,
    has_entries: bool,
    /// A map's keys so far, each with its line.
    keys: HashMap<Cow<'a, str>, usize>,
    /// The key whose value comes next.
    key: Option<Cow<'a, str>>,
    /// Where the value of a merge key starts in the JSON, while it is being written.
    merging: Option<usize>,
    merged: Vec<String>,
}

impl<'a> Writer<'a> {
    fn write(&mut self, event: Event<'a>, line: usize) -> Result<(), Problem> {
        match event {
            Event::Scalar(value, style, anchor_id, tag) => {
                let is_tagged_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let is_plain = style == ScalarStyle::Plain && !is_tagged_text;
                if anchor_id != 0 {
                    self.anchors.insert(anchor_id, Anchored::Scalar { value: value.clone(), is_plain });
                }
                self.scalar(value, is_plain, line)
            }
            Event::Alias(anchor_id) => match self.anchors.get(&anchor_id).cloned().ok_or(Problem::RecursiveAlias)? {
                Anchored::Scalar { value, is_plain } => {
                    self.count_copy(value.len())?;
                    self.scalar(value, is_plain, line)
                }
                Anchored::Json(json) => {
                    self.count_copy(json.len())?;
                    self.begin_value(line)?;
                    self.json.push_str(&json);
                    self.end_value();
                    Ok(())
                }
            },
            Event::MappingStart(_, anchor_id, _) => self.begin_collection(true, anchor_id, line),
            Event::SequenceStart(_, anchor_id, _) => self.begin_collection(false, anchor_id, line),
            Event::MappingEnd | Event::SequenceEnd => self.end_collection(),
            _ => Ok(()),
        }
    }

    fn count_copy(&mut self, bytes: usize) -> Result<(), Problem> {
        self.copied += bytes;
        if self.copied > MAX_COPIED {
            return Err(Problem::TooMuchCopied);
        }
        Ok(())
    }

    fn move_to(&mut self, line: usize) {
        self.json.extend(std::iter::repeat_n('\n', line.saturating_sub(self.line)));
        self.line = self.line.max(line);
    }

    /// Writes a comma before each entry but the first.
    fn separate(&mut self) {
        let Some(parent) = self.open.last_mut() else { return };
        if parent.has_entries {
            self.json.push(',');
        }
        parent.has_entries = true;
    }

    fn quote(&mut self, text: &str) {
        self.json.push_str(&serde_json::to_string(text).unwrap_or_default());
    }

    fn is_under(&self, keys: &[&str]) -> bool {
        self.open.last().and_then(|parent| parent.key.as_deref()).is_some_and(|key| keys.contains(&key))
    }

    fn scalar(&mut self, value: Cow<'a, str>, is_plain: bool, line: usize) -> Result<(), Problem> {
        if self.open.last().is_some_and(|parent| parent.is_map && parent.key.is_none()) {
            return self.key(value, is_plain, line);
        }
        let is_held_text = self.open.last().is_some_and(|parent| parent.holds_text);
        let is_text = !is_plain || is_held_text || self.is_under(TEXT_FIELDS);
        self.begin_value(line)?;
        if is_plain && matches!(&*value, "" | "~" | "null" | "Null" | "NULL") {
            self.json.push_str(if is_held_text { "\"\"" } else { "null" });
        } else if !is_text && let Some(literal) = literal(&value) {
            self.json.push_str(&literal);
        } else {
            self.quote(&value);
        }
        self.end_value();
        Ok(())
    }

    fn key(&mut self, key: Cow<'a, str>, is_plain: bool, line: usize) -> Result<(), Problem> {
        // YAML would take such a comment for a part of the key that follows, and so hide the field.
        if is_plain && (key.starts_with("//") || key.starts_with("/*")) && key.contains(' ') {
            return Err(Problem::JsonComment);
        }
        let is_merge = is_plain && key == "<<";
        if !is_merge {
            self.separate();
            self.move_to(line);
            self.quote(&key);
            self.json.push(':');
        }
        let is_top = self.open.len() == 1;
        let may_repeat = self.repeats == Repeats::Kept && !(is_top && ["apiVersion", "kind"].contains(&&*key));
        let Some(map) = self.open.last_mut() else { return Ok(()) };
        if is_merge {
            map.merging = Some(self.json.len());
        } else if let Some(first_line) = map.keys.insert(key.clone(), line)
            && !may_repeat
        {
            return Err(if is_top {
                Problem::RepeatedTopKey { first_line }
            } else {
                Problem::RepeatedKey { first_line }
            });
        }
        map.key = Some(key);
        Ok(())
    }

    fn begin_value(&mut self, line: usize) -> Result<(), Problem> {
        match self.open.last() {
            Some(parent) if parent.is_map && parent.key.is_none() => return Err(Problem::CollectionAsKey),
            Some(parent) if parent.is_map => {}
            _ => self.separate(),
        }
        self.move_to(line);
        Ok(())
    }

    fn end_value(&mut self) {
        let Some(parent) = self.open.last_mut() else { return self.json.push(' ') };
        parent.key = None;
        if let Some(start) = parent.merging.take() {
            let merged = self.json.split_off(start);
            self.json.extend(merged.matches('\n'));
            parent.merged.push(merged.replace('\n', ""));
        }
    }

    fn begin_collection(&mut self, is_map: bool, anchor: usize, line: usize) -> Result<(), Problem> {
        let holds_text = self.is_under(TEXT_HOLDERS);
        self.begin_value(line)?;
        self.open.push(Collection { is_map, start: self.json.len(), anchor, holds_text, ..Collection::default() });
        self.json.push(if is_map { '{' } else { '[' });
        Ok(())
    }

    fn end_collection(&mut self) -> Result<(), Problem> {
        self.merge()?;
        let Some(done) = self.open.pop() else { return Ok(()) };
        self.json.push(if done.is_map { '}' } else { ']' });
        if done.anchor != 0 {
            self.count_copy(self.json.len() - done.start)?;
            self.anchors.insert(done.anchor, Anchored::Json(self.json[done.start..].replace('\n', "")));
        }
        self.end_value();
        Ok(())
    }

    /// Adds the entries of the maps under `<<`, except for keys that the map already has.
    fn merge(&mut self) -> Result<(), Problem> {
        type Map<'j> = BTreeMap<String, &'j RawValue>;
        for json in self.open.last_mut().map(|map| std::mem::take(&mut map.merged)).unwrap_or_default() {
            let maps =
                serde_json::from_str::<Vec<Map>>(&json).or_else(|_| serde_json::from_str(&json).map(|map| vec![map]));
            for (key, value) in maps.map_err(|_| Problem::MergeOfNonMap)?.into_iter().flatten() {
                if self.open.last_mut().is_some_and(|map| map.keys.insert(key.clone().into(), 0).is_none()) {
                    self.separate();
                    self.quote(&key);
                    self.json.push(':');
                    self.json.push_str(value.get());
                }
            }
        }
        Ok(())
    }
}

/// The JSON for an unquoted boolean or number. Booleans are YAML 1.1's, as kubectl reads them:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/vendor/go.yaml.in/yaml/v2/resolve.go>
fn literal(text: &str) -> Option<Cow<'_, str>> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => Some("true".into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => Some("false".into()),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+') => None,
        _ if serde_json::from_str::<serde_json::Number>(text).is_ok() => Some(text.into()),
        // `from_str_radix` would take a sign after the prefix, as in `0-5`.
        _ if text.rfind(['-', '+']).is_some_and(|at| at > 0) => None,
        _ => {
            let digits = text.replace('_', "");
            let number = if let Some(hex) = digits.strip_prefix("0x") {
                i64::from_str_radix(hex, 16)
            } else if let Some(octal) = digits.strip_prefix("0o").or_else(|| digits.strip_prefix('0')) {
                i64::from_str_radix(octal, 8)
            } else {
                digits.parse()
            };
            Some(number.ok()?.to_string().into())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(yaml: &str) -> Value {
        serde_json::from_str(&to_json(yaml, Repeats::Refused).unwrap()).unwrap()
    }

    #[test]
    fn unquoted_scalars_are_read_as_kubectl_reads_them() {
        let yaml =
            "{a: yes, b: Off, c: 0644, d: 0x1F, e: 1_000, f: 1.5, g: 2026-01-02T03:04:05Z, h: ~, i: .inf, j: 'no'}";
        let expected = json!({
            "a": true, "b": false, "c": 420, "d": 31, "e": 1000, "f": 1.5, "g": "2026-01-02T03:04:05Z", "h": null,
            "i": ".inf", "j": "no",
        });
        assert_eq!(read(yaml), expected);
    }

    #[test]
    fn a_sign_inside_a_scalar_makes_it_text() {
        assert_eq!(read("[0-5, 01-02, 0x-1, -5, +5]"), json!(["0-5", "01-02", "0x-1", -5, 5]));
    }

    #[test]
    fn names_and_labels_keep_their_spelling() {
        let yaml = "name: 007\nstatus: True\nnamespace: no\nlabels:\n  version: 1.10\n  on: true\n  blank:\n";
        let labels = json!({"version": "1.10", "on": "true", "blank": ""});
        assert_eq!(read(yaml), json!({"name": "007", "status": "True", "namespace": "no", "labels": labels}));
    }

    #[test]
    fn aliases_are_expanded_and_a_map_wins_over_what_it_merges() {
        let yaml = "a: &a {x: 1, z: &s two}\nb:\n  <<: [*a, {x: 3, w: 4}]\n  z: 5\nc: {<<: *a}\nd: [*s, *a]\n";
        let a = json!({"x": 1, "z": "two"});
        assert_eq!(read(yaml), json!({"a": a, "b": {"x": 1, "z": 5, "w": 4}, "c": a, "d": ["two", a]}));
    }

    #[test]
    fn each_value_stays_on_its_line() {
        let json =
            to_json("# one\na: &a\n  b: |\n    x\n    y\nc:\n  <<:\n    d: 1\ne: *a\n---\nlast: 1\n", Repeats::Refused)
                .unwrap();
        assert_eq!(json.lines().position(|line| line.contains("last")), Some(10));
    }

    #[test]
    fn an_alias_bomb_meets_the_limit() {
        let levels = (1..12).map(|n| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(",")));
        let fault =
            to_json(&format!("l0: &l0 [x]\n{}", levels.collect::<Vec<_>>().concat()), Repeats::Refused).unwrap_err();
        assert_eq!(fault.to_string(), "line 8: anchors and aliases repeat more than the limit of 32 MiB");
    }

    #[test]
    fn a_repeated_key_is_refused_with_both_lines() {
        let fault = to_json("data:\n  a: hunter2\n  a: hunter3\n", Repeats::Refused).unwrap_err();
        assert_eq!(fault.to_string(), "line 3: this key repeats the one on line 2");
    }
}
