//! `browser`: drives Chrome with the owner's logins.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use rusqlite::{OptionalExtension, params};
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::Attachment;

use toolkeep_gate::urls::{self, Author};
use toolkeep_gate::{Action, ActionParameters, Builtin, Change, Context, Data, Destination, Principal, Summary};
use toolkeep_packages::OpenFolders;
use toolkeep_setup::Setup;
use toolkeep_web::Access;
use toolkeep_web::browser::{self, Act, Browser, Step, StepOutput, Visit};
use url::Url;

use super::paging::{in_whole_words, part};
use super::shared::{Web, site_of};
use crate::arguments::{optional, required};
use crate::machine::Machine;

const DEFAULT_SECS: u64 = 30;
const DEFAULT_PAUSE_SECS: u64 = 2;
const MAX_SECS: u64 = 300;
const MAX_INPUT_BYTES: usize = 100_000;
const PART_CHARS: usize = 15_000;

pub(crate) struct BrowserTool {
    pub(crate) web: Arc<Web>,
    pub(crate) browser: Arc<Browser>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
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
    action: Operation,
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
    let home = machine.setup.home.clone();
    let settings = machine.setup.config.browser.clone();
    let search_path = OpenFolders::current_search_path(&machine.setup)?;
    Ok(browser::Setup { home, settings, search_path, variables: machine.variables()? })
}

impl Args {
    /// Ends a question about the page with what is taken from it. A click, typing or a script asks by itself.
    fn after_opening(&self) -> String {
        let part = optional(&self.selector).map_or("it".into(), |selector| format!("{selector:?} there"));
        match self.action {
            Operation::Screenshot => format!(", and take a screenshot of {part}"),
            Operation::GetText => format!(", and read {part}"),
            _ => String::new(),
        }
    }

