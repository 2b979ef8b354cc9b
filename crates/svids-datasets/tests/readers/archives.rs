use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use svids_datasets::{Options, read_traces};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn compressed(bytes: &[u8]) -> [Vec<u8>; 4] {
    let (mut xz, mut bzip2) = (Vec::new(), Vec::new());
    liblzma::read::XzEncoder::new(bytes, 0).read_to_end(&mut xz).unwrap();
    bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast()).read_to_end(&mut bzip2).unwrap();
    [gzip(bytes), zstd::encode_all(bytes, 1).unwrap(), xz, bzip2]
}

fn members() -> [(&'static str, Vec<u8>); 4] {
    [
        ("set/.hidden", b"not a trace".to_vec()),
        ("set/Attack_Data_Master/Web_Shell_3/a.txt", b"1 2 3 ".to_vec()),
        ("set/empty.gz", gzip(b"")),
        ("set/normal/b.txt.gz", gzip(b"3 3 3 4")),
    ]
}

fn tar() -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in members() {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        builder.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip() -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members().into_iter().rev() {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(&bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn lengths(path: &Path) -> Result<Vec<usize>, String> {
    let traces = read_traces(path, &Options::default()).map_err(|error| error.to_string())?;
    Ok(traces.traces.iter().map(|trace| trace.calls.len()).collect())
}

#[test]
fn a_folder_and_its_archives_read_alike() {
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in members() {
        let path = root.path().join("folder").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    for (name, bytes) in [("tar", tar()), ("tgz", gzip(&tar())), ("zip", zip())] {
        fs::write(root.path().join(name), bytes).unwrap();
    }
    for path in ["folder", "tar", "tgz", "zip"].map(|name| root.path().join(name)) {
        assert_eq!(lengths(&path), Ok(vec![3, 4]));
        assert_eq!(lengths(&path.join("set/normal")), Ok(vec![4]));
        assert!(lengths(&path.join("set/norm")).unwrap_err().to_lowercase().contains("no such file"));
        let traces = read_traces(&path, &Options::default()).unwrap().traces;
        assert_eq!([traces[0].attack_type(), traces[1].attack_type()], [Some("Web_Shell"), None]);
    }
}

#[test]
fn an_archive_cut_anywhere_is_an_error_that_names_it() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("cut");
    let calls: String = (0..3000).map(|call| format!("5 {call}\n")).collect();
    for (bytes, end) in [(tar(), 1024), (gzip(&tar()), 1), (zip(), 1), (gzip(calls.as_bytes()), 1)] {
        for length in (64..=bytes.len() - end).step_by(64).chain([bytes.len() - end]) {
            fs::write(&path, &bytes[..length]).unwrap();
            let error = lengths(&path).unwrap_err();
            assert!(error.starts_with(path.to_str().unwrap()), "{error}");
            assert!(error.contains("truncated") || length < 512, "{length}: {error}");
        }
    }
}

#[test]
fn every_compression_reads_joined_streams_and_tar_archives_and_notices_a_cut() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |bytes: &[u8]| fs::write(&file, bytes).map(|()| lengths(file.path())).unwrap();
    let [first, empty, second, tars] = [&b"5 1\n5 2\n"[..], b"", b"5 3\n6 4\n", &tar()].map(compressed);
    for kind in 0..4 {
        let joined = [&empty[kind][..], &first[kind], &empty[kind], &second[kind]].concat();
        assert_eq!(read(&joined), Ok(vec![3, 1]), "{kind}");
        assert_eq!(read(&tars[kind]), Ok(vec![3, 4]), "{kind}");
        for cut in 1..second[kind].len() {
            let error = read(&joined[..joined.len() - cut]).unwrap_err();
            assert!(error.contains("truncated"), "{kind}, {cut}: {error}");
        }
    }
    let skippable_frame = b"\x50\x2a\x4d\x18\x01\0\0\0x";
    assert_eq!(read(&[skippable_frame, &first[1][..]].concat()), Ok(vec![2]));
    for command in ["BZh9", "PAR1"] {
        assert_eq!(read(format!("{command}\nls\ncat\n").as_bytes()), Ok(vec![3]));
    }
}

#[test]
fn endless_nesting_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, (0..9).fold(b"1 2 3".to_vec(), |bytes, _| gzip(&bytes))).unwrap();
    assert!(lengths(file.path()).unwrap_err().contains("layers of archives"));
}
