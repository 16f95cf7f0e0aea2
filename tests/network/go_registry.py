"""Writes the files of a Go module proxy and of a checksum database that hold one module.

Usage: go_registry.py PROXY_DIRECTORY SUMS_DIRECTORY. Prints the database's throwaway public key.
"""

import subprocess
import sys
import zipfile
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

MODULE, VERSION, DATABASE = "example.com/dep", "v1.0.0", "sums.test"
FILES = {"dep.go": "package dep\n", "go.mod": f"module {MODULE}\n"}


def text_of(data):
    return b64encode(data).decode()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)


def directory_hash(files):
    lines = (f"{sha256(files[name].encode()).hexdigest()}  {name}\n" for name in sorted(files))
    return "h1:" + text_of(sha256("".join(lines).encode()).digest())


def openssl(*arguments):
    return subprocess.check_output(["openssl", *arguments])


proxy, sums = Path(sys.argv[1], MODULE, "@v"), Path(sys.argv[2])
members = {f"{MODULE}@{VERSION}/{name}": data for name, data in FILES.items()}
write(proxy / "list", VERSION + "\n")
write(proxy / f"{VERSION}.info", f'{{"Version": "{VERSION}"}}')
write(proxy / f"{VERSION}.mod", FILES["go.mod"])
with zipfile.ZipFile(proxy / f"{VERSION}.zip", "w") as archive:
    for name, data in members.items():
        archive.writestr(name, data)

record = (
    f"{MODULE} {VERSION} {directory_hash(members)}\n"
    f"{MODULE} {VERSION}/go.mod {directory_hash({'go.mod': FILES['go.mod']})}\n"
)
leaf = sha256(b"\0" + record.encode()).digest()
tree = f"go.sum database tree\n1\n{text_of(leaf)}\n"
write(sums / "tree", tree)
write(sums / "key", openssl("genpkey", "-algorithm", "ed25519"))
public = b"\1" + openssl("pkey", "-in", sums / "key", "-pubout", "-outform", "DER")[-32:]
key_id = sha256(f"{DATABASE}\n".encode() + public).digest()[:4]
signature = openssl("pkeyutl", "-sign", "-rawin", "-inkey", sums / "key", "-in", sums / "tree")
note = f"{tree}\n\N{EM DASH} {DATABASE} {text_of(key_id + signature)}\n"
write(sums / "lookup" / f"{MODULE}@{VERSION}", f"0\n{record}\n{note}")
write(sums / "tile/8/0/000.p/1", leaf)
print(f"{DATABASE}+{key_id.hex()}+{text_of(public)}")
