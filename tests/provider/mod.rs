//! Model providers, against fakes on loopback.

mod anthropic;
mod cut_off;
mod failures;
mod fields;
mod gemini;
mod local;
mod pictures;
mod quirks;
mod recovery;
mod responses;
