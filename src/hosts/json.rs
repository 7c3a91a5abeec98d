//! Reading the JSON that hosts write.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Parses JSON whose strings may hold half an emoji, as after a cut. Each such half becomes U+FFFD.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|_| serde_json::from_slice(&mend(json)))
}

/// A string, or nothing if it is anything else.
pub fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The text of a message's content, which is a string or a list of blocks.
pub fn text_of(content: &Value) -> String {
    let Some(blocks) = content.as_array() else { return word(content).to_owned() };
    let texts = blocks.iter().filter(|block| block["type"] == "text").map(|block| word(&block["text"]));
    texts.collect::<Vec<_>>().join("\n")
}

fn mend(json: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (json.to_vec(), 0);
    while let Some(&byte) = json.get(at) {
        at += match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                mended[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ if byte == b'\\' => 2,
            _ => 1,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_lone_half_is_replaced() {
        let parsed: String = super::parse(br#""\ude00 \ud83d\ude00 \\ud83d \ud83d""#).unwrap();
        assert_eq!(parsed, "\u{fffd} 😀 \\ud83d \u{fffd}");
    }
}
