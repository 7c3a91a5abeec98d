//! This machine's own place in a relay: founding, inviting, joining and leaving.

use std::time::Duration;

use serde::Serialize;

use super::Post;
use crate::{
    Error, Result,
    model::{
        Timestamp,
        relay::{
            Dismissal, Endpoint, Invitation, Invite, Machine, MachineName, MachineState, Membership, Payload,
            Phase, PublicKey, Secret, Seq, Shipment,
        },
    },
    ops::{Access, Context, Operation},
};

/// How long after it expires an invite is still answered with the reason.
const INVITE_MEMORY: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Founds a relay, or starts to join one. Joining again with the same invite and name resumes.
#[derive(Debug)]
pub struct Enrol {
    pub name: MachineName,
    pub seed: Secret,
    pub key: PublicKey,
    pub endpoint: Endpoint,
    pub replicas: usize,
    /// None to found one.
    pub invite: Option<Invite>,
}

impl Enrol {
    /// The key of the relay's founder.
    pub fn founder(&self) -> PublicKey {
        self.invite.as_ref().map_or(self.key, |invite| invite.founder)
    }

    /// Whether this very request was made before and awaits its answer. Fails if another stands in its way.
    pub fn is_under_way(&self, cx: &Context<'_>) -> Result<bool> {
        match cx.tx.membership()? {
            None | Some(Membership { phase: Phase::Dismissed(_), .. }) => Ok(false),
            Some(own) if self.invite.is_some() && own.phase == self.phase() && own.name == self.name => {
                Ok(true)
            }
            Some(own) => {
                let message =
                    format!("this machine is in a relay as {}; run `yello relay leave` first", own.name);
                Err(Error::other("relay_joined", message))
            }
        }
    }

    fn phase(&self) -> Phase {
        self.invite.as_ref().map_or(Phase::Member, |invite| Phase::Joining(invite.secret.clone()))
    }
}

impl Operation for Enrol {
    type Output = ();
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        if self.is_under_way(cx)? {
            return Ok(());
        }
        let (founder, phase) = (self.founder(), self.phase());
        let Self { name, seed, key, endpoint, replicas, invite } = self;
        cx.tx.remove_membership()?;
        if let Some(invite) = &invite {
            cx.tx.add_machine(&invite.name, invite.founder, MachineState::Member)?;
        }
        cx.tx.save_membership(&Membership {
            name,
            seed,
            key,
            founder,
            endpoint,
            replicas,
            phase,
            invitations: Vec::new(),
            stream_born: None,
            rejected: 0,
            last_rejection: None,
            repeated: 0,
        })
    }
}

/// The membership with its keys, unless there is none or it has been ended.
#[derive(Debug)]
pub struct GetMembership;

impl Operation for GetMembership {
    type Output = Membership;
    const ACCESS: Access = Access::Confirm;

    fn run(self, cx: &Context<'_>) -> Result<Membership> {
        cx.membership()
    }
}

/// Whether this machine has been let in, and it and the founder know each other's agents.
#[derive(Debug)]
pub struct HasJoined;

impl Operation for HasJoined {
    type Output = bool;
    const ACCESS: Access = Access::Confirm;

    fn run(self, cx: &Context<'_>) -> Result<bool> {
        let founder = cx.tx.machine_with_key(cx.membership()?.founder)?;
        Ok(founder.is_some_and(|founder| founder.link.confirmed > Seq::default()))
    }
}

/// Makes an invite that admits one machine within this time.
#[derive(Debug)]
pub struct MakeInvite(pub Duration);

/// An invite, ready to be passed on.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewInvite {
    pub invite: String,
    pub expires_at: Timestamp,
}

