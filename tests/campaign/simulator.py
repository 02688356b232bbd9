"""The campaign's own line to ibsim. Starting a program for each look would take far too long."""

import os
import socket
import struct
import time

MAGIC, CONNECT = 0xdeadbeef, 1
CONTROL = struct.Struct("=4I64s")
CLIENT = struct.Struct("=3I32s")
# LIDs, queue pairs, status and length, then a directed-route SMP.
PACKET = struct.Struct(">2s2x2s2x2II4xQ 4BHBBQH2xI8x2H28x64s64s64x")
PERMISSIVE = 0xffff
GET, SET = 1, 2
NODE_INFO, PORT_INFO, PKEY_TABLE = 0x11, 0x15, 0x16
BLOCK = struct.Struct(">32H")
IN_FLIGHT = 80  # well within a socket's buffer


class Simulator:
    def __init__(self, lab, seat, client):
        """Joins the lab's fabric at the node whose id is `seat`.

        ibsim tells its clients apart by `client`, which must be the id of a running process.
        """
        self._name = lab.up_result.json["socket_name"]
        with self._socket(f"ctl{client}") as control:
            control.connect(self._address("ctl"))
            self._packets = self._socket(f"in{client}")
            control.send(CONTROL.pack(MAGIC, 0, CONNECT, CLIENT.size,
                                      CLIENT.pack(client, 0, 0, seat.encode())))
            _, _, kind, _, data = CONTROL.unpack(control.recv(CONTROL.size))
        assert kind == CONNECT, "ibsim refused another client"
        self._packets.connect(self._address(f"out{CLIENT.unpack_from(data)[0]}"))
        self._console_in = open(lab.state / "lab/console.in", "r+b", buffering=0)
        self._console_out = open(lab.state / "lab/console.out", "rb", buffering=0)

    def _address(self, suffix):
        return f"\0{self._name}:{suffix}\0"

    def _socket(self, suffix):
        opened = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        opened.bind(self._address(suffix))
        opened.settimeout(60)
        return opened

    def close(self):
        for opened in self._packets, self._console_in, self._console_out:
            opened.close()

    @staticmethod
    def packet(path, attribute, modifier, data=None):
        """A Get, or with `data` a Set, for the node that `path` leads to."""
        return PACKET.pack(b"\xff\xff", b"\xff\xff", 0, 0, 0, 256, 1, 0x81, 1,
                           GET if data is None else SET, 0, 0, len(path), 1, attribute, modifier,
                           PERMISSIVE, PERMISSIVE, data or b"", bytes([0, *path]))

    def exchange(self, packets):
        """The data of each packet's reply. ibsim answers in order."""
        replies = []
        for first in range(0, len(packets), IN_FLIGHT):
            batch = packets[first:first + IN_FLIGHT]
            for packet in batch:
                self._packets.send(packet)
            for _ in batch:
                fields = PACKET.unpack(self._packets.recv(PACKET.size))
                assert not fields[4] and not fields[10] & 0x7fff, "a device did not answer"
                replies.append(fields[-2])
        return replies

    def console(self, line):
        self._console_out.seek(0, os.SEEK_END)
        self._console_in.write(line.encode() + b"\n")
        answer, deadline = b"", time.monotonic() + 60
        while not (answer := answer + self._console_out.read()).endswith(b"sim> "):
            assert time.monotonic() < deadline, f"ibsim does not answer {line}"
            time.sleep(0.001)
        assert b"#" not in answer, f"{line}: {answer.decode()}"
