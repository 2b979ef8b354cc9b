//! The syntax of one line of strace's output.

/// Linux's own ceiling on process ids.
const LARGEST_PID: u32 = 1 << 22;

/// A line, split after the columns that options put before the call.
pub(super) struct Line<'t> {
    pub pid: Option<u32>,
    pub time: Option<&'t str>,
    pub body: &'t str,
}

/// The process id that `text` starts with, and the rest.
fn leading_pid(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok().filter(|pid| (1..=LARGEST_PID).contains(pid))?, rest))
}

/// Splits off `[pid 12]`, or the bare id that strace writes to a file.
fn pid_column(raw: &str) -> Option<(u32, &str)> {
    let text = raw.trim_ascii();
    let (pid, mut rest) = leading_pid(text.strip_prefix("[pid").map_or(text, str::trim_ascii_start))?;
    if rest.starts_with('<') {
        // -Y adds the name of the command.
        rest = rest.split_once('>')?.1;
    }
    // A relative time in whole seconds is padded on the left, and a process id on the right.
    let is_time = raw.starts_with("  ") && raw.find(rest) == Some(6) && !rest.starts_with("  ");
    Some((pid, rest.strip_prefix([' ', '\t', ']']).filter(|_| !is_time)?.trim_ascii_start()))
}

impl<'t> Line<'t> {
    pub fn split(raw: &'t str) -> Self {
        let (pid, mut body) = pid_column(raw).map_or((None, raw.trim_ascii()), |(pid, rest)| (Some(pid), rest));
        let mut time = None;
        let (digits, rest) = body.split_at(body.bytes().take_while(|b| matches!(b, b'0'..=b':' | b'.')).count());
        if !digits.is_empty() && rest.starts_with([' ', '\t']) {
            (time, body) = (Some(digits), rest.trim_ascii_start());
        }
        // -r beside -t comes in parentheses, and -n, -i and --secontext in brackets.
        while let Some((inside, rest)) = match body.as_bytes() {
            [b'(', b'+', ..] => body.split_once(')'),
            [b'[', ..] => body.split_once(']'),
            _ => None,
        } && !inside.contains("Process")
        {
            body = rest.trim_ascii_start();
        }
        Self { pid, time, body }
    }

    /// The call that the line starts.
    pub fn call(&self) -> Option<&'t str> {
        let length = self.body.bytes().position(|byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'?'))?;
        (length > 0 && self.body.as_bytes()[length] == b'(').then(|| &self.body[..length])
    }

    /// The call that the line resumes.
    pub fn resumed(&self) -> Option<&'t str> {
        self.body.strip_prefix("<... ")?.split(' ').next()
    }

    /// What the call returned, if the line goes that far.
    pub fn result(&self) -> Option<&'t str> {
        let bytes = self.body.as_bytes();
        let follows_call = |at: &usize| bytes[..*at].ends_with(b" ") && bytes[..*at].trim_ascii_end().ends_with(b")");
        self.body[memchr::memrchr_iter(b'=', bytes).find(follows_call)? + 1..].strip_prefix(' ')
    }

    /// Whether strace has left the call `<unfinished ...>` or `<detached ...>`.
    pub fn is_suspended(&self) -> bool {
        self.body.ends_with("...>")
    }

    /// Whether it is a complete line about a call, and not one that other output has broken.
    pub fn is_complete(&self) -> bool {
        self.is_suspended() || self.result().is_some()
    }

    /// Whether it says that a process has exited or been killed.
    pub fn is_exit(&self) -> bool {
        self.body.starts_with("+++ ") && self.body.ends_with(" +++")
    }

    /// The thread that has called execve, which ends it and carries on under its leader's id.
    pub fn superseding_thread(&self) -> Option<u32> {
        Some(leading_pid(self.body.strip_prefix("+++ superseded by execve in pid ")?)?.0)
    }

    /// The child that a fork returned, by the id that strace knows it by.
    pub fn forked_child(&self) -> Option<u32> {
        self.call().or(self.resumed()).filter(|call| is_fork(call))?;
        let result = self.result()?;
        Some(leading_pid(result.split_once("/* ").map_or(result, |(_, translated)| translated))?.0)
    }

    /// The child whose end a SIGCHLD reports.
    pub fn ended_child(&self) -> Option<u32> {
        let fields = self.body.strip_prefix("--- SIGCHLD ")?;
        ["CLD_EXITED", "CLD_KILLED", "CLD_DUMPED"].iter().find(|code| fields.contains(**code))?;
        let pid = fields.split_once("si_pid=")?.1.split(',').next()?;
        Some(leading_pid(pid.split_once("/* ").map_or(pid, |(_, translated)| translated))?.0)
    }

    /// The process that `strace: Process 12 attached` at the end of the line names, for `verb` " attached".
    pub fn announced(&self, verb: &str) -> Option<u32> {
        let with_threads = || Some(self.body.strip_suffix(" threads")?.rsplit_once(verb)?.0);
        let before = self.body.strip_suffix(verb).or_else(with_threads)?;
        Some(leading_pid(before.rsplit_once("Process ")?.1)?.0)
    }

    /// Whether it is one of strace's own messages.
    pub fn is_message(&self) -> bool {
        let program = self.body.split_once(": ").map_or("", |(program, _)| program);
        program == "strace"
            || program.ends_with("/strace") && !program.contains([' ', ','])
            || self.body.starts_with("[ Process ")
            || self.body.starts_with("Process ") && self.body.contains("tached")
    }

    /// Whether it is a signal, a frame of -k, or part of a dump of `-e read` or `-e write`.
    pub fn is_detail(&self) -> bool {
        ["---", "> ", "| ", "* ", "= "].iter().any(|start| self.body.starts_with(start))
    }

    /// Whether it is the head of the table of -C, whose columns -U chooses.
    pub fn starts_summary(&self) -> bool {
        const HEADINGS: [&str; 9] =
            ["%", "time", "seconds", "usecs/call", "calls", "errors", "syscall", "shortest", "longest"];
        self.body.starts_with("System call usage") || self.body.split_whitespace().all(|word| HEADINGS.contains(&word))
    }
}

pub(super) fn is_fork(call: &str) -> bool {
    matches!(call, "clone" | "clone3" | "fork" | "vfork")
}

pub(super) fn is_exit(call: &str) -> bool {
    matches!(call, "exit" | "exit_group")
}

pub(crate) fn looks_like(text: &str) -> bool {
    let line = Line::split(text);
    line.call().or(line.resumed()).is_some() && line.is_complete() || line.is_exit() || line.is_message()
}
