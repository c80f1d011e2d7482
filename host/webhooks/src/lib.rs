//! Takes deliveries to webhooks over HTTP. Only one whose token or signature holds reaches the [`Receiver`], and it is
//! acknowledged only once that has stored it.

mod listener;
mod proof;

pub use crate::listener::{Delivery, PATH_PREFIX, Receipt, Receiver, serve};
pub use crate::proof::new_secret;
