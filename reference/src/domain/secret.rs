//! Secrets, digests and signatures.

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest as _, Sha256};

pub const KEY_PREFIX: &str = "nv_sk_";

/// A SHA-256 digest. Keys are stored as these, and so is any text of a user's that SQL must compare.
pub type Digest = [u8; 32];

pub fn digest(bytes: impl AsRef<[u8]>) -> Digest {
    Sha256::digest(bytes).into()
}

pub fn hex_digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(digest(bytes))
}

/// `prefix` and 192 random bits.
pub fn mint(prefix: &str) -> String {
    format!("{prefix}{}", hex::encode(rand::random::<[u8; 24]>()))
}

/// HMAC-SHA256 of `parts` joined, in lower-case hex.
pub fn sign(secret: &str, parts: &[&[u8]]) -> String {
    hex::encode(mac(secret, parts).finalize().into_bytes())
}

/// Whether [`sign`] would give `signature`, compared in constant time.
pub fn verify(secret: &str, parts: &[&[u8]], signature: &str) -> bool {
    let is_lower_case = !signature.bytes().any(|byte| byte.is_ascii_uppercase());
    is_lower_case
        && hex::decode(signature).is_ok_and(|tag| mac(secret, parts).verify_slice(&tag).is_ok())
}

fn mac(secret: &str, parts: &[&[u8]]) -> Hmac<Sha256> {
    let mac = Hmac::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length");
    parts.iter().fold(mac, |mac: Hmac<Sha256>, part| mac.chain_update(part))
}
