//! The 28 columns of KDD Cup 99 that packet headers can give, reconstructed from their descriptions (Lee and Stolfo,
//! 2000). The other 13, from `hot` to `is_guest_login`, need the content of sessions.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::net::IpAddr;

use super::connection::Connection;
use super::open::SECOND;
use crate::flow::{ICMP, TCP, UDP};

/// The columns of a [`Record`], in order.
#[rustfmt::skip]
pub const COLUMNS: [&str; 28] = [
    "duration", "protocol_type", "service", "flag", "src_bytes", "dst_bytes", "land", "wrong_fragment", "urgent",
    "count", "srv_count", "serror_rate", "srv_serror_rate", "rerror_rate", "srv_rerror_rate", "same_srv_rate",
    "diff_srv_rate", "srv_diff_host_rate", "dst_host_count", "dst_host_srv_count", "dst_host_same_srv_rate",
    "dst_host_diff_srv_rate", "dst_host_same_src_port_rate", "dst_host_srv_diff_host_rate", "dst_host_serror_rate",
    "dst_host_srv_serror_rate", "dst_host_rerror_rate", "dst_host_srv_rerror_rate",
];

/// The published counts stop at 511 for the last two seconds, and at 255 for the last connections.
const TIME_WINDOW: usize = 511;
const HOST_WINDOW: usize = 255;
/// Flows end out of order, so each waits this long, in the capture's time, for those that began before it.
const DELAY: i64 = 120 * SECOND;
const WAITING: usize = 100_000;

#[rustfmt::skip]
const TCP_SERVICES: [(u16, &str); 57] = [
    (5, "rje"), (7, "echo"), (9, "discard"), (11, "systat"), (13, "daytime"), (15, "netstat"), (20, "ftp_data"),
    (21, "ftp"), (22, "ssh"), (23, "telnet"), (25, "smtp"), (37, "time"), (42, "name"), (43, "whois"), (53, "domain"),
    (57, "mtp"), (70, "gopher"), (71, "remote_job"), (79, "finger"), (80, "http"), (84, "ctf"), (87, "link"),
    (95, "supdup"), (101, "hostnames"), (102, "iso_tsap"), (105, "csnet_ns"), (109, "pop_2"), (110, "pop_3"),
    (111, "sunrpc"), (113, "auth"), (117, "uucp_path"), (119, "nntp"), (137, "netbios_ns"), (138, "netbios_dgm"),
    (139, "netbios_ssn"), (143, "imap4"), (150, "sql_net"), (175, "vmnet"), (179, "bgp"), (194, "IRC"),
    (210, "Z39_50"), (389, "ldap"), (433, "nnsp"), (443, "http_443"), (512, "exec"), (513, "login"), (514, "shell"),
    (515, "printer"), (520, "efs"), (530, "courier"), (540, "uucp"), (543, "klogin"), (544, "kshell"),
    (2784, "http_2784"), (5190, "aol"), (6667, "IRC"), (8001, "http_8001"),
];

fn service(flow: &Connection) -> &'static str {
    let [from, to] = flow.endpoints.map(|end| end.port());
    match (flow.protocol, from, to) {
        (TCP, 20, _) => "ftp_data",
        (TCP, _, 6000..=6063) => "X11",
        (TCP, ..) if let Ok(at) = TCP_SERVICES.binary_search_by_key(&to, |entry| entry.0) => TCP_SERVICES[at].1,
        (UDP, _, 53) => "domain_u",
        (UDP, _, 69) => "tftp_u",
        (UDP, _, 123) => "ntp_u",
        (TCP | UDP, _, ..1024 | 49_152..) => "private",
        (TCP | UDP, ..) => "other",
        (ICMP, 8, _) | (_, 128, _) => "eco_i",
        (ICMP, 0, _) | (_, 129, _) => "ecr_i",
        (ICMP, 3, 1) => "urh_i",
        (ICMP, 3, _) => "urp_i",
        (ICMP, 5, _) => "red_i",
        (ICMP, 11, _) => "tim_i",
        _ => "icmp",
    }
}

/// KDD has no failed UDP or ICMP, and two of Zeek's states are newer than it.
fn flag(flow: &Connection) -> &'static str {
    match flow.state {
        _ if flow.protocol != TCP => "SF",
        "RSTRH" => "RSTR",
        "SHR" => "OTH",
        state => state,
    }
}

