//! Copies what a reader would see of a page into a plain tree, which knows how much text each part holds.

use dom_query::{NodeData, NodeRef};

use super::roles::{Role, is_among};

/// Deeper elements count as their text, which bounds every walk over the tree.
const MAX_DEPTH: usize = 150;
/// A shorter run of text is a label rather than a sentence.
const SHORTEST_PROSE: usize = 50;

const SKIPPED_TAGS: &str = "audio button canvas datalist embed head iframe input map noscript object rp script select \
    style svg template textarea title video annotation annotation-xml";
const BLOCKS: &str = "address article aside blockquote body caption center dd details dialog div dl dt fieldset \
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre section summary table \
    tbody td tfoot th thead tr ul";

pub(super) enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default)]
pub(super) struct Element {
    pub(super) tag: String,
    pub(super) class: String,
    /// A link's target, a picture's description, a list's first number or a cell's width.
    pub(super) detail: Option<String>,
    /// A cell's height.
    pub(super) row_span: usize,
    pub(super) role: Role,
    pub(super) is_block: bool,
    pub(super) children: Vec<Node>,
    pub(super) size: Size,
    /// How much prose stands directly in this element, and not in a block within it.
    pub(super) own_prose: usize,
}

/// Amounts of text, in letters.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub(super) all: usize,
    pub(super) linked: usize,
    pub(super) prose: usize,
}

impl Size {
    pub(super) fn is_linked_beyond(self, percent: usize) -> bool {
        self.linked * 100 > self.all * percent
    }
}

impl Element {
    pub(super) fn of(node: &NodeRef<'_>, depth: usize) -> Option<Self> {
        let source = node.element_ref()?;
        let tag = source.name.local.to_string();
        let attribute =
            |name: &str| source.attrs.iter().find(|attr| &*attr.name.local == name).map(|attr| &*attr.value);
        if is_among(&tag, SKIPPED_TAGS) && !(tag == "button" && opens_a_section(node)) {
            return None;
        }
        let detail = match &*tag {
            "a" => attribute("href"),
            "img" => attribute("alt"),
            "ol" => attribute("start"),
            "td" | "th" => attribute("colspan"),
            _ => None,
        };
        let children: Vec<Node> = if tag == "math"
            && let Some(formula) = formula(node)
        {
            vec![Node::Text(formula)]
        } else if depth >= MAX_DEPTH {
            vec![Node::Text(node.text().into())]
        } else {
            node.children_it(false).filter_map(|child| Node::of(&child, depth + 1)).collect()
        };
        let holds_block = children.iter().any(|child| child.element().is_some_and(|inner| inner.is_block));
        let mut element = Self {
            class: attribute("class").unwrap_or_default().into(),
            detail: detail.map(Into::into),
            role: Role::of(&tag, attribute),
            is_block: holds_block || is_among(&tag, BLOCKS),
            children,
            tag,
            ..Self::default()
        };
        element.measure();
        element.row_span = attribute("rowspan").and_then(|span| span.trim().parse().ok()).unwrap_or(1);
        if element.is_misnamed(node) {
            element.role = Role::Plain;
        }
        if element.own_prose > 0 {
            element.keep_inline_auxiliaries();
        }
        Some(element)
    }

    /// Counts as content the short auxiliary elements that stand inside a sentence, such as a date.
    fn keep_inline_auxiliaries(&mut self) {
        for child in &mut self.children {
            if let Node::Element(inner) = child
                && inner.role == Role::Auxiliary
                && !inner.is_block
                && inner.size.all < SHORTEST_PROSE
            {
                inner.role = Role::Plain;
            }
        }
    }

