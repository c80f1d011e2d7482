use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{OptionalExtension, params};
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::{ActionParameters, Approval, Attachment, Builtin, Caller, Context, Effects, Mark};
use toolkeep_gate::standing::Standing;
use toolkeep_gate::urls::{self, Source};
use toolkeep_setup::Setup;
use toolkeep_web::Access;
use toolkeep_web::browser::{self, Act, Browser, Step, StepOutput, Visit};
use url::Url;

use super::addresses::parse;
use super::{Web, around, part};
use crate::arguments::{given, optional};
use crate::machine::Machine;

const DEFAULT_SECS: u64 = 30;
const DEFAULT_PAUSE_SECS: u64 = 2;
const MAX_SECS: u64 = 300;
const MAX_INPUT_BYTES: usize = 100_000;
const PART_CHARS: usize = 15_000;

pub(crate) struct BrowserTool {
    web: Arc<Web>,
    browser: Arc<Browser>,
    /// The sites on which the owner has let each conversation act.
    approved: Mutex<HashSet<(Option<Arc<str>>, String)>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Navigate,
    Snapshot,
    Screenshot,
    Click,
    Fill,
    GetText,
    ExecuteJs,
    Wait,
    Close,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    action: Action,
    /// Opened first
    url: Option<String>,
    /// CSS, or a snapshot's reference such as e7
    selector: Option<String>,
    /// A final \n presses Enter
    value: Option<String>,
    script: Option<String>,
    #[schemars(range(min = 1))]
    timeout_secs: Option<u64>,
    offset: Option<usize>,
}

/// What starting the browser of `setup` takes.
pub fn browser_setup(setup: &Setup, supervisor: &Arc<toolkeep_exec::Supervisor>) -> Result<browser::Setup> {
    setup_of(&Machine::new(setup, supervisor))
}

fn setup_of(machine: &Machine) -> Result<browser::Setup> {
    let (home, settings) = (machine.setup.home.clone(), machine.setup.config.browser.clone());
    Ok(browser::Setup { home, settings, places: machine.places().clone(), variables: machine.variables()? })
}

impl Args {
    fn act(&self) -> Result<Option<Act<'_>>> {
        let sizes = [&self.selector, &self.value, &self.script].map(|text| text.as_ref().map_or(0, String::len));
        ensure!(
            sizes.iter().all(|&size| size <= MAX_INPUT_BYTES),
            "a value or script has at most {MAX_INPUT_BYTES} bytes"
        );
        Ok(Some(match self.action {
            Action::Click => Act::Click(given(&self.selector, "selector")?),
            Action::Fill => Act::Fill(
                given(&self.selector, "selector")?,
                self.value.as_deref().context("this action needs `value`")?,
            ),
            Action::ExecuteJs => Act::Evaluate(given(&self.script, "script")?),
            Action::Navigate => return given(&self.url, "url").map(|_| None),
            _ => return Ok(None),
        }))
    }
}

#[async_trait]
impl Builtin for BrowserTool {
    const NAME: &str = "browser";
    const DESCRIPTION: &str = "Chrome with the owner's logins, for pages that need JavaScript, a login or clicks. \
        snapshot outlines the page.";
    const ACTIONS: &[ActionParameters] = &[
        ("navigate", &["url", "timeout_secs", "offset"]),
        ("snapshot", &["url", "timeout_secs", "offset"]),
        ("screenshot", &["url", "selector", "timeout_secs"]),
        ("click", &["url", "selector", "timeout_secs"]),
        ("fill", &["url", "selector", "value", "timeout_secs"]),
        ("get_text", &["url", "selector", "timeout_secs", "offset"]),
        ("execute_js", &["url", "script", "timeout_secs", "offset"]),
        ("wait", &["url", "selector", "timeout_secs"]),
        ("close", &[]),
    ];
    type Args = Args;

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        args.act()?;
        let effects = Effects::OUTSIDE.with_own_deadline();
        optional(&args.url)
            .map_or(Ok(effects.clone()), |url| Ok(self.web.address(parse(url)?, caller)?.asking(effects)))
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let (session, selector) = (context.caller.session.as_deref().unwrap_or_default(), optional(&args.selector));
        if args.action == Action::Close {
            self.browser.close_tab(session).await;
            return self.remember(session, None).map(|()| "Closed.".into());
        }
        let setup = setup_of(&self.web.machine)?;
        let (access, report) = (Access { net: self.web.opened().clone(), approved: None }, &context.report);
        let time = |default| Duration::from_secs(args.timeout_secs.unwrap_or(default).min(MAX_SECS));
        let mut visit = Visit { setup: &setup, session, access, time: time(DEFAULT_SECS), report };
        if args.action == Action::Wait {
            visit.time = visit.time.max(Duration::from_secs(DEFAULT_SECS));
        }
        let (arrived, note) = self.arrive(optional(&args.url), &mut visit, context).await?;
        let page = arrived.url.clone().context("no page is open; navigate to one")?;
        self.remember(session, Some(&page))?;
        let step = match (args.action, args.act()?) {
            (Action::Navigate, _) => return self.show(arrived, &args, note, context),
            (_, Some(act)) => self.approve(&page, act, context).await.map(|()| Step::Act(&page, act))?,
            (Action::Screenshot, _) => Step::Screenshot(selector),
            (Action::GetText, _) => Step::Text(selector),
            (Action::Wait, _) => {
                visit.time = time(if selector.is_some() { DEFAULT_SECS } else { DEFAULT_PAUSE_SECS });
                Step::Wait(selector)
            }
            _ => Step::Snapshot,
        };
        self.show(self.browser.step(&visit, step).await?, &args, note, context)
    }
}

