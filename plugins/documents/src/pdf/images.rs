//! Takes the pictures out of a scanned page. Nothing is drawn: a scan is one picture, or a few layers or strips.

use std::collections::HashSet;

use hayro_ccitt::{DecodeSettings, EncodingMode};
use lopdf::content::Content;
use lopdf::{Dictionary, Document, Object, ObjectId, Stream};
use png::{BitDepth, ColorType};

use crate::picture::{Picture, Pixels};

const MAX_PICTURES: usize = 4;
/// An A4 page at 600 dots an inch has 35 million.
const MAX_PIXELS: i64 = 40_000_000;
const MAX_STREAM_BYTES: usize = 128 << 20;
/// How deep forms within forms are searched.
const MAX_DEPTH: usize = 3;

struct Image<'a> {
    document: &'a Document,
    stream: &'a Stream,
}

/// The images that a page draws, in order.
pub(super) fn on_page(document: &Document, page: ObjectId) -> Vec<&Stream> {
    let (own, inherited) = document.get_page_resources(page).unwrap_or_default();
    let inherited = inherited.iter().filter_map(|id| document.get_dictionary(*id).ok());
    let resources: Vec<&Dictionary> = own.into_iter().chain(inherited).collect();
    let content = document.get_page_content_with_limit(page, MAX_STREAM_BYTES).unwrap_or_default();
    drawn_by(document, &content, &resources, 0, &mut HashSet::new())
}

/// Pages often share one list of resources, so only the content says which are on this page. What has been
/// `seen` is passed over, since forms that draw each other many times would multiply.
fn drawn_by<'a>(
    document: &'a Document,
    content: &[u8],
    resources: &[&'a Dictionary],
    depth: usize,
    seen: &mut HashSet<*const Stream>,
) -> Vec<&'a Stream> {
    let named = |name: &[u8]| {
        let mut lists = resources.iter().filter_map(|list| document.get_dict_in_dict(list, b"XObject").ok());
        lists.find_map(|list| list.get_deref(name, document).ok()?.as_stream().ok())
    };
    let operations = Content::decode(content).map(|content| content.operations).unwrap_or_default();
    let names = operations.iter().filter(|operation| operation.operator == "Do");
    let mut images = Vec::new();
    for stream in names.filter_map(|operation| named(operation.operands.first()?.as_name().ok()?)) {
        if !seen.insert(stream) {
            continue;
        }
        if stream.dict.has(b"Width") {
            images.push(stream);
        } else if depth < MAX_DEPTH {
            let own = document.get_dict_in_dict(&stream.dict, b"Resources").ok();
            let resources: Vec<&Dictionary> = own.into_iter().chain(resources.iter().copied()).collect();
            let content = stream.get_plain_content_with_limit(MAX_STREAM_BYTES).unwrap_or_default();
            images.extend(drawn_by(document, &content, &resources, depth + 1, seen));
        }
    }
    images
}

/// The page's large images. A scanner that compresses in layers keeps the letters in a mask, so those count too.
pub(super) fn pictures(document: &Document, page: ObjectId) -> Vec<Picture> {
    let mut images = Vec::new();
    for stream in on_page(document, page) {
        let image = Image { document, stream };
        let mask = image.get(b"Mask").and_then(|mask| mask.as_stream().ok());
        images.push(mask.map_or(image, |stream| Image { document, stream }));
    }
    let largest = images.iter().map(Image::pixels).max().unwrap_or(0);
    let large = images.iter().filter(|image| image.pixels() >= largest / 16 && image.pixels() <= MAX_PIXELS);
    large.filter_map(Image::picture).take(MAX_PICTURES).collect()
}

