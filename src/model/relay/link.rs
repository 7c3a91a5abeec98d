//! The link to one machine: what makes a server that may lose, repeat, delay or reorder envelopes
//! carry each item once and in order.
//!
//! Items are numbered, and stay in the outbox until the other machine, not the server, confirms them.
//! The receiver takes only the next number. That counter is all that stands against replay, so
//! deleting history cannot reopen it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Dismissal, Frame, Listing, Remote, Seq, Tally, Transit};
use crate::model::Timestamp;

/// How often a machine that is there gets this one's directory.
const PULSE: Duration = Duration::from_secs(20);
/// The same for one that is silent, whose pulses pile up on the server.
const SLOW_PULSE: Duration = Duration::from_secs(15 * 60);
/// How long something may stay unconfirmed before the other end is asked about it.
const PROBE: Duration = Duration::from_secs(2);

/// Both directions of a link, as this machine knows them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// The last item put in the outbox.
    pub queued: Seq,
    /// The last that may have left. Later ones can still be cancelled.
    pub offered: Seq,
    /// The last that the server took. It goes back when items must be sent again.
    pub published: Seq,
    /// The last that the other machine has on disk.
    pub confirmed: Seq,
    /// The last of the other machine's items that took effect here.
    pub received: Seq,
    confirmed_tally: Tally,
    received_tally: Tally,
    /// When its newest frame was written, or came if that is earlier.
    pub heard_at: Option<Timestamp>,
    /// What it has yet to be told, if it is shut out.
    pub dismissal: Option<Dismissal>,
    /// What it was last told of that, and when.
    dismissed: Option<(Dismissal, Timestamp)>,
    /// The last of its items that is known to exist.
    announced: Seq,
    serial: u64,
    heard_serial: u64,
    /// When its newest frame came, by this machine's clock alone.
    active_at: Option<Timestamp>,
    spoke_at: Option<Timestamp>,
    pulsed_at: Option<Timestamp>,
    rewound_at: Option<Timestamp>,
    owes_answer: bool,
    owes_greeting: bool,
}

/// The items of one frame: those after the first number, up to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shipment(Seq, Seq);

impl Shipment {
    /// What `frame` carries.
    pub fn of(frame: &Frame) -> Self {
        Self(frame.after, frame.after.plus(frame.items.len()))
    }
}

impl Link {
    /// Numbers a new item.
    pub fn enqueue(&mut self) -> Seq {
        self.queued = self.queued.plus(1);
        self.queued
    }

    /// How far an item has come.
    pub fn transit(&self, item: Seq) -> Transit {
        match item {
            _ if item <= self.confirmed => Transit::Arrived,
            _ if item <= self.published => Transit::Published,
            _ => Transit::Waiting,
        }
    }

    /// Whether the other machine has been heard lately.
    pub fn is_active(&self, now: Timestamp) -> bool {
        self.active_at.is_some_and(|at| at.lasting(Remote::FRESH, now).is_some())
    }

    /// This machine has connected: the two should exchange directories.
    pub fn greet(&mut self) {
        (self.owes_greeting, self.spoke_at) = (true, None);
        self.pulse_soon();
    }

    /// The directory should go without waiting for the next pulse.
    pub fn pulse_soon(&mut self) {
        self.pulsed_at = None;
    }

    /// What is not confirmed must be published again.
    pub fn rewind(&mut self) {
        self.published = self.confirmed;
    }

    /// How long until the directory is due.
    pub fn next_pulse(&self, now: Timestamp) -> Duration {
        left(self.pulsed_at, if self.is_active(now) { PULSE } else { SLOW_PULSE }, now)
    }

    /// How long until a frame is due even if there is no item for it.
    pub fn next_word(&self, now: Timestamp) -> Duration {
        let unsettled = self.published > self.confirmed || self.announced > self.received;
        match self.next_pulse(now) {
            _ if self.owes_answer => Duration::ZERO,
            pulse if unsettled && self.is_active(now) => pulse.min(left(self.spoke_at, PROBE, now)),
            pulse => pulse,
        }
    }

    /// How long until a machine that has not been admitted should ask again.
    pub fn next_knock(&self, now: Timestamp) -> Duration {
        left(self.spoke_at, PULSE, now)
    }