impl Operation for MakeInvite {
    type Output = NewInvite;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<NewInvite> {
        let mut own = cx.membership()?;
        if own.key != own.founder {
            let advice = match cx.tx.machine_with_key(own.founder)?.filter(Machine::is_member) {
                Some(founder) => format!("run this on {}", founder.name),
                None => "that one is gone, so to add a machine, found a new relay".into(),
            };
            return Err(Error::other(
                "not_founder",
                format!("only the machine that founded the relay invites; {advice}"),
            ));
        }
        let (secret, expires_at) = (Secret::random(), cx.now + self.0);
        own.invitations.retain(|it| cx.now < it.expires_at + INVITE_MEMORY);
        own.invitations.push(Invitation { secret: secret.clone(), expires_at, used: false });
        cx.tx.save_membership(&own)?;
        let Membership { endpoint, replicas, founder, name, .. } = own;
        let invite = Invite { url: endpoint.url, replicas, founder, name, secret }.encode();
        Ok(NewInvite { invite, expires_at })
    }
}

/// Ends the membership and forgets its keys. History stays.
#[derive(Debug)]
pub struct Leave {
    /// Even if messages have not reached their machines.
    pub force: bool,
}

/// The last words of a machine that has left: what was in its outboxes, then a farewell to each.
#[derive(Debug)]
pub struct Left(pub Vec<Post>);

impl Operation for Leave {
    type Output = Left;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Left> {
        cx.tx.membership()?.ok_or(Error::RelayNotJoined)?;
        cx.report_changes()?;
        let mut posts = Vec::new();
        for mut machine in cx.members()? {
            let unconfirmed = cx.tx.count_crossing_after(machine.id, machine.link.confirmed)?;
            if unconfirmed > 0 && !self.force {
                let name = &machine.name;
                let message =
                    format!("{name} has yet to confirm {unconfirmed} of your messages; wait, or add --force");
                return Err(Error::other("mail_in_transit", message));
            }
            while machine.link.published < machine.link.queued {
                let post = cx.frame(&mut machine, None)?;
                if let Payload::Frame(frame) = &post.payload {
                    machine.link.handle_published(Shipment::of(frame));
                }
                posts.push(post);
            }
            posts.push(Post { to: machine.key, payload: Payload::Farewell });
        }
        cx.part_from_all()?;
        cx.tx.remove_membership()?;
        Ok(Left(posts))
    }
}

/// Describes the relay as the store knows it, if there is one.
#[derive(Debug)]
pub struct Survey;

/// This machine and the others. It holds no secret.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub name: MachineName,
    pub key: PublicKey,
    pub url: String,
    pub founder: bool,
    pub state: Standing,
    /// What to do, if it is shut out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    pub machines: Vec<MachineView>,
    pub rejected: u64,
    pub last_rejection: Option<String>,
    pub repeated: u64,
}

/// A [`Phase`] without its secret, as one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Joining,
    Member,
    #[serde(untagged)]
    Dismissed(Dismissal),
}

/// Another machine.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MachineView {
    pub name: MachineName,
    pub key: PublicKey,
    pub state: MachineState,
    pub last_heard_at: Option<Timestamp>,
    /// Messages for it that the server does not have.
    pub waiting: u32,
    /// Messages for it that it has not confirmed, those that wait included.
    pub unconfirmed: u32,
}

impl Operation for Survey {
    type Output = Option<Overview>;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Option<Overview>> {
        cx.tx.membership()?.map(|membership| cx.overview(membership)).transpose()
    }
}

impl Context<'_> {
    pub(super) fn overview(&self, own: Membership) -> Result<Overview> {
        let mut machines = Vec::new();
        for Machine { id, name, key, state, link } in self.tx.machines()? {
            if state != MachineState::Refused {
                let waiting = self.tx.count_crossing_after(id, link.published)?;
                let unconfirmed = self.tx.count_crossing_after(id, link.confirmed)?;
                machines.push(MachineView {
                    name,
                    key,
                    state,
                    last_heard_at: link.heard_at,
                    waiting,
                    unconfirmed,
                });
            }
        }
        let (state, reason) = match own.phase {
            Phase::Joining(_) => (Standing::Joining, None),
            Phase::Member => (Standing::Member, None),
            Phase::Dismissed(why) => (Standing::Dismissed(why), Some(why.explain())),
        };
        let Membership { name, key, founder, endpoint, rejected, last_rejection, repeated, .. } = own;
        let (url, founder) = (endpoint.url, key == founder);
        Ok(Overview { name, key, url, founder, state, reason, machines, rejected, last_rejection, repeated })
    }
}
