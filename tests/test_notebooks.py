import os
import secrets
import subprocess
import sys
import time
import zlib
from urllib.parse import urlsplit

import nbformat
import numpy as np
import pytest
from jupyter_client import KernelManager, run_kernel
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from playwright.sync_api import expect
from scipy import stats

from psdviz.dashboard.catalogue import LABS
from tests.dashboard.second_verdict import SECOND_VERDICTS, reach_second_verdict
from tests.driver import PATIENCE, ROOT, free_port

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
CELLS = [
    "import psdviz\npsdviz.plot(psdviz.PSDModel([[0.0]], 1.0, [[1.0]]))",
    "from psdviz.dashboard import SDELab\nlab = SDELab(preset='ornstein-uhlenbeck')\nlab",
    "print('k is', lab.result.sde.parameters['k'])",
    "from tests.dashboard.toy import LargeFileLab\ntoy = LargeFileLab()\ntoy",
    "import zlib\nprint('checksum', zlib.crc32(toy.state.file))",
]
JUPYTER_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ServerApp.ip=127.0.0.1",
    "--ServerApp.port_retries=0",
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
WAITING = "Waiting for the kernel"
# JupyterLab reads a notebook, and then asks for the sessions to find its kernel.
HOLD_KERNEL = """
    const released = new Promise((resolve) => { window.releaseKernel = resolve })
    const plainFetch = window.fetch
    let opened = false
    window.fetch = async (request, ...rest) => {
        const url = String(request.url ?? request)
        opened ||= /api.contents.*lab.ipynb/.test(url)
        if (opened && url.includes("api/sessions")) await released
        return plainFetch(request, ...rest)
    }
"""
RECORD_SENT = """() => {
    const send = WebSocket.prototype.send
    window.sent = []
    WebSocket.prototype.send = function (data) {
        window.sent.push(typeof data === "string" ? data : new TextDecoder().decode(data))
        send.call(this, data)
    }
}"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One for all notebooks, since its imports take longer than most of them do."""
    manager = KernelManager(client_class="jupyter_client.asynchronous.AsyncKernelClient")
    manager.start_kernel(cwd=tmp_path_factory.mktemp("notebooks"))
    yield manager
    manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs_and_runs(path, kernel):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.outputs == [] and cell.execution_count is None for cell in code)
    notebook.cells.append(nbformat.v4.new_code_cell("%reset -f"))
    client = NotebookClient(notebook, km=kernel, timeout=600)
    client.execute()
    client.kc.stop_channels()
    kinds = {kind for cell in code for output in cell.outputs for kind in output.get("data", {})}
    assert "application/vnd.holoviews_exec.v0+json" in kinds, "no figure was drawn"


@pytest.fixture(scope="module")
def jupyterlab(tmp_path_factory):
    """The folder that a JupyterLab serves, and the address of a notebook in it, by its name."""
    tmp_path = tmp_path_factory.mktemp("jupyterlab")
    port, token, log = free_port(), secrets.token_hex(16), tmp_path / "jupyter.log"
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    environment = os.environ | folders | {"JUPYTER_TOKEN": token, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "jupyterlab", f"--port={port}", *JUPYTER_OPTIONS]
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=output) as process,
    ):
        try:
            while "is running at" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            yield tmp_path, f"http://127.0.0.1:{port}/lab/workspaces/{{0}}/tree/{{0}}-lab.ipynb?token={token}"
        finally:
            process.terminate()


@pytest.fixture
def tab(jupyterlab, visit):
    (folder, address), name = jupyterlab, secrets.token_hex(4)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, folder / f"{name}-lab.ipynb")
    tab = visit(address.format(name), size=(1500, 1700))
    tab.page.goto(tab.url)
    tab.page.get_by_text("| Idle").wait_for()
    return tab


def run(tab, index):
    cell = tab.page.locator(".jp-Cell").nth(index)
    cell.locator(".cm-content").click()
    tab.page.keyboard.press("Control+Enter")
    return cell


@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["figure first", "lab first"])
def test_figures_and_labs_work_offline_in_jupyterlab(tab, order):
    """Whichever comes first has to load the scripts, and the second must not break it."""
    for index in order:
        run(tab, index).locator("canvas").first.wait_for()
    tab.settle()
    tab.set("parameter:k", 2)
    curve = tab.series("Density", "PSD model")
    decay = np.exp(-2 * 2)
    exact = stats.norm(2 * decay, np.sqrt(0.3**2 * decay**2 + (1 - decay**2) / 4))
    np.testing.assert_allclose(curve["y"], exact.pdf(curve["x"]), atol=0.01)
    expect(run(tab, 2)).to_contain_text("k is 2.0", timeout=PATIENCE)


def test_a_held_slider_is_previewed_in_jupyterlab(tab):
    run(tab, 1).locator("canvas").first.wait_for()
    tab.settle()
    before = tab.series("Density", "PSD model")["y"].max()
    tab.hold("sigma", 0.9)
    tab.page.locator(".previewed").first.wait_for()
    assert tab.series("Density", "PSD model")["y"].max() < 0.8 * before
    with tab.updating():
        tab.page.mouse.up()
    assert tab.status.startswith("Converged")


