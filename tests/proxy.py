"""A real nginx on loopback that ends TLS in front of the app, with a certificate made for the occasion.

`python tests/proxy.py` puts nginx beside this Python, if the machine has none.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

BIN = Path(sys.executable).parent
NGINX = shutil.which("nginx", path=os.pathsep.join([str(BIN), *os.get_exec_path(), "/usr/sbin"]))
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    client_max_body_size 120m;
    {locations}
  }}
}}
"""


@contextmanager
def proxying(folder, locations):
    """The proxy's URL. `locations` is that part of its configuration."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    certify = ["openssl", "req", "-x509", *key, "-out", "cert.pem", "-subj", "/CN=127.0.0.1"]
    subprocess.run(certify, cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, locations=locations))
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            while not (folder / "nginx.pid").exists():  # it is written once the port is open
                assert nginx.poll() is None, "nginx did not start"
                time.sleep(0.05)
            yield f"https://127.0.0.1:{port}/"
        finally:
            nginx.terminate()


def install(target):
    """Debian's package is only unpacked, since installing it would start a web server on port 80."""
    if os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "-qq", "nginx"], cwd=folder, check=True)
        subprocess.run(["dpkg", "--extract", *Path(folder).glob("*.deb"), folder], check=True)
        shutil.copy(Path(folder, "usr/sbin/nginx"), target)


if __name__ == "__main__" and not NGINX:
    try:
        install(BIN)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"The proxy's tests will be skipped. Install nginx with your package manager to run them. ({error})")
