import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from tensorboardX.proto.event_pb2 import Event

from clause_env.text.tokenizer import get_token_counter
from tests.support import FILMS, PASSAGES

QUESTION = "what is the capital of Peru?"
FILMS_FILE = Path(__file__).parents[1] / "films.tsv"
QUICK = ["--iterations", 1, "--set", "episodes_per_iteration=32", "--set", "warm_start=1500"]


def test_training_ends_with_test_scores_and_an_answer_and_logs_only_its_progress(world_training):
    path, finished = world_training
    assert all(heading in finished.stdout for heading in ("Test scores", "Answer: ", "Evidence:", "Costs: "))
    assert "Question: Which currencies are used in the countries that border Germany?" in finished.stdout
    assert "accuracy" in finished.stderr
    assert "warning" not in finished.stderr.lower()
    events = next((path / "tensorboard").iterdir()).read_bytes()
    length = int.from_bytes(events[:8], "little")
    assert Event.FromString(events[12 : 12 + length]).file_version
    assert all(tag in events for tag in (b"price/tokens", b"validation/reward", b"loss/critic"))


def test_ask_gives_the_answer_its_evidence_and_exact_costs(cli, world_run):
    code, out, _ = cli("ask", world_run, QUESTION, "--json", "--tokenizer", "google/flan-t5-small")
    reply = json.loads(out)
    assert (code, reply["answers"], reply["context"]) == (0, ["Lima"], "Peru | capital | Lima")
    assert reply["evidence"] == [
        {"end": "Lima", "triples": [{"head": "Peru", "relation": "capital", "tail": "Lima", "holds": True}]}
    ]
    assert reply["costs"] == {
        "edges": 1,
        "steps": 1,
        "tokens": get_token_counter("google/flan-t5-small").count(reply["context"]),
    }
    assert [step["action"] for step in reply["trace"][:3]] == ["ADD", "CONTINUE", "SELECT"]


def test_ask_without_a_question_reads_lines(cli, world_run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{QUESTION}\n\n{'x' * 3000}\nwhat is the capital of Narnia?\n"))
    code, out, errors = cli("ask", world_run)
    assert [line for line in out.splitlines() if line.startswith("Answer")] == [
        "Answer: Lima",
        "Answer: no evidence found",
    ]
    assert code == 1 and "2000 characters" in errors


def test_options_may_stand_before_the_question(cli, world_run):
    assert "Answer: Lima\nStatus: answered\n" in cli("ask", world_run, "--tokens", 64, QUESTION)[1]


def test_a_line_in_another_encoding_fails_alone(cli, world_run, monkeypatch):
    lines = f"capital of Côte d'Ivoire\n{QUESTION}\n".encode("cp1252")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines), "utf-8"))
    code, out, errors = cli("ask", world_run)
    assert code == 1 and "Answer: Lima" in out and "UTF-8" in errors


@pytest.mark.parametrize("name", ["run.json", "graph/graph.json"])
def test_a_null_anywhere_in_a_manifest_is_one_error_or_allowed(cli, world_run, tmp_path, name):
    file = shutil.copytree(world_run, tmp_path / "run") / name
    intact = json.loads(file.read_text())
    changed = [intact | {key: None} for key in intact]
    changed += [intact | {"settings": intact["settings"] | {key: None}} for key in intact.get("settings", ())]
    refused = 0
    for manifest in changed:
        file.write_text(json.dumps(manifest))
        code, out, errors = cli("ask", tmp_path / "run", QUESTION)
        assert file.name in errors if code else "Answer: Lima" in out
        refused += code
    assert refused >= 0.7 * len(changed)


def test_eval_reports_scores_within_the_caps(cli, world_run):
    free, tight = (
        json.loads(cli("eval", world_run, "--json", "--limit", 200, *caps)[1])
        for caps in (["--edges", "none"], ["--edges", 2, "--tokens", 20])
    )
    assert free["questions"] == 200 and free["em"] > 70
    assert tight["edges"] <= 2 and tight["tokens"] <= 20 and tight["f1"] < free["f1"]
    assert free["violations"] == tight["violations"] == 0


