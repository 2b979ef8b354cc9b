//! Gives Linux system calls the names that strace uses, so that all logs of one program agree.

use syscalls::{aarch64, x86, x86_64};

/// The calls that 32-bit x86 makes through `socketcall`, from number 1.
#[rustfmt::skip]
const SOCKET_CALLS: [&str; 20] = [
    "socket", "bind", "connect", "listen", "accept", "getsockname", "getpeername", "socketpair", "send", "recv",
    "sendto", "recvfrom", "shutdown", "setsockopt", "getsockopt", "sendmsg", "recvmsg", "accept4", "recvmmsg",
    "sendmmsg",
];

/// The calls that it makes through `ipc`, from numbers 1, 11 and 21.
const IPC_CALLS: [[&str; 4]; 3] = [
    ["semop", "semget", "semctl", "semtimedop"],
    ["msgsnd", "msgrcv", "msgget", "msgctl"],
    ["shmat", "shmdt", "shmget", "shmctl"],
];

/// Whether `word` is the name of a Linux system call.
pub(crate) fn is_system_call(word: &str) -> bool {
    word.parse::<x86_64::Sysno>().is_ok() || word.parse::<x86::Sysno>().is_ok()
}

/// The name of the call in an audit record with these `arch` and `syscall` fields, raw or interpreted.
pub(super) fn of_audit<'t>(arch: &str, call: &'t str, first_argument: impl FnOnce() -> Option<&'t str>) -> &'t str {
    let arch = match arch {
        "x86_64" => "c000003e",
        "i386" => "40000003",
        "aarch64" => "c00000b7",
        other => other,
    };
    // ausearch writes `socketcall(connect)`, and `unknown-syscall(462)` for a call that is newer than it is.
    let call = call.strip_suffix(')').and_then(|call| call.split_once('(')).map_or(call, |(_, inside)| inside);
    match legacy(arch, call) {
        "fstatat" => "newfstatat",
        "newfstat" => "fstat",
        "getdents" if arch == "c00000b7" => "getdents64",
        "prlimit" => "prlimit64",
        "r#break" => "break",
        "sys_kexec_load" => "kexec_load",
        "sched_rr_get_interval64" => "sched_rr_get_interval_time64",
        name @ ("socketcall" | "ipc") if arch == "40000003" => {
            first_argument().and_then(|argument| multiplexed(name, argument)).unwrap_or(name)
        }
        name => name,
    }
}

/// The name that model files of formats 1 and 2 know the call by.
pub(super) fn legacy<'t>(arch: &str, call: &'t str) -> &'t str {
    let name_of = |number| match arch {
        "c000003e" => x86_64::Sysno::new(number).map(|call| call.name()),
        "40000003" => x86::Sysno::new(number).map(|call| call.name()),
        "c00000b7" => aarch64::Sysno::new(number).map(|call| call.name()),
        _ => None,
    };
    match call.parse().ok().and_then(name_of).unwrap_or(call) {
        // The audit tools drop the suffix that the kernel and strace give these two.
        "pread" => "pread64",
        "pwrite" => "pwrite64",
        name => name,
    }
}

/// The call that `socketcall` or `ipc` stands for. The upper half of `ipc`'s argument is a version.
fn multiplexed(call: &str, argument: &str) -> Option<&'static str> {
    let number = u16::try_from(u32::from_str_radix(argument.trim_start_matches("0x"), 16).ok()? & 0xffff).ok()?;
    let index = usize::from(number.checked_sub(1)?);
    if call == "ipc" { IPC_CALLS.get(index / 10)?.get(index % 10) } else { SOCKET_CALLS.get(index) }.copied()
}
