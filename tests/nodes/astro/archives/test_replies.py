"""What a service may do wrong, and what is kept of its answers."""

import gzip
import threading
import time
from urllib.parse import parse_qs

import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, AflakWarning, Table
from aflakpy.disk.settings import data_folder
from aflakpy.editor.controls.rows import Field
from aflakpy.editor.session.document import Document
from aflakpy.editor.workspace import Workspace
from aflakpy.network import http, signed
from aflakpy.packs.registry import installed
from aflakpy.runtime.context import Context
from aflakpy.runtime.errors import Cancelled
from aflakpy.user import answers
from aflakpy_nodes import astro
from aflakpy_nodes.astro.archives import service, tap
from tests.support import commands
from tests.support.hands import Hands
from tests.support.replies import links, resource, sesame, status, texts, votable
from tests.support.toys import Builder, until
from tests.support.web import serving

QUERY = "SELECT * FROM stars"


def sending(*arguments, **headers):
    return lambda request: request.send(*arguments, **headers)


def in_turn(*replies):
    """The last one is given from then on."""
    left = list(replies)
    return lambda request: (left.pop(0) if len(left) > 1 else left[0])(request)


def by_path(**replies):
    def reply(request):
        request.body = request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()
        last = request.path.partition("?")[0].rpartition("/")[2].replace("async", "jobs")
        replies.get(last, sending(status=404))(request)

    return reply


def job(result=b"", phase=b"COMPLETED", **others):
    return by_path(
        jobs=sending(status=303, Location="/async/one"),
        one=sending(b"<job/>"),
        phase=sending(phase),
        result=sending(result),
        **others,
    )


def dropped(request):
    request.send(votable()[:50], Content_Length=len(votable()))


def dripping(request):
    request.send(Content_Length=None)
    for _ in range(100):
        request.wfile.write(b" ")
        time.sleep(0.02)


def cone(server, **settings):
    return astro.cone_search(f"{server.address}/cone", "150 2", **settings)


def rows(count, **more):
    return votable([(150, 2)] * count, **more)


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        (sending(), "the reply is empty", 1),
        (sending(b"<!DOCTYPE html><html><br>Log in"), "a web page", 1),
        (sending(votable()[:-30]), "truncated or damaged", 1),
        (sending(b"No such table", 404, Content_Type="text/plain"), "404.*No such table", 1),
        (sending(resource(status("ERROR", "Bad SR")), 400), "400.*Bad SR", 1),
        (sending(votable(after=status("ERROR", "Disk full"))), "Disk full", 1),
        (sending(resource('<INFO name="Error" value="Too wide"/>')), "Too wide", 1),
        (sending(resource('<PARAM name="Error" value="Too wide"/>')), "Too wide", 1),
        (sending(status=503), "503.*after 3 tries", 3),
        (dropped, "dropped, after 3 tries", 3),
        (lambda _: time.sleep(0.4), "silent", 3),
        (dripping, "under 200 bytes a second", 1),
        (sending(status=302, Location="/cone"), "redirects without end", 9),
        (sending(status=302, Location="file:///answer.xml"), "not followed", 1),
        (sending(Content_Length=2 << 20), "over the limit of 1 MiB", 1),
        (sending(gzip.compress(bytes(2 << 20)), Content_Encoding="gzip"), "over the limit", 1),
    ],
)
def test_a_bad_reply_is_named_and_not_kept(reply, message, requests, monkeypatch):
    monkeypatch.setattr(service, "MOST_BYTES", 1 << 20)
    if "silent" in message or "a second" in message:
        monkeypatch.setattr(http, "PATIENCE", 0.2)
    with serving(reply) as server, pytest.raises(AflakError, match=f"127.0.0.1.*{message}"):
        cone(server)
    assert len(server.requests) == requests
    assert not list(data_folder().rglob("*.*"))


def test_a_busy_dropped_moved_and_packed_reply_still_arrives():
    packed = sending(gzip.compress(votable()), Content_Encoding="gzip")
    moved = sending(status=302, Location="/new")
    with serving(in_turn(sending(status=503), dropped, moved, packed)) as server:
        assert cone(server).table.column("ra").tolist() == [150]


