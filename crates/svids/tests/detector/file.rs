use proptest::prelude::*;
use svids::{Detector, Error};

use crate::logs::*;

#[test]
fn every_method_comes_back_whole() {
    let test = dataset(&traffic(50, 9));
    for (name, detector) in every_method() {
        let bytes = detector.to_bytes().unwrap();
        let loaded = Detector::from_bytes(&bytes).unwrap();
        assert_eq!(loaded.scores(&test.samples).unwrap(), detector.scores(&test.samples).unwrap(), "{name}");
        assert!(loaded.summary() == detector.summary() && loaded.to_bytes().unwrap() == bytes, "{name}");
    }
}

#[test]
fn any_damage_is_an_error() {
    let bytes = train("", &dataset(&traffic(40, 1))).to_bytes().unwrap();
    proptest!(|(at in 0..bytes.len(), bit in 0..8_u8)| {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1_u8 << bit;
        prop_assert!(Detector::from_bytes(&flipped).is_err() && Detector::from_bytes(&bytes[..at]).is_err());
    });
}

#[test]
fn a_newer_file_says_so() {
    let mut bytes = train("", &dataset(&traffic(10, 1))).to_bytes().unwrap();
    let version = format!(r#"\"version\":{}"#, svids::FORMAT_VERSION).into_bytes();
    let at = bytes.windows(version.len()).position(|window| window == version).unwrap();
    bytes[at + version.len() - 1] = b'7';
    assert!(matches!(Detector::from_bytes(&bytes), Err(Error::Newer { version: 7, .. })));
}

#[cfg(unix)]
#[test]
fn saving_follows_links_leaves_nothing_else_and_keeps_others_out() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, detector) = (Folder::new(), train("", &dataset(&traffic(10, 1))));
    let (model, link) = (folder.file("model", "old"), folder.path("link"));
    symlink(&model, &link).unwrap();
    detector.save(&link).unwrap();
    assert!(link.is_symlink() && Detector::load(&model).is_ok());
    assert_eq!(model.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(detector.save(folder.0.path()).unwrap_err().to_string().contains("not a regular file"));
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 2);
}
