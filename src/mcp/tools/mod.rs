//! The tools: what each is called and takes, and the operation that it runs.

mod agents;
mod fit;
mod history;
mod mail;
mod talk;

use futures_util::future::BoxFuture;
use rmcp::model::{JsonObject, MetaObject, Tool, ToolAnnotations};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Error, Result,
    delivery::Desk,
    model::{render::Layout, text},
    ops::{Caller, Operation},
};

/// The tools, for one kind of host.
#[derive(Clone, Debug)]
pub struct Toolbox {
    pub desk: Desk,
    /// What the host shows whole of a tool's result.
    pub layout: Layout,
    /// The session's coordinator serves the stream.
    pub has_stream: bool,
}

/// One call of a tool.
struct Call<'a> {
    toolbox: &'a Toolbox,
    caller: &'a Caller,
}

/// A tool, as the type of its arguments.
trait Arguments: DeserializeOwned + Send + 'static {
    const NAME: &str;
    /// Says what the model would otherwise get wrong, and no more.
    const DESCRIPTION: &str;
    const EFFECT: Effect;
    /// In the model's context from the start, where the host would otherwise defer it.
    const ALWAYS_LOADED: bool = false;
    /// On offer only where there is a stream.
    const NEEDS_STREAM: bool = false;
    const REQUIRED: &[&str] = &[];

    /// The JSON Schema of each argument. Written out, since derived ones are three times as long.
    fn properties() -> Value {
        json!({})
    }

    fn run(self, call: Call<'_>) -> impl Future<Output = Result<String>> + Send;
}

/// What a tool does to the store.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Reads,
    /// Doing it twice is the same as once.
    Sets,
    Adds,
    /// Directs an agent elsewhere, so a host that goes by the hints asks its user first.
    Directs,
}

/// An [`Arguments`] with its type erased.
struct Entry {
    name: &'static str,
    needs_stream: bool,
    describe: fn() -> Tool,
    run: for<'a> fn(Call<'a>, JsonObject) -> BoxFuture<'a, Result<String>>,
}

impl Entry {
    const fn of<A: Arguments>() -> Self {
        Self {
            name: A::NAME,
            needs_stream: A::NEEDS_STREAM,
            describe: describe::<A>,
            run: |call, arguments| Box::pin(run::<A>(call, arguments)),
        }
    }
}

impl Toolbox {
    /// Every tool that is on offer.
    pub fn list(&self) -> Vec<Tool> {
        self.entries().map(|entry| (entry.describe)()).collect()
    }

    /// Runs a tool for `caller`, and returns its one block of text.
    pub async fn call(&self, caller: &Caller, name: &str, arguments: JsonObject) -> Result<String> {
        let entry = self.entries().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| Error::InvalidArgument(format!("there is no tool called {name}")))?;
        (entry.run)(Call { toolbox: self, caller }, arguments).await
    }

    fn entries(&self) -> impl Iterator<Item = &'static Entry> {
        let talk = if self.desk.talks() { talk::TOOLS } else { &[] };
        let all = [mail::TOOLS, agents::TOOLS, history::TOOLS, talk].into_iter().flatten();
        all.filter(|entry| self.has_stream || !entry.needs_stream)
    }
}

impl Call<'_> {
    async fn perform<O: Operation<Output: Send> + Send + 'static>(&self, operation: O) -> Result<O::Output> {
        self.toolbox.desk.perform(self.caller, operation).await
    }

    /// Runs the operation, and gives the JSON that the matching command has as its `data`.
    async fn answer<O: Operation<Output: Serialize + Send> + Send + 'static>(
        &self,
        operation: O,
    ) -> Result<String> {
        Ok(text::json_for_a_model(&self.perform(operation).await?))
    }
}

async fn run<A: Arguments>(call: Call<'_>, mut arguments: JsonObject) -> Result<String> {
    // Some models fill in every argument. An empty reply must not be taken for one that needs words.
    arguments.retain(|name, value| value != "" || A::REQUIRED.contains(&name.as_str()));
    let invalid =
        |error| Error::InvalidArgument(format!("{}: {error}; it takes {}", A::NAME, A::properties()));
    serde_json::from_value::<A>(arguments.into()).map_err(invalid)?.run(call).await
}

fn describe<A: Arguments>() -> Tool {
    let mut schema =
        JsonObject::from_iter([("type".into(), "object".into()), ("properties".into(), A::properties())]);
    if !A::REQUIRED.is_empty() {
        schema.insert("required".into(), A::REQUIRED.into());
    }
    let hints = ToolAnnotations::new().open_world(false);
    let mut tool = Tool::new(A::NAME, A::DESCRIPTION, schema).with_annotations(match A::EFFECT {
        Effect::Reads => hints.read_only(true),
        Effect::Sets => hints.destructive(false).idempotent(true),
        Effect::Adds => hints.destructive(false),
        Effect::Directs => hints.open_world(true),
    });
    let always = || MetaObject(JsonObject::from_iter([("anthropic/alwaysLoad".into(), true.into())]));
    tool.meta = A::ALWAYS_LOADED.then(always);
    tool
}

fn string() -> Value {
    json!({ "type": "string" })
}

fn one_of<T: strum::VariantNames>() -> Value {
    json!({ "enum": T::VARIANTS })
}
