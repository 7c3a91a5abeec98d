//! Draws the live board. A peer's words appear only inert and behind a fence.

use ratatui::{
    Frame,
    buffer::CellWidth,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style, Stylize},
    text::{Line, Span},
    widgets::{Block, Borders, Cell, Paragraph, Row, Table},
};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    app::{App, Focus, Prompt, Purpose, Rows, Thread},
    one_line,
};
use crate::{
    cli::show::{cell, heading},
    model::{Handle, Message, MessageState, Presence, Priority, WorkStatus, text},
    ops::{agents::AgentView, chats::Entry},
};

/// Narrower than this, the lists leave out the columns that matter least.
const WIDE: u16 = 110;
const DETAIL_LINES: u16 = 4;

pub(super) fn draw(app: &mut App, frame: &mut Frame<'_>) {
    let width = frame.area().width;
    let remark = app.notice.as_ref().or(app.trouble.as_ref());
    let remark = remark.map(|remark| wrap("", remark, width)).unwrap_or_default();
    let [body, remarks, foot] = Layout::vertical([
        Constraint::Fill(1),
        Constraint::Length(remark.len() as u16),
        Constraint::Length(1),
    ])
    .areas(frame.area());
    frame.render_widget(Paragraph::new(remark).yellow(), remarks);
    match &app.prompt {
        Some(prompt) => draw_prompt(prompt, frame, foot),
        None => frame.render_widget(keys(app).dim(), foot),
    }
    match &mut app.thread {
        Some(thread) => draw_thread(thread, frame, body),
        None => draw_lists(app, frame, body),
    }
}

fn keys(app: &App) -> &'static str {
    match app.focus {
        _ if app.thread.is_some() => "↑↓ scroll  r reply  / search  Esc back  q quit",
        Focus::Agents => "↑↓ move  Tab messages  s send  p pause or resume  / search  q quit",
        Focus::Messages if app.search.is_some() => {
            "↑↓ move  Enter thread  r reply  / search  Esc back  q quit"
        }
        Focus::Messages => "↑↓ move  Tab agents  Enter thread  r reply  s send  / search  q quit",
    }
}

fn draw_lists(app: &mut App, frame: &mut Frame<'_>, area: Rect) {
    let team = (app.agents.items.len().max(1) + 2).min(usize::from(area.height) * 2 / 5) as u16;
    let [top, middle, bottom] = Layout::vertical([
        Constraint::Length(team),
        Constraint::Fill(1),
        Constraint::Length(DETAIL_LINES + 1),
    ])
    .areas(area);

    let agents = &app.agents.items;
    let online = agents.iter().filter(|agent| agent.presence != Presence::Offline).count();
    let title = format!("Agents: {online} of {} online", agents.len());
    let table = agent_table(agents, area.width).block(pane(title));
    draw_rows(table, &mut app.agents, app.focus == Focus::Agents, frame, top);

    let title = match (&app.search, app.messages.items.len()) {
        (None, 0) => "No messages yet".into(),
        (None, _) => "Messages".into(),
        (Some(words), count) => format!("Search: {} ({count} shown)", one_line(words, 40)),
    };
    let table = message_table(&app.messages.items, area.width).block(pane(title));
    draw_rows(table, &mut app.messages, app.focus == Focus::Messages, frame, middle);

    let detail = match app.focus {
        Focus::Agents => app.agents.selected().map(|agent| agent_lines(agent, area.width)),
        Focus::Messages => app.messages.selected().map(|entry| message_lines(entry, area.width)),
    };
    frame.render_widget(Paragraph::new(detail.unwrap_or_default()).block(pane(String::new())), bottom);
}

fn draw_rows<T>(table: Table<'_>, rows: &mut Rows<T>, has_focus: bool, frame: &mut Frame<'_>, area: Rect) {
    let (mark, style) = if has_focus { (">", Style::new().reversed()) } else { (" ", Style::new()) };
    // Scrolled no further than fills the pane, which may have grown.
    let last_page = rows.items.len().saturating_sub(area.height.saturating_sub(2).into());
    *rows.state.offset_mut() = rows.state.offset().min(last_page);
    frame.render_stateful_widget(
        table.highlight_symbol(mark).row_highlight_style(style),
        area,
        &mut rows.state,
    );
}

