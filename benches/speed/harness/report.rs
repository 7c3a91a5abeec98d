//! The Markdown tables.

use std::fmt::{self, Display};
use std::sync::Mutex;
use std::time::Duration;

use super::Samples;

/// A table's head. Rows under the same title make one table, whichever section adds them.
#[derive(Clone, Copy)]
pub struct Table<'a, const N: usize> {
    pub title: &'a str,
    pub columns: [&'a str; N],
}

/// The tables so far, in the order in which they began.
#[derive(Default)]
pub struct Report(Mutex<Vec<(String, Vec<String>)>>);

impl Report {
    pub fn row<const N: usize>(&self, table: Table<N>, cells: [&dyn Display; N]) {
        let row = line(cells.map(ToString::to_string));
        let mut tables = self.0.lock().unwrap();
        match tables.iter_mut().find(|(title, _)| title == table.title) {
            Some((_, lines)) => lines.push(row),
            None => {
                let (head, rule) = (table.columns.map(String::from), ["---"; N].map(String::from));
                tables.push((table.title.into(), vec![line(head), line(rule), row]));
            }
        }
    }

    /// A time on its own, with the most that its p50 may be, if there is a target.
    pub fn time(&self, title: &str, measure: &str, samples: &Samples, limit: Option<Duration>) {
        let table = Table { title, columns: ["Measure", "p50 / p99, ms", "Target", "Met"] };
        let target = limit.map(|limit| format!("p50 within {} ms", millis(limit))).unwrap_or_default();
        self.row(table, [&measure, samples, &target, &limit.map_or("", |limit| met(samples.p50() <= limit))]);
    }

    /// A time that must be `factor` times shorter than a peer's, at p50.
    pub fn versus(&self, measure: &str, ours: &Samples, peer: (&str, &Samples), factor: f64) {
        let is_met = peer.1.p50() >= ours.p50().mul_f64(factor);
        self.versus_by(measure, ours, peer, &format!("{factor}x faster"), is_met);
    }

    /// As [`Self::versus`], with any target.
    pub fn versus_by(
        &self,
        measure: &str,
        ours: &Samples,
        peer: (&str, &Samples),
        target: &str,
        is_met: bool,
    ) {
        let table = Table {
            title: "Against the peers",
            columns: ["Measure, p50 / p99 in ms", "yello", "Peer", "Its time", "Faster by", "Target", "Met"],
        };
        let (name, theirs) = peer;
        self.row(
            table,
            [&measure, ours, &name, theirs, &ratio(theirs.p50(), ours.p50()), &target, &met(is_met)],
        );
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables = self.0.lock().unwrap();
        tables.iter().try_for_each(|(title, lines)| writeln!(f, "\n### {title}\n\n{}", lines.join("\n")))
    }
}

/// `p50 / p99`, in milliseconds.
impl Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} / {}", millis(self.p50()), millis(self.p99()))
    }
}

/// Milliseconds, to about three figures.
pub fn millis(time: Duration) -> String {
    let millis = time.as_secs_f64() * 1e3;
    let decimals = [100.0, 10.0, 1.0].into_iter().filter(|&step| millis < step).count();
    format!("{millis:.decimals$}")
}

pub fn ratio(over: Duration, under: Duration) -> String {
    format!("{:.2}x", over.div_duration_f64(under))
}

pub fn met(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}

fn line<const N: usize>(cells: [String; N]) -> String {
    format!("| {} |", cells.join(" | "))
}
