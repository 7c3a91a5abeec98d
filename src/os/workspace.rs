//! Which repository a directory belongs to.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::model::Workspace;

/// The workspace at `directory`.
pub fn at(directory: &Path) -> Workspace {
    let directory = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
    let repository = directory.ancestors().find_map(common_git_dir).unwrap_or_else(|| directory.clone());
    Workspace {
        directory: directory.to_string_lossy().into(),
        repository: repository.to_string_lossy().into(),
    }
}

/// The workspace of this process, unless its directory is gone.
pub fn current() -> Option<Workspace> {
    env::current_dir().ok().map(|directory| at(&directory))
}

/// In a worktree `.git` is a file that names a directory, whose `commondir` names the shared one.
fn common_git_dir(directory: &Path) -> Option<PathBuf> {
    let mut git = directory.join(".git");
    if let Ok(link) = fs::read_to_string(&git) {
        git = directory.join(link.strip_prefix("gitdir:")?.trim());
    }
    if let Ok(common) = fs::read_to_string(git.join("commondir")) {
        git.push(common.trim());
    }
    git.canonicalize().ok()
}