def test_the_addresss_own_parameters_are_sent_and_maxrec_may_be_unknown():
    old = sending(resource(status("ERROR", "Unknown parameter MAXREC")))
    with serving(in_turn(old, sending(resource("")))) as server:
        assert not len(astro.cone_search(f"{server.address}/c?out=a&out=b&", "150 -2", 36).table)
    sent = parse_qs(server.requests[1].path.partition("?")[2])
    assert sent == {"out": ["a", "b"], "RA": ["150.0"], "DEC": ["-2.0"], "SR": ["0.01"]} | {
        "VERB": ["3"]
    }


def test_a_reply_makes_us_open_nothing_else(tmp_path):
    (private := tmp_path / "private").write_text("mine")
    with serving(sending(b"x")) as other:
        for place in other.address, private.as_uri():
            entity = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{place}">]>'.encode()
            stream = f'<TABLE>{texts("a")}<DATA><BINARY><STREAM href="{place}"/></BINARY></DATA>'
            for reply in entity + votable([["&e;"]], texts("a")), resource(f"{stream}</TABLE>"):
                with serving(sending(reply)) as server, pytest.raises(AflakError, match="never"):
                    cone(server)
            reply = entity + sesame().partition(b"?>")[2].replace(b"NGC", b"&e;")
            with serving(sending(reply)) as server, pytest.raises(AflakError, match="entity"):
                astro.resolve_name("It", resolver=server.address)
    assert not other.requests


@pytest.mark.parametrize("is_job", [False, True])
def test_a_wait_is_cancelled_at_once_and_its_job_deleted(is_job):
    context, done = Context(), threading.Event()

    def reply(request):
        context.cancelled |= not is_job or (request.command, request.path[-5:]) == ("GET", "phase")
        if is_job:
            job(phase=b"EXECUTING")(request)
        else:
            done.wait(20)
            done.set()

    with serving(reply) as server, context.active():
        with pytest.raises(Cancelled):
            astro.adql_query(server.address, QUERY, mode="async" if is_job else "sync")
        assert not done.is_set()
        done.set()
    assert server.requests[-1].body == "ACTION=DELETE" if is_job else len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (sending(rows(3, after=status("OVERFLOW"))), "short, at 3 rows"),
        (sending(rows(3, after='<INFO name="Warning" value="truncated result"/>')), "short"),
        (sending(rows(3), Link='</cone?page=2>; rel="next"'), "short"),
        (sending(rows(12)), "12 rows, which is the service's limit"),
    ],
)
def test_a_part_is_not_taken_for_the_whole(reply, message):
    limit = sending(
        b"<capabilities><capability><maxRecords>12</maxRecords></capability>" + b"</capabilities>"
    )
    with serving(by_path(cone=reply, capabilities=limit)) as server:
        with pytest.raises(AflakError, match=f"{message}.*allow_partial"):
            cone(server)
        with pytest.warns(AflakWarning, match=message):
            assert len(cone(server, allow_partial=True).table)


def test_a_round_count_is_doubted_unless_the_service_declares_another_limit():
    with (
        serving(by_path(cone=sending(rows(1000)))) as server,
        pytest.raises(AflakError, match="exactly 1,000 rows"),
    ):
        cone(server)
    limit = sending(b"<capabilities><maxRecords>5000</maxRecords></capabilities>")
    with serving(by_path(cone=sending(rows(1000)), capabilities=limit)) as server:
        assert len(cone(server).table) == 1000


@pytest.mark.parametrize(
    "direct",
    [
        sending(rows(2, after=status("OVERFLOW"))),
        sending(resource(status("ERROR", "Query timed out")), 400),
        sending(status=504),
    ],
)
def test_a_job_fetches_what_a_direct_query_cannot(direct):
    with serving(job(rows(7), sync=direct)) as server:
        assert len(astro.adql_query(server.address, QUERY).table) == 7


def test_a_job_that_is_aborted_or_never_ends_says_so(monkeypatch):
    monkeypatch.setattr(tap, "LONGEST_JOB", 0.1)
    for phase, message in (b"ABORTED", "ended as ABORTED"), (b"QUEUED", "has not ended"):
        with serving(job(phase=phase)) as server, pytest.raises(AflakError, match=message):
            astro.adql_query(server.address, QUERY, mode="async")


