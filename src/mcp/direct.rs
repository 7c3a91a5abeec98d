//! The toolbox without the protocol, for a host that carries tool calls in a way of its own.

use serde_json::{Map, Value, json};

use super::Toolbox;
use crate::{Result, delivery::Desk, hosts::tools::Tools, model::render::Layout, ops::Caller};

impl Tools for Toolbox {
    fn new(desk: Desk, layout: Layout) -> Self {
        Self { desk, layout, has_stream: false }
    }

    fn describe(&self) -> Vec<Value> {
        self.list().iter().map(|tool| json!(tool)).collect()
    }

    async fn run(&self, caller: &Caller, name: &str, arguments: Map<String, Value>) -> Result<String> {
        self.call(caller, name, arguments).await
    }
}
