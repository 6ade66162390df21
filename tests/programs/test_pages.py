"""The demo's front page, the live page and the chat example, in a browser. Screenshots go to the build's folder."""

import hashlib
import json
import re
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import ENTER, TAB, chromium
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


def form(path, method=""):
    return f"form[aria-label$='{method} {path}']"


ECHO, SOCKET_TOPIC = form("/ws"), form("/ws?topic=news")
COUNT, EVENTS_TOPIC = form("/events?n=10"), form("/events?topic=news")
PUBLISH, SLEEP = form("/topics/news", "POST"), form("/sleep?ms=500")
AN_HOUR = "/sleep?ms=3600000"

# For each element that matches: one of its colours, and the background that the colour is seen against.
COLOURS = """[...document.querySelectorAll(arguments[0])].map((each) => {
  let behind = arguments[1] === "color" ? each : each.parentElement;
  while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)") behind = behind.parentElement;
  return [getComputedStyle(each)[arguments[1]], getComputedStyle(behind).backgroundColor];
})"""


def start(card, target=None):
    if target:
        browser.type(f"{card} [name=path]", target)
    browser.click(f"{card} [type=submit]")


def state(card):
    return browser.evaluate("document.querySelector(arguments[0]).dataset.state", card)


def outcome(card, passing=("waiting", "open")):
    """Waits until the card has left the passing states. Gives its state, its summary and its text."""
    wait_until(lambda: state(card) not in passing)
    return state(card), browser.text(f"{card} output"), browser.text(f"{card} samp")


def send(card, target=None):
    start(card, target)
    _, summary, text = outcome(card)
    return int(summary[:3]), text


def listen(card, target=None):
    start(card, target)
    found = outcome(card, passing=["waiting"])
    assert found[0] == "open", found
    return int(found[1][:3])


def await_lines(card, *lines):
    browser.await_text(f"{card} samp", r"\A" + re.escape("".join(f"{line}\n" for line in lines)) + r"\Z")


def await_subscribers(server, count, topic="news"):
    wait_until(lambda: json.loads(curl(f"{server.url}/topics/{topic}")[1])["subscribers"] == count)


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = [int(each) / 255 for each in re.fullmatch(r"rgb\((\d+), (\d+), (\d+)\)", colour).groups()]
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def least_contrast(selector, colour):
    pairs = (sorted(map(luminance, pair)) for pair in browser.evaluate(COLOURS, selector, colour))
    return min((lighter + 0.05) / (darker + 0.05) for darker, lighter in pairs)