impl<'a> Image<'a> {
    fn get(&self, key: &[u8]) -> Option<&'a Object> {
        self.stream.dict.get_deref(key, self.document).ok()
    }

    fn number(&self, key: &[u8]) -> Option<u32> {
        self.get(key)?.as_i64().ok()?.try_into().ok()
    }

    fn pixels(&self) -> i64 {
        i64::from(self.number(b"Width").unwrap_or(0)).saturating_mul(self.number(b"Height").unwrap_or(0).into())
    }

    /// A parameter of the last filter.
    fn parameter(&self, key: &[u8]) -> Option<&'a Object> {
        let parameters = self.get(b"DecodeParms")?;
        let last = parameters.as_array().ok().and_then(|list| list.last()).unwrap_or(parameters);
        self.document.dereference(last).ok()?.1.as_dict().ok()?.get_deref(key, self.document).ok()
    }

    fn picture(&self) -> Option<Picture> {
        let filters = self.stream.filters().unwrap_or_default();
        let mut pixels = match filters.split_last() {
            Some((&b"DCTDecode", outer)) => {
                return Some(Picture { media_type: "image/jpeg", bytes: self.unpacked(outer)? });
            }
            Some((&b"JPXDecode", outer)) => jpeg_2000(&self.unpacked(outer)?)?,
            Some((&b"JBIG2Decode", outer)) => self.jbig2(&self.unpacked(outer)?)?,
            Some((&b"CCITTFaxDecode", outer)) => self.fax(&self.unpacked(outer)?)?,
            _ => self.plain(self.stream.get_plain_content_with_limit(MAX_STREAM_BYTES).ok()?)?,
        };
        let lowest = self.get(b"Decode").and_then(|range| range.as_array().ok()?.first()?.as_float().ok());
        if lowest == Some(1.0) && pixels.color == ColorType::Grayscale {
            pixels.samples.iter_mut().for_each(|sample| *sample = !*sample);
        }
        pixels.to_png()
    }

    /// The content with only the `outer` filters undone.
    fn unpacked(&self, outer: &[&[u8]]) -> Option<Vec<u8>> {
        let mut dictionary = Dictionary::new();
        dictionary.set("Filter", outer.iter().map(|name| Object::Name(name.to_vec())).collect::<Vec<_>>());
        Stream::new(dictionary, self.stream.content.clone()).get_plain_content_with_limit(MAX_STREAM_BYTES).ok()
    }

    fn plain(&self, samples: Vec<u8>) -> Option<Pixels> {
        let mut pixels = Pixels::new(self.number(b"Width")?, self.number(b"Height")?, ColorType::Grayscale, samples);
        pixels.depth = BitDepth::from_u8(self.number(b"BitsPerComponent").unwrap_or(1).try_into().ok()?)?;
        // A mask has no color space.
        let Some(space) = self.get(b"ColorSpace") else { return Some(pixels) };
        if let Ok([Object::Name(family), base, _, table]) = space.as_array().map(Vec::as_slice)
            && family == b"Indexed"
        {
            let table = match self.document.dereference(table).ok()?.1 {
                Object::Stream(stream) => stream.get_plain_content_with_limit(MAX_STREAM_BYTES).ok()?,
                other => other.as_str().ok()?.to_vec(),
            };
            pixels.color = ColorType::Indexed;
            pixels.palette = to_rgb(&table, self.components(base)?);
            pixels.palette.resize(3 << (pixels.depth as usize).min(8), 0);
        } else if let components @ 3.. = self.components(space)? {
            pixels.color = ColorType::Rgb;
            pixels.samples = to_rgb(&pixels.samples, components);
        }
        Some(pixels)
    }

    fn components(&self, space: &Object) -> Option<usize> {
        let space = self.document.dereference(space).ok()?.1;
        let parts = space.as_array().map_or(std::slice::from_ref(space), Vec::as_slice);
        match parts.first()?.as_name().ok()? {
            b"DeviceRGB" | b"CalRGB" | b"Lab" => Some(3),
            b"DeviceCMYK" => Some(4),
            b"ICCBased" => {
                let profile = self.document.dereference(parts.get(1)?).ok()?.1.as_stream().ok()?;
                Some(profile.dict.get(b"N").ok()?.as_i64().ok()?.clamp(1, 4) as usize)
            }
            _ => Some(1),
        }
    }

    fn fax(&self, data: &[u8]) -> Option<Pixels> {
        let number = |key: &[u8]| self.parameter(key).and_then(|value| value.as_i64().ok());
        let flag = |key: &[u8]| self.parameter(key).and_then(|value| value.as_bool().ok());
        let settings = DecodeSettings {
            columns: number(b"Columns").unwrap_or(1728).try_into().ok()?,
            rows: self.number(b"Height")?,
            end_of_block: flag(b"EndOfBlock").unwrap_or(true),
            end_of_line: flag(b"EndOfLine").unwrap_or(false),
            rows_are_byte_aligned: flag(b"EncodedByteAlign").unwrap_or(false),
            encoding: match number(b"K").unwrap_or(0) {
                ..0 => EncodingMode::Group4,
                0 => EncodingMode::Group3_1D,
                1.. => EncodingMode::Group3_2D,
            },
            strict: false,
            cancel: None,
        };
        if i64::from(settings.columns).saturating_mul(settings.rows.max(1).into()) > MAX_PIXELS {
            return None;
        }
        let white = if flag(b"BlackIs1") == Some(true) { 0 } else { 255 };
        let mut rows = FaxRows { width: settings.columns, white, samples: Vec::new() };
        // The rows before a fault are still worth showing.
        let _ = hayro_ccitt::decode(data, &mut rows, &settings);
        let height = rows.samples.len().checked_div(rows.width as usize)?;
        Some(Pixels::new(rows.width, height as u32, ColorType::Grayscale, rows.samples))
    }

    fn jbig2(&self, data: &[u8]) -> Option<Pixels> {
        let settings = hayro_jbig2::DecodeSettings::default();
        let shared = self.parameter(b"JBIG2Globals").and_then(|globals| globals.as_stream().ok());
        let shared = shared.and_then(|stream| stream.get_plain_content_with_limit(MAX_STREAM_BYTES).ok());
        let globals = shared.and_then(|bytes| hayro_jbig2::Globals::new(&bytes, &settings).ok());
        let bitmap = hayro_jbig2::Page::new_embedded(data, globals.as_ref(), &settings).ok()?.decode().ok()?;
        Some(Pixels::new(bitmap.width(), bitmap.height(), ColorType::Grayscale, bitmap.data_u8().ok()?))
    }
}

