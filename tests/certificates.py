"""Certificates for servers that a test starts on loopback."""

import shutil
import subprocess

from support import require


def self_signed(folder, name="localhost"):
    """The files of a new certificate for `name`, and of its key."""
    require(shutil.which("openssl"), "needs openssl on the PATH")
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", f"subjectAltName=DNS:{name}", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
