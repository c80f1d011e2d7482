mod bundled;
pub mod examples;
mod folders;
mod foreign;
mod host;
mod limits;
mod net;
mod secrets;
