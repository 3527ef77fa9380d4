//! The line of each part of a policy file, so that a check on the finished policy can name one.
//!
//! serde-saphyr gives the place of a value only to a type that asks for it, and the policy's types stay plain.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{Event, Parser};

#[derive(Default)]
pub struct Node {
    /// For an entry of a map, the line of its key.
    pub line: u64,
    /// The children, by key or by index.
    children: HashMap<String, Node>,
}

impl Node {
    /// Each document, by the line that it starts on. `text` must have been read within a limit on its depth.
    pub fn documents(text: &str) -> HashMap<u64, Self> {
        let events = Parser::new_from_str(text).map_while(Result::ok);
        let mut events = events.map(|(event, span)| (event, span.start.line() as u64));
        std::iter::from_fn(|| Self::next(&mut events)).map(|(_, node)| (node.line, node)).collect()
    }

    /// The next node, with its text if it is a scalar. `None` at the end of a map, a list or the file.
    fn next<'a>(events: &mut impl Iterator<Item = (Event<'a>, u64)>) -> Option<(String, Self)> {
        loop {
            let (event, line) = events.next()?;
            let nodes = std::iter::from_fn(|| Self::next(events));
            let children = match event {
                Event::Scalar(text, ..) => return Some((text.into(), Self { line, ..Self::default() })),
                Event::Alias(_) => HashMap::new(),
                Event::SequenceStart(..) => nodes.enumerate().map(|(n, (_, item))| (n.to_string(), item)).collect(),
                Event::MappingStart(..) => {
                    let mut nodes = nodes;
                    let entries = std::iter::from_fn(|| Some((nodes.next()?, nodes.next()?)));
                    entries.map(|((key, key_node), (_, value))| (key, Self { line: key_node.line, ..value })).collect()
                }
                Event::SequenceEnd | Event::MappingEnd => return None,
                _ => continue,
            };
            return Some((String::new(), Self { line, children }));
        }
    }

    /// The node at `path`, or its nearest ancestor that the file has. A path into a YAML alias ends at the alias.
    pub fn at(&self, path: impl IntoIterator<Item = impl AsRef<str>>) -> &Self {
        let mut node = self;
        for step in path {
            let Some(child) = node.children.get(step.as_ref()) else { break };
            node = child;
        }
        node
    }

    /// The line of a path such as `scopes.0.kinds`.
    pub fn line_of(&self, path: &str) -> u64 {
        self.at(path.split('.')).line
    }
}
