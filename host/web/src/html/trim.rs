//! Removes from an article what only accompanies it, such as bylines, comments and promotions.

use super::roles::Role;
use super::tree::{Element, Node};

/// A link with more letters that stands by itself is another article's headline.
const LONGEST_INLINE_LINK: usize = 30;
/// A block with no more letters than this is a label, such as "Advertisement".
const LONGEST_LABEL: usize = 14;

/// What a page's metadata says that it is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PageKind {
    Article,
    /// On such a page, lists of links are likely to be content.
    Other,
}

pub(super) fn trim(article: &mut Element, kind: PageKind) {
    let is_declared = kind == PageKind::Article;
    let half = article.size.prose / 2;
    // Nested articles are teasers for other pages, unless they make up most of this one.
    let articles = article.walk().filter(|part| part.tag == "article").map(|part| part.size.prose);
    let nested: usize = articles.filter(|&prose| prose <= half).sum();
    article.remove(&|part| {
        if part.size.prose > half || part.is("tr td th thead") {
            return false;
        }
        if part.role == Role::Comments {
            return true;
        }
        if holds(part, "pre table blockquote") {
            return false;
        }
        if part.role.is_aside() {
            return part.is_block || part.role == Role::Boilerplate || part.size.all > LONGEST_INLINE_LINK;
        }
        let is_teaser = part.tag == "article" && nested <= half;
        is_teaser || part.is("figure form") || (is_declared && is_promotion(part))
    });
    if is_declared {
        trim_end(article);
    }
}

fn holds(part: &Element, tags: &str) -> bool {
    part.walk().any(|inner| inner.is(tags))
}

fn is_promotion(part: &Element) -> bool {
    let size = part.size;
    match &*part.tag {
        "a" => size.all == 0,
        "div" | "section" => {
            let is_quantity = || {
                part.text().trim_start().starts_with(|c: char| c.is_ascii_digit())
                    && part.text().contains(char::is_alphabetic)
            };
            size.is_linked_beyond(50)
                || size.all <= LONGEST_LABEL && !holds(part, "p li h2 h3 h4 code") && !is_quantity()
        }
        "li" | "tbody" => false,
        _ => part.is_block && size.linked > LONGEST_INLINE_LINK && size.is_linked_beyond(80),
    }
}

/// Removes what follows the last paragraph, which is mostly the headings and buttons of what scripts would add.
fn trim_end(part: &mut Element) {
    while let Some(last) = part.children.last_mut() {
        match last {
            _ if last.size().all == 0 => {}
            Node::Element(inner) if inner.is_block && inner.size.prose == 0 && !holds(inner, "p li pre table dd") => {}
            Node::Element(inner) if inner.is("div section") && inner.own_prose == 0 => return trim_end(inner),
            _ => return,
        }
        part.children.pop();
    }
}