/// What later connections are compared with.
struct Past {
    start: i64,
    host: IpAddr,
    service: &'static str,
    source_port: u16,
    is_syn_error: bool,
    is_rejected: bool,
}

/// Counts among the connections that share the present one's host, or its service.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Tally {
    count: u32,
    syn_errors: u32,
    rejected: u32,
    /// Those that share both.
    both: u32,
    same_source_port: u32,
}

/// One connection's columns. It is displayed as a line of CSV.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    flow: Connection,
    /// By host and by service, over two seconds and then over the last connections.
    tallies: [[Tally; 2]; 2],
}

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { flow, tallies: [[host, srv], [dst_host, dst_srv]] } = self;
        let rates = |out: &mut fmt::Formatter<'_>, rates: &[(u32, &Tally)]| {
            let mut hundredths = rates.iter().map(|(part, of)| (200 * part + of.count) / (2 * of.count));
            hundredths.try_for_each(|rate| write!(out, ",{}.{:02}", rate / 100, rate % 100))
        };
        let land = u8::from(flow.endpoints[0] == flow.endpoints[1]);
        write!(out, "{},{},{},{},", flow.duration / SECOND, flow.transport(), service(flow), flag(flow))?;
        write!(out, "{},{},{land},{},{}", flow.bytes[0], flow.bytes[1], flow.wrong_fragments, flow.urgent)?;
        write!(out, ",{},{}", host.count, srv.count)?;
        rates(out, &[(host.syn_errors, host), (srv.syn_errors, srv), (host.rejected, host), (srv.rejected, srv)])?;
        rates(out, &[(host.both, host), (host.count - host.both, host), (srv.count - srv.both, srv)])?;
        write!(out, ",{},{}", dst_host.count, dst_srv.count)?;
        let (host, srv) = (dst_host, dst_srv);
        rates(out, &[(host.both, host), (host.count - host.both, host), (host.same_source_port, host)])?;
        rates(out, &[(srv.count - srv.both, srv), (host.syn_errors, host), (srv.syn_errors, srv)])?;
        rates(out, &[(host.rejected, host), (srv.rejected, srv)])
    }
}

/// Turns flows, as they end, into records in the order of their starts.
#[derive(Default)]
pub struct Extractor {
    waiting: BTreeMap<(i64, u64), Connection>,
    arrived: u64,
    /// The latest first.
    past: VecDeque<Past>,
}

impl Extractor {
    /// Takes a flow, and appends the records that need wait no longer.
    pub fn push(&mut self, flow: Connection, records: &mut Vec<Record>) {
        let horizon = flow.start + flow.duration - DELAY;
        self.arrived += 1;
        self.waiting.insert((flow.start, self.arrived), flow);
        while self.waiting.len() > WAITING || self.waiting.first_key_value().is_some_and(|(key, _)| key.0 < horizon) {
            records.extend(self.pop());
        }
    }

    /// Takes out the earliest record that is still waiting, as at the end of the input.
    pub fn pop(&mut self) -> Option<Record> {
        let (_, flow) = self.waiting.pop_first()?;
        self.past.truncate(TIME_WINDOW - 1);
        self.past.push_front(Past {
            start: flow.start,
            host: flow.endpoints[1].ip(),
            service: service(&flow),
            source_port: flow.endpoints[0].port(),
            is_syn_error: matches!(flag(&flow), "S0" | "S1" | "S2" | "S3" | "SH"),
            is_rejected: matches!(flag(&flow), "REJ" | "RSTO" | "RSTR" | "RSTOS0"),
        });
        let (present, mut tallies) = (&self.past[0], [[Tally::default(); 2]; 2]);
        for (age, past) in self.past.iter().enumerate() {
            let within = [(0..=2 * SECOND).contains(&(present.start - past.start)), age < HOST_WINDOW];
            let shares = [past.host == present.host, past.service == present.service];
            for (window, _) in tallies.iter_mut().zip(within).filter(|(_, within)| *within) {
                for (tally, _) in window.iter_mut().zip(shares).filter(|(_, shares)| *shares) {
                    tally.count += 1;
                    tally.syn_errors += u32::from(past.is_syn_error);
                    tally.rejected += u32::from(past.is_rejected);
                    tally.both += u32::from(shares == [true; 2]);
                    tally.same_source_port += u32::from(past.source_port == present.source_port);
                }
            }
        }
        Some(Record { flow, tallies })
    }
}
