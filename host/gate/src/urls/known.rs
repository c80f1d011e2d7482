//! Where each URL of a conversation came from. One that the model composed can carry what the model knows to whoever
//! steers it, so after untrusted content only those that others wrote run unasked.

use anyhow::Result;
use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use rusqlite::{OptionalExtension, params};

use toolkeep_core::Labels;
use toolkeep_core::time::DAY_MS;
use toolkeep_store::{Store, now_ms};
use url::{Position, Url};

use super::parse::MAX_URL_BYTES;
use crate::principal::Principal;

const MAX_IN_ONE_TEXT: usize = 5000;

const REMEMBERED_MS: i64 = 30 * DAY_MS;

/// Who wrote a URL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    /// The model. It stays so if a page or a result repeats it later.
    Model,
    /// A page, or someone whose words were passed on. They can offer a link for each thing that they want to learn.
    Content,
    /// A search, a task, or a guest user in a chat of their own.
    Given,
    /// The model, but its server has had it already.
    Sent,
    /// An owner.
    Owner,
}

/// A URL that the model did not compose.
#[derive(Clone, Debug)]
pub(crate) struct KnownUrl {
    /// The URL as it was written.
    pub(crate) url: Url,
    pub(crate) author: Author,
}

/// Notes the URLs in a message that begins or joins a turn of `principal`, and that has `labels`.
pub fn note_message(store: &Store, principal: &Principal, labels: &Labels, text: &str) -> Result<()> {
    let author = if principal.sub_agent_depth() > 0 {
        Author::Model
    } else if principal.is_owner() && principal.job().is_none() {
        Author::Owner
    } else if labels.is_marked() {
        Author::Content
    } else {
        Author::Given
    };
    note(store, principal, author, text)
}

/// Notes the URLs in `text` for the conversation of `principal`.
pub fn note(store: &Store, principal: &Principal, author: Author, text: &str) -> Result<()> {
    let links = LinkFinder::new().kinds(&[LinkKind::Url]).links(text).filter_map(|link| link.as_str().parse().ok());
    if !matches!(author, Author::Owner | Author::Given) {
        return note_all(store, principal, author, links);
    }
    note_all(store, principal, author, links.chain(text.split_whitespace().filter_map(bare_address)))
}

/// As [`note`], for URLs that stand by themselves.
pub fn note_all(
    store: &Store,
    principal: &Principal,
    author: Author,
    urls: impl IntoIterator<Item = Url>,
) -> Result<()> {
    let Some(session) = principal.conversation() else { return Ok(()) };
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES;
    let urls: Vec<Url> = urls.into_iter().filter(is_web).take(MAX_IN_ONE_TEXT).collect();
    if urls.is_empty() {
        return Ok(());
    }

    let (source, replaces_earlier_note) = match author {
        Author::Model => ("model", "false"),
        Author::Content => ("content", "false"),
        Author::Given => ("given", "source = 'content'"),
        Author::Sent => ("content", "source = 'model'"),
        Author::Owner => ("owner", "true"),
    };
    let insert = format!(
        "INSERT INTO known_urls VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET url = ?3, source = ?4, seen_at = ?5 WHERE {replaces_earlier_note}"
    );
    store.write(|db| {
        let mut insert = db.prepare_cached(&insert)?;
        for mut url in urls {
            insert.execute(params![session, key(&url), url.as_str(), source, now_ms()])?;
            // A link to a part of a page makes the page known too.
            if url.fragment().is_some() {
                url.set_fragment(None);
                insert.execute(params![session, key(&url), url.as_str(), source, now_ms()])?;
            }
        }
        Ok(())
    })
}

/// What the conversation of `principal` knows of `url`, in any spelling.
pub(super) fn find(store: &Store, principal: &Principal, url: &Url) -> Result<Option<KnownUrl>> {
    let query = "SELECT url, source FROM known_urls WHERE session = ? AND key = ? AND source != 'model'";
    let values = params![principal.conversation(), key(url)];
    let found: Option<(String, String)> =
        store.read(|db| db.prepare_cached(query)?.query_one(values, |row| row.try_into()).optional())?;
    let Some((written, source)) = found else { return Ok(None) };

    let mut written: Url = written.parse()?;
    // People leave the scheme out, which must not turn a request for HTTPS into one for HTTP.
    if url.scheme() == "https" {
        let _ = written.set_scheme("https");
    }
    let author = match source.as_str() {
        "owner" => Author::Owner,
        "given" => Author::Given,
        _ => Author::Content,
    };
    Ok(Some(KnownUrl { url: written, author }))
}

/// Whether an owner wrote any URL with the host and port of `url` in the conversation of `principal`.
pub(super) fn is_server_written_by_owner(store: &Store, principal: &Principal, url: &Url) -> Result<bool> {
    // A key is the server, a space and the rest, and `!` is the character after the space.
    let query =
        "SELECT 1 FROM known_urls WHERE session = ?1 AND key >= ?2 || ' ' AND key < ?2 || '!' AND source = 'owner'";
    store.read(|db| db.prepare_cached(query)?.exists(params![principal.conversation(), server(url)]))
}

/// Drops the URLs that were noted long ago.
pub fn forget_old(store: &Store) -> Result<()> {
    store.write(|db| db.execute("DELETE FROM known_urls WHERE seen_at < ?", [now_ms() - REMEMBERED_MS]).map(drop))
}

/// Reads an address with no scheme, such as `example.com/a`, `nas:5000` or `192.168.1.9`, within a sentence.
fn bare_address(word: &str) -> Option<Url> {
    let word = word.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '[');
    let word = word.trim_end_matches(|c: char| !c.is_alphanumeric() && !"/]=_-".contains(c));
    if word.contains("://") || !(word.contains(['.', ':']) || word == "localhost") {
        return None;
    }
    let url = Url::parse(&format!("http://{word}")).ok()?;
    // The parser takes "3.5" for an address.
    let is_number = matches!(url.host(), Some(url::Host::Ipv4(_))) && !word.starts_with(url.host_str()?);
    if is_number || !url.username().is_empty() { None } else { Some(url) }
}

fn server(url: &Url) -> &str {
    url[Position::BeforeUsername..Position::AfterPort].trim_start_matches("www.")
}

/// The same text for all spellings of a URL.
fn key(url: &Url) -> String {
    let rest = format!("{}{}", url.path().trim_end_matches('/'), &url[Position::AfterPath..]);
    format!("{} {}", server(url), percent_decode_str(&rest).decode_utf8_lossy())
}
