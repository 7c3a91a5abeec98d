//! Where Yello keeps things.

use std::{
    env,
    fs::{DirBuilder, OpenOptions},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{self, Path, PathBuf},
};

use etcetera::BaseStrategy;

use crate::{Error, Result};

/// Yello's directories: all in `YELLO_HOME` if that is set, else by the XDG rules.
#[derive(Clone, Debug)]
pub struct Home {
    state: PathBuf,
    config: PathBuf,
}

impl Home {
    /// The home that the environment names.
    pub fn locate() -> Result<Self> {
        if let Some(home) = env::var_os("YELLO_HOME").filter(|home| !home.is_empty()) {
            // A host's JSON settings pass the tilde on as it is.
            let in_own =
                Path::new(&home).strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest)));
            return path::absolute(in_own.unwrap_or(home.into()))
                .map(Self::at)
                .map_err(Error::io("resolve YELLO_HOME"));
        }
        let xdg = etcetera::base_strategy::Xdg::new()
            .map_err(|_| Error::StoreUnwritable("neither YELLO_HOME nor HOME is set".into()))?;
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir());
        Ok(Self { state: state.join("yello"), config: xdg.config_dir().join("yello") })
    }

    /// A home in one directory.
    pub fn at(directory: impl Into<PathBuf>) -> Self {
        let state = directory.into();
        Self { config: state.clone(), state }
    }

    /// The directory of everything but the settings.
    pub fn state(&self) -> &Path {
        &self.state
    }

    /// The receipt store.
    pub fn store(&self) -> PathBuf {
        self.state.join("yello.db")
    }

    /// The words of all messages, which search builds from the store.
    pub fn search_index(&self) -> PathBuf {
        self.state.join("search.db")
    }

    /// The user's settings.
    pub fn config(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The log.
    pub fn log(&self) -> PathBuf {
        self.state.join("yello.log")
    }

    /// The lock that the relay holds.
    pub fn relay_lock(&self) -> PathBuf {
        self.state.join("relay.lock")
    }

    /// What delegation keeps outside the store: DSH's login, and results too long for a message.
    pub fn talk(&self) -> PathBuf {
        self.state.join("talk")
    }

    /// What running coordinators keep: a doorbell and a health note each.
    pub fn run(&self) -> PathBuf {
        self.state.join("run")
    }

    /// The doorbells of commands that wait for a change.
    pub fn watchers(&self) -> PathBuf {
        self.state.join("run/watch")
    }
}

/// Creates a directory, and those above it, for this user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options for writing a file that, if new, only this user may open.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600);
    options
}
