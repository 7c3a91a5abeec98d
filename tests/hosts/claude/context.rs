//! What the plugin costs in the model's context.

use yello_testkit::eventually;
use yello_testkit::real::claude::TOOL_PREFIX;

use super::{live_session, receive};

/// Counted in a real first request, with the host's labels and the names of the deferred tools.
#[test]
#[ignore = "needs the real host"]
fn always_loaded_text_is_under_1800_bytes() {
    // The host does not wait for its servers, and nothing tells when it has taken in their tools.
    let request = eventually("a first request that has the tools", || {
        let (_claude, session) = live_session();
        Some(session.turn("hello")).filter(|request| request.body["tools"].to_string().contains(TOOL_PREFIX))
    });

    let tools = request.body["tools"].as_array().unwrap().iter();
    let tools: Vec<_> =
        tools.filter(|tool| tool["name"].as_str().unwrap().starts_with(TOOL_PREFIX)).collect();
    let names: Vec<_> =
        tools.iter().map(|tool| &tool["name"].as_str().unwrap()[TOOL_PREFIX.len()..]).collect();
    assert_eq!(names, ["acknowledge_batch", "send_message"]);

    // The throwaway home has the word in its path too.
    let is_ours = |line: &&str| line.to_lowercase().replace("/yello-", "").contains("yello");
    let lines: Vec<_> = request.input.lines().filter(is_ours).collect();
    let text = lines.join("\n");
    for part in ["Yello: you are", "Yello carries messages", "- yello:yello: "] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
    assert!(!text.contains("Monitor"), "the mod holds the stream: {text}");

    let schemas: usize = tools.iter().map(|tool| tool.to_string().len()).sum();
    println!("always loaded: {schemas} bytes of tools and {} of text", text.len());
    assert!(schemas + text.len() < 1800, "{schemas} + {}", text.len());
}

#[test]
#[ignore = "needs the real host"]
fn a_one_line_batch_adds_under_170_bytes() {
    let (claude, session) = live_session();

    let batch = receive(&claude.home, &session, None, || claude.home.send(&session.agent(), "x"));

    println!("one batch: {} bytes", batch.raw.len() - 1);
    assert!(batch.raw.len() - 1 < 170, "{}", batch.raw);
}
