//! Bytes in the model's context.

use crate::support::*;

#[test]
fn what_is_always_in_the_context_stays_under_1800_bytes() {
    let mut session = Session::plain(&home(), "one", "startup");
    session.channel.kill();
    (session.channel, session.mcp) = session.host.spawn_channel();
    let instructions = session.mcp.initialize()["instructions"].as_str().unwrap_or_default().len();

    let list = session.mcp.request("tools/list", json!({}));
    let tools = list["result"]["tools"].as_array().unwrap().iter();
    let tools: usize = tools
        .filter(|tool| tool["_meta"]["anthropic/alwaysLoad"] == true)
        .map(|tool| {
            let name = format!("mcp__plugin_yello_yello__{}", text(&tool["name"]));
            json!({"name": name, "description": tool["description"], "input_schema": tool["inputSchema"]})
        })
        .map(|as_sent_to_the_model| as_sent_to_the_model.to_string().len())
        .sum();

    let plugin = tree(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin").as_ref());
    let skill =
        std::fs::read_to_string(plugin.iter().find(|path| path.ends_with("SKILL.md")).unwrap()).unwrap();
    let skill = skill.lines().find_map(|line| line.strip_prefix("description: ")).unwrap().len();

    let _stream = session.attach();
    let greeting = context(&session.switch("two", "clear")).len();
    assert!(
        instructions + tools + skill + greeting < 1_800,
        "{instructions} + {tools} + {skill} + {greeting}"
    );
}

#[test]
fn a_batch_of_one_line_adds_under_170_bytes() {
    let home = home();
    let (mut alice, bob) = (Session::plain(&home, "one", "startup"), Session::named(&home, "bob"));
    alice.mcp.send("bob", "x");
    let added = bob.mcp.next_batch().raw.len() - 1;
    assert!(added < 170, "{added}");
}
