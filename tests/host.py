"""A static host with the faults of real ones."""

import contextlib
import functools
import http.server
import threading

from dragon_env.web.app import STATIC


class _Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.awake.wait()
        if self.path.partition("?")[0].endswith("/index.html"):
            self.send_response(301)
            self.send_header("Location", self.path.replace("index.html", ""))
            self.end_headers()
        else:
            with contextlib.suppress(ConnectionError):
                super().do_GET()

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, *_):
        pass


class _Host(http.server.ThreadingHTTPServer):
    request_queue_size = 64  # the page asks for all its files at once


@contextlib.contextmanager
def static_host(site=STATIC):
    """It redirects index.html to its folder, and hangs while `awake` is cleared."""
    handler = functools.partial(_Handler, directory=site.parent)
    with _Host(("127.0.0.1", 0), handler) as host:
        host.address, host.awake = f"http://127.0.0.1:{host.server_port}/{site.name}/", threading.Event()
        host.awake.set()
        threading.Thread(target=host.serve_forever).start()
        try:
            yield host
        finally:
            host.awake.set()
            host.shutdown()
