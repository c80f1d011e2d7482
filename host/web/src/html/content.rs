//! Finds a page's main content: its article or, where it has none, all that is not boilerplate.

use toolkeep_core::text::squeeze;

use super::roles::Role;
use super::tree::{Element, Node};
use super::trim::{PageKind, trim};

/// How much of a paragraph counts for the block that it stands in, and for each one around that.
const DECAY: f64 = 0.5;
/// How much text counts that stands in a part with an aside's name. Names mislead, so it is not nothing.
const ASIDE_WEIGHT: f64 = 0.15;
/// Less prose than this is an article only where the page says that it is one.
const SHORTEST_ARTICLE: usize = 500;

/// Finds the main content in `body`.
pub(super) fn find(mut body: Element, title: &str, kind: PageKind) -> Element {
    remove_hidden(&mut body);
    let is_headline = |part: &Element| part.is("h1 h2") && squeeze(&part.text()) == title;
    let mut best =
        BestBlock { headline: path_to(&body, &is_headline).unwrap_or_default(), score: 0.0, path: Vec::new() };
    best.visit(&body, 1.0, &mut Vec::new());
    let ancestors = elements_along(&body, &best.path);
    let top = widen(&ancestors);
    if ancestors[top].size.prose == 0 || !(kind == PageKind::Article || looks_like_article(&ancestors, top)) {
        let is_long = ancestors[top].size.prose >= SHORTEST_ARTICLE;
        return without_boilerplate(body, if is_long { &best.path } else { &[] });
    }
    let mut article = body.into_part(&best.path[..top]);
    trim(&mut article, kind);
    article
}

/// Removes hidden elements, unless they hold most of the prose: some pages hide everything until a script has run.
pub(super) fn remove_hidden(body: &mut Element) {
    let most = body.size.prose * 4 / 5;
    body.remove(&|part| part.role == Role::Hidden && (part.size.prose <= most || part.size.prose < SHORTEST_ARTICLE));
}

/// The search for the block in which the most prose stands close together. A path lists an index for each level.
struct BestBlock {
    /// The path of the page's headline. Text before the headline counts for less.
    headline: Vec<usize>,
    score: f64,
    path: Vec<usize>,
}

impl BestBlock {
    /// Returns what `part` adds to the score of the block around it.
    fn visit(&mut self, part: &Element, mut weight: f64, path: &mut Vec<usize>) -> f64 {
        if part.size.prose == 0 {
            return 0.0;
        }
        if part.role == Role::Main {
            weight = 1.0;
        } else if part.role.is_aside() && !self.headline.starts_with(path) {
            weight *= if part.role == Role::Comments { ASIDE_WEIGHT * ASIDE_WEIGHT } else { ASIDE_WEIGHT };
        }
        let is_early = *path < self.headline && !self.headline.starts_with(path);
        let mut score = part.own_prose as f64 * weight * if is_early { DECAY } else { 1.0 };
        for (place, inner) in part.children.iter().enumerate().filter_map(|(at, child)| Some((at, child.element()?))) {
            path.push(place);
            score += self.visit(inner, weight, path);
            path.pop();
        }
        if part.is("p pre li ul ol blockquote dd") {
            return score;
        }
        let unlinked = 1.0 - part.size.linked as f64 / part.size.all as f64;
        if score * unlinked > self.score {
            self.score = score * unlinked;
            self.path = path.clone();
        }
        // A block that is one paragraph, or only wraps another, passes its score on in full.
        let parts = part.elements().filter(|inner| inner.is_block && inner.size.all > 0).count();
        if parts <= 1 && part.size.prose < SHORTEST_ARTICLE * 2 { score } else { score * DECAY }
    }
}

/// The elements along `path`, from `body` on.
fn elements_along<'a>(body: &'a Element, path: &[usize]) -> Vec<&'a Element> {
    let mut places = path.iter();
    std::iter::successors(Some(body), |outer| outer.children[*places.next()?].element()).collect()
}

/// Returns the index in `ancestors` of the outermost element that is still the article. An article may be split into
/// blocks of one class, or go on beside the best block.
fn widen(ancestors: &[&Element]) -> usize {
    let mut top = ancestors.len() - 1;
    let core = ancestors[top];
    for level in (0..ancestors.len() - 1).rev() {
        let outer = ancestors[level];
        let inner = ancestors[level + 1];
        if inner.tag == "article" && holds_heading(inner) || inner.tag == "main" {
            break;
        }
        let beside = outer.elements().filter(|part| !std::ptr::eq(*part, inner) && !part.role.is_aside());
        let more = |part: &Element| match &*part.tag {
            "p" | "pre" | "blockquote" | "ul" | "ol" | "dl" | "table" => part.size.prose,
            "section" if is_like(part, inner) => part.size.prose,
            _ => part.own_prose.max(prose_in_similar(part, core)),
        };
        if (outer.own_prose + beside.map(more).sum::<usize>()) * 10 > ancestors[top].size.prose {
            top = level;
        }
    }
    top
}

