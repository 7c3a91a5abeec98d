//! Codex's threads as its App Server tells them. Looking loads no thread and subscribes to none.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    app_server::{AppServer, ThreadStatus},
    socket,
};
use crate::{
    Result,
    hosts::json::{text_of, word},
    model::{
        Host, SessionKey, Timestamp,
        talk::{Conversation, NativeStatus, Role, Transcript},
    },
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    data: Vec<T>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: SessionKey,
    cwd: String,
    name: Option<String>,
    preview: Option<String>,
    status: ThreadStatus,
    /// In seconds.
    updated_at: Option<i64>,
    parent_thread_id: Option<String>,
}

/// The latest saved threads, or those in one directory, but none of a subagent.
pub async fn conversations(cwd: Option<&str>) -> Result<Vec<Conversation>> {
    let params = json!({ "limit": 100, "sortKey": "updated_at", "modelProviders": [], "cwd": cwd });
    let threads: Page<Thread> = connect().await?.call("thread/list", params).await?;
    let conversation = |thread: Thread| Conversation {
        host: Host::Codex,
        id: thread.id,
        cwd: thread.cwd,
        title: thread.name.or(thread.preview),
        status: match thread.status {
            ThreadStatus::Idle => NativeStatus::Idle,
            ThreadStatus::Active => NativeStatus::Running,
            ThreadStatus::SystemError => NativeStatus::Failed,
            ThreadStatus::NotLoaded => NativeStatus::Offline,
        },
        updated_at: thread.updated_at.map(|seconds| Timestamp(seconds.saturating_mul(1000))),
    };
    Ok(threads
        .data
        .into_iter()
        .filter(|thread| thread.parent_thread_id.is_none())
        .map(conversation)
        .collect())
}

/// The end of a thread.
pub async fn transcript(id: &SessionKey) -> Result<Transcript> {
    let params = json!({ "threadId": id, "limit": Transcript::MESSAGES, "itemsView": "full" });
    let turns: Page<Value> = connect().await?.call("thread/turns/list", params).await?;
    let mut transcript = Transcript { truncated: turns.next_cursor.is_some(), ..Transcript::default() };
    for item in turns.data.iter().rev().filter_map(|turn| turn["items"].as_array()).flatten() {
        match word(&item["type"]) {
            "userMessage" => transcript.say(Role::User, &text_of(&item["content"])),
            "agentMessage" => transcript.say(Role::Assistant, word(&item["text"])),
            "commandExecution" => transcript.call("shell", word(&item["command"])),
            "mcpToolCall" | "dynamicToolCall" => {
                transcript.call(word(&item["tool"]), &item["arguments"].to_string())
            }
            tool @ ("fileChange" | "webSearch") => transcript.call(tool, ""),
            _ => {}
        }
    }
    Ok(transcript)
}

async fn connect() -> Result<AppServer> {
    Ok(AppServer::connect(&socket::configured().unwrap_or_else(socket::daemon)).await?)
}
