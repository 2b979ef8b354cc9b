//! `fetch` over TLS, from a loopback server with a certificate authority of its own.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// Writes `NAME.pem` and `NAME.key`.
fn certificate(folder: &Path, name: &str, options: &str) {
    let line = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} -keyout {name}.key \
         -out {name}.pem {options}"
    );
    let output = Command::new("openssl").current_dir(folder).args(line.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Starts a server that answers "abc", and returns its address.
fn serve(folder: &Path) -> String {
    let chain = vec![CertificateDer::from_pem_file(folder.join("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.join("server.key")).unwrap();
    #[allow(deprecated, reason = "the client uses ring too")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = Arc::new(config.with_no_client_auth().with_single_cert(chain, key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream = StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), socket);
            BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
            // A client that distrusts the certificate has hung up by now.
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc").and_then(|()| stream.flush());
        }
    });
    address
}

#[test]
#[ignore = "needs openssl"]
fn a_server_is_trusted_if_the_system_trusts_its_authority() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    certificate(folder, "trusted", "");
    certificate(folder, "other", "");
    let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    certificate(folder, "server", &format!("-CA trusted.pem -CAkey trusted.key {extensions}"));
    let manifest = format!(
        "title = 'A set'\nkind = 'records'\nfolder = 'set'\ncredit = 'Us'\nterms = 'Free.'\nrole = {{}}\n[[file]]\n\
         path = 'a'\nsha256 = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad'\nlinks = ['{}/a']",
        serve(folder)
    );
    fs::write(folder.join("set.toml"), manifest).unwrap();

    let fetch = |store: &str| {
        // An empty environment names no proxy. `SSL_CERT_FILE` is where Linux programs look for the system's store.
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        command.env_clear().env("SSL_CERT_FILE", store).current_dir(folder);
        String::from_utf8(command.args(["fetch", "--manifests", ".", "--data", "data"]).output().unwrap().stdout)
    };
    let refused = fetch("other.pem").unwrap();
    assert!(refused.contains("UnknownIssuer"), "{refused}");
    let printed = fetch("trusted.pem").unwrap();
    assert_eq!(fs::read(folder.join("data/set/a")).expect(&printed), b"abc");
}
