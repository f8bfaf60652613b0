//! Another crate in a build may turn on hbs-core's research variants.

use hbs_core::experimental::{self, Design};
use hbs_core::{HashFn, Params};
use hbs_keys::{Custody, NewKey};
use tempfile::TempDir;

#[test]
fn a_research_set_gets_no_key_file() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("k.key");
    let custody = Custody::new(folder.path().join("state"));
    let params = experimental::set(Design::XmssSimple, HashFn::Sha256, 5, 1).unwrap();
    let engine = experimental::Engine::<experimental::Sha256>::new();
    let refusal = custody.generate(params, &NewKey::at(&path), engine);
    assert!(refusal.unwrap_err().to_string().contains("standard parameter sets only"));
    assert!(!path.exists());
    // The command knows sets only by name.
    assert!(params.to_string().parse::<Params>().is_err());
}
