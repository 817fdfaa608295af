import getpass
import hashlib
import json
import socket
import subprocess
from collections import Counter

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from prov.model import ProvDocument

from aflakpy import load
from aflakpy.editor.session.opening import document_for
from aflakpy.formats.document import write_graph
from aflakpy.formats.records import read_record
from aflakpy.packs.registry import installed
from aflakpy.run.export.folder import export
from aflakpy.user import file_hashes
from tests.support.commands import aflakpy
from tests.support.cubes import write_cube
from tests.support.outside import program, real_fits
from tests.support.toys import Builder

BANDS = ("blue=6900:6950 Angstrom", "line=7110:7135 Angstrom", "red=7200:7250 Angstrom")


def measured(cube, folder):
    settings = [f"--set={setting}" for setting in (f"cube={cube}", *BANDS)]
    assert aflakpy("run", "equivalent_width", *settings, "-o", folder).status == 0
    return folder / "equivalent_width.fits"


@pytest.fixture
def result(tmp_path, monkeypatch):
    """An equivalent-width map of a cube on disk, made away from both."""
    for folder in ("data", "elsewhere"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    flux = np.random.default_rng(0).normal(10, 0.5, (250, 12, 12))
    flux[158:165] += 20
    cards = {"INSTRUME": "MUSE", "CRVAL3": 6800.0}
    cube = write_cube(tmp_path / "data" / "muse.fits", flux, cards, STAT=np.full(flux.shape, 0.25))
    return measured(cube, tmp_path / "maps")


@pytest.fixture
def every_format(tmp_path):
    (tmp_path / "rows.csv").write_text("a [m],b\n1.5,x\n")
    built = Builder(registry=installed()).node("read", "io.read_fits", file="sample:radio_disc")
    built.node("peak", "astro.peak", data="@read").node(
        "sums", "array.statistics", array="@peak.value"
    )
    built.node("pairs", "array.scatter", x="@peak.value", y="@peak.position")
    built.node("rows", "io.read_table", file=str(tmp_path / "rows.csv"))
    for name, source in {
        "map": "peak.value",
        "mean": "sums.mean",
        "count": "sums.valid",
        "plot": "pairs",
        "table": "rows",
    }.items():
        built.output(name, source)
    write_graph(built.graph, tmp_path / "all.aflak")
    assert aflakpy("run", tmp_path / "all.aflak", "-o", tmp_path / "out", "--png").status == 0
    return tmp_path / "out"


def test_the_file_passes_fitsverify_and_its_record_is_w3c_prov(result):
    assert (
        subprocess.run([program("fitsverify"), "-q", result], capture_output=True).returncode == 0
    )
    text = fits.getdata(result, "PROVENANCE")["JSON"].tobytes().decode()
    assert json.loads(aflakpy("provenance", "show", result, "--json").out) == json.loads(text)
    document = ProvDocument.deserialize(content=text, format="json")
    assert document.get_provn().count("activity(") == 10


def test_a_real_header_with_a_record_passes_fitsverify(tmp_path):
    result = measured(real_fits("muse_abell478_halpha_cut.fits"), tmp_path / "maps")
    report = subprocess.run([program("fitsverify"), "-q", result], capture_output=True)
    assert report.returncode == 0, report.stdout


def test_the_record_meets_the_ivoa_model_s_constraints(result):
    record = read_record(result)
    entities = record["entity"]
    influences = [
        (link["prov:influencee"], entities[link["prov:influencer"]], link)
        for link in record["wasInfluencedBy"].values()
    ]

    def described(id, type):
        return [
            link["prov:influencer"]
            for of, entity, link in influences
            if of == id and entity["prov:type"]["$"] == f"voprov:{type}"
        ]

    assert (
        max(Counter(link["prov:entity"] for link in record["wasGeneratedBy"].values()).values())
        == 1
    )
    checked = 0
    for id, activity in record["activity"].items():
        assert activity["prov:startTime"] <= activity["prov:endTime"]
        if activity["voprov:name"] == "export":
            assert len(described(id, "ConfigFile")) == 1
            continue
        [description] = described(id, "ActivityDescription")
        for link in (*record["used"].values(), *record["wasGeneratedBy"].values()):
            if link["prov:activity"] == id:
                part, entity = (
                    entities[link["voprov:description"]["$"]],
                    entities[link["prov:entity"]],
                )
                assert (part["voprov:role"], part["voprov:activityDescription"]["$"]) == (
                    link["prov:role"],
                    description,
                )
                is_value = entity["prov:type"]["$"] == "voprov:ValueEntity"
                assert described(
                    link["prov:entity"], "ValueDescription" if is_value else "DatasetDescription"
                )
                assert is_value == ("voprov:value" in entity)
                checked += 1
        for parameter in described(id, "Parameter"):
            [kind] = described(parameter, "ParameterDescription")
            assert entities[kind]["voprov:name"] == entities[parameter]["voprov:name"]
    assert checked > 20


def test_a_cached_step_cites_its_first_run_and_a_rerun_is_a_new_one(tmp_path):
    def runs(analysis, folder, **parameters):
        export(
            analysis.run("continuum", **parameters), tmp_path / folder, png=False, overwrite=False
        )
        return {
            id
            for id in read_record(tmp_path / folder / "continuum.fits")["activity"]
            if "run" in id
        }

    analysis = load("equivalent_width")
    first, moved = runs(analysis, "a"), runs(analysis, "b", blue="40:60")
    assert (len(first), len(first & moved), len(first & runs(load("equivalent_width"), "c"))) == (
        8,
        5,
        0,
    )


def test_nothing_of_the_machine_leaks_and_the_author_is_who_is_configured(
    result, tmp_path, every_format
):
    for path in (result, *every_format.iterdir()):
        text = (
            json.dumps(read_record(path))
            if not path.name.endswith(".prov.json")
            else path.read_text()
        )
        for secret in (
            tmp_path.name,
            f'"{getpass.getuser()}"',
            socket.gethostname(),
            "/home/",
            "site-packages",
        ):
            assert secret not in text
        assert "creator" not in text
    aflakpy("config", "author", "Å. Configured")
    aflakpy("run", "moment_maps", "-o", tmp_path / "mine")
    assert "Å. Configured" in aflakpy("provenance", "show", tmp_path / "mine" / "moment0.fits").out


def test_show_gives_the_lineage_the_credit_and_the_versions(result, tmp_path):
    shown = aflakpy("provenance", "show", result).out
    sha256 = hashlib.sha256((tmp_path / "data" / "muse.fits").read_bytes()).hexdigest()
    for part in (
        "[astro.place_band v1] band=7110:7135 Angstrom",
        sha256,
        "The aflakpy developers",
        "6f1c2a52-93d4",
        np.__version__,
    ):
        assert part in shown


def test_a_result_used_as_an_input_extends_the_lineage_and_is_found_by_search(result, tmp_path):
    built = Builder(registry=installed()).node("read", "io.read_fits", file=str(result))
    write_graph(
        built.node("blur", "array.smooth", array="@read").output("soft", "blur").graph,
        tmp_path / "next.aflak",
    )
    aflakpy("run", tmp_path / "next.aflak", "-o", tmp_path / "maps" / "later")
    later = tmp_path / "maps" / "later" / "soft.fits"
    assert "muse.fits" in aflakpy("provenance", "show", later).out
    assert aflakpy("reproduce", later).status == 0

    def found(*criteria):
        lines = aflakpy("provenance", "search", tmp_path, *criteria).out.split()
        return sorted(line.rpartition("/")[2].removesuffix(".fits") for line in lines)

    assert (
        found("--input", "muse.fits")
        == found("--instrument", "muse")
        == ["continuum", "equivalent_width", "soft", "spectrum"]
    )
    assert found("--macro", "equivalent width", "--author", "aflakpy") == [
        "continuum",
        "equivalent_width",
        "soft",
    ]
    assert (found("--node", "array.smooth"), found("--author", "nobody")) == (["soft"], [])


def test_every_format_carries_a_record_and_is_reproduced_until_it_is_changed(every_format):
    names = "map.fits", "map.png", "values.json", "plot.msgpack", "table.ecsv"
    for name in names:
        assert aflakpy("reproduce", every_format / name) == (
            0,
            f"{every_format / name} is reproduced: the data agree.\n",
            "",
        )
    assert list(Table.read(every_format / "table.ecsv").meta) == ["provenance"]
    values = every_format / "values.json"
    values.write_text(json.dumps(json.loads(values.read_text()) | {"count": 3}))
    assert "The values of count differ: 3 before" in aflakpy("reproduce", values).err
    (every_format.parent / "rows.csv").write_text("a [m],b\n1.6,x\n")
    assert (
        "of columns.a differ at 1 of 1 places"
        in aflakpy("reproduce", every_format / "table.ecsv").err
    )


def test_a_moved_input_is_asked_for_and_one_saved_another_way_is_accepted(result, tmp_path):
    assert aflakpy("reproduce", result).status == 0  # from where it was last seen
    (tmp_path / "data" / "muse.fits").rename(moved := tmp_path / "other.fits")
    assert "--set cube=PATH" in aflakpy("reproduce", result).err
    fits.setval(moved, "COMMENT", value="touched")
    accepted = aflakpy("reproduce", result, f"--set=cube={moved}")
    assert (accepted.status, "does not have the recorded SHA-256" in accepted.out) == (0, True)


def test_an_input_is_hashed_once(result, tmp_path, monkeypatch):
    monkeypatch.setattr(file_hashes, "_hashed", None)
    assert aflakpy("reproduce", result).status == 0


def test_a_result_opens_in_the_editor_as_its_graph(result, tmp_path):
    graph = document_for(result).root
    assert graph.nodes["cube"].value.path == tmp_path / "data" / "muse.fits"
    assert (str(graph.nodes["line"].value), len(graph.layout.handles)) == ("7110:7135 Angstrom", 3)


@pytest.mark.parametrize("text", ["{", "[]", '{"entity": 3}', "[" * 100_000, '{"entity": {}}'])
def test_a_damaged_record_gets_a_message(every_format, text):
    (every_format / "values.json.prov.json").write_text(text)
    for command in (("reproduce",), ("provenance", "show")):
        done = aflakpy(*command, every_format / "values.json")
        assert (done.status, "damaged" in done.err) == (1, True)
