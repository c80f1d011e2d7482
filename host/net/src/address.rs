//! Decides which addresses are on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use url::Host;

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

/// The blocks that IANA's special-purpose registry does not list as globally reachable.
const PRIVATE_V4: [Ipv4Net; 14] = [
    v4(0, 0, 0, 8),
    v4(10, 0, 0, 8),
    v4(100, 64, 0, 10), // carrier-grade NAT, and many overlay networks
    v4(127, 0, 0, 8),
    v4(169, 254, 0, 16), // link-local, where clouds keep their metadata
    v4(172, 16, 0, 12),
    v4(192, 0, 0, 24),
    v4(192, 0, 2, 24),
    v4(192, 88, 99, 24),
    v4(192, 168, 0, 16),
    v4(198, 18, 0, 15),
    v4(198, 51, 100, 24),
    v4(203, 0, 113, 24),
    v4(224, 0, 0, 3), // multicast, reserved and broadcast
];

/// All public IPv6 addresses are in this block, so whatever lies outside it counts as private.
const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Protocol assignments (Teredo among them) and documentation, inside [`GLOBAL_V6`].
const PRIVATE_V6: [Ipv6Net; 3] = [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x3fff, 0, 20)];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SIX_TO_FOUR: Ipv6Net = v6(0x2002, 0, 16);

/// Endings that no public name has.
const LOCAL_SUFFIXES: [&str; 7] = [".localhost", ".local", ".localdomain", ".lan", ".home", ".home.arpa", ".internal"];

/// Whether `address` is on the public internet. An IPv6 address that wraps an IPv4 address is judged by the latter.
pub(crate) fn is_public(address: IpAddr) -> bool {
    let wrapped = |bits: u128| is_public(Ipv4Addr::from(bits as u32).into());
    match address.to_canonical() {
        IpAddr::V4(address) => !PRIVATE_V4.iter().any(|block| block.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => wrapped(address.to_bits()),
        IpAddr::V6(address) if SIX_TO_FOUR.contains(&address) => wrapped(address.to_bits() >> 80),
        IpAddr::V6(address) => GLOBAL_V6.contains(&address) && !PRIVATE_V6.iter().any(|block| block.contains(&address)),
    }
}

/// Whether `host` is known to be private without a DNS lookup.
pub(crate) fn is_local(host: &Host<impl AsRef<str>>) -> bool {
    match host {
        Host::Ipv4(address) => !is_public((*address).into()),
        Host::Ipv6(address) => !is_public((*address).into()),
        Host::Domain(name) => {
            let name = name.as_ref().trim_end_matches('.');
            !name.contains('.') || LOCAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn local(host: &str) -> bool {
        is_local(&Host::parse(host).unwrap())
    }

    #[test]
    fn private_hosts_are_found_in_every_spelling() {
        let spellings = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0x7f.1 127.0.0.1. ①②⑦.0.0.1 \
            %31%32%37.0.0.1 0 0.0.0.0 10.1.2.3 172.31.255.255 192.168.0.1 100.100.100.200 169.254.169.254 \
            224.0.0.1 255.255.255.255 [::] [::1] [::ffff:127.0.0.1] [::ffff:a00:1] [::127.0.0.1] \
            [64:ff9b::a9fe:a9fe] [64:ff9b:1::1] [2002:c0a8:1::] [2001::1] [fe80::1] [fd00:ec2::254] [fec0::1] \
            [ff02::1] localhost LOCALHOST. app.localhost nas nas.local metadata.google.internal";
        for host in spellings.split_whitespace() {
            assert!(local(host), "{host}");
        }
    }

    #[test]
    fn public_hosts_are_not_local() {
        let spellings = "8.8.8.8 172.32.0.1 100.128.0.1 [2606:4700::1111] [::ffff:8.8.8.8] \
            [64:ff9b::808:808] [2002:808:808::] example.com localhost.example.com";
        for host in spellings.split_whitespace() {
            assert!(!local(host), "{host}");
        }
    }
}
