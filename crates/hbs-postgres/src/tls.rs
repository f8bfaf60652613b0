//! TLS, verified as libpq's `sslmode` says.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::options::Options;

/// The value of `sslrootcert` that stands for the operating system's authorities.
const SYSTEM: &str = "system";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// The `ssl*` options of a connection.
#[derive(Clone)]
pub struct Tls {
    mode: Mode,
    roots: Option<PathBuf>,
    /// The client's certificate and its private key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    /// Takes its options out of `options`. It reads no file yet.
    pub fn new(options: &mut Options) -> Result<Self, &'static str> {
        let roots = options.take("sslrootcert");
        let system = roots.as_deref() == Some(SYSTEM);
        let mode = match options.take("sslmode").as_deref() {
            None if system => Mode::VerifyFull,
            Some("disable") => Mode::Disable,
            None | Some("allow" | "prefer") => Mode::Prefer,
            Some("require") => Mode::Require,
            Some("verify-ca") => Mode::VerifyCa,
            Some("verify-full") => Mode::VerifyFull,
            Some(_) => {
                return Err("sslmode is disable, allow, prefer, require, verify-ca or verify-full");
            }
        };
        if system && mode != Mode::VerifyFull {
            return Err("anyone can get a certificate from a public authority, so \
                        sslrootcert=system needs sslmode=verify-full");
        }
        let identity = match (options.take("sslcert"), options.take("sslkey")) {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) => None,
            _ => return Err("sslcert and sslkey are needed together"),
        };
        Ok(Self { mode, roots: roots.map(PathBuf::from), identity })
    }

    /// Turns TLS off, as libpq does on a Unix socket.
    pub fn disable(&mut self) {
        *self = Self { mode: Mode::Disable, roots: None, identity: None };
    }

    /// Whether the `postgres` crate is to ask for TLS, and to insist on it.
    pub fn negotiation(&self) -> SslMode {
        match self.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        }
    }

    /// Reads the certificates.
    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        let provider = provider();
        let verifier = Verifier {
            authorities: self.authorities()?.map(Authorities::new),
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(MakeRustlsConnect::new(builder.with_no_client_auth()));
        };
        let key = PrivateKeyDer::from_pem_file(key)
            .map_err(|error| format!("cannot read sslkey {}: {error}", key.display()))?;
        let config = builder.with_client_auth_cert(read_certificates(certificate)?, key);
        config.map(MakeRustlsConnect::new).map_err(|error| format!("sslcert and sslkey: {error}"))
    }

    /// The certificates that the server's must lead to; `None` if it is not to be verified.
    fn authorities(&self) -> Result<Option<Vec<CertificateDer<'static>>>, String> {
        let usual = env::home_dir().map(|home| home.join(".postgresql/root.crt"));
        let file = self.roots.clone().or(usual.filter(|usual| usual.exists()));
        match (self.mode, file) {
            (Mode::Disable, _) | (Mode::Prefer | Mode::Require, None) => Ok(None),
            (_, Some(file)) if file != Path::new(SYSTEM) => read_certificates(&file).map(Some),
            (Mode::VerifyFull, _) => Ok(Some(rustls_native_certs::load_native_certs().certs)),
            _ => Err("sslmode=verify-ca needs sslrootcert, a file with your authority".into()),
        }
    }
}

#[allow(
    deprecated,
    reason = "`ring` has no post-quantum key exchange, but no seed crosses this link"
)]
fn provider() -> CryptoProvider {
    #[cfg(not(windows))]
    return crypto::ring::default_provider();
    #[cfg(windows)]
    return rustls_graviola::default_provider();
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(format!("{} has no PEM certificate", file.display())),
        Ok(found) => Ok(found),
        Err(error) => Err(format!("cannot read the certificates in {}: {error}", file.display())),
    }
}

#[derive(Debug)]
struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Authorities {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, store }
    }
}

/// rustls's own checks, of which `sslmode` chooses none, the chain, or the chain and the name.
#[derive(Debug)]
struct Verifier {
    authorities: Option<Authorities>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Whether a certificate is within its dates, and was refused for being an authority's.
fn is_authority(error: &rustls::Error) -> bool {
    matches!(error, rustls::Error::InvalidCertificate(CertificateError::Other(other))
        if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(Authorities { certificates, store }) = &self.authorities else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(end_entity)?;
        let all = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, store, intermediates, now, all) {
            // `openssl req -x509` makes a server's self-signed certificate an authority.
            Err(error) if is_authority(&error) && certificates.contains(end_entity) => {}
            other => other?,
        }
        if self.checks_name {
            verify_server_name(&parsed, server_name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
