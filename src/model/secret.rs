//! Values that prove something by being unguessable. None prints in `Debug`, so none reaches a log.

use std::fmt;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

macro_rules! secret {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub String);

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!(stringify!($name), "(..)"))
            }
        }
    };
}

secret!(
    /// Comes with a batch and is needed to acknowledge it. Short, because models copy it.
    Receipt
);
secret!(
    /// Admits one socket to one seat's stream.
    Ticket
);
secret!(
    /// Lets a shell act through one manual coordinator.
    Token
);

impl Receipt {
    /// Forty random bits behind a letter, so that no parser takes a receipt for a number.
    pub fn random() -> Self {
        Self(format!("r{}", readable_random(8)))
    }
}

impl Ticket {
    /// 192 random bits, in characters that a WebSocket subprotocol may hold.
    pub fn random() -> Self {
        Self(URL_SAFE_NO_PAD.encode(rand::random::<[u8; 24]>()))
    }
}

impl Token {
    /// 160 random bits, which a shell takes unquoted.
    pub fn random() -> Self {
        Self(readable_random(32))
    }
}

/// Random characters, five bits each, with none that is easily misread.
pub(super) fn readable_random(length: usize) -> String {
    const ALPHABET: &[u8; 32] = b"23456789abcdefghijkmnpqrstuvwxyz";
    let mut rng = rand::rng();
    (0..length).filter_map(|_| ALPHABET.choose(&mut rng)).map(|&byte| char::from(byte)).collect()
}
