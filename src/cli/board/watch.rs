//! The live board's terminal and its loop, which sleeps until a key is pressed or a bell rings.

use std::{
    io::{self, IsTerminal},
    sync::mpsc::{self, SyncSender},
    thread,
    time::Duration,
};

use ratatui::{
    DefaultTerminal,
    crossterm::{
        event::{self, DisableBracketedPaste, EnableBracketedPaste, Event},
        execute,
    },
};

use super::{app::App, view};
use crate::{
    Error, Result,
    delivery::block_on,
    os::{
        Home,
        bell::{Bell, Coordinators, Topic},
        process,
    },
};

/// A burst of changes is drawn once.
const FRAME: Duration = Duration::from_millis(50);

enum Wake {
    Input(io::Result<Event>),
    Change,
    Stop,
}

pub(super) fn run(app: App) -> Result<()> {
    if !io::stdout().is_terminal() {
        let why = "--watch needs a terminal; `yello board` prints once, and `yello tail` follows traffic";
        return Err(Error::InvalidArgument(why.into()));
    }
    let bell = Bell::for_topic(app.home(), Topic::Everything)?;
    // Without bracketed paste, a pasted line break would send, and what follows would be commands.
    let shown = ratatui::try_init().and_then(|mut terminal| {
        execute!(io::stdout(), EnableBracketedPaste)?;
        show(app, bell, &mut terminal)
    });
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    ratatui::restore();
    shown.map_err(Error::io("use the terminal"))
}

/// Its threads end with the process.
fn show(mut app: App, bell: Bell, terminal: &mut DefaultTerminal) -> io::Result<()> {
    let (changes, wakes) = mpsc::sync_channel(0);
    let (inputs, home) = (changes.clone(), app.home().clone());
    thread::spawn(move || while inputs.send(Wake::Input(event::read())).is_ok() {});
    let stops = changes.clone();
    // Killed outright, it would leave the terminal raw.
    thread::spawn(move || {
        block_on(async {
            process::stop_requested()?.await;
            Ok(stops.send(Wake::Stop))
        })
    });
    thread::spawn(move || report_changes(&bell, &home, &changes));
    for wake in wakes {
        match wake {
            Wake::Input(event) => app.handle(event?),
            Wake::Change => app.refresh(),
            Wake::Stop => break,
        }
        if app.is_done {
            break;
        }
        terminal.draw(|frame| view::draw(&mut app, frame))?;
    }
    Ok(())
}

fn report_changes(bell: &Bell, home: &Home, changes: &SyncSender<Wake>) {
    loop {
        // Listed before the store is read, so that no death falls between the two.
        let alive = Coordinators::alive(home);
        if changes.send(Wake::Change).is_err() {
            return;
        }
        thread::sleep(FRAME);
        bell.wait_or_death(&alive, Duration::MAX);
    }
}
