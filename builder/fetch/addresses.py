"""Which addresses a stranger's link may reach."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")
_UNICAST = ip_network("2000::/3")
_AZURE_PLATFORM = IPv4Address("168.63.129.16")  # public by its number, but the machine's own host answers there


def is_public(address: str) -> bool:
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv6Address):
        inner = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip in _UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast and ip != _AZURE_PLATFORM and ip.packed[:3] != b"\xc0\0\0"