def test_a_service_that_has_moved_gets_the_query():
    with (
        serving(by_path(sync=sending(votable()))) as new,
        serving(by_path(sync=sending(status=301, Location=f"{new.address}/sync"))) as old,
    ):
        astro.adql_query(f"{old.address}/tap/sync", QUERY)
    assert parse_qs(new.requests[0].body)["QUERY"] == [QUERY]


def test_a_job_on_another_server_gets_no_credentials():
    with serving(job(votable())) as other:
        elsewhere = sending(status=303, Location=f"{other.address}/async/one")
        with serving(by_path(jobs=elsewhere)) as own:
            address = own.address.replace("//", "//me:hush@") + "?token=hush"
            astro.adql_query(address, QUERY, mode="async")
    assert "hush" in own.requests[0].path
    assert own.requests[0].headers["Authorization"]
    assert not [r for r in other.requests if "hush" in r.path or "Authorization" in r.headers]


def test_a_name_is_resolved_by_the_first_database_that_knows_it():
    with serving(sending(sesame(10.5, -3))) as server:
        table = astro.resolve_name(" BD+4  a&b/c#", resolver=f"{server.address}/-oxp/S?").table
    assert server.requests[0].path == "/-ox/SNV?BD%2B4%20a%26b%2Fc%23"
    row = {name: column[0] for name, column in table.columns.items()}
    assert row == {"name": "BD+4 a&b/c#", "ra": 10.5, "dec": -3} | {
        "main_name": "NGC 1",
        "type": "G",
        "database": "NED",
    }


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"<Sesame><Target><INFO>*** Nothing found ***</INFO></Target></Sesame>", "no position"),
        (sesame(dec=95), "not on the sky"),
        (sesame(ra="?"), "not on the sky"),
        (votable(), "not that of a Sesame"),
    ],
)
def test_a_name_that_is_not_resolved(reply, message):
    with serving(sending(reply)) as server, pytest.raises(AflakError, match=message):
        astro.resolve_name("It", resolver=server.address)


def test_links_lead_to_the_data_alone_and_each_row_fails_by_itself():
    reply = by_path(
        two=sending(links(("#preview", "p.png", ""), ("#this", "a", ""), ("#this", "b", ""))),
        locked=sending(links(("#this", "", "Proprietary"))),
        local=sending(links(("#this", "file:///a.fits", ""))),
    )
    with serving(reply) as server, aflakpy.fetching("127.0.0.1"):
        addresses = [f"{server.address}/{name}" for name in ("two", "locked", "local", "gone", "c")]
        formats = ["application/x-votable+xml; content=datalink"] * 4 + ["image/fits"] * 2
        columns = {"access_url": [*addresses, "/a.fits"], "access_format": formats}
        files = astro.data_files(Table({n: np.array(c) for n, c in columns.items()})).files
    assert [file.location for file in files if file] == [f"{server.address}/{n}" for n in "abc"]
    assert files.labels == [f"row {number}" for number in (1, 1, 2, 3, 4, 5, 6)]
    faults = "Proprietary", "not an http", "404", "not an http"
    assert all(a in b for a, b in zip(faults, filter(None, files.errors), strict=True))


def saved_search(address, path):
    @aflakpy.pipeline
    def search(again: str = ""):
        return {"stars": astro.cone_search(address, "150 2", refresh=again).table}

    search.save(path)
    return path


def test_an_answer_is_fetched_on_the_users_word_and_kept_with_its_date(tmp_path, monkeypatch):
    def run(*words):
        return commands.aflakpy("run", graph, "-o", out, "--overwrite", *words)

    out, then = tmp_path / "out", "2020-02-03T04:05:06Z"
    with serving(in_turn(sending(rows(1)), sending(rows(2)))) as server:
        graph = saved_search(server.address, tmp_path / "search.aflak")
        assert "--fetch" in run().err
        assert not server.requests
        with monkeypatch.context() as earlier:
            earlier.setattr(answers, "_now", lambda: then)
            assert run("--fetch").status == 0
        commands.aflakpy("cache", "clear")
        assert "answered on 2020-02-03" in run("--fetch").err
        assert then in "".join(file.read_text() for file in out.glob("*.*"))
        assert len(server.requests) == 1
        with aflakpy.fetching("127.0.0.1"):
            assert len(aflakpy.load(graph).run(again="1")["stars"]) == 2
    assert len(aflakpy.load(graph).run(again="1")["stars"]) == 2
    assert commands.aflakpy("reproduce", next(out.glob("stars.*sv"))).status == 0