class FrontPage(Page):
    def test_every_form_gets_its_routes_answer(self):
        streams = {"WS /ws": 101, "WS /ws?topic=news": 101, "SSE /events?topic=news": 200}
        unusual = {
            "GET /sleep?ms=500&timeout_ms=100": 504,
            "GET /panic": 500,
            "POST /jobs?panic=1": 500,
            "POST /topics/news": 204,
        }
        with TemporaryDirectory() as folder, demo("--lab", "--static", folder) as server:
            Path(folder, "index.html").write_text(MARKUP)
            browser.open(server.url, height=1400)
            browser.await_text("main", "GET")
            self.assertEqual(browser.complaints(), [])
            cards = {
                name: f"form[aria-label='{name}']"
                for name in browser.evaluate("[...document.forms].map(each => each.ariaLabel)")
            }
            statuses = {name: listen(card) if name in streams else send(card)[0] for name, card in cards.items()}
            self.assertEqual(statuses, dict.fromkeys(cards, 200) | streams | unusual)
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
            self.assertEqual(listen(ECHO), 101)
            await_lines(ECHO, f"Zoë {MARKUP}")
            browser.type(f"{form('/events?n=10')} [name=path]", "/events?n=2")
            self.assertEqual(send(form("/events?n=10")), (200, "event 1 of 2\nevent 2 of 2\n"))
            browser.type("[name=files]", __file__)
            self.assertIn(hashlib.sha256(Path(__file__).read_bytes()).hexdigest(), send(form("/upload"))[1])
            self.assertEqual(browser.complaints(), [])

    def test_a_new_request_clears_the_old_result_and_replaces_one_that_still_runs(self):
        with demo() as server:
            browser.open(server.url)
            self.assertEqual(send(SLEEP, "/sleep?ms=1"), (200, "slept 1 ms\n"))
            start(SLEEP, AN_HOUR)
            self.assertEqual(outcome(SLEEP, passing=[]), ("waiting", "Waiting for an answer…", ""))
            self.assertEqual(send(SLEEP, "/sleep?ms=2"), (200, "slept 2 ms\n"))
            self.assertEqual(browser.complaints(), [])

    def test_a_button_keeps_the_keyboards_focus(self):
        def assert_focused(selector):
            self.assertTrue(browser.evaluate("document.activeElement.matches(arguments[0])", selector))

        with demo() as server:
            browser.open(server.url)
            browser.type(f"{SLEEP} [name=path]", "/sleep?ms=100")
            browser.press(TAB, ENTER)
            self.assertEqual(outcome(SLEEP)[0], "ok")
            assert_focused(f"{SLEEP} [type=submit]")

            browser.type(f"{EVENTS_TOPIC} [name=path]", "/events?topic=keys")
            browser.press(TAB, ENTER)
            browser.await_text(f"{EVENTS_TOPIC} output", "listening")
            assert_focused(f"{EVENTS_TOPIC} [type=submit]")
            browser.press(TAB, ENTER)
            self.assertEqual(outcome(EVENTS_TOPIC)[0], "stopped")
            await_subscribers(server, 0, "keys")
            assert_focused(f"{EVENTS_TOPIC} [name=stop][aria-disabled=true]:not(:disabled)")

    def test_every_state_is_legible_and_fits_a_phone_in_both_colour_schemes(self):
        papers = set()
        with demo() as server:
            for scheme in "light", "dark":
                with self.subTest(scheme):
                    browser.open(server.url, width=320, height=1500, scheme=scheme)
                    send(form("/hello/world"), "/hello/" + "w" * 400)
                    start(SLEEP, AN_HOUR)
                    listen(ECHO)
                    send(COUNT, "/events?n=many")
                    listen(EVENTS_TOPIC)
                    browser.click(f"{EVENTS_TOPIC} [name=stop]")
                    send(PUBLISH)
                    states = browser.evaluate("[...document.forms].flatMap(each => each.dataset.state ?? [])")
                    self.assertEqual(set(states), {"ok", "waiting", "open", "failed", "stopped"})

                    self.assertGreaterEqual(least_contrast("h1, p, b, input, button, output, samp", "color"), 4.5)
                    self.assertGreaterEqual(least_contrast("input, button", "borderTopColor"), 3)
                    papers.add(browser.evaluate(COLOURS, "h1", "color")[0][1])
                    self.assert_fits()
                    heights = "[...document.querySelectorAll('button:not([hidden])')].map(each => each.offsetHeight)"
                    self.assertGreaterEqual(min(browser.evaluate(heights)), 44)
                    scrolling = f"{form('/hello/world')} samp[tabindex='0']"
                    self.assertIn("w" * 400, browser.text(scrolling))
                    browser.evaluate("document.querySelector(arguments[0]).scrollIntoView()", SLEEP)
                    browser.photograph(f"front-phone-{scheme}")
            browser.open("about:blank")
        self.assertEqual(len(papers), 2)


