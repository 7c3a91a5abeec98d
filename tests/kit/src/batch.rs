//! The layout that a model reads, parsed independently of the code that writes it.

/// One presentation, or one page of `read_batch`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    pub id: String,
    pub receipt: String,
    pub chat: String,
    /// The N of `attempt=N/3`.
    pub attempt: u32,
    pub shortened: bool,
    pub messages: Vec<Message>,
    /// The text that was parsed.
    pub raw: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    /// Empty, like `from`, for text that goes on from the page before.
    pub id: String,
    pub from: String,
    /// With the fence removed, and `+ ` lines joined to the line they continue.
    pub text: String,
}

impl Batch {
    /// Parses text that is exactly one batch.
    #[track_caller]
    pub fn parse(text: &str) -> Self {
        let mut batches = Self::parse_all(text);
        assert!(batches.len() == 1 && batches[0].raw == text.trim_end(), "expected one batch: {text:?}");
        batches.remove(0)
    }

    /// Parses every batch in `text`, and skips what lies between them.
    #[track_caller]
    pub fn parse_all(text: &str) -> Vec<Self> {
        let mut batches = Vec::new();
        let mut lines = text.split('\n');
        while let Some(first) = lines.find(|line| line.starts_with("YELLO batch ")) {
            let mut batch = Self::from_first_line(first);
            let mut fresh = false;
            loop {
                let line = lines.next().unwrap_or_else(|| panic!("no `YELLO end` in {text:?}"));
                batch.raw.extend(["\n", line]);
                if line == "YELLO end" {
                    break;
                }
                batch.take_line(line, &mut fresh);
            }
            batches.push(batch);
        }
        batches
    }

    pub fn texts(&self) -> Vec<&str> {
        self.messages.iter().map(|message| message.text.as_str()).collect()
    }

    #[track_caller]
    fn from_first_line(line: &str) -> Self {
        let field = |prefix: &str| {
            let value = line.split(' ').find_map(|word| word.strip_prefix(prefix));
            value.unwrap_or_else(|| panic!("no {prefix} in {line:?}")).to_owned()
        };
        Self {
            id: line.split(' ').nth(2).unwrap().to_owned(),
            receipt: field("receipt="),
            chat: field("chat="),
            attempt: field("attempt=").strip_suffix("/3").and_then(|n| n.parse().ok()).expect("attempt=N/3"),
            shortened: line.ends_with(" shortened"),
            messages: Vec::new(),
            raw: line.to_owned(),
        }
    }

    /// `fresh` says that the current message has no line yet.
    fn take_line(&mut self, line: &str, fresh: &mut bool) {
        if let Some(fence @ ('|' | '+')) = line.chars().next() {
            if self.messages.is_empty() {
                self.messages.push(Message::default());
            }
            let message = self.messages.last_mut().unwrap();
            if !std::mem::take(fresh) && fence == '|' {
                message.text.push('\n');
            }
            message.text.push_str(line.get(2..).unwrap_or_default());
        } else if let [id, from, ..] = line.split(' ').collect::<Vec<_>>()[..]
            && id.strip_prefix('m').is_some_and(|number| number.parse::<u64>().is_ok())
        {
            self.messages.push(Message { id: id.to_owned(), from: from.to_owned(), text: String::new() });
            *fresh = true;
        }
    }
}
