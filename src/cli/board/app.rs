//! What the live board shows, and what each key does to it.

use ratatui::{
    crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers},
    widgets::TableState,
};

use crate::{
    Result,
    cli::Show,
    model::{Draft, Handle, Kind, MessageId, terms::Terms},
    ops::{
        Access, Caller, Engine,
        agents::AgentView,
        chats::Entry,
        control::Action,
        history::{GetBoard, GetThread, Page},
        search::Search,
        send::SendMessage,
    },
    os::Home,
};

/// How many messages a list holds.
const LISTED: u32 = 200;
/// How many messages of a thread are shown.
const THREAD: u32 = 2_000;

pub(super) struct App {
    engine: Engine,
    caller: Caller,
    pub agents: Rows<AgentView>,
    /// The latest messages, or the latest that match `search`. Oldest first.
    pub messages: Rows<Entry>,
    pub search: Option<String>,
    /// Covers the lists while it is open.
    pub thread: Option<Thread>,
    pub focus: Focus,
    pub prompt: Option<Prompt>,
    /// What came of the last key.
    pub notice: Option<String>,
    /// Why what is shown may be out of date.
    pub trouble: Option<String>,
    pub is_done: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Focus {
    Agents,
    Messages,
}

/// A list with one row selected, unless it is empty.
pub(super) struct Rows<T> {
    pub items: Vec<T>,
    pub state: TableState,
}

pub(super) struct Thread {
    /// The message that it was opened from.
    pub of: MessageId,
    pub messages: Vec<Entry>,
    pub has_more: bool,
    /// The first line on the screen. None until drawing has found the line of `of`.
    pub top: Option<usize>,
    /// Its last line is on the screen, so new messages scroll into view.
    pub is_at_end: bool,
}

/// A line being typed.
pub(super) struct Prompt {
    pub purpose: Purpose,
    pub text: String,
}

#[derive(Clone)]
pub(super) enum Purpose {
    Search,
    Recipient,
    Message { to: String, reply_to: Option<MessageId> },
}

impl<T> Rows<T> {
    fn new() -> Self {
        Self { items: Vec::new(), state: TableState::new() }
    }

    pub fn selected(&self) -> Option<&T> {
        self.items.get(self.state.selected()?)
    }

    fn select(&mut self, row: usize) {
        self.state.select(self.items.len().checked_sub(1).map(|last| row.min(last)));
    }

    fn step(&mut self, rows: isize) {
        self.select(self.state.selected().unwrap_or_default().saturating_add_signed(rows));
    }

    /// Keeps the selection on the same item, so that a key never acts on one that slid under it.
    fn replace<K: PartialEq>(&mut self, items: Vec<T>, key: impl Fn(&T) -> K) {
        let selected = self.selected().map(&key);
        self.items = items;
        self.select(self.items.iter().position(|item| Some(key(item)) == selected).unwrap_or_default());
    }
}

impl App {
    pub fn new(engine: Engine, caller: Caller) -> Result<Self> {
        let mut app = Self {
            engine,
            caller,
            agents: Rows::new(),
            messages: Rows::new(),
            search: None,
            thread: None,
            focus: Focus::Messages,
            prompt: None,
            notice: None,
            trouble: None,
            is_done: false,
        };
        app.load().map(|()| app)
    }

    pub fn home(&self) -> &Home {
        self.engine.home()
    }

    /// Reads the store again. If that fails, the last good view stays.
    pub fn refresh(&mut self) {
        self.trouble = self.load().err().map(|error| error.to_string());
    }

    fn load(&mut self) -> Result<()> {
        let board = self.engine.perform(&self.caller, GetBoard { recent: LISTED })?;
        self.agents.replace(board.agents, |agent| agent.handle.clone());
        let messages = match &self.search {
            None => board.recent,
            Some(words) => {
                let search = Search { terms: Terms::parse(words)?, filter: None, page: Page::first(LISTED) };
                search.run(&mut self.engine, &self.caller)?.messages.into_iter().rev().collect()
            }
        };
        let follows = self.messages.state.selected().is_none_or(|row| row + 1 == self.messages.items.len());
        self.messages.replace(messages, |entry| entry.message.id);
        if follows {
            self.messages.select(usize::MAX);
        }
        if let Some(thread) = &mut self.thread {
            let read = GetThread { message: thread.of, page: Page::first(THREAD) };
            let page = self.engine.perform(&self.caller, read)?;
            if thread.is_at_end && page.messages.len() > thread.messages.len() {
                thread.top = Some(usize::MAX);
            }
            (thread.messages, thread.has_more) = (page.messages, page.has_more);
        }
        Ok(())
    }

    pub fn handle(&mut self, event: Event) {
        let done = match (event, &mut self.prompt) {
            (Event::Key(KeyEvent { code: KeyCode::Char('c'), modifiers: KeyModifiers::CONTROL, .. }), _) => {
                self.is_done = true;
                return;
            }
            (Event::Paste(text), Some(prompt)) => {
                // Terminals paste a line break as a carriage return.
                prompt.text.push_str(&text.replace("\r\n", "\n").replace('\r', "\n"));
                Ok(None)
            }
            (Event::Key(key), Some(_)) => self.edit(key),
            (Event::Key(key), None) => self.command(key.code),
            _ => return,
        };
        self.notice = done.unwrap_or_else(|error| Some(error.to_string()));
    }

