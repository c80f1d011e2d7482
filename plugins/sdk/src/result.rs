//! The result type of a tool.

/// A tool's result. Any error converts with `?`, and a string with `.into()`.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
