use svids_datasets::{Format, Options};

use crate::{Trickle, assert_reads, parse, parse_from};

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
        ("     1 ", 0),
        ("41         1 [  3] [????????] [staff_t] ", 41),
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

/// Checks the traces of `lines`, from a file and from a pipe that delivers them bit by bit.
#[track_caller]
fn assert_traces(lines: &[&str], traces: &[&str]) {
    let text = lines.join("\n") + "\n";
    assert_reads(&text, Format::Strace, traces);
    assert_eq!(parse_from("f", Trickle(text.as_bytes(), 5), &Options::default()).unwrap(), parse(&text));
}

#[test]
fn a_fork_names_its_child_whatever_follows_the_result() {
    for result in ["101 <0.000100>", "101<sh>", "2 /* 101 in strace's PID NS */"] {
        let fork = format!("clone(flags=SIGCHLD) = {result}");
        let lines = [&fork, "[pid 101] a() = 0", "[pid 100] b() = 0", "[pid 101] +++ exited with 0 +++", "c() = 0"];
        assert_traces(&lines, &["100: clone b c", "101: a"]);
    }
}

#[test]
fn with_q_and_a_filter_later_lines_show_whose_a_new_id_is() {
    let (exit, signal) = ("[pid 101] +++ exited with 0 +++", "--- SIGCHLD {si_code=CLD_EXITED, si_pid=101} ---");
    for child_ends in [exit, signal, ""] {
        assert_traces(&["a() = 0", "[pid 101] b() = 0", child_ends, "c() = 0"], &["0: a c", "101: b"]);
        let both = ["a() = 0", "[pid 101] b() = 0", "[pid 100] c() = 0", child_ends, "d() = 0"];
        assert_traces(&both, &["100: a c d", "101: b"]);
        let parent_first = ["a() = 0", "[pid 100] b() = 0", "[pid 101] c() = 0", child_ends, "d() = 0"];
        assert_traces(&parent_first, &["100: a b d", "101: c"]);
    }
    let daemon = ["a() = 0", "[pid 100] b() = 0", "[pid 101] c() = 0", "[pid 100] +++ exited with 0 +++", "d() = 0"];
    assert_traces(&daemon, &["100: a b", "101: c d"]);
    let siblings = ["a() = 0", "[pid 102] b() = 0", "[pid 101] c() = 0", signal, "d() = 0"];
    assert_traces(&siblings, &["0: a d", "102: b", "101: c"]);
    assert_traces(&["a() = 0", "[pid 101] b() = 0"], &["0: a", "101: b"]);
}

#[test]
fn a_child_that_runs_while_its_parent_is_still_forking_is_one_trace() {
    let (start, result) = ("vfork(strace: Process 21 attached", "[pid 20] <... vfork resumed>) = 21");
    let lines = [start, " <unfinished ...>", "[pid 21] a() = 0", result, "[pid 21] b() = 0"];
    assert_traces(&lines, &["0: vfork", "21: a b"]);
}

#[test]
fn a_child_goes_on_after_a_parent_that_exits_at_once() {
    let lines =
        ["fork() = 21", "exit_group(0) = ?", "+++ exited with 0 +++", "a() = 0", "fork() = 22", "[pid 21] b() = 0"];
    assert_traces(&lines, &["0: fork exit_group", "21: a fork b"]);
}

#[test]
fn an_id_is_used_again_even_where_no_exit_is_shown() {
    assert_traces(&["6 a() = 0", "5 b() = 0", "5 fork() = 6", "6 c() = 0"], &["6: a", "5: b fork", "6: c"]);
    assert_traces(&["6 a() = 0", "5 --- SIGCHLD {si_code=CLD_KILLED, si_pid=6} ---", "6 b() = 0"], &["6: a", "6: b"]);
    assert_traces(&["6 a() = 0", "5 --- SIGCHLD {si_code=CLD_STOPPED, si_pid=6} ---", "6 b() = 0"], &["6: a b"]);
}

#[test]
fn with_z_a_call_is_printed_when_it_returns() {
    assert_traces(&["10 a() = 10", "11 close(4 <unfinished ...>", "10 b() = 10", ")  = 0"], &["10: a b", "11: close"]);
    let late_fork = ["a() = 0", "[pid 21] b() = 0", "vfork() = 21", "[pid 20] c() = 0", "[pid 21] d() = 0"];
    assert_traces(&late_fork, &["20: a vfork c", "21: b d"]);
}

#[test]
fn dumps_summaries_and_the_programs_own_output_are_no_calls() {
    let dump = ["sendmmsg(3) = 1", " = 1 buffers in vector 0", " * 2 bytes in buffer 0", " | 00000  68 69  f() = 0 |"];
    assert_traces(&dump, &["0: sendmmsg"]);
    assert_traces(&["a() = 0", "syscall  calls", "------- ---", "read  1", "total  1"], &["0: a"]);
    assert_traces(&["write(1, \"..\", 9x", "main(void)", "+++ b/file", ") = 9", "a() = 0"], &["0: write a"]);
    let suspended =
        ["[pid 5] write(1, \"..\", 4 <unfinished ...>", "hi", "x[pid 6] a() = 0", "[pid 5] <... write resumed>) = 4"];
    assert_traces(&suspended, &["5: write", "6: a"]);
}