struct FaxRows {
    width: u32,
    /// The sample that stands for the fax's white.
    white: u8,
    samples: Vec<u8>,
}

impl hayro_ccitt::Decoder for FaxRows {
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.samples.len();
        let mut sample = self.white;
        for end in changes.iter().chain([&self.width]) {
            self.samples.resize(start + *end.min(&self.width) as usize, sample);
            sample = !sample;
        }
    }
}

fn jpeg_2000(data: &[u8]) -> Option<Pixels> {
    let settings = hayro_jpeg2000::DecodeSettings { target_resolution: Some((1500, 1500)), ..Default::default() };
    let image = hayro_jpeg2000::Image::new(data, &settings).ok()?;
    let samples = image.decode(&mut Default::default()).ok()?.data_u8().ok()?;
    let (color, samples) = match (image.color_space().num_channels(), image.has_alpha()) {
        (1, false) => (ColorType::Grayscale, samples),
        (1, true) => (ColorType::GrayscaleAlpha, samples),
        (3, true) => (ColorType::Rgba, samples),
        (channels, _) => (ColorType::Rgb, to_rgb(&samples, channels.into())),
    };
    Some(Pixels::new(image.width(), image.height(), color, samples))
}

/// Converts gray or CMYK roughly, which is enough to read by.
fn to_rgb(samples: &[u8], components: usize) -> Vec<u8> {
    let convert = |pixel: &[u8]| match *pixel {
        [red, green, blue] => [red, green, blue],
        [cyan, magenta, yellow, black] => [cyan, magenta, yellow].map(|ink| 255 - ink.saturating_add(black)),
        _ => [pixel[0]; 3],
    };
    samples.chunks_exact(components.max(1)).flat_map(convert).collect()
}
