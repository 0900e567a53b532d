"""Opens reports in headless Chromium, and reads their charts as a person would: by the axes."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

READ_CHARTS = """() => [...document.querySelectorAll("svg.plot")].map((svg) => {
  const ticks = (axis) => [...svg.querySelectorAll("text." + axis)].map(
    (text) => [Number(text.getAttribute(axis)), text.textContent]);
  return {
    name: svg.getAttribute("aria-label"), x: ticks("x"), y: ticks("y"),
    marks: [...svg.querySelectorAll("path, circle")].map((mark) => [mark.getAttribute("class"),
      mark.getAttribute("d") ?? `M${mark.getAttribute("cx")} ${mark.getAttribute("cy")}`]),
  };
})"""

READ_PIXELS = """(image) => {
  const context = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
  context.drawImage(image, 0, 0);
  const all = context.getImageData(0, 0, image.naturalWidth, image.naturalHeight);
  return [all.height, all.width, [...all.data]];
}"""


class Scale:
    """From pixels to an axis's units. Without numbers on it, they stay pixels."""

    def __init__(self, ticks):
        numbered = len(ticks) > 1 and re.fullmatch(r"[-+.\de]+", ticks[0][1])
        (a, first), (b, last) = (ticks[0], ticks[-1]) if numbered else ((0, 0), (1, 1))
        self.pixel = (float(last) - float(first)) / (b - a)
        self.origin = float(first) - a * self.pixel
        self.blur = abs(self.pixel) / 10  # Marks and ticks are placed to a hundredth of a pixel.

    def __call__(self, pixels):
        return self.origin + self.pixel * np.asarray(pixels)


class Chart:
    def __init__(self, read):
        self.x, self.y, self.marks = Scale(read["x"]), Scale(read["y"]), read["marks"]

    def _numbers(self, style):
        paths = [path for each, path in self.marks if each == style]
        return [np.array(re.findall(r"[-.\d]+", path), float) for path in paths]

    def lines(self, style):
        """The points of each line, outline or dot."""
        return [np.stack([self.x(n[0::2]), self.y(n[1::2])], 1) for n in self._numbers(style)]

    def boxes(self, style):
        """Rows of left, right, bottom and top."""
        corners = np.concatenate([np.empty(0), *self._numbers(style)]).reshape(-1, 5).T
        left, bottom, right, top, _ = corners
        return np.stack([self.x(left), self.x(right), self.y(bottom), self.y(top)], 1)


class Browser:
    """Fails a test whose page logs anything, asks for anything, or is wider than the window."""

    def __init__(self, page):
        self.page, self.complaints, self.address = page, [], None
        page.on("console", lambda message: self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("request", self._on_request)

    def _on_request(self, request):
        if request.url != self.address and not request.url.startswith("data:"):
            self.complaints.append(f"a request for {request.url}")

    def open(self, file):
        file.read_text(encoding="utf-8")
        self.address = file.resolve().as_uri()
        self.page.goto(self.address)
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert self.complaints == []
        if folder := os.environ.get("PROVENN_SCREENSHOTS"):
            test = os.environ["PYTEST_CURRENT_TEST"].split("::")[-1].removesuffix(" (call)")
            name = re.sub(r"\W+", "_", test) + ".png"
            self.page.screenshot(path=Path(folder) / name, full_page=True)
        return self

    def texts(self, selector):
        return self.page.eval_on_selector_all(selector, "all => all.map(e => e.textContent)")

    def text(self, selector="body"):
        return " ".join(" ".join(self.texts(selector)).split())

    def charts(self):
        """By their descriptions."""
        return {read["name"]: Chart(read) for read in self.page.evaluate(READ_CHARTS)}

    def pixels(self, title):
        height, width, data = self.page.get_by_alt_text(title).evaluate(READ_PIXELS)
        return np.reshape(data, (height, width, 4))[:, :, :3]


@contextmanager
def chromium():
    """Nothing if it is not installed. It is offline, and can look up no host."""
    program = shutil.which("chromium")
    if program is None:
        yield None
        return
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        yield Browser(launched.new_page(offline=True, viewport={"width": 1040, "height": 800}))
        launched.close()
