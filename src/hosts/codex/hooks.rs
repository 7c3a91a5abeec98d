//! The hooks that follow a thread's life and its turns.

use std::time::Duration;

use serde::Deserialize;

use super::{UNAVAILABLE, coordinator::Placement, notice::NOTICE};
use crate::{
    Error, Result,
    config::Config,
    hosts::hook::{self, Answer},
    model::{Path, Seat, SessionKey},
    ops::{
        Access, Caller, Context, Engine, Operation,
        seat::Vacate,
        session::{Opening, Started},
        turn::{Record, TurnEvent},
    },
    os::{bell::Topic, process},
};

/// How long the first turn waits to learn whether the thread can be reached. It takes milliseconds.
const CONNECT_PATIENCE: Duration = Duration::from_secs(3);

/// The fields that Yello reads of any hook's input.
#[derive(Deserialize)]
struct Input {
    /// In a subagent this is still the root thread.
    session_id: SessionKey,
    #[serde(default)]
    hook_event_name: String,
    #[serde(default)]
    source: String,
    #[serde(default)]
    prompt: String,
    permission_mode: Option<String>,
    /// Set in a subagent.
    agent_id: Option<String>,
}

impl Input {
    /// None in a subagent, whose turns are not its parent's.
    fn read() -> Result<Option<(Self, Placement)>> {
        let input = hook::input::<Self>()?;
        let placement = Placement { thread: input.session_id.clone(), host: process::parent()? };
        Ok(input.agent_id.is_none().then_some((input, placement)))
    }

    /// `event`, with the permission mode.
    fn events(&self, event: TurnEvent) -> Vec<TurnEvent> {
        let bypasses = self.permission_mode.as_deref().map(|mode| mode == "bypassPermissions");
        [event].into_iter().chain(bypasses.map(TurnEvent::Bypasses)).collect()
    }
}

/// SessionStart, which Codex runs in the thread's first turn: gives the thread its agent and its coordinator.
pub fn session_start(engine: &mut Engine) -> Result<Answer> {
    let Some((input, placement)) = Input::read()? else { return Ok(Answer::default()) };
    let opening = if input.source == "compact" { Opening::Compacted } else { Opening::Own };
    let events = input.events(TurnEvent::Began { typed: false, end_is_reported: false });
    start(engine, &placement, opening, events, "SessionStart")
}

/// UserPromptSubmit: notes that a turn began, replaces a coordinator that has ended, and points to mail
/// that cannot be pushed.
pub fn prompt_check(engine: &mut Engine) -> Result<Answer> {
    const EVENT: &str = "UserPromptSubmit";
    let Some((input, placement)) = Input::read()? else { return Ok(Answer::default()) };
    let typed = input.prompt != NOTICE;
    let began = |end_is_reported| input.events(TurnEvent::Began { typed, end_is_reported });
    let answer = engine.transact(&Caller::Seat(placement.key()), Access::Bookkeep, |cx| {
        let Some(mut seat) = served_seat(&placement, cx)? else { return Ok(None) };
        // No hook reports a turn that fails, but the App Server does.
        let events = began(seat.state.path == Some(Path::CodexAppServer));
        cx.record(&mut seat, events)?;
        let Some(agent) = seat.agent else { return Ok(Some(Answer::default())) };
        let must_poll = typed
            && seat.state.path.is_some_and(Path::always_starts_a_turn)
            && cx.actor()?.has_mail_to_poll(cx)?;
        let guard = cx.guard_warnings(&cx.mailbox(agent)?)?.into_iter().next();
        let answer = Answer::context(EVENT, must_poll.then(|| NOTICE.to_owned()));
        Ok(Some(answer.and_tell_user(guard.map(|warning| warning.message))))
    })?;
    answer.map_or_else(|| start(engine, &placement, Opening::Own, began(false), EVENT), Ok)
}

/// Stop, Interrupt and SessionEnd.
pub fn stop(engine: &mut Engine) -> Result<Answer> {
    let Some((input, placement)) = Input::read()? else { return Ok(Answer::default()) };
    let record = |event| Record { seat: placement.key(), events: input.events(event) };
    engine.transact(&Caller::TERMINAL, Access::Bookkeep, |cx| match input.hook_event_name.as_str() {
        "SessionEnd" => Vacate(placement.key()).run(cx),
        "Interrupt" => record(TurnEvent::Interrupted { discards: true }).run(cx).map(drop),
        _ => record(TurnEvent::Ended).run(cx).map(drop),
    })?;
    Ok(Answer::default())
}

fn start(
    engine: &mut Engine,
    placement: &Placement,
    opening: Opening,
    events: Vec<TurnEvent>,
    hook: &'static str,
) -> Result<Answer> {
    // A hook goes on without its settings, but a coordinator would not, and each prompt would add another.
    Config::load(&engine.home().config())?;
    let (caller, start) =
        (Caller::Seat(placement.key()), placement.start(opening, &placement.surroundings()));
    let started = engine.transact(&caller, Access::Bookkeep, |cx| {
        let Started { mut seat, refusal } = start.run(cx)?;
        cx.record(&mut seat, events)?;
        Ok((served_seat(placement, cx)?.is_some(), refusal))
    });
    // Also if the store has failed: the coordinator tries again, and then starts the session itself.
    if !matches!(started, Ok((true, _))) {
        placement.spawn_coordinator(engine.home())?;
    }
    let (_, refusal) = started?;
    let path = engine.wait_for(Topic::Everything, CONNECT_PATIENCE, |engine| {
        engine.transact(&caller, Access::Read, |cx| {
            Ok(served_seat(placement, cx)?.and_then(|it| it.state.path))
        })
    })?;
    engine.transact(&caller, Access::Read, |cx| greet(hook, path, refusal, cx))
}

fn greet(hook: &'static str, path: Option<Path>, refusal: Option<Error>, cx: &Context<'_>) -> Result<Answer> {
    let actor = match cx.actor() {
        Err(Error::SessionUnassigned(_)) => {
            let text =
                "Yello: this thread has no agent. Call mcp__yello__register_agent to send and receive.";
            return Ok(Answer::context(hook, Some(text.into())));
        }
        actor => actor?,
    };
    let status = cx.status(&actor, None)?;
    let [waiting, in_review] = [status.waiting_batches, status.needs_review].map(Option::unwrap_or_default);
    let mut text = format!("Yello: you are {}. Batches waiting: {waiting}.", actor.mailbox.agent.handle);
    if path == Some(Path::Poll) {
        text += " Mail cannot be pushed here: call mcp__yello__poll for it.";
    } else if in_review > 0 {
        text += &format!(" In review: {in_review}; call mcp__yello__poll to read them.");
    }
    let unreachable = path == Some(Path::Poll) && actor.seat.is_some_and(|seat| !seat.state.unattended);
    let (code, advice) = UNAVAILABLE;
    let warnings =
        refusal.iter().map(Error::to_string).chain(unreachable.then(|| format!("{advice} [{code}]")));
    Ok(Answer::context(hook, Some(text)).and_tell_user(warnings.reduce(|all, next| format!("{all}. {next}"))))
}

/// The thread's seat, if a coordinator serves it.
fn served_seat(placement: &Placement, cx: &Context<'_>) -> Result<Option<Seat>> {
    Ok(cx.tx.seat(&placement.key())?.filter(|seat| seat.state.bell.is_some() && cx.is_live(seat)))
}
