//! An answer that only the command which asked can read: X25519 between two one-time keys, HKDF-SHA256 and ChaCha20-Poly1305.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::agreement::{EphemeralPrivateKey, UnparsedPublicKey, X25519, agree_ephemeral};
use ring::error::Unspecified;
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::SystemRandom;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const PURPOSE: &[u8] = b"gcguard.dev/request 1";

/// It has no cause, since a parser's could quote the answer.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a key or a sealed answer is damaged, or is of another release of gcguard")]
pub struct Error;

impl From<Unspecified> for Error {
    fn from(_: Unspecified) -> Self {
        Self
    }
}

/// Both in base64.
#[derive(Serialize, Deserialize)]
pub struct Sealed {
    /// The public half of the replica's key.
    key: String,
    data: String,
}

/// It seals or opens one answer, and is then used up.
pub struct Key {
    private: EphemeralPrivateKey,
    /// In base64.
    pub public: String,
}

/// Each cipher key is used once, so the nonce need not vary.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}

impl Key {
    pub fn new() -> Result<Self, Error> {
        let private = EphemeralPrivateKey::generate(&X25519, &SystemRandom::new())?;
        Ok(Self { public: BASE64_STANDARD.encode(private.compute_public_key()?), private })
    }

    fn cipher(self, peer: &str) -> Result<LessSafeKey, Error> {
        let mut context = [PURPOSE, self.public.as_bytes(), peer.as_bytes()];
        // Both sides have to come to the same order.
        context.sort_unstable();
        let peer = UnparsedPublicKey::new(&X25519, BASE64_STANDARD.decode(peer).map_err(|_| Error)?);
        let secret = agree_ephemeral(self.private, &peer, |shared| Salt::new(HKDF_SHA256, &[]).extract(shared))?;
        Ok(LessSafeKey::new(UnboundKey::from(secret.expand(&context, &CHACHA20_POLY1305)?)))
    }

    pub fn seal(self, answer: &Value, recipient: &str) -> Result<Sealed, Error> {
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        let mut data =
            packed.write_all(answer.to_string().as_bytes()).and_then(|()| packed.finish()).map_err(|_| Error)?;
        let key = self.public.clone();
        self.cipher(recipient)?.seal_in_place_append_tag(nonce(), Aad::empty(), &mut data)?;
        Ok(Sealed { key, data: BASE64_STANDARD.encode(data) })
    }

    pub fn open<T: DeserializeOwned>(self, sealed: &Sealed) -> Result<T, Error> {
        let mut data = BASE64_STANDARD.decode(&sealed.data).map_err(|_| Error)?;
        let packed = self.cipher(&sealed.key)?.open_in_place(nonce(), Aad::empty(), &mut data)?;
        serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(&*packed))).map_err(|_| Error)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_key_that_it_was_sealed_to_opens_an_answer() {
        let answer = json!({"password": "hunter2"});
        let asker = Key::new().unwrap();
        let sealed = Key::new().unwrap().seal(&answer, &asker.public).unwrap();
        // Whoever has read the audit log knows the public half.
        let reader = Key { public: asker.public.clone(), ..Key::new().unwrap() };
        assert_eq!(reader.open::<Value>(&sealed), Err(Error));
        assert_eq!(asker.open(&sealed), Ok(answer));
    }

    #[test]
    fn nothing_is_sealed_to_what_is_no_key() {
        for key in ["", "not base64", &BASE64_STANDARD.encode([0; 32])] {
            assert!(Key::new().unwrap().seal(&json!(1), key).is_err(), "{key}");
        }
    }
}
