"""Loaded by each traced process. It notes the hosts and models that it asks for, and allows only loopback."""

import os
import sys

_LOG = os.open(os.environ["TRACE_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def _audit(event, arguments):
    if event == "open" and str(arguments[0]).endswith("tagger.json"):
        os.write(_LOG, f"{os.getpid()} load tagger\n".encode())
    elif event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        _host(arguments[1][0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        _host(arguments[0])


def _host(host):
    host = host.decode() if isinstance(host, bytes) else host
    is_loopback = host in ("127.0.0.1", "::1", "localhost")
    os.write(_LOG, f"{os.getpid()} {'loopback' if is_loopback else 'outside'} {host}\n".encode())
    if not is_loopback:
        raise OSError(f"{host} is beyond loopback")


sys.addaudithook(_audit)
