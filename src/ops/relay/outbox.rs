//! Deciding what to publish.

use std::time::Duration;

use serde_json::Value;

use crate::{
    Error, Result,
    model::{
        Timestamp,
        relay::{Listing, Machine, Membership, Payload, Phase, PublicKey, Seq, Shipment},
    },
    ops::{Access, Context, Operation},
    os::bell::Topic,
};

/// Items go together up to this size. With a directory, or as one item of the largest kind, an
/// envelope stays under the server's default limit of 1 MiB.
const FRAME_BYTES: usize = 128 * 1024;

/// Something to seal and publish. It may tell of commits that are not durable yet, so sync first.
#[derive(Clone, Debug)]
pub struct Post {
    pub to: PublicKey,
    pub payload: Payload,
}

/// The relay has reached the server's stream, which was made at this time.
#[derive(Debug)]
pub struct Connected(pub Timestamp);

impl Operation for Connected {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let mut membership = cx.membership()?;
        // An outbox holds copies, which must not linger in free pages for pruning to miss.
        cx.tx.overwrite_deletions()?;
        let emptied = membership.stream_born.replace(self.0) != Some(self.0);
        for mut machine in cx.members()? {
            machine.link.greet();
            if emptied {
                machine.link.rewind();
            }
            cx.tx.save_machine(&machine)?;
        }
        cx.announce(Topic::Everything);
        cx.tx.save_membership(&membership)
    }
}

/// Gathers what is due to be published.
#[derive(Debug)]
pub struct Collect {
    /// Whose relay is asking. One that has outlived its membership must not speak for a later one.
    pub key: PublicKey,
    /// Also look for receipts to report and answers owed. Without this, only the outbox goes.
    pub thorough: bool,
    /// The directory as it was last seen, if it is to be checked for changes.
    pub directory: Option<Vec<Listing>>,
}

/// What is due.
#[derive(Debug)]
pub struct Collected {
    /// Elder machines come first, so each hears of a new one before it hears from it.
    pub posts: Vec<Post>,
    /// The directory as it is, if it was checked.
    pub directory: Option<Vec<Listing>>,
    /// How long nothing more is due, unless the store changes.
    pub rest: Duration,
}

impl Operation for Collect {
    type Output = Collected;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<Collected> {
        let Membership { key, name, founder, phase, .. } = cx.membership()?;
        if key != self.key {
            return Err(Error::Superseded);
        }
        if let Phase::Joining(secret) = phase {
            return cx.knock(Post { to: founder, payload: Payload::Knock { name, secret } });
        }
        if self.thorough {
            cx.report_changes()?;
        }
        let directory = self.directory.map(|before| cx.notice_changes(&before)).transpose()?;
        let (mut posts, mut rest, mut current) = (Vec::new(), Duration::MAX, directory.clone());
        for mut machine in cx.tx.machines()? {
            let (to, link) = (machine.key, &machine.link);
            if !machine.is_member() {
                match link.next_dismissal(cx.now) {
                    Duration::ZERO => {
                        posts.extend(link.dismissal.map(|why| Post { to, payload: Payload::Dismissal(why) }))
                    }
                    wait => rest = rest.min(wait),
                }
                continue;
            }
            if link.published < link.queued || (self.thorough && link.next_word(cx.now).is_zero()) {
                let pulse = link.next_pulse(cx.now).is_zero();
                if pulse && current.is_none() {
                    current = Some(cx.directory()?);
                }
                posts.push(cx.frame(&mut machine, current.as_ref().filter(|_| pulse).cloned())?);
            }
            rest = rest.min(machine.link.next_word(cx.now));
        }
        Ok(Collected { posts, directory, rest })
    }
}

impl Context<'_> {
    /// The next frame for `machine`, with as much of its outbox as fits.
    pub(super) fn frame(&self, machine: &mut Machine, directory: Option<Vec<Listing>>) -> Result<Post> {
        let items = self.outbox(machine, machine.link.published, machine.link.queued, FRAME_BYTES)?;
        let payload = Payload::Frame(machine.link.frame(items, directory, self.now));
        self.tx.save_machine(machine)?;
        Ok(Post { to: machine.key, payload })
    }

    /// The items for `machine` after one number and up to another, as far as they fit in `bytes`.
    pub(super) fn outbox(
        &self,
        machine: &Machine,
        after: Seq,
        through: Seq,
        bytes: usize,
    ) -> Result<Vec<Value>> {
        let items =
            if after < through { self.tx.outbox(machine.id, after, through, bytes)? } else { Vec::new() };
        Ok(items.iter().map(|item| serde_json::from_slice(item).unwrap_or_default()).collect())
    }

    fn knock(&self, knock: Post) -> Result<Collected> {
        let (mut posts, mut rest) = (Vec::new(), Duration::MAX);
        if let Some(mut founder) = self.tx.machine_with_key(knock.to)? {
            posts.extend(founder.link.knock(self.now).then_some(knock));
            rest = founder.link.next_knock(self.now);
            self.tx.save_machine(&founder)?;
        }
        Ok(Collected { posts, directory: None, rest })
    }

    /// Makes the directory due where it has changed. A machine that is away is sent only new
    /// addresses, which it can use even if this one is away when it returns.
    fn notice_changes(&self, before: &[Listing]) -> Result<Vec<Listing>> {
        let directory = self.directory()?;
        let is_new =
            |it: &Listing| !before.iter().any(|old| (&old.handle, &old.role) == (&it.handle, &it.role));
        if directory != before {
            let readdressed = directory.iter().any(is_new);
            for mut machine in self.members()? {
                if readdressed || machine.link.is_active(self.now) {
                    machine.link.pulse_soon();
                    self.tx.save_machine(&machine)?;
                }
            }
        }
        Ok(directory)
    }
}

/// The server has taken these.
#[derive(Debug)]
pub struct Published(pub Vec<Post>);

impl Operation for Published {
    /// Whether more waits in an outbox.
    type Output = bool;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<bool> {
        let mut more = false;
        for Post { to, payload } in self.0 {
            let Some(mut machine) = cx.tx.machine_with_key(to)? else { continue };
            match payload {
                Payload::Frame(frame) => machine.link.handle_published(Shipment::of(&frame)),
                Payload::Dismissal(why) => machine.link.handle_dismissed(why, cx.now),
                Payload::Knock { .. } | Payload::Farewell => continue,
            }
            more |= machine.is_member() && machine.link.published < machine.link.queued;
            cx.tx.save_machine(&machine)?;
            cx.announce(Topic::Everything);
        }
        Ok(more)
    }
}
