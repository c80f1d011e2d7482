//! `manage_skills`. The model can ask for any change to skills. Only the owner's approval, which shows what the command
//! line would, installs or grants.

mod args;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use toolkeep_config::files::real_path;
use toolkeep_core::{FollowUp, Labels, Origin};
use toolkeep_gate::{Action, ActionParameters, Builtin, Change, Context, Data, Destination, Principal, Summary};
use toolkeep_packages::{ChosenBy, Fetched, Packages, Proposal, SearchResults, Skill, Source, skill_name};
use toolkeep_plugins::Plugins;
use toolkeep_skills::{Committed, Environments, Skills};

use self::args::{Args, Operation};
use crate::arguments::{optional, required};

const MAX_LISTED: usize = 40;
const ONLY_THE_OWNER: &str = "only the owner changes skills and their grants";
/// A download and a compile each have their own limits within this.
const INSTALL_TIME: Duration = Duration::from_secs(1800);

pub(crate) struct ManageSkills {
    pub(crate) packages: Packages,
    pub(crate) plugins: Arc<Plugins>,
    pub(crate) skills: Arc<Skills>,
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

    fn describe(&self, args: &Args, _: &Principal) -> Result<Action> {
        self.skills.check_enabled()?;
        let reading = Action::reading(Data::Owners);
        // What a change to a skill would grant shows only once it has been fetched, so that is a later step.
        let changing = Action::reading(Data::Owners).changing(Change::Routine).external().within(INSTALL_TIME);
        match args.action {
            Operation::List => Ok(reading),
            Operation::Browse => Ok(reading.within(INSTALL_TIME)),
            Operation::Read => {
                let (name, file) = args.skill_and_file()?;
                // A hidden file, such as `.env`, is no part of what the owner shares with a guest user.
                let is_hidden =
                    file.is_some_and(|file| file.split('/').any(|part| part.trim().starts_with('.') && part != "."));
                Ok(Action { skill: if is_hidden { None } else { skill_name(name).ok() }, ..reading })
            }
            Operation::AddInline | Operation::Create => required(&args.content, "content").map(|_| changing),
            Operation::Add | Operation::Install => {
                let source = args.source()?;
                if source.is_name() || self.is_in_inbox(&source) {
                    return Ok(changing);
                }
                let destination =
                    Destination::SkillSource { source: source.to_string(), is_private: source.is_private() };
                Ok(changing
                    .sending_to(destination)
                    .shown_as(Summary::new("fetch a skill, to show it to you", source.to_string())))
            }
            _ => args.name().map(|_| changing),
        }
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let packages = &self.packages;
        let query = optional(&args.query).unwrap_or_default();
        let proposal = match args.action {
            Operation::List => return self.list(query, context).await,
            Operation::Browse => return Ok(self.browse(query, context).await),
            Operation::Read => return self.read(&args, context).await,
            Operation::Remove => return self.remove(args.name()?, context).await,
            Operation::Add | Operation::Install => self.fetch(&args, context).await?,
            Operation::AddInline => {
                let name = optional(&args.name).unwrap_or_default();
                packages.propose_install(&Fetched::inline(name, required(&args.content, "content")?)?, None).await?
            }
            Operation::Create => self.create(&args, context).await?,
            Operation::Update => {
                context.label_result(Origin::SkillUpdate(args.name()?.into()));
                match packages.propose_update(args.name()?).await? {
                    Some(proposal) => proposal,
                    None => return Ok("It is up to date.".into()),
                }
            }
            Operation::Rollback => packages.propose_rollback(args.name()?).await?,
            Operation::Enable | Operation::Disable | Operation::Grant | Operation::Revoke | Operation::Set => {
                packages.propose_change(args.name()?).await?
            }
        };
        commit(proposal, &args, &self.plugins, &self.skills.environments, context).await
    }
}

