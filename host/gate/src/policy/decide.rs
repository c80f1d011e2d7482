//! The rules, in the order of the table in `docs/security.md`. Those for programs are in `programs.rs`. Nothing here
//! does I/O.

use toolkeep_core::Labels;
use toolkeep_core::text::one_line;
use toolkeep_exec::risk::Level;

use super::decision::Decision::{self, Allow, Ask, Refuse};
use super::decision::Request;
use super::programs::{blocked, why_risky};
use super::turn_facts::TurnFacts;
use crate::action::{Action, Change, Data, Destination, HandOver, Outside};
use crate::approvals::{Scope, StandingApprovals, TurnScope};
use crate::principal::{OWNER, Principal};
use crate::rule::Rule;
use crate::text::{Leaf, MAX_HANDED_VALUES};
use crate::urls::Link;

/// A page can offer a link for each thing that it wants to learn, so a turn follows only this many unasked.
const MAX_PAGE_LINKS: usize = 3;
const MAX_VALUE_CHARS: usize = 80;

/// Decides on `action`, for a `principal` who has read or carries along the untrusted content that `labels` name.
///
/// Each thing that the action reads, changes, sends or runs is judged by itself. One refusal refuses the whole, and all
/// that asks becomes one question.
pub fn decide(
    action: &Action,
    principal: &Principal,
    labels: &Labels,
    standing: &StandingApprovals,
    turn: &TurnFacts,
) -> Decision {
    if !principal.has_rights() {
        return Refuse(Rule::NoRights, "this caller has no rights.".into());
    }
    let case = Case { principal, labels, standing, turn, page_links: action.page_links() };
    let mut verdicts = vec![case.read(action.reads)];
    verdicts.extend(action.changes.iter().map(|change| case.change(change)));
    verdicts.extend(action.sends.iter().map(|destination| case.send(destination)));
    verdicts.extend(action.runs.iter().flat_map(|program| case.use_skill(program)));
    verdicts.extend(action.runs.iter().map(|program| case.run(program)));

    let mut allowed_by = Rule::Reads;
    let mut requests = Vec::new();
    for verdict in verdicts {
        match verdict {
            Refuse(..) => return verdict,
            Ask(request) if case.is_approved_for_turn(&request) => allowed_by = Rule::TurnApproved,
            Ask(request) => requests.push(request),
            // The audit log names the owner's word wherever a call needed that.
            Allow(rule) if allowed_by.is_owners_word() && !rule.is_owners_word() => {}
            Allow(rule) => allowed_by = rule,
        }
    }

    if let Some(guest) = principal.guest_name()
        && (action.reads != Data::Open || !requests.is_empty())
    {
        let is_shared = action.skill.as_ref().is_some_and(|skill| standing.shared_skills.contains(skill));
        if is_shared && requests.is_empty() {
            return Allow(Rule::SharedSkill);
        }
        requests.insert(0, Request::new(Rule::Guest, format!("the guest user {guest} wants this")));
    }
    match requests.into_iter().reduce(Request::merge) {
        None => Allow(allowed_by),
        Some(_) if standing.auto_approve && principal.is_owner() => Allow(Rule::AutoApprove),
        Some(request) => Ask(request),
    }
}

