mod anthropic;
mod failures;
mod gemini;
mod local;
mod quirks;
