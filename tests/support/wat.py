"""WAT files laid out as Common Crawl's: three records a page, each gzipped on its own."""

import gzip
import json


def record(page, kind, payload):
    envelope = {
        "Format": "WARC",
        "Payload-Metadata": {"Actual-Content-Type": "application/http", **payload},
        "WARC-Header-Length": "587",
        "WARC-Header-Metadata": {"WARC-Type": kind, "WARC-Date": "2024-02-20T21:11:05Z", "WARC-Target-URI": page},
    }
    container = {"Filename": "CC-MAIN-20240220211055-00000.warc.gz", "Compressed": True, "Offset": "481"}
    return raw_record(page, json.dumps({"Container": container, "Envelope": envelope}, separators=(",", ":")).encode())


def raw_record(page, body):
    head = (
        f"WARC/1.0\r\nWARC-Type: metadata\r\nWARC-Target-URI: {page}\r\nWARC-Date: 2024-03-05T10:00:00Z\r\n"
        f"WARC-Record-ID: <urn:uuid:00000000-0000-4000-8000-{len(body):012d}>\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return gzip.compress(head.encode() + body + b"\r\n\r\n", 6, mtime=0)


def page(url, links, head=None, headers=None):
    """`links` holds addresses, or links as a WAT file spells them."""
    links = [{"path": "A@/href", "url": link} if isinstance(link, str) else link for link in links]
    request = {"Request-Message": {"Method": "GET", "Path": "/"}, "Headers": {"User-Agent": "CCBot/2.0"}}
    html = {"Head": head or {"Title": "A page"}, "Links": links}
    response = {"Response-Message": {"Status": "200"}, "Headers": headers or {}, "HTML-Metadata": html}
    return (
        record(url, "request", {"HTTP-Request-Metadata": request})
        + record(url, "response", {"HTTP-Response-Metadata": response})
        + record(url, "metadata", {"WARC-Metadata-Metadata": {"Metadata-Records": [{"Name": "fetchTimeMs"}]}})
    )
