use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::text::one_line;
use toolkeep_core::{Builtin, Caller, Context, Effects, Mark};
use toolkeep_gate::urls::{self, Source};
use toolkeep_web::{Download, Reading, Wall, download};
use url::Url;

use super::addresses::{Address, parse};
use super::local::LocalFile;
use super::{REQUEST, Web, around, part};

const DEFAULT_CHARS: usize = 20_000;
const MAX_CHARS: usize = 1_000_000;
/// A long text is kept for its later parts, so that they fit together and it is fetched once.
const KEPT_FOR: Duration = Duration::from_secs(600);
const MAX_KEPT: usize = 4;

pub(crate) struct WebFetch {
    web: Arc<Web>,
    kept: Arc<Mutex<Vec<Kept>>>,
}

/// With who fetched it, and from where.
type Kept = (String, Arc<Document>);

struct Document {
    text: String,
    /// Where redirects led.
    moved_to: Option<Url>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    url: String,
    #[schemars(range(min = 1))]
    max_chars: Option<usize>,
    offset: Option<usize>,
    /// Keep menus and comments too
    #[serde(default)]
    whole_page: bool,
}

enum Target {
    Web(Address),
    File(LocalFile),
}

#[async_trait]
impl Builtin for WebFetch {
    const NAME: &str = "web_fetch";
    const DESCRIPTION: &str =
        "Fetch a URL to read or summarise it: a web page, text, JSON or PDF. Also takes the path of a file.";
    const EXPLAINS_TO_GUESTS: bool = true;
    type Args = Args;

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        Ok(match self.target(&args.url, caller)? {
            Target::Web(address) => address.asking(REQUEST.with_own_deadline().open_to_guests()),
            Target::File(file) => {
                let own = toolkeep_plugins::inbox_of(&self.web.machine.setup, caller);
                Effects { for_guests: own.is_some_and(|folder| file.path.starts_with(folder)), ..Effects::NONE }
            }
        })
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let (caller, offset) = (&context.caller, args.offset.unwrap_or(0));
        let target = self.target(&args.url, caller)?;
        let (name, mark) = match &target {
            Target::Web(Address { url, .. }) => {
                (url.to_string(), Some(Mark::new(format!("a page at {}", url.host_str().unwrap_or_default()))))
            }
            Target::File(file) => {
                (file.path.display().to_string(), file.is_in_inbox.then(|| Mark::new("a file in the inbox")))
            }
        };
        let key = format!("{:?} {name}", (caller.conversation(), &caller.guest, args.whole_page));
        let kept = self.kept.lock().iter().find(|(own, _)| offset > 0 && *own == key).map(|(_, kept)| kept.clone());
        let document = match (kept, &target) {
            (Some(kept), _) => kept,
            (None, Target::Web(address)) => self.fetch(address, args.whole_page, &mark, context).await?.into(),
            (None, Target::File(file)) => self.read(file, args.whole_page, &mark, context).await?.into(),
        };
        // A secret that is cut in two is no longer found.
        let text = self.web.machine.setup.secrets.redactor()?.redact(&document.text);
        let (shown, more) = part(&text, offset, args.max_chars.unwrap_or(DEFAULT_CHARS).min(MAX_CHARS))?;
        if !more.is_empty() {
            self.keep(key, &document);
        }
        let moved = document.moved_to.as_ref().filter(|_| offset == 0).map(|url| format!("\n[Redirected to {url} ]"));
        let (moved, seen) = (moved.unwrap_or_default(), around(&text, offset, shown));
        // The model may have written any other file itself, so a URL in one is not known to be harmless.
        if mark.is_some() {
            urls::note(&self.web.machine.setup.store, caller, Source::Content, &format!("{seen}{moved}"))?;
        }
        let mut report = context.report.lock();
        (report.mark, report.is_sized) = (mark, true);
        Ok(format!("{shown}{moved}{more}"))
    }
}

impl WebFetch {
    pub(crate) fn new(web: Arc<Web>) -> Self {
        Self { web, kept: Arc::default() }
    }

    fn target(&self, named: &str, caller: &Caller) -> Result<Target> {
        if let Some(file) = LocalFile::find(&self.web.machine, named.trim(), caller)? {
            return Ok(Target::File(file));
        }
        let mut url = parse(named)?;
        url.set_fragment(None);
        self.web.address(url, caller).map(Target::Web)
    }

    async fn read(&self, file: &LocalFile, whole: bool, mark: &Option<Mark>, context: &Context) -> Result<Document> {
        let body = file.body()?;
        context.raise_mark(mark);
        Ok(Document { text: self.web.reader.prepare().read(&body, whole).await?.text, moved_to: None })
    }

    async fn fetch(&self, address: &Address, whole: bool, mark: &Option<Mark>, context: &Context) -> Result<Document> {
        let (config, reached) = (&self.web.machine.setup.config, Mutex::default());
        let access = self.web.access(Self::NAME, address, context).await?;
        let reader = self.web.reader.prepare();
        let downloaded = download(address.url.clone(), &access, config.network.fetch_timeout_secs, &reached).await;
        let hosts = reached.into_inner();
        // Even an error may quote what a server sent.
        if !hosts.is_empty() {
            context.raise_mark(mark);
        }
        context.report.lock().hosts = hosts;
        let Download { status, is_challenge, body } = downloaded?;
        let Reading { text, wall } = match reader.read(&body, whole).await {
            Err(_) if !status.is_success() => Reading::default(),
            reading => reading?,
        };
        let browser = if config.browser.enabled { "the browser tool" } else { "the browser tool (browser.enabled)" };
        let said = Some(one_line(&text, 400)).filter(|said| !said.is_empty()).map(|said| format!(" It says: {said}"));
        let said = said.unwrap_or_default();
        match wall.or(is_challenge.then_some(Wall::Bots)) {
            Some(Wall::Bots) => {
                bail!("the site answered with a wall against bots ({status}), not the page. Try {browser}.")
            }
            Some(Wall::Scripts) if status.is_success() => {
                bail!("the page needs JavaScript. Open it with {browser}.{said}")
            }
            _ => ensure!(status.is_success(), "the server answered {status}.{said}"),
        }
        let text = if text.trim().is_empty() { format!("[The server answered {status}, with no text.]") } else { text };
        Ok(Document { text, moved_to: body.url.filter(|url| *url != address.url) })
    }

    fn keep(&self, key: String, document: &Arc<Document>) {
        let mut kept = self.kept.lock();
        kept.retain(|(own, _)| *own != key);
        kept.insert(0, (key, document.clone()));
        kept.truncate(MAX_KEPT);
        let (kept, document) = (self.kept.clone(), Arc::downgrade(document));
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            kept.lock().retain(|(_, own)| !std::ptr::eq(Arc::as_ptr(own), document.as_ptr()));
        });
    }
}
