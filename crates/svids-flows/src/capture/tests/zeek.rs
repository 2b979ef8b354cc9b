//! Compares real captures' flows with Zeek's logs of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::build::read;

/// The first twelve must agree. The rest are only reported.
#[rustfmt::skip]
const KEYS: [&str; 15] = [
    "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "conn_state", "orig_pkts", "resp_pkts", "orig_bytes",
    "resp_bytes", "orig_ip_bytes", "resp_ip_bytes", "history", "service", "duration",
];

fn zeek_rows(log: &str) -> Vec<Vec<String>> {
    let header = log.lines().find_map(|line| line.strip_prefix("#fields\t")).unwrap();
    // One log renames the endpoints' columns.
    let header = header.replace("src\tsrc_port\tdst\tdst_port", &KEYS[..4].join("\t"));
    let row = |line: &str| {
        let cells: BTreeMap<_, _> = header.split('\t').zip(line.split('\t')).collect();
        KEYS.map(|key| cells[key].to_owned()).to_vec()
    };
    log.lines().filter(|line| !line.starts_with('#')).map(row).collect()
}

fn own_rows(capture: &[u8]) -> Vec<Vec<String>> {
    let row = |line: serde_json::Value| {
        let cell = |key: &str| match &line[key] {
            serde_json::Value::Null => "-".to_owned(),
            value if key == "duration" => format!("{:.6}", value.as_f64().unwrap()),
            value => value.to_string().replace('"', ""),
        };
        KEYS.map(cell).to_vec()
    };
    read(capture).0.iter().map(|flow| row(serde_json::to_value(flow).unwrap())).collect()
}

#[test]
#[ignore = "needs SVIDS_DATA"]
fn nineteen_flows_in_twenty_agree_with_zeek() {
    let (mut expected, mut built, mut agreed, mut also) = (0, 0, 0, [0; 3]);
    for folder in fs::read_dir(Path::new(&std::env::var_os("SVIDS_DATA").unwrap()).join("captures")).unwrap() {
        let folder = folder.unwrap().path();
        let capture = fs::read(folder.join("capture.pcap")).or_else(|_| fs::read(folder.join("capture.pcapng")));
        let mut own = own_rows(&capture.unwrap());
        built += own.len();
        for row in zeek_rows(&fs::read_to_string(folder.join("conn.log")).unwrap()) {
            expected += 1;
            let found = own.iter().position(|own| *own == row).or(own.iter().position(|own| own[..12] == row[..12]));
            let Some(own) = found.map(|at| own.remove(at)) else {
                println!("{}: only Zeek has {}", folder.display(), row.join(" "));
                continue;
            };
            agreed += 1;
            (0..3).for_each(|key| also[key] += usize::from(own[12 + key] == row[12 + key]));
        }
        own.iter().for_each(|row| println!("{}: Zeek lacks {}", folder.display(), row.join(" ")));
    }
    println!("{agreed} of Zeek's {expected} flows agree, of {built} built; also in {:?}: {also:?}", &KEYS[12..]);
    assert!(expected > 0 && 20 * agreed >= 19 * expected.max(built));
}
