//! Each rule of the chain check, broken alone. `hbs` issues no such chains, so they are made here.

use const_oid::db::rfc5280::{ID_CE_NAME_CONSTRAINTS, ID_KP_SERVER_AUTH};
use const_oid::{AssociatedOid, ObjectIdentifier};
use der::asn1::{BitString, Null};
use der::{Any, Decode, Encode, Sequence};
use hbs_core::SoftEngine;
use hbs_testkit::{TestKey, WHOLE, generate, secret, sign};
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages};
use x509_cert::ext::{Extension, ToExtension};
use x509_cert::name::Name;
use x509_cert::time::Validity;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo, Version};

use crate::site::Site;

const NAMES: [&str; 3] = ["root", "ca", "leaf"];
const ROOT: usize = 0;
const CA: usize = 1;
const LEAF: usize = 2;
const PRIVATE_EXTENSION: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.32473.1");

#[derive(Sequence)]
struct Tbs {
    #[asn1(context_specific = "0")]
    version: Version,
    serial_number: u8,
    signature: AlgorithmIdentifier,
    issuer: Name,
    validity: Validity,
    subject: Name,
    key: SubjectPublicKeyInfo,
    #[asn1(context_specific = "3")]
    extensions: Vec<Extension>,
}

#[derive(Sequence)]
struct Certificate {
    tbs: Tbs,
    algorithm: AlgorithmIdentifier,
    signature: BitString,
}

impl Tbs {
    fn set<T: AssociatedOid + Encode>(&mut self, value: T) {
        self.remove::<T>();
        self.extensions.push((true, &value).to_extension(&self.subject, &[]).unwrap());
    }

    fn remove<T: AssociatedOid>(&mut self) {
        self.extensions.retain(|extension| extension.extn_id != T::OID);
    }

    fn add_unknown(&mut self, oid: ObjectIdentifier, critical: bool) {
        self.extensions.push((oid, critical, &Null).to_extension(&self.subject, &[]).unwrap());
    }
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn years(from: u16, to: u16) -> Validity {
    let start_of = |year| format!("{year}-01-01T00:00:00Z").parse().unwrap();
    Validity::new(start_of(from), start_of(to))
}

fn authority(path_length: Option<u8>) -> BasicConstraints {
    BasicConstraints { ca: true, path_len_constraint: path_length }
}

/// A valid chain that is not yet signed, from the root down.
struct Chain {
    keys: [TestKey<SoftEngine>; 3],
    tbs: [Tbs; 3],
    /// Whose key signs each certificate.
    signers: [usize; 3],
}

impl Chain {
    fn new() -> Self {
        let params = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2".parse().unwrap();
        let keys = [1, 2, 3].map(|seed| generate(SoftEngine::new(), secret(params, seed), WHOLE));
        let signers = [ROOT, ROOT, CA];
        let tbs = [ROOT, CA, LEAF].map(|level| {
            let der = hbs_keys::public::to_der(keys[level].public_key());
            let key = SubjectPublicKeyInfo::from_der(&der).unwrap();
            let mut tbs = Tbs {
                version: Version::V3,
                serial_number: 1 + level as u8,
                signature: key.algorithm.clone(),
                issuer: name(&format!("CN={}", NAMES[signers[level]])),
                validity: years(2020, 2999),
                subject: name(&format!("CN={}", NAMES[level])),
                key,
                extensions: Vec::new(),
            };
            if level == LEAF {
                tbs.set(KeyUsage(KeyUsages::DigitalSignature.into()));
            } else {
                tbs.set(KeyUsage(KeyUsages::KeyCertSign.into()));
                tbs.set(authority(None));
            }
            tbs
        });
        Self { keys, tbs, signers }
    }