    /// Whether the element is content in spite of its role. A "menu" with prices and no links is a restaurant's, and a
    /// hidden element may be a collapsed answer, or a formula that a picture stands for.
    fn is_misnamed(&self, node: &NodeRef<'_>) -> bool {
        let is_opener = |before: NodeRef<'_>| {
            before
                .element_children()
                .into_iter()
                .chain([before])
                .any(|part| part.has_name("button") && opens_a_section(&part))
        };
        match self.role {
            Role::Boilerplate => {
                self.class.contains("menu")
                    && self.size.linked == 0
                    && self.text().contains(|c: char| c.is_ascii_digit())
            }
            Role::Hidden => {
                self.elements().any(|inner| inner.tag == "math") || node.prev_element_sibling().is_some_and(is_opener)
            }
            _ => false,
        }
    }

    fn measure(&mut self) {
        let mut size = Size::default();
        // This counts only the text that is in no block within this element.
        let mut own = Size::default();
        for child in &self.children {
            let inner = child.size();
            size.all += inner.all;
            size.linked += inner.linked;
            size.prose += inner.prose;
            if !child.element().is_some_and(|inner| inner.is_block) {
                own.all += inner.all;
                own.linked += inner.linked;
            }
        }
        let is_long = own.all >= SHORTEST_PROSE && !own.is_linked_beyond(60);
        let is_prose = self.is_block && is_long && self.level().is_none() && !self.trails_off();
        self.own_prose = if is_prose { own.all - own.linked } else { 0 };
        self.size = Size { prose: size.prose + self.own_prose, ..size };
        if self.is_link() {
            self.size.linked = size.all;
            self.size.prose = 0;
            self.own_prose = 0;
        }
    }

    /// Whether the text ends in an ellipsis, as the excerpt of another page does.
    fn trails_off(&self) -> bool {
        let last = self.children.iter().rev().find(|child| child.size().all > child.size().linked);
        match last {
            Some(Node::Text(text)) => {
                ["...", "…"].iter().any(|end| text.trim_end().trim_end_matches(']').ends_with(end))
            }
            Some(Node::Element(inner)) => !inner.is_block && inner.trails_off(),
            None => false,
        }
    }

    /// Whether the element has one of `tags`, which are separated by spaces.
    pub(super) fn is(&self, tags: &str) -> bool {
        is_among(&self.tag, tags)
    }

    /// Whether it leads to another page.
    pub(super) fn is_link(&self) -> bool {
        self.tag == "a" && self.detail.as_ref().is_some_and(|target| !target.starts_with('#') || target == "#")
    }

    /// The level of the heading, if the element is one.
    pub(super) fn level(&self) -> Option<usize> {
        self.tag.strip_prefix('h')?.parse().ok().filter(|level| (1..=6).contains(level))
    }

    pub(super) fn elements(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter_map(Node::element)
    }

    /// Visits this element and every element within it, in document order.
    pub(super) fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut ahead = vec![self];
        std::iter::from_fn(move || {
            let next = ahead.pop()?;
            ahead.extend(next.elements().rev());
            Some(next)
        })
    }

    /// The element's text, with its white space unchanged.
    pub(super) fn text(&self) -> String {
        let text = |child: &Node| match child {
            Node::Text(text) => text.clone(),
            Node::Element(inner) if inner.tag == "br" => "\n".into(),
            Node::Element(inner) if inner.is_block => inner.text().trim_end_matches('\n').to_owned() + "\n",
            Node::Element(inner) => inner.text(),
        };
        self.children.iter().map(text).collect()
    }

    /// Drops the elements within it that are `unwanted`, judged outermost first.
    pub(super) fn remove(&mut self, unwanted: &impl Fn(&Self) -> bool) {
        self.children.retain_mut(|child| match child {
            Node::Element(inner) if unwanted(inner) => false,
            // Highlighters name the parts of code as pages name theirs, as in "comment" and "meta".
            Node::Element(inner) if inner.is("pre code") => true,
            Node::Element(inner) => {
                inner.remove(unwanted);
                true
            }
            Node::Text(_) => true,
        });
        self.measure();
    }

    /// The element that `path` leads to, by places among the children.
    pub(super) fn into_part(self, path: &[usize]) -> Self {
        path.iter().fold(self, |mut outer, &place| match outer.children.swap_remove(place) {
            Node::Element(inner) => inner,
            Node::Text(_) => outer,
        })
    }
}

impl Node {
    fn of(node: &NodeRef<'_>, depth: usize) -> Option<Self> {
        let text = node.query(|node| match &node.data {
            NodeData::Text { contents } => Some(contents.to_string()),
            _ => None,
        });
        text.flatten().map(Self::Text).or_else(|| Element::of(node, depth).map(Self::Element))
    }

    pub(super) fn element(&self) -> Option<&Element> {
        match self {
            Self::Element(element) => Some(element),
            Self::Text(_) => None,
        }
    }

    pub(super) fn size(&self) -> Size {
        match self {
            Self::Element(element) => element.size,
            Self::Text(text) => Size { all: letters(text), ..Size::default() },
        }
    }
}

/// Whether `button` opens a collapsed section, as the questions in a list of answers do.
fn opens_a_section(button: &NodeRef<'_>) -> bool {
    let is_question = button.has_attr("aria-expanded") && button.text().trim_end().ends_with(['?', '？']);
    is_question || button.parent().is_some_and(|parent| parent.is("h2, h3, h4, h5, h6, dt"))
}

/// Gives a MathML formula as TeX, since the text of its parts would run together.
fn formula(math: &NodeRef<'_>) -> Option<String> {
    let annotation = || math.descendants_it().find(|part| part.has_name("annotation")).map(|part| part.text());
    math.attr("alttext").or_else(annotation).map(|tex| format!("${}$", tex.trim()))
}

/// A Chinese, Japanese or Korean character says about as much as three letters.
fn letters(text: &str) -> usize {
    text.chars().filter(|c| !c.is_whitespace()).map(|c| if c >= '\u{2e80}' { 3 } else { 1 }).sum()
}