    fn command(&mut self, key: KeyCode) -> Result<Option<String>> {
        match (key, self.focus) {
            (KeyCode::Char('q'), _) => self.is_done = true,
            (KeyCode::Up | KeyCode::Char('k'), _) => self.step(-1),
            (KeyCode::Down | KeyCode::Char('j'), _) => self.step(1),
            (KeyCode::PageUp, _) => self.step(-10),
            (KeyCode::PageDown, _) => self.step(10),
            (KeyCode::Home | KeyCode::Char('g'), _) => self.step(isize::MIN),
            (KeyCode::End | KeyCode::Char('G'), _) => self.step(isize::MAX),
            (KeyCode::Char('/'), _) => self.ask(Purpose::Search),
            (KeyCode::Char('r'), _) => self.ask_for_reply(),
            (KeyCode::Esc, _) if self.thread.is_some() => self.thread = None,
            _ if self.thread.is_some() => {}
            (KeyCode::Esc, _) if self.search.is_some() => self.list(None),
            (KeyCode::Tab | KeyCode::BackTab, Focus::Agents) => self.focus = Focus::Messages,
            (KeyCode::Tab | KeyCode::BackTab, Focus::Messages) => self.focus = Focus::Agents,
            (KeyCode::Enter, Focus::Messages) => self.open_thread(),
            (KeyCode::Char('s'), Focus::Messages) => self.ask(Purpose::Recipient),
            (KeyCode::Char('s') | KeyCode::Enter, Focus::Agents) => {
                let to = self.agents.selected().map(|agent| agent.handle.to_string());
                self.ask(to.map_or(Purpose::Recipient, |to| Purpose::Message { to, reply_to: None }));
            }
            (KeyCode::Char('p'), Focus::Agents) => return self.toggle_pause(),
            (KeyCode::Char('p'), Focus::Messages) => {
                return Ok(Some("Press Tab and choose an agent first.".into()));
            }
            _ => {}
        }
        Ok(None)
    }

    fn step(&mut self, rows: isize) {
        match (&mut self.thread, self.focus) {
            (Some(thread), _) => thread.top = thread.top.map(|top| top.saturating_add_signed(rows)),
            (None, Focus::Agents) => self.agents.step(rows),
            (None, Focus::Messages) => self.messages.step(rows),
        }
    }

    fn ask(&mut self, purpose: Purpose) {
        self.prompt = Some(Prompt { purpose, text: String::new() });
    }

    /// To the selected message, or to the last in the open thread that the person did not write.
    fn ask_for_reply(&mut self) {
        let own = self.engine.acted_as();
        let parent = match &self.thread {
            Some(Thread { messages, .. }) => {
                messages.iter().rfind(|entry| Some(&entry.message.from) != own).or(messages.last())
            }
            None => self.messages.selected(),
        };
        let Some(Entry { message, .. }) = parent else { return };
        let Handle(to) = if Some(&message.from) == own { &message.to } else { &message.from }.clone();
        self.ask(Purpose::Message { to, reply_to: Some(message.id) });
    }

    fn open_thread(&mut self) {
        let open = |entry: &Entry| Thread {
            of: entry.message.id,
            messages: vec![],
            has_more: false,
            top: None,
            is_at_end: false,
        };
        self.thread = self.messages.selected().map(open);
        self.refresh();
    }

    fn list(&mut self, search: Option<String>) {
        (self.search, self.thread, self.messages, self.focus) = (search, None, Rows::new(), Focus::Messages);
        self.refresh();
    }

    fn toggle_pause(&mut self) -> Result<Option<String>> {
        let Some(AgentView { handle, paused, .. }) = self.agents.selected() else { return Ok(None) };
        let (action, done) = match paused {
            true => (Action::Resume, format!("{handle} gets mail again.")),
            false => (Action::Pause, format!("Mail for {handle} is held until you press p again.")),
        };
        self.engine.transact(&self.caller, Access::Commit, |cx| {
            cx.actor()?;
            cx.steer(cx.find_agent(&handle.0)?, action)
        })?;
        self.refresh();
        Ok(Some(done))
    }

    fn edit(&mut self, key: KeyEvent) -> Result<Option<String>> {
        let Some(prompt) = &mut self.prompt else { return Ok(None) };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('u'), true) => prompt.text.clear(),
            (KeyCode::Char(c), false) => prompt.text.push(c),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = prompt.text.pop(),
            (KeyCode::Esc, _) => self.prompt = None,
            (KeyCode::Enter, _) => {
                let (purpose, text) = (prompt.purpose.clone(), prompt.text.clone());
                return self.submit(purpose, text);
            }
            _ => {}
        }
        Ok(None)
    }

    /// After an error the prompt stays, with what was typed.
    fn submit(&mut self, purpose: Purpose, text: String) -> Result<Option<String>> {
        match purpose {
            Purpose::Search => {
                Terms::parse(&text)?;
                self.prompt = None;
                self.list(Some(text));
                Ok(None)
            }
            Purpose::Recipient => {
                let to = text.trim().to_owned();
                self.engine.transact(&self.caller, Access::Read, |cx| cx.check_audience(&to))?;
                self.ask(Purpose::Message { to, reply_to: None });
                Ok(None)
            }
            Purpose::Message { to, reply_to } => {
                let kind = if reply_to.is_some() { Kind::Response } else { Kind::default() };
                let draft = Draft { kind, reply_to, ..Draft::new(text.try_into()?) };
                let sent =
                    self.engine.perform(&self.caller, SendMessage { to, draft, request_id: None })?.sent;
                crate::cli::summon_forwarder(&mut self.engine)?;
                self.prompt = None;
                self.refresh();
                Ok(Some(match sent.as_slice() {
                    [one] => one.show(),
                    all => format!("Stored for {} agents.", all.len()),
                }))
            }
        }
    }
}