    /// Whether to ask now. If so, that is taken as done.
    pub fn knock(&mut self, now: Timestamp) -> bool {
        let due = self.next_knock(now).is_zero();
        self.spoke_at = if due { Some(now) } else { self.spoke_at };
        due
    }

    /// How long until a machine that is shut out should be told so. Whatever it sends, that is no oftener than a pulse.
    pub fn next_dismissal(&self, now: Timestamp) -> Duration {
        self.dismissal.map_or(Duration::MAX, |_| left(self.dismissed.map(|(_, at)| at), PULSE, now))
    }

    /// The server took the word that it is shut out.
    pub fn handle_dismissed(&mut self, why: Dismissal, now: Timestamp) {
        (self.dismissal, self.dismissed) = (None, Some((why, now)));
    }

    /// A machine that is shut out has spoken, so it has missed that word. One that was never told
    /// from here was revoked elsewhere.
    pub fn dismiss_again(&mut self) {
        self.dismissal.get_or_insert(self.dismissed.map_or(Dismissal::Revoked, |(why, _)| why));
    }

    /// The next frame. `items` are those that follow [`Self::published`].
    pub fn frame(&mut self, items: Vec<Value>, directory: Option<Vec<Listing>>, now: Timestamp) -> Frame {
        self.serial = self.serial.saturating_add(1);
        self.offered = self.offered.max(self.published.plus(items.len()));
        (self.spoke_at, self.owes_answer) = (Some(now), false);
        if directory.is_some() {
            self.pulsed_at = Some(now);
        }
        Frame {
            serial: self.serial,
            heard: self.heard_serial,
            sent_at: now,
            received: self.received,
            tally: self.received_tally,
            missing: self.announced > self.received,
            confirmed: self.confirmed,
            greeting: std::mem::take(&mut self.owes_greeting),
            after: self.published,
            items,
            directory,
        }
    }

    /// The server took a frame. That counts for nothing if the link was rewound past it meanwhile.
    pub fn handle_published(&mut self, Shipment(after, through): Shipment) {
        if after <= self.published {
            self.published = self.published.max(through);
        }
    }

    /// Whether the frame shows that this machine has forgotten what it once sent or received, as a restored
    /// copy has. `confirms` are the items that it newly confirms, as the outbox has them.
    pub fn has_gone_back(&self, frame: &Frame, confirms: &[Value]) -> bool {
        let tally = || confirms.iter().fold(self.confirmed_tally, Tally::with);
        frame.confirmed > self.received
            || frame.received > self.offered
            || (frame.received >= self.confirmed && frame.tally != tally())
    }

    /// Takes in all of a frame but its items and directory. False if it is not the newest so far.
    pub fn handle_frame(&mut self, frame: &Frame, now: Timestamp) -> bool {
        if frame.serial <= self.heard_serial {
            return false;
        }
        if frame.greeting || !self.is_active(now) || frame.heard > self.serial {
            self.pulse_soon();
        }
        self.serial = self.serial.max(frame.heard);
        let Shipment(_, through) = Shipment::of(frame);
        (self.heard_serial, self.active_at) = (frame.serial, Some(now));
        self.heard_at = Some(frame.sent_at.min(now));
        self.announced = self.announced.max(through);
        self.owes_answer |= through > frame.confirmed;
        if frame.received > self.confirmed {
            (self.confirmed, self.confirmed_tally) = (frame.received, frame.tally);
        }
        self.published = self.published.max(self.confirmed);
        // Requests that crossed the last resend must not cause another.
        if frame.missing && left(self.rewound_at, PROBE, now).is_zero() {
            self.rewound_at = Some(now);
            self.rewind();
        }
        true
    }

    /// Counts the next item as having taken effect.
    pub fn advance(&mut self, item: &Value) {
        self.received_tally = self.received_tally.with(item);
        (self.received, self.owes_answer) = (self.received.plus(1), true);
    }
}

/// What remains of a `span` that began at `since`.
fn left(since: Option<Timestamp>, span: Duration, now: Timestamp) -> Duration {
    since.and_then(|since| since.lasting(span, now)).map_or(Duration::ZERO, |end| now.until(end))
}
