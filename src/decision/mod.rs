//! From a request and facts to findings. Nothing here does I/O: a fact that is missing is reported, and the engine fetches it.

pub mod claims;
pub mod impact;
pub mod rehearsal;
pub mod rules;
