"""Problem files as people write them, and the commands that read them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from ruamel.yaml import YAML

import opsbench
from opsbench.cli.common import print_table
from opsbench.core.document import parse_document
from opsbench.core.errors import ProblemError
from opsbench.core.files import shipped
from opsbench.entries.board import read_board
from opsbench.entries.handed_in import read_curve
from opsbench.entries.suites import keep_copy
from opsbench.schema import problem_schema
from opsbench.scoring.tuning import read_settings, settings_path
from tests.board.boards import cli
from tests.networks import REPAIR_SHOP, network, single_queue


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("servers:", "server:", ':13: stations.bench.server: no key named "server". Did you mean'),
        ("  rig:", "  bench:", ":15: stations.bench: this key is repeated from line 12"),
        ("9/10", "-1", ":6: classes.repair.arrival_rate: should be greater than or equal to 0"),
        ("9/10", "0,9", ":6: classes.repair.arrival_rate: expected a number such as"),
        ("9/10", "1/0", ":6: classes.repair.arrival_rate: expected a number such as"),
        ("9/10", ".nan", ":6: classes.repair.arrival_rate: expected a number such as"),
        ("9/10", "{times: [0, 1], rates: [1, -1]}", ":6: classes.repair.arrival_rate.rates[1]: sh"),
        ("9/10", "{times: [0], rate: [1]}", ":6: classes.repair.arrival_rate.rate: no key named"),
        ("9/10", "{times: [0]}", ':6: classes.repair.arrival_rate: the key "rates" is missing'),
        ("9/10", "0", ":4: classes: no job arrives"),
        ("repair: 0.1", "repair: 0.6, test: 0.5", ":10: classes.test.next: the chances sum to 1.1"),
        ("repair: 0.1", "repair: 1.1", ":10: classes.test.next.repair: should be less than or eq"),
        ("repair: 0.1", "repair: 1", ":7: classes.repair.next: no route from this class leads out"),
        ("{test: 2.5}", "{repair: 1}", ":8: classes.test: no station serves this class"),
        ("{test:", "{tset:", ':16: stations.rig.service_rates: no class named "tset". Did you me'),
        ("2.5", "1", ":15: stations.rig: this station's load is 1 at best"),
        (
            "{repair: 1}",
            "{repair: 0.4, test: 9}",
            ":12: stations.bench: this station's load is 1.25",
        ),
        ("servers: 2", "servers: 1.5", ":13: stations.bench.servers: expected a whole number"),
        ("servers: 2", "servers: 1e9", ":11: stations: more than the limit of 20,000 servers"),
        ("false", "maybe", ":3: preemptive: should be a valid boolean"),
        ("queueing", "queuing", ':2: family: no family named "queuing". Did you mean "queueing"?'),
        ("-v0", "", ':1: id: "my-lab/RepairShop" is not of the form'),
        ("my-lab/RepairShop", "opsbench/NModel", ":1: id: opsbench/NModel-v0 is built in"),
        ("    next: test", "\tnext: test", ":7: not YAML: found a tab"),
        ("next: test", "service_law: gamma", ":7: classes.repair.service_law: the gamma law needs"),
        ("preemptive: false", "extends: problem.yaml", ":3: extends: problem.yaml leads back"),
        ("preemptive: false", "extends: Nope-v0", ':3: extends: no problem named "Nope-v0"'),
        (
            "next: test",
            "next\uff1atest",
            ":8: not YAML: could not find expected ':' (line 7 has a f",
        ),
        ("next: test", "next: test\u200b", ":7: classes.repair.next: a name must be one line"),
        ("  rig:", "\u3000rig:", ':15: \u3000rig: no key named "\\u3000rig"'),
        ("next: test", "next: test\x1a", ":7: not YAML: found the control character U+001A"),
        (
            "next: test",
            'next: "C:\\data"',
            ":7: not YAML: found unknown escape character 'd'. Write",
        ),
        ("9/10", "7:30", ":6: classes.repair.arrival_rate: expected a number such as"),
        ("9/10", "{rates: [0,5, 1,5]}", ':6: classes.repair.arrival_rate.rates[0]: is "0,5" one'),
        ("false", "[" * 50 + "]" * 50, ":3: preemptive: nested deeper than the limit"),
    ],
)
def test_a_fault_gets_one_line_with_its_place(write, old, new, message):
    path = write(REPAIR_SHOP.replace(old, new))
    ran = cli("validate", path)
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert ran.err.startswith(f"{path}{message}")


def test_an_accent_that_is_encoded_in_two_ways_is_named(write):
    text = REPAIR_SHOP.replace("{test", "{te\u0301st").replace("test", "t\xe9st")
    with pytest.raises(ProblemError, match='looks like "t\xe9st", but is encoded otherwise'):
        opsbench.load(write(text))


@pytest.mark.parametrize("comma", [",", ", ", " , "])
def test_long_rows_of_numbers_read_as_a_plain_yaml_parser_reads_them(comma):
    row = f"[{comma.join(['1e-3', '-2', '9/140', '0.5'] * 3)}]"
    text = f"a: &a {row}\nb: [*a, {row}, [1]] # {row}\nsee {row}: '{row}'\nd: >\n  {row}\n"
    assert parse_document(text.encode(), Path()).data == YAML(typ="base").load(text)


def test_routes_that_part_and_meet_many_times_are_followed_once():
    onward = [{f"a{stage}": 0.5, f"b{stage}": 0.5} for stage in range(1, 50)] + [{}]
    classes = {f"{side}{stage}": {"next": onward[stage]} for stage in range(50) for side in "ab"}
    stations = {"desk": {"service_rates": dict.fromkeys(classes, 1)}}
    assert len(network(classes, stations, horizon=1).classes) == 100


@pytest.mark.parametrize(
    "content",
    [
        REPAIR_SHOP.replace("\n", "\r\n").encode("utf-8-sig"),
        REPAIR_SHOP.encode("utf-16"),
        REPAIR_SHOP.replace(" ", "\xa0").encode(),
        REPAIR_SHOP.replace("2.5", "\uff12\uff0e\uff15").encode(),
        json.dumps(YAML(typ="safe").load(REPAIR_SHOP)).encode(),
        json.dumps(YAML(typ="safe").load(REPAIR_SHOP), indent="\t").encode(),
        REPAIR_SHOP.replace("9/10", "9e-1").replace("false", "no").encode(),
        f"---\n{REPAIR_SHOP}description: Other prose\nhorizon:\n".encode(),
        REPAIR_SHOP.replace("  rig:\n", "  rig:\n    servers: 1\n").encode(),
    ],
)
def test_other_ways_to_save_a_file_give_the_same_problem(write, content):
    clean, other = write(REPAIR_SHOP), write("", "my shop.yaml")
    other.write_bytes(content)
    assert opsbench.load(other).digest == opsbench.load(clean).digest


@pytest.mark.parametrize("name", ["no", "010", "7:30", "1e3", "réparation", "修理", "می\u200cرود"])
def test_names_stay_text(write, name):
    problem = opsbench.load(write(REPAIR_SHOP.replace("repair", name)))
    assert list(problem.classes) == [name, "test"]


def test_a_variant_merges_into_its_base_and_drops_what_spoke_of_it(write):
    text = "id: a/Slow-v0\nextends: CrissCross-IL-v0\nclasses: {c1: {arrival_rate: 1/4, next: ~}}"
    variant, base = opsbench.load(write(text)), opsbench.load("CrissCross-IL-v0")
    assert (variant.classes["c1"].arrival_rate, variant.classes["c1"].next) == (0.25, {})
    assert variant.stations == base.stations
    assert (variant.published, variant.protocol) == ([], None)
    assert variant.digest != base.digest


def test_a_variant_replaces_a_route_whole(write):
    write(REPAIR_SHOP, "base.yaml")
    text = "id: a/Other-v0\nextends: base.yaml\nclasses: {test: {next: {test: 0.2}}}"
    assert opsbench.load(write(text)).classes["test"].next == {"test": 0.2}


def test_an_empirical_law_is_read_from_a_file_beside_the_problem(write):
    law = "next: test\n    service_law: {law: empirical, samples: times.csv}"
    path = write(REPAIR_SHOP.replace("next: test", law))
    write("Visits\n\nid;Time\na;2,5\nb;0,5\n", "times.csv")
    assert opsbench.load(path).classes["repair"].service_law.samples == [0.5, 2.5]
    write("time\n1\n-2\n", "times.csv")
    with pytest.raises(ProblemError, match=r"times\.csv:3: time: must not be negative"):
        opsbench.load(path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("time\n1\n#N/A\n2\n", ':3: time: expected a number .* "#N/A"'),
        ("time\n1\n#DIV/0!\n", ':3: time: expected a number .* "#DIV/0!"'),
        ("time\n7:30\n", ':2: time: expected a number .* "7:30"'),
        ("visit,time\n1,2\n2,3\nTotal,5\n", ':4: the row "Total" would be read as data'),
    ],
)
def test_what_a_spreadsheet_adds_is_not_taken_for_a_sample(write, table, message):
    law = "service_law: {law: empirical, samples: times.csv}"
    write(table, "times.csv")
    with pytest.raises(ProblemError, match=message):
        opsbench.load(write(REPAIR_SHOP.replace("next: test", law)))


def test_a_whole_submission_from_windows_in_a_folder_with_spaces(tmp_path):
    folder = tmp_path / "Zoë's 研究 (2)"
    (folder / "my data").mkdir(parents=True)

    def save(name, text):
        (folder / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        return folder / name

    save("my data/times.csv", "Time\tWho\n" + "0,5\tno\n" * 3 + "1e-3\tZoë\n")
    law = "next: test\n    service_law: {law: empirical, samples: times.csv}"
    save("my data/base.yaml", REPAIR_SHOP.replace("next: test", law))
    problem = save("shop.yaml", "id: équipe/Atelier-v0\nextends: my data\\base.yaml\n")
    scores = save("scores.csv", "Problem;Mean;Half-width\néquipe/Atelier-v0;3,25;1e-3\n")
    author = "Zoë\xa0李"
    ran = cli(
        "submit", problem, "--scores", scores, "--name=no", "--author", author, "--out", folder
    )
    assert ran.code == 0, ran.err
    save("entries/no/entry.json", (folder / "entries/no/entry.json").read_text("utf-8"))
    [record] = read_board([folder]).records
    assert (record.name, record.entry.authors) == ("no", [author])
    assert (record.result.mean, record.result.half_width) == (3.25, 0.001)
    assert record.problem.classes["repair"].service_law.samples == [0.001, 0.5, 0.5, 0.5]
    assert read_curve(save("curve.csv", "Steps\tScore\n1e3\t\u22122,5\n")) == [(1000, -2.5)]
    tuned = settings_path(shipped("baselines"), opsbench.load("NModel-v0"), "threshold")
    assert read_settings(save("tuned.json", tuned.read_text("utf-8"))) == read_settings(tuned)


def test_names_are_printed_to_a_pipe_that_lacks_their_script(write):
    path = write(REPAIR_SHOP.replace("RepairShop", "修理é"))
    command = [sys.executable, "-m", "opsbench", "validate", path]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert printed.decode("cp1252").startswith(r"my-lab/\u4fee\u7406é-v0 is valid")


def test_a_board_keeps_a_problem_that_is_too_large_for_yaml(tmp_path):
    samples = np.random.default_rng(0).random(110_000).tolist()
    problem = single_queue(0.5, job={"service_law": {"law": "empirical", "samples": samples}})
    keep_copy(tmp_path, problem)
    [copy] = tmp_path.glob("problems/*")
    assert copy.stat().st_size > 2_000_000
    assert opsbench.load(copy).classes["job"].service_law.samples == samples


def test_the_schema_accepts_a_good_file_and_rejects_a_bad_one():
    schema, read = json.loads(cli("schema").out), YAML(typ="safe").load
    assert schema == problem_schema()
    jsonschema.validate(read(REPAIR_SHOP), schema)
    for old, new in (("servers", "server"), ("2.5", "-2.5"), ("queueing", "other")):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(read(REPAIR_SHOP.replace(old, new)), schema)


def test_the_commands_print_json(write):
    def data(*arguments):
        return json.loads(cli(*arguments, "--json").out)

    assert [row["id"] for row in data("list")] == opsbench.list_problems()
    assert data("show", "NModel-v0")["classes"]["c1"]["holding_cost"] == 3
    assert data("validate", write(REPAIR_SHOP))[0]["id"] == "my-lab/RepairShop-v0"
    assert data("bound", "CrissCross-IL-v0")["value"] == pytest.approx(0.6707, rel=5e-4)
    score = data("evaluate", "CrissCross-IL-v0", "--policy", "lbfs")
    assert score["mean"] == opsbench.evaluate("CrissCross-IL-v0", "lbfs").mean
    difference = data("compare", "CrissCross-IL-v0", "lbfs", "fbfs")
    assert difference["mean"] == score["mean"] - difference["b"]["mean"]
    unstable = data("evaluate", "LuKumar-v0", "--policy", "priority {order: [c2, c4]}")
    assert (unstable["verdict"], unstable["mean"]) == ("unstable", None)


def test_a_narrow_table_keeps_ids_and_numbers_whole(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "20")
    print_table(("problem", "share abandoning"), [("RecoveringBandit-10-v0", 0.123456)])
    assert {"RecoveringBandit-10-v0", "abandoning", "0.12346"} <= {*capsys.readouterr().out.split()}


def test_the_commands_print_text(tmp_path):
    assert "Reentrant-6-v0" in cli("list", "--family", "queueing").out
    assert "15.228" in cli("show", "CrissCross-BH-v0", "--diagram", tmp_path / "a.svg").out
    assert "c3" in (tmp_path / "a.svg").read_text()
    ran = cli("evaluate", "CrissCross-IL-v0", "--policy", "lbfs", "--diagnostics")
    assert "utilisation" in ran.out
    for pair in (("lbfs", "optimal"), ("optimal", "lbfs")):
        assert cli("compare", "CrissCross-IL-v0", *pair).out.endswith("\noptimal is better.\n")
    assert "includes 0" in cli("compare", "CrissCross-IL-v0", "lbfs", "lbfs").out
    assert cli("bound", "RecoveringBandit-10-v0").out.startswith("upper bound")
    ran = cli("evaluate", "Reentrant-6", "--policy", "lbfs")
    assert (ran.code, ran.err) == (
        1,
        'no problem named "Reentrant-6". Did you mean "Reentrant-6-v0"?',
    )