/// Shows the owner `proposal` if the rules say so, and carries it out.
async fn commit(
    mut proposal: Proposal,
    args: &Args,
    plugins: &Plugins,
    environments: &Environments,
    context: &Context,
) -> Result<String> {
    args.apply(&mut proposal)?;
    // The search contacts the address's domain before anyone is asked, so untrusted content must not have chosen that.
    if context.principal().is_owner() && context.caller.labels.is_clean() {
        plugins.find_servers(&mut proposal).await?;
    }
    // Comparing fails for a grant that cannot work, which the owner could not be shown. Taking rights away must work
    // even then.
    let takes_away = matches!(args.action, Operation::Disable | Operation::Revoke);
    let widens = !takes_away && proposal.widens()?;
    let change = match args.action {
        Operation::Disable | Operation::Revoke | Operation::Set if !widens => Change::OwnersData,
        Operation::Create if proposal.is_own_script_without_grants() => Change::Lasting,
        _ => Change::WidensRights(ONLY_THE_OWNER.into()),
    };
    let verb = args.action.verb();
    let summary = proposal.summary()?;
    let title = format!("{} the skill {}", verb.to_lowercase(), summary.name);
    let shown = Summary::new(title, summary.to_string()).with_button(args.action.button());
    context.authorize(&Action::step(shown).changing(change)).await?;
    if args.action == Operation::Create && context.was_answered() {
        proposal.set_reviewed();
    }

    let mut answer = format!("Done: {} {}.", verb.to_lowercase(), summary.name);
    if summary.enabled && !summary.tools.is_empty() {
        answer += &format!(" Its tools: {}.", summary.tools.join(", "));
    }
    if summary.enabled && !summary.events.is_empty() {
        let names: Vec<&str> = summary.events.keys().map(String::as_str).collect();
        answer += &format!(" Its events, for a task's `on`: {}.", names.join(", "));
    }
    if args.action == Operation::Create && proposal.replaces() {
        answer += " It replaces the earlier one of that name, which `rollback` restores.";
    }
    let needs = proposal.needs();
    let has_more_to_do = !needs.is_empty() || proposal.has_login_check();
    if proposal.brings_packages() {
        // An installer's errors quote what a package's author wrote.
        context.label_result(Origin::Skill(summary.name.clone()));
    }
    let Committed { reached, warning } = environments.commit(proposal, &*context.caller.progress).await?;

    let mut report = context.report.lock();
    report.hosts.extend(reached);
    if args.sets_up() && has_more_to_do {
        report.follow_up(FollowUp::SetUp { skill: summary.name.clone() });
    }
    if let Some(warning) = warning {
        return Ok(format!("{answer}{needs} Warning: {warning}"));
    }
    // Unlike an error, this answer holds nothing that the skill's author wrote freely.
    report.labels = Labels::default();
    Ok(answer + &needs)
}

impl ManageSkills {
    async fn fetch(&self, args: &Args, context: &Context) -> Result<Proposal> {
        let source = args.source()?;
        // The gate has let a private source through only on the owner's word.
        let is_owners = source.is_private() || context.principal().is_owner_typing();
        let chosen_by = if is_owners { ChosenBy::Owner } else { ChosenBy::Other };
        // Errors and the list of choices quote what a stranger wrote.
        context.label_result(Origin::SkillSource(source.to_string()));
        let fetched = self.packages.fetch(&source, chosen_by).await?;
        self.packages.propose_install(&fetched, optional(&args.name)).await
    }

    async fn remove(&self, name: &str, context: &Context) -> Result<String> {
        let name = self.packages.removable(name).await?;
        let step = Action::step(
            Summary::new(format!("remove the skill {name}, with its store and its own secrets"), "")
                .with_button("Allow and remove"),
        );
        context.authorize(&step.changing(Change::WidensRights(ONLY_THE_OWNER.into()))).await?;
        Ok(format!("Removed {}.", self.packages.remove(&name).await?))
    }

    /// With no name given, the skill is named after its first tool.
    async fn create(&self, args: &Args, context: &Context) -> Result<Proposal> {
        let source = required(&args.content, "content")?;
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
        Path::new(&source.to_string()).canonicalize().is_ok_and(|real| real.starts_with(real_path(&setup.inbox())))
    }

    /// A stranger's description exposes the turn here as it does in the system prompt.
    async fn list(&self, query: &str, context: &Context) -> Result<String> {
        let catalogue = self.packages.catalogue().await?;
        let skills = self.packages.list(query).await?;
        for skill in skills.iter().take(MAX_LISTED) {
            if !catalogue.find(&skill.name).is_ok_and(Skill::is_trusted) {
                context.label_result(Origin::Skill(skill.name.clone()).carried());
            }
        }
        Ok(listing(skills.iter().map(|skill| skill.headline()).collect()))
    }

    async fn browse(&self, query: &str, context: &Context) -> String {
        let SearchResults { entries, problems } = self.packages.search(query).await;
        if let Some(registry) = entries.iter().take(MAX_LISTED).find_map(|entry| entry.registry.as_ref()) {
            context.label_result(Origin::Index(registry.to_string()));
        }
        let mut lines = vec![listing(entries.iter().map(|entry| entry.headline()).collect())];
        lines.extend(problems);
        lines.join("\n")
    }

    async fn read(&self, args: &Args, context: &Context) -> Result<String> {
        let (name, file) = args.skill_and_file()?;
        let page = self.skills.read(name, file, args.offset.unwrap_or(0)).await?;
        context.pass_on_labels(&page.labels);
        Ok(page.text)
    }
}

fn listing(mut lines: Vec<String>) -> String {
    if lines.is_empty() {
        return "Nothing matches.".into();
    }
    if lines.len() > MAX_LISTED {
        let more = lines.len() - MAX_LISTED;
        lines.truncate(MAX_LISTED);
        lines.push(format!("And {more} more; narrow it with `query`."));
    }
    lines.join("\n")
}
