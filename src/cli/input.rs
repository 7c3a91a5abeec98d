//! Text and times from the command line.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read},
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::{Error, Result, model::Body};

/// A message given in place, or in a file, or on stdin if the file is `-`.
pub(super) fn body(text: Option<OsString>, file: Option<PathBuf>) -> Result<Option<Body>> {
    let from_file = |path: PathBuf| read(&path).map_err(Error::io(format!("read {}", path.display())));
    let bytes = text.map(|text| Ok(text.into_vec())).or_else(|| file.map(from_file));
    bytes.map(|bytes| bytes?.try_into()).transpose()
}

/// Reads one byte past the limit at most, so that endless input is refused at once.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(Body::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Parses a number of seconds, which may have a fraction.
pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected seconds, from 0 up")
}

/// Parses one of an enum's words, and lists them in help.
pub(super) fn word<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse())
}
