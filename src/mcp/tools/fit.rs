//! Fits history into one tool result, so that the host never cuts the JSON. What is left out is
//! said to be, with the way to it.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    model::{Presence, render::Layout, text::json_for_a_model},
    ops::{
        agents::AgentView,
        chats::{Entry, History},
        history::Board,
    },
};

/// More than a result takes around its lists.
const FRAME: usize = 100;
/// How many bytes of each text a board shows.
const PREVIEW: usize = 200;

/// A message with all or part of its text.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Excerpt {
    #[serde(flatten)]
    entry: Entry,
    /// The byte at which the text goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// How many attached paths are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    more_files: Option<usize>,
}

impl Excerpt {
    /// At most `length` bytes of the text, from `offset` on.
    fn of(mut entry: Entry, offset: usize, length: usize) -> Self {
        let text = &entry.message.text;
        let [start, end] = [offset, offset.saturating_add(length)].map(|at| text.floor_char_boundary(at));
        let next_offset = (end < text.len()).then_some(end);
        entry.message.text = text[start..end].to_owned();
        Self { entry, next_offset, more_files: None }
    }

    /// Nearly as much from `offset` on as `room` holds.
    fn within(room: usize, mut entry: Entry, offset: usize, layout: &Layout) -> Self {
        let files = &mut entry.message.files.0;
        let kept = fitting(files.iter(), room / 2, layout);
        let more_files = Some(files.drain(kept..).count()).filter(|&count| count > 0);
        let mut length = room;
        loop {
            let excerpt = Self { more_files, ..Self::of(entry.clone(), offset, length) };
            if length == 0 || size(&excerpt, layout) <= room {
                return excerpt;
            }
            length = length * 7 / 8;
        }
    }
}

/// As many whole messages as fit. Only one that would not fit alone is cut.
pub(super) fn history(History { mut messages, cursor, has_more }: History, layout: &Layout) -> String {
    let room = layout.size - FRAME;
    let (found, whole) = (messages.len(), fitting(&messages, room, layout));
    messages.truncate(whole.max(1));
    let cursor = messages.last().map(|entry| entry.message.id).or(cursor);
    let has_more = has_more || messages.len() < found;
    let excerpt = |entry| match whole {
        0 => Excerpt::within(room, entry, 0, layout),
        _ => Excerpt::of(entry, 0, usize::MAX),
    };
    let messages: Vec<_> = messages.into_iter().map(excerpt).collect();
    json_for_a_model(&json!({ "messages": messages, "cursor": cursor, "hasMore": has_more }))
}

/// One message, with its text from `offset` on.
pub(super) fn rest_of(entry: Entry, offset: usize, layout: &Layout) -> String {
    json_for_a_model(&json!({ "messages": [Excerpt::within(layout.size - FRAME, entry, offset, layout)] }))
}

/// The latest messages in up to half the room, and agents in the rest.
pub(super) fn board(Board { agents, recent }: Board, layout: &Layout) -> String {
    let room = layout.size - FRAME;
    let mut recent: Vec<_> = recent.into_iter().map(|entry| Excerpt::of(entry, 0, PREVIEW)).collect();
    for excerpt in &mut recent {
        excerpt.more_files = Some(excerpt.entry.message.files.0.drain(..).count()).filter(|&count| count > 0);
    }
    recent.drain(..recent.len() - fitting(recent.iter().rev(), room / 2, layout));
    let mut board = roster(agents, room - size(&recent, layout), layout);
    board["recent"] = json!(recent);
    json_for_a_model(&board)
}

pub(super) fn agents(agents: Vec<AgentView>, layout: &Layout) -> String {
    json_for_a_model(&roster(agents, layout.size - FRAME, layout))
}

/// If the agents do not fit, summaries are cut, and then agents are left out: first the offline ones with no mail.
fn roster(mut agents: Vec<AgentView>, room: usize, layout: &Layout) -> Value {
    if size(&agents, layout) > room {
        for summary in agents.iter_mut().filter_map(|agent| agent.summary.as_mut()) {
            if summary.len() > PREVIEW {
                summary.replace_range(summary.floor_char_boundary(PREVIEW).., "…");
            }
        }
        agents.sort_by_key(|agent| (agent.presence == Presence::Offline, agent.unread == 0));
    }
    let (shown, left_out) = agents.split_at(fitting(&agents, room, layout));
    let mut roster = json!({ "agents": shown });
    if !left_out.is_empty() {
        roster["moreAgents"] = left_out.len().into();
    }
    roster
}

/// How many of the first `items` a list of `room` holds.
fn fitting(items: impl IntoIterator<Item: Serialize>, room: usize, layout: &Layout) -> usize {
    let left = |room: &mut usize, item| room.checked_sub(size(&item, layout) + 1).map(|left| *room = left);
    items.into_iter().scan(room, left).count()
}

fn size(value: &impl Serialize, layout: &Layout) -> usize {
    layout.measure(&json_for_a_model(value))
}
