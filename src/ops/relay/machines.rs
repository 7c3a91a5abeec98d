//! Who is in the relay: admitting machines, shutting them out, and spreading the word.

use super::Overview;
use crate::{
    Error, Result,
    model::{
        Timestamp,
        relay::{
            Dismissal, Item, Machine, MachineName, MachineState, Member, Membership, Phase, PublicKey,
            Secret, Seq,
        },
    },
    ops::{Access, Context, Operation},
    os::bell::Topic,
    store::Tray,
};

/// Shuts a machine out: here at once, and on each other machine when that hears of it. Safe to repeat.
#[derive(Debug)]
pub struct Revoke(pub MachineName);

impl Operation for Revoke {
    type Output = Overview;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Overview> {
        let (membership, name) = (cx.membership()?, self.0);
        let named =
            cx.tx.machines()?.into_iter().filter(|it| it.name == name && it.state != MachineState::Refused);
        match named.max_by_key(Machine::is_member) {
            _ if name == membership.name => {
                return Err(Error::InvalidArgument("that is this machine; use `yello relay leave`".into()));
            }
            None => {
                let message = format!("no machine is called {name}; `yello relay status` lists them");
                return Err(Error::other("unknown_machine", message));
            }
            Some(mut machine) if machine.is_member() => {
                machine.link.dismissal = Some(Dismissal::Revoked);
                cx.exclude(machine, MachineState::Revoked)?;
                cx.circulate_roster()?;
            }
            Some(_) => {}
        }
        cx.overview(membership)
    }
}

impl Context<'_> {
    /// Answers a machine that asks to join. False if it has no invite of this machine's.
    pub(super) fn handle_knock(&self, key: PublicKey, name: &MachineName, secret: &Secret) -> Result<bool> {
        let mut membership = self.membership()?;
        let taken = self.is_taken(name, &membership)?;
        let Some(invitation) = membership.invitations.iter_mut().find(|it| it.secret == *secret) else {
            return Ok(false);
        };
        let dismissal = match invitation {
            _ if invitation.used => Some(Dismissal::InviteUsed),
            _ if invitation.expires_at <= self.now => Some(Dismissal::InviteExpired),
            _ => taken.then_some(Dismissal::NameTaken),
        };
        if dismissal.is_some() {
            // Its key is remembered, so that this knock cannot be replayed once the name is free.
            let mut machine = self.tx.add_machine(name, key, MachineState::Refused)?;
            machine.link.dismissal = dismissal;
            self.tx.save_machine(&machine)?;
            self.announce(Topic::Everything);
        } else {
            invitation.used = true;
            self.tx.save_membership(&membership)?;
            self.tx.add_machine(name, key, MachineState::Member)?;
            self.circulate_roster()?;
        }
        Ok(true)
    }

    pub(super) fn handle_roster(&self, from: &Machine, mut roster: Vec<Member>) -> Result<()> {
        let mut membership = self.membership()?;
        let mut changed = false;
        // Those that are out come first, since a new machine may have the name of one.
        roster.sort_by_key(|it| it.state == MachineState::Member);
        for Member { name, key, state } in roster.into_iter().filter(|it| it.key != membership.key) {
            match (self.tx.machine_with_key(key)?, state) {
                (Some(machine), MachineState::Revoked | MachineState::Left) if machine.is_member() => {
                    self.exclude(machine, state)?;
                }
                // Word of its end came first, and must outweigh word of its admission.
                (None, MachineState::Revoked | MachineState::Left) => {
                    _ = self.tx.add_machine(&name, key, state)?
                }
                (None, MachineState::Member)
                    if from.key == membership.founder && !self.is_taken(&name, &membership)? =>
                {
                    self.tx.add_machine(&name, key, state)?;
                }
                _ => continue,
            }
            changed = true;
        }
        if membership.phase != Phase::Member {
            membership.phase = Phase::Member;
            self.tx.save_membership(&membership)?;
            // It leaves with the first directory, so its confirmation shows that the founder has that.
            self.dispatch(&mut self.tx.machine(from.id)?, &Item::Blank)?;
        }
        self.announce(Topic::Everything);
        if changed { self.pass_on_roster() } else { Ok(()) }
    }

    pub(super) fn handle_farewell(&self, from: Machine) -> Result<()> {
        self.exclude(from, MachineState::Left)?;
        self.pass_on_roster()
    }

    pub(super) fn handle_dismissal(&self, why: Dismissal) -> Result<()> {
        self.tx.save_membership(&Membership { phase: Phase::Dismissed(why), ..self.membership()? })?;
        self.part_from_all()
    }

    /// Ends every link.
    pub(super) fn part_from_all(&self) -> Result<()> {
        self.announce(Topic::Everything);
        self.tx.machines()?.into_iter().try_for_each(|machine| self.exclude(machine, MachineState::Former))
    }

    /// Nothing more is sealed for the machine, not even what waits, and nothing from it is believed.
    fn exclude(&self, machine: Machine, state: MachineState) -> Result<()> {
        for tray in [Tray::Outbox, Tray::Early] {
            self.tx.discard_parcels(tray, machine.id, Seq(i64::MAX))?;
        }
        if machine.is_member() {
            self.report_stranded(&machine)?;
        }
        self.adopt_directory(&machine, &[], Timestamp::default())?;
        self.tx.save_machine(&Machine { state, ..machine })
    }

    fn report_stranded(&self, machine: &Machine) -> Result<()> {
        let agents = self.tx.agents()?.into_iter();
        for agent in agents.filter(|agent| agent.remote.as_ref().is_some_and(|it| it.machine == machine.id)) {
            // A script may wait for the reply to what was acknowledged.
            self.tx.lanes_to(agent.id)?.iter().for_each(|lane| self.announce(Topic::Agent(lane.sender)));
            for pending in self.pending(agent.id)? {
                let (count, to) = (pending.waiting_messages(), &agent.handle);
                let text = format!(
                    "{to} is no longer in the relay, and had not acknowledged {count} of your messages."
                );
                self.notify(pending.lane.sender, text, true)?;
                self.ring_agent(pending.lane.sender)?;
            }
        }
        Ok(())
    }

    /// The founder repeats what it learns, since it may know machines that the teller did not.
    fn pass_on_roster(&self) -> Result<()> {
        let membership = self.membership()?;
        if membership.key == membership.founder { self.circulate_roster() } else { Ok(()) }
    }

    fn circulate_roster(&self) -> Result<()> {
        let machines = self.tx.machines()?.into_iter().filter(|it| it.state != MachineState::Refused);
        let roster = Item::Roster(
            machines.map(|Machine { name, key, state, .. }| Member { name, key, state }).collect(),
        );
        self.members()?.iter_mut().try_for_each(|machine| self.dispatch(machine, &roster).map(drop))
    }

    fn is_taken(&self, name: &MachineName, membership: &Membership) -> Result<bool> {
        Ok(*name == membership.name || self.members()?.iter().any(|machine| machine.name == *name))
    }
}
