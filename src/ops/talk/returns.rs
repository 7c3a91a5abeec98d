//! What comes back from a delegate. Each event is stored under a request id of its own, so that
//! hearing of it twice sends it once.
//!
//! None of this waits for the disk: the host's log is the durable copy, and is read again after a crash.

use std::{
    collections::HashSet,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{
    Error, Result,
    model::{
        AgentId, Attachments, Body, Draft, Kind, Lineage, Message, Outcome, Priority, Timestamp,
        talk::{Binding, Ending, News, TaskTag, Transcript},
    },
    ops::{Access, Context, Operation, control::Action},
    os::{create_private_dir, private_file},
    store::Request,
};

/// Acts on one piece of a delegate's log. Safe to repeat for a turn that has not ended.
#[derive(Debug)]
pub struct Hear {
    pub agent: AgentId,
    pub at: Timestamp,
    pub news: News,
}

impl Operation for Hear {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let mut binding = cx.binding_of(self.agent)?;
        match self.news {
            News::Task(tag) => {
                if let Some(task) = cx.tx.message(tag.message)?.filter(|task| TaskTag::of(task) == tag)
                    && cx.tx.lane(task.lane)?.recipient == self.agent
                {
                    cx.conclude(&task, Some(Outcome::Observed))?;
                    binding.task = Some(task.id);
                }
            }
            News::Intervention { id, text } => {
                let (key, text) = (format!("user:{id}"), &format!("The user wrote to DSH directly:\n{text}"));
                cx.send_back(&mut binding, Return::new(key, self.at, Kind::Status, text))?;
            }
            News::Ended { turn, began, ending } => {
                let mut task = cx.task_of(&binding)?;
                let done = task.take_if(|task| task.outcome == Some(Outcome::Observed));
                // Whoever paused it need not be woken to hear so, but a script may be waiting for the task.
                let was_asked_for = ending == Ending::Stopped && binding.stopping;
                if done.is_some() || !was_asked_for {
                    let (kind, text) = report(ending, self.at, &binding, cx)?;
                    let priority = if was_asked_for { Priority::Low } else { Priority::default() };
                    let key = format!("turn:{turn}:{}", began.0);
                    cx.send_back(
                        &mut binding,
                        Return { key, at: self.at, kind, priority, text: &text, task: done.as_ref() },
                    )?;
                }
                (binding.last_turn, binding.task) = (turn, task.map(|task| task.id));
                binding.stopping &= binding.task.is_some();
                cx.tx.remove_spent_requests_of(self.agent)?;
            }
        }
        cx.tx.save_binding(&binding)
    }
}

/// What to say of a turn's end. The user's Stop also pauses the delegate.
fn report(ending: Ending, at: Timestamp, binding: &Binding, cx: &Context<'_>) -> Result<(Kind, String)> {
    Ok(match ending {
        Ending::Completed(reply) => (Kind::Response, reply),
        Ending::Failed(how) => {
            (Kind::Alert, format!("DSH's turn did not finish, and is not run again: {how}"))
        }
        Ending::Stopped if binding.stopping => {
            (Kind::Alert, "A pause stopped this task. It is not run again.".into())
        }
        Ending::Stopped if at < binding.active_since => {
            (Kind::Alert, "The user stopped this turn in DSH.".into())
        }
        Ending::Stopped => {
            cx.steer(cx.tx.agent(binding.agent)?, Action::Pause)?;
            let text = "The user stopped this turn in DSH, which paused its tasks. \
                        Make it active (talk_delivery_control) only if they ask you to.";
            (Kind::Alert, text.into())
        }
    })
}

/// One thing to tell whoever has the return route.
pub(super) struct Return<'a> {
    /// The same each time that this event is heard of.
    pub key: String,
    /// When it happened.
    pub at: Timestamp,
    pub kind: Kind,
    pub priority: Priority,
    pub text: &'a str,
    /// The task whose outcome it is. What happens on the way replies to none, since a script may
    /// be waiting for the reply.
    pub task: Option<&'a Message>,
}

impl<'a> Return<'a> {
    /// One that wakes its recipient, and replies to no task.
    pub fn new(key: String, at: Timestamp, kind: Kind, text: &'a str) -> Self {
        Self { key, at, kind, priority: Priority::default(), text, task: None }
    }
}

impl Context<'_> {
    /// Sends it down the return route, unless there is none or it has gone before.
    pub(super) fn send_back(&self, binding: &mut Binding, what: Return<'_>) -> Result<()> {
        let Return { key, at, kind, priority, text, task } = what;
        let Some(route) = binding.route.filter(|route| route.since <= at) else { return Ok(()) };
        if self.tx.request(binding.agent, &key)?.is_some() {
            return Ok(());
        }
        let draft = Draft { kind, priority, reply_to: task.map(|task| task.id), ..self.draft_of(text)? };
        let lineage = task.map(|task| Lineage::after(task, self.now)).unwrap_or_default();
        match self.post(&self.mailbox(binding.agent)?, &self.mailbox(route.to)?, &draft, lineage) {
            Ok(sent) => {
                let request = Request { audience: "route".into(), first: sent.id, last: sent.id };
                self.tx.add_request(binding.agent, &key, &request)
            }
            Err(Error::ConversationCompleted(to)) => {
                binding.error =
                    Some(format!("a return was not sent, since {to} is completed; talk_read shows it"));
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    fn draft_of(&self, text: &str) -> Result<Draft> {
        match Body::try_from(text.to_owned()) {
            Err(Error::MessageTooLarge) => {
                let path = self.keep_in_a_file(text).map_err(Error::unwritable)?;
                let start = Transcript::start_of(text, 500);
                let note = format!(
                    "Too long for a message ({} bytes), so all of it is in {path}\n{start}",
                    text.len()
                );
                Ok(Draft { files: Attachments(vec![path]), ..Draft::new(note.try_into()?) })
            }
            Err(_) => Ok(Draft::new("DSH finished its turn with no text.".to_owned().try_into()?)),
            Ok(body) => Ok(Draft::new(body)),
        }
    }

    /// Removes the files of long results that no message has any more. Needs the write lock, under
    /// which a file is made before its message.
    pub(in crate::ops) fn remove_spent_results(&self) -> Result<()> {
        let Ok(files) = fs::read_dir(self.results()) else { return Ok(()) };
        let attached = self.tx.returned_files()?;
        let kept: HashSet<_> =
            attached.iter().flat_map(|it| &it.0).filter_map(|it| Path::new(it).file_name()).collect();
        let mut spent = files.flatten().filter(|file| !kept.contains(file.file_name().as_os_str()));
        spent.try_for_each(|file| fs::remove_file(file.path())).map_err(Error::unwritable)
    }

    fn results(&self) -> PathBuf {
        self.home.talk().join("results")
    }

    fn keep_in_a_file(&self, text: &str) -> io::Result<String> {
        let directory = self.results();
        create_private_dir(&directory)?;
        let path = directory.join(format!("{}.md", uuid::Uuid::new_v4().simple()));
        let mut file = private_file().open(&path)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        Ok(path.to_string_lossy().into())
    }
}
