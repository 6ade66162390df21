"""The demo's front page, the live page and the chat example, in a browser. Screenshots go to the build's folder."""

import hashlib
import re
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import chromium
from support import curl, demo, make_certificate, needs, serving, wait_until

MARKUP = "<img src=x onerror=alert(1)>"


@needs("chromedriver")
def setUpModule():
    global browser
    browser = unittest.enterModuleContext(chromium())


class Page(unittest.TestCase):
    def setUp(self):
        browser.open("about:blank")
        browser.complaints()

    def assert_self_contained(self, origin):
        loaded = browser.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
        self.assertTrue(loaded)
        self.assertEqual([url for url in loaded if not url.startswith(origin + "/")], [])

    def assert_fits(self):
        self.assertLessEqual(browser.evaluate("document.documentElement.scrollWidth - innerWidth"), 0)


def form(path):
    return f"form:has([name=path][value='{path}'])"


def send(selector):
    browser.click(f"{selector} button")
    return int(browser.await_text(f"{selector} small", r"^\d+")[0]), browser.text(f"{selector} samp")


class FrontPage(Page):
    def test_every_form_gets_its_routes_answer(self):
        failures = {"/sleep?ms=500&timeout_ms=100": 504, "/panic": 500, "/jobs?panic=1": 500, "/ws": 101}
        with TemporaryDirectory() as folder, demo("--lab", "--static", folder) as server:
            Path(folder, "index.html").write_text(MARKUP)
            browser.open(server.url, height=1400)
            browser.await_text("main", "GET")
            self.assertEqual(browser.complaints(), [])
            paths = browser.evaluate("[...document.querySelectorAll('[name=path]')].map(each => each.value)")
            statuses = {path: send(form(path))[0] for path in paths}
            self.assertEqual(statuses, dict.fromkeys(paths, 200) | failures)
            self.assertEqual(browser.text(f"{form('/static/')} samp"), MARKUP)
            self.assert_self_contained(server.url)
            browser.photograph("front")

    def test_what_a_visitor_types_and_picks_is_sent_and_stays_text(self):
        with demo() as server:
            browser.open(server.url, width=360)
            browser.type(f"{form('/hello/world')} [name=path]", f" hello/Zoë {MARKUP}")
            self.assertEqual(send(form("/hello/world")), (200, f"Hello, Zoë {MARKUP}!"))
            browser.type(f"{form('/echo')} [name=body]", "a=1&b")
            self.assertEqual(send(form("/echo")), (200, "a=1&b"))
            browser.type("[name=files]", __file__)
            self.assertIn(hashlib.sha256(Path(__file__).read_bytes()).hexdigest(), send(form("/upload"))[1])
            self.assertIn("It needs --lab", browser.text(form("/panic")))
            self.assertEqual(browser.complaints(), [])
            self.assert_fits()

    def test_websocket_and_events_work_beside_http2(self):
        with TemporaryDirectory() as folder, demo(*make_certificate(folder)) as server:
            browser.open(server.url)
            self.assertEqual(browser.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol"), "h2")
            browser.type(f"{form('/ws')} [name=body]", f"Zoë {MARKUP}")
            self.assertEqual(send(form("/ws")), (101, f"Zoë {MARKUP}"))
            browser.type(f"{form('/events?n=10')} [name=path]", "/events?n=2")
            self.assertEqual(send(form("/events?n=10")), (200, "event 1 of 2\nevent 2 of 2\n"))
            browser.type("[name=files]", __file__)
            self.assertIn(hashlib.sha256(Path(__file__).read_bytes()).hexdigest(), send(form("/upload"))[1])
            self.assertEqual(browser.complaints(), [])


class Chat(Page):
    def test_a_line_reaches_the_others_as_text_and_a_shutdown_is_told(self):
        with serving("example-web-chat", "127.0.0.1:0") as server:
            browser.open(server.url, width=360, height=500)
            browser.type("#join input", "<b>Zoë")
            browser.click("#join button")
            browser.await_text("ol", "<b>Zoë joined")
            browser.evaluate("(window.ann = new WebSocket(`ws://${location.host}/room?name=Ann`)).url")
            browser.await_text("ol", "Ann joined")
            browser.evaluate(
                "void ann.addEventListener('message', ({ data }) => {"
                "  const { text } = JSON.parse(data);"
                "  if (text) { ann.send(`I heard ${text}`); ann.close(); }"
                "})"
            )
            browser.type("#say input", MARKUP)
            browser.click("#say button")
            browser.await_text("ol", re.escape(f"<b>Zoë: {MARKUP}\nAnn: I heard {MARKUP}\nAnn left"))
            self.assert_fits()
            browser.photograph("chat")
        browser.await_text("ol", "the server is shutting down")
        self.assertEqual(browser.complaints(), [])


class LivePage(Page):
    def test_it_follows_the_traffic_and_says_when_the_server_has_gone(self):
        with demo("--admin", "127.0.0.1:0", "--procs", "3") as server:
            browser.open(server.admin_url + "/debug", width=360)
            browser.await_text("#status", f"live: process {server.process.pid}")
            self.assertEqual(browser.evaluate("document.querySelectorAll('#processors tr').length"), 3)
            self.assertTrue(browser.evaluate("document.querySelector('#lab').hidden"))
            curl(f"{server.url}/plaintext", f"{server.url}/json")
            browser.await_text("#requests small", "^2 in all")
            wait_until(lambda: curl(f"{server.url}/plaintext") and "p99" in browser.text("#latency"))
            self.assertEqual(browser.complaints(), [])
            self.assert_self_contained(server.admin_url)
            self.assert_fits()
        browser.await_text("#status", "no answer")

    def test_the_lab_shows_the_runtime_dealing_with_each_misdeed(self):
        with demo("--admin", "127.0.0.1:0", "--procs", "2", "--lab") as server:
            browser.open(server.admin_url)

            def press_until(button, selector, pattern):
                """What an action does may be over before the page next looks."""
                press = f"document.querySelector('#actions :nth-child({button})').click()"
                wait_until(lambda: browser.evaluate(press) or re.search(pattern, browser.text(selector)))

            browser.click("#actions :nth-child(1)")
            browser.await_text("#preemptions small", "^[1-9]")
            press_until(1, "#load output", "^[1-9]")
            press_until(2, "#activities", r"blocking call\s+8")
            press_until(3, "#handoffs small", "^[1-9]")
            press_until(4, "#activities", r"sleep\s+1,000")
            browser.photograph("live")
            wait_until(lambda: browser.evaluate("document.querySelector('button:disabled') === null"))
            self.assertIn("done", browser.text("#outcome"))
            self.assertEqual(browser.complaints(), [])


if __name__ == "__main__":
    unittest.main()
