//! Reading files as people save them: with or without a byte order mark, in UTF-8 or PowerShell's UTF-16, with any
//! line ending.

mod documents;
mod yaml;

use std::io::Read;
use std::path::Path;

pub use self::documents::{Documents, Fault, paste_mistake};

/// The most that [`read_text`] reads.
pub const MAX_BYTES: usize = 64 << 20;

/// The cause alone: the caller names the file. It never quotes the file, which may hold a Secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no such file")]
    Missing,
    #[error("it is a folder, not a file")]
    Folder,
    #[error("{0}")]
    Io(std::io::Error),
    #[error("it is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("it is {0}: unpack it first")]
    Packed(&'static str),
    #[error("line {0}: a byte that is not text in UTF-8 or UTF-16: save the file as UTF-8")]
    NotText(usize),
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound => Self::Missing,
            std::io::ErrorKind::IsADirectory => Self::Folder,
            _ => Self::Io(error),
        }
    }
}

/// The file's text, with no byte order mark and every line ended by `\n`. The path `-` is standard input.
pub fn read_text(path: &Path) -> Result<String, Error> {
    read_text_within(path, MAX_BYTES)
}

/// As [`read_text`], for a file of up to `limit` bytes.
pub fn read_text_within(path: &Path, limit: usize) -> Result<String, Error> {
    let mut bytes = Vec::new();
    // A pipe has no size to ask for, so one byte past the limit is read.
    let most = limit as u64 + 1;
    if path == Path::new("-") {
        std::io::stdin().take(most).read_to_end(&mut bytes)?;
    } else {
        let file = std::fs::File::open(path)?;
        let size = usize::try_from(file.metadata()?.len()).ok().filter(|size| *size <= limit);
        bytes.reserve_exact(size.ok_or(Error::TooLarge(limit))? + 1);
        file.take(most).read_to_end(&mut bytes)?;
    }
    if bytes.len() > limit {
        return Err(Error::TooLarge(limit));
    }
    decode(bytes)
}

/// As [`read_text`], for bytes that have been read already.
pub fn decode(bytes: Vec<u8>) -> Result<String, Error> {
    // YAML and JSON start with an ASCII character, so its zero bytes tell the encoding where no mark does.
    let text = match *bytes {
        [0x1f, 0x8b, ..] => return Err(Error::Packed("compressed with gzip")),
        [b'P', b'K', 3, 4, ..] => return Err(Error::Packed("a zip archive")),
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => from_utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => from_utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes)
            .map_err(|error| Error::NotText(line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()])))?,
    };
    if let Some(place) = text.find('\0') {
        return Err(Error::NotText(line_after(&text.as_bytes()[..place])));
    }
    Ok(tidy(text))
}

/// The number of the line that goes on after these bytes.
fn line_after(before: &[u8]) -> usize {
    before.split(|byte| *byte == b'\n').count()
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, rest) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| Error::NotText(line_after(text.as_bytes())))?);
    }
    if rest.is_empty() { Ok(text) } else { Err(Error::NotText(line_after(text.as_bytes()))) }
}

/// In place, since a dump can be large. Files that were joined with `cat` have a mark at the start of each.
fn tidy(text: String) -> String {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    if !text.contains('\r') && !text.contains('\u{feff}') {
        return text;
    }
    let (mut bytes, mut read, mut written) = (text.into_bytes(), 0, 0);
    while read < bytes.len() {
        let rest = &bytes[read..];
        let (kept, length) = match rest {
            _ if rest.starts_with(MARK) && (written == 0 || bytes[written - 1] == b'\n') => (None, MARK.len()),
            // A file that was converted twice ends its lines with two carriage returns.
            [b'\r', b'\n', ..] | [b'\r', b'\r', b'\n', ..] => (None, 1),
            [b'\r', ..] => (Some(b'\n'), 1),
            _ => (Some(rest[0]), 1),
        };
        read += length;
        if let Some(byte) = kept {
            bytes[written] = byte;
            written += 1;
        }
    }
    bytes.truncate(written);
    // Only whole characters were taken out.
    String::from_utf8(bytes).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "name: café 🦀\nkind: Policy\n";

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_encoding_and_line_ending_reads_as_the_same_text() {
        for ending in ["\n", "\r\n", "\r", "\r\r\n"] {
            for mark in ["", "\u{feff}", "\u{feff}\u{feff}"] {
                let saved = format!("{mark}{}", TEXT.replace('\n', ending));
                for bytes in [utf16(&saved, u16::to_le_bytes), utf16(&saved, u16::to_be_bytes), saved.into_bytes()] {
                    assert_eq!(decode(bytes).unwrap(), TEXT, "{ending:?} {mark:?}");
                }
            }
        }
    }

    #[test]
    fn files_joined_with_cat_lose_each_mark() {
        assert_eq!(decode("\u{feff}a: 1\n\u{feff}---\n".into()).unwrap(), "a: 1\n---\n");
    }

    #[test]
    fn what_is_not_text_is_refused_with_its_line() {
        assert!(matches!(decode(b"a: 1\nb: caf\xe9\n".into()), Err(Error::NotText(2))));
        assert!(matches!(decode(b"a: 1\n\n\0".into()), Err(Error::NotText(3))));
        assert!(matches!(decode(b"\xff\xfea\0\n\0b".into()), Err(Error::NotText(2))));
        assert!(matches!(decode(b"\x1f\x8b\x08".into()), Err(Error::Packed(_))));
    }

    #[test]
    fn a_file_may_reach_the_limit_but_not_pass_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "12345").unwrap();
        assert_eq!(read_text_within(file.path(), 5).unwrap(), "12345");
        assert!(matches!(read_text_within(file.path(), 4), Err(Error::TooLarge(4))));
    }
}
