use proptest::prelude::*;
use svids::{Control, Detector, Error, Inputs, UpdateOptions, update_file};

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
    let (model, link) = (folder.file("model", ""), folder.path("link"));
    symlink(&model, &link).unwrap();
    detector.save(&link).unwrap();
    assert!(link.is_symlink() && Detector::load(&model).is_ok());
    assert_eq!(model.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(detector.save(folder.0.path()).unwrap_err().to_string().contains("not a regular file"));
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn an_update_keeps_the_owner_and_mode() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let folder = Folder::new();
    let (model, inputs) = (folder.path("model"), Inputs::labelled([folder.file("new", &csv(&traffic(10, 2)))]));
    train("", &dataset(&traffic(10, 1))).save(&model).unwrap();
    // Only root can give the file away. Any other user checks that it stays their own.
    _ = chown(&model, Some(1234), Some(5678));
    std::fs::set_permissions(&model, PermissionsExt::from_mode(0o440)).unwrap();
    let access = || model.metadata().map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    let before = access();
    update_file(&model, &inputs, &UpdateOptions { force: true, ..Default::default() }, &Control::default()).unwrap();
    assert_eq!((access(), Detector::load(&model).unwrap().summary().updates), (before, 1));
}

#[test]
fn a_file_that_is_no_model_is_not_replaced() {
    let (folder, detector) = (Folder::new(), train("", &dataset(&traffic(10, 1))));
    for text in ["notes", "\x02\0\0\0\0\0\0\0{}"] {
        let path = folder.file("other", text);
        assert!(detector.save(&path).unwrap_err().to_string().contains("not a svids model"));
        assert!(svids::check_model_path(&path).is_err() && std::fs::read_to_string(&path).unwrap() == text);
    }
}
