import json
import os
import pickle
import random

import gymnasium
import pytest

from clause_env import ENV_ID, ClauseError
from clause_env.answers.forms import VERDICTS
from clause_env.data.catalog import load_dataset
from clause_env.readers import get_reader
from clause_env.rules.claims import evidence_of, usual_checks
from clause_env.rules.context import Context
from clause_env.text.tokenizer import get_token_counter
from tests.support import link

GRAPH = "dbpedia_2015_undirected_light.pickle"
PEOPLE = [f"{first}_{last}" for first in ("Ann", "Bob", "Cy", "Di", "Ed") for last in ("Fox", "Gray", "Hill", "Ito")]
TOWNS = ["Oslo", "Lima", "Rome", "Baku"]


def claims(seed):
    chance, made = random.Random(seed), {}
    for number in range(400):
        index, negated, true_town = chance.randrange(len(PEOPLE)), chance.random() < 0.3, chance.random() < 0.5
        town = TOWNS[(index + (0 if true_town else chance.randint(1, 3))) % 4]
        text = f"{PEOPLE[index].replace('_', ' ')} was {'not ' * negated}born in {town}{'!' * (number % 7)}"
        made[text] = {
            "Label": [true_town != negated],
            "Entity_set": [PEOPLE[index], town, "Not_in_the_graph"],
            "Evidence": {town: [["~birthPlace"]]},
            "types": ["num1", "negation"] if negated else ["num1"],
        }
    return made


@pytest.fixture
def folder(tmp_path):
    graph = {person: {"birthPlace": [TOWNS[index % 4]]} for index, person in enumerate(PEOPLE)}
    graph["Oslo"] = {"~birthPlace": PEOPLE[::4], "country": ["Norway"], "~twinCity": ["Graz"], "founded": ['"1040"']}
    (tmp_path / "factkg").mkdir()
    (tmp_path / "factkg" / GRAPH).write_bytes(pickle.dumps(graph))
    for seed, split in enumerate(("train", "dev", "test")):
        (tmp_path / f"factkg/factkg_{split}.pickle").write_bytes(pickle.dumps(claims(seed)))
    return tmp_path


def test_the_official_shapes_are_read(folder):
    data = load_dataset("factkg", folder)
    assert (data.graph.edge_count, data.graph.duplicate_count) == (len(PEOPLE) + 3, 0)
    for example, (text, record) in zip(data.train, claims(0).items(), strict=True):
        assert example.question.text == text
        assert [data.graph.name(node).replace(" ", "_") for node in example.question.scope] == record["Entity_set"][:2]
        assert example.gold.answers == ("supported" if record["Label"][0] else "refuted",)
        assert (example.gold.relations, example.group) == (("birthPlace",), record["types"][-1])


def test_a_pickle_that_would_run_code_is_refused(folder):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "made"),)

    (folder / "factkg/factkg_dev.pickle").write_bytes(pickle.dumps({"claim": MakesAFolder()}))
    with pytest.raises(ClauseError, match=r"factkg_dev\.pickle.*only plain data"):
        load_dataset("factkg", folder)
    assert not (folder / "made").exists()


@pytest.mark.parametrize(
    ("content", "message"), [(b"\x80\x04junk", "refused to load"), (pickle.dumps([1]), "not a graph")]
)
def test_a_damaged_graph_gets_one_error(folder, content, message):
    (folder / "factkg" / GRAPH).write_bytes(content)
    with pytest.raises(ClauseError, match=message):
        load_dataset("factkg", folder)


def test_missing_files_are_listed(tmp_path):
    with pytest.raises(ClauseError, match=f"Get {GRAPH}"):
        load_dataset("factkg", tmp_path)


@pytest.mark.parametrize(
    ("claim", "facts"),
    [
        ("[Ann Fox] was born in [Oslo]", ["Ann Fox | birth place | Oslo"]),
        ("[Ann Fox] was not born in [Lima]", ["Ann Fox | NOT birth place | Lima"]),
        ("[Ann Fox] was born in [Oslo] in [Norway]", ["Ann Fox | birth place | Oslo", "Oslo | country | Norway"]),
        ("[Ann Fox] was born in a city in [Norway]", ["Ann Fox | birth place | Oslo", "Oslo | country | Norway"]),
        ("[Graz] has a twin city", ["Graz | twin city | Oslo"]),
        ("[Rome] has a twin city", ["Ann Hill | birth place | Rome", "Rome | NOT twin city | anything"]),
    ],
)
def test_each_kind_of_claim_gets_evidence_that_settles_it(folder, claim, facts):
    graph = load_dataset("factkg", folder).graph
    items = evidence_of(graph, usual_checks(graph, link(graph, claim)))
    assert sorted(Context(graph, get_token_counter()).extended(items).text.split("\n")) == facts


def test_a_run_on_claims_gives_verdicts_that_rest_on_its_evidence(cli, ray, folder, monkeypatch):
    monkeypatch.setattr("clause_env.readers.verdict_training._EPOCHS", 40)
    options = ["--iterations", 1, "--set", "episodes_per_iteration=32", "--set", "warm_start=2000"]
    assert cli("train", "factkg", "--data", folder, "--out", folder / "run", *options)[0] == 0
    ours, blind = (
        json.loads(cli("eval", folder / "run", "--json", "--method", name)[1]) for name in ("clause", "none")
    )
    assert ours["em"] > 95 and blind["em"] < 70 and set(ours["groups"]) == {"num1", "negation"}
    assert (
        "Answer: refuted\nStatus: answered\nEvidence:\n  Ann Fox | NOT birth place | Lima"
        in cli("ask", folder / "run", "Ann Fox was born in Lima")[1]
    )
    assert "cannot judge claims" in cli("ask", folder / "run", "Ann Fox was born in Lima", "--reader", "path")[2]


def test_a_language_model_gives_a_verdict(folder):
    context = Context(load_dataset("factkg", folder).graph, get_token_counter(), VERDICTS)
    assert get_reader("hf:google/flan-t5-small").read(["Oslo is a city."], [context]) in (
        [["supported"]],
        [["refuted"]],
    )


def test_the_environment_rewards_a_right_verdict(folder):
    env = gymnasium.make(ENV_ID, dataset="factkg", data=folder)
    rewards = set()
    for question in range(20):
        assert env.observation_space.contains(env.reset(options={"question": question})[0])
        rewards.add(env.step(0)[4]["task_reward"])
    assert rewards == {0, 1}