def test_the_browser_sends_no_update_back_to_the_kernel(tab):
    """Such an echo can arrive after a newer update, and undo it."""
    run(tab, 3).locator("canvas").first.wait_for()
    tab.page.evaluate(RECORD_SENT)
    for height in (2, 3):
        tab.set("height", height)
    sent = tab.page.evaluate("sent.join()")
    assert "MessageSent" in sent
    assert sent.count("ModelChanged") == 0


def save(tab):
    with tab.page.expect_response(lambda reply: reply.request.method == "PUT" and "lab.ipynb" in reply.url):
        tab.page.locator(".jp-Cell").nth(4).locator(".cm-content").press("Control+s")


def expect_height(tab, height):
    expect(tab.control("height").locator("[type=text]")).to_have_value(str(height), timeout=PATIENCE)
    tab.page.get_by_role("cell", name=str(height), exact=True).wait_for()
    tab.page.get_by_text(WAITING).wait_for(state="detached")
    tab.settle()
    assert tab.series("Waves", "Wave")["y"].max() == pytest.approx(height, abs=0.01)


def test_a_lab_takes_a_large_file_and_shows_the_kernels_settings_after_a_reload(tab, tmp_path):
    run(tab, 3).locator("canvas").first.wait_for()
    content = np.random.default_rng(0).bytes(20_000_000)
    (tmp_path / "large.txt").write_bytes(content)
    with tab.updating():
        tab.control("upload:File").locator("input").set_input_files(tmp_path / "large.txt")
    expect(run(tab, 4)).to_contain_text(f"checksum {zlib.crc32(content)}", timeout=PATIENCE)

    tab.set("height", 3)
    save(tab)
    tab.page.reload()
    expect_height(tab, 3)
    tab.set("height", 1)
    expect_height(tab, 1)


def test_a_lab_that_is_drawn_before_its_kernel_attaches_says_so_and_then_catches_up(tab):
    run(tab, 3).locator("canvas").first.wait_for()
    tab.set("height", 3)
    tab.page.add_init_script(HOLD_KERNEL)
    save(tab)
    tab.page.reload()
    tab.page.get_by_text(WAITING).wait_for()
    tab.page.evaluate("releaseKernel()")
    expect_height(tab, 3)

    tab.page.reload()
    tab.page.get_by_text(WAITING).wait_for()
    tab.enter("height", 4)
    tab.page.evaluate("releaseKernel()")
    expect_height(tab, 4)


def test_a_lab_whose_kernel_was_restarted_says_so_at_the_next_change(tab):
    run(tab, 3).locator("canvas").first.wait_for()
    tab.set("height", 3)
    tab.page.get_by_role("button", name="Restart the kernel", exact=True).click()
    tab.page.get_by_role("button", name="Confirm Kernel Restart").click()
    tab.page.get_by_text("| Idle").wait_for()
    tab.enter("height", 4)
    tab.page.get_by_text(WAITING).wait_for()
    expect(tab.page.locator(".cards")).to_have_css("opacity", "0.45")
    expect(tab.page.locator(".status")).to_be_hidden()


@pytest.mark.smoke
@pytest.mark.parametrize("lab", SECOND_VERDICTS)
def test_each_lab_answers_a_control_in_jupyterlab(tab, lab):
    cell = tab.page.locator(".jp-Cell").first
    name = LABS[lab][1].partition(":")[2]
    cell.locator(".cm-content").fill(f"from psdviz.dashboard import {name}; {name}()")
    tab.page.keyboard.press("Control+Enter")
    reach_second_verdict(tab, lab)


def test_a_lab_in_a_notebook_exported_as_html_waits_for_no_kernel(jupyterlab, tab, visit, tmp_path):
    run(tab, 3).locator("canvas").first.wait_for()
    save(tab)
    saved = jupyterlab[0] / urlsplit(tab.url).path.split("/")[-1]
    exported = tmp_path / "lab.html"
    exported.write_text(HTMLExporter(mathjax_url="", require_js_url="").from_filename(saved)[0], "utf-8")
    reader = visit(exported.as_uri())
    reader.page.clock.install()
    reader.page.goto(reader.url)
    reader.settle()
    reader.enter("height", 2)
    reader.page.clock.fast_forward("01:00")
    assert reader.page.get_by_text("Waiting for").count() == 0
    expect(reader.page.locator(".cards")).to_have_css("opacity", "1")


def test_the_cell_that_holds_the_scripts_keeps_them_when_it_runs_again():
    def output_size(cell):
        request = client.session.msg("execute_request", {"code": CELLS[0], "silent": False})
        client.shell_channel.send(request | {"metadata": {"cellId": cell}})
        size = 0
        while True:
            message = client.get_iopub_msg(timeout=PATIENCE / 1000)
            size += len(str(message["content"]))
            answers = message["parent_header"].get("msg_id") == request["msg_id"]
            if answers and message["content"].get("execution_state") == "idle":
                return size

    with run_kernel() as client:
        holds_scripts = [output_size(cell) > 10**6 for cell in ("first", "second", "first")]
    assert holds_scripts == [True, False, True]
