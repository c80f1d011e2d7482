//! Outgoing HTTP.
//!
//! [`Net::trusted`] is for addresses that the owner configured. [`Net::send`] is for addresses that
//! someone else chose: it checks every hop, and connects only to an address that it has checked.

mod address;
mod client;
mod credential;
mod guarded;
mod pattern;
mod resolver;
mod tls;
mod tunnel;

pub use client::{Net, describe, proxy_for, read_capped};
pub use credential::{Credential, Placement};
pub use guarded::{Error, Policy, Reach, Request, Response};
pub use pattern::HostPattern;
pub use resolver::{Addresses, addresses_of};
