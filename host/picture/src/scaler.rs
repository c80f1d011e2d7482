//! The scaler's child process, which measures or scales one picture.

use std::io::{Cursor, Write};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageReader, Limits};
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::MAX_BYTES;

/// Enough for a photo of 60 megapixels.
const MAX_DECODED_BYTES: u64 = 256 << 20;
const MAX_PROCESSOR_SECS: u64 = 60;
const JPEG_QUALITY: u8 = 85;

/// Runs the child, which reads a picture in base64 from stdin. Given a length as its argument, it writes a JPEG in base64
/// that has no longer side. Given none, it writes the length of the picture's longer side.
pub fn run_scaler() -> ! {
    for (resource, most) in [(Resource::Cpu, MAX_PROCESSOR_SECS), (Resource::Core, 0)] {
        // This fails only where the limit is lower already.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    std::process::exit(if answer().is_ok() { 0 } else { 1 })
}

fn answer() -> Result<()> {
    let decoder = decoder(BASE64_STANDARD.decode(std::io::read_to_string(std::io::stdin())?)?)?;
    let (width, height) = decoder.dimensions();
    let longest_edge = width.max(height);
    let answer = match std::env::args().nth(2) {
        Some(max_edge) => BASE64_STANDARD.encode(scaled_jpeg(decoder, longest_edge.min(max_edge.parse()?))?),
        None => longest_edge.to_string(),
    };
    let mut stdout = std::io::stdout();
    stdout.write_all(answer.as_bytes())?;
    Ok(stdout.flush()?)
}

fn decoder(bytes: Vec<u8>) -> Result<impl ImageDecoder> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    reader.limits(limits.clone());
    let decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    Ok(decoder)
}

fn scaled_jpeg(mut decoder: impl ImageDecoder, mut edge: u32) -> Result<Vec<u8>> {
    let orientation = decoder.orientation()?;
    let original = DynamicImage::from_decoder(decoder)?;
    loop {
        let mut scaled = original.thumbnail(edge, edge);
        scaled.apply_orientation(orientation);
        let jpeg = encode(scaled)?;
        if jpeg.len() <= MAX_BYTES {
            return Ok(jpeg);
        }
        // The size grows with the area. Aiming a little low saves another round.
        let share = MAX_BYTES as f64 / jpeg.len() as f64;
        edge = (f64::from(edge) * share.sqrt() * 0.9) as u32;
    }
}

/// JPEG has no transparency, so what is transparent becomes white. Black would hide a chart's text.
fn encode(picture: DynamicImage) -> Result<Vec<u8>> {
    let rgba = picture.into_rgba8();
    let mut rgb = Vec::with_capacity(rgba.len() / 4 * 3);
    for &image::Rgba([red, green, blue, alpha]) in rgba.pixels() {
        let on_white = |value: u8| 255 - (u16::from(255 - value) * u16::from(alpha) / 255) as u8;
        rgb.extend([red, green, blue].map(on_white));
    }
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY);
    encoder.encode(&rgb, rgba.width(), rgba.height(), ExtendedColorType::Rgb8)?;
    Ok(jpeg)
}
