//! The hook that stands between a user's Enter and the model.

use crate::fixtures::peers::Hcom;
use crate::fixtures::{Session, context};
use crate::harness::Bench;

pub fn run(bench: &Bench) {
    let session = Session::start(&bench.home(), "alice");
    let hcom = Hcom::new();
    let launched = hcom.launch_stub();
    context(&launched.hook("SessionStart").1);

    let [ours, theirs] = bench.samples(300).interleaved([&mut |_| session.turn().0, &mut |_| {
        let (time, _) = launched.hook("UserPromptSubmit");
        assert_eq!(hcom.hooked_session()["status_context"], "prompt");
        time
    }]);
    bench.report.versus("Prompt hook, whole process", &ours, ("hcom", &theirs), 2.5);
}
