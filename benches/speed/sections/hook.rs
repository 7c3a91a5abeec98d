//! The hook that stands between a user's Enter and the model.

use crate::fixtures::peers::Hcom;
use crate::fixtures::{Session, context};
use crate::harness::Bench;

pub fn run(bench: &Bench) {
    let session = Session::start(&bench.home(), "alice");
    let hcom = Hcom::new();
    let launched = hcom.launch_stub();
    context(&launched.hook("SessionStart").1);

    let plan = bench.samples(300);
    let [ours, theirs] = plan.interleaved([&mut |_| session.turn().0, &mut |round| {
        let (time, _) = launched.hook("UserPromptSubmit");
        // While it starts, hcom's wrapper may overwrite what the hook has recorded.
        assert!(hcom.hooked_session()["status_context"] == "prompt" || round < plan.warm_up);
        time
    }]);
    bench.report.versus("Prompt hook, whole process", &ours, ("hcom", &theirs), 2.5);
}
