//! Where each URL of a conversation came from. One that the model composed can carry what the model knows to whoever
//! steers it, so in a marked turn only those that others wrote run unasked.

use anyhow::Result;
use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use rusqlite::{OptionalExtension, params};
use toolkeep_core::Caller;
use toolkeep_store::{Store, now_ms};
use url::{Position, Url};

const MAX_IN_ONE_TEXT: usize = 5000;
const MAX_URL_BYTES: usize = 8192;
const REMEMBERED_MS: i64 = 30 * 24 * 3_600_000;

/// Who wrote a URL.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The model. It stays so if a page or a result repeats it later.
    Model,
    /// A page, a search hit, or a person who is no owner.
    Content,
    /// The model, but its server has had it already.
    Sent,
    /// An owner.
    Owner,
}

/// A URL that the model did not compose.
pub struct Known {
    /// As it was written. This is what is requested, since the choice among spellings could carry data too.
    pub url: Url,
    /// Whether an owner wrote it.
    pub is_typed: bool,
}

/// Notes the URLs in `text` for the conversation of `caller`.
pub fn note(store: &Store, caller: &Caller, source: Source, text: &str) -> Result<()> {
    let links = LinkFinder::new().kinds(&[LinkKind::Url]).links(text).filter_map(|link| link.as_str().parse().ok());
    let bare = text.split_whitespace().take_while(|_| source == Source::Owner).filter_map(bare_address);
    note_all(store, caller, source, links.chain(bare))
}

/// As [`note`], for URLs that stand by themselves.
pub fn note_all(store: &Store, caller: &Caller, source: Source, urls: impl IntoIterator<Item = Url>) -> Result<()> {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES;
    let urls: Vec<Url> = urls.into_iter().filter(is_web).take(MAX_IN_ONE_TEXT).collect();
    let Some(session) = caller.conversation().filter(|_| !urls.is_empty()) else { return Ok(()) };
    let (stored, replaces) = match source {
        Source::Model => ("model", "0"),
        Source::Content => ("content", "0"),
        Source::Sent => ("content", "source = 'model'"),
        Source::Owner => ("owner", "1"),
    };
    let insert = format!(
        "INSERT INTO known_urls VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET url = ?3, source = ?4, seen_at = ?5 WHERE {replaces}"
    );
    store.write(|db| {
        let mut insert = db.prepare_cached(&insert)?;
        let whole = |url: &Url| url.fragment().and_then(|_| url[..Position::AfterQuery].parse().ok());
        for url in urls.iter().flat_map(|url| whole(url).into_iter().chain([url.clone()])) {
            insert.execute(params![session, key(&url), url.as_str(), stored, now_ms()])?;
        }
        Ok(())
    })
}

/// What the conversation of `caller` knows of `url`, in any spelling.
pub fn find(store: &Store, caller: &Caller, url: &Url) -> Result<Option<Known>> {
    let query = "SELECT url, source = 'owner' FROM known_urls WHERE session = ? AND key = ? AND source != 'model'";
    let row = params![caller.conversation(), key(url)];
    let found: Option<(String, bool)> =
        store.read(|db| db.prepare_cached(query)?.query_one(row, |row| row.try_into()).optional())?;
    let Some((written, is_typed)) = found else { return Ok(None) };
    let mut known: Url = written.parse()?;
    // People leave the scheme out.
    if url.scheme() == "https" {
        let _ = known.set_scheme("https");
    }
    Ok(Some(Known { url: known, is_typed }))
}

/// Whether an owner wrote any URL with the host and port of `url` in the conversation of `caller`.
pub fn is_server_typed(store: &Store, caller: &Caller, url: &Url) -> Result<bool> {
    let query =
        "SELECT 1 FROM known_urls WHERE session = ?1 AND key >= ?2 || ' ' AND key < ?2 || '!' AND source = 'owner'";
    store.read(|db| db.prepare_cached(query)?.exists(params![caller.conversation(), server(url)]))
}

/// Drops those that were noted long ago.
pub fn forget_old(store: &Store) -> Result<()> {
    store.write(|db| db.execute("DELETE FROM known_urls WHERE seen_at < ?", [now_ms() - REMEMBERED_MS]).map(drop))
}

/// Such as `example.com/a`, `nas:5000` or `192.168.1.9`, within a sentence.
fn bare_address(word: &str) -> Option<Url> {
    let word = word.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '[');
    let word = word.trim_end_matches(|c: char| !c.is_alphanumeric() && !"/]=_-".contains(c));
    let url =
        Url::parse(&format!("http://{word}")).ok().filter(|_| word.contains(['.', ':']) || word == "localhost")?;
    // The parser takes "3.5" for an address.
    let is_number = matches!(url.host(), Some(url::Host::Ipv4(_))) && !word.starts_with(url.host_str()?);
    (!is_number && !word.contains("://") && url.username().is_empty()).then_some(url)
}

fn server(url: &Url) -> &str {
    url[Position::BeforeUsername..Position::AfterPort].trim_start_matches("www.")
}

fn key(url: &Url) -> String {
    let rest = format!("{}{}", url.path().trim_end_matches('/'), &url[Position::AfterPath..]);
    format!("{} {}", server(url), percent_decode_str(&rest).decode_utf8_lossy())
}
