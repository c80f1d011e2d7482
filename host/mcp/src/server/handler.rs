//! Answers the requests of the protocol.

use std::sync::Arc;

use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::call::Calls;
use super::offer::{CurrentGate, Offer};
use super::result::internal;
use crate::protocol::{MAX_MESSAGE_BYTES, identity};

/// Answers any number of clients.
#[derive(Clone)]
pub struct Server {
    offer: Arc<Offer>,
    calls: Arc<Calls>,
}

impl Server {
    /// Offers the plugins of `skills`, or of every skill if that is empty.
    pub async fn new(gate: CurrentGate, skills: Vec<String>) -> Result<Self> {
        Ok(Self { offer: Offer::watch(gate, skills).await?, calls: Arc::default() })
    }

    /// Serves the client on stdin and stdout, until that leaves.
    pub async fn over_stdio(self) -> Result<()> {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        match self.serve(AsyncRwTransport::new_server(input, output).with_max_line_length(MAX_MESSAGE_BYTES)).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => Ok(started.context("the client did not begin as MCP does")?.waiting().await.map(drop)?),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(identity())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (_, listed) = self.offer.current().await.map_err(internal)?;
        Ok(ListToolsResult::with_all_items(listed.described.clone()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.offer.changes().borrow().described.iter().find(|tool| tool.name == name).cloned()
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (gate, listed) = self.offer.current().await.map_err(internal)?;
        self.calls.answer(gate, &listed.tools, request, context).await
    }

    /// A client of the older protocol hears of changes without asking.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.offer.changes();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() && context.peer.notify_tool_list_changed().await.is_ok() {}
        });
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.offer.changes();
        let is_wanted = context.accepted().tools_list_changed == Some(true);
        loop {
            tokio::select! {
                Ok(()) = changes.changed(), if is_wanted => drop(context.sink().notify_tool_list_changed().await),
                () = context.cancelled() => return Ok(()),
            }
        }
    }
}
