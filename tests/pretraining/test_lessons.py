import json
import random

import pytest

from clause_env import ClauseError, Task
from clause_env.data.questions import Question
from clause_env.program.execution import answers
from clause_env.program.plan import plan
from pretraining.asking import ask
from pretraining.filling import fill
from pretraining.lessons import GivingUp, teacher_for, visit
from pretraining.notation import WRITTEN, read_domains
from pretraining.public import public_domains

SHOP = """# Shop
kind wine: wine
kind estate (company): estate
link maker: wine > estate: ~makes
category colour: wine: colour = Rosado, Tinto
number price: wine: price
"""


def domain(tmp_path, *questions):
    (tmp_path / "shop.txt").write_text(SHOP + "\n".join(questions))
    return read_domains(tmp_path / "shop.txt")[0]


def test_every_written_file_is_sound():
    assert sum(len(d.templates) for path in WRITTEN.glob("*.txt") for d in read_domains(path)) > 10_000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Who makes {wine}? :: $1 | < maker", "starts from estate"),
        ("Who makes {wine} and {wine}? :: $1 | > maker", "leaves out"),
        ("Cheapest {estate}? :: $1 | < maker | min colour", "does not go with"),
    ],
)
def test_a_meaning_that_does_not_fit_its_schema_is_refused(tmp_path, line, message):
    with pytest.raises(ClauseError, match=f"line 7: .*{message}"):
        domain(tmp_path, line)


@pytest.mark.parametrize("seed", range(6))
def test_every_program_of_a_meaning_gives_what_the_facts_say(tmp_path, seed):
    shop = domain(tmp_path, "{colour} from {estate} under {number} :: all wine | colour = $1 | maker = $2 | price < $3")
    world = fill(shop.schema, random.Random(seed), tmp_path / "graph", left_out=0)
    asked, graph = ask(shop.templates[0], world, random.Random(seed)), world.graph
    facts = {(graph.name(h), graph.relation_name(r), graph.name(t)) for h, r, t in graph.triples().tolist()}
    colour, _, *estate, _, limit = asked.text.title().split()
    expected = {
        wine
        for wine, relation, price in facts
        if relation == "price" and float(price) < float(limit)
        if {(wine, "colour", colour), (" ".join(estate), "makes", wine)} <= facts
    }
    assert len({program.origin for program in asked.programs}) == 2
    assert all(set(answers(graph, program)) == expected for program in asked.programs)


def test_a_teacher_goes_as_far_as_the_graph_allows_and_gives_up(tmp_path):
    shop = domain(tmp_path, "How dear are the wines of {estate}? :: $1 | < maker | > price")
    world = fill(shop.schema, random.Random(0), tmp_path / "graph", left_out=1)
    asked, task = ask(shop.templates[0], world, random.Random(0)), Task(world.graph)
    assert asked.answers is None and plan(world.graph, asked.programs[0]).endswith("> makes")
    assert isinstance(teacher_for(task.rules, task.linker.link([Question(asked.text)])[0], asked), GivingUp)


def test_teachers_answer_most_of_a_written_schemas_questions():
    visits = [visit(domain, seed) for seed, domain in enumerate(read_domains(WRITTEN / "business-1.txt")[:3])]
    rewards = [reward for made in visits for reward in made.rollout.rewards]
    assert len(rewards) > 110 and sum(rewards) / len(rewards) > 0.75


def test_a_public_question_becomes_a_template_unless_its_form_leaves_something_out(tmp_path):
    files = {
        "freebase_schema": [{"relation": "art.work.painter", "domain": "art.work", "range": "art.painter"}],
        "simplequestions": [
            {"question": "what did ada paint", "topics": ["ada"], "path": ["~art.work.painter"]},
            {"question": "who painted it", "topics": ["Dawn"], "path": ["art.work.painter"]},
        ],
        "qald": [{"question": "Ada's first work", "topics": ["Ada"], "path": ["~author"], "kind": "superlative"}],
    }
    for name in [
        *files,
        *["wikidata_properties", "simplequestions_wikidata", "webquestions", "grailqa", "lcquad2", "free917"],
    ]:
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, files.get(name, []))))
    ((schema, (template,)),) = public_domains(tmp_path)
    world = fill(schema, random.Random(0), tmp_path / "graph")
    asked = ask(template, world, random.Random(0))
    assert asked.text.startswith("what did ") and plan(world.graph, asked.programs[0]).endswith("< painter")
