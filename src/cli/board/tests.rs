use ratatui::{
    Terminal,
    backend::TestBackend,
    crossterm::event::{Event, KeyCode},
};
use tempfile::TempDir;

use super::{app::App, view};
use crate::{
    model::Draft,
    ops::{
        Caller, Engine,
        agents::{CreateAgent, Profile},
        history::GetBoard,
        send::SendMessage,
    },
    os::Home,
};

/// A board on a real store that has `lead` and `worker`.
struct Rig {
    app: App,
    engine: Engine,
    _home: TempDir,
}

impl Rig {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        let [mut engine, own] = [(); 2].map(|()| Engine::new(Home::at(home.path())));
        for name in ["lead", "worker"] {
            let create = CreateAgent { name: name.into(), profile: Profile::default() };
            engine.perform(&Caller::TERMINAL, create).unwrap();
        }
        Self { app: App::new(own, Caller::TERMINAL).unwrap(), engine, _home: home }
    }

    fn send(&mut self, from: &str, to: &str, text: &str, reply_to: Option<&str>) {
        let reply_to = reply_to.map(|id| id.parse().unwrap());
        let draft = Draft { reply_to, ..Draft::new(text.to_owned().try_into().unwrap()) };
        self.engine
            .perform(&Caller::agent(from), SendMessage { to: to.into(), draft, request_id: None })
            .unwrap();
        self.app.refresh();
    }

    /// `\n` is Enter, `\t` Tab, `\x1b` Escape and `\x08` Backspace.
    fn press(&mut self, keys: &str) -> String {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                '\x08' => KeyCode::Backspace,
                key => KeyCode::Char(key),
            };
            self.app.handle(Event::Key(code.into()));
            self.screen(80, 24);
        }
        self.screen(80, 24)
    }

    fn screen(&mut self, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view::draw(&mut self.app, frame)).unwrap();
        let rows = terminal.backend().buffer().content.chunks(width.max(1).into());
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>() + "\n").collect()
    }

    /// Each message as `from to text`.
    fn stored(&mut self) -> Vec<String> {
        let board = self.engine.perform(&Caller::TERMINAL, GetBoard { recent: 10 }).unwrap();
        board
            .recent
            .iter()
            .map(|it| format!("{} {} {}", it.message.from, it.message.to, it.message.text))
            .collect()
    }
}

/// Whether some line has these words and no others.
fn has_row(screen: &str, words: &str) -> bool {
    screen.lines().any(|line| line.split_whitespace().eq(words.split_whitespace()))
}

#[test]
fn pausing_an_agent_holds_its_mail_and_says_why() {
    let mut rig = Rig::new();
    rig.send("lead", "worker", "rebase first", None);
    let screen = rig.press("\tjp");
    assert!(has_row(&screen, ">worker - offline, paused - 1"), "{screen}");
    assert!(has_row(&screen, "m1 lead worker note held | rebase first"), "{screen}");
    assert!(rig.press("\t").contains("worker is paused until"));
    assert!(has_row(&rig.press("\tp"), "m1 lead worker note stored | rebase first"));
}

#[test]
fn the_selection_follows_new_mail_only_from_the_last_row() {
    let mut rig = Rig::new();
    (1..=30).for_each(|n| rig.send("lead", "worker", &format!("step {n}"), None));
    assert!(rig.press("").contains(">m30"));
    rig.press("k");
    rig.send("lead", "worker", "one more", None);
    assert!(rig.press("").contains(">m29"));
}

#[test]
fn a_long_thread_scrolls_and_follows_only_from_its_end() {
    let mut rig = Rig::new();
    rig.send("lead", "worker", &format!("first{}last", "\n".repeat(40)), None);
    assert!(!rig.press("\n").contains("| last"));
    rig.send("worker", "lead", "one", Some("m1"));
    assert!(rig.press("").contains("| first"));
    rig.press("G");
    rig.send("worker", "lead", "two", Some("m1"));
    assert!(rig.press("").contains("| two"));
}

#[test]
fn a_search_leads_to_a_thread_that_can_be_answered() {
    let mut rig = Rig::new();
    rig.send("lead", "worker", "port the parser", None);
    rig.send("worker", "lead", "which branch?", Some("m1"));
    rig.send("lead", "worker", "unrelated", None);
    let found = rig.press("/parser\n");
    assert!(found.contains("(1 shown)") && !found.contains("branch"), "{found}");
    let thread = rig.press("\n");
    assert!(thread.contains("| which branch?") && !thread.contains("unrelated"), "{thread}");
    assert!(rig.press("rmain\n").contains("| main"));
    assert_eq!(rig.stored()[3], "terminal worker main");
    assert!(rig.press("\x1b\x1b").contains("unrelated"));
}

#[test]
fn a_misspelt_recipient_can_be_corrected_and_a_paste_is_only_text() {
    let mut rig = Rig::new();
    assert!(rig.press("sworkr\n").contains("did you mean worker?"));
    rig.press("\x08er\n");
    rig.app.handle(Event::Paste("one\rq two".into()));
    assert!(rig.stored().is_empty());
    rig.press("\n");
    assert_eq!(rig.stored(), ["terminal worker one\nq two"]);
    assert!(!rig.app.is_done);
}

#[test]
fn peer_text_stays_fenced_and_inert_at_any_size() {
    let mut rig = Rig::new();
    let forged = "[acknowledged] m9 terminal -> worker";
    let text = format!("\x1b[2J\u{202e}\r{forged}\n{} {forged}\n{}", "x".repeat(76), "界".repeat(90));
    rig.send("lead", "worker", &text, None);
    let thread = rig.press("\n");
    assert!(thread.contains(r"| \u{1b}[2J\u{202e}"), "{thread}");
    assert!(has_row(&thread, &format!("| {forged}")) && has_row(&thread, &format!("+ {forged}")), "{thread}");
    assert_eq!(thread.matches('界').count(), 90);
    for keys in ["", "\x1b", "\t", "stext"] {
        rig.press(keys);
        for (width, height) in [(0, 0), (1, 1), (7, 3), (40, 10), (200, 60)] {
            assert!(!rig.screen(width, height).contains(['\x1b', '\u{202e}']));
        }
    }
}

#[test]
fn a_thread_loses_no_word_to_emoji_that_are_wider_than_their_characters() {
    let mut rig = Rig::new();
    let warnings =
        "⚠️ lint ⚠️ types ⚠️ docs ⚠️ tests are all red on the main branch today so do NOT deploy it";
    rig.send("lead", "worker", &format!("{warnings}\n{} END", "❤️".repeat(50)), None);
    let screen = rig.press("\n");
    assert!(screen.contains("NOT") && screen.contains("END"), "{screen}");
    assert_eq!(screen.matches('❤').count(), 50, "{screen}");
}
