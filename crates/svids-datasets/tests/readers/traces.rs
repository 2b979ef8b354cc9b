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
fn strace_columns_before_the_call_are_passed() {
    for (prefix, pid) in [
        ("", 0),
        ("41  ", 41),
        ("[pid    41] ", 41),
        ("10:15:02 ", 0),
        ("1634121765 ", 0),
        ("     0.000021 ", 0),
        ("41 10:15:02.123456 (+     0.000012) [   3] [00007f5a1c2e] ", 41),
        ("41<my prog> 1634121765.4 ", 41),
        ("[pid 41<sh>] ", 41),
    ] {
        let text =
            format!("{prefix}close(3) = 0 <0.000010>\n{prefix}exit_group(0) = ?\n{prefix}+++ exited with 0 +++\n");
        assert_reads(text, Format::Strace, &[&format!("{pid}: close exit_group")]);
    }
}

#[test]
fn a_resumed_call_counts_once_and_a_reused_id_starts_a_new_trace() {
    let text = "5 read(0,  <unfinished ...>\n6 write(1, \"a\", 1) = 1\n5 <... read resumed>\"x\", 1) = 1\n\
                5 --- SIGCHLD {si_signo=SIGCHLD} ---\n6 +++ killed by SIGKILL +++\n6 brk(NULL) = 0x1\n > /lib/libc.so(brk+0xb)\n\
                % time     seconds  usecs/call     calls    errors syscall\n------ ----\n 50.00    0.000010   10   1   read\n";
    assert_reads(text, Format::Strace, &["5: read", "6: write", "6: brk"]);
}

#[test]
fn on_standard_error_lines_without_an_id_join_their_process() {
    let text = "execve(\"/bin/sh\", [], 0x1) = 0\n\
                clone(child_stack=NULL, flags=SIGCHLDstrace: Process 21 attached\n, child_tidptr=0x7f) = 21\n\
                [pid    21] getpid() = 21\n[pid    20] exit_group(0) = ?\n[pid    20] +++ exited with 0 +++\n\
                write(1, \"hi\\n\", 3hi\n) = 3\nstrace: Process 21 detached\n";
    assert_reads(text, Format::Strace, &["20: execve clone exit_group", "21: getpid write"]);
    assert_reads("strace: Process 8 attached\nread(0,  <detached ...>\n", Format::Strace, &["8: read"]);
}

#[test]
fn with_qq_a_child_that_speaks_before_its_parent_is_not_taken_for_it() {
    let text = "vfork( <unfinished ...>\n[pid 21] execve(\"x\") = 0\n[pid 20] <... vfork resumed>) = 21\n\
                [pid 20] wait4(-1,  <unfinished ...>\n[pid 21] exit_group(0) = ?\n<... wait4 resumed>) = 21\n\
                fork() = 21\n[pid 21] getpid() = 21\n";
    assert_reads(text, Format::Strace, &["20: vfork wait4 fork", "21: execve exit_group", "21: getpid"]);
}

#[test]
fn with_ff_the_id_is_in_the_name_of_the_file() {
    let parsed = parse_from("out/trace.77", &b"close(3) = 0\nwhat is this\n"[..], &Options::default()).unwrap();
    assert_eq!(parsed.records, ["77: close"]);
    assert_eq!(parsed.errors, ["out/trace.77:2: expected a line of strace output, found \"what is this\""]);
}

#[test]
fn audit_calls_get_the_names_that_strace_uses() {
    let text = "type=CWD msg=audit(1.5:1):  cwd=\"/\"\n\
                type=SYSCALL msg=audit(1.5:2): arch=c000003e syscall=59 ppid=1 pid=30 comm=\"a\"\x1dSYSCALL=execve\n\
                ----\ntime->Fri Jan  5 10:00:00 2024\n\
                type=SYSCALL msg=audit(01/05/2024 10:00:00.100:3) : arch=x86_64 syscall=openat ppid=1 pid=30\n\
                node=other type=SYSCALL msg=audit(1.6:4): arch=c00000b7 syscall=56 ppid=1 pid=30\n\
                kernel: audit: type=1300 audit(1.7:5): arch=40000003 syscall=11 ppid=1 pid=31\n";
    assert_reads(text, Format::Auditd, &["30: execve openat", "30: openat", "31: execve"]);
    let cut = parse("type=SYSCALL msg=audit(1.5:2): arch=c000003e syscall=59 ppid=1\n");
    assert_eq!(cut.errors, ["f:1: the SYSCALL record has no numeric pid field"]);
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
