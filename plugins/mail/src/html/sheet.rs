//! The rules in a page's `<style>` elements, as far as they can hide text.

use std::cell::Cell;
use std::rc::Rc;

use htmd::node::Node;

const MAX_RULES: usize = 500;
/// Rules, elements and their depth multiply, so the work has a limit that grows only with the size of the page. A step
/// is about one name or letter that is compared.
const STEPS_PER_BYTE: usize = 1000;
const MAX_STEPS: usize = 200_000_000;
const STEPS_PER_DECLARED_BYTE: usize = 4;
/// A rule that sets none of the properties which start so has no bearing on what is seen.
const PROPERTIES: &str = "background clip color display font height left margin max- opacity overflow right text-indent top \
    transform visibility width";

/// The rules whose selectors consist of tags, classes and ids, with the one that wins last.
pub(super) struct Sheet {
    rules: Vec<Rule>,
    /// The names of the element that was last asked about, after those of its ancestors.
    open: Vec<Names>,
    steps_left: Cell<usize>,
}

struct Rule {
    /// The parts of the selector, the outermost first.
    path: Vec<String>,
    declarations: Rc<[Declaration]>,
}

/// One `property: value`, in lower case.
#[derive(Clone)]
pub(super) struct Declaration {
    pub(super) property: String,
    pub(super) value: String,
    is_important: bool,
}

impl Sheet {
    pub(super) fn in_page(root: &Node<'_>, max_depth: usize, bytes: usize) -> Self {
        let mut css = String::new();
        collect_css(root, max_depth, &mut css);
        let mut rules = rules_in(&without_comments(&css));
        rules.sort_by_key(|rule| {
            let selector = rule.path.concat();
            (selector.matches('#').count(), selector.matches('.').count())
        });
        Self { rules, open: Vec::new(), steps_left: bytes.saturating_mul(STEPS_PER_BYTE).clamp(1, MAX_STEPS).into() }
    }

    /// What the sheet and its own `style` say of `element`, with the declaration that wins last. Elements are asked about
    /// in the page's order, from a `depth` of 1. Returns `None` once the sheet [is spent](Self::is_spent).
    pub(super) fn declarations_of(&mut self, element: &Node<'_>, depth: usize) -> Option<Vec<Declaration>> {
        self.open.truncate(depth - 1);
        self.open.push(Names::of(element));
        let mut declarations = Vec::new();
        for rule in self.rules.iter().take_while(|_| !self.is_spent()).filter(|rule| self.matches(rule)) {
            let bytes: usize = rule.declarations.iter().map(|own| own.property.len() + own.value.len()).sum();
            self.spend(bytes * STEPS_PER_DECLARED_BYTE);
            declarations.extend_from_slice(&rule.declarations);
        }
        declarations.extend(element.attr("style").iter().flat_map(|style| declarations_in(&without_comments(style))));
        declarations.sort_by_key(|declaration| declaration.is_important);
        (!self.is_spent()).then_some(declarations)
    }

    /// Whether its work has reached the limit, so that nothing more can be told.
    pub(super) fn is_spent(&self) -> bool {
        self.steps_left.get() == 0
    }

    fn spend(&self, steps: usize) {
        self.steps_left.set(self.steps_left.get().saturating_sub(steps));
    }

    fn matches(&self, rule: &Rule) -> bool {
        let Some((last, outer)) = rule.path.split_last() else { return false };
        let mut lineage = self.open.iter().rev();
        lineage.next().is_some_and(|own| self.fits(own, last))
            && outer.iter().rev().all(|part| lineage.any(|ancestor| self.fits(ancestor, part)))
    }

    /// Whether an element has all the `names` in a part of a selector, such as `td.wide#first`.
    fn fits(&self, Names(names): &Names, mut part: &str) -> bool {
        while !part.is_empty() && !self.is_spent() {
            let (rest, name) = part.split_at(part.rfind(['.', '#']).unwrap_or(0));
            self.spend(names.len() + name.len());
            if !names.iter().any(|own| own == name) {
                return false;
            }
            part = rest;
        }
        part.is_empty()
    }
}

/// An element's tag, its classes with their `.`, and its id with its `#`.
struct Names(Vec<String>);

impl Names {
    fn of(element: &Node<'_>) -> Self {
        let mut names = vec!["*".to_owned(), element.tag_name().unwrap_or_default().to_owned()];
        for (attribute, sign) in [("class", '.'), ("id", '#')] {
            let value = element.attr(attribute).map(|value| value.to_lowercase()).unwrap_or_default();
            names.extend(value.split_whitespace().map(|name| format!("{sign}{name}")));
        }
        Self(names)
    }
}

fn collect_css(node: &Node<'_>, depth_left: usize, css: &mut String) {
    for child in node.children().iter() {
        if node.tag_name() == Some("style") {
            *css += &child.text().map(|text| text.to_lowercase()).unwrap_or_default();
        } else if depth_left > 0 {
            collect_css(&child, depth_left - 1, css);
        }
    }
}

fn rules_in(css: &str) -> Vec<Rule> {
    let mut rules = Vec::new();
    // This holds what stands before each brace that is open.
    let mut preludes: Vec<&str> = Vec::new();
    for piece in css.split_inclusive(['{', '}']) {
        if let Some(prelude) = piece.strip_suffix('{') {
            preludes.push(prelude.rsplit(';').next().unwrap_or_default());
            continue;
        }
        let Some(selectors) = preludes.pop() else { continue };
        let declarations: Rc<[Declaration]> = declarations_in(piece.trim_end_matches('}')).into();
        if declarations.is_empty() || preludes.last().is_some_and(|condition| !applies_on_a_desktop(condition)) {
            continue;
        }
        for selector in selectors.split(',').take(MAX_RULES - rules.len()) {
            let path = selector.split(|c: char| c == '>' || c.is_whitespace()).filter(|part| !part.is_empty());
            rules.push(Rule { path: path.map(str::to_owned).collect(), declarations: declarations.clone() });
        }
    }
    rules
}

/// A message often has a second layout for small or dark screens, and hides parts of the first there.
fn applies_on_a_desktop(condition: &str) -> bool {
    !["max-", "print", "dark", "keyframes"].iter().any(|word| condition.contains(word))
}

fn declarations_in(text: &str) -> Vec<Declaration> {
    let declaration = |text: &str| {
        let (property, value) = text.split_once(':')?;
        let property = property.trim().to_owned();
        let (value, mark) = value.split_once('!').unwrap_or((value, ""));
        let matters = PROPERTIES.split_whitespace().any(|start| property.starts_with(start));
        matters.then(|| Declaration { property, value: value.trim().into(), is_important: mark.trim() == "important" })
    };
    text.to_lowercase().split(';').filter_map(declaration).collect()
}

/// Old programs also wrap a whole sheet in the marks of an HTML comment, which CSS skips.
fn without_comments(css: &str) -> String {
    let mut kept = String::new();
    let mut rest = css;
    while let Some((before, comment)) = rest.split_once("/*") {
        kept += before;
        rest = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    (kept + rest).replace("<!--", "").replace("-->", "")
}
