//! A message as Markdown, for exports and mirrors.

use super::{Message, MessageState, text};

/// One section, ending in a blank line.
///
/// The peer's words are in a code block, so no link, image or tag in them is live, and each of
/// their lines starts with a fence, so none can close the block.
pub fn section(message: &Message, state: Option<MessageState>) -> String {
    let Message { id, from, to, sent_at, kind, priority, reply_to, .. } = message;
    let mut section = format!("## {id} `{from}` to `{to}`\n\n{sent_at}, {kind}, {priority} priority");
    section.extend(reply_to.map(|parent| format!(", in reply to {parent}")));
    section.extend(state.map(|state| format!(", {state}")));
    section.push_str("\n\n```text\n");
    for (fence, line) in message.fenced_lines() {
        section.extend([fence, &text::inert_for_a_model(line), "\n"]);
    }
    section + "```\n\n"
}