    fn act(&self) -> Result<Option<Act<'_>>> {
        let sizes = [&self.selector, &self.value, &self.script].map(|text| text.as_ref().map_or(0, String::len));
        ensure!(
            sizes.iter().all(|&size| size <= MAX_INPUT_BYTES),
            "a value or script has at most {MAX_INPUT_BYTES} bytes"
        );
        Ok(Some(match self.action {
            Operation::Click => Act::Click(required(&self.selector, "selector")?),
            Operation::Fill => Act::Fill(
                required(&self.selector, "selector")?,
                self.value.as_deref().context("this action needs `value`")?,
            ),
            Operation::ExecuteJs => Act::Evaluate(required(&self.script, "script")?),
            Operation::Navigate => return required(&self.url, "url").map(|_| None),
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

    fn describe(&self, args: &Args, principal: &Principal) -> Result<Action> {
        args.act()?;
        // Which site a click acts on shows only once the page is open, so that is a later step.
        let action = Action::reading(Data::Owners).changing(Change::Routine).external().with_own_deadline();
        let Some(url) = optional(&args.url) else { return Ok(action) };
        let link = self.web.network.link(urls::parse(url)?, principal)?;
        let mut summary = link.summary();
        summary.title += &format!(" in the browser, with your logins{}", args.after_opening());
        Ok(action.shown_as(summary).sending_to(Destination::Url(link)))
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let session = tab_of(context);
        let selector = optional(&args.selector);
        if args.action == Operation::Close {
            self.browser.close_tab(session).await;
            self.remember(session, None)?;
            return Ok("Closed.".into());
        }
        let setup = setup_of(&self.web.machine)?;
        let access = Access { net: self.web.network.with_listed_hosts().clone(), approved: None };
        let report = &context.report;
        let time = |default| Duration::from_secs(args.timeout_secs.unwrap_or(default).min(MAX_SECS));
        let mut visit = Visit { setup: &setup, session, access, time: time(DEFAULT_SECS), report };
        if args.action == Operation::Wait {
            visit.time = visit.time.max(Duration::from_secs(DEFAULT_SECS));
        }
        let (arrived, note) = self.arrive(optional(&args.url), &mut visit, context).await?;
        let page = arrived.url.clone().context("no page is open; navigate to one")?;
        self.remember(session, Some(&page))?;
        let step = match (args.action, args.act()?) {
            (Operation::Navigate, _) => return self.show(arrived, &args, note, context),
            (_, Some(act)) => {
                context.authorize(&acting_on(&page, act)).await?;
                Step::Act(&page, act)
            }
            (Operation::Screenshot, _) => Step::Screenshot(selector),
            (Operation::GetText, _) => Step::Text(selector),
            (Operation::Wait, _) => {
                visit.time = time(if selector.is_some() { DEFAULT_SECS } else { DEFAULT_PAUSE_SECS });
                Step::Wait(selector)
            }
            _ => Step::Snapshot,
        };
        self.show(self.browser.step(&visit, step).await?, &args, note, context)
    }
}

impl BrowserTool {
    /// Goes to `named` or else, if the tab has closed, back to its last page. Also returns what the model should know of that.
    async fn arrive(
        &self,
        named: Option<&str>,
        visit: &mut Visit<'_>,
        context: &Context,
    ) -> Result<(StepOutput, &'static str)> {
        let (url, note) = match named {
            Some(named) => (urls::parse(named)?, ""),
            None => {
                let query = "SELECT url FROM browser_pages WHERE session = ?";
                let store = &self.web.machine.setup.store;
                let last: Option<String> =
                    store.read(|db| db.query_one(query, [visit.session], |row| row.get(0)).optional())?;
                let last = last.context("no page is open; navigate to one")?.parse()?;
                let here = self.browser.step(visit, Step::Locate).await?;
                if let Some(url) = &here.url {
                    context.label_result(site_of(url));
                    return Ok((here, ""));
                }
                (last, "\n[The tab had closed, so its page was loaded again.]")
            }
        };
        let link = self.web.network.link_to_request(url, context)?;
        visit.access.approved = self.web.network.open(&link, context).await?.approved;
        context.label_result(site_of(&link.url));
        Ok((self.browser.step(visit, Step::Navigate(&link.url)).await?, note))
    }

    fn show(&self, output: StepOutput, args: &Args, note: &str, context: &Context) -> Result<String> {
        let setup = &self.web.machine.setup;
        let principal = context.principal();
        self.remember(tab_of(context), output.url.as_ref())?;
        urls::note_all(&setup.store, principal, Author::Sent, output.url.clone())?;
        let place = output.url.as_ref().map_or("no page", Url::as_str);
        let whole = setup.secrets.redactor()?.redact(output.text.trim_end());
        let (shown, more) = part(&whole, args.offset.unwrap_or(0), PART_CHARS)?;
        let text = match args.action {
            Operation::Screenshot => {
                let path = setup.home.save_attachment("screenshot.png", &output.picture)?;
                let mut report = context.report.lock();
                report.attachments.push(Attachment { path, ..Attachment::default() });
                report.images.extend(toolkeep_agent::image(&output.picture));
                format!("Took a screenshot of {place}")
            }
            Operation::Fill if shown.is_empty() => "Filled.".into(),
            // What a script returns is the model's to choose.
            Operation::ExecuteJs => format!("{shown}{more}"),
            action => {
                urls::note(
                    &setup.store,
                    principal,
                    Author::Content,
                    in_whole_words(&output.text, args.offset.unwrap_or(0), shown),
                )?;
                if action == Operation::GetText {
                    format!("{shown}{more}")
                } else {
                    format!("At {place}\n{shown}{more}")
                }
            }
        };
        let mut text = text + note;
        for said in &output.dialogs {
            text += &format!("\n[A dialog was accepted: {said}]");
        }
        Ok(text)
    }

    /// Stores which page the tab of `session` shows, to go back to once Chrome has closed.
    fn remember(&self, session: &str, url: Option<&Url>) -> Result<()> {
        self.web.machine.setup.store.write(|db| match url {
            Some(url) => {
                db.execute("REPLACE INTO browser_pages VALUES (?, ?)", params![session, url.as_str()]).map(drop)
            }
            None => db.execute("DELETE FROM browser_pages WHERE session = ?", [session]).map(drop),
        })
    }
}

/// Each session has a tab, and the calls outside any session share one.
fn tab_of(context: &Context) -> &str {
    context.principal().session().map_or("", |session| session)
}

fn acting_on(page: &Url, act: Act<'_>) -> Action {
    let site = page.host_str().unwrap_or_default();
    let summary = match act {
        Act::Click(selector) => {
            Summary::new(format!("click on a page at {site}"), format!("page: {page}\nclick: {selector}"))
        }
        Act::Fill(selector, value) => {
            Summary::new(format!("type on a page at {site}"), format!("page: {page}\nfill {selector} with:\n{value}"))
        }
        Act::Evaluate(script) => {
            Summary::new(format!("run a script on a page at {site}"), format!("page: {page}\nrun:\n{script}"))
        }
    };
    Action::step(summary).sending_to(Destination::Site(page.origin().ascii_serialization()))
}
