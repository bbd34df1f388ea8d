//! Webhook signatures, inbound (HOOK-3) and outbound (NOTIFY-2).

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// Lower-case hex of HMAC-SHA256. Over a raw body, this is the signature of an outbound notification.
pub fn hmac_hex(secret: &str, message: &[u8]) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes any key");
    mac.update(message);
    hex::encode(mac.finalize().into_bytes())
}

/// The `X-Naive-Signature` of a delivery whose `X-Naive-Timestamp` is `timestamp`, in Unix seconds.
pub fn sign_webhook(secret: &str, timestamp: i64, body: &[u8]) -> String {
    hmac_hex(secret, &[format!("{timestamp}.").as_bytes(), body].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_equal_those_of_openssl() {
        let vectors = agents_fixtures::signing_vectors();
        for vector in &vectors.inbound {
            let signature = sign_webhook(&vector.secret, vector.timestamp, vector.body.as_bytes());
            assert_eq!(signature, vector.signature, "{}", vector.name);
        }
        for vector in &vectors.outbound {
            let signature = hmac_hex(&vector.secret, vector.body.as_bytes());
            assert_eq!(signature, vector.signature, "{}", vector.name);
        }
    }
}
