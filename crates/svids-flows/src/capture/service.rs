//! Names a flow's application protocol from its ports and its first bytes, with the names that Zeek uses.

use super::packet::Packet;
use crate::flow::{TCP, UDP};

/// Ports that are taken for the server's when a flow is met in its middle.
pub(super) fn is_server_port(protocol: u8, port: u16) -> bool {
    match protocol {
        TCP => {
            matches!(port, 80 | 81 | 443 | 465 | 563 | 631 | 636 | 989..=995 | 1080 | 3128 | 5223 | 8000 | 8080 | 8888)
                || port == 22
                || by_tcp_port(port).is_some()
        }
        UDP => matches!(port, 53 | 67 | 88 | 123 | 137 | 161 | 162 | 389 | 443 | 514 | 1812 | 5060 | 5353 | 5355),
        _ => false,
    }
}

fn by_tcp_port(port: u16) -> Option<&'static str> {
    Some(match port {
        21 => "ftp",
        25 | 587 => "smtp",
        53 => "dns",
        88 => "krb_tcp",
        110 => "pop3",
        135 => "dce_rpc",
        139 | 445 => "smb",
        143 => "imap",
        389 | 3268 => "ldap_tcp",
        502 => "modbus",
        1883 => "mqtt",
        3306 => "mysql",
        3389 => "rdp",
        5432 => "postgresql",
        6666..=6669 => "irc",
        20000 => "dnp3_tcp",
        _ => return None,
    })
}

/// From the first payload of either side of a connection to `port`.
pub(super) fn of_tcp(payload: &[u8], port: u16) -> Option<&'static str> {
    const HTTP: [&str; 9] = ["GET ", "POST ", "HEAD ", "PUT ", "DELETE ", "OPTIONS ", "CONNECT ", "PATCH ", "HTTP/1."];
    match payload {
        [0x16, 3, 0..=4, _, _, 1 | 2, ..] => Some("ssl"),
        [b'S', b'S', b'H', b'-', ..] => Some("ssh"),
        _ if HTTP.iter().any(|start| payload.starts_with(start.as_bytes())) => Some("http"),
        _ => by_tcp_port(port),
    }
}

/// From the first datagram of a flow to `port`.
pub(super) fn of_udp(packet: &Packet<'_>, port: u16) -> Option<&'static str> {
    Some(match (port, packet.payload) {
        (53 | 137 | 5353 | 5355, _) if packet.length >= 12 => "dns",
        (67 | 68, [1 | 2, ..]) if packet.length >= 240 => "dhcp",
        (123, _) if packet.length >= 48 => "ntp",
        (88, [0x6a..=0x7e, ..]) => "krb",
        (161 | 162, [0x30, ..]) => "snmp",
        (389, [0x30, ..]) => "ldap_udp",
        (443, [0xc0..=0xff, ..]) => "quic,ssl",
        (514, [b'<', ..]) => "syslog",
        (5060, [b'A'..=b'Z', ..]) => "sip",
        _ => return None,
    })
}
