//! Removes from an article what only goes with it.

use super::roles::Role;
use super::tree::{Element, Node};

/// A link with more letters that stands by itself is another article's headline.
const LONGEST_POINTER: usize = 30;
/// Such as "Advertisement".
const LONGEST_LABEL: usize = 14;

/// `is_declared` if the page calls itself an article. On any other, lists of links are likely to be content.
pub(super) fn trim(article: &mut Element, is_declared: bool) {
    let half = article.size.prose / 2;
    // Articles within an article are others that it points to, unless they are what it consists of.
    let articles = article.walk().filter(|part| part.tag == "article").map(|part| part.size.prose);
    let nested: usize = articles.filter(|&prose| prose <= half).sum();
    article.remove(&|part| match part {
        _ if part.size.prose > half || part.is("tr td th thead") => false,
        _ if part.role == Role::Comments => true,
        _ if holds(part, "pre table blockquote") => false,
        _ if part.role.is_aside() => part.is_block || part.role == Role::Furniture || part.size.all > LONGEST_POINTER,
        _ if part.is("figure form") || part.tag == "article" && nested <= half => true,
        _ => is_declared && is_promotion(part),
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
        _ => part.is_block && size.linked > LONGEST_POINTER && size.is_linked_beyond(80),
    }
}

/// After the last paragraph come the headings of what scripts would add, and their buttons.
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
