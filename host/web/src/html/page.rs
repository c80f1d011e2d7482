//! Parses a page, and puts together its title, its content and the addresses that it points to instead.

use std::cell::Cell;

use anyhow::{Result, ensure};
use dom_query::{Document, NodeId};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use serde::{Deserialize, Serialize};
use toolkeep_core::text::squeeze;
use url::Url;

use super::content;
use super::markdown::Writer;
use super::tree::Element;
use super::trim::PageKind;
use super::walls::{self, Wall};

/// The parser's work for each tag grows with the number that are open.
const MAX_OPEN_TAGS: usize = 3000;
const MAX_FRAMES: usize = 5;
const CHUNK_BYTES: usize = 8192;

/// The text that was read from a body.
#[derive(Default, Serialize, Deserialize)]
pub struct Reading {
    /// Markdown for a page, and plain text for anything else.
    pub text: String,
    /// What the site showed in place of the page that was asked for, if it did.
    pub wall: Option<Wall>,
}

/// How much of a page is read.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Extent {
    MainContent,
    WholePage,
}

/// Reads the page at `url` as Markdown.
pub(crate) fn read(html: &str, url: Option<&Url>, extent: Extent) -> Result<Reading> {
    let document = parse(html)?;
    let declared_base = document.base_uri().and_then(|base| resolve(&base, url));
    let base = declared_base.as_ref().or(url);
    let mut body = document.body().and_then(|body| Element::of(&body, 0)).unwrap_or_default();
    let title = title(&document, &body);
    let mut wall = walls::find(&document, html, &title, body.size.all);
    let mut content = match extent {
        Extent::MainContent => content::find(body, &title, declared_kind(&document)),
        Extent::WholePage => {
            content::remove_hidden(&mut body);
            body
        }
    };
    content.remove(&|part| part.level().is_some_and(|level| level <= 2) && squeeze(&part.text()) == title);

    let mut blocks = Vec::new();
    if !title.is_empty() {
        blocks.push(format!("# {title}"));
    }
    blocks.extend(Writer { base }.block(&content));
    // A page with no prose may be only a redirect or a set of frames.
    if content.size.prose == 0 {
        if let Some(target) = refresh_target(&document, url) {
            blocks.push(format!("The page sends its reader on to {target}"));
            wall.take_if(|wall| *wall == Wall::Scripts);
        }
        blocks.extend(frame_sources(&document, base).iter().map(|frame| format!("A frame shows {frame}")));
    }
    Ok(Reading { text: blocks.join("\n\n"), wall })
}

/// Parses `html` in chunks, so that tags which are nested too deep are noticed before they take long.
pub(crate) fn parse(html: &str) -> Result<Document> {
    struct Count(Cell<usize>);

    impl Tracer for Count {
        type Handle = NodeId;

        fn trace_handle(&self, _: &NodeId) {
            self.0.update(|count| count + 1);
        }
    }

    let mut parser = html5ever::parse_document(Document::default(), Default::default());
    let mut rest = html;
    while !rest.is_empty() {
        let (chunk, after) = rest.split_at(rest.ceil_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        let open_tags = Count(Cell::new(0));
        parser.tokenizer.sink.trace_handles(&open_tags);
        ensure!(open_tags.0.get() <= MAX_OPEN_TAGS, "its tags are nested more than {MAX_OPEN_TAGS} deep");
        rest = after;
    }
    Ok(parser.finish())
}

fn resolve(link: &str, base: Option<&Url>) -> Option<Url> {
    Url::options().base_url(base).parse(link).ok()
}

fn refresh_target(document: &Document, url: Option<&Url>) -> Option<Url> {
    let content = document.select_single(r#"meta[http-equiv="refresh" i]"#).attr("content")?;
    let (_, target) = content.split_once('=')?;
    resolve(target.trim_matches(['\'', '"', ' ']), url)
}

fn frame_sources(document: &Document, base: Option<&Url>) -> Vec<Url> {
    let frames = document.select("frame, iframe").iter().take(MAX_FRAMES);
    let sources = frames.filter_map(|frame| resolve(&frame.attr("src")?, base));
    sources.filter(|source| source.scheme().starts_with("http")).collect()
}

/// Finds the page's title. A heading that makes up most of the `title` tag is preferred, since it lacks the site's
/// name.
fn title(document: &Document, body: &Element) -> String {
    let open_graph = document.select_single(r#"meta[property="og:title"]"#).attr("content").unwrap_or_default();
    let titles = [squeeze(&open_graph), squeeze(&document.select_single("head title").text())];
    let headings = || body.walk().filter(|part| part.tag == "h1").map(|part| squeeze(&part.text()));
    let is_most_of_a_title = |heading: &String| {
        !heading.is_empty() && titles.iter().any(|title| title.contains(heading) && heading.len() * 2 >= title.len())
    };
    if let Some(headline) = headings().find(is_most_of_a_title) {
        return headline;
    }
    titles.into_iter().find(|title| !title.is_empty()).or_else(|| headings().next()).unwrap_or_default()
}

/// Reads what the page's metadata calls it. Forums and archives also claim to be articles, but make other claims too.
fn declared_kind(document: &Document) -> PageKind {
    const CLAIMS: &str = r#"meta[property="og:type"][content="article" i], [itemprop~="articleBody"]"#;
    let mut data = document.select(r#"script[type="application/ld+json"]"#).text().to_string();
    for item_type in document.select("[itemtype]").iter().filter_map(|part| part.attr("itemtype")) {
        data += &format!("{item_type}\"");
    }
    let has_type = |types: &[&str]| types.iter().any(|name| data.contains(&format!("{name}\"")));
    let claims_article = document.select_single(CLAIMS).exists() || has_type(&["Article", "BlogPosting"]);
    let claims_other = has_type(&["DiscussionForumPosting", "QAPage", "CollectionPage"]);
    if claims_article && !claims_other { PageKind::Article } else { PageKind::Other }
}
