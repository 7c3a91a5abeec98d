//! An orchestrator and two workers.

use serde_json::{Value, json};
use yello_testkit::real::claude::{Claude, Session, acknowledge, tool};
use yello_testkit::real::{Held, Reply, Terminal};

use crate::home;

/// A turn in which the test plays the model. Nobody answers a dialog, so each result shows that none opened.
struct Turn<'a> {
    session: &'a Session,
    step: Held,
}

impl<'a> Turn<'a> {
    /// The session's next turn, whatever starts it.
    fn next(session: &'a Session) -> Self {
        Self { session, step: session.model.hold() }
    }

    /// Gives the call's result.
    #[track_caller]
    fn call(&mut self, call: Reply) -> Value {
        std::mem::replace(&mut self.step, self.session.model.hold()).answer(call);
        let request = self.step.request();
        let result = request.input.lines().find_map(|line| serde_json::from_str(line).ok());
        result.unwrap_or_else(|| panic!("no result in {}", request.input))
    }

    /// Acknowledges the batch that started the turn, which must be `text`.
    #[track_caller]
    fn read(&mut self, text: &str, reply: Option<&str>) {
        let batch = self.step.request().batch();
        assert_eq!(batch.texts(), [text]);
        assert_eq!(self.call(acknowledge(&batch, reply))["acknowledged"], true);
    }

    #[track_caller]
    fn end(self) {
        self.session.end_turn(self.step);
    }
}

/// A session in a repository of its own that has registered, in a turn that is still open.
#[track_caller]
fn register<'a>(session: &'a Session, name: &str, role: &str) -> Turn<'a> {
    session.await_subscriber("mod");
    let mut turn = Turn::next(session);
    session.say("join the team");
    turn.step.request();
    assert_eq!(turn.call(tool("register_agent", json!({"name": name, "role": role})))["agent"]["role"], role);
    turn
}

fn rows(list: &Value, fields: [&str; 4]) -> Vec<String> {
    let row = |item: &Value| fields.map(|field| item[field].as_str().unwrap_or("-")).join(" ");
    list.as_array().expect("a list").iter().map(row).collect()
}

#[test]
#[ignore = "needs the real host"]
fn a_broadcast_a_blocked_worker_and_its_answer_are_one_thread_on_the_board() {
    let claude = Claude::set_up(&home());
    let [lead, api, web] = ["lead", "api", "web"].map(|folder| claude.start(folder));
    register(&api, "api", "worker").end();
    register(&web, "web", "worker").end();
    let [mut api_turn, mut web_turn] = [&api, &web].map(Turn::next);

    let mut lead_turn = register(&lead, "lead", "orchestrator");
    let order = json!({"to": "role:worker", "type": "instruction", "text": "Move to schema 2."});
    let instruction = lead_turn.call(tool("send_message", order))["sent"][0]["id"].take();
    lead_turn.end();
    web_turn.read("Move to schema 2.", None);
    web_turn.call(tool("update_status", json!({"status": "working"})));
    web_turn.end();

    let mut lead_turn = Turn::next(&lead);
    api_turn.read("Move to schema 2.", None);
    api_turn.call(tool("update_status", json!({"status": "blocked", "summary": "No migration key"})));
    let question = json!({"to": "lead", "type": "question", "text": "Which key?", "reply_to": instruction});
    api_turn.call(tool("send_message", question));
    api_turn.end();

    let mut api_turn = Turn::next(&api);
    lead_turn.read("Which key?", Some("The staging one."));
    api_turn.read("The staging one.", None);
    api_turn.end();

    let conversation = [
        "lead api instruction acknowledged",
        "lead web instruction acknowledged",
        "api lead question acknowledged",
        "lead api response acknowledged",
    ];
    let board = lead_turn.call(tool("get_board", json!({})));
    let thread = lead_turn.call(tool("get_thread", json!({"message": instruction})));
    lead_turn.end();
    assert_eq!(rows(&board["recent"], ["from", "to", "type", "state"]), conversation);
    assert_eq!(thread["messages"], board["recent"]);
    assert_eq!(
        rows(&board["agents"], ["handle", "host", "role", "status"]),
        ["api claude worker blocked", "lead claude orchestrator -", "web claude worker working"]
    );

    let screen = Terminal::start(&claude.home.command(&["board", "--watch"]));
    assert!(screen.await_text("3 of 3 online").contains("| No migration key"));
    screen.press("Enter");
    assert_eq!(screen.await_text("Thread of m4").matches("[acknowledged]").count(), conversation.len());
}