/// All that the rules know beside the action.
pub(super) struct Case<'a> {
    pub(super) principal: &'a Principal,
    pub(super) labels: &'a Labels,
    pub(super) standing: &'a StandingApprovals,
    turn: &'a TurnFacts,
    /// How many links from pages the action would follow.
    page_links: usize,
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

            Change::OwnersData if !self.principal.is_owner() => {
                self.ask(Rule::OwnersData, "it changes something of yours")
            }
            Change::OwnersData | Change::ForgetsFact => self.ask_if_marked(Rule::OwnersData),
            Change::ForgetsFactAndRecords { key } if is_typed || self.turn.words.mention(key) => {
                self.ask_if_marked(Rule::OwnersData)
            }
            Change::ForgetsFactAndRecords { .. } => {
                self.ask(Rule::OwnersData, "you did not name it, and that cannot be undone")
            }

            Change::ReplacesFact { key, value }
                if self.turn.words.mention(key) && self.turn.words.state_fact(key, value) =>
            {
                Allow(Rule::OwnersData)
            }
            Change::ReplacesFact { .. } => self.ask_if_marked(Rule::OwnersData),
            Change::Lasting if is_in_job => self.ask(Rule::LastingChange, "a scheduled task wants this"),
            Change::Lasting if self.principal.is_in_tokens_turn() => {
                self.ask(Rule::LastingChange, "it would outlast the API token that wants it")
            }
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
            Change::StoresAddresses(text) => match self.turn.words.first_other_address(text) {
                Some(address) if !self.labels.is_clean() => Ask(self.not_named(Rule::StoredAddress, address)),
                _ => Allow(Rule::StoredAddress),
            },
            Change::TooLargeToUndo(why) => {
                let mut request = Request::new(Rule::TooLargeToUndo, format!("it could not be undone: {why}"));
                request.setting = Some("raise files.max_undo_mb".into());
                Ask(request.or_for_turn())
            }
        }
    }

    fn send(&self, destination: &Destination) -> Decision {
        match destination {
            Destination::Chosen => Allow(Rule::ChosenParty),

            Destination::Url(link) => self.open_url(link),
            Destination::PrivateAddress(link) => self.open_private_address(link),
            Destination::ListedAddress if self.principal.is_owner() => Allow(Rule::AllowedByConfig),
            Destination::ListedAddress => Ask(Request::new(Rule::PrivateAddress, "it is a private address")),

            Destination::SkillSource { .. } if self.principal.is_owner_typing() => Allow(Rule::SkillSource),
            Destination::SkillSource { is_private: true, .. } => {
                self.ask(Rule::SkillSource, "it is on this machine or your private network")
            }
            Destination::SkillSource { source, .. } if !self.labels.is_clean() && !self.turn.words.name(source) => {
                Ask(self.not_named(Rule::SkillSource, source))
            }
            Destination::SkillSource { .. } => self.ask_if_marked(Rule::SkillSource),
            Destination::AnyHost if self.labels.is_marked() => {
                Ask(self.request(Rule::AnyHost, "it may reach any host").or_for_turn())
            }
            Destination::AnyHost => Allow(Rule::AnyHost),
            Destination::Plugin(hand_over) => self.hand_over(hand_over),
            Destination::Outside(outside) => self.act_outside(outside),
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
        if self.labels.is_clean() || !(link.is_composed() || link.is_from_a_page()) {
            return Allow(Rule::Url);
        }
        let request = if link.is_composed() {
            self.after_untrusted(Rule::Url, "the address is not from you, a search or a page")
        } else if self.turn.links_followed + self.page_links > MAX_PAGE_LINKS {
            let reason = format!(
                "it has followed {MAX_PAGE_LINKS} links already, and its choice of more could tell a site about you"
            );
            self.after_untrusted(Rule::PageLink, &reason)
        } else {
            return Allow(Rule::PageLink);
        };
        if self.labels.is_marked() {
            return Ask(request.or_for_turn());
        }
        self.ask_unless_approved(request.or_for_turn(), Scope::Host { host: link.host().into() })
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
            || (link.is_server_written_by_owner && !self.labels.is_marked());
        if !self.principal.is_owner() || !is_owners_address {
            let remedy =
                format!("The owner can type its URL in a message, or add \"{server}\" to network.allow_private.");
            return Refuse(Rule::PrivateAddress, format!("{} is a private address. {remedy}", link.origin.in_full()));
        }

        let reason = "it is a private address";
        let setting = Some(format!("add \"{server}\" to network.allow_private"));
        let note = Some("network.allow_private does not list it".into());
        let request = Request { setting, note, ..Request::new(Rule::PrivateAddress, reason) };
        self.ask_unless_approved(request, Scope::PrivateHost { server })
    }

    /// A plugin that holds a host can pass on whatever it is given, so it gets only what it may know.
    fn hand_over(&self, HandOver { version, values, own_tools }: &HandOver) -> Decision {
        match self.first_unknown(values, own_tools) {
            Some(value) if !self.labels.is_clean() => {
                let reason = format!("the tool can reach the internet, and {} is not from your message", quoted(value));
                let request = self.after_untrusted(Rule::HandOver, &reason).or_for_turn();
                self.ask_unless_approved(request, Scope::AnyText { version: version.clone() })
            }
            _ => Allow(Rule::HandOver),
        }
    }

    /// The first of `values` that is neither the owner's nor from a result of `own_tools`, or that is one too many.
    pub(super) fn first_unknown<'v>(&self, values: &'v [String], own_tools: &[String]) -> Option<&'v String> {
        let is_known = |value: &&String| {
            self.turn.words.hold_every_word_of(value)
                || self.turn.words.name(value)
                || self.turn.is_in_results_of(own_tools, value)
        };
        values.iter().find(|value| !is_known(value)).or(values.get(MAX_HANDED_VALUES))
    }

    /// What leaves toolkeep after untrusted content runs unasked only if the owner has named all that controls it.
    fn act_outside(&self, Outside { carrier, arguments, is_destructive, whole_tool }: &Outside) -> Decision {
        let is_marked = self.labels.is_marked();
        if self.labels.is_clean() {
            return Allow(Rule::OutsideChange);
        }
        if self.is_approved(whole_tool) {
            return Allow(Rule::StandingApproval);
        }
        if is_marked && *is_destructive {
            return Ask(self.request(Rule::Destructive, "it may not be possible to undo").or_for_turn());
        }

        let leaves = Leaf::all_of(arguments);
        let scope_of = |leaf: &Leaf<'_>| Scope::Destination { carrier: carrier.clone(), to: leaf.text.to_lowercase() };
        let is_named = |leaf: &Leaf<'_>| self.principal.is_owner() && self.turn.is_named(&leaf.text);
        let (destinations, others): (Vec<&Leaf<'_>>, Vec<&Leaf<'_>>) =
            leaves.iter().partition(|leaf| leaf.is_destination());
        if let Some(link) = others.iter().find_map(|leaf| self.turn.words.first_other_link(&leaf.text)) {
            return Ask(self.not_named(Rule::OutsideChange, link).or_for_turn());
        }
        let unapproved: Vec<&Leaf<'_>> =
            destinations.iter().copied().filter(|leaf| !self.is_approved(&scope_of(leaf))).collect();
        let unnamed: Vec<&Leaf<'_>> = unapproved.iter().copied().filter(|leaf| !is_named(leaf)).collect();
        if let Some(first) = unnamed.first() {
            let always = unnamed.iter().map(|leaf| scope_of(leaf)).collect();
            return Ask(Request { always, ..self.not_named(Rule::OutsideChange, &first.text).or_for_turn() });
        }
        if unapproved.is_empty() && !destinations.is_empty() {
            return Allow(Rule::StandingApproval);
        }
        if !is_marked {
            return Allow(Rule::OutsideChange);
        }

        let mut controls = leaves.iter().filter(|leaf| leaf.is_control()).peekable();
        if controls.peek().is_none() {
            return Ask(self
                .request(Rule::OutsideChange, "it has no recipient or target that you named")
                .or_for_turn());
        }
        match controls.find(|leaf| !is_named(leaf) && !self.is_approved(&scope_of(leaf))) {
            Some(leaf) => {
                let always = unapproved.iter().map(|leaf| scope_of(leaf)).collect();
                Ask(Request { always, ..self.not_named(Rule::OutsideChange, &leaf.text).or_for_turn() })
            }
            None => Allow(Rule::OutsideChange),
        }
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

            request.for_session = Some(scope.clone());
        }
        self.ask_unless_approved(request, scope)
    }

    pub(super) fn ask(&self, rule: Rule, reason: &str) -> Decision {
        Ask(self.request(rule, reason))
    }

    /// A request for `reason`. In a marked turn it also names the untrusted content.
    pub(super) fn request(&self, rule: Rule, reason: &str) -> Request {
        if self.labels.is_marked() { self.after_untrusted(rule, reason) } else { Request::new(rule, reason) }
    }

    /// A request for `reason` that only a marked or exposed turn makes.
    pub(super) fn after_untrusted(&self, rule: Rule, reason: &str) -> Request {
        let mut request = Request::new(rule, self.untrusted_reason());
        request.reasons.push(reason.into());
        request
    }

    fn not_named(&self, rule: Rule, value: &str) -> Request {
        self.after_untrusted(rule, &format!("{} is not in your message", quoted(value)))
    }

    fn ask_if_marked(&self, rule: Rule) -> Decision {
        if self.labels.is_marked() { Ask(Request::new(rule, self.untrusted_reason())) } else { Allow(rule) }
    }

    fn is_approved_for_turn(&self, request: &Request) -> bool {
        let is_covered = |wanted: &TurnScope| self.standing.for_turn.iter().any(|given| given.covers(*wanted));
        self.principal.is_owner() && !request.for_turn.is_empty() && request.for_turn.iter().all(is_covered)
    }

    /// Makes `request` with "always" on offer, unless the owner has given that answer for `scope` before.
    pub(super) fn ask_unless_approved(&self, request: Request, scope: Scope) -> Decision {
        if self.is_approved(&scope) {
            Allow(Rule::StandingApproval)
        } else {
            Ask(Request { always: vec![scope], ..request })
        }
    }

    pub(super) fn is_approved(&self, scope: &Scope) -> bool {
        self.principal.has_standing() && self.standing.scopes.contains(scope)
    }

    fn untrusted_reason(&self) -> String {
        if self.labels.is_marked() {
            format!("this follows untrusted content from {}", self.labels)
        } else {
            format!("the conversation holds untrusted text from {}", self.labels)
        }
    }
}

pub(super) fn quoted(value: &str) -> String {
    format!("\"{}\"", one_line(value, MAX_VALUE_CHARS))
}
