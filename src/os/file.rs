//! Giving a file new contents in one step, so that neither a reader nor a power cut finds half of them.

use std::{
    fs::{self, Metadata},
    io::{self, Write},
    iter,
    os::unix::fs::{MetadataExt, fchown},
    path::{Path, PathBuf},
};

use super::create_private_dir;
use crate::{Error, Result};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// For a file of Yello's. It is private afterwards, whatever was there.
pub fn replace_file(path: &Path, text: &str) -> Result<()> {
    swap(path, text, None).map_err(Error::io(format!("write {}", path.display())))
}

/// For a file of the user's. It keeps its mode and owner, and a link to it stays, even one that leads nowhere yet.
pub fn rewrite_file(path: &Path, text: &str) -> Result<()> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let target =
        iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS + 1).last().unwrap_or_default();
    match fs::metadata(&target) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        old => swap(&target, text, old.ok()),
    }
    .map_err(Error::io(format!("write {}", path.display())))
}

fn swap(path: &Path, text: &str, like: Option<Metadata>) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    create_private_dir(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    if let Some(old) = like {
        // Only root can give a file away, and the contents matter more.
        let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
