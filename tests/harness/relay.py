"""A TCP relay between two ports of loopback, which a test can cut and mend."""

import contextlib
import socket
import threading

LOOPBACK = "127.0.0.1"
EVERYONE = object()


def reserve_port():
    """A socket that keeps a free port from others. A server with SO_REUSEADDR can listen on it."""
    holder = socket.socket()
    holder.bind((LOOPBACK, 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder


def _hang_up(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


class Connection:
    def __init__(self, near):
        self.near, self.far, self.sender = near, socket.socket(), None


class Relay:
    """Passes what comes to `port` on to `target`, while its `with` block lasts.

    `sender` is a pattern whose first group, in what a client sends, says who that client is.
    """

    def __init__(self, target, sender=None):
        self._target, self._sender = target, sender
        self._listener = socket.create_server((LOOPBACK, 0), backlog=128)
        self.port = self._listener.getsockname()[1]
        self._changed = threading.Condition()
        self._connections, self._cut, self._refusing = set(), (), False

    def __enter__(self):
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self.cut(refuse=True)
        _hang_up(self._listener)
        self._acceptor.join()
        self._listener.close()

    def cut(self, senders=EVERYONE, refuse=False):
        """Holds what passes either way, as a network that loses packets does. Or hangs up."""
        with self._changed:
            self._cut, self._refusing = senders, refuse
            for connection in self._connections if refuse else ():
                _hang_up(connection.near, connection.far)
            self._changed.notify_all()

    def mend(self):
        self.cut(senders=())

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = Connection(self._listener.accept()[0])
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with connection.near as near, connection.far as far:
            with self._changed:
                if self._refusing or far.connect_ex((LOOPBACK, self._target)):
                    return
                self._connections.add(connection)
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self._pump, args=[connection, far, near], daemon=True)
            answers.start()
            self._pump(connection, near, far)
            answers.join()
            with self._changed:
                self._connections.remove(connection)

    def _passes(self, connection):
        """Waits while the connection is cut."""
        with self._changed:
            self._changed.wait_for(lambda: self._refusing or (
                self._cut is not EVERYONE and connection.sender not in self._cut))
            return not self._refusing

    def _pump(self, connection, source, destination):
        try:
            while True:
                data = source.recv(1 << 16)
                if self._sender and not connection.sender and source is connection.near:
                    found = self._sender.search(data)
                    connection.sender = found and found[1]
                if not self._passes(connection) or not data:
                    break
                destination.sendall(data)
            destination.shutdown(socket.SHUT_WR)
        except OSError:
            _hang_up(source, destination)
