//! Tickets to the stream.

use serde::Serialize;

use super::{Access, Context, Operation};
use crate::{
    Error, Result,
    model::{AgentId, Path, SeatKey, Ticket, Timestamp},
    store::Issued,
};

/// The stream's WebSocket subprotocol.
pub const PROTOCOL: &str = "yello.delivery.v1";
/// What comes before the ticket in the subprotocol that carries it.
pub const TICKET_PREFIX: &str = "yello.ticket.";

/// Issues a ticket to the caller's own stream, for this kind of subscriber.
#[derive(Debug)]
pub struct IssueTicket(pub Path);

/// What a WebSocket client needs to attach.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Admission {
    pub url: String,
    pub protocols: [String; 2],
    pub expires_at: Timestamp,
}

impl Operation for IssueTicket {
    type Output = Admission;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<Admission> {
        let seat = cx.actor()?.seat.filter(|seat| cx.is_live(seat)).ok_or(Error::ChannelNotRunning)?;
        let url = seat.state.url.ok_or(Error::ChannelNotRunning)?;
        let (ticket, expires_at) = (Ticket::random(), cx.now + cx.config.ticket_life);
        let protocols = [PROTOCOL.to_owned(), format!("{TICKET_PREFIX}{}", ticket.0)];
        cx.tx.add_ticket(seat.id, &Issued { ticket, subscriber: self.0, issued_at: cx.now, expires_at })?;
        Ok(Admission { url, protocols, expires_at })
    }
}

/// Uses up a ticket. Gives whom it admits, or none if it is no good for this seat.
#[derive(Debug)]
pub struct RedeemTicket {
    pub seat: SeatKey,
    pub ticket: Ticket,
}

impl Operation for RedeemTicket {
    type Output = Option<(Path, AgentId)>;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<Self::Output> {
        let Some(seat) = cx.tx.seat(&self.seat)? else { return Ok(None) };
        let issued = cx.tx.take_ticket(seat.id, &self.ticket)?;
        Ok(issued
            .filter(|it| (it.issued_at..it.expires_at).contains(&cx.now))
            .map(|it| it.subscriber)
            .zip(seat.agent))
    }
}
