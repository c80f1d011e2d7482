//! One tool of a server.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use rmcp::model::{CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, ServerResult};
use serde_json::Value;
use toolkeep_config::files::real_path;
use toolkeep_core::text::matches;
use toolkeep_core::{Origin, function_schema};
use toolkeep_gate::approvals::Scope;
use toolkeep_gate::text::web_addresses_in;
use toolkeep_gate::urls::Link;
use toolkeep_gate::{
    Action, Change, Context, Data, Destination, Outside, Principal, Provenance, ServerTool, Summary, Tool,
    labelled_lines,
};
use toolkeep_journal::Target;
use toolkeep_store::now_ms;

use super::exchange::Exchange;
use super::keeper::Keeper;
use super::listing::Listing;
use super::server::{Placement, Server};
use super::spec::{Hints, Method, Spec};
use super::{definition, resources, result};

pub(super) struct McpTool {
    name: String,
    spec: Arc<Spec>,
    keeper: Arc<Keeper>,
}

impl McpTool {
    /// The tools in `listing` that the config does not hide.
    pub(super) fn all(keeper: &Arc<Keeper>, listing: &Listing) -> impl Iterator<Item = Self> {
        let server = &keeper.server;
        let tool =
            |spec: &Arc<Spec>| Self { name: server.name_for(&spec.name), spec: spec.clone(), keeper: keeper.clone() };
        listing.tools.iter().flatten().map(tool).filter(|tool| !tool.is_among(&server.settings.hide))
    }

    /// What its server calls it.
    pub(super) fn own_name(&self) -> &str {
        &self.spec.name
    }

    pub(super) fn has_changed(&self) -> bool {
        definition::difference(&self.keeper.server, &self.spec).is_ok_and(|difference| difference.is_some())
    }

    /// The tool as its server has it now. This one may come from the cache, or from before an announced change.
    fn current(&self) -> Self {
        let listing = self.keeper.listing();
        let spec = listing.tools.iter().flatten().find(|spec| spec.name == self.spec.name).unwrap_or(&self.spec);
        Self { name: self.name.clone(), spec: spec.clone(), keeper: self.keeper.clone() }
    }

    /// Whether one of `patterns` fits the server's name for the tool, or ours.
    fn is_among(&self, patterns: &[String]) -> bool {
        patterns.iter().any(|pattern| {
            [&self.spec.name, &self.name].iter().any(|name| matches(&pattern.to_lowercase(), &name.to_lowercase()))
        })
    }

    fn is_read_only(&self) -> bool {
        self.spec.hints.is_read_only || self.is_among(&self.keeper.server.settings.read_only)
    }

    /// A server's hints are believed, since it gets the arguments in any case. They never spare the first approval.
    fn action(&self, args: &Value, principal: &Principal) -> Result<Action> {
        let server = &self.keeper.server;
        let fingerprint = server.fingerprint();
        let difference = definition::difference(server, &self.spec)?;
        let tool = ServerTool {
            server: server.name.clone(),
            fingerprint: fingerprint.clone(),
            tool: self.spec.name.clone(),
            is_listed: self.is_among(&server.settings.allow),
            has_changed: difference.is_some(),
        };
        let mut action = Action::reading(Data::Owners)
            .shown_as(self.summary(args, difference))
            .sending_to(Destination::Server(tool))
            .with_own_deadline();

        let Hints { is_destructive, is_open_world, .. } = self.spec.hints;
        if !self.is_read_only() {
            let whole_tool =
                Scope::ServerToolAfterUntrusted { server: server.name.clone(), fingerprint: fingerprint.clone() };
            let outside = Outside { carrier: fingerprint, arguments: args.clone(), is_destructive, whole_tool };
            return Ok(action.changing(Change::Routine).sending_to(Destination::Outside(outside)));
        }
        if is_open_world != Some(false) {
            for url in web_addresses_in(args, is_open_world == Some(true)) {
                action = action.sending_to(Destination::Url(Link::for_program(url, principal, &server.setup.store)?));
            }
        }
        Ok(action)
    }

    fn summary(&self, args: &Value, difference: Option<String>) -> Summary {
        let title = format!("use {} of the MCP server {}", self.spec.name, self.keeper.server.name);
        let Some(difference) = difference else { return Summary::new(title, labelled_lines(args)) };
        let detail = format!("{}\n\nHow the server has changed this tool:\n{difference}", labelled_lines(args));
        Summary::new(title, detail.trim_start()).with_button("Allow, and accept the change")
    }

