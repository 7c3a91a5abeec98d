//! Taking in what came from the server.

use serde_json::Value;

use crate::{
    Result,
    model::{
        MachineId,
        relay::{Dismissal, Frame, Item, Machine, MachineState, Payload, Phase, PublicKey, Seq},
    },
    ops::{Access, Context, Operation},
    os::bell::Topic,
    store::Tray,
};

/// How many of the latest rejects are kept. All are counted.
const REJECTS_KEPT: i64 = 20;

/// One envelope.
#[derive(Debug)]
pub struct Arrival {
    /// As it came.
    pub sealed: Vec<u8>,
    /// The key that provably sealed it, with its contents; or what is wrong with it.
    pub opened: Result<(PublicKey, Payload), &'static str>,
}

/// Lets envelopes take effect. Only a failure of the store is an error, so none can block the rest.
#[derive(Debug)]
pub struct Receive(pub Vec<Arrival>);

impl Operation for Receive {
    type Output = ();
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        for Arrival { sealed, opened } in self.0 {
            if cx.tx.membership()?.is_none_or(|it| matches!(it.phase, Phase::Dismissed(_))) {
                break;
            }
            let fault = match opened {
                Ok((key, payload)) => cx.handle_payload(key, payload)?,
                Err(fault) => Some(fault.into()),
            };
            if let Some(fault) = fault {
                cx.set_aside(fault, &sealed)?;
            }
        }
        cx.announce(Topic::Everything);
        Ok(())
    }
}

impl Context<'_> {
    /// Returns what is wrong with it, if anything.
    fn handle_payload(&self, key: PublicKey, payload: Payload) -> Result<Option<String>> {
        let mut from = self.tx.machine_with_key(key)?;
        if let Some(from) = &mut from
            && matches!(from.state, MachineState::Revoked | MachineState::Refused)
            // Two that have revoked each other would never fall silent.
            && !matches!(payload, Payload::Dismissal(_) | Payload::Farewell)
        {
            from.link.dismiss_again();
            self.tx.save_machine(from)?;
        }
        match (from, payload) {
            (None, Payload::Knock { name, secret }) => {
                let invited = self.handle_knock(key, &name, &secret)?;
                return Ok((!invited).then(|| "a request to join with no invite of this machine's".into()));
            }
            (None, _) => return Ok(Some("an envelope from a machine that is not in the relay".into())),
            // A machine knocks until it is answered, so the answer may have been lost.
            (Some(mut from), Payload::Knock { .. }) if from.link.heard_at.is_none() => {
                from.link.rewind();
                self.tx.save_machine(&from)?;
            }
            (Some(_), Payload::Knock { .. }) => {}
            (Some(from), _) if !from.is_member() => {
                return Ok(Some(format!("an envelope from {} ({})", from.name, from.state)));
            }
            (Some(from), Payload::Frame(frame)) => self.handle_frame(from, frame)?,
            (Some(from), Payload::Farewell) => self.handle_farewell(from)?,
            (Some(_), Payload::Dismissal(why)) => self.handle_dismissal(why)?,
        }
        Ok(None)
    }

    fn handle_frame(&self, mut from: Machine, frame: Frame) -> Result<()> {
        // Its numbers then mean other items than here, so no receipt could be believed.
        let confirms = self.outbox(&from, from.link.confirmed, frame.received, usize::MAX)?;
        if from.link.has_gone_back(&frame, &confirms) {
            return self.handle_dismissal(Dismissal::Restored);
        }
        if from.link.handle_frame(&frame, self.now) {
            self.tx.save_machine(&from)?;
            self.tx.discard_parcels(Tray::Outbox, from.id, from.link.confirmed)?;
            if let Some(directory) = &frame.directory {
                self.adopt_directory(&from, directory, frame.sent_at.min(self.now))?;
            }
        } else {
            let mut membership = self.membership()?;
            membership.repeated += 1;
            self.tx.save_membership(&membership)?;
        }
        for (index, item) in frame.items.into_iter().enumerate() {
            let (seq, next) = (frame.after.plus(index + 1), from.link.received.plus(1));
            if seq == next && from.is_member() {
                from = self.handle_item(from, item)?;
            } else if seq > next {
                self.tx.put_parcel(Tray::Early, from.id, seq, item.to_string().as_bytes())?;
            }
        }
        while let Some(early) = self.tx.take_parcel(Tray::Early, from.id, from.link.received.plus(1))? {
            from = self.handle_item(from, serde_json::from_slice(&early).unwrap_or_default())?;
        }
        self.tx.discard_parcels(Tray::Early, from.id, from.link.received)
    }

    /// Lets the machine's next item take effect, and returns the machine as it then is.
    fn handle_item(&self, mut from: Machine, item: Value) -> Result<Machine> {
        from.link.advance(&item);
        self.tx.save_machine(&from)?;
        let seq = from.link.received;
        // The parser's own words are not kept, since they may quote a message.
        let fault = match serde::Deserialize::deserialize(&item) {
            Err(_) => Some("an item that this version cannot read"),
            Ok(Item::Letter(letter)) => {
                (!self.deliver(&from, seq, letter)?).then_some("a message for no agent here")
            }
            Ok(Item::Report(report)) => self.handle_report(&from, report).map(|()| None)?,
            Ok(Item::Refusal(seq)) => self.handle_refusal(&from, seq).map(|()| None)?,
            Ok(Item::Release { from: sender, to }) => {
                self.handle_release(&from, sender, to).map(|()| None)?
            }
            Ok(Item::Wait(seq, span)) => self.handle_wait(&from, seq, span).map(|()| None)?,
            Ok(Item::Roster(roster)) => self.handle_roster(&from, roster).map(|()| None)?,
            Ok(Item::Blank) => None,
        };
        if let Some(fault) = fault {
            self.set_aside(format!("{fault}, from {}", from.name), item.to_string().as_bytes())?;
            self.dispatch(&mut from, &Item::Refusal(seq))?;
        }
        self.tx.machine(from.id)
    }

    fn set_aside(&self, fault: String, bytes: &[u8]) -> Result<()> {
        tracing::warn!(%fault, "set aside");
        let mut membership = self.membership()?;
        (membership.rejected, membership.last_rejection) = (membership.rejected + 1, Some(fault));
        let (nobody, number) = (MachineId::default(), membership.rejected.cast_signed());
        self.tx.put_parcel(Tray::Rejected, nobody, Seq(number), bytes)?;
        self.tx.discard_parcels(Tray::Rejected, nobody, Seq(number - REJECTS_KEPT))?;
        self.tx.save_membership(&membership)
    }
}
