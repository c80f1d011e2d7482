mod bundled;
pub mod examples;
mod files;
mod folders;
mod foreign;
mod host;
mod limits;
mod net;
mod secrets;
