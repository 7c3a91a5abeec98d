//! Separate homes, each with its relay, on a real `nats-server`. `tests/run` installs that and runs these.

mod access;
mod durability;
mod faults;
mod joining;
mod mail;
mod support;
mod untrusted;
