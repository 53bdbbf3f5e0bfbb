"""Stands in for the Hugging Face Hub on this machine, and remembers what it was asked."""

import hashlib
import http.server
import threading
import urllib.parse

COMMITS = {"main": "a" * 40, "refs/pr/1": "b" * 40}


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append((self.path, self.headers["Authorization"]))
        status, headers, body = hub.answer(self.path, self.headers["Authorization"])
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class FakeHub(http.server.ThreadingHTTPServer):
    """`models` has the files of each name and commit. A file that is a number is that status."""

    def __init__(self, host="127.0.0.1"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.models, self.requests = {}, []
        self.token = self.redirects_to = None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may hang up on a file that is too large."""

    def answer(self, path, authorization):
        name, _, rest = path[1:].partition("/resolve/")
        revision, _, file = map(urllib.parse.unquote, rest.partition("/"))
        if name not in self.models:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        if self.token and authorization != f"Bearer {self.token}":
            return 403, {"X-Error-Code": "GatedRepo"}, b""
        commit = COMMITS.get(revision, revision)
        if commit not in self.models[name]:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        headers = {"X-Repo-Commit": commit}
        content = self.models[name][commit].get(file)
        if content is None:
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        if isinstance(content, int):
            return content, {}, b""
        headers["ETag"] = f'"{hashlib.sha256(content).hexdigest()}"'
        if self.redirects_to:
            linked = {"X-Linked-Size": len(content), "Location": self.redirects_to.url + path}
            return 302, headers | linked, b""
        return 200, headers, content
