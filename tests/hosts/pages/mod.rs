//! Each page of the manual, followed as a reader would: every command of its `sh` blocks is run as written,
//! in order, and must have the effect that the page promises.

mod delivery;
mod hosts;
mod relay;
mod teams;

use std::process::Command;

use yello_testkit::{Home, Page, page};

/// Makes a test of each walk, and `WALKED` of their pages.
macro_rules! walks {
    ($($name:ident: $path:literal => $walk:path,)*) => {
        const WALKED: &[&str] = &[$($path),*];
        $(
            #[test]
            #[ignore = "needs the real hosts"]
            fn $name() {
                $walk(&mut Page::open($path));
            }
        )*
    };
}

walks! {
    newcomer: "README.md" => hosts::readme,
    claude_code: "docs/claude-code.md" => hosts::claude_code,
    codex: "docs/codex.md" => hosts::codex,
    pi: "docs/pi.md" => hosts::pi,
    delegation: "docs/delegation.md" => hosts::dsh,
    recovery: "docs/delivery.md" => delivery::recovery,
    manual_coordinator: "docs/manual-coordinator.md" => delivery::manual_coordinator,
    two_machines: "docs/relay.md" => relay::two_machines,
    team: "docs/teams.md" => teams::team,
}

/// Their commands start these tests and the benchmark.
const RUNNERS: [&str; 2] = ["docs/testing.md", "docs/performance.md"];

#[test]
fn every_page_that_shows_commands_is_walked() {
    let mut showing = page::all();
    showing.retain(|(_, text)| page::blocks(text, "sh").next().is_some());
    let mut showing: Vec<_> = showing.iter().map(|(path, _)| path.as_str()).collect();
    let mut covered = [WALKED, &RUNNERS].concat();
    showing.sort_unstable();
    covered.sort_unstable();
    assert_eq!(showing, covered);
}

/// A shell with `yello` on `PATH`, and no host.
fn shell(home: &Home) -> Command {
    let mut shell = home.program("sh");
    shell.env("PATH", format!("{}:/usr/bin:/bin", home.binary().parent().unwrap().display()));
    shell
}
