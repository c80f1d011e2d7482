//! Works out whether an element and its text can be seen.

use htmd::node::Node;

use super::colour::Colour;
use super::sheet::Declaration;

const USUAL_FONT_PX: f32 = 16.0;
const MIN_READABLE_PX: f32 = 4.0;
const MIN_OPACITY: f32 = 0.1;
/// What is shifted this far to the left or upwards is off the page.
const OFF_PAGE_PX: f32 = -500.0;
const SHIFTS: [&str; 6] = ["left", "top", "margin-left", "margin-top", "margin", "text-indent"];

/// What an element passes on to its children. A child can undo each, as a cell does in a row whose font has no size.
#[derive(Clone, Copy)]
pub(super) struct Style {
    font_px: f32,
    colour: Colour,
    background: Colour,
    is_visible: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { font_px: USUAL_FONT_PX, colour: Colour::BLACK, background: Colour::WHITE, is_visible: true }
    }
}

impl Style {
    pub(super) fn shows_text(self) -> bool {
        self.is_visible && self.font_px >= MIN_READABLE_PX && self.colour.shows_on(self.background)
    }

    /// The style of `element`, whose parent has this one. It is `None` if nothing inside the element can be seen.
    pub(super) fn of_child(mut self, element: &Node<'_>, declarations: &[Declaration]) -> Option<Self> {
        if element.attr("hidden").is_some() || hide_the_whole(declarations) {
            return None;
        }

        let parent = self;
        if element.tag_name() == Some("a") {
            self.colour = Colour::Unknown;
        }
        for (attribute, property) in
            [("color", "color"), ("text", "color"), ("bgcolor", "background"), ("background", "background-image")]
        {
            if let Some(value) = element.attr(attribute) {
                self.apply(property, value.to_lowercase().trim(), parent);
            }
        }
        for Declaration { property, value, .. } in declarations {
            self.apply(property, value, parent);
        }
        Some(self)
    }

    fn apply(&mut self, property: &str, value: &str, parent: Self) {
        match (property, value) {
            ("color", "inherit") => self.colour = parent.colour,
            (_, "inherit") | ("background" | "background-image", "none" | "") => {}
            ("color", _) => self.colour = Colour::parse(value),
            ("background" | "background-color" | "background-image", _) => {
                let colour = Colour::parse(value);
                self.background = if colour == Colour::Transparent { parent.background } else { colour };
            }
            ("visibility", _) => self.is_visible = value == "visible",
            ("font-size", _) => self.font_px = pixels(value, parent.font_px).unwrap_or(USUAL_FONT_PX),
            ("font", _) => {
                // A number with no unit is the font's weight, unless it is zero.
                let mut words = value.split([' ', '/']).filter(|word| *word == "0" || word.parse::<f32>().is_err());
                self.font_px = words.find_map(|word| pixels(word, parent.font_px)).unwrap_or(USUAL_FONT_PX);
            }
            _ => {}
        }
    }
}

fn hide_the_whole(declarations: &[Declaration]) -> bool {
    let value = |property: &str| declarations.iter().rfind(|own| own.property == property).map_or("", |own| &own.value);
    let is_below = |property: &str, limit: f32| pixels(value(property), USUAL_FONT_PX).is_some_and(|px| px < limit);
    let is_share = |property: &str| value(property).ends_with('%') && value(property) != "0%";
    let has_no_room = ["height", "max-height", "width", "max-width"]
        .iter()
        .any(|size| is_below(size, MIN_READABLE_PX) && !is_share(size));
    let cuts_off =
        ["overflow", "overflow-x", "overflow-y"].iter().any(|overflow| matches!(value(overflow), "hidden" | "clip"));

    value("display") == "none"
        || is_below("opacity", MIN_OPACITY)
        || (has_no_room && cuts_off)
        || SHIFTS.iter().any(|shift| is_below(shift, OFF_PAGE_PX))
        || ["rect(0", "rect(1px"].iter().any(|start| value("clip").starts_with(start))
        || ["inset(50%)", "inset(100%)", "circle(0)"].contains(&value("clip-path"))
        || value("transform").contains("scale(0)")
}

/// A length in pixels. A relative one is taken against `base_px`.
fn pixels(length: &str, base_px: f32) -> Option<f32> {
    let number = length.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '%');
    let unit = match &length[number.len()..] {
        "" | "px" => 1.0,
        "pt" => 4.0 / 3.0,
        "em" => base_px,
        "%" => base_px / 100.0,
        "rem" => USUAL_FONT_PX,
        "mm" => 3.8,
        "vw" | "vh" => 10.0,
        _ => 38.0,
    };
    Some(number.parse::<f32>().ok()? * unit)
}
