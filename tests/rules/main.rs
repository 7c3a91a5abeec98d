//! The delivery rules and the renderer, with no process and no real time.

mod interleavings;
mod relay;
mod simulation;
mod text;
mod timing;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run. `PROPTEST_CASES` asks for more.
fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(0x7e110), failure_persistence: None, ..Config::default() }
}
