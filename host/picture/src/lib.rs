//! Scales pictures to what model providers take.

use std::io::Cursor;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageReader, Limits};
use toolkeep_core::Image;

/// The longest side, in pixels. Anthropic takes no more in a request with many pictures.
pub const MAX_EDGE: u32 = 2000;
/// Providers also limit a whole request, which may hold many pictures.
const MAX_BYTES: usize = 1 << 20;
/// Enough for a photo of 60 megapixels.
const MAX_DECODED_BYTES: u64 = 256 << 20;
const JPEG_QUALITY: u8 = 85;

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
    let (width, height) = decoder(picture)?.dimensions();
    Ok(width.max(height))
}

/// Encodes `picture` anew, upright, with no side longer than `max_edge` and in at most 1 MiB.
pub fn to_jpeg(picture: &Image, max_edge: u32) -> Result<Image> {
    let mut decoder = decoder(picture)?;
    let orientation = decoder.orientation()?;
    let original = DynamicImage::from_decoder(decoder)?;
    let mut edge = max_edge.min(original.width().max(original.height()));
    loop {
        let mut scaled = original.thumbnail(edge, edge);
        scaled.apply_orientation(orientation);
        let jpeg = encode(scaled)?;
        if jpeg.len() <= MAX_BYTES {
            return Ok(Image { media_type: "image/jpeg".into(), base64: BASE64_STANDARD.encode(jpeg) });
        }
        // The size grows with the area. Aiming a little low saves another round.
        let share = MAX_BYTES as f64 / jpeg.len() as f64;
        edge = (f64::from(edge) * share.sqrt() * 0.9) as u32;
    }
}

fn decoder(picture: &Image) -> Result<impl ImageDecoder> {
    let bytes = BASE64_STANDARD.decode(&picture.base64)?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    reader.limits(limits.clone());
    let decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    Ok(decoder)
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
