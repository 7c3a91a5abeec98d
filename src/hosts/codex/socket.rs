//! Codex's sockets: where they are, and whether they are this user's.

use std::{
    env, fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use tokio::net::UnixStream;

use crate::os::variable;

/// The App Server socket that the user chose, if they chose one.
pub fn configured() -> Option<PathBuf> {
    variable("YELLO_CODEX_NATIVE_SOCKET").map(|it| it.strip_prefix("unix://").unwrap_or(&it).into())
}

/// The socket of the daemon that plain `codex` starts.
pub fn daemon() -> PathBuf {
    codex_home().join("app-server-control/app-server-control.sock")
}

/// The router of the desktop app and VS Code, and where older builds had it.
pub(super) fn desktop() -> [PathBuf; 2] {
    [codex_home().join("ipc/ipc.sock"), env::temp_dir().join(format!("codex-ipc/ipc-{}.sock", own_uid()))]
}

/// Connects, unless another user made the socket or listens on it: mail is private.
pub(super) async fn connect(path: &Path) -> io::Result<UnixStream> {
    let check = |uid| match uid == own_uid() {
        true => Ok(()),
        false => Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user")),
    };
    // Codex makes a link, whose own path may be too long for a socket's.
    let path = fs::canonicalize(path)?;
    check(fs::metadata(&path)?.uid())?;
    let stream = UnixStream::connect(path).await?;
    check(stream.peer_cred()?.uid())?;
    Ok(stream)
}

fn codex_home() -> PathBuf {
    variable("CODEX_HOME").map_or_else(|| env::home_dir().unwrap_or_default().join(".codex"), PathBuf::from)
}

fn own_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}