    /// Writes the certificates, and `m.p7s`: the leaf's signature of `m`, with the chain.
    fn write(mut self) -> Site {
        let site = Site::new();
        let hss = self.tbs[ROOT].key.algorithm.clone();
        let mut certificates = Vec::new();
        for (level, tbs) in self.tbs.into_iter().enumerate() {
            let signature = sign(&mut self.keys[self.signers[level]], &tbs.to_der().unwrap());
            let signature = BitString::new(0, signature).unwrap();
            let certificate = Certificate { tbs, algorithm: hss.clone(), signature };
            site.write(&format!("{}.crt", NAMES[level]), certificate.to_der().unwrap());
            certificates
                .push(x509_cert::Certificate::from_der(&certificate.to_der().unwrap()).unwrap());
        }
        site.write("m.p7s", signed_data(certificates, sign(&mut self.keys[LEAF], &site.read("m"))));
        site
    }
}

/// A detached SignedData by the leaf, without signed attributes.
fn signed_data(certificates: Vec<x509_cert::Certificate>, signature: Vec<u8>) -> Vec<u8> {
    use cms::content_info::{CmsVersion, ContentInfo};
    use cms::signed_data::{SignedData, SignerInfo};

    let sha256 = const_oid::db::rfc5912::ID_SHA_256;
    let signer = SignerInfo {
        version: CmsVersion::V1,
        sid: (&certificates[LEAF]).into(),
        digest_alg: AlgorithmIdentifier { oid: sha256, parameters: None },
        signed_attrs: None,
        signature_algorithm: certificates[LEAF].signature_algorithm().clone(),
        signature: der::asn1::OctetString::new(signature).unwrap(),
        unsigned_attrs: None,
    };
    let mut info = ContentInfo::try_from(certificates[CA..].to_vec()).unwrap();
    let mut data: SignedData = info.content.decode_as().unwrap();
    data.signer_infos = vec![signer].try_into().unwrap();
    info.content = Any::encode_from(&data).unwrap();
    info.to_der().unwrap()
}

type Edit = fn(&mut Chain);

fn edited(edit: Edit) -> Site {
    let mut chain = Chain::new();
    edit(&mut chain);
    chain.write()
}

const CHECK_CHAIN: &str = "cert verify --root root.crt leaf.crt ca.crt";
const CHECK_RELEASE: &str = "verify --root root.crt m";

/// Each edit gets status 1 with the rule's name and the certificate's, from both commands.
#[track_caller]
fn each_breaks(rule: &str, edits: &[(usize, Edit)]) {
    for &(level, edit) in edits {
        let site = edited(edit);
        for command in [CHECK_CHAIN, CHECK_RELEASE] {
            site.says(command, 1, &format!("rejected: {rule}: \"CN={}\"", NAMES[level]));
        }
    }
}

#[test]
fn what_breaks_no_rule_is_valid() {
    let edits: [Edit; 6] = [
        |_| (),
        |chain| chain.tbs[LEAF].issuer = name(r"CN=\ CA"),
        |chain| chain.tbs[ROOT].set(authority(Some(1))),
        |chain| chain.tbs[CA].set(authority(Some(0))),
        |chain| chain.tbs[CA].remove::<KeyUsage>(),
        |chain| chain.tbs[LEAF].add_unknown(PRIVATE_EXTENSION, false),
    ];
    for edit in edits {
        let site = edited(edit);
        site.ok(CHECK_CHAIN);
        site.ok(CHECK_RELEASE);
    }
}

#[test]
fn signature() {
    each_breaks(
        "signature",
        &[
            (LEAF, |chain| chain.signers[LEAF] = ROOT),
            (CA, |chain| chain.signers[CA] = CA),
            (ROOT, |chain| chain.signers[ROOT] = LEAF),
            (LEAF, |chain| chain.tbs[LEAF].signature.parameters = Some(Any::null())),
        ],
    );
}

#[test]
fn dates() {
    each_breaks(
        "dates",
        &[
            (LEAF, |chain| chain.tbs[LEAF].validity = years(2020, 2021)),
            (LEAF, |chain| chain.tbs[LEAF].validity = years(2998, 2999)),
            (CA, |chain| chain.tbs[CA].validity = years(2020, 2021)),
            (ROOT, |chain| chain.tbs[ROOT].validity = years(2020, 2021)),
        ],
    );
    let site = edited(|chain| chain.tbs[LEAF].validity = years(2020, 2021));
    for command in [CHECK_CHAIN, CHECK_RELEASE] {
        site.ok(&format!("{command} --at 2020-06-01"));
    }
    let said = site.says(&format!("{CHECK_CHAIN} --json"), 1, "expired").stdout;
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&said).unwrap()["rule"], "dates");
}

#[test]
fn names() {
    each_breaks(
        "names",
        &[
            (LEAF, |chain| chain.tbs[LEAF].issuer = name("CN=other")),
            (CA, |chain| chain.tbs[CA].issuer = name("CN=root,O=other")),
        ],
    );
}

#[test]
fn basic_constraints() {
    const NO_AUTHORITY: BasicConstraints =
        BasicConstraints { ca: false, path_len_constraint: None };
    each_breaks(
        "basic constraints",
        &[
            (CA, |chain| chain.tbs[CA].set(NO_AUTHORITY)),
            (CA, |chain| chain.tbs[CA].remove::<BasicConstraints>()),
            (ROOT, |chain| chain.tbs[ROOT].set(NO_AUTHORITY)),
            (CA, |chain| {
                chain.tbs[CA].set(NO_AUTHORITY);
                chain.tbs[CA].remove::<KeyUsage>();
            }),
        ],
    );
}

#[test]
fn path_length() {
    each_breaks("path length", &[(ROOT, |chain| chain.tbs[ROOT].set(authority(Some(0))))]);
}

#[test]
fn key_usage() {
    use KeyUsages::{CRLSign, DigitalSignature, KeyEncipherment};
    each_breaks(
        "key usage",
        &[
            (CA, |chain| chain.tbs[CA].set(KeyUsage(DigitalSignature.into()))),
            (ROOT, |chain| chain.tbs[ROOT].set(KeyUsage(CRLSign.into()))),
            (LEAF, |chain| chain.tbs[LEAF].set(KeyUsage(DigitalSignature | KeyEncipherment))),
        ],
    );
    let not_for_code: [Edit; 3] = [
        |chain| chain.tbs[LEAF].set(KeyUsage(CRLSign.into())),
        |chain| chain.tbs[LEAF].set(ExtendedKeyUsage(vec![ID_KP_SERVER_AUTH])),
        |chain| chain.tbs[CA].set(ExtendedKeyUsage(vec![ID_KP_SERVER_AUTH])),
    ];
    for edit in not_for_code {
        let site = edited(edit);
        site.ok(CHECK_CHAIN);
        site.says(CHECK_RELEASE, 1, "rejected: key usage: ");
    }
}

#[test]
fn unknown_critical_extension() {
    each_breaks(
        "unknown critical extension",
        &[
            (LEAF, |chain| chain.tbs[LEAF].add_unknown(PRIVATE_EXTENSION, true)),
            (ROOT, |chain| chain.tbs[ROOT].add_unknown(PRIVATE_EXTENSION, true)),
            (CA, |chain| chain.tbs[CA].add_unknown(ID_CE_NAME_CONSTRAINTS, false)),
        ],
    );
}
