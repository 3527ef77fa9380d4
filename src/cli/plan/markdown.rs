//! A plan as a comment on a pull request. All text from the cluster stands in code, where it cannot link, mention
//! someone or bring markup of its own.

use std::fmt::{self, Write};

use super::report::{Report, rules_of, takes_along, title_of, verdict_of};
use crate::formats::text::{count, plain};

/// GitHub takes a comment of up to 65,536 characters, and the reasons need room after the table.
const MAX_TABLE_BYTES: usize = 30_000;

/// A run of at least `least` backticks that is longer than any in `text`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let text = plain(text);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A bar ends a cell even in code, and renderers disagree on what a backslash before one does.
fn cell(text: &str) -> String {
    code(&text.replace('|', "\\u{7c}"))
}

fn block<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let text = lines.into_iter().map(plain).collect::<Vec<_>>().join("\n");
    let fence = fence(&text, 3);
    format!("\n{fence}text\n{text}\n{fence}\n")
}

pub fn render(report: &Report) -> Result<String, fmt::Error> {
    let mut text = format!("**gcguard: {}:** {}\n", report.outcome(), report.headline(code));
    if !report.deletes.is_empty() {
        writeln!(text, "\n| Verdict | Object | Rules | Takes along |\n|---|---|---|---|")?;
    }
    for (shown, step) in report.deletes.iter().enumerate() {
        if text.len() > MAX_TABLE_BYTES {
            writeln!(
                text,
                "\nThe table leaves out {}, none worse than its last.",
                count(report.deletes.len() - shown, "delete")
            )?;
            break;
        }
        let strong = if step.decision.denial().is_some() { "**" } else { "" };
        let object = cell(&title_of(step));
        let taken = takes_along(step).as_deref().map(cell);
        let verdict = verdict_of(step);
        let rules = rules_of(step).join(", ");
        writeln!(text, "| {strong}{verdict}{strong} | {object} | {rules} | {} |", taken.unwrap_or_default())?;
    }
    for reason in report.reasons() {
        let summary = format!("{} {}", reason.ruling.verdict.as_str(), reason.summary());
        let remedy = report.remedy(&reason).map(ToString::to_string);
        text += &block([&*summary].into_iter().chain(remedy.as_deref()));
    }
    if !report.notes.is_empty() {
        text += &block(report.notes.iter().map(String::as_str));
    }
    writeln!(text, "\nPolicy: {}", code(&report.policy))?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_gets_out_of_its_code() {
        assert_eq!(cell("a|b\n@all <img>"), r"`a\u{7c}b\u{a}@all <img>`");
        assert_eq!(code("`` [x](y)"), "``` `` [x](y) ```");
        assert_eq!(block(["```", "# x"]), "\n````text\n```\n# x\n````\n");
    }
}
