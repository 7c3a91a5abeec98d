//! The MCP handshake, and the way from a tool call to the toolbox.

use std::borrow::Cow;

use rmcp::{
    ErrorData, Peer, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ExperimentalCapabilities,
        Implementation, JsonObject, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
        ServerCapabilities, ServerConfig,
    },
    service::{NotificationContext, RequestContext},
};

use super::{Toolbox, transport};
use crate::{Error, Result, ops::Caller};

/// Says who makes a tool call, given its `_meta` and the call, or refuses it.
pub type Identify = Box<dyn Fn(&JsonObject, &CallToolRequestParams) -> Result<Caller> + Send + Sync>;

/// Yello's tools as an MCP server.
pub struct Server {
    pub toolbox: Toolbox,
    pub identify: Identify,
    /// Always in the model's context, so every byte counts.
    pub instructions: &'static str,
    pub extension: Option<Extension>,
}

/// A host's addition to the protocol.
pub struct Extension {
    /// Declared as experimental.
    pub capability: &'static str,
    /// Told how far the handshake has come.
    pub reached: Box<dyn Fn(Stage) + Send + Sync>,
}

/// A point in the handshake.
pub enum Stage {
    /// This client can now be notified.
    Initialized(Peer<RoleServer>),
    ToolsListed,
}

impl Server {
    /// Serves stdio until the client closes it, which it may do before the handshake.
    pub async fn run(self) {
        if let Ok(running) = self.serve(transport::stdio()).await {
            let _ = running.waiting().await;
        }
    }

    fn reach(&self, stage: Stage) {
        if let Some(extension) = &self.extension {
            (extension.reached)(stage);
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        let declare =
            |it: &Extension| ExperimentalCapabilities::from([(it.capability.into(), JsonObject::new())]);
        capabilities.experimental = self.extension.as_ref().map(declare);
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("yello", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.instructions)
    }

    /// Later revisions have no `initialize`, and Claude Code refuses a channel that accepts one.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(ProtocolVersion::known_up_to(&ProtocolVersion::LATEST_WITH_INITIALIZE))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.reach(Stage::Initialized(context.peer));
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.reach(Stage::ToolsListed);
        Ok(ListToolsResult::with_all_items(self.toolbox.list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = async {
            let caller = (self.identify)(&context.meta, &request)?;
            self.toolbox.call(&caller, &request.name, request.arguments.unwrap_or_default()).await
        };
        match context.ct.run_until_cancelled(call).await {
            Some(Ok(text)) => Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into()),
            Some(Err(error)) => Ok(failure(&error).into()),
            None => Err(ErrorData::internal_error("cancelled", None)),
        }
    }
}

pub(super) fn failure(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_json().to_string())])
}
