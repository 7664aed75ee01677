"""Wheels and npm tarballs that a test builds, and a loopback index of them."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def dist(name, version, files, requires=()):
    info, needs = f"{name}-{version}.dist-info", "".join(f"Requires-Dist: {each}\n" for each in requires)
    files = {**files, f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"}
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    return {**files, f"{info}/RECORD": "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))}


def tarball(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            (member := tarfile.TarInfo(path)).size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_nlink) for path in folder.rglob("*") if path.is_file()}


def add_wheel(folder, name, version, files, requires=()):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in dist(name, version, files, requires).items():
            wheel.writestr(path, text)


def add_npm_package(folder, url, name, version, source, **fields):
    manifest, path = {"name": name, "version": version, **fields}, f"{name}/-/{name}-{version}.tgz"
    data = tarball({"package/package.json": json.dumps(manifest), "package/index.js": source})
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(data)
    manifest["dist"] = {"tarball": f"{url}/{path}", "shasum": hashlib.sha1(data).hexdigest()}
    listing = folder / name / "index.html"
    versions = json.loads(listing.read_text())["versions"] if listing.exists() else {}
    listing.write_text(json.dumps({"name": name, "versions": {**versions, version: manifest}}))


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
