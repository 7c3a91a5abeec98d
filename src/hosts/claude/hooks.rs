//! The hooks that follow a session's life and its turns.

use std::path::PathBuf;

use serde::Deserialize;

use super::NOTICE;
use crate::{
    Error, Result,
    hosts::hook::{self, Answer},
    model::{BatchId, Path, Seat, SessionKey},
    ops::{
        Access, Caller, Context, Engine, Operation,
        seat::SeatSpec,
        session::{Opening, StartSession, Started},
        turn::{Record, TurnEvent},
    },
    os::{process, variable, workspace},
};

const MONITOR_INSTRUCTION: &str = "To receive mail, run `yello delivery ticket --no-pretty` (or call stream_ticket), \
    then start Monitor with description \"Yello\", timeout_ms 1800000 and ws {url, protocols} from its data. \
    Load Monitor with ToolSearch; if none, call poll.";

/// Each expiry wakes the model, so an unattended session stops arming after this many empty watches.
const MAX_EMPTY_WATCHES: u32 = 2;

/// The fields that Yello reads of any hook's input.
#[derive(Deserialize)]
struct Input {
    session_id: SessionKey,
    cwd: Option<PathBuf>,
    #[serde(default)]
    hook_event_name: String,
    #[serde(default)]
    source: String,
    #[serde(default)]
    prompt: String,
    permission_mode: Option<String>,
    /// The same from the mod, for SessionStart. The host does not let a mod set the field above.
    yello_mode: Option<String>,
    /// Set in a subagent.
    agent_id: Option<String>,
    /// The plugin's mod is loaded and means to hold the stream.
    #[serde(default)]
    yello_mod: bool,
}

impl Input {
    fn start(&self, seat: SeatSpec) -> StartSession {
        let opening = match self.source.as_str() {
            "clear" | "fork" => Opening::Successor,
            "compact" => Opening::Compacted,
            "startup" | "resume" => Opening::Own,
            // Not SessionStart, which must then have failed. Keeping the agent loses no mail.
            _ => Opening::Successor,
        };
        let workspace = self.cwd.as_deref().map(workspace::at).or_else(workspace::current);
        super::start(seat, self.session_id.clone(), opening, workspace)
    }

    fn bypasses(&self) -> Option<TurnEvent> {
        self.permission_mode.as_deref().or(self.yello_mode.as_deref()).map(bypasses)
    }

    fn has_mod(&self, cx: &Context<'_>) -> bool {
        self.yello_mod && cx.config.auto_stream
    }
}

fn bypasses(mode: &str) -> TurnEvent {
    TurnEvent::Bypasses(mode == "bypassPermissions")
}

/// The seat of the host that runs this hook.
pub(super) fn own_seat() -> Result<SeatSpec> {
    let named = variable("CLAUDE_PID").and_then(|pid| process::identify(pid.parse().ok()?));
    named.map_or_else(process::parent, Ok).map(super::seat)
}

/// SessionStart: gives the session its agent, and says how mail will reach it.
pub fn session_start(engine: &mut Engine) -> Result<Answer> {
    let (input, spec) = (hook::input::<Input>()?, own_seat()?);
    let (caller, start) = (Caller::Seat(spec.key.clone()), input.start(spec));
    engine.transact(&caller, Access::Bookkeep, |cx| {
        let Started { mut seat, refusal } = start.run(cx)?;
        seat.state.mod_expected_since = input.has_mod(cx).then_some(cx.now);
        cx.record(&mut seat, input.bypasses())?;
        let greeting = greeting(&seat, refusal.as_ref(), cx)?;
        Ok(Answer::context("SessionStart", Some(greeting)).and_tell_user(refusal))
    })
}

fn greeting(seat: &Seat, refusal: Option<&Error>, cx: &Context<'_>) -> Result<String> {
    if seat.agent.is_none() {
        return Ok("Yello: this session has no agent. Call register_agent to send and receive.".into());
    }
    let actor = cx.actor()?;
    let status = cx.status(&actor, None)?;
    let mut text = format!("Yello: you are {}", actor.mailbox.agent.handle);
    text += &match refusal {
        Some(Error::OwnedElsewhere { what, .. }) => format!(", because another live session holds {what}."),
        Some(_) => ", because YELLO_AGENT is not a valid handle.".into(),
        None => ".".into(),
    };
    text += match subscriber(seat, cx) {
        Some(_) => " Stream connected.",
        None if seat.state.awaits_mod(cx.now).is_some() => " Stream connecting by itself.",
        None => " No stream.",
    };
    text += &format!(" Batches waiting: {}.", status.waiting_batches.unwrap_or_default());
    if let Some(count @ 1..) = status.needs_review {
        text += &format!(" In review: {count}; call poll to read them.");
    }
    if wants_monitor(seat, cx)? {
        text = format!("{text} {MONITOR_INSTRUCTION}");
    }
    Ok(text)
}

