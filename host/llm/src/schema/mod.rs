//! Rewrites a tool's parameters as providers take them. The gate still checks a call against the whole schema.

mod function;
pub(crate) mod subset;

pub(crate) use self::function::Function;
