//! Makes and checks signatures in minisign's format, over the listing of a skill's files.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use minisign::{PublicKey, SecretKey, SignatureBox};
use toolkeep_config::files;

use super::contents::{FileMode, Package};
use crate::names::{SIGNATURE_FILE, has_ending, is_signature};

pub(crate) const MAX_SIGNATURE_BYTES: u64 = 16 << 10;

/// Who signed a skill, as far as that can be told.
pub(crate) enum Signer {
    Nobody,
    /// It is signed with a key that it does not name and that the owner does not know.
    Unknown,
    /// It is signed with this key, which is one of the owner's `trusted_keys`.
    Trusted(String),
    /// It is signed with this key, which the skill itself or the lock file names.
    Named(String),
}

impl Signer {
    pub(crate) fn key(&self) -> Option<&str> {
        match self {
            Self::Trusted(key) | Self::Named(key) => Some(key),
            Self::Nobody | Self::Unknown => None,
        }
    }
}

impl Package {
    pub(crate) fn set_signature(&mut self, text: &[u8]) -> Result<()> {
        self.files.retain(|path, _| !is_signature(path));
        self.add(SIGNATURE_FILE.into(), text, FileMode::Plain)
    }

    /// Returns the text of a signature by `key`. It names the public key, so that a first install can pin it.
    pub(crate) fn sign(&self, key: &SecretKey) -> Result<String> {
        let public = PublicKey::from_secret_key(key)?;
        let comment = format!("toolkeep skill, key:{}", public.to_base64());
        Ok(minisign::sign(Some(&public), key, self.listing().as_bytes(), Some(&comment), None)?.into_string())
    }

    /// Checks the signature. Once a signer is `pinned`, only one of `trusted_keys` may take its place.
    pub(crate) fn check_signer(&self, pinned: Option<&str>, trusted_keys: &[String]) -> Result<Signer> {
        let mut trusted = Vec::new();
        for text in trusted_keys {
            let not_a_key = || format!("skills.trusted_keys: \"{text}\" is not a minisign public key");
            trusted.push(key_in(text).with_context(not_a_key)?);
        }
        let signer = self.verify(pinned, &trusted)?;
        let Some(pinned) = pinned else { return Ok(signer) };
        let now = match &signer {
            Signer::Trusted(_) => return Ok(signer),
            Signer::Named(key) if key == pinned => return Ok(signer),
            Signer::Named(key) => format!("is signed by {key}"),
            Signer::Unknown => "is signed by an unknown key".into(),
            Signer::Nobody => "is not signed".into(),
        };
        bail!(
            "the signer has changed: the installed skill is signed by {pinned}, and this one {now}. If that is right, add \
             the new key to skills.trusted_keys, or remove the skill first"
        )
    }

    fn verify(&self, pinned: Option<&str>, trusted: &[PublicKey]) -> Result<Signer> {
        let Some(signature) = self.signature()? else { return Ok(Signer::Nobody) };
        let mut candidates = trusted.to_vec();
        candidates.extend(pinned.and_then(key_in));
        candidates.extend(self.shipped_keys());
        if let Ok(comment) = signature.trusted_comment() {
            candidates.extend(key_in(&comment));
        }
        let Some(key) = candidates.iter().find(|key| key.keynum() == signature.keynum()) else {
            return Ok(Signer::Unknown);
        };

        let quiet = true;
        let print_content = false;
        let allow_legacy = true;
        let verified =
            minisign::verify(key, &signature, Cursor::new(self.listing()), quiet, print_content, allow_legacy);
        ensure!(
            verified.is_ok(),
            "its signature does not match its files, so they were changed after signing. Its author must sign it again"
        );
        let is_trusted = trusted.iter().any(|trusted| trusted.to_bytes() == key.to_bytes());
        Ok(if is_trusted { Signer::Trusted(key.to_base64()) } else { Signer::Named(key.to_base64()) })
    }

    fn signature(&self) -> Result<Option<SignatureBox>> {
        let mut signatures = self.files().filter(|(path, _)| is_signature(path));
        let Some((name, bytes)) = signatures.next() else { return Ok(None) };
        ensure!(signatures.next().is_none(), "it holds several .minisig files; keep one");
        let text = files::decode(bytes, name.as_ref())?;
        SignatureBox::from_string(&text).map(Some).with_context(|| format!("{name} is not a minisign signature"))
    }

    /// Lists the keys in the `.pub` files at the top of the skill.
    fn shipped_keys(&self) -> impl Iterator<Item = PublicKey> {
        let key_files = self.files().filter(|(path, _)| !path.contains('/') && has_ending(path, ".pub"));
        key_files.filter_map(|(_, bytes)| key_in(&String::from_utf8_lossy(bytes)))
    }
}

/// Finds the key in `text`, which may be a whole `minisign.pub` or a comment that holds one.
fn key_in(text: &str) -> Option<PublicKey> {
    text.split(|c: char| c.is_whitespace() || c == ':')
        .filter(|word| word.starts_with("RW"))
        .find_map(|word| PublicKey::from_base64(word).ok())
}
