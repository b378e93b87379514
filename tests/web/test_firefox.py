"""The main path through the page in Firefox, driven over WebDriver's own HTTP protocol."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import httpx2

from service import PATIENCE, eventually, picture
from support import require
from web.browsing import KEY
from web.stock import tags_of

# geckodriver turns off updates, telemetry and most other services. These are the rest.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}
# Firefox stops rather than connect to another machine.
_ENVIRONMENT = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
_ENTER = "\ue007"

_DROP = """
const data = new DataTransfer();
data.items.add(new File([new Uint8Array(arguments[0])], "a.jpg"));
data.items.add(new File(["<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"], "a.xmp"));
document.body.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer: data }));
"""


@contextmanager
def firefox(folder):
    """Gives a function that sends one WebDriver command."""
    driver, binary = shutil.which("geckodriver"), shutil.which("firefox")
    require(driver and binary, "needs firefox and geckodriver on the PATH")
    log = folder / "geckodriver.log"
    command = [driver, "--port", "0", "--websocket-port", "0", "--profile-root", folder]
    with log.open("w") as stream:
        environment = os.environ | _ENVIRONMENT | {"HOME": str(folder)}
        process = subprocess.Popen(command, stdout=stream, stderr=stream, env=environment)
    try:
        address = eventually(lambda: re.search(r"Listening on ([\d.:]+)", log.read_text()))[1]
        with httpx2.Client(base_url=f"http://{address}", timeout=PATIENCE, trust_env=False) as http:

            def send(path, **body):
                reply = http.post(path, json=body)
                assert reply.is_success, reply.text + log.read_text()
                return reply.json()["value"]

            options = {"binary": binary, "args": ["-headless"], "prefs": _PREFERENCES}
            wanted = {"moz:firefoxOptions": options, "timeouts": {"implicit": 60_000}}
            session = (
                "/session/" + send("/session", capabilities={"alwaysMatch": wanted})["sessionId"]
            )
            try:
                yield lambda path, **body: send(f"{session}/{path}", **body)
            finally:
                http.delete(session)
    finally:
        process.terminate()
        process.wait()


def test_adding_searching_and_correcting(server, own, tmp_path):
    name, path = own
    with firefox(tmp_path) as send:

        def find(xpath):
            found = send("elements", using="xpath", value=xpath)
            assert found, send("execute/sync", script="return document.body.innerText", args=[])
            (element,) = found[0].values()
            return f"element/{element}"

        send("url", url=f"{server.base_url}/?collection={name}&view=add")
        send(find("//input[@type='password']") + "/value", text=KEY + _ENTER)
        find("//h1[.='Add pictures']")
        send("execute/sync", script=_DROP, args=[list(picture())])
        send(find("//a[.='See the newest pictures']") + "/click")
        tag = tags_of(server, f"{path}/images/a.jpg", "machine")[0]
        # WebDriver sends a text's keys without the pauses in which a page draws.
        for keys in (tag, _ENTER):
            send(find("//input[@aria-label='Search']") + "/value", text=keys)
        send(find("//li/a[span[@class='why']]") + "/click")
        send(find(f"//button[@aria-label='Confirm {tag}']") + "/click")
        find(f"//button[@aria-label='Remove {tag}']")
        shown = (
            "const img = document.querySelector('.mat img'); return img.naturalWidth && img.width"
        )
        assert eventually(lambda: send("execute/sync", script=shown, args=[])) > 200
    assert tags_of(server, f"{path}/images/a.jpg", "human") == [tag]
