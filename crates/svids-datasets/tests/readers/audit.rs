use svids_datasets::{Format, Options};

use crate::{Trickle, assert_reads, parse, parse_from};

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

fn record(fields: &str) -> String {
    format!("type=SYSCALL msg=audit(1.5:2): {fields}\n")
}

#[test]
fn raw_and_interpreted_records_agree_and_older_models_keep_their_names() {
    // The second column is what ausearch 3.0.9 prints for the first.
    for (raw, interpreted, name, legacy_names) in [
        ("c00000b7 syscall=79", "aarch64 syscall=newfstatat", "newfstatat", "fstatat newfstatat"),
        ("c00000b7 syscall=80", "aarch64 syscall=newfstat", "fstat", "fstat newfstat"),
        ("c00000b7 syscall=61", "aarch64 syscall=getdents", "getdents64", "getdents64 getdents"),
        ("c000003e syscall=78", "x86_64 syscall=getdents", "getdents", "getdents getdents"),
        ("c000003e syscall=17", "x86_64 syscall=pread", "pread64", "pread64 pread64"),
        ("c000003e syscall=462", "x86_64 syscall=unknown-syscall(462)", "mseal", "mseal unknown-syscall(462)"),
        ("40000003 syscall=283", "i386 syscall=sys_kexec_load", "kexec_load", "kexec_load sys_kexec_load"),
        ("40000003 syscall=102 a0=12", "i386 syscall=socketcall(accept4)", "accept4", "socketcall socketcall(accept4)"),
        ("40000003 syscall=117 a0=15", "i386 syscall=ipc(shmat) a0=0x15", "shmat", "ipc ipc(shmat)"),
        ("40000003 syscall=117 a0=10015", "i386 syscall=ipc a0=0x10015", "shmat", "ipc ipc"),
    ] {
        let text = [raw, interpreted].map(|fields| record(&format!("arch={fields} pid=7"))).concat();
        assert_reads(&text, Format::Auditd, &[&format!("7: {name} {name}")]);
        let legacy = Options { legacy_call_names: true, ..Options::default() };
        assert_eq!(parse_from("f", text.as_bytes(), &legacy).unwrap().records, [format!("7: {legacy_names}")]);
    }
}

#[test]
fn hosts_stay_apart_under_every_prefix() {
    for prefix in [
        "Jan  2 10:00:0N HOST audispd: type=SYSCALL msg=audit(1.5:N):",
        "Jan  2 10:00:0N relay audisp-syslog[N]: node=HOST type=SYSCALL msg=audit(1.5:N):",
        "<14>Jan 12 10:00:0N HOST audit_log node=localhost type=SYSCALL msg=audit(1.5:N):",
        "<14>1 2024-01-02T10:00:0N.5Z HOST audispd N - [meta id=\"N\"] type=SYSCALL msg=audit(1.5:N):",
        "2024-01-02T10:00:0N+01:00 HOST kernel: [  1N.5] audit: type=1300 audit(1.5:N):",
        "Jan 02 10:00:0N HOST audit[7]: SYSCALL",
        "Tue 2024-01-02 10:00:0N CET HOST audit: SYSCALL",
        "170000000N.123456 HOST audit[7]: SYSCALL",
        "[   1N.500000] HOST audit[7]: SYSCALL",
    ] {
        let line = |(host, n): (&str, &str)| {
            format!("{} arch=c000003e syscall={n} ppid=1 pid=7\n", prefix.replace("HOST", host).replace('N', n))
        };
        for [a, b] in [["web1", "web2"], ["10.0.0.1", "10.0.0.2"]] {
            assert_reads(
                [(a, "0"), (b, "1"), (a, "3")].map(line).concat(),
                Format::Auditd,
                &["7: read close", "7: write"],
            );
        }
    }
}

#[test]
fn a_system_log_may_hold_other_messages_and_each_record_twice() {
    let others = "Jan  2 10:00:00 web1 kernel: kauditd_printk_skb: 12 callbacks suppressed\n".repeat(40);
    let fields = "arch=c000003e syscall=0 ppid=1 pid=7 comm=\"ls\"\n";
    let journald = format!("Jan  2 10:00:01 web1 audit[7]: SYSCALL {fields}");
    let kernel = format!("Jan  2 10:00:01 web1 kernel: audit: type=1300 audit(1.5:1): {fields}");
    let text = ["-- Boot 1f --\n", &others, &journald, &kernel, &journald, &journald, &kernel, &others].concat();
    assert_reads(&text, Format::Auditd, &["7: read read read"]);
    assert_eq!(parse_from("f", Trickle(text.as_bytes(), 9), &Options::default()).unwrap(), parse(&text));
    let dmesg = format!("[    0.000000] Linux version 6\n[    9.100000] audit: type=1300 audit(1.5:1): {fields}");
    assert_reads(dmesg, Format::Auditd, &["7: read"]);
    assert_reads(format!("SYSCALL {fields}CWD cwd=\"/\"\n"), Format::Auditd, &["7: read"]);
    assert_eq!(parse(journald + "what is this\n").errors, ["f:2: expected an audit record, found \"what is this\""]);
}

#[test]
fn an_id_that_is_used_again_starts_a_new_trace() {
    let call =
        |name: &str, parent: u32, program: &str| record(&format!("syscall={name} ppid={parent} pid=7 exe={program}"));
    let (first, split) = (call("read", 5, "a"), ["7: read", "7: close"]);
    assert_reads(first.clone() + &call("close", 6, "b"), Format::Auditd, &split);
    assert_reads(first.clone() + &call("execve", 6, "a"), Format::Auditd, &["7: read", "7: execve"]);
    for end in ["type=ANOM_ABEND msg=audit(1.5:3): pid=7 sig=11\n", "type=SYSTEM_BOOT msg=audit(1.5:3): pid=9\n"] {
        assert_reads(first.clone() + end + &call("close", 5, "a"), Format::Auditd, &split);
    }
    // Neither an orphan nor a process that starts another program is new.
    let same = [first, call("execve", 5, "b"), call("close", 4, "b"), call("execve", 1, "c")];
    assert_reads(same.concat(), Format::Auditd, &["7: read execve close execve"]);
}