def test_the_inspector_asks_again():
    with serving(in_turn(sending(rows(1)), sending(rows(2)))) as server:
        built = Builder(registry=installed())
        built.node("search", "astro.cone_search", service="", position="150 2")
        built.output("stars", "search.table")
        workspace = Workspace()
        try:
            workspace.present(Document(built.graph, installed()))
            hands = Hands(workspace).settle()
            hands.select("search")
            hands.fill("service", server.address)
            assert len(hands.settle().viewer("stars").value) == 1
            fields = [row for row in hands.inspector() if isinstance(row, Field)]
            hands.choose("…", among=[field for field in fields if field.label == "refresh"])
            until(lambda: hands.update() or workspace.session.dialog)
            hands.choose(workspace.session.dialog.items[0].label)
            assert len(hands.settle().viewer("stars").value) == 2
        finally:
            workspace.close()


def test_credentials_reach_the_service_and_no_result(tmp_path):
    def echo(request):
        address = f"http://127.0.0.1{request.path}".replace("&", "&amp;")
        request.send(votable([[address]], texts("access_url")))

    failing = sending(resource(status("ERROR", "hush2 has expired")))
    with serving(in_turn(failing, echo)) as server:
        address = server.address.replace("//", "//me:hush1@") + "/cone?token=hush2"
        graph = saved_search(address, tmp_path / "search.aflak")
        ran = [commands.aflakpy("run", graph, "--fetch", "-o", tmp_path / "out") for _ in "12"]
    assert ["has expired" in ran[0].err, ran[1].status] == [True, 0]
    assert "hush2" in server.requests[1].path
    assert server.requests[1].headers["Authorization"]
    written = [*(tmp_path / "out").glob("*.*"), *data_folder().rglob("*.msgpack")]
    assert len(written) > 1
    assert not [file for file in written if b"hush" in file.read_bytes()]
    assert "hush" not in "".join(each.out + each.err for each in ran)


def listing(*addresses, kind="image/fits"):
    return votable([(each, kind) for each in addresses], texts("access_url", "access_format"))


@pytest.mark.parametrize("by_datalink", [False, True])
def test_a_signed_link_is_fetched_whole_and_stands_in_no_result(by_datalink, tmp_path):
    def reply(request):
        link, lister = (f"{server.address}/{path}Signature=s3cret" for path in ("a.fits?", "dl?"))
        by_path(
            cone=sending(listing(lister, kind="datalink") if by_datalink else listing(link)),
            dl=sending(links(("#this", link, ""))),
            **{"a.fits": sending(b"pixels")},
        )(request)
        asked.append(request.path)

    asked = []
    with serving(reply) as server, aflakpy.fetching("127.0.0.1"):
        table = cone(server).table
        [file] = astro.data_files(table).files
        file.fetch()
    assert (file.path.name, file.path.read_bytes()) == ("a.fits", b"pixels")
    assert [path.endswith("?Signature=s3cret") for path in asked] == [False] + [True] * (
        1 + by_datalink
    )
    aflakpy.save(table, tmp_path / "rows.ecsv")
    assert "s3cret" not in (tmp_path / "rows.ecsv").read_text() + file.location


def test_a_public_service_cannot_have_a_local_address_fetched(monkeypatch):
    is_local = http._is_local
    monkeypatch.setattr(http, "_is_local", lambda to: "/cone" not in to and is_local(to))
    with serving(lambda r: r.send(listing(f"{server.address}/private"))) as server:
        with pytest.warns(AflakWarning, match="lists local addresses"):
            table = cone(server).table
        assert list(astro.data_files(table).files) == [None]


@pytest.mark.parametrize(
    "link", [" https://example.org/a.fits?token=s3cret ", "https://me:s3cret@example.org/a.fits"]
)
def test_a_padded_link_and_one_with_a_password_get_stand_ins(link):
    [listed] = http.listed_by("https://example.org/sia", [link])
    assert listed.startswith("https://example.org/a.fits#signed-")
    assert signed.whole(listed) == link.strip()
