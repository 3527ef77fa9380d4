//! Writing for a person or a pipe: colour only on a terminal, and no panic when the reader has gone.

use std::io::{ErrorKind, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::SignedDuration;
use serde::Serialize;

use crate::formats::text::{json_for_terminals, plain};
use crate::model::{Destroyed, ObjectKey, OwnerId, Verdict};

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

static HAS_COLOUR: LazyLock<bool> =
    LazyLock::new(|| anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never);

/// Writes `text` as it is. A reader that has gone, as `head` does, is no error: the exit code stays the answer's.
pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => IS_CLOSED.store(true, Ordering::Relaxed),
        Err(error) => bail!("cannot write to stdout: {error}"),
        Ok(()) => {}
    }
    Ok(())
}

/// Whether the reader has closed stdout. A command that follows a stream stops then.
pub fn is_closed() -> bool {
    IS_CLOSED.load(Ordering::Relaxed)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(json_for_terminals(serde_json::to_string_pretty(value)?) + "\n"))
}

pub fn destroyed_json(thing: &Destroyed) -> serde_json::Value {
    serde_json::json!({ "object": key_json(&thing.holder), "holds": thing.holds })
}

/// An object's key as the audit line has it.
pub fn key_json(key: &ObjectKey) -> serde_json::Value {
    serde_json::json!({ "group": key.group(), "kind": key.kind(), "namespace": key.namespace(), "name": key.name() })
}

pub fn owner_json(id: &OwnerId) -> serde_json::Value {
    serde_json::json!({ "tool": id.tool, "namespace": id.namespace, "name": id.name })
}

/// A remark on stderr, where it cannot spoil output that is piped on. Each line is made safe for a terminal.
pub fn remark(text: &str) {
    let lines: Vec<_> = text.lines().map(plain).collect();
    let _ = writeln!(std::io::stderr(), "{}", lines.join("\n"));
}

/// A progress bar that draws only on a terminal, and clears itself.
pub fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}")?;
    Ok(ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear))
}

#[derive(Clone, Copy)]
pub enum Style {
    Good,
    Caution,
    Bad,
    Strong,
    Faint,
}

impl Style {
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Deny => Self::Bad,
            Verdict::Warn | Verdict::Override => Self::Caution,
            Verdict::Audit => Self::Strong,
        }
    }

    /// `text` in this style on a terminal, and unchanged anywhere else.
    pub fn paint(self, text: &str) -> String {
        let code = match self {
            Self::Good => "1;32",
            Self::Caution => "1;33",
            Self::Bad => "1;31",
            Self::Strong => "1",
            Self::Faint => "2",
        };
        if *HAS_COLOUR { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    }
}

/// Columns as kubectl prints them. Each cell is made safe for a terminal, so it cannot be painted.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    ragged_table(&header, rows.into_iter().map(Vec::from))
}

/// As [`table`], where a row may end early. Its last cell then widens no column.
pub fn ragged_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows = rows.into_iter().map(|row| row.iter().map(|cell| plain(cell).into_owned()).collect());
    let rows: Vec<Vec<String>> =
        std::iter::once(header.iter().map(ToString::to_string).collect()).chain(rows).collect();
    let width = |column: usize| {
        let cells = rows.iter().filter(|row| column + 1 < row.len()).map(|row| &row[column]);
        cells.map(|cell| cell.chars().count()).max().unwrap_or_default()
    };
    let widths: Vec<usize> = (0..header.len()).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        for (cell, width) in row.iter().zip(&widths) {
            text.push_str(cell);
            text.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.chars().count()) + 3));
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// A length of time in its largest fitting unit, as in kubectl's AGE column: `45s`, `30m`, `5h`, `12d`.
pub fn age(length: SignedDuration) -> String {
    match length.as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_a_cell_cannot_move_the_cursor() {
        let rows = [["café".into(), "a\u{1b}[2J".into()], ["x".into(), String::new()]];
        assert_eq!(table(["N", "REASON"], rows), "N      REASON\ncafé   a\\u{1b}[2J\nx\n");
    }
}
