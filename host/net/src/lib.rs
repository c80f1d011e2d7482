//! Outgoing HTTP.
//!
//! [`Net::trusted`] is for addresses that the owner configured. [`Net::send`] is for addresses that
//! someone else chose: it checks every hop, and connects only to an address that it has checked. [`Proxy`]
//! holds confined programs to the same rules.

mod address;
mod client;
mod credential;
mod error;
mod guarded;
mod message;
mod own_page;
mod pattern;
mod policy;
mod proxy;
mod resolver;
mod route;
mod secret_address;
mod tls;
mod tunnel;
mod upstream;

pub use client::{Net, read_capped};
pub use credential::{Credential, Placement};
pub use error::{Error, describe};
pub use message::{Request, Response};
pub use own_page::OwnPage;
pub use pattern::HostPattern;
pub use policy::{Policy, Reach};
pub use proxy::{Proxy, ProxyGrants, Traffic};
pub use resolver::{Addresses, addresses_of};
pub use secret_address::SecretAddress;
pub use upstream::proxy_for;
