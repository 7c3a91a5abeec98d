//! What a host that speaks no MCP needs of the tools, which are defined a layer above.

use serde_json::{Map, Value};

use crate::{Result, delivery::Desk, model::render::Layout, ops::Caller};

/// Yello's tools.
pub trait Tools: Clone + Send + 'static {
    /// For a host that shows whole what fits `layout`.
    fn new(desk: Desk, layout: Layout) -> Self;

    /// Each tool, shaped as in MCP.
    fn describe(&self) -> Vec<Value>;

    /// Runs one for `caller`, and gives its text.
    fn run(
        &self,
        caller: &Caller,
        name: &str,
        arguments: Map<String, Value>,
    ) -> impl Future<Output = Result<String>> + Send;
}
