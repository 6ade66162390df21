"""Server CPU for routes that read from PostgreSQL and Redis, both over TCP."""

import functools
import html
import os
import shutil
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from .. import costs, host, launch, programs, report, versions, wrk
from ..errors import BenchError
from ..options import Options
from ..programs import Command
from ..routes import PLAINTEXT, Route
from ..servers import LOOPBACK, Server, Site

_SCHEMA = """
    CREATE TABLE notes AS SELECT n AS id, 'note ' || n AS text FROM generate_series(1, 10000) n;
    ALTER TABLE notes ADD PRIMARY KEY (id);
    CREATE TABLE dozen AS SELECT n AS id, format('{}', n * 5 % 13) AS text FROM generate_series(1, 12) n;
    ANALYZE"""
_LINE = "Line %s of a dozen, with <b>marks</b> to escape & some more words"
_ROWS = sorted((_LINE % (n * 5 % 13), n) for n in range(1, 13))
_PAGE = "".join(f"<tr><td>{n}</td><td>{html.escape(text)}</td></tr>" for text, n in _ROWS)

_ONE_ROW = Route("/notes/4711", "application/json", b'{"id":4711,"text":"note 4711"}')
_DOZEN = Route("/dozen", "text/html; charset=utf-8", f"<table>{_PAGE}</table>".encode())
_GET = Route("/get", PLAINTEXT.content_type, PLAINTEXT.body)
_GOROUTINES = 256
_GETS_EACH = 500


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "stores: server CPU per request that reads from PostgreSQL or Redis",
        f"the server on CPU {cpus.server}; wrk, PostgreSQL and Redis on CPU {cpus.client}; pools of 16 for PostgreSQL; "
        f"medians (quartiles) of {options.rounds} interleaved rounds",
        [
            versions.dunlin(),
            versions.go(),
            *map(versions.debian, ["libpq5", "golang-github-lib-pq-dev", "golang-github-gomodule-redigo-dev"]),
        ],
    )
    with (
        launch.running(Server("PostgreSQL", _postgres), cpu=cpus.client) as postgres,
        launch.running(Server("Redis", _redis), cpu=cpus.client) as redis,
    ):
        cli = programs.installed("redis-server").with_name("redis-cli")
        programs.output_of([cli, "-p", str(redis.site.port), "SET", "greeting", _GET.body.decode()])
        conninfo = f"host={LOOPBACK} port={postgres.site.port} user=bench dbname=postgres sslmode=disable"

        def server(name: str, *start: str | Path) -> Server:
            return Server(name, lambda site: ["env", *start, site.address, conninfo, redis.site.address])

        dunlin, epoll = (
            server(f"dunlin on {poller}", f"DUNLIN_POLLER={poller}", programs.released("dunlin-stores"))
            for poller in ("io_uring", "epoll")
        )
        pipelined = server("dunlin, pipelined", programs.released("dunlin-stores"), "--pipelined")
        go = server("Go", "GOMAXPROCS=1", programs.debian_go_peer("stores"))
        careless = server("Go, never cancelling", "GOMAXPROCS=1", programs.debian_go_peer("stores"), "-cancels=false")

        def compare(title: str, tester: costs.Tester, *more: Server) -> None:
            result = costs.compare([dunlin, epoll, go, *more], tester, cpu=cpus.server, round_count=options.rounds)
            result.print_table(title, dunlin, {go: 1 / 2})
            if pipelined in more:
                result.print_table(title, pipelined, {go: 1 / 2})

        def driver(route: Route) -> costs.Tester:
            return functools.partial(wrk.drive, load=wrk.Load(route), cpu=cpus.client)

        compare("One row", driver(_ONE_ROW), pipelined, careless)
        compare("A dozen rows, sorted and rendered", driver(_DOZEN), pipelined, careless)
        compare(f"A Redis GET from {_GOROUTINES} goroutines", _many_gets)
        compare("A route with a Redis GET", driver(_GET))


def _many_gets(instance: launch.Instance) -> costs.Work:
    count = _GOROUTINES * _GETS_EACH
    start = time.monotonic()
    with closing(HTTPConnection(LOOPBACK, instance.site.port, timeout=60)) as connection:
        connection.request("GET", f"/gets/{_GETS_EACH}")
        answer = connection.getresponse().read().decode()
    if answer != str(count * len(_GET.body)):
        raise BenchError(f"{instance.name}: {count} GETs brought {answer} bytes")
    return costs.Work(count, count / (time.monotonic() - start))


def _postgres(site: Site) -> Command:
    """PostgreSQL refuses to run as root."""
    folder = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).parent
    as_owner: Command = ["env", f"--chdir={site.directory}"]
    if os.geteuid() == 0:
        shutil.chown(site.directory, "nobody")
        as_owner = [*as_owner, "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    programs.output_of([*as_owner, folder / "initdb", "-D", "data", "--username=bench", "--auth=trust", "--no-sync"])
    (site.directory / "schema.sql").write_text(_SCHEMA.format(_LINE).replace("\n", " "))
    programs.output_of([*as_owner, "sh", "-c", '"$0" --single -D data postgres <schema.sql', folder / "postgres"])
    return [*as_owner, folder / "postgres", "-D", "data", "-h", LOOPBACK, "-p", str(site.port), "-k", site.directory]


def _redis(site: Site) -> Command:
    return [programs.installed("redis-server"), "--bind", LOOPBACK, "--port", str(site.port), "--save", ""]
