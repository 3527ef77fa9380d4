//! The manual's pages, and the code blocks in them.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct Page {
    /// From the project's root.
    pub name: String,
    pub text: String,
}

pub struct Block<'a> {
    /// The last line before it.
    pub before: &'a str,
    pub language: &'a str,
    pub text: &'a str,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let within = |folder: &'static str| {
            let names = fs::read_dir(Self::path(folder)).expect("a folder").flatten().map(|entry| entry.file_name());
            names.map(move |name| format!("{folder}/{}", name.display()))
        };
        let names = within("docs").chain(within("docs/tools")).chain(["README.md".into(), "CHANGELOG.md".into()]);
        let pages = names.filter(|name| Path::new(name).extension().is_some_and(|it| it == "md"));
        pages.map(|name| Self { text: fs::read_to_string(Self::path(&name)).expect("a page"), name }).collect()
    }

    pub fn path(name: &str) -> PathBuf {
        Path::new(ROOT).join(name)
    }

    pub fn blocks(&self) -> Vec<Block<'_>> {
        let parts: Vec<&str> = self.text.split("\n```").collect();
        let block = |pair: &[_]| {
            let [prose, block]: [&str; 2] = pair.try_into().ok()?;
            let (language, text) = block.split_once('\n')?;
            Some(Block { before: prose.lines().last().unwrap_or_default(), language, text })
        };
        parts.chunks(2).filter_map(block).collect()
    }
}

/// Whether `actual` is what a page shows. Lines may be wrapped, `...` stands for any text, and an age for any other.
pub fn is_shown_as(actual: &str, shown: &str) -> bool {
    let is_age = |word: &str| word.strip_suffix(['s', 'm', 'h']).is_some_and(|number| number.parse::<u8>().is_ok());
    let plain = |text: &str| {
        text.split_whitespace().map(|it| if is_age(it) { "AGE" } else { it }).collect::<Vec<_>>().join(" ")
    };
    let (actual, shown) = (format!("^{}$", plain(actual)), format!("^{}$", plain(shown)));
    shown.split("...").map(str::trim).try_fold(actual.as_str(), |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

#[test]
fn only_an_ellipsis_stands_for_other_text() {
    let shown = ["a b\n 5m c", "... b ...", "a ... c", "a b", "b 2h c", "a ... d", "... c ... b"];
    assert_eq!(shown.map(|shown| is_shown_as("a b 2s c\n", shown)), [true, true, true, false, false, false, false]);
}
