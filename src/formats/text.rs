//! Text from the cluster stays text: in logs, in terminals and in the commands that we print.

use std::borrow::Cow;
use std::fmt::{Display, Write};

/// How many items a sentence names before it counts the rest.
pub const NAMED: usize = 5;
/// An annotation can be 256 KiB, and tools copy our messages into statuses and Events.
const LONGEST: usize = 512;

/// Characters that move the cursor, end a line or reorder what follows.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// `text` on one line, with anything that a terminal would act on written as an escape.
pub fn plain(text: &str) -> Cow<'_, str> {
    escaped(text, is_unprintable)
}

/// As [`plain`], cut to a readable length, and without backticks, which in our messages mean "run this".
pub fn prose(text: &str) -> Cow<'_, str> {
    if let Some((end, _)) = text.char_indices().nth(LONGEST) {
        return format!("{}...", prose(&text[..end])).into();
    }
    escaped(text, |c| c == '`' || is_unprintable(c))
}

fn escaped(text: &str, needs_escape: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if needs_escape(c) {
            out.extend(c.escape_unicode());
        } else {
            out.push(c);
        }
    }
    out.into()
}

/// The same JSON value, with escapes also for the unprintable characters that JSON allows unescaped.
pub fn json_for_terminals(json: String) -> String {
    let needs_escape = |c: char| c >= '\x7f' && is_unprintable(c);
    if !json.contains(needs_escape) {
        return json;
    }
    json.chars().map(|c| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// `word` as exactly one shell argument, with no backtick or control character in the result.
pub fn quoted(word: &str) -> Cow<'_, str> {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@".contains(c);
    if !word.is_empty() && word.chars().all(is_bare) {
        return word.into();
    }
    if !word.contains(|c| c == '`' || is_unprintable(c)) {
        return format!("'{}'", word.replace('\'', r"'\''")).into();
    }
    let mut out = String::from("$'");
    for byte in word.bytes() {
        if is_bare(byte.into()) {
            out.push(byte.into());
        } else {
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
    out.push('\'');
    out.into()
}

/// "a, b, c, d, e and 7 more", for `total` items of which `items` gives the first.
pub fn first_few<T: Display>(items: impl IntoIterator<Item = T>, total: usize) -> String {
    let mut names: Vec<String> = items.into_iter().take(NAMED).map(|item| item.to_string()).collect();
    if total > names.len() {
        names.push(format!("{} more", total - names.len()));
    }
    match names.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
        None => String::new(),
    }
}

/// The first 20 hex digits of the SHA-256 of the words. Each is preceded by its length, so `ab, c` differs from `a,
/// bc`.
pub fn digest(words: &[&str]) -> String {
    let mut context = ring::digest::Context::new(&ring::digest::SHA256);
    for word in words {
        context.update(&(word.len() as u64).to_be_bytes());
        context.update(word.as_bytes());
    }
    context.finish().as_ref().iter().take(10).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// Whether `text` is `pattern`, which may end in a star.
pub fn fits(pattern: &str, text: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == text, |prefix| text.starts_with(prefix))
}

/// "1 object", "3 objects".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_stay_text() {
        assert_eq!(plain("a\u{1b}[2J\nb\u{202e}"), r"a\u{1b}[2J\u{a}b\u{202e}");
        assert_eq!(prose("`id`"), r"\u{60}id\u{60}");
        assert_eq!(plain("naïve `x`"), "naïve `x`");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(prose(&"é".repeat(512)), "é".repeat(512));
        assert_eq!(prose(&"é".repeat(513)), "é".repeat(512) + "...");
    }

    #[test]
    fn the_shell_reads_a_quoted_word_back_unchanged() {
        for word in ["web", "", "a b", "it's", "$(id)", "`id`", "a\nb", "é\u{1b}[0m", "*", "a;b", "\\", "~", "!x"] {
            let argument = quoted(word);
            assert!(!argument.contains(['`', '\n', '\u{1b}']), "{argument}");
            let output = std::process::Command::new("bash").arg("-c").arg(format!("printf %s {argument}")).output();
            assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), word);
        }
    }

    #[test]
    fn a_list_names_five_and_counts_the_rest() {
        assert_eq!(first_few(1..=1, 1), "1");
        assert_eq!(first_few(1..=5, 5), "1, 2, 3, 4 and 5");
        assert_eq!(first_few(1..=9, 9), "1, 2, 3, 4, 5 and 4 more");
    }
}
