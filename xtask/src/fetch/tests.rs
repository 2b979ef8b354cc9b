//! Every download here is from a loopback server, through a manifest of the test's own.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;

use tempfile::TempDir;

use super::*;

const CONTENT: &[u8] = b"abc";
const SHA256: &str = "sha256 = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad'";

/// Starts a server and returns its address.
fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let mut bzip2 = Vec::new();
            bzip2::read::BzEncoder::new(CONTENT, bzip2::Compression::fast()).read_to_end(&mut bzip2).unwrap();
            let (status, body, withheld) = match request[0].split(' ').nth(1).unwrap() {
                "/plain" => ("200 OK", CONTENT.to_vec(), 0),
                "/gzip" => ("200 OK", download::gzip(CONTENT).unwrap(), 0),
                "/bzip2" => ("200 OK", bzip2, 0),
                "/moved" => ("302 Found\r\nLocation: /plain", Vec::new(), 0),
                "/wrong" => ("200 OK", b"abd".to_vec(), 0),
                "/cut" => ("200 OK", b"ab".to_vec(), 1),
                _ => ("404 Not Found", Vec::new(), 0),
            };
            let length = body.len() + withheld;
            let head = format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
            // A client may hang up as soon as it has seen the status.
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

struct Site(TempDir);

impl Site {
    /// One set called `set`, whose manifest ends with `rest`.
    fn new(rest: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let head = "title = 'A set'\nkind = 'records'\nfolder = 'set'\ncredit = 'Us'\nterms = 'Free.'\n";
        fs::write(folder.path().join("set.toml"), format!("{head}{}", rest.replace("SERVER", &serve()))).unwrap();
        Self(folder)
    }

    fn with_files(files: &[&str]) -> Self {
        let tables: Vec<String> = files.iter().map(|file| format!("[[file]]\n{SHA256}\n{file}\n")).collect();
        Self::new(&format!("role = {{}}\n{}", tables.concat()))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("data/set").join(name)
    }

    fn put(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Whether it succeeded, and what it printed.
    fn fetch(&self, names: &[&str]) -> (bool, String) {
        let store = Store::with_manifests(Some(self.0.path().join("data")), Some(self.0.path())).unwrap();
        let (names, mut out) = (names.iter().map(|name| name.to_string()).collect::<Vec<_>>(), Vec::new());
        let ready = fetch(&store, &names, &download::agent(None), &mut out).is_ok();
        (ready, String::from_utf8(out).unwrap())
    }
}

#[test]
fn files_arrive_in_any_packing_and_are_not_fetched_twice() {
    let site = Site::with_files(&[
        "path = 'a'\nlinks = ['SERVER/gone', 'SERVER/wrong', 'SERVER/moved']",
        "path = 'b.gz'\nlinks = ['SERVER/gzip']",
        "path = 'deep/c.gz'\nlinks = ['SERVER/plain']\narrives = 'plain'",
        "path = 'd.gz'\nlinks = ['SERVER/bzip2']\narrives = 'bzip2'\ngit_blob = 'f2ba8f84ab5c1bce84a7b441cb1959cfc7093b7f'",
        "path = 'e'\nlinks = ['SERVER/gone']\noptional = true",
    ]);
    let (ready, printed) = site.fetch(&[]);
    assert!(ready && printed.matches("downloaded").count() == 4 && printed.contains("Going without e"), "{printed}");
    assert_eq!(fs::read(site.path("a")).unwrap(), CONTENT);
    assert_eq!(site.fetch(&["set"]).1.matches("verified").count(), 4);
}

#[test]
fn a_bad_download_leaves_nothing() {
    for (link, cause) in [("wrong", "checksum"), ("cut", "/cut: "), ("gone", "404")] {
        let site = Site::with_files(&[&format!("path = 'a'\nlinks = ['SERVER/{link}']")]);
        let (ready, printed) = site.fetch(&[]);
        assert!(!ready && printed.contains(cause), "{printed}");
        assert!(!site.0.path().join("data").exists());
    }
}

#[test]
fn a_bad_file_does_not_stop_the_others_of_its_set() {
    let site = Site::with_files(&[
        "path = 'a'\nlinks = ['SERVER/wrong']",
        "path = 'b'\nlinks = ['SERVER/plain']",
        "path = 'c'\nlinks = ['SERVER/gone']",
    ]);
    let (ready, printed) = site.fetch(&[]);
    assert!(!ready && printed.contains("set failed: it lacks a, c"), "{printed}");
    assert_eq!(fs::read(site.path("b")).unwrap(), CONTENT);
}

#[test]
fn a_differing_copy_is_replaced_but_kept() {
    let site = Site::with_files(&["path = 'a'\nlinks = ['SERVER/plain']"]);
    site.put("a", "mine");
    assert!(site.fetch(&[]).0);
    assert_eq!(fs::read(site.path("a")).unwrap(), CONTENT);
    assert_eq!(fs::read(site.path("a.old1")).unwrap(), b"mine");
    assert_eq!(site.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn a_set_by_hand_says_where_and_is_checked_by_its_counts() {
    let site = Site::new("by_hand = 'Ask the authors.'\nrole.normal = { paths = ['normal'], traces = 2, calls = 3 }");
    let (ready, printed) = site.fetch(&[]);
    assert!(ready && printed.contains("Ask the authors."), "{printed}");
    assert!(!site.fetch(&["set"]).0);
    site.put("normal/a.int", "7 4\n7 5\n");
    let (ready, printed) = site.fetch(&[]);
    assert!(!ready && printed.contains("has 1 traces, not 2"), "{printed}");
    site.put("normal/b.int", "8 4\n");
    assert!(site.fetch(&["set"]).0);
}

#[test]
fn a_collection_is_fetched_whole_or_by_member() {
    let member =
        |name| format!("[member.{name}]\nfile = [{{ path = '{name}', {SHA256}, links = ['SERVER/plain'] }}]\n");
    let site = Site::new(&format!("role = {{}}\n{}{}", member("a"), member("b")));
    assert!(site.fetch(&["set-b"]).0 && site.path("b").exists() && !site.path("a").exists());
    let (ready, printed) = site.fetch(&["set"]);
    assert!(ready && site.path("a").exists() && printed.matches("Credit").count() == 1, "{printed}");
}

#[test]
fn a_manifest_cannot_write_outside_the_data_directory() {
    let site = Site::with_files(&["path = '../../a'\nlinks = ['SERVER/plain']"]);
    let error = Store::with_manifests(Some(site.0.path().into()), Some(site.0.path())).unwrap_err();
    assert!(error.to_string().contains("leads out"));
}

#[test]
#[ignore = "needs SVIDS_DATA"]
fn the_real_data_has_the_manifests_checksums_and_counts() {
    let store = Store::new(None).unwrap();
    assert!(store.has("kdd99").unwrap());
    for name in store.names().iter().filter(|name| store.has(name).unwrap()) {
        assert_eq!(store.differences(name).unwrap(), [""; 0]);
        counts::check(&store, store.manifest(name).unwrap()).unwrap_or_else(|error| panic!("{name}: {error:#}"));
    }
}
