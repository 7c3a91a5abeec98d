//! From the spawn of an MCP server to its list of tools. No other process has the store open.

use crate::fixtures::own_session;
use crate::fixtures::peers::Puenteo;
use crate::harness::Bench;
use crate::harness::timed::Server;

pub fn run(bench: &Bench) {
    let (home, puenteo) = (bench.home(), Puenteo::new());
    let in_session = own_session(&home);
    let [channel, plain, theirs] = bench.samples(100).interleaved([
        &mut |_| Server::start(in_session(&["hooks", "channel"])).stop(),
        &mut |_| Server::start(home.command(&["mcp", "--as", "alice"])).stop(),
        &mut |_| Server::start(puenteo.server()).stop(),
    ]);
    for (server, ours) in [("hooks channel", channel), ("mcp", plain)] {
        bench.report.versus(
            &format!("MCP start to `tools/list`, `{server}`"),
            &ours,
            ("puenteo", &theirs),
            15.0,
        );
    }
}
