"""A small Hugging Face Hub on loopback, for the real client.

    with HubServer(tmp_path) as hub:
        subprocess.run(["icp", "push", folder, "alice/model"], env=hub.env())
        assert "config.json" in hub.repos["alice/model"].files

The client reads its endpoint on import, so run it in a subprocess with `env()`. `repos` is keyed as the Hub's URLs are:
"alice/model", "spaces/alice/demo". The user `alice` may write to `alice` and `lab`, and only read `club`.
"""

import base64
import hashlib
import json
import os
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

USER = "alice"
ORGS = {"lab": "write", "club": "read"}
WRITE_TOKEN, READ_TOKEN, SCOPED_TOKEN = "hf_write", "hf_read", "hf_scoped"
SCOPES = [
    {"entity": {"type": "model", "name": "alice/granted"}, "permissions": ["repo.content.read", "repo.write"]},
    {"entity": {"type": "user", "name": "alice"}, "permissions": ["repo.content.read"]},
]
TOKENS = {
    WRITE_TOKEN: {"role": "write"},
    READ_TOKEN: {"role": "read"},
    SCOPED_TOKEN: {"role": "fineGrained", "fineGrained": {"scoped": SCOPES}},
}


@dataclass
class Repo:
    private: bool = False
    settings: dict = field(default_factory=dict)  # what the client sent to create it: sdk, hardware, ...
    commits: list = field(default_factory=list)  # the files after each commit, as {path: bytes}

    @property
    def files(self):
        return self.commits[-1] if self.commits else {}

    def at(self, revision):
        """The id and the files of a revision."""
        number = len(self.commits) if revision == "main" else int(revision, 16)
        return f"{number:040x}", self.commits[number - 1] if number else {}


class Refusal(Exception):
    def __init__(self, status, message, code=None):
        self.status = status
        self.body = {"error": message}
        self.headers = {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})


class HubServer:
    """Set `payment_required` to answer 402 when a Space is created, and `fail_commits` to refuse commits."""

    def __init__(self, home, *, payment_required=False, fail_commits=False):
        self.home = Path(home) / "hf-home"
        self.payment_required = payment_required
        self.fail_commits = fail_commits
        self.gate = None  # an Event, until which downloads wait
        self.repos = {}
        self.jobs = []  # what the client sent to start each
        self.requests = []  # (method, path)

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.hub = self
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def env(self, **overrides):
        """A whole environment, for a subprocess that knows only this Hub, with a write token and a private cache."""
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))},
            "HF_ENDPOINT": self.endpoint,
            "HF_TOKEN": WRITE_TOKEN,
            "HF_HOME": str(self.home),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_UPDATE_CHECK": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            **overrides,
        }


def blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        self.hub = self.server.hub
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.reply_headers = {}
        path = unquote(urlsplit(self.path).path)
        self.hub.requests.append((self.command, path))
        try:
            status, reply = 200, self.route(path)
        except Refusal as refusal:
            status, reply, self.reply_headers = refusal.status, refusal.body, refusal.headers
        if not isinstance(reply, bytes):
            reply = json.dumps(reply).encode()
            self.reply_headers["Content-Type"] = "application/json"
        self.send_response(status)
        for name, value in {**self.reply_headers, "Content-Length": len(reply)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            if self.hub.gate:
                self.hub.gate.wait()
            self.wfile.write(reply)

    do_GET = do_HEAD = do_POST = respond

    def log_message(self, *_):
        pass

    def route(self, path):
        if path == "/api/whoami-v2":
            return self.whoami()
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        if path in (f"/api/jobs/{USER}", "/api/jobs/me"):
            self.hub.jobs.append(json.loads(self.body))
            return {"id": "1", "owner": {"id": "1", "name": USER, "type": "user"}, "status": {"stage": "RUNNING"}}
        if path == "/startup-report":  # of a Space on ZeroGPU
            return {}
        if path == "/api/validate-yaml":
            return {"errors": [], "warnings": []}
        if match := re.fullmatch(
            r"/api/(model|space|dataset)s/([^/]+/[^/]+)(?:/(revision|tree|preupload|commit)/(\w+))?", path
        ):
            kind, repo_id, action, revision = match.groups()
            key = repo_id if kind == "model" else f"{kind}s/{repo_id}"
            return getattr(self, action or "revision")(key, revision or "main")
        if match := re.fullmatch(r"/((?:spaces/|datasets/)?[^/]+/[^/]+)/resolve/(\w+)/(.+)", path):
            return self.resolve(*match.groups())
        raise Refusal(404, "No such route")

    def readable(self, key):
        repo = self.hub.repos.get(key)
        if repo is None or (repo.private and self.token not in TOKENS):
            raise Refusal(404 if self.token in TOKENS else 401, "Repository not found", "RepoNotFound")
        return repo

    def authenticate(self):
        if self.token not in TOKENS:
            raise Refusal(401, "Invalid credentials in Authorization header")

    def require_write(self, key):
        self.authenticate()
        namespace = key.split("/")[-2]
        granted = self.token == WRITE_TOKEN or (self.token == SCOPED_TOKEN and key == "alice/granted")
        if not granted or (namespace != USER and ORGS.get(namespace) != "write"):
            raise Refusal(403, f"You don't have the rights to write under the namespace {namespace}")

    def whoami(self):
        self.authenticate()
        orgs = [{"name": name, "roleInOrg": role} for name, role in ORGS.items()]
        return {"type": "user", "name": USER, "orgs": orgs, "auth": {"accessToken": TOKENS[self.token]}}

    def create(self, settings):
        space = settings.get("type") == "space"
        key = f"{'spaces/' if space else ''}{settings['organization'] or USER}/{settings['name']}"
        self.require_write(key)
        if space and self.hub.payment_required:
            raise Refusal(402, "Creating this Space needs a paid plan")
        reply = {"url": f"{self.hub.endpoint}/{key}"}
        if key in self.hub.repos:
            refusal = Refusal(409, "You already created this repo")
            refusal.body |= reply
            raise refusal
        self.hub.repos[key] = Repo(settings.get("visibility") == "private" or bool(settings.get("private")), settings)
        return reply

    def revision(self, key, revision):
        repo = self.readable(key)
        sha, files = repo.at(revision)
        siblings = [{"rfilename": path} for path in files]
        return {"id": key.removeprefix("spaces/"), "sha": sha, "private": repo.private, "siblings": siblings}

    def tree(self, key, revision):
        _, files = self.readable(key).at(revision)
        return [{"type": "file", "path": path, "size": len(data), "oid": blob_id(data)} for path, data in files.items()]

    def preupload(self, key, _):
        self.require_write(key)
        self.readable(key)
        files = json.loads(self.body)["files"]
        return {"files": [{"path": file["path"], "uploadMode": "regular", "shouldIgnore": False} for file in files]}

    def commit(self, key, _):
        self.require_write(key)
        repo = self.readable(key)
        if self.hub.fail_commits:
            raise Refusal(400, "The commit was refused")  # the client would retry a 5xx for many seconds
        files = dict(repo.files)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "deletedFile" and files.pop(value["path"], None) is None:
                raise Refusal(404, "A file with this name doesn't exist", "EntryNotFound")
        repo.commits.append(files)
        sha, _ = repo.at("main")
        return {"commitUrl": f"{self.hub.endpoint}/{key}/commit/{sha}", "commitOid": sha}

    def resolve(self, key, revision, path):
        sha, files = self.readable(key).at(revision)
        if path not in files:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        self.reply_headers = {"ETag": f'"{blob_id(files[path])}"', "X-Repo-Commit": sha}
        return files[path]
