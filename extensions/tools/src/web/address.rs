//! Which addresses may be fetched.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;

use ipnet::IpNet;
use serde::Deserialize;
use url::Host;

/// The ranges that do not lead to the public internet. Of IPv6, only 2000::/3 can.
static RESERVED: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 \
        172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 \
        198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
        ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 3fff::/20";
    ranges.split_whitespace().map(|range| range.parse().expect("a range")).collect()
});

/// An exception that the operator has made.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum PrivateHost {
    Range(IpNet),
    Host { host: Host, port: Option<u16> },
}

impl TryFrom<String> for PrivateHost {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        if let Some(range) = text.parse().ok().or(text.parse::<IpAddr>().ok().map(IpNet::from)) {
            return Ok(Self::Range(range));
        }
        let with_port =
            text.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = with_port.map_or((text, None), |(host, port)| (host, Some(port)));
        match Host::parse(host) {
            Ok(host) if !text.contains(['*', ',']) => Ok(Self::Host { host, port }),
            _ => Err(
                "write a host (wiki.lan), a host and port (10.0.0.5:80) or a range (10.0.0.0/24)",
            ),
        }
    }
}

/// Whether `host` may be reached at `address`, which it has resolved to.
pub fn is_allowed(host: &Host, address: SocketAddr, exceptions: &[PrivateHost]) -> bool {
    let ip = destination(address.ip());
    let as_host = match ip {
        IpAddr::V4(ip) => Host::<String>::Ipv4(ip),
        IpAddr::V6(ip) => Host::Ipv6(ip),
    };
    let covers = |exception: &PrivateHost| match exception {
        PrivateHost::Range(range) => range.contains(&ip),
        PrivateHost::Host { host: named, port } => {
            (named == host || *named == as_host) && port.is_none_or(|it| it == address.port())
        }
    };
    !RESERVED.iter().any(|range| range.contains(&ip)) || exceptions.iter().any(covers)
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address stands for, or else the address itself.
fn destination(ip: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = ip else { return ip };
    match v6.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into(),
        _ => ip,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Parses only. Nothing here resolves a name or opens a socket.
    fn allows(host: &str, exceptions: &[&str]) -> bool {
        let url = url::Url::parse(&format!("http://{host}/")).unwrap();
        let ip: IpAddr = match url.host().unwrap() {
            Host::Ipv4(ip) => ip.into(),
            Host::Ipv6(ip) => ip.into(),
            Host::Domain(_) => [10, 0, 0, 5].into(),
        };
        let exceptions: Vec<_> =
            exceptions.iter().map(|it| it.to_string().try_into().unwrap()).collect();
        let address = (ip, url.port_or_known_default().unwrap()).into();
        is_allowed(&url.host().unwrap().to_owned(), address, &exceptions)
    }

    #[test]
    fn private_addresses_are_refused_in_every_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 ①②⑦.0.0.1 127.0.0.1. 0 \
            8.8.8.8@10.0.0.1 172.31.255.255 192.168.1.1 169.254.169.254 100.100.100.200 \
            224.0.0.1 255.255.255.255 [::] [::1] [fe80::1] [fd00:ec2::254] [fec0::1] [ff02::1] \
            [::127.0.0.1] [::ffff:0:10.0.0.1] [64:ff9b:1::1] [2001::1] name.example";
        for host in hosts.split_whitespace() {
            assert!(!allows(host, &[]), "{host}");
        }
        for host in ["8.8.8.8", "172.32.0.1", "100.128.0.1", "223.5.5.5", "[2606:4700::1111]"] {
            assert!(allows(host, &[]), "{host}");
        }
    }

    #[test]
    fn an_exception_opens_only_what_it_names() {
        for (exception, opened, closed) in [
            ("Wiki.lan", "wiki.lan:8080", "evil.wiki.lan"),
            ("10.0.0.5:80", "wiki.lan", "10.0.0.5:81"),
            ("10.0.0.0/24", "10.0.0.9", "10.0.1.9"),
            ("::1", "[::1]:81", "127.0.0.1"),
            ("[::1]:80", "[::1]", "[::1]:81"),
        ] {
            assert!(allows(opened, &[exception]) && !allows(closed, &[exception]), "{exception}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_ipv4_address_is_judged_the_same_inside_ipv6(
            a in prop_oneof![Just(10u8), Just(127), Just(172), any::<u8>()], [b, c, d]: [u8; 3],
        ) {
            let ip = Ipv4Addr::new(a, b, c, d);
            let verdict = allows(&ip.to_string(), &[]);
            prop_assert!(!(verdict && (ip.is_private() || ip.is_loopback() || ip.is_multicast())));
            let words = format!("{a:02x}{b:02x}:{c:02x}{d:02x}");
            for host in [format!("[::ffff:{ip}]"), format!("[64:ff9b::{ip}]"), format!("[2002:{words}::1]")] {
                prop_assert_eq!(allows(&host, &[]), verdict);
            }
        }
    }
}
