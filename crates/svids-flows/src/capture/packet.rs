//! Decodes the IP and transport headers.

use std::net::{IpAddr, SocketAddr};

use etherparse::{Ipv4HeaderSlice, Ipv6HeaderSlice};

use super::link::{Skip, after, head, in_gre, word};
use crate::flow::{ICMP, ICMP_V6, TCP, UDP};

/// The innermost IP packet of a frame.
#[derive(Clone, Copy)]
pub(super) struct Datagram<'a> {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub protocol: u8,
    pub header_length: u32,
    /// The payload's length on the wire, of which `payload` is the part that was captured.
    pub length: u32,
    pub payload: &'a [u8],
    pub fragment: Option<Fragment>,
}

#[derive(Clone, Copy)]
pub(super) struct Fragment {
    pub id: u32,
    pub offset: u32,
    pub is_last: bool,
}

impl<'a> Datagram<'a> {
    /// `missing` bytes of the packet were not captured.
    #[inline]
    pub fn decode(data: &'a [u8], missing: usize) -> Result<Self, Skip> {
        let (mut datagram, stated_length) =
            if head::<1>(data)?[0] >> 4 == 4 { Self::v4(data)? } else { Self::v6(data)? };
        // A sender that leaves segmentation to its network card states no length.
        let total = stated_length.unwrap_or(data.len().saturating_add(missing).min(1 << 24));
        let header_length = datagram.header_length as usize;
        datagram.payload = data.get(header_length..total.min(data.len())).ok_or(Skip::Malformed)?;
        datagram.length = (total - header_length) as u32;
        datagram.fragment = datagram.fragment.filter(|fragment| fragment.offset > 0 || !fragment.is_last);
        Ok(datagram)
    }

    fn new(
        source: IpAddr,
        destination: IpAddr,
        protocol: u8,
        header_length: usize,
        fragment: Option<Fragment>,
    ) -> Self {
        Self { source, destination, protocol, header_length: header_length as u32, length: 0, payload: &[], fragment }
    }

    #[inline]
    fn v4(data: &[u8]) -> Result<(Self, Option<usize>), Skip> {
        let ip = Ipv4HeaderSlice::from_slice(data).map_err(|_| Skip::Malformed)?;
        let offset = 8 * u32::from(ip.fragments_offset().value());
        let fragment = Some(Fragment { id: ip.identification().into(), offset, is_last: !ip.more_fragments() });
        let (source, destination) = (ip.source().into(), ip.destination().into());
        let total = Some(ip.total_len().into()).filter(|total| *total > 0);
        Ok((Self::new(source, destination, ip.protocol().0, ip.slice().len(), fragment), total))
    }

    fn v6(data: &[u8]) -> Result<(Self, Option<usize>), Skip> {
        let ip = Ipv6HeaderSlice::from_slice(data).map_err(|_| Skip::Malformed)?;
        let (mut protocol, mut length, mut fragment) = (ip.next_header().0, 40, None);
        // Hop-by-hop options, routing, fragment, authentication and destination options (RFC 8200).
        while matches!(protocol, 0 | 43 | 44 | 51 | 60) && fragment.is_none() {
            let [next, size, high, low, id @ ..] = head::<8>(after(data, length)?)?;
            length += match protocol {
                44 => {
                    let offset = (u16::from_be_bytes([high, low]) & !7).into();
                    fragment = Some(Fragment { id: u32::from_be_bytes(id), offset, is_last: low & 1 == 0 });
                    8
                }
                51 => 8 + 4 * usize::from(size),
                _ => 8 + 8 * usize::from(size),
            };
            protocol = next;
        }
        let total = (ip.payload_length() > 0).then(|| 40 + usize::from(ip.payload_length()));
        Ok((Self::new(ip.source().into(), ip.destination().into(), protocol, length, fragment), total))
    }

    /// The packet inside any GRE and IP-in-IP tunnels. Each round takes off a header, so the loop ends.
    #[inline]
    pub fn innermost(mut self) -> Result<Self, Skip> {
        while self.fragment.is_none() {
            let inner = match self.protocol {
                4 | 41 => self.payload,
                47 => in_gre(self.payload)?,
                _ => break,
            };
            self = Self::decode(inner, (self.length as usize).saturating_sub(self.payload.len()))?;
        }
        Ok(self)
    }
}

/// A TCP, UDP or ICMP packet.
pub(super) struct Packet<'a> {
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub protocol: u8,
    pub ip_bytes: u32,
    /// The payload's length on the wire, of which `payload` is the part that was captured.
    pub length: u32,
    pub payload: &'a [u8],
    /// All zero for UDP and ICMP.
    pub tcp: TcpHeader,
    /// Whether a packet in the other direction could answer it. An ICMP error has no answer.
    pub is_two_way: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct TcpHeader {
    pub sequence: u32,
    pub acknowledgement: u32,
    pub flags: u8,
    pub window: u16,
}

pub(super) const FIN: u8 = 0x01;
pub(super) const SYN: u8 = 0x02;
pub(super) const RST: u8 = 0x04;
pub(super) const ACK: u8 = 0x10;
pub(super) const URG: u8 = 0x20;

impl<'a> Packet<'a> {
    /// TCP's options need not have been captured. Checksums are not verified, because a host that leaves them to its
    /// network card captures its own packets with wrong ones.
    #[inline]
    pub fn decode(datagram: Datagram<'a>) -> Result<Self, Skip> {
        let Datagram { protocol, payload: data, .. } = datagram;
        let (mut tcp, mut is_two_way) = (TcpHeader::default(), true);
        let (ports, header_length) = match protocol {
            TCP => {
                let [.., offset, flags, high, low] = head::<16>(data)?;
                let [sequence, acknowledgement] = [head(&data[4..])?, head(&data[8..])?].map(u32::from_be_bytes);
                tcp = TcpHeader { sequence, acknowledgement, flags, window: u16::from_be_bytes([high, low]) };
                if offset >> 4 < 5 {
                    return Err(Skip::Malformed);
                }
                ((word(data, 0)?, word(data, 2)?), 4 * u32::from(offset >> 4))
            }
            UDP => ((word(data, 0)?, word(data, 2)?), 8),
            ICMP | ICMP_V6 => {
                let [kind, code] = head(data)?;
                let counterpart = icmp_counterpart(protocol, kind);
                is_two_way = counterpart.is_some();
                ((kind.into(), counterpart.unwrap_or(code).into()), 8)
            }
            _ => return Err(Skip::OtherProtocol),
        };
        Ok(Self {
            source: SocketAddr::new(datagram.source, ports.0),
            destination: SocketAddr::new(datagram.destination, ports.1),
            protocol,
            ip_bytes: datagram.header_length + datagram.length,
            length: datagram.length.checked_sub(header_length).ok_or(Skip::Malformed)?,
            payload: data.get(header_length as usize..).unwrap_or_default(),
            tcp,
            is_two_way,
        })
    }
}

/// The type of the reply to a request, or of the request for a reply. Zeek's log has it as the responder's port.
fn icmp_counterpart(protocol: u8, kind: u8) -> Option<u8> {
    let pairs: &[(u8, u8)] = match protocol {
        ICMP => &[(8, 0), (10, 9), (13, 14), (15, 16), (17, 18)],
        _ => &[(128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145)],
    };
    pairs.iter().find_map(|&(request, reply)| (kind == request).then_some(reply).or((kind == reply).then_some(request)))
}