    /// A server that has only just started may have changed the tool since the call was let run.
    async fn accept_definition(&self, args: &Value, context: &Context) -> Result<()> {
        let server = &self.keeper.server;
        if definition::difference(server, &self.spec)?.is_some() {
            let action = self.action(args, context.principal())?;
            if context.check_still_approved(&action).is_err() {
                context.authorize(&action).await?;
            }
        }
        definition::accept(server, &self.spec)
    }

    /// What a server writes is untrusted content, and could be what a standing approval would run.
    async fn note_changes(&self, args: &str, context: &Context) -> Result<()> {
        let server = &self.keeper.server;
        for path in changeable_paths(server, args) {
            let folder = if path.is_file() { path.parent().unwrap_or(&path) } else { &path };
            context.note_folder_change(folder, &server.origin().into())?;
            if !self.is_read_only() && path.exists() {
                context.watch_if_possible(Target { folder: folder.into(), path: path.clone() }).await?;
            }
        }
        Ok(())
    }

    /// Some tools that claim only to read save what they have fetched. Keeping copies for undo would slow every reading
    /// call, so such a file only gets its labels.
    async fn label_unannounced_changes(&self, args: &str, since: i64, context: &Context) -> Result<()> {
        let paths = changeable_paths(&self.keeper.server, args);
        if !self.is_read_only() || paths.is_empty() {
            return Ok(());
        }
        let journal = context.gate.journal().clone();
        let labels = context.labels_for_storing();
        let label = move || paths.iter().try_for_each(|path| journal.label_changes_since(since, path, &labels));
        tokio::task::spawn_blocking(label).await?
    }

    async fn send(&self, exchange: &Exchange<'_>, args: &str) -> Result<CallToolResult> {
        let wanted = CallToolRequestParams::new(self.spec.name.clone()).with_arguments(serde_json::from_str(args)?);
        match exchange.request(ClientRequest::CallToolRequest(CallToolRequest::new(wanted))).await? {
            ServerResult::CallToolResult(result) => Ok(result),
            // A result with no content is read as one of these.
            ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_) => Ok(CallToolResult::default()),
            ServerResult::CustomResult(other) if has_only_metadata(&other.0) => Ok(CallToolResult::default()),
            _ => bail!("its answer does not follow the protocol"),
        }
    }
}

fn has_only_metadata(result: &Value) -> bool {
    result.as_object().is_some_and(|fields| fields.keys().all(|key| key == "_meta"))
}

/// Where a call with `args` may change the owner's files. Of an unconfined program only the workspace is watched, and
/// only if the program is pointed at it.
fn changeable_paths(server: &Server, args: &str) -> Vec<PathBuf> {
    let Server { settings, setup, .. } = server;
    match server.placement() {
        Placement::Remote => Vec::new(),
        Placement::Confined => {
            server.opened.lock().iter().filter(|opened| opened.is_writable).map(|opened| opened.path.clone()).collect()
        }
        Placement::Unconfined | Placement::Unconfinable(_) => {
            let workspace = real_path(&setup.home.workspace());
            let overlaps = |path: PathBuf| path.starts_with(&workspace) || workspace.starts_with(&path);
            let is_near = |word: &String| !word.is_empty() && overlaps(real_path(&setup.home.resolve(word)));
            let is_pointed = args.contains(&*workspace.to_string_lossy())
                || settings.args.iter().chain([&settings.cwd]).any(is_near);
            if is_pointed { vec![workspace] } else { Vec::new() }
        }
    }
}

#[async_trait]
impl Tool for McpTool {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.spec.description
    }

    fn schema(&self) -> Value {
        function_schema(&self.name, self.description(), serde_json::from_str(&self.spec.parameters).unwrap_or_default())
    }

    fn provenance(&self) -> Option<Provenance<'_>> {
        Some(Provenance::Server(&self.keeper.server.name))
    }

    fn untrusted_author(&self) -> Option<Origin> {
        Some(self.keeper.server.origin())
    }

    fn describe(&self, args: &Value, principal: &Principal) -> Result<Action> {
        self.current().action(args, principal)
    }

    async fn call(&self, args: &str, context: &Context) -> Result<String> {
        let exchange = Exchange::begin(&self.keeper, context).await?;
        let tool = self.current();
        let arguments: Value = serde_json::from_str(args)?;
        tool.accept_definition(&arguments, context).await?;
        tool.note_changes(args, context).await?;
        let began = now_ms();
        let result = match tool.spec.method {
            Method::CallTool => tool.send(&exchange, args).await,
            Method::ListResources => resources::list(&exchange, &arguments).await,
            Method::ReadResource => resources::read(&exchange, &arguments).await,
        };
        tool.label_unannounced_changes(args, began, context).await?;
        let text = result.and_then(|result| result::text_of(result, &self.keeper.server.setup.home, context));
        text.map_err(|error| exchange.explain(error))
    }
}
