//! Text on its way in and out: files as people save them, JSON errors that quote no value, and cluster text made safe
//! to print.

pub mod input;
pub mod json;
pub mod text;
