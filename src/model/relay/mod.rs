//! What machines say to each other through a relay, and the rules that make it reliable.

mod link;
mod machine;
mod wire;

pub use link::{Link, Shipment};
pub use machine::{
    Dismissal, Endpoint, Invitation, Invite, Machine, MachineName, MachineState, Membership, Phase,
    PublicKey, Remote, Secret, Transit,
};
pub use wire::{
    Frame, Item, Letter, Listing, Member, Name, Payload, Progress, Reference, Report, Seq, Summary, Tally,
    Word,
};
