//! The state that replicas share, each part in a ConfigMap.

pub mod holds;
pub mod pause;
