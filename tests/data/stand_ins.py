"""A loopback server, and synthetic files with the names and layouts of EUR-Lex and Wiki10."""

import hashlib
import io
import tarfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml
from scipy import sparse

from tailwise.data.catalogue import CATALOGUE
from tests.support import toy_data

WIKI10 = "wiki10-31k.tar.gz"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.ranges.append(self.headers["Range"])
        path = self.server.folder / self.path.lstrip("/")
        with suppress(ConnectionError):  # The client may hang up on a bad answer.
            if self.server.script:
                self.server.script.pop(0)(self)
            elif path.is_file():
                self.answer_in_range(path.read_bytes())
            else:
                self.answer(b"", status=404)

    def answer_in_range(self, body):
        if not self.headers["Range"]:
            return self.answer(body)
        start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        if start >= len(body):
            return self.answer(b"", 416, Content_Range=f"bytes */{len(body)}")
        part = f"bytes {start}-{len(body) - 1}/{len(body)}"
        return self.answer(body[start:], 206, Content_Range=part)

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve(folder, tls=None):
    """Serve a folder at `.address`. `.asked` and `.ranges` list the requests' paths and ranges, and
    each function put in `.script` answers one request in the folder's place. `tls` wraps each
    connection."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.asked, server.ranges, server.script = Path(folder), [], [], []
        server.address = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.get_request = lambda: (tls(server.socket.accept()[0]), ("127.0.0.1", 0))
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def xc_text(rows):
    lines = [f"{len(rows)} {rows.X.shape[1]} {rows.Y.shape[1]}"]
    X, Y = rows.X.tolil(), rows.Y.tolil()
    for labels, ids, values in zip(Y.rows, X.rows, X.data, strict=True):
        features = (f"{feature}:{value:g}" for feature, value in zip(ids, values, strict=True))
        lines.append(" ".join([",".join(map(str, labels)), *features]))
    return ("\n".join(lines) + "\n").encode()


def wiki10_members(data):
    """The content of each file in PECOS's archive."""
    matrices = {
        "Y.trn.npz": data.train.Y,
        "Y.tst.npz": data.test.Y,
        "tfidf-attnxml/X.trn.npz": data.train.X,
        "tfidf-attnxml/X.tst.npz": data.test.X,
    }
    members = {"xmc-base/wiki10-31k/X.trn.txt": b"Text that is of no use to us.\n"}
    for name, matrix in matrices.items():
        content = io.BytesIO()
        sparse.save_npz(content, sparse.csr_matrix(matrix), compressed=False)
        members[f"xmc-base/wiki10-31k/{name}"] = content.getvalue()
    return members


def tar_gz(members):
    """An archive of files given as bytes, and of links given as (type, target)."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (info.type, info.linkname), content = content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def write_stand_ins(folder, data=None):
    """Lay both sets out like a mirror, and return a catalogue of them for TAILWISE_CATALOGUE.

    Its entries are the real ones with the stand-ins' checksums and sizes, and without addresses.
    """
    data = data or toy_data()
    texts = {"eurlex_train.txt": xc_text(data.train), "eurlex_test.txt": xc_text(data.test)}
    contents = {"eurlex": texts, "wiki10": {WIKI10: tar_gz(wiki10_members(data))}}
    counts = {"training non-zeros": data.train.X.nnz, "training positives": data.train.Y.nnz}
    files = {
        "eurlex": {
            name: {"git_blob": hashlib.sha1(b"blob %d\0%b" % (len(text), text)).hexdigest()}
            for name, text in texts.items()
        },
        "wiki10": {
            WIKI10: {"members": CATALOGUE["wiki10"].files[WIKI10].members, "counts": counts}
        },
    }
    sizes = len(data.train), len(data.test), data.train.X.shape[1], data.train.Y.shape[1]
    entries = {}
    for name, of_set in contents.items():
        Path(folder, name).mkdir(parents=True)
        for file, content in of_set.items():
            Path(folder, name, file).write_bytes(content)
        real = CATALOGUE[name]
        entries[name] = {
            "title": real.title,
            "credit": "Generated for the tests",
            "synthetic": True,
            "forms": real.forms,
            "shape": dict(zip(real.shape, sizes, strict=True)),
            "files": files[name],
        }
    Path(folder, "catalogue.yaml").write_text(yaml.safe_dump(entries))
    return Path(folder, "catalogue.yaml")
