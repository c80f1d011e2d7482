//! A real Chrome with a lasting profile. It starts on first use, closes when idle, and starts again after a crash.

mod actions;
mod chrome;
mod devtools;
mod instance;
mod lifecycle;
mod outline;
mod relay;
mod step;
mod tab;

pub use self::chrome::Setup;
pub use self::lifecycle::Browser;
pub use self::step::{Act, Step, StepOutput, Visit};
