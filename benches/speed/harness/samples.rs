//! Taking samples, and their percentiles.

use std::time::Duration;
use std::{array, thread};

/// How to sample.
#[derive(Clone, Copy)]
pub struct Plan {
    pub count: usize,
    /// Rounds that come first and are thrown away.
    pub warm_up: usize,
    /// The pause before each sample, in which what the last one set off comes to an end.
    pub rest: Duration,
}

impl Plan {
    pub fn resting(self, rest: Duration) -> Self {
        Self { rest, ..self }
    }

    /// Samples one subject, which is given a number that does not repeat and times itself.
    pub fn of<T>(self, mut subject: impl FnMut(usize) -> T) -> Samples<T> {
        let [samples] = self.interleaved([&mut subject]);
        samples
    }

    /// Samples the subjects in rounds, so that the machine's moods touch them alike. Each round begins
    /// with another subject.
    pub fn interleaved<T, const N: usize>(
        self,
        subjects: [&mut dyn FnMut(usize) -> T; N],
    ) -> [Samples<T>; N] {
        let mut taken = array::from_fn(|_| Samples(Vec::new()));
        for round in 0..self.warm_up + self.count {
            for index in (round..round + N).map(|turn| turn % N) {
                thread::sleep(self.rest);
                let sample = subjects[index](round);
                if round >= self.warm_up {
                    taken[index].0.push(sample);
                }
            }
        }
        taken
    }
}

/// What one subject gave.
pub struct Samples<T = Duration>(Vec<T>);

impl<T> Samples<T> {
    /// One figure of samples that hold several.
    pub fn map<U>(&self, figure: impl FnMut(&T) -> U) -> Samples<U> {
        Samples(self.0.iter().map(figure).collect())
    }
}

impl Samples {
    pub fn p50(&self) -> Duration {
        self.percentile(50)
    }

    /// The worst one, of fewer than 100 samples.
    pub fn p99(&self) -> Duration {
        self.percentile(99)
    }

    /// By nearest rank.
    fn percentile(&self, percent: usize) -> Duration {
        let rank = (self.0.len() * percent).div_ceil(100);
        *self.0.clone().select_nth_unstable(rank - 1).1
    }
}

impl<T> FromIterator<T> for Samples<T> {
    fn from_iter<I: IntoIterator<Item = T>>(samples: I) -> Self {
        Self(samples.into_iter().collect())
    }
}
