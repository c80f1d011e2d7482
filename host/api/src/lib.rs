//! The web page, and the JSON API behind it. Both are views of the `app` crate.
//!
//! A request takes this way: the [`listener`] → its [`connection`] → the checks of the [`site`] → the [`router`], which
//! lets it through the [`guard`] → a handler in [`routes`], [`operations`] or [`openai`]. Those handlers are written on
//! the [`frame`], and one table of them gives the router, each route's access and the [`openapi`] document.

mod assets;
mod connection;
mod frame;
mod guard;
mod handover;
mod listener;
mod markdown;
mod openai;
mod openapi;
mod operations;
mod router;
mod routes;
mod site;

pub use crate::handover::Handover;
pub use crate::listener::serve;
