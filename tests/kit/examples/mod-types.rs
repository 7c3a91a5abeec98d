//! Prints the pinned Claude Code's declarations of its mod API, which the plugin's mod is type-checked against.

use std::fs;

use yello_testkit::real::claude::Claude;
use yello_testkit::real::repository;
use yello_testkit::{Home, Run, until};

fn main() {
    let home = Home::new("/bin/true");
    let plugin = home.root().join("plugin");
    assert!(
        home.program("cp").arg("-r").arg(repository().join("plugin")).arg(&plugin).run().status.success()
    );

    // Only an interactive session writes them, and only beside a mod that it loads from a folder.
    let session = Claude::new(&home).start_with("types", |command, _| {
        command.arg("--plugin-dir").arg(&plugin);
    });
    let declarations = plugin.join(".claude-plugin/types/claude-code/index.d.ts");
    until("the declarations", || declarations.exists());
    session.exit();
    print!("{}", fs::read_to_string(declarations).unwrap());
}
