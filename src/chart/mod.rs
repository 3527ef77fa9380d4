//! What the chart has to know of the binary, and the files that are written from it. None of this is in the program.
//!
//! To bring those files up to date, run `GCGUARD_GENERATE=1 cargo test --lib generated`.

mod condition;
mod data_kinds;
mod guardrails;
mod overwrites;
mod overwrites_tests;
mod questions;
mod routing;
mod routing_tests;
mod signatures;
mod supervision;
mod templates;
mod values;

use std::path::Path;
use std::{env, fs};

const COMMAND: &str = "GCGUARD_GENERATE=1 cargo test --lib generated";

/// A file, or the part of one that is generated.
struct Generated {
    path: &'static str,
    /// The text just before and just after the part, in a file that is otherwise written by hand.
    between: Option<(&'static str, &'static str)>,
    text: fn() -> String,
}

const GENERATED: &[Generated] = &[
    Generated { path: "docs/policy.schema.json", between: None, text: || format!("{:#}\n", crate::policy::schema()) },
    Generated {
        path: "docs/data-kinds.md",
        between: Some(("<!-- Generated from src/model/kinds/data.yaml -->\n", "\n<!-- End -->")),
        text: data_kinds::list,
    },
    Generated { path: "charts/gcguard/templates/_generated.tpl", between: None, text: templates::all },
    Generated {
        path: "charts/gcguard/values.schema.json",
        between: Some(("and not by hand.\"},\n", "\n  }\n}")),
        text: values::policy_definitions,
    },
    Generated {
        path: "charts/gcguard/values.yaml",
        between: Some(("\n  tools:\n", "  # ")),
        text: values::tool_switches,
    },
];

impl Generated {
    /// What the file should hold, given what it holds now.
    fn update(&self, stored: &str) -> String {
        let Some((start, end)) = self.between else { return (self.text)() };
        let (head, rest) = stored.split_once(start).unwrap_or_else(|| panic!("{} has lost {start:?}", self.path));
        let (_, tail) = rest.split_once(end).unwrap_or_else(|| panic!("{} has lost {end:?}", self.path));
        format!("{head}{start}{}{end}{tail}", (self.text)())
    }
}

#[test]
fn the_generated_files_are_current() {
    let mut stale = Vec::new();
    for file in GENERATED {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file.path);
        // Git may have checked it out with Windows line ends.
        let stored = fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
        let current = file.update(&stored);
        if current == stored {
            continue;
        }
        match env::var_os("GCGUARD_GENERATE") {
            Some(_) => fs::write(path, current).unwrap(),
            None => stale.push(file.path),
        }
    }
    assert!(stale.is_empty(), "out of date: {}. Run: {COMMAND}", stale.join(", "));
}
