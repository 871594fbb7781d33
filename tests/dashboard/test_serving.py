"""The ways that a class reaches the page: through a proxy, by another name, or from `panel serve`."""

import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.driver import PATIENCE, free_port, required, served

expect.set_options(timeout=PATIENCE)

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location /course/psdviz/ {{
            proxy_pass {page};
        }}
        location /course/psdviz/ws {{
            proxy_pass {websocket}ws;
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
            proxy_set_header Sec-Fetch-Site "";  # as from a browser on plain HTTP, so the origin is checked
        }}
    }}
}}
"""
# The process ends with status 7 once a job has come and gone. The server itself would wait for an hour.
PANEL_SERVE = """
import os, sys, threading, time
from panel.command import main
from psdviz.dashboard.worker import WORKER
from tests.dashboard.toy import ToyLab, install

def watch():
    while not any(ToyLab.views["endless"] in key for key in list(WORKER.jobs)): time.sleep(0.01)
    while WORKER.jobs: time.sleep(0.01)
    os._exit(7)

install()
threading.Thread(target=watch, daemon=True).start()
print("http://localhost:{port}/", flush=True)
sys.argv = "panel serve app.py --address localhost --port {port} {flags}".split()
sys.argv += ["--check-unused-sessions", "3600000"]
main()
"""


def toy(*origins):
    return served(f"from tests.dashboard.toy import main; main(allow_origins={origins})")


def wait_until_listening(process, port):
    while True:
        assert process.poll() is None
        try:
            return socket.create_connection(("localhost", port)).close()
        except ConnectionRefusedError:
            time.sleep(0.05)


@contextmanager
def proxy(folder, port, page, websocket=None):
    nginx = required(shutil.which("nginx"), "nginx was not found on PATH.")
    settings = NGINX.format(port=port, page=page, websocket=websocket or page)
    (folder / "nginx.conf").write_text(settings.replace("localhost", "127.0.0.1"))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until_listening(process, port)
            yield f"http://127.0.0.1:{port}/course/psdviz/"
        finally:
            process.kill()


@contextmanager
def panel_serve(flags=""):
    port = free_port()
    with served(PANEL_SERVE.format(port=port, flags=flags)) as process:
        wait_until_listening(process, port)
        yield process


def height(app):
    return app.series("Waves", "Wave")["y"].max()


def test_the_page_works_behind_a_proxy_with_a_path_prefix(visit, tmp_path):
    port = free_port()
    with toy(f"127.0.0.1:{port}") as process, proxy(tmp_path, port, process.url) as url:
        app = visit(url).open("height=2")
        app.set("preset", "High")
        assert height(app) == pytest.approx(5, abs=0.01)
        assert app.page.url == f"{url}?preset=high"
        with app.updating():
            app.page.go_back()
        assert height(app) == pytest.approx(2, abs=0.01)
        with app.updating():
            app.page.get_by_label("File").set_input_files({"name": "a", "mimeType": "", "buffer": b"text"})
        assert app.export("The upload") == b"text"


def test_a_refused_visitor_is_told_which_name_to_allow(visit, tmp_path):
    port = free_port()
    with toy() as process, proxy(tmp_path, port, process.url) as url:
        app = visit(url)
        app.page.goto(url)
        expect(app.page.get_by_role("alert")).to_contain_text(f"--allow-origin 127.0.0.1:{port}")
        expect(app.page.get_by_text("Loading")).to_be_hidden()
    assert any("403" in problem for problem in app.problems)
    app.problems.clear()


def test_https_visitors_are_let_in_by_the_names_that_were_allowed():
    def status(url, origin):
        headers = {"Origin": origin, "Upgrade": "websocket", "Connection": "Upgrade"}
        with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
            # The origin is checked first. Past that, this request lacks the rest of a handshake.
            connection.request("GET", "/ws", headers=headers)
            return connection.getresponse().status

    with toy("Class.test:443", "https://other.test/psdviz/", "third.test:8443") as process:
        names = ["class.test", "other.test", "third.test:8443", "third.test", "class.test:8443", "else.test"]
        refused = [status(process.url, f"https://{name}") == 403 for name in names]
    assert refused == [False, False, False, True, True, True]


def test_a_session_that_the_websocket_creates_asks_no_other_host(visit, tmp_path):
    """As with several processes: one serves the page, and another its websocket."""
    port = free_port()
    with (
        toy() as first,
        toy(f"127.0.0.1:{port}") as second,
        proxy(tmp_path, port, first.url, second.url) as url,
    ):
        app = visit(url).open("height=3")
        assert height(app) == pytest.approx(3, abs=0.01)
        app.set("lab", "Data lab")
        assert app.problems == []


def test_panel_serve_keeps_a_links_fields_and_stops_a_closed_tabs_work(visit):
    with panel_serve() as process:
        app = visit(process.url).open()
        assert height(app.open("height=4")) == pytest.approx(4, abs=0.01)
        app.enter("view", "Endless")
        expect(app.page.locator(".status")).to_contain_text("Filling in")
        assert process.poll() is None
        app.page.close()
        assert process.wait(PATIENCE / 1000) == 7


def test_panel_serve_with_an_index_keeps_the_first_visitors_fields(visit):
    with panel_serve("--index app") as process:
        assert height(visit(process.url).open("height=4")) == pytest.approx(4, abs=0.01)
