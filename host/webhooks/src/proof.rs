//! Checks that a request comes from someone who has the webhook's secret. Every comparison takes constant time.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use secrecy::SecretString;
use sha2::Sha256;
use subtle::ConstantTimeEq;
use toolkeep_core::sha256;

/// Standard Webhooks asks for this before a key in base64. The other forms take the whole text as their key.
const KEY_PREFIX: &str = "whsec_";
const TOLERANCE_SECS: u64 = 300;
/// A sender keeps the value of one of these when it tries a delivery again.
const ID_HEADERS: [&str; 4] = ["webhook-id", "idempotency-key", "x-github-delivery", "x-gitlab-event-uuid"];

const NO_PROOF: &str = "Send the webhook's secret as `Authorization: Bearer SECRET` or `X-Gitlab-Token`, or sign the \
    body with it in `X-Hub-Signature-256` or `webhook-signature`.";
const WRONG_PROOF: &str = "The token or the signature does not fit the webhook's secret.";
const STALE: &str = "`webhook-timestamp` is more than five minutes from this machine's time.";

/// What a verified request says of its own identity.
#[derive(Debug, PartialEq)]
pub(crate) struct Verified {
    /// What its repetitions share. A request with a token and no id cannot be told from a new one.
    pub(crate) id: Option<String>,
}

/// A secret that suits every form of proof. A token's 48 hexadecimal digits are valid base64 too.
pub fn new_secret() -> Result<SecretString> {
    Ok(format!("{KEY_PREFIX}{}", toolkeep_secrets::new_token()?).into())
}

/// Accepts a request if any proof that it carries holds. The error is a sentence for its sender.
pub(crate) fn verify(secret: &str, headers: &HeaderMap, body: &[u8], now_secs: i64) -> Result<Verified, &'static str> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let mut refusal = NO_PROOF;

    if let Some(signatures) = header("webhook-signature") {
        let id = header("webhook-id").unwrap_or_default();
        let timestamp = header("webhook-timestamp").unwrap_or_default();
        let is_fresh = timestamp.parse::<i64>().is_ok_and(|sent| sent.abs_diff(now_secs) <= TOLERANCE_SECS);
        let is_signed = has_standard_signature(secret, signatures, &format!("{id}.{timestamp}."), body);
        if is_signed && is_fresh && !id.is_empty() {
            return Ok(Verified { id: Some(id.into()) });
        }
        refusal = if is_signed && !is_fresh { STALE } else { WRONG_PROOF };
    }

    if let Some(signature) = header("x-hub-signature-256") {
        let signature = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
        if signature.is_some_and(|signature| is_signature(&signature, secret.as_bytes(), "", body)) {
            // This signature covers only the body, so whoever replays it could send any id.
            return Ok(Verified { id: Some(sha256(body)) });
        }
        refusal = WRONG_PROOF;
    }

    let authorization = header("authorization").and_then(|value| value.split_once(' '));
    let bearer =
        authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    for token in bearer.into_iter().chain(header("x-gitlab-token")) {
        // Digests have one length, so the time tells nothing of the secret's either.
        if bool::from(sha256(token).as_bytes().ct_eq(sha256(secret).as_bytes())) {
            let id = ID_HEADERS.iter().find_map(|name| header(name).filter(|id| !id.is_empty()));
            return Ok(Verified { id: id.map(Into::into) });
        }
        refusal = WRONG_PROOF;
    }
    Err(refusal)
}

/// A sender lists several signatures while it changes its key.
fn has_standard_signature(secret: &str, signatures: &str, before_body: &str, body: &[u8]) -> bool {
    let Ok(key) = BASE64_STANDARD.decode(secret.strip_prefix(KEY_PREFIX).unwrap_or(secret)) else { return false };
    let listed = signatures.split(' ').filter_map(|one| BASE64_STANDARD.decode(one.strip_prefix("v1,")?).ok());
    listed.take(8).any(|signature| is_signature(&signature, &key, before_body, body))
}

fn is_signature(signature: &[u8], key: &[u8], before_body: &str, body: &[u8]) -> bool {
    Hmac::<Sha256>::new_from_slice(key)
        .is_ok_and(|mac| mac.chain_update(before_body).chain_update(body).verify_slice(signature).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap())).collect()
    }

    #[test]
    fn the_example_in_githubs_documentation_verifies() {
        let secret = "It's a Secret to Everybody";
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let signed = headers(&[("x-hub-signature-256", signature)]);
        assert!(verify(secret, &signed, b"Hello, World!", 0).is_ok());
        assert_eq!(verify(secret, &signed, b"Hello, World?", 0), Err(WRONG_PROOF));
        for cut in ["sha256=", &signature[..39]] {
            assert_eq!(
                verify(secret, &headers(&[("x-hub-signature-256", cut)]), b"Hello, World!", 0),
                Err(WRONG_PROOF)
            );
        }
        assert_eq!(verify(secret, &headers(&[]), b"", 0), Err(NO_PROOF));
    }

    #[test]
    fn the_example_of_standard_webhooks_verifies_for_five_minutes() {
        let secret = format!("{KEY_PREFIX}MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
        let check = |id: &str, now: i64| {
            let signatures = "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";
            let signed = [("webhook-id", id), ("webhook-timestamp", "1614265330"), ("webhook-signature", signatures)];
            verify(&secret, &headers(&signed), br#"{"test": 2432232314}"#, now)
        };
        let id = "msg_p5jXN8AQM9LWM0D4loKWxJek";
        assert_eq!(check(id, 1_614_265_630), Ok(Verified { id: Some(id.into()) }));
        assert_eq!(check(id, 1_614_265_631), Err(STALE));
        assert_eq!(check("another", 1_614_265_330), Err(WRONG_PROOF));
    }
}
