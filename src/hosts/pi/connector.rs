//! `yello hooks pi`: one pi session's coordinator, with the tools on its extension's lines in place of MCP.

use std::{collections::HashMap, time::Duration};

use serde_json::{Map, Value};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    sync::{mpsc, watch},
    task::JoinHandle,
};

use super::{
    LAYOUT, Session, greeting,
    naming::SetContext,
    presenter::PiPresenter,
    wire::{Event, Extension, Order, Progress},
};
use crate::{
    Error, Result,
    delivery::{Coordinator, Desk, Seating},
    hosts::{dsh, guard, hook, tools::Tools},
    model::{SeatKey, text},
    ops::{Caller, Engine, agents::WhoAmI, naming::Relabel},
    os::process,
};

/// Runs until pi ends or closes stdin, or a newer connector has the session.
pub async fn run<T: Tools>(engine: Engine, session: Session) -> Result<()> {
    let (host, stop) = (process::parent()?, process::stop_requested()?);
    let (start, home) = (session.start(host), engine.home().clone());
    let (extension, written) = Extension::on_stdout();
    let (progress, reports) = mpsc::unbounded_channel();
    let (served, mut changes) = watch::channel(());

    if !session.reloaded {
        // pi's start waits for this try. The coordinator makes any further ones.
        let started =
            Engine::new(home).with_patience(hook::PATIENCE).perform(&Caller::TERMINAL, start.clone());
        if started.is_err() {
            changes.mark_changed();
        }
        if let Some(error) = started.map_or_else(Some, |started| started.refusal) {
            extension.warn(&error);
        }
    }
    let desk = Desk::new(engine);
    let mut connector = Connector {
        tools: T::new(desk.clone(), LAYOUT),
        desk: desk.clone(),
        seat: start.seat.key.clone(),
        extension: extension.clone(),
        progress,
        calls: HashMap::new(),
        is_named: false,
    };
    connector.offer_tools();
    let seating = Seating { seat: start.seat.clone(), url: None, session: Some((start, Duration::ZERO)) };
    let presenter = PiPresenter::new(&session, extension, reports, served);
    let mut coordinator = Coordinator::new(desk.clone(), seating, presenter);

    tokio::select! {
        error = coordinator.run() => Err(error),
        ended = connector.run(changes) => ended,
        ended = written => ended,
        never = dsh::stand_by(desk) => match never {},
        () = process::ended(host) => Ok(()),
        () = stop => Ok(()),
    }
}

/// Acts on what the extension says.
struct Connector<T> {
    tools: T,
    desk: Desk,
    seat: SeatKey,
    extension: Extension,
    progress: mpsc::UnboundedSender<Progress>,
    calls: HashMap<u64, JoinHandle<()>>,
    is_named: bool,
}

impl<T: Tools> Connector<T> {
    fn offer_tools(&self) {
        let tools = self.tools.describe().into_iter().chain([SetContext::describe()]).collect();
        self.extension.order(Order { tools: Some(tools), ..Order::default() });
    }

    /// Until stdin ends.
    async fn run(&mut self, mut served: watch::Receiver<()>) -> Result<()> {
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        loop {
            tokio::select! {
                // The first line is the session's name, which the first greeting should reflect.
                biased;
                line = lines.next_line() => match line.map_err(Error::io("read stdin"))? {
                    Some(line) => self.handle(&line).await,
                    None => return Ok(()),
                },
                Ok(()) = served.changed() => self.greet().await,
            }
        }
    }

    async fn handle(&mut self, line: &str) {
        match serde_json::from_str(line) {
            Ok(Event::Call { id, tool, arguments }) => self.call(id, tool, &arguments),
            Ok(Event::Cancel { id }) => self.cancel(id),
            Ok(Event::Named { name }) => self.follow(name).await,
            Ok(Event::Turn(progress)) => _ = self.progress.send(progress),
            // The parser's own message may quote a tool's arguments.
            Err(error) => tracing::warn!(column = error.column(), "skipped a line from pi"),
        }
    }

    async fn greet(&self) {
        let agent = self.desk.perform(&self.caller(), WhoAmI).await.ok().map(|one| one.agent.handle);
        self.extension.order(Order {
            greeting: Some(greeting(agent.as_ref())),
            status: Some(("yello", agent.map(|agent| format!("yello: {agent}")).unwrap_or_default())),
            ..Order::default()
        });
    }

    async fn follow(&mut self, name: Option<String>) {
        self.is_named = name.is_some();
        if let Some(name) = name
            && let Err(error) = self.desk.perform(&self.caller(), Relabel(name)).await
        {
            self.extension.warn(&error);
        }
    }

    /// Each call is a task, since `poll` may wait.
    fn call(&mut self, id: u64, tool: String, arguments: &str) {
        let arguments = serde_json::from_str::<Map<String, Value>>(arguments);
        let (tools, desk, caller, extension, is_named) =
            (self.tools.clone(), self.desk.clone(), self.caller(), self.extension.clone(), self.is_named);
        let call = async move {
            let outcome = match arguments {
                Err(error) => Err(Error::InvalidText(error.to_string())),
                Ok(arguments) if tool == SetContext::NAME => {
                    set_context(arguments, is_named, &desk, &caller, &extension).await
                }
                Ok(arguments) => {
                    match guard::refuse_other_workspace(&tool, Some(&arguments), &caller, desk.home()) {
                        Ok(()) => tools.run(&caller, &tool, arguments).await,
                        Err(refusal) => Err(refusal),
                    }
                }
            };
            extension.answer(id, outcome);
        };
        self.calls.retain(|_, call| !call.is_finished());
        self.calls.insert(id, tokio::spawn(call));
    }

    fn cancel(&mut self, id: u64) {
        if let Some(call) = self.calls.remove(&id).filter(|call| !call.is_finished()) {
            call.abort();
            let message = "the user stopped this call; it may have taken effect".into();
            self.extension.answer(id, Err(Error::Other { code: "cancelled".into(), message }));
        }
    }

    fn caller(&self) -> Caller {
        Caller::Seat(self.seat.clone())
    }
}

async fn set_context(
    arguments: Map<String, Value>,
    is_named: bool,
    desk: &Desk,
    caller: &Caller,
    extension: &Extension,
) -> Result<String> {
    let context = SetContext::parse(arguments.into(), is_named)?;
    let name = context.name().map(str::to_owned);
    let agent = desk.perform(caller, context).await?;
    extension.order(Order { name, ..Order::default() });
    Ok(text::json_for_a_model(&agent))
}
