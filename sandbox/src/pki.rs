//! Throwaway certificates for servers on loopback.

use anyhow::Result;
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};

/// A certificate for `127.0.0.1` and `localhost`, and the new authority that signed it.
pub(crate) struct ServerIdentity {
    pub(crate) authority: Certificate,
    pub(crate) certificate: Certificate,
    pub(crate) key: KeyPair,
}

impl ServerIdentity {
    pub(crate) fn generate() -> Result<Self> {
        let authority_key = KeyPair::generate()?;
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params
            .distinguished_name
            .push(DnType::CommonName, "Tiphys sandbox authority");
        let authority = params.self_signed(&authority_key)?;
        let issuer = Issuer::new(params, authority_key);

        let key = KeyPair::generate()?;
        let mut params = CertificateParams::new(["127.0.0.1".into(), "localhost".into()])?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params
            .distinguished_name
            .push(DnType::CommonName, "Tiphys sandbox");
        Ok(Self {
            authority,
            certificate: params.signed_by(&key, &issuer)?,
            key,
        })
    }
}
