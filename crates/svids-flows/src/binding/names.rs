//! What each log calls the parts of a flow.

/// A part of a flow that a column can hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Time,
    End,
    Source,
    Destination,
    SourcePort,
    DestinationPort,
    Protocol,
    Seconds,
    Microseconds,
    BytesSent,
    BytesReceived,
    BytesTotal,
    PacketsSent,
    PacketsReceived,
    PacketsTotal,
    ZeekState,
    ArgusState,
    TcpFlags,
    Action,
    EventType,
    LogStatus,
}

/// Each role's names as [`key`] writes them, the most trusted first. They are those of Zeek, Suricata, Argus, nfdump,
/// AWS, CICFlowMeter, Elastic Common Schema and NetFlow, and the usual names in other tables.
#[rustfmt::skip]
pub(super) const NAMES: [(Role, &str); 21] = [
    (Role::Time, "flowstart ts starttime stime start firstseen datefirstseen eventstart flowstartmilliseconds \
        bidirectionalfirstseenms timestamp datetime startdate time frametimeepoch date"),
    (Role::End, "flowend te endtime ltime lasttime end lastseen eventend flowendmilliseconds bidirectionallastseenms"),
    (Role::Source, "idorigh srcip sourceip srcaddr sourceaddress srcaddress saddr saddress sa ipv4srcaddr ipsrc \
        srcipaddr sourceipaddress sourceipv4address origh sip clientip srchost sourcehost src source"),
    (Role::Destination, "idresph destip dstip destinationip dstaddr destaddr destinationaddress dstaddress daddr \
        raddress da ipv4dstaddr ipdst dstipaddr destinationipaddress destinationipv4address resph dip serverip dsthost \
        destinationhost dst dest destination"),
    (Role::SourcePort, "idorigp srcport sourceport sport sp l4srcport srcpt spt sourcetransportport origp clientport"),
    (Role::DestinationPort, "idrespp destport dstport destinationport dport dsport dp l4dstport dstpt dpt \
        destinationtransportport respp serverport port"),
    (Role::Protocol, "proto protocol pr networktransport protocolidentifier ipproto"),
    (Role::Seconds, "duration dur td"),
    (Role::Microseconds, "flowduration"),
    (Role::BytesSent, "origipbytes origbytes flowbytestoserver srcbytes sbytes ibyt totallengthoffwdpackets \
        totallengthoffwdpacket totlenfwdpkts fwdpacketslengthtotal sourcebytes inbytes sbytessum src2dstbytes \
        bytessent sentbytes"),
    (Role::BytesReceived, "respipbytes respbytes flowbytestoclient dstbytes dbytes obyt totallengthofbwdpackets \
        totallengthofbwdpacket totlenbwdpkts bwdpacketslengthtotal destinationbytes outbytes rbytessum dst2srcbytes \
        bytesreceived receivedbytes"),
    (Role::BytesTotal, "totbytes bytes totalbytes octets"),
    (Role::PacketsSent, "origpkts flowpktstoserver srcpkts spkts ipkt totalfwdpackets totalfwdpacket totfwdpkts \
        sourcepackets inpkts spackets src2dstpackets packetssent"),
    (Role::PacketsReceived, "resppkts flowpktstoclient dstpkts dpkts opkt totalbackwardpackets totalbwdpackets \
        totbwdpkts destinationpackets outpkts rpackets dst2srcpackets packetsreceived"),
    (Role::PacketsTotal, "totpkts packets totalpackets pkts"),
    (Role::ZeekState, "connstate"),
    (Role::ArgusState, "state"),
    (Role::TcpFlags, "flg"),
    (Role::Action, "action"),
    (Role::EventType, "eventtype"),
    (Role::LogStatus, "logstatus"),
];

/// A column's name without case, spaces or punctuation.
pub(super) fn key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
