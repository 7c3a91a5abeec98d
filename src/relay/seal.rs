//! Envelopes: single-shot HPKE (RFC 9180) in Auth mode, with X25519, HKDF-SHA256 and ChaCha20-Poly1305.
//!
//! An envelope is the sender's public key, the encapsulated key, then the ciphertext. HPKE binds both
//! machines' keys, so one cannot be re-addressed, reflected or put in another's name.

use hpke::{
    Deserializable, Kem as _, OpModeR, OpModeS, Serializable, aead::ChaCha20Poly1305, kdf::HkdfSha256,
    kem::X25519HkdfSha256 as Kem,
};

use crate::{
    model::relay::{Payload, PublicKey, Secret},
    ops::relay::{Arrival, Post},
};

type Private = <Kem as hpke::Kem>::PrivateKey;
type Public = <Kem as hpke::Kem>::PublicKey;

/// Names the protocol and its version.
const INFO: &[u8] = b"yello relay 1";

/// One machine's pair of keys.
pub struct Keys {
    private: Private,
    public: Public,
}

impl Keys {
    /// The pair that this seed stands for.
    pub fn derive(seed: &Secret) -> Self {
        let (private, public) = Kem::derive_keypair(&seed.0);
        Self { private, public }
    }

    /// The half that others know.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.public.to_bytes().into())
    }

    /// An envelope that only `to` can open. None if `to` is a point that no machine can have.
    pub fn seal(&self, to: PublicKey, payload: &Payload) -> Option<Vec<u8>> {
        let mode = OpModeS::Auth((self.private.clone(), self.public.clone()));
        let (to, plaintext) = (Public::from_bytes(&to.0).ok()?, serde_json::to_vec(payload).ok()?);
        let (encapsulated, ciphertext) =
            hpke::single_shot_seal::<ChaCha20Poly1305, HkdfSha256, Kem>(&mode, &to, INFO, &plaintext, &[])
                .ok()?;
        Some([&self.public().0[..], &encapsulated.to_bytes(), &ciphertext].concat())
    }

    /// Each post with its envelope.
    pub fn seal_all<'a>(&self, posts: &'a [Post]) -> Vec<(&'a Post, Vec<u8>)> {
        posts.iter().filter_map(|post| Some((post, self.seal(post.to, &post.payload)?))).collect()
    }

    /// Opens an envelope. That proves which key sealed it; whose key that is, the store knows.
    pub fn open(&self, sealed: Vec<u8>) -> Arrival {
        let opened =
            self.decrypt(&sealed).ok_or("an envelope that is forged, altered or for another machine");
        let opened = opened.and_then(|(from, plaintext)| {
            Ok((
                from,
                serde_json::from_slice(&plaintext)
                    .map_err(|_| "an envelope that this version cannot read")?,
            ))
        });
        Arrival { sealed, opened }
    }

    fn decrypt(&self, sealed: &[u8]) -> Option<(PublicKey, Vec<u8>)> {
        let (from, rest) = sealed.split_first_chunk::<32>()?;
        let (encapsulated, ciphertext) = rest.split_first_chunk::<32>()?;
        let mode = OpModeR::Auth(Public::from_bytes(from).ok()?);
        let encapsulated = Deserializable::from_bytes(encapsulated).ok()?;
        let open = hpke::single_shot_open::<ChaCha20Poly1305, HkdfSha256, Kem>;
        Some((PublicKey(*from), open(&mode, &self.private, &encapsulated, INFO, ciphertext, &[]).ok()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_envelope_opens_only_whole_for_its_recipient_and_in_its_senders_name() {
        let [alice, bob, eve] = [1, 2, 3].map(|byte| Keys::derive(&Secret([byte; 32])));
        let sealed = alice.seal(bob.public(), &Payload::Farewell).unwrap();
        assert!(
            matches!(bob.open(sealed.clone()).opened, Ok((from, Payload::Farewell)) if from == alice.public())
        );

        assert!(eve.open(sealed.clone()).opened.is_err());
        let named = |sender: &Keys, sealed: &[u8]| [&sender.public().0, &sealed[32..]].concat();
        assert!(alice.open(named(&bob, &sealed)).opened.is_err(), "reflected");
        assert!(
            bob.open(named(&alice, &eve.seal(bob.public(), &Payload::Farewell).unwrap())).opened.is_err()
        );
        for at in [0, 31, 32, 63, 64, sealed.len() - 1] {
            let mut altered = sealed.clone();
            altered[at] ^= 0x80;
            assert!(bob.open(altered).opened.is_err(), "byte {at}");
            assert!(bob.open(sealed[..at].to_vec()).opened.is_err(), "cut at {at}");
        }
    }
}
