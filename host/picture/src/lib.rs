//! Scales pictures to what model providers take. A child process decodes them, since they often come from strangers.

mod scaler;

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use toolkeep_config::files::own_program;
use toolkeep_core::Image;

pub use crate::scaler::run_scaler;

/// The longest side, in pixels. Anthropic takes no more in a request with many pictures.
pub const MAX_EDGE: u32 = 2000;
/// Providers also limit a whole request, which may hold many pictures.
const MAX_BYTES: usize = 1 << 20;

/// Scales `picture` to the limits that providers share. An unreadable picture is left for the provider to judge.
pub fn fit(picture: Image) -> Image {
    let is_light = picture.base64.len() / 4 * 3 <= MAX_BYTES;
    if is_light && longest_edge(&picture).is_ok_and(|edge| edge <= MAX_EDGE) {
        return picture;
    }
    to_jpeg(&picture, MAX_EDGE).unwrap_or(picture)
}

/// The length of the picture's longer side, in pixels.
pub fn longest_edge(picture: &Image) -> Result<u32> {
    Ok(ask_scaler(picture, None)?.parse()?)
}

/// Encodes `picture` anew, upright, with no side longer than `max_edge` and in at most 1 MiB.
pub fn to_jpeg(picture: &Image, max_edge: u32) -> Result<Image> {
    Ok(Image { media_type: "image/jpeg".into(), base64: ask_scaler(picture, Some(max_edge))? })
}

fn ask_scaler(picture: &Image, max_edge: Option<u32>) -> Result<String> {
    let mut command = Command::new(own_program()?);
    command.arg("__scale").args(max_edge.map(|edge| edge.to_string())).env_clear();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    // The child reads all its input before it writes. If it dies early, its status says so.
    let _ = child.stdin.take().context("the scaler has no input")?.write_all(picture.base64.as_bytes());
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the picture cannot be read");
    Ok(String::from_utf8(output.stdout)?)
}
