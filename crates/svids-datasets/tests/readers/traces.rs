use svids_datasets::{Format, Options, Shape};

use crate::{assert_reads, parse, parse_from};

#[test]
fn unm_processes_interleave() {
    assert_reads("# lpr\n7 4  \n9\t2\n7 66\n\n", Format::Unm, &["7: 4 66", "9: 2"]);
    assert_eq!(parse("7 4\n7 x\n7 5\n").errors, ["f:2: expected a process id and a call number, found \"7 x\""]);
}

#[test]
fn an_adfa_file_is_one_trace_and_sea_has_one_command_a_line() {
    assert_reads("6 6 63 42 ", Format::Adfa, &["0: 6 6 63 42"]);
    assert_reads("ls\ncat\nls\n", Format::Sea, &["0: ls cat ls"]);
}

#[test]
fn two_columns_of_whole_numbers_are_a_table_where_one_is_expected() {
    let options = Options { expect: Some(Shape::Table), ..Options::default() };
    assert_eq!(parse_from("f", &b"1\t2\n3\t4\n"[..], &options).unwrap().format, Some(Format::Tsv));
    assert_reads("up\tdown\n1\t2\n3\t4\n", Format::Tsv, &["up=1 down=2", "up=3 down=4"]);
}

#[test]
fn a_plaid_file_is_one_trace_of_names() {
    assert_reads("execve brk syscall_0x1c3 exit_group", Format::Plaid, &["0: execve brk syscall_0x1c3 exit_group"]);
    assert_reads("exit_group", Format::Plaid, &["0: exit_group"]);
    assert_reads("read write\nclose\n", Format::Plaid, &["0: read write close"]);
    assert_reads("kill\nmkdir\nchmod\n", Format::Sea, &["0: kill mkdir chmod"]);
    let header = parse_from("f", crate::Trickle(b"read write\n0.5 1.5\n", 11), &Options::default()).unwrap();
    assert_eq!(header.records, ["read=0.5 write=1.5"]);
}

#[test]
fn collecting_runs_of_unm_lines_agrees_with_reading_them_one_by_one() {
    use svids_datasets::{Input, Traces};

    let lines =
        ["7 4", "7 4 \r", "7 04", "7 0", "7 1234", "7 12345", "7 4 4", "7 ", "77 4", " 7\t4", "12345678 4", "", "#"];
    let triples = (0..lines.len().pow(3)).flat_map(|n| [1, 13, 169].map(|place| lines[n / place % lines.len()]));
    let text = triples.collect::<Vec<_>>().join("\n");
    let open =
        || Input::from_reader("f", text.as_bytes(), &Format::Unm.into()).unwrap().unwrap().into_traces().unwrap();

    let (mut reader, mut expected, mut expected_errors) = (open(), Vec::new(), Vec::new());
    while let Some(events) = reader.next_events().unwrap() {
        for event in events {
            match event {
                Ok(event) => expected.push((event.pid, event.call.unwrap().to_owned())),
                Err(error) => expected_errors.push(error.to_string()),
            }
        }
    }
    let (mut set, mut errors) = (Traces::default(), Vec::new());
    let on_bad = |error: svids_datasets::Error| {
        errors.push(error.to_string());
        Ok(())
    };
    set.add(open(), on_bad).unwrap();
    assert_eq!((set.traces.len(), errors), (3, expected_errors));
    for trace in &set.traces {
        let calls = expected.iter().filter(|(pid, _)| *pid == trace.pid).map(|(_, call)| call);
        assert!(trace.calls.iter().map(|id| set.symbols.name(*id)).eq(calls));
    }
}
