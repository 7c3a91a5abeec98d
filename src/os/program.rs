//! This program's own file, and starting it again as a process that outlives this one.

use std::{
    env,
    ffi::{CString, OsStr, OsString},
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, RawFd},
        unix::{
            ffi::{OsStrExt, OsStringExt},
            fs::MetadataExt,
        },
    },
    path::PathBuf,
    thread,
};

use nix::{
    spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn},
    sys::wait::waitpid,
};

use super::Home;

/// A sandbox may give Linux a `/dev` without `fd`.
const DESCRIPTORS: &str = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };

/// The file that this process was started from.
#[derive(Clone, Debug)]
pub struct Program {
    path: PathBuf,
    inode: u64,
}

impl Program {
    /// As it is now.
    pub fn own() -> io::Result<Self> {
        let path = path()?;
        Ok(Self { inode: path.metadata()?.ino(), path })
    }

    /// Whether another file has taken its place, as in an upgrade.
    pub fn is_replaced(&self) -> bool {
        self.path.metadata().is_ok_and(|file| file.ino() != self.inode)
    }
}

/// Where the program is installed. Linux adds to the name of one that has been replaced.
fn path() -> io::Result<PathBuf> {
    let own = env::current_exe()?;
    let installed = own.as_os_str().as_bytes().strip_suffix(b" (deleted)");
    Ok(installed.map_or(own.as_os_str(), OsStr::from_bytes).into())
}

/// Starts `yello ARGUMENTS` for `home`, in a process group of its own and with none of this process's
/// descriptors: a lock or a pipe that our caller left open would be held for as long as it runs.
pub fn spawn(home: &Home, arguments: &[&str]) -> io::Result<()> {
    let path = path()?;
    let words = [path.as_os_str()].into_iter().chain(arguments.iter().map(OsStr::new));
    let variables = env::vars_os().map(|(name, value)| {
        // It may have been relative.
        let value = if name == "YELLO_HOME" && !value.is_empty() { home.state().into() } else { value };
        [name, value].join(OsStr::new("="))
    });
    let mut attributes = PosixSpawnAttr::init()?;
    attributes.set_flags(PosixSpawnFlags::POSIX_SPAWN_SETPGROUP)?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let child = posix_spawn(&path, &only(&null)?, &attributes, &c_strings(words)?, &c_strings(variables)?)?;
    thread::spawn(move || waitpid(child, None));
    Ok(())
}

/// Makes `file` the three standard descriptors, and closes all others.
fn only(file: &File) -> io::Result<PosixSpawnFileActions> {
    let mut actions = PosixSpawnFileActions::init()?;
    for standard in 0..=2 {
        actions.add_dup2(file.as_raw_fd(), standard)?;
    }
    let open = fs::read_dir(DESCRIPTORS)?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    for descriptor in open.filter(|&descriptor: &RawFd| descriptor > 2) {
        // It may be closed by then, as the listing's own is, and macOS refuses to close it twice.
        actions.add_dup2(0, descriptor)?;
        actions.add_close(descriptor)?;
    }
    Ok(actions)
}

fn c_strings(words: impl Iterator<Item: Into<OsString>>) -> io::Result<Vec<CString>> {
    words.map(|word| Ok(CString::new(word.into().into_vec())?)).collect()
}
