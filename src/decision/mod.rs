//! From a request and facts to a verdict. Nothing here does I/O: a fact that is missing is reported, and the engine fetches it.

pub mod claims;
pub mod impact;
pub mod judge;
pub mod outside;
pub mod reader;
pub mod rehearsal;
pub mod rules;
pub mod supervision;
pub mod verdict;
