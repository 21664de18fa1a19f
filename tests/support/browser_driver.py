"""Run by the Python that has Qt WebEngine: browser_driver.py PAGE SCRIPT SCREENSHOT WIDTH."""

import json
import sys

from PyQt5.QtCore import QTimer, QUrl
from PyQt5.QtWebEngineCore import QWebEngineUrlRequestInterceptor
from PyQt5.QtWebEngineWidgets import QWebEnginePage, QWebEngineView
from PyQt5.QtWidgets import QApplication

PAINT_MILLISECONDS = 1500

path, script, screenshot, width = sys.argv[1:]
address = QUrl.fromLocalFile(path)
seen = {"console": [], "requests": []}


class Page(QWebEnginePage):
    def javaScriptConsoleMessage(self, _level, message, *_):  # noqa: N802
        seen["console"].append(message)

    def javaScriptAlert(self, _origin, message):  # noqa: N802
        seen["console"].append(f"alert: {message}")


class Gate(QWebEngineUrlRequestInterceptor):
    def interceptRequest(self, request):  # noqa: N802
        if request.requestUrl() != address:
            seen["requests"].append(request.requestUrl().toString())
            request.block(True)


def finish(value):
    if screenshot:
        view.grab().save(screenshot)
    print(json.dumps(seen | {"value": value}), flush=True)
    application.quit()


def ran(value):
    QTimer.singleShot(PAINT_MILLISECONDS if screenshot else 0, lambda: finish(value))


application = QApplication(["browser"])
view, gate = QWebEngineView(), Gate()
page = Page(view)
page.profile().setUrlRequestInterceptor(gate)
view.setPage(page)
view.resize(int(width), 900)
view.loadFinished.connect(lambda _: page.runJavaScript(f"(() => {{ {script} }})()", ran))
view.load(address)
view.show()
application.exec_()
