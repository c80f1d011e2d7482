//! Prints toolkeep's own log lines on stderr. Libraries' lines are left out, since they can hold a URL with a
//! credential in it.

use std::fmt::{self, Write};

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::set_global_default;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::terminal::print_status;

/// The name of each of toolkeep's crates starts with this.
const OWN_TARGETS: &str = "toolkeep";
const STEP_TARGETS: [&str; 2] = ["toolkeep_agent", "toolkeep_gate"];

/// Logs the lines up to `level`, except where `RUST_LOG` says otherwise. Only with `RUST_LOG` are spans shown.
pub(crate) fn start(level: Level) {
    let lines = Registry::default().with(LinePrinter);
    let _ = match targets_from_environment(level) {
        Some(targets) => set_global_default(lines.with(filter_fn(move |metadata| {
            // A span is kept whatever its level, so that every line which is shown says where it belongs.
            is_own(metadata) && (metadata.is_span() || targets.would_enable(metadata.target(), metadata.level()))
        }))),
        None => set_global_default(
            lines.with(
                filter_fn(move |metadata| {
                    is_own(metadata) && metadata.is_event() && *metadata.level() <= level && !is_step(metadata)
                })
                .with_max_level_hint(level),
            ),
        ),
    };
}

fn is_own(metadata: &Metadata<'_>) -> bool {
    metadata.target().starts_with(OWN_TARGETS)
}

/// The debug lines of the agent and the gate tell each step of a turn or a call, and make no sense without its span.
fn is_step(metadata: &Metadata<'_>) -> bool {
    *metadata.level() >= Level::DEBUG && STEP_TARGETS.iter().any(|target| metadata.target().starts_with(target))
}

fn targets_from_environment(default_level: Level) -> Option<Targets> {
    let setting = std::env::var("RUST_LOG").ok().filter(|setting| !setting.is_empty())?;
    match setting.parse::<Targets>() {
        // A setting that is meant for another program must not hide toolkeep's warnings.
        Ok(targets) if targets.default_level().is_none() => Some(targets.with_default(default_level)),
        Ok(targets) => Some(targets),
        Err(error) => {
            print_status(&format!("warning: RUST_LOG is ignored: {error}. Write it as in toolkeep_gate=debug"));
            None
        }
    }
}

/// Prints each event as a line such as `note: turn{session=a}: call{tool=b}: the message`.
struct LinePrinter;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for LinePrinter {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        span.extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if let Some(span) = context.span(id)
            && let Some(fields) = span.extensions_mut().get_mut::<Fields>()
        {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut line = String::from(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "note: ",
        });
        for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            if let Some(Fields(fields)) = span.extensions().get() {
                let _ = write!(line, "{}{{{fields}}}: ", span.name());
            }
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        print_status(&(line + &fields.0));
    }
}

/// The fields of a span or an event, as text.
#[derive(Default)]
struct Fields(String);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if !self.0.is_empty() {
            self.0.push(' ');
        }
        let _ = match field.name() {
            "message" => write!(self.0, "{value:?}"),
            name => write!(self.0, "{name}={value:?}"),
        };
    }
}
