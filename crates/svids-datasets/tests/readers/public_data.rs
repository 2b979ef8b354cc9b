//! The counts are those that the data sets' publishers give.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use svids_datasets::kdd::{self, Family};
use svids_datasets::{Format, Options, libsvm, read_table, read_traces, sea};

fn data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("SVIDS_DATA").expect("SVIDS_DATA is set")).join(name)
}

#[test]
#[ignore = "needs SVIDS_DATA"]
fn the_kdd_test_file_has_the_published_families() {
    let corrected = kdd::read(data("kdd99/corrected.gz")).unwrap();
    let count = |family| corrected.types.iter().filter(|name| kdd::family(name) == Some(family)).count();
    assert_eq!(Family::ALL.map(count), [60_593, 4_166, 229_853, 228, 16_189]);
    assert_eq!(kdd::read(data("nsl-kdd/KDDTrain+.txt")).unwrap().values.dim(), (125_973, 41));
}

#[test]
#[ignore = "needs SVIDS_DATA"]
fn tables_are_recognised_and_read_whole() {
    for (name, format, rows, columns) in [
        ("nsl-kdd/KDDTest+.arff", Format::Arff, 22_544, 42),
        ("zeek/iot23-34-1.conn.log.labeled", Format::Zeek, 23_145, 23),
        ("cic-ids2017/web-attacks-subsample.csv", Format::Csv, 7_267, 84),
        ("smd/train/machine-1-6.txt.gz", Format::Csv, 23_688, 38),
    ] {
        let batches = read_table(data(name), &Options::default()).unwrap();
        let found = (batches[0].columns().format(), batches.iter().map(|b| b.len()).sum(), batches[0].columns().len());
        assert_eq!(found, (format, rows, columns), "{name}");
    }
    let news = libsvm::read(data("libsvm/news20.gz")).unwrap().rows().unwrap();
    assert_eq!((news.len(), news.width()), (15_935, 62_061));
}

#[test]
#[ignore = "needs SVIDS_DATA"]
fn traces_are_recognised_and_read_whole() {
    let read = |name| read_traces(data(name), &Options::default()).unwrap().traces;
    let lpr = read("unm/lpr/normal");
    assert_eq!((lpr.len(), lpr.iter().map(|trace| trace.calls.len()).sum()), (4_298, 2_027_468));
    assert_eq!([read("unm/lpr/intrusion").len(), read("unm/sendmail/intrusion").len()], [1_001, 25]);
    let adfa = read("adfa-ld/ADFA-LD.zip");
    assert_eq!(adfa.len(), 833 + 4_372 + 746);
    assert_eq!(adfa.iter().filter_map(|trace| trace.attack_type()).collect::<BTreeSet<_>>().len(), 6);
    let plaid = read("plaid/PLAID.tar.xz");
    assert_eq!((plaid.len(), plaid.iter().filter_map(|trace| trace.attack_type()).count()), (39_565 + 1_252, 1_252));
    let sea = sea::read(data("sea")).unwrap();
    assert_eq!((sea.users.len(), sea.masquerades.iter().flatten().filter(|block| **block).count()), (50, 231));
}
