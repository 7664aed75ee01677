"""The HTTP server under the tests' forges and models."""

import socket
from http.server import ThreadingHTTPServer
from selectors import EVENT_READ, DefaultSelector
from socketserver import TCPServer
from threading import Thread


class LoopbackServer(ThreadingHTTPServer):
    """Sleeps until a client or `close` wakes it, where `serve_forever` would have to poll to stop promptly."""

    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def server_bind(self):
        # HTTPServer would also look up this machine's name.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.server_address

    def start(self):
        self._bell, rung = socket.socketpair()
        self._accepting = Thread(target=self._accept_until, args=(rung,), daemon=True)
        self._accepting.start()

    def close(self):
        self._bell.close()
        self._accepting.join()
        self.server_close()

    def _accept_until(self, rung):
        with rung, DefaultSelector() as waiting:
            for one in (self, rung):
                waiting.register(one, EVENT_READ)
            while all(key.fileobj is self for key, _ in waiting.select()):
                self.handle_request()
