//! The cluster's keys, and a kubeconfig for each user.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::KeyPair;
use serde_json::json;

use crate::pki::Authority;

/// The group that RBAC lets do anything.
pub(super) const ADMINS: &str = "system:masters";

pub(super) struct Credentials {
    authority: Authority,
    dir: PathBuf,
    url: String,
    issued: AtomicU64,
}

impl Credentials {
    /// Writes the files that the servers' flags name into `dir`.
    pub(super) fn generate(dir: &Path, url: String) -> Result<Self> {
        let authority = Authority::generate()?;
        let (server, accounts) = (authority.server()?, KeyPair::generate()?);
        for (file, pem) in [
            ("ca.crt", authority.certificate.pem()),
            ("server.crt", server.certificate.pem()),
            ("server.key", server.key.serialize_pem()),
            ("accounts.pub", accounts.public_key_pem()),
            ("accounts.key", accounts.serialize_pem()),
        ] {
            fs::write(dir.join(file), pem)?;
        }
        Ok(Self {
            authority,
            dir: dir.to_owned(),
            url,
            issued: AtomicU64::new(0),
        })
    }

    pub(super) fn kubeconfig(&self, user: &str, group: &str) -> Result<PathBuf> {
        let identity = self.authority.client(user, group)?;
        let encode = |pem: String| BASE64_STANDARD.encode(pem);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": user}}],
            "clusters": [{"name": "sandbox", "cluster": {
                "server": self.url,
                "certificate-authority-data": encode(self.authority.certificate.pem()),
            }}],
            "users": [{"name": user, "user": {
                "client-certificate-data": encode(identity.certificate.pem()),
                "client-key-data": encode(identity.key.serialize_pem()),
            }}],
        });
        let number = self.issued.fetch_add(1, Ordering::Relaxed);
        let path = self.dir.join(format!("kubeconfig-{number}"));
        fs::write(&path, serde_json::to_vec_pretty(&config)?)?;
        Ok(path)
    }
}
