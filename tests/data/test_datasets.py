import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub.constants
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clause_env import ClauseError
from clause_env.data import hotpotqa
from clause_env.data.catalog import load_dataset, load_questions
from clause_env.generation.cloze import cloze_dataset
from clause_env.generation.phrases import Phrasing, default_phrasing
from clause_env.generation.questions import QuestionGenerator
from clause_env.importing.loading import load_graph
from clause_env.program.steps import OPERATORS
from clause_rllib.learning.plans import find_plans
from tests.support import PASSAGES, film_graph, passage_graph, workload_of


def metaqa_files():
    files = {"kb.txt": "Heat|directed_by|Michael Mann\nHeat|directed_by|Michael Mann\nHeat|has_genre|Crime\n"}
    for hops in (1, 2, 3):
        for split in ("train", "dev", "test"):
            files[f"{hops}-hop/vanilla/qa_{split}.txt"] = f"{split} question on [Heat]\tCrime|Michael Mann\r\n\r\n"
    return files


def hotpot_records(count):
    context = [[title, list(sentences)] for title, sentences in PASSAGES]
    facts = [["Analytical Engine", 1], ["London", 7]]
    return [
        {
            "question": f"Who is it, {n}?",
            "answer": "Babbage",
            "type": "bridge",
            "supporting_facts": facts,
            "context": context,
        }
        for n in range(count)
    ]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A local server in the place of the Hugging Face hub. It has the files that are put in the returned dict."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            revision, _, name = self.path.partition("/resolve/")[2].partition("/")
            body = files.get(name, "").encode()
            self.send_response(200 if name in files else 404)
            for header in (
                ("X-Repo-Commit", revision),
                ("ETag", f'"{abs(hash(body))}"'),
                ("Content-Length", len(body)),
            ):
                self.send_header(*header)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield files
        server.shutdown()


def test_missing_metaqa_files_are_downloaded_into_the_official_layout(hub, tmp_path):
    hub.update({"kb/kb.txt" if name == "kb.txt" else name: text for name, text in metaqa_files().items()})
    data = load_dataset("metaqa", tmp_path)
    assert (data.graph.edge_count, data.graph.duplicate_count) == (2, 1)
    assert [example.group for example in data.test] == ["1-hop", "2-hop", "3-hop"]
    assert data.validation[0].question.text == "dev question on [Heat]"
    assert data.train[0].gold.answers == ("Crime", "Michael Mann")


@pytest.mark.parametrize(("name", "file"), [("metaqa", "kb.txt"), ("hotpotqa", "hotpot_train_v1.1.json")])
def test_data_that_cannot_be_downloaded_says_what_to_put_where(hub, tmp_path, name, file):
    with pytest.raises(ClauseError, match=f"Get {file}.* put them in {re.escape(str(tmp_path / name))}"):
        load_dataset(name, tmp_path)


def test_hotpotqa_reads_the_same_from_json_and_parquet(tmp_path):
    records = hotpot_records(3)
    (tmp_path / "dev.json").write_text(json.dumps(records))
    columns = {
        "supporting_facts": {"title": ["Analytical Engine", "London"], "sent_id": [1, 7]},
        "context": {"title": [p.title for p in PASSAGES], "sentences": [list(p.sentences) for p in PASSAGES]},
    }
    pq.write_table(pa.Table.from_pylist([record | columns for record in records]), tmp_path / "dev.parquet")
    (graph, examples), (other_graph, others) = (
        hotpotqa.read_questions(tmp_path / f"dev.{kind}") for kind in ("json", "parquet")
    )
    assert (graph.path, examples) == (other_graph.path, others)
    assert [graph.name(node) for node in examples[0].question.scope] == [passage.title for passage in PASSAGES]
    assert examples[0].gold.support == (("Analytical Engine", 1), ("London", 7))


def test_hotpotqa_is_sampled_and_validated_on_a_slice_of_train(tmp_path, monkeypatch):
    monkeypatch.setattr(hotpotqa, "MAX_TRAIN_RECORDS", 20)
    (tmp_path / "hotpotqa").mkdir()
    (tmp_path / "hotpotqa/hotpot_train_v1.1.json").write_text(json.dumps(hotpot_records(50)))
    (tmp_path / "hotpotqa/hotpot_dev_distractor_v1.json").write_text(json.dumps(hotpot_records(2)))
    data = load_dataset("hotpotqa", tmp_path)
    assert (len(data.train), len(data.validation), len(data.test)) == (17, 3, 2)
    assert not set(data.train) & set(data.validation)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.json", '[{"question": "a"}]', "HotpotQA's format"),
        ("q.json", "[{", "damaged JSON"),
        ("q.jsonl", '{"question": "a", "answers": ["b"]}\n{"question": "c"}', "line 2: expected"),
        ("q.txt", "no tab here", "line 1"),
    ],
)
def test_a_damaged_question_file_gets_one_error(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ClauseError, match=message):
        load_questions(tmp_path / name, passage_graph())


def test_answers_are_respelled_as_in_the_graph(tmp_path):
    (tmp_path / "q.jsonl").write_text('{"Question": "who directed Heat", "Answers": ["michael_mann", 1995]}')
    assert load_questions(tmp_path / "q.jsonl", film_graph())[1][0].gold.answers == ("Michael Mann", "1995")


def test_no_held_out_topic_of_world_is_trained_on(world):
    train, validation, test = (
        {topic for e in split for topic in re.findall(r"\[.*?\]", e.question.text)}
        for split in (world.train, world.validation, world.test)
    )
    assert not train & test and not train & validation and not validation & test
    assert {step.split()[0] for example in world.train for step in example.gold.steps} == set(OPERATORS) - {"Link"}


def test_nearly_all_generated_questions_can_be_played(world):
    plans = find_plans(workload_of(world.graph, world.train[:200]), range(200))
    assert sum(map(bool, plans.values())) >= 194


def test_given_phrasings_are_used():
    graph = load_graph([("Oslo", "r1", "Norway")])
    made = QuestionGenerator(graph, {"r1": Phrasing(forward=["the homeland of {}"])}).generate(5)
    assert made and any("homeland of [Oslo]" in m.example.question.text for m in made)
    assert {m.example.gold.answers for m in made} == {("Norway",)}


@pytest.mark.parametrize(
    ("relation", "phrase"),
    [
        ("painted_by", "the painter of {}"),
        ("hasOwner", "the owner of {}"),
        ("LOCATED_IN", "the <things> located in {}"),
    ],
)
def test_default_phrasings_follow_the_relations_name(relation, phrase):
    phrasing = default_phrasing(relation)
    assert phrase in [*phrasing.forward, *phrasing.backward]


def test_cloze_questions_leave_out_an_answer_that_their_support_holds():
    sentences = {(title, number): text for title, texts in PASSAGES for number, text in enumerate(texts)}
    for example in cloze_dataset("test", passage_graph(), 60).train:
        assert example.gold.answers[0] in sentences[example.gold.support[-1]]
        assert example.gold.answers[0] not in example.question.text.split()
