"""Serves a folder of buckets on loopback as S3 would, and misbehaves on demand.

Before each request it reads CONTROL/fault, "NAME FIRST COUNT": COUNT of them from FIRST on get the fault.
It logs each to CONTROL/log, and speaks TLS if there is a CONTROL/certificate.
"""

import contextlib
import ssl
import sys
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote_plus, unquote
from xml.sax.saxutils import escape

ROOT, CONTROL = Path(sys.argv[1]), Path(sys.argv[2])
PAGE = 1000
LOCK = threading.Lock()


def etag(path):
    return f'"{path.stat().st_mtime_ns:x}-{path.stat().st_size:x}"'


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    count = 0
    fault = ""

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        name, first, count = (CONTROL / "fault").read_text().split()
        with LOCK, (CONTROL / "log").open("a") as log:
            self.fault = name if int(first) <= Handler.count < int(first) + int(count) else ""
            Handler.count += 1
            asked = [self.headers.get(key, "-") for key in ("Range", "x-amz-security-token", "Authorization")]
            print(self.client_address[1], self.command, self.path, *asked, file=log)
        path, _, query = self.path.partition("?")
        bucket, _, key = unquote(path[1:]).partition("/")
        if self.fault == "silent":
            time.sleep(60)
        elif self.fault == "busy":
            self.refuse(503, "SlowDown")
        elif self.fault == "expired":
            self.refuse(400, "ExpiredToken")
        elif self.fault == "console":
            self.reply(200, b"<html>Sign in</html>")
        elif self.fault == "elsewhere" and "/eu-west-3/" not in self.headers.get("Authorization", ""):
            self.reply(301, b"", {"x-amz-bucket-region": "eu-west-3"})
        elif not (ROOT / bucket).is_dir():
            self.refuse(404, "NoSuchBucket")
        elif query:
            self.list(ROOT / bucket, dict(parse_qsl(query, keep_blank_values=True)))
        else:
            self.get(ROOT / bucket / key)

    def list(self, bucket, query):
        if self.fault == "unlisted":
            return self.refuse(403, "AccessDenied")
        prefix = query["prefix"]
        folder = bucket / prefix
        names = sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
        first = int(query.get("continuation-token", "0")[-6:])
        last = first + int(query.get("max-keys", PAGE))
        parts = [
            f"<EncodingType>url</EncodingType><IsTruncated>{str(last < len(names)).lower()}</IsTruncated>"
        ]
        parts.append(f"<NextContinuationToken>a+b/=&amp;{last:06}</NextContinuationToken>")
        for name in names[first:last]:
            path, key = folder / name, quote_plus(prefix + name, safe="/")
            if path.is_dir():
                parts.append(f"<CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>")
                continue
            when = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(path.stat().st_mtime))
            tag = "" if self.fault == "untagged" else escape(etag(path))
            parts.append(
                f"<Contents><Key>{key}</Key><Size>{path.stat().st_size}</Size>"
                f"<LastModified>{when}</LastModified><ETag>{tag}</ETag></Contents>"
            )
        return self.reply(200, f"<ListBucketResult>{''.join(parts)}</ListBucketResult>".encode())

    def get(self, path):
        if not path.is_file():
            return self.refuse(*((403, "AccessDenied") if self.fault == "unlisted" else (404, "NoSuchKey")))
        if self.headers.get("If-Match", etag(path)) != etag(path) and self.fault != "unconditional":
            return self.refuse(412, "PreconditionFailed")
        size = path.stat().st_size
        headers = {"Last-Modified": formatdate(path.stat().st_mtime, usegmt=True)}
        if self.fault != "untagged":
            headers["ETag"] = etag(path)
        if "Range" not in self.headers or self.fault == "rangeless":
            return self.reply(200, path.read_bytes(), headers)
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        with path.open("rb") as file:
            file.seek(first)
            body = file.read(last - first + 1)
        return self.reply(206, body, {**headers, "Content-Range": f"bytes {first}-{last}/{size}"})

    def refuse(self, status, code):
        # The real one quotes the token too.
        token = self.headers.get("x-amz-security-token")
        self.reply(status, f"<Error><Code>{code}</Code><Message>No to {token}</Message></Error>".encode())

    def reply(self, status, body, headers=None):
        time.sleep(0.03 if self.fault == "far" else 0)
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = self.fault == "dropped"
        if self.command != "HEAD":
            with contextlib.suppress(OSError):
                self.wfile.write(body[: len(body) // 2] if self.close_connection else body)


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


server = Server(("127.0.0.1", 0), Handler)
if (CONTROL / "certificate").exists():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(CONTROL / "certificate", CONTROL / "key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(f"Serving on 127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