fn holds_heading(part: &Element) -> bool {
    part.walk().any(|inner| inner.tag == "h1")
}

fn is_like(part: &Element, other: &Element) -> bool {
    part.tag == other.tag && part.class.split_whitespace().next() == other.class.split_whitespace().next()
}

/// How much prose `part` holds in elements with the tag and class of `core`.
fn prose_in_similar(part: &Element, core: &Element) -> usize {
    if part.role.is_aside() || core.class.is_empty() {
        return 0;
    }
    if part.tag == core.tag && part.class == core.class {
        return part.size.prose;
    }
    part.elements().map(|inner| prose_in_similar(inner, core)).sum()
}

fn looks_like_article(ancestors: &[&Element], top: usize) -> bool {
    let body = ancestors[0];
    let article = ancestors[top];
    let core = ancestors[ancestors.len() - 1];
    let count = |part: &Element, is_it: &dyn Fn(&Element) -> bool| part.walk().filter(|inner| is_it(inner)).count();
    let is_code = |part: &Element| part.is("pre code dt");
    let is_reference = count(body, &is_code) > count(article, &is_code) + 1;
    // A forum's posts and an index's cards each have twins on the page.
    let is_one_of_many = |block: &&Element| {
        let is_twin = |part: &Element| part.size.prose > 0 && part.tag == block.tag && part.class == block.class;
        let may_repeat = block.is("article li") || (std::ptr::eq(*block, core) && !block.class.is_empty());
        may_repeat && count(body, &is_twin) > 1
    };
    let is_named = ancestors.iter().skip(1).rev().take(3).any(|part| {
        let class = part.class.to_ascii_lowercase();
        part.tag == "article" || ["article", "entry"].iter().any(|name| class.contains(name))
    });
    let is_most = content_size(article, Role::Auxiliary) * 2 >= content_size(body, Role::Boilerplate);
    // A product's page has its price and its data beside the description, and those must not be cut off.
    let is_datum = |part: &Element| part.is("th") || part.class.contains("price");
    let has_data = !is_named
        && ancestors.iter().any(|main| main.tag == "main" && count(main, &is_datum) > count(article, &is_datum));
    let is_long = article.size.prose >= if is_named { SHORTEST_ARTICLE / 2 } else { SHORTEST_ARTICLE };
    is_long && (is_named || is_most) && !is_reference && !has_data && !ancestors.iter().any(is_one_of_many)
}

/// How much text `part` holds outside the parts whose role is `least` or further from the content.
fn content_size(part: &Element, least: Role) -> usize {
    let size = |child: &Node| match child.element() {
        Some(inner) if inner.role >= least && inner.role.is_aside() => 0,
        Some(inner) => content_size(inner, least),
        None => child.size().all,
    };
    part.children.iter().map(size).sum()
}

/// Removes what the site repeats on every page. The elements along the path `spared` stay, whatever their names.
fn without_boilerplate(mut body: Element, spared: &[usize]) -> Element {
    let mut outer = &mut body;
    for &index in spared {
        let Node::Element(inner) = &mut outer.children[index] else { break };
        if inner.role == Role::Boilerplate {
            inner.role = Role::Plain;
        }
        outer = inner;
    }
    let is_main =
        |part: &Element| part.role == Role::Main && part.size.all * 3 >= content_size(&body, Role::Boilerplate);
    let path = path_to(&body, &is_main).unwrap_or_default();
    let mut main = body.into_part(&path);
    let half = main.size.all / 2;
    main.remove(&|part| part.role == Role::Boilerplate && part.size.all <= half && !part.class.contains("pagina"));
    main
}

fn path_to(part: &Element, is_wanted: &impl Fn(&Element) -> bool) -> Option<Vec<usize>> {
    if is_wanted(part) {
        return Some(Vec::new());
    }
    let within = |(place, child): (usize, &Node)| Some([vec![place], path_to(child.element()?, is_wanted)?].concat());
    part.children.iter().enumerate().find_map(within)
}
