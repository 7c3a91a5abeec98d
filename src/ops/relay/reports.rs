//! Receipts between machines: reporting the batches cut here, and mirroring those cut elsewhere.

use crate::{
    Result,
    model::{
        Batch, Handle, Hold, Lane, LaneId, MAX_ATTEMPTS, Message, MessageId, MessageState,
        relay::{Item, Machine, Progress, Reference, Remote, Report, Seq, Transit},
    },
    ops::Context,
    os::bell::Topic,
    store::LaneReport,
};

/// Keeps a report well within an envelope.
const BATCHES_IN_A_REPORT: usize = 500;

impl Context<'_> {
    /// Reports every change to mail from other machines. Looking for changes here, in the relay, keeps
    /// all thought of it out of presenting and acknowledging.
    pub(super) fn report_changes(&self) -> Result<()> {
        self.tx.watched_lanes()?.into_iter().try_for_each(|lane| self.report_on(&self.tx.lane(lane)?))
    }

    fn report_on(&self, lane: &Lane) -> Result<()> {
        let Some(from) = self.tx.agent(lane.sender)?.remote else { return Ok(()) };
        let (mut machine, told) = (self.tx.machine(from.machine)?, self.tx.lane_report(lane.id)?);
        let batches = self.progress_since(&told, lane, &machine)?;
        let changed: Vec<_> = batches.iter().filter(|it| !told.open.contains(it)).cloned().collect();
        let open: Vec<_> = batches.into_iter().filter(|it| it.acknowledged_at.is_none()).collect();
        let watched = machine.is_member() && (lane.waiting() > 0 || !open.is_empty());
        let hold = if watched { self.mailbox(lane.recipient)?.hold(lane) } else { None };
        let report = LaneReport { hold, looped_from: lane.looped_from, through: lane.batched_through, open };

        if report != told && machine.is_member() {
            let looped = lane.looped_from.map(|id| self.tx.crossed_run(lane.id, id, id)).transpose()?;
            let looped_from = looped.flatten().map(|(seq, _)| seq);
            for part in 0..changed.len().div_ceil(BATCHES_IN_A_REPORT).max(1) {
                let batches = changed
                    .iter()
                    .skip(part * BATCHES_IN_A_REPORT)
                    .take(BATCHES_IN_A_REPORT)
                    .cloned()
                    .collect();
                let report = Report { from: from.origin, to: lane.recipient, batches, hold, looped_from };
                self.dispatch(&mut machine, &Item::Report(report))?;
            }
        }
        if report != told || !watched {
            self.tx.save_lane_report(lane.id, &report, watched)?;
        }
        Ok(())
    }

    /// The batches that were open when last reported, then the newer ones. A batch that is missing has
    /// been pruned, which only an acknowledged one can be.
    fn progress_since(&self, told: &LaneReport, lane: &Lane, machine: &Machine) -> Result<Vec<Progress>> {
        let pruned =
            |(first, last)| Progress { first, last, acknowledged_at: Some(self.now), ..Progress::default() };
        let mut progress = Vec::new();
        for &Progress { first, last, .. } in &told.open {
            let message = self.tx.crossed(machine.id, Reference::Yours(last))?.unwrap_or_default();
            let batch = self.tx.batch_holding(lane.id, message)?;
            progress.push(batch.map_or(pruned((first, last)), |batch| self.progress(&batch, (first, last))));
        }
        let mut next = MessageId(told.through.0 + 1);
        for batch in self.tx.batches_after(lane.id, told.through)? {
            progress.extend(self.tx.crossed_run(lane.id, next, MessageId(batch.first.0 - 1))?.map(pruned));
            let run = self.tx.crossed_run(lane.id, batch.first, batch.last)?;
            progress.extend(run.map(|run| self.progress(&batch, run)));
            next = MessageId(batch.last.0 + 1);
        }
        progress.extend(self.tx.crossed_run(lane.id, next, lane.batched_through)?.map(pruned));
        Ok(progress)
    }

    fn progress(&self, batch: &Batch, (first, last): (Seq, Seq)) -> Progress {
        let &Batch { attempts, path, observed, acknowledged_at, .. } = batch;
        let in_review = batch.needs_review(&self.config.retry, self.now);
        Progress { first, last, attempts, path, observed, in_review, acknowledged_at }
    }

    /// Takes in a report. It can touch only a lane that leads to the machine that made it.
    pub(super) fn handle_report(&self, machine: &Machine, report: Report) -> Result<()> {
        let Some(recipient) = self.tx.agent_on(machine.id, report.to)? else { return Ok(()) };
        let Some(lane) = self.tx.lane_between(report.from, recipient.id)? else { return Ok(()) };
        let message = |seq| self.tx.crossed(machine.id, Reference::Mine(seq));
        for progress in &report.batches {
            if let Some((first, last)) = message(progress.first)?.zip(message(progress.last)?) {
                self.mirror_batch(lane.id, first, last, progress)?;
            }
        }
        let looped_from = report.looped_from.map(message).transpose()?.flatten();
        let heard = LaneReport { hold: report.hold, looped_from, ..LaneReport::default() };
        self.tx.save_lane_report(lane.id, &heard, false)?;
        self.announce(Topic::Agent(report.from));
        Ok(())
    }

    fn mirror_batch(
        &self,
        lane: LaneId,
        first: MessageId,
        last: MessageId,
        progress: &Progress,
    ) -> Result<()> {
        let mut lane = self.tx.lane(lane)?;
        let batch = if first > lane.batched_through {
            if lane.has_looped(last) {
                self.release_loop(&mut lane)?;
            }
            let messages = self.tx.messages_between(lane.id, first, last)?;
            self.fix_batch(&mut lane, &messages)?
        } else {
            self.tx.batch_holding(lane.id, last)?
        };
        let Some(batch) = batch.filter(|batch| batch.acknowledged_at.is_none()) else { return Ok(()) };
        let &Progress { attempts, path, observed, in_review, acknowledged_at, .. } = progress;
        let acknowledged_at = acknowledged_at.map(|at| at.min(self.now));
        if acknowledged_at.is_some() {
            let mut recipient = self.tx.agent(lane.recipient)?;
            recipient.last_acknowledged_at = recipient.last_acknowledged_at.max(acknowledged_at);
            self.tx.save_agent(&recipient)?;
        }
        if in_review {
            self.ring_agent(lane.sender)?;
        }
        // With no time of presentation, no deadline of this machine's applies to it.
        let (attempts, reported) = (attempts.min(MAX_ATTEMPTS), batch.reported && in_review);
        self.tx.save_batch(&Batch { attempts, path, observed, in_review, reported, acknowledged_at, ..batch })
    }

    /// What the recipient's machine keeps the message back for, as far as is known here.
    pub(in crate::ops) fn hold_abroad(
        &self,
        lane: &Lane,
        message: MessageId,
        to: &Remote,
    ) -> Result<Option<Hold>> {
        let heard = self.tx.lane_report(lane.id)?;
        let mut looped = lane.has_looped(message);
        // Once it is there, that machine's word counts, since its person may have let it through.
        if looped && let Some(Reference::Mine(seq)) = self.tx.reference_to(message, to.machine)? {
            looped = self.tx.machine(to.machine)?.link.transit(seq) != Transit::Arrived;
        }
        looped |= heard.looped_from.is_some_and(|first| message >= first);
        Ok(heard.hold.or(looped.then_some(Hold::Loop)))
    }

    /// How far a message for another machine has come, and why no further.
    pub(in crate::ops) fn whereabouts(
        &self,
        message: &Message,
        to: &Remote,
        state: MessageState,
        hold: Option<Hold>,
    ) -> Result<(Option<Transit>, Option<String>)> {
        let machine = self.tx.machine(to.machine)?;
        let there = &machine.name;
        let transit = match (state, self.tx.reference_to(message.id, machine.id)?) {
            (MessageState::Acknowledged, _) => return Ok((Some(Transit::Arrived), None)),
            (MessageState::Refused, _) => {
                let why = format!("{there} set it aside; `yello relay status` there says why");
                return Ok((None, Some(why)));
            }
            (MessageState::Cancelled, _) | (_, None | Some(Reference::Yours(_))) => return Ok((None, None)),
            _ if !machine.is_member() => Transit::Stranded,
            (_, Some(Reference::Mine(seq))) => machine.link.transit(seq),
        };
        let reason = match (transit, hold) {
            (Transit::Stranded, _) => Some(format!("{there} shares no relay with this machine any more")),
            (_, Some(hold)) => {
                // Its commands are to be run there, so the agents go by their names there.
                let from = self.membership()?.name.qualify(&message.from.0);
                let to = Handle(message.to.0.split('@').take(1).collect());
                Some(format!("on {there}, {}", hold.explain(&from, &to)))
            }
            (Transit::Waiting, _) => Some("waiting to leave this machine".into()),
            (Transit::Published, _) => Some(format!("on the server, waiting for {there}")),
            (Transit::Arrived, _) => (state == MessageState::NeedsReview).then(|| {
                format!("presented {MAX_ATTEMPTS} times and not acknowledged; `yello delivery retry --all` on {there} presents it again")
            }),
        };
        Ok((Some(transit), reason))
    }
}
