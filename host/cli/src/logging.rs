//! toolkeep's own log lines, on stderr. Libraries' lines are left out, since they can hold a URL with
//! a credential in it.

use std::fmt;

use toolkeep_channels::terminal::tell;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub(crate) fn start(verbose: bool) {
    let own = Targets::new().with_target("toolkeep", if verbose { Level::DEBUG } else { Level::INFO });
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Lines).with(own));
}

struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut Line(match *event.metadata().level() {
            Level::ERROR => "error",
            Level::WARN => "warning",
            _ => "note",
        }));
    }
}

struct Line(&'static str);

impl Visit for Line {
    fn record_debug(&mut self, _: &Field, message: &dyn fmt::Debug) {
        tell(&format!("{}: {message:?}", self.0));
    }
}
