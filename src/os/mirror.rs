//! The one file that Yello may write in a workspace.

use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::Path,
};

use rustix::{
    fs::{Mode, OFlags, mkdirat, open, openat},
    io::Errno,
};

/// Appends to `.yello/messages.md`. A checkout can put anything at either name, so a link is never
/// followed, and nothing but a plain file is written to.
pub fn append(workspace: &Path, text: &str) -> io::Result<()> {
    let directory = OFlags::DIRECTORY | OFlags::CLOEXEC;
    let workspace = open(workspace, directory, Mode::empty())?;
    match mkdirat(&workspace, ".yello", Mode::RWXU) {
        Ok(()) | Err(Errno::EXIST) => {}
        Err(error) => return Err(error.into()),
    }
    let folder = openat(workspace, ".yello", directory | OFlags::NOFOLLOW, Mode::empty())?;
    let appending = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::CLOEXEC;
    let flags = appending | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let mut file = File::from(openat(folder, "messages.md", flags, Mode::RUSR | Mode::WUSR)?);
    let found = file.metadata()?;
    if !found.is_file() || found.nlink() > 1 {
        return Err(io::Error::other(".yello/messages.md is not a plain file"));
    }
    file.write_all(text.as_bytes())
}
