//! Adds the extension to DSH's web profile, and turns the `talk_*` tools on.

use std::{
    env, fs, io,
    path::{self, Path, PathBuf},
};

use url::Url;

use super::{Client, login, patch};
use crate::{
    Error, Result,
    config::Config,
    delivery::block_on,
    hosts::setup::{self, Check, Embedded, Integration, embed},
    model::text,
    os::{
        self, Home, create_private_dir,
        file::{replace_file, rewrite_file},
    },
};

/// DSH, for `yello setup` and `yello doctor`.
pub const INTEGRATION: Integration = Integration { name: "dsh", install, remove, diagnose };

const FILES: &[Embedded] = embed!["integrations/dsh/extension.mjs"];

fn install(home: &Home) -> Result<String> {
    let (root, is_on) = (setup::directory(home, "dsh"), Config::load(&home.config())?.talk);
    let url = Url::from_file_path(root.join(FILES[0].0))
        .map_err(|()| Error::SetupFailed(format!("{} is not an absolute path", root.display())))?;
    create_private_dir(&home.talk()).map_err(Error::unwritable)?;
    setup::unpack(&root, FILES)?;
    set_row(Some(&patch::row(url.as_str(), &home.talk().to_string_lossy())))?;
    if !is_on {
        rewrite_file(&home.config(), &with_talk_on(&read(&home.config())?))?;
    }
    Ok("start `dsh web` unless it is running, then a new session of your coding agent".into())
}

fn remove(home: &Home) -> Result<()> {
    if patch::has_row(&read(&patch_file()?)?) {
        set_row(None)?;
    }
    for secret in [login::url_file(home), login::cookie_file(home)].iter().filter(|file| file.exists()) {
        fs::remove_file(secret).map_err(Error::io(format!("remove {}", secret.display())))?;
    }
    setup::discard(&setup::directory(home, "dsh"))
}

fn diagnose(home: &Home) -> Vec<Check> {
    let extension = match patch_file().and_then(|file| read(&file)) {
        Err(error) => Err(error.to_string()),
        Ok(file) if !patch::has_row(&file) => {
            Err("the extension is not installed; run `yello setup dsh`".into())
        }
        Ok(_) if !setup::is_current(&setup::directory(home, "dsh"), FILES) => {
            Err("the extension is from another yello; run `yello setup dsh`".into())
        }
        Ok(_) if Config::load(&home.config()).is_ok_and(|config| !config.talk) => {
            Err("`talk` is off in config.toml; run `yello setup dsh`".into())
        }
        Ok(_) => Ok(()),
    };
    let mut checks = vec![Check::new("dsh extension", extension)];
    // A DSH that is not running is no fault, and its login cannot be checked.
    if login::url_file(home).exists() {
        let login = block_on(Client::new(home).workspaces()).map(drop);
        if !matches!(login, Err(Error::DshUnreachable(_))) {
            checks.push(Check::new("dsh login", login));
        }
    }
    checks
}

fn patch_file() -> Result<PathBuf> {
    let home = os::variable("DSH_HOME").and_then(|home| path::absolute(home).ok());
    let home = home.or_else(|| Some(env::home_dir()?.join(".dsh")));
    let home = home.ok_or_else(|| Error::SetupFailed("neither DSH_HOME nor HOME is set".into()))?;
    Ok(home.join("profiles/web/cordis.patch.yml"))
}

fn set_row(row: Option<&str>) -> Result<()> {
    let path = patch_file()?;
    let before = read(&path)?;
    let after = patch::edit(&before, row).map_err(|why| {
        let fix = "give each entry a row that starts with `- `, and try again";
        Error::SetupFailed(format!("{} was left alone, since {why}; {fix}", path.display()))
    })?;
    if after == before {
        return Ok(());
    }
    if !before.is_empty() {
        replace_file(&path.with_extension("yml.yello-backup"), &before)?;
    }
    rewrite_file(&path, &after)
}

/// Settings that are valid, and so name `talk` at most once, with that set and all else kept.
fn with_talk_on(config: &str) -> String {
    let source = text::without_bom(config);
    let is_talk = |line: &str| {
        line.split_once('=').is_some_and(|(key, _)| key.trim().trim_matches(['"', '\'']) == "talk")
    };
    let mut lines: Vec<_> = source.split_inclusive('\n').map(str::to_owned).collect();
    match lines.iter_mut().find(|line| is_talk(line)) {
        Some(line) => *line = line.replacen("false", "true", 1),
        None => {
            lines.insert(0, if source.contains("\r\n") { "talk = true\r\n" } else { "talk = true\n" }.into())
        }
    }
    format!("{}{}", &config[..config.len() - source.len()], lines.concat())
}

/// A file that is missing counts as empty.
fn read(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text.map_err(Error::io(format!("read {}", path.display()))),
    }
}
