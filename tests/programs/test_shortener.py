"""The link shortener, on a PostgreSQL of its own."""

import asyncio
import csv
import http.client
import io
import json
import select
import signal
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryDirectory

from support import BUILD, HANG_LIMIT, ROOT, make_certificate, metric, needs, run, serving, wait_until

sys.path += [str(ROOT / "examples" / "shortener"), "/usr/lib/python3/dist-packages"]
import scratch
import websockets

TOKEN = "a-token-for-the-tests"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}
NO_BATCHES = "--batch-ms=86400000"


@needs("initdb")
def setUpModule():
    global database
    database = unittest.enterModuleContext(scratch.postgres())


def psql():
    return "psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", database.conninfo


def sql(statement):
    result = run(*psql(), "--command", statement)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def stored_clicks():
    return int(sql("SELECT sum(clicks) FROM links"))


def sessions(condition="true"):
    pooled = "query NOT LIKE 'LISTEN%' AND query != ''"
    return sql(
        f"SELECT pid FROM pg_stat_activity WHERE application_name = 'shortener' AND {pooled} AND {condition}"
    ).split()


def blocked_sessions():
    return sessions("wait_event_type = 'Lock'")


@contextmanager
def links_locked():
    with subprocess.Popen(psql(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        print("BEGIN; LOCK TABLE links; SELECT 'locked';", file=holder.stdin, flush=True)
        assert holder.stdout.readline() == "locked\n"
        yield


@contextmanager
def outage(mode="fast"):
    database.stop(mode)
    try:
        yield
    finally:
        database.start()


def command(*flags):
    places = "--listen=127.0.0.1:0", "--admin=127.0.0.1:0", f"--database={database.conninfo}"
    times = f"--timeout-ms={HANG_LIMIT * 1000}", "--drain-delay-ms=0"
    return BUILD / "bin" / "shortener", *places, f"--token={TOKEN}", *times, *flags


class Shortener(unittest.TestCase):
    def start(self, *flags):
        sql("DROP TABLE IF EXISTS links, click_batches, dunlin_migrations")
        self.server = self.enterContext(serving(*command(*flags)))

    def connect(self):
        return closing(http.client.HTTPConnection(*self.server.address, timeout=HANG_LIMIT))

    def call(self, method, target, body=None, headers=AUTHORIZED):
        with self.connect() as connection:
            connection.request(method, target, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            response.content = response.read().decode()
        return response

    def api(self, method, target, body=None, **options):
        response = self.call(method, "/api" + target, body, **options)
        return response.status, json.loads(response.content or "null")

    def create(self, code=None, url="https://example.com/", **more):
        status, link = self.api("POST", "/links", {"url": url, "code": code, **more})
        self.assertEqual(status, 201, link)
        return link

    def click(self, code):
        self.assertEqual(self.call("GET", f"/{code}", headers={}).status, 302)


class Api(Shortener):
    def setUp(self):
        self.start("--batch-ms=10")

    def test_a_link_is_made_followed_counted_and_deleted(self):
        link = self.create(url="https://example.com/a b?é", title="Ünï")
        code = link["code"]
        self.assertEqual(self.api("GET", f"/links/{code}"), (200, link))
        self.assertEqual(self.call("HEAD", f"/{code}").getheader("Location"), "https://example.com/a%20b?%C3%A9")
        for _ in range(3):
            self.click(code)
        wait_until(lambda: self.api("GET", f"/links/{code}")[1]["clicks"] == 3)
        self.assertEqual(metric(self.server, 'shortener_lookups_total{cache="hit"}'), 3)

        self.assertEqual(self.api("DELETE", f"/links/{code}"), (204, None))
        self.assertEqual(self.call("GET", f"/{code}").status, 404)
        self.assertEqual(self.api("DELETE", f"/links/{code}"), (404, {"error": "no such link"}))

    def test_every_route_needs_the_token(self):
        for target in "/links", "/links/a", "/links.csv", "/live", f"/links?access_token={TOKEN}":
            for headers in {}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": f"Basic {TOKEN}"}:
                self.assertEqual(self.api("GET", target, headers=headers)[0], 401, (target, headers))
        self.assertEqual(self.api("GET", "/links", headers={"Authorization": f"bearer  {TOKEN}"}), (200, []))

    def test_a_refusal_names_the_field_and_stores_nothing(self):
        good = {"url": "https://example.com/"}
        for field, values in {
            "url": [None, 7, "", "javascript:alert(1)", "https://", "https://a/\r\nb: c", "https://a/" + "b" * 2048],
            "code": [7, "a/b", "-a", "api", "é", "a" * 65],
            "title": ["a\0b", "a" * 501],
        }.items():
            for value in values:
                status, answer = self.api("POST", "/links", good | {field: value})
                self.assertEqual((status, f'"{field}"' in answer["error"]), (400, True), (value, answer))
        self.assertEqual(self.api("POST", "/links", "{")[0], 400)
        self.assertIn("limit", self.api("GET", "/links?limit=0")[1]["error"])
        self.assertEqual(self.api("GET", "/links"), (200, []))

    def test_what_people_paste_is_cleaned(self):
        link = self.create(" home\n", " HTTPS://example.com/ \r\n")
        self.assertEqual((link["code"], link["url"]), ("home", "HTTPS://example.com/"))
        self.click("home/")
        self.assertEqual(self.api("POST", "/links", {"url": "http://a", "code": "home"})[0], 409)

    def test_text_stays_text(self):
        titles = ["'); DROP TABLE links; --", 'a,"b"\r\nc', "{$1} \\x"]
        for number, title in enumerate([*titles, "=1+1"]):
            self.assertEqual(self.create(f"c{number}", title=title)["title"], title)
        rows = csv.DictReader(io.StringIO(self.call("GET", "/api/links.csv").content, newline=""))
        self.assertEqual([row["title"] for row in rows], [*titles, "'=1+1"])
        for code in "%27%20OR%20true--", "%00", "%ff":
            self.assertEqual(self.call("GET", f"/{code}").status, 404)

    def test_the_list_and_the_export_have_every_link(self):
        sql("INSERT INTO links (id, code, url, title) SELECT n, n, 'http://a', '' FROM generate_series(1, 1700) n")
        codes = sorted(map(str, range(1, 1701)))
        export = self.call("GET", "/api/links.csv")
        self.assertEqual(export.getheader("Transfer-Encoding"), "chunked")
        self.assertEqual([row["code"] for row in csv.DictReader(io.StringIO(export.content))], codes)
        self.assertEqual([link["code"] for link in self.api("GET", f"/links?after={codes[9]}")[1]], codes[10:110])

    def test_the_feed_of_another_instance_tells_what_happens(self):
        other = self.enterContext(serving(*command()))

        async def watch():
            url = f"{other.url.replace('http', 'ws')}/api/live?access_token={TOKEN}"
            connected = socket.create_connection(other.address)
            async with websockets.connect(url, sock=connected, origin="https://dashboard.test") as feed:
                self.create("a")
                self.click("a")
                events = [json.loads(await feed.recv()) for _ in range(2)]
                self.api("DELETE", "/links/a")
                return [*events, json.loads(await feed.recv())]

        events = asyncio.run(asyncio.wait_for(watch(), HANG_LIMIT))
        seen = [(each["event"], each["code"], each.get("clicks")) for each in events]
        self.assertEqual(seen, [("created", "a", 0), ("clicked", "a", 1), ("deleted", "a", None)])


class Faults(Shortener):
    def test_a_hang_up_cancels_the_query_and_keeps_the_connection(self):
        self.start("--connections=1")
        with links_locked():
            with self.connect() as caller:
                caller.request("GET", "/api/links", headers=AUTHORIZED)
                session = wait_until(blocked_sessions)
            wait_until(lambda: sessions("state = 'idle'") == session)
        self.assertIn("canceling statement due to user request", (database.folder / "log").read_text())
        self.create("a")
        self.assertEqual(sessions(), session)

    def test_the_pool_is_bounded_and_the_cache_needs_none_of_it(self):
        self.start("--connections=3", NO_BATCHES)
        self.create("a")
        self.click("a")
        with ThreadPoolExecutor(10) as callers, links_locked():
            answers = [callers.submit(self.api, "GET", "/links/a") for _ in range(10)]
            wait_until(lambda: metric(self.server, "dunlin_http_connections") >= 10)
            wait_until(lambda: len(blocked_sessions()) == 3)
            self.click("a")
        self.assertEqual([each.result()[0] for each in answers], [200] * 10)
        self.assertEqual(len(sessions()), 3)

    def test_it_rides_out_restarts_under_load(self):
        self.start("--batch-ms=5")
        done, made = threading.Event(), []

        def visit():
            while not done.is_set():
                code = self.create()["code"]
                self.click(code)
                self.click(code)
                made.append(code)

        def await_more_visits():
            enough = len(made) + 50
            wait_until(lambda: len(made) >= enough or any(each.done() for each in visits))

        with ThreadPoolExecutor(4) as visitors:
            visits = [visitors.submit(visit) for _ in range(4)]
            try:
                for mode in "fast", "immediate":
                    await_more_visits()
                    with outage(mode):
                        self.server.await_log("PostgreSQL is unavailable")
                await_more_visits()
            finally:
                done.set()
        for each in visits:
            each.result()
        self.assertEqual(self.server.stop(), 0)
        self.assertEqual(sql("SELECT count(*), min(clicks), max(clicks) FROM links"), f"{len(made)}|2|2")

    def test_dead_connections_in_the_pool_delay_no_request(self):
        self.start("--connections=5")
        for _ in range(5):
            self.create()
        with outage():
            pass
        self.create()
        self.assertNotIn("PostgreSQL is unavailable", "".join(self.server.log))

    def test_it_starts_past_a_silent_host(self):
        folder = self.enterContext(TemporaryDirectory())
        silent = self.enterContext(socket.socket(socket.AF_UNIX))
        silent.bind(f"{folder}/.s.PGSQL.5432")
        silent.listen()
        self.start(f"--database={database.conninfo} host={folder},{database.folder} connect_timeout=2")
        self.create()

    def test_an_outage_that_outlasts_a_request_is_a_503(self):
        self.start("--timeout-ms=5000")
        with outage():
            answer = self.api("GET", "/links")
        self.assertEqual(answer, (503, {"error": "the database is unavailable"}))

    def test_sigterm_under_load_loses_no_click(self):
        def click_until_refused():
            with self.connect() as connection, suppress(ConnectionError):
                while True:
                    connection.request("GET", "/a")
                    response = connection.getresponse()
                    response.read()
                    statuses.append(response.status)

        for batches in NO_BATCHES, "--batch-ms=1":
            self.start(batches)
            self.create("a")
            statuses = []
            with ThreadPoolExecutor(4) as visitors:
                visits = [visitors.submit(click_until_refused) for _ in range(4)]
                wait_until(lambda seen=statuses: len(seen) >= 500)
                self.assertEqual(self.server.stop(), 0)
            for each in visits:
                each.result()
            self.assertEqual(statuses, [302] * stored_clicks())

    def test_sigterm_in_an_outage_waits_for_the_database(self):
        self.start(NO_BATCHES, f"--final-timeout-ms={HANG_LIMIT * 1000}")
        self.create("a")
        self.click("a")
        with outage():
            self.click("a")
            self.server.process.send_signal(signal.SIGTERM)
            self.server.await_log("PostgreSQL is unavailable")
        self.assertEqual((self.server.process.wait(HANG_LIMIT), stored_clicks()), (0, 2))

    def test_clicks_that_cannot_be_stored_are_reported(self):
        self.start(NO_BATCHES, "--final-timeout-ms=100")
        self.create("a")
        self.click("a")
        with outage():
            self.server.kill(signal.SIGTERM)
        self.server.await_log("did not take the last 1 clicks")
        self.assertEqual(self.server.process.returncode, 1)

    def test_bad_settings_are_named(self):
        for flags, cause in [
            (["--token=short"], "at least 16"),
            (["--database=nonsense=1"], "invalid connection option"),
            ([f"--database=host={database.folder}/nowhere", "--timeout-ms=1000"], "nowhere"),
            ([f"--database={database.conninfo} host=/none,{database.folder} dbname=x", "--timeout-ms=1000"], '"x"'),
        ]:
            result = run(*command(*flags))
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(cause, result.stderr)


class Relay(socketserver.BaseRequestHandler):
    """Before it passes on the answer to the next statement that has `server.marker`, it asks `server.passes()`."""

    def handle(self):
        with socket.socket(socket.AF_UNIX) as upstream, suppress(ConnectionError):
            upstream.connect(str(database.folder / ".s.PGSQL.5432"))
            held = None
            while ready := select.select([self.request, upstream], [], [])[0]:
                if not (piece := ready[0].recv(1 << 16)):
                    return
                if ready[0] is self.request:
                    if (marker := self.server.marker) and marker in piece:
                        self.server.marker, held = None, b""
                    upstream.sendall(piece)
                elif held is None:
                    self.request.sendall(piece)
                elif (held := held + piece).endswith(b"Z\0\0\0\5I"):  # ReadyForQuery, which follows the commit
                    if not self.server.passes():
                        return
                    self.request.sendall(held)
                    held = None


class LateAndLostAnswers(Shortener):
    def setUp(self):
        folder = self.enterContext(TemporaryDirectory())
        self.relay = self.enterContext(socketserver.ThreadingUnixStreamServer(f"{folder}/.s.PGSQL.5432", Relay))
        self.relay.marker = None
        threading.Thread(target=self.relay.serve_forever, args=[0.01]).start()
        self.addCleanup(self.relay.shutdown)
        self.start(NO_BATCHES, f"--database={database.conninfo} host={folder}")

    def intercept(self, marker, passes=lambda: False):
        self.relay.passes, self.relay.marker = passes, marker

    def test_a_statement_whose_answer_is_lost_takes_effect_once(self):
        self.intercept(b"INSERT INTO links")
        self.create("a")
        self.assertIsNone(self.relay.marker)
        self.intercept(b"INSERT INTO click_batches")
        self.click("a")
        self.assertEqual((self.server.stop(), self.relay.marker, stored_clicks()), (0, None, 1))

    def test_a_look_up_that_a_delete_overtakes_is_not_cached(self):
        self.create("a")
        self.intercept(b"SELECT id, url", lambda: self.api("DELETE", "/links/a"))
        self.click("a")
        self.assertEqual(self.call("GET", "/a").status, 404)


class BehindTls(unittest.TestCase):
    """PostgreSQL's own records are short, but a proxy's need not be."""

    def answer_once(self, listener, tls):
        def message(kind, body=b""):
            return kind + (len(body) + 4).to_bytes(4) + body

        plain = self.enterContext(listener.accept()[0])
        plain.recv(8)
        plain.sendall(b"S")
        client = self.enterContext(tls.wrap_socket(plain, server_side=True))
        client.recv(4096)
        client.sendall(message(b"R", bytes(4)) + message(b"Z", b"I"))
        client.recv(4096)
        head = message(b"T", b"\0\1a\0" + bytes(18))
        rows = [message(b"D", b"\0\1" + size.to_bytes(4) + b"x" * size) for size in [989] * 32 + [700]]
        client.sendall(head + b"".join(rows) + message(b"C", b"SELECT 33\0") + message(b"Z", b"I"))
        client.settimeout(HANG_LIMIT)
        return client.recv(4096)

    def test_an_answer_in_two_full_records_is_read_to_its_end(self):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*make_certificate(self.enterContext(TemporaryDirectory()))[1::2])
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(HANG_LIMIT)
        conninfo = f"host=127.0.0.1 port={listener.getsockname()[1]} sslmode=require gssencmode=disable"
        with subprocess.Popen(command(f"--database={conninfo}"), stderr=subprocess.DEVNULL) as service:
            try:
                self.assertIn(b"BEGIN", self.answer_once(listener, tls))
            finally:
                service.kill()


if __name__ == "__main__":
    unittest.main()
