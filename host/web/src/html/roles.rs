//! Guesses an element's role from its tag, and from the classes and the id that its author gave it.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The part that an element plays on its page. Of several roles that fit, the later one in this list wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    #[default]
    Plain,
    /// It accompanies an article, as a byline or a caption does. On other pages it is part of the content.
    Auxiliary,
    /// What readers wrote, which on a forum is the content.
    Comments,
    /// What a site repeats on every page.
    Boilerplate,
    Hidden,
    /// It claims to be the content.
    Main,
}

const AUXILIARY: &str = "attribution author authors bio byline caption carousel contributor copyright credit credits \
    cta date dateline disclaimer disclosure excerpt gallery header kicker like likes meta metadata more next pager \
    pagination paywall player popular posted prev previous print published rating slideshow subscription tag tags \
    teaser timestamp tools topics trending updated widget recommended recommendations related relatedposts \
    readmore pullquote";
const COMMENTS: &str = "comment commentlist comments discussion disqus replies respond";
const BOILERPLATE: &str = "ad addthis ads adsense advert advertisement advertising banner breadcrumb breadcrumbs consent \
    cookie cookies dfp editsection footer gdpr headerlink masthead menu modal nav navbar navbox navigation newsletter \
    nocontent outbrain overlay popover popup promo rail rollover share sharedaddy sharing sidebar signup social sponsor sponsored \
    subscribe taboola toolbar tooltip";
const ADMONITIONS: [&str; 6] = ["admonition", "caution", "danger", "footnote", "important", "warning"];
/// Whole class names, as style sheets commonly define them.
const HIDDEN: &str = "hidden hide sr-only visually-hidden visuallyhidden screen-reader-text skip-link";
/// A class that starts so tells of a state or a topic, as in `has-sidebar` and `category-social`.
const QUALIFIERS: [&str; 8] = ["has-", "no-", "with-", "is-", "category-", "tag-", "format-", "section-"];

static WORDS: LazyLock<HashMap<&str, Role>> = LazyLock::new(|| {
    let lists = [(AUXILIARY, Role::Auxiliary), (COMMENTS, Role::Comments), (BOILERPLATE, Role::Boilerplate)];
    lists.into_iter().flat_map(|(words, role)| words.split(' ').map(move |word| (word, role))).collect()
});

impl Role {
    pub(super) fn of<'a>(tag: &str, attribute: impl Fn(&str) -> Option<&'a str>) -> Self {
        let value = |name| attribute(name).unwrap_or_default();
        let style = value("style").replace(' ', "").to_ascii_lowercase();
        // `hidden md:block` hides it only on a small screen.
        let has_hiding_class =
            !value("class").contains(':') && value("class").split_whitespace().any(|class| is_among(class, HIDDEN));
        let is_hidden = attribute("hidden").is_some_and(|until| until != "until-found")
            || value("aria-hidden") == "true"
            || ["display:none", "visibility:hidden"].iter().any(|rule| style.contains(rule))
            || has_hiding_class;
        match (tag, value("role")) {
            ("html" | "body", _) => Self::Plain,
            _ if is_hidden && value("role") != "tabpanel" => Self::Hidden,
            ("main", _) | (_, "main") => Self::Main,
            _ if value("itemprop").contains("articleBody") => Self::Main,
            ("nav" | "dialog", _) | (_, "navigation" | "banner" | "contentinfo" | "dialog" | "search") => {
                Self::Boilerplate
            }
            ("aside", _) if value("role") == "note" || ADMONITIONS.iter().any(|word| value("class").contains(word)) => {
                Self::Plain
            }
            // With this class, a link or an abbreviation has a tooltip. It is not itself one.
            ("a" | "abbr", _) if value("class").contains("tooltip") => Self::Plain,
            ("aside" | "footer" | "header" | "figcaption", _) | (_, "complementary") => {
                Self::Auxiliary.max(Self::by_names(value("class")))
            }
            // The id of a heading or its section is made from the heading's words, so it says nothing of the role.
            ("section" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "dt", _) if value("id") != "comments" => {
                Self::by_names(value("class"))
            }
            _ => Self::by_names(value("class")).max(Self::by_names(value("id"))),
        }
    }

    fn by_names(names: &str) -> Self {
        let names = names.split_whitespace().filter(|name| !QUALIFIERS.iter().any(|start| name.starts_with(start)));
        let words = names.flat_map(|name| {
            name.as_bytes().chunk_by(|a, b| {
                a.is_ascii_alphabetic() && b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase()
            })
        });
        let roles = words.filter_map(|word| WORDS.get(&*String::from_utf8_lossy(word).to_ascii_lowercase()).copied());
        roles.fold(Self::Plain, Self::max)
    }

    pub(super) fn is_aside(self) -> bool {
        !matches!(self, Self::Plain | Self::Main)
    }
}

/// Whether `word` is in the list `words`, which is separated by spaces.
pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