class FrontPageStreams(Page):
    def assert_failed(self, card, summary, text=""):
        found = outcome(card)
        self.assertEqual(found[0], "failed", found)
        self.assertRegex(found[1], summary)
        self.assertIn(text, found[2])

    def start_every_stream(self, server):
        browser.open(server.url)
        listen(SOCKET_TOPIC)
        listen(EVENTS_TOPIC)
        listen(COUNT, "/events?n=1000000")
        listen(form("/json"), "/events?n=1000000")
        browser.await_text(f"{COUNT} samp", "event 2 of")

    def test_a_shutdown_is_told_as_a_cut_and_what_came_before_stays(self):
        with demo() as server:
            self.start_every_stream(server)
        self.assert_failed(COUNT, r"^The stream was cut after \d+ events: the server ended it", "event 2 of")
        self.assert_failed(form("/json"), "^The stream was cut")
        self.assert_failed(EVENTS_TOPIC, "^The stream was cut after 0 events: the server ended it")
        self.assert_failed(SOCKET_TOPIC, "code 1001: the server is shutting down")

    def test_a_crash_is_told_as_a_lost_connection_and_then_as_no_answer(self):
        with demo() as server:
            self.start_every_stream(server)
            server.kill()
        for card in COUNT, EVENTS_TOPIC, SOCKET_TOPIC:
            self.assert_failed(card, "was cut.*: the connection was lost")
        for card in COUNT, SOCKET_TOPIC, SLEEP:
            start(card)
            self.assert_failed(card, "^No answer: the server could not be reached")

    def test_a_body_that_breaks_off_is_not_called_a_success(self):
        with demo() as server:
            browser.open(server.url)
            # No route of the demo can be made to stop part-way through a short body.
            browser.evaluate(
                "void (window.fetch = async () =>"
                "  new Response(new ReadableStream({ pull: (body) => body.error(new Error('reset')) })))"
            )
            start(SLEEP)
            self.assert_failed(SLEEP, "^The answer was cut.*reset")

    def test_a_stream_that_is_whole_is_not_called_cut(self):
        with demo() as server:
            browser.open(server.url)
            for target, count in ("/events", 10), ("/events?n=1", 1), ("/events?n=0", 0):
                self.assertEqual(send(COUNT, target)[1].count("\n"), count)
                self.assertEqual(state(COUNT), "ok")

    def test_both_kinds_of_subscriber_get_a_topic_as_text_until_they_are_stopped(self):
        with demo() as server:
            browser.open(server.url)
            listen(SOCKET_TOPIC)
            listen(EVENTS_TOPIC)
            browser.type(f"{PUBLISH} [name=body]", f"Zoë {MARKUP}")
            self.assertEqual(send(PUBLISH), (204, ""))
            curl("--data-binary", "one\n\ndata: two", f"{server.url}/topics/news")
            lines = f"Zoë {MARKUP}", "one", "", "data: two"
            for left, card in (1, SOCKET_TOPIC), (0, EVENTS_TOPIC):
                await_lines(card, *lines)
                browser.click(f"{card} [name=stop]")
                await_subscribers(server, left)
                self.assertEqual(outcome(card)[0], "stopped")
                await_lines(card, *lines)
            self.assertEqual(browser.complaints(), [])

    def test_leaving_the_page_ends_its_subscriptions(self):
        with demo() as server:
            self.start_every_stream(server)
            await_subscribers(server, 2)
            browser.open("about:blank")
            await_subscribers(server, 0)

    def test_a_long_event_arrives_whole_and_only_the_latest_text_is_kept(self):
        with demo() as server:
            browser.open(server.url)
            listen(EVENTS_TOPIC)
            for letter in "éü":
                curl("--data-binary", letter * 32000, f"{server.url}/topics/news")
            await_lines(EVENTS_TOPIC, "é" * 32000, "ü" * 32000)
            curl("--data-binary", "z" * 33533, f"{server.url}/topics/news")
            await_lines(EVENTS_TOPIC, "", "ü" * 32000, "z" * 33533)

    def test_a_websocket_stays_open_for_more_messages_and_a_new_target_replaces_it(self):
        with demo() as server:
            browser.open(server.url)
            browser.type(f"{ECHO} [name=body]", "first")
            listen(ECHO, "/ws?topic=old#fragment")
            await_lines(ECHO, "first")
            curl("--data-binary", "published", f"{server.url}/topics/old")
            await_lines(ECHO, "first", "published")
            browser.type(f"{ECHO} [name=body]", "second")
            start(ECHO)
            await_lines(ECHO, "first", "published", "second")

            listen(ECHO, "/ws?topic=new")
            await_subscribers(server, 0, "old")
            await_subscribers(server, 1, "new")
            await_lines(ECHO, "second")
            self.assertEqual(state(ECHO), "open")

    def test_a_refusal_shows_its_reason(self):
        long_topic = "?topic=" + "t" * 101
        with demo() as server:
            browser.open(server.url)
            for card, target, summary, text in (
                (COUNT, "/events?n=many", "^400", curl(f"{server.url}/events?n=many")[1].strip()),
                (COUNT, f"/events{long_topic}", "^400", "at most 100 bytes"),
                (COUNT, "/plaintext", "^Not an event stream: 200", ""),
                (ECHO, f"/ws{long_topic}", "^400", "at most 100 bytes"),
                (ECHO, "/nowhere", "^404", ""),
                (ECHO, "/events?topic=endless", "^Not a WebSocket: 200", ""),
            ):
                with self.subTest(target):
                    start(card, target)
                    self.assert_failed(card, summary, text)

    def test_a_handshake_that_fails_on_the_way_is_told_from_a_refusal(self):
        with demo() as server:
            browser.open(server.url)
            # The browser fails the handshake, since the server agrees to no subprotocol.
            browser.evaluate("void (WebSocket = class extends WebSocket { constructor(url) { super(url, 'none'); } })")
            start(ECHO)
            self.assert_failed(ECHO, "^The handshake failed", "proxy")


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