/// UserPromptSubmit: notes that a turn began and what entered it, and asks for a missing stream.
pub fn prompt_check(engine: &mut Engine) -> Result<Answer> {
    let (input, spec) = (hook::input::<Input>()?, own_seat()?);
    if input.agent_id.is_some() {
        return Ok(Answer::default());
    }
    let delivered = delivered(&input.prompt);
    engine.transact(&Caller::TERMINAL, Access::Bookkeep, |cx| {
        let mut seat = match cx.tx.seat(&spec.key)? {
            Some(seat) if seat.session.as_ref() == Some(&input.session_id) => seat,
            _ => input.start(spec).run(cx)?.seat,
        };
        seat.state.mod_expected_since =
            input.has_mod(cx).then(|| seat.state.mod_expected_since.unwrap_or(cx.now));
        let began = TurnEvent::Began { typed: delivered.is_none(), end_is_reported: input.has_mod(cx) };
        cx.record(
            &mut seat,
            [began].into_iter().chain(delivered.map(TurnEvent::Observed)).chain(input.bypasses()),
        )?;

        let ask = wants_monitor(&seat, cx)?.then(|| format!("Yello: no stream. {MONITOR_INSTRUCTION}"));
        // The mod keeps these under the prompt by itself.
        let unseen = seat.agent.filter(|_| subscriber(&seat, cx) != Some(Path::Mod));
        let guard = unseen.map(|agent| cx.guard_warnings(&cx.mailbox(agent)?)).transpose()?;
        Ok(Answer::context("UserPromptSubmit", ask)
            .and_tell_user(guard.into_iter().flatten().next().map(|it| it.message)))
    })
}

/// Stop and StopFailure: notes that the turn is over, which lets retries go.
pub fn stop(engine: &mut Engine) -> Result<Answer> {
    let input = hook::input::<Input>()?;
    let ended = if input.hook_event_name == "StopFailure" { TurnEvent::Failed } else { TurnEvent::Ended };
    let events = [ended].into_iter().chain(input.bypasses()).collect();
    engine.perform(&Caller::TERMINAL, Record { seat: own_seat()?.key, events })?;
    Ok(Answer::default())
}

/// What the mod reports by running a command.
#[derive(Debug)]
pub enum ModEvent {
    /// The user stopped the turn.
    Interrupt,
    /// A turn began for input that had been queued, so no hook ran just now.
    TurnStart,
    /// A turn ended, perhaps in a way that runs no Stop hook.
    TurnEnd,
    /// The session is in this permission mode.
    Mode(String),
}

/// Records what the mod saw. Its commands inherit an outer host's `CLAUDE_PID`, so the parent it is.
pub fn mod_event(engine: &mut Engine, event: ModEvent) -> Result<Answer> {
    let event = match event {
        // A note that was appended stays queued, and enters with the user's next prompt.
        ModEvent::Interrupt => TurnEvent::Interrupted { discards: false },
        ModEvent::TurnStart => TurnEvent::Began { typed: false, end_is_reported: true },
        ModEvent::TurnEnd => TurnEvent::Ended,
        ModEvent::Mode(mode) => bypasses(&mode),
    };
    engine.perform(
        &Caller::TERMINAL,
        Record { seat: super::seat(process::parent()?).key, events: vec![event] },
    )?;
    Ok(Answer::default())
}

fn subscriber(seat: &Seat, cx: &Context<'_>) -> Option<Path> {
    seat.state.subscriber().filter(|_| cx.is_live(seat))
}

fn wants_monitor(seat: &Seat, cx: &Context<'_>) -> Result<bool> {
    let state = &seat.state;
    let missing = subscriber(seat, cx).is_none() && state.awaits_mod(cx.now).is_none();
    let wanted = cx.config.ask_for_monitor && !state.unattended && state.empty_watches < MAX_EMPTY_WATCHES;
    Ok(match seat.agent {
        Some(agent) if missing && wanted => !cx.tx.agent(agent)?.paused,
        _ => false,
    })
}

/// The batches that a prompt shows to have entered, or none if the user typed it.
fn delivered(prompt: &str) -> Option<Vec<BatchId>> {
    if let Some(batch) = prompt.strip_prefix(NOTICE).and_then(|id| id.trim_end().parse().ok()) {
        return Some(vec![batch]);
    }
    // A peer's lines are fenced, so only a real header starts one like this.
    let header = |line: &str| {
        line.trim_start_matches("<event>").strip_prefix("YELLO batch ")?.split(' ').next()?.parse().ok()
    };
    let from_the_host = ["<task-notification>", "<channel ", "<cross-session-message"]
        .iter()
        .any(|tag| prompt.starts_with(tag));
    from_the_host.then(|| prompt.lines().filter_map(header).collect())
}
