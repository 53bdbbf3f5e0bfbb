"""Answers both engines' serving benchmarks on this machine, a token every few milliseconds."""

import http.server
import json
import threading
import time

FIRST_TOKEN_S, TOKEN_S = 0.1, 0.015


class _Handler(http.server.BaseHTTPRequestHandler):
    def start(self, status, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def do_GET(self):
        answers = {"/server_info": self.server.info, "/v1/models": {"data": [{"id": "model"}]}}
        self.start(200 if self.path in answers else 404)
        self.wfile.write(json.dumps(answers.get(self.path, {})).encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if self.path not in ("/generate", "/v1/completions"):
            self.start(200 if self.path.startswith("/flush_cache") else 404)
            return
        count = request.get("max_tokens") or request["sampling_params"]["max_new_tokens"]
        self.start(200, "text/event-stream")
        for done in range(1, count + 1):
            time.sleep(TOKEN_S if done > 1 else FIRST_TOKEN_S)
            if self.path == "/generate":
                self.send({"text": " w1" * done, "meta_info": {"completion_tokens": done}})
            else:
                self.send({"choices": [{"text": " w1"}]})
        if self.path != "/generate":
            self.send({"choices": [], "usage": {"completion_tokens": count}})
        self.wfile.write(b"data: [DONE]\n\n")

    def send(self, event):
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


class FakeEngine(http.server.ThreadingHTTPServer):
    """`info` is what SGLang's /server_info gives."""

    request_queue_size = 64

    def __init__(self, **info):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.info = info
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
