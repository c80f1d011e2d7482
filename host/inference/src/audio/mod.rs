//! Decodes a recording into one channel, at the rate that speech models take.

mod opus;

use std::io::{Cursor, ErrorKind};

use anyhow::{Context, Result, ensure};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Async, FixedAsync, Resampler, SincInterpolationParameters};
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;
use symphonia::default::{get_codecs, get_probe};

pub(crate) const SAMPLE_RATE: usize = 16_000;
const MAX_MINUTES: usize = 120;
const RATES: std::ops::RangeInclusive<usize> = 4000..=384_000;
/// Sound is resampled in parts of this length, so that a long recording is never in memory at its own rate.
const PART_SECS: usize = 20;
const UNKNOWN_FORMAT: &str = "it is not a recording in Ogg, M4A, MP3, WAV, FLAC or WebM, or it is damaged";

enum Decoder {
    Opus(opus::Decoder),
    Other(Box<dyn AudioDecoder>),
}

/// The sound so far.
#[derive(Default)]
struct Sound {
    resampled: Vec<f32>,
    /// What has yet to be resampled, and its rate.
    pending: Vec<f32>,
    rate: usize,
}

pub(crate) fn decode(recording: Vec<u8>) -> Result<Vec<f32>> {
    // Symphonia panics on some headers, such as that of a WAV file with 32,769 channels.
    std::panic::catch_unwind(|| decode_packets(recording)).ok().context(UNKNOWN_FORMAT)?
}

fn decode_packets(recording: Vec<u8>) -> Result<Vec<f32>> {
    let stream = MediaSourceStream::new(Box::new(Cursor::new(recording)), Default::default());
    let probed = get_probe().probe(&Default::default(), stream, Default::default(), Default::default());
    let mut container = probed.ok().context(UNKNOWN_FORMAT)?;
    let track = container.default_track(TrackType::Audio).context("it holds no sound")?;
    let track_id = track.id;
    let mut decoder =
        Decoder::new(track.codec_params.as_ref().and_then(|codec| codec.audio()).context(UNKNOWN_FORMAT)?)?;

    let mut sound = Sound::default();
    loop {
        let packet = match container.next_packet() {
            Ok(Some(packet)) => packet,
            Ok(None) => break,
            // A recorder that streams does not know the length when it writes the header.
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error).context("the recording is damaged"),
        };
        if packet.track_id == track_id {
            decoder.decode(&packet, &mut sound)?;
        }
    }
    sound.resample()?;
    ensure!(!sound.resampled.is_empty(), "the recording is empty or damaged");
    Ok(sound.resampled)
}

impl Decoder {
    fn new(codec: &AudioCodecParameters) -> Result<Self> {
        if codec.codec == CODEC_ID_OPUS {
            return opus::Decoder::new().map(Self::Opus);
        }
        let decoder = get_codecs().make_audio_decoder(codec, &Default::default());
        decoder
            .map(Self::Other)
            .context("its sound is not in Opus, AAC, MP3, Vorbis, FLAC or PCM; save it as one of those")
    }

    fn decode(&mut self, packet: &Packet, sound: &mut Sound) -> Result<()> {
        let decoder = match self {
            Self::Opus(decoder) => return sound.add(&decoder.decode(&packet.data)?, SAMPLE_RATE),
            Self::Other(decoder) => decoder,
        };
        let decoded = match decoder.decode(packet) {
            Ok(decoded) => decoded,
            // One bad packet is a few milliseconds.
            Err(Error::DecodeError(_) | Error::IoError(_)) => return Ok(()),
            Err(error) => return Err(error).context("the recording cannot be decoded"),
        };
        let channels = decoded.num_planes().max(1);
        let mut interleaved: Vec<f32> = Vec::new();
        decoded.copy_to_vec_interleaved(&mut interleaved);
        let mixed: Vec<f32> =
            interleaved.chunks(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32).collect();
        sound.add(&mixed, decoded.spec().rate() as usize)
    }
}

impl Sound {
    fn add(&mut self, samples: &[f32], rate: usize) -> Result<()> {
        ensure!(RATES.contains(&rate), "its rate of {rate} samples a second is not one of a recording");
        if rate != self.rate || self.pending.len() > PART_SECS * rate {
            self.resample()?;
        }
        self.rate = rate;
        self.pending.extend(samples);
        Ok(())
    }

    fn resample(&mut self) -> Result<()> {
        let mut part = std::mem::take(&mut self.pending);
        if self.rate != SAMPLE_RATE && !part.is_empty() {
            let ratio = SAMPLE_RATE as f64 / self.rate as f64;
            let mut resampler =
                Async::new_sinc(ratio, 1.0, &SincInterpolationParameters::default(), 1024, 1, FixedAsync::Input)?;
            part = resampler.process_all(&InterleavedSlice::new(&part, 1, part.len())?, part.len(), None)?.take_data();
        }
        self.resampled.extend(part);
        let minutes = self.resampled.len() / SAMPLE_RATE / 60;
        ensure!(minutes <= MAX_MINUTES, "it is longer than {MAX_MINUTES} minutes; cut it into parts");
        Ok(())
    }
}
