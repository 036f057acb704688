"""Stops and notes every look-up of, and every message to, a host other than 127.0.0.1.

`support.wheel` has each Python process of its environment import this. It sees Python's sockets, which the
libraries' analytics use, and not those of compiled code.
"""

import os
import sys

LOOK_UPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
MESSAGES = {"socket.connect", "socket.sendto", "socket.sendmsg"}


def trip(event, arguments):
    if event in LOOK_UPS:
        host = arguments[0]
    elif event in MESSAGES and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host != "127.0.0.1":
        with open(os.environ["TRIPWIRE_LOG"], "a") as log:  # noqa: PTH123
            print(host, file=log)
        raise OSError(f"{host} is outside")


sys.addaudithook(trip)
