//! The model can ask for any change to skills. Only the owner's approval, which shows what the command
//! line would, installs or grants.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_config::files::real_path;
use toolkeep_core::{ActionParameters, Approval, Builtin, Caller, Context, Effects, FollowUp, Mark, Origin};
use toolkeep_packages::permissions::{Flag, FlagValue, flags};
use toolkeep_packages::{ChosenBy, Fetched, GrantChange, Packages, Proposal, SearchResults, Source, Summary};
use toolkeep_plugins::Plugins;
use toolkeep_skills::Skills;

use crate::arguments::{given, optional};

const MAX_LISTED: usize = 40;
/// A download and a compile each have their own limits within this.
const INSTALL_TIME: Duration = Duration::from_secs(1800);

pub(crate) struct ManageSkills {
    pub(crate) packages: Packages,
    pub(crate) plugins: Arc<Plugins>,
    pub(crate) skills: Arc<Skills>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Read,
    Add,
    AddInline,
    Create,
    Remove,
    Enable,
    Disable,
    Browse,
    Install,
    Update,
    Rollback,
    Grant,
    Revoke,
    Set,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    action: Action,
    name: Option<String>,
    url: Option<String>,
    content: Option<String>,
    query: Option<String>,
    /// A setting; or net, read, write, env, tool, store
    key: Option<String>,
    value: Option<String>,
    file: Option<String>,
    offset: Option<usize>,
}

#[async_trait]
impl Builtin for ManageSkills {
    const NAME: &str = "manage_skills";
    const DESCRIPTION: &str = "Skills add instructions and tools. read loads one, or one of its files; list searches \
        installed ones, browse the registry; install takes a name, add a URL, add_inline Markdown, create a tool's JavaScript. The owner approves changes.";
    const ACTIONS: &[ActionParameters] = &[
        ("list", &["query"]),
        ("read", &["name", "file", "key", "offset"]),
        ("add", &["url", "name"]),
        ("add_inline", &["content", "name"]),
        ("create", &["content", "name"]),
        ("remove", &["name"]),
        ("enable", &["name"]),
        ("disable", &["name"]),
        ("browse", &["query"]),
        ("install", &["name"]),
        ("update", &["name"]),
        ("rollback", &["name"]),
        ("grant", &["name", "key", "value"]),
        ("revoke", &["name", "key", "value"]),
        ("set", &["name", "key", "value"]),
    ];
    type Args = Args;

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        self.skills.check_enabled()?;
        let change = Effects { timeout: INSTALL_TIME, ..Effects::OUTSIDE };
        Ok(match args.action {
            Action::List | Action::Browse => Effects::NONE,
            Action::Read => args.name().map(|_| Effects::NONE)?,
            Action::AddInline | Action::Create => given(&args.content, "content").map(|_| change)?,
            Action::Add | Action::Install => {
                let source = args.source()?;
                // Fetching comes before the owner can be shown the skill, and is itself an effect.
                let reason = match &caller.mark {
                    _ if caller.origin == Origin::Owner || source.is_name() || self.is_in_inbox(&source) => {
                        return Ok(change);
                    }
                    _ if source.is_private() => "it is on this machine or your private network".into(),
                    Some(mark) => mark.reason(),
                    None => return Ok(change),
                };
                change.asking(format!("Fetch {source}, to show you the skill there"), reason)
            }
            _ => args.name().map(|_| change)?,
        })
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let (packages, query) = (&self.packages, optional(&args.query).unwrap_or_default());
        let mut proposal = match args.action {
            Action::List => return Ok(first(packages.list(query).await?.iter().map(Summary::headline).collect())),
            Action::Browse => return Ok(self.browse(query, context).await),
            Action::Read => return self.read(&args, context).await,
            Action::Remove => {
                let name = packages.removable(args.name()?).await?;
                approve(format!("Remove the skill {name}, with its store and its own secrets"), context).await?;
                return Ok(format!("Removed {}.", packages.remove(&name).await?));
            }
            Action::Add | Action::Install => {
                let source = args.source()?;
                let is_owners = source.is_private() || context.caller.origin == Origin::Owner;
                // Errors and the list of choices quote what a stranger wrote.
                context.report.lock().mark = Some(Mark::new(format!("the skill at {source}")));
                let fetched =
                    packages.fetch(&source, if is_owners { ChosenBy::Owner } else { ChosenBy::Other }).await?;
                packages.propose_install(&fetched, optional(&args.name)).await?
            }
            Action::AddInline => {
                let fetched =
                    Fetched::inline(optional(&args.name).unwrap_or_default(), given(&args.content, "content")?)?;
                packages.propose_install(&fetched, None).await?
            }
            Action::Create => self.create(&args, context).await?,
            Action::Update => {
                context.report.lock().mark = Some(Mark::new(format!("the update of {}", args.name()?)));
                let Some(proposal) = packages.propose_update(args.name()?).await? else {
                    return Ok("It is up to date.".into());
                };
                proposal
            }
            Action::Rollback => packages.propose_rollback(args.name()?).await?,
            Action::Enable | Action::Disable | Action::Grant | Action::Revoke | Action::Set => {
                packages.propose_change(args.name()?).await?
            }
        };
        let verb = args.apply(&mut proposal)?;
        // Revoking must work even for a skill whose grants no longer resolve.
        let only_narrows = matches!(args.action, Action::Disable | Action::Revoke)
            || (!proposal.widens()? && args.action == Action::Set);
        let summary = proposal.summary()?;
        let is_free = args.action == Action::Create && proposal.needs_no_consent() && context.caller.doubt().is_none();
        if !(only_narrows || is_free) || context.caller.mark.is_some() {
            approve(format!("{verb} this skill:\n{summary}"), context).await?;
        }
        let needs = proposal.needs();
        let replaced = (args.action == Action::Create && proposal.replaces())
            .then_some(" It replaces the earlier one of that name, which `rollback` restores.");
        proposal.commit().await?;
        if !needs.is_empty()
            && matches!(args.action, Action::Add | Action::Create | Action::Install | Action::Update | Action::Set)
        {
            context.report.lock().follow_up(FollowUp::SetUp { skill: summary.name.clone() });
        }
        // The answer holds nothing that the skill's author wrote freely.
        context.report.lock().mark = None;
        let tools = (summary.enabled && !summary.tools.is_empty())
            .then(|| format!(" Its tools: {}.", summary.tools.join(", ")));
        let (tools, replaced) = (tools.unwrap_or_default(), replaced.unwrap_or_default());
        Ok(format!("Done: {} {}.{tools}{replaced}{needs}", verb.to_lowercase(), summary.name))
    }
}

