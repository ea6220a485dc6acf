"""Small graphs, and ways to play on them."""

import contextlib
import subprocess
import sys
from types import SimpleNamespace

import psutil

from clause_env.budget import Budget
from clause_env.data.dataset import Dataset
from clause_env.data.questions import Example, Gold, Question
from clause_env.graph.documents import Passage
from clause_env.importing.loading import load_documents, load_graph
from clause_env.linking.linker import Linker
from clause_env.rules.cuts import CUTS, ILLEGAL
from clause_env.rules.moves import AGENTS, Verb
from clause_env.task import Task
from clause_env.text.encoder import get_encoder
from clause_rllib.learning.workload import Workload

FILMS = [
    ("Heat", "directed_by", "Michael Mann"),
    ("Heat", "starred", "Al Pacino"),
    ("Heat", "starred", "Robert De Niro"),
    ("Heat", "starred", "Val Kilmer"),
    ("Collateral", "directed_by", "Michael Mann"),
    ("Collateral", "starred", "Tom Cruise"),
    ("Top Gun", "starred", "Tom Cruise"),
    ("Top Gun", "starred", "Val Kilmer"),
    ("Top Gun", "language", "English"),
    ("Serpico (1973)", "starred", "Al Pacino"),
]
PASSAGES = [
    Passage("Ada Lovelace", ("Ada Lovelace was a mathematician.", "She wrote notes on the Analytical Engine.")),
    Passage("Analytical Engine", ("The Analytical Engine was a mechanical computer.", "Charles Babbage designed it.")),
    Passage("Charles Babbage", ("Charles Babbage was an English polymath.", "", "He was born in London in 1791.")),
    Passage("London", ("London is the capital of England.", "It lies on the Thames.")),
]


def film_graph():
    return load_graph(FILMS)


def town_graph():
    columns = ("type", "country", "population", "founded", "twin")
    rows = [
        ("Oslo", "town", "Norway", "700,000", "4 March 1040", "Lund"),
        ("Bergen", "town", "Norway", "290,000", "2 May 1070", "Lund"),
        ("Alta", "town", "Norway", "20,000", "1 July 2000", ""),
        ("Lund", "town", "Sweden", "95,000", "9 June 1020", "Turku"),
        ("Kiruna", "town", "Sweden", "20,000", "7 April 1948", ""),
        ("Turku", "town", "Finland", "200,000", "3 January 1229", ""),
        *((country, "nation", "", "", "", "") for country in ("Norway", "Sweden", "Finland", "Iceland")),
    ]
    return load_graph([(name, *cell) for name, *cells in rows for cell in zip(columns, cells, strict=True) if cell[1]])


def passage_graph():
    return load_documents(PASSAGES)


def example(text, *answers, support=()):
    return Example(Question(text), Gold(answers, support))


def dataset(graph, examples):
    return Dataset("test", graph, examples, examples, examples)


def link(graph, text):
    return Linker(graph, get_encoder()).link([Question(text)])[0]


def start(graph, text, caps=None, **rules):
    return Task(graph, **rules).episodes([Question(text)], Budget().override(caps))[0]


def legal_actions(episode):
    return [
        i * CUTS + cut for i, c in enumerate(episode.choices) for cut, quote in enumerate(c.quotes) if quote != ILLEGAL
    ]


def act(episode, agent, verb, step=None, cut=0, where=lambda choice: True):
    """Pass until it is `agent`'s turn, then play a choice that fits. `step` is a label, such as `Hop ~starred`."""
    while AGENTS[episode.agent] != agent:
        episode.step(0)

    def name(choice):
        return choice.offer.step.label(episode.rules.graph)

    fitting = [
        (choice.trail is not episode.position, -index)
        for index, choice in enumerate(episode.choices)
        if choice.verb is verb and (step is None or name(choice) == step) and where(choice)
    ]
    return episode.step(-min(fitting)[1] * CUTS + cut)


def walk(episode, step, cut=0):
    act(episode, "architect", Verb.ADD, step, cut)
    act(episode, "navigator", Verb.CONTINUE, step)


def hop(episode, relation, cut=0):
    walk(episode, f"Hop {relation}", cut)


def refine(episode, step):
    act(episode, "navigator", Verb.REFINE, step)


def select(episode, cut=0):
    return act(episode, "curator", Verb.SELECT, cut=cut, where=lambda choice: choice.trail is episode.position)


def watched_cli(*arguments):
    """Run `clause` in a new process, noting the sockets and command lines of it and its descendants."""
    command = [sys.executable, "-m", "clause_rllib.cli.main", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    addresses, family = set(), {}
    while True:
        with contextlib.suppress(psutil.Error):
            members = [process, *process.children(recursive=True)]
            # Until Ray is up, the only traffic is the download of models.
            for member in members if len(members) > 2 else ():
                family[member] = " ".join(member.cmdline()) or family.get(member, "")
                for socket in member.net_connections("inet"):
                    if member != process or socket.status == psutil.CONN_LISTEN:
                        addresses.update(end.ip for end in (socket.laddr, socket.raddr) if end)
        with contextlib.suppress(subprocess.TimeoutExpired):
            out, errors = process.communicate(timeout=0.25)
            return SimpleNamespace(
                returncode=process.returncode, stdout=out, stderr=errors, addresses=addresses, family=family
            )


def workload_of(graph, examples, reward="evidence"):
    return Workload.link(Task(graph, reward=reward), examples)