impl BrowserTool {
    pub(crate) fn new(web: Arc<Web>, browser: Arc<Browser>) -> Self {
        Self { web, browser, approved: Mutex::default() }
    }

    /// Goes to `named` or else, if the tab has closed, back to its last page. With what the model should know of that.
    async fn arrive(
        &self,
        named: Option<&str>,
        visit: &mut Visit<'_>,
        context: &Context,
    ) -> Result<(StepOutput, &'static str)> {
        let mark = |url: &Url| {
            context.report.lock().mark = Some(Mark::new(format!("a page at {}", url.host_str().unwrap_or_default())))
        };
        let (url, note) = match named {
            Some(named) => (parse(named)?, ""),
            None => {
                let query = "SELECT url FROM browser_pages WHERE session = ?";
                let store = &self.web.machine.setup.store;
                let last: Option<String> =
                    store.read(|db| db.query_one(query, [visit.session], |row| row.get(0)).optional())?;
                let last = last.context("no page is open; navigate to one")?.parse()?;
                let here = self.browser.step(visit, Step::Locate).await?;
                if here.url.as_ref().inspect(|url| mark(url)).is_some() {
                    return Ok((here, ""));
                }
                (last, "\n[The tab had closed, so its page was loaded again.]")
            }
        };
        let address = self.web.address(url, &context.caller)?;
        visit.access.approved = self.web.access(Self::NAME, &address, context).await?.approved;
        mark(&address.url);
        Ok((self.browser.step(visit, Step::Navigate(&address.url)).await?, note))
    }

    async fn approve(&self, page: &Url, act: Act<'_>, context: &Context) -> Result<()> {
        let (site, caller) = (page.origin().ascii_serialization(), &context.caller);
        let key = (caller.conversation().cloned(), site.clone());
        // An owner has approved a guest user's call as it stood, and that opens the site to nobody.
        let may_stand = caller.has_standing() && caller.nested.is_none();
        // All runs of a task have one session.
        let may_hold = may_stand && caller.unattended.is_none();
        if may_hold && self.approved.lock().contains(&key) {
            context.report.lock().approval = Some("owner, for the site");
            return Ok(());
        }
        let what = match act {
            Act::Click(selector) => format!("click {selector}"),
            Act::Fill(selector, value) => format!("fill {selector} with:\n{value}"),
            Act::Evaluate(script) => format!("run:\n{script}"),
        };
        let further =
            if may_hold { ". This also allows further clicks, typing and scripts there in this session" } else { "" };
        let approval = Approval {
            setting: None,
            action: format!("On {page}, {what}"),
            reason: format!("it acts on {site} with your logins{further}"),
            rules: Vec::from_iter(may_stand.then(|| format!("clicks, typing and scripts on {site}"))),
        };
        context.gate.approve(Self::NAME, &approval, context).await?;
        // One that stands may be revoked, so it is looked up each time.
        if may_hold
            && !Standing::new(&self.web.machine.setup.config, &self.web.machine.setup.store).holds(
                Self::NAME,
                &approval.rules[0],
                caller,
            )
        {
            self.approved.lock().insert(key);
        }
        Ok(())
    }

    fn show(&self, seen: StepOutput, args: &Args, note: &str, context: &Context) -> Result<String> {
        let (setup, caller) = (&self.web.machine.setup, &context.caller);
        self.remember(caller.session.as_deref().unwrap_or_default(), seen.url.as_ref())?;
        urls::note_all(&setup.store, caller, Source::Sent, seen.url.clone())?;
        let place = seen.url.as_ref().map_or("no page", Url::as_str);
        let whole = setup.secrets.redactor()?.redact(seen.text.trim_end());
        let (shown, more) = part(&whole, args.offset.unwrap_or(0), PART_CHARS)?;
        let text = match args.action {
            Action::Screenshot => {
                let path = setup.home.save_attachment("screenshot.png", &seen.picture)?;
                let mut report = context.report.lock();
                report.attachments.push(Attachment { path, ..Attachment::default() });
                report.images.extend(toolkeep_agent::image(&seen.picture));
                format!("Took a screenshot of {place}")
            }
            Action::Fill if shown.is_empty() => "Filled.".into(),
            // What a script returns is the model's to choose.
            Action::ExecuteJs => format!("{shown}{more}"),
            action => {
                urls::note(&setup.store, caller, Source::Content, around(&seen.text, args.offset.unwrap_or(0), shown))?;
                if action == Action::GetText { format!("{shown}{more}") } else { format!("At {place}\n{shown}{more}") }
            }
        };
        let dialogs = seen.dialogs.iter().map(|said| format!("\n[A dialog was accepted: {said}]"));
        Ok(dialogs.fold(text + note, |text, line| text + &line))
    }

    fn remember(&self, session: &str, url: Option<&Url>) -> Result<()> {
        self.web.machine.setup.store.write(|db| match url {
            Some(url) => {
                db.execute("REPLACE INTO browser_pages VALUES (?, ?)", params![session, url.as_str()]).map(drop)
            }
            None => db.execute("DELETE FROM browser_pages WHERE session = ?", [session]).map(drop),
        })
    }
}
