//! What Yello needs from the operating system: its directories, doorbells and other processes.

pub mod bell;
pub mod file;
pub mod health;
mod home;
pub mod log;
pub mod mirror;
pub mod process;
pub mod program;
pub mod relay_lock;
pub mod workspace;

pub use home::{Home, create_private_dir, private_file};

/// The time by the wall clock.
pub fn now() -> crate::model::Timestamp {
    std::time::SystemTime::now().into()
}

/// An environment variable. One that is set to nothing counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
