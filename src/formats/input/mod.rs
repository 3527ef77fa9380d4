//! Reading files as people save them: from bytes to text (`file`), to JSON documents (`documents`, `yaml`), to
//! Kubernetes objects (`objects`).

mod documents;
mod fault;
mod file;
mod objects;
mod yaml;

pub use self::documents::Documents;
pub use self::fault::{Fault, paste_mistake};
#[cfg(any(test, fuzzing))]
pub use self::file::decode;
pub use self::file::{Error, read_text, read_text_within, stream};
pub use self::objects::{Collector, FileError, Written};
pub use self::yaml::Repeats;
