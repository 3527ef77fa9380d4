//! Decoding of the compressed lists inside records, within a fixed size.

use std::cell::RefCell;
use std::io::{self, Cursor, Read};

use base64::Engine;
use flate2::bufread::GzDecoder;

/// The most that one record may unpack to.
const MAX_MIB: u64 = 32;
/// Lets zstd use a window of that size, and no larger.
const MAX_WINDOW_LOG: u32 = 25;

/// No variant quotes the data, which may be a Secret's.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its data is not base64")]
    DecodeBase64,
    #[error("its data is not UTF-8")]
    DecodeUtf8,
    #[error("zstd could not start: {0}")]
    StartZstd(io::Error),
    #[error("its {format} data is corrupt ({cause})")]
    Decompress { format: &'static str, cause: io::Error },
    #[error("it unpacks to more than {MAX_MIB} MiB")]
    TooLarge,
}

type Gzip = GzDecoder<Cursor<Vec<u8>>>;

thread_local! {
    /// A decoder's state is an aligned allocation, and glibc does not give its place to the next one. A new decoder for
    /// each release would leave a hole of 47 KB for each.
    static GZIP: RefCell<Gzip> = RefCell::new(GzDecoder::new(Cursor::default()));
}

pub fn base64(text: &[u8]) -> Result<Vec<u8>, Error> {
    base64::engine::general_purpose::STANDARD.decode(text).map_err(|_| Error::DecodeBase64)
}

pub fn gzip(packed: Vec<u8>) -> Result<String, Error> {
    GZIP.with_borrow_mut(|decoder| {
        decoder.reset(Cursor::new(packed));
        let text = bounded(Members(decoder), "gzip");
        *decoder.get_mut() = Cursor::default();
        text
    })
}

/// Every member of a gzip stream, as Go reads it.
struct Members<'a>(&'a mut Gzip);

impl Read for Members<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.0.read(into)?;
            let input = self.0.get_mut();
            if read > 0 || into.is_empty() || input.position() == input.get_ref().len() as u64 {
                return Ok(read);
            }
            let rest = std::mem::take(input);
            self.0.reset(rest);
        }
    }
}

pub fn zstd(packed: &[u8]) -> Result<String, Error> {
    let mut decoder = zstd::Decoder::with_buffer(packed).map_err(Error::StartZstd)?;
    decoder.window_log_max(MAX_WINDOW_LOG).map_err(Error::StartZstd)?;
    bounded(decoder, "zstd")
}

pub fn utf8(bytes: Vec<u8>) -> Result<String, Error> {
    String::from_utf8(bytes).map_err(|_| Error::DecodeUtf8)
}

fn bounded(decoder: impl Read, format: &'static str) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let mut decoder = decoder.take(MAX_MIB << 20);
    let corrupt = |cause| Error::Decompress { format, cause };
    decoder.read_to_end(&mut bytes).map_err(corrupt)?;
    if decoder.into_inner().read(&mut [0]).map_err(corrupt)? > 0 {
        return Err(Error::TooLarge);
    }
    utf8(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gzip_has_any_number_of_members_and_a_corrupt_stream_leaves_nothing_behind() {
        let packed = [&b"one "[..], b"", b"two"].map(testkit::gzip).concat();
        for corrupt in [packed[..packed.len() - 1].to_vec(), [&packed[..], b"more"].concat(), Vec::new()] {
            assert!(gzip(corrupt).unwrap_err().to_string().starts_with("its gzip data is corrupt"));
            assert_eq!(gzip(packed.clone()).unwrap(), "one two");
        }
    }

    #[test]
    fn the_limit_is_exactly_32_mib() {
        let unpacked = |size| zstd(&zstd::encode_all(io::repeat(b' ').take(size), 1).unwrap()).map(|text| text.len());
        assert_eq!(unpacked(32 << 20).unwrap(), 32 << 20);
        assert_eq!(unpacked((32 << 20) + 1).unwrap_err().to_string(), "it unpacks to more than 32 MiB");
    }
}
