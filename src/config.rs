//! `config.toml`.

use std::{fs, io, path::Path, time::Duration};

use serde::{Deserialize, Deserializer, de};

use crate::{
    Error, Result,
    model::{RetryPolicy, text},
};

/// The user's settings. `docs/configuration.md` describes each.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(rename = "retry_seconds", deserialize_with = "retry_policy")]
    pub retry: RetryPolicy,
    #[serde(rename = "ticket_seconds", deserialize_with = "seconds")]
    pub ticket_life: Duration,
    pub auto_stream: bool,
    pub ask_for_monitor: bool,
    pub loop_limit: u32,
    pub mirror: bool,
    pub start_relay: bool,
    pub talk: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            retry: RetryPolicy([30, 120, 600].map(Duration::from_secs)),
            ticket_life: Duration::from_secs(600),
            auto_stream: true,
            ask_for_monitor: true,
            loop_limit: 20,
            mirror: false,
            start_relay: true,
            talk: false,
        }
    }
}

impl Config {
    /// Reads the file. If there is none, the defaults apply.
    pub fn load(path: &Path) -> Result<Self> {
        let invalid = |why| Error::InvalidConfig { path: path.to_owned(), why };
        match fs::read(path) {
            Ok(bytes) => Self::parse(&bytes).map_err(invalid),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Ok(Self::default())
            }
            Err(error) => Err(invalid(error.to_string())),
        }
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let source = str::from_utf8(bytes).map_err(|error| {
            format!("line {}: not UTF-8; save it as that", line_of(bytes, error.valid_up_to()))
        })?;
        let source = text::without_bom(source);
        toml::from_str(source).map_err(|error| {
            let line = line_of(source.as_bytes(), error.span().map_or(0, |span| span.start));
            // A value may span lines, so its key is on the nearest line above that has one.
            let upwards = source.lines().take(line).collect::<Vec<_>>().into_iter().rev();
            let key = upwards.filter_map(key_of).next();
            let key = key.map(|key| format!(", at or after key `{key}`")).unwrap_or_default();
            format!("line {line}{key}: {}", error.message().trim())
        })
    }
}

fn line_of(source: &[u8], offset: usize) -> usize {
    source[..offset].split(|&byte| byte == b'\n').count()
}

/// The key that a line starts with, or the table that it opens.
fn key_of(line: &str) -> Option<&str> {
    let mut words = line.trim_start().trim_start_matches('[').split([' ', '\t', '=', ':', ']']);
    let key = words.next()?.trim_matches(['"', '\'']);
    (key.starts_with(char::is_alphabetic) && !key.ends_with(',')).then_some(key)
}

#[derive(Deserialize)]
struct Seconds(#[serde(deserialize_with = "seconds")] Duration);

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    f64::deserialize(deserializer)
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|span| !span.is_zero())
        .ok_or_else(|| de::Error::custom("expected a number of seconds above 0"))
}

fn retry_policy<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RetryPolicy, D::Error> {
    let waits: Vec<_> = Vec::<Seconds>::deserialize(deserializer)?.into_iter().map(|wait| wait.0).collect();
    waits
        .try_into()
        .map(RetryPolicy)
        .map_err(|_| de::Error::custom("expected three waits, such as [30, 120, 600]"))
}