fn pane(title: String) -> Block<'static> {
    let title = if title.is_empty() { title } else { format!("─ {title} ") };
    Block::new().borders(Borders::TOP).title(title)
}

/// Columns as wide as their cells, up to each one's limit, with the last taking what is left.
/// A limit of 0 leaves its column out.
fn table<const N: usize>(
    columns: [(&'static str, usize); N],
    rows: Vec<[Span<'static>; N]>,
) -> Table<'static> {
    let shown: Vec<_> = (0..N).filter(|&at| columns[at].1 > 0).collect();
    let width = |&at: &usize| {
        let (name, limit) = columns[at];
        let widest = rows.iter().map(|row| row[at].width()).fold(name.len(), usize::max);
        if at + 1 == N { Constraint::Fill(1) } else { Constraint::Length(widest.min(limit) as u16) }
    };
    let widths: Vec<_> = shown.iter().map(width).collect();
    let rows = rows.iter().map(|row| Row::new(shown.iter().map(|&at| Cell::from(row[at].clone()))));
    Table::new(rows, widths).header(Row::new(shown.iter().map(|&at| columns[at].0)).dim())
}

fn agent_table(agents: &[AgentView], width: u16) -> Table<'static> {
    let (name, extra) = if width < WIDE { (16, 0) } else { (28, 8) };
    let row = |agent: &AgentView| {
        let presence = match agent.presence {
            presence if agent.paused => format!("{presence}, paused").yellow(),
            Presence::Offline => Presence::Offline.to_string().dim(),
            presence => presence.to_string().green(),
        };
        let status = cell(agent.status);
        [
            handle(&agent.handle, name).bold(),
            cell(agent.host).into(),
            cell(agent.role.as_ref()).into(),
            presence,
            if agent.status == Some(WorkStatus::Blocked) { status.red() } else { status.into() },
            agent.unread.to_string().into(),
            agent.summary.as_ref().map(|it| fenced(it, width)).unwrap_or_default().into(),
        ]
    };
    let columns = [
        ("AGENT", name),
        ("HOST", extra),
        ("ROLE", name - 4),
        ("PRESENCE", 15),
        ("STATUS", 9),
        ("UNREAD", 7),
        ("SUMMARY", 1),
    ];
    table(columns, agents.iter().map(row).collect())
}

fn message_table(messages: &[Entry], width: u16) -> Table<'static> {
    let (name, extra) = if width < WIDE { (12, 0) } else { (24, 9) };
    let row = |entry @ Entry { message, state, .. }: &Entry| {
        let Message { id, from, to, kind, priority, sent_at, text, .. } = message;
        [
            id.to_string().dim(),
            sent_at.format("%H:%M:%SZ").to_string().dim(),
            handle(from, name).into(),
            handle(to, name).into(),
            if *priority > Priority::Medium { format!("{kind}!").red() } else { kind.to_string().into() },
            entry.stage().fg(colour(*state)),
            fenced(text, width).into(),
        ]
    };
    let columns =
        [("ID", 10), ("SENT", extra), ("FROM", name), ("TO", name), ("TYPE", 12), ("STATE", 12), ("TEXT", 1)];
    table(columns, messages.iter().map(row).collect())
}

/// Shortened in the middle, since the handles of sessions in one folder differ only at the end.
fn handle(Handle(name): &Handle, width: usize) -> String {
    match name.len() <= width {
        true => name.clone(),
        false => {
            let [head, tail] = [width - 5, name.len() - 4].map(|at| name.floor_char_boundary(at));
            format!("{}…{}", &name[..head], &name[tail..])
        }
    }
}

fn fenced(text: &str, width: u16) -> String {
    format!("| {}", one_line(text, width.into()))
}

fn colour(state: MessageState) -> Color {
    match state {
        MessageState::Acknowledged => Color::Green,
        MessageState::Held => Color::Yellow,
        MessageState::NeedsReview => Color::Red,
        MessageState::Presented | MessageState::Observed => Color::Cyan,
        _ => Color::Reset,
    }
}

