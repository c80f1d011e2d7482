//! Skills in OCI registries.

mod artifact;
mod client;
mod reference;

pub(crate) use self::reference::Reference;
