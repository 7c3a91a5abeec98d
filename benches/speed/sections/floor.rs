//! What this machine charges for the things that no design can avoid.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use crate::harness::{Bench, timed};

const TITLE: &str = "The machine's floor";
const PAGE: [u8; 4096] = [b'x'; 4096];

pub fn run(bench: &Bench) {
    let (home, plan) = (bench.home(), bench.samples(200));
    let [empty, version] = plan
        .interleaved([&mut |_| timed::spawn(&mut home.program("/bin/true"), "").succeed().0, &mut |_| {
            timed::spawn(&mut home.command(&["--version"]), "").succeed().0
        }]);
    bench.report.time(TITLE, "An empty process", &empty, None);
    bench.report.time(TITLE, "`yello --version`", &version, None);

    for (measure, stride) in [("Append 4 KiB and sync", PAGE.len()), ("Overwrite 4 KiB and sync", 0)] {
        let file = File::create(home.root().join("log")).unwrap();
        let samples = plan.of(|n| {
            let start = Instant::now();
            file.write_all_at(&PAGE, (n * stride) as u64).and_then(|()| file.sync_data()).unwrap();
            start.elapsed()
        });
        bench.report.time(TITLE, measure, &samples, None);
    }
}