@pytest.mark.parametrize("cost", ["edge", "step", "token"])
def test_a_price_above_any_gain_stops_the_spending(cli, world_run, cost):
    assert json.loads(cli("eval", world_run, "--json", "--limit", 50, f"--{cost}-price", 50)[1])[f"{cost}s"] < 0.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "hotpot"], "unknown data set 'hotpot'"),
        (["train", "--out", "RUN"], "already exists"),
        (["train", "--resume", "--out", "RUN", "--seed", "5"], "cannot change"),
        (["train", "--resume", "--out", "RUN", "--graph", FILMS_FILE], "cannot change"),
        (["train", "metaqa", "--resume", "--out", "RUN"], "cannot change"),
        (["train", "--target-edges", "-3"], "above 0"),
        (["train", "--set", "epochs=many"], "must be of type int"),
        (["train", "--trainer", "ppo"], "unknown trainer"),
        (["train", "--edge-price", "0.1"], "fixed-penalty"),
        (["train", "--graph", "missing.csv"], "missing.csv does not exist"),
        (["ask", "nowhere", "q"], "not a run"),
        (["ask", "RUN", "q", "--edges", "-1"], "a cap is a whole number"),
        (["ask", "RUN", "q", "--token-price", "nan"], "a price is a finite number"),
        (["ask", "RUN", "q", "--reader", "gpt"], "unknown reader"),
        (["eval", "RUN", "--method", "magic"], "unknown method"),
        (["eval", "RUN", "--method", "react"], "generative reader"),
        (["eval", "RUN", "--questions", "missing.jsonl"], "cannot read"),
        (["sweep", "RUN", "--grid", "colour=red", "--out", "sweep"], "unknown setting"),
    ],
)
def test_a_mistake_gets_one_clear_error_and_leaves_nothing(cli, world_run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    code, out, errors = cli(*[world_run if argument == "RUN" else argument for argument in arguments])
    assert code != 0 and out == "" and message in errors.splitlines()[-1]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["run.json", "policy.safetensors", "graph/nodes.arrow", "graph/graph.json"])
def test_a_damaged_run_names_the_file(cli, world_run, tmp_path, name):
    file = shutil.copytree(world_run, tmp_path / "run") / name
    file.write_bytes(file.read_bytes()[:-50] + bytes(50))
    code, _, errors = cli("ask", tmp_path / "run", QUESTION)
    assert code == 1 and file.name in errors and "damaged" in errors


def test_a_run_on_a_users_graph_outlives_its_source_and_follows_an_updated_graph(cli, ray, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUSE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "films.csv").write_text("".join(",".join(triple) + "\n" for triple in [*FILMS, FILMS[0]]))
    monkeypatch.setattr("clause_env.data.own._GENERATED_FOR_TRIPLES", 1200)
    code, _, errors = cli(
        "train", "--graph", tmp_path / "films.csv", "--out", tmp_path / "run", *QUICK, "--set", "warm_start=4000"
    )
    assert code == 0 and "10 entities, 3 relations, 10 triples, 1 duplicates merged" in errors
    (tmp_path / "films.csv").unlink()
    shutil.rmtree(tmp_path / "cache")
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert "Answer: Michael Mann\n" in cli("ask", moved, "who directed Collateral?")[1]
    (tmp_path / "new.tsv").write_text(
        "Alien\tfilmed_in\tEngland\nAlien\tstarred\tJohn Hurt\nAlien\tdirected_by\tRidley Scott\n"
    )
    assert "Answer: Ridley Scott\n" in cli("ask", moved, "who directed Alien?", "--graph", tmp_path / "new.tsv")[1]


def test_labelled_questions_are_checked_before_training(cli, ray, world, tmp_path):
    from clause_env.data.world import TRIPLES

    records = [{"question": e.question.text, "answers": e.gold.answers} for e in world.train[:60]]
    records += [{"question": "where is [Narnia]", "answers": ["x"]}, {"question": "who rules [Peru]", "answers": ["x"]}]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, records)))
    code, _, errors = cli(
        "train",
        "--graph",
        TRIPLES,
        "--questions",
        tmp_path / "q.jsonl",
        "--out",
        tmp_path / "run",
        *QUICK,
        "--set",
        "augment=false",
    )
    assert code == 0 and "Of 62 questions, 61 link to the graph and 60 have a reachable answer." in errors


