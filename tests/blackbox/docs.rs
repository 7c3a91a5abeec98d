//! The manual tells the truth: its transcripts are replayed, and its other commands are parsed.

use std::{fs, path::PathBuf};

use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let paths = tree(&root.join("docs")).into_iter().chain([root.join("README.md")]);
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Runs a line in a shell in which `yello` is a function with this body.
fn shell(home: &Home, yello: &str, line: &str) -> Outcome {
    let script = home.root().join("run");
    fs::write(&script, format!("yello() {{ {yello}; }}\n{line}\n")).unwrap();
    home.program("sh").arg(script).env("BINARY", home.binary()).run()
}

/// `[..]` stands for anything.
fn matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once("[..]") {
        None => pattern == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).filter_map(|at| line.get(at..)).any(|tail| matches(rest, tail))
        }),
    }
}

/// Each `console` block runs in a new home. A command that is shown with no output must succeed.
#[test]
fn transcripts_replay() {
    let mut replayed = 0;
    for (path, page) in pages() {
        for block in blocks(&page, "console") {
            let home = bare_home();
            for step in format!("\n{block}").split("\n$ ").skip(1) {
                let (command, shown) = step.trim_end().split_once('\n').unwrap_or((step, ""));
                let outcome = shell(&home, r#""$BINARY" --pretty "$@""#, command);
                let printed = format!("{}{}", outcome.stdout, outcome.stderr);
                let same = printed.lines().count() == shown.lines().count()
                    && shown.lines().zip(printed.lines()).all(|(shown, printed)| matches(shown, printed));
                assert!(
                    if shown.is_empty() { outcome.status.success() } else { same },
                    "{path:?}: {command}\n{printed}"
                );
                replayed += 1;
            }
        }
    }
    assert!(replayed > 5);
}

/// Commands in `sh` blocks need hosts or servers, so the shell splits them and clap checks them.
#[test]
fn other_commands_parse() {
    let (home, mut parsed) = (bare_home(), 0);
    for (path, page) in pages() {
        let blocks: Vec<_> = blocks(&page, "sh").map(|block| block.replace("\\\n", "")).collect();
        for line in blocks.iter().flat_map(|block| block.lines()).filter(|line| line.starts_with("yello ")) {
            let command =
                [" | ", " > ", " < ", " && "].iter().fold(line, |line, end| line.split(end).next().unwrap());
            let words = shell(&home, r#"printf '%s\0' yello "$@""#, command).stdout;
            let result = yello::cli::definition().try_get_matches_from(words.split_terminator('\0'));
            assert!(result.as_ref().is_ok(), "{path:?}: {line}\n{}", result.unwrap_err());
            parsed += 1;
        }
    }
    assert!(parsed > 5);
}

#[test]
fn the_codex_page_lists_each_hook_of_the_plugin() {
    let (page, hooks) = (include_str!("../../docs/codex.md"), include_str!("../../plugin/codex/hooks.json"));
    let commands = hooks.split("exec ").skip(1).map(|rest| rest.split([';', '"']).next().unwrap());
    assert_mentions(page, &commands.chain(["yello hooks codex-tools"]).collect::<Vec<_>>());
}

#[test]
fn links_lead_somewhere() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.parent().unwrap().join(target).exists(), "{path:?} links to {target}");
        }
    }
}

#[test]
fn completions_and_the_man_page_reach_nested_options() {
    for command in
        [&["completions", "bash"][..], &["completions", "zsh"], &["completions", "fish"], &["manual"]]
    {
        assert_mentions(
            &bare_home().run(command).stdout.replace('\\', ""),
            &["stream-status", "review-owner"],
        );
    }
}
