//! Reading a file as text: in UTF-8 or PowerShell's UTF-16, with any line ending.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The most that [`read_text`] reads.
const MAX_BYTES: usize = 64 << 20;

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

/// The path `-` is standard input.
fn open(path: &Path) -> std::io::Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Whether it is a file and no pipe. Standard input is one if it was redirected from a file.
pub fn is_regular(path: &Path) -> bool {
    if path == Path::new("-") { Path::new("/dev/stdin") } else { path }.is_file()
}

/// `encoding_rs` goes by the byte order mark alone. Without one, UTF-16 is recognised as YAML does it: by the zero byte
/// in the first character.
fn encoding_of(start: &[u8]) -> Result<&'static Encoding, Error> {
    match start {
        [0x1f, 0x8b, ..] => Err(Error::Packed("compressed with gzip")),
        [b'P', b'K', 3, 4, ..] => Err(Error::Packed("a zip archive")),
        [1..=0x7f, 0, ..] => Ok(UTF_16LE),
        [0, 1..=0x7f, ..] => Ok(UTF_16BE),
        _ => Ok(Encoding::for_bom(start).map_or(UTF_8, |(encoding, _)| encoding)),
    }
}

/// A reader for a log of any size. UTF-16 comes out as UTF-8, and anything else as it is. The flag says whether the log
/// can be followed: only a plain UTF-8 file gives more after its end, since a decoder stops there for good.
pub fn stream(path: &Path) -> Result<(Box<dyn BufRead>, bool), Error> {
    let mut bytes = BufReader::new(open(path)?);
    let encoding = encoding_of(bytes.fill_buf()?)?;
    if encoding == UTF_8 {
        return Ok((Box::new(bytes), path != Path::new("-") && path.is_file()));
    }
    Ok((Box::new(BufReader::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(bytes))), false))
}

/// The file's text, with no byte order mark and every line ended by `\n`.
pub fn read_text(path: &Path) -> Result<String, Error> {
    read_text_within(path, MAX_BYTES)
}

/// As [`read_text`], for a file of up to `limit` bytes.
pub fn read_text_within(path: &Path, limit: usize) -> Result<String, Error> {
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() > limit as u64) {
        return Err(Error::TooLarge(limit));
    }
    // A pipe has no size to ask for, so one byte past the limit is read.
    let mut bytes = Vec::new();
    if open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(Error::TooLarge(limit));
    }
    decode(bytes)
}

/// As [`read_text`], for bytes that have been read already.
pub fn decode(bytes: Vec<u8>) -> Result<String, Error> {
    let (text, _, is_malformed) = encoding_of(&bytes)?.decode(&bytes);
    let first_malformed = if is_malformed { text.find(char::REPLACEMENT_CHARACTER) } else { None };
    if let Some(offset) = text.find('\0').or(first_malformed) {
        return Err(Error::NotText(text[..offset].split('\n').count()));
    }
    // A dump can be large, so one that needs no change is not copied.
    if text.as_bytes() == bytes && !text.contains('\r') && !text.contains('\u{feff}') {
        return String::from_utf8(bytes).map_err(|_| Error::NotText(1));
    }
    // A file that was converted twice has two carriage returns, and files that were joined each bring a byte order
    // mark.
    let ends = ["\r\r\n", "\r\n", "\r", "\n\u{feff}"];
    let text = text.trim_start_matches('\u{feff}').to_owned();
    drop(bytes);
    Ok(ends.into_iter().fold(text, |text, end| text.replace(end, "\n")))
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
