//! The rules, in the order of the table in `docs/security.md`. Nothing here does I/O.

use toolkeep_core::text::one_line;
use toolkeep_core::{Labels, Origin};
use toolkeep_exec::risk::{Level, Risk};

use super::decision::Decision::{self, Allow, Ask, Refuse};
use super::decision::Request;
use super::rule::Rule;
use crate::action::{Action, Change, Data, Destination, Program, ServerTool};
use crate::approvals::{Scope, StandingApprovals};
use crate::command::{Command, Containment};
use crate::principal::{OWNER, Principal};
use crate::urls::Link;

/// Decides on `action`, for a `principal` who has read the untrusted content that `labels` name.
///
/// Each thing that the action reads, changes, sends or runs is judged by itself. One refusal refuses the whole, and all
/// that asks becomes one question.
pub fn decide(action: &Action, principal: &Principal, labels: &Labels, standing: &StandingApprovals) -> Decision {
    if !principal.has_rights() {
        return Refuse(Rule::NoRights, "this caller has no rights.".into());
    }

    let case = Case { principal, labels, standing };
    let mut verdicts = vec![case.read(action.reads)];
    verdicts.extend(action.changes.iter().map(|change| case.change(change)));
    verdicts.extend(action.sends.iter().map(|destination| case.send(destination)));
    verdicts.extend(action.runs.iter().map(|program| case.run(program)));

    let mut allowed_by = Rule::Reads;
    let mut requests = Vec::new();
    for verdict in verdicts {
        match verdict {
            Refuse(..) => return verdict,
            Ask(request) => requests.push(request),
            Allow(rule) => allowed_by = rule,
        }
    }

    if let Some(guest) = principal.guest_name()
        && (action.reads != Data::Open || !requests.is_empty())
    {
        requests.insert(0, Request::new(Rule::Guest, format!("the guest user {guest} wants this")));
    }
    match requests.into_iter().reduce(Request::merge) {
        None => Allow(allowed_by),
        Some(_) if standing.auto_approve && principal.is_owner() => Allow(Rule::AutoApprove),
        Some(request) => Ask(request),
    }
}

/// All that the rules know beside the action.
struct Case<'a> {
    principal: &'a Principal,
    labels: &'a Labels,
    standing: &'a StandingApprovals,
}

