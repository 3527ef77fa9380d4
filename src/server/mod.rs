//! The HTTPS server: its routes, its background tasks and its certificates.

pub mod tls;
pub mod webhook;