def test_documents_train_without_questions_and_answer_with_sentences(cli, ray, tmp_path, monkeypatch):
    monkeypatch.setattr("clause_env.data.own._GENERATED_FOR_DOCUMENTS", 300)
    (tmp_path / "d.jsonl").write_text(
        "\n".join(json.dumps({"title": title, "text": " ".join(texts)}) for title, texts in PASSAGES)
    )
    assert (
        cli("train", "--documents", tmp_path / "d.jsonl", "--reader", "path", "--out", tmp_path / "run", *QUICK)[0] == 0
    )
    reply = json.loads(
        cli("ask", tmp_path / "run", "Which mathematician was Ada Lovelace?", "--json", "--html", tmp_path / "p.html")[
            1
        ]
    )
    assert {"title": "Ada Lovelace", "number": 0, "text": "Ada Lovelace was a mathematician."} in reply["evidence"]
    assert "support_f1" in json.loads(cli("eval", tmp_path / "run", "--json", "--method", "ppr")[1])


def test_a_sweep_writes_parquet_and_a_plot_and_resumes(cli, ray, world_run, tmp_path):
    command = ["sweep", world_run, "--grid", "tokens=12,none", "--limit", 40, "--out", tmp_path / "sweep"]
    assert "2 of 2 trials" in cli(*command)[2]
    rows = pq.read_table(tmp_path / "sweep/results.parquet").to_pylist()
    assert rows[0]["tokens"] <= rows[0]["cap_tokens"] == 12 and rows[0]["f1"] < rows[1]["f1"]
    assert (tmp_path / "sweep/frontier.png").read_bytes().startswith(b"\x89PNG")
    next((tmp_path / "sweep/points").iterdir()).unlink()
    assert "1 of 2 trials" in cli(*command)[2]
    assert "something other than this sweep" in cli(*command, "--split", "test")[2]


def test_a_sweep_over_targets_trains_a_run_for_each(cli, ray, world_run, tmp_path):
    fixed = [
        word for axis in ("warm_start=0", "augment=false", "runners=0", "max_questions=50") for word in ("--grid", axis)
    ]
    assert cli("sweep", world_run, "--grid", "target-edges=0.5,500", *fixed, "--limit", 10, "--out", tmp_path)[0] == 0
    runs = pq.read_table(tmp_path / "results.parquet")["run"].to_pylist()
    histories = [[json.loads(line) for line in Path(run, "history.jsonl").read_text().splitlines()] for run in runs]
    assert [max(row.get("price/edges", 0) for row in history) > 0 for history in histories] == [True, False]


def test_help_loads_no_heavy_library():
    code = "import sys; from clause_rllib.cli.main import parse; parse(['ask', 'run'])"
    code += "; print({'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


OUTSIDERS = """
import numpy as np
from clause_rllib import Policy, Search

class Eager(Policy):
    def act(self, observation, layout):
        return np.flatnonzero(observation["action_mask"][:: layout.cuts])[:2][-1] * layout.cuts

class Always(Search):
    def search(self, question, graph):
        return [("Peru", "capital", "Lima"), ("Lima", "~capital", "Peru")]

class Invents(Search):
    def search(self, question, graph):
        return [("Peru", "capital", "Oslo")]
"""


def test_anyones_policy_or_search_can_be_scored(cli, world_run, tmp_path, monkeypatch):
    (tmp_path / "theirs.py").write_text(OUTSIDERS)
    (tmp_path / "asked.jsonl").write_text(json.dumps({"question": "what is the capital of Peru?", "answers": ["Lima"]}))
    monkeypatch.syspath_prepend(tmp_path)

    def scored(name, *options):
        return cli("eval", world_run, "--questions", tmp_path / "asked.jsonl", "--json", "--method", name, *options)

    played, searched = (json.loads(scored(f"py:theirs:{name}", "--edges", 3)[1]) for name in ("Eager", "Always"))
    assert 0 < played["edges"] <= 3 and played["steps"] > 0
    assert (searched["em"], searched["edges"], searched["within_targets"]) == (100, 1, 100)
    assert "no triple or sentence of the graph" in scored("py:theirs:Invents")[2]
