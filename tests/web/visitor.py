"""A scripted participant at a browser, who sees the screen and uses a mouse and keyboard.

With WILDPOINT_PICTURES naming a folder, a picture of each screen is saved there.
"""

import os
import re
import time
from pathlib import Path

import numpy as np
from matplotlib.image import imsave

from tests.desktop.desk import YELLOW, Desk
from tests.x11 import wait_for

PASSED_ON_S = 0.7  # a frame holds its rows for half a second
_SLIP_S = 0.45  # a page takes a quicker click for a slip
_HEAR = """void addEventListener("pointermove", (event) => {
    document.documentElement.dataset.heard = [event.clientX, event.clientY]
        .map((px) => px * devicePixelRatio).join();
}, true)"""


class Visitor(Desk):
    def __init__(self, display, browser, folder):
        """`folder` holds the display's frame buffer."""
        super().__init__(display, folder / "agent.db")
        self.browser, self._frame = browser, folder / "Xvfb_screen0"

    def picture(self):
        """Read the frame buffer, which leaves the browser far more time than asking the server."""
        return np.fromfile(self._frame, np.uint32)[-800 * 1280 :].reshape(800, 1280) & 0xFFFFFF

    def text(self, selector="body"):
        return self.browser.ask(f"document.querySelector({selector!r})?.innerText") or ""

    def sees(self, words, selector="body"):
        try:
            wait_for(lambda: words in self.text(selector), 30)
        except AssertionError:
            self.photograph("failure")
            raise AssertionError(f"no {words!r} in {self.text()!r}") from None
        self.photograph(words)

    def photograph(self, name):
        if folder := os.environ.get("WILDPOINT_PICTURES"):
            time.sleep(0.3)
            colours = self.picture()[..., None] >> np.array([16, 8, 0]) & 255
            name = re.sub(r"\W+", "-", f"{self.browser.name} {name}")
            imsave(Path(folder, f"{name}.png"), colours.astype(np.uint8))

    def origin(self):
        """Find the page's corner on the screen, by where the page hears the resting pointer."""
        self.browser.ask(_HEAR)

        def heard():
            self.browser.ask("delete document.documentElement.dataset.heard")
            self.at = 300 + 400j + (self.at == 300 + 400j)
            self.mouse.move(self.at.real, self.at.imag)
            time.sleep(0.1)
            return self.browser.ask("document.documentElement.dataset.heard")

        wait_for(heard, what="the page to hear the pointer")
        x, y = map(float, wait_for(heard).split(","))
        return complex(round(self.at.real - x), round(self.at.imag - y))

    def page_middle(self):
        size = self.browser.ask("[innerWidth, innerHeight].map((px) => px * devicePixelRatio)")
        return self.origin() + complex(*(int(px / 2 + 0.5) for px in size))

    def press(self, name):
        """Click the button with this name, once its screen is there."""
        find = f"document.querySelector('.buttons:not([inert]) [name={name}]')"
        try:
            wait_for(lambda: self.browser.ask(f"!!{find}"), 60)
        except AssertionError:
            raise AssertionError(f"no button {name!r} in {self.text()!r}") from None
        ready_s = time.monotonic() + _SLIP_S
        self.browser.ask(f"{find}.scrollIntoView({{block: 'center'}})")
        self.browser.ask(f"{find}.id = 'wanted'")
        for _ in range(3):  # a page that has just changed its size may have moved the button
            origin = self.origin()
            box = self.browser.ask(f"{find}.getBoundingClientRect().toJSON()")
            centre = complex(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            time.sleep(max(ready_s - time.monotonic(), 0))
            self.click(origin + centre * self.browser.ask("devicePixelRatio"))
            try:
                gone = "!document.querySelector('.buttons:not([inert]) #wanted')"
                wait_for(lambda gone=gone: self.browser.ask(gone), 5)
                return
            except AssertionError:
                continue
        raise AssertionError(f"{name!r} does nothing in {self.text()!r}")

    def answer(self, text):
        """Fill in the screen's field, as by pasting."""
        wait_for(lambda: self.browser.ask("!!document.querySelector('input')"), 60)
        self.browser.ask(f"document.querySelector('input').value = {text!r}")
        self.press("go")

    def type_into(self, kind_of_field, text):
        """Type once a field of this kind has the focus."""
        wait_for(lambda: self.browser.ask("document.activeElement.type") == kind_of_field)
        self.key(*text)
        wait_for(lambda: self.browser.ask("document.activeElement.value") == text)

    def trace_with_stops(self, points, stops):
        """Trace points, and linger on some: a busy browser keeps only the last of quick moves."""
        times_ms = []
        for part in np.split(np.asarray(points), np.add(stops, 1)):
            time.sleep(0.15 * bool(times_ms))
            times_ms += list(self.trace(part))
        return np.array(times_ms)

    def consent(self, device="mouse"):
        self.sees("What is recorded and sent")
        self.press("agree")
        self.sees("What do you point with?")
        self.press(device)

    def zoom_in(self):
        """Zoom to 150% with the keyboard."""
        before = self.browser.ask("devicePixelRatio")
        while (last := self.browser.ask("devicePixelRatio")) < 1.47 * before:
            self.key_with("Control_L", "equal")
            wait_for(lambda last=last: self.browser.ask("devicePixelRatio") != last)
        assert abs(self.browser.ask("devicePixelRatio") / before - 1.5) < 0.02

    def begin_step(self):
        self.sees("Go on (Space)")
        # A busy browser draws late, and the last ring's target would pass for the next one's.
        wait_for(lambda: not self._disc(), what="the last target to go")
        self.key("space")
        self.sees("done", ".stage footer")

    def _disc(self):
        """The centre of the yellow disc on the screen, if there is one."""
        pixels = self.pixels(YELLOW)
        centre = pixels.mean() if len(pixels) > 20 else None
        return centre and np.abs(pixels - centre).max() < len(pixels) ** 0.5 and centre

    def target(self, other_than=None):
        """The centre of the yellow target, once it has moved."""

        def found():
            centre = self._disc()
            return centre and (not other_than or abs(centre - other_than) > 5) and centre

        def steady():
            # A frame that is half drawn shows part of the old target, with another centre.
            if not (centre := found()):
                return None
            time.sleep(0.03)
            return found() == centre and centre

        return wait_for(steady, what="the next target")

    def click_ring(self, n_clicks, duration_s=0.2, scatter_px=3):
        """Click the first target and `n_clicks` more. Returns the time of each press."""
        rng, target, times_ms = np.random.default_rng(n_clicks), None, []
        for _ in range(n_clicks + 1):
            target = self.target(target)
            aim = target + complex(*rng.uniform(-scatter_px, scatter_px, 2))
            times_ms.append(self.click(aim, duration_s * rng.uniform(0.8, 1.3))[1])
        return times_ms

    def box(self, colour):
        """The left, top, width and height of what has this colour, once it is there."""
        [pixels] = wait_for(lambda: len(found := self.pixels(colour)) and [found], what=colour)
        left, top = pixels.real.min() - 0.5, pixels.imag.min() - 0.5
        return left, top, np.ptp(pixels.real) + 1, np.ptp(pixels.imag) + 1

    def middle(self, colour):
        left, top, width, height = self.box(colour)
        return complex(left + width // 2, top + height // 2)

    def set_up_extension(self, code_or_invitation):
        wait_for(lambda: len(self.browser.addresses()) > 1, 60, "the extension's own tab")
        self.browser.switch_to(1)
        self.sees("Set up wildpoint")
        self.answer(code_or_invitation)
        self.consent()
        self.sees("Recording", "h1")

    def open_extension(self, page="home.html"):
        self.browser.open(f"{self.browser.extension_url}/{page}")

    def saved(self, pattern):
        """The one finished download that fits a pattern."""
        folder = self.browser.downloads

        def found():
            busy = [*folder.glob("*.part"), *folder.glob("*.crdownload")]
            return not busy and [file for file in folder.glob(pattern) if file.stat().st_size]

        [file] = wait_for(found, what=pattern)
        return file

    def close(self):
        self.browser.close()
        self.mouse.close()