impl ManageSkills {
    /// With no name given, the skill is named after its first tool.
    async fn create(&self, args: &Args, context: &Context) -> Result<Proposal> {
        let source = given(&args.content, "content")?;
        let unfenced = source.trim().strip_prefix("```").and_then(|text| text.split_once('\n')?.1.strip_suffix("```"));
        let source = unfenced.unwrap_or(source);
        self.plugins.prepare_script_engine(&*context.caller.progress).await?;
        let name = match optional(&args.name) {
            Some(name) => name.to_owned(),
            None => self.packages.inspect(&Fetched::script("new", source)?).await?.tools.swap_remove(0),
        };
        self.packages.propose_install(&Fetched::script(name.trim_start_matches(['_', '-']), source)?, None).await
    }

    fn is_in_inbox(&self, source: &Source) -> bool {
        let setup = self.packages.setup();
        Path::new(&source.to_string())
            .canonicalize()
            .is_ok_and(|real| real.starts_with(real_path(&setup.config.inbox(&setup.home))))
    }

    async fn browse(&self, query: &str, context: &Context) -> String {
        let SearchResults { entries, problems } = self.packages.search(query).await;
        if let Some(registry) = entries.iter().take(MAX_LISTED).find_map(|entry| entry.registry.as_ref()) {
            context.report.lock().mark = Some(Mark::new(format!("the index {registry}")));
        }
        [first(entries.iter().map(|entry| entry.headline()).collect())]
            .into_iter()
            .chain(problems)
            .collect::<Vec<_>>()
            .join("\n")
    }

    async fn read(&self, args: &Args, context: &Context) -> Result<String> {
        let (name, in_name) =
            args.name()?.split_once('/').map_or((args.name()?, None), |(name, file)| (name, Some(file)));
        let page = self
            .skills
            .read(name, optional(&args.file).or(optional(&args.key)).or(in_name), args.offset.unwrap_or(0))
            .await?;
        context.report.lock().mark = page.mark;
        Ok(page.text)
    }
}

impl Args {
    fn name(&self) -> Result<&str> {
        given(&self.name, "name")
    }

    fn source(&self) -> Result<Source> {
        if self.action == Action::Add { given(&self.url, "url")? } else { self.name()? }.parse()
    }

    /// Makes the action's change to `proposal`, and returns the words for it.
    fn apply(&self, proposal: &mut Proposal) -> Result<&'static str> {
        match self.action {
            Action::Enable | Action::Disable => proposal.set_enabled(self.action == Action::Enable),
            Action::Grant => proposal.grant(&self.change()?)?,
            Action::Revoke => proposal.revoke(&self.change()?)?,
            Action::Set => {
                proposal.set(given(&self.key, "key")?, self.value.as_deref().context("this action needs `value`")?)?
            }
            _ => {}
        }
        Ok(match self.action {
            Action::Enable => "Enable",
            Action::Disable => "Disable",
            Action::Grant | Action::Revoke => "Change the grants of",
            Action::Set => "Change a setting of",
            Action::Update => "Update",
            Action::Rollback => "Roll back",
            _ => "Install",
        })
    }

    /// With no `key`, it is empty, which stands for everything.
    fn change(&self) -> Result<GrantChange> {
        let mut change = GrantChange::default();
        let Some(key) = optional(&self.key) else {
            ensure!(optional(&self.value).is_none(), "say with `key` what kind of permission that value is");
            return Ok(change);
        };
        let key = key.trim_start_matches('-').to_lowercase();
        let is_named = |flag: &&Flag| key == flag.name || key.strip_suffix('s') == Some(flag.name);
        let Some(flag) = flags().find(is_named) else {
            bail!("`key` is one of {}", flags().map(|flag| flag.name).collect::<Vec<_>>().join(", "));
        };
        let value = if flag.value == FlagValue::None { "" } else { given(&self.value, "value")? };
        change.add(flag, value);
        Ok(change)
    }
}

async fn approve(action: String, context: &Context) -> Result<()> {
    let reason = match &context.caller.mark {
        Some(mark) => format!("this changes skills after untrusted content from {mark}"),
        None => "only the owner changes skills and their grants".into(),
    };
    Ok(context.gate.approve(ManageSkills::NAME, &Approval::once(action, reason), context).await?)
}

fn first(mut lines: Vec<String>) -> String {
    match lines.len() {
        0 => lines.push("Nothing matches.".into()),
        count if count > MAX_LISTED => lines
            .splice(MAX_LISTED.., [format!("And {} more; narrow it with `query`.", count - MAX_LISTED)])
            .for_each(drop),
        _ => {}
    }
    lines.join("\n")
}
