"""A throw-away MariaDB, nine hours ahead of UTC."""

import getpass
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pymysql

from console.config.secrets import Secret
from tests.support.engine import wait_until
from tests.support.needs import require


class MariaDB:
    def __init__(self, socket):
        self._socket = socket
        self.url = Secret(f"mysql://root@localhost/test?unix_socket={socket}")

    def execute(self, *statements):
        login = {"unix_socket": self._socket, "user": "root", "autocommit": True}
        with pymysql.connect(**login) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def is_up(self):
        with suppress(pymysql.OperationalError):
            self.execute("CREATE DATABASE IF NOT EXISTS test")
            return True


@contextmanager
def running_mariadb():
    """It listens only on a socket in a private folder, so it needs no accounts."""
    program = shutil.which("mariadbd") or shutil.which("/usr/sbin/mariadbd")
    require(program, "MariaDB's mariadbd")
    # Not under tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="tabops-mariadb-", dir="/tmp") as folder:
        log, database = Path(folder, "log"), MariaDB(f"{folder}/socket")
        options = (
            f"--no-defaults --datadir={folder} --socket={folder}/socket --log-error={log} "
            f"--user={getpass.getuser()} --skip-networking --skip-grant-tables "
            "--default-time-zone=+09:00 --innodb-log-file-size=4M"
        )
        with subprocess.Popen([program, *options.split()], stderr=subprocess.DEVNULL) as server:
            try:
                wait_until(lambda: server.poll() is not None or database.is_up(), "MariaDB")
                assert server.poll() is None, log.read_text()
                yield database
            finally:
                server.kill()
