"""A running dashboard, for tests."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit


class Dashboard:
    def __init__(self, machine, *flags):
        self.process = machine.spawn("dashboard", "--port", 0, "--interval", 0.1, *flags)
        self.printed = re.search(r"http://\S+", self.process.stderr.readline())[0]
        self.url, _, self.key = self.printed.partition("#key=")
        self.port, self.root = urlsplit(self.url).port, urlsplit(self.url).path

    def ask(self, path, method="GET", **headers):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, self.root + path.removeprefix("/"), headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def json(self, path):
        return json.loads(self.ask(path).text)