fn agent_lines(agent: &AgentView, width: u16) -> Vec<Line<'static>> {
    let head = format!("{}  {}  {}", agent.handle, cell(agent.host), cell(agent.workspace.as_ref()));
    let summary = agent.summary.iter().flat_map(|summary| text::lines(summary));
    let head = Line::from(text::inert(&head).into_owned()).bold();
    [head].into_iter().chain(summary.flat_map(|line| wrap("| ", line, width))).collect()
}

/// The reason for a hold comes before the text, so that a short pane shows it.
fn message_lines(Entry { message, state, reason, .. }: &Entry, width: u16) -> Vec<Line<'static>> {
    let head = Line::from(vec![format!("[{state}] ").fg(colour(*state)), heading(message).bold()]);
    let reason = reason.iter().flat_map(|reason| wrap("", reason, width)).map(Stylize::yellow);
    let words = message.fenced_lines().flat_map(|(fence, line)| wrap(fence, line, width));
    [head].into_iter().chain(reason).chain(words).collect()
}

fn draw_thread(thread: &mut Thread, frame: &mut Frame<'_>, area: Rect) {
    let (mut lines, mut opened_at) = (Vec::new(), 0);
    for entry in &thread.messages {
        if entry.message.id == thread.of {
            opened_at = lines.len();
        }
        lines.extend(message_lines(entry, area.width));
    }
    if thread.has_more {
        lines.push(format!("More follow: see `yello thread {}`.", thread.of).dim().into());
    }
    let (count, height) = (lines.len(), usize::from(area.height.saturating_sub(1)));
    let top = *thread.top.insert(thread.top.unwrap_or(opened_at).min(count.saturating_sub(height)));
    thread.is_at_end = top + height >= count;
    let title = format!("Thread of {}: lines {}-{} of {count}", thread.of, top + 1, count.min(top + height));
    let visible: Vec<_> = lines.into_iter().skip(top).take(height).collect();
    frame.render_widget(Paragraph::new(visible).block(pane(title)), area);
}

fn draw_prompt(Prompt { purpose, text }: &Prompt, frame: &mut Frame<'_>, area: Rect) {
    let label = match purpose {
        Purpose::Search => "Search: ".into(),
        Purpose::Recipient => "To (a handle, role:NAME or all): ".into(),
        Purpose::Message { to, reply_to: None } => format!("To {to}: "),
        Purpose::Message { to, reply_to: Some(parent) } => format!("To {to}, re {parent}: "),
    };
    let typed = printable(&text.replace('\n', "⏎"));
    let room = usize::from(area.width).saturating_sub(usize::from(label.cell_width()) + 1);
    let end: Vec<_> = typed.graphemes(true).rev().scan(room, take_room).collect();
    let line = Line::from(vec![label.bold(), end.into_iter().rev().collect::<String>().into()]);
    frame.set_cursor_position((area.x + line.width() as u16, area.y));
    frame.render_widget(line, area);
}

/// Breaks `line` at spaces where it can. A fenced line goes on behind `+ `, so that no wrapped
/// text can pass for a heading.
fn wrap(mut fence: &str, line: &str, width: u16) -> Vec<Line<'static>> {
    let room = usize::from(width).saturating_sub(fence.len()).max(4);
    let (line, mut lines) = (printable(line), Vec::new());
    let mut rest = line.as_str();
    loop {
        let mut end = rest.graphemes(true).scan(room, take_room).map(str::len).sum();
        // One that is wider than a whole line is clipped.
        end = rest.graphemes(true).next().map_or(end, |first| first.len().max(end));
        if end < rest.len() {
            end = rest[..end].rfind(' ').map_or(end, |space| space + 1);
        }
        lines.push(Line::from(vec![fence.to_owned().dim(), rest[..end].to_owned().into()]));
        rest = &rest[end..];
        if rest.is_empty() {
            return lines;
        }
        fence = if fence.is_empty() { "" } else { "+ " };
    }
}

/// For `scan`: passes graphemes on until they have filled `room` cells, measured as they will be drawn.
fn take_room<'a>(room: &mut usize, grapheme: &'a str) -> Option<&'a str> {
    *room = room.checked_sub(grapheme.cell_width().into())?;
    Some(grapheme)
}

fn printable(text: &str) -> String {
    text::inert(text).replace('\t', "    ")
}
