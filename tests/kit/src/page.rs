//! The manual's pages, and the commands that they show.

use std::collections::VecDeque;
use std::fs;
use std::process::Command;
use std::thread;

use crate::{beside, real::repository};

/// One page, read from the top. Dropping it before its last `sh` command has been taken fails the test.
pub struct Page {
    pub path: String,
    pub text: String,
    commands: VecDeque<String>,
}

impl Page {
    /// `path` is from the repository's root.
    #[track_caller]
    pub fn open(path: &str) -> Self {
        let text = fs::read_to_string(repository().join(path)).unwrap();
        let lines = blocks(&text, "sh").flat_map(str::lines);
        let commands = lines.filter_map(|line| line.split(" # ").next()).map(str::trim);
        let commands = commands.filter(|command| !command.is_empty()).map(String::from).collect();
        Self { path: path.to_owned(), text, commands }
    }

    /// Puts a real value in place of a made-up one, in the commands that are still to come.
    #[track_caller]
    pub fn fill(&mut self, placeholder: &str, value: &str) -> &mut Self {
        assert!(
            self.commands.iter().any(|it| it.contains(placeholder)),
            "{} has no {placeholder}",
            self.path
        );
        self.commands.iter_mut().for_each(|command| *command = command.replace(placeholder, value));
        self
    }

    /// The next command, which must hold `words`, as a shell would start it in the directory and with the
    /// variables of `user`. The shell becomes the program, and passes it any argument that is added.
    #[track_caller]
    pub fn next(&mut self, words: &str, user: &Command) -> Command {
        let mut shell = beside(user, "/bin/bash");
        shell.args(["--norc", "-c", &format!(r#"{} "$@""#, self.take(words)), "bash"]);
        shell
    }

    /// The text of the next command, which must hold `words`.
    #[track_caller]
    pub fn take(&mut self, words: &str) -> String {
        let command = self.commands.pop_front().unwrap_or_default();
        assert!(command.contains(words), "expected `{words}` next in {}, found `{command}`", self.path);
        command
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        assert!(
            thread::panicking() || self.commands.is_empty(),
            "{}: not run: {:?}",
            self.path,
            self.commands
        );
    }
}

/// The path and text of the README and of each page in `docs`.
pub fn all() -> Vec<(String, String)> {
    let names = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let paths = names.map(|name| format!("docs/{}", name.display())).chain(["README.md".to_owned()]);
    paths.map(|path| (path.clone(), fs::read_to_string(repository().join(path)).unwrap())).collect()
}

/// What is inside each fenced block of one language.
pub fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}
