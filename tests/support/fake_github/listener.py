"""HTTP/1.1 on loopback. A request made as to a proxy is answered here, never forwarded."""

import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, serve):
        """`serve` returns the status, headers and content, or None to hang up."""
        super().__init__(("127.0.0.1", 0), Handler)
        self.serve, self.connections, self._stopped = serve, set(), False
        threading.Thread(target=self._accept, daemon=True).start()

    def stop(self):
        self._stopped = True
        with contextlib.suppress(OSError):  # wakes the accepting thread, unless it has just ended
            socket.create_connection(self.server_address).close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with self:
            while not self._stopped:
                self.handle_request()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16  # the headers and the content go out together

    def handle(self):
        self.server.connections.add(self.connection)
        with contextlib.suppress(OSError):  # a client may vanish at any point
            super().handle()
        self.server.connections.discard(self.connection)

    def exchange(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        size = int(headers.get("content-length", 0))
        sent = self.rfile.read(size)
        answer = len(sent) == size and self.server.serve(self.command, self.path, headers, sent)
        if not answer:
            self.close_connection = True
            return
        status, headers, content = answer
        self.send_response_only(status)
        usual = {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = exchange

    def log_message(self, *_):
        pass
