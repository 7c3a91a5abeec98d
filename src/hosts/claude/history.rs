//! Claude Code's saved conversations: a file of JSON lines each, in a folder for each project.

use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Error, Result,
    hosts::json,
    model::{
        Host, SessionKey,
        talk::{Conversation, NativeStatus, Role, Transcript},
    },
    os,
};

/// How much is read of either end of a file, which may have hundreds of megabytes.
const HEAD: u64 = 1 << 20;
const TAIL: u64 = 8 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: String,
    cwd: Option<String>,
    message: Value,
    is_sidechain: bool,
    /// The host's own words to the model.
    is_meta: bool,
}

/// All that are saved, each with its first prompt for a title.
pub fn conversations() -> Vec<Conversation> {
    files().filter_map(|path| conversation(&path)).collect()
}

/// The end of a conversation. One that has had no turn has no file yet.
pub fn transcript(id: &SessionKey) -> Result<Transcript> {
    let Some(path) = files().find(|path| path.file_stem().is_some_and(|stem| *stem == *id.0)) else {
        return Ok(Transcript::default());
    };
    let read = || {
        let mut file = File::open(&path)?;
        let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
        let mut transcript = Transcript { truncated: start > 0, ..Transcript::default() };
        entries(file).for_each(|entry| entry.add_to(&mut transcript));
        io::Result::Ok(transcript)
    };
    read().map_err(Error::io(format!("read {}", path.display())))
}

fn files() -> impl Iterator<Item = PathBuf> {
    let list =
        |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten().map(|it| it.path());
    let root = os::variable("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let root = root.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".claude"));
    list(root.join("projects")).flat_map(list).filter(|path| path.extension().is_some_and(|it| it == "jsonl"))
}

fn conversation(path: &Path) -> Option<Conversation> {
    let (mut cwd, mut start) = (None, Transcript::default());
    for entry in entries(File::open(path).ok()?.take(HEAD)) {
        entry.add_to(&mut start);
        cwd = cwd.or(entry.cwd);
        if !start.messages.is_empty() {
            break;
        }
    }
    Some(Conversation {
        host: Host::Claude,
        id: SessionKey(path.file_stem()?.to_str()?.to_owned()),
        cwd: cwd?,
        title: start.messages.into_iter().next().map(|first| first.text),
        status: NativeStatus::Offline,
        updated_at: path.metadata().and_then(|file| file.modified()).ok().map(Into::into),
    })
}

/// Skips a line that was cut, or is still being written.
fn entries(source: impl Read) -> impl Iterator<Item = Entry> {
    let lines = BufReader::new(source).split(b'\n').map_while(io::Result::ok);
    lines.filter_map(|line| json::parse::<Entry>(&line).ok()).filter(|entry| !entry.is_sidechain)
}

impl Entry {
    fn add_to(&self, transcript: &mut Transcript) {
        let role = match self.r#type.as_str() {
            "user" if !self.is_meta => Role::User,
            "assistant" => Role::Assistant,
            _ => return,
        };
        let content = &self.message["content"];
        transcript.say(role, &json::text_of(content));
        for call in content.as_array().into_iter().flatten().filter(|block| block["type"] == "tool_use") {
            transcript.call(json::word(&call["name"]), &call["input"].to_string());
        }
    }
}
