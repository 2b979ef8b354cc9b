//! Small captures, built byte by byte.

use std::net::{IpAddr, SocketAddr};

use crate::capture::{Connection, Counts, FlowMeter};

pub const CLIENT: &str = "10.0.0.1:40000";
pub const SERVER: &str = "10.0.0.2:80";
pub const RAW: u32 = 101;

/// A time in seconds, and a frame.
pub type Timed = (f64, Vec<u8>);

pub fn ip(from: IpAddr, to: IpAddr, protocol: u8, payload: &[u8]) -> Vec<u8> {
    let length = |header: usize| ((header + payload.len()) as u16).to_be_bytes();
    match (from, to) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            [&[0x45, 0], &length(20)[..], &[0, 7, 0, 0, 64, protocol, 0, 0], &from.octets(), &to.octets(), payload]
                .concat()
        }
        (IpAddr::V6(from), IpAddr::V6(to)) => {
            [&[0x60, 0, 0, 0], &length(0)[..], &[protocol, 64], &from.octets(), &to.octets(), payload].concat()
        }
        _ => unreachable!(),
    }
}

fn transport(from: &str, to: &str, protocol: u8, rest: &[u8]) -> Vec<u8> {
    let [from, to] = [from, to].map(|end| end.parse::<SocketAddr>().unwrap());
    ip(from.ip(), to.ip(), protocol, &[&from.port().to_be_bytes(), &to.port().to_be_bytes(), rest].concat())
}

pub fn udp(from: &str, to: &str, payload: &[u8]) -> Vec<u8> {
    transport(from, to, 17, &[&(8 + payload.len() as u16).to_be_bytes(), &[0, 0], payload].concat())
}

/// `flags` has letters of `FSRPAU`.
pub fn tcp(from: &str, to: &str, flags: &str, sequence: u32, acknowledgement: u32, payload: &[u8]) -> Vec<u8> {
    let flags = flags.chars().map(|flag| 1 << "FSRPAU".find(flag).unwrap()).sum();
    let numbers = [sequence.to_be_bytes(), acknowledgement.to_be_bytes()];
    transport(from, to, 6, &[numbers.as_flattened(), &[0x50, flags, 1, 0, 0, 0, 0, 0], payload].concat())
}

/// The packets that a history stands for, a tenth of a second apart. Each `d` is ten bytes, and `t` repeats them.
/// The client's sequence numbers wrap.
pub fn conversation(history: &str) -> Vec<Timed> {
    let mut next = [u32::MAX - 4, 5000];
    let packet = |(index, letter): (usize, char)| {
        let side = usize::from(letter.is_lowercase());
        let (flags, payload, step) = match letter.to_ascii_lowercase() {
            's' => ("S", "", 1),
            'h' => ("SA", "", 1),
            'a' => ("A", "", 0),
            'd' | 't' | 'g' => ("PA", "GET /index", 10),
            'f' => ("FA", "", 1),
            _ => ("RA", "", 0),
        };
        let sequence = if letter.eq_ignore_ascii_case(&'t') { next[side].wrapping_sub(step) } else { next[side] };
        next[side] = sequence.wrapping_add(step);
        let ends = [CLIENT, SERVER];
        let frame = tcp(ends[side], ends[1 - side], flags, sequence, next[1 - side], payload.as_bytes());
        // A `g` is a packet that the capture lost.
        (!letter.eq_ignore_ascii_case(&'g')).then_some((100.0 + index as f64 / 10.0, frame))
    };
    history.chars().enumerate().filter_map(packet).collect()
}

fn words(words: &[u32], is_big_endian: bool) -> Vec<u8> {
    words.iter().flat_map(|word| if is_big_endian { word.to_be_bytes() } else { word.to_le_bytes() }).collect()
}

pub fn pcap_as(link_type: u32, frames: &[Timed], is_big_endian: bool, is_nanoseconds: bool) -> Vec<u8> {
    let (magic, scale) = if is_nanoseconds { (0xa1b2_3c4d, 1000) } else { (0xa1b2_c3d4, 1) };
    let mut file = words(&[magic, 0x0004_0002, 0, 0, 65_535, link_type], is_big_endian);
    for (time, frame) in frames {
        let (fraction, length) = ((time.fract() * 1e6).round() as u32 * scale, frame.len() as u32);
        file.extend(words(&[*time as u32, fraction, length, length], is_big_endian).iter().chain(frame));
    }
    file
}

pub fn pcap(frames: &[Timed]) -> Vec<u8> {
    pcap_as(RAW, frames, false, false)
}

/// The packets are on the second of two interfaces, which counts nanoseconds.
pub fn pcapng(frames: &[Timed], is_big_endian: bool) -> Vec<u8> {
    let halves = |first: u32, second: u32| if is_big_endian { first << 16 | second } else { second << 16 | first };
    let block = |kind: u32, fields: &[u32], data: &[u8]| {
        let padding = vec![0; data.len().next_multiple_of(4) - data.len()];
        let body = [&words(fields, is_big_endian), data, &padding].concat();
        let length = 12 + body.len() as u32;
        [words(&[kind, length], is_big_endian), body, words(&[length], is_big_endian)].concat()
    };
    let mut file = block(0x0a0d_0d0a, &[0x1a2b_3c4d, halves(1, 0), !0, !0], &[]);
    file.extend(block(1, &[halves(1, 0), 0], &[]));
    file.extend(block(1, &[halves(RAW, 0), 0, halves(9, 1)], &[9, 0, 0, 0, 0, 0, 0, 0]));
    file.extend(block(0x77, &[1, 2, 3], &[]));
    for (time, frame) in frames {
        let (ticks, length) = ((time * 1e6).round() as u64 * 1000, frame.len() as u32);
        file.extend(block(6, &[1, (ticks >> 32) as u32, ticks as u32, length, length], frame));
    }
    file
}

pub fn read(file: &[u8]) -> (Vec<Connection>, Counts) {
    let (mut meter, mut flows) = (FlowMeter::default(), Vec::new());
    meter.push(file, &mut flows).and_then(|()| meter.end_capture()).unwrap();
    meter.flush(&mut flows);
    (flows, meter.counts())
}

pub fn flows(frames: &[Timed]) -> Vec<Connection> {
    read(&pcap(frames)).0
}
