//! Native functions for text, URLs and digests.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::Encoding;
use serde_json::json;
use sha2::Digest;
use toolkeep_sdk::Result;
use url::{Url, form_urlencoded, quirks};

use super::native::{Args, Native, Reply};

/// This decoder is as lenient as `atob` is.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) const ALL: &[(&str, Native)] = &[
    ("encode", |args| Ok(Reply::Bytes(args.text(0)?.into()))),
    ("encoding", |args| Reply::of(Encoding::for_label(args.text(0)?.as_bytes()).map(Encoding::name))),
    ("decode", decode),
    ("toBase64", |args| Reply::of(BASE64.encode(args.bytes(0)?))),
    ("fromBase64", |args| Ok(Reply::Bytes(BASE64.decode(args.text(0)?.split_ascii_whitespace().collect::<String>())?))),
    ("url", url),
    ("parseQuery", |args| Reply::of(json!(form_urlencoded::parse(args.text(0)?.as_bytes()).collect::<Vec<_>>()))),
    ("escapeQuery", |args| Reply::of(form_urlencoded::byte_serialize(args.text(0)?.as_bytes()).collect::<String>())),
    ("digest", digest),
];

/// Returns the text, and whether any of it was malformed.
fn decode(args: &mut Args<'_>) -> Result<Reply> {
    let encoding = Encoding::for_label(args.text(1)?.as_bytes()).ok_or("no such encoding")?;
    let bytes = args.bytes(0)?;
    Reply::of(json!(encoding.decode_with_bom_removal(&bytes)))
}

/// The parts of a URL, after one of them has been set if that is asked for.
fn url(args: &mut Args<'_>) -> Result<Reply> {
    let base = args.optional(1).map(|base| Url::parse(&base)).transpose()?;
    let mut url = Url::options().base_url(base.as_ref()).parse(&args.text(0)?)?;
    let value = args.optional(3).unwrap_or_default();
    // The standard ignores a value that does not fit.
    let _ = match &*args.optional(2).unwrap_or_default() {
        "protocol" => quirks::set_protocol(&mut url, &value),
        "username" => quirks::set_username(&mut url, &value),
        "password" => quirks::set_password(&mut url, &value),
        "host" => quirks::set_host(&mut url, &value),
        "hostname" => quirks::set_hostname(&mut url, &value),
        "port" => quirks::set_port(&mut url, &value),
        part => {
            match part {
                "pathname" => quirks::set_pathname(&mut url, &value),
                "search" => quirks::set_search(&mut url, &value),
                "hash" => quirks::set_hash(&mut url, &value),
                "href" => quirks::set_href(&mut url, &value)?,
                _ => {}
            }
            Ok(())
        }
    };
    Reply::of(json!({
        "href": quirks::href(&url), "origin": quirks::origin(&url), "protocol": quirks::protocol(&url),
        "username": quirks::username(&url), "password": quirks::password(&url), "host": quirks::host(&url),
        "hostname": quirks::hostname(&url), "port": quirks::port(&url), "pathname": quirks::pathname(&url),
        "search": quirks::search(&url), "hash": quirks::hash(&url),
    }))
}

fn digest(args: &mut Args<'_>) -> Result<Reply> {
    let bytes = args.bytes(1)?;
    Ok(Reply::Bytes(match &*args.text(0)?.to_uppercase() {
        "SHA-1" => sha1::Sha1::digest(bytes).to_vec(),
        "SHA-256" => sha2::Sha256::digest(bytes).to_vec(),
        "SHA-384" => sha2::Sha384::digest(bytes).to_vec(),
        "SHA-512" => sha2::Sha512::digest(bytes).to_vec(),
        other => {
            return Err(format!("there is no digest {other}; there are SHA-1, SHA-256, SHA-384 and SHA-512").into());
        }
    }))
}
