//! Certificates, requests, names and times. Only what the sample keys have signed may verify.
#![no_main]

use hbs_fuzz::pki::{PKI, is_one_line};
use hbs_fuzz::sow;
use hbs_pki::Time;
use hbs_pki::x509::{Certificate, Name, Request, SubjectKey};

fn seeds() -> Vec<Vec<u8>> {
    vec![
        PKI.root[0].as_der().into(),
        PKI.leaf.as_der().into(),
        (PKI.leaf.to_pem() + &PKI.root[0].to_pem()).into(),
        PKI.request.as_der().into(),
        r"CN=a\, b+OU=c,C=DE,2.5.4.5=#130141".into(),
        "2031-05-17T11:30:00.5+02:00".into(),
    ]
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    match Certificate::decode_all(input) {
        Ok(chain) => {
            assert!(chain.iter().all(|it| is_one_line(it.subject()) && is_one_line(it.issuer())));
            match PKI.trust().verify(&chain) {
                Ok(_) => assert!(chain.iter().all(|it| [&PKI.leaf, &PKI.root[0]].contains(&it))),
                Err(error) => assert!(is_one_line(error)),
            }
        }
        Err(error) => assert!(is_one_line(error)),
    }
    if let Ok(request) = Request::decode(input) {
        assert!(request.verify().is_err() || request == PKI.request);
    }
    if let Ok(key) = SubjectKey::decode(input) {
        assert!(is_one_line(key.algorithm()));
    }
    let text = String::from_utf8_lossy(input);
    match text.parse::<Name>() {
        Ok(name) => assert!(is_one_line(name)),
        Err(error) => assert!(is_one_line(error)),
    }
    if let Ok(time) = text.parse::<Time>() {
        assert_eq!(time.to_string().parse::<Time>().ok(), Some(time));
    }
});
