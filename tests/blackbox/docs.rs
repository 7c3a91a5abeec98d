//! The manual tells the truth. Its `sh` blocks need hosts and servers, and are run in `tests/hosts/pages`.

use yello_testkit::{
    page::{self, blocks},
    real::repository,
};

use crate::support::*;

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
    for (path, page) in page::all() {
        for block in blocks(&page, "console") {
            let home = bare_home();
            for step in format!("\n{block}").split("\n$ ").skip(1) {
                let (command, shown) = step.trim_end().split_once('\n').unwrap_or((step, ""));
                let script = format!(r#"yello() {{ "$BINARY" --pretty "$@"; }}; {command}"#);
                let outcome = home.program("sh").args(["-c", &script]).env("BINARY", home.binary()).run();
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

/// Prose shows parts of commands, such as `yello delivery listen --peer`, so only their words are checked.
#[test]
fn commands_and_options_in_prose_exist() {
    let (mut yello, mut checked) = (yello::cli::definition(), 0);
    yello.build();
    for (path, page) in page::all() {
        let prose = page.split("```").step_by(2);
        let spans = prose.flat_map(|prose| prose.split('`').skip(1).step_by(2));
        for span in spans.flat_map(|span| span.split(" | ")).filter_map(|span| span.strip_prefix("yello ")) {
            let (mut command, mut words) = (&yello, span.split([' ', '[', ']']));
            while let Some(word) = words.next() {
                if let Some(name) = word.strip_prefix("--") {
                    let option = command.get_arguments().find(|it| it.get_long() == Some(name));
                    let option = option.unwrap_or_else(|| panic!("{path}: no {word} in `yello {span}`"));
                    option.get_action().takes_values().then(|| words.next());
                } else if command.has_subcommands() && word.starts_with(char::is_lowercase) {
                    let found = command.find_subcommand(word);
                    command = found.unwrap_or_else(|| panic!("{path}: no {word} in `yello {span}`"));
                }
            }
            checked += 1;
        }
    }
    assert!(checked > 50, "only {checked} were found");
}

#[test]
fn the_codex_page_lists_each_hook_of_the_plugin() {
    let (page, hooks) = (include_str!("../../docs/codex.md"), include_str!("../../plugin/codex/hooks.json"));
    let commands = hooks.split("exec ").skip(1).map(|rest| rest.split([';', '"']).next().unwrap());
    assert_mentions(page, &commands.chain(["yello hooks codex-tools"]).collect::<Vec<_>>());
}

#[test]
fn links_lead_somewhere() {
    for (path, page) in page::all() {
        let targets = page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(repository().join(&path).with_file_name(target).exists(), "{path:?} links to {target}");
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