impl Case<'_> {
    fn read(&self, data: Data) -> Decision {
        let others_may_listen = **self.principal.user() != *OWNER;
        if data == Data::ContactBook && others_may_listen {
            return self.ask_if_marked(Rule::ContactsInGroup);
        }
        Allow(Rule::Reads)
    }

    fn change(&self, change: &Change) -> Decision {
        let is_in_job = self.principal.job().is_some();
        let is_typed = self.principal.is_owner_typing();
        match change {
            Change::Routine => Allow(Rule::RoutineChange),

            Change::Reminder if is_in_job => self.ask(Rule::Reminder, "a scheduled task wants this"),
            Change::Reminder => Allow(Rule::Reminder),

            Change::OwnersData => self.ask_if_marked(Rule::OwnersData),

            Change::Lasting if is_in_job => self.ask(Rule::LastingChange, "a scheduled task wants this"),
            Change::Lasting => self.ask_if_marked(Rule::LastingChange),

            Change::OnOwnersWord(_) if is_typed => Allow(Rule::OwnersWord),
            Change::OnOwnersWord(reason) => Ask(Request::new(Rule::OwnersWord, *reason)),

            Change::RestrictedFact(_) if is_typed => Allow(Rule::RestrictedFact),
            Change::RestrictedFact(category) => {
                let reason = format!("{category} is in people.restricted_categories, which are never inferred");
                // With every question answered in advance, nobody would see this one.
                if self.standing.auto_approve {
                    return Refuse(Rule::RestrictedFact, format!("{reason}. The owner can add it with /call."));
                }
                Ask(Request::new(Rule::RestrictedFact, reason))
            }

            Change::WidensRights(reason) => self.ask(Rule::WiderRights, reason),

            Change::JobRights if self.principal.is_owner() => {
                self.ask(Rule::JobRights, "the task could then act unasked")
            }
            Change::JobRights => {
                Refuse(Rule::JobRights, "`trusted`, `urls` and `commands` are for an owner's tasks.".into())
            }

            Change::StoresCommand(risk) if risk.blocked => blocked(risk),
            Change::StoresCommand(risk) if risk.level == Level::Safe => Allow(Rule::StoredCommand),
            Change::StoresCommand(risk) => Ask(Request::new(
                Rule::StoredCommand,
                format!("its command would run unasked, and {}", why_risky(risk)),
            )),
        }
    }

    fn send(&self, destination: &Destination) -> Decision {
        let is_marked = !self.labels.is_empty();
        match destination {
            Destination::Chosen => Allow(Rule::ChosenParty),

            Destination::Url(link) => self.open_url(link),
            Destination::PrivateAddress(link) => self.open_private_address(link),
            Destination::ListedAddress if self.principal.is_owner() => Allow(Rule::AllowedByConfig),
            Destination::ListedAddress => Ask(Request::new(Rule::PrivateAddress, "it is a private address")),

            Destination::SkillSource { .. } if self.principal.is_owner_typing() => Allow(Rule::SkillSource),
            Destination::SkillSource { is_private: true } => {
                self.ask(Rule::SkillSource, "it is on this machine or your private network")
            }
            Destination::SkillSource { is_private: false } => self.ask_if_marked(Rule::SkillSource),

            Destination::AnyHost if is_marked => self.ask(Rule::AnyHost, "it may reach any host"),
            Destination::AnyHost => Allow(Rule::AnyHost),

            Destination::WithSecret { version } if is_marked => {
                let request = Request::new(Rule::SecretInRequest, self.untrusted_reason());
                self.ask_unless_approved(request, Scope::SecretsAfterUntrusted { version: version.clone() })
            }
            Destination::WithSecret { .. } => Allow(Rule::SecretInRequest),

            Destination::Site(site) => self.act_on_site(site),
            Destination::Server(tool) => self.call_server(tool),
        }
    }

    /// A URL that the model composed can carry what the model knows to whoever steers it.
    fn open_url(&self, link: &Link) -> Decision {
        if link.is_private_on_its_face
            && let refusal @ Refuse(..) = self.open_private_address(link)
        {
            return refusal;
        }
        if link.is_composed() && !self.labels.is_empty() {
            let reason = format!("the {} composed this URL, and {}", self.principal.issuer(), self.untrusted_reason());
            return Ask(Request::new(Rule::Url, reason));
        }
        Allow(Rule::Url)
    }

    /// Only an address that an owner wrote is worth a question. Any other is refused.
    fn open_private_address(&self, link: &Link) -> Decision {
        let server = link.origin.server();
        if self.principal.is_owner() && link.is_approved_with_job {
            return Allow(Rule::ApprovedWithJob);
        }
        if self.principal.is_owner() && self.standing.opened_hosts.contains(&server) {
            return Allow(Rule::AllowedByConfig);
        }

        let is_owners_address = self.principal.is_owner_typing()
            || link.is_written_by_owner()
            || (link.is_server_written_by_owner && self.labels.is_empty());
        if !self.principal.is_owner() || !is_owners_address {
            let remedy =
                format!("The owner can type its URL in a message, or add \"{server}\" to network.allow_private.");
            return Refuse(Rule::PrivateAddress, format!("{} is a private address. {remedy}", link.origin.in_full()));
        }

        let reason = "it is a private address, and network.allow_private does not list it";
        let setting = Some(format!("add \"{server}\" to network.allow_private"));
        let request = Request { setting, ..Request::new(Rule::PrivateAddress, reason) };
        self.ask_unless_approved(request, Scope::PrivateHost { server })
    }

    fn act_on_site(&self, site: &str) -> Decision {
        let mut request = Request::new(Rule::BrowserSite, format!("it acts on {site} with your logins"));
        if !self.principal.has_standing() || self.principal.is_under_plugin() {
            return Ask(request);
        }

        let scope = Scope::Site { origin: site.into() };
        // All runs of a task share one session, so an approval for the session would last for good.
        if self.principal.job().is_none() {
            if self.standing.for_session.contains(&scope) {
                return Allow(Rule::SiteApproved);
            }
            request.reason += ". This also allows further clicks, typing and scripts there in this session";
            request.for_session = Some(scope.clone());
        }
        self.ask_unless_approved(request, scope)
    }

    /// What a server says of a tool, such as that it only reads, is not relied on. An approval still holds after the
    /// server's own results, since most tasks take several of its calls and owners who are asked each time approve blindly.
    fn call_server(&self, ServerTool { server, fingerprint, tool, is_listed }: &ServerTool) -> Decision {
        let for_the_tool = if *is_listed && self.principal.has_standing() {
            Allow(Rule::AllowedByConfig)
        } else {
            let reason = format!("an MCP tool runs outside the sandbox, and mcp.{server}.allow does not list it");
            let mut request = Request::new(Rule::McpTool, reason);
            if self.principal.has_standing() {
                request.setting = Some(format!("add \"{}\" to mcp.{server}.allow", one_line(tool, 256)));
            }
            self.ask_unless_approved(
                request,
                Scope::ServerTool { server: server.clone(), fingerprint: fingerprint.clone() },
            )
        };

        let own_results = Origin::Server(server.clone());
        if self.labels.iter().all(|origin| *origin == own_results) {
            return for_the_tool;
        }
        let request = Request::new(Rule::McpAfterUntrusted, self.untrusted_reason());
        let scope = Scope::ServerToolAfterUntrusted { server: server.clone(), fingerprint: fingerprint.clone() };
        match (for_the_tool, self.ask_unless_approved(request, scope)) {
            (Ask(first), Ask(second)) => Ask(first.merge(second)),
            (Ask(first), _) => Ask(first),
            (_, second) => second,
        }
    }

    fn run(&self, program: &Program) -> Decision {
        let command = match program {
            Program::Agent(name) => {
                return self.ask(Rule::CliAgent, &format!("{name} acts with your rights, outside the sandbox"));
            }
            Program::Command(command) => command,
        };
        if command.risk.blocked {
            return blocked(&command.risk);
        }
        match &command.containment {
            Containment::Unconfined if command.risk.level == Level::Safe => Allow(Rule::SafeCommand),
            Containment::Confined => Allow(Rule::ConfinedCommand),
            Containment::Unavailable(why) => {
                self.ask(Rule::NoConfinement, &format!("it would run UNCONFINED, since {why}"))
            }
            Containment::Steerable(why) => {
                self.run_unconfined(command, &format!("it obeys settings that plugins can change, and {why}"))
            }
            Containment::Unconfined => self.run_unconfined(command, &why_risky(&command.risk)),
        }
    }

    /// Lets the owner's earlier word stand for `command` where it may, and otherwise asks for `reason`.
    fn run_unconfined(&self, command: &Command, reason: &str) -> Decision {
        let is_approved_with_job = command.is_approved_with_job(self.principal);
        if !self.labels.is_empty() && !is_approved_with_job {
            return self.ask(Rule::CommandAfterUntrusted, reason);
        }

        let scopes = command.scopes(self.principal, self.standing.mode);
        let is_prefix = |scope: &Scope| matches!(scope, Scope::Prefix { .. });
        let is_covered = |scope: &Scope| is_approved_with_job || is_prefix(scope) || self.is_approved(scope);
        let missing: Vec<Scope> = scopes.iter().filter(|scope| !is_covered(scope)).cloned().collect();

        // What untrusted content left in a folder, such as a Makefile, must not run under an earlier approval.
        if let Some(folder) = command.written_folders.iter().find(|folder| !folder.is_cleared_for(&scopes)) {
            let reason =
                format!("{} was changed after content from {}, and {reason}", folder.path.display(), folder.labels);
            return Ask(Request { always: missing, ..Request::new(Rule::PlantedFolder, reason) });
        }

        if is_approved_with_job {
            Allow(Rule::ApprovedWithJob)
        } else if scopes.iter().all(is_prefix) {
            Allow(Rule::AllowedPrefix)
        } else if missing.is_empty() {
            Allow(Rule::StandingApproval)
        } else if self.principal.job().is_some_and(|job| !job.is_trusted) {
            let reason = format!("{reason}; it is not among the task's `commands`, and the task is not `trusted`");
            Ask(Request::new(Rule::Command, reason))
        } else {
            let reason = format!("{reason}; no rule in terminal.allowed_prefixes covers it");
            Ask(Request { always: missing, ..Request::new(Rule::Command, reason) })
        }
    }

    /// Asks for `reason`. In a marked turn the question also names the untrusted content.
    fn ask(&self, rule: Rule, reason: &str) -> Decision {
        if self.labels.is_empty() {
            return Ask(Request::new(rule, reason));
        }
        Ask(Request::new(rule, format!("{}, and {reason}", self.untrusted_reason())))
    }

    fn ask_if_marked(&self, rule: Rule) -> Decision {
        if self.labels.is_empty() { Allow(rule) } else { Ask(Request::new(rule, self.untrusted_reason())) }
    }

    /// Makes `request` with "always" on offer, unless the owner has given that answer for `scope` before.
    fn ask_unless_approved(&self, request: Request, scope: Scope) -> Decision {
        if self.is_approved(&scope) {
            Allow(Rule::StandingApproval)
        } else {
            Ask(Request { always: vec![scope], ..request })
        }
    }

    fn is_approved(&self, scope: &Scope) -> bool {
        self.principal.has_standing() && self.standing.scopes.contains(scope)
    }

    fn untrusted_reason(&self) -> String {
        format!("this follows untrusted content from {}", self.labels)
    }
}

fn why_risky(risk: &Risk) -> String {
    format!("its risk is {}: {}", risk.level.as_str(), risk.reasons.join("; "))
}

fn blocked(risk: &Risk) -> Decision {
    let cause = risk.reasons.first().map_or("it could wreck the machine", String::as_str);
    let remedy = "This is blocked in every mode, and no setting changes that. Name what is meant more narrowly.";
    Refuse(Rule::BlockedCommand, format!("{cause}. {remedy}"))
}
