//! Finds how much of a page can be made into a tree. HTML's rules open each unclosed `<b>` anew in every paragraph, so a
//! few kilobytes can ask for millions of elements. The parser is therefore first run with a sink that only counts.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{Attribute, ExpandedName, ParseOpts, QualName, parse_document};

/// Browsers nest no deeper either.
const MAX_OPEN: usize = 512;
/// A page may make one element or attribute for each of its bytes, and this many more.
const SPARE_PARTS: usize = 10_000;
const STEP_BYTES: usize = 256;

#[derive(Default)]
struct Counter {
    /// The elements and attributes that have been made.
    parts: Cell<usize>,
    /// Each node holds a clone, and the parser keeps only those nodes that are open or may be opened again.
    open: Rc<()>,
}

struct Node {
    name: QualName,
    holds_html: bool,
    _open: Rc<()>,
}

/// The start of `html` whose tree is neither too deep nor too large. That is all of any usual page.
pub fn start_within_limits(html: &str) -> &str {
    let mut parser = parse_document(Counter::default(), ParseOpts::default());
    let mut start = 0;
    while start < html.len() {
        let end = html.ceil_char_boundary(start + STEP_BYTES);
        parser.process(html[start..end].into());
        let Counter { parts, open } = &parser.tokenizer.sink.sink;
        if parts.get() > end + SPARE_PARTS || Rc::strong_count(open) > MAX_OPEN {
            break;
        }
        start = end;
    }
    &html[..start]
}

impl Counter {
    fn unnamed(&self) -> Rc<Node> {
        self.create_element(QualName::new(None, "".into(), "".into()), Vec::new(), ElementFlags::default())
    }
}

impl TreeSink for Counter {
    type Handle = Rc<Node>;
    type Output = ();
    type ElemName<'a> = ExpandedName<'a>;

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> Rc<Node> {
        self.parts.set(self.parts.get() + 1 + attributes.len());
        Rc::new(Node { name, holds_html: flags.mathml_annotation_xml_integration_point, _open: self.open.clone() })
    }

    fn elem_name<'a>(&'a self, node: &'a Rc<Node>) -> ExpandedName<'a> {
        node.name.expanded()
    }

    fn is_mathml_annotation_xml_integration_point(&self, node: &Rc<Node>) -> bool {
        node.holds_html
    }

    fn same_node(&self, a: &Rc<Node>, b: &Rc<Node>) -> bool {
        Rc::ptr_eq(a, b)
    }

    fn get_document(&self) -> Rc<Node> {
        self.unnamed()
    }

    fn get_template_contents(&self, _: &Rc<Node>) -> Rc<Node> {
        self.unnamed()
    }

    fn create_comment(&self, _: StrTendril) -> Rc<Node> {
        self.unnamed()
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Rc<Node> {
        self.unnamed()
    }

    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append(&self, _: &Rc<Node>, _: NodeOrText<Rc<Node>>) {}
    fn append_before_sibling(&self, _: &Rc<Node>, _: NodeOrText<Rc<Node>>) {}
    fn append_based_on_parent_node(&self, _: &Rc<Node>, _: &Rc<Node>, _: NodeOrText<Rc<Node>>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn add_attrs_if_missing(&self, _: &Rc<Node>, _: Vec<Attribute>) {}
    fn remove_from_parent(&self, _: &Rc<Node>) {}
    fn reparent_children(&self, _: &Rc<Node>, _: &Rc<Node>) {}
}
