use std::io::{self, Read};

use svids_datasets::{Input, Options, Shape, read_table};

use crate::kdd_line;

/// A pipe whose writer has gone quiet: reading it would wait for ever.
pub struct Quiet;

impl Read for Quiet {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        panic!("waited for more input while holding a whole record");
    }
}

#[test]
fn the_first_record_is_delivered_without_waiting_for_a_second() {
    let tables = [
        &*kdd_line(",normal."),
        "0.5,0.25\n",
        "Title\na,b\n1,2\n3,",
        "{\"a\":1}\n",
        "#fields\ta\n1\n",
        "1 1:2\n",
        "@relation r\n@attribute a real\n@data\n1\n",
    ]
    .map(String::from);
    for text in tables {
        let options = Options { expect: Some(Shape::Table), ..Options::default() };
        let input = Input::from_reader("pipe", text.as_bytes().chain(Quiet), &options).unwrap().unwrap();
        assert_eq!(input.into_table().unwrap().next_batch().unwrap().unwrap().len(), 1, "{text}");
    }
    for text in ["7 4\n", "close(3) = 0\n", "type=SYSCALL msg=audit(1.5:2): syscall=3 pid=1\n"] {
        let input = Input::from_reader("pipe", text.as_bytes().chain(Quiet), &Options::default()).unwrap().unwrap();
        assert_eq!(input.into_traces().unwrap().next_events().unwrap().unwrap().len(), 1, "{text}");
    }
}

#[test]
fn a_file_of_many_chunks_keeps_its_order_and_its_line_numbers() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rows: String = (0..40_000).map(|row| format!("{row},\"two\nlines\"\n")).collect();
    std::fs::write(&file, format!("n,note\n{rows}")).unwrap();
    let batches = read_table(&file, &Options::default()).unwrap();
    assert!(batches.len() > 2);
    let records = batches.iter().flat_map(|batch| batch.records()).map(|r| (r.text(0).parse().unwrap(), r.line()));
    assert!(records.eq((0..40_000_u64).map(|row| (row, 2 + 2 * row))));
}
