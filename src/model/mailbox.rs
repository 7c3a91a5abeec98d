//! Who serves an agent's mail, and why some of it is kept back.

use super::{
    Agent, AgentId, AgentKind, ChatId, Handle, Host, Lane, Listening, MessageId, Presence, Seat, Timestamp,
    Trust, words,
};

/// An agent with its live seats.
#[derive(Clone, Debug)]
pub struct Mailbox {
    pub agent: Agent,
    /// At most one for the whole agent, and one for each chat that was taken from it.
    pub seats: Vec<Seat>,
}

impl Mailbox {
    /// The live seat of the session that owns the agent.
    pub fn main_seat(&self) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.chat.is_none())
    }

    /// The seat that has taken `chat` for itself.
    pub fn claim_on(&self, chat: ChatId) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.chat == Some(chat))
    }

    /// The seat whose business `chat` is.
    pub fn seat_for(&self, chat: ChatId) -> Option<&Seat> {
        self.claim_on(chat).or(self.main_seat())
    }

    /// Offline unless a coordinator runs for it.
    pub fn presence(&self, now: Timestamp) -> Presence {
        if let Some(remote) = self.agent.remote {
            return remote.presence(now);
        }
        let attached = self.main_seat().into_iter().chain(&self.seats).find(|seat| seat.state.bell.is_some());
        attached.map_or(Presence::Offline, |seat| seat.state.presence(now))
    }

    /// As [`Self::presence`], but offline if all that run for it serve other chats.
    pub fn presence_in(&self, chat: ChatId, now: Timestamp) -> Presence {
        let is_served = self.agent.remote.is_some() || self.seat_for(chat).is_some();
        if is_served { self.presence(now) } else { Presence::Offline }
    }

    /// Whether any session of the agent acts without asking its user.
    pub fn bypasses_permissions(&self) -> bool {
        self.seats.iter().any(|seat| seat.state.bypasses_permissions)
    }

    /// Whether the lane's text must not reach the recipient by any means.
    pub fn is_barred(&self, lane: &Lane) -> bool {
        lane.trust == Trust::Stranger && !self.agent.trusts_all && self.bypasses_permissions()
    }

    /// Why `message` is not presented.
    pub fn hold_on(&self, lane: &Lane, message: MessageId) -> Option<Hold> {
        self.hold(lane).or(lane.has_looped(message).then_some(Hold::Loop))
    }

    /// Why nothing from `lane` is presented.
    pub fn hold(&self, lane: &Lane) -> Option<Hold> {
        let listens = match self.agent.listening {
            Listening::All => true,
            Listening::Peers => lane.listened || lane.sender == AgentId::NOTICES,
            Listening::None | Listening::Completed => false,
        };
        match self.seat_for(lane.chat) {
            _ if self.is_barred(lane) => Some(Hold::Permission),
            _ if self.agent.paused && self.agent.kind == AgentKind::Delegate => Some(Hold::TaskPaused),
            _ if self.agent.paused => Some(Hold::Paused),
            Some(seat) if seat.chat.is_some() && seat.host == Host::Shell => Some(Hold::Claimed),
            _ if !listens => Some(Hold::NotListening),
            Some(seat) if seat.state.interrupted => Some(Hold::Interrupted),
            Some(seat) if seat.state.unattended => Some(Hold::NonInteractive),
            _ => None,
        }
    }
}

words! {
    /// Why mail is kept back, with what most needs the user first. No attempt is used meanwhile.
    #[derive(PartialOrd, Ord)]
    pub enum Hold { Permission, Loop, Paused, TaskPaused, Claimed, NotListening, Interrupted, NonInteractive }
}

impl Hold {
    /// Whether the user asked for it, to keep mail from the model.
    pub fn is_chosen(self) -> bool {
        matches!(self, Self::Paused | Self::TaskPaused | Self::NotListening)
    }

    /// The cause, and what ends it.
    pub fn explain(self, from: &Handle, to: &Handle) -> String {
        match self {
            Self::Permission => format!(
                "{to} bypasses permissions, so first contact waits until the user runs \
                 `yello delivery allow {from} --to {to}` in their own shell"
            ),
            Self::Loop => format!(
                "{from} and {to} may be in a loop of quick answers (loop_limit); \
                 it waits until the user types a prompt at either end or runs `yello delivery resume`"
            ),
            Self::Paused => {
                format!("{to} is paused until `yello delivery resume`, in its session or with --all")
            }
            Self::TaskPaused => {
                format!(
                    "{to} is paused until talk_delivery_control (`yello talk delivery-control`) makes it active"
                )
            }
            Self::Claimed => format!(
                "a shell took this chat from {to}'s session; \
                 `yello delivery recover` in that session, or its next start, takes it back"
            ),
            Self::NotListening => format!("{to} is not listening to {from}; see `yello delivery listen`"),
            Self::Interrupted => format!("the user interrupted {to}; mail waits for their next prompt"),
            Self::NonInteractive => {
                format!("{to} is a non-interactive session, in which mail starts no turn")
            }
        }
    }
}
